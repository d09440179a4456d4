"""What a vector instruction computes from its sources, or as much of that as is certain."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import operands, parts, sources
from flyviz.simulation.semantics.vector_operations import CLAMPED, LOW_HALF_ALONE, OPERATIONS, TYPES, Operation
from flyviz.simulation.waves import Lanes, Waves
from flyviz.simulation.words import WORD, Flags

_FOLLOWED_MODIFIERS = frozenset(["src0_sel", "src1_sel", "dst_sel", "dst_unused", "op_sel", "bitop3", "clamp"])


class Outcome(NamedTuple):
    operation: Operation
    results: Sequence[Lanes]
    holes: Flags | None
    is_low_half: bool = False  # and the high half is unknown


@cache
def row_name(mnemonic: str) -> str:
    return without_encoding(mnemonic).replace("v_dual_", "v_")


def _results(
    waves: Waves, instruction: Instruction, operation: Operation, given: Sequence[Operand], fills: Mapping[int, int]
) -> list[Lanes] | None:
    """`fills` has, by source, what stands in for an unknown half."""
    values: list[Any] = [instruction.number("bitop3")] if operation.has_truth_table else []
    for place, (source, kind) in enumerate(zip(given, operation.sources, strict=True)):
        values.append(sources.read(waves, instruction, source, place, kind, fills.get(place)))
    if any(value is None for value in values):
        return None
    with np.errstate(all="ignore"):  # a GPU divides by 0 without a word
        computed = operation.compute(*values)
        results = computed if isinstance(computed, tuple) else (computed,)
        return [lanes.astype(TYPES[kind], copy=False) for lanes, kind in zip(results, operation.results, strict=True)]


def _results_whatever_the_fill(
    waves: Waves, instruction: Instruction, operation: Operation, given: Sequence[Operand]
) -> list[Lanes] | None:
    """A compiler masks off the half that a 16-bit instruction has left as it was."""
    if not operation.picks:
        return None
    fills = (dict.fromkeys(operation.picks, fill) for fill in (0, WORD))
    cleared, full = (_results(waves, instruction, operation, given, fill) for fill in fills)
    return cleared if cleared and full and (cleared[0] == full[0]).all() else None


def _low_half(
    waves: Waves, instruction: Instruction, operation: Operation, given: Sequence[Operand]
) -> list[Lanes] | None:
    if row_name(instruction.mnemonic) not in LOW_HALF_ALONE:
        return None
    if any(modifier.name != "bitop3" for modifier in instruction.modifiers):
        return None
    if any(parts.halves(source, parts.LOW) & waves.missing for source in given if isinstance(source, Register)):
        return None
    return _results(waves, instruction, operation, given, dict.fromkeys(range(len(given)), 0))


def outcome_with(
    waves: Waves, instruction: Instruction, operation: Operation, given: Sequence[Operand]
) -> Outcome | None:
    if len(given) != len(operation.sources):
        return None
    holes = waves.holes_in(given) if waves.holes else None
    results = _results(waves, instruction, operation, given, {})
    if results := results or _results_whatever_the_fill(waves, instruction, operation, given):
        return Outcome(operation, results, holes)
    if results := _low_half(waves, instruction, operation, given):
        return Outcome(operation, results, holes, is_low_half=True)
    return None


def outcome_of(waves: Waves, instruction: Instruction) -> Outcome | None:
    if any(modifier.name not in _FOLLOWED_MODIFIERS for modifier in instruction.modifiers):
        return None
    table = OPERATIONS if instruction.modifier("clamp") is None else CLAMPED
    if (operation := table.get(row_name(instruction.mnemonic))) is None:
        return None
    return outcome_with(waves, instruction, operation, operands.with_roles(instruction, "rRb"))
