"""The strides that torch gives a view, where NumPy's differ or would need the data."""

from collections.abc import Sequence


def with_unit_axes(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """A new axis of size 1 steps over the axis after it. NumPy gives it 0."""
    filled, span = [], 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        filled.append(span if (size, stride) == (1, 0) else stride)
        span = size * filled[-1]
    return filled[::-1]


def view_strides(shape: Sequence[int], strides: Sequence[int], new_shape: Sequence[int]) -> list[int] | None:
    """None where the new shape needs a copy."""
    runs: list[tuple[int, int]] = []  # the size and stride of each run of axes with no gap between them, inner first
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if runs and runs[-1][0] * runs[-1][1] == stride:
            runs[-1] = runs[-1][0] * size, runs[-1][1]
        elif size != 1:
            runs.append((size, stride))
    new_strides, (left, stride) = [], runs.pop(0) if runs else (1, 1)
    for size in reversed(new_shape):
        if left == 1 and size != 1 and runs:
            left, stride = runs.pop(0)
        if not size or left % size:
            return None
        new_strides.append(stride)
        left, stride = left // size, stride * size
    return new_strides[::-1]
