"""Buffer descriptors in a kernel author's terms: build one, and ask what it lets through."""

from collections.abc import Callable
from dataclasses import dataclass

from flyviz.bits import Value, whole
from flyviz.encodings.buffer import DESCRIPTOR, OOB_OFF, OOB_RAW, PLAIN_DWORDS, WIDE_DESCRIPTORS, stride_bytes
from flyviz.encodings.catalogue import build
from flyviz.findings import FlyvizError, listed
from flyviz.generations import GFX9, GFX10, RDNA3, RDNA4, Generation
from flyviz.targets import Target, target

_OOB_INDEX = 1


def buffer_descriptor(
    arch: str | Target, base: int, size: int, *, stride: int = 0, bounds_check: bool = True, **fields: int | str
) -> Value:
    """The descriptor of `size` bytes at `base`: raw, or of `stride`-byte records. `fields` sets any other field."""
    gpu = target(arch)
    layout = DESCRIPTOR.layout(gpu)
    if not _rules_of(gpu):
        raise FlyvizError(f"How {gpu} checks bounds is unknown; give the fields to encode('buffer_rsrc', ...).")
    size, stride = whole("size", size), layout["stride"].checked(stride)
    if stride and size % stride:
        raise FlyvizError(f"{size} bytes is not a whole number of {stride}-byte records.")
    records = layout["num_records"]
    chosen: dict[str, int | str] = {name: value for name, value in PLAIN_DWORDS.items() if name in layout}
    chosen.update(base_address=base, stride=stride, num_records=size if records.unit else size // (stride or 1))
    if gpu.generation not in GFX9 | WIDE_DESCRIPTORS:
        chosen["oob_select"] = (_OOB_INDEX if stride else OOB_RAW) if bounds_check else OOB_OFF
    if not bounds_check and chosen.get("oob_select") != OOB_OFF:
        chosen["num_records"] = records.max  # these GPUs always check, so the bound is moved out of reach
    return build("buffer_rsrc", gpu, {**chosen, **fields})


@dataclass(frozen=True)
class Bounds:
    """Whether an access is in bounds (None where unknown), and the rule that decides it."""

    inside: bool | None
    rule: str

    def __bool__(self) -> bool:
        if self.inside is None:
            raise FlyvizError(f"Unknown: {self.rule}")
        return self.inside


@dataclass(frozen=True)
class _Access:
    offset: int
    end: int
    index: int
    records: int
    stride: int
    swizzled: bool


_Rule = tuple[str, Callable[[_Access], bool | None]]
_BY_INDEX: _Rule = ("index < num_records", lambda a: a.index < a.records)
_NOT_EMPTY: _Rule = ("num_records is not 0", lambda a: a.records != 0)
_WHOLE_RECORD: _Rule = (
    "index < num_records and offset + size <= stride",
    lambda a: a.index < a.records and a.end <= a.stride,
)


def _by_start(access: _Access) -> bool | None:
    """The sources test only where an access starts; they do not say what a straddling one does."""
    return None if access.swizzled or access.offset < access.records < access.end else access.offset < access.records


def _gfx1250_size(access: _Access) -> bool | None:
    return None if access.swizzled else access.index * access.stride + access.end <= access.records


# By oob_select. RDNA: Mesa's ac_descriptors.c. gfx1250: rocjitsu's addr_calc.cpp. gfx9: ROCR-Runtime PR 126.
_RULES: dict[Generation, list[_Rule]] = {
    GFX9: [
        (
            "offset < num_records in a raw buffer, and index < num_records in an indexed one",
            lambda a: a.index < a.records if a.stride else _by_start(a),
        )
    ],
    GFX10: [
        ("index < num_records and offset < stride", lambda a: a.index < a.records and a.offset < a.stride),
        _BY_INDEX,
        _NOT_EMPTY,
        ("offset < num_records", _by_start),
    ],
    RDNA3 | RDNA4: [
        _WHOLE_RECORD,
        _BY_INDEX,
        _NOT_EMPTY,
        (
            f"offset + size <= num_records, or where swizzled with a stride, {_WHOLE_RECORD[0]}",
            lambda a: _WHOLE_RECORD[1](a) if a.swizzled and a.stride else a.end <= a.records,
        ),
    ],
    WIDE_DESCRIPTORS: [
        ("index * stride + offset + size <= num_records", _gfx1250_size),
        (
            "index * stride + offset + size <= num_records and offset + size <= stride",
            lambda a: _gfx1250_size(a) and a.end <= a.stride,
        ),
    ],
}


def _rules_of(gpu: Target) -> list[_Rule]:
    return next((rules for on, rules in _RULES.items() if gpu.generation in on), [])


_BOUNDS_FIELDS = ("num_records", "stride", "stride_scale", "swizzle_enable", "oob_select", "add_tid_enable")


def in_bounds(descriptor: Value, offset: int, size: int = 4, *, index: int = 0) -> Bounds:
    """Whether `size` bytes at `offset` (in record `index`) pass the descriptor's check on its GPU.

    `offset` is the VGPR offset plus the instruction's; the scalar offset is taken to be 0.
    """
    if not isinstance(descriptor, Value) or descriptor.encoding != "buffer_rsrc":
        raise FlyvizError(
            "in_bounds needs a whole buffer descriptor, from buffer_descriptor or decode('buffer_rsrc', ...)."
        )
    if min(whole("offset", offset), whole("size", size) - 1, whole("index", index)) < 0:
        raise FlyvizError("offset and index are unsigned, and size is at least 1.")
    if missing := [name for name in _BOUNDS_FIELDS if not descriptor.knows(name)]:
        return Bounds(None, f"it depends on {listed(missing)}.")
    fields, rules = descriptor.fields, _rules_of(target(descriptor.arch))
    if not rules:
        return Bounds(None, f"no source says how {descriptor.arch} checks bounds.")
    rule, test = rules[fields.get("oob_select", 0)]
    access = _Access(
        offset, offset + size, index, fields["num_records"], stride_bytes(fields), bool(fields["swizzle_enable"])
    )
    inside = None if fields.get("add_tid_enable") else test(access)
    if inside is None:
        rule += "; no source covers this swizzled, per-lane or straddling access"
    return Bounds(inside, f"on {descriptor.arch} an access is in bounds when {rule}.")
