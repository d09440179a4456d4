"""Judges an edited kernel: it must do the question's work, and `explain` must have nothing against it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from flyviz.analysis.editing.dependences import OUTSIDE, Memory, broken_reads, only_waits
from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.findings import Finding, FlyvizError, counted
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.isa.operands import Label
from flyviz.isa.program import build_program, direct_target
from flyviz.simulation.semantics.operands import constant

Demand = Callable[[Report], str | None]
"""What a question asks beyond correctness. Returns what falls short, or None."""

MOST_CHARACTERS = 20_000
_OPERANDS = {"s_nop": 1, "v_nop": 0, "s_barrier": 0}  # of what a reader adds: `explain` is no assembler


def as_text(answer: Any, what: str = "the kernel") -> str:
    if not isinstance(answer, str):
        raise FlyvizError(f"Pass the text of {what}, in quotes; this is of type `{type(answer).__name__}`.")
    if len(answer) > MOST_CHARACTERS:
        raise FlyvizError(f"That has {len(answer):,} characters, and the judge takes {MOST_CHARACTERS:,}.")
    return f"{answer}\n"  # so that it is never taken for a file's name


def worst_finding(report: Report) -> Finding | None:
    """The worst error or warning, whether or not a comment accepts it."""
    grave = [finding for finding in (*report.findings, *report.accepted) if finding.severity != "note"]
    return min(grave, key=lambda finding: finding.rank, default=None)


def objection(report: Report) -> str | None:
    worst = worst_finding(report)
    if worst is None:
        return None
    place = f"Line {worst.line}, `{report.code_at(worst.line)}`: " if worst.line else ""
    excuse = " A comment that accepts it does not mend it." if worst in report.accepted else ""
    return f"{place}{worst.message}{excuse}"


def lines_of(report: Report, prefix: str) -> list[int]:
    """Of the instructions whose mnemonics start so."""
    return [line for line in report.listing.lines if report.instruction_at(line).mnemonic.startswith(prefix)]


def cycles(report: Report) -> int:
    """Modelled, for the whole kernel."""
    cost = report.kernels[0].cost
    if cost is None:
        raise FlyvizError("The model cannot time that kernel.")
    return cost.cycles


def within(most: int) -> Demand:
    def demand(report: Report) -> str | None:
        if cycles(report) <= most:
            return None
        shortfall = f"It is correct, but takes {cycles(report):,} modelled cycles, and the aim is {most:,}."
        if costliest := report.costliest(1):
            wait = costliest[0]
            shortfall += f" Its costliest wait is `{wait.text}` on line {wait.line}, at {wait.estimate:,} each time."
        return shortfall

    return demand


def loosest_waits(report: Report) -> str | None:
    for wait in report.waits:
        if any(wait.loosest[counter] > count for counter, count in wait.limits.items()):
            return f"It is correct, but `{wait.text}` on line {wait.line} waits for more than what follows it needs."
    return None


def padding(report: Report) -> int:
    """The wait states of its instructions that compute nothing."""
    states = 0
    for instruction in filter(only_waits, report.listing.instructions):
        states += 1
        if instruction.mnemonic == "s_nop" and instruction.operands:
            states += constant(instruction.operands[0], 16) or 0
    return states


def _misspelt(report: Report) -> str | None:
    for line, instruction in zip(report.listing.lines, report.listing.instructions, strict=True):
        operands = _OPERANDS.get(instruction.mnemonic)
        if operands is not None and len(instruction.operands) != operands:
            return f"Line {line} would not assemble: `{instruction.mnemonic}` takes {counted(operands, 'operands')}."
    return None


class _Work(NamedTuple):
    """An instruction that is no wait. It may move only within its stretch, between labels, branches and barriers."""

    what: Hashable
    stretch: int
    place: int


def _meaning(instruction: Instruction) -> Hashable:
    operands = tuple(operand for operand in instruction.operands if not isinstance(operand, Label))
    modifiers = frozenset((name, value if number is None else number) for name, value, number in instruction.modifiers)
    return without_encoding(instruction.mnemonic), operands, modifiers - {("offset", 0)}


@dataclass(frozen=True)
class Repair:
    """A judge. The reader may change waits and nops, and reorder instructions where that computes the same."""

    question: str
    arch: str
    demands: tuple[Demand, ...] = ()
    threads: int | None = None
    barriers_are_free: bool = False  # the race check alone then judges where they stand

    def __call__(self, answer: Any) -> str | None:
        text = as_text(answer)
        if text.split() == self.question.split():  # explain's finding would give the mend away
            return "That is the kernel as it was given. Edit it, and run the cell again."
        report = explain(text, self.arch, threads=self.threads)
        if not report.complete:
            return objection(report) or "flyviz cannot follow all of that."
        if (report.arch, len(report.kernels)) != (self.arch, 1):
            return f"Keep it one kernel, for {self.arch}."
        if fault := _misspelt(report) or self._changed_work(report) or objection(report):
            return fault
        return next(filter(None, (demand(report) for demand in self.demands)), None)

    def _is_work(self, instruction: Instruction) -> bool:
        if instruction.control == "barrier":
            return not self.barriers_are_free
        return not only_waits(instruction)

    def _work_of(self, report: Report) -> list[_Work]:
        code = report.listing.instructions
        places = [place for place, instruction in enumerate(code) if self._is_work(instruction)]
        branches = (place for place in places if code[place].control in ("branch", "conditional"))
        targets = {place: direct_target(report.listing, place) or 0 for place in branches}
        landings = {place: sum(other < target for other in places) for place, target in targets.items()}
        work, stretch = [], 0
        for number, place in enumerate(places):
            if code[place].control or number in landings.values() or (number and code[places[number - 1]].control):
                stretch += 1
            work.append(_Work((_meaning(code[place]), landings.get(place)), stretch, place))
        return work

    def _changed_work(self, report: Report) -> str | None:
        asked = explain(self.question, self.arch, threads=self.threads)
        code, unmatched = asked.listing.instructions, self._work_of(asked)
        orders: dict[int, list[int]] = defaultdict(list)  # by stretch: the question's places, in the answer's order
        strayed = None
        for work in self._work_of(report):
            twin = next((other for other in unmatched if other.what == work.what), None)
            line, text = report.listing.lines[work.place], report.listing.instructions[work.place].text
            if twin is None:
                return f"Line {line}, `{text}`, changes the kernel's work. Keep its instructions and labels."
            if report.listing.lines.count(line) > 1:
                return f"Line {line} stands for several instructions. Write each on a line of its own."
            if twin.stretch != work.stretch:
                strayed = strayed or f"Line {line}, `{text}`, has moved past a label, a branch or a barrier."
            unmatched.remove(twin)
            orders[twin.stretch].append(twin.place)
        if unmatched:
            return f"`{code[unmatched[0].place].text}` is gone, and the kernel needs it."
        return strayed or next(filter(None, (_broken_order(asked, order) for order in orders.values())), None)


def _broken_order(asked: Report, order: list[int]) -> str | None:
    code, memory = asked.listing.instructions, Memory(asked)
    if reads := broken_reads(build_program(asked.listing), order, order):
        broken = reads[0]
        if broken.reader == OUTSIDE:
            return f"In that order, the result of `{code[broken.writer].text}` is overwritten."
        return f"In that order, `{code[broken.reader].text}` reads another value than it did."
    for first, second in combinations(order, 2):
        if first > second and (doubt := memory.doubt(first, second)):
            return f"`{code[first].text}` has passed `{code[second].text}`, and {doubt}."
    return None
