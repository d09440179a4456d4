"""Clashes as races: each with its witness, and the wait or barrier that mends it. Those with one mend are one race."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from flyviz.analysis.lds.ages import age_at
from flyviz.analysis.lds.clashes import Clash
from flyviz.analysis.lds.lifetimes import Lifetime
from flyviz.analysis.lds.results import MAX_RACES, Doubt, Mend, Race, Side
from flyviz.isa.listing import Listing
from flyviz.isa.program import Program
from flyviz.simulation.footprints import runs_of
from flyviz.simulation.launch import Launch


class _Where(NamedTuple):
    """Where a mend goes, in the track of the earlier access."""

    time: int
    needs_barrier: bool


def _where(clash: Clash) -> _Where:
    """A wait goes before the last barrier between the two, so that it serves every wave."""
    earlier, later, waves = clash
    signals = earlier.history.signals
    if 0 < later.first_epoch <= len(signals) and signals[later.first_epoch - 1] > earlier.issued:
        return _Where(signals[later.first_epoch - 1], needs_barrier=False)
    needs_barrier = waves.first_wave != waves.second_wave
    if earlier.history is not later.history:
        return _Where(_meeting_point(earlier, later), needs_barrier)
    open_signals = signals[later.first_epoch :][:1] if needs_barrier else []
    # No barrier can go between the halves of another.
    return _Where(
        next((time for time in open_signals if earlier.issued < time < later.issued), later.issued), needs_barrier
    )


def _meeting_point(earlier: Lifetime, later: Lifetime) -> int:
    """For waves on different paths: the last instruction up to the later access that both run after the earlier one.

    Ping-pong waves run the same code a barrier apart, so the search goes one epoch further.
    """
    own, others = earlier.history, later.history
    following = bisect_right(own.signals, earlier.issued) + 1
    stop = own.signals[following] if following < len(own.signals) else len(own.track.path)
    start = others.signals[later.first_epoch - 1] if later.first_epoch else 0
    times = {own.track.path[time]: time for time in reversed(range(earlier.issued + 1, stop))}
    shared = (times[place] for place in reversed(others.track.path[start : later.issued + 1]) if place in times)
    return next(shared, min(earlier.issued + 1, len(own.track.path) - 1))


def _loose_wait(listing: Listing, lifetime: Lifetime, time: int) -> int | None:
    for place in reversed(lifetime.history.track.path[lifetime.issued + 1 : time]):
        if lifetime.order.counter in (listing.instructions[place].limits or ()):
            return listing.lines[place]
    return None


def _is_pending(lifetime: Lifetime, time: int) -> bool:
    return lifetime.issued < time and (lifetime.retired is None or lifetime.retired >= time)


def _side(listing: Listing, lifetime: Lifetime, wave: int) -> Side:
    place = lifetime.access.place
    trip = lifetime.history.track.path[: lifetime.issued + 1].count(place)
    return Side(listing.lines[place], lifetime.access.form.noun, wave, trip, lifetime)


def _shared_bytes(clash: Clash) -> tuple[tuple[int, int], ...]:
    if not (clash.earlier.footprint and clash.later.footprint):
        return ()
    first, second = clash.earlier.footprint.bytes(), clash.later.footprint.bytes()
    shared = np.intersect1d(
        first.addresses[first.waves == clash.waves.first_wave],
        second.addresses[second.waves == clash.waves.second_wave],
    )
    return tuple((run[0], run[-1]) for run in runs_of(shared))


def doubts_of(clash: Clash) -> tuple[Doubt, ...]:
    sides, doubts = (clash.earlier, clash.later), list[Doubt]()
    if any(side.history.track.guesses and side.history.track.guesses[0].time < side.issued for side in sides):
        doubts.append("branches")
    if not all(side.access.is_sure for side in sides):
        doubts.append("lanes")
    if not all(side.footprint for side in sides):
        doubts.append("addresses")
    return tuple(doubts)


@dataclass
class _Mended:
    """The clashes that one mend orders."""

    place: int
    where: _Where
    clashes: list[tuple[Clash, int]] = field(default_factory=list)  # each with its own time of the mend


def _time_under(mended: _Mended, clash: Clash, where: _Where) -> int | None:
    """When this mend would come between the two, if it would, with no barrier after it."""
    path, issued = clash.earlier.history.track.path, clash.earlier.issued
    if path[where.time] == mended.place:
        return where.time if mended.where.needs_barrier or not where.needs_barrier else None
    if where.needs_barrier and not mended.where.needs_barrier:
        return None
    signals = clash.earlier.history.signals
    last_barrier = max(signals[: bisect_right(signals, where.time)], default=0)
    try:
        return path.index(mended.place, max(issued, last_barrier) + 1, where.time + 1)
    except ValueError:
        return None


def _grouped(clashes: Iterable[Clash]) -> list[_Mended]:
    groups: list[_Mended] = []
    placed = sorted(((clash, _where(clash)) for clash in clashes), key=_first_in_time)
    for clash, where in placed:
        for group in reversed(groups):
            if (time := _time_under(group, clash, where)) is not None:
                group.clashes.append((clash, time))
                break
        else:
            if len(groups) < MAX_RACES:
                groups.append(_Mended(clash.earlier.history.track.path[where.time], where, [(clash, where.time)]))
    return groups


def _first_in_time(placed: tuple[Clash, _Where]) -> tuple[int, ...]:
    """The witness is the first later access, against the last earlier one, and between waves where it can be."""
    clash, where = placed
    is_in_one_wave = clash.waves.first_wave == clash.waves.second_wave
    return clash.later.first_epoch, clash.later.issued, not where.needs_barrier, -clash.earlier.issued, is_in_one_wave


def _can_hold_a_barrier(clash: Clash, time: int) -> bool:
    earlier, later, _ = clash
    place, signals = earlier.history.track.path[time], earlier.history.signals
    is_inside_another = bisect_right(signals, earlier.issued) > earlier.first_epoch
    is_passed_alike = earlier.history.track.path.count(place) == later.history.track.path.count(place)
    return earlier.issued < time and is_passed_alike and not is_inside_another


def _race(program: Program, launch: Launch, group: _Mended) -> Race:
    listing = program.listing
    limits: dict[str, int] = {}
    for lifetime, time in {(clash.earlier, time) for clash, time in group.clashes}:
        if _is_pending(lifetime, time):
            age, counter = age_at(program, lifetime, time), lifetime.order.counter
            limits[counter] = min(age, limits.get(counter, age))
    witness, time = min(group.clashes, key=lambda item: len(doubts_of(item[0])))
    loose_wait = _loose_wait(listing, witness.earlier, time) if _is_pending(witness.earlier, time) else None
    earlier = _side(listing, witness.earlier, witness.waves.first_wave)
    later = _side(listing, witness.later, witness.waves.second_wave)
    also = {listing.lines[clash.later.access.place] for clash, _ in group.clashes} - {earlier.line, later.line}
    needs_barrier = group.where.needs_barrier
    is_possible = not needs_barrier or _can_hold_a_barrier(witness, time)
    return Race(
        earlier,
        later,
        _shared_bytes(witness),
        Mend(listing.lines[group.place], dict(sorted(limits.items())), needs_barrier, loose_wait, is_possible),
        tuple(sorted(also)),
        doubts_of(witness),
        launch,
    )


def races_of(program: Program, launch: Launch, clashes: Iterable[Clash]) -> list[Race]:
    return [_race(program, launch, group) for group in _grouped(clashes)]


def with_doubts(race: Race, doubts: Sequence[Doubt]) -> Race:
    return replace(race, doubts=(*race.doubts, *doubts))
