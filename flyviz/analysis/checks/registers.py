"""An error at the first use of each load that may not have arrived."""

from collections.abc import Iterator, Sequence

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.in_flight import Hazard, conflict
from flyviz.analysis.routes import in_words
from flyviz.findings import Edit, Finding
from flyviz.isa.registers import first_run

MAX_SEARCHED = 200  # errors whose paths are searched for


def check(solved: Solved) -> Iterator[Finding]:
    reported: set[int] = set()
    searched = 0
    for place, by_point in sorted(solved.in_flight.observed.hazards.items()):
        hazards = [hazard for at_point in by_point.values() for hazard in at_point]
        if fresh := [hazard for hazard in hazards if hazard.operation not in reported]:
            reported.update(hazard.operation for hazard in fresh)
            searched += 1
            yield _error(
                solved, place, min(fresh, key=lambda hazard: hazard.safe_count), hazards, searched <= MAX_SEARCHED
            )


def _path(solved: Solved, hazard: Hazard) -> tuple[str, bool]:
    """In words, and whether the error is certain."""
    endings = list(solved.routes.endings(hazard.operation, hazard.order, hazard.at))
    route = next((ending.route for ending in endings if ending.age is not None), None)
    if route is None:
        return "on some path", False
    is_certain = solved.routes.is_certain(hazard.operation, hazard.at, endings)
    return in_words(route, solved.program.listing.lines), is_certain


def _error(solved: Solved, place: int, worst: Hazard, hazards: Sequence[Hazard], search: bool) -> Finding:
    listing = solved.program.listing
    user, load = listing.instructions[place], listing.instructions[worst.operation]
    assert load.event
    shared = conflict(user, load, worst.order)
    if not shared:
        kind, happens = "return-while-pending", f"The function returns {first_run(load.result)}"
    elif shared & user.uses:
        kind, happens = "read-while-pending", f"{first_run(shared & user.uses)} is read"
    else:
        kind, happens = "overwrite-while-pending", f"{first_run(shared)} is overwritten"
    path, is_certain = _path(solved, worst) if search else ("on some path", False)
    sentences = [
        f"{happens} while the {load.event.name} on line {listing.lines[worst.operation]} may be pending, {path}."
    ]
    if not worst.order.is_kept:
        sentences.append(f"A {load.event.name} can finish out of order, so only a count of 0 covers it.")
    if not is_certain:
        sentences.append("That path may not exist: its branches depend on values that are not known here.")
    safe_limits: dict[str, int] = {}
    for hazard in hazards:
        counter = hazard.order.counter
        safe_limits[counter] = min(hazard.safe_count, safe_limits.get(counter, hazard.safe_count))
    sentences.append(f"Put {solved.as_code(safe_limits)} before it.")
    edit = Edit(listing.lines[place], solved.waits_for(safe_limits))
    return Finding("error", kind, " ".join(sentences), edit.line, certain=is_certain, edits=(edit,))
