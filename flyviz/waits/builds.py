"""What changed in the waits between two builds of a kernel, loop by loop. Register names play no part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from flyviz.encodings.counters import spelled
from flyviz.shown import Shown
from flyviz.targets import Target
from flyviz.waits.explaining import explain
from flyviz.waits.report import Region, Report, Wait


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


def _sides(report: Report, kernel: Region | None) -> list[Side]:
    """The code outside any loop, then each loop in order. A line belongs to the innermost loop round it."""
    regions = [kernel, *(loop for loop in report.loops if loop.first in kernel)] if kernel else []
    owner = {line: n for n, region in enumerate(regions) for line in range(region.first, region.last + 1)}
    waits: dict[int | None, list[Wait]] = defaultdict(list)
    for wait in report.waits:
        waits[owner.get(wait.line)].append(wait)
    errors = Counter(owner.get(each.line or 0) for each in report.findings if each.severity == "error")
    traffic: dict[int | None, Counter[str]] = defaultdict(Counter)
    for line, each in zip(report.listing.lines, report.listing.instructions, strict=True):
        if each.event:
            traffic[owner.get(line)][each.event.name] += 1
    return [
        Side(
            tuple(spelled(wait.limits) or "no wait" for wait in waits[n]),
            tuple(len(wait.retires) for wait in waits[n]),
            dict(sorted(item for wait in waits[n] for item in wait.in_flight.items() if item[1])),
            errors[n],
            region.first,
            frozenset(traffic[n].items()),
        )
        for n, region in enumerate(regions)
    ]


def _paired(old: list[Side], new: list[Side]) -> Iterator[tuple[Side | None, Side | None]]:
    """Loops that issue the same operations pair up, so that a new loop does not shift the rest."""
    yield next(iter(old), None), next(iter(new), None)
    before, after = ([side.traffic for side in sides[1:]] for sides in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        yield from zip_longest(old[1:][old_start:old_stop], new[1:][new_start:new_stop])


def diff(before: Any, after: Any, arch: str | Target | None = None) -> Changes:
    """Takes two reports, or anything that `explain` takes. Kernels pair up by name, or else in order."""
    old, new = (each if isinstance(each, Report) else explain(each, arch) for each in (before, after))
    by_name = {kernel.name: kernel for kernel in new.kernels}
    pairs: list[tuple[Region | None, Region | None]] = [(k, by_name[k.name]) for k in old.kernels if k.name in by_name]
    old_names = {kernel.name for kernel in old.kernels}
    pairs += zip_longest(
        (k for k in old.kernels if k.name not in by_name), (k for k in new.kernels if k.name not in old_names)
    )
    loops = []
    for pair in pairs:
        name = next(kernel.name for kernel in reversed(pair) if kernel)
        for number, sides in enumerate(_paired(_sides(old, pair[0]), _sides(new, pair[1]))):
            loops.append(LoopChange(f"{name}, {f'loop {number}' if number else 'outside loops'}", *sides))
    return Changes(tuple(loops), old.complete and new.complete)
