"""Finds registers that are used while a dependency counter may still hold them.

A forward analysis keeps, for each queue of a counter, the registers held at each age. It says where something is wrong
but not since when, so the operation is then searched for backwards from there.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import zip_longest
from operator import or_
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.hazards.classes import InstructionClass
from flyviz.analysis.hazards.operands import EVERYTHING, anything
from flyviz.analysis.hazards.rule import Access, Counter, Queue, Registers, Span, Violation
from flyviz.isa.instruction import Instruction

Ages = tuple[int, ...]  # the registers held at each age, the newest first


class _State(NamedTuple):
    queues: tuple[Ages, ...]
    armed: int


class _Effect(NamedTuple):
    """What one class of instruction does to a counter, in this order. Queues are given by their numbers."""

    waits: bool
    clears: Sequence[tuple[int, Registers]]
    interlocked: Registers | None
    guarded: Sequence[Registers]
    arms: Registers | None
    issues: Sequence[tuple[int, Registers | None]]  # None where it only ages the queue
    disarms: Sequence[Registers]


class _Conflict(NamedTuple):
    point: ProgramPoint
    queue: Queue
    registers: int


def _registers(access: Access | None, kind: InstructionClass) -> Registers | None:
    return access.registers if access and access.matches(kind) else None


@lru_cache(maxsize=1 << 12)
def _ageing(counter: Counter, queue: Queue, kind: InstructionClass) -> int:
    """How many newer operations an instruction is to those in a queue."""
    if not (queue.holds.matches(kind) or Access(queue.aged_by).matches(kind)):
        return 0
    return 2 if Access(counter.counted_twice).matches(kind) else 1


@lru_cache(maxsize=1 << 12)
def _always_clears(queue: Queue, kind: InstructionClass) -> bool:
    return any(access.registers is anything and access.matches(kind) for access in queue.cleared_by)


def _issues(counter: Counter, kind: InstructionClass) -> Iterator[tuple[int, Registers | None]]:
    for number, queue in enumerate(counter.queues):
        if ageing := _ageing(counter, queue, kind):
            yield from [(number, None)] * (ageing - 1)
            yield number, _registers(queue.holds, kind)


@lru_cache(maxsize=1 << 12)
def _effect(counter: Counter, kind: InstructionClass) -> _Effect | None:
    queues = list(enumerate(counter.queues))
    effect = _Effect(
        "wait" in kind.names,
        [(number, by.registers) for number, queue in queues for by in queue.cleared_by if by.matches(kind)],
        _registers(counter.interlocked, kind),
        list({rule.second.registers for rule in counter.rules if rule.second.matches(kind)}),
        _registers(counter.armed_by, kind),
        list(_issues(counter, kind)),
        [access.registers for access in counter.disarmed_by if access.matches(kind)],
    )
    return effect if any(effect) else None


def _count(wait: Instruction, counter: Counter, queue: Queue) -> int | None:
    """How many of a queue's operations may outlast a wait; None where all may."""
    if wait.limits is not None:
        counts = [wait.limits[name] for name in queue.also_retired_by if name in wait.limits]
    else:
        assert wait.value is not None
        counts = [wait.value[counter.field]] if counter.field in wait.value.layout else []
    count = min(counts, default=None)
    return None if count is None or count > counter.most or (count and not queue.in_order) else count


def _youngest(queue: Iterable[int], registers: int) -> int:
    return next(age for age, held in enumerate(queue) if held & registers)


class _Queues:
    """A counter's queues while a block is walked."""

    def __init__(self, ages: Iterable[Ages], most: int) -> None:
        self.ages, self.most = [deque(queue) for queue in ages], most
        self.held = [reduce(or_, queue, 0) for queue in self.ages]
        self.all_held = reduce(or_, self.held)

    def retire(self, number: int, count: int) -> None:
        queue = self.ages[number]
        if len(queue) > count:
            for _ in range(len(queue) - count):
                queue.pop()
            self.held[number] = reduce(or_, queue, 0)
            self.all_held = reduce(or_, self.held)

    def take_over(self, registers: int, number: int) -> None:
        for other, held in enumerate(self.held):
            if other != number and held & registers:
                self.retire(other, _youngest(self.ages[other], registers))

    def wait_for(self, registers: int, number: int) -> None:
        count = min(_youngest(self.ages[number], registers), self.most)
        for other in range(len(self.ages)):
            self.retire(other, count)

    def _folded(self, number: int) -> Ages:
        """No wait tells apart the operations beyond the largest count, so they share an age."""
        queue = list(self.ages[number]) if self.held[number] else []
        return (*queue[: self.most], reduce(or_, queue[self.most :])) if len(queue) > self.most else tuple(queue)

    def frozen(self) -> tuple[Ages, ...]:
        return tuple(map(self._folded, range(len(self.ages))))


class _Analysis:
    def __init__(self, flow: ControlFlow, classes: Sequence[InstructionClass], counter: Counter) -> None:
        self.flow, self.code, self.classes, self.counter = flow, flow.program.listing.instructions, classes, counter
        self.effects = {kind: _effect(counter, kind) for kind in set(classes)}
        self.conflicts: dict[int, _Conflict] = {}
        self.empty = _State(((),) * len(counter.queues), 0 if counter.armed_by else EVERYTHING)

    def transfer(self, point: ProgramPoint, state: _State) -> _State:
        code, classes, effects = self.code, self.classes, self.effects
        is_handed_on = self.counter.handed_on
        queues, armed = _Queues(state.queues, self.counter.most), state.armed
        for place in range(point.start, self.flow.stop_of(point)):
            if (effect := effects[classes[place]]) is None:
                continue
            instruction = code[place]
            waits, clears, interlocked, guarded, arms, issues, disarms = effect
            if queues.all_held:
                if waits:
                    self._wait(queues, instruction)
                for number, registers in clears:
                    if queues.held[number] and registers(instruction) & armed:
                        queues.retire(number, 0)
                if interlocked and (shared := interlocked(instruction) & queues.all_held):
                    self._resolve(queues, shared)
                for registers in guarded:
                    if shared := registers(instruction) & queues.all_held:
                        self.conflicts[place] = _Conflict(point, *self._resolve(queues, shared))
            if arms:
                armed |= arms(instruction)
            for number, holds in issues:
                held = holds(instruction) & armed if holds else 0
                if is_handed_on and held & queues.all_held:
                    queues.take_over(held, number)
                if held or queues.held[number]:
                    queues.ages[number].appendleft(held)
                    queues.held[number] |= held
                    queues.all_held |= held
            for registers in disarms:
                armed &= ~registers(instruction)
        return _State(queues.frozen(), armed)

    def _wait(self, queues: _Queues, wait: Instruction) -> None:
        for number, queue in enumerate(self.counter.queues):
            if queues.held[number] and (count := _count(wait, self.counter, queue)) is not None:
                queues.retire(number, count)

    def _resolve(self, queues: _Queues, registers: int) -> tuple[Queue, int]:
        """Goes on as if the wait were there, so that one missing wait is one finding."""
        number = next(number for number, held in enumerate(queues.held) if held & registers)
        conflict = self.counter.queues[number], queues.held[number] & registers
        for number in range(len(queues.held)):
            if queues.held[number] & registers:
                queues.wait_for(registers, number)
        return conflict

    def edges(self, point: ProgramPoint, state: _State) -> Iterator[tuple[ProgramPoint, _State]]:
        if point in self.flow.unresolved or point in self.flow.leaves:  # the callee is taken to wait
            state = self.empty._replace(armed=state.armed)
        return ((successor, state) for successor in self.flow.successors[point])

    def join(self, held: _State, arriving: _State) -> _State:
        queues = tuple(
            tuple(left | right for left, right in zip_longest(*pair, fillvalue=0))
            for pair in zip(held.queues, arriving.queues, strict=True)
        )
        joined = _State(queues, held.armed | arriving.armed)
        return held if joined == held else joined

    @cached_property
    def _predecessors(self) -> dict[ProgramPoint, list[ProgramPoint]]:
        return dataflow.predecessors_in(self.flow.successors)

    def violation_at(self, second: int) -> Violation | None:
        """With the nearest operation that no wait has retired."""
        point, queue, registers = self.conflicts[second]
        unlimited = self.counter.most + 1
        # `room` is how many more of the queue's operations, going back, the waits that were passed leave pending.
        worklist = deque[tuple[tuple[ProgramPoint, ...], int, int, int]]([((point,), second, unlimited, 0)])
        seen = set()
        while worklist:
            path, stop, room, age = worklist.popleft()
            for first in reversed(range(path[0].start, stop)):
                instruction, kind = self.code[first], self.classes[first]
                if "wait" in kind.names and (count := _count(instruction, self.counter, queue)) is not None:
                    room = min(room, count)
                elif _always_clears(queue, kind):
                    room = 0
                elif not (ageing := _ageing(self.counter, queue, kind)):
                    continue
                elif queue.holds.matches(kind) and (shared := queue.holds.registers(instruction) & registers):
                    return self._violation(first, second, shared, path, age if queue.in_order else 0)
                else:
                    age, room = age + ageing, room if room == unlimited else room - ageing
                if room <= 0:
                    break
            else:
                for earlier in self._predecessors[path[0]]:
                    if (earlier, room) not in seen:
                        seen.add((earlier, room))
                        worklist.append(((earlier, *path), self.flow.stop_of(earlier), room, age))
        return None

    def _violation(
        self, first: int, second: int, registers: int, path: tuple[ProgramPoint, ...], age: int
    ) -> Violation | None:
        span = Span(self.code, self.classes, self.effects, first, (), second, self.counter.most + 1 - age)
        for rule in self.counter.rules:
            fits = rule.first.matches(self.classes[first]) and rule.second.matches(self.classes[second])
            if fits and (rule.when is None or rule.when(span)):
                count = min(age, self.counter.most)
                return Violation(rule, first, second, registers, path, rule.is_disputed(span), 0, count, self.counter)
        return None


def _may_hold(counter: Counter, present: set[InstructionClass]) -> bool:
    if counter.armed_by and not any(map(counter.armed_by.matches, present)):
        return False
    return any(queue.holds.matches(kind) for queue in counter.queues for kind in present)


def not_waited_for(
    flow: ControlFlow, classes: Sequence[InstructionClass], counters: Iterable[Counter]
) -> Iterator[Violation]:
    present = set(classes)
    for counter in counters:
        if _may_hold(counter, present):
            analysis = _Analysis(flow, classes, counter)
            entries = dict.fromkeys(flow.entries, analysis.empty)
            dataflow.solve(analysis, entries, lambda point: (*point.calls, point.start))
            yield from filter(None, map(analysis.violation_at, sorted(analysis.conflicts)))
