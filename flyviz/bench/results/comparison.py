"""How two runs of a study differ, point by point, and whether that is more than their noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from flyviz.bench.results.intervals import Interval, median_interval, split_by_launch
from flyviz.findings import FlyvizError, listed
from flyviz.shown import Shown, as_plot

if TYPE_CHECKING:
    from flyviz.bench.results.study import Study

Point = tuple[Any, ...]
Launches = list[list[float]]


@dataclass(frozen=True)
class Difference:
    """In cycles. `low` and `high` bound its 95% confidence interval, and are None with too few samples for one."""

    point: dict[str, Any]
    first: float  # the first run's median
    second: float
    cycles: float  # the second less the first
    low: float | None
    high: float | None

    @property
    def within_noise(self) -> bool | None:
        if self.low is None or self.high is None:
            return None
        return self.low <= 0 <= self.high


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    first: "Study"
    second: "Study"
    differences: tuple[Difference, ...]
    contrasts: dict[str, tuple[Any, Any]]  # parameters that each run holds at a value of its own
    unmatched: tuple[int, int]  # how many points only the first has, and only the second

    def plot(self) -> Any:
        """A matplotlib figure of each difference and its interval."""
        return as_plot(self)


def _contrasts(first: "Study", second: "Study") -> dict[str, tuple[Any, Any]]:
    """One sequence against another, say, or a small buffer against a large one."""
    contrasts = {}
    for name in first.parameters:
        ours, theirs = (_values(study, name) for study in (first, second))
        if len(ours) == len(theirs) == 1 and ours != theirs:
            contrasts[name] = (ours[0], theirs[0])
    return contrasts


def _values(study: "Study", name: str) -> list[Any]:
    """Those that it set out to take, since a run that stopped after one point did not hold the sweep fixed."""
    planned = study.parameters[name]
    return planned if not study.complete else list(dict.fromkeys(row[name] for row in study.rows))


def _launches_by_point(study: "Study", names: Sequence[str]) -> Mapping[Point, Launches]:
    """A point that was taken twice has the launches of both."""
    points: dict[Point, Launches] = {}
    for row, samples in study.sampled_rows():
        point = tuple(row[name] for name in names)
        points.setdefault(point, []).extend(split_by_launch(samples, row.get("launches")))
    return points


def _difference(point: dict[str, Any], first: Interval, second: Interval) -> Difference:
    """The two intervals are combined side by side (Zou and Donner's MOVER), as a latency's noise is lopsided."""
    cycles = second.median - first.median
    below, above = math.hypot(second.below, first.above), math.hypot(second.above, first.below)
    if math.isinf(below + above):
        return Difference(point, first.median, second.median, cycles, None, None)
    return Difference(point, first.median, second.median, cycles, cycles - below, cycles + above)


def compare(first: "Study", second: "Study") -> Comparison:
    if first.name != second.name or first.parameters.keys() != second.parameters.keys():
        raise FlyvizError(f"Only runs of one study can be compared, and these are {first.name} and {second.name}.")
    contrasts = _contrasts(first, second)
    names = [name for name in first.parameters if name not in contrasts]
    ours, theirs = _launches_by_point(first, names), _launches_by_point(second, names)
    differences = tuple(
        _difference(dict(zip(names, point, strict=True)), median_interval(launches), median_interval(theirs[point]))
        for point, launches in ours.items()
        if point in theirs
    )
    if not differences:
        raise FlyvizError(f"The two runs share no point: run both with the same {listed(names)}.")
    unmatched = len(ours) - len(differences), len(theirs) - len(differences)
    return Comparison(first, second, differences, contrasts, unmatched)
