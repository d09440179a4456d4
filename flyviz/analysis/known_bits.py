"""The bits of scalar registers that are the same on every path and every trip.

A backward pass first finds the instructions whose results can reach the registers that are asked about. A forward pass
then runs only those, on partly known words.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.constants import WORD
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.analysis.kernarg_pointer import kernarg_loads
from flyviz.analysis.partial_arithmetic import UNKNOWN_SCC, Bits, compute
from flyviz.findings import FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Keyword, Operand, parse_word
from flyviz.isa.registers import SCALARS, SCC, Register, mask_of
from flyviz.isa.scalar import OPERATIONS, signed
from flyviz.isa.statements import Symbols

_UNKNOWN_WORD = Bits(0, WORD)
_EXACT_TRIPS = 3  # after these, a carry that climbs a bit a trip is taken to reach the top of its word
_WRITES_LANE, _READS_LANE = "v_writelane_b32", "v_readlane_b32"
_DWORD_LOADS = frozenset(
    [f"s_load_b{32 * count}" for count in (1, 2, 3, 4, 8, 16)]
    + [f"s_load_dword{suffix}" for suffix in ("", "x2", "x3", "x4", "x8", "x16")]
)


class Given(NamedTuple):
    """The arguments of a kernel that its user gave, and where the kernel finds them."""

    pointer: int | None  # the first SGPR of the kernarg pointer
    preloaded: Mapping[int, int]  # the byte offset that each preloaded SGPR holds
    words: Mapping[int, int]  # by byte offset


# A scalar register's word is kept under its number. One that is spilled to a lane is kept under its VGPR's bit in a set
# of registers, plus the lane times this. A word with no known bit is left out.
_LANE = 1 << 12
Words = Mapping[int, Bits]
Asked = Mapping[int, tuple[Register, ...]]  # by place


class _State(NamedTuple):
    words: Words
    widens: bool = False


class _Step(NamedTuple):
    place: int
    is_asked: bool  # otherwise it writes something that matters


def _spill_slot(registers: int, lane: Bits, wave_size: int) -> int | None:
    vgprs = registers & ~SCALARS
    return None if lane.unknown or not vgprs else vgprs.bit_length() - 1 + _LANE * (lane.value % wave_size)


def _within(words: Words, registers: int) -> dict[int, Bits]:
    return {key: bits for key, bits in words.items() if registers >> key % _LANE & 1}


def _literal(number: int | float, width: int) -> Bits:
    if isinstance(number, float):  # as a disassembler prints 0x40000000
        if width == 32 and abs(number) < 1e38:
            return Bits(int.from_bytes(struct.pack("<f", number), "little"))
        return Bits(0, (1 << width) - 1)
    as_signed = signed(number, 64)
    if width == 64 and -(1 << 31) <= as_signed < 1 << 32 and not -16 <= as_signed < 1 << 31:
        return Bits(number & WORD, WORD << 32)  # it fits 32 bits, and opcodes widen those in ways that differ
    return Bits(number % (1 << width))


def _read(operand: Operand, words: Words, width: int = 32) -> Bits:
    if isinstance(operand, Immediate):
        return _literal(operand.value, width)
    if not isinstance(operand, Register) or operand.bank != "s":
        return Bits(0) if operand == Keyword("null") else Bits(0, (1 << width) - 1)
    if operand.first == operand.last:
        return words.get(operand.first, UNKNOWN_SCC if operand.first == SCC else _UNKNOWN_WORD)
    value = unknown = 0
    for register in range(operand.last, operand.first - 1, -1):
        word = words.get(register, _UNKNOWN_WORD)
        value, unknown = value << 32 | word.value, unknown << 32 | word.unknown
    return Bits(value, unknown)


def _as_words(destination: Operand, bits: Bits) -> dict[int, Bits]:
    words = {}
    if isinstance(destination, Register) and destination.bank == "s":
        value, unknown = bits
        for register in range(destination.first, destination.last + 1):
            if unknown & WORD != WORD:
                words[register] = Bits(value & WORD, unknown & WORD)
            value, unknown = value >> 32, unknown >> 32
    return words


def _computed(instruction: Instruction, words: Words) -> Words:
    roles, operands = instruction.opcode.roles, instruction.operands
    if len(operands) != max(len(roles), 2):
        return {}
    width = OPERATIONS[instruction.mnemonic].bits
    sources = [_read(source, words, width) for source in (operands[1:] if roles[0] == "w" else operands)]
    if "scc" in instruction.opcode.uses:
        sources.append(words.get(SCC, UNKNOWN_SCC))
    result, scc = compute(instruction.mnemonic, tuple(sources))
    written = _as_words(operands[0], result) if roles[0] in "wb" else {}
    if not scc.unknown:
        written[SCC] = scc
    return written


@cache
def _offset_operand(text: str) -> Operand:
    try:
        (operand,) = parse_word(text, Symbols())
    except (FlyvizError, ValueError, IndexError):
        return Keyword(text)
    return operand if isinstance(operand, Immediate) else Keyword(text)


class _Arguments(NamedTuple):
    """What a load from the kernarg segment may find."""

    base: int
    words: Mapping[int, int]

    def loaded_by(self, load: Instruction, words: Words) -> Words:
        destination, _, *offsets = load.operands
        if (text := load.modifier("offset")) is not None:
            offsets.append(_offset_operand(text))
        parts = [_read(offset, words) for offset in offsets]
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


def _argument_loads(flow: ControlFlow, entries: Mapping[ProgramPoint, Given]) -> dict[int, _Arguments]:
    loads = {}
    code = flow.program.listing.instructions
    for kernel in flow.program.kernels:
        start = ProgramPoint((), kernel.start)
        if start in entries and entries[start].words:
            pointers = {**dict.fromkeys(entries), start: entries[start].pointer}
            for place, base in kernarg_loads(flow, pointers).items():
                if code[place].mnemonic in _DWORD_LOADS:
                    loads[place] = _Arguments(base, entries[start].words)
    return loads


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
                if self._is_followed(instruction, place):
                    live |= instruction.uses
            if place in asked:
                steps.append(_Step(place, True))
                live |= self._mask_of(asked[place])
        self.steps[point], self.on_entry[point] = steps, live
        return live

    def _is_followed(self, instruction: Instruction, place: int) -> bool:
        mnemonic = instruction.mnemonic
        return mnemonic in OPERATIONS or mnemonic in (_WRITES_LANE, _READS_LANE) or place in self.loads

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
                words = self._step(self.listing.instructions[place], place, words)
        if point in self.flow.unresolved:
            words = {}
        elif leaves := self.flow.leaves.get(point):
            words = _within(words, SCALARS & ~leaves.defs)
        self.visits[point] += 1
        return _State(words, self.visits[point] > _EXACT_TRIPS)

    def _step(self, instruction: Instruction, place: int, words: Words) -> Words:
        if instruction.problem:
            return {}
        if instruction.mnemonic == _WRITES_LANE:
            return self._spill(instruction, words)
        after = _within(words, ~instruction.clobbers)
        if instruction.mnemonic in OPERATIONS:
            after.update(_computed(instruction, words))
        elif instruction.mnemonic == _READS_LANE:
            destination, _, lane = instruction.operands[:3]
            slot = _spill_slot(instruction.uses, _read(lane, words), self.listing.wave_size)
            if slot is not None and slot in words:
                after.update(_as_words(destination, words[slot]))
        elif place in self.loads:
            after.update(self.loads[place].loaded_by(instruction, words))
        return after

    def _spill(self, instruction: Instruction, words: Words) -> Words:
        _, source, lane = instruction.operands[:3]
        slot = _spill_slot(instruction.defs, _read(lane, words), self.listing.wave_size)
        if slot is None:
            return _within(words, ~instruction.clobbers)
        return {**words, slot: _read(source, words)}

    def edges(self, point: ProgramPoint, state: _State) -> Iterable[tuple[ProgramPoint, _State]]:
        for successor in self.flow.successors[point]:
            if (live := self.demand.on_entry.get(successor)) is not None:
                yield successor, _State(_within(state.words, live), state.widens)

    def join(self, held: _State, arriving: _State) -> _State:
        if held.words.items() <= arriving.words.items():
            return held
        joined = {}
        for key, old in held.words.items():
            new = old.join(arriving.words.get(key, _UNKNOWN_WORD))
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
    dataflow.solve(demand, askers, lambda point: (-ranks[point][0], -ranks[point][1]))
    analysis = _KnownBits(flow, demand, loads)
    starts = {
        point: _State(_holding(arguments.preloaded, arguments.words))
        for point, arguments in entries.items()
        if point in demand.on_entry
    }
    dataflow.solve(analysis, starts, ranks.__getitem__)
    return _answers(asked, analysis.before)


def _answers(asked: Asked, before: Mapping[tuple[int, ProgramPoint], Words]) -> dict[int, tuple[Bits, ...]]:
    """Joined over the calls that an instruction runs under. A run of instructions shares its words, read once."""
    answers: dict[int, tuple[Bits, ...]] = {}
    read: dict[tuple[int, tuple[Register, ...]], tuple[Bits, ...]] = {}
    for (place, _), words in before.items():
        key = id(words), asked[place]
        if key not in read:
            read[key] = tuple(_read(register, words) for register in asked[place])
        answers[place] = tuple(map(Bits.join, answers[place], read[key])) if place in answers else read[key]
    return dict(sorted(answers.items()))
