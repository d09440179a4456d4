"""A sweep as one axis of a figure: numbers run along the bottom, and names down the side.

    axis = SweepAxis(study.parameters, points, plots.PAGE_WIDTH)
    with plots.figure(axis.width, axis.height) as figure:
        axes = figure.add_subplot()
        axis.draw(axes, "Difference (cycles)")
        for words, members in axis.series.items():
            axes.plot(*axis.xy([axis.places[n] for n in members], [values[n] for n in members]), ...)
        plots.caption(figure, title, keys, axis.notes)

Where `axis.is_named`, values run along x (so `xerr` and `axvline`), and points are not to be joined by lines.
"""

from collections.abc import Iterable, Sequence
from math import ceil, floor, log2
from typing import Any, TypeVar

from flyviz.views.lettering import fitted
from flyviz.views.plots import BODY, MARKERS, POINTS_AN_INCH, SMALL, Axes
from flyviz.views.studies.figures.ticks import number_in_words, set_ticks, size_in_words
from flyviz.views.studies.figures.wording import SIZES, Point, points_in_words

T = TypeVar("T")
SLOT = 12.0  # points down the side for one bar, which are also the units of that axis
_LINE = 1.25 * SMALL.size
_BETWEEN_NAMES = 8.0
_MAX_SLOTS = 200
_MAX_SERIES = len(MARKERS)
_FEW = 4  # values of a number, which can still be told beside each name
_TITLES = {
    "bytes": "Buffer size",
    "count": "Count: loads left in flight",
    "loads": "Loads issued before the wait",
    "work": "Instructions before the wait",
    "stride": "Stride between lanes",
    "width": "Read by each lane",
}


def _along(values: dict[str, set[Any]]) -> str:
    """The first parameter, unless another one is the real sweep."""
    first = next(iter(values))
    numeric = [name for name in values if not _are_names(values[name])]
    longest = max(numeric, key=lambda name: len(values[name]), default=first)
    if _are_names(values[first]):
        is_swept = len(values[longest]) > _FEW and len(values[first]) <= _MAX_SERIES
    else:
        is_swept = len(values[first]) == 1 and len(values[longest]) > 1
    return longest if is_swept else first


def _are_names(values: Iterable[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def _grouped(words: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        groups.setdefault(word, []).append(index)
    return groups


class SweepAxis:
    """Where each of `points` stands in a figure `width` inches wide. Points are known by their index.

    Among names every point has a slot of its own, so points with the same parameters stand one under another.
    """

    def __init__(self, parameters: Iterable[str], points: Sequence[Point], width: float) -> None:
        values = {name: {point[name] for point in points} for name in parameters}
        self.name = _along(values)
        self.is_named = _are_names(values[self.name])
        self.width = width
        self.height = min(1.4 + 0.25 * width, 4.5)
        self.places: dict[int, float] = {}
        self.series: dict[str, list[int]] = {}  # by the other parameters that vary, each in the axis's order
        self.notes: list[str] = []  # the parameters that do not vary, and what was left out
        self._names: dict[float, str] = {}
        self._depth = 0.0

        varied = [name for name in values if name != self.name and len(values[name]) > 1]
        if self.is_named:
            self._place_names([self.name, *varied], points)
        else:
            self._place_numbers(varied, points)
        if fixed := [name for name in values if name not in (self.name, *varied)]:
            self.notes.append(f"At every point: {points_in_words(fixed, points[:1])[0]}.")
        if len(self.places) < len(points):
            self.notes.append(f"Only {len(self.places):,} of {len(points):,} points fit here. The table has them all.")

    def _place_numbers(self, varied: Sequence[str], points: Sequence[Point]) -> None:
        series = list(_grouped(points_in_words(varied, points)).items())
        if not _are_names(points[0][name] for name in varied):
            series.sort(key=lambda group: [points[group[1][0]][name] for name in varied])
        for words, members in series[:_MAX_SERIES]:
            self.places |= {index: points[index][self.name] for index in members}
            self.series[words] = sorted(members, key=self.places.__getitem__)

    def _place_names(self, names: Sequence[str], points: Sequence[Point]) -> None:
        first_seen = dict.fromkeys(point[self.name] for point in points)
        rank = {value: number for number, value in enumerate(first_seen)}
        order = sorted(
            range(len(points)),
            key=lambda index: (rank[points[index][self.name]], *(points[index][name] for name in names[1:])),
        )[:_MAX_SLOTS]
        for words, members in _grouped(points_in_words(names, [points[index] for index in order])).items():
            label = fitted(words, 0.42 * self.width * POINTS_AN_INCH, SMALL, indent=3)
            depth = max(SLOT * len(members), _LINE * len(label.split("\n"))) + _BETWEEN_NAMES
            middle = self._depth + depth / 2
            self._names[middle] = label
            for slot, member in enumerate(members):
                self.places[order[member]] = middle + SLOT * (slot - (len(members) - 1) / 2)
            self._depth += depth
        self.series[""] = order
        self.height = self._depth / POINTS_AN_INCH + 0.7

    def xy(self, place: T, value: T) -> tuple[T, T]:
        return (value, place) if self.is_named else (place, value)

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name)

    def draw(self, axes: Axes, value_title: str) -> None:
        """Gives both axes their scales, ticks and titles."""
        self.draw_ticks(axes)
        if self.is_named:
            axes.set_xlabel(fitted(value_title, 0.5 * self.width * POINTS_AN_INCH, BODY))
        else:
            axes.set_xlabel(fitted(self.title, 0.75 * self.width * POINTS_AN_INCH, BODY))
            axes.set_ylabel(fitted(value_title, (self.height - 0.6) * POINTS_AN_INCH, BODY))

    def draw_ticks(self, axes: Axes) -> None:
        if self.is_named:
            axes.set_yticks(list(self._names), list(self._names.values()), fontsize=SMALL.size, multialignment="left")
            axes.tick_params(axis="y", length=0)
            axes.set_ylim(self._depth, 0)
            set_ticks(axes.xaxis)
        else:
            self._scale(axes)
            set_ticks(axes.yaxis)
        axes.grid(axis="x" if self.is_named else "y")

    def _scale(self, axes: Axes) -> None:
        values = sorted(set(self.places.values()))
        words = size_in_words if self.name in SIZES else number_in_words
        least = next((value for value in values if value > 0), 0)
        if self.name in SIZES and 0 < 4 * least <= values[-1]:
            powers = [2.0**power for power in range(ceil(log2(least)), floor(log2(values[-1])) + 1)]
            if values[0] > 0:
                axes.set_xscale("log", base=2)
            else:  # a stride of 0 stands one doubling to the left of the next
                axes.set_xscale("symlog", base=2, linthresh=least, linscale=0.5)
                powers.insert(0, 0)
            set_ticks(axes.xaxis, words, powers)
        elif self.name in SIZES or len(values) <= _FEW:
            set_ticks(axes.xaxis, words, values)
        else:
            set_ticks(axes.xaxis)
