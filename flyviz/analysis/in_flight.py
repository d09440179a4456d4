"""What may be in flight at each point: one queue for each ordering class, followed to a fixed point."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, Leaves, ProgramPoint
from flyviz.analysis.guards import Guards
from flyviz.analysis.store_runs import PLACE, StoreRuns
from flyviz.findings import FlyvizError
from flyviz.isa.counters import Queue, empty_queue, youngest
from flyviz.isa.events import BARRIER_SIGNAL, Event, Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import SCC

MAX_WORK = 10_000_000
_TOUCHES_LDS = 1 << SCC + 1  # a spare bit of a set of registers


class Lane(NamedTuple):
    """One ordering class. Operations are places, or runs of stores. The two sets of registers may have stale bits."""

    pending: Queue[int]
    guards: Guards
    awaited: int = 0  # the results of what is pending
    guarded: int = 0


State = Mapping[Order, Lane]


class Hazard(NamedTuple):
    order: Order
    operation: int
    safe_count: int
    at: int  # the use; or for one in a leaf function, the call


@dataclass
class Observations:
    """By place. States only grow, so what a later visit to a point sees replaces what an earlier one saw."""

    arriving: dict[int, dict[ProgramPoint, State]] = field(default_factory=dict)  # at waits and barriers
    unordered_lds: dict[int, set[int]] = field(default_factory=dict)  # pending at an LDS access, on other counters
    hazards: dict[int, dict[ProgramPoint, list[Hazard]]] = field(default_factory=dict)
    slack: dict[tuple[int, str], int] = field(default_factory=dict)  # by wait and counter
    needed_by: dict[int, set[int]] = field(default_factory=dict)
    orders_memory: set[tuple[int, str]] = field(default_factory=set)  # waits that may guard more than registers
    open_ended: set[tuple[int, str]] = field(default_factory=set)  # waits whose loads a fragment ends without using


def conflict(later: Instruction, earlier: Instruction, order: Order) -> int:
    """The registers of a result, pending in this class, that a later instruction may not yet touch."""
    first, second = earlier.event, later.event
    if not (first and second and second.returns and first.traffic[0] == second.traffic[0]):
        return earlier.result & later.touches
    if second.writes_in_order and second.counters == (order.counter,):
        return earlier.result & later.uses
    return earlier.result & (later.uses | later.defs)  # two loads of one kind may share a VGPR by halves


class _Walk:
    """One pass through one block."""

    def __init__(self, analysis: "InFlight", point: ProgramPoint, state: State, seen: Observations) -> None:
        self.code, self.gpu, self.point, self.seen = analysis.code, analysis.gpu, point, seen
        self.lanes = dict(state)
        self.awaited = self.guarded = 0
        self._sum_up()

    def _sum_up(self) -> None:
        awaited = guarded = 0
        for lane in self.lanes.values():
            awaited |= lane.awaited
            guarded |= lane.guarded
        self.awaited, self.guarded = awaited, guarded

    def _awaited_by(self, pending: Queue[int]) -> int:
        code, awaited = self.code, 0
        for operation in pending.ages:
            instruction = code[operation & PLACE]
            awaited |= instruction.result
            if instruction.event and instruction.event.lds:
                awaited |= _TOUCHES_LDS
        return awaited

    def run(self, stop: int) -> State:
        for place, instruction in enumerate(self.code[self.point.start : stop], self.point.start):
            touches = instruction.touches
            if touches & self.awaited:
                self._check(place, instruction, place)
            if touches & self.guarded:
                self._use(place, instruction)
            if instruction.notable:
                self._act(place, instruction)
        return self.lanes

    def call(self, leaves: Leaves, call: int) -> None:
        if leaves.touches & self.awaited:
            for place in chain.from_iterable(leaves.bodies):
                if self.code[place].touches & self.awaited:
                    self._check(place, self.code[place], call)

    def _act(self, place: int, instruction: Instruction) -> None:
        if instruction.limits is not None or instruction.control == "barrier":
            self.seen.arriving.setdefault(place, {})[self.point] = dict(self.lanes)
        if instruction.limits:
            self._wait(place, instruction.limits)
        if instruction.opcode.trait == "barrier-wait":
            self._receive_barrier_signals()
        if self.guarded and instruction.control in ("barrier", "fence", "jump", "call"):
            self._fence()
        if instruction.event:
            self._issue(place, instruction, instruction.event)

    def _check(self, place: int, instruction: Instruction, at: int) -> None:
        code, touches, hazards = self.code, instruction.touches, []
        for order, lane in self.lanes.items():
            if not lane.awaited & touches:
                continue
            touched = [operation for operation in lane.pending.ages if code[operation & PLACE].result & touches]
            for operation in touched:
                if conflict(instruction, code[operation & PLACE], order):
                    hazards.append(Hazard(order, operation, youngest(lane.pending.ages[operation]), at))
            if not touched:  # the bits were stale
                self.lanes[order] = lane._replace(awaited=self._awaited_by(lane.pending))
                self._sum_up()
        if hazards:
            self.seen.hazards.setdefault(place, {})[self.point] = hazards

    def _use(self, place: int, instruction: Instruction) -> None:
        code, touches, least_slack = self.code, instruction.touches, self.seen.slack
        for order, (pending, guards, awaited, guarded) in self.lanes.items():
            if not guarded & touches:
                continue
            used, guarded = set(), 0
            for load in guards.loads.ages:
                if code[load].result & touches and conflict(instruction, code[load], order):
                    used.add(load)
                else:
                    guarded |= code[load].result
            for wait, slack in chain.from_iterable(guards.holders[load] for load in used):
                least_slack[wait, order.counter] = min(slack, least_slack.get((wait, order.counter), slack))
                self.seen.needed_by.setdefault(wait, set()).add(place)
            self.lanes[order] = Lane(pending, guards.without(used), awaited, guarded)
        self._sum_up()

    def _wait(self, place: int, limits: Mapping[str, int]) -> None:
        for order, (pending, guards, awaited, guarded) in self.lanes.items():
            if (count := limits.get(order.counter)) is None or not (pending.ages or guarded):
                continue
            loads = {}
            if retired := pending.retired_by(count):
                pending = pending.wait(count)
                awaited = self._awaited_by(pending)
                for operation, ages in retired.items():
                    if result := self.code[operation & PLACE].result:
                        loads[operation] = ages
                        guarded |= result
            self.lanes[order] = Lane(pending, guards.after_wait(place, count, loads), awaited, guarded)
        self._sum_up()

    def _receive_barrier_signals(self) -> None:
        """s_barrier_wait also waits for the answer to s_barrier_signal_isfirst."""
        for order, lane in self.lanes.items():
            if not order.is_kept:
                others = dict(lane.pending.ages)
                for operation, event in self._events_in(lane):
                    if event.name == BARRIER_SIGNAL:
                        del others[operation]
                self.lanes[order] = lane._replace(pending=lane.pending.holding(others))

    def _events_in(self, lane: Lane) -> list[tuple[int, Event]]:
        return [(operation, event) for operation in lane.pending.ages if (event := self.code[operation & PLACE].event)]

    def _fence(self) -> None:
        """Something that other waves can see follows, so the waits behind it may be ordering memory."""
        for order, lane in self.lanes.items():
            if lane.guarded:
                self.seen.orders_memory.update((wait, order.counter) for _, wait in lane.guards.waits())
                self.lanes[order] = Lane(lane.pending, lane.guards.cleared(), lane.awaited)
        self.guarded = 0

    def _acquire(self, load: Event) -> None:
        """A vector load follows a full wait for an LDS read that is still unused: that is how an acquire looks."""
        for order, lane in self.lanes.items():
            if order not in load.orders:
                for retired, wait in lane.guards.waits():
                    read, limits = self.code[retired].event, self.code[wait].limits
                    if read and read.lds and limits and limits.get(order.counter) == 0:
                        self.seen.orders_memory.add((wait, order.counter))

    def _note_unordered_lds(self, place: int, access: Event) -> None:
        """LDS operations keep their order among themselves; a copy keeps none with them."""
        for order, lane in self.lanes.items():
            if lane.awaited & _TOUCHES_LDS and order.counter not in access.counters:
                others = [operation for operation, event in self._events_in(lane) if event.lds]
                if others:
                    self.seen.unordered_lds.setdefault(place, set()).update(others)

    def _issue(self, place: int, instruction: Instruction, event: Event) -> None:
        awaited = instruction.result
        if event.lds:
            self._note_unordered_lds(place, event)
            awaited |= _TOUCHES_LDS
        if self.guarded and event.publishes:
            self._fence()
        elif self.guarded and event.traffic == ("load",):
            self._acquire(event)
        for order in event.orders:
            lane = self.lanes.get(order) or Lane(empty_queue(order, self.gpu), Guards(empty_queue(order, self.gpu), {}))
            self.lanes[order] = Lane(
                lane.pending.issue(place), lane.guards.aged(), lane.awaited | awaited, lane.guarded
            )
        self.awaited |= awaited


class InFlight:
    """The analysis, and once it is made, its solution."""

    def __init__(self, flow: ControlFlow) -> None:
        self.flow, self.gpu, self.code = flow, flow.program.listing.gpu, flow.program.listing.instructions
        self.seen = Observations()
        self.store_runs = StoreRuns(self.code)
        self._work = 0
        rank = dataflow.ranks(flow.entries, flow.successors)
        entries: dict[ProgramPoint, State] = {entry: {} for entry in flow.entries}
        self.states = dataflow.solve(self, entries, rank.__getitem__)

    def spend(self, work: int) -> None:
        """Work is counted in operations held, so that the limit is on memory as much as on time."""
        self._work += work
        if self._work > MAX_WORK:
            raise FlyvizError(
                "The listing has too many paths with operations in flight; explain one kernel or loop of it."
            )

    def transfer(self, point: ProgramPoint, state: State) -> State:
        stop = self.flow.stop_of(point)
        walk = _Walk(self, point, state, self.seen)
        leaving = walk.run(stop)
        if point in self.flow.leaves:
            walk.call(self.flow.leaves[point], stop - 1)
        self.spend(sum(len(lane.pending.ages) + len(lane.guards.loads.ages) for lane in leaving.values()))
        if point in self.flow.returns:
            self._note_results_in_flight(point, stop - 1, leaving)
        elif not self.flow.successors[point] and self.code[stop - 1].control not in ("branch", "end", "jump"):
            guards = ((wait, order.counter) for order, lane in leaving.items() for _, wait in lane.guards.waits())
            self.seen.open_ended.update(guards)
        return {} if point in self.flow.unresolved else leaving

    def _note_results_in_flight(self, point: ProgramPoint, place: int, state: State) -> None:
        """A caller takes it that a function has waited for its own loads."""
        hazards = [
            Hazard(order, operation, 0, place)
            for order, lane in state.items()
            for operation in lane.pending.ages
            if self.code[operation & PLACE].result
        ]
        if hazards:
            self.seen.hazards.setdefault(place, {})[point] = hazards

    def edges(self, point: ProgramPoint, state: State) -> Iterable[tuple[ProgramPoint, State]]:
        return [(successor, state) for successor in self.flow.successors[point]]

    def join(self, held: State, arriving: State) -> State:
        changed = {}
        for order, new in arriving.items():
            old = held.get(order)
            if old is None:
                changed[order] = new
            elif old is not new:
                pending = self.store_runs.joined(order, old.pending, new.pending)
                guards = old.guards.joined(new.guards)
                if pending is not old.pending or guards is not old.guards:
                    changed[order] = Lane(pending, guards, old.awaited | new.awaited, old.guarded | new.guarded)
        return {**held, **changed} if changed else held

    def states_at(self, place: int, before: bool) -> list[State]:
        """Once this instruction has issued or just before, for each call that it runs under."""
        points = self.flow.points_of(place)
        stop = place if before else place + 1
        return [_Walk(self, point, self.states[point], Observations()).run(stop) for point in points]
