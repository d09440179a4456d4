"""Scalar instructions, in each wave. What they compute is in isa/scalar.py."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.isa.registers import EXEC_LO, SCC, Register
from flyviz.isa.scalar import OPERATIONS, SAVE_EXEC, Operation, sources_of
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.operands import Step
from flyviz.simulation.waves import Waves
from flyviz.simulation.words import Word


def _computed(operation: Operation, part: int, *values: Any) -> int | None:
    return operation.compute(*values)[part] if all(isinstance(value, int) for value in values) else None


def _arithmetic(operation: Operation, waves: Waves, instruction: Instruction) -> None:
    opcode = instruction.opcode
    if (sources := sources_of(instruction)) is None:
        waves.forget(instruction.defs)
        return
    values = [operands.scalar(waves, source, operation.bits) for source in sources]
    if "scc" in opcode.uses:
        values.append(waves.scalars[SCC])
    if all(type(value) is int for value in values):
        result, scc = operation.compute(*values)
    else:
        result, scc = (words.per_wave(partial(_computed, operation, part), *values) for part in (0, 1))
    if opcode.roles[0] in "wb":
        operands.write_scalar(waves, instruction.operands[0], result)
    if "scc" in opcode.defs:
        waves.scalars[SCC] = scc


def _bits_of(waves: Waves, operand: Operand, count: int) -> list[Word]:
    if isinstance(operand, Register) and operand.bank == "s" and operand.last - operand.first + 1 == count:
        return [waves.as_bits(number) for number in range(operand.first, operand.last + 1)]
    return operands.scalar_words(waves, operand, count)


def _move(count: int, waves: Waves, instruction: Instruction) -> None:
    destination, source, *_ = instruction.operands
    operands.write_words(waves, destination, operands.scalar_words(waves, source, count))


def _chosen(scc: Any, first: Any, second: Any) -> Any:
    if isinstance(scc, int):
        return first if scc else second
    if {first, second} == {0, words.WORD}:  # a flag, as a mask
        return words.undecided(is_a_bound=False)
    return first if first == second else None


def _select(count: int, waves: Waves, instruction: Instruction) -> None:
    destination, *sources = instruction.operands[:3]
    pairs = zip(*(operands.scalar_words(waves, source, count) for source in sources), strict=True)
    operands.write_words(waves, destination, [words.per_wave(_chosen, waves.scalars[SCC], *pair) for pair in pairs])


def _bitwise(function: Callable[..., int], count: int, waves: Waves, instruction: Instruction) -> None:
    destination, *sources = instruction.operands[: len(instruction.opcode.roles)]
    columns = zip(*(_bits_of(waves, source, count) for source in sources), strict=True)
    result = [words.bitwise(function, *column) for column in columns]
    operands.write_words(waves, destination, result)
    waves.scalars[SCC] = words.is_nonzero(result)


def _save_exec(function: Callable[..., int], count: int, waves: Waves, instruction: Instruction) -> None:
    destination, source, *_ = instruction.operands
    old = _bits_of(waves, Register("s", EXEC_LO, EXEC_LO + count - 1), count)
    new = [words.bitwise(function, *pair) for pair in zip(_bits_of(waves, source, count), old, strict=True)]
    operands.write_words(waves, destination, old)
    waves.set_scalars(EXEC_LO, new)
    waves.scalars[SCC] = words.is_nonzero(new)


def _step_of(operation: Operation) -> Step:
    if operation.bitwise:
        return partial(_bitwise, operation.bitwise, operation.bits // 32)
    return partial(_arithmetic, operation)


STEPS: dict[str, Step] = {
    **{mnemonic: _step_of(operation) for mnemonic, operation in OPERATIONS.items()},
    **{mnemonic: partial(_save_exec, function, int(mnemonic[-2:]) // 32) for mnemonic, function in SAVE_EXEC.items()},
    # These carry a mask whole, even where it is undecided.
    **{f"s_mov_b{bits}": partial(_move, bits // 32) for bits in (32, 64)},
    **{f"s_cselect_b{bits}": partial(_select, bits // 32) for bits in (32, 64)},
}
