"""The control-flow graph of a listing: its blocks, functions and loops."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property

from flyviz.waits.listing import Listing

_RETURN = re.compile(r"s\[30:31\]")
_LONG_BRANCH_SPAN = 8


@dataclass(slots=True)
class Block:
    start: int
    stop: int
    successors: list[int] = field(default_factory=list)
    reached: bool = False


@dataclass(frozen=True)
class Function:
    name: str
    start: int
    stop: int
    is_kernel: bool  # other functions start with whatever their caller left in flight


class Graph:
    """Places are indices of instructions."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self._labels: dict[str, list[int]] = {}
        for name, index in listing.labels:
            self._labels.setdefault(name, []).append(index)
        self._by_address: dict[int, list[int]] = {}
        for index, address in listing.addresses.items():
            self._by_address.setdefault(address, []).append(index)
        controls = [(index, each.control) for index, each in enumerate(listing.instructions) if each.control]
        ends = [index for index, control in controls if control in ("branch", "conditional", "end", "jump")]
        self.targets = {index: found for index in ends if (found := self._target(index)) is not None}
        for index, control in controls:
            if control == "call":
                listing.cannot_follow(listing.lines[index], "a call, whose callee is taken to wait for everything")
        count = len(listing.instructions)
        declared = {count, *(index for name, index in listing.labels if name in listing.functions)}
        self.starts = sorted({0, *declared, *self.targets.values(), *(index + 1 for index in ends)} - {count})
        self.blocks = [Block(*span) for span in zip(self.starts, [*self.starts[1:], count], strict=True)]
        closed = {count, *(index for name, index in listing.labels if name.startswith(".Lfunc_end"))} & declared
        closed |= {index for index in declared if index and listing.instructions[index - 1].mnemonic == "s_trap"}
        self.loose_ends = set()  # where a fragment or a shader stops, and code that is not here goes on
        for number, block in enumerate(self.blocks):
            last = block.stop - 1
            goes_on = listing.instructions[last].control not in ("branch", "end", "jump")
            if goes_on and block.stop in closed:
                self.loose_ends.add(block.stop)
            elif goes_on:
                block.successors.append(number + 1)
            if self.targets.get(last, count) < count:
                block.successors.append(self.block_of(self.targets[last]))
        self.functions = self._functions()
        self._apply_vgpr_msb()

    def block_of(self, index: int) -> int:
        return bisect_right(self.starts, index) - 1

    def _label(self, name: str, index: int) -> int | None:
        if local := re.fullmatch(r"(\d+)([bf])", name):
            places = self._labels.get(local[1], [])
            after = bisect_right(places, index)
            return next(iter(places[after:] if local[2] == "f" else places[:after][-1:]), None)
        return _nearest(self._labels.get(name, []), index)

    def _long_branch(self, index: int) -> int | None:
        """A jump too far for s_branch adds a label's distance to the program counter, just before it jumps."""
        *before, jump = self.listing.instructions[max(index - _LONG_BRANCH_SPAN, 0) : index + 1]
        reads_pc = [
            n for n, each in enumerate(before) if re.match("s_get_?pc", each.mnemonic) and each.touches == jump.touches
        ]
        sums = [
            each.operands
            for each in (*(before[reads_pc[-1] :] if reads_pc else ()), jump)
            if each.mnemonic.startswith("s_add")
        ]
        names = [name for name in re.findall(r"[A-Za-z_.$][\w.$]*", " ".join(sums)) if name in self._labels]
        return self._label(names[0], index) if names and names[0] not in self.listing.functions else None

    def _target(self, index: int) -> int | None:
        listing, each = self.listing, self.listing.instructions[index]
        if each.control == "end":
            return None
        if each.control == "jump":
            if (found := self._long_branch(index)) is not None:
                return found
            if not _RETURN.fullmatch(each.operands) or not listing.functions:
                listing.cannot_follow(listing.lines[index], "an indirect jump, whose target is known only at run time")
            return None
        name = each.operands.rpartition(",")[2].strip().partition(" ")[0]
        found = self._label(name, index)
        if re.fullmatch(r"-?(?:0x[0-9a-fA-F]{1,8}|0|[1-9]\d{0,9})", name):
            dwords = (int(name, 0) + 0x8000) % 0x10000 - 0x8000
            address = listing.addresses.get(index)
            found = None if address is None else _nearest(self._by_address.get(address + 4 + 4 * dwords, []), index)
        if found is None:
            listing.cannot_follow(
                listing.lines[index], f"the branch target `{name[:60]}` is not a place in this listing"
            )
        return found

    def _reach(self, first: int) -> None:
        waiting = [first]
        while waiting:
            block = self.blocks[waiting.pop()]
            if not block.reached:
                block.reached = True
                waiting += block.successors

    def _functions(self) -> list[Function]:
        """A function starts at a declared label, or where none is declared, at a label that no code leads to."""
        listing = self.listing
        names = {index: name for name, index in reversed(listing.labels) if name in listing.functions}
        undeclared = {
            index: name for name, index in reversed(listing.labels) if name[0] != "." and not name[0].isdigit()
        }
        starts: dict[int, str] = {}
        for number, block in enumerate(self.blocks):
            name = names.get(block.start) if names else None if block.reached else undeclared.get(block.start)
            if name or not number:
                starts[block.start] = name or undeclared.get(0, "kernel")
                self._reach(number)
        stops = [*list(starts)[1:], len(listing.instructions)]
        return [
            Function(
                name,
                start,
                stop,
                not any(
                    each.control == "jump" and _RETURN.fullmatch(each.operands)
                    for each in listing.instructions[start:stop]
                ),
            )
            for (start, name), stop in zip(starts.items(), stops, strict=True)
        ]

    def _apply_vgpr_msb(self) -> None:
        """Decodes again each instruction that runs while s_set_vgpr_msb shifts its VGPR numbers."""
        instructions, decoder = self.listing.instructions, self.listing.decoder
        if not any(each.msb for each in instructions):
            return
        at_entry: dict[int, int] = {}
        shifted = {}
        for number, block in enumerate(self.blocks):
            msb = at_entry.setdefault(number, 0)
            for index in range(block.start, block.stop):
                each = instructions[index]
                if each.msb is not None:
                    msb = each.msb
                elif msb and each.touches:
                    if (each, msb) not in shifted:
                        shifted[each, msb] = decoder.decode(each.mnemonic, each.operands, msb)
                    instructions[index] = shifted[each, msb]
            for successor in block.successors if block.reached else ():
                first = next(
                    (
                        each
                        for each in instructions[self.starts[successor] : self.blocks[successor].stop]
                        if each.msb is not None or each.touches >> 128
                    ),
                    None,
                )
                if at_entry.setdefault(successor, msb) != msb and not (first and first.msb is not None):
                    self.listing.cannot_follow(
                        self.listing.lines[self.starts[successor]],
                        "paths meet here with different s_set_vgpr_msb settings",
                    )

    @cached_property
    def loops(self) -> list[tuple[int, int]]:
        """The first and last instruction of each loop: a backward branch that its own target leads back to."""
        last_of: dict[int, int] = {}
        for index, target in self.targets.items():
            if target <= index and self._leads_to(self.block_of(target), self.block_of(index)):
                last_of[target] = index
        return sorted(last_of.items())

    def _leads_to(self, first: int, last: int) -> bool:
        seen, waiting = {first}, [first]
        while waiting and last not in seen:
            fresh = [
                each for each in self.blocks[waiting.pop()].successors if first <= each <= last and each not in seen
            ]
            seen.update(fresh)
            waiting += fresh
        return last in seen


def _nearest(places: list[int], index: int) -> int | None:
    """Listings pasted together reuse labels and addresses."""
    after = bisect_left(places, index)
    return min(places[max(after - 1, 0) : after + 1], key=lambda place: abs(place - index), default=None)
