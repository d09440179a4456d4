"""The plateaus of a working-set sweep, on its figure."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.transforms import Bbox

from flyviz.bench.results.levels import Level
from flyviz.simulation.timing.published import Figure
from flyviz.views import look, plots
from flyviz.views.lettering import unbroken
from flyviz.views.plots import SMALL, Axes, Key, Plot
from flyviz.views.studies.figures.citations import Citation, draw_citations, figures_of
from flyviz.views.studies.figures.runs import Run

_OFFSETS = (7, -14, 17, -24)  # points above a plateau at which its words may stand, best first
_LARGEST_BUFFERS = 8  # the ratio of the last size to the first, among those that stand for DRAM's published figures


def _words(level: Level) -> str:
    return f"{level.name}: {level.cycles:.0f}"


def _along(level: Level, share: float) -> float:
    """The size that far along it, on a log axis."""
    return float(level.first_bytes ** (1 - share) * level.last_bytes**share)


def _cited_stretch(level: Level) -> Level:
    """DRAM's figures are taken at the largest buffers, past the TLB's step."""
    if level.name != "DRAM":
        return level
    return replace(level, first_bytes=max(level.first_bytes, level.last_bytes // _LARGEST_BUFFERS))


def in_words(run: Run) -> str:
    levels = run.study.levels
    return f"{', '.join(unbroken(_words(level)) for level in levels)} cycles" if levels else ""


def cite(axes: Axes, runs: Sequence[Run]) -> list[Key]:
    """Each published figure once, on the first run that has its plateau, and a measured one if there is one."""
    citations: dict[Figure, Citation] = {}
    for run in sorted(runs, key=lambda run: run.study.provenance != "measured"):
        for level in run.study.levels:
            figures = figures_of(run, level.name)
            for number, figure in enumerate(figures, 1):
                size = _along(_cited_stretch(level), number / (len(figures) + 1))
                citations.setdefault(figure, Citation(figure, size, figure.cycles, run.style["color"]))
    return draw_citations(axes, list(citations.values()))


def _is_clear(box: Bbox, axes: Axes, taken: Sequence[Bbox]) -> bool:
    is_inside = axes.bbox.contains(box.x0, box.y0) and axes.bbox.contains(box.x1, box.y1)
    curve = axes.transData.transform_path(axes.lines[0].get_path())
    return is_inside and not box.padded(2).count_overlaps(taken) and not curve.intersects_bbox(box, filled=False)


def _marks(axes: Axes) -> list[Bbox]:
    places = [place for line in axes.lines for place in axes.transData.transform(line.get_xydata())]
    return [Bbox([place, place]).padded(3) for place in places]


def annotate(figure: Plot, run: Run) -> None:
    """Words that find no clear place are left to the legend, which has them all."""
    levels = run.study.levels
    if not levels:
        return
    (axes,) = figure.axes
    axes.autoscale_view(scaley=False)
    plots.lay_out(figure)
    taken = _marks(axes)
    for level in levels:
        text = axes.annotate(_words(level), (_along(level, 0.5), level.cycles), (0, 0), textcoords="offset points")
        text.set(fontsize=SMALL.size, fontweight="bold", in_layout=False)
        for offset, side in ((offset, side) for offset in _OFFSETS for side in ("center", "right", "left")):
            text.set(y=offset, horizontalalignment=side)
            if _is_clear(box := text.get_window_extent(), axes, taken):
                taken.append(box)
                break
        else:
            text.remove()
    for level in levels[:-1]:
        axes.axvline(level.last_bytes, color=look.GREY, linewidth=0.7, linestyle=":", zorder=1)
