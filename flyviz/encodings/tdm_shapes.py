"""A tile in its tensor, as the TDM's fields. Shapes are outermost first, and the fields' axis 0 is innermost."""

from collections.abc import Mapping, Sequence

from flyviz.bits import whole
from flyviz.encodings.tdm import Placement
from flyviz.findings import FlyvizError, counted


def shape_fields(shape: Sequence[int], strides: Sequence[int] | None, tile: Sequence[int]) -> dict[str, int]:
    if not 1 <= len(shape) <= 5 or len(tile) != len(shape) or len(strides or shape) != len(shape):
        raise FlyvizError("shape, strides and tile need the same number of axes, from 1 to 5.")
    if strides and strides[-1] != 1:
        raise FlyvizError(f"The innermost stride must be 1, not {strides[-1]}: the TDM copies contiguous rows.")
    if min(shape) < 0:
        raise FlyvizError("A tensor's sizes cannot be negative.")
    if not all(tile):
        raise FlyvizError("Each axis of the tile needs at least one element.")
    fields, packed = {}, 1
    for axis in range(len(shape)):
        fields[f"tensor_dim{axis}"], fields[f"tile_dim{axis}"] = shape[-1 - axis], tile[-1 - axis]
        if axis:
            fields[f"tensor_dim{axis - 1}_stride"] = strides[-1 - axis] if strides else packed
        packed *= whole("A size", shape[-1 - axis])
    return fields


def moved_to(placement: Placement, fields: Mapping[str, int], element_bytes: int) -> dict[str, int]:
    """The hardware knows no origin: it measures the tensor from the tile's own address (ROCm/aiter 4988)."""
    origin, shape = placement
    if len(origin) != len(shape):
        raise FlyvizError(f"origin needs {counted(len(shape), 'numbers')}, one for each axis, outermost first.")
    if min(origin) < 0:
        raise FlyvizError("origin cannot be negative: the TDM checks only the far edge of each axis.")
    moved, skipped = {}, 0
    for axis, (start, length) in enumerate(zip(reversed(origin), reversed(shape), strict=True)):
        moved[f"tensor_dim{axis}"] = max(length - start, 0)
        skipped += start * fields.get(f"tensor_dim{axis - 1}_stride", 1)
    moved["global_addr"] = whole("global_addr", fields["global_addr"]) + skipped * element_bytes
    return moved


def steps_past_edge(elements: int, shape: Sequence[int], strides: Sequence[int], tile: Sequence[int]) -> bool:
    """Whether moving the tile on by this many elements takes it over the edge of an axis along which it moves."""
    for stride, length, size in sorted(zip(strides, shape, tile, strict=True), reverse=True):
        start, elements = divmod(elements, stride) if stride else (0, elements)
        if start and start + size > length:
            return True
    return False
