"""One compute unit's clocks: when each wave issues, when each pipe is free, and when each operation returns.

Waves that do the same at the same time on different SIMDs are timed once, as one wave with a `weight`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import Order
from flyviz.simulation.timing.costs import Cost, Pipe
from flyviz.simulation.timing.model import Model

_VECTOR, _MEMORY = Pipe.VECTOR, Pipe.MEMORY  # a global is quicker to reach than a member
_OF_A_SIMD = (Pipe.VECTOR, Pipe.MATRIX)


@dataclass(eq=False, slots=True)
class Flight:
    """An operation, from its issue to its return."""

    place: int
    issued: float
    returns: float
    serial: int = 0  # for the caller to tell it by


class Scoreboard:
    def __init__(self, model: Model) -> None:
        self.gpu, self.parameters = model.gpu, model.values
        self.free_at = dict.fromkeys(Pipe, 0.0)
        self._simds: dict[int, dict[Pipe, float]] = {}

    def wave(self, simd: int = 0, weight: int = 1, start: float = 0) -> "WaveClock":
        return WaveClock(self, self._simds.setdefault(simd, dict.fromkeys(_OF_A_SIMD, 0.0)), weight, start)


class WaveClock:
    def __init__(self, board: Scoreboard, simd: dict[Pipe, float], weight: int, start: float) -> None:
        self._board, self._simd, self.weight = board, simd, weight
        self.now = start
        self.queues: dict[Order, Queue[Flight]] = {}
        self._last_return: dict[Order, float] = {}
        self._return_gap = board.parameters["return gap"]
        self._backlog = {Pipe.LDS: board.parameters["LDS backlog"], Pipe.MEMORY: board.parameters["memory backlog"]}

    def compute(self, issue: float, vector: float) -> None:
        """A stretch of instructions, of whose cycles `vector` need the vector unit."""
        start = self.now
        self.now += issue
        if vector:
            if (free_at := self._simd[_VECTOR]) > start:
                start = free_at
            self._simd[_VECTOR] = free_at = start + vector
            if free_at > self.now:
                self.now = free_at

    def multiply(self, cost: Cost) -> float:
        """Returns when the matrix pipe took it."""
        start = max(self._simd[Pipe.MATRIX], self.now)
        self._simd[Pipe.MATRIX], self.now = start + cost.busy, start + cost.issue
        return start

    def send(self, place: int, orders: Sequence[Order], cost: Cost) -> Flight:
        """A full counter holds the issue back, and so does a long queue at the pipe."""
        queues = self.queues
        for order in orders:
            if (queue := queues.get(order)) is None:
                queue = queues[order] = empty_queue(order, self._board.gpu)
            if len(queue.ages) >= queue.capacity:
                self._until(queue.retired_by(queue.capacity - 1))
        turn = self.now
        if cost.pipe and cost.busy:
            if (free_at := self._board.free_at[cost.pipe]) > turn:
                self.now = max(self.now, free_at - self._backlog[cost.pipe])
                turn = free_at
            self._board.free_at[cost.pipe] = turn + cost.busy * self.weight
            turn += cost.busy * (self.weight - 1) / 2
        flight = Flight(place, self.now, turn + cost.latency)
        for order in orders:
            if order.is_kept:
                gap = self._return_gap if cost.pipe is _MEMORY else 0
                flight.returns = max(flight.returns, self._last_return.get(order, -gap) + gap)
                self._last_return[order] = flight.returns
            queues[order] = queues[order].issue(flight)
        self.now += cost.issue
        return flight

    def wait(self, limits: Mapping[str, int]) -> list[Flight]:
        """Returns what it retires."""
        retired: list[Flight] = []
        for order, queue in self.queues.items():
            if queue.ages and order.counter in limits:
                retired += queue.retired_by(limits[order.counter])
                self.queues[order] = queue.wait(limits[order.counter])
        self._until(retired)
        return retired

    def pending(self, counters: Mapping[str, int]) -> list[Flight]:
        return [flight for order, queue in self.queues.items() if order.counter in counters for flight in queue.ages]

    def _until(self, flights: Sequence[Flight] | Mapping[Flight, int]) -> None:
        for flight in flights:
            if flight.returns > self.now:
                self.now = flight.returns
