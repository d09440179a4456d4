"""The registers of an instruction that a rule is about, each as a mask."""

from functools import cache

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Keyword, Operand
from flyviz.isa.registers import BANK_SIZES, M0, SCALARS, SPECIAL, Register, mask_of

EVERYTHING = -1
EXEC, VCC = mask_of(SPECIAL["exec"]), mask_of(SPECIAL["vcc"])
_M0 = 1 << M0
_SGPRS = _M0 - 1  # with VCC
_AGPRS = mask_of(Register("a", 0, BANK_SIZES["a"] - 1))
_VGPRS = mask_of(Register("v", 0, BANK_SIZES["v"] - 1))
_VECTORS = _VGPRS | _AGPRS
_EVEN_SGPRS = _SGPRS // 3
_WIDER_SCOPES = ("SCOPE_DEV", "SCOPE_SYS")


@cache
def _mask(operand: Operand) -> int:
    return mask_of(operand) if isinstance(operand, Register) else 0


def _operand(instruction: Instruction, place: int) -> int:
    return _mask(instruction.operands[place]) if place < len(instruction.operands) else 0


def anything(instruction: Instruction) -> int:
    """For a rule that holds whatever the registers are."""
    return EVERYTHING


def vector_defs(instruction: Instruction) -> int:
    return instruction.clobbers & _VECTORS


def vector_uses(instruction: Instruction) -> int:
    return instruction.uses & _VECTORS


def vector_operands(instruction: Instruction) -> int:
    return instruction.accessed & _VECTORS


def vgpr_uses(instruction: Instruction) -> int:
    return instruction.uses & _VGPRS


def scalar_defs(instruction: Instruction) -> int:
    return instruction.defs & SCALARS


def scalar_uses(instruction: Instruction) -> int:
    """EXEC counts only as an operand."""
    named = 0
    for operand in instruction.operands:
        named |= _mask(operand)
    return instruction.uses & SCALARS & (named | ~EXEC)


def constants(instruction: Instruction) -> int:
    """The scalar registers that a VALU instruction reads as numbers."""
    used = scalar_uses(instruction)
    return used & ~lane_mask(instruction) if "lane-mask" in instruction.opcode.classes else used


def uses(instruction: Instruction) -> int:
    return instruction.uses


def defs(instruction: Instruction) -> int:
    return instruction.clobbers


def dpp_source(instruction: Instruction) -> int:
    """The first source, which alone comes from other lanes."""
    results = sum(role in "wWb" for role in instruction.opcode.roles)
    return _operand(instruction, results) & _VGPRS


def zero_flags(instruction: Instruction) -> int:
    """EXEC stands for VCCZ and EXECZ, which are operands with no register of their own."""
    keywords = (operand.text.lower() for operand in instruction.operands if isinstance(operand, Keyword))
    return EXEC if any(keyword.endswith(("vccz", "execz")) for keyword in keywords) else 0


def zero_flags_set(instruction: Instruction) -> int:
    return EXEC if instruction.defs & (VCC | EXEC) else 0


def sgpr_defs(instruction: Instruction) -> int:
    """With VCC, and without M0, EXEC and SCC."""
    return instruction.defs & _SGPRS


def sgpr_uses(instruction: Instruction) -> int:
    return instruction.uses & _SGPRS


def sgpr_pairs_used(instruction: Instruction) -> int:
    used = instruction.uses & _SGPRS
    return ((used | used >> 1) & _EVEN_SGPRS) * 3


def numbered_sgpr_defs(instruction: Instruction) -> int:
    return instruction.defs & _SGPRS & ~VCC


def numbered_sgpr_uses(instruction: Instruction) -> int:
    return instruction.uses & _SGPRS & ~VCC


def vcc_def(instruction: Instruction) -> int:
    return instruction.defs & VCC


def vcc_use(instruction: Instruction) -> int:
    return instruction.uses & VCC


def exec_def(instruction: Instruction) -> int:
    return instruction.defs & EXEC


def exec_use(instruction: Instruction) -> int:
    return instruction.uses & EXEC


def m0_def(instruction: Instruction) -> int:
    return instruction.defs & _M0


def lane_select(instruction: Instruction) -> int:
    return _operand(instruction, 2)


def lane_mask(instruction: Instruction) -> int:
    """A carry in, or the condition of a select."""
    if "vcc" in instruction.opcode.uses:
        return VCC
    return _operand(instruction, len(instruction.opcode.roles) - 1) & _SGPRS


def src_c(instruction: Instruction) -> int:
    """The accumulator's input. A sparse instruction, or one such as v_dot2c, accumulates in its result."""
    return _operand(instruction, 0 if instruction.opcode.roles[:1] == "b" else 3)


def src_ab(instruction: Instruction) -> int:
    """With the index of a sparse instruction."""
    index = _operand(instruction, 3) if "sparse" in instruction.opcode.classes else 0
    return (_operand(instruction, 1) | _operand(instruction, 2) | index) & _VECTORS


def src_ab_and_scales(instruction: Instruction) -> int:
    return src_ab(instruction) | (_operand(instruction, 4) | _operand(instruction, 5)) & _VECTORS


def wide_data(instruction: Instruction) -> int:
    """The data of a store or an atomic, where it has more than 64 bits. No address has."""
    for operand in instruction.operands:
        if isinstance(operand, Register) and operand.bank != "s" and operand.last - operand.first > 1:
            return _mask(operand)
    return 0


def has_sgpr_offset(instruction: Instruction) -> bool:
    return "buffer" in instruction.opcode.classes and isinstance(instruction.operands[-1], Register)


def if_coherent(instruction: Instruction) -> int:
    """Everything for a store that is meant for the device or the system, as a flag's is."""
    is_coherent = instruction.modifier("sc1") is not None or instruction.modifier("scope") in _WIDER_SCOPES
    return EVERYTHING if is_coherent else 0


def separate_src_c(instruction: Instruction) -> int:
    return src_c(instruction) & _VECTORS & ~instruction.defs


def sgprs_if_any_is_used(instruction: Instruction) -> int:
    return _SGPRS if constants(instruction) & _SGPRS else 0


def vcc_operand(instruction: Instruction) -> int:
    return instruction.accessed & VCC
