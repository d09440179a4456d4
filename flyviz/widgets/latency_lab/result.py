"""The overlay or the comparison: on the page, and as a file."""

import io
from dataclasses import replace
from html import escape
from typing import NamedTuple

from flyviz.bench.results.comparison import Comparison
from flyviz.bench.results.names import as_file_name
from flyviz.bench.results.study import Study
from flyviz.findings import FlyvizError, unknown_name
from flyviz.views import look
from flyviz.views.studies.comparisons import comparison_html
from flyviz.views.studies.tables import numbers
from flyviz.widgets.base import Download
from flyviz.widgets.latency_lab.state import LabState

FIGURE_FORMATS = ("pdf", "svg", "png")


class Plotted(NamedTuple):
    plot: str = ""
    numbers: str = ""
    comparison: Comparison | None = None


def _drawn_studies(state: LabState) -> list[Study]:
    """Each keeps the name that it has in the table, whichever others are hidden."""
    return [replace(state.runs[number].study, run_name=state.names[number]) for number in state.drawn]


def plotted(state: LabState) -> Plotted:
    studies = _drawn_studies(state)
    if not studies:
        return Plotted()
    first, *others = studies
    last = studies[-1]
    kernel = look.folded(f"The kernel of {last.run_name}, at its first point", f"<pre>{escape(last.kernels[0])}</pre>")
    if state.is_comparing:
        comparison = first.compare(last)
        return Plotted(comparison_html(comparison), numbers(*studies) + kernel, comparison)
    return Plotted(first.plot(*others).html(), numbers(*studies) + kernel)


def _figure_stem(state: LabState) -> str:
    studies = _drawn_studies(state)
    names = [study.run_name for study in studies]
    runs = " minus ".join(reversed(names)) if state.is_comparing else " and ".join(names)
    qualifiers = dict.fromkeys(word for study in studies for word in study.qualifiers)
    return "-".join([as_file_name(f"{state.study} {runs}"), *qualifiers])


def figure_file(state: LabState, kind: str) -> Download:
    if kind not in FIGURE_FORMATS:
        raise unknown_name("format", kind, FIGURE_FORMATS)
    if not state.drawn:
        raise FlyvizError("There is no figure to export: no run is shown.")
    first, *others = _drawn_studies(state)
    figure = first.compare(*others).plot() if state.is_comparing else first.plot(*others)
    figure.savefig(content := io.BytesIO(), format=kind)
    return Download(f"{_figure_stem(state)}.{kind}", content.getvalue())


def run_file(state: LabState, number: int, kind: str) -> Download:
    study = state.runs[number].study
    text = study.to_csv() if kind == "csv" else study.to_json()
    return Download(f"{state.file_stems[number]}.{kind}", text.encode())
