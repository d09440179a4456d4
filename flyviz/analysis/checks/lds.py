"""All that concerns LDS: races, barriers, banks and bounds, and a note on whatever the runs could not judge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import prod
from typing import TYPE_CHECKING

from flyviz.analysis import descriptors
from flyviz.analysis.checks import barriers, races
from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.routes import in_words
from flyviz.analysis.waits import Wait
from flyviz.findings import Edit, Finding, lines_in_words, listed

if TYPE_CHECKING:
    from flyviz.analysis.lds.usage import Overrun, Usage

_LANES_NAMED = 4


def check(solved: Solved) -> Iterator[Finding]:
    yield from races.check(solved)
    yield from barriers.check(solved)
    for wait in solved.summary.waits:
        if warning := next(_uneven_copies(solved, wait), None):
            yield warning
    for usage in solved.runs.usages:
        yield from _overruns(usage)
        yield from _bank_conflicts(usage)
        yield from _not_judged(solved, usage)
    yield from descriptors.findings(solved.runs.descriptors)
    yield from _at_barriers(solved)
    yield from _at_accesses(solved)


def _reach(usage: Usage, overrun: Overrun) -> str:
    fixed, footprint = usage.sampler.abi.fixed_lds, overrun.footprint
    size, owner = (fixed, "the kernel's") if fixed else (footprint.limit, "the GPU's")
    byte = footprint.high - 1 if footprint.high > size else footprint.low % (1 << 32)
    return (
        f"With {prod(overrun.run.launch.threads):,} threads this reaches byte {byte:#x}, beyond {owner} {size:,} bytes "
        "of LDS. There a read gives 0 and a write is lost."
    )


def _overruns(usage: Usage) -> Iterator[Finding]:
    """Not an error: the hardware drops such a lane, some kernels mask lanes that way, and a launch may add LDS."""
    lines, by_samples = usage.program.listing.lines, []
    for overrun in usage.overruns():
        if overrun.depends_on_samples:
            by_samples.append(overrun)
        else:
            yield Finding("warning", "lds-out-of-bounds", _reach(usage, overrun), lines[overrun.place])
    if by_samples:
        where = lines_in_words(lines[overrun.place] for overrun in by_samples)
        message = f"{_reach(usage, by_samples[0])} On {where} that depends on the sample arguments."
        yield Finding("note", "lds-out-of-bounds", message, lines[by_samples[0].place])


def _bank_conflicts(usage: Usage) -> Iterator[Finding]:
    places_by_ways: dict[tuple[int, str], list[int]] = {}
    listing = usage.program.listing
    for place in usage.places:
        if (ways := usage.conflicts(place) or 1) > 1:
            places_by_ways.setdefault((ways, listing.instructions[place].mnemonic), []).append(place)
    for first, *others in places_by_ways.values():
        use = usage.bank_use(first)
        assert use
        bank, lanes = use.worst_bank
        named = listed(lanes if len(lanes) <= _LANES_NAMED else [*lanes[:_LANES_NAMED], "more"])
        also = f" So too on {lines_in_words(listing.lines[place] for place in others)}." if others else ""
        message = f"{use.ways}-way bank conflict: lanes {named} take turns at bank {bank} of {use.banks}.{also}"
        yield Finding("note", "bank-conflict", message, listing.lines[first])


def _not_judged(solved: Solved, usage: Usage) -> Iterator[Finding]:
    lines = usage.program.listing.lines

    def note(kind: str, places: Iterable[int], message: str) -> Iterator[Finding]:
        if numbers := sorted({lines[place] for place in places}):
            yield Finding("note", kind, message.format(lines_in_words(numbers)), numbers[0])

    if any(verdict.is_ordered_otherwise for verdict in usage.verdicts):
        cause = "the waves order them by named barriers, barriers in LDS or polling, which are not followed"
    else:
        cause = "addresses, active lanes or the order of atomics depend on what is not known here"
    overtaking = solved.summary.pending_at_accesses  # these have notes of their own
    noted = set(overtaking).union(*overtaking.values())
    unknown = [place for place in usage.undecided - usage.judged if lines[place] not in noted]
    unreached = set(usage.places) - usage.executed.keys()
    yield from note("lds-not-judged", unknown, f"A race is not ruled out for the LDS accesses on {{}}: {cause}.")
    yield from note("lds-not-judged", unreached, "No run made the LDS accesses on {}, so they are not judged.")
    once = (loop.first for loop in usage.sampler.loops_with_trips_below(2))
    yield from note("lds-not-judged", once, "No run went round the loop at {}, so races between trips are not judged.")
    untaken = usage.sampler.branches_never_taken
    yield from note("lds-not-judged", untaken, "No run took the branch past a barrier on {}, so that is not judged.")
    yield from note(
        "shared-store",
        usage.shared_stores,
        "Several waves store to the same LDS bytes on {}. That is safe only if they store the same value.",
    )
    if (track := usage.cut_short) and track.ending == "bound":
        message = (
            f"The run of the workgroup stopped here at its limit, after {len(track.path):,} instructions of a wave. "
            "What comes later is not judged."
        )
        yield Finding("warning", "run-cut-short", message, lines[track.stopped_at])
    elif track:
        message = "The run of the workgroup could not follow this instruction. What comes later is not judged."
        yield Finding("note", "run-cut-short", message, lines[track.stopped_at])


def _uneven_copies(solved: Solved, wait: Wait) -> Iterator[Finding]:
    """Those that a counted wait retires on one path and leaves on another."""
    listing = solved.program.listing
    for copy in sorted(wait.retired_places & wait.pending_places):
        event = listing.instructions[copy].event
        if not (event and event.lds) or event.traffic == ("lds",):
            continue
        (order,) = event.orders
        endings = solved.routes.endings(copy, order, wait.place, past_waits=False)
        routes = {ending.age: ending.route for ending in reversed(list(endings)) if ending.age is not None}
        if routes and min(routes) < wait.limits[order.counter] <= max(routes):
            yield Finding(
                "warning",
                "path-dependent",
                f"The {event.name} on line {listing.lines[copy]} is still pending after this wait "
                f"{in_words(routes[min(routes)], listing.lines)}, though other paths retire it. "
                f"{solved.as_code({order.counter: min(routes)})} retires it on all.",
                wait.line,
                edits=(Edit(wait.line, solved.waits_for({**wait.limits, order.counter: min(routes)}), replaces=True),),
            )


def _unjudged(solved: Solved, lines: Iterable[int]) -> tuple[int, ...]:
    return tuple(line for line in lines if line not in solved.runs.judged_lines)


def _at_barriers(solved: Solved) -> Iterator[Finding]:
    before: tuple[int, ...] = ()
    for barrier in solved.summary.barriers:
        pending = tuple(line for line in barrier.pending if line not in solved.runs.lines_judged_between_waves)
        repeats_its_signal = barrier.is_second_half and pending == before
        if pending and not repeats_its_signal:
            message = (
                f"The copies or LDS operations on {lines_in_words(pending)} may still be pending at this "
                "barrier. That is safe only if no other wave reads or overwrites those LDS addresses before a later "
                "wait and barrier."
            )
            yield Finding("note", "pending-at-barrier", message, barrier.line)
        before = pending


def _at_accesses(solved: Solved) -> Iterator[Finding]:
    before: tuple[int, ...] = ()
    for line, others in solved.summary.pending_at_accesses.items():
        pending = _unjudged(solved, others) if line in solved.runs.judged_lines else others
        if not set(pending) <= set(before):
            message = (
                f"The copies or LDS operations on {lines_in_words(pending)} may still be pending at this "
                "LDS access. The addresses are unknown: it is safe only if they differ."
            )
            yield Finding("note", "pending-at-lds-access", message, line)
        before = pending
