"""The queue of one ordering class on one counter: the only rule for retiring.

An operation's age is how many newer ones of its own class have issued. While it is pending so are they, so a wait for N
retires it once its age is N. A class that keeps no order never ages, and so only a wait for 0 retires it. A full
counter holds back the next issue, which retires whatever reaches the counter's capacity.

Paths differ, so an operation has a set of ages, as the bits of an integer.
"""

from collections.abc import Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

from flyviz.encodings.counters import capacity
from flyviz.isa.events import Order
from flyviz.targets import Target

Operation = TypeVar("Operation", bound=Hashable)
JUST_ISSUED = 1


def youngest(ages: int) -> int:
    """Which is also the largest count that is sure to retire it."""
    return (ages & -ages).bit_length() - 1


class Queue(NamedTuple, Generic[Operation]):
    """Each method returns a new queue."""

    capacity: int
    in_order: bool
    ages: Mapping[Operation, int]

    def holding(self, ages: Mapping[Operation, int]) -> "Queue[Operation]":
        return Queue(self.capacity, self.in_order, ages)

    def _older(self) -> dict[Operation, int]:
        if not self.in_order:
            return dict(self.ages)
        possible = (1 << self.capacity) - 1
        return {operation: older for operation, ages in self.ages.items() if (older := ages << 1 & possible)}

    def aged(self) -> "Queue[Operation]":
        """Once an operation that it does not hold has issued."""
        return self.holding(self._older()) if self.ages else self

    def issue(self, operation: Operation) -> "Queue[Operation]":
        ages = self._older()
        ages[operation] = ages.get(operation, 0) | JUST_ISSUED
        return self.holding(ages)

    def retired_by(self, count: int) -> dict[Operation, int]:
        """What a wait retires on some path, with the ages at which it does."""
        return {operation: ages >> count << count for operation, ages in self.ages.items() if ages >> count}

    def wait(self, count: int) -> "Queue[Operation]":
        spared = (1 << count) - 1
        return self.holding({operation: ages & spared for operation, ages in self.ages.items() if ages & spared})

    def joined(self, more: Mapping[Operation, int]) -> "Queue[Operation]":
        """This very queue, where `more` adds nothing to it."""
        if not self.ages:
            return self.holding(more) if more else self
        held = self.ages.get
        added = {operation: ages | held(operation, 0) for operation, ages in more.items() if ages & ~held(operation, 0)}
        return self.holding({**self.ages, **added}) if added else self

    @property
    def depth(self) -> int:
        """The most that it may hold."""
        return max(self.ages.values(), default=0).bit_length() if self.in_order else len(self.ages)


def empty_queue(order: Order, gpu: Target) -> Queue[Operation]:
    return Queue(capacity(gpu, order.counter), order.is_kept, {})
