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


class Address(NamedTuple):
    """In the kernarg segment of the kernel that starts at a place."""

    kernel: int
    offset: int


class _Part(NamedTuple):
    """Of an address. A carry is that of the add which led there from `origin`."""

    kind: Literal["low", "high", "carry"]
    address: Address
    origin: Address | None = None


Parts = Mapping[int, _Part]  # by register


def _pointer_in(first: int, address: Address) -> Parts:
    return {first: _Part("low", address), first + 1: _Part("high", address)}


def _address_in(operand: Operand, parts: Parts) -> Address | None:
    if not isinstance(operand, Register) or operand.bank != "s" or operand.first not in parts:
        return None
    address = parts[operand.first].address
    return address if _pointer_in(operand.first, address).items() <= parts.items() else None


def _added(mnemonic: str, destination: int, source: Register, addend: int, parts: Parts) -> Parts:
    part, carry = parts[source.first], parts.get(SCC)
    moved = part.address._replace(offset=part.address.offset + addend)
    if mnemonic in _ADDS_BOTH and _address_in(source, parts):
        return _pointer_in(destination, moved)
    if mnemonic in _ADDS_LOW and part.kind == "low":
        return {destination: _Part("low", moved), SCC: _Part("carry", moved, part.address)}
    if mnemonic in _ADDS_HIGH and part.kind == "high" and addend == 0 and carry and carry.origin == part.address:
        return {destination: _Part("high", carry.address)}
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
        self.bases: dict[int, Address | None] = {}

    def transfer(self, point: ProgramPoint, parts: Parts) -> Parts:
        for place in range(point.start, self.flow.stop_of(point)):
            instruction = self.code[place]
            if instruction.problem:
                parts = {}
            elif instruction.defs & SCALARS:
                if instruction.mnemonic.startswith("s_load_"):
                    base = _address_in(instruction.operands[1], parts)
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


def kernarg_loads(flow: ControlFlow, pointers: Mapping[ProgramPoint, int | None]) -> dict[int, Address]:
    """By place, each such load's base. `pointers` has every entry, with its pointer's first SGPR."""
    analysis = _Pointers(flow)
    entries = {
        point: {} if first is None else _pointer_in(first, Address(point.start, 0)) for point, first in pointers.items()
    }
    dataflow.solve(analysis, entries, lambda point: point)
    return {place: base for place, base in analysis.bases.items() if base is not None}
