"""A bar for each point, where a sweep is of names. Bars lie down, so that a name of any length has room."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from matplotlib.patches import Patch

from flyviz.simulation.timing.published import Figure
from flyviz.views import plots
from flyviz.views.lettering import width_of
from flyviz.views.plots import INK, POINTS_AN_INCH, SMALL, Axes, Key, Plot
from flyviz.views.studies.figures.citations import Citation, draw_citations, figures_of
from flyviz.views.studies.figures.runs import UNSTABLE, Reading, Run, unstable_keys
from flyviz.views.studies.figures.sweep_axis import SLOT, SweepAxis
from flyviz.views.studies.figures.ticks import number_in_words

_LEVELS = {"scalar load": "scalar", "LDS": "LDS"}
_PAD = 7  # points between a bar and its number, which clears a marker


def _letter(number: int) -> str:
    """A to Z, then AA."""
    rest, last = divmod(number, len(ascii_uppercase))
    return (_letter(rest - 1) if rest else "") + ascii_uppercase[last]


def _fill(run: Run) -> dict[str, Any]:
    colour = run.style["color"]
    if run.study.provenance == "modelled":
        return {"facecolor": "none", "edgecolor": colour, "hatch": "////", "linewidth": 0.8}
    return {"facecolor": colour, "edgecolor": colour, "linewidth": 0.8}


def _published(reading: Reading) -> list[Figure]:
    run, operation = reading.run, reading.row.get("operation")
    if operation == "vector load":  # it hits the nearest cache
        return figures_of(run, "L0") or figures_of(run, "L1")
    return figures_of(run, _LEVELS[operation]) if operation in _LEVELS else []


class Bars:
    spread = "Bars are medians, and whiskers span p5 to p95."

    def __init__(self, runs: Sequence[Run], readings: Sequence[Reading], axis: SweepAxis) -> None:
        self.runs, self.axis, self.height = runs, axis, axis.height
        self.bars = {place: readings[index] for index, place in axis.places.items()}
        self.marks: dict[float, list[float]] = {place: [] for place in self.bars}

    def draw(self, figure: Plot, value_title: str, published: bool) -> list[Key]:
        axes = figure.add_subplot()
        self.axis.draw(axes, value_title)
        keys = [self._draw_run(axes, run) for run in self.runs]
        if published:
            keys += self._cite(axes)
        return keys + unstable_keys(list(self.bars.values()))

    def _draw_run(self, axes: Axes, run: Run) -> Key:
        own = {place: reading for place, reading in self.bars.items() if reading.run is run}
        medians, lows, highs = ([reading.row[name] for reading in own.values()] for name in ("median", "p5", "p95"))
        axes.barh(list(own), medians, 0.8 * SLOT, label=run.label, **_fill(run))
        axes.hlines(list(own), lows, highs, color=INK, linewidth=0.9)
        if unstable := {place: reading.row["median"] for place, reading in own.items() if not reading.is_stable}:
            axes.plot(list(unstable.values()), list(unstable), **UNSTABLE)
        return Key(Patch(**_fill(run)), self._tag(run) + run.key_words())

    def _cite(self, axes: Axes) -> list[Key]:
        citations = []
        for place, reading in self.bars.items():
            for figure in _published(reading):
                citations.append(Citation(figure, figure.cycles, place))
                self.marks[place].append(figure.cycles)
        return draw_citations(axes, citations)

    def _tag(self, run: Run) -> str:
        return f"{_letter(run.number)}: " if len(self.runs) > 1 else ""

    def _words(self, room: float) -> dict[float, str]:
        """The title gives the runs' qualifiers where they are all alike, and the legend does where these do not fit."""
        short, full = {}, {}
        for place, (run, row) in self.bars.items():
            short[place] = self._tag(run) + number_in_words(row["median"])
            full[place] = f"{short[place]} ({', '.join(run.study.qualifiers)})"
        are_alike = len({run.study.qualifiers for run in self.runs}) == 1
        return short if are_alike or width_of("\n".join(full.values()), SMALL) > room else full

    def annotate(self, figure: Plot) -> None:
        """Puts each bar's number after it, and ends the axis where they all fit."""
        (axes,) = figure.axes
        plots.lay_out(figure)
        length = axes.bbox.width * POINTS_AN_INCH / figure.dpi - _PAD
        labels = self._words(0.55 * length)
        widths = {place: width_of(words, SMALL) + 2 * _PAD for place, words in labels.items()}
        ends = {place: max(reading.row["p95"], 0) for place, reading in self.bars.items()}

        left = min(0, *(1.05 * reading.row["p5"] for reading in self.bars.values()))
        span = 1.0
        for place, end in ends.items():
            share = max(1 - (widths[place] - _PAD) / length, 0.05)
            span = max(span, (max([end, *self.marks[place]]) - left) / share)
        axes.set_xlim(left, left + span)

        for place, end in ends.items():
            start = _past(end, self.marks[place], widths[place] * span / length)
            text = axes.annotate(labels[place], (start, place), (_PAD, 0), textcoords="offset points")
            text.set(verticalalignment="center", fontsize=SMALL.size, in_layout=False)


def _past(end: float, marks: Sequence[float], room: float) -> float:
    """A number stays by its bar, unless a mark is in the way."""
    for mark in sorted(marks):
        if end < mark < end + room:
            end = mark
    return end
