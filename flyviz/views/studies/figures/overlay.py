"""Runs of one study on one figure."""

from collections.abc import Sequence

from flyviz.bench.experiments.studies import EXPERIMENTS
from flyviz.bench.results.names import run_names
from flyviz.bench.results.study import Study
from flyviz.findings import listed
from flyviz.views import plots
from flyviz.views.lettering import unbroken
from flyviz.views.studies.figures.bars import Bars
from flyviz.views.studies.figures.curves import Curves
from flyviz.views.studies.figures.runs import Reading, runs_of
from flyviz.views.studies.figures.sweep_axis import SweepAxis

# What is left of the timed region once its baseline is taken off.
_TIMED = {
    "working_set": "Load latency",
    "wait_depth": "Stall in the wait",
    "hiding": "Stall in the wait",
    "counters": "From issue to the end of the wait",
    "lds_conflicts": "Latency of a wave's LDS read",
    "cache_policy": "Load latency",
}


def _title(studies: Sequence[Study]) -> str:
    name = studies[0].name
    question = EXPERIMENTS[name].question if name in EXPERIMENTS else name
    standing = listed(dict.fromkeys(study.provenance for study in studies))
    stopped = sum(not study.complete for study in studies)
    if stopped == len(studies):
        standing += ", incomplete"
    elif stopped:
        standing += f"; {stopped} of {len(studies)} incomplete"
    return f"{question} {unbroken(f'({standing})')}"


def _model_notes(studies: Sequence[Study]) -> list[str]:
    """What the modelled runs rest on."""
    shares, cited = [], []
    for study, name in zip(studies, run_names(studies), strict=True):
        if sources := [parameter["source"] for parameter in study.model_parameters.values()]:
            shares.append(f"{sources.count(None)} of {len(sources)} for {name}")
            cited += [source.partition(" (")[0] for source in sources if source]
    if not shares:
        return []
    note = f"Model parameters that are assumed: {'; '.join(shares)}."
    if cited:
        note += f" Sources of the rest: {'; '.join(dict.fromkeys(cited))}."
    return [note]


def overlay(studies: Sequence[Study], published: bool, width: float) -> plots.Plot:
    runs = runs_of(studies)
    readings = [Reading(run, row) for run in runs for row in run.study.rows]
    axis = SweepAxis(studies[0].parameters, [reading.row for reading in readings], width)
    chart = Bars(runs, readings, axis) if axis.is_named else Curves(runs, readings, axis)
    with plots.figure(width, chart.height) as figure:
        keys = chart.draw(figure, f"{_TIMED.get(studies[0].name, 'Time')} (cycles)", published)
        plots.caption(figure, _title(studies), keys, [" ".join([chart.spread, *axis.notes]), *_model_notes(studies)])
        chart.annotate(figure)
    return figure
