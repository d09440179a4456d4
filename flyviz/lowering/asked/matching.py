"""Matches each asked wait with the group of the ISA that it became.

First by the source line that the group came from, then with a group that may have absorbed it, then with one whose line
is unknown. Where the line maps leave two readings open, the verdict is "unknown".
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from flyviz.analysis.report import Report
from flyviz.encodings.counters import spelled
from flyviz.lowering.asked.groups import Group, groups_in
from flyviz.lowering.asked.waits import Mark, Wait, WaitChange, change, implies, marks_in, waits_in
from flyviz.lowering.origins import Origin
from flyviz.lowering.panes import Pane


def _best_fit(asked: Wait, groups: Iterable[Group]) -> Group | None:
    return max(groups, key=lambda group: group.fit(asked), default=None)


class _Matcher:
    def __init__(self, isa: Pane, arch: str, before: Pane) -> None:
        self.groups = groups_in(isa, arch)
        self._with_code = sorted({origin for origin in isa.origins if origin})
        # That stage is IR, where a wait is an intrinsic, an operation or inline assembly. All are named so.
        self._surviving = {
            origin for text, origin in before.lines() if "wait" in text and not text.lstrip().startswith("declare")
        }
        self._by_origin: dict[Origin | None, list[Group]] = {}
        for group in self.groups:
            for origin in group.origins:
                self._by_origin.setdefault(origin, []).append(group)

    def _from(self, origin: Origin | None) -> list[Group]:
        return self._by_origin.get(origin, [])

    def _absorbing(self, asked: Wait) -> Group | None:
        """For a wait that left no instruction: a group next to it in the source, or one that combines counters."""
        if asked.origin is None or asked.origin not in self._surviving or not asked.limits:
            return None
        place = bisect_left(self._with_code, asked.origin)
        around = self._with_code[max(place - 1, 0) : place + 1]
        neighbours = (group for origin in around for group in self._from(origin) if not group.is_inline)
        if group := _best_fit(asked, (group for group in neighbours if implies(group.limits, asked.limits))):
            return group
        return next((group for group in self.groups if group.has_combined_wait and group.fit(asked).is_exact), None)

    def _without_line(self, asked: Wait) -> Group | None:
        """Code that is merged from two branches loses its line."""
        may_be_merged = not self._surviving.isdisjoint((None, asked.origin))
        exact = (group for group in self._from(None) if asked.limits and group.fit(asked).is_exact)
        return _best_fit(asked, exact) if may_be_merged else None

    def match(self, asked: Wait) -> WaitChange | None:
        """Returns what became of one that no group serves."""
        on_its_line = (group for group in self._from(asked.origin) if asked.origin and asked.may_limit(group.limits))
        if group := _best_fit(asked, on_its_line) or self._absorbing(asked) or self._without_line(asked):
            group.serve(asked)
            return None
        is_gone = self._surviving.isdisjoint((None, asked.origin))
        suspects = [] if is_gone else [group for group in self._from(None) if implies(group.limits, asked.limits)]
        for group in suspects:
            group.is_in_doubt = True
        is_dropped = is_gone or (asked.limits and not suspects)
        return change("dropped" if is_dropped else "unknown", asked.origin, spelled(asked.limits) or "not a constant")

    def match_repeats(self, served: Sequence[Wait]) -> None:
        """An unrolled loop repeats its one wait."""
        for asked in served:
            for group in self._from(asked.origin) if asked.origin else ():
                if not group.asked and implies(group.limits, asked.limits):
                    group.serve(asked)
        for group in self._from(None):
            group.is_in_doubt |= any(asked.limits == group.limits for asked in served)

    def match_mark(self, mark: Mark) -> WaitChange | None:
        """Its wait has no line of its own, and takes that of the next instruction."""
        place = bisect_left(self._with_code, mark.origin) if mark.origin else len(self._with_code)
        following = self._from(self._with_code[place]) if place < len(self._with_code) else []
        if groups := [group for group in following if group.waits_for_copies and not (group.asked or group.mark)]:
            for group in groups:
                group.mark = mark
            return None
        for group in self.groups:
            group.is_in_doubt |= group.waits_for_copies
        return change("unknown", mark.origin, mark.text)


def compare_waits(
    source: Pane, language: str, before: Pane, isa: Pane, arch: str, report: Report | None
) -> tuple[WaitChange, ...]:
    """`before` is the last stage before the ISA: a wait that is gone there cannot have been merged later."""
    matcher = _Matcher(isa, arch, before)
    outcomes = [(asked, matcher.match(asked)) for asked in waits_in(source, language, arch)]
    served = {asked.origin: asked for asked, unserved in outcomes if unserved is None}
    matcher.match_repeats(list(served.values()))
    unserved = [*(outcome for _, outcome in outcomes), *map(matcher.match_mark, marks_in(source))]
    changes = (change for group in matcher.groups for change in group.changes(report))
    return (*changes, *dict.fromkeys(filter(None, unserved)))
