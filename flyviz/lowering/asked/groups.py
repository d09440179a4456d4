"""Waits of the ISA with no other instruction between them, which act as one, and the asked waits that they serve."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from flyviz.analysis.report import Report
from flyviz.encodings.counters import spelled
from flyviz.lowering.asked.causes import why_tightened
from flyviz.lowering.asked.waits import Limits, Mark, Verdict, Wait, WaitChange, change, implies, strictest, waits_in
from flyviz.lowering.panes import Pane

COPY_COUNTERS = ("vmcnt", "asynccnt", "tensorcnt")


class Fit(NamedTuple):
    """How well a group matches an asked wait. A greater one is better."""

    is_exact: bool
    is_strong_enough: bool
    is_unclaimed: bool


class Group:
    def __init__(self, emitted: list[Wait], is_inline: bool) -> None:
        self.emitted, self.is_inline = emitted, is_inline  # the compiler leaves inline assembly as it is
        self.limits = strictest(wait.limits for wait in emitted)
        self.origins = {wait.origin for wait in emitted}
        self.asked: list[Wait] = []
        self.mark: Mark | None = None
        self.is_in_doubt = is_inline  # it may serve an asked wait that was not matched with it

    @property
    def has_combined_wait(self) -> bool:
        return any(len(wait.limits) > 1 for wait in self.emitted)

    @property
    def waits_for_copies(self) -> bool:
        return not self.limits.keys().isdisjoint(COPY_COUNTERS)

    def fit(self, asked: Wait) -> Fit:
        return Fit(
            is_exact=asked.limits.items() <= self.limits.items(),
            is_strong_enough=implies(self.limits, asked.limits),
            is_unclaimed=not self.asked,
        )

    def serve(self, asked: Wait) -> None:
        if not any(asked.repeats(earlier) for earlier in self.asked):
            self.asked.append(asked)

    def changes(self, report: Report | None) -> Iterator[WaitChange]:
        for asked in self.asked:
            yield self._change_to(asked, report)
        for wait in self.emitted:
            if any(asked.may_limit(wait.limits) for asked in self.asked):
                continue
            if self.mark and wait.may_limit(COPY_COUNTERS):
                yield change("counted", self.mark.origin, self.mark.text, spelled(wait.limits), [wait.line])
            else:
                yield change(
                    "unknown" if self.is_in_doubt else "added", wait.origin, "", spelled(wait.limits), [wait.line]
                )

    def _change_to(self, asked: Wait, report: Report | None) -> WaitChange:
        serving = [wait for wait in self.emitted if asked.may_limit(wait.limits)]
        emitted, lines = strictest(wait.limits for wait in serving), [wait.line for wait in serving]
        if not asked.limits:
            return change("unknown", asked.origin, "not a constant", spelled(emitted), lines)
        if any(wait.waits_for_everything for wait in serving):
            ignored = change("tightened", asked.origin, spelled(asked.limits), "everything", lines[:1])
            return replace(ignored, why="This GPU ignores the operand of that form, and waits for everything.")
        outcome = change(
            self._verdict(asked.limits, emitted), asked.origin, spelled(asked.limits), spelled(emitted), lines
        )
        if outcome.verdict == "tightened" and report:
            return replace(outcome, why=why_tightened(report, asked.limits, lines, self.emitted[-1].line))
        return outcome

    def _verdict(self, wanted: Limits, emitted: Limits) -> Verdict:
        sharing = [asked.limits for asked in self.asked if asked.limits and asked.may_limit(emitted)]
        if emitted == wanted:
            return "merged" if sharing.count(wanted) > 1 else "kept"
        if not implies(emitted, wanted):
            return "weakened"
        return "merged" if emitted == strictest(sharing) else "tightened"


def _inline_lines(isa: Pane) -> set[int]:
    lines, is_inside = set(), False
    for line, text in enumerate(isa.text.split("\n"), 1):
        if ";;#ASM" in text:
            is_inside = "START" in text
        elif is_inside:
            lines.add(line)
    return lines


def groups_in(isa: Pane, arch: str) -> list[Group]:
    groups: list[list[Wait]] = []
    next_line, inline = None, _inline_lines(isa)
    for wait in waits_in(isa, "asm", arch):
        if wait.line != next_line:
            groups.append([])
        groups[-1].append(wait)
        next_line = wait.line + 1
    return [Group(group, is_inline=group[0].line in inline) for group in groups]
