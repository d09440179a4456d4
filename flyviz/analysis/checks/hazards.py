"""Wait states and dependency waits that are missing, and a note of what has no rule."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

from flyviz.analysis.checks.solved import Solved, quoted
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.dataflow import predecessors_in
from flyviz.analysis.hazards.catalogue import MOSTLY_COVERED, counters_on, fields_checked, not_covered, rules_on
from flyviz.analysis.hazards.classes import classify
from flyviz.analysis.hazards.dependencies import not_waited_for
from flyviz.analysis.hazards.distances import too_close
from flyviz.analysis.hazards.rule import WAIT_STATES, Clock, Rule, Violation
from flyviz.analysis.routes import Choice, in_words
from flyviz.findings import Edit, Finding, Severity, counted, lines_in_words
from flyviz.generations import GFX12
from flyviz.isa.durations import MOST_OF_ONE_S_NOP
from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing
from flyviz.isa.opcodes import without_encoding
from flyviz.isa.registers import first_run
from flyviz.targets import Target

_MOST_SLIPS = 2  # more are a habit


def _is_unchecked(wait: Instruction, checked: frozenset[str]) -> bool:
    """Whether it is a wait on some field that neither the memory counters nor a rule know."""
    if wait.value is None or wait.limits is not None:
        return False
    layout = wait.value.layout
    if not any(name in layout for name in checked):
        return True
    return any(name not in checked and count != layout[name].max for name, count in wait.value.fields.items())


def unchecked_lines(listing: Listing) -> list[int]:
    checked = fields_checked(listing.gpu, listing.wave_size)
    unchecked = {wait for wait in set(listing.instructions) if _is_unchecked(wait, checked)}
    return [line for line, wait in zip(listing.lines, listing.instructions, strict=True) if wait in unchecked]


def gaps_in_words(gpu: Target) -> list[str]:
    gaps = not_covered(gpu)
    return [f"These hazards of {gpu} are not checked: {'; '.join(gaps)}."] if gaps else []


def _not_checked(listing: Listing) -> Iterator[Finding]:
    lines, sentences = unchecked_lines(listing), []
    if lines:
        sentences.append(f"The ALU or event waits on {lines_in_words(lines)} are decoded, and not checked.")
    if listing.gpu.generation not in MOSTLY_COVERED:
        sentences += gaps_in_words(listing.gpu)
    if sentences:
        yield Finding("note", "not-checked", " ".join(sentences), lines[0] if lines else None)


def _padding(clock: Clock, missing: int) -> tuple[str, ...]:
    if clock is not WAIT_STATES:
        return (clock.filler,) * missing
    whole, rest = divmod(missing - 1, MOST_OF_ONE_S_NOP)
    return tuple(f"s_nop {operand}" for operand in [*[MOST_OF_ONE_S_NOP - 1] * whole, rest])


def _in_words(remedy: Sequence[str]) -> str:
    return f"{len(remedy)} `{remedy[0]}`s" if len(remedy) > 1 == len(set(remedy)) else quoted(remedy)


class _Writer:
    def __init__(self, solved: Solved) -> None:
        self.solved, self.flow, self.listing = solved, solved.in_flight.flow, solved.program.listing

    @cached_property
    def _joins(self) -> set[ProgramPoint]:
        """The blocks that there is more than one way into."""
        predecessors = predecessors_in(self.flow.successors)
        return {*self.flow.entries, *(point for point, earlier in predecessors.items() if len(earlier) > 1)}

    def _route(self, path: Sequence[ProgramPoint]) -> tuple[Choice, ...]:
        forks = ((self.flow.stop_of(at), to) for at, to in pairwise(path) if len(self.flow.successors[at]) > 1)
        return tuple(Choice(stop - 1, following.start != stop) for stop, following in forks)

    def _wait(self, field: str, count: int) -> tuple[str, ...]:
        if field == "xcnt":
            return (f"s_wait_xcnt {count}",)
        if field in self.listing.gpu.hardware.counters.values():
            return self.solved.waits_for({field: count})
        mnemonic = "s_wait_alu" if self.listing.gpu.generation in GFX12 else "s_waitcnt_depctr"
        return (f"{mnemonic} depctr_{field}({count})",)

    def _what_happens(self, violation: Violation) -> str:
        mnemonic = without_encoding(self.listing.instructions[violation.first].mnemonic)
        return violation.rule.says.format(
            first=f"the {mnemonic} on line {self.listing.lines[violation.first]}",
            registers=first_run(violation.registers) if violation.registers > 0 else "",
        )

    def finding(self, violation: Violation, repeats: Sequence[Violation] = (), is_a_slip: bool = False) -> Finding:
        rule, lines, route = violation.rule, self.listing.lines, self._route(violation.path)
        where = f", {in_words(route, lines)}" if route else ""
        sentences = [f"{self._what_happens(violation)}{where}."]
        if violation.counter:
            kind, remedy = "missing-dependency-wait", self._wait(violation.counter.field, violation.distance)
        elif rule.wait:
            kind, remedy = "missing-dependency-wait", self._wait(rule.wait, 0)
        else:
            missing = violation.needed - violation.distance
            kind, remedy = "missing-wait-states", _padding(rule.clock, missing)
            needed, verb = counted(violation.needed, rule.clock.plural), "is" if missing == 1 else "are"
            sentences.append(
                f"That needs {needed} between them and has {violation.distance}, so {missing} {verb} missing."
            )
        if comment := rule.dispute if violation.is_disputed else rule.remark:
            sentences.append(comment)
        # As for registers: it is certain if the path is taken whenever the first has run, or whenever the second does.
        is_certain = not route or self._joins.isdisjoint(violation.path[1:])
        if not is_certain:
            sentences.append("That path may not exist: its branches depend on values that are not known here.")
        sentences.append(f"Put {_in_words(remedy)} before it.")
        if repeats:
            sentences.append(f"The same goes for {lines_in_words(lines[repeat.second] for repeat in repeats)}.")
        severity: Severity = "warning" if violation.is_disputed and not is_a_slip else "error"
        edit = Edit(lines[violation.second], remedy)
        return Finding(severity, kind, " ".join(sentences), edit.line, certain=is_certain, edits=(edit,))


def _worst_at_each_place(violations: Iterable[Violation]) -> list[Violation]:
    """One for each remedy that an instruction needs."""
    worst: dict[tuple[int, object], Violation] = {}
    for violation in sorted(violations, key=lambda violation: (violation.rank, len(violation.path))):
        remedy = violation.counter.field if violation.counter else violation.rule.wait or violation.rule.clock
        worst.setdefault((violation.second, remedy), violation)
    return sorted(worst.values(), key=lambda violation: violation.second)


def violations_in(flow: ControlFlow) -> list[Violation]:
    listing = flow.program.listing
    classes = classify(listing.instructions, listing.gpu)
    distances = too_close(flow, classes, rules_on(listing.gpu, listing.wave_size))
    dependencies = not_waited_for(flow, classes, counters_on(listing.gpu, listing.wave_size))
    return _worst_at_each_place(chain(distances, dependencies))


def _is_a_slip(listing: Listing, violation: Violation) -> bool:
    """LLVM pads all its own code, so there a gap comes from an edit or a compiler bug, and not from another view."""
    if violation.rule.slip == "in LLVM's code":
        return all(listing.is_compilers_own(place) for place in (violation.first, violation.second))
    return violation.rule.slip == "anywhere"


def check(solved: Solved) -> Iterator[Finding]:
    writer = _Writer(solved)
    # Code that takes one side of a dispute takes it everywhere, so that is said once.
    disputed: dict[Rule, list[Violation]] = {}
    for violation in violations_in(solved.in_flight.flow):
        if violation.is_disputed:
            disputed.setdefault(violation.rule, []).append(violation)
        else:
            yield writer.finding(violation)
    for violations in disputed.values():
        if len(violations) <= _MOST_SLIPS and all(_is_a_slip(writer.listing, violation) for violation in violations):
            yield from (writer.finding(violation, is_a_slip=True) for violation in violations)
        else:
            yield writer.finding(violations[0], violations[1:])
    yield from _not_checked(solved.program.listing)
