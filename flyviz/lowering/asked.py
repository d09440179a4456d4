"""The waits that a snippet asked for, beside those that the compiler emitted.

Adjacent waits in the ISA act as one, and form a group. Each asked wait is matched with one group: by the source line
that the group came from, then with a group that may have absorbed it, then with one whose line is unknown. An asked
wait with no match was dropped, and an emitted wait that serves none was added.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from flyviz.encodings.counters import WAITS, counts, named_counts, spelled
from flyviz.lowering.origins import Origin
from flyviz.lowering.panes import Pane
from flyviz.scanners.scanning import scan

Verdict = Literal["kept", "tightened", "weakened", "merged", "dropped", "added"]
Limits = dict[str, int]


@dataclass(frozen=True)
class WaitChange:
    verdict: Verdict
    origin: Origin | None = field(repr=False)  # a wait that the compiler added takes a neighbour's
    asked: str
    emitted: str
    isa_lines: tuple[int, ...]
    line: int | None = field(init=False)
    file: str = field(init=False)  # '' for the text itself

    def __post_init__(self) -> None:
        object.__setattr__(self, "line", self.origin and self.origin.line)
        object.__setattr__(self, "file", self.origin.file if self.origin else "")


class _Wait(NamedTuple):
    line: int  # in its own pane
    source_line: Origin | None
    limits: Limits  # empty where the count is not constant in this text
    waits_for_everything: bool = False  # the hardware ignores its operand

    @property
    def is_constant(self) -> bool:
        return bool(self.limits)

    def may_limit(self, counters: Iterable[str]) -> bool:
        return not self.is_constant or _share_a_counter(self.limits, counters)

    def repeats(self, other: "_Wait") -> bool:
        """Whether they differ only in their place in the pane."""
        return self._replace(line=other.line) == other


class _Fit(NamedTuple):
    """How well a group matches an asked wait. A greater one is better."""

    is_exact: bool
    is_strong_enough: bool
    is_unclaimed: bool


class _Group:
    """Waits of the ISA with no other instruction between them, and the asked waits that they serve."""

    def __init__(self, emitted: list[_Wait]) -> None:
        self.emitted = emitted
        self.limits = _strictest(wait.limits for wait in emitted)
        self.source_lines = {wait.source_line for wait in emitted}
        self.asked: list[_Wait] = []

    @property
    def has_combined_wait(self) -> bool:
        return any(len(wait.limits) > 1 for wait in self.emitted)

    def fit(self, asked: _Wait) -> _Fit:
        return _Fit(
            is_exact=asked.limits.items() <= self.limits.items(),
            is_strong_enough=_implies(self.limits, asked.limits),
            is_unclaimed=not self.asked,
        )

    def serve(self, asked: _Wait) -> None:
        if not any(asked.repeats(earlier) for earlier in self.asked):
            self.asked.append(asked)

    def changes(self) -> Iterator[WaitChange]:
        for asked in self.asked:
            yield self._change_to(asked)
        for wait in self.emitted:
            if not any(asked.may_limit(wait.limits) for asked in self.asked):
                yield WaitChange("added", wait.source_line, "", spelled(wait.limits), (wait.line,))

    def _change_to(self, asked: _Wait) -> WaitChange:
        wanted = asked.limits if asked.is_constant else self.limits
        serving = [wait for wait in self.emitted if _share_a_counter(wait.limits, wanted)]
        isa_lines = tuple(wait.line for wait in serving)
        if any(wait.waits_for_everything for wait in serving):
            return WaitChange("tightened", asked.source_line, spelled(wanted), "everything", isa_lines[:1])
        emitted = _strictest(wait.limits for wait in serving)
        verdict = self._verdict(wanted, emitted)
        return WaitChange(verdict, asked.source_line, spelled(wanted), spelled(emitted), isa_lines)

    def _verdict(self, wanted: Limits, emitted: Limits) -> Verdict:
        if emitted == wanted:
            return "kept"
        if not _implies(emitted, wanted):
            return "weakened"
        asked_together = _strictest(asked.limits for asked in self.asked if _share_a_counter(asked.limits, emitted))
        return "merged" if emitted == asked_together else "tightened"


class _EmittedWaits:
    """The ISA's groups, and the ways to find the one that an asked wait became."""

    def __init__(self, isa: Pane, arch: str) -> None:
        self.groups = _adjacent_groups(_waits_in(isa, "asm", arch))
        self._lines_with_code = sorted({line for line in isa.origins if line})
        self._by_source_line: dict[Origin | None, list[_Group]] = {}
        for group in self.groups:
            for line in group.source_lines:
                self._by_source_line.setdefault(line, []).append(group)

    def from_line(self, source_line: Origin | None) -> list[_Group]:
        return self._by_source_line.get(source_line, [])

    def on_own_line(self, asked: _Wait) -> _Group | None:
        return _best_fit(asked, [group for group in self.from_line(asked.source_line) if asked.may_limit(group.limits)])

    def absorbing(self, asked: _Wait) -> _Group | None:
        """For a wait that left no instruction: a group next to it in the source, or one that combines counters."""
        place = bisect_left(self._lines_with_code, asked.source_line or Origin(0))
        lines_around = set(self._lines_with_code[max(place - 1, 0) : place + 1])
        strong_enough = [group for group in self.groups if _implies(group.limits, asked.limits)]
        if neighbours := [group for group in strong_enough if group.source_lines & lines_around]:
            return _best_fit(asked, neighbours)
        return next((group for group in strong_enough if group.fit(asked).is_exact and group.has_combined_wait), None)

    def without_line(self, asked: _Wait) -> _Group | None:
        """Where the line map says nothing: the first unclaimed group that does what was asked."""
        return next((group for group in self.from_line(None) if not group.asked and group.fit(asked).is_exact), None)


def compare_waits(source: Pane, language: str, isa: Pane, arch: str, before: Pane) -> tuple[WaitChange, ...]:
    """`before` is the last stage before the ISA: a wait that is gone there cannot have been merged later."""
    emitted = _EmittedWaits(isa, arch)
    # That stage is IR, where a wait is an intrinsic, an operation or inline assembly. All have the word in their names.
    surviving_lines = {source_line for text, source_line in before.lines() if "wait" in text}
    dropped: list[WaitChange] = []
    last_matched: dict[Origin | None, _Wait] = {}
    for asked in _waits_in(source, language, arch):
        group = emitted.on_own_line(asked)
        if group is None and asked.source_line in surviving_lines:
            group = emitted.absorbing(asked)
        if group is None:
            group = emitted.without_line(asked)
        if group is None:
            dropped.append(WaitChange("dropped", asked.source_line, spelled(asked.limits), "", ()))
        else:
            group.serve(asked)
            last_matched[asked.source_line] = asked

    for source_line, asked in last_matched.items():  # an unrolled loop repeats its one wait
        for group in emitted.from_line(source_line):
            if not group.asked and _implies(group.limits, asked.limits):
                group.serve(asked)
    changes = [change for group in emitted.groups for change in group.changes()]
    return (*changes, *dropped)


def _waits_in(pane: Pane, language: str, arch: str) -> Iterator[_Wait]:
    """Those that wait for something, or may."""
    uses = (use for use in scan(pane.text, arch, language=language) if use.encoding in WAITS)
    # One operation can name several counters, and then has a use for each.
    for (line, _), uses_here in groupby(uses, key=lambda use: (use.line, use.column)):
        source_line = pane.origins[line - 1]
        values = [use.value for use in uses_here if use.value is not None]
        if not values:
            yield _Wait(line, source_line, {})
        elif limits := _strictest(map(named_counts, values)):
            is_ignored = any(counts(value) != named_counts(value) for value in values)
            yield _Wait(line, source_line, limits, waits_for_everything=is_ignored)


def _adjacent_groups(waits: Iterable[_Wait]) -> list[_Group]:
    groups: list[list[_Wait]] = []
    next_line = None
    for wait in waits:
        if wait.line != next_line:
            groups.append([])
        groups[-1].append(wait)
        next_line = wait.line + 1
    return [_Group(group) for group in groups]


def _best_fit(asked: _Wait, groups: list[_Group]) -> _Group | None:
    return max(groups, key=lambda group: group.fit(asked), default=None)


def _strictest(several: Iterable[Limits]) -> Limits:
    strictest: Limits = {}
    for limits in several:
        for counter, count in limits.items():
            strictest[counter] = min(count, strictest.get(counter, count))
    return strictest


def _implies(stronger: Limits, weaker: Limits) -> bool:
    return all(counter in stronger and stronger[counter] <= count for counter, count in weaker.items())


def _share_a_counter(limits: Limits, counters: Iterable[str]) -> bool:
    return not limits.keys().isdisjoint(counters)
