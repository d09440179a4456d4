"""The branches that skip a barrier between two uses of LDS. Reaching every access does not try them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flyviz.isa.program import Kernel, Program
from flyviz.isa.scalar import CONDITIONS


class Bypass(NamedTuple):
    branch: int
    target: int


def has_any(sorted_places: Sequence[int], within: range) -> bool:
    return bisect_left(sorted_places, within.start) < bisect_left(sorted_places, within.stop)


def bypasses_in(program: Program, kernel: Kernel, places: Sequence[int]) -> Iterator[Bypass]:
    """`places` has its barriers and LDS accesses, in order. Branches round a whole loop, or on EXEC, are left out."""
    code = program.listing.instructions
    loop_ends = sorted(end for loop in program.loops_of(kernel) for end in loop)
    barriers = [place for place in places if code[place].control]
    accesses = [place for place in places if not code[place].control]
    if not barriers or not accesses:
        return
    for block in program.blocks_of(kernel):
        condition = CONDITIONS.get(code[block.stop - 1].mnemonic)
        if condition is None or condition.register == "exec" or not block.targets:
            continue
        skipped = range(block.stop, block.targets[0])
        is_between_accesses = accesses[0] < skipped.start < skipped.stop <= accesses[-1]
        if is_between_accesses and has_any(barriers, skipped) and not has_any(loop_ends, skipped):
            yield Bypass(block.stop - 1, skipped.stop)
