"""Views of a snippet's stages, for one target or several side by side."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby, islice
from typing import Any, NamedTuple

from flyviz.analysis.report import Report
from flyviz.findings import LoweringError
from flyviz.lowering.frontends.table import STAGES
from flyviz.lowering.origins import own_line
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.scanners.scanning import Use
from flyviz.shown import as_data, as_html, as_text
from flyviz.views import code, look, timeline

Results = Mapping[str, Lowering | LoweringError]
DEFAULT_STAGES = ("rocdl", "llvm", "isa")
_LLVM_NOISE = r"$|; (?:Module|Function)|source_f|target |attributes |declare |!|.*(?:insert|extract)value "
_BOILERPLATE = {
    "mlir": re.compile(
        r"gpu\.module|\}$|.*llvm\.(?:(?:insert|extract)value|mlir\.(?:poison|undef)|mlir\.constant\(\d+ : index)"
    ),
    "llvm": re.compile(_LLVM_NOISE),
    "asm": re.compile(r"(?![ \t]*[a-z]\w*_|\t+exp|[\w$]+:$|\.L(?!func|tmp)\w+:)"),
}
_NAMES = re.compile(r"%[\w.]+|\b[vsa](?:\d+|\[\d+:\d+\])|#\d+")
_SHORTEST_FOLD = 2
_CHANGES_SHOWN = 40


class Extent(NamedTuple):
    """How much of each pane is drawn: at most so many lines, and lazily where a widget's script is there to help."""

    lines: int | None = None
    lazy: bool = False


WHOLE = Extent()


def _shapes(lowering: Lowering, stage: str) -> list[str]:
    """Each line without its register or value numbers, which differ for no reason of interest."""
    return _NAMES.sub("", lowering.panes[stage].text).split("\n")


def _linked(text: str, language: str, uses: Sequence[Use], line: int | None) -> str:
    parts: list[str] = []
    done = 0
    for use in uses:
        start = use.column - 1
        if use.value is not None and start >= done:
            end = min(start + len(use.text), len(text))
            parts += (
                code.coloured(text[done:start], language),
                code.magic(code.coloured(text[start:end], language), use.value, line=line),
            )
            done = end
    return "".join(parts) + code.coloured(text[done:], language)


def _pane(lowering: Lowering, stage: str, shared: set[str] | None, report: Report | None, extent: Extent) -> str:
    pane, language = lowering.panes[stage], STAGES[stage].language
    uses = {line: list(same) for line, same in groupby(lowering.uses(stage), lambda use: use.line)}
    waits = {wait.line: wait for wait in report.waits} if report else {}
    code_lines = zip(report.listing.lines, report.listing.instructions, strict=True) if report else ()
    counters = {line: each.event.counters[0] for line, each in code_lines if each.event and each.event.counters}
    shapes = _shapes(lowering, stage)
    parts = []
    numbered = islice(enumerate(pane.lines(), 1), extent.lines)
    for is_boilerplate, run in groupby(
        numbered, lambda entry: bool(_BOILERPLATE[STAGES[stage].language].match(entry[1][0]))
    ):
        rows = []
        for line, (text, origin) in run:
            html = _linked(text, language, uses.get(line, ()), line if report else None)
            differs = shared is not None and not is_boilerplate and shapes[line - 1] not in shared
            said = timeline.remark(waits[line]) if line in waits else ""
            rows.append(
                code.row(
                    line,
                    html,
                    "fv-differs" * differs,
                    f'data-from="{own_line(origin)}"' * bool(own_line(origin)),
                    counters.get(line, ""),
                    said,
                )
            )
        if is_boilerplate and len(rows) >= _SHORTEST_FOLD:
            parts.append(f"<details><summary>{len(rows)} lines</summary>{code.chunks(rows, extent.lazy)}</details>")
        else:
            parts.append(code.chunks(rows, extent.lazy))
    if extent.lines and len(shapes) > extent.lines:
        parts.append(f"<small>and {len(shapes) - extent.lines:,} more lines</small>")
    label = f'data-pane="{stage} {lowering.arch}" aria-label="{STAGES[stage].title} for {lowering.arch}" role="group"'
    return code.pane("".join(parts), more=label)


def error_text(error: LoweringError) -> str:
    return f"{f'Line {error.line}: ' if error.line else ''}{error}"


def _shared(results: Results, stage: str) -> set[str] | None:
    """The lines that every target has; None where there is nothing to compare."""
    good = [each for each in results.values() if isinstance(each, Lowering) and stage in each.panes]
    return set.intersection(*(set(_shapes(each, stage)) for each in good)) if len(good) > 1 else None


def _cell(arch: str, result: Lowering | LoweringError, stage: str, shared: set[str] | None, extent: Extent) -> str:
    if isinstance(result, LoweringError):
        body = look.message("error", look.prose(error_text(result)))
    elif stage not in result.panes:
        body = f'<p class="fv-dim">Missing: {escape(result.missing[stage])}.</p>'
    else:
        body = _pane(result, stage, shared, result.report if stage == "isa" else None, extent)
    return f"<div><h4>{STAGES[stage].title} <span class='fv-dim'>{escape(arch)}</span></h4>{body}</div>"


def _resources(lowering: Lowering) -> list[tuple[object, ...]]:
    return [
        (lowering.arch, r.name, r.vgprs, r.agprs, r.sgprs, r.lds_bytes, r.scratch_bytes, r.spills)
        for r in lowering.resources
    ]


def _changes(lowering: Lowering) -> list[tuple[object, ...]]:
    ordered = sorted(lowering.waits, key=lambda each: each.verdict == "added")
    return [(lowering.arch, each.line, each.asked or "–", each.emitted or "–", each.verdict) for each in ordered]


_RESOURCE_HEADS = ("Target", "Function", "VGPRs", "AGPRs", "SGPRs", "LDS bytes", "Scratch bytes", "Spills")
_CHANGE_HEADS = ("Target", "Line", "Asked", "Emitted", "The compiler")
_VERDICT_COLOURS = {
    "weakened": look.RED,
    "dropped": look.RED,
    "tightened": look.ORANGE,
    "merged": look.SKY,
    "kept": look.GREEN,
}


def side_by_side(results: Results, stages: Sequence[str] = DEFAULT_STAGES, extent: Extent = WHOLE) -> str:
    """One target's stages side by side; or for several targets, a row of them for each stage, the last stage first."""
    if len(results) == 1:
        ((arch, result),) = results.items()
        made = [
            stage
            for stage in stages
            if not (isinstance(result, Lowering) and result.language == "llvm" and stage == "rocdl")
        ]
        grid = [[(arch, stage) for stage in made]]
    else:
        grid = [[(arch, stage) for arch in results] for stage in reversed(stages)]
    shared = {stage: _shared(results, stage) for stage in stages}
    rows = ["".join(_cell(arch, results[arch], stage, shared[stage], extent) for arch, stage in row) for row in grid]
    blocks = [f'<div class="fv-columns{" fv-stages" * (len(results) == 1)}">{row}</div>' for row in rows]
    return "".join([*blocks[:1], _tables(results), *blocks[1:]])


def _tables(results: Results) -> str:
    good = [each for each in results.values() if isinstance(each, Lowering)]
    changes = [row for each in good for row in _changes(each)[:_CHANGES_SHOWN]]
    waits = (
        (
            escape(str(arch)),
            str(line or ""),
            look.code(asked),
            look.code(emitted),
            f'<span class="fv-chip" style="--c:{_VERDICT_COLOURS.get(str(verdict), look.GREY)}">{verdict}</span>',
        )
        for arch, line, asked, emitted, verdict in changes
    )
    used = ([escape("?" if cell is None else str(cell)) for cell in row] for each in good for row in _resources(each))
    hidden = sum(len(each.waits) for each in good) - len(changes)
    return (
        look.findings(dict.fromkeys(finding for each in good for finding in each.findings))
        + look.folded(
            "Waits: asked and emitted",
            look.table(_CHANGE_HEADS, waits) + f"<p>and {hidden:,} more, in .waits</p>" * bool(hidden),
            True,
        )
        * bool(changes)
        + look.table(_RESOURCE_HEADS, used)
        + "".join(f'<p class="fv-dim">Compiled by {escape(name)}.</p>' for name in {each.compiler for each in good})
    )


def code_only(isa: str) -> str:
    return "\n".join(line for line in isa.split("\n") if not _BOILERPLATE["asm"].match(line))


@as_text.register
def _(lowering: Lowering) -> str:
    waits = look.text_table([_CHANGE_HEADS, *_changes(lowering)]) if lowering.waits else ""
    parts = (
        code_only(lowering.isa),
        waits,
        look.text_table([_RESOURCE_HEADS, *_resources(lowering)]),
        "\n".join(map(str, lowering.findings)),
    )
    return "\n\n".join([f"; {lowering.arch}, by {lowering.compiler}", *filter(None, parts)])


@as_text.register
def _(results: Lowerings) -> str:
    return "\n\n".join(
        f"; {arch}: error: {error_text(each)}" if isinstance(each, LoweringError) else as_text(each)
        for arch, each in results.items()
    )


@as_html.register
def _(lowering: Lowering) -> str:
    return as_html(Lowerings({lowering.arch: lowering}))


@as_html.register
def _(results: Lowerings) -> str:
    return look.standalone(side_by_side(results, DEFAULT_STAGES if len(results) == 1 else ["isa"]))


@as_data.register
def _(lowering: Lowering) -> dict[str, Any]:
    names = ("arch", "language", "compiler", "rocdl", "llvm", "optimized", "missing", "resources", "waits", "findings")
    return {name: as_data(getattr(lowering, name)) for name in names} | lowering.stages


@as_data.register
def _(error: LoweringError) -> dict[str, Any]:
    return {"error": str(error), "line": error.line}
