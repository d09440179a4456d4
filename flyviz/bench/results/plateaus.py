"""The flat stretches of a curve of latency against size.

Latency does not fall as a buffer grows, so the curve is first fitted by one that never falls, which takes out noise and
strays. The widest stretch that stays within a narrow band is a plateau, unless it is only a slice of a ramp; then the
same is asked of what lies on each side. Widths are in doublings, so that a sweep's density does not matter.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from math import log2
from statistics import median, median_low
from typing import NamedTuple

LEAST_STEP = 1.15  # latencies that are closer than this are one level's
_BAND = 1.1  # how far a plateau may rise, and over less than a doubling how steeply
_LEAST_WIDTH = 0.4  # just under the default sweep's shorter step


class Point(NamedTuple):
    bytes: int
    cycles: float


class Plateau(NamedTuple):
    points: tuple[Point, ...]

    @property
    def first_bytes(self) -> int:
        return self.points[0].bytes

    @property
    def last_bytes(self) -> int:
        return self.points[-1].bytes

    @property
    def cycles(self) -> float:
        """The median, with each point weighed by the doublings that it stands for."""
        gaps = [0, *(log2(right.bytes / left.bytes) for left, right in pairwise(self.points)), 0]
        weights = [before + after for before, after in pairwise(gaps)]
        left_to_middle = sum(weights) / 2
        for cycles, weight in sorted(zip((point.cycles for point in self.points), weights, strict=True)):
            left_to_middle -= weight
            if left_to_middle <= 0:
                return cycles
        raise AssertionError("half of the weight lies below the last point")

    def joined(self, later: "Plateau") -> "Plateau":
        return Plateau(self.points + later.points)


def _rising_fit(values: Iterable[float]) -> list[float]:
    """Isotonic regression, by pooling adjacent violators. The lower median, as a disturbance slows a load."""
    pools: list[list[float]] = []
    for value in values:
        pool = [value]
        while pools and median_low(pools[-1]) > median_low(pool):
            pool = sorted(pools.pop() + pool)
        pools.append(pool)
    return [level for pool in pools for level in [median_low(pool)] * len(pool)]


def _ratio(one: float, other: float) -> float:
    return max(one, other) / min(one, other)


class Curve:
    """`points` has one for each size, without the strays. `fit` has the same sizes, and never falls."""

    def __init__(self, points: Iterable[Point]) -> None:
        by_size = groupby(sorted(point for point in points if point.cycles > 0), key=lambda point: point.bytes)
        merged = [Point(size, median(point.cycles for point in repeats)) for size, repeats in by_size]
        fitted = list(zip(merged, _rising_fit(point.cycles for point in merged), strict=True))
        noise = median([_ratio(point.cycles, fit) for point, fit in fitted] or [1])
        self._band = _BAND * noise**2
        kept = [(point, fit) for point, fit in fitted if _ratio(point.cycles, fit) <= LEAST_STEP * noise**2]
        self.points = [point for point, _ in kept]
        self.fit = [Point(point.bytes, fit) for point, fit in kept]

    def _width(self, stretch: range) -> float:
        return log2(self.fit[stretch[-1]].bytes / self.fit[stretch[0]].bytes)

    def _bands(self, within: range) -> Iterator[range]:
        """For each point, the longest stretch in one band that ends there."""
        first = within.start
        for last in within:
            while self.fit[last].cycles > self._band * self.fit[first].cycles:
                first += 1
            yield range(first, last + 1)

    def _is_flat(self, stretch: range) -> bool:
        width, rise = self._width(stretch), self.fit[stretch[-1]].cycles / self.fit[stretch[0]].cycles
        return width >= _LEAST_WIDTH and rise <= self._band**width

    def _flat_stretches(self, within: range) -> list[range]:
        widest = max(filter(self._is_flat, self._bands(within)), key=self._width, default=None)
        if widest is None:
            return []
        before, after = range(within.start, widest.start), range(widest.stop, within.stop)
        return [*self._flat_stretches(before), widest, *self._flat_stretches(after)]

    def plateaus(self) -> list[Plateau]:
        stretches = self._flat_stretches(range(len(self.points)))
        return _with_near_ones_joined([Plateau(tuple(self.points[at] for at in stretch)) for stretch in stretches])


def _with_near_ones_joined(plateaus: Sequence[Plateau]) -> list[Plateau]:
    """The nearest pair first, and by their medians, so that a slow ramp does not chain two levels together."""
    joined = list(plateaus)
    while steps := [later.cycles / earlier.cycles for earlier, later in pairwise(joined)]:
        if min(steps) >= LEAST_STEP:
            break
        at = steps.index(min(steps))
        joined[at : at + 2] = [joined[at].joined(joined[at + 1])]
    return joined
