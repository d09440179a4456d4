"""Figures that others have published, marked on the runs of the very product that they are for."""

from typing import NamedTuple

from matplotlib.lines import Line2D

from flyviz.simulation.timing.published import Figure, figures_for
from flyviz.views.plots import INK, Axes, Key
from flyviz.views.studies.figures.runs import Run, unbroken

_MARKERS = "x+1234"


class Citation(NamedTuple):
    figure: Figure
    x: float
    y: float


def figures_of(run: Run, level: str) -> list[Figure]:
    return [figure for figure in figures_for(run.study.device) if figure.level == level]


def draw_citations(axes: Axes, citations: list[Citation]) -> list[Key]:
    """Each product and method has a marker, and a key that gives its numbers."""
    by_origin: dict[str, list[Citation]] = {}
    for citation in citations:
        by_origin.setdefault(f"{citation.figure.product}, published: {citation.figure.source}", []).append(citation)
    keys = []
    for number, (origin, own) in enumerate(by_origin.items()):
        style = {"marker": _MARKERS[number % len(_MARKERS)], "color": INK, "markersize": 7, "linestyle": ""}
        axes.plot([mark.x for mark in own], [mark.y for mark in own], label=origin, zorder=4, **style)
        numbers = dict.fromkeys(unbroken(f"{mark.figure.level}: {mark.figure.cycles}") for mark in own)
        keys.append(Key(Line2D([], [], **style), f"{origin}\n{', '.join(numbers)} cycles"))
    return keys
