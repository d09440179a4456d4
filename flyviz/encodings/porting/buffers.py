"""Porting a buffer descriptor, its flags word, and a typed access's format.

A descriptor is read as a base, a size in bytes, a stride and a bounds check, and is built afresh from those.
"""

from collections.abc import Iterator
from enum import Enum, auto

from flyviz.bits import Value
from flyviz.encodings.buffer import OOB_OFF, OOB_RAW, OOB_RECORD, WIDE_DESCRIPTORS, stride_bytes
from flyviz.encodings.buffer_builder import buffer_descriptor
from flyviz.encodings.catalogue import build, encode, read
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.porting.ported import Ported
from flyviz.findings import Finding, FlyvizError
from flyviz.generations import GFX9, RDNA
from flyviz.targets import Target


class _Check(Enum):
    """What a descriptor's bounds check compares."""

    INDEX = auto()  # on gfx9, which has no choice, the offset instead where there is no index or no stride
    BYTES = auto()
    WITHIN_RECORD = auto()  # the offset against the stride, as well as the index or the size
    NOT_EMPTY = auto()


_WIDE_WITHIN_RECORD = 1  # gfx1250's oob_select
_RDNA_CHECKS = {OOB_RECORD: _Check.WITHIN_RECORD, OOB_OFF: _Check.NOT_EMPTY, OOB_RAW: _Check.BYTES}
_CACHE_HINT = Finding(
    "warning",
    "cache-swizzle",
    "With cache_swizzle, the stride is taken to be only a hint to the cache, as MLIR's cacheSwizzleStride makes it, "
    "and num_records to be bytes. If the kernel passes an index (idxen), build this one by hand.",
)


def port_descriptor(value: Value, here: Target, there: Target) -> Ported:
    if here.generation in GFX9 and there.generation in GFX9:  # one layout, and the instruction chooses the check
        return Ported([read(value.encoding, value.bits, there)], [])
    findings = [_rebuilt("base, size, stride and bounds check")]
    if here.generation in GFX9 and value["cache_swizzle"] and value["stride"]:
        value = read(value.encoding, value.bits_with({"cache_swizzle": 0, "stride": 0}), here)
        findings = [_rebuilt("base, size and bounds check"), _CACHE_HINT]
    is_unchecked = _check_of(value, here) is _Check.NOT_EMPTY and value["num_records"] > 0
    fields = _rebuilt_fields(value, here, there, is_unchecked)
    findings += [*_weaker_check(value, here, there), *_needs_index(value, here, there)]
    return Ported([build(value.encoding, there, fields)], findings)


def port_flags(value: Value, here: Target, there: Target) -> Ported:
    """The flags are a descriptor's top bits alone, so its stride and its size are unknown."""
    is_unchecked = _check_of(value, here) is _Check.NOT_EMPTY
    fields = _rebuilt_fields(value, here, there, is_unchecked)
    findings = [_rebuilt("bounds check of a buffer with no stride"), *_weaker_check(value, here, there)]
    if here.generation not in RDNA and there.generation in RDNA:
        message = f"If the buffer has a stride, set oob_select to 1: otherwise {there} does not check its index."
        findings.append(Finding("note", "stride-unknown", message))
    if is_unchecked and there.generation not in RDNA:
        message = f"{there} always checks bounds: pass num_records {fields['num_records']:#x} to get the same effect."
        findings.append(Finding("warning", "always-checked", message))
    if (here.generation in WIDE_DESCRIPTORS) != (there.generation in WIDE_DESCRIPTORS):
        message = "With a stride, num_records is in bytes on gfx1250, and in records before."
        findings.append(Finding("note", "unit-changed", message))
    layout = ENCODINGS[value.encoding].layout(there)
    flags = {name: raw for name, raw in fields.items() if name in layout}
    return Ported([build(value.encoding, there, flags)], findings)


def port_format(value: Value, here: Target, there: Target) -> Ported:
    """gfx9 has a data format and a number format; later GPUs have one field, named as DATA_NUMBER."""
    name = "_".join(value.says(field) for field in value.fields)
    if "format" in ENCODINGS[value.encoding].layout(there):
        return Ported([encode(value.encoding, there, format=name)], [])
    data_format, _, num_format = name.rpartition("_")
    return Ported([encode(value.encoding, there, data_format=data_format, num_format=num_format)], [])


def _check_of(value: Value, gpu: Target) -> _Check:
    if gpu.generation in RDNA:
        return _RDNA_CHECKS.get(value["oob_select"], _Check.INDEX)
    if gpu.generation in WIDE_DESCRIPTORS:
        return _Check.WITHIN_RECORD if value["oob_select"] == _WIDE_WITHIN_RECORD else _Check.BYTES
    if gpu.generation in GFX9:
        return _Check.INDEX
    raise FlyvizError(f"How {gpu} checks bounds is unknown, so its descriptors cannot be ported.")


def _size_in_bytes(value: Value, gpu: Target) -> int:
    """Of the whole records only."""
    num_records, stride = value.fields.get("num_records", 0), stride_bytes(value.fields)
    if stride == 0:
        return num_records
    if gpu.generation in WIDE_DESCRIPTORS or _check_of(value, gpu) is _Check.BYTES:  # num_records counts bytes
        return num_records - num_records % stride
    return num_records * stride


def _rebuilt_fields(value: Value, here: Target, there: Target, is_unchecked: bool) -> dict[str, int]:
    """The fields of a whole descriptor on `there`."""
    old = value.fields
    if old.get("swizzle_enable") or old.get("add_tid_enable"):
        raise FlyvizError(
            f"Swizzled addressing differs on {there} in ways that no source maps; build this one by hand."
        )
    base, size = old.get("base_address", 0), _size_in_bytes(value, here)
    new = buffer_descriptor(there, base, size, stride=stride_bytes(old), bounds_check=not is_unchecked).fields
    new |= {name: raw for name, raw in old.items() if name.startswith("dst_sel") and name in new}
    if here.generation in RDNA and there.generation in RDNA:  # they have the same checks
        new |= {name: old[name] for name in ("oob_select", "num_records") if name in old}
    elif _check_of(value, here) is _Check.WITHIN_RECORD and "oob_select" in new:
        new["oob_select"] = _WIDE_WITHIN_RECORD if there.generation in WIDE_DESCRIPTORS else OOB_RECORD
    return new


def _rebuilt(kept: str) -> Finding:
    return Finding("note", "rebuilt", f"This keeps the {kept}, with a plain 32-bit format; typed loads need their own.")


def _loses_offset_check(value: Value, here: Target, there: Target) -> bool:
    if there.generation in WIDE_DESCRIPTORS or (here.generation in RDNA and there.generation in RDNA):
        return False
    check = _check_of(value, here)
    if check is _Check.WITHIN_RECORD:
        return there.generation not in RDNA
    return check is _Check.BYTES and stride_bytes(value.fields) > 0


def _needs_index(value: Value, here: Target, there: Target) -> Iterator[Finding]:
    """On gfx9 a strided buffer's size is in bytes to an access with no index, and no other generation does that."""
    if stride_bytes(value.fields) and (here.generation in GFX9 or there.generation in GFX9):
        gfx9 = here if here.generation in GFX9 else there
        message = (
            f"This is for accesses with an index (idxen). To one without, {gfx9} reads num_records as bytes, so the "
            "bound differs: port that buffer with stride 0."
        )
        yield Finding("note", "needs-index", message)


def _weaker_check(value: Value, here: Target, there: Target) -> Iterator[Finding]:
    if _loses_offset_check(value, here, there):
        message = f"{there} checks only the index of a strided buffer, so an offset past its record gets through."
        yield Finding("warning", "weaker-check", message)
