"""What `explain` returns. Lines count from 1."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from flyviz.bits import Value
from flyviz.findings import Finding, FlyvizError
from flyviz.shown import Shown, as_plot
from flyviz.waits.flow import UNORDERED, Flow
from flyviz.waits.listing import Listing

ASSUMPTIONS = (
    "A kernel starts with nothing in flight. Either side of every branch may be taken, so a path that the branch "
    "conditions rule out is followed too.",
    "Addresses are unknown, so what is pending at a barrier or an LDS access is stated, and not judged.",
    "ALU waits (s_wait_alu, s_delay_alu), s_wait_xcnt and the registers that expcnt guards are not checked.",
)


@dataclass(frozen=True, slots=True)
class Wait:
    line: int
    text: str
    limits: Mapping[str, int]
    retires: tuple[int, ...]  # forced to finish here, on some path
    pending: tuple[int, ...]  # may still be in flight after it, on some path
    needed_by: tuple[int, ...]  # the first uses of what it retires
    loosest: Mapping[str, int]  # a counter's maximum means that no wait on it is needed
    in_flight: Mapping[str, int]  # the most that each of its counters may hold as it is reached
    source: str | None
    stall: int | None  # cycles that a profiler measured here, over all hits
    hits: int | None
    value: Value | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Barrier:
    """A barrier or an LDS access, with the copies and LDS operations that may be pending there."""

    line: int
    text: str
    pending: tuple[int, ...]


@dataclass(frozen=True)
class Region:
    """A kernel, or a loop of one."""

    name: str
    first: int
    last: int

    def __contains__(self, line: int) -> bool:
        return self.first <= line <= self.last


class Slot(NamedTuple):
    """A place in a counter's queue. It has several lines where paths differ."""

    newer: int | None  # operations behind it; None for one that may finish in any order
    lines: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Report(Shown):
    arch: str
    complete: bool
    kernels: tuple[Region, ...]
    loops: tuple[Region, ...]
    waits: tuple[Wait, ...]
    barriers: tuple[Barrier, ...]
    lds_accesses: tuple[Barrier, ...]  # only those with something pending that is not ordered with them
    unchecked: tuple[int, ...]  # lines of the waits that are decoded but not checked
    findings: tuple[Finding, ...]
    listing: Listing = field(repr=False, compare=False)
    flow: Flow | None = field(repr=False, compare=False)
    assumptions: tuple[str, ...] = ASSUMPTIONS

    @property
    def hottest(self) -> Region | None:
        """The loop that stalled longest; with no profile, the innermost loop with the most waits."""
        inner = [
            loop
            for loop in self.loops
            if not any(o is not loop and o.first in loop and o.last in loop for o in self.loops)
        ]
        lines = [wait.line for wait in self.waits]

        def heat(loop: Region) -> tuple[int, int]:
            inside = self.waits[bisect_right(lines, loop.first - 1) : bisect_right(lines, loop.last)]
            return sum(wait.stall or 0 for wait in inside), len(inside)

        return max(inner, key=heat, default=None)

    def index_at(self, line: int) -> int:
        """The last instruction on or before `line`."""
        return max(bisect_right(self.listing.lines, line) - 1, 0)

    def wait_at(self, line: int) -> Wait | None:
        found = self.waits[max(bisect_right(self.waits, line, key=lambda wait: wait.line) - 1, 0) :][:1]
        return found[0] if found and found[0].line == line else None

    def queues(self, line: int, before: bool = False) -> dict[str, list[Slot]]:
        """What each counter may hold once `line` has issued, or just before, oldest first."""
        if self.flow is None:
            raise FlyvizError("This report has no instructions to step through.")
        found = {}
        for counter, entries in self.flow.queues(self.index_at(line), before).items():
            lines = self.listing.lines
            found[counter] = [Slot(None, (lines[op],)) for age, op in reversed(entries) if age == UNORDERED]
            for age, same in groupby((entry for entry in entries if entry[0] != UNORDERED), lambda entry: entry[0]):
                found[counter].append(Slot(age, tuple(sorted({lines[op] for _, op in same}))))
        return found

    def plot(self, top: int = 12) -> Any:
        """A matplotlib figure of the waits that stalled longest in a profiler trace."""
        return as_plot(self, top=top)
