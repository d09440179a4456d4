"""Paths to time where there is no run of the workgroup: by a trace's hit counts, or through what no path has passed."""

from collections import Counter
from collections.abc import Callable, Container, Iterator

from flyviz.isa.program import Block, Kernel, Program

_MOST_TRIPS = 8


def _walk(program: Program, start: int, choose: Callable[[Block], int | None]) -> list[int]:
    places: list[int] = []
    following: int | None = start
    while following is not None:
        block = program.block_at(following)
        places += range(block.start, block.stop)
        following = choose(block)
    return places


def straight(program: Program, start: int) -> list[int]:
    """Of code with no branch."""
    return _walk(program, start, lambda block: block.falls_to)


def by_hits(program: Program, kernel: Kernel) -> list[int]:
    """Through the blocks that ran, each about as often as one wave ran it. The trace's times play no part."""
    listing, visits = program.listing, Counter[int]()
    blocks = program.blocks_of(kernel)
    timings = (listing.timings.get(listing.lines[block.start]) for block in blocks)
    hits = {block.start: timing.hits for block, timing in zip(blocks, timings, strict=True) if timing and timing.hits}
    if not hits:
        return []
    waves = next(iter(hits.values()))

    def choose(block: Block) -> int | None:
        visits[block.start] += 1
        ran = [start for start in block.successors if start in hits]
        owed = [start for start in ran if visits[start] < min(max(round(hits[start] / waves), 1), _MOST_TRIPS)]
        onward = (start for start in ran if start > block.start)
        return min(owed) if owed else max(onward, default=None)

    return _walk(program, next(iter(hits)), choose)


def through_the_rest(program: Program, kernel: Kernel, passed: Container[int]) -> Iterator[list[int]]:
    """Each block that does not start at a place in `passed` is on one of these, once."""
    left = {block.start for block in program.blocks_of(kernel) if block.start not in passed}

    def choose(block: Block) -> int | None:
        left.discard(block.start)
        return next((start for start in block.successors if start in left), None)

    for start in sorted(left):
        if start in left:
            yield _walk(program, start, choose)
