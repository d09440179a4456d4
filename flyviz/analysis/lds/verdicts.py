"""Which clashes of a run are races, and which show nothing because of what the run could not know."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from flyviz.analysis.lds.clashes import Clash, Clashes
from flyviz.analysis.lds.lifetimes import History, Lifetime, histories_of
from flyviz.analysis.lds.signs import clashes_by_sign
from flyviz.isa.listing import Listing
from flyviz.isa.program import Program
from flyviz.simulation.workgroup import Run


class Verdict(NamedTuple):
    run: Run
    histories: Sequence[History]
    clashes: Sequence[Clash]  # those that are races
    undecided: set[int]  # the places of accesses that may race with something
    shared_stores: set[int]  # of those through which several waves store unknown data to the same bytes
    is_ordered_otherwise: bool  # by named barriers, barriers in LDS or polling, which are not followed
    guesses_agree: bool


def _stores(lifetime: Lifetime) -> dict[int, set[int]] | None:
    """The words that it writes at each address, where they are known."""
    whole, data = lifetime.access.footprint, lifetime.access.data
    if whole is None or data is None:
        return None
    addresses, stored = whole.addresses, dict[int, set[int]]()
    words = np.broadcast_to(data, addresses.active.shape)[addresses.active] & (1 << 8 * min(whole.width, 4)) - 1
    for start, word in zip(addresses.starts.tolist(), words.tolist(), strict=True):
        stored.setdefault(start + whole.offsets[0], set()).add(word)
    return stored


def _stores_agree(clash: Clash) -> bool | None:
    """Whether two writes put the same data where they meet; None where that is unknown."""
    first, second = _stores(clash.earlier), _stores(clash.later)
    if first is None or second is None or not (shared := first.keys() & second.keys()):
        return None
    if any(len(first[address] | second[address]) > 1 for address in shared):
        return False
    forms = clash.earlier.access.form, clash.later.access.form
    is_one_word = all(form.width <= 4 and not (form.pair_unit or form.is_copy) for form in forms)
    return (is_one_word and forms[0].width == forms[1].width) or None


def _is_polled(program: Program, lifetime: Lifetime) -> bool:
    """One word is read in a loop that does nothing else, until the data lets it go."""
    place, footprint = lifetime.access.place, lifetime.footprint
    loop = program.innermost_loop(place)
    if loop is None or footprint is None or footprint.high - footprint.low > footprint.width:
        return False
    body = program.listing.instructions[loop.first : loop.last + 1]
    only_polls = not any(
        instruction.control == "barrier" or (instruction.event and not instruction.touches_lds) for instruction in body
    )
    was_guessed = any(loop.first <= guess.place <= loop.last for guess in lifetime.history.track.guesses)
    return only_polls and was_guessed and bool(program.listing.instructions[place].result)


def _opens_a_swap(listing: Listing, read: Lifetime) -> bool:
    """Compilers make an atomic that the hardware lacks from a read and then a compare-and-swap loop."""
    atomic = next((later for later in read.history.atomics if later.issued > read.issued), None)
    if read.writes or atomic is None or atomic.footprint is not read.footprint:
        return False
    return "_cmp" in listing.instructions[atomic.access.place].mnemonic


def _may_be_handed_over(listing: Listing, giver: Lifetime, taker: Lifetime) -> bool:
    """One wave counts itself done with an atomic, and the other goes on only if an atomic's result lets it."""
    gives = any(
        atomic.issued > giver.issued and atomic.first_epoch == giver.first_epoch for atomic in giver.history.atomics
    )
    asked = [
        atomic.issued
        for atomic in taker.history.atomics
        if atomic.issued < taker.issued
        and atomic.first_epoch == taker.first_epoch
        and listing.instructions[atomic.access.place].result
    ]
    if not (gives and asked):
        return False
    return not taker.access.is_sure or any(
        asked[0] < guess.time < taker.issued for guess in taker.history.track.guesses
    )


def _guesses_agree(histories: Sequence[History]) -> bool:
    """If not, and the waves pass different numbers of barriers, the run is no real one."""
    guessed = [[(guess.place, guess.is_taken) for guess in history.track.guesses] for history in histories]
    longest = max(guessed, key=len)
    are_alike = all(guesses == longest[: len(guesses)] for guesses in guessed)
    return are_alike or len({len(history.signals) for history in histories}) == 1


def _is_ordered_otherwise(program: Program, run: Run, histories: Sequence[History], clashes: Sequence[Clash]) -> bool:
    if run.has_barriers_in_lds or any(history.uses_other_barriers for history in histories):
        return True
    sides = {side.access.place: side for clash in clashes for side in (clash.earlier, clash.later)}
    return any(_is_polled(program, side) for side in sides.values())


def verdict_of(program: Program, run: Run, finder: Clashes, ever_retired: Container[int]) -> Verdict:
    listing = program.listing
    histories = histories_of(listing, run)
    finder.undecided = set()
    between = list(finder.between_waves(histories))
    within = [clash for history in histories for clash in finder.within_waves(history)]
    within += (clash for history in histories for clash in clashes_by_sign(listing, history, ever_retired))
    is_ordered_otherwise = _is_ordered_otherwise(program, run, histories, between)
    races: list[Clash] = []
    verdict = Verdict(run, histories, races, finder.undecided, set(), is_ordered_otherwise, _guesses_agree(histories))
    is_real = verdict.guesses_agree and not is_ordered_otherwise
    agreements: dict[tuple[object, ...], bool | None] = {}
    for clash in (*between, *within):
        first, second = clash.earlier.access, clash.later.access
        is_in_one_wave = clash.waves.first_wave == clash.waves.second_wave
        if first.form.effect == second.form.effect == "write":
            key = first.footprint, id(first.data), second.footprint, id(second.data)
            if key not in agreements:
                agreements[key] = _stores_agree(clash)
            if agreements[key]:
                continue
            if agreements[key] is None and first.place == second.place:
                verdict.shared_stores.add(first.place)
                continue
        pairs = (clash.earlier, clash.later), (clash.later, clash.earlier)
        if any(other.access.form.effect == "atomic" and _opens_a_swap(listing, own) for own, other in pairs):
            continue
        if any(_may_be_handed_over(listing, *pair) for pair in pairs):
            verdict.undecided.update((first.place, second.place))
            continue
        is_sure = (first.is_sure or second.is_sure) and not (first.is_bounded or second.is_bounded)
        if is_sure and (is_real or (is_in_one_wave and not run.has_barriers_in_lds)):
            races.append(clash)
        else:
            verdict.undecided.update((first.place, second.place))
    return verdict
