"""The functions of lanes that NumPy lacks. Each takes its widths and signedness from its operands' types."""

from collections.abc import Callable
from typing import Any

import numpy as np

from flyviz.simulation.waves import Lanes

_ZERO = np.zeros((1, 1), np.uint32)


def _shift_count(count: Lanes, like: Lanes) -> Any:
    """A shift's count is taken modulo the width of what it shifts."""
    return count.astype(like.dtype, copy=False) & 8 * like.itemsize - 1


def shifted_left(value: Lanes, count: Lanes) -> Any:
    return value << _shift_count(count, value)


def shifted_right(value: Lanes, count: Lanes) -> Any:
    return value >> _shift_count(count, value)


def _wide(value: Lanes) -> Any:
    return value.astype(np.int64 if value.dtype.kind == "i" else np.uint64)


def low_24(value: Lanes) -> Any:
    return value << 8 >> 8


def high_product(first: Lanes, second: Lanes) -> Any:
    return _wide(first) * _wide(second) >> 32


def low_bits(count: Lanes) -> Any:
    return shifted_left(np.ones_like(count), count) - 1


def signed_field(value: Lanes, start: Lanes, width: Lanes) -> Any:
    field, sign = shifted_right(value, start) & low_bits(width), low_bits(width) + 1 >> 1 & 0x7FFF_FFFF
    return (field ^ sign) - sign


def bit_count(value: Lanes) -> Any:
    return sum((value >> bit & 1 for bit in range(1, 32)), value & 1)


def bit_length(value: Lanes) -> Any:
    return np.frexp(value)[1]


def reversed_bits(value: Lanes) -> Any:
    return sum(((value >> bit & 1) << 31 - bit for bit in range(1, 32)), value << 31)


def aligned(high: Lanes, low: Lanes, count: Lanes) -> Any:
    return (_wide(high) << 32 | _wide(low)) >> _wide(count & 31)


def permuted_bytes(high: Lanes, low: Lanes, selectors: Lanes) -> Any:
    both, result = _wide(high) << 32 | _wide(low), np.zeros((1, 1), np.uint64)
    for shift in range(0, 32, 8):
        selector = _wide(selectors >> shift & 0xFF)
        sign = both >> 16 * (selector & 3) + 15 & 1
        choices = [both >> 8 * (selector & 7) & 0xFF, sign * 0xFF, np.zeros_like(sign)]
        result = result | np.select([selector < 8, selector < 12, selector == 12], choices, np.uint64(0xFF)) << shift
    return result


def by_truth_table(table: int, first: Lanes, second: Lanes, third: Lanes = _ZERO) -> Any:
    result = np.zeros_like(first)
    for row in range(8):
        if table >> row & 1:
            term = (first if row & 4 else ~first) & (second if row & 2 else ~second)
            result = result | term & (third if row & 1 else ~third)
    return result


def sum_and_carry(first: Lanes, second: Lanes, carry: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    total = first.astype(np.int64) + second + carry
    return total, total >> 32 != 0


def difference_and_borrow(first: Lanes, second: Lanes, borrow: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    total = first.astype(np.int64) - second - borrow
    return total, total < 0


def wide_mad(first: Lanes, second: Lanes, addend: Lanes) -> Any:
    return _wide(first) * _wide(second) + addend


def clamped(function: Callable[[Lanes, Lanes], Lanes]) -> Callable[[Lanes, Lanes], Lanes]:
    def compute(first: Lanes, second: Lanes) -> Any:
        limits = np.iinfo(first.dtype)
        exact = function(first.astype(np.int64), second.astype(np.int64))
        return np.clip(exact, limits.min, limits.max).astype(first.dtype)

    return compute


def median(first: Lanes, second: Lanes, third: Lanes) -> Any:
    return np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))


def saturated(kind: str) -> Callable[[Lanes], Lanes]:
    limits = np.iinfo(np.int32 if kind == "i32" else np.uint32)
    return lambda value: np.where(np.isnan(value), 0, np.clip(value.astype(np.float64), limits.min, limits.max))


def fused(first: Lanes, second: Lanes, addend: Lanes) -> Any:
    return first.astype(np.float64) * second + addend


def same(value: Lanes) -> Any:
    return value


def leading_zeros(value: Lanes) -> Any:
    return np.where(value == 0, -1, 32 - bit_length(value))
