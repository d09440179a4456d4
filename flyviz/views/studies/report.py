"""One page for any number of surveys: the machines, each study's overlay and differences, and the method."""

from dataclasses import replace
from html import escape
from pathlib import Path

from flyviz.bench.experiments.studies import EXPERIMENTS
from flyviz.bench.results.names import labels, run_names
from flyviz.bench.results.study import Study
from flyviz.bench.results.surveys import Surveys
from flyviz.findings import FlyvizError
from flyviz.views import look
from flyviz.views.studies.comparisons import comparison_table, summary
from flyviz.views.studies.machines import machines, machines_html
from flyviz.views.studies.tables import numbers

TITLE = "Wait latency on AMD GPUs"
_RUNS_A_FIGURE = 6


def _overlays(runs: list[Study]) -> str:
    """Past what one figure can tell apart, the runs are shared evenly among several."""
    count = -(-len(runs) // _RUNS_A_FIGURE)
    size = -(-len(runs) // count)
    groups = (runs[start : start + size] for start in range(0, len(runs), size))
    return "".join(first.plot(*others).html() for first, *others in groups)


def _difference(reference: Study, run: Study) -> str:
    try:
        comparison = reference.compare(run)
    except FlyvizError as cause:
        return f"<p>{escape(run.run_name)}: {escape(str(cause))}</p>"
    return look.folded(summary(comparison), comparison_table(comparison))


def _doubts(runs: list[Study]) -> str:
    doubts = []
    for run, label in zip(runs, labels(runs), strict=True):
        if run.drift:
            doubts.append(look.message("warning", escape(f"{label}: {run.drift.sentence}")))
        doubts += (look.message("warning", look.prose(f"{label}: {caution}")) for caution in run.cautions)
        if run.provenance == "measured" and "order" not in run.rows[0]:
            doubts.append(look.message("note", escape(f"{label} does not record a warmed clock or a shuffled order.")))
    return "".join(doubts)


def _section(number: int, given: list[Study]) -> str:
    runs = [replace(run, run_name=name) for run, name in zip(given, run_names(given), strict=True)]
    parts = [f'<h2 id="study-{number}">{escape(runs[0].name)}</h2>', _overlays(runs), _doubts(runs)]
    if len(runs) > 1:
        parts += ["<h3>Differences</h3>", *(_difference(runs[0], run) for run in runs[1:])]
    kernel = f"<pre>{escape(runs[0].kernels[0])}</pre>"
    parts += ["<h3>Data</h3>", numbers(*runs), look.folded(f"The first kernel of {runs[0].label}", kernel)]
    return "".join(parts)


def _by_study(runs: list[Study]) -> list[list[Study]]:
    """In the manual's order. A name's runs share a section only if they share their x axis too."""
    order = {name: place for place, name in enumerate(EXPERIMENTS)}
    groups: dict[tuple[str, str], list[Study]] = {}
    for run in sorted(runs, key=lambda run: order.get(run.name, len(order))):
        groups.setdefault((run.name, next(iter(run.parameters))), []).append(run)
    return list(groups.values())


def _provenance(runs: list[Study]) -> str:
    measured = sum(run.provenance == "measured" for run in runs)
    if not measured:
        return "Every number here is modelled. None comes from a GPU."
    if measured == len(runs):
        return "Every run here was measured on a GPU."
    return f"Of {len(runs)} runs, {measured} were measured on a GPU. The others are modelled, and marked so."


def page(surveys: Surveys) -> str:
    listed = machines(surveys.runs)
    runs = [run for machine in listed for run in machine.runs]
    groups = _by_study(runs)
    links = [f'<a href="#study-{number}">{escape(group[0].name)}</a>' for number, group in enumerate(groups)]
    contents = " · ".join(['<a href="#machines">Machines</a>', *links, '<a href="#method">Method</a>'])
    parts = [
        f'<h1>{TITLE}</h1><p class="fv-sentence">{_provenance(runs)}</p><p>{contents}</p>',
        *(look.message("warning", escape(f"Left out: {cause}")) for cause in surveys.unread),
        f'<h2 id="machines">Machines</h2>{machines_html(listed)}',
        *(_section(number, group) for number, group in enumerate(groups)),
        '<h2 id="method">Method</h2>',
        Path(__file__).with_name("method.html").read_text(encoding="utf-8"),
    ]
    return look.page(TITLE, "".join(parts))
