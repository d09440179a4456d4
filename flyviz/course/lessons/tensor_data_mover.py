"""Lesson 4: the Tensor Data Mover."""

from typing import Any

from flyviz.course.exercise import Exercise
from flyviz.course.judges.values import count, first_warning, other_fields, stray_bits
from flyviz.encodings.tdm_builder import Padding, TdmDescriptor, tdm_descriptor
from flyviz.findings import FlyvizError, listed

_ROW_BYTES, _GAP_BYTES = 64, 8


def _row_address(answer: Any) -> str | None:
    row, within = divmod(count("The offset", answer), _ROW_BYTES + _GAP_BYTES)
    if within >= _ROW_BYTES:
        return f"That byte is in the gap after row {row}."
    return None if (row, within) == (9, 0) else f"That is byte {within} of row {row}."


def _copy(answer: Any) -> TdmDescriptor:
    if not isinstance(answer, TdmDescriptor):
        raise FlyvizError("Give the result of `fv.tdm_descriptor(...)`.")
    return answer


def _sizes(sizes: tuple[int, ...]) -> str:
    return "×".join(map(str, sizes))


def _tile_fault(copy: TdmDescriptor, tile: tuple[int, ...]) -> str | None:
    if (copy.tile, copy.element_bytes) == (tile, 2):
        return None
    return f"That is a {_sizes(copy.tile)} tile of {copy.element_bytes}-byte elements."


def _extras(copy: TdmDescriptor, wanted: TdmDescriptor) -> str | None:
    """Whatever else the descriptor holds."""
    for group, plain in zip(copy.groups, wanted.groups, strict=False):  # two groups are enough for two axes
        if fields := other_fields(group, plain):
            return f"That is not the plain copy that was asked for: {listed(fields[:3])}."
        if stray := stray_bits(group.bits & group.layout.unused):
            return stray
    return first_warning(copy.findings)


def _padded_tile(answer: Any) -> str | None:
    copy = _copy(answer)
    if fault := _tile_fault(copy, (16, 64)):
        return fault
    if not copy.padding:
        return "That tile has no padding: its rows lie end to end."
    gap, every = 4 * copy.padding.amount, 4 * copy.padding.every
    if (gap, every) != (16, 128):
        return f"That leaves {gap} bytes after every {every}, which is {gap // 2} elements after every {every // 2}."
    if copy.shape[0] < 16 or copy.shape[1] < 64:
        return f"The tensor is only {_sizes(copy.shape)}, so part of that tile would be zeros."
    if copy.strides[0] < copy.shape[1]:
        return f"Rows of {copy.shape[1]} elements that start {copy.strides[0]} apart would overlap in memory."
    addresses = copy.groups[0]
    wanted = tdm_descriptor(
        copy.shape,
        copy.tile,
        "bf16",
        strides=copy.strides,
        global_addr=addresses["global_addr"],
        lds_addr=addresses["lds_addr"],
        padding=Padding(8, 64, "elements"),
    )
    return _extras(copy, wanted)


def _corner_tile(answer: Any) -> str | None:
    copy, base, columns = _copy(answer), 0x100000, 400
    if fault := _tile_fault(copy, (32, 64)):
        return fault
    if copy.strides != (columns, 1):
        return f"That takes rows to be {copy.strides[0]} elements apart, which is not how the matrix lies in memory."
    address = copy.groups[0]["global_addr"]
    if address < base or address % 2:
        return f"No element of the matrix is at {address:#x}, where that tile starts."
    row, column = divmod((address - base) // 2, columns)
    if (row, column) != (96, 384):
        return f"That tile starts at row {row}, column {column}."
    if copy.shape != (4, 16):
        return f"That tells the mover that {_sizes(copy.shape)} elements remain, counting from the tile's address."
    lds_addr = copy.groups[0]["lds_addr"]
    wanted = tdm_descriptor(copy.shape, copy.tile, "f16", strides=copy.strides, global_addr=address, lds_addr=lds_addr)
    return _extras(copy, wanted)


EXERCISES = {
    "row-address": Exercise(
        _row_address,
        "Turn the row and the gap into bytes. Each row before row 9 is followed by its gap.",
        "A row of 32 `f16` is 64 bytes, and the gap of 2 dwords is 8. Rows are therefore 72 bytes apart, and row 9 "
        "starts at 9 × 72.",
        "648",
    ),
    "padded-tile": Exercise(
        _padded_tile,
        "`padding` is `(amount, every, unit)`, and both numbers are in that unit. Any large enough tensor will do.",
        "A row is 64 elements, so the gap is 8 elements after every 64. MLIR would want the same thing as 4 dwords "
        "after every 32.",
        'fv.tdm_descriptor((64, 64), (16, 64), "bf16", padding=(8, 64, "elements"))',
    ),
    "corner-tile": Exercise(
        _corner_tile,
        "The tile keeps its full size. Work out its first row and column, and from those its address and what remains.",
        "The last tiles start at row 3 × 32 = 96 and column 6 × 64 = 384, so 4 rows and 16 columns remain. The address "
        "is (96 × 400 + 384) × 2 bytes into the matrix.\n\n"
        "The stride is still 400: left out, it would be taken from the 16 columns that remain. `origin=(96, 384)`, "
        "with the whole matrix's shape and address, does all this for you.",
        'fv.tdm_descriptor((4, 16), (32, 64), "f16", strides=(400, 1), global_addr=0x100000 + (96 * 400 + 384) * 2)',
    ),
}
