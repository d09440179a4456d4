"""The waits that a snippet asked for, beside those that the compiler emitted."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from flyviz.encodings.counters import WAITS, counts, named_counts, spelled
from flyviz.lowering.panes import Pane
from flyviz.scanners.scanning import scan

Verdict = Literal["kept", "tightened", "weakened", "merged", "dropped", "added"]
Limits = dict[str, int]


@dataclass(frozen=True)
class WaitChange:
    verdict: Verdict
    line: int | None  # in the source; a wait that the compiler added takes a neighbour's
    asked: str
    emitted: str
    isa_lines: tuple[int, ...]


class _Wait(NamedTuple):
    line: int
    origin: int | None
    limits: Limits | None  # None where the count is not constant in this text
    ignored: bool = False  # the hardware waits for everything instead


def _waits(pane: Pane, language: str, arch: str) -> list[_Wait]:
    found = []
    uses = (use for use in scan(pane.text, arch, language=language) if use.encoding in WAITS)
    for (line, _), same in groupby(uses, key=lambda use: (use.line, use.column)):  # one op can name several counters
        values = [use.value for use in same if use.value is not None]
        limits = _together(map(named_counts, values)) if values else None
        if limits != {}:
            found.append(_Wait(line, pane.origins[line - 1], limits, any(counts(v) != named_counts(v) for v in values)))
    return found


def _together(several: Iterable[Limits | None]) -> Limits:
    merged: Limits = {}
    for name, count in (item for limits in several for item in (limits or {}).items()):
        merged[name] = min(count, merged.get(name, count))
    return merged


def _covers(emitted: Limits, asked: Limits) -> bool:
    return all(emitted.get(name, count + 1) <= count for name, count in asked.items())


class _Run:
    """Waits of the ISA with no other instruction between them, which act as one, and the asked waits they serve."""

    def __init__(self, waits: list[_Wait]) -> None:
        self.waits, self.limits = waits, _together(wait.limits for wait in waits)
        self.origins = {wait.origin for wait in waits}
        self.serves: list[_Wait] = []

    def fit(self, asked: _Wait) -> tuple[bool, ...]:
        wanted = asked.limits or {}
        return wanted.items() <= self.limits.items(), _covers(self.limits, wanted), not self.serves

    def changes(self) -> Iterator[WaitChange]:
        for asked in self.serves:
            wanted = asked.limits or self.limits
            own = [wait for wait in self.waits if (wait.limits or {}).keys() & wanted]
            got = _together(wait.limits for wait in own)
            explained = _together(other.limits for other in self.serves if (other.limits or {}).keys() & got)
            verdict: Verdict = "kept" if got == wanted else "merged" if got == explained else "tightened"
            if any(wait.ignored for wait in own):
                yield WaitChange("tightened", asked.origin, spelled(wanted), "everything", (own[0].line,))
            else:
                verdict = verdict if _covers(got, wanted) else "weakened"
                yield WaitChange(verdict, asked.origin, spelled(wanted), spelled(got), tuple(wait.line for wait in own))
        for wait in self.waits:
            if not any(asked.limits is None or asked.limits.keys() & (wait.limits or {}) for asked in self.serves):
                yield WaitChange("added", wait.origin, "", spelled(wait.limits or {}), (wait.line,))


def _runs(waits: list[_Wait]) -> list[_Run]:
    grouped = groupby(enumerate(waits), key=lambda pair: pair[1].line - pair[0])
    return [_Run([wait for _, wait in run]) for _, run in grouped]


def _absorbing(asked: _Wait, runs: list[_Run], lines_with_code: list[int]) -> _Run | None:
    """The run that took in a wait which left no instruction: one next to it in the source, or a merged one."""
    place = bisect_left(lines_with_code, asked.origin or 0)
    neighbours = set(lines_with_code[max(place - 1, 0) : place + 1])
    covering = [run for run in runs if _covers(run.limits, asked.limits or {})]
    combined = (run for run in covering if run.fit(asked)[0] and any(len(wait.limits or {}) > 1 for wait in run.waits))
    return max(
        (run for run in covering if run.origins & neighbours),
        key=lambda run: run.fit(asked),
        default=next(combined, None),
    )


def _unplaced(asked: _Wait, runs: list[_Run]) -> _Run | None:
    """Where the line maps say nothing, the first free run that does what was asked."""
    return next((run for run in runs if not run.serves and run.fit(asked)[0]), None)


def compare_waits(source: Pane, language: str, isa: Pane, arch: str, before: Pane) -> tuple[WaitChange, ...]:
    """`before` is the last stage before the ISA: a wait that is gone there cannot have been merged later."""
    alive = {origin for line, origin in before.lines() if "wait" in line}
    runs = _runs(_waits(isa, "asm", arch))
    by_origin: dict[int | None, list[_Run]] = {}
    for run in runs:
        for origin in run.origins:
            by_origin.setdefault(origin, []).append(run)
    lines_with_code = sorted(set(filter(None, isa.origins)))
    dropped, latest = [], {}
    for asked in _waits(source, language, arch):
        own = [
            run for run in by_origin.get(asked.origin, ()) if asked.limits is None or run.limits.keys() & asked.limits
        ]
        best = max(own, key=lambda run: run.fit(asked), default=None)
        if not best and asked.origin in alive:
            best = _absorbing(asked, runs, lines_with_code)
        if best := best or _unplaced(asked, by_origin.get(None, [])):
            best.serves += [asked] * (asked[1:] not in (each[1:] for each in best.serves))
            latest[asked.origin] = asked
        else:
            dropped.append(WaitChange("dropped", asked.origin, spelled(asked.limits or {}), "", ()))
    for origin, asked in latest.items():  # an unrolled loop repeats its one wait
        for run in by_origin.get(origin, ()):
            run.serves += [asked] * (not run.serves and run.fit(asked)[1])
    return (*(change for run in runs for change in run.changes()), *dropped)
