"""What a scalar instruction computes from operands that are only partly known.

No semantics are repeated here. An operation is run on its operands' extremes, with each one's unknown bits all 0 or
all 1, and a rule for its family says which of the bits on which those runs agree are certain.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

from flyviz.isa.scalar import OPERATIONS, Operation


class Bits(NamedTuple):
    """`value` has 0 in the `unknown` bits."""

    value: int
    unknown: int = 0

    def join(self, other: "Bits") -> "Bits":
        unknown = self.unknown | other.unknown | self.value ^ other.value
        return Bits(self.value & ~unknown, unknown)


class Outcome(NamedTuple):
    result: Bits
    scc: Bits


Rule = Callable[[Operation, Sequence[Bits]], Outcome]
UNKNOWN_SCC = Bits(0, 1)
_ALL = (1 << 64) - 1
_UNKNOWN = Outcome(Bits(0, _ALL), UNKNOWN_SCC)


def _bits(value: int, unknown: int) -> Bits:
    return Bits(value & ~unknown & _ALL, unknown & _ALL)


def _at_extremes(operation: Operation, operands: Sequence[Bits]) -> Outcome:
    extremes = [(value, value | unknown) if unknown else (value,) for value, unknown in operands]
    (first, first_scc), *others = (operation.compute(*values) for values in product(*extremes))
    differing, is_scc_known = 0, first_scc is not None
    for result, scc in others:
        differing |= result ^ first
        is_scc_known &= scc == first_scc
    return Outcome(_bits(first, differing), Bits(first_scc or 0) if is_scc_known else UNKNOWN_SCC)


def _bitwise(operation: Operation, operands: Sequence[Bits], control: slice = slice(0)) -> Outcome:
    """Each bit of the result depends on at most one bit of each operand, once the `control` operands are known."""
    if any(operand.unknown for operand in operands[control]):
        return _UNKNOWN
    result, scc = _at_extremes(operation, operands)
    # SCC says whether the result is 0, as it may be between the extremes.
    is_settled = result.value % (1 << operation.bits) or not result.unknown
    return Outcome(result, scc if is_settled else UNKNOWN_SCC)


def _sum(operation: Operation, operands: Sequence[Bits], shift: int = 0, sets_carry: bool = True) -> Outcome:
    """Carries only rise or only fall with an operand, so one that is the same at the extremes is certain."""
    result, scc = _at_extremes(operation, operands)
    unknown = result.unknown | operands[0].unknown << shift
    for operand in operands[1:]:
        unknown |= operand.unknown
    return Outcome(_bits(result.value, unknown), scc if sets_carry else UNKNOWN_SCC)


def _trailing_zeros(word: int) -> int:
    return (word & -word).bit_length() - 1 if word else 64


def _product(operation: Operation, operands: Sequence[Bits]) -> Outcome:
    """A factor's unknown bits spoil none below them, and nothing is set above the largest product."""
    first, second = operands
    largest_first, largest_second = first.value | first.unknown, second.value | second.unknown
    known_low = min(
        _trailing_zeros(first.unknown) + _trailing_zeros(largest_second),
        _trailing_zeros(second.unknown) + _trailing_zeros(largest_first),
    )
    possible = (1 << (largest_first * largest_second).bit_length()) - 1
    return Outcome(_bits(first.value * second.value, possible >> known_low << known_low), UNKNOWN_SCC)


def _either(operation: Operation, operands: Sequence[Bits]) -> Outcome:
    first, second = operands
    return Outcome(first.join(second), UNKNOWN_SCC)


def _both_widths(stems: str) -> str:
    return " ".join(f"s_{stem}{bits}" for stem in stems.split() for bits in (32, 64))


_ROWS: dict[str, Rule] = {
    _both_widths("mov_b cmov_b cselect_b not_b brev_b and_b or_b xor_b nand_b nor_b xnor_b"): _bitwise,
    _both_widths("andn2_b orn2_b and_not1_b or_not1_b"): _bitwise,
    "s_pack_ll_b32_b16 s_pack_lh_b32_b16 s_pack_hl_b32_b16 s_pack_hh_b32_b16": _bitwise,
    "s_cmovk_i32 s_sext_i32_i8 s_sext_i32_i16": _bitwise,
    _both_widths("lshl_b lshr_b ashr_i bfe_u bfe_i bitset0_b bitset1_b"): partial(_bitwise, control=slice(1, 2)),
    "s_add_u32 s_add_co_u32 s_addc_u32 s_add_co_ci_u32 s_add_nc_u64 s_add_u64": _sum,
    "s_sub_u32 s_sub_co_u32 s_subb_u32 s_sub_co_ci_u32 s_sub_nc_u64 s_sub_u64": _sum,
    "s_add_i32 s_add_co_i32 s_addk_i32 s_addk_co_i32 s_sub_i32 s_sub_co_i32": partial(_sum, sets_carry=False),
    **{f"s_lshl{shift}_add_u32": partial(_sum, shift=shift, sets_carry=False) for shift in (1, 2, 3, 4)},
    "s_mul_i32 s_mul_u64": _product,
    "s_min_i32 s_min_u32 s_max_i32 s_max_u32": _either,
}
RULES = {mnemonic: rule for mnemonics, rule in _ROWS.items() for mnemonic in mnemonics.split()}


@lru_cache(maxsize=1 << 12)
def compute(mnemonic: str, operands: tuple[Bits, ...]) -> Outcome:
    """For one of OPERATIONS, with the operands that its own `compute` takes. The result is not cut to its width."""
    operation = OPERATIONS[mnemonic]
    if not any(operand.unknown for operand in operands):
        return _at_extremes(operation, operands)
    rule = RULES.get(mnemonic)
    return rule(operation, operands) if rule else _UNKNOWN
