"""Views of what `scan` finds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from flyviz.findings import Finding, FlyvizError
from flyviz.scanners.scanning import Scan, Use
from flyviz.scanners.tree import Scanned
from flyviz.shown import as_data, as_html, as_text
from flyviz.syntax.ports import Port, port
from flyviz.targets import Target
from flyviz.views import look, ports, values  # noqa: F401  (ports registers the JSON of a use's port)
from flyviz.views.diagnostics import Diagnostic

if TYPE_CHECKING:
    from flyviz.patches.results import SourcePort

_CARDS = 3
_ROWS = 500


def excerpt(use: Use) -> str:
    text = " ".join(use.text.split())
    return text if len(text) <= 70 else f"{text[:69]}…"


@as_text.register
def _(use: Use) -> str:
    meaning = (
        [] if use.value is None else [f"  {use.encoding} {use.value.hex} (read as {use.reading}): {use.value.sentence}"]
    )
    return "\n".join(
        [
            f"{use.line}:{use.column}: {excerpt(use)}",
            *meaning,
            *(f"  {f.severity}: {f.message}" for f in use.findings),
        ]
    )


@as_text.register
def _(scan: Scan) -> str:
    return "\n".join(map(as_text, scan)) or "No magic numbers found."


def _card(use: Use) -> str:
    heading = f"<h4>Line {use.line}: {look.code(excerpt(use))}</h4>"
    if use.value is None:
        return heading + look.findings(use.findings)
    return f'{heading}<p class="fv-dim">Read as {escape(use.reading)}.</p>{values.card(use.value, use.findings)}'


@as_html.register
def _(use: Use) -> str:
    return look.standalone(_card(use))


@as_html.register
def _(scan: Scan) -> str:
    if len(scan) <= _CARDS:
        return look.standalone("".join(map(_card, scan)) or "No magic numbers found.")
    rows = (
        (
            str(use.line),
            look.code(excerpt(use)),
            "" if use.value is None else escape(use.value.sentence),
            escape(use.reading),
        )
        for use in scan[:_ROWS]
    )
    more = f"<p>and {len(scan) - _ROWS:,} more</p>" if len(scan) > _ROWS else ""
    return look.standalone(
        look.table(("Line", "Code", "It means", "Read as"), rows) + more + look.findings(scan.findings)
    )


def _ported(use: Use, there: Target | None) -> Port | FlyvizError | None:
    try:
        return port(use, there) if there and use.value is not None else None
    except FlyvizError as refusal:
        return refusal


def records(file: Scanned, there: Target | None, port: "SourcePort | None") -> Iterator[dict[str, Any]]:
    """One for each use, and then one for each change that is about something else, such as an instruction."""
    changes = {(change.line, change.column): change for change in port.changes} if port else {}
    for use in file.uses:
        ported = _ported(use, there)
        yield {
            "file": file.path,
            **as_data(use),
            "port": {"error": str(ported)} if isinstance(ported, FlyvizError) else as_data(ported),
            "change": as_data(changes.pop((use.line, use.column), None)),
        }
    for (line, column), change in changes.items():
        assert port
        nothing = Use(line, column, change.old, port.language, "", None, "", ())
        yield {"file": file.path, **as_data(nothing), "port": None, "change": as_data(change)}


def diagnostics(file: Scanned, everything: bool) -> Iterator[Diagnostic]:
    """`everything` adds each constant's meaning."""
    if file.skipped:
        yield Diagnostic(file.path, Finding("note", "skipped", f"Not scanned: {file.skipped.rstrip('.')}.", 1, 1))
    for use in file.uses:
        said = list(use.findings)
        if everything and use.value is not None:
            meaning = f"{use.value.hex}, read as {use.reading}: {use.value.sentence}"
            said.append(Finding("note", use.encoding, meaning, use.line, use.column))
        yield from (Diagnostic(file.path, finding, use.text) for finding in said)
        yield from (Diagnostic(file.path, finding, use.text, is_accepted=True) for finding in use.accepted)


def tally(files: Sequence[Scanned]) -> str:
    uses = [use for file in files for use in file.uses]
    severities = Counter(finding.severity for use in uses for finding in use.findings)
    skipped = sum(bool(file.skipped) for file in files)
    counts = ", ".join(f"{severities[name]} {name}s" for name in ("error", "warning", "note"))
    if accepted := sum(len(use.accepted) for use in uses):
        counts += f", {accepted} accepted"
    return f"{len(uses)} uses in {len(files) - skipped} files ({skipped} skipped). As they stand: {counts}"
