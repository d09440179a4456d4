"""Moves of two words at once. Either may be known while the other is not."""

from collections.abc import Sequence

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Keyword, Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import operands, parts
from flyviz.simulation.semantics.operands import Step
from flyviz.simulation.waves import Waves

_UNKNOWN = Keyword("")


def _move(waves: Waves, destinations: Sequence[Operand], sources: Sequence[Operand]) -> None:
    read = [operands.with_holes(waves, source) for source in sources]
    for destination, (value, holes) in zip(destinations, read, strict=False):
        operands.write_lanes(waves, destination, value, holes)


def _swap(waves: Waves, instruction: Instruction) -> None:
    first, second, *_ = instruction.operands
    _move(waves, (first, second), (second, first))


def _word_of(pair: Operand, is_high: bool) -> Operand:
    if not isinstance(pair, Register):
        return _UNKNOWN if is_high else pair
    return Register(pair.bank, pair.first + is_high, pair.first + is_high)


def _packed_move(waves: Waves, instruction: Instruction) -> None:
    destination, *pairs = instruction.operands[:3]
    if any(modifier.name != "op_sel" for modifier in instruction.modifiers):
        waves.forget(instruction.defs)
        return
    chosen = [_word_of(pair, parts.op_sel(instruction, place)) for place, pair in enumerate(pairs)]
    _move(waves, operands.singles(destination), chosen)


STEPS: dict[str, Step] = {"v_swap_b32": _swap, "v_pk_mov_b32": _packed_move}
