"""An error for each race that a run of the workgroup shows, with its witness and its mend."""

from collections.abc import Iterator

from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.lds.results import MAX_RACES, Doubt, Race, Side
from flyviz.findings import Edit, Finding, Severity, lines_in_words, listed
from flyviz.isa.barriers import workgroup_barrier

_STRETCHES_NAMED = 3
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
_ONLY_A_WARNING = {"guesses", "samples", "threads", "incomplete"}
_DOUBTS: dict[Doubt, str] = {
    "branches": "The way there passes branches whose conditions are unknown, so it may not exist.",
    "lanes": "Loaded data decides which lanes take part.",
    "addresses": "The addresses are unknown, so this holds if the read is of what the copy brings.",
    "guesses": "A run with samples in place of the loaded data went another way, and had no such race.",
    "samples": "It depends on the sample arguments: give your own with `arguments`.",
    "threads": "It depends on the workgroup's size, which was guessed: give it with `threads`.",
    "incomplete": "Part of the kernel was not followed, and may order the two.",
}


def check(solved: Solved) -> Iterator[Finding]:
    for usage in solved.runs.usages:
        for race in usage.races:
            severity: Severity = "warning" if set(race.doubts) & _ONLY_A_WARNING else "error"
            sentences = [_witness(solved, race), _mend(solved, race), *(_DOUBTS[doubt] for doubt in race.doubts)]
            yield Finding(
                severity,
                "lds-race",
                " ".join(sentences),
                race.later.line,
                certain=not race.doubts,
                edits=(_edit(solved, race),) if race.mend.is_possible else (),
            )
        if len(usage.races) >= MAX_RACES:
            message = f"The search for races stops at {MAX_RACES}, so there may be more."
            yield Finding("note", "lds-not-judged", message, usage.races[-1].later.line)


def _edit(solved: Solved, race: Race) -> Edit:
    barrier = workgroup_barrier(solved.program.listing.gpu) if race.mend.barrier else ()
    return Edit(race.mend.line, (*solved.waits_for(race.mend.limits), *barrier))


def _bytes(race: Race) -> str:
    if not race.bytes:
        return "LDS"
    stretches = [f"{first:#x} to {last:#x}" for first, last in race.bytes[:_STRETCHES_NAMED]]
    if len(race.bytes) > _STRETCHES_NAMED:
        _, last = race.bytes[-1]
        stretches.append(f"more up to {last:#x}")
    return f"LDS bytes {listed(stretches)}"


def _who(solved: Solved, side: Side) -> str:
    if side.trip == 1 and not solved.program.innermost_loop(side.lifetime.access.place):
        return f"wave {side.wave}"
    return f"wave {side.wave}, trip {side.trip}"


def _witness(solved: Solved, race: Race) -> str:
    earlier, later = race.earlier, race.later
    verb = _VERBS[later.lifetime.access.form.effect]
    if race.mend.barrier and (places := race.barriers_passed):
        first, second = (solved.program.listing.lines[place] for place in places)
        order = (
            f"since wave {earlier.wave} passes the barrier on line {first} as wave {later.wave} passes line {second}'s"
        )
    elif race.mend.barrier:
        order = "with no barrier between them"
    elif earlier.lifetime.retired is None:
        order = "which no wait ever retires"
    else:
        order = "which may still be in flight"
    also = f" So {'do' if len(race.also) > 1 else 'does'} {lines_in_words(race.also)}." if race.also else ""
    return (
        f"This {later.action} ({_who(solved, later)}) {verb} {_bytes(race)}, and races with the {earlier.action} "
        f"on line {earlier.line} ({_who(solved, earlier)}), {order}.{also}"
    )


def _mend(solved: Solved, race: Race) -> str:
    mend = race.mend
    if not mend.is_possible:
        return "There is no one place for a barrier between the two, so check the addresses."
    additions = [solved.as_code(mend.limits)] if mend.limits else []
    if mend.barrier:
        additions.append("a barrier")
    loose = f"The wait on line {mend.loose_wait} leaves it pending. " if mend.loose_wait else ""
    place = "this line" if mend.line == race.later.line else f"line {mend.line}"
    return f"{loose}Put {' and then '.join(additions)} before {place}."
