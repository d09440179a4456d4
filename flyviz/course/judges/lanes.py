"""The registers of one wave that runs on real data."""

import numpy as np
from numpy.typing import NDArray

from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import operands
from flyviz.simulation.waves import Waves, slot_of

Words = NDArray[np.uint32]


class NotFollowed(Exception):
    """An instruction, or one that computed its input, has no semantics here."""


def read(wave: Waves, operand: Operand) -> Words:
    """A word for each lane."""
    value = operands.known_lanes(wave, operand)
    if value is None:
        raise NotFollowed
    words: Words = value[0] if value.size == wave.size else np.full(wave.size, value.item(), np.uint32)
    return words


def write(wave: Waves, register: Register, words: Words) -> None:
    wave.write(slot_of(register), operands.registers_in(register), words[np.newaxis], None)
