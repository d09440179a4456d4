"""What there is to say at the user's own lines: findings, and waits that did not come out as asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flyviz.findings import Severity
from flyviz.lowering.origins import Origin
from flyviz.lowering.results import Lowering

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_CHANGED_WAITS: dict[str, Severity] = {"weakened": "warning", "dropped": "warning", "tightened": "note"}


class Mark(NamedTuple):
    severity: Severity
    message: str
    origin: Origin | None
    kind: str
    arch: str


def _of_findings(lowering: Lowering) -> Iterator[Mark]:
    for finding, origin in lowering.findings_with_origins:
        yield Mark(finding.severity, finding.message, origin, finding.kind, lowering.arch)


def _of_waits(lowering: Lowering) -> Iterator[Mark]:
    for wait in lowering.waits:
        if severity := _CHANGED_WAITS.get(wait.verdict):
            result = f" to `{wait.emitted}`" if wait.emitted else ""
            message = f"On {lowering.arch}, `{wait.asked}` was {wait.verdict}{result}. {wait.why}"
            origin = Origin(wait.line, wait.file) if wait.line else None
            yield Mark(severity, message.strip(), origin, wait.verdict, lowering.arch)


def marks_of(lowerings: Iterable[Lowering]) -> list[Mark]:
    """The gravest first; and of those that are as grave, the ones that have a line."""
    marks: dict[tuple[str, Origin | None], Mark] = {}
    for lowering in lowerings:
        for mark in (*_of_findings(lowering), *_of_waits(lowering)):
            marks.setdefault((mark.message, mark.origin), mark)
    return sorted(marks.values(), key=lambda mark: (_SEVERITIES.index(mark.severity), mark.origin is None))


def across_targets(marks: Iterable[Mark]) -> list[list[Mark]]:
    """Groups those of one kind at one line, where each is of another target."""
    groups: dict[object, list[Mark]] = {}
    seen = Counter[object]()
    for mark in marks:
        subject = mark.severity, mark.kind, mark.origin
        seen[subject, mark.arch] += 1
        groups.setdefault((subject, seen[subject, mark.arch]), []).append(mark)
    return list(groups.values())


def by_origin(marks: list[Mark]) -> dict[Origin, Mark]:
    """The first of each line's."""
    return {mark.origin: mark for mark in reversed(marks) if mark.origin}
