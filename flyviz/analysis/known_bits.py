"""The bits of scalar registers that are the same on every path and every trip.

A backward pass first finds the instructions whose results can reach the registers that are asked about. A forward pass
then runs only those, on partly known words.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.constants import WORD
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.kernarg_pointer import kernarg_loads
from flyviz.analysis.known_words import LANE_0_ACTIVE, UNKNOWN_WORD, Words, after, read, semantics_of, within
from flyviz.analysis.partial_arithmetic import Bits
from flyviz.findings import FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Keyword, Operand
from flyviz.isa.registers import SCALARS, Register, mask_of
from flyviz.isa.statements import Symbols

Asked = Mapping[int, tuple[Register, ...]]  # by place

_EXACT_TRIPS = 3  # after these, a carry that climbs a bit a trip is taken to reach the top of its word
_DWORD_LOADS = frozenset(
    [f"s_load_b{32 * count}" for count in (1, 2, 3, 4, 8, 16)]
    + [f"s_load_dword{suffix}" for suffix in ("", "x2", "x3", "x4", "x8", "x16")]
)


class Given(NamedTuple):
    """The arguments of a kernel that its user gave, and where the kernel finds them."""

    pointer: int | None  # the first SGPR of the kernarg pointer
    preloaded: Mapping[int, int]  # the byte offset that each preloaded SGPR holds
    words: Mapping[int, int]  # by byte offset


class _State(NamedTuple):
    words: Words
    widens: bool = False


class _Step(NamedTuple):
    place: int
    is_asked: bool  # otherwise it writes something that matters


def _offset_operand(text: str) -> Operand:
    try:
        return Immediate(Symbols().evaluate(text))
    except FlyvizError:
        return Keyword(text)


class _Arguments(NamedTuple):
    """What a load from the kernarg segment may find."""

    base: int
    words: Mapping[int, int]

    def loaded_by(self, load: Instruction, words: Words) -> Words:
        destination, _, *offsets = load.operands
        if (text := load.modifier("offset")) is not None:
            offsets.append(_offset_operand(text))
        parts = [read(offset, words) for offset in offsets]
        is_plain = load.modifier("scale_offset") is None and not any(part.unknown for part in parts)
        if not is_plain or not isinstance(destination, Register):
            return {}
        start = self.base + sum(part.value for part in parts)
        held = {register: start + 4 * n for n, register in enumerate(range(destination.first, destination.last + 1))}
        return _holding(held, self.words)


def _holding(offsets: Mapping[int, int], given: Mapping[int, int]) -> Words:
    return {register: Bits(given[offset] & WORD) for register, offset in offsets.items() if offset in given}


def _entries(flow: ControlFlow, given: Mapping[int, Given]) -> dict[ProgramPoint, Given]:
    """A jump that was not followed may land on any block of its kernel, with anything in the registers."""
    nothing, listing = Given(None, {}, {}), flow.program.listing
    entries = {point: given.get(point.start, nothing) for point in flow.entries}
    lines = {problem.line for problem in flow.problems}
    for place in {flow.stop_of(point) - 1 for point in flow.unresolved}:
        if listing.instructions[place].control == "jump" and listing.lines[place] in lines:
            kernel = next(kernel for kernel in flow.program.kernels if place < kernel.stop)
            entries |= {point: nothing for point in flow.successors if kernel.start < point.start < kernel.stop}
    return entries


def _on_entry(flow: ControlFlow, entries: Mapping[ProgramPoint, Given]) -> dict[ProgramPoint, Words]:
    """A launched wave has lane 0 active. A callee or a fragment may not."""
    words = {point: _holding(arguments.preloaded, arguments.words) for point, arguments in entries.items()}
    for kernel in flow.program.kernels:
        start = ProgramPoint((), kernel.start)
        if start in words and kernel.name in flow.program.listing.functions and not kernel.is_callee:
            words[start] = {**words[start], **LANE_0_ACTIVE}
    return words


def _argument_loads(flow: ControlFlow, entries: Mapping[ProgramPoint, Given]) -> dict[int, _Arguments]:
    if not any(arguments.words for arguments in entries.values()):
        return {}
    code = flow.program.listing.instructions
    bases = kernarg_loads(flow, {point: arguments.pointer for point, arguments in entries.items()})
    return {
        place: _Arguments(offset, entries[ProgramPoint((), kernel)].words)
        for place, (kernel, offset) in bases.items()
        if code[place].mnemonic in _DWORD_LOADS
    }


class _Demand:
    """Backwards: the registers that can reach one that is asked about, and the instructions that write them."""

    def __init__(self, flow: ControlFlow, asked: Asked, loads: Iterable[int]) -> None:
        self.flow, self.code, self.asked, self.loads = flow, flow.program.listing.instructions, asked, set(loads)
        self.predecessors = dataflow.predecessors_in(flow.successors)
        self.steps: dict[ProgramPoint, list[_Step]] = {}  # last first
        self.on_entry: dict[ProgramPoint, int] = {}
        self._mask_of = cache(lambda registers: reduce(or_, map(mask_of, registers)))

    def transfer(self, point: ProgramPoint, live: int) -> int:
        code, asked, steps = self.code, self.asked, []
        for place in range(self.flow.stop_of(point) - 1, point.start - 1, -1):
            instruction = code[place]
            if instruction.clobbers & live or instruction.problem:
                steps.append(_Step(place, False))
                live = 0 if instruction.problem else live & ~instruction.clobbers
                if semantics_of(instruction) or place in self.loads:
                    live |= instruction.uses
            if place in asked:
                steps.append(_Step(place, True))
                live |= self._mask_of(asked[place])
        self.steps[point], self.on_entry[point] = steps, live
        return live

    def edges(self, point: ProgramPoint, live: int) -> Iterable[tuple[ProgramPoint, int]]:
        return ((predecessor, live) for predecessor in self.predecessors[point])

    def join(self, held: int, arriving: int) -> int:
        return held | arriving if arriving & ~held else held


class _KnownBits:
    def __init__(self, flow: ControlFlow, demand: _Demand, loads: Mapping[int, _Arguments]) -> None:
        self.flow, self.listing, self.demand, self.loads = flow, flow.program.listing, demand, loads
        self.visits: Counter[ProgramPoint] = Counter()
        self.before: dict[tuple[int, ProgramPoint], Words] = {}  # at each place that is asked about

    def transfer(self, point: ProgramPoint, state: _State) -> _State:
        words = state.words
        for place, is_asked in reversed(self.demand.steps[point]):
            if is_asked:
                self.before[place, point] = words
            else:
                instruction = self.listing.instructions[place]
                words = after(instruction, words, self._written(instruction, place, words))
        if point in self.flow.unresolved:
            words = {}
        elif leaves := self.flow.leaves.get(point):
            words = within(words, SCALARS & ~leaves.defs)
        self.visits[point] += 1
        return _State(words, self.visits[point] > _EXACT_TRIPS)

    def _written(self, instruction: Instruction, place: int, words: Words) -> Words:
        if semantics := semantics_of(instruction):
            return semantics(instruction, words, self.listing.wave_size)
        return self.loads[place].loaded_by(instruction, words) if place in self.loads else {}

    def edges(self, point: ProgramPoint, state: _State) -> Iterable[tuple[ProgramPoint, _State]]:
        for successor in self.flow.successors[point]:
            if (live := self.demand.on_entry.get(successor)) is not None:
                yield successor, _State(within(state.words, live), state.widens)

    def join(self, held: _State, arriving: _State) -> _State:
        if held.words.items() <= arriving.words.items():
            return held
        joined = {}
        for key, old in held.words.items():
            new = old.join(arriving.words.get(key, UNKNOWN_WORD))
            if arriving.widens and (lost := new.unknown & ~old.unknown):
                new = new.join(Bits(new.value, -(lost & -lost) & WORD))
            if new.unknown != WORD:
                joined[key] = new
        return held if joined == held.words else _State(joined)


def known_bits(flow: ControlFlow, asked: Asked, given: Mapping[int, Given]) -> dict[int, tuple[Bits, ...]]:
    """What is known of the scalar operands that are `asked` about at each place. One that cannot run is left out.

    `given` is by the place where a kernel starts.
    """
    if not asked:
        return {}
    entries = _entries(flow, given)
    loads = _argument_loads(flow, entries)
    ranks = dataflow.ranks(flow.entries, flow.successors)
    demand = _Demand(flow, asked, loads)
    askers = {point: 0 for place in asked for point in flow.points_of(place)}

    def backwards(point: ProgramPoint) -> tuple[int, int]:
        component, within = ranks[point]
        return -component, -within

    dataflow.solve(demand, askers, backwards)
    analysis = _KnownBits(flow, demand, loads)
    starts = {point: _State(words) for point, words in _on_entry(flow, entries).items() if point in demand.on_entry}
    dataflow.solve(analysis, starts, ranks.__getitem__)
    return _answers(asked, analysis.before)


def _answers(asked: Asked, before: Mapping[tuple[int, ProgramPoint], Words]) -> dict[int, tuple[Bits, ...]]:
    """Joined over the calls that an instruction runs under. A run of instructions shares its words, read once."""
    answers: dict[int, tuple[Bits, ...]] = {}
    shared: dict[tuple[int, tuple[Register, ...]], tuple[Bits, ...]] = {}
    for (place, _), words in before.items():
        key = id(words), asked[place]
        if key not in shared:
            shared[key] = tuple(read(register, words) for register in asked[place])
        answers[place] = tuple(map(Bits.join, answers[place], shared[key])) if place in answers else shared[key]
    return dict(sorted(answers.items()))
