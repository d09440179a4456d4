"""What scalar instructions compute, from AMD's ISA manuals: those on integers and masks."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand

Outcome = tuple[int, int | None]
"""The result, before it is cut to its width, and SCC where the instruction sets it."""


class Operation(NamedTuple):
    """`compute` takes the operands that are read, unsigned, and then SCC if the instruction reads it."""

    bits: int
    compute: Callable[..., Outcome]
    absorbs: int | None = None  # an operand of this value decides the result alone
    bitwise: Callable[..., int] | None = None  # the bare function, where each bit depends only on those in its place


def signed(value: int, bits: int = 32) -> int:
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value


def _plain(bits: int, function: Callable[..., int]) -> Operation:
    return Operation(bits, lambda *operands: (function(*operands), None))


def _logical(bits: int, function: Callable[..., int]) -> Operation:
    """SCC says whether the result is not 0."""

    def compute(*operands: int) -> Outcome:
        result = function(*operands) % (1 << bits)
        return result, int(result != 0)

    return Operation(bits, compute)


def _bitwise(bits: int, function: Callable[..., int], absorbs: int | None = None) -> Operation:
    return _logical(bits, function)._replace(absorbs=absorbs, bitwise=function)


def _chooses(holds: Callable[[int, int], bool], read: Callable[[int], int]) -> Operation:
    """SCC says whether the first operand was chosen."""

    def compute(first: int, second: int) -> Outcome:
        is_first = holds(read(first), read(second))
        return first if is_first else second, int(is_first)

    return Operation(32, compute)


def _field(value: int, start_and_width: int, bits: int, is_signed: bool) -> int:
    start, width = start_and_width % bits, start_and_width >> 16 & 0x7F
    field = (signed(value, bits) if is_signed else value) >> start & (1 << width) - 1
    return signed(field, width) if is_signed and width else field


def _trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1


def _leading_zeros(value: int, bits: int) -> int:
    return bits - value.bit_length() if value else -1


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
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda first, second: ~(first & second),
    "nor": lambda first, second: ~(first | second),
    "xnor": lambda first, second: ~(first ^ second),
    **dict.fromkeys(("andn2", "and_not1"), lambda first, second: first & ~second),
    **dict.fromkeys(("orn2", "or_not1"), lambda first, second: first | ~second),
}
_WITH_EXEC = {
    **_BITWISE,
    **dict.fromkeys(("andn1", "and_not0"), lambda first, second: ~first & second),
    **dict.fromkeys(("orn1", "or_not0"), lambda first, second: ~first | second),
}
SAVE_EXEC = {f"s_{name}_saveexec_b{bits}": function for name, function in _WITH_EXEC.items() for bits in (32, 64)}
"""Each gives the new EXEC, from its operand and the old EXEC, which it saves."""


def _rows_of_width(bits: int) -> dict[str, Operation]:
    """Shifts and bit numbers are taken modulo the width."""
    return {
        f"s_mov_b{bits}": _plain(bits, lambda value: value),
        f"s_cselect_b{bits}": _plain(bits, lambda first, second, scc: first if scc else second),
        f"s_cmov_b{bits}": _plain(bits, lambda old, new, scc: new if scc else old),
        **{f"s_{name}_b{bits}": _bitwise(bits, function) for name, function in _BITWISE.items()},
        f"s_and_b{bits}": _bitwise(bits, operator.and_, absorbs=0),
        f"s_not_b{bits}": _bitwise(bits, operator.invert),
        f"s_lshl_b{bits}": _logical(bits, lambda value, count: value << count % bits),
        f"s_lshr_b{bits}": _logical(bits, lambda value, count: value >> count % bits),
        f"s_ashr_i{bits}": _logical(bits, lambda value, count: signed(value, bits) >> count % bits),
        f"s_bfe_u{bits}": _logical(bits, lambda value, where: _field(value, where, bits, is_signed=False)),
        f"s_bfe_i{bits}": _logical(bits, lambda value, where: _field(value, where, bits, is_signed=True)),
        f"s_bfm_b{bits}": _plain(bits, lambda width, start: (1 << width % bits) - 1 << start % bits),
        f"s_brev_b{bits}": _plain(bits, lambda value: int(f"{value:0{bits}b}"[::-1], 2)),
        f"s_bitset0_b{bits}": _plain(bits, lambda value, bit: value & ~(1 << bit % bits)),
        f"s_bitset1_b{bits}": _plain(bits, lambda value, bit: value | 1 << bit % bits),
        f"s_bitcmp0_b{bits}": Operation(bits, lambda value, bit: (0, ~value >> bit % bits & 1)),
        f"s_bitcmp1_b{bits}": Operation(bits, lambda value, bit: (0, value >> bit % bits & 1)),
        f"s_bcnt1_i32_b{bits}": _logical(bits, int.bit_count),
        f"s_ff1_i32_b{bits} s_ctz_i32_b{bits}": _plain(bits, _trailing_zeros),
        f"s_flbit_i32_b{bits} s_clz_i32_u{bits}": _plain(bits, lambda value: _leading_zeros(value, bits)),
    }


_ROWS: dict[str, Operation] = {
    **_rows_of_width(32),
    **_rows_of_width(64),
    "s_cmovk_i32": _plain(32, lambda old, new, scc: signed(new, 16) if scc else old),
    "s_sext_i32_i8": _plain(32, lambda value: signed(value, 8)),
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
    "s_flbit_i32 s_cls_i32": _plain(32, lambda value: _leading_zeros(signed(value) ^ signed(value) >> 31, 32)),
    "s_mul_u64": _plain(64, operator.mul),
    "s_mulk_i32": _plain(32, lambda first, second: first * signed(second, 16)),
    "s_mul_hi_u32": _plain(32, lambda first, second: first * second >> 32),
    "s_mul_hi_i32": _plain(32, lambda first, second: signed(first) * signed(second) >> 32),
    "s_lshl1_add_u32": _with_carry(lambda first, second: (first << 1) + second),
    "s_lshl2_add_u32": _with_carry(lambda first, second: (first << 2) + second),
    "s_lshl3_add_u32": _with_carry(lambda first, second: (first << 3) + second),
    "s_lshl4_add_u32": _with_carry(lambda first, second: (first << 4) + second),
    "s_min_u32": _chooses(operator.lt, int),
    "s_min_i32": _chooses(operator.lt, signed),
    "s_max_u32": _chooses(operator.ge, int),
    "s_max_i32": _chooses(operator.ge, signed),
    "s_pack_ll_b32_b16": _plain(32, lambda low, high: low & 0xFFFF | high << 16),
    "s_pack_lh_b32_b16": _plain(32, lambda low, high: low & 0xFFFF | high & 0xFFFF_0000),
    "s_pack_hl_b32_b16": _plain(32, lambda low, high: low >> 16 | high << 16),
    "s_pack_hh_b32_b16": _plain(32, lambda low, high: low >> 16 | high & 0xFFFF_0000),
    "s_cmp_eq_u64": _comparison(operator.eq, "u64"),
    "s_cmp_lg_u64": _comparison(operator.ne, "u64"),
}
for _name, _holds in _RELATIONS.items():
    for _kind in ("i32", "u32"):
        _ROWS |= {
            f"s_cmp_{_name}_{_kind}": _comparison(_holds, _kind),
            f"s_cmpk_{_name}_{_kind}": _comparison(_holds, _kind, 16),
        }
OPERATIONS = {mnemonic: operation for mnemonics, operation in _ROWS.items() for mnemonic in mnemonics.split()}


def sources_of(instruction: Instruction) -> tuple[Operand, ...] | None:
    """The operands that one of OPERATIONS reads; None where the text has too many or too few."""
    roles, operands = instruction.opcode.roles, instruction.operands
    if len(operands) != max(len(roles), 2):  # a 16-bit constant has no role
        return None
    return operands[1:] if roles[0] == "w" else operands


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
