"""The sources of a vector instruction, each in its type, with its select and its modifiers applied."""

from collections.abc import Sequence

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import masks, operands, parts
from flyviz.simulation.semantics.parts import HIGH, LOW, WHOLE, Part
from flyviz.simulation.semantics.vector_operations import BITS, TYPES, UNSIGNED
from flyviz.simulation.waves import Lanes, Waves
from flyviz.simulation.words import WORD


def _is_narrowed_in_doubt(instruction: Instruction, constant: Immediate, part: Part) -> bool:
    """Generations differ in how they fit these constants to a 16-bit operand."""
    return isinstance(constant.value, float) or (part == HIGH and instruction.modifier("op_sel") is not None)


def _filled(waves: Waves, register: Register, value: Lanes, fill: int | None) -> Lanes | None:
    """A register of which one half is unknown, with that half made up."""
    unknown = [half for half in (LOW, HIGH) if parts.halves(register, half) & waves.missing]
    if fill is None or len(unknown) != 1:
        return None
    return value & (WORD ^ unknown[0].bits) | fill & unknown[0].bits


def _with_signs(value: Lanes, modifiers: Sequence[str]) -> Lanes:
    for modifier in modifiers:
        sign = value.dtype.type(1 << 8 * value.itemsize - 1)
        if modifier == "abs":
            value = value & ~sign
        elif modifier == "neg":
            value = value ^ sign
    return value


def read(
    waves: Waves, instruction: Instruction, operand: Operand, place: int, kind: str, fill: int | None
) -> Lanes | None:
    """`fill` stands in for an unknown half."""
    if kind == "mask":
        return masks.read(waves, operand)
    bits = BITS[kind]
    part = parts.of_source(instruction, operand, place, bits)
    if bits == 16 and isinstance(operand, Immediate) and _is_narrowed_in_doubt(instruction, operand, part):
        return None
    value = operands.lanes(waves, operand, max(bits, 32))
    modifiers: tuple[str, ...] = ()
    if value is not None and isinstance(operand, Register):
        modifiers = operand.source_modifiers
        if parts.halves(operand, part) & waves.missing:
            value = _filled(waves, operand, value, fill)
    if value is None:
        return None
    if part != WHOLE:
        at_the_top = value << 32 - part.start - part.width
        value = (at_the_top.view(np.int32) if "sext" in modifiers else at_the_top) >> 32 - part.width
        value = value.astype(UNSIGNED[bits])
    return _with_signs(value, modifiers).view(TYPES[kind])
