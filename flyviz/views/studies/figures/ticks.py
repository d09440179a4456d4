"""Ticks that stay apart at any size of figure, and the words for numbers."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from flyviz.bench.experiments.sweeps import UNITS
from flyviz.views.lettering import width_of
from flyviz.views.plots import POINTS_AN_INCH, SMALL

_GAP = 7  # points between labels


def number_in_words(number: float) -> str:
    return f"{number:,.1f}".removesuffix(".0").replace("-", "−")


def size_in_words(size: float) -> str:
    """Never rounded, so that two sizes never read alike."""
    for unit, scale in UNITS.items():
        if size >= scale and 2 * size % scale == 0:
            return f"{number_in_words(size / scale)} {unit}iB"
    return f"{number_in_words(size)} B"


class _Spaced(Locator):
    """Every nth of the candidates in view, for the least n that keeps their labels apart."""

    def __init__(self, axis: Axis, words: Callable[[float], str], candidates: Sequence[float] | None) -> None:
        self._axis, self._words, self._candidates = axis, words, candidates

    def _points_along(self, ticks: Sequence[float]) -> list[float]:
        axes = self._axis.axes
        places = axes.transData.transform([(tick, tick) for tick in ticks])
        pixels = places[:, 0] if isinstance(self._axis, XAxis) else places[:, 1]
        return list(pixels * POINTS_AN_INCH / axes.figure.dpi)

    def __call__(self) -> list[float]:
        low, high = sorted(self._axis.get_view_interval())
        round_numbers = MaxNLocator(9, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        ticks = [tick for tick in self._candidates or round_numbers.tick_values(low, high) if low <= tick <= high]
        if len(ticks) < 2:
            return ticks
        room = SMALL.size
        if isinstance(self._axis, XAxis):
            room = max(width_of(self._words(tick), SMALL) for tick in ticks)
        places, step = self._points_along(ticks), 1
        while any(abs(after - before) < room + _GAP for before, after in pairwise(places[::step])):
            step += 1
        first = ticks.index(0) % step if 0 in ticks and not self._candidates else 0
        return ticks[first::step]


def set_ticks(
    axis: Axis, words: Callable[[float], str] = number_in_words, candidates: Sequence[float] | None = None
) -> None:
    """At as many of the candidates as fit; by default, at round whole numbers."""
    axis.set_major_locator(_Spaced(axis, words, candidates))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda tick, _: words(tick + 0)))
    axis.set_tick_params(labelsize=SMALL.size)
