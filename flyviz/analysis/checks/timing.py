"""Waits that could be looser, or could go."""

from collections.abc import Iterator

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import capacity, spelled
from flyviz.findings import Finding, lines_in_words, listed
from flyviz.targets import Target


def check(solved: Solved) -> Iterator[Finding]:
    if not solved.summary.advises:
        return
    for wait in solved.summary.waits:
        if wait.is_reached and (note := _note(wait, solved.program.listing.gpu)):
            yield note


def _note(wait: Wait, gpu: Target) -> Finding | None:
    needed = {counter: count for counter, count in wait.loosest.items() if count < capacity(gpu, counter)}
    if not needed:
        return _needless(wait, gpu)
    if wait.loosest != wait.limits:
        users = lines_in_words(wait.needed_by) if wait.needed_by else "what follows"
        return Finding(
            "note", "stricter-than-needed", f"Stricter than needed: {spelled(needed)} is enough for {users}.", wait.line
        )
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
