"""What becomes of the size and the stride that are given to `make.buffer.rsrc`.

The source is SITargetLowering::lowerPointerAsRsrcIntrin, and the tests compare with what LLVM builds. The stride's 16
bits all go into the descriptor, where the field has 14. The size is cut to 32 bits, or on gfx125x is not masked at all.
"""

from collections.abc import Iterator

from flyviz.encodings.buffer import WIDE_DESCRIPTORS
from flyviz.encodings.catalogue import read
from flyviz.findings import Finding
from flyviz.targets import Target

_STRIDE_BITS = 14
_OPERAND_BITS = 16
_LARGEST_SIZE = 0xFFFFFFFF


def _set_fields(bits: int, besides: str, gpu: Target) -> str:
    fields = read("buffer_rsrc", bits, gpu).fields
    return " and ".join(f"{name} to {raw:,}" for name, raw in fields.items() if raw and name != besides)


def size_faults(size: int, gpu: Target) -> Iterator[Finding]:
    if gpu.generation in WIDE_DESCRIPTORS:
        if not 0 <= size < 1 << 45:
            spilled = _set_fields(size % (1 << 64) << 57, "num_records", gpu)
            message = f"The size {size:,} does not fit the 45 bits of num_records on {gpu}"
            effect = f", and LLVM lets it spill: it sets {spilled}." if spilled else ", and is cut."
            yield Finding("warning", "size-cut", message + effect)
    elif not -1 <= size <= _LARGEST_SIZE:  # -1 is the usual way to write the largest
        message = (
            f"The size {size:,} is cut to {size & _LARGEST_SIZE:,}: num_records has 32 bits on {gpu}. "
            "Past that, loads give 0 and stores are dropped. Move the base instead, or use global loads and stores."
        )
        yield Finding("warning", "size-cut", message)


def clamped_size_faults(size: int) -> Iterator[Finding]:
    """For FlyDSL's `create_buffer_resource`, which clamps a Python integer on every GPU."""
    if size > _LARGEST_SIZE:
        message = (
            f"The size {size:,} is cut to {_LARGEST_SIZE:,}, the most that this helper passes on. "
            "Past that, loads give 0 and stores are dropped."
        )
        yield Finding("warning", "size-cut", message)


def stride_faults(stride: int, is_ored: bool, gpu: Target) -> Iterator[Finding]:
    """The top two bits are often set on purpose: with `|`, or as the cache swizzle over a power of two."""
    if 0 <= stride < 1 << _STRIDE_BITS:
        return
    passed = stride % (1 << _OPERAND_BITS)
    kept = passed % (1 << _STRIDE_BITS)
    is_wide = gpu.generation in WIDE_DESCRIPTORS
    spilled = _set_fields(passed << (108 if is_wide else 48), "stride", gpu)
    effect = f"the stride is {kept:,}" + (f", and the bits above it set {spilled}" if spilled else "")
    fits_the_operand = -1 << _OPERAND_BITS - 1 <= stride < 1 << _OPERAND_BITS
    is_cache_swizzle = passed >> _STRIDE_BITS == 1 and "cache_swizzle" in read("buffer_rsrc", 0, gpu).fields
    if fits_the_operand and (is_ored or (is_cache_swizzle and kept.bit_count() == 1)):
        yield Finding("note", "stride-spills", f"With {passed:#x} on {gpu}, {effect}.")
    else:
        message = f"The stride {stride:,} does not fit its {_STRIDE_BITS} bits. On {gpu} {effect}."
        yield Finding("warning", "stride-spills", message)
