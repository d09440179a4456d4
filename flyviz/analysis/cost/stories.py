"""What a wait does, as an author would say it: by trips and kinds of operation, not by lines."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from flyviz.findings import counted, listed
from flyviz.isa.program import Loop, Program
from flyviz.simulation.timing.schedule import Stall, Timed
from flyviz.simulation.timing.scoreboard import Flight

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_TRIPS: dict[int | None, str] = {0: "this trip", 1: "the previous trip"}


class _Kind(NamedTuple):
    trips_ago: int | None  # None for what was issued outside the wait's loop
    plural: str


def _kinds(program: Program, wave: Timed, stall: Stall, loop: Loop | None, flights: Sequence[Flight]) -> Counter[_Kind]:
    kinds: Counter[_Kind] = Counter()
    for flight in flights:
        event = program.listing.instructions[flight.place].event
        assert event
        is_inside = loop is not None and loop.first <= flight.place <= loop.last
        trips_ago = wave.blocks[flight.serial + 1 : stall.block + 1].count(loop.first) if loop and is_inside else None
        kinds[_Kind(trips_ago, event.plural)] += 1
    return kinds


def _some(count: int, plural: str) -> str:
    digits, _, noun = counted(count, plural).partition(" ")
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else digits} {noun}"


def _owner(trips_ago: int | None) -> str:
    return f"{_TRIPS[trips_ago]}'s" if trips_ago in _TRIPS else ""


def _of_a_trip(trips_ago: int | None, counts: Mapping[str, int], is_in_a_loop: bool, is_all: bool) -> str:
    some, owner = listed(_some(count, plural) for plural, count in counts.items()), _owner(trips_ago)
    if owner and is_all:
        return f"{owner} {some.removeprefix('one ')}"
    if owner:
        return f"{some} of {_TRIPS[trips_ago]}"
    if trips_ago:
        return f"{some} from {_some(trips_ago, 'trips')} ago"
    return f"{some} from before the loop" if is_in_a_loop else some


def _in_words(kinds: Mapping[_Kind, int], others: Container[_Kind], is_in_a_loop: bool) -> str:
    """`others` are those on the wait's other side, which make these only a part of their trip's."""
    by_trip: dict[int | None, dict[str, int]] = {}
    for kind, count in kinds.items():
        by_trip.setdefault(kind.trips_ago, {})[kind.plural] = count
    phrases = (
        _of_a_trip(trips_ago, counts, is_in_a_loop, all(_Kind(trips_ago, plural) not in others for plural in counts))
        for trips_ago, counts in by_trip.items()
    )
    return listed(phrases)


def story_of(program: Program, wave: Timed, stall: Stall) -> str:
    loop = program.innermost_loop(stall.place)
    retired, left = (_kinds(program, wave, stall, loop, flights) for flights in (stall.retired, stall.pending))
    sentence = f"Retires {_in_words(retired, left, loop is not None) or 'nothing'}"
    if len(retired) == len(left) == 1:
        ((kind, count),), ((left_kind, left_count),) = retired.items(), left.items()
        if left_kind == kind:
            return f"{sentence}, and leaves {_some(left_count, 'more')}."
        if (left_kind.plural, left_count) == (kind.plural, count) and _owner(left_kind.trips_ago):
            return f"{sentence}, and leaves {_owner(left_kind.trips_ago)}."
    return f"{sentence}, and leaves {_in_words(left, retired, loop is not None)}." if left else f"{sentence}."
