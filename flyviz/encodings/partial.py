"""Values of which only some bits are known. Nothing that is said of one rests on the zeros in its unknown bits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from flyviz.bits import Value
from flyviz.encodings.buffer import check_words, stride_bytes
from flyviz.encodings.catalogue import read
from flyviz.encodings.tdm import copying
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import Finding, Fix, FlyvizError, listed

# The fields that decide each of the catalogue's findings and appear in its message, where a layout has them.
# Any other finding needs the whole value.
_RESTS_ON = {
    "not-a-buffer": "type",
    "invalid-format": "format data_format add_tid_enable",
    "resource-level": "resource_level",
    "bounds-check": "oob_select stride",
    "not-a-tensor": "type",
    "gather-bits-swapped": "gather_mode gather_index_size",
    "tdm-padding": "pad_enable pad_interval pad_amount",
    "tdm-padded-row": "pad_enable data_size tile_dim0",
    "tdm-unsorted-gather": " ".join(["tensor_dim1 tile_dim1", *(f"index{slot}" for slot in range(16))]),
    "tdm-iterates-past-edge": "iterate_count global_addr_increment tile_dim0 tile_dim1 tile_dim2 "
    "tensor_dim0 tensor_dim1 tensor_dim2 tensor_dim0_stride tensor_dim1_stride",
    "tile-too-large": "data_size tile_dim0 tile_dim1 tile_dim2 tile_dim3 tile_dim4",
    "provisional": "",
}
_PICTURED = "data_size workgroup_mask pad_enable pad_interval pad_amount gather_mode iterate_enable"
_WORD3 = 0xFFFF_FFFF << 96
UNKNOWN_MODE = Finding(
    "note",
    "unknown-mode",
    "Whether this copy gathers or iterates is not known here. This group is read as if it does neither.",
)


def _holding(value: Value, findings: Sequence[Finding]) -> Iterator[Finding]:
    for finding in findings:
        if finding.kind in _RESTS_ON:
            if value.knows(*_RESTS_ON[finding.kind].split()):
                yield finding
        elif finding.kind == "foreign-descriptor" and not value.unknown & _WORD3:
            message = (
                f"Word 3, {value.words[3]:#x}, looks like that of an older GPU's descriptor. On {value.arch} it holds "
                f"the top of num_records and a stride of {value['stride']:,}, and the size starts at bit 57."
            )
            yield replace(finding, message=message, fix=None)
        elif finding.kind == "stray-bits":
            stray = read(value.encoding, value.bits & value.layout.unused, value.arch, value.mode).findings[0]
            yield replace(finding, message=f"{stray.message.partition(';')[0]}.")


def _number(value: Value, name: str, spec: str = "") -> str:
    return format(value[name], spec) if value.knows(name) else "?"


def _address(value: Value, name: str, what: str) -> str:
    return f"{what} {value[name]:#x}" if value.knows(name) else f"an unknown {what}"


def _buffer_shape(value: Value) -> str:
    size = f"{value['num_records']:,}" if value.knows("num_records") else None
    if value.knows("stride") and not value["stride"]:
        return f"A raw buffer of {f'{size} bytes' if size else 'unknown size'}"
    records = f"num_records {size}" if size else "unknown size"
    stride = f"stride {stride_bytes(value.fields):,}" if value.knows("stride", "stride_scale") else "unknown stride"
    return f"A buffer with {records} and {stride}"


def _buffer_sentence(value: Value) -> str:
    return f"{_buffer_shape(value)} at {_address(value, 'base_address', 'address')}; {check_words(value)}."


def _group0_sentence(value: Value) -> str:
    what = "a tile or gathered rows"
    if value.knows("gather_mode"):
        what = f"rows by {value.says('gather_index_size')} index" if value["gather_mode"] else "a tile"
    memory, lds = _address(value, "global_addr", "global address"), _address(value, "lds_addr", "LDS address")
    return copying(value, f"{what} between {memory} and {lds}")


def _group1_sentence(value: Value) -> str:
    axes = [name for name in ("tile_dim2", "tile_dim1", "tile_dim0") if value[name] or not value.knows(name)]
    tile = "×".join(_number(value, name) for name in axes) or "zero-sized"
    if len(axes) == 3:
        tile += " (or larger: see groups 2 and 3)"
    elements = f"{1 << value['data_size']}-byte elements" if value.knows("data_size") else "elements of unknown size"
    sizes = f"{_number(value, 'tensor_dim1')}×{_number(value, 'tensor_dim0')}"
    parts = [f"A {tile} tile of {elements} from a tensor whose inner sizes are {sizes}"]
    if not value.knows("pad_enable"):
        parts.append("perhaps padded in LDS")
    elif value["pad_enable"] and value.knows("pad_amount", "pad_interval"):
        parts.append(f"padded in LDS by {value.says('pad_amount')} every {value.says('pad_interval')}")
    elif value["pad_enable"]:
        parts.append("with unknown padding in LDS")
    if not value.knows("workgroup_mask"):
        parts.append("with an unknown workgroup mask")
    elif value["workgroup_mask"]:
        parts.append(f"sent to {value.says('workgroup_mask')}")
    return ", ".join(parts) + "."


def _fields_sentence(value: Value) -> str:
    held = [f"{name} {value.says(name) or raw}" for name, raw in value.fields.items() if raw and value.knows(name)]
    unknown = [name for name in value.fields if not value.knows(name)]
    known = f"Holds {listed(held)}" if held else "Every known field is zero"
    return f"{known}; not known: {listed(unknown)}." if unknown else f"{known}."


_SENTENCES: dict[str, Callable[[Value], str]] = {
    "buffer_rsrc": _buffer_sentence,
    "tdm_group0": _group0_sentence,
    "tdm_group1": _group1_sentence,
}


@lru_cache(maxsize=4096)
def read_partly(name: str, bits: int, unknown: int, arch: str, mode: str | None = None) -> Value:
    """As `read`, for a value whose `unknown` bits may be anything."""
    zeroed = read(name, bits & ~unknown, arch, mode)
    if unknown >> zeroed.layout.width:
        raise FlyvizError(f"That number does not fit {name}, which has {zeroed.layout.width} bits.")
    if not unknown:
        return zeroed
    value = replace(zeroed, unknown=unknown)
    is_all_unknown = unknown.bit_count() == value.layout.width
    sentence = "No bit of this is known." if is_all_unknown else _SENTENCES.get(name, _fields_sentence)(value)
    return replace(value, sentence=sentence, findings=tuple(_holding(value, zeroed.findings)))


def with_fix(value: Value, fix: Fix) -> Value:
    """The fields that the fix changes become known."""
    changed = sum(field.mask for field in value.layout.fields if field.mask & (value.bits ^ fix.bits))
    return read_partly(value.encoding, fix.bits, value.unknown & ~changed, value.arch, value.mode)


def _outer_modes(group0: Value, group1: Value) -> list[tuple[str | None, bool]]:
    """Of groups 2 and 3, each with whether it is certain."""
    if not group0.knows("gather_mode") or (group0["gather_mode"] and not group0.knows("gather_index_size")):
        return [(None, False)] * 2
    if group0["gather_mode"]:
        return [(f"gather{16 << group0['gather_index_size']}", True)] * 2
    return [("iterate" if group1["iterate_enable"] else None, group1.knows("iterate_enable")), (None, True)]


def read_groups(groups: Sequence[tuple[int, int]], arch: str) -> tuple[Value, ...]:
    """Two to four TDM groups, each from its bits and its unknown bits. Groups 0 and 1 choose the others' layout."""
    values = [read_partly(f"tdm_group{number}", *groups[number], arch) for number in (0, 1)]
    for (bits, unknown), (mode, is_certain) in zip(groups[2:], _outer_modes(*values), strict=False):
        value = read_partly(f"tdm_group{len(values)}", bits, unknown, arch, mode)
        if not is_certain:
            value = replace(value, sentence="How this group is laid out is not known.", findings=(UNKNOWN_MODE,))
        values.append(value)
    return tuple(values)


def _all_know(groups: Sequence[Value], names: Sequence[str]) -> bool:
    return all(group.knows(*names) and UNKNOWN_MODE not in group.findings for group in groups)


def copy_findings(groups: Sequence[Value]) -> tuple[Finding, ...]:
    """Those of a TDM descriptor's groups, and then of the whole."""
    own = tuple(finding for group in groups for finding in group.findings)
    whole = (finding for finding in TdmDescriptor(tuple(groups)).findings if finding not in own)
    return own + tuple(finding for finding in whole if _all_know(groups, _RESTS_ON[finding.kind].split()))


def can_be_drawn(groups: Sequence[Value]) -> bool:
    """Whether a picture of the tile would show only what is known."""
    shapes = [name for group in groups for name in group.fields if name.startswith(("tile_dim", "tensor_dim", "index"))]
    return _all_know(groups, [*_PICTURED.split(), *(name for name in shapes if not name.endswith("_stride"))])
