"""How long an instruction lasts, where its operands decide that."""

from collections.abc import Sequence

from flyviz.encodings.catalogue import read
from flyviz.encodings.families import ENCODINGS
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Operand
from flyviz.targets import Target

_FORMAT_BITS = {"0": 8, "1": 8, "2": 6, "3": 6, "4": 4, "FP8": 8, "BF8": 8, "FP6": 6, "BF6": 6, "FP4": 4}
MOST_OF_ONE_S_NOP = 16  # on every GPU; gfx1250 takes more


def format_bits(instruction: Instruction) -> list[int]:
    """Of an f8f6f4 instruction's two inputs. One that is given by a symbol counts as the narrowest."""
    names = ("cbsz", "blgp") if "mfma" in instruction.opcode.classes else ("matrix_a_fmt", "matrix_b_fmt")
    formats = (instruction.modifier(name) or "0" for name in names)
    return [_FORMAT_BITS.get(name.upper().removeprefix("MATRIX_FMT_"), 4) for name in formats]


def passes_of(instruction: Instruction) -> int:
    """0 where the opcode table has none."""
    passes = instruction.opcode.passes or 0
    return 2 * passes if "f8f6f4" in instruction.opcode.classes and 8 in format_bits(instruction) else passes


def nop_wait_states(operands: Sequence[Operand], gpu: Target) -> int:
    """An operand that is not known may stand for any number."""
    if not operands or not isinstance(operands[0], Immediate):
        return MOST_OF_ONE_S_NOP
    if gpu.generation not in ENCODINGS["s_nop"].on:
        return int(operands[0].value) % MOST_OF_ONE_S_NOP + 1
    return read("s_nop", int(operands[0].value) & 0xFFFF, gpu)["count"] + 1
