"""Follows what may be in flight through the control-flow graph, to a fixed point.

Each counter has a queue. An entry's age is how many later operations that counter has counted, so a wait for N
retires the entries of age N or more. One operation may stand at several ages, one for each path that leads here.

A retired load leaves a shadow, which ages on, and which passes to any later wait that would also have retired it.
The first use of the load's register charges the shadow's wait with the load's age at that wait. A wait's loosest
count is its smallest charge; as each use charges exactly one wait, all can be loosened at once.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field

from flyviz.encodings.counters import capacity, waits_on
from flyviz.findings import FlyvizError
from flyviz.waits.events import Event
from flyviz.waits.graph import Block, Graph
from flyviz.waits.instructions import SCC, Instruction

UNORDERED = -1
"""The age of an operation that may finish at any time. Only a wait for 0 retires it."""
MAX_WORK = 50_000_000
_WHOLE_WALKS = 3
_NEVER_AGES = 1 << 60

Entry = tuple[int, int]  # age (within a block: the clock at issue), operation
Shadow = tuple[int, int, int, int]  # the same, then the wait that holds it and its age there
State = dict[str, tuple[set[Entry], set[Shadow]]]


@dataclass
class Facts:
    """What the flow finds, by instruction index. A later visit to a block overwrites an earlier one's."""

    retires: dict[int, set[int]] = field(default_factory=dict)
    pending: dict[int, list[Entry]] = field(default_factory=dict)  # after waits, and at barriers
    depths: dict[int, dict[str, int]] = field(default_factory=dict)  # the most in flight as a wait is reached
    copies: dict[int, tuple[int, ...]] = field(default_factory=dict)  # copies and LDS operations at an LDS access
    spoiled: set[tuple[int, str]] = field(default_factory=set)  # counted waits that an unordered operation makes void
    hazards: dict[int, list[tuple[str, int, int]]] = field(default_factory=dict)  # counter, safe count, operation
    charges: dict[tuple[int, str], int] = field(default_factory=dict)
    needed_by: dict[int, set[int]] = field(default_factory=dict)
    guards: set[tuple[int, str]] = field(default_factory=set)  # waits that may guard more than registers
    open_ended: set[tuple[int, str]] = field(default_factory=set)  # waits whose loads a fragment ends without using


class _Queue:
    __slots__ = ("capacity", "clock", "counter", "entries", "shadows")

    def __init__(self, counter: str, most: int, entries: Iterable[Entry], shadows: Iterable[Shadow]) -> None:
        self.counter, self.capacity, self.clock = counter, most, 0
        self.entries = [(_NEVER_AGES if age < 0 else -age, op) for age, op in entries]
        self.shadows = [(_NEVER_AGES if age < 0 else -age, op, wait, slack) for age, op, wait, slack in shadows]

    def overflow(self) -> None:
        """A full counter stalls the next issue until its oldest operation has finished."""
        oldest = self.clock - self.capacity
        self.entries = [entry for entry in self.entries if entry[0] > oldest]
        self.shadows = [shadow for shadow in self.shadows if shadow[0] > oldest]

    def by_age(self) -> tuple[set[Entry], set[Shadow]]:
        clock, oldest = self.clock, self.clock - self.capacity
        return (
            {(clock - at if at <= clock else UNORDERED, op) for at, op in self.entries if at > oldest},
            {(clock - s[0] if s[0] <= clock else UNORDERED, s[1], s[2], s[3]) for s in self.shadows if s[0] > oldest},
        )


class _Walk:
    """One pass through one block."""

    def __init__(self, flow: "Flow", state: State, facts: Facts) -> None:
        self.code, self.capacities, self.facts = flow.code, flow.capacities, facts
        self.loose_ends = flow.graph.loose_ends
        self.queues = {counter: _Queue(counter, flow.capacities[counter], *held) for counter, held in state.items()}
        self.busy = self.watched = 0  # the registers of entries, and of shadows; both may hold stale bits
        self.refresh()

    def refresh(self) -> None:
        code, busy, watched = self.code, 0, 0
        for queue in self.queues.values():
            for _, op in queue.entries:
                busy |= code[op].result
            for shadow in queue.shadows:
                watched |= code[shadow[1]].result
        self.busy, self.watched = busy, watched

    def conflicts(self, each: Instruction, op: int, counter: str) -> int:
        """A result may be written over one that is pending, where the two arrive in turn on this counter."""
        earlier, event = self.code[op], each.event
        if event and earlier.event and event.writes_in_order and (counter,) == event.counters:
            return earlier.result & (each.reads if event.traffic[0] == earlier.event.traffic[0] else each.touches)
        return earlier.result & each.touches

    def check(self, index: int, each: Instruction) -> None:
        found = []
        for queue in self.queues.values():
            queue.overflow()
            void = any(stamp == _NEVER_AGES for stamp, _ in queue.entries)
            found += [
                (queue.counter, 0 if void else queue.clock - stamp, op)
                for stamp, op in queue.entries
                if self.conflicts(each, op, queue.counter)
            ]
        if found:
            self.facts.hazards[index] = found
        else:
            self.refresh()

    def charge(self, queue: _Queue, used: list[Shadow], index: int) -> None:
        charges, oldest = self.facts.charges, queue.clock - queue.capacity
        for stamp, _, wait, slack in used:
            if stamp > oldest:
                charges[wait, queue.counter] = min(slack, charges.get((wait, queue.counter), slack))
                self.facts.needed_by.setdefault(wait, set()).add(index)

    def use(self, index: int, each: Instruction) -> None:
        code, touches, watched = self.code, each.touches, 0
        for queue in self.queues.values():
            kept, used = [], []
            for shadow in queue.shadows:
                result = code[shadow[1]].result
                if result & touches and self.conflicts(each, shadow[1], queue.counter):
                    used.append(shadow)
                else:
                    kept.append(shadow)
                    watched |= result
            if used:
                queue.shadows = kept
                self.charge(queue, used, index)
        self.watched = watched

    def fence(self) -> None:
        """Something that other waves can see follows, so the waits behind it may be ordering memory."""
        for queue in self.queues.values():
            self.facts.guards.update([(shadow[2], queue.counter) for shadow in queue.shadows])
            queue.shadows = []
        self.watched = 0

    def acquire(self, issued: Event) -> None:
        """A vector load follows a full wait for an LDS read that is still unused: that is how an acquire looks."""
        code = self.code
        for counter, queue in self.queues.items():
            for _, op, wait, _ in () if counter in issued.counters else queue.shadows:
                if code[op].lds and (code[wait].limits or {}).get(counter) == 0:
                    self.facts.guards.add((wait, counter))

    def barrier(self, index: int, each: Instruction) -> None:
        self.snapshot(index)
        if each.mnemonic == "s_barrier_wait":  # it also waits for the answer to s_barrier_signal_isfirst
            for queue in self.queues.values():
                queue.entries = [entry for entry in queue.entries if self.code[entry[1]].result != SCC]

    def retire(self, index: int, queue: _Queue, count: int, retired: set[int]) -> None:
        facts, code, clock = self.facts, self.code, queue.clock
        unordered = any(entry[0] == _NEVER_AGES for entry in queue.entries)
        if count and unordered:
            facts.spoiled.add((index, queue.counter))
            return
        if loose := [shadow for shadow in queue.shadows if shadow[0] == _NEVER_AGES]:
            if count:  # this count holds only because an earlier wait drained the unordered operations
                self.charge(queue, loose, index)
                queue.shadows = [shadow for shadow in queue.shadows if shadow[0] != _NEVER_AGES]
            unordered = not count
        newest = clock - count if count else _NEVER_AGES
        done = [entry for entry in queue.entries if entry[0] <= newest]
        queue.entries = [entry for entry in queue.entries if entry[0] > newest]
        taken = {shadow[:2] for shadow in queue.shadows if shadow[0] <= newest}
        for entry in done:
            retired.add(entry[1])
            event = code[entry[1]].event
            if event and (event.publishes or code[entry[1]].coherent):
                facts.guards.add((index, queue.counter))
            if event and event.returns:
                taken.add(entry)
        queue.shadows = [shadow for shadow in queue.shadows if shadow[0] > newest]
        queue.shadows += [(stamp, op, index, 0 if unordered else clock - stamp) for stamp, op in taken]

    def wait(self, index: int, each: Instruction) -> None:
        facts, limits = self.facts, each.limits or {}
        retired = facts.retires[index] = set[int]()
        facts.depths[index] = depths = {}
        for counter, queue in self.queues.items():
            if counter in limits and (queue.entries or queue.shadows):
                if queue.clock:
                    queue.overflow()
                stamps = [stamp for stamp, _ in queue.entries]
                loose = stamps.count(_NEVER_AGES)
                depths[counter] = loose + (queue.clock - min(stamps) + 1 if len(stamps) > loose else 0)
                self.retire(index, queue, limits[counter], retired)
        self.snapshot(index)
        self.refresh()

    def snapshot(self, index: int) -> None:
        self.facts.pending[index] = [e for q in self.queues.values() for e in q.entries if e[0] > q.clock - q.capacity]

    def issue(self, index: int, each: Instruction) -> None:
        event, code = each.event, self.code
        assert event
        if event.lds:
            # LDS operations keep their order among themselves; a copy keeps none with them.
            others = (q for q in self.queues.values() if q.counter not in event.counters and q.entries)
            racing = [op for q in others for stamp, op in q.entries if stamp > q.clock - q.capacity and code[op].lds]
            if racing:
                self.facts.copies[index] = tuple(racing)
        if self.watched and event.publishes:
            self.fence()
        elif self.watched and event.traffic == ("load",):
            self.acquire(event)
        for counter in event.counters:
            if not (queue := self.queues.get(counter)):
                queue = self.queues[counter] = _Queue(counter, self.capacities[counter], (), ())
            if event.in_order:
                queue.clock += 1
                if not queue.clock % queue.capacity:
                    queue.overflow()
            queue.entries.append((queue.clock if event.in_order else _NEVER_AGES, index))
        self.busy |= each.result

    def run(self, start: int, stop: int) -> State:
        for index, each in enumerate(self.code[start:stop], start):
            touches = each.touches
            if touches & self.busy:
                self.check(index, each)
            if touches & self.watched:
                self.use(index, each)
            if each.notable:
                if each.limits is not None:
                    self.wait(index, each)
                if each.control == "barrier":
                    self.barrier(index, each)
                if each.control in ("barrier", "fence", "jump", "call"):
                    self.fence()
                if each.control == "call":
                    self.queues, self.busy = {}, 0
                if each.event:
                    self.issue(index, each)
        if stop in self.loose_ends:
            self.facts.open_ended |= {(s[2], queue.counter) for queue in self.queues.values() for s in queue.shadows}
        return {counter: queue.by_age() for counter, queue in self.queues.items() if queue.entries or queue.shadows}


class Flow:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.code = graph, graph.listing.instructions
        self.capacities = {counter: capacity(graph.listing.gpu, counter) for counter in waits_on(graph.listing.gpu)}
        self.facts = Facts()
        self._states: list[State] = [{} for _ in graph.blocks]
        self._solve(graph.blocks)

    def _solve(self, blocks: list[Block]) -> None:
        """Earliest block first, so that a loop settles before the code after it is walked.

        A loop that never waits takes as many trips as its counter holds, so a block that is walked often takes
        only what is new to it, and is walked whole once more at the end.
        """
        waiting = list(range(len(blocks)))
        news: dict[int, State] = {number: {} for number in waiting}
        visits, work, discarded = [0] * len(blocks), 0, Facts()
        while waiting:
            number = heapq.heappop(waiting)
            block, whole, fresh = blocks[number], self._states[number], news.pop(number)
            visits[number] += 1
            if in_part := visits[number] > _WHOLE_WALKS and not _unordered(fresh):
                _merge(fresh, _unordered(whole))  # these change what a wait does to all the rest
            walk = _Walk(self, fresh, discarded) if in_part else _Walk(self, whole, self.facts)
            leaving = walk.run(block.start, block.stop)
            work += block.stop - block.start + sum(len(entries) + len(shadows) for entries, shadows in leaving.values())
            if work > MAX_WORK:
                raise FlyvizError(
                    "The listing has too many paths with operations in flight; explain one kernel or loop of it."
                )
            for successor in block.successors:
                if added := _merge(self._states[successor], leaving):
                    if successor not in news:
                        heapq.heappush(waiting, successor)
                    _merge(news.setdefault(successor, {}), added)
        for block, state, count in zip(blocks, self._states, visits, strict=True):
            if count > _WHOLE_WALKS:
                _Walk(self, state, self.facts).run(block.start, block.stop)

    def queues(self, index: int, before: bool) -> dict[str, list[Entry]]:
        """Each counter's queue once this instruction has issued, or just before, oldest first."""
        number = self.graph.block_of(index)
        state = _Walk(self, self._states[number], Facts()).run(self.graph.starts[number], index + (not before))
        return {counter: sorted(entries, reverse=True) for counter, (entries, _) in state.items() if entries}


def _merge(into: State, other: State) -> State:
    """Returns what `into` gained."""
    added = {}
    for counter, (entries, shadows) in other.items():
        held_entries, held_shadows = into.setdefault(counter, (set(), set()))
        new_entries, new_shadows = entries - held_entries, shadows - held_shadows
        if new_entries or new_shadows:
            held_entries |= new_entries
            held_shadows |= new_shadows
            added[counter] = new_entries, new_shadows
    return added


def _unordered(state: State) -> State:
    return {
        counter: ({e for e in entries if e[0] < 0}, {s for s in shadows if s[0] < 0})
        for counter, (entries, shadows) in state.items()
        if (entries and min(entries)[0] < 0) or (shadows and min(shadows)[0] < 0)
    }
