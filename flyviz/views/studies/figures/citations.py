"""Figures that others have published, marked on the runs of the very product that they are for."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from flyviz.simulation.timing.published import FIGURES, Figure, figures_for
from flyviz.views.lettering import unbroken
from flyviz.views.plots import INK, PAPER, Axes, Key
from flyviz.views.studies.figures.runs import Run

_MARKERS: tuple[Any, ...] = ("x", "+", (5, 2, 0), "1", "2", "3", "4")  # of strokes, unlike any run's
_METHODS = list(dict.fromkeys(figure.source for figure in FIGURES))


class Citation(NamedTuple):
    figure: Figure
    x: float
    y: float
    colour: str = ""  # its run's, where its place alone does not tell products apart


def figures_of(run: Run, level: str) -> list[Figure]:
    return [figure for figure in figures_for(run.study.device) if figure.level == level]


def _numbers(figures: Sequence[Figure]) -> str:
    levels_by_product: dict[str, list[str]] = {}
    for figure in dict.fromkeys(figures):
        levels_by_product.setdefault(figure.product, []).append(unbroken(f"{figure.level}: {figure.cycles}"))
    products = (unbroken(f"{product} ") + ", ".join(levels) for product, levels in levels_by_product.items())
    return f"{'; '.join(products)} cycles"


def draw_citations(axes: Axes, citations: Sequence[Citation]) -> list[Key]:
    """Each method has a marker, and one key that gives its numbers for every product."""
    has_several_products = len({citation.figure.product for citation in citations}) > 1
    keys = []
    for method, marker in zip(_METHODS, cycle(_MARKERS)):
        marks = [citation for citation in citations if citation.figure.source == method]
        style = {"marker": marker, "color": INK, "markersize": 7, "linestyle": ""}
        origin = f"As published by {method}"
        for colour in dict.fromkeys(mark.colour for mark in marks):
            xs, ys = zip(*((mark.x, mark.y) for mark in marks if mark.colour == colour), strict=True)
            (line,) = axes.plot(xs, ys, label=origin, zorder=4, **style)
            if has_several_products and colour:  # the halo lifts it off a curve of the same colour
                line.set(color=colour, markeredgewidth=1.4, path_effects=[withStroke(linewidth=3, foreground=PAPER)])
        if marks:
            keys.append(Key(Line2D([], [], **style), f"{origin}\n{_numbers([mark.figure for mark in marks])}"))
    return keys
