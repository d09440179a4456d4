"""What changed in the waits between two builds of a kernel, loop by loop. Register names play no part."""

from collections.abc import Mapping
from dataclasses import dataclass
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

    line: int
    waits: tuple[str, ...]
    depth: Mapping[str, int]  # the most in flight on each counter, at any of these waits


@dataclass(frozen=True)
class LoopChange:
    name: str
    before: Side | None
    after: Side | None

    @property
    def changed(self) -> bool:
        return not (self.before and self.after) or (self.before.waits, self.before.depth) != (
            self.after.waits,
            self.after.depth,
        )


@dataclass(frozen=True, repr=False)
class Changes(Shown):
    loops: tuple[LoopChange, ...]
    complete: bool

    @property
    def changed(self) -> bool:
        return any(loop.changed for loop in self.loops)


def _side(line: int, waits: list[Wait]) -> Side:
    depths = sorted((counter, depth) for wait in waits for counter, depth in wait.in_flight.items() if depth)
    return Side(line, tuple(spelled(wait.limits) or "no wait" for wait in waits), dict(depths))


def _sides(report: Report, kernel: Region | None) -> list[Side]:
    """The code outside any loop, then each loop in order. A wait belongs to the innermost loop round it."""
    if kernel is None:
        return []
    regions = [kernel, *(loop for loop in report.loops if loop.first in kernel)]
    held: list[list[Wait]] = [[] for _ in regions]
    for wait in report.waits:
        if wait.line in kernel:
            held[max(n for n, region in enumerate(regions) if wait.line in region)].append(wait)
    return [_side(region.first, waits) for region, waits in zip(regions, held, strict=True)]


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
        for number, sides in enumerate(zip_longest(_sides(old, pair[0]), _sides(new, pair[1]))):
            loops.append(LoopChange(f"{name}, {f'loop {number}' if number else 'outside loops'}", *sides))
    return Changes(tuple(loops), old.complete and new.complete)
