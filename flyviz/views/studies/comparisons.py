"""Views of the difference between two runs."""

import textwrap
from html import escape
from statistics import median
from typing import Any

from flyviz.bench.results.comparison import Comparison, Difference
from flyviz.bench.results.names import labels, run_names
from flyviz.bench.results.study import Study
from flyviz.findings import listed
from flyviz.shown import as_data, as_html, as_plot, as_text
from flyviz.views import look
from flyviz.views.studies.tables import cycles_in_words, html_table, text_table, value_in_words

_SAME_CLOCK = 1.02
_LONGEST_VALUE = 400  # characters
_VERDICTS = {True: "within the noise", False: "differs", None: "unknown: too few samples"}


def _quoted_names(comparison: Comparison) -> list[str]:
    """A summary is often read alone, and a run's own name may hide that it is a model's."""
    runs, quoted = (comparison.first, comparison.second), []
    for name, run in zip(run_names(runs), runs, strict=True):
        quoted.append(f"“{name}” (modelled)" if run.provenance == "modelled" else f"“{name}”")
    return quoted


def summary(comparison: Comparison) -> str:
    first, second = _quoted_names(comparison)
    differences = comparison.differences
    outside = [difference.cycles for difference in differences if difference.within_noise is False]
    verdicts = [difference.within_noise for difference in differences]
    is_exact = comparison.first.provenance == comparison.second.provenance == "modelled"
    counts = {
        "slower": sum(cycles > 0 for cycles in outside),
        "faster": sum(cycles < 0 for cycles in outside),
        "the same" if is_exact else "within the noise": verdicts.count(True),
        "unknown": verdicts.count(None),
    }
    parts = listed(f"{verdict} at {count}" for verdict, count in counts.items() if count)
    points = "point" if len(differences) == 1 else "points"
    return f"Of {len(differences)} {points}, {second} against {first} is {parts}."


def _clock(study: Study) -> float | None:
    clocks = [row["mhz"] for row in study.rows if row.get("mhz")]
    return median(clocks) if clocks else None


def _noise_notes(name: str, study: Study) -> list[str]:
    if study.provenance == "modelled":
        return [f"{name} is modelled, so it adds no noise to the intervals."]
    notes = []
    if any(len(row.get("launches") or ()) < 2 for row in study.rows):
        notes.append(f"{name} does not show the noise between launches, so the intervals may be too narrow.")
    if study.drift:
        notes.append(f"{name}: {study.drift.sentence}")
    return notes


def _in_one_line(value: str) -> str:
    return textwrap.shorten(" | ".join(value.splitlines()), _LONGEST_VALUE, placeholder=" …")


def _contrasts(comparison: Comparison) -> list[str]:
    names = run_names([comparison.first, comparison.second])
    notes = []
    for parameter, values in comparison.contrasts.items():
        first, second = (_in_one_line(value_in_words(parameter, value)) for value in values)
        notes.append(f"The runs differ in {parameter}: `{first}` in {names[0]}, and `{second}` in {names[1]}.")
    return notes


def caveats(comparison: Comparison) -> list[str]:
    runs = comparison.first, comparison.second
    names, notes = run_names(runs), _contrasts(comparison)
    for name, count in zip(names, comparison.unmatched, strict=True):
        if count:
            notes.append(f"Points that only {name} has are left out: {count}.")
    ours, theirs = map(_clock, runs)
    if ours and theirs and max(ours, theirs) > _SAME_CLOCK * min(ours, theirs):
        notes.append(f"The clocks differ, at {ours:,.0f} and {theirs:,.0f} MHz: fewer cycles need not be less time.")
    for name, study in zip(names, runs, strict=True):
        notes += _noise_notes(name, study)
        notes += (f"{name}: {caution}" for caution in study.cautions)
    if "measured" in (study.provenance for study in runs):
        notes.append("Each interval is for its own point: by chance alone, up to one point in twenty differs.")
    return notes


def _interval(difference: Difference) -> str:
    if difference.low is None or difference.high is None:
        return "unknown"
    return f"{difference.low:+,.1f} to {difference.high:+,.1f}"


def _verdict(difference: Difference) -> str:
    if difference.low == difference.high == 0:
        return "the same"
    return _VERDICTS[difference.within_noise]


def _cells(comparison: Comparison) -> list[list[str]]:
    first, second = labels([comparison.first, comparison.second])
    heads = [*comparison.differences[0].point, first, second, "difference (cycles)", "95% interval", ""]
    rows = [
        [
            *(value_in_words(name, value) for name, value in difference.point.items()),
            cycles_in_words(difference.first),
            cycles_in_words(difference.second),
            f"{difference.cycles:+,.1f}",
            _interval(difference),
            _verdict(difference),
        ]
        for difference in comparison.differences
    ]
    return [heads, *rows]


@as_text.register
def _(comparison: Comparison) -> str:
    return "\n".join([summary(comparison), text_table(_cells(comparison)), *caveats(comparison)])


def comparison_table(comparison: Comparison) -> str:
    notes = "".join(f'<p class="fv-dim">{look.prose(note)}</p>' for note in caveats(comparison))
    return html_table(_cells(comparison)) + notes


def comparison_html(comparison: Comparison) -> str:
    sentence = f'<p class="fv-sentence">{escape(summary(comparison))}</p>'
    return f"{sentence}{comparison.plot().html()}{comparison_table(comparison)}"


@as_html.register
def _(comparison: Comparison) -> str:
    return look.standalone(comparison_html(comparison))


@as_plot.register
def _(comparison: Comparison) -> Any:
    from flyviz.views.studies.figures.differences import differences_figure  # matplotlib is slow to load

    return differences_figure(comparison, [note.replace("`", "") for note in _contrasts(comparison)])


@as_data.register
def _(comparison: Comparison) -> Any:
    first, second = labels([comparison.first, comparison.second])
    differences = [
        {**as_data(difference), "within_noise": difference.within_noise} for difference in comparison.differences
    ]
    return {
        "study": comparison.first.name,
        "first": first,
        "second": second,
        "differences": differences,
        "caveats": caveats(comparison),
    }
