"""The difference between two runs, with its confidence interval at each point."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from flyviz.bench.results.comparison import Comparison, Difference
from flyviz.bench.results.names import labels
from flyviz.views import plots
from flyviz.views.studies.figures.sweep_axis import SweepAxis

_DODGE = 2.5  # points between the series, whose intervals would otherwise hide one another
_READING = "Bars are 95% confidence intervals. A mark is filled where its interval leaves out zero."


def _series(figure: plots.Plot, axis: SweepAxis, differences: Mapping[int, Difference], number: int) -> Line2D:
    """Returns a handle for the legend."""
    (axes,) = figure.axes
    style: dict[str, Any] = {**plots.run_style(number, "measured"), "markersize": 4.5, "linestyle": "none"}
    shift = _DODGE * (number - (len(axis.series) - 1) / 2)
    dodged = offset_copy(axes.transData, figure, x=shift, units="points")
    bounded = {index: one for index, one in differences.items() if one.within_noise is not None}
    places = [axis.places[index] for index in bounded]
    lows, highs = [one.low for one in bounded.values()], [one.high for one in bounded.values()]
    bars: Any = axes.hlines if axis.is_named else axes.vlines
    marks = [bars(places, lows, highs, color=style["color"], linewidth=1.3)]
    for differs, fill in ((True, style["color"]), (False, plots.PAPER)):
        members = [index for index, one in differences.items() if (one.within_noise is False) == differs]
        xy = axis.xy([axis.places[index] for index in members], [differences[index].cycles for index in members])
        marks += axes.plot(*xy, markerfacecolor=fill, zorder=3, **style)
    for mark in marks:
        mark.set_transform(dodged)  # only now, as the axes take their limits from what is drawn in their own
    return Line2D([], [], **style)


def differences_figure(comparison: Comparison, notes: Sequence[str]) -> plots.Plot:
    points = [difference.point or {"runs": "the only point"} for difference in comparison.differences]
    axis = SweepAxis(points[0], points, plots.PAGE_WIDTH)
    first, second = labels([comparison.first, comparison.second])
    with plots.figure(axis.width, axis.height) as figure:
        axes = figure.add_subplot()
        draw_zero = axes.axvline if axis.is_named else axes.axhline
        draw_zero(0, color=plots.INK, linewidth=0.8)
        keys = []
        for number, (words, members) in enumerate(axis.series.items()):
            handle = _series(figure, axis, {index: comparison.differences[index] for index in members}, number)
            if words:
                keys.append(plots.Key(handle, words))
        axis.draw(axes, "Change in the median (cycles)")
        title = f"{comparison.first.name}: the change from {first} to {second}"
        plots.caption(figure, title, keys, [" ".join([_READING, *axis.notes]), *notes])
    return figure
