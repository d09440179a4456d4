"""The branches that skip a barrier between two uses of LDS. Reaching every access does not try them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flyviz.isa.program import Kernel, Program
from flyviz.isa.scalar import CONDITIONS


class Bypass(NamedTuple):
    branch: int
    target: int


def bypasses_in(program: Program, kernel: Kernel, places: Sequence[int]) -> Iterator[Bypass]:
    """`places` has its barriers and LDS accesses, in order. Branches round a whole loop, or on EXEC, are left out."""
    code, loops = program.listing.instructions, program.loops_of(kernel)
    barriers = [place for place in places if code[place].control]
    accesses = [place for place in places if not code[place].control]
    for block in program.blocks_of(kernel) if barriers and accesses else ():
        condition = CONDITIONS.get(code[block.stop - 1].mnemonic)
        if condition is None or condition.register == "exec" or not block.targets:
            continue
        skipped = range(block.stop, block.targets[0])
        is_between_accesses = accesses[0] < skipped.start < skipped.stop <= accesses[-1]
        skips_a_barrier = is_between_accesses and any(barrier in skipped for barrier in barriers)
        if skips_a_barrier and not any(loop.first in skipped or loop.last in skipped for loop in loops):
            yield Bypass(block.stop - 1, skipped.stop)
