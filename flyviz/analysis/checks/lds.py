"""Copies and LDS operations that may be in flight where that matters. No address is known, so none is judged."""

from collections.abc import Iterator

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.routes import in_words
from flyviz.analysis.waits import Wait
from flyviz.findings import Finding, lines_in_words


def check(solved: Solved) -> Iterator[Finding]:
    for wait in solved.summary.waits:
        if warning := next(_uneven_copies(solved, wait), None):
            yield warning
    yield from _at_barriers(solved)
    yield from _at_accesses(solved)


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
            )


def _at_barriers(solved: Solved) -> Iterator[Finding]:
    before: tuple[int, ...] = ()
    for barrier in solved.summary.barriers:
        repeats_its_signal = barrier.is_second_half and barrier.pending == before
        if barrier.pending and not repeats_its_signal:
            message = (
                f"The copies or LDS operations on {lines_in_words(barrier.pending)} may still be pending at this "
                "barrier. That is safe only if no other wave reads or overwrites those LDS addresses before a later "
                "wait and barrier."
            )
            yield Finding("note", "pending-at-barrier", message, barrier.line)
        before = barrier.pending


def _at_accesses(solved: Solved) -> Iterator[Finding]:
    before: tuple[int, ...] = ()
    for access in solved.summary.lds_accesses:
        if not set(access.pending) <= set(before):
            message = (
                f"The copies or LDS operations on {lines_in_words(access.pending)} may still be pending at this "
                "LDS access. The addresses are unknown: it is safe only if they differ."
            )
            yield Finding("note", "pending-at-lds-access", message, access.line)
        before = access.pending
