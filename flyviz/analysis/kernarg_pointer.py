"""Which scalar loads read a kernel's arguments: those whose base is the kernarg pointer plus a constant."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Operand
from flyviz.isa.registers import SCALARS, SCC, Register

_MOVES = ("s_mov_b32", "s_mov_b64")
_ADDS_LOW = ("s_add_u32", "s_add_co_u32")
_ADDS_HIGH = ("s_addc_u32", "s_add_co_ci_u32")
_ADDS_BOTH = ("s_add_nc_u64", "s_add_u64")


class _Part(NamedTuple):
    """Of the pointer plus `offset`. A carry is that of the add which moved it there from `start`."""

    kind: Literal["low", "high", "carry"]
    offset: int
    start: int = 0


Parts = Mapping[int, _Part]  # by register


def _pointer_in(first: int, offset: int) -> Parts:
    return {first: _Part("low", offset), first + 1: _Part("high", offset)}


def _offset_in(operand: Operand, parts: Parts) -> int | None:
    if not isinstance(operand, Register) or operand.bank != "s" or operand.first not in parts:
        return None
    offset = parts[operand.first].offset
    return offset if _pointer_in(operand.first, offset).items() <= parts.items() else None


def _added(mnemonic: str, destination: int, source: Register, addend: int, parts: Parts) -> Parts:
    part, carry = parts[source.first], parts.get(SCC)
    if mnemonic in _ADDS_BOTH and _offset_in(source, parts) is not None:
        return _pointer_in(destination, part.offset + addend)
    if mnemonic in _ADDS_LOW and part.kind == "low":
        return {destination: _Part("low", part.offset + addend), SCC: _Part("carry", part.offset + addend, part.offset)}
    if mnemonic in _ADDS_HIGH and addend == 0 and carry and part == _Part("high", carry.start):
        return {destination: _Part("high", carry.offset)}
    return {}


def _written(instruction: Instruction, parts: Parts) -> Parts:
    match instruction.operands:
        case Register("s", first, _), Register("s", start, last) if instruction.mnemonic in _MOVES:
            return {first + number - start: parts[number] for number in range(start, last + 1) if number in parts}
        case Register("s", first, _), Register("s") as source, Immediate(int(addend)):
            if source.first in parts and 0 <= addend < 1 << 31:
                return _added(instruction.mnemonic, first, source, addend, parts)
    return {}


def _without(parts: Parts, defs: int) -> dict[int, _Part]:
    return {register: part for register, part in parts.items() if not defs >> register & 1}


class _Pointers:
    def __init__(self, flow: ControlFlow) -> None:
        self.flow, self.code = flow, flow.program.listing.instructions
        self.bases: dict[int, int | None] = {}

    def transfer(self, point: ProgramPoint, parts: Parts) -> Parts:
        for place in range(point.start, self.flow.stop_of(point)):
            instruction = self.code[place]
            if instruction.problem:
                parts = {}
            elif instruction.defs & SCALARS:
                if instruction.mnemonic.startswith("s_load_"):
                    base = _offset_in(instruction.operands[1], parts)
                    self.bases[place] = base if self.bases.get(place, base) == base else None
                if parts:
                    parts = {**_without(parts, instruction.defs), **_written(instruction, parts)}
        if point in self.flow.unresolved:
            return {}
        return _without(parts, self.flow.leaves[point].defs) if point in self.flow.leaves else parts

    def edges(self, point: ProgramPoint, parts: Parts) -> Iterable[tuple[ProgramPoint, Parts]]:
        return ((successor, parts) for successor in self.flow.successors[point])

    def join(self, held: Parts, arriving: Parts) -> Parts:
        return held if held.items() <= arriving.items() else dict(held.items() & arriving.items())


def kernarg_loads(flow: ControlFlow, pointers: Mapping[ProgramPoint, int | None]) -> dict[int, int]:
    """By place, the offset of each such load's base. `pointers` has every entry, with its pointer's first SGPR."""
    analysis = _Pointers(flow)
    entries = {point: {} if first is None else _pointer_in(first, 0) for point, first in pointers.items()}
    dataflow.solve(analysis, entries, lambda point: point)
    return {place: base for place, base in analysis.bases.items() if base is not None}
