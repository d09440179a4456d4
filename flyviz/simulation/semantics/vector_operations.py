"""What vector instructions compute, from AMD's ISA manuals: integers, and the floats that division goes through."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from flyviz.simulation.waves import Lanes

TYPES = {
    "u16": np.uint16,
    "i16": np.int16,
    "u32": np.uint32,
    "i32": np.int32,
    "u64": np.uint64,
    "i64": np.int64,
    "f32": np.float32,
    "f64": np.float64,
    "mask": np.bool_,
}


class Operation(NamedTuple):
    """`compute` takes the operands that are read, each in its type. With two results it gives a pair."""

    sources: tuple[str, ...]
    results: tuple[str, ...]
    compute: Callable[..., Any]
    picks_bits: bool = False  # each bit of the result is a bit of a source, or a function of a few
    keeps_high_half: bool = False  # even where other 16-bit results clear it


def _row(signature: str, compute: Callable[..., Any], **traits: bool) -> Operation:
    sources, results = signature.split(" -> ")
    return Operation(tuple(sources.split()), tuple(results.split()), compute, **traits)


def _alike(kind: str, count: int, compute: Callable[..., Any], **traits: bool) -> Operation:
    return Operation((kind,) * count, (kind,), compute, **traits)


def _count(count: Lanes, like: Lanes) -> Lanes:
    """A shift's count is taken modulo the width of what it shifts."""
    return count.astype(like.dtype, copy=False) & 8 * like.itemsize - 1


def _left(value: Lanes, count: Lanes) -> Lanes:
    return value << _count(count, value)


def _right(value: Lanes, count: Lanes) -> Lanes:
    return value >> _count(count, value)


def _wide(value: Lanes) -> Lanes:
    return value.astype(np.int64 if value.dtype.kind == "i" else np.uint64)


def _low_24(value: Lanes) -> Lanes:
    return value << 8 >> 8


def _high_product(first: Lanes, second: Lanes) -> Lanes:
    return _wide(first) * _wide(second) >> 32


def _low_bits(count: Lanes) -> Lanes:
    return _left(np.ones_like(count), count) - 1


def _signed_field(value: Lanes, start: Lanes, width: Lanes) -> Lanes:
    field, sign = _right(value, start) & _low_bits(width), _low_bits(width) + 1 >> 1 & 0x7FFF_FFFF
    return (field ^ sign) - sign


def _bit_count(value: Lanes) -> Lanes:
    return sum((value >> bit & 1 for bit in range(1, 32)), value & 1)


def _bit_length(value: Lanes) -> Lanes:
    length: Lanes = np.frexp(value)[1]
    return length


def _reversed_bits(value: Lanes) -> Lanes:
    return sum(((value >> bit & 1) << 31 - bit for bit in range(1, 32)), value << 31)


def _aligned(high: Lanes, low: Lanes, count: Lanes) -> Lanes:
    return (_wide(high) << 32 | _wide(low)) >> _wide(count & 31)


def _permuted_bytes(high: Lanes, low: Lanes, selectors: Lanes) -> Lanes:
    both, result = _wide(high) << 32 | _wide(low), np.zeros((1, 1), np.uint64)
    for shift in range(0, 32, 8):
        selector = _wide(selectors >> shift & 0xFF)
        sign = both >> 16 * (selector & 3) + 15 & 1
        choices = [both >> 8 * (selector & 7) & 0xFF, sign * 0xFF, np.zeros_like(sign)]
        result = result | np.select([selector < 8, selector < 12, selector == 12], choices, np.uint64(0xFF)) << shift
    return result


def by_truth_table(table: int, first: Lanes, second: Lanes, third: Lanes) -> Lanes:
    result = np.zeros_like(first)
    for row in range(8):
        if table >> row & 1:
            term = (first if row & 4 else ~first) & (second if row & 2 else ~second)
            result = result | term & (third if row & 1 else ~third)
    return result


def _sum_and_carry(first: Lanes, second: Lanes, carry: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    total = first.astype(np.int64) + second + carry
    return total, total >> 32 != 0


def _difference_and_borrow(first: Lanes, second: Lanes, borrow: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    total = first.astype(np.int64) - second - borrow
    return total, total < 0


def _wide_mad(first: Lanes, second: Lanes, addend: Lanes) -> Lanes:
    total: Lanes = _wide(first) * _wide(second) + addend
    return total


def _median(first: Lanes, second: Lanes, third: Lanes) -> Lanes:
    median: Lanes = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return median


def _saturated(kind: str) -> Callable[[Lanes], Lanes]:
    limits = np.iinfo(TYPES[kind])  # type: ignore[type-var]
    return lambda value: np.where(np.isnan(value), 0, np.clip(value.astype(np.float64), limits.min, limits.max))


def _fused(first: Lanes, second: Lanes, addend: Lanes) -> Lanes:
    total: Lanes = first.astype(np.float64) * second + addend
    return total


def _same(value: Lanes) -> Lanes:
    return value


def _by_signedness(kind: str) -> dict[str, Operation]:
    """Rows that are written alike for 'u' and 'i'."""
    word, half, wide = f"{kind}32", f"{kind}16", f"{kind}64"
    rows = {
        f"v_mul_hi_{word}": _alike(word, 2, _high_product),
        f"v_mul_{word}_{kind}24": _alike(word, 2, lambda a, b: _low_24(a) * _low_24(b)),
        f"v_mul_hi_{word}_{kind}24": _alike(word, 2, lambda a, b: _high_product(_low_24(a), _low_24(b))),
        f"v_mad_{word}_{kind}24": _alike(word, 3, lambda a, b, c: _low_24(a) * _low_24(b) + c),
        f"v_mad_{word}_{half}": _row(f"{half} {half} {word} -> {word}", lambda a, b, c: a.astype(c.dtype) * b + c),
        f"v_mad_{wide}_{word} v_mad_co_{wide}_{word} v_mad_nc_{wide}_{word}": _row(
            f"{word} {word} {wide} -> {wide}", _wide_mad
        ),
        f"v_mad_legacy_{half}": _alike(half, 3, lambda a, b, c: a * b + c),
        f"v_mad_{half}": _alike(half, 3, lambda a, b, c: a * b + c, keeps_high_half=True),
        f"v_cvt_{word}_{half}": _row(f"{half} -> {word}", _same),
        f"v_min3_{word}": _alike(word, 3, lambda a, b, c: np.minimum(np.minimum(a, b), c)),
        f"v_max3_{word}": _alike(word, 3, lambda a, b, c: np.maximum(np.maximum(a, b), c)),
        f"v_med3_{word}": _alike(word, 3, _median),
        f"v_minmax_{word}": _alike(word, 3, lambda a, b, c: np.maximum(np.minimum(a, b), c)),
        f"v_maxmin_{word}": _alike(word, 3, lambda a, b, c: np.minimum(np.maximum(a, b), c)),
        f"v_add_min_{word}": _alike(word, 3, lambda a, b, c: np.minimum(a + b, c)),
        f"v_add_max_{word}": _alike(word, 3, lambda a, b, c: np.maximum(a + b, c)),
        f"v_cvt_f32_{word} s_cvt_f32_{word}": _row(f"{word} -> f32", _same),
        f"v_cvt_f64_{word}": _row(f"{word} -> f64", _same),
        f"v_cvt_{word}_f32 s_cvt_{word}_f32": _row(f"f32 -> {word}", _saturated(word)),
        f"v_cvt_{word}_f64": _row(f"f64 -> {word}", _saturated(word)),
    }
    for width in (half, word, wide):
        rows |= {f"v_min_{width}": _alike(width, 2, np.minimum), f"v_max_{width}": _alike(width, 2, np.maximum)}
    return rows


_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_COMPARISONS = {
    f"v_cmp_{name}_{kind} v_cmpx_{name}_{kind}": _row(f"{kind} {kind} -> mask", holds)
    for name, holds in _RELATIONS.items()
    for kind in ("u16", "i16", "u32", "i32", "u64", "i64")
}
_ROWS: dict[str, Operation] = {
    **_by_signedness("u"),
    **_by_signedness("i"),
    **_COMPARISONS,
    "v_mov_b32 v_accvgpr_write_b32 v_accvgpr_write v_accvgpr_read_b32 v_accvgpr_mov_b32": _alike("u32", 1, _same),
    "v_mov_b64": _alike("u64", 1, _same),
    "v_mov_b16": _alike("u16", 1, _same),
    "v_cndmask_b32": _row("u32 u32 mask -> u32", lambda a, b, mask: np.where(mask, b, a)),
    "v_cndmask_b16": _row("u16 u16 mask -> u16", lambda a, b, mask: np.where(mask, b, a)),
    "v_add_u32 v_add_nc_u32 v_add_i32 v_add_nc_i32": _alike("u32", 2, operator.add),
    "v_sub_u32 v_sub_nc_u32 v_sub_i32 v_sub_nc_i32": _alike("u32", 2, operator.sub),
    "v_subrev_u32 v_subrev_nc_u32": _alike("u32", 2, lambda a, b: b - a),
    "v_add_u16 v_add_nc_u16": _alike("u16", 2, operator.add),
    "v_sub_u16 v_sub_nc_u16": _alike("u16", 2, operator.sub),
    "v_subrev_u16": _alike("u16", 2, lambda a, b: b - a),
    "v_add_nc_u64": _alike("u64", 2, operator.add),
    "v_sub_nc_u64": _alike("u64", 2, operator.sub),
    "v_add_co_u32": _row("u32 u32 -> u32 mask", _sum_and_carry),
    "v_sub_co_u32": _row("u32 u32 -> u32 mask", _difference_and_borrow),
    "v_subrev_co_u32": _row("u32 u32 -> u32 mask", lambda a, b: _difference_and_borrow(b, a)),
    "v_addc_co_u32 v_add_co_ci_u32": _row("u32 u32 mask -> u32 mask", _sum_and_carry),
    "v_subb_co_u32 v_sub_co_ci_u32": _row("u32 u32 mask -> u32 mask", _difference_and_borrow),
    "v_subbrev_co_u32 v_subrev_co_ci_u32": _row(
        "u32 u32 mask -> u32 mask", lambda a, b, borrow: _difference_and_borrow(b, a, borrow)
    ),
    "v_add3_u32": _alike("u32", 3, lambda a, b, c: a + b + c),
    "v_mul_lo_u16": _alike("u16", 2, operator.mul),
    "v_mul_lo_u32": _alike("u32", 2, operator.mul),
    "v_mul_u64": _alike("u64", 2, operator.mul),
    "v_mad_u32": _alike("u32", 3, lambda a, b, c: a * b + c),
    "v_not_b32": _alike("u32", 1, operator.invert),
    "v_not_b16": _alike("u16", 1, operator.invert),
    "v_and_b32": _alike("u32", 2, operator.and_, picks_bits=True),
    "v_or_b32": _alike("u32", 2, operator.or_),
    "v_xor_b32": _alike("u32", 2, operator.xor),
    "v_and_b16": _alike("u16", 2, operator.and_),
    "v_or_b16": _alike("u16", 2, operator.or_),
    "v_xor_b16": _alike("u16", 2, operator.xor),
    "v_xnor_b32": _alike("u32", 2, lambda a, b: ~(a ^ b)),
    "v_or3_b32": _alike("u32", 3, lambda a, b, c: a | b | c),
    "v_xor3_b32": _alike("u32", 3, lambda a, b, c: a ^ b ^ c),
    "v_and_or_b32": _alike("u32", 3, lambda a, b, c: a & b | c, picks_bits=True),
    "v_xad_u32": _alike("u32", 3, lambda a, b, c: (a ^ b) + c),
    "v_bitop3_b32": _alike("u32", 3, by_truth_table),
    "v_bitop3_b16": _alike("u16", 3, by_truth_table, keeps_high_half=True),
    "v_bitop2_b32": _alike("u32", 2, lambda table, a, b: by_truth_table(table, a, b, np.zeros_like(a))),
    "v_lshlrev_b16": _alike("u16", 2, lambda count, a: _left(a, count)),
    "v_lshrrev_b16": _alike("u16", 2, lambda count, a: _right(a, count)),
    "v_ashrrev_i16": _alike("i16", 2, lambda count, a: _right(a, count)),
    "v_lshlrev_b32": _alike("u32", 2, lambda count, a: _left(a, count), picks_bits=True),
    "v_lshrrev_b32": _alike("u32", 2, lambda count, a: _right(a, count), picks_bits=True),
    "v_ashrrev_i32": _alike("i32", 2, lambda count, a: _right(a, count)),
    "v_lshlrev_b64": _row("u32 u64 -> u64", lambda count, a: _left(a, count)),
    "v_lshrrev_b64": _row("u32 u64 -> u64", lambda count, a: _right(a, count)),
    "v_ashrrev_i64": _row("u32 i64 -> i64", lambda count, a: _right(a, count)),
    "v_lshl_add_u32": _alike("u32", 3, lambda a, count, c: _left(a, count) + c),
    "v_lshl_add_u64": _row("u64 u32 u64 -> u64", lambda a, count, c: _left(a, count & 7) + c),
    "v_add_lshl_u32": _alike("u32", 3, lambda a, b, count: _left(a + b, count)),
    "v_lshl_or_b32": _alike("u32", 3, lambda a, count, c: _left(a, count) | c, picks_bits=True),
    "v_bfe_u32": _alike("u32", 3, lambda a, start, width: _right(a, start) & _low_bits(width), picks_bits=True),
    "v_bfe_i32": _alike("i32", 3, _signed_field, picks_bits=True),
    "v_bfi_b32": _alike("u32", 3, lambda mask, b, c: mask & b | ~mask & c),
    "v_bfm_b32": _alike("u32", 2, lambda width, start: _left(_low_bits(width), start)),
    "v_bfrev_b32": _alike("u32", 1, _reversed_bits),
    "v_alignbit_b32": _alike("u32", 3, _aligned),
    "v_perm_b32": _alike("u32", 3, _permuted_bytes, picks_bits=True),
    "v_bcnt_u32_b32": _alike("u32", 2, lambda a, b: _bit_count(a) + b),
    "v_ffbh_u32 v_clz_i32_u32": _alike("u32", 1, lambda a: np.where(a == 0, -1, 32 - _bit_length(a))),
    "v_ffbl_b32 v_ctz_i32_b32": _alike("u32", 1, lambda a: _bit_length(a & ~a + 1) - 1),
    "v_cvt_f32_ubyte0": _row("u32 -> f32", lambda a: a & 0xFF),
    "v_rcp_iflag_f32 v_rcp_f32 v_s_rcp_f32": _alike("f32", 1, np.reciprocal),
    "v_rcp_f64": _alike("f64", 1, np.reciprocal),
    "v_mul_f32 s_mul_f32": _alike("f32", 2, operator.mul),
    "v_mul_f64": _alike("f64", 2, operator.mul),
    "v_trunc_f32 s_trunc_f32": _alike("f32", 1, np.trunc),
    "v_fma_f32 v_fmaak_f32 v_fmamk_f32 s_fmaak_f32 s_fmamk_f32": _alike("f32", 3, _fused),
    "v_fmac_f32 s_fmac_f32": _alike("f32", 3, lambda old, a, b: _fused(a, b, old)),
    "v_mad_f32 v_madak_f32 v_madmk_f32": _alike("f32", 3, lambda a, b, c: a * b + c),
    "v_mac_f32": _alike("f32", 3, lambda old, a, b: a * b + old),
    "v_cmp_ge_f32": _row("f32 f32 -> mask", operator.ge),
}
OPERATIONS = {mnemonic: operation for mnemonics, operation in _ROWS.items() for mnemonic in mnemonics.split()}
