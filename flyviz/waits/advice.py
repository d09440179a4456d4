"""Turns the flow's facts into findings: hazards, what is pending at barriers, and waits that could be looser."""

from collections.abc import Iterable, Iterator, Mapping

from flyviz.encodings.counters import spelled
from flyviz.encodings.porting import wait_values
from flyviz.findings import Finding, listed
from flyviz.syntax.spelling import spell
from flyviz.waits import paths
from flyviz.waits.flow import Flow
from flyviz.waits.instructions import register_names
from flyviz.waits.report import Barrier, Wait

_PATHS_NAMED = 200
_LINES_NAMED = 6
_FENCE_REACH = 8
_READS_ITS_FIRST = ("store", "write", "cmp", "setreg", "mac", "atomic", "branch", "lds")


def lines_in_words(lines: Iterable[int], most: int = _LINES_NAMED) -> str:
    every = list(lines)
    shown = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1} more"]
    return f"line{'s' * (len(every) > 1)} {listed(shown)}"


def _code(flow: Flow, limits: Mapping[str, int]) -> str:
    return listed(f"`{spell(value)}`" for value in wait_values(flow.graph.listing.gpu, limits))


def _event_name(flow: Flow, op: int) -> str:
    event = flow.code[op].event
    return event.name if event else "operation"


def hazards(flow: Flow) -> Iterator[Finding]:
    """An error at the first use of each load that may not have arrived."""
    lines, code = flow.graph.listing.lines, flow.code
    reported: set[int] = set()
    for index, found in sorted(flow.facts.hazards.items()):
        if not (fresh := [hazard for hazard in found if hazard[2] not in reported]):
            continue
        counter, _, op = min(fresh, key=lambda hazard: hazard[1])
        reported.update(hazard[2] for hazard in found)
        each, mend = code[index], {name: min(n for other, n, _ in found if other == name) for name, _, _ in found}
        shared = code[op].result & each.touches
        reads = shared & each.reads or (not each.event and any(word in each.mnemonic for word in _READS_ITS_FIRST))
        route = next(paths.routes(flow, op, counter, index), None) if len(reported) < _PATHS_NAMED else None
        event = code[op].event
        why = ""
        if event and not event.in_order:
            why = f" A {event.name} can finish out of order, so only a count of 0 covers it."
        elif any(op < wait < index and name == counter for wait, name in flow.facts.spoiled):
            why = f" A scalar or flat operation is pending on {counter} too, which spoils any count but 0."
        if route and len(route[1]) > 1:
            why += " Whether the branch conditions allow this path is not checked."
        yield Finding(
            "error",
            "read-while-pending" if reads else "overwrite-while-pending",
            f"{register_names(shared)} is {'read' if reads else 'overwritten'} while the "
            f"{_event_name(flow, op)} on line "
            f"{lines[op]} may be pending, {paths.in_words(route[1], lines) if route else 'on some path'}.{why} "
            f"Put {_code(flow, mend)} before it.",
            lines[index],
        )


def uneven_waits(flow: Flow) -> Iterator[Finding]:
    """A counted wait that retires a copy on one path and leaves it on another. No register would show that."""
    lines, code = flow.graph.listing.lines, flow.code
    for index, retired in flow.facts.retires.items():
        for op in sorted(retired.intersection(op for _, op in flow.facts.pending[index] if code[op].lds)):
            event, limits = code[op].event, code[index].limits or {}
            if not event or event.traffic == ("lds",) or (counter := event.counters[0]) not in limits:
                continue
            found = dict(paths.routes(flow, op, counter, index, past_waits=False))
            if found and min(found) < limits[counter] <= max(found):
                yield Finding(
                    "warning",
                    "path-dependent",
                    f"The {event.name} on line {lines[op]} is still pending after this wait "
                    f"{paths.in_words(found[min(found)], lines)}, though other paths retire it. "
                    f"{_code(flow, {counter: min(found)})} retires it on all.",
                    lines[index],
                )
                break


def pending_at(barriers: Iterable[Barrier], accesses: Iterable[Barrier]) -> Iterator[Finding]:
    before: tuple[int, ...] = ()
    for barrier in barriers:
        if barrier.pending and not (barrier.pending == before and "wait" in barrier.text):
            yield Finding(
                "note",
                "pending-at-barrier",
                f"The copies or LDS operations on {lines_in_words(barrier.pending)} may still be pending at "
                "this barrier. "
                "That is safe only if no other wave reads or overwrites those LDS addresses before a later wait "
                "and barrier.",
                barrier.line,
            )
        before = barrier.pending
    before = ()
    for access in accesses:
        if not set(access.pending) <= set(before):
            yield Finding(
                "note",
                "pending-at-lds-access",
                f"The copies or LDS operations on {lines_in_words(access.pending)} may still be pending at this "
                "LDS access. "
                "The addresses are unknown: it is safe only if they differ.",
                access.line,
            )
        before = access.pending


def beside_a_fence(flow: Flow, index: int) -> bool:
    """Whether the next or last thing of note is a barrier or a cache operation, whose waits are there by rule."""
    for nearby in (
        flow.code[index + 1 : index + _FENCE_REACH],
        flow.code[max(index - _FENCE_REACH, 0) : index][::-1],
    ):
        first = next((each for each in nearby if each.notable and each.limits is None), None)
        is_cache_operation = first and first.event and first.event.name.startswith("cache")
        if first and (first.control in ("barrier", "fence") or is_cache_operation):
            return True
    return False


def slack(flow: Flow, wait: Wait) -> Iterator[Finding]:
    looser = {counter: count for counter, count in wait.loosest.items() if count > wait.limits[counter]}
    needless = [counter for counter, count in looser.items() if count == flow.capacities[counter]]
    if not wait.retires and len(needless) == len(wait.limits):
        why = (
            "nothing that it could retire is in flight, if nothing was at the start"
            if wait.limits
            else "a field at its maximum does not wait"
        )
        yield Finding("note", "does-nothing", f"This wait does nothing: {why}.", wait.line)
    elif len(needless) == len(wait.limits):
        message = "Stricter than needed: nothing uses what this wait retires before a later wait covers it."
        yield Finding("note", "stricter-than-needed", message, wait.line)
    elif looser:
        enough = spelled({counter: count for counter, count in wait.loosest.items() if counter not in needless})
        message = (
            f"Stricter than needed: {enough} is enough for "
            f"{lines_in_words(wait.needed_by) if wait.needed_by else 'what follows'}."
        )
        yield Finding("note", "stricter-than-needed", message, wait.line)
    elif not wait.retires and wait.needed_by:
        message = "This wait does nothing as the code stands. Keep it if you loosen the earlier one."
        yield Finding("note", "does-nothing", message, wait.line)
