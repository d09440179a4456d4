"""The waits in one stage, and what became of one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from flyviz.encodings.counters import WAITS, counts, named_counts
from flyviz.lowering.origins import Origin
from flyviz.lowering.panes import Pane
from flyviz.scanners.scanning import scan

Verdict = Literal["kept", "tightened", "weakened", "merged", "counted", "dropped", "added", "unknown"]
Limits = dict[str, int]

_MARK = re.compile(r"\s*(?!declare|;|//).*?wait[._]asyncmark[ (]+(?:i16 )?(\d+)")


@dataclass(frozen=True)
class WaitChange:
    verdict: Verdict
    line: int | None  # in the source; a wait that the compiler added takes a neighbour's
    asked: str
    emitted: str
    isa_lines: tuple[int, ...]
    file: str = ""  # of `line`, where that is not the text itself
    why: str = ""  # it was tightened, where that is known


def change(
    verdict: Verdict, origin: Origin | None, asked: str, emitted: str = "", lines: Iterable[int] = ()
) -> WaitChange:
    line, file = origin or (None, "")
    return WaitChange(verdict, line, asked, emitted, tuple(lines), file)


class Wait(NamedTuple):
    line: int  # in its own pane
    origin: Origin | None
    limits: Limits  # empty where the count is not constant in this text
    waits_for_everything: bool = False  # the hardware ignores its operand

    def may_limit(self, counters: Iterable[str]) -> bool:
        return not self.limits or not self.limits.keys().isdisjoint(counters)

    def repeats(self, other: "Wait") -> bool:
        """Whether they differ only in their place in the pane."""
        return self._replace(line=other.line) == other


class Mark(NamedTuple):
    """A wait for all but the last few groups of copies, whose count the compiler works out."""

    origin: Origin | None
    text: str


def waits_in(pane: Pane, language: str, arch: str) -> Iterator[Wait]:
    """Those that wait for something, or may."""
    uses = (use for use in scan(pane.text, arch, language=language) if use.encoding in WAITS)
    # One operation can name several counters, and then has a use for each.
    for (line, _), uses_here in groupby(uses, key=lambda use: (use.line, use.column)):
        origin = pane.origins[line - 1]
        values = [use.value for use in uses_here if use.value is not None]
        if not values:
            yield Wait(line, origin, {})
        elif limits := strictest(map(named_counts, values)):
            is_ignored = any(counts(value) != named_counts(value) for value in values)
            yield Wait(line, origin, limits, waits_for_everything=is_ignored)


def marks_in(pane: Pane) -> list[Mark]:
    matches = ((origin, _MARK.match(text)) for text, origin in pane.lines() if "asyncmark" in text)
    return list(dict.fromkeys(Mark(origin, f"asyncmark({mark[1]})") for origin, mark in matches if mark))


def strictest(several: Iterable[Limits]) -> Limits:
    least: Limits = {}
    for limits in several:
        for counter, count in limits.items():
            least[counter] = min(count, least.get(counter, count))
    return least


def implies(stronger: Limits, weaker: Limits) -> bool:
    return all(counter in stronger and stronger[counter] <= count for counter, count in weaker.items())
