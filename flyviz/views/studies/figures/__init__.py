"""The figure of a study's runs. Importing this registers it, and does not load matplotlib."""

from typing import Any

from flyviz.bench.results.study import Study
from flyviz.findings import FlyvizError, listed
from flyviz.shown import as_plot

_NARROWEST, _WIDEST = 3, 20  # inches


def _kind(study: Study) -> tuple[str, dict[str, bool]]:
    return study.name, {name: isinstance(study.rows[0][name], str) for name in study.parameters}


@as_plot.register
def _(study: Study, *others: Study, published: bool = True, width: float = 7.0) -> Any:
    from flyviz.views.studies.figures.overlay import overlay  # matplotlib takes half a second to load

    studies = [study, *others]
    if not all(isinstance(other, Study) for other in others):
        raise FlyvizError("Only studies can be laid over a study's plot; open saved ones with load_study.")
    if not all(run.rows for run in studies):
        raise FlyvizError("A run with no points cannot be plotted.")
    if any(_kind(other) != _kind(study) for other in others):
        kinds = dict.fromkeys(f"{run.name} (by {listed(run.parameters)})" for run in studies)
        raise FlyvizError(f"Only runs of one study can share a plot, and these are {listed(kinds)}.")
    if not (isinstance(width, int | float) and _NARROWEST <= width <= _WIDEST):
        raise FlyvizError(f"A figure's width is {_NARROWEST} to {_WIDEST} inches, not {width!r}.")
    return overlay(studies, published, width)
