"""Waves that pass different numbers of barriers, and split barriers whose halves do not pair."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING, NamedTuple

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.routes import Choice, Route, in_words
from flyviz.findings import Finding, Severity, counted, listed
from flyviz.isa.barriers import CLUSTER, WORKGROUP, BarrierUse, barrier_of
from flyviz.isa.listing import Listing

if TYPE_CHECKING:
    from flyviz.analysis.lds.lifetimes import History
    from flyviz.analysis.lds.usage import Usage
    from flyviz.analysis.lds.verdicts import Verdict
    from flyviz.simulation.workgroup import Run

KIND = "barrier-mismatch"
_MOST_BRANCHES_OF_AN_ERROR = 4
_FEWEST_PING_PONG_BARRIERS = 8
_BOTH_SIDES = "The ISA manuals let a barrier go on without the waves that have ended; HIP leaves that undefined."


def check(solved: Solved) -> Iterator[Finding]:
    for usage in solved.runs.usages:
        mismatches = (_mismatch(verdict) for verdict in usage.verdicts)
        if mismatch := next(filter(None, mismatches), None):
            yield _unequal_counts(usage, mismatch)
    yield from _unpaired_halves(solved.in_flight.flow)


class _Mismatch(NamedTuple):
    fewer: History
    more: History
    run: Run


def _mismatch(verdict: Verdict) -> _Mismatch | None:
    """Waves whose unknown branches were guessed differently show nothing."""
    ended = [history for history in verdict.histories if history.track.ending in ("end", "open")]
    if not ended or not verdict.guesses_agree:
        return None
    fewer = min(ended, key=lambda history: len(history.signals))
    more = max(verdict.histories, key=lambda history: len(history.signals))
    return _Mismatch(fewer, more, verdict.run) if len(fewer.signals) < len(more.signals) else None


def _waves(history: History) -> str:
    waves = history.track.waves
    if len(waves) > 2 and waves[-1] - waves[0] == len(waves) - 1:
        return f"waves {waves[0]} to {waves[-1]}"
    return f"{'waves' if len(waves) > 1 else 'wave'} {listed(waves)}"


def _shared_start(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, first, second)))


def _last_parting(mismatch: _Mismatch) -> tuple[int, int]:
    """The times, in each, of the branch after which the two last ran different code before the extra barrier."""
    fewer, more, _ = mismatch
    in_fewer = in_more = 0
    if fewer.signals:
        in_fewer, in_more = fewer.signals[-1], more.signals[len(fewer.signals) - 1]
    if fewer.track.path[in_fewer] != more.track.path[in_more]:
        in_fewer = in_more = 0
    alike = _shared_start(fewer.track.path[in_fewer:], more.track.path[in_more:])
    return in_fewer + alike - 1, in_more + alike - 1


def _is_an_early_exit(listing: Listing, mismatch: _Mismatch) -> bool:
    """The waves that leave have no work left and nothing to hand over, and the others do."""
    fewer, more, _ = mismatch
    left_at, stayed_at = _last_parting(mismatch)

    def works(places: Sequence[int]) -> bool:
        return any(listing.instructions[place].event for place in places)

    hands_over = any(lifetime.writes and lifetime.last_epoch == len(fewer.signals) for lifetime in fewer.lifetimes)
    return not hands_over and not works(fewer.track.path[left_at:]) and works(more.track.path[stayed_at:])


def _is_a_ping_pong(listing: Listing, mismatch: _Mismatch) -> bool:
    """Half of a matrix kernel's waves pass one more barrier at the start, so as to run a step behind the others."""
    fewer, more, run = mismatch
    ahead, behind = ([history.track.path[time] for time in history.signals] for history in (fewer, more))
    extra = _shared_start(ahead, behind)
    is_staggered = behind[extra + 1 :] == ahead[extra:] and len(ahead) - extra >= _FEWEST_PING_PONG_BARRIERS
    are_halves = len(run.tracks) == 2 and len(fewer.track.waves) == len(more.track.waves)
    has_matrices = any(listing.instructions[place].opcode.unit == "matrix" for place in run.visits)
    return is_staggered and are_halves and has_matrices


def _unequal_counts(usage: Usage, mismatch: _Mismatch) -> Finding:
    listing, (fewer, more, run) = usage.program.listing, mismatch
    left_at, stayed_at = _last_parting(mismatch)
    extra = next(time for time in more.signals if time > stayed_at)
    line, branch = listing.lines[more.track.path[extra]], listing.lines[fewer.track.path[left_at]]
    message = (
        f"The waves pass different numbers of barriers: {counted(len(more.signals), 'barriers')} in {_waves(more)}, "
        f"and {len(fewer.signals)} in {_waves(fewer)}. They part at the branch on line {branch}."
    )
    if _is_an_early_exit(listing, mismatch):
        return Finding("note", "early-exit", f"{message} {_BOTH_SIDES}", line)
    if _is_a_ping_pong(listing, mismatch):
        return Finding("warning", KIND, f"{message} They stay a barrier apart, and never even up. {_BOTH_SIDES}", line)
    if (others := usage.second_verdicts(run)) and not any(map(_mismatch, others)):
        return Finding("warning", KIND, f"{message} It depends on the sample arguments.", line, certain=False)
    severity: Severity = "warning" if usage.sampler.shape_source == "guessed" else "error"
    outcome = "From there on their barriers pair wrongly, and the last is released only when the other waves end."
    return Finding(severity, KIND, f"{message} {outcome}", line, certain=not more.track.guesses)


class _Arrival(NamedTuple):
    place: int
    use: BarrierUse | None  # None at the kernel's end
    route: Route


def _next_uses(flow: ControlFlow, points: Sequence[ProgramPoint], start: int, barrier: int) -> Iterator[_Arrival]:
    """The first use of a barrier on each path from a place."""
    code = flow.program.listing.instructions
    worklist, seen = deque((point, start, Route()) for point in points), set()
    while worklist:
        point, first, route = worklist.popleft()
        stop = flow.stop_of(point)
        uses = ((place, barrier_of(code[place])) for place in range(first, stop) if code[place].control)
        if arrival := next((_Arrival(place, use, route) for place, use in uses if use and use.id == barrier), None):
            yield arrival
            continue
        if code[stop - 1].control == "end":
            yield _Arrival(stop - 1, None, route)
        successors = flow.successors[point]
        for successor in successors:
            if successor not in seen:
                seen.add(successor)
                choice = [Choice(stop - 1, successor.start != stop)] if len(successors) > 1 else []
                worklist.append((successor, successor.start, (*route, *choice)))


def _unpaired_halves(flow: ControlFlow) -> Iterator[Finding]:
    """At the cluster's barrier one wave signals and all wait, so there a wait needs no signal of its own."""
    listing = flow.program.listing
    code, lines = listing.instructions, listing.lines
    uses = {
        place: use for place, instruction in enumerate(code) if instruction.control and (use := barrier_of(instruction))
    }
    halves = {place: use for place, use in uses.items() if use.signals != use.waits and use.id in (WORKGROUP, CLUSTER)}
    if not halves:
        return

    def error(arrival: _Arrival, fault: str) -> Finding:
        message = f"{fault}, {in_words(arrival.route, lines)}."
        if len(arrival.route) > _MOST_BRANCHES_OF_AN_ERROR:
            doubt = "So many branches may well not go together."
            return Finding("warning", KIND, f"{message} {doubt}", lines[arrival.place], certain=False)
        return Finding("error", KIND, message, lines[arrival.place], certain=not arrival.route)

    for place, use in halves.items():
        assert use.id is not None
        for arrival in _next_uses(flow, flow.points_of(place), place + 1, use.id):
            if use.signals and arrival.use is None:
                yield error(arrival, f"The wave ends without waiting on the barrier that line {lines[place]} signals")
            elif use.signals and arrival.use and arrival.use.signals:
                yield error(arrival, f"The barrier is signalled again with no wait after line {lines[place]}'s signal")
            elif use.waits and use.id == WORKGROUP and arrival.use and not arrival.use.signals:
                yield error(arrival, f"This wait has no signal after the wait on line {lines[place]}")
    for kernel in flow.program.kernels:
        is_whole = any(instruction.control == "end" for instruction in code[kernel.start : kernel.stop])
        entries = [ProgramPoint((), kernel.start)] if is_whole else []
        for arrival in _next_uses(flow, entries, kernel.start, WORKGROUP):
            if arrival.use and not arrival.use.signals:
                yield error(arrival, "This wait has no signal before it")
