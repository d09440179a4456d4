"""Where an instruction can go without changing what the kernel computes, and what must go with it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from flyviz.analysis.editing.changes import Side
from flyviz.analysis.editing.dependences import ENDS_A_BLOCK, BrokenRead, Memory, broken_reads, only_waits
from flyviz.analysis.report import Report
from flyviz.findings import FlyvizError
from flyviz.isa.registers import first_run

UP, DOWN = -1, 1
_LOOK_AHEAD = 12  # a pair such as `s_mov m0` and its copy can be passed only whole


class Plan(NamedTuple):
    """The instructions at `places` go to one side of that at `anchor`."""

    places: tuple[int, ...]
    side: Side
    anchor: int


class Obstacle(NamedTuple):
    """What stops a move. Its words have {} for the line of its place, since the move may change that line."""

    words: str = ""
    place: int = 0

    def said(self, line_of: Callable[[int], int]) -> str:
        return self.words.format(line_of(self.place))


class Outcome(NamedTuple):
    plan: Plan | None  # None where it cannot move at all
    obstacle: Obstacle = Obstacle()


class Mover:
    """Of one instruction, or of all that its line stands for."""

    def __init__(self, report: Report, place: int, direction: int) -> None:
        assert report.program
        self._report, self._program, self._direction = report, report.program, direction
        self._code, self._lines = report.listing.instructions, report.listing.lines
        self._own = self._whole_lines([place])
        self._edge = min(self._own) if direction == UP else max(self._own)
        self._side: Side = "before" if direction == UP else "after"
        if any(self._code[own].control in ENDS_A_BLOCK for own in self._own):
            raise FlyvizError(f"Line {self._lines[place]} decides where control goes, so it stays where it is.")
        self._roams = all(only_waits(self._code[own]) for own in self._own)

    def _whole_lines(self, places: Iterable[int]) -> set[int]:
        whole: set[int] = set()
        for place in places:
            line = self._lines[place]
            whole.update(range(bisect_left(self._lines, line), bisect_right(self._lines, line)))
        return whole

    def _limit(self, place: int) -> int:
        """The last instruction that can be passed without leaving the block of `place`."""
        program = self._program
        block = program.block_at(place)
        if self._direction == UP:
            return program.starts[bisect_right(program.starts, place) - 1]
        ends_it = self._code[block.stop - 1].control in ENDS_A_BLOCK
        return block.stop - 2 if ends_it else block.stop - 1

    def _beyond(self, place: int, other: int) -> bool:
        return (place - other) * self._direction > 0

    def _crossed(self, target: int) -> list[int]:
        """Nearest first."""
        return list(range(self._edge + self._direction, target + self._direction, self._direction))

    def _order(self, group: set[int], crossed: Sequence[int]) -> list[int]:
        others = sorted(set(crossed) - group)
        return [*sorted(group), *others] if self._direction == UP else [*others, *sorted(group)]

    def _may_come_along(self, place: int) -> bool:
        instruction = self._code[place]
        return instruction.opcode.unit in ("salu", "valu", "trans") and not instruction.notable

    def _why(self, read: BrokenRead, culprit: int) -> Obstacle:
        verb = "reads" if culprit == read.reader else "writes"
        return Obstacle(f"line {{}} {verb} `{first_run(read.registers)}`", culprit)

    def _past(self, target: int) -> Outcome:
        """Gathers the plain arithmetic that must come along, until no read is broken."""
        crossed, group = self._crossed(target), set(self._own)
        inside, why = set(crossed), Obstacle()
        while broken := broken_reads(self._program, self._order(group, crossed), group):
            culprits = {}
            for read in broken:
                parties = read.reader, read.writer, read.instead
                if (culprit := next((p for p in parties if p in inside and p not in group), None)) is not None:
                    culprits[culprit] = read
            nearest_first = sorted(culprits, key=lambda place: abs(place - self._edge))
            for culprit in nearest_first:
                if not all(map(self._may_come_along, self._whole_lines([culprit]))):
                    return Outcome(None, self._why(culprits[culprit], culprit))
            if not culprits:
                return Outcome(None, why._replace(place=target))
            why = why if why.words else self._why(culprits[nearest_first[0]], nearest_first[0])
            group |= self._whole_lines(culprits)
        if (anchor := next((place for place in reversed(crossed) if place not in group), None)) is None:
            return Outcome(None, why)
        passing = (place for place in sorted(group) if not self._beyond(place, anchor))
        return Outcome(Plan(tuple(passing), self._side, anchor))

    def _to_the_end_of_its_line(self, place: int) -> int:
        own = self._whole_lines([place])
        return min(own) if self._direction == UP else max(own)

    def _at_the_limit(self) -> Obstacle:
        where = "first" if self._direction == UP else "last"
        return Obstacle(f"it comes {where} in its block, and elsewhere it would run on other paths")

    def unchecked(self, target: int | None = None) -> Plan:
        """Alone, past `target` or by one step, whatever comes of it. A label is a step of its own."""
        own = tuple(sorted(self._own))
        if target is None:
            target = self._edge + self._direction
            if not 0 <= target < len(self._code):
                raise FlyvizError(f"Line {self._lines[self._edge]} is at the very end of the code.")
            lower = max(target, self._edge)
            if lower in self._program.starts and self._code[lower - 1].control not in ENDS_A_BLOCK:
                return Plan(own, "after" if self._direction == UP else "before", target)
        return Plan(own, self._side, target)

    def step(self) -> Outcome:
        """Past the nearest instruction that it can pass."""
        if self._roams:
            return Outcome(self.unchecked())
        refusals = []
        for target in self._crossed(self._limit(self._edge)):
            outcome = self._past(self._to_the_end_of_its_line(target))
            if outcome.plan:
                return outcome
            if not self._may_come_along(outcome.obstacle.place):
                refusals.append(outcome)
            if len(refusals) > _LOOK_AHEAD:
                break
        return refusals[0] if refusals else Outcome(None, self._at_the_limit())

    def towards(self, target: int) -> Outcome:
        """Past `target`, or as near to it as it can get."""
        if self._roams:
            return Outcome(self.unchecked(target))
        obstacle, limit = Obstacle(), self._limit(self._edge)
        if self._beyond(target, limit):
            target, obstacle = limit, self._at_the_limit()
        while self._beyond(target, self._edge):
            outcome = self._past(self._to_the_end_of_its_line(target))
            if outcome.plan:
                return outcome._replace(obstacle=obstacle)
            obstacle = outcome.obstacle
            stop = self._whole_lines([outcome.obstacle.place])
            target = (max(stop) if self._direction == UP else min(stop)) - self._direction
        return Outcome(None, obstacle if obstacle.words else self._at_the_limit())

    def _hindrance(self, memory: Memory, other: int) -> str:
        line, waits = self._lines[other], self._report.wait_at
        own_line = self._lines[self._edge]
        if doubt := next(filter(None, (memory.doubt(own, other) for own in self._own)), ""):
            return f"line {{}} is next, and {doubt}"
        if self._code[other].control == "barrier" and any(self._code[own].touches_lds for own in self._own):
            return "line {} is a barrier"
        first, second = (line, own_line) if self._direction == UP else (own_line, line)
        if (wait := waits(first)) and second in wait.needed_by:
            return "it needs the wait on line {}" if first == line else "line {} needs it"
        if (wait := waits(second)) and first in wait.retires:
            return "it waits for line {}" if first == line else "line {} waits for it"
        if self._roams and (self._code[other].control == "barrier" or self._code[other].touches_lds):
            return "line {} may rely on it"
        return ""

    def furthest(self) -> Outcome:
        """As far as it can go without a doubt, and without passing a wait that it has to do with."""
        memory, limit, obstacle = Memory(self._report), self._limit(self._edge), self._at_the_limit()
        for other in self._crossed(limit):
            if hindrance := self._hindrance(memory, other):
                limit, obstacle = other - self._direction, Obstacle(hindrance, other)
                break
        if not self._beyond(limit, self._edge):
            return Outcome(None, obstacle)
        outcome = self.towards(limit)
        return outcome if outcome.obstacle.words else outcome._replace(obstacle=obstacle)
