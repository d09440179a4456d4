"""Which way to go at a branch whose condition is unknown: round its loop, or else towards the most code."""

import random
from collections.abc import Container, Sequence
from functools import cached_property
from typing import NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate
from flyviz.isa.program import Block, Kernel, Program
from flyviz.isa.registers import SPECIAL, Register, mask_of
from flyviz.isa.scalar import CONDITIONS
from flyviz.simulation.waves import Waves

TRIPS = 4
_IN_CASE_IT_LOOPS = 61
_SCC_IF_EQUAL = {"s_cmp_eq_u32": True, "s_cmp_eq_i32": True, "s_cmp_lg_u32": False, "s_cmp_lg_i32": False}


class _Habit(NamedTuple):
    is_usually_taken: bool
    period: int  # it goes the other way once in this many times


class _Weight(NamedTuple):
    wanted: int
    instructions: int


class Guesser:
    def __init__(self, program: Program, kernel: Kernel, wanted: Container[int], attempt: int) -> None:
        """`wanted` has the places of the LDS accesses and barriers that no run has reached yet."""
        self._program, self._kernel, self._wanted = program, kernel, wanted
        self._attempt = attempt
        self._habits: dict[int, _Habit] = {}

    def is_taken(self, block: Block, earlier_visits: int) -> bool:
        if block.stop not in self._habits:
            self._habits[block.stop] = self._habit(block)
        is_usually_taken, period = self._habits[block.stop]
        return is_usually_taken != (earlier_visits % period == period - 1)

    def _habit(self, block: Block) -> _Habit:
        """Code under an unknown EXEC is always run, with its lanes unsure, which covers the skip as well."""
        condition = CONDITIONS[self._program.listing.instructions[block.stop - 1].mnemonic]
        stays = self._stays_in_its_loop(block)
        if condition.register == "exec":
            with_lanes = not condition.is_taken_on_zero
            return _Habit(with_lanes, TRIPS if stays == with_lanes else _IN_CASE_IT_LOOPS)
        return _Habit(self._is_target_better(block) if stays is None else stays, TRIPS)

    def _stays_in_its_loop(self, block: Block) -> bool | None:
        """Whether it does so by being taken; None where both sides stay, or neither."""
        loop = self._program.innermost_loop(block.stop - 1)
        if loop is None or not block.targets:
            return None
        target_stays, following_stays = (loop.first <= place <= loop.last for place in (block.targets[0], block.stop))
        return None if target_stays == following_stays else target_stays

    def _is_target_better(self, block: Block) -> bool:
        if not block.targets:
            return False
        target, following = block.targets[0], block.stop
        if block.falls_to is None:
            return True
        at_target, at_following = (self._weights.get(start, _Weight(0, 0)) for start in (target, following))
        if at_target.wanted != at_following.wanted or not self._attempt:
            return at_target > at_following
        # What a side leaves in a flag may decide a later branch, so other attempts go other ways.
        return at_target <= at_following if self._attempt == 1 else random.Random(self._attempt + target).random() < 0.5

    @cached_property
    def _weights(self) -> dict[int, _Weight]:
        """Of the heaviest path from each block. Compilers lay some blocks out of line, so it takes two passes."""
        heads = {loop.first for loop in self._program.loops_of(self._kernel)}
        weights: dict[int, _Weight] = {}
        for block in 2 * self._program.blocks_of(self._kernel)[::-1]:
            onward = (start for start in block.successors if start > block.start or start not in heads)
            rest = max((weights[start] for start in onward if start in weights), default=_Weight(0, 0))
            wanted = sum(1 for place in range(block.start, block.stop) if place in self._wanted)
            weights[block.start] = _Weight(wanted + rest.wanted, block.stop - block.start + rest.instructions)
        return weights


def learn_from(block: Sequence[Instruction], waves: Waves, is_taken: bool) -> None:
    """A register that is guessed to equal a constant then holds it, so that later tests of it agree."""
    condition = CONDITIONS[block[-1].mnemonic]
    if condition.register != "scc":
        return
    scc, changed_since = is_taken != condition.is_taken_on_zero, 0
    for instruction in reversed(block):
        if instruction.defs & mask_of(SPECIAL["scc"]):
            match instruction.operands:
                case (Register(bank="s") as tested, Immediate(value=int(value))):
                    if _SCC_IF_EQUAL.get(instruction.mnemonic) == scc and not changed_since & mask_of(tested):
                        waves.set_scalars(tested.first, [value % (1 << 32)])
            return
        changed_since |= instruction.defs
