"""Keeps a queue short where each of thousands of stores may or may not have run.

Any of them may then be the newest, so none ever leaves the queue. But all except the last few have the same ages,
and neighbours that do are held as one run, with nothing lost.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from flyviz.isa.counters import Queue
from flyviz.isa.events import Order
from flyviz.isa.instruction import Instruction

_SPAN_SHIFT = 32
PLACE_MASK = (1 << _SPAN_SHIFT) - 1
"""An operation is its place. A run is that of its first store, with the distance to its last in the bits above."""
_MARGIN = 16  # operations past its capacity that a queue may hold before it is compacted


def _run(first: int, last: int) -> int:
    return first | (last - first) << _SPAN_SHIFT


def _first(operation: int) -> int:
    return operation & PLACE_MASK


def _last(operation: int) -> int:
    return _first(operation) + (operation >> _SPAN_SHIFT)


class StoreRuns:
    def __init__(self, code: Sequence[Instruction]) -> None:
        self._code = code

    @cached_property
    def _stores(self) -> Mapping[Order, Sequence[int]]:
        stores: dict[Order, list[int]] = {}
        for place, instruction in enumerate(self._code):
            event = instruction.event
            if event and event.publishes and not (event.returns or event.lds):
                for order in event.orders:
                    stores.setdefault(order, []).append(place)
        return stores

    @cached_property
    def _next_store(self) -> Mapping[Order, Mapping[int, int]]:
        return {order: dict(zip(places, [*places[1:], -1], strict=True)) for order, places in self._stores.items()}

    def places(self, order: Order, operations: Iterable[int]) -> Iterator[int]:
        for operation in operations:
            if operation <= PLACE_MASK:
                yield operation
            else:
                stores = self._stores[order]
                yield from stores[bisect_left(stores, _first(operation)) : bisect_right(stores, _last(operation))]

    def joined(self, order: Order, held: Queue[int], arriving: Queue[int]) -> Queue[int]:
        added = arriving.ages
        if runs := [(run, ages) for run, ages in held.ages.items() if run > PLACE_MASK]:
            added = {new: ages for new, ages in added.items() if not self._is_covered(order, new, ages, runs)}
        joined = held.joined(added)
        if joined is held or len(joined.ages) <= joined.capacity + _MARGIN:
            return joined
        return joined.holding(self._compacted(joined.ages, self._next_store.get(order, {})))

    def _is_covered(self, order: Order, operation: int, ages: int, runs: Sequence[tuple[int, int]]) -> bool:
        for run, held in runs:
            if not ages & ~held and _first(run) <= _first(operation) and _last(operation) <= _last(run):
                return _first(operation) in self._next_store[order]
        return False

    @staticmethod
    def _compacted(queue: Mapping[int, int], next_store: Mapping[int, int]) -> dict[int, int]:
        compacted: dict[int, int] = {}
        open_runs: dict[int, int] = {}  # by set of ages
        for operation in sorted(queue, key=_first):
            ages, first, last = queue[operation], _first(operation), _last(operation)
            run = open_runs.get(ages)
            if first in next_store:
                if run is not None and first <= max(_last(run), next_store[_last(run)]):
                    del compacted[run]
                    first, last = _first(run), max(last, _last(run))
                operation = open_runs[ages] = _run(first, last)
            compacted[operation] = ages | compacted.get(operation, 0)
        return compacted
