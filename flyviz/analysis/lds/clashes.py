"""The pairs of accesses in a run that touch the same bytes, with one writing and neither ordered before the other.

Between waves, one access is before another only if its wave retires it and then signals a barrier that the other's
wave has waited on. So two may clash just where they share an epoch. Within a wave only a copy can be overtaken.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from flyviz.analysis.lds.lifetimes import History, Lifetime
from flyviz.simulation.footprints import Footprint

MAX_COMPARISONS = 40_000  # of two footprints byte by byte, in one kernel
_ENOUGH_WITNESSES = 3
_MOST_PARTNERS = 16  # of one access in one epoch


class Meeting(NamedTuple):
    first_wave: int
    second_wave: int


class Clash(NamedTuple):
    earlier: Lifetime
    later: Lifetime
    waves: Meeting

    @property
    def is_plain(self) -> bool:
        """A read and a write, in lanes that surely run, so that no data could make it harmless."""
        return self.earlier.writes != self.later.writes and self.earlier.access.is_sure and self.later.access.is_sure


class Clashes:
    """Remembers what it has compared, since every trip and every run repeats the same footprints."""

    def __init__(self, lds_size: int) -> None:
        self._waves_at = np.zeros(lds_size, np.int64)  # by byte, a set of waves; all empty between uses
        self._meetings: dict[tuple[Footprint, Footprint, bool], Meeting | None] = {}
        self._suspects: dict[frozenset[tuple[Footprint, bool]], set[Footprint]] = {}
        self.undecided: set[int] = set()  # the places of accesses that may clash with something unknown

    def _mark(self, footprint: Footprint) -> bool:
        """Adds its waves to its bytes. Says whether another wave was there, or is there now."""
        addresses, waves = footprint.bytes()
        own, before = 1 << waves, self._waves_at[addresses]
        self._waves_at[addresses] = before | own
        if (self._waves_at[addresses] == own).all():
            return False
        np.bitwise_or.at(self._waves_at, addresses, own)
        return True

    def _clear(self, footprints: Iterable[Footprint]) -> None:
        for footprint in footprints:
            self._waves_at[max(footprint.low, 0) : max(footprint.high, 0)] = 0

    def _meeting(self, first: Footprint, second: Footprint, in_one_wave: bool) -> Meeting | None:
        self._mark(first)
        addresses, waves = second.bytes()
        met = self._waves_at[addresses] & (1 << waves if in_one_wave else ~(1 << waves))
        self._clear([first])
        if not met.any():
            return None
        byte = met.nonzero()[0][0]
        return Meeting(int(met[byte] & -met[byte]).bit_length() - 1, int(waves[byte]))

    def _clash(self, earlier: Lifetime, later: Lifetime, in_one_wave: bool) -> Clash | None:
        first, second = earlier.footprint, later.footprint
        if first is None or second is None or len(self._meetings) >= MAX_COMPARISONS:
            self.undecided.update((earlier.access.place, later.access.place))
            return None
        key = first, second, in_one_wave
        if key not in self._meetings:
            self._meetings[key] = self._meeting(*key)
        meeting = self._meetings[key]
        return meeting and Clash(earlier, later, meeting)

    def within_waves(self, history: History) -> Iterator[Clash]:
        for pending, issuing in history.overlaps:
            if clash := self._clash(pending, issuing, in_one_wave=True):
                yield clash

    def between_waves(self, histories: Sequence[History]) -> Iterator[Clash]:
        if sum(len(history.track.waves) for history in histories) == 1:
            return
        epochs: dict[int, list[Lifetime]] = {}
        for history in histories:
            for lifetime in history.lifetimes:
                for epoch in range(lifetime.first_epoch, lifetime.last_epoch + 1):
                    epochs.setdefault(epoch, []).append(lifetime)
        racing: Counter[int] = Counter()  # by place: in how many epochs
        for epoch in sorted(epochs):
            if any(lifetime.writes for lifetime in epochs[epoch]):
                clashes = list(self._in_an_epoch(epoch, epochs[epoch], racing))
                racing.update(
                    {side.access.place for clash in clashes if clash.is_plain for side in (clash.earlier, clash.later)}
                )
                yield from clashes

    def _in_an_epoch(self, epoch: int, lifetimes: Sequence[Lifetime], racing: Counter[int]) -> Iterator[Clash]:
        self._note_the_unknown(lifetimes)
        known = frozenset((lifetime.footprint, lifetime.writes) for lifetime in lifetimes if lifetime.footprint)
        if known not in self._suspects:
            self._suspects[known] = self._touching_anothers_write(known)
        if not self._suspects[known]:
            return
        distinct = _first_and_last(lifetimes)
        writes = [lifetime for lifetime in distinct if lifetime.writes]
        for suspect in distinct:
            if suspect.footprint not in self._suspects[known] or racing[suspect.access.place] >= _ENOUGH_WITNESSES:
                continue
            clashes = self._nearest_first(suspect, writes, epoch)
            yield from islice(clashes, _MOST_PARTNERS)
            if next(clashes, None):
                self.undecided.add(suspect.access.place)

    def _nearest_first(self, suspect: Lifetime, writes: Sequence[Lifetime], epoch: int) -> Iterator[Clash]:
        for write in sorted(writes, key=lambda write: abs(write.issued - suspect.issued)):
            is_new = epoch == max(write.first_epoch, suspect.first_epoch)
            if is_new and _may_meet(write, suspect) and write.conflicts_with(suspect):
                earlier, later = sorted((write, suspect), key=lambda lifetime: (lifetime.first_epoch, lifetime.issued))
                if clash := self._clash(earlier, later, in_one_wave=False):
                    yield clash

    def _note_the_unknown(self, lifetimes: Sequence[Lifetime]) -> None:
        unknown = {lifetime.access.form.effect: lifetime for lifetime in lifetimes if lifetime.footprint is None}
        for example in unknown.values():
            if others := [other.access.place for other in lifetimes if example.conflicts_with(other)]:
                effect = example.access.form.effect
                alike = (
                    lifetime
                    for lifetime in lifetimes
                    if lifetime.footprint is None and lifetime.access.form.effect == effect
                )
                self.undecided.update(others, (lifetime.access.place for lifetime in alike))

    def _touching_anothers_write(self, footprints: Iterable[tuple[Footprint, bool]]) -> set[Footprint]:
        """Of two writes, at least one."""
        written = [footprint for footprint, writes in footprints if writes]
        suspects = {footprint for footprint in written if self._mark(footprint)}
        for footprint, writes in footprints:
            if not writes and any(map(footprint.may_meet, written)):
                addresses, waves = footprint.bytes()
                if (self._waves_at[addresses] & ~(1 << waves)).any():
                    suspects.add(footprint)
        self._clear(written)
        return suspects


def _may_meet(first: Lifetime, second: Lifetime) -> bool:
    return bool(first.footprint and second.footprint and first.footprint.may_meet(second.footprint))


def _first_and_last(lifetimes: Sequence[Lifetime]) -> list[Lifetime]:
    """Of each instruction's repeats at the same addresses, which a loop without a barrier makes by the thousand."""
    repeats: dict[tuple[int, Footprint | None], list[Lifetime]] = {}
    for lifetime in lifetimes:
        repeats.setdefault((lifetime.access.place, lifetime.footprint), []).append(lifetime)
    return [lifetime for alike in repeats.values() for lifetime in dict.fromkeys((alike[0], alike[-1]))]
