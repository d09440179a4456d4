"""Plots of stalls. What was measured is solid, what was modelled is hollow, and each says which it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log2
from typing import Any, NamedTuple

from flyviz.analysis.distributions import Distribution
from flyviz.views import look
from flyviz.views.plots import INK, PAPER, Axes, Plot, rows_of

_BINS_AN_OCTAVE = 8
_THICKNESS = 0.38  # of a bar or a histogram, where rows are 1 apart


class Bar(NamedTuple):
    """In cycles; None where there is no such figure."""

    name: str
    colour: str
    measured: int | None
    measured_words: str
    modelled: int | None = None
    modelled_words: str = ""


class Spread(NamedTuple):
    name: str
    colour: str
    exact: Distribution | None
    at_most: Distribution | None
    modelled: int | None
    words: str


def _legend(axes: Axes, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """In plain ink, since a row's colour is its counter's."""
    for label, style in entries.items():
        (key,) = axes.plot([], [], label=label, color=INK, linestyle="", markersize=7)
        key.set(**style)
    axes.figure.legend(loc="outside lower right", ncols=len(entries), fontsize=8)


def _bar(axes: Axes, y: float, cycles: int, words: str, edge: str, face: str) -> None:
    drawn = axes.barh(y, cycles, _THICKNESS, color=face, edgecolor=edge, linewidth=0.8)
    axes.bar_label(drawn, [words], padding=4, fontsize=8)


def bars(rows: Sequence[Bar], title: str, axis: str) -> Plot:
    is_paired = any(row.measured is not None and row.modelled is not None for row in rows)
    apart = 0.21 if is_paired else 0
    with rows_of([row.name for row in rows], 0.4 if is_paired else 0.28, title, axis) as (figure, axes):
        for y, row in enumerate(rows):
            if row.measured is not None:
                _bar(axes, y - apart, row.measured, row.measured_words, row.colour, row.colour)
            if row.modelled is not None:
                _bar(axes, y + apart, row.modelled, row.modelled_words, row.colour, PAPER)
        longest = max(max(row.measured or 0, row.modelled or 0) for row in rows)
        longest_words = max(len(words) for row in rows for words in (row.measured_words, row.modelled_words))
        axes.set_xlim(0, longest / max(0.97 - longest_words / 90, 0.3))  # room for the words
        if is_paired:
            _legend(axes, {"measured": {"marker": "s"}, "modelled": {"marker": "s", "markerfacecolor": PAPER}})
    return figure


def _binned(distribution: Distribution) -> Counter[int]:
    """Bins are even on the log axis, on which 0 cycles stands at 1."""
    bins = Counter[int]()
    for cycles, times in distribution.histogram:
        bins[round(log2(max(cycles, 1)) * _BINS_AN_OCTAVE)] += times
    return bins


def _histogram(axes: Axes, y: float, bins: Mapping[int, int], scale: float, colour: str) -> None:
    """A rare value is still tall enough to see."""
    numbers = range(min(bins), max(bins) + 2)
    edges = [2 ** ((number - 0.5) / _BINS_AN_OCTAVE) for number in numbers]
    least = 0.04 / abs(scale)
    tops = [y + scale * max(bins[number], least) if number in bins else y for number in numbers[:-1]]
    axes.stairs(tops, edges, baseline=y, fill=True, color=colour, linewidth=0)


def _spread(axes: Axes, y: float, row: Spread, height: float) -> None:
    above, below = (_binned(part) if part else Counter[int]() for part in (row.exact, row.at_most))
    scale = height / max([*above.values(), *below.values()])
    if row.exact:
        _histogram(axes, y, above, -scale, row.colour)
        axes.plot([max(row.exact.p5, 1), max(row.exact.p95, 1)], [y, y], color=INK, linewidth=1)
        axes.plot(max(row.exact.median, 1), y, color=INK, marker="o", markersize=3.5)
    if row.at_most:
        _histogram(axes, y, below, scale, look.GREY)
    if row.modelled is not None:
        axes.plot(max(row.modelled, 1), y, color=INK, marker="D", markersize=6, markerfacecolor="none")


def spreads(rows: Sequence[Spread], title: str, axis: str, exact: str) -> Plot:
    """`exact` names the histograms above the rows' lines."""
    has_bounds = any(row.at_most for row in rows)
    with rows_of([row.name for row in rows], 0.46, title, axis) as (figure, axes):
        for y, row in enumerate(rows):
            axes.axhline(y, color=INK, alpha=0.15, linewidth=0.6)
            _spread(axes, y, row, 0.45 if has_bounds else 0.7)
            axes.text(1.01, y, row.words, transform=axes.get_yaxis_transform(), va="center", fontsize=8)
        axes.text(1.01, -0.6, "Median", transform=axes.get_yaxis_transform(), fontsize=8, fontweight="bold")
        axes.set_ylim(top=-0.9)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda cycles, _: "0–1" if cycles == 1 else f"{cycles:,.0f}")
        axes.set_xlim(max(axes.dataLim.x0 / 1.5, 0.8), axes.dataLim.x1 * 1.5)
        axes.grid(axis="x")
        entries: dict[str, dict[str, object]] = {exact: {"marker": "s", "color": rows[0].colour}}
        entries["median, and p5 to p95"] = {"marker": "o", "markersize": 3.5, "linestyle": "-", "linewidth": 1}
        if has_bounds:
            entries["below the line: only an upper bound"] = {"marker": "s", "color": look.GREY}
        if any(row.modelled is not None for row in rows):
            entries["modelled"] = {"marker": "D", "markersize": 6, "markerfacecolor": "none"}
        _legend(axes, entries)
    return figure
