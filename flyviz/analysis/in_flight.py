"""What may be in flight at each point: one queue for each ordering class, followed to a fixed point."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, LeafCallees, ProgramPoint
from flyviz.analysis.executed import executed_part
from flyviz.analysis.guards import Guards
from flyviz.analysis.store_runs import PLACE_MASK, StoreRuns
from flyviz.findings import FlyvizError
from flyviz.isa.counters import Queue, empty_queue, youngest
from flyviz.isa.events import BARRIER_SIGNAL, Event, Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import SCC
from flyviz.targets import Target

MAX_WORK = 10_000_000
_LDS_CONTENTS = 1 << (SCC + 1)  # a spare bit of a set of registers


class Traffic(NamedTuple):
    """Of one ordering class. Operations are places, or runs of stores. The sets of registers may have stale bits."""

    pending: Queue[int]
    guards: Guards
    pending_defs: int = 0  # the results of what is pending
    unused_defs: int = 0  # those of the guarded loads


State = Mapping[Order, Traffic]


def _no_traffic(order: Order, gpu: Target) -> Traffic:
    return Traffic(empty_queue(order, gpu), Guards(empty_queue(order, gpu), {}))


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
    pending, issuing = earlier.event, later.event
    if not (pending and issuing and issuing.returns and pending.traffic[0] == issuing.traffic[0]):
        return earlier.result & later.accessed
    if issuing.writes_in_order and issuing.counters == (order.counter,):
        return earlier.result & later.uses
    return earlier.result & (later.uses | later.defs)  # two loads of one kind may share a VGPR by halves


class _Walk:
    """One pass through one block."""

    def __init__(self, analysis: "InFlight", point: ProgramPoint, state: State, observed: Observations) -> None:
        self.code, self.gpu, self.point, self.observed = analysis.code, analysis.gpu, point, observed
        self.classes = dict(state)
        self.pending_defs = self.unused_defs = 0
        self._refresh_masks()

    def _refresh_masks(self) -> None:
        pending_defs = unused_defs = 0
        for traffic in self.classes.values():
            pending_defs |= traffic.pending_defs
            unused_defs |= traffic.unused_defs
        self.pending_defs, self.unused_defs = pending_defs, unused_defs

    def _defs_of(self, pending: Queue[int]) -> int:
        code, pending_defs = self.code, 0
        for operation in pending.ages:
            instruction = code[operation & PLACE_MASK]
            pending_defs |= instruction.result
            if instruction.event and instruction.event.lds:
                pending_defs |= _LDS_CONTENTS
        return pending_defs

    def run(self, stop: int) -> State:
        for place, instruction in enumerate(self.code[self.point.start : stop], self.point.start):
            accessed = instruction.accessed
            if accessed & self.pending_defs:
                self._check(place, instruction, place)
            if accessed & self.unused_defs:
                self._note_first_use(place, instruction)
            if instruction.notable:
                self._apply(place, instruction)
        return self.classes

    def call(self, leaves: LeafCallees, call: int) -> None:
        if leaves.accessed & self.pending_defs:
            for place in chain.from_iterable(leaves.bodies):
                if self.code[place].accessed & self.pending_defs:
                    self._check(place, self.code[place], call)

    def _apply(self, place: int, instruction: Instruction) -> None:
        if instruction.limits is not None or instruction.control == "barrier":
            self.observed.arriving.setdefault(place, {})[self.point] = dict(self.classes)
        if instruction.limits:
            self._wait(place, instruction.limits)
        if instruction.opcode.trait == "barrier-wait":
            self._receive_barrier_signals()
        if self.unused_defs and instruction.control in ("barrier", "fence", "jump", "call"):
            self._fence()
        if instruction.event:
            self._issue(place, instruction, instruction.event)

    def _check(self, place: int, instruction: Instruction, at: int) -> None:
        code, accessed, hazards = self.code, instruction.accessed, []
        for order, traffic in self.classes.items():
            if not traffic.pending_defs & accessed:
                continue
            touched = [
                operation for operation in traffic.pending.ages if code[operation & PLACE_MASK].result & accessed
            ]
            for operation in touched:
                if conflict(instruction, code[operation & PLACE_MASK], order):
                    hazards.append(Hazard(order, operation, youngest(traffic.pending.ages[operation]), at))
            if not touched:  # the bits were stale
                self.classes[order] = traffic._replace(pending_defs=self._defs_of(traffic.pending))
                self._refresh_masks()
        if hazards:
            self.observed.hazards.setdefault(place, {})[self.point] = hazards

    def _note_first_use(self, place: int, instruction: Instruction) -> None:
        code, accessed, least_slack = self.code, instruction.accessed, self.observed.slack
        for order, (pending, guards, pending_defs, unused_defs) in self.classes.items():
            if not unused_defs & accessed:
                continue
            used, unused_defs = set(), 0
            for load in guards.loads.ages:
                if code[load].result & accessed and conflict(instruction, code[load], order):
                    used.add(load)
                else:
                    unused_defs |= code[load].result
            for wait, slack in chain.from_iterable(guards.holders[load] for load in used):
                least_slack[wait, order.counter] = min(slack, least_slack.get((wait, order.counter), slack))
                self.observed.needed_by.setdefault(wait, set()).add(place)
            self.classes[order] = Traffic(pending, guards.without(used), pending_defs, unused_defs)
        self._refresh_masks()

    def _wait(self, place: int, limits: Mapping[str, int]) -> None:
        for order, (pending, guards, pending_defs, unused_defs) in self.classes.items():
            if (count := limits.get(order.counter)) is None or not (pending.ages or unused_defs):
                continue
            loads = {}
            if retired := pending.retired_by(count):
                pending = pending.wait(count)
                pending_defs = self._defs_of(pending)
                for operation, ages in retired.items():
                    if result := self.code[operation & PLACE_MASK].result:
                        loads[operation] = ages
                        unused_defs |= result
            self.classes[order] = Traffic(pending, guards.after_wait(place, count, loads), pending_defs, unused_defs)
        self._refresh_masks()

    def _receive_barrier_signals(self) -> None:
        """s_barrier_wait also waits for the answer to s_barrier_signal_isfirst."""
        for order, traffic in self.classes.items():
            if not order.is_kept:
                others = dict(traffic.pending.ages)
                for operation, event in self._events_in(traffic):
                    if event.name == BARRIER_SIGNAL:
                        del others[operation]
                self.classes[order] = traffic._replace(pending=traffic.pending.holding(others))

    def _events_in(self, traffic: Traffic) -> list[tuple[int, Event]]:
        return [
            (operation, event)
            for operation in traffic.pending.ages
            if (event := self.code[operation & PLACE_MASK].event)
        ]

    def _fence(self) -> None:
        """Something that other waves can see follows, so the waits behind it may be ordering memory."""
        for order, traffic in self.classes.items():
            if traffic.unused_defs:
                self.observed.orders_memory.update((wait, order.counter) for _, wait in traffic.guards.waits())
                self.classes[order] = Traffic(traffic.pending, traffic.guards.cleared(), traffic.pending_defs)
        self.unused_defs = 0

    def _acquire(self, load: Event) -> None:
        """A vector load follows a full wait for an LDS read that is still unused: that is how an acquire looks."""
        for order, traffic in self.classes.items():
            if order not in load.orders:
                for retired, wait in traffic.guards.waits():
                    read, limits = self.code[retired].event, self.code[wait].limits
                    if read and read.lds and limits and limits.get(order.counter) == 0:
                        self.observed.orders_memory.add((wait, order.counter))

    def _note_unordered_lds(self, place: int, access: Event) -> None:
        """LDS operations keep their order among themselves; a copy keeps none with them."""
        for order, traffic in self.classes.items():
            if traffic.pending_defs & _LDS_CONTENTS and order.counter not in access.counters:
                others = [operation for operation, event in self._events_in(traffic) if event.lds]
                if others:
                    self.observed.unordered_lds.setdefault(place, set()).update(others)

    def _issue(self, place: int, instruction: Instruction, event: Event) -> None:
        pending_defs = instruction.result
        if event.lds:
            self._note_unordered_lds(place, event)
            pending_defs |= _LDS_CONTENTS
        if self.unused_defs and event.publishes:
            self._fence()
        elif self.unused_defs and event.traffic == ("load",):
            self._acquire(event)
        for order in event.orders:
            pending, guards, earlier_defs, unused_defs = self.classes.get(order) or _no_traffic(order, self.gpu)
            self.classes[order] = Traffic(pending.issue(place), guards.aged(), earlier_defs | pending_defs, unused_defs)
        self.pending_defs |= pending_defs


class InFlight:
    """The analysis, and once it is made, its solution."""

    def __init__(self, flow: ControlFlow) -> None:
        self.flow, self.gpu, self.code = flow, flow.program.listing.gpu, flow.program.listing.instructions
        self.observed = Observations()
        self.store_runs = StoreRuns(self.code)
        self._work = 0
        rank = dataflow.ranks(flow.entries, flow.successors)
        entries: dict[ProgramPoint, State] = {entry: {} for entry in flow.entries}
        self.states = dataflow.solve(self, entries, rank.__getitem__)

    @cached_property
    def as_run(self) -> "InFlight | None":
        """Over only the paths that a trace shows to have run. Checks never use it, since other inputs take others."""
        flow = executed_part(self.flow)
        return InFlight(flow) if flow else None

    def spend(self, work: int) -> None:
        """Work is counted in operations held, so that the limit is on memory as much as on time."""
        self._work += work
        if self._work > MAX_WORK:
            raise FlyvizError(
                "The listing has too many paths with operations in flight; explain one kernel or loop of it."
            )

    def transfer(self, point: ProgramPoint, state: State) -> State:
        stop = self.flow.stop_of(point)
        walk = _Walk(self, point, state, self.observed)
        leaving = walk.run(stop)
        if point in self.flow.leaves:
            walk.call(self.flow.leaves[point], stop - 1)
        self.spend(sum(len(traffic.pending.ages) + len(traffic.guards.loads.ages) for traffic in leaving.values()))
        if point in self.flow.returns:
            self._note_results_in_flight(point, stop - 1, leaving)
        elif not self.flow.successors[point] and self.code[stop - 1].control not in ("branch", "end", "jump"):
            guards = ((wait, order.counter) for order, traffic in leaving.items() for _, wait in traffic.guards.waits())
            self.observed.open_ended.update(guards)
        return {} if point in self.flow.unresolved else leaving

    def _note_results_in_flight(self, point: ProgramPoint, place: int, state: State) -> None:
        """A caller takes it that a function has waited for its own loads."""
        hazards = [
            Hazard(order, operation, 0, place)
            for order, traffic in state.items()
            for operation in traffic.pending.ages
            if self.code[operation & PLACE_MASK].result
        ]
        if hazards:
            self.observed.hazards.setdefault(place, {})[point] = hazards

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
                    changed[order] = Traffic(
                        pending, guards, old.pending_defs | new.pending_defs, old.unused_defs | new.unused_defs
                    )
        return {**held, **changed} if changed else held

    def states_at(self, place: int, before: bool) -> list[State]:
        """Once this instruction has issued or just before, for each call that it runs under; in a trace, as it ran."""
        if self.as_run and self.as_run.flow.points_of(place):
            return self.as_run._states_at(place, before)
        return self._states_at(place, before)

    def _states_at(self, place: int, before: bool) -> list[State]:
        points = self.flow.points_of(place)
        stop = place if before else place + 1
        return [_Walk(self, point, self.states[point], Observations()).run(stop) for point in points]
