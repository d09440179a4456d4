"""What one build holds, region by region, in terms that registers, lines and labels play no part in."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from flyviz.analysis.changes.findings import gist_of
from flyviz.analysis.changes.results import (
    Conflict,
    Guard,
    KernelSide,
    Measured,
    Operations,
    Padding,
    Raised,
    Rendezvous,
    Side,
)
from flyviz.analysis.report import Region, Report
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import spelled
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding

_NOPS = frozenset(["s-nop", "v-nop"])  # classes of the opcode table
_UNITS = {"salu": "scalar instructions", "matrix": "matrix instructions"}


def _kind(instruction: Instruction) -> str:
    if instruction.event:
        return instruction.event.plural
    return _UNITS.get(instruction.opcode.unit, "vector instructions")


def _tally(kinds: Iterable[str]) -> Operations:
    return tuple(sorted(Counter(kinds).items()))


def _origin(place: int, wait: Wait, loop: Region | None) -> str:
    if loop is None:
        return ""
    if place not in loop.places:
        return " from outside the loop"
    return " from above" if place < wait.place else " from an earlier trip"


def _is_padding(instruction: Instruction) -> bool:
    return instruction.opcode.trait == "unchecked-wait" or not _NOPS.isdisjoint(instruction.opcode.classes)


class Build:
    """One report, indexed so that each of thousands of kernels costs only its own size."""

    def __init__(self, report: Report) -> None:
        self.report, self._code, self._lines = report, report.listing.instructions, report.listing.lines
        self._waits = {wait.place: wait for wait in report.waits}
        self._barriers = {barrier.place: barrier for barrier in report.barriers}
        self._accesses = {access.place: access for access in report.lds_accesses}
        self._raised: defaultdict[int, list[Raised]] = defaultdict(list)
        for findings, is_accepted in ((report.findings, False), (report.accepted, True)):
            for finding in findings:
                raised = Raised(finding, gist_of(finding), report.code_at(finding.line or 0), is_accepted)
                self._raised[report.index_at(finding.line or 0)].append(raised)

    def whole(self, kernel: Region) -> KernelSide:
        occupancy = kernel.occupancy
        return KernelSide(kernel.name, kernel.first, kernel.cost, self._measured(kernel), occupancy)

    def loops_of(self, kernel: Region) -> Sequence[Region]:
        first, stop = (
            bisect_left(self.report.loops, end, key=lambda loop: loop.places.start)
            for end in (kernel.places.start, kernel.places.stop)
        )
        return self.report.loops[first:stop]

    def sides(self, kernel: Region) -> list[Side]:
        """The code outside any loop, then each loop in order. An instruction belongs to the innermost loop round it."""
        loops = self.loops_of(kernel)
        regions = [kernel, *loops]
        owners = {place: number for number, region in enumerate(regions) for place in region.places}
        owned: list[list[int]] = [[] for _ in regions]
        for place, number in owners.items():
            owned[number].append(place)
        outside = self._side(kernel, owned[0], None, has_a_cost=not loops)
        return [outside, *(self._side(loop, places, loop) for loop, places in zip(loops, owned[1:], strict=True))]

    def _side(self, region: Region, places: list[int], loop: Region | None, has_a_cost: bool = True) -> Side:
        waits = [self._waits[place] for place in places if place in self._waits]
        guards = tuple(self._guard(wait, loop) for wait in waits)
        findings = tuple(raised for place in places for raised in self._raised.get(place, ()))
        code = [self._code[place] for place in places]
        accesses = (self._accesses[place] for place in places if place in self._accesses)
        return Side(
            waits=tuple(guard.limits for guard in guards),
            retired=tuple(len(wait.retires) for wait in waits),
            depth=dict(
                sorted((counter, depth) for wait in waits for counter, depth in wait.in_flight.items() if depth)
            ),
            errors=sum(raised.finding.severity == "error" and not raised.is_accepted for raised in findings),
            line=region.first,
            cost=region.cost if has_a_cost else None,
            measured=self._measured(region) if has_a_cost else None,
            traffic=_tally(
                _kind(instruction) for instruction in code if instruction.event or instruction.opcode.unit == "matrix"
            ),
            findings=findings,
            guards=guards,
            barriers=tuple(self._rendezvous(places)),
            padding=tuple(self._padding(places)),
            conflicts=tuple(
                Conflict(access.conflicts, _kind(self._code[access.place]), access.line)
                for access in accesses
                if access.conflicts != 1
            ),
        )

    def _guard(self, wait: Wait, loop: Region | None) -> Guard:
        def kinds(places: Iterable[int]) -> Operations:
            return _tally(_kind(self._code[place]) + _origin(place, wait, loop) for place in places)

        def is_counted(place: int) -> bool:
            event = self._code[place].event
            return event is not None and not wait.limits.keys().isdisjoint(event.counters)

        return Guard(
            limits=spelled(wait.limits) or "no wait",
            counters=tuple(wait.limits),
            retires=kinds(wait.retired_places),
            leaves=kinds(filter(is_counted, wait.pending_places)),
            users=tuple(sorted({_kind(self.report.instruction_at(line)) for line in wait.needed_by})),
            story=wait.story,
            stall=wait.estimate,
            line=wait.line,
        )

    def _rendezvous(self, places: list[int]) -> Iterator[Rendezvous]:
        barriers = []
        between: list[list[str]] = [[]]
        for place in places:
            if place in self._barriers:
                barriers.append(self._barriers[place])
                between.append([])
            elif self._code[place].touches_lds:
                between[-1].append(_kind(self._code[place]))
        for barrier, (follows, precedes) in zip(barriers, pairwise(map(_tally, between)), strict=True):
            pending = _tally(_kind(self.report.instruction_at(line)) for line in barrier.pending)
            yield Rendezvous(self._code[barrier.place].mnemonic, pending, follows, precedes, barrier.line)

    def _padding(self, places: list[int]) -> Iterator[Padding]:
        """The nops that align whatever follows a kernel are not its own."""
        filler = 0
        while filler < len(places) and _is_padding(self._code[places[-1 - filler]]):
            filler += 1
        is_after_the_end = filler < len(places) and self._code[places[-1 - filler]].control in ("end", "branch", "jump")
        if is_after_the_end:
            places = places[: len(places) - filler]
        for place in places:
            if _is_padding(instruction := self._code[place]):
                operand = instruction.operands if instruction.value is None else instruction.value.bits
                yield Padding(without_encoding(instruction.mnemonic), operand, instruction.text, self._lines[place])

    def _measured(self, region: Region) -> Measured | None:
        timings = self.report.listing.timings
        first = timings.get(region.first)
        if not (first and first.hits):
            return None
        own = [timings[line] for line in set(self._lines[region.places.start : region.places.stop]) if line in timings]
        cycles, stall = sum(timing.latency for timing in own), sum(timing.stall or 0 for timing in own)
        return Measured(round(cycles / first.hits), None if first.stall is None else round(stall / first.hits))
