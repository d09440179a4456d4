"""How long an instruction lasts, where its operands decide that."""

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate

_FORMAT_BITS = {"0": 8, "1": 8, "2": 6, "3": 6, "4": 4, "FP8": 8, "BF8": 8, "FP6": 6, "BF6": 6, "FP4": 4}
MOST_OF_ONE_S_NOP = 16


def format_bits(instruction: Instruction) -> list[int]:
    """Of an f8f6f4 instruction's two inputs. One that is given by a symbol counts as the narrowest."""
    names = ("cbsz", "blgp") if "mfma" in instruction.opcode.classes else ("matrix_a_fmt", "matrix_b_fmt")
    formats = (instruction.modifier(name) or "0" for name in names)
    return [_FORMAT_BITS.get(name.upper().removeprefix("MATRIX_FMT_"), 4) for name in formats]


def passes_of(instruction: Instruction) -> int:
    """0 where the opcode table has none."""
    passes = instruction.opcode.passes or 0
    return 2 * passes if "f8f6f4" in instruction.opcode.classes and 8 in format_bits(instruction) else passes


def wait_states_of(instruction: Instruction) -> int:
    """The hardware reads the low four bits of an s_nop's operand."""
    if "s-nop" not in instruction.opcode.classes:
        return 1
    operand = next(iter(instruction.operands), None)
    return int(operand.value) % MOST_OF_ONE_S_NOP + 1 if isinstance(operand, Immediate) else MOST_OF_ONE_S_NOP
