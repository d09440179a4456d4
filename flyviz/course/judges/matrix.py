"""What gfx942's f16 MFMAs compute. The layouts are those of AMD's Matrix Instruction Calculator."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flyviz.course.judges import lanes
from flyviz.course.judges.lanes import NotFollowed
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.simulation.semantics.operands import singles
from flyviz.simulation.waves import Waves

_SIDES = {"v_mfma_f32_32x32x8_f16": 32, "v_mfma_f32_16x16x16_f16": 16}


def _factor(wave: Waves, operand: Operand, side: int) -> NDArray[np.float32]:
    """By row of A, or column of B, and then by k. Lane L has four k in a run, of row L mod `side`."""
    halves = np.stack([lanes.read(wave, register) for register in singles(operand)], axis=1).view(np.float16)
    return halves.reshape(-1, side, 4).transpose(1, 0, 2).reshape(side, -1).astype(np.float32)


def multiply(wave: Waves, instruction: Instruction) -> None:
    side = _SIDES.get(instruction.mnemonic)
    if side is None or instruction.modifiers:
        raise NotFollowed
    result, a, b, addend = instruction.operands
    product = _factor(wave, a, side) @ _factor(wave, b, side).T
    # Four rows in a run go to four registers of the same lanes, and the next four to the next `side` lanes.
    by_register = product.reshape(-1, wave.size // side, 4, side).transpose(0, 2, 1, 3).reshape(-1, wave.size)
    parts: Sequence[Operand] = singles(addend) or (addend,)  # a constant stands for every register
    addends = np.stack([lanes.read(wave, part) for part in parts])
    sums = by_register + addends.view(np.float32)
    for register, words in zip(singles(result), sums.view(np.uint32), strict=True):
        lanes.write(wave, register, words)
