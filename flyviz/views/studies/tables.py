"""Views of a study."""

from html import escape
from typing import Any

from flyviz.bench.studies import DESIGNS
from flyviz.bench.study import Study
from flyviz.findings import FlyvizError, listed
from flyviz.shown import as_html, as_plot, as_text
from flyviz.views import look


def model_note(study: Study) -> str:
    """Which of a model's parameters are cited, and which assumed."""
    by_source: dict[str | None, list[str]] = {}
    for name, parameter in study.device.get("model", {}).items():
        by_source.setdefault(parameter["source"], []).append(name)
    parts = [
        f"{listed(names)}: {source.partition(' (')[0] if source else 'assumed'}" for source, names in by_source.items()
    ]
    return f"Modelled, not measured, by the {study.device['name']}. {'; '.join(parts)}." if parts else ""


def _cells(study: Study) -> list[list[str]]:
    columns = [*study.parameters, "median", "p5", "p95", "ns"]
    heads = [*study.parameters, f"median (cycles, {study.provenance})", "p5", "p95", "ns", "samples"]
    rows = [
        [
            *("unknown" if row.get(key) is None else "; ".join(str(row[key]).split("\n")) for key in columns),
            f"{len(samples)}{', unstable' * (not row.get('stable', True))}",
        ]
        for row, samples in zip(study.rows, study.samples, strict=True)
    ]
    return [heads, *rows]


def _landmarks(study: Study) -> list[str]:
    found = [
        f"{level.name}: {level.cycles:.0f} cycles, seen from {level.first_bytes:,} to {level.last_bytes:,} bytes"
        for level in study.levels
    ]
    return found + [f"The stall vanishes from {study.hidden_at} instructions of work."] * (study.hidden_at is not None)


@as_text.register
def _(study: Study) -> str:
    heading = f"{study.name} on {study.label}"
    return "\n".join(filter(None, [heading, look.text_table(_cells(study)), *_landmarks(study), model_note(study)]))


def numbers(study: Study) -> str:
    heads, *rows = _cells(study)
    return look.folded(
        f"The numbers ({study.provenance})", look.table(heads, ([escape(cell) for cell in row] for row in rows))
    )


@as_html.register
def _(study: Study) -> str:
    return look.standalone(study.plot().html() + numbers(study))


@as_plot.register
def _(study: Study, *others: Study, published: bool = True) -> Any:
    from flyviz.views import plots  # matplotlib takes half a second to load

    if not all(isinstance(other, Study) for other in others):
        raise FlyvizError("Only studies can be laid over a study's plot; open saved ones with load_study.")
    notes = [note for note in dict.fromkeys(map(model_note, (study, *others))) if note]
    return plots.study(
        [study, *others], DESIGNS[study.name].question if study.name in DESIGNS else study.name, notes, published
    )
