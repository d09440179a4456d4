"""Where in a listing each operation may be in flight, and what may end that.

Positions are moments: 2p is just before the instruction at place p, and 2p + 1 just after it. An operation that goes
round a loop's back edge starts a new lap, so that last trip's load and this trip's are two bars, side by side.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.report import Report
from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import BARRIER_SIGNAL, Order

LAST_LAP = 3  # stands for any later one too
MAX_FOLLOWED = 160  # in one queue. Only thousands of stores that each may or may not run come to more


class Bar(NamedTuple):
    """One lap of one operation, on one counter."""

    counter: str
    place: int
    lap: int
    stretches: tuple[range, ...]  # of moments, in order and apart
    retired_at: tuple[int, ...]  # the waits that may retire it
    goes_round_at: tuple[int, ...]  # back edges, where its next lap starts
    runs_off_at: tuple[int, ...]  # where the code ends, or it is followed no further, with it still in flight


class _Lap(NamedTuple):
    place: int
    lap: int


_State = Mapping[Order, Queue[_Lap]]
_Key = tuple[str, _Lap]


@dataclass
class _Seen:
    """In one block."""

    stretches: list[tuple[_Key, range]] = field(default_factory=list)
    retired_at: list[tuple[_Key, int]] = field(default_factory=list)
    goes_round_at: list[tuple[_Key, int]] = field(default_factory=list)
    runs_off_at: list[tuple[_Key, int]] = field(default_factory=list)


def before(place: int) -> int:
    return 2 * place


def after(place: int) -> int:
    return 2 * place + 1


def _keys(state: _State) -> list[_Key]:
    return [(order.counter, operation) for order, queue in state.items() for operation in queue.ages]


def _on_the_next_lap(queue: Queue[_Lap]) -> Queue[_Lap]:
    moved: dict[_Lap, int] = {}
    for (place, lap), ages in queue.ages.items():
        operation = _Lap(place, min(lap + 1, LAST_LAP))
        moved[operation] = moved.get(operation, 0) | ages
    return queue.holding(moved)


class _Laps:
    """The queues again, with laps told apart. States only grow, so the last visit to a block sees all."""

    def __init__(self, flow: ControlFlow) -> None:
        self._flow, self._gpu, self._code = flow, flow.program.listing.gpu, flow.program.listing.instructions
        self._loop_heads = {loop.first for loop in flow.program.loops}
        self.seen: dict[ProgramPoint, _Seen] = {}

    def _queues_after(self, place: int, queues: _State) -> Iterator[tuple[Order, Queue[_Lap]]]:
        """Those that an instruction changes."""
        instruction = self._code[place]
        for order, queue in list(queues.items()):
            if instruction.limits and order.counter in instruction.limits:
                yield order, queue.wait(instruction.limits[order.counter])
            elif instruction.opcode.trait == "barrier-wait" and not order.is_kept:
                yield order, queue.holding({key: ages for key, ages in queue.ages.items() if not self._signals(key)})
        if instruction.event is None:
            return
        for order in instruction.event.orders:
            yield order, (queues.get(order) or empty_queue(order, self._gpu)).issue(_Lap(place, 0))

    def _signals(self, operation: _Lap) -> bool:
        event = self._code[operation.place].event
        return event is not None and event.name == BARRIER_SIGNAL

    def transfer(self, point: ProgramPoint, state: _State) -> _State:
        seen = self.seen[point] = _Seen()
        queues, stop = dict(state), self._flow.stop_of(point)
        since = dict.fromkeys(_keys(state), before(point.start))
        for place, instruction in enumerate(self._code[point.start : stop], point.start):
            if not instruction.notable:
                continue
            for order, queue in self._queues_after(place, queues):
                old = queues[order].ages if order in queues else {}
                queues[order] = queue
                for operation in old.keys() - queue.ages.keys():
                    key = order.counter, operation
                    seen.stretches.append((key, range(since.pop(key), after(place))))
                if instruction.event:
                    since.setdefault((order.counter, _Lap(place, 0)), after(place))
                else:
                    retired = (operation for operation, ages in old.items() if queue.ages.get(operation) != ages)
                    seen.retired_at += (((order.counter, operation), place) for operation in retired)
        seen.stretches += ((key, range(start, before(stop))) for key, start in since.items())
        return self._leaving(point, queues)

    def _leaving(self, point: ProgramPoint, queues: _State) -> _State:
        flow, seen, last = self._flow, self.seen[point], self._flow.stop_of(point) - 1
        room = 0 if point in flow.unresolved or not flow.successors[point] else MAX_FOLLOWED
        followed = {}
        for order, queue in queues.items():
            if len(queue.ages) > room:
                latest_first = sorted(queue.ages, reverse=True)
                seen.runs_off_at += (((order.counter, operation), last) for operation in latest_first[room:])
                queue = queue.holding({operation: queue.ages[operation] for operation in latest_first[:room]})
            followed[order] = queue
        return followed

    def edges(self, point: ProgramPoint, state: _State) -> Iterator[tuple[ProgramPoint, _State]]:
        for successor in self._flow.successors[point]:
            if successor.start <= point.start and successor.start in self._loop_heads:
                self.seen[point].goes_round_at += ((key, self._flow.stop_of(point) - 1) for key in _keys(state))
                yield successor, {order: _on_the_next_lap(queue) for order, queue in state.items()}
            else:
                yield successor, state

    def join(self, held: _State, arriving: _State) -> _State:
        joined = {
            order: held[order].joined(queue.ages) if order in held else queue for order, queue in arriving.items()
        }
        is_new = any(queue is not held.get(order) for order, queue in joined.items())
        return {**held, **joined} if is_new else held


def merged_stretches(stretches: Iterable[range]) -> tuple[range, ...]:
    merged: list[range] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        if merged and stretch.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, stretch.stop))
        else:
            merged.append(stretch)
    return tuple(merged)


def _places(pairs: Iterable[tuple[_Key, int]]) -> dict[_Key, tuple[int, ...]]:
    places: dict[_Key, list[int]] = {}
    for key, place in pairs:
        places.setdefault(key, []).append(place)
    return {key: tuple(sorted(set(own))) for key, own in places.items()}


def bars_of(report: Report) -> list[Bar]:
    """By counter, operation and lap."""
    if report.flow is None:
        return []
    flow = report.flow
    laps, rank = _Laps(flow), dataflow.ranks(flow.entries, flow.successors)
    entries: dict[ProgramPoint, _State] = {entry: {} for entry in flow.entries}
    dataflow.solve(laps, entries, rank.__getitem__)
    blocks = laps.seen.values()
    stretches: dict[_Key, list[range]] = {}
    for seen in blocks:
        for key, stretch in seen.stretches:
            stretches.setdefault(key, []).append(stretch)
    retired = _places(pair for seen in blocks for pair in seen.retired_at)
    goes_round = _places(pair for seen in blocks for pair in seen.goes_round_at)
    runs_off = _places(pair for seen in blocks for pair in seen.runs_off_at)
    bars = []
    for key, own in sorted(stretches.items()):
        counter, lap = key
        ends = retired.get(key, ()), goes_round.get(key, ()), runs_off.get(key, ())
        bars.append(Bar(counter, *lap, merged_stretches(own), *ends))
    return bars
