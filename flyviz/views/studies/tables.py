"""Views of a study."""

from html import escape
from typing import Any

from flyviz.bench.experiments.sweeps import in_units
from flyviz.bench.results.names import labels
from flyviz.bench.results.study import Study
from flyviz.findings import listed
from flyviz.shown import as_html, as_text
from flyviz.views import look, plain_tables

_FIGURES = ("median", "p5", "p95", "ns", "mhz")


def model_note(study: Study) -> str:
    """Which of a model's parameters are cited, and which assumed."""
    by_source: dict[str | None, list[str]] = {}
    for name, parameter in study.model_parameters.items():
        by_source.setdefault(parameter["source"], []).append(name)
    parts = [
        f"{listed(names)}: {source.partition(' (')[0] if source else 'assumed'}" for source, names in by_source.items()
    ]
    return f"Modelled, not measured, by the {study.device['name']}. {'; '.join(parts)}." if parts else ""


def value_in_words(parameter: str, value: object) -> str:
    """A size is rounded only where that is exact, so that it can be typed back."""
    if parameter == "bytes" and isinstance(value, int):
        count, unit = in_units(value)
        if unit:
            return f"{count} {unit}iB"
    return str(value).strip()


def cycles_in_words(cycles: float) -> str:
    return f"{cycles:.1f}".removesuffix(".0")


def cell_html(cell: str) -> str:
    return f"<pre>{escape(cell)}</pre>" if "\n" in cell else escape(cell)


def text_table(cells: list[list[str]]) -> str:
    """Instructions stand as a sweep takes them."""
    return plain_tables.text_table([[" | ".join(cell.splitlines()) for cell in row] for row in cells])


def html_table(cells: list[list[str]]) -> str:
    heads, *rows = cells
    return look.table(heads, ([cell_html(cell) for cell in row] for row in rows))


def _row_cells(study: Study, row: dict[str, Any], samples: list[float]) -> list[str]:
    point = [value_in_words(name, row[name]) for name in study.parameters]
    figures = ["unknown" if row.get(name) is None else cycles_in_words(row[name]) for name in _FIGURES]
    count = str(len(samples)) if row.get("stable", True) else f"{len(samples)}, unstable"
    return [*point, *figures, count]


def _cells(study: Study) -> list[list[str]]:
    heads = [*study.parameters, f"median (cycles, {study.provenance})", "p5", "p95", "ns", "MHz", "samples"]
    return [heads, *(_row_cells(study, row, samples) for row, samples in study.sampled_rows())]


def landmarks(study: Study) -> list[str]:
    """What a run found, and what to doubt in it."""
    sentences = []
    for level in study.levels:
        first, last = (value_in_words("bytes", size) for size in (level.first_bytes, level.last_bytes))
        sentences.append(f"{level.name}: {level.cycles:.0f} cycles, seen from {first} to {last}.")
    if study.hidden_at is not None:
        sentences.append(f"The stall vanishes from {study.hidden_at} instructions of work.")
    if study.drift:
        sentences.append(study.drift.sentence)
    if not study.complete:
        sentences.append("It was stopped early, so some of its points are missing.")
    return [*sentences, *study.cautions]


@as_text.register
def _(study: Study) -> str:
    heading = f"{study.name} on {study.label}"
    return "\n".join(filter(None, [heading, text_table(_cells(study)), *landmarks(study), model_note(study)]))


def numbers(*studies: Study) -> str:
    """A folded table for each run."""
    folds = []
    for study, label in zip(studies, labels(studies), strict=True):
        said = "".join(f"<p>{escape(sentence)}</p>" for sentence in landmarks(study))
        folds.append(look.folded(f"The numbers of {label}", said + html_table(_cells(study))))
    return "".join(folds)


@as_html.register
def _(study: Study) -> str:
    return look.standalone(study.plot().html() + numbers(study))
