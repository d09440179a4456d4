"""Bytes and halves of a vector register, as SDWA's selects, op_sel, and `.l` and `.h` name them."""

from typing import NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics.operands import registers_in
from flyviz.simulation.waves import Lanes, Waves, slot_of
from flyviz.simulation.words import WORD, Flags


class Part(NamedTuple):
    start: int
    width: int

    @property
    def bits(self) -> int:
        return (1 << self.width) - 1 << self.start


LOW, HIGH, WHOLE = Part(0, 16), Part(16, 16), Part(0, 32)
_SELECTS = {"DWORD": WHOLE, "WORD_0": LOW, "WORD_1": HIGH, **{f"BYTE_{n}": Part(8 * n, 8) for n in range(4)}}


def op_sel(instruction: Instruction, place: int) -> bool:
    """It has a bit for each source, and then one for the result."""
    flags = (instruction.modifier("op_sel") or "").strip("[]").replace(" ", "").split(",")
    return place < len(flags) and flags[place] == "1"


def _half(instruction: Instruction, operand: Operand, place: int) -> Part:
    is_named_high = isinstance(operand, Register) and operand.half == "h"
    return HIGH if is_named_high or op_sel(instruction, place) else LOW


def of_source(instruction: Instruction, operand: Operand, place: int, bits: int) -> Part:
    if instruction.modifiers and (select := instruction.modifier(f"src{place}_sel")):
        part = _SELECTS[select.upper()]
        return LOW if part == WHOLE and bits == 16 else part
    return _half(instruction, operand, place) if bits == 16 else WHOLE


def halves(register: Register, part: Part) -> int:
    """The set of those that hold the part."""
    if part == WHOLE or register.bank != "v":
        return registers_in(register)
    return registers_in(register._replace(half="lh"[part.start // 16]))


class Placement(NamedTuple):
    """Where a result goes, and what becomes of the register's other bits, in SDWA's words."""

    part: Part
    unused: str = "UNUSED_PAD"


def of_result(instruction: Instruction, sources: int, bits: int, zeroes_high_half: bool) -> Placement:
    if select := instruction.modifier("dst_sel"):
        return Placement(_SELECTS[select.upper()], (instruction.modifier("dst_unused") or "UNUSED_PRESERVE").upper())
    if bits != 16 or instruction.mnemonic.endswith("_sdwa"):
        return Placement(WHOLE)
    part = _half(instruction, instruction.operands[0], sources)
    return Placement(part, "UNUSED_PAD" if zeroes_high_half and part == LOW else "UNUSED_PRESERVE")


def write(waves: Waves, register: Register, placement: Placement, value: Lanes, holes: Flags | None) -> None:
    part, unused = placement
    whole, slot = register._replace(half=""), slot_of(register)
    placed = value << part.start & part.bits
    if part == WHOLE or unused == "UNUSED_PAD":
        waves.write(slot, registers_in(whole), placed, holes)
    elif unused != "UNUSED_PRESERVE" or part.width != 16:
        waves.forget(registers_in(whole))
    elif registers_in(whole) & ~halves(whole, part) & waves.missing:
        waves.write(slot, halves(whole, part), placed, holes)
    else:
        if (old_holes := waves.holes.get(slot)) is not None:
            holes = old_holes if holes is None else holes | old_holes
        waves.write(slot, halves(whole, part), placed | waves.vectors[slot] & (WORD ^ part.bits), holes)
