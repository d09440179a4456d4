"""A buffer descriptor in a kernel author's terms."""

from flyviz.bits import Value, whole
from flyviz.encodings.buffer import (
    DESCRIPTOR,
    OOB_INDEX,
    OOB_OFF,
    OOB_RAW,
    PLAIN_DWORDS,
    WIDE_DESCRIPTORS,
    counts_bytes,
    stride_bytes,
)
from flyviz.encodings.catalogue import build
from flyviz.findings import FlyvizError
from flyviz.generations import GFX9, RDNA
from flyviz.targets import Target, target


def buffer_descriptor(
    arch: str | Target, base: int, size: int, *, stride: int = 0, bounds_check: bool = True, **fields: int | str
) -> Value:
    """The descriptor of `size` bytes at `base`: raw, or of `stride`-byte records. `fields` sets any other field."""
    gpu = target(arch)
    layout = DESCRIPTOR.layout(gpu)
    if gpu.generation not in GFX9 | RDNA | WIDE_DESCRIPTORS:
        raise FlyvizError(f"How {gpu} checks bounds is unknown; give the fields to encode('buffer_rsrc', ...).")
    size = whole("size", size)
    chosen: dict[str, int | str] = {name: value for name, value in PLAIN_DWORDS.items() if name in layout}
    chosen.update(base_address=base, stride=stride)
    if gpu.generation in RDNA:
        checked = OOB_INDEX if stride else OOB_RAW
        chosen["oob_select"] = checked if bounds_check else OOB_OFF
    raw = layout.unpack(layout.pack(chosen | fields))
    record = stride_bytes(raw) or 1
    if size % record:
        raise FlyvizError(f"{size} bytes is not a whole number of {record}-byte records.")
    if not bounds_check and gpu.generation not in RDNA:
        raw["num_records"] = layout["num_records"].max  # these GPUs always check, so the bound is moved out of reach
    else:
        raw["num_records"] = size if counts_bytes(raw, gpu) else size // record
    return build("buffer_rsrc", gpu, {**raw, **fields})
