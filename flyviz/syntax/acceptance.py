"""Comments by which an author accepts a finding: `flyviz: accept KIND`, on its line or alone on the line above."""

import re
from collections.abc import Iterable

from flyviz.findings import Finding

_MARK = "flyviz:"
_ACCEPTANCE = re.compile(rf"(?:;|//|#|/\*)[^\n]*?{_MARK} *accept +([\w-]+(?: *, *[\w-]+)*)", re.I)


def accepted_kinds(text: str) -> dict[int, set[str]]:
    """By line."""
    kinds: dict[int, set[str]] = {}
    if _MARK not in text:
        return kinds
    for number, line in enumerate(text.split("\n"), 1):
        if _MARK in line and (found := _ACCEPTANCE.search(line)):
            stands_alone = not line[: found.start()].strip()
            named = found[1].lower().replace(",", " ").split()
            kinds.setdefault(number + 1 if stands_alone else number, set()).update(named)
    return kinds


def split_accepted(findings: Iterable[Finding], text: str) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Those that stand, and those that are accepted."""
    kinds = accepted_kinds(text)
    standing, accepted = [], []
    for finding in findings:
        if finding.kind in kinds.get(finding.line or 0, ()):
            accepted.append(finding)
        else:
            standing.append(finding)
    return tuple(standing), tuple(accepted)
