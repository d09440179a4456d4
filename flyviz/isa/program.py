"""A listing with its structure: blocks, kernels and loops. Places are indices of instructions."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from flyviz.findings import Finding
from flyviz.isa.listing import END_OF_A_FUNCTION, Listing, not_followed
from flyviz.isa.operands import Immediate, Label
from flyviz.isa.registers import Register

RETURN_ADDRESS = Register("s", 30, 31)  # by the calling convention
_ENDS_A_BLOCK = ("branch", "conditional", "end", "jump", "call")
_NEVER_GOES_ON = ("branch", "end", "jump")
_LEFT_TO_THE_LINKER = 0xFFFF  # the offset of a branch that has a relocation


class Block(NamedTuple):
    start: int
    stop: int
    falls_to: int | None  # None too where a fragment stops, and code that is not here goes on
    targets: tuple[int, ...]  # of its last instruction, as far as they are known

    @property
    def successors(self) -> tuple[int, ...]:
        return self.targets if self.falls_to is None else (self.falls_to, *self.targets)


class Kernel(NamedTuple):
    name: str
    start: int
    stop: int
    is_callee: bool  # it starts with whatever its caller left in flight, and returns


class Loop(NamedTuple):
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Program:
    listing: Listing
    starts: Sequence[int]
    blocks: Sequence[Block]
    kernels: Sequence[Kernel]
    loops: Sequence[Loop]
    problems: Sequence[Finding]

    def block_at(self, place: int) -> Block:
        """From this place to the end of its block."""
        block = self.blocks[bisect_right(self.starts, place) - 1]
        return block if block.start == place else block._replace(start=place)

    def blocks_of(self, kernel: Kernel) -> list[Block]:
        return list(self.blocks[bisect_left(self.starts, kernel.start) : bisect_left(self.starts, kernel.stop)])

    def loops_of(self, kernel: Kernel) -> Sequence[Loop]:
        return self.loops[bisect_left(self.loops, (kernel.start,)) : bisect_left(self.loops, (kernel.stop,))]

    @cached_property
    def _furthest_ends(self) -> list[int]:
        """For each loop: the last place that it, or one before it, holds."""
        return list(accumulate((loop.last for loop in self.loops), max))

    def innermost_loop(self, place: int) -> Loop | None:
        candidates = range(bisect_left(self._furthest_ends, place), bisect_left(self.loops, (place + 1,)))
        return next((self.loops[index] for index in reversed(candidates) if self.loops[index].last >= place), None)

    def metadata_of(self, kernel: Kernel) -> Mapping[str, Any]:
        return self.listing.metadata.kernels.get(kernel.name, {})


def _dwords_on(listing: Listing, place: int, simm16: int) -> int | None:
    dwords = (simm16 + 0x8000) % 0x10000 - 0x8000
    return listing.place_at.get(listing.addresses[place] + 4 + 4 * dwords)


def direct_target(listing: Listing, place: int) -> int | None:
    operand = next(reversed(listing.instructions[place].operands), None)
    if isinstance(operand, Immediate) and listing.has_true_addresses:
        return _dwords_on(listing, place, int(operand.value))
    if not isinstance(operand, Label):
        return None
    # A disassembler shows one of the labels at an address and may branch to another, so the encoding comes first.
    simm16 = listing.words.get(place, _LEFT_TO_THE_LINKER) & 0xFFFF
    if simm16 != _LEFT_TO_THE_LINKER and listing.has_true_addresses:
        return _dwords_on(listing, place, simm16)
    return listing.place_of_label(operand.expression, place)


def _closed_places(listing: Listing, declared: set[int]) -> set[int]:
    """Where code does not fall into what follows: at its end, or from a function that has ended into the next."""
    ended = {place for name, place in listing.labels if name.startswith(END_OF_A_FUNCTION)}
    lasts = ((place, listing.instructions[place - 1]) for place in declared if place)
    not_returned_to = {place for place, last in lasts if last.mnemonic == "s_trap" or last.control == "call"}
    return {len(listing.instructions), *(ended & declared), *not_returned_to}


def build_program(listing: Listing, jumps: Mapping[int, Sequence[int]] | None = None) -> Program:
    """`jumps` gives the targets of jumps through registers, once an analysis has found them."""
    code, count = listing.instructions, len(listing.instructions)
    ends = [place for place, instruction in enumerate(code) if instruction.control in _ENDS_A_BLOCK]
    targets, problems = dict(jumps or {}), []
    for place in ends:
        if code[place].control in ("branch", "conditional") and not code[place].problem:
            if (target := direct_target(listing, place)) is None:
                name = code[place].text.split()[-1][:60]
                cause = f"the branch target `{name}` is not a place in this listing"
                problems.append(not_followed(listing.lines[place], cause))
            else:
                targets[place] = (target,)
    declared = {place for name, place in listing.labels if name in listing.functions}
    closed = _closed_places(listing, declared)
    leaders = {0, *declared, *(place + 1 for place in (*ends, *listing.continues_at)), *listing.continues_at.values()}
    starts = sorted(leaders.union(*targets.values()) - {count})
    blocks = []
    for start, stop in zip(starts, [*starts[1:], count], strict=True):
        following = listing.after(stop - 1)
        goes_on = code[stop - 1].control not in _NEVER_GOES_ON and following not in closed
        inside = tuple(target for target in targets.get(stop - 1, ()) if target < count)
        blocks.append(Block(start, stop, following if goes_on else None, inside))
    by_start = {block.start: block for block in blocks}
    return Program(listing, starts, blocks, _kernels(listing, by_start), _loops(listing, by_start), problems)


def _mark_reachable(blocks: Mapping[int, Block], start: int, reached: set[int]) -> None:
    worklist = [start]
    while worklist:
        if (place := worklist.pop()) not in reached:
            reached.add(place)
            worklist += blocks[place].successors


def _entries(listing: Listing, blocks: Mapping[int, Block]) -> dict[int, str]:
    """A kernel starts at a declared label or, where none is declared, at a plain label that no code leads to."""
    plain = {place: name for name, place in reversed(listing.labels) if name[0] != "." and not name[0].isdigit()}
    entries = {0: plain.get(0, "kernel")}
    declared = {
        place: name for name, place in reversed(listing.labels) if name in listing.functions and place in blocks
    }
    if declared:
        return dict(sorted((entries | declared).items()))
    reached: set[int] = set()
    for start in blocks:
        if start not in reached and (start in plain or start == 0):
            entries[start] = plain.get(start, "kernel")
            _mark_reachable(blocks, start, reached)
    return entries


def _kernels(listing: Listing, blocks: Mapping[int, Block]) -> list[Kernel]:
    entries = _entries(listing, blocks)
    starts = list(entries)
    last_instructions = ((block.stop - 1, listing.instructions[block.stop - 1]) for block in blocks.values())
    returning = {
        starts[bisect_right(starts, place) - 1]
        for place, instruction in last_instructions
        if instruction.control == "jump" and instruction.operands == (RETURN_ADDRESS,)
    }
    stops = [*starts[1:], len(listing.instructions)]
    return [
        Kernel(name, start, stop, start in returning and name in listing.functions)
        for (start, name), stop in zip(entries.items(), stops, strict=True)
    ]


def _leads_to(blocks: Mapping[int, Block], first: int, last: int) -> bool:
    """Without leaving the code between the two."""
    seen, worklist = {first}, [first]
    while worklist and last not in seen:
        fresh = {place for place in blocks[worklist.pop()].successors if first <= place <= last} - seen
        seen |= fresh
        worklist += sorted(fresh)
    return last in seen


def _loops(listing: Listing, blocks: Mapping[int, Block]) -> list[Loop]:
    """A loop is a backward branch that its own target leads back to."""
    last_of = {
        target: block.stop - 1
        for block in blocks.values()
        for target in block.targets
        if target <= block.start
        and listing.instructions[block.stop - 1].control != "call"
        and _leads_to(blocks, target, block.start)
    }
    return sorted(Loop(first, last) for first, last in last_of.items())
