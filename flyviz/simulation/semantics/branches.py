"""Which way a conditional branch goes."""

from functools import partial

from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import SPECIAL
from flyviz.isa.scalar import CONDITIONS, Condition
from flyviz.simulation import words
from flyviz.simulation.waves import Waves
from flyviz.simulation.words import Word


def _holds(condition: Condition, is_nonzero: int | None) -> bool | None:
    return None if is_nonzero is None else bool(is_nonzero) != condition.is_taken_on_zero


def is_taken(waves: Waves, branch: Instruction) -> Word:
    """None where it is unknown. A debugger's conditions never hold."""
    if (condition := CONDITIONS.get(branch.mnemonic)) is None:
        return False
    first = SPECIAL[condition.register].first
    count = 1 if condition.register == "scc" else waves.mask_words
    outcome: Word = words.per_wave(partial(_holds, condition), words.is_nonzero(waves.scalars[first : first + count]))
    return outcome
