"""Figures that others have published, marked on the runs of the very product that they are for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from flyviz.simulation.timing.published import FIGURES, Figure, figures_for
from flyviz.views.lettering import unbroken
from flyviz.views.plots import INK, Axes, Key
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


def draw_citations(axes: Axes, citations: Sequence[Citation]) -> list[Key]:
    """Each method has a marker, and for each product a key that gives its numbers."""
    by_origin: dict[tuple[str, str], list[Citation]] = {}
    for citation in citations:
        by_origin.setdefault((citation.figure.product, citation.figure.source), []).append(citation)
    keys = []
    for (product, method), marks in by_origin.items():
        marker = _MARKERS[_METHODS.index(method) % len(_MARKERS)]
        style = {"marker": marker, "color": INK, "markersize": 7, "linestyle": ""}
        if len({product for product, _ in by_origin}) > 1 and marks[0].colour:
            style |= {"color": marks[0].colour, "path_effects": [withStroke(linewidth=2.4, foreground=INK)]}
        origin = f"{product}, published: {method}"
        axes.plot([mark.x for mark in marks], [mark.y for mark in marks], label=origin, zorder=4, **style)
        numbers = dict.fromkeys(unbroken(f"{mark.figure.level}: {mark.figure.cycles}") for mark in marks)
        keys.append(Key(Line2D([], [], **style), f"{origin}\n{', '.join(numbers)} cycles"))
    return keys
