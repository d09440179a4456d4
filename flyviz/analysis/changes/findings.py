"""The findings that are new or gone. They pair by what they say, and not by their lines."""

import re
from collections.abc import Iterator, Sequence

from flyviz.analysis.changes.pairing import in_any_order
from flyviz.analysis.changes.results import Difference, Raised, Trend
from flyviz.findings import Finding

_COMPARED_ELSEWHERE = ("bank-conflict",)
_PATH = re.compile(r",? on (?:the path that|the straight path|some path).*")
_LINES = re.compile(r"\b(line|lane|wave|byte)s? (?:(?:0x[\da-f]+|\d+|more|up|to|and)\b[, ]*)+")
_REGISTER = re.compile(r"\b(?:[sva]|ttmp)(?:\d+\b|\[\d+:\d+\])|\bvcc(?:_lo|_hi)?\b")
_NUMBER = re.compile(r"\b(?:0x[\da-f]+|\d[\d,]*)\b")


def _fault(finding: Finding) -> str:
    """The first sentence names it; the rest are doubts and advice."""
    return finding.message.partition(". ")[0].removesuffix(".")


def gist_of(finding: Finding) -> str:
    sentence = _PATH.sub("", _fault(finding))
    return _NUMBER.sub("#", _REGISTER.sub("#", _LINES.sub(r"\1 ", sentence)))


def _identity(raised: Raised) -> tuple[str, ...]:
    return raised.finding.severity, raised.finding.kind, raised.gist


def _outcome(old: Raised | None, new: Raised | None) -> tuple[Trend, str] | None:
    if new is None:
        assert old
        return "changed" if old.is_accepted else "better", f"This {old.finding.severity} is gone"
    severity = new.finding.severity
    if old is None:
        return (
            ("changed", f"New {severity}, accepted by a comment") if new.is_accepted else ("worse", f"New {severity}")
        )
    if old.is_accepted and not new.is_accepted:
        return "worse", f"This {severity} is no longer accepted"
    if new.is_accepted and not old.is_accepted:
        return "changed", f"This {severity} is now accepted by a comment"
    if old.finding.certain != new.finding.certain:
        return "changed", f"This {severity} is {'now' if new.finding.certain else 'no longer'} certain"
    return None


def _lines(raised: Raised | None) -> tuple[int, ...]:
    return (raised.finding.line,) if raised and raised.finding.line else ()


def findings(old: Sequence[Raised], new: Sequence[Raised]) -> Iterator[Difference]:
    old, new = ([raised for raised in side if raised.finding.kind not in _COMPARED_ELSEWHERE] for side in (old, new))
    # Among several that say the same, the code tells which is the new one.
    for before, after in in_any_order(old, new, lambda raised: (_identity(raised), raised.code), _identity):
        if (outcome := _outcome(before, after)) and (raised := after or before):
            (trend, words), finding = outcome, raised.finding
            said = finding.message if trend == "worse" else f"{_fault(finding)}."
            message = f"{words}: {said} [{finding.kind}]"
            yield Difference(finding.severity, trend, message, _lines(before), _lines(after), finding=finding)
