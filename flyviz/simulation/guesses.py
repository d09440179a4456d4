"""Which way to go at a branch whose condition is unknown: round its loop, or else towards the most code."""

from collections.abc import Container
from functools import cached_property

from flyviz.isa.program import Block, Kernel, Program

TRIPS = 4  # each such branch goes the other way once in this many times
_WEIGHT_OF_AN_ACCESS = 1000


class Guesser:
    def __init__(self, program: Program, kernel: Kernel, wanted: Container[int]) -> None:
        """`wanted` has the places of the LDS accesses and barriers that no run has reached yet."""
        self._program, self._kernel, self._wanted = program, kernel, wanted
        self._prefers_taken: dict[int, bool] = {}

    def is_taken(self, block: Block, earlier_visits: int) -> bool:
        if block.stop not in self._prefers_taken:
            self._prefers_taken[block.stop] = self._is_target_better(block)
        return self._prefers_taken[block.stop] != (earlier_visits % TRIPS == TRIPS - 1)

    def _is_target_better(self, block: Block) -> bool:
        if not block.targets:
            return False
        target, following = block.targets[0], block.stop
        if loop := self._program.innermost_loop(block.stop - 1):
            target_stays, following_stays = (loop.first <= place <= loop.last for place in (target, following))
            if target_stays != following_stays:
                return target_stays
        return block.falls_to is None or self._weights.get(target, 0) > self._weights.get(following, 0)

    @cached_property
    def _weights(self) -> dict[int, int]:
        """Of the heaviest path from each block. Compilers lay some blocks out of line, so it takes two passes."""
        heads = {loop.first for loop in self._program.loops}
        blocks = self._program.blocks_of(self._kernel)
        weights: dict[int, int] = {}
        for block in 2 * blocks[::-1]:
            onward = (start for start in block.successors if start > block.start or start not in heads)
            own = sum(_WEIGHT_OF_AN_ACCESS if place in self._wanted else 1 for place in range(block.start, block.stop))
            weights[block.start] = own + max((weights.get(start, 0) for start in onward), default=0)
        return weights
