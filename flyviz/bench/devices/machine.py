"""Steps one wave through real instructions, keeping a clock and the wait counters. It models; it measures nothing."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from flyviz.bench.dialects import dialect
from flyviz.bits import Value
from flyviz.encodings import cache
from flyviz.findings import FlyvizError
from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import Event, Order
from flyviz.isa.fields import in_instruction
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.isa.operands import Immediate, Operand, parse_word
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import from_assembly
from flyviz.isa.registers import Register, first_run
from flyviz.isa.scalar import OPERATIONS, Operation
from flyviz.isa.statements import Symbols
from flyviz.simulation.timing.model import LEVELS
from flyviz.targets import Target

WALL_CLOCK_KHZ = 100_000
MAX_STEPS = 20_000_000
_WORD = 0xFFFFFFFF
_START = (1 << 32) - 5000  # just short of a wrap of every timer, so that the host's handling of one is always used
Action = Callable[[], object]


class _Arithmetic(NamedTuple):
    sources: int
    compute: Callable[..., Any]


_ARITHMETIC_ROWS = {
    "s_mov_b32 s_mov_b64 s_movk_i32 v_mov_b32 v_mov_b64": _Arithmetic(1, lambda value: value),
    "s_add_u32 s_add_i32 s_add_co_u32 s_add_co_i32 s_add_nc_u64 v_add_u32 v_add_nc_u32": _Arithmetic(2, operator.add),
    "s_sub_u32 s_sub_i32 s_sub_co_u32 s_sub_co_i32 s_sub_nc_u64 v_sub_u32 v_sub_nc_u32": _Arithmetic(2, operator.sub),
    "s_mul_i32 v_mul_u32_u24 v_mul_lo_u32": _Arithmetic(2, operator.mul),
    "s_and_b32 s_and_b64 v_and_b32": _Arithmetic(2, operator.and_),
    "s_or_b32 s_or_b64 v_or_b32": _Arithmetic(2, operator.or_),
}
_ARITHMETIC = {mnemonic: row for mnemonics, row in _ARITHMETIC_ROWS.items() for mnemonic in mnemonics.split()}
_PLAIN_ACCESSES = ("global_load", "global_store", "s_load")  # whose address is the sum of their operands
_SLEEPS = ("s_sleep", "s_sleep_var", "s_monitor_sleep")


class _Timer(Enum):
    CYCLES = auto()
    CYCLES_REGISTER = auto()  # the low bits of the cycles
    WALL_CLOCK = auto()


# By mnemonic; or for the instructions in _TIMER_FIELDS, by what that field of their operand names.
_TIMERS = {
    "s_memtime": _Timer.CYCLES,
    "s_get_shader_cycles_u64": _Timer.CYCLES,
    "s_memrealtime": _Timer.WALL_CLOCK,
    "HW_REG_SHADER_CYCLES": _Timer.CYCLES_REGISTER,
    "HW_REG_SHADER_CYCLES_LO": _Timer.CYCLES_REGISTER,
    "MSG_RTN_GET_REALTIME": _Timer.WALL_CLOCK,
}
_TIMER_FIELDS = {"s_getreg_b32": "id", "s_sendmsg_rtn_b32": "msg", "s_sendmsg_rtn_b64": "msg"}


@dataclass
class Allocation:
    base: int
    size: int
    words: dict[int, int] = field(default_factory=dict)  # by byte offset; the rest are zero


class _Pending(NamedTuple):
    finish: float
    result: int


class Machine:
    """A VGPR holds one number where all lanes agree, and otherwise an array."""

    def __init__(self, gpu: Target, parameters: Mapping[str, float], memory: list[Allocation], lanes: int) -> None:
        self.gpu, self.parameters, self.memory, self.lanes = gpu, parameters, memory, lanes
        self.registers: dict[str, Any] = {"v0": np.arange(lanes) if lanes > 1 else 0}
        self.clock: float = _START
        self._scc = False
        self._queues: dict[Order, Queue[_Pending]] = {}
        self._pending_defs = 0  # the registers that loads have yet to write

    def set(self, register: str, value: int) -> None:
        (operand,) = parse_word(register, Symbols())
        assert isinstance(operand, Register)
        self._write(operand, value)

    def _write(self, operand: Operand, value: int) -> None:
        for place, name in enumerate(_names(operand)):
            self.registers[name] = value >> 32 * place & _WORD

    def _reader(self, operand: Operand) -> Callable[[], Any]:
        names, values = _names(operand), self.registers
        if len(names) == 1:
            return partial(values.get, names[0], 0)
        if names:
            return lambda: sum(values.get(name, 0) << 32 * place for place, name in enumerate(names))
        if isinstance(operand, Immediate) and isinstance(operand.value, int):
            return lambda: operand.value
        return lambda: 0  # off, null or a float

    def _allocation_at(self, address: int) -> Allocation:
        for allocation in self.memory:
            if allocation.base <= address <= allocation.base + allocation.size - 4:
                return allocation
        raise FlyvizError(f"The kernel reaches address {address:#x}, which lies in no buffer.")

    def _load_latency(self, size: int, skips_l1: bool) -> float:
        """A cyclic chase hits in the nearest cache that holds its whole buffer, and misses in all nearer ones."""
        for level in LEVELS[1:] if skips_l1 else LEVELS:
            if size <= self.parameters.get(f"{level} bytes", 0):
                return self.parameters[level]
        return self.parameters["DRAM"]

    def _lds_latency(self, addresses: Any, dwords: int) -> float:
        banks = int(self.parameters["LDS banks"])
        accessed = {int(address) // 4 + n for address in np.atleast_1d(addresses) for n in range(dwords)}
        passes = max(Counter(dword % banks for dword in accessed).values())
        passes_without_conflict = math.ceil(self.lanes / banks)
        return self.parameters["LDS"] + max(passes - passes_without_conflict, 0) * self.parameters["LDS pass"]

    def _issue(self, instruction: Instruction, latency: float) -> None:
        assert instruction.event
        for order in instruction.event.orders:
            queue = self._queues.get(order) or empty_queue(order, self.gpu)
            self._retire(queue.retired_by(queue.capacity - 1))  # a full counter holds the issue back
            finish = self.clock + latency
            if order.is_kept and queue.ages:
                finish = max(finish, max(queue.ages).finish + self.parameters["return gap"])
            self._queues[order] = queue.issue(_Pending(finish, instruction.result))
        self._pending_defs |= instruction.result

    def _retire(self, operations: Iterable[_Pending]) -> None:
        for finish, result in operations:
            self.clock = max(self.clock, finish)
            self._pending_defs &= ~result

    def _wait(self, limits: Mapping[str, int]) -> None:
        for order, queue in self._queues.items():
            if queue.ages and order.counter in limits:
                self._retire(queue.retired_by(limits[order.counter]))
                self._queues[order] = queue.wait(limits[order.counter])

    def _idle(self, cycles: float) -> None:
        self.clock += cycles

    def _encoded_operand(self, instruction: Instruction) -> Value | None:
        """Its cache policy, hardware register or message."""
        operands = instruction.text.removeprefix(instruction.mnemonic).strip()
        mentions = in_instruction(instruction.text, instruction.mnemonic, operands, Symbols(), self.gpu)
        return next((mention.read().value for mention in mentions), None)

    def _address_reader(self, parts: list[Operand], offset: int) -> Callable[[], int]:
        """The last two operands are a base and an offset. The lowest lane's address stands for the wave's."""
        first, second = (self._reader(operand) for operand in [Immediate(0), *parts][-2:])
        if self.lanes == 1:
            return lambda: first() + second() + offset
        return lambda: int(np.min(first() + second())) + offset

    def _memory_access(self, instruction: Instruction, event: Event) -> Action:
        """A global or scalar access."""
        kind, operands = event.traffic[0], list(instruction.operands)
        data: list[str] = []
        if kind == "store":
            data = _names(operands.pop(1))
        elif event.returns:
            data = _names(operands.pop(0))
        read_address = self._address_reader(operands, Symbols().evaluate(instruction.modifier("offset") or "0"))
        policy = self._encoded_operand(instruction)
        skips_l1 = policy is not None and cache.scope_of(policy, self.gpu) >= cache.Scope.DEVICE

        def access() -> None:
            address = read_address()
            allocation = self._allocation_at(address)
            for number, register in enumerate(data):
                offset = address - allocation.base + 4 * number
                if kind == "store":
                    value = self.registers.get(register, 0)
                    allocation.words[offset] = int(np.max(value)) if self.lanes > 1 else value
                else:
                    self.registers[register] = allocation.words.get(offset, 0)
            fetch = self._load_latency(allocation.size, skips_l1) if kind in ("load", "copy") else 0
            self._issue(instruction, fetch + self.parameters.get(kind, 0))

        return access

    def _lds_access(self, instruction: Instruction, event: Event) -> Action:
        if event.returns:
            data, address = instruction.operands[:2]
        else:
            address, data = instruction.operands[:2]
        read_address, dwords = self._reader(address), max(len(_names(data)), 1)
        return lambda: self._issue(instruction, self._lds_latency(read_address(), dwords))

    def _counted(self, instruction: Instruction, event: Event) -> Action:
        """An instruction that a wait counter may count."""
        if (event.returns or event.traffic == ("lds",)) and len(instruction.operands) < 2:
            raise FlyvizError(f"`{instruction.text}` has no address.")
        if not event.traffic:
            return _nothing
        if event.traffic == ("lds",):
            return self._lds_access(instruction, event)
        if event.traffic == ("tensor",):
            return partial(self._issue, instruction, self.parameters["L2"] + self.parameters["tensor"])
        if instruction.mnemonic.startswith(_PLAIN_ACCESSES):
            return self._memory_access(instruction, event)
        raise FlyvizError(f"The model has no {event.name} of the form `{instruction.mnemonic}`; it needs a real GPU.")

    def _timer_of(self, instruction: Instruction) -> _Timer | None:
        field = _TIMER_FIELDS.get(instruction.mnemonic)
        if field is None:
            return _TIMERS.get(instruction.mnemonic)
        operand = self._encoded_operand(instruction)
        return None if operand is None else _TIMERS.get(operand.says(field))

    def _timer_read(self, instruction: Instruction, timer: _Timer) -> Action:
        ticks_per_cycle = WALL_CLOCK_KHZ / 1000 / self.parameters["MHz"] if timer is _Timer.WALL_CLOCK else 1
        bits = dialect(self.gpu).timer_bits if timer is _Timer.CYCLES_REGISTER else 64

        def read() -> None:
            self._write(instruction.operands[0], int(self.clock * ticks_per_cycle) % (1 << bits))
            if instruction.event:
                self._issue(instruction, self.parameters["scalar"])

        return read

    def _comparison(self, instruction: Instruction, operation: Operation) -> Action:
        left, right = map(self._reader, instruction.operands[:2])
        mask = (1 << operation.bits) - 1

        def compare() -> None:
            _, scc = operation.compute(left() & mask, right() & mask)
            self._scc = bool(scc)

        return compare

    def _arithmetic(self, instruction: Instruction) -> Action:
        """Only the kernel's own bookkeeping needs values. Any other instruction just takes its issue slot."""
        operation = _ARITHMETIC.get(without_encoding(instruction.mnemonic))
        if operation is None or len(instruction.operands) != 1 + operation.sources:
            return _nothing
        destination, *sources = instruction.operands
        readers, results = [self._reader(source) for source in sources], _names(destination)

        def write_one() -> None:  # the common case, which may hold an array
            self.registers[results[0]] = operation.compute(*[read() for read in readers]) & _WORD

        def write_several() -> None:
            self._write(destination, operation.compute(*[read() for read in readers]))

        return write_one if len(results) == 1 else write_several

    def _action(self, instruction: Instruction) -> Action:
        """What running an instruction does, worked out once for all its runs."""
        mnemonic = instruction.mnemonic
        if instruction.limits is not None:
            return partial(self._wait, instruction.limits)
        if timer := self._timer_of(instruction):
            return self._timer_read(instruction, timer)
        if instruction.opcode.unit == "matrix" or mnemonic in _SLEEPS:
            raise FlyvizError(f"The model does not know how long `{mnemonic}` takes; it needs a real GPU.")
        if mnemonic == "s_nop" and instruction.operands:
            extra_slots = self._reader(instruction.operands[0])() % 16
            return partial(self._idle, extra_slots * self.parameters["issue"])
        if mnemonic in OPERATIONS and instruction.opcode.roles == "rr":  # it writes only SCC
            return self._comparison(instruction, OPERATIONS[mnemonic])
        if instruction.event:
            return self._counted(instruction, instruction.event)
        return self._arithmetic(instruction)

    def run(self, text: str) -> None:
        program = build_program(from_assembly(text, self.gpu))
        if problems := [*program.listing.problems, *program.problems]:
            raise FlyvizError(f"The model cannot run this kernel: {problems[0].message}")
        code = program.listing.instructions
        branch_targets = {block.stop - 1: block.targets[0] for block in program.blocks if block.targets}
        actions = {instruction: self._action(instruction) for instruction in dict.fromkeys(code)}
        issue_cycles, place = self.parameters["issue"], 0
        for _ in range(MAX_STEPS):
            if place == len(code) or code[place].control == "end":
                return
            instruction = code[place]
            needed = instruction.uses if instruction.event else instruction.uses | instruction.clobbers
            if too_early := needed & self._pending_defs:
                raise FlyvizError(f"`{instruction.text}` uses {first_run(too_early)} before a wait for its load.")
            actions[instruction]()
            if instruction.limits is None:
                self.clock += issue_cycles
            is_taken = place in branch_targets and (instruction.control == "branch" or self._scc)
            place = branch_targets[place] if is_taken else place + 1
        raise FlyvizError(f"The kernel ran past the model's limit of {MAX_STEPS:,} instructions.")


def _nothing() -> None:
    pass


def _names(operand: Operand) -> list[str]:
    if not isinstance(operand, Register):
        return []
    return [f"{operand.bank}{number}" for number in range(operand.first, operand.last + 1)]
