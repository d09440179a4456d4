"""Loads that a wait has retired and nothing has used yet, from which each wait's loosest count is found.

Such a load ages on as if it were pending, and passes to any later wait that would also have retired it. Its first use
then tells the wait that holds it its slack: the load's age there. A wait's loosest count is its least slack. As a use
tells only the last wait on its path, all can be loosened at once.
"""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from flyviz.isa.counters import Queue, youngest

Holders = frozenset[tuple[int, int]]
"""Waits, each with its slack. There are several where paths differ."""


class Guards(NamedTuple):
    """Each method returns new guards."""

    loads: Queue[int]
    holders: Mapping[int, Holders]  # by load; it may still have loads that have aged away

    def aged(self) -> "Guards":
        return Guards(self.loads.aged(), self.holders) if self.loads.ages else self

    def after_wait(self, wait: int, count: int, retired: Mapping[int, int]) -> "Guards":
        """`retired` has the loads that the wait has just retired, with their ages."""
        taken = self.loads.retired_by(count)
        for load, ages in retired.items():
            taken[load] = ages | taken.get(load, 0)
        if not taken:
            return self
        left = self.loads.wait(count)
        holders = {load: self.holders[load] for load in left.ages}
        for load, ages in taken.items():
            own = frozenset([(wait, youngest(ages))])
            holders[load] = own | holders[load] if load in holders else own
        return Guards(left.joined(taken), holders)

    def without(self, used: Container[int]) -> "Guards":
        kept = {load: ages for load, ages in self.loads.ages.items() if load not in used}
        return Guards(self.loads.holding(kept), self.holders)

    def cleared(self) -> "Guards":
        return Guards(self.loads.holding({}), {})

    def joined(self, other: "Guards") -> "Guards":
        """These very guards, where the others add nothing."""
        if other is self or not other.loads.ages:
            return self
        more = {}
        for load in other.loads.ages:
            theirs = other.holders[load]
            if load not in self.loads.ages:
                more[load] = theirs
            elif theirs is not self.holders[load] and not theirs <= self.holders[load]:
                more[load] = theirs | self.holders[load]
        loads = self.loads.joined(other.loads.ages)
        return Guards(loads, {**self.holders, **more}) if more or loads is not self.loads else self

    def waits(self) -> Iterator[tuple[int, int]]:
        """Each load with each wait that holds it."""
        return ((load, wait) for load in self.loads.ages for wait, _ in self.holders[load])
