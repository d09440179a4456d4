"""Finds instructions that follow another too closely.

From each instruction that some rule starts at, every path is walked for as far as the longest such rule reaches. That
is never more than 20 wait states, so the whole is linear.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.hazards.classes import InstructionClass
from flyviz.analysis.hazards.operands import anything
from flyviz.analysis.hazards.rule import WAIT_STATES, Clock, Registers, Rule, Span, Violation
from flyviz.isa.durations import MOST_OF_ONE_S_NOP

MAX_BLOCKS = 64  # from one instruction; only a clock that most instructions do not move can get so far

Needs = Sequence[tuple[int, Rule]]  # the longest first


class _Row(NamedTuple):
    """What may not follow one class of instruction."""

    longest: int  # of the distances that the rules ask for
    registers: frozenset[Registers]  # those of the first instruction that any of the rules is about
    needs: Mapping[InstructionClass, Needs]
    unnamed: Collection[InstructionClass]  # those that may break a rule without naming a register of the first


class _Walk(NamedTuple):
    """A path from the first instruction, to the end of a block."""

    path: tuple[ProgramPoint, ...]
    behind: tuple[int, ...]  # the places after the first
    distance: int
    watched: int


@lru_cache(maxsize=1 << 14)
def _starting_at(first: InstructionClass, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    return tuple(rule for rule in rules if rule.first.matches(first) and rule.count_after(first))


@lru_cache(maxsize=1 << 14)
def _needs(first: InstructionClass, second: InstructionClass, rules: tuple[Rule, ...]) -> Needs:
    needs = [(rule.count_after(first), rule) for rule in rules if rule.second.matches(second)]
    return sorted(needs, key=lambda need: -need[0])


def _row(first: InstructionClass, present: set[InstructionClass], rules: tuple[Rule, ...]) -> _Row | None:
    own = _starting_at(first, rules)
    if not own:
        return None
    needs_of = {second: needs for second in present if (needs := _needs(first, second, own))}
    if not needs_of:
        return None
    longest, registers, unnamed = 0, set(), set()
    for second, needs in needs_of.items():
        for distance, rule in needs:
            longest = max(longest, distance)
            registers.add(rule.first.registers)
            if rule.second.registers is anything:
                unnamed.add(second)
    return _Row(longest, frozenset(registers), needs_of, unnamed)


class _Search:
    def __init__(self, flow: ControlFlow, classes: Sequence[InstructionClass], clock: Clock) -> None:
        self.flow, self.code, self.classes = flow, flow.program.listing.instructions, classes
        self.violations: list[Violation] = []
        self.present = set(classes)
        self.ticks = self._ticks(clock)

    def _ticks(self, clock: Clock) -> list[int]:
        """How far each instruction moves the clock. One that is not understood may stand for any number."""
        present = self.present
        by_class = {kind: int(clock.counts.matches(kind)) for kind in present}
        by_class |= {kind: 2 * MOST_OF_ONE_S_NOP for kind in present if "unknown" in kind.names}
        ticks = [by_class[kind] for kind in self.classes]
        if clock is WAIT_STATES and (nops := {kind for kind in present if "s-nop" in kind.names}):
            for place, kind in enumerate(self.classes):
                if kind in nops:
                    ticks[place] = self.code[place].wait_states
        return ticks

    def from_block(self, point: ProgramPoint, rows: Mapping[InstructionClass, _Row | None]) -> None:
        for first in range(point.start, self.flow.stop_of(point)):
            if (row := rows[self.classes[first]]) is None:
                continue
            watched = 0
            for registers in row.registers:
                watched |= registers(self.code[first])
            if watched and (walk := self._through(first, row, (point,), first + 1, (), 0, watched)):
                self._across_branches(first, row, walk)

    def _across_branches(self, first: int, row: _Row, leaving: _Walk) -> None:
        worklist, seen = [leaving], set[tuple[ProgramPoint, int, int]]()
        for path, behind, distance, watched in worklist:
            if path[-1] in self.flow.leaves or path[-1] in self.flow.unresolved:  # a callee of unknown length
                continue
            for point in self.flow.successors[path[-1]]:
                if (point, distance, watched) in seen or len(seen) == MAX_BLOCKS:
                    continue
                seen.add((point, distance, watched))
                if walk := self._through(first, row, (*path, point), point.start, behind, distance, watched):
                    worklist.append(walk)

    def _through(
        self,
        first: int,
        row: _Row,
        path: tuple[ProgramPoint, ...],
        start: int,
        behind: tuple[int, ...],
        distance: int,
        watched: int,
    ) -> _Walk | None:
        """To the end of a block, if the rules reach so far."""
        code, classes, ticks, (longest, _, needs_of, unnamed) = self.code, self.classes, self.ticks, row
        stop = self.flow.stops[path[-1].start]
        for second in range(start, stop):
            needs = needs_of.get(classes[second])
            if needs and needs[0][0] > distance and (code[second].accessed & watched or classes[second] in unnamed):
                between = (*behind, *range(start, second))
                span = Span(code, classes, self.present, first, between, second)
                # Going on as if it were mended keeps one missing s_nop to one finding.
                distance += self._judge(span, needs, path, distance, watched)
                if code[second].opcode.unit == code[first].opcode.unit == "matrix":
                    watched &= ~code[second].defs  # from here on they are the newer result
            distance += ticks[second]
            if distance >= longest or not watched:
                return None
        return _Walk(path, (*behind, *range(start, stop)), distance, watched)

    def _judge(self, span: Span, needs: Needs, path: tuple[ProgramPoint, ...], distance: int, watched: int) -> int:
        """Notes each rule that is broken, and returns how much is missing for certain."""
        first, second = self.code[span.start], self.code[span.end]
        for needed, rule in needs:
            if needed <= distance:
                break
            shared = rule.first.registers(first) & watched & rule.second.registers(second)
            if shared and (rule.when is None or rule.when(span)):
                is_disputed = rule.is_disputed(span._replace(missing=needed - distance))
                violation = Violation(rule, span.start, span.end, shared, path, is_disputed, needed, distance)
                self.violations.append(violation)
                if not is_disputed:
                    return needed - distance
        return 0


def too_close(flow: ControlFlow, classes: Sequence[InstructionClass], rules: Sequence[Rule]) -> Iterator[Violation]:
    present = set(classes)
    for clock in dict.fromkeys(rule.clock for rule in rules):
        own = tuple(rule for rule in rules if rule.clock is clock)
        rows = {first: _row(first, present, own) for first in present}
        if any(rows.values()):
            search = _Search(flow, classes, clock)
            for point in flow.successors:
                search.from_block(point, rows)
            yield from search.violations
