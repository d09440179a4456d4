"""When each LDS access of a run was issued and retired, in instructions and in barriers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from flyviz.isa.barriers import WORKGROUP, barrier_of
from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing

if TYPE_CHECKING:
    from flyviz.simulation.accesses import Access
    from flyviz.simulation.footprints import Footprint
    from flyviz.simulation.workgroup import Run, Track


@dataclass(eq=False, slots=True)
class Lifetime:
    """An epoch is the time between two barriers. Another wave is sure to see this only after its last epoch."""

    access: Access
    footprint: Footprint | None  # in its own track's waves
    order: Order
    history: History
    issued: int
    first_epoch: int  # the barriers that its waves had waited on
    retired: int | None = None
    last_epoch: int = 0  # the barriers that they had signalled when it was retired

    @property
    def writes(self) -> bool:
        return self.access.writes

    def conflicts_with(self, other: Lifetime) -> bool:
        """If their bytes overlap."""
        own, others = self.access.form.effect, other.access.form.effect
        return own != others or own == "write"


class Overlap(NamedTuple):
    """In one wave: an access that is issued while one of another ordering class is pending."""

    pending: Lifetime
    issuing: Lifetime


@dataclass(eq=False)
class History:
    track: Track
    lifetimes: list[Lifetime] = field(default_factory=list)
    signals: list[int] = field(default_factory=list)  # the times at which it reached the workgroup's barrier
    overlaps: list[Overlap] = field(default_factory=list)
    uses_other_barriers: bool = False  # named ones, which are not followed

    @cached_property
    def atomics(self) -> list[Lifetime]:
        return [lifetime for lifetime in self.lifetimes if lifetime.access.form.effect == "atomic"]


class _Replay:
    def __init__(self, listing: Listing, run: Run, track: Track) -> None:
        self._gpu, self._run, self.history = listing.gpu, run, History(track)
        self._queues: dict[Order, Queue[Lifetime]] = {}
        self._waited = 0

    def step(self, time: int, instruction: Instruction) -> None:
        if instruction.limits:
            for order, queue in self._queues.items():
                if queue.ages and order.counter in instruction.limits:
                    self._replace(order, queue.wait(instruction.limits[order.counter]), time)
        elif instruction.control == "barrier":
            self._barrier(time, instruction)
        if instruction.event:
            self._issue(time, instruction.event.orders)

    def _barrier(self, time: int, instruction: Instruction) -> None:
        if (barrier := barrier_of(instruction)) is None:
            return
        if barrier.id != WORKGROUP:
            self.history.uses_other_barriers |= barrier.is_named
            return
        if barrier.signals:
            self.history.signals.append(time)
        if barrier.waits:
            self._waited = len(self.history.signals)

    def _replace(self, order: Order, queue: Queue[Lifetime], time: int) -> None:
        for lifetime in self._queues[order].ages.keys() - queue.ages.keys():
            lifetime.retired, lifetime.last_epoch = time, len(self.history.signals)
        self._queues[order] = queue

    def _issue(self, time: int, orders: Sequence[Order]) -> None:
        track = self.history.track
        access = track.accesses.get(time)
        only_aged = orders[:-1] if access else orders
        for order in only_aged:
            if order in self._queues and self._queues[order].ages:
                self._replace(order, self._queues[order].aged(), time)
        if access is None:
            return
        footprint = access.footprint and self._run.footprints.part(access.footprint, track.waves)
        lifetime = Lifetime(access, footprint, orders[-1], self.history, time, self._waited)
        self.history.lifetimes.append(lifetime)
        self._note_overlaps(lifetime)
        queue = self._queues.get(lifetime.order) or empty_queue(lifetime.order, self._gpu)
        grown = queue.issue(lifetime)
        if len(grown.ages) > len(queue.ages):
            self._queues[lifetime.order] = grown
        else:
            self._replace(lifetime.order, grown, time)

    def _note_overlaps(self, issuing: Lifetime) -> None:
        footprint = issuing.footprint
        for order, queue in self._queues.items():
            if order == issuing.order:
                continue
            for pending in queue.ages:
                if footprint and pending.footprint and not footprint.may_meet(pending.footprint):
                    continue
                if (pending.access.form.is_copy or issuing.access.form.is_copy) and pending.conflicts_with(issuing):
                    self.history.overlaps.append(Overlap(pending, issuing))

    def finish(self) -> History:
        for queue in self._queues.values():
            for lifetime in queue.ages:
                lifetime.last_epoch = len(self.history.signals)
        return self.history


def histories_of(listing: Listing, run: Run) -> list[History]:
    code, histories = listing.instructions, []
    for track in run.tracks:
        replay = _Replay(listing, run, track)
        for time, place in enumerate(track.path):
            if code[place].notable:
                replay.step(time, code[place])
        histories.append(replay.finish())
    return histories
