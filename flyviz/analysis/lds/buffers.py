"""A stretch of a run as a reader sees it: the buffers in LDS, and when each is filled and used."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flyviz.analysis.lds.lifetimes import History, Lifetime

MOST_BUFFERS = 12
_MOST_EPOCHS = 12


class Moment(NamedTuple):
    """Waves that run different code meet only at barriers, so time is counted from those."""

    epoch: int
    fraction: float


class Use(NamedTuple):
    """The reads, or the writes, that are issued in one epoch and retired in one, in one buffer."""

    buffer: int
    writes: bool
    addresses: range
    start: Moment
    end: Moment
    places: tuple[int, ...]
    is_retired: bool


class Window(NamedTuple):
    epochs: range
    barriers: tuple[int, ...]  # the place of the one that ends each epoch, as far as there is one
    buffers: tuple[range, ...]
    uses: tuple[Use, ...]


def _moment(history: History, epoch: int, time: int) -> Moment:
    signals = history.signals
    start = signals[epoch - 1] if epoch else history.lifetimes[0].issued - 1
    stop = signals[epoch] if epoch < len(signals) else len(history.track.path)
    return Moment(epoch, min(max((time - start) / max(stop - start, 1), 0), 1))


def issue_of(lifetime: Lifetime) -> Moment:
    return _moment(lifetime.history, lifetime.first_epoch, lifetime.issued)


def retirement_of(lifetime: Lifetime) -> Moment:
    time = len(lifetime.history.track.path) if lifetime.retired is None else lifetime.retired
    return _moment(lifetime.history, lifetime.last_epoch, time)


def _extent(lifetime: Lifetime) -> range:
    footprint = lifetime.footprint
    if footprint is None or not footprint.addresses.starts.size:
        return range(0)
    return range(max(footprint.low, 0), min(footprint.high, footprint.limit))


def _meet(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def _merged(extents: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for extent in sorted(set(extents), key=lambda extent: extent.start):
        if merged and extent.start < merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, extent.stop))
        else:
            merged.append(extent)
    return merged


def _cut_around(extent: range, holes: Sequence[range]) -> Iterable[range]:
    start = extent.start
    for hole in holes:
        if _meet(extent, hole):
            yield range(start, hole.start)
            start = hole.stop
    yield range(start, extent.stop)


def _buffers(lifetimes: Sequence[Lifetime], repeated: set[int]) -> list[range]:
    """Those of the loops come first, since an epilogue may reuse them all as one. Neighbours used together join."""
    in_loops = _merged(_extent(lifetime) for lifetime in lifetimes if lifetime.access.place in repeated)
    rest = (part for extent in _merged(map(_extent, lifetimes)) for part in _cut_around(extent, in_loops) if part)
    buffers: list[range] = []
    last_times = None
    for extent in sorted([*in_loops, *rest], key=lambda extent: extent.start):
        times = {(lifetime.writes, lifetime.first_epoch) for lifetime in lifetimes if _meet(extent, _extent(lifetime))}
        if times == last_times:
            buffers[-1] = range(buffers[-1].start, extent.stop)
        else:
            buffers.append(extent)
        last_times = times
    while len(buffers) > MOST_BUFFERS:
        smallest = min(range(len(buffers) - 1), key=lambda index: buffers[index + 1].stop - buffers[index].start)
        buffers[smallest : smallest + 2] = [range(buffers[smallest].start, buffers[smallest + 1].stop)]
    return buffers


def _use(number: int, buffer: range, lifetimes: Sequence[Lifetime]) -> Use:
    extents = list(map(_extent, lifetimes))
    low, high = min(extent.start for extent in extents), max(extent.stop for extent in extents)
    return Use(
        number,
        lifetimes[0].writes,
        range(max(low, buffer.start), min(high, buffer.stop)),
        min(map(issue_of, lifetimes)),
        max(map(retirement_of, lifetimes)),
        tuple(sorted({lifetime.access.place for lifetime in lifetimes})),
        all(lifetime.retired is not None for lifetime in lifetimes),
    )


def window_of(histories: Sequence[History], repeated: set[int], around: int) -> Window:
    """`repeated` has the places that ran more than once, and `around` is the epoch to show."""
    longest = max(histories, key=lambda history: len(history.signals))
    count = len(longest.signals) + 1
    first = max(min(around - _MOST_EPOCHS // 2, count - _MOST_EPOCHS), 0)
    epochs = range(first, min(first + _MOST_EPOCHS, count))
    lifetimes = [
        lifetime
        for history in histories
        for lifetime in history.lifetimes
        if lifetime.first_epoch < epochs.stop and lifetime.last_epoch >= epochs.start and _extent(lifetime)
    ]
    buffers = _buffers(lifetimes, repeated)
    uses: list[Use] = []
    for number, buffer in enumerate(buffers):
        together: dict[tuple[bool, int, int], list[Lifetime]] = {}
        for lifetime in lifetimes:
            if _meet(buffer, _extent(lifetime)):
                together.setdefault((lifetime.writes, lifetime.first_epoch, lifetime.last_epoch), []).append(lifetime)
        uses += (_use(number, buffer, group) for group in together.values())
    barriers = tuple(longest.track.path[time] for time in longest.signals[epochs.start : epochs.stop])
    return Window(epochs, barriers, tuple(buffers), tuple(uses))
