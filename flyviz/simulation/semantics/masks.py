"""Scalar registers that hold a bit for each lane: a comparison's result, a carry, a selector."""

import operator

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.isa.registers import EXEC_LO
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.waves import Waves
from flyviz.simulation.words import Flags, Word


def read(waves: Waves, operand: Operand) -> Flags | None:
    """Only the active lanes count: under an undecided EXEC, a comparison of known values is undecided in the rest."""
    active = waves.under_exec(operands.scalar_words(waves, operand, waves.mask_words))
    mask = words.as_mask(tuple(active), len(waves.numbers))
    if mask.is_known:
        return mask.lanes
    if_all_were_set = waves.under_exec(words.as_words(mask.lanes))
    is_decided = all(words.bitwise(operator.xor, *pair) == 0 for pair in zip(active, if_all_were_set, strict=True))
    return mask.lanes if is_decided else None


def _compares_indices(waves: Waves, instruction: Instruction) -> bool:
    """Whether one operand is known, and differs from lane to lane."""
    known = (operands.known_lanes(waves, source) for source in operands.with_roles(instruction, "r"))
    return any(value is not None and (value != value[:1, :1]).any() for value in known)


def write(waves: Waves, instruction: Instruction, flags: Flags | None) -> None:
    """To the instruction's last result, and to EXEC where it sets that. Inactive lanes get 0."""
    mask: list[Word]
    if flags is None:
        is_a_bound = _compares_indices(waves, instruction)
        mask = [words.undecided(is_a_bound) for _ in range(waves.mask_words)]
    else:
        mask = words.as_words(np.broadcast_to(flags, waves.shape))
    mask = waves.under_exec(mask)
    for destination in operands.with_roles(instruction, "wW")[-1:]:
        operands.write_words(waves, destination, mask)
    if "exec" in instruction.opcode.defs:
        waves.set_scalars(EXEC_LO, mask)
