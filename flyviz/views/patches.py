"""Views of a ported file."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from flyviz.findings import Finding, counted, lines_in_words
from flyviz.patches.results import Change, SourcePort
from flyviz.shown import as_data, as_html, as_text
from flyviz.views import look
from flyviz.views.diagnostics import Diagnostic

_ROWS = 200
_LONGEST = 120


def summary(ports: Sequence[SourcePort]) -> str:
    left = sum(len(port.left) for port in ports)
    patched = sum(len(port.changes) for port in ports) - left
    if not patched and not left:
        return "nothing found that must change"
    return f"{counted(patched, 'changes')} in the patch, {left or 'none'} left to do by hand"


def _heading(port: SourcePort) -> str:
    return f"From {port.arch} to {port.to}: {summary([port])}."


def _alike(changes: Sequence[Change]) -> list[list[Change]]:
    groups: dict[tuple[str, str | None], list[Change]] = {}
    for change in changes:
        groups.setdefault((change.message, change.new and change.old), []).append(change)
    return list(groups.values())


def _lines(group: Sequence[Change]) -> str:
    return lines_in_words(dict.fromkeys(change.line for change in group))


def _by_note(changes: Sequence[Change]) -> dict[Finding, list[Change]]:
    groups: dict[Finding, list[Change]] = {}
    for change in changes:
        for note in change.notes:
            groups.setdefault(note, []).append(change)
    return groups


def _notes(port: SourcePort) -> Iterator[tuple[Finding, str]]:
    """Each once, with the lines that it is about."""
    groups = _by_note(port.changes)
    return ((note, _lines(groups[note])) for note in look.gravest_first(groups))


@as_text.register
def _(port: SourcePort) -> str:
    left = [f"{_lines(group)}: by hand: {group[0].message}" for group in _alike(port.left)]
    notes = [f"{lines}: {note.severity}: {note.message}" for note, lines in _notes(port)]
    diff = port.diff.encode(errors="replace").decode().removesuffix("\n")
    return "\n".join(filter(None, [_heading(port), diff, *left, *notes, port.caveat]))


def _code(code: str) -> str:
    """A row for each line or instruction."""
    rows = [row.strip() for row in code.replace("\\n", "\\n\n").split("\n") if row.strip()]
    return "<br>".join(look.code(row if len(row) <= _LONGEST else f"{row[: _LONGEST - 1]}…") for row in rows)


def _table(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    more = f"<p>and {len(rows) - _ROWS:,} more</p>" if len(rows) > _ROWS else ""
    return f"<h4>{title}</h4>{look.table(heads, rows[:_ROWS])}{more}"


@as_html.register
def _(port: SourcePort) -> str:
    patched = [
        (_lines(group), _code(group[0].old), _code(group[0].new or "") or "nothing")
        for group in _alike([change for change in port.changes if change.new is not None])
    ]
    left = [(_lines(group), _code(group[0].old), look.prose(group[0].message)) for group in _alike(port.left)]
    notes = [look.message(note.severity, f"On {lines}: {look.prose(note.message)}") for note, lines in _notes(port)]
    if port.caveat:
        notes.append(look.message("note", escape(port.caveat)))
    return look.standalone(
        f"<p><b>{escape(_heading(port))}</b></p>"
        + _table("In the patch", ("Where", f"On {port.arch}", f"On {port.to}"), patched)
        + _table("To do by hand", ("Where", "Code", "Why"), left)
        + "".join(notes[: look.MAX_FINDINGS])
    )


@as_data.register
def _(port: SourcePort) -> dict[str, Any]:
    return {"arch": port.arch, "to": port.to, "changes": as_data(port.changes), "complete": port.complete}


def diagnostics(path: str, port: SourcePort) -> Iterator[Diagnostic]:
    yield from (Diagnostic(path, change.finding, change.old) for change in port.changes)
    yield from (Diagnostic(path, change.finding, change.old, is_accepted=True) for change in port.accepted)


def remarks(path: str, port: SourcePort) -> Iterator[Diagnostic]:
    """What goes beside a patch: each change that it leaves, and once each what is said of those that it makes."""
    yield from (Diagnostic(path, change.finding, change.old) for change in port.left)
    applied = [change for change in port.changes if change.new is not None]
    for note, changes in _by_note(applied).items():
        others = f" (on {_lines(changes)})" if len(changes) > 1 else ""
        yield Diagnostic(
            path, Finding(note.severity, note.kind, note.message + others, changes[0].line, changes[0].column)
        )
