"""Follows one operation alone: by which branches it stays in flight, and whether any choice of them would matter."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.dataflow import predecessors_in
from flyviz.isa.counters import Queue, empty_queue, youngest
from flyviz.isa.events import Order

MAX_STEPS = 20_000  # of one search: a block is a step, or more if it is long
_INSTRUCTIONS_A_STEP = 16
_MAX_BLOCKS_BETWEEN = 1000
_BRANCHES_NAMED = 6


class Choice(NamedTuple):
    branch: int
    is_taken: bool


Route = tuple[Choice, ...]


class Ending(NamedTuple):
    """Of one path. `age` is None where the operation is retired, or the path ends, before the goal."""

    age: int | None
    route: Route
    point: ProgramPoint | None  # None where the search gave up


class Routes:
    def __init__(self, flow: ControlFlow) -> None:
        self.flow, self.code = flow, flow.program.listing.instructions

    @cached_property
    def _predecessors(self) -> Mapping[ProgramPoint, Sequence[ProgramPoint]]:
        return predecessors_in(self.flow.successors)

    def _through(self, queue: Queue[int], places: range, order: Order, past_waits: bool) -> Queue[int]:
        for instruction in self.code[places.start : places.stop]:
            if not instruction.notable:
                continue
            if instruction.limits and order.counter in instruction.limits:
                queue = queue.wait(instruction.limits[order.counter] if past_waits else 0)
            elif instruction.event and order in instruction.event.orders:
                queue = queue.aged()
            if not queue.ages:
                break
        return queue

    def endings(self, operation: int, order: Order, goal: int, past_waits: bool = True) -> Iterator[Ending]:
        """How the paths from an operation end, the shortest first."""
        empty: Queue[int] = empty_queue(order, self.flow.program.listing.gpu)
        issued = empty.issue(operation)
        worklist = deque((point, operation + 1, issued, Route()) for point in self.flow.points_of(operation))
        seen, steps = set(), 0
        while worklist and steps < MAX_STEPS:
            point, start, queue, route = worklist.popleft()
            stop = self.flow.stop_of(point)
            is_at_goal = start <= goal < stop
            queue = self._through(queue, range(start, goal if is_at_goal else stop), order, past_waits)
            steps += 1 + (stop - start) // _INSTRUCTIONS_A_STEP
            successors = self.flow.successors[point]
            is_reissued = not past_waits and start <= operation < (goal if is_at_goal else stop)
            if is_reissued or not queue.ages or not (successors or is_at_goal):
                yield Ending(None, route, point)
            elif is_at_goal:
                yield Ending(youngest(queue.ages[operation]), route, point)
            else:
                for successor in successors:
                    if (successor, queue.ages[operation]) not in seen:
                        seen.add((successor, queue.ages[operation]))
                        choice = [Choice(stop - 1, successor.start != stop)] if len(successors) > 1 else []
                        worklist.append((successor, successor.start, queue, (*route, *choice)))
        if worklist:
            yield Ending(None, (), None)

    def _between(self, operation: int, goal: int) -> set[ProgramPoint] | None:
        """The blocks on the ways to the goal, if every way leads through the operation."""
        sources, between = set(self.flow.points_of(operation)), set(self.flow.points_of(goal))
        worklist = [point for point in between if not (point in sources and operation < goal)]
        while worklist:
            point = worklist.pop()
            if point in self._entries or len(between) > _MAX_BLOCKS_BETWEEN:
                return None
            fresh = set(self._predecessors[point]) - between
            between |= fresh
            worklist += fresh - sources
        return between

    @cached_property
    def _entries(self) -> frozenset[ProgramPoint]:
        return frozenset(self.flow.entries)

    def is_certain(self, operation: int, goal: int, endings: Sequence[Ending]) -> bool:
        """Whether it is pending at the goal either whenever it has run, or whenever the goal does."""
        escapes = {ending.point for ending in endings if ending.age is None}
        if not escapes:
            return bool(endings)
        between = None if None in escapes else self._between(operation, goal)
        return between is not None and between.isdisjoint(escapes)


def in_words(route: Route, lines: Sequence[int]) -> str:
    if not route:
        return "on the straight path"
    steps = [
        f"{'takes' if is_taken else 'falls through'} the branch on line {lines[branch]}" for branch, is_taken in route
    ]
    more = f", then {len(steps) - _BRANCHES_NAMED} more" if len(steps) > _BRANCHES_NAMED else ""
    return f"on the path that {', then '.join(steps[:_BRANCHES_NAMED])}{more}"
