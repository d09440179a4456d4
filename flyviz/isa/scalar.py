"""What scalar instructions compute, from AMD's ISA manuals: those that decide branches and jump targets."""

import operator
from collections.abc import Callable
from typing import NamedTuple

Outcome = tuple[int, int | None]
"""The result, before it is cut to its width, and SCC where the instruction sets it."""


class Operation(NamedTuple):
    """`compute` takes the operands that are read, unsigned, and then SCC if the instruction reads it."""

    bits: int
    compute: Callable[..., Outcome]
    absorbs: int | None = None  # an operand of this value decides the result alone


def signed(value: int, bits: int = 32) -> int:
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value


def _plain(bits: int, function: Callable[..., int]) -> Operation:
    return Operation(bits, lambda *operands: (function(*operands), None))


def _logical(bits: int, function: Callable[..., int], absorbs: int | None = None) -> Operation:
    """SCC says whether the result is not 0."""

    def compute(*operands: int) -> Outcome:
        result = function(*operands) % (1 << bits)
        return result, int(result != 0)

    return Operation(bits, compute, absorbs)


def _with_carry(function: Callable[..., int]) -> Operation:
    def compute(*operands: int) -> Outcome:
        result = function(*operands)
        return result, int(not 0 <= result < 1 << 32)

    return Operation(32, compute)


def _with_overflow(function: Callable[[int, int], int], second_bits: int = 32) -> Operation:
    def compute(first: int, second: int) -> Outcome:
        result = function(signed(first), signed(second, second_bits))
        return result, int(result != signed(result))

    return Operation(32, compute)


def _comparison(holds: Callable[[int, int], bool], kind: str, second_bits: int = 0) -> Operation:
    bits = int(kind[1:])

    def compute(first: int, second: int) -> Outcome:
        if kind[0] == "i":
            return 0, int(holds(signed(first), signed(second, second_bits or bits)))
        return 0, int(holds(first, second % (1 << (second_bits or bits))))

    return Operation(bits, compute)


_RELATIONS = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
_ROWS: dict[str, Operation] = {
    "s_movk_i32": _plain(32, lambda value: signed(value, 16)),
    "s_sext_i32_i16": _plain(32, lambda value: signed(value, 16)),
    "s_add_u32 s_add_co_u32": _with_carry(operator.add),
    "s_sub_u32 s_sub_co_u32": _with_carry(operator.sub),
    "s_addc_u32 s_add_co_ci_u32": _with_carry(lambda first, second, carry: first + second + carry),
    "s_subb_u32 s_sub_co_ci_u32": _with_carry(lambda first, second, borrow: first - second - borrow),
    "s_add_i32 s_add_co_i32": _with_overflow(operator.add),
    "s_sub_i32 s_sub_co_i32": _with_overflow(operator.sub),
    "s_addk_i32 s_addk_co_i32": _with_overflow(operator.add, 16),
    "s_add_nc_u64 s_add_u64": _plain(64, operator.add),
    "s_sub_nc_u64 s_sub_u64": _plain(64, operator.sub),
    "s_mul_i32": _plain(32, operator.mul),
    "s_abs_i32": _logical(32, lambda value: abs(signed(value))),
    "s_lshl_b32": _logical(32, lambda value, count: value << count % 32),
    "s_lshr_b32": _logical(32, lambda value, count: value >> count % 32),
    "s_ashr_i32": _logical(32, lambda value, count: signed(value) >> count % 32),
    "s_cmp_eq_u64": _comparison(operator.eq, "u64"),
    "s_cmp_lg_u64": _comparison(operator.ne, "u64"),
    "s_bitcmp0_b32": Operation(32, lambda value, bit: (0, ~value >> bit % 32 & 1)),
    "s_bitcmp1_b32": Operation(32, lambda value, bit: (0, value >> bit % 32 & 1)),
}
for _bits in (32, 64):
    _ROWS |= {
        f"s_mov_b{_bits}": _plain(_bits, lambda value: value),
        f"s_cselect_b{_bits}": _plain(_bits, lambda first, second, scc: first if scc else second),
        f"s_not_b{_bits}": _logical(_bits, operator.invert),
        f"s_and_b{_bits}": _logical(_bits, operator.and_, absorbs=0),
        f"s_or_b{_bits}": _logical(_bits, operator.or_),
        f"s_xor_b{_bits}": _logical(_bits, operator.xor),
        f"s_andn2_b{_bits} s_and_not1_b{_bits}": _logical(_bits, lambda first, second: first & ~second),
    }
for _name, _holds in _RELATIONS.items():
    for _kind in ("i32", "u32"):
        _ROWS |= {
            f"s_cmp_{_name}_{_kind}": _comparison(_holds, _kind),
            f"s_cmpk_{_name}_{_kind}": _comparison(_holds, _kind, 16),
        }
OPERATIONS = {mnemonic: operation for mnemonics, operation in _ROWS.items() for mnemonic in mnemonics.split()}


class Condition(NamedTuple):
    register: str
    is_taken_on_zero: bool


CONDITIONS = {
    "s_cbranch_scc0": Condition("scc", True),
    "s_cbranch_scc1": Condition("scc", False),
    "s_cbranch_vccz": Condition("vcc", True),
    "s_cbranch_vccnz": Condition("vcc", False),
    "s_cbranch_execz": Condition("exec", True),
    "s_cbranch_execnz": Condition("exec", False),
}
