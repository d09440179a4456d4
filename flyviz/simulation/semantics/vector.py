"""Vector instructions on all lanes of all waves at once. What they compute is in vector_operations.py."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import SCC, Register, has_whole_vgpr
from flyviz.simulation import words
from flyviz.simulation.semantics import masks, operands, parts
from flyviz.simulation.semantics.operands import Step, registers_in
from flyviz.simulation.semantics.outcomes import Outcome, outcome_of, outcome_with, row_name
from flyviz.simulation.semantics.vector_operations import BITS, OPERATIONS, UNSIGNED, Operation
from flyviz.simulation.waves import Lanes, Waves, slot_of
from flyviz.simulation.words import Flags


def _flags(waves: Waves, outcome: Outcome | None) -> Flags | None:
    if outcome is None or (outcome.holes is not None and (outcome.holes & waves.exec.lanes).any()):
        return None
    return outcome.results[-1]


def _write(waves: Waves, instruction: Instruction, outcome: Outcome | None, defs: int, zeroes_high_half: bool) -> None:
    destination = instruction.operands[0]
    if outcome is None or not isinstance(destination, Register) or (outcome.is_low_half and destination.bank != "v"):
        waves.forget(defs)
        return
    operation, results, holes, is_low_half = outcome
    bits = BITS[operation.results[0]]
    value = results[0].view(UNSIGNED[bits])
    if destination.bank == "s":
        operands.write_scalar(waves, destination, words.merged(value[:, 0].tolist()))
    elif is_low_half:
        waves.forget(parts.halves(destination, parts.HIGH))
        waves.write(slot_of(destination), parts.halves(destination, parts.LOW), value, holes)
    elif bits == 64:
        for register, word in zip(operands.singles(destination), (value, value >> np.uint64(32)), strict=False):
            waves.write(slot_of(register), registers_in(register), word.astype(np.uint32), holes)
    else:
        zeroes = zeroes_high_half and not operation.keeps_high_half
        placement = parts.of_result(instruction, len(operation.sources), bits, zeroes)
        parts.write(waves, destination, placement, value.astype(np.uint32, copy=False), holes)
    if len(results) == 2:
        masks.write(waves, instruction, _flags(waves, outcome))
    elif carry := defs & ~registers_in(destination):
        waves.forget(carry)


def _single(zeroes_high_half: bool, waves: Waves, instruction: Instruction) -> None:
    if has_whole_vgpr(instruction.uses & waves.missing):  # as in nearly all of a kernel's arithmetic
        waves.forget(instruction.defs)
    else:
        _write(waves, instruction, outcome_of(waves, instruction), instruction.defs, zeroes_high_half)


def _plain(compute: Callable[..., Lanes], waves: Waves, instruction: Instruction) -> None:
    """Whole words with no modifiers, which is what nearly every address is made of."""
    destination, *given = instruction.operands
    if instruction.uses & waves.missing or not isinstance(destination, Register) or destination.bank == "s":
        _single(False, waves, instruction)
        return
    values = []
    for source in given:
        if (value := operands.lanes(waves, source)) is None:
            waves.forget(instruction.defs)
            return
        values.append(value)
    result = compute(*values).astype(np.uint32, copy=False)
    waves.write(slot_of(destination), instruction.defs, result, waves.holes_in(given) if waves.holes else None)


def _widening(low_word: Operation, waves: Waves, instruction: Instruction) -> None:
    """LLVM uses it for 32 bits too, and leaves the high word of the addend undefined."""
    whole = outcome_of(waves, instruction)
    if whole and whole.holes is None:
        _write(waves, instruction, whole, instruction.defs, False)
        return
    given = [operands.low_word(source) for source in operands.with_roles(instruction, "r")]
    low, destination = outcome_with(waves, instruction, low_word, given), operands.low_word(instruction.operands[0])
    if low is None or not isinstance(destination, Register):
        waves.forget(instruction.defs)
        return
    _write(waves, instruction, whole, instruction.defs & ~registers_in(destination), False)
    waves.write(slot_of(destination), registers_in(destination), low.results[0], low.holes)


def _dual(partner: Instruction, waves: Waves, instruction: Instruction) -> None:
    """Nothing is written until both halves have read their operands."""
    own, partners = outcome_of(waves, instruction), outcome_of(waves, partner)
    _write(waves, instruction, own, instruction.defs & ~partner.defs, False)
    _write(waves, partner, partners, partner.defs, False)


def _compare(waves: Waves, instruction: Instruction) -> None:
    masks.write(waves, instruction, _flags(waves, outcome_of(waves, instruction)))


def _scalar_compare(waves: Waves, instruction: Instruction) -> None:
    outcome = outcome_of(waves, instruction)
    waves.scalars[SCC] = words.merged(outcome.results[0][:, 0].astype(int).tolist()) if outcome else None


_PLAIN_STEPS = {
    (name, 1 + len(operation.sources)): partial(_plain, operation.compute)
    for name, operation in OPERATIONS.items()
    if {*operation.sources, *operation.results} == {"u32"} and not operation.has_truth_table
}
"""By the number of operands too, so that a line with too many is not run."""


def step_of(instruction: Instruction, zeroes_high_half: bool) -> Step | None:
    name = row_name(instruction.mnemonic)
    if instruction.partner:
        return partial(_dual, instruction.partner)
    if not instruction.modifiers and (plain := _PLAIN_STEPS.get((name, len(instruction.operands)))):
        return plain
    if name.startswith("v_cmp"):  # even one with no row leaves the inactive lanes 0
        return _compare
    if name not in OPERATIONS:
        return None
    if name.startswith("s_cmp"):
        return _scalar_compare
    if (low_word := OPERATIONS[name].low_word) and not instruction.modifiers:
        return partial(_widening, low_word)
    return partial(_single, zeroes_high_half)
