"""What changed in the waits between two builds of a kernel, loop by loop. Register names play no part."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Region, Report
from flyviz.encodings.counters import spelled
from flyviz.shown import Shown
from flyviz.targets import Target


@dataclass(frozen=True)
class Side:
    """One build's waits in one loop."""

    waits: tuple[str, ...]
    retired: tuple[int, ...]  # how many operations each wait retires
    depth: Mapping[str, int]  # the most in flight on each counter, at any of these waits
    errors: int
    line: int = field(compare=False)
    traffic: frozenset[tuple[str, int]] = field(compare=False, repr=False)  # what tells one loop from another


@dataclass(frozen=True)
class LoopChange:
    name: str
    before: Side | None
    after: Side | None

    @property
    def changed(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True, repr=False)
class Changes(Shown):
    loops: tuple[LoopChange, ...]
    complete: bool

    @property
    def changed(self) -> bool:
        return any(loop.changed for loop in self.loops)


class _Build:
    """One report, indexed so that each of thousands of kernels costs only its own size."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._errors = Counter(
            report.index_at(error.line or 0) for error in report.findings if error.severity == "error"
        )
        self._waits = {wait.place: wait for wait in report.waits}

    def sides(self, kernel: Region | None) -> list[Side]:
        """The code outside any loop, then each loop in order. An instruction belongs to the innermost loop round it."""
        if kernel is None:
            return []
        loops = self.report.loops
        first, stop = (
            bisect_left(loops, end, key=lambda loop: loop.places.start)
            for end in (kernel.places.start, kernel.places.stop)
        )
        regions = [kernel, *loops[first:stop]]
        owners = {place: number for number, region in enumerate(regions) for place in region.places}
        owned: list[list[int]] = [[] for _ in regions]
        for place, number in owners.items():
            owned[number].append(place)
        return [self._side(region, places) for region, places in zip(regions, owned, strict=True)]

    def _side(self, region: Region, places: list[int]) -> Side:
        waits = [self._waits[place] for place in places if place in self._waits]
        events = (self.report.listing.instructions[place].event for place in places)
        return Side(
            tuple(spelled(wait.limits) or "no wait" for wait in waits),
            tuple(len(wait.retires) for wait in waits),
            dict(sorted((counter, depth) for wait in waits for counter, depth in wait.in_flight.items() if depth)),
            sum(self._errors[place] for place in places),
            region.first,
            frozenset(Counter(event.name for event in events if event).items()),
        )


def _paired(old: list[Side], new: list[Side]) -> Iterator[tuple[Side | None, Side | None]]:
    """Loops that issue the same operations pair up, so that a new loop does not shift the rest."""
    yield next(iter(old), None), next(iter(new), None)
    before, after = ([side.traffic for side in sides[1:]] for sides in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        yield from zip_longest(old[1:][old_start:old_stop], new[1:][new_start:new_stop])


def _paired_kernels(old: Sequence[Region], new: Sequence[Region]) -> Iterator[tuple[Region | None, Region | None]]:
    old_names, new_by_name = {kernel.name for kernel in old}, {kernel.name: kernel for kernel in new}
    yield from ((kernel, new_by_name[kernel.name]) for kernel in old if kernel.name in new_by_name)
    gone = (kernel for kernel in old if kernel.name not in new_by_name)
    added = (kernel for kernel in new if kernel.name not in old_names)
    yield from zip_longest(gone, added)


def diff(before: Any, after: Any, arch: str | Target | None = None) -> Changes:
    """Takes two reports, or anything that `explain` takes. Kernels pair up by name, or else in order."""
    old, new = (build if isinstance(build, Report) else explain(build, arch) for build in (before, after))
    loops, old_build, new_build = [], _Build(old), _Build(new)
    for old_kernel, new_kernel in _paired_kernels(old.kernels, new.kernels):
        kernel = new_kernel or old_kernel
        assert kernel
        for number, sides in enumerate(_paired(old_build.sides(old_kernel), new_build.sides(new_kernel))):
            part = f"loop {number}" if number else "outside loops"
            loops.append(LoopChange(f"{kernel.name}, {part}", *sides))
    return Changes(tuple(loops), old.complete and new.complete)
