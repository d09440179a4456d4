"""Comments by which an author accepts a finding: `flyviz: accept KIND`, on its line or alone on the line above."""

import re
from collections.abc import Iterable

from flyviz.findings import Finding

_ACCEPTANCE = re.compile(r"flyviz: *accept +([\w-]+(?: *, *[\w-]+)*)", re.I)
_COMMENT_START = re.compile(r";|//|#|/\*")


class Acceptances:
    """The kinds of finding that a text's comments accept, by line."""

    def __init__(self, text: str) -> None:
        self._kinds: dict[int, set[str]] = {}
        if "flyviz:" not in text.lower():
            return
        for number, line in enumerate(text.split("\n"), 1):
            comment = _COMMENT_START.search(line)
            if comment and (acceptance := _ACCEPTANCE.search(line, comment.end())):
                stands_alone = not line[: comment.start()].strip()
                kinds = acceptance[1].lower().replace(",", " ").split()
                self._kinds.setdefault(number + 1 if stands_alone else number, set()).update(kinds)

    def split(self, findings: Iterable[Finding]) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
        """Those that stand, and those that are accepted."""
        standing, accepted = [], []
        for finding in findings:
            if finding.kind in self._kinds.get(finding.line or 0, ()):
                accepted.append(finding)
            else:
                standing.append(finding)
        return tuple(standing), tuple(accepted)
