"""Each wait's stalls and each load's time in flight, by replaying a trace's waves through the counters' queues.

A trace shows when a load issues and when a wait ends, but not when the data arrives. The time between the two is the
load's latency where the wait stalled and can have been waiting for nothing else. Otherwise it is an upper bound.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.isa.counters import Queue, empty_queue, youngest
from flyviz.isa.events import Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing
from flyviz.isa.readers import waves
from flyviz.isa.readers.waves import Execution

_ISSUE_SLOT = 4  # cycles that a wait shows on CDNA when it has nothing to wait for


@dataclass(frozen=True)
class Distribution:
    """In cycles. A percentile is a value that occurred: that of the nearest rank."""

    count: int
    total: int
    p5: int
    median: int
    p95: int
    histogram: tuple[tuple[int, int], ...]  # each value, from the least, and how often it occurred


@dataclass(frozen=True)
class WaitStalls:
    line: int
    text: str
    stalls: Distribution
    retired: tuple[int, ...]  # the lines of what it retired in any wave


@dataclass(frozen=True)
class TimeInFlight:
    """Of a load or a copy: from its issue to the end of the wait that retired it. No execution is in both."""

    line: int
    text: str
    latency: Distribution | None  # where that wait stalled for this very load
    at_most: Distribution | None  # where the load may have finished sooner


@dataclass(frozen=True)
class Distributions:
    files: int
    waves: int  # that were read
    problems: tuple[str, ...]  # one for each file that could not be
    waits: tuple[WaitStalls, ...]
    loads: tuple[TimeInFlight, ...]


def distribution_of(counts: Mapping[int, int]) -> Distribution:
    histogram = tuple(sorted(counts.items()))
    ranks = list(accumulate(times for _, times in histogram))

    def percentile(percent: int) -> int:
        reaching = (
            value for (value, _), rank in zip(histogram, ranks, strict=True) if 100 * rank >= percent * ranks[-1]
        )
        return next(reaching)

    total = sum(value * times for value, times in histogram)
    return Distribution(ranks[-1], total, percentile(5), percentile(50), percentile(95), histogram)


class _Operation(NamedTuple):
    place: int
    issued: int | None  # None for one that is not timed, so that a long run of stores is one entry of its queue


_Queues = dict[Order, Queue[_Operation]]


def _is_load(instruction: Instruction) -> bool:
    """A copy to or from LDS is one too."""
    return bool(instruction.result) or (instruction.touches_lds and instruction.opcode.unit != "lds")


def _awaited(queues: _Queues, limits: Mapping[str, int]) -> Iterator[_Operation]:
    """Those whose finishing may be what ends a wait."""
    for counter, count in limits.items():
        held = [queue for order, queue in queues.items() if order.counter == counter and queue.ages]
        if len(held) != 1 or not held[0].in_order:
            yield from (operation for queue in held for operation in queue.ages)
        elif retired := held[0].retired_by(count):
            yield min(retired, key=lambda operation: youngest(retired[operation]))


class _Replay:
    """Its tallies are by place, and hold how often each number of cycles occurred."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.stalls: dict[int, Counter[int]] = defaultdict(Counter)
        self.latencies: dict[int, Counter[int]] = defaultdict(Counter)
        self.bounds: dict[int, Counter[int]] = defaultdict(Counter)
        self.retired: dict[int, set[int]] = defaultdict(set)

    def add(self, wave: Sequence[Execution]) -> None:
        queues: _Queues = {}
        for execution in wave:
            if execution.place is None:  # it may have been a wait
                queues.clear()
                continue
            instruction = self.listing.instructions[execution.place]
            if instruction.limits is not None:
                self._wait(queues, execution.place, execution, instruction.limits)
            elif instruction.event:
                issued = execution.arrived + execution.stall if _is_load(instruction) else None
                for order in instruction.event.orders:
                    queue = queues.get(order) or empty_queue(order, self.listing.gpu)
                    queues[order] = queue.issue(_Operation(execution.place, issued))

    def _wait(self, queues: _Queues, place: int, execution: Execution, limits: Mapping[str, int]) -> None:
        self.stalls[place][execution.stall] += 1
        awaited = set(_awaited(queues, limits)) if execution.stall > _ISSUE_SLOT else set()
        retired: set[_Operation] = set()
        for order, queue in queues.items():
            if order.counter in limits:
                retired.update(queue.retired_by(limits[order.counter]))
                queues[order] = queue.wait(limits[order.counter])
        for operation in retired:
            self.retired[place].add(operation.place)
            is_finished = not any(operation in queue.ages for queue in queues.values())  # a flat load has two counters
            if operation.issued is not None and is_finished:
                tally = self.latencies if awaited == {operation} else self.bounds
                tally[operation.place][execution.arrived + execution.duration - operation.issued] += 1

    def waits(self) -> Iterator[WaitStalls]:
        lines, code = self.listing.lines, self.listing.instructions
        for place, stalls in sorted(self.stalls.items()):
            retired = tuple(lines[other] for other in sorted(self.retired[place]))
            yield WaitStalls(lines[place], code[place].text, distribution_of(stalls), retired)

    def loads(self) -> Iterator[TimeInFlight]:
        for place in sorted({*self.latencies, *self.bounds}):
            latency = distribution_of(self.latencies[place]) if place in self.latencies else None
            at_most = distribution_of(self.bounds[place]) if place in self.bounds else None
            yield TimeInFlight(self.listing.lines[place], self.listing.instructions[place].text, latency, at_most)


def distributions_in(listing: Listing) -> Distributions | None:
    """None where the listing has no wave files beside it."""
    files = waves.files_in(listing.wave_folder) if listing.wave_folder else []
    if not files:
        return None
    replay, sample, problems = _Replay(listing), waves.sample_of(files), []
    for file in sample:
        try:
            replay.add(waves.read_wave(file, listing))
        except FlyvizError as error:
            problems.append(str(error))
    read = len(sample) - len(problems)
    return Distributions(len(files), read, tuple(problems), tuple(replay.waits()), tuple(replay.loads()))
