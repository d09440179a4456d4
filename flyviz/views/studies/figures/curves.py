"""A curve for each series of each run, where a sweep is of numbers."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from flyviz.bench.results.statistics import vanishing_point
from flyviz.views.lettering import fitted
from flyviz.views.plots import BODY, MARKERS, POINTS_AN_INCH, SMALL, Axes, Key, Plot
from flyviz.views.studies.figures import plateaus
from flyviz.views.studies.figures.runs import UNSTABLE, Reading, Row, Run, unstable_keys
from flyviz.views.studies.figures.sweep_axis import SweepAxis

_MAX_MARKERS = 40  # on a curve; a denser one has them at even distances
_MARKER_GAP = 0.04  # of the axes' diagonal
_PANEL_WIDTH, _PANEL_HEIGHT = 2.2, 1.7  # inches


class _Curve(NamedTuple):
    run: Run
    series: str
    readings: list[Reading]

    @property
    def rows(self) -> list[Row]:
        return [reading.row for reading in self.readings]


class Curves:
    """Several runs with several series would be a tangle, so there each series has a panel."""

    spread = "Points are medians, and bands span p5 to p95."

    def __init__(self, runs: Sequence[Run], readings: Sequence[Reading], axis: SweepAxis) -> None:
        self.runs, self.axis = runs, axis
        self.curves = []
        for series, members in axis.series.items():
            for run in runs:
                if own := [readings[index] for index in members if readings[index].run is run]:
                    self.curves.append(_Curve(run, series, own))
        has_series = any(len(self._curves_of(run)) > 1 for run in runs)
        self.has_panels = has_series and len(runs) > 1
        self.marks_series = has_series and len(runs) == 1

        panels = len(axis.series) if self.has_panels else 1
        self.rows = ceil(panels / max(int(axis.width / _PANEL_WIDTH), 1))
        self.columns = ceil(panels / self.rows)
        self.titles = {series: self._in_a_panel(series) for series in axis.series}
        self.height = axis.height
        if self.has_panels:
            lines = max(len(title.split("\n")) for title in self.titles.values())
            self.height = max(0.85 * axis.height, self.rows * (_PANEL_HEIGHT + 0.14 * lines) + 0.3)

    def _curves_of(self, run: Run) -> list[_Curve]:
        return [curve for curve in self.curves if curve.run is run]

    def _in_a_panel(self, words: str) -> str:
        return fitted(words, ((self.axis.width - 0.8) / self.columns - 0.2) * POINTS_AN_INCH, SMALL)

    def draw(self, figure: Plot, value_title: str, published: bool) -> list[Key]:
        if self.has_panels:
            panels = self._panels(figure, value_title)
        else:
            panels = dict.fromkeys(self.axis.series, figure.add_subplot())
            self.axis.draw(figure.axes[0], value_title)
        for curve in self.curves:
            self._draw_curve(panels[curve.series], curve)

        keys = [key for run in self.runs for key in self._keys(run)]
        if published:
            keys += plateaus.cite(figure.axes[0], self.runs)
        _start_from_zero(figure.axes[0], [row for curve in self.curves for row in curve.rows])
        return keys + unstable_keys([reading for curve in self.curves for reading in curve.readings])

    def _panels(self, figure: Plot, value_title: str) -> dict[str, Axes]:
        grid = figure.add_gridspec(self.rows, self.columns)
        panels = {}
        for number, (series, title) in enumerate(self.titles.items()):
            first = figure.axes[0] if number else None
            axes = panels[series] = figure.add_subplot(grid[number], sharex=first, sharey=first)
            axes.set_title(title, fontsize=SMALL.size)
            if number % self.columns:
                axes.tick_params(labelleft=False)
            else:
                axes.set_ylabel(fitted(value_title, (self.height / self.rows - 0.8) * POINTS_AN_INCH, BODY))
            if number + self.columns >= len(self.titles):
                axes.set_xlabel(self._in_a_panel(self.axis.title), fontsize=SMALL.size)
            self.axis.draw_ticks(axes)
        return panels

    def _style(self, curve: _Curve) -> dict[str, Any]:
        if self.marks_series:
            return curve.run.style | {"marker": MARKERS[list(self.axis.series).index(curve.series)], "markersize": 5}
        return curve.run.style

    def _draw_curve(self, axes: Axes, curve: _Curve) -> None:
        style, rows = self._style(curve), curve.rows
        xs, medians, lows, highs = ([row[name] for row in rows] for name in (self.axis.name, "median", "p5", "p95"))
        label = ", ".join(filter(None, [curve.run.label, curve.series]))
        if len(xs) > _MAX_MARKERS:
            style = style | {"markevery": (_MARKER_GAP * curve.run.number / len(self.runs), _MARKER_GAP)}
        axes.plot(xs, medians, label=label, **style)
        if xs[0] == xs[-1]:  # a band would have no width
            axes.vlines(xs, lows, highs, color=style["color"], alpha=0.3, linewidth=4)
        else:
            axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.16, linewidth=0)
        if unstable := [reading.row for reading in curve.readings if not reading.is_stable]:
            axes.plot([row[self.axis.name] for row in unstable], [row["median"] for row in unstable], **UNSTABLE)
        if (work := self._hidden_from(curve)) is not None:
            axes.axvline(work, ymax=0.12, color=style["color"], linestyle=":", linewidth=1.2)

    def _hidden_from(self, curve: _Curve) -> int | None:
        is_hiding = curve.run.study.name == "hiding" and self.axis.name == "work"
        return vanishing_point(curve.rows) if is_hiding else None

    def _about(self, curve: _Curve) -> str:
        work = self._hidden_from(curve)
        if work is None:
            return "" if self.has_panels else curve.series
        return ": ".join(filter(None, [curve.series, f"hidden from {work} instructions"]))

    def _keys(self, run: Run) -> list[Key]:
        curves = self._curves_of(run)
        if self.marks_series:
            unmarked: dict[str, Any] = run.style | {"marker": ""}
            heading = Key(Line2D([], [], **unmarked), run.key_words())
            return [heading, *(Key(Line2D([], [], **self._style(curve)), self._about(curve)) for curve in curves)]
        words = run.key_words(*map(self._about, curves), plateaus.in_words(run))
        return [Key(Line2D([], [], **run.style), words)]

    def annotate(self, figure: Plot) -> None:
        if len(self.runs) == 1:  # among several, a number would stand on another run's curve
            plateaus.annotate(figure, self.runs[0])


def _start_from_zero(axes: Axes, rows: Sequence[Row]) -> None:
    """It holds every median and published mark, but a wild p95 may not flatten the curves."""
    highest = max(max(row["median"] for row in rows), 1)
    top = max(min(max(row["p95"] for row in rows), 2 * highest), highest)
    top = max(top, *(np.max(line.get_ydata()) for line in axes.lines))
    lowest = min(row["median"] for row in rows)
    bottom = lowest - 0.04 * (top - lowest)
    axes.set_ylim(min(bottom, 0), top + 0.12 * (top - min(lowest, 0)))
