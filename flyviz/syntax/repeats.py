"""An unrolled kernel has the same few modifiers on thousands of instructions, so a scan lists each of them once."""

from collections import Counter
from collections.abc import Hashable

from flyviz.encodings.modifiers import MODIFIERS
from flyviz.findings import counted
from flyviz.syntax.languages import Language
from flyviz.syntax.mentions import Mention, Reading

_COMPILED = ("asm", "llvm", "mlir")


def _likeness(mention: Mention, reading: Reading) -> Hashable:
    """None for a use that is listed wherever it stands, as every warning is."""
    findings = reading.findings or ()
    if mention.encoding not in MODIFIERS or any(finding.severity != "note" for finding in findings):
        return None
    return reading.value, findings


def without_repeats(uses: list[tuple[Mention, Reading]], language: Language) -> list[tuple[Mention, Reading]]:
    if language not in _COMPILED:
        return uses
    likenesses = [_likeness(*use) for use in uses]
    times = Counter(likenesses)
    kept = []
    for (mention, reading), likeness in zip(uses, likenesses, strict=True):
        if likeness is None:
            kept.append((mention, reading))
        elif count := times.pop(likeness, 0):
            again = f", here and in {counted(count - 1, 'later places')}" if count > 1 and reading.how else ""
            kept.append((mention, reading._replace(how=reading.how + again)))
    return kept
