"""How many later operations an access has behind it in its queue, which is the loosest count that retires it."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from flyviz.analysis.lds.lifetimes import Lifetime
from flyviz.isa.events import Order
from flyviz.isa.program import Program


def _joins(program: Program, place: int, order: Order) -> bool:
    event = program.listing.instructions[place].event
    return event is not None and order in event.orders


def _forward_stretches(path: Sequence[int]) -> Iterator[Sequence[int]]:
    """The path, cut wherever it goes back."""
    returns = (time for time in range(1, len(path)) if path[time] <= path[time - 1])
    return (path[start:stop] for start, stop in pairwise([0, *returns, len(path)]))


def _successors(program: Program, place: int) -> Sequence[int]:
    block = program.block_at(place)
    return block.successors if place == block.stop - 1 else (place + 1,)


def _fewest(program: Program, order: Order, stretch: Sequence[int], guessed: Container[int]) -> int:
    """From its first place up to its last, whichever way the guessed branches go."""
    taken = {place: (following,) for place, following in pairwise(stretch) if place not in guessed}
    if len(taken) == len(stretch) - 1:
        return sum(_joins(program, place, order) for place in taken)
    fewest = {stretch[0]: 0}
    for place in range(stretch[0], stretch[-1]):
        if place in fewest:
            count = fewest[place] + _joins(program, place, order)
            for following in taken.get(place) or _successors(program, place):
                fewest[following] = min(count, fewest.get(following, count))
    return fewest[stretch[-1]]


def age_at(program: Program, lifetime: Lifetime, time: int) -> int:
    """An operation that a guessed branch could have skipped does not count, or the mend would hold on one path only."""
    if not lifetime.order.is_kept:
        return 0
    track = lifetime.history.track
    guessed = {guess.place for guess in track.guesses if lifetime.issued < guess.time < time}
    stretches = _forward_stretches(track.path[lifetime.issued + 1 : time + 1])
    return sum(_fewest(program, lifetime.order, stretch, guessed) for stretch in stretches)
