"""The pane of one stage, and of the files that a source brings in. Rows of one origin share a `data-from`."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from flyviz.findings import counted
from flyviz.lowering.frontends.base import Stage
from flyviz.lowering.origins import Origin
from flyviz.lowering.results import Lowering
from flyviz.scanners.scanning import Use
from flyviz.views import code, look, timeline
from flyviz.views.lowerings.folds import Run, is_plumbing, runs
from flyviz.views.lowerings.marks import Mark

_NAMES = re.compile(r"%[\w.]+|\b[vsa](?:\d+|\[\d+:\d+\])|#\d+")
_COLOURED_COLUMNS = 400
_MOST_COLUMNS = 20_000  # a constant tensor can be megabytes on one line
_CONTEXT = 2  # lines shown round those of a file that gave code


class Extent(NamedTuple):
    """How much of each pane is drawn: at most so many lines, and lazily where a widget's script is there to help."""

    lines: int | None = None
    lazy: bool = False


WHOLE = Extent()


def key_of(origin: Origin) -> str:
    """Safe in a selector. A bare number is a line of the source itself."""
    return f"{origin.line}f{zlib.crc32(origin.file.encode(errors='replace')):x}" if origin.file else str(origin.line)


def shapes(lowering: Lowering, stage: Stage) -> list[str]:
    """Each line without its register or value numbers, which differ for no reason of interest."""
    return _NAMES.sub("", lowering.panes[stage.name].text).split("\n")


def _coloured(text: str, language: str) -> str:
    html = code.coloured(text[:_COLOURED_COLUMNS], language) + escape(text[_COLOURED_COLUMNS:_MOST_COLUMNS])
    return f"{html}…" if len(text) > _MOST_COLUMNS else html


def _linked(text: str, language: str, uses: Sequence[Use], line: int | None) -> str:
    parts: list[str] = []
    done = 0
    for use in uses:
        start = use.column - 1
        if use.value is not None and start >= done:
            end = min(start + len(use.text), len(text))
            link = code.magic(_coloured(text[start:end], language), use.value, line=line)
            parts += _coloured(text[done:start], language), link
            done = end
    return "".join(parts) + _coloured(text[done:], language)


def _body(all_runs: Iterable[Run], row: Callable[[int], str], extent: Extent) -> str:
    parts: list[str] = []
    left_out = 0
    for run in all_runs:
        lines = run.lines if extent.lines is None else run.lines[: max(extent.lines + 1 - run.lines.start, 0)]
        left_out += len(run.lines) - len(lines)
        html = code.chunks([row(line) for line in lines], extent.lazy)
        parts.append(f"<details><summary>{escape(run.fold)}</summary>{html}</details>" if run.fold and lines else html)
    if left_out:
        parts.append(f"<small>and {left_out:,} more lines</small>")
    return "".join(parts)


def _framed(body: str, name: str, label: str, wraps: bool = True) -> str:
    described = f'data-pane="{name}" aria-label="{escape(label)}" role="group"'
    return code.pane(body, "fv-wrapped" if wraps else "", more=described)


def of_stage(lowering: Lowering, stage: Stage, shared: set[str] | None, extent: Extent) -> str:
    """A line whose shape is not among the `shared` ones is marked as differing between targets."""
    pane, language = lowering.panes[stage.name], stage.language
    lines, line_shapes = pane.text.split("\n"), shapes(lowering, stage)
    uses = {line: list(same) for line, same in groupby(lowering.uses(stage.name), lambda use: use.line)}
    report = lowering.report if language == "asm" else None
    remarks = {wait.line: timeline.remark(wait) for wait in report.waits} if report else {}
    issued = zip(report.listing.lines, report.listing.instructions, strict=True) if report else ()
    counters = {
        line: instruction.event.counters[0]
        for line, instruction in issued
        if instruction.event and instruction.event.counters
    }
    pane_runs = list(runs(pane, language, uses if language != "asm" else ()))
    first = next((lines[run.lines.start - 1] for run in pane_runs if not run.fold), "")
    margin = first[: len(first) - len(first.lstrip(" "))]  # of the module and the function, which are folded away

    def row(line: int) -> str:
        text, origin = lines[line - 1], pane.origins[line - 1]
        differs = shared is not None and line_shapes[line - 1] not in shared and not is_plumbing(text, language)
        return code.row(
            line,
            _linked(text, language, uses.get(line, ()), line if report else None).removeprefix(margin),
            "fv-differs" if differs else "",
            f'data-from="{key_of(origin)}"' if origin else "",
            counters.get(line, ""),
            remarks.get(line, ""),
        )

    name, label = f"{stage.name} {lowering.arch}", f"{stage.title} for {lowering.arch}"
    return _framed(_body(pane_runs, row, extent), name, label, wraps=language != "asm")


def _file(path: str, text: str, language: str, used: set[int], marks: Mapping[Origin, Mark]) -> str:
    lines = text.rstrip("\n").split("\n")
    near = {line + step for line in used for step in range(-_CONTEXT, _CONTEXT + 1)}
    file_runs = []
    for is_near, group in groupby(range(1, len(lines) + 1), near.__contains__):
        numbers = list(group)
        fold = "" if is_near or len(numbers) <= _CONTEXT else counted(len(numbers), "lines")
        file_runs.append(Run(range(numbers[0], numbers[-1] + 1), fold))

    def row(line: int) -> str:
        origin = Origin(line, path)
        html, link = _coloured(lines[line - 1], language), f'data-from="{key_of(origin)}"'
        if mark := marks.get(origin):
            return code.row(f"{look.SIGNS[mark.severity]}{line}", html, f"fv-marked fv-{mark.severity}", link)
        return code.row(line, html, more=link)

    name = f'<div class="fv-file-name" title="{escape(path)}">{escape(PurePath(path).name)}</div>'
    return name + _body(file_runs, row, Extent(lazy=True))


def of_files(lowerings: Sequence[Lowering], marks: Mapping[Origin, Mark]) -> str:
    """The user's modules and headers, those that gave the most code first; '' where there are none."""
    files = {path: text for lowering in lowerings for path, text in lowering.files.items()}
    if not files:
        return ""
    used: dict[str, set[int]] = {path: set() for path in files}
    origins = {origin for lowering in lowerings for pane in lowering.panes.values() for origin in pane.origins}
    for origin in filter(None, (*origins, *marks)):
        used.get(origin.file, set()).add(origin.line)
    language = lowerings[0].front_end.language
    ordered = sorted(files, key=lambda path: -len(used[path]))
    body = "".join(_file(path, files[path], language, used[path], marks) for path in ordered)
    return _framed(body, "files", "Imported files")
