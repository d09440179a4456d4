"""Times the waves of a workgroup along their paths, on one scoreboard."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flyviz.isa.barriers import WORKGROUP, BarrierUse, barrier_of
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate
from flyviz.isa.program import Program
from flyviz.simulation.timing.costs import USUAL, Circumstances, Cost, Costs, Pipe
from flyviz.simulation.timing.model import Model
from flyviz.simulation.timing.scoreboard import Flight, Scoreboard, WaveClock

SIMDS = 4
_SCALAR_LINE = 64

Activity = Literal["compute", "matrix", "memory", "wait", "barrier"]


class Path(NamedTuple):
    waves: Sequence[int]
    places: Sequence[int]


class Step(NamedTuple):
    """An instruction that needs more than an issue slot, or a stretch of those that do not."""

    activity: Activity
    place: int
    cost: Cost
    instruction: Instruction
    barrier: BarrierUse | None = None


class Stall(NamedTuple):
    """One execution of a wait or a barrier."""

    place: int
    block: int  # an index into its wave's blocks, as a flight's serial is
    arrived: float
    left: float
    retired: Sequence[Flight] = ()
    pending: Sequence[Flight] = ()  # on its own counters


class Span(NamedTuple):
    activity: Activity
    place: int
    start: float
    end: float


@dataclass(eq=False)
class Timed:
    """One wave, which stands for others that do the same on other SIMDs."""

    waves: tuple[int, ...]
    clock: WaveClock
    blocks: list[int] = field(default_factory=list)  # the start of each, as they ran
    entered: list[float] = field(default_factory=list)  # and when
    stalls: list[Stall] = field(default_factory=list)
    flights: list[Flight] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # a matrix span is the pipe's, and overlaps the wave's own
    signals: list[float] = field(default_factory=list)
    has_ended: bool = False

    def stalls_in(self, blocks: range) -> Sequence[Stall]:
        first, stop = (
            bisect_left(self.stalls, end, key=lambda stall: stall.block) for end in (blocks.start, blocks.stop)
        )
        return self.stalls[first:stop]


class Scheduler:
    def __init__(self, program: Program, model: Model, circumstances: Mapping[int, Circumstances]) -> None:
        self._program, self._model, self._circumstances = program, model, circumstances
        self.costs = Costs(model, program.listing.wave_size)
        self._usual_costs: dict[Instruction, Cost] = {}
        self._steps: dict[int, tuple[int, list[Step]]] = {}
        self.unknown_costs: set[int] = set()  # places

    def cost_at(self, place: int) -> Cost:
        instruction = self._program.listing.instructions[place]
        if place in self._circumstances:
            return self.costs.of(instruction, self._circumstances[place])
        if instruction not in self._usual_costs:
            self._usual_costs[instruction] = self.costs.of(instruction, USUAL)
        return self._usual_costs[instruction]

    def _step_at(self, place: int) -> Step:
        instruction, cost = self._program.listing.instructions[place], self.cost_at(place)
        if not cost.is_known:
            self.unknown_costs.add(place)
        if cost.pipe is Pipe.MATRIX:
            return Step("matrix", place, cost, instruction)
        if not instruction.notable:
            return Step("compute", place, cost, instruction)
        if instruction.limits is not None:
            return Step("wait", place, cost, instruction)
        if (barrier := barrier_of(instruction)) and barrier.id == WORKGROUP:
            return Step("barrier", place, cost, instruction, barrier)
        return Step("memory" if instruction.event and instruction.event.orders else "compute", place, cost, instruction)

    def steps_from(self, start: int) -> tuple[int, list[Step]]:
        """With the length of the block."""
        if start not in self._steps:
            stop, steps = self._program.block_at(start).stop, list[Step]()
            for step in map(self._step_at, range(start, stop)):
                if steps and step.activity == steps[-1].activity == "compute":
                    before = steps[-1].cost
                    cost = Cost(before.issue + step.cost.issue, Pipe.VECTOR, before.busy + step.cost.busy)
                    steps[-1] = Step("compute", steps[-1].place, cost, step.instruction)
                else:
                    steps.append(step)
            self._steps[start] = stop - start, steps
        return self._steps[start]

    def schedule(self, paths: Sequence[Path], with_spans: bool = False) -> list[Timed]:
        board, waves, runners = Scoreboard(self._model), list[Timed](), []
        for path in paths:
            for slot in sorted({wave // SIMDS for wave in path.waves}):
                alike = tuple(wave for wave in path.waves if wave // SIMDS == slot)
                waves.append(Timed(alike, board.wave(alike[0] % SIMDS, len(alike))))
                runners.append(self._run(waves[-1], path.places, waves, with_spans))
        _in_turns(runners)
        return waves

    def _run(
        self, wave: Timed, path: Sequence[int], every: Sequence[Timed], with_spans: bool
    ) -> Iterator[float | None]:
        """Yields its clock before it takes a shared pipe, and None while it is held at a barrier."""
        clock, cached_lines, time = wave.clock, dict[object, float](), 0
        while time < len(path):
            length, steps = self.steps_from(path[time])
            block = len(wave.blocks)
            wave.blocks.append(path[time])
            wave.entered.append(clock.now)
            time += length
            for activity, place, cost, instruction, barrier in steps:
                if len(every) > 1:
                    yield clock.now
                start = clock.now
                if activity == "compute":
                    clock.compute(cost.issue, cost.busy)
                elif activity == "matrix":
                    start = clock.multiply(cost)
                elif activity == "memory":
                    assert instruction.event
                    if cost.pipe is Pipe.SCALAR_CACHE:
                        cost = self._through_the_scalar_cache(instruction, cost, cached_lines, start)
                    wave.flights.append(clock.send(place, instruction.event.orders, cost))
                    wave.flights[-1].serial = block
                elif barrier:
                    yield from _at_barrier(wave, barrier, every)
                    wave.stalls.append(Stall(place, block, start, clock.now))
                    clock.now += cost.issue
                else:
                    limits = instruction.limits or {}
                    retired = clock.wait(limits)
                    wave.stalls.append(Stall(place, block, start, clock.now, retired, clock.pending(limits)))
                if with_spans:
                    wave.spans.append(
                        Span(activity, place, start, start + cost.busy if activity == "matrix" else clock.now)
                    )
        wave.has_ended = True

    def _through_the_scalar_cache(self, load: Instruction, cost: Cost, filled: dict[object, float], now: float) -> Cost:
        """The first load from a line comes from memory, as fresh arguments do. Its base and offset tell the line."""
        if len(load.operands) < 2 or not load.result:
            return cost
        offset = load.operands[-1]
        line = load.operands[1], offset.value // _SCALAR_LINE if isinstance(offset, Immediate) else offset
        arrives = filled.setdefault(line, now + self.costs.parameters["DRAM"])
        return cost._replace(latency=max(cost.latency, arrives - now))


def _at_barrier(wave: Timed, barrier: BarrierUse, every: Sequence[Timed]) -> Iterator[None]:
    if barrier.signals:
        wave.signals.append(wave.clock.now)
    if not (barrier.waits and (count := len(wave.signals))):
        return
    yield None  # even the last to arrive lets the others start again with it
    while not all(other.has_ended or len(other.signals) >= count for other in every):
        yield None
    arrivals = (other.signals[count - 1] if len(other.signals) >= count else other.clock.now for other in every)
    wave.clock.now = max(wave.clock.now, *arrivals)


def _in_turns(runners: Sequence[Iterator[float | None]]) -> None:
    """The wave whose clock is earliest goes next. When none can go, those at a barrier look again.

    The wave that has signalled least is never held, so one of them always can.
    """
    held = list(range(len(runners)))
    while held:
        ready, held = [(0.0, number) for number in held], []
        while ready:
            _, number = heapq.heappop(ready)
            for reached in runners[number]:
                if reached is None:
                    held.append(number)
                    break
                if ready and reached > ready[0][0]:
                    heapq.heappush(ready, (reached, number))
                    break
