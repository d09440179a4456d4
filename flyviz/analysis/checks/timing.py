"""Waits that could be looser, could go, or belong before their loop."""

from collections.abc import Iterator
from dataclasses import replace

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import capacity, spelled
from flyviz.findings import Edit, Finding, lines_in_words, listed
from flyviz.targets import Target


def check(solved: Solved) -> Iterator[Finding]:
    if not solved.summary.advises:
        return
    for wait in solved.summary.waits:
        if wait.is_reached and (note := _for_the_first_trip(solved, wait) or _note(solved, wait)):
            yield note


def _for_the_first_trip(solved: Solved, wait: Wait) -> Finding | None:
    """It stands where it does for a load from before the loop, and so drains the loop's own traffic on every trip."""
    program, uses = solved.program, solved.in_flight.observed.needed_by.get(wait.place)
    code, lines, loop = program.listing.instructions, program.listing.lines, program.innermost_loop(wait.place)
    if loop is None or not uses or not wait.place < (first_use := min(uses)) <= loop.last:
        return None
    inside = sorted(place for place in wait.retired_places if loop.first <= place <= loop.last)
    needed = [place for place in wait.retired_places if code[place].result & code[first_use].accessed]
    if not (inside and needed) or any(place >= loop.first for place in needed):
        return None
    if any(code[place].touches_lds and not code[place].result for place in inside):
        return None
    if any(code[place].notable for place in range(wait.place + 1, first_use)):
        return None
    later = [use for use in sorted(uses) if any(code[place].result & code[use].accessed for place in inside)]
    unused = f", which nothing uses before line {lines[later[0]]}" if later else ""
    drained = lines_in_words(lines[place] for place in inside)
    message = (
        f"Needed here on the first trip only, for {lines_in_words(sorted(lines[place] for place in needed))}: wait for "
        f"that before the loop. On every other trip it drains {drained}{unused}."
    )
    return Finding("note", "first-trip-only", message, wait.line)


def _note(solved: Solved, wait: Wait) -> Finding | None:
    gpu = solved.program.listing.gpu
    needed = {counter: count for counter, count in wait.loosest.items() if count < capacity(gpu, counter)}
    if not needed:
        return replace(_needless(wait, gpu), edits=(Edit(wait.line, (), replaces=True),))
    if wait.loosest != wait.limits:
        users = lines_in_words(wait.needed_by) if wait.needed_by else "what follows"
        message = f"Stricter than needed: {spelled(needed)} is enough for {users}."
        edit = Edit(wait.line, solved.waits_for(needed), replaces=True)
        return Finding("note", "stricter-than-needed", message, wait.line, edits=(edit,))
    if wait.needed_by and not wait.retires:
        message = "This wait does nothing as the code stands. Keep it if you loosen the earlier one."
        return Finding("note", "does-nothing", message, wait.line)
    return None


def _needless(wait: Wait, gpu: Target) -> Finding:
    if not wait.limits:
        return Finding(
            "note", "does-nothing", "This wait does nothing: a field at its maximum does not wait.", wait.line
        )
    if not wait.retires:
        why = "nothing that it could retire is in flight, if nothing was at the start"
        return Finding("note", "does-nothing", f"This wait does nothing: {why}.", wait.line)
    why = "nothing uses what this wait retires before a later wait, or a full counter, has retired it anyway"
    if full := [
        f"{counter} holds at most {held}" for counter, held in wait.in_flight.items() if held >= capacity(gpu, counter)
    ]:
        why = (
            f"the counter is full here. {listed(full)}, so the operations before those had to finish for the newest "
            "to issue. LLVM does not rely on that, and waits all the same"
        )
    return Finding("note", "stricter-than-needed", f"Stricter than needed: {why}.", wait.line)
