"""Findings as compilers print them, for editors and CI logs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flyviz.findings import Finding, counted, lines_in_words

_FEWEST_GROUPED = 3
_REPEATS_NAMED = 12
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Diagnostic(NamedTuple):
    """A finding in a file, with the code that it is about."""

    path: str
    finding: Finding
    code: str = ""
    is_accepted: bool = False

    @property
    def headline(self) -> str:
        finding = self.finding
        place = ":".join(str(part) for part in (self.path, finding.line or 1, finding.column) if part)
        return f"{place}: {finding.severity}: {finding.message} [{finding.kind}]"


def worst_first(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Equals keep their order."""
    return sorted(diagnostics, key=lambda said: said.finding.rank)


def repeats(diagnostics: Iterable[Diagnostic]) -> Iterator[list[Diagnostic]]:
    """Those in one file that say the same of the same kind of instruction, but for lines, registers and counts."""
    groups: dict[tuple[object, ...], list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        finding, mnemonic = diagnostic.finding, diagnostic.code.partition(" ")[0]
        wording = finding.message.translate(_WITHOUT_DIGITS) if finding.severity != "note" else ""
        groups.setdefault((diagnostic.path, finding.severity, finding.kind, mnemonic, wording), []).append(diagnostic)
    for group in groups.values():
        if len(group) >= _FEWEST_GROUPED:
            yield group
        else:
            yield from ([diagnostic] for diagnostic in group)


def grouped_lines(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    """The findings that stand, worst first, each above its instruction."""
    for first, *others in repeats(worst_first(said for said in diagnostics if not said.is_accepted)):
        yield first.headline
        if first.code:
            yield f"{first.finding.line:>7} | {first.code}"
        if others:
            lines = lines_in_words((other.finding.line or 1 for other in others), _REPEATS_NAMED)
            yield f"{'':>7} = and {counted(len(others), 'more')} like it, on {lines}"
