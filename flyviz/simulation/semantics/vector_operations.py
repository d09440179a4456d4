"""What vector instructions compute, from AMD's ISA manuals: integers, and the floats that division goes through."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from flyviz.simulation.semantics.arithmetic import (
    aligned,
    bit_count,
    bit_length,
    by_truth_table,
    clamped,
    difference_and_borrow,
    fused,
    high_product,
    leading_zeros,
    low_24,
    low_bits,
    median,
    permuted_bytes,
    reversed_bits,
    same,
    saturated,
    shifted_left,
    shifted_right,
    signed_field,
    sum_and_carry,
    wide_mad,
)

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
BITS = {kind: 8 * np.dtype(dtype).itemsize for kind, dtype in TYPES.items()}
UNSIGNED = {16: np.uint16, 32: np.uint32, 64: np.uint64}


class Operation(NamedTuple):
    """`compute` takes the operands that are read, each in its type. With two results it gives a pair."""

    sources: tuple[str, ...]
    results: tuple[str, ...]
    compute: Callable[..., Any]
    picks: tuple[int, ...] = ()  # the sources whose bits it only moves or masks, and never inverts
    has_truth_table: bool = False  # which `compute` takes first
    low_word: "Operation | None" = None  # of a 64-bit result, from the low words of the sources
    keeps_high_half: bool = False  # even where other 16-bit results clear it


def _row(signature: str, compute: Callable[..., Any], **traits: Any) -> Operation:
    sources, results = signature.split(" -> ")
    return Operation(tuple(sources.split()), tuple(results.split()), compute, **traits)


def _alike(kind: str, count: int, compute: Callable[..., Any], **traits: Any) -> Operation:
    return Operation((kind,) * count, (kind,), compute, **traits)


_saturated_sum = clamped(operator.add)
_MAD_32 = _alike("u32", 3, lambda a, b, c: a * b + c)


def _by_signedness(kind: str) -> dict[str, Operation]:
    """Rows that are written alike for 'u' and 'i'."""
    word, half, wide = f"{kind}32", f"{kind}16", f"{kind}64"
    rows = {
        f"v_mul_hi_{word}": _alike(word, 2, high_product),
        f"v_mul_{word}_{kind}24": _alike(word, 2, lambda a, b: low_24(a) * low_24(b)),
        f"v_mul_hi_{word}_{kind}24": _alike(word, 2, lambda a, b: high_product(low_24(a), low_24(b))),
        f"v_mad_{word}_{kind}24": _alike(word, 3, lambda a, b, c: low_24(a) * low_24(b) + c),
        f"v_mad_{word}_{half}": _row(f"{half} {half} {word} -> {word}", lambda a, b, c: a.astype(c.dtype) * b + c),
        f"v_mad_{wide}_{word} v_mad_co_{wide}_{word} v_mad_nc_{wide}_{word}": _row(
            f"{word} {word} {wide} -> {wide}", wide_mad, low_word=_MAD_32
        ),
        f"v_mad_legacy_{half}": _alike(half, 3, lambda a, b, c: a * b + c),
        f"v_mad_{half}": _alike(half, 3, lambda a, b, c: a * b + c, keeps_high_half=True),
        f"v_cvt_{word}_{half}": _row(f"{half} -> {word}", same),
        f"v_min3_{word}": _alike(word, 3, lambda a, b, c: np.minimum(np.minimum(a, b), c)),
        f"v_max3_{word}": _alike(word, 3, lambda a, b, c: np.maximum(np.maximum(a, b), c)),
        f"v_med3_{word}": _alike(word, 3, median),
        f"v_minmax_{word}": _alike(word, 3, lambda a, b, c: np.maximum(np.minimum(a, b), c)),
        f"v_maxmin_{word}": _alike(word, 3, lambda a, b, c: np.minimum(np.maximum(a, b), c)),
        f"v_add_min_{word}": _alike(word, 3, lambda a, b, c: np.minimum(_saturated_sum(a, b), c)),
        f"v_add_max_{word}": _alike(word, 3, lambda a, b, c: np.maximum(_saturated_sum(a, b), c)),
        f"v_cvt_f32_{word} s_cvt_f32_{word}": _row(f"{word} -> f32", same),
        f"v_cvt_f64_{word}": _row(f"{word} -> f64", same),
        f"v_cvt_{word}_f32 s_cvt_{word}_f32": _row(f"f32 -> {word}", saturated(word)),
        f"v_cvt_{word}_f64": _row(f"f64 -> {word}", saturated(word)),
    }
    for width in (half, word, wide):
        rows |= {f"v_min_{width}": _alike(width, 2, np.minimum), f"v_max_{width}": _alike(width, 2, np.maximum)}
    return rows


_ORDERINGS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")}
_COMPARISONS = {
    **{
        f"v_cmp_{name}_{kind} v_cmpx_{name}_{kind}": _row(f"{kind} {kind} -> mask", holds)
        for name, holds in (_ORDERINGS | {"ne": operator.ne}).items()
        for kind in ("u16", "i16", "u32", "i32", "u64", "i64")
    },
    **{
        f"v_cmp_{name}_f32 v_cmpx_{name}_f32 s_cmp_{name}_f32": _row("f32 f32 -> mask", holds)
        for name, holds in (_ORDERINGS | {"neq": operator.ne}).items()
    },
}
_ROWS: dict[str, Operation] = {
    **_by_signedness("u"),
    **_by_signedness("i"),
    **_COMPARISONS,
    "v_mov_b32 v_accvgpr_write_b32 v_accvgpr_read_b32 v_accvgpr_mov_b32": _alike("u32", 1, same),
    "v_mov_b64": _alike("u64", 1, same),
    "v_mov_b16": _alike("u16", 1, same),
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
    "v_add_co_u32": _row("u32 u32 -> u32 mask", sum_and_carry),
    "v_sub_co_u32": _row("u32 u32 -> u32 mask", difference_and_borrow),
    "v_subrev_co_u32": _row("u32 u32 -> u32 mask", lambda a, b: difference_and_borrow(b, a)),
    "v_addc_co_u32 v_add_co_ci_u32": _row("u32 u32 mask -> u32 mask", sum_and_carry),
    "v_subb_co_u32 v_sub_co_ci_u32": _row("u32 u32 mask -> u32 mask", difference_and_borrow),
    "v_subbrev_co_u32 v_subrev_co_ci_u32": _row(
        "u32 u32 mask -> u32 mask", lambda a, b, borrow: difference_and_borrow(b, a, borrow)
    ),
    "v_add3_u32": _alike("u32", 3, lambda a, b, c: a + b + c),
    "v_mul_lo_u16": _alike("u16", 2, operator.mul),
    "v_mul_lo_u32": _alike("u32", 2, operator.mul),
    "v_mul_u64": _alike("u64", 2, operator.mul),
    "v_mad_u32": _MAD_32,
    "v_not_b32": _alike("u32", 1, operator.invert),
    "v_not_b16": _alike("u16", 1, operator.invert),
    "v_and_b32": _alike("u32", 2, operator.and_, picks=(0, 1)),
    "v_or_b32": _alike("u32", 2, operator.or_),
    "v_xor_b32": _alike("u32", 2, operator.xor),
    "v_and_b16": _alike("u16", 2, operator.and_),
    "v_or_b16": _alike("u16", 2, operator.or_),
    "v_xor_b16": _alike("u16", 2, operator.xor),
    "v_xnor_b32": _alike("u32", 2, lambda a, b: ~(a ^ b)),
    "v_or3_b32": _alike("u32", 3, lambda a, b, c: a | b | c),
    "v_xor3_b32": _alike("u32", 3, lambda a, b, c: a ^ b ^ c),
    "v_and_or_b32": _alike("u32", 3, lambda a, b, c: a & b | c, picks=(0, 1)),
    "v_xad_u32": _alike("u32", 3, lambda a, b, c: (a ^ b) + c),
    "v_bitop3_b32": _alike("u32", 3, by_truth_table, has_truth_table=True),
    "v_bitop3_b16": _alike("u16", 3, by_truth_table, has_truth_table=True, keeps_high_half=True),
    "v_bitop2_b32": _alike("u32", 2, by_truth_table, has_truth_table=True),
    "v_lshlrev_b16": _alike("u16", 2, lambda count, a: shifted_left(a, count)),
    "v_lshrrev_b16": _alike("u16", 2, lambda count, a: shifted_right(a, count)),
    "v_ashrrev_i16": _alike("i16", 2, lambda count, a: shifted_right(a, count)),
    "v_lshlrev_b32": _alike("u32", 2, lambda count, a: shifted_left(a, count), picks=(1,)),
    "v_lshrrev_b32": _alike("u32", 2, lambda count, a: shifted_right(a, count), picks=(1,)),
    "v_ashrrev_i32": _alike("i32", 2, lambda count, a: shifted_right(a, count)),
    "v_lshlrev_b64": _row("u32 u64 -> u64", lambda count, a: shifted_left(a, count)),
    "v_lshrrev_b64": _row("u32 u64 -> u64", lambda count, a: shifted_right(a, count)),
    "v_ashrrev_i64": _row("u32 i64 -> i64", lambda count, a: shifted_right(a, count)),
    "v_lshl_add_u32": _alike("u32", 3, lambda a, count, c: shifted_left(a, count) + c),
    "v_lshl_add_u64": _row("u64 u32 u64 -> u64", lambda a, count, c: shifted_left(a, count & 7) + c),
    "v_add_lshl_u32": _alike("u32", 3, lambda a, b, count: shifted_left(a + b, count)),
    "v_lshl_or_b32": _alike("u32", 3, lambda a, count, c: shifted_left(a, count) | c, picks=(0,)),
    "v_bfe_u32": _alike("u32", 3, lambda a, start, width: shifted_right(a, start) & low_bits(width), picks=(0,)),
    "v_bfe_i32": _alike("i32", 3, signed_field, picks=(0,)),
    "v_bfi_b32": _alike("u32", 3, lambda mask, b, c: mask & b | ~mask & c),
    "v_bfm_b32": _alike("u32", 2, lambda width, start: shifted_left(low_bits(width), start)),
    "v_bfrev_b32": _alike("u32", 1, reversed_bits),
    "v_alignbit_b32": _alike("u32", 3, aligned),
    "v_perm_b32": _alike("u32", 3, permuted_bytes, picks=(0, 1)),
    "v_bcnt_u32_b32": _alike("u32", 2, lambda a, b: bit_count(a) + b),
    "v_ffbh_u32 v_clz_i32_u32": _alike("u32", 1, leading_zeros),
    "v_ffbh_i32 v_cls_i32": _alike("i32", 1, lambda a: leading_zeros(a ^ a >> 31)),
    "v_ffbl_b32 v_ctz_i32_b32": _alike("u32", 1, lambda a: bit_length(a & ~a + 1) - 1),
    "v_cvt_f32_ubyte0": _row("u32 -> f32", lambda a: a & 0xFF, picks=(0,)),
    "v_rcp_iflag_f32 v_rcp_f32 v_s_rcp_f32": _alike("f32", 1, np.reciprocal),
    "v_rcp_f64": _alike("f64", 1, np.reciprocal),
    "v_mul_f32 s_mul_f32": _alike("f32", 2, operator.mul),
    "v_add_f32 s_add_f32": _alike("f32", 2, operator.add),
    "v_ldexp_f32": _row("f32 i32 -> f32", np.ldexp),
    "v_mul_f64": _alike("f64", 2, operator.mul),
    "v_trunc_f32 s_trunc_f32": _alike("f32", 1, np.trunc),
    "v_fma_f32 v_fmaak_f32 v_fmamk_f32 s_fmaak_f32 s_fmamk_f32": _alike("f32", 3, fused),
    "v_fmac_f32 s_fmac_f32": _alike("f32", 3, lambda old, a, b: fused(a, b, old)),
    "v_mad_f32 v_madak_f32 v_madmk_f32": _alike("f32", 3, lambda a, b, c: a * b + c),
    "v_mac_f32": _alike("f32", 3, lambda old, a, b: a * b + old),
}
_CLAMPED_ROWS = {
    "v_add_u32 v_add_nc_u32": _alike("u32", 2, _saturated_sum),
    "v_add_i32 v_add_nc_i32": _alike("i32", 2, _saturated_sum),
    "v_sub_u32 v_sub_nc_u32": _alike("u32", 2, clamped(operator.sub)),
}


def _by_mnemonic(rows: dict[str, Operation]) -> dict[str, Operation]:
    return {mnemonic: operation for mnemonics, operation in rows.items() for mnemonic in mnemonics.split()}


OPERATIONS = _by_mnemonic(_ROWS)
CLAMPED = _by_mnemonic(_CLAMPED_ROWS)
"""With the `clamp` modifier, which saturates."""

_LOW_HALF_ALONE = """v_mov_b32 v_cndmask_b32 v_not_b32 v_and_b32 v_or_b32 v_xor_b32 v_xnor_b32 v_or3_b32 v_xor3_b32
    v_and_or_b32 v_bfi_b32 v_bitop2_b32 v_bitop3_b32 v_add_u32 v_add_nc_u32 v_sub_u32 v_sub_nc_u32 v_add3_u32
    v_mul_lo_u32 v_mul_u32_u24 v_mad_u32_u24 v_lshlrev_b32 v_lshl_or_b32 v_lshl_add_u32"""
LOW_HALF_ALONE = frozenset(_LOW_HALF_ALONE.split())
"""The low half of the result takes nothing from the sources' high halves, so compilers use them for 16 bits too."""
