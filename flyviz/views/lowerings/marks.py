"""What there is to say at the user's own lines: findings, and waits that did not come out as asked."""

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


def _of_findings(lowering: Lowering) -> Iterator[Mark]:
    return (Mark(finding.severity, finding.message, origin) for finding, origin in lowering.findings_with_origins)


def _of_waits(lowering: Lowering) -> Iterator[Mark]:
    for wait in lowering.waits:
        if severity := _CHANGED_WAITS.get(wait.verdict):
            result = f" to `{wait.emitted}`" if wait.emitted else ""
            message = f"On {lowering.arch}, `{wait.asked}` was {wait.verdict}{result}. {wait.why}"
            yield Mark(severity, message.strip(), Origin(wait.line, wait.file) if wait.line else None)


def marks_of(lowerings: Iterable[Lowering]) -> list[Mark]:
    """The gravest first; and of those that are as grave, the ones that have a line."""
    marks = dict.fromkeys(mark for each in lowerings for mark in (*_of_findings(each), *_of_waits(each)))
    return sorted(marks, key=lambda mark: (_SEVERITIES.index(mark.severity), mark.origin is None))


def by_origin(marks: list[Mark]) -> dict[Origin, Mark]:
    """The first of each line's."""
    return {mark.origin: mark for mark in reversed(marks) if mark.origin}
