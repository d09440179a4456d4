"""The waits that a snippet asked for, beside those that the compiler emitted."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from flyviz.encodings.counters import WAITS, named_counts, spelled
from flyviz.lowering.panes import Pane
from flyviz.syntax.scanning import scan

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
    limits: Limits


def _waits(pane: Pane, language: str, arch: str) -> list[_Wait]:
    """One entry for each line that waits."""
    uses = [(u.line, u.value) for u in scan(pane.text, arch, language=language) if u.encoding in WAITS]
    return [
        _Wait(line, pane.origins[line - 1], _together([named_counts(value) for _, value in same if value is not None]))
        for line, same in groupby(uses, key=lambda use: use[0])
    ]


def _together(several: list[Limits]) -> Limits:
    names = dict.fromkeys(name for limits in several for name in limits)
    return {name: min(limits[name] for limits in several if name in limits) for name in names}


def _covers(emitted: Limits, asked: Limits) -> bool:
    return all(emitted.get(name, count + 1) <= count for name, count in asked.items())


def _runs(waits: list[_Wait]) -> list[list[_Wait]]:
    """Waits with no other instruction between them act as one."""
    return [[wait for _, wait in run] for _, run in groupby(enumerate(waits), key=lambda pair: pair[1].line - pair[0])]


def compare_waits(source: Pane, language: str, isa: Pane, arch: str) -> tuple[WaitChange, ...]:
    asked: dict[int | None, list[Limits]] = {}
    for wait in _waits(source, language, arch):
        if wait.limits:
            asked.setdefault(wait.origin, []).append(wait.limits)
    runs = _runs(_waits(isa, "asm", arch))
    seen = {w.origin for run in runs for w in run if any(w.limits.keys() & each for each in asked.get(w.origin, []))}
    order = list(asked)
    place = {line: n for n, line in enumerate(order)}
    changes = []

    def record(verdict: Verdict, line: int | None, wanted: Limits, got: list[_Wait]) -> None:
        emitted = spelled(_together([wait.limits for wait in got]))
        changes.append(WaitChange(verdict, line, spelled(wanted), emitted, tuple(wait.line for wait in got)))

    for run in runs:
        whole = _together([wait.limits for wait in run])
        lines = list(dict.fromkeys(wait.origin for wait in run if wait.origin in seen))
        if any(len(w.limits) > 1 and w.origin not in seen for w in run):  # a merged instruction has no line of its own
            parts = [line for line in order if line not in seen and asked[line][0].items() <= whole.items()]
            lines += parts[:1]
            seen.update(parts[:1])
        for line in lines:  # grows: a neighbour that left no instruction of its own was merged into this run
            for neighbour in order[max(place[line] - 1, 0) : place[line] + 2]:
                if neighbour not in seen and _covers(whole, asked[neighbour][0]):
                    seen.add(neighbour)
                    lines.append(neighbour)
        # One source line may ask for several waits, as a helper called in a loop does: take the nearest.
        wanted = {
            line: max(asked[line], key=lambda w: (w.items() <= whole.items(), _covers(whole, w))) for line in lines
        }
        for line, limits in wanted.items():
            own = [wait for wait in run if wait.limits.keys() & limits]
            got = _together([wait.limits for wait in own])
            explained = _together([other for other in wanted.values() if other.keys() & got])
            verdict: Verdict = "weakened" if not _covers(got, limits) else "kept" if got == limits else "tightened"
            record("merged" if verdict == "tightened" and got == explained else verdict, line, limits, own)
        for wait in run:
            if not any(wait.limits.keys() & limits for limits in wanted.values()):
                record("added", wait.origin, {}, [wait])
    for line in order:
        if line not in seen:
            record("dropped", line, asked[line][0], [])
    return tuple(changes)
