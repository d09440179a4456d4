"""A lowering as text, HTML and JSON. Its stages are its own language's, in the compiler's order."""

from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any

from flyviz.findings import LoweringError
from flyviz.lowering.frontends.base import ISA, Stage
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.shown import as_data, as_html, as_text
from flyviz.views import look
from flyviz.views.lowerings import folds, panes, tables
from flyviz.views.lowerings.panes import WHOLE, Extent

Results = Mapping[str, Lowering | LoweringError]


def error_text(error: LoweringError) -> str:
    return f"Line {error.line}: {error}" if error.line else str(error)


def lowered(results: Results) -> list[Lowering]:
    return [result for result in results.values() if isinstance(result, Lowering)]


def stages_of(results: Results, names: Collection[str]) -> list[Stage]:
    """Those of `names` that the language has. Where no target lowered, the ISA stands for them."""
    good = lowered(results)
    return [stage for stage in good[0].front_end.stages if stage.name in names] if good else [ISA]


def _shared(results: Results, stage: Stage) -> set[str] | None:
    """The lines that every target has; None where there is nothing to compare."""
    good = [lowering for lowering in lowered(results) if stage.name in lowering.panes]
    return set.intersection(*(set(panes.shapes(lowering, stage)) for lowering in good)) if len(good) > 1 else None


def cells(results: Results, stage: Stage, extent: Extent) -> str:
    """A stage for each target, or why it has none."""
    shared, parts = _shared(results, stage), []
    for arch, result in results.items():
        if isinstance(result, LoweringError):
            body = look.message("error", look.prose(error_text(result)))
        elif stage.name in result.panes:
            body = panes.of_stage(result, stage, shared, extent)
        else:
            body = f'<p class="fv-dim">Missing: {escape(result.missing.get(stage.name, "it was not made"))}.</p>'
        brief = tables.in_brief(result) if stage.name == ISA.name and isinstance(result, Lowering) else ""
        parts.append(f"<div><h4>{stage.title} <span class='fv-dim'>{escape(arch)}{brief}</span></h4>{body}</div>")
    return "".join(parts)


def side_by_side(results: Results, stages: Sequence[Stage], extent: Extent = WHOLE) -> str:
    """One target's stages side by side; or for several targets, a row of them for each stage."""
    rows = [cells(results, stage, extent) for stage in stages]
    if len(results) == 1:
        grid = f'<div class="fv-columns fv-stages">{"".join(rows)}</div>'
    else:
        grid = "".join(f'<div class="fv-columns">{row}</div>' for row in rows)
    good = lowered(results)
    findings = look.findings(dict.fromkeys(finding for lowering in good for finding in lowering.findings))
    return grid + findings + tables.waits_html(good) + tables.occupancy_html(good) + tables.resources_html(good)


@as_text.register
def _(lowering: Lowering) -> str:
    heading = f"; {lowering.arch}, by {lowering.compiler}\n; stages: {', '.join(lowering.panes)}"
    instructions = "\n".join(line for line in lowering.isa.split("\n") if not folds.is_plumbing(line, ISA.language))
    parts = heading, instructions, *tables.as_text(lowering), "\n".join(map(str, lowering.findings))
    return "\n\n".join(filter(None, parts))


@as_text.register
def _(results: Lowerings) -> str:
    return "\n\n".join(
        f"; {arch}: error: {error_text(result)}" if isinstance(result, LoweringError) else as_text(result)
        for arch, result in results.items()
    )


@as_html.register
def _(lowering: Lowering) -> str:
    return as_html(Lowerings({lowering.arch: lowering}))


@as_html.register
def _(results: Lowerings) -> str:
    good = lowered(results)
    names = good[0].panes if good and len(results) == 1 else [ISA.name]
    return look.standalone(side_by_side(results, stages_of(results, names)))


@as_data.register
def _(lowering: Lowering) -> dict[str, Any]:
    names = ("arch", "language", "compiler", "rocdl", "llvm", "optimized", "missing", "resources", "waits", "findings")
    lists = {"stages": list(lowering.panes), "files": list(lowering.files)}
    return {name: as_data(getattr(lowering, name)) for name in names} | lists | lowering.stages


@as_data.register
def _(error: LoweringError) -> dict[str, Any]:
    return {"error": str(error), "line": error.line}
