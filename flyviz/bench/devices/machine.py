"""Steps one wave through real instructions, keeping a clock and the wait counters. It models; it measures nothing."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from flyviz.bench.dialects import dialect
from flyviz.encodings import cache
from flyviz.findings import FlyvizError
from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import Order
from flyviz.isa.fields import in_instruction
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Operand, parse_word
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import from_assembly
from flyviz.isa.registers import Register, first_run
from flyviz.isa.statements import Symbols
from flyviz.targets import Target

WALL_CLOCK_KHZ = 100_000
LEVELS = ("L1", "L2", "L3")
MAX_STEPS = 20_000_000
_WORD = 0xFFFFFFFF
_START = (1 << 32) - 5000  # just short of a wrap of every timer, so that the host's handling of one is always used
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "mov": lambda a: a,
    "movk": lambda a: a,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
}
Action = Callable[[], object]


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
        self._busy = 0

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
        is_whole = isinstance(operand, Immediate) and isinstance(operand.value, int)  # not off, null or a float
        return lambda: operand[0] if is_whole else 0

    def _find(self, address: int) -> Allocation:
        for each in self.memory:
            if each.base <= address <= each.base + each.size - 4:
                return each
        raise FlyvizError(f"The kernel reaches address {address:#x}, which lies in no buffer.")

    def _load_latency(self, size: int, skips_l1: bool) -> float:
        """A cyclic chase hits in the nearest cache that holds its whole buffer, and misses in all nearer ones."""
        fitting = (level for level in LEVELS[skips_l1:] if size <= self.parameters.get(f"{level} bytes", 0))
        return self.parameters[next(fitting, "DRAM")]

    def _lds_latency(self, addresses: Any, dwords: int) -> float:
        banks = int(self.parameters["LDS banks"])
        touched = {int(address) // 4 + n for address in np.atleast_1d(addresses) for n in range(dwords)}
        passes = max(Counter(dword % banks for dword in touched).values())
        return self.parameters["LDS"] + max(passes - -(-self.lanes // banks), 0) * self.parameters["LDS pass"]

    def _start(self, each: Instruction, latency: float) -> None:
        assert each.event
        for order in each.event.orders:
            queue = self._queues.get(order) or empty_queue(order, self.gpu)
            self._finish(queue.retired_by(queue.capacity - 1))  # a full counter holds the issue back
            follows = max(queue.ages).finish + self.parameters["return gap"] if queue.ages else 0
            finish = max(self.clock + latency, follows if order.is_kept else 0)
            self._queues[order] = queue.issue(_Pending(finish, each.result))
        self._busy |= each.result

    def _finish(self, operations: Iterable[_Pending]) -> None:
        for finish, result in operations:
            self.clock = max(self.clock, finish)
            self._busy &= ~result

    def _wait(self, limits: Mapping[str, int]) -> None:
        for order, queue in self._queues.items():
            if queue.ages and order.counter in limits:
                self._finish(queue.retired_by(limits[order.counter]))
                self._queues[order] = queue.wait(limits[order.counter])

    def _access(self, each: Instruction) -> Action:
        """A global or scalar access: data where it has any, then the parts of its address."""
        event, operands = each.event, list(each.operands)
        assert event
        stores = event.traffic == ("store",)
        data = operands.pop(1 if stores else 0) if stores or event.returns else Immediate(0)
        parts = [self._reader(operand) for operand in [Immediate(0), *operands][-2:]]
        offset = Symbols().evaluate(each.modifier("offset") or "0")
        policies = in_instruction(each.text, each.mnemonic, "", Symbols(), self.gpu)
        policy = next((mention.read().value for mention in policies), None)
        skips_l1 = policy is not None and cache.scope_of(policy, self.gpu) >= cache.Scope.DEVICE
        names, values, kind = _names(data), self.registers, event.traffic[0]

        def access() -> None:
            address = (
                int(np.min(parts[0]() + parts[1]())) + offset if self.lanes > 1 else parts[0]() + parts[1]() + offset
            )
            place = self._find(address)
            for n, name in enumerate(names):
                if stores:
                    place.words[address - place.base + 4 * n] = (
                        int(np.max(values.get(name, 0))) if self.lanes > 1 else values.get(name, 0)
                    )
                else:
                    values[name] = place.words.get(address - place.base + 4 * n, 0)
            fetch = self._load_latency(place.size, skips_l1) if kind in ("load", "copy") else 0
            self._start(each, fetch + self.parameters.get(kind, 0))

        return access

    def _timer(self, each: Instruction, result: Operand) -> Action:
        is_wall_clock = "realtime" in each.text.lower()
        per_cycle = WALL_CLOCK_KHZ / 1000 / self.parameters["MHz"] if is_wall_clock else 1
        bits = dialect(self.gpu).timer_bits if "getreg" in each.mnemonic else 64

        def read() -> None:
            self._write(result, int(self.clock * per_cycle) % (1 << bits))
            if each.event:
                self._start(each, self.parameters["scalar"])

        return read

    def _arithmetic(self, each: Instruction) -> Action:
        if not (operands := each.operands):
            return lambda: None
        name, sources = each.mnemonic.split("_")[1], [self._reader(operand) for operand in operands[1:]]
        results, values = _names(operands[0]), self.registers
        if each.mnemonic.startswith("s_cmp_gt"):
            left = self._reader(operands[0])
            return lambda: setattr(self, "_scc", (left() ^ 1 << 31) > (sources[0]() & _WORD ^ 1 << 31))
        if (
            name not in _ARITHMETIC
            or len(sources) != (1 if "mov" in name else 2)
            or "_f" in each.mnemonic
            or not results
        ):
            return lambda: None  # it takes its issue slot; only the kernel's own bookkeeping needs values
        compute = _ARITHMETIC[name]
        if len(results) > 1:
            return lambda: self._write(operands[0], compute(*(source() for source in sources)))
        return lambda: values.__setitem__(results[0], compute(*[source() for source in sources]) & _WORD)

    def _action(self, each: Instruction) -> Action:
        operands, event = each.operands, each.event
        if each.limits is not None:
            return partial(self._wait, each.limits)
        if re.search(r"memtime|realtime|shader_cycles", each.text, re.I):
            return self._timer(each, operands[0])
        if each.opcode.unit == "matrix" or "sleep" in each.mnemonic:
            raise FlyvizError(f"The model does not know how long `{each.mnemonic}` takes; it needs a real GPU.")
        if each.mnemonic == "s_nop" and operands:
            idle = self._reader(operands[0])() % 16 * self.parameters["issue"]
            return lambda: setattr(self, "clock", self.clock + idle)
        if event and event.returns and len(operands) < 2:
            raise FlyvizError(f"`{each.text}` has no address.")
        if not event:
            return self._arithmetic(each)
        if event.traffic == ("lds",):
            address, dwords = (
                self._reader(operands[event.returns]),
                max(len(_names(operands[not event.returns])), 1),
            )
            return lambda: self._start(each, self._lds_latency(address(), dwords))
        if event.traffic == ("tensor",):
            return lambda: self._start(each, self.parameters["L2"] + self.parameters["tensor"])
        if not event.traffic:
            return lambda: None
        if each.mnemonic.startswith(("global_load", "global_store", "s_load")):
            return self._access(each)
        raise FlyvizError(f"The model has no {event.name} of the form `{each.mnemonic}`; it needs a real GPU.")

    def run(self, text: str) -> None:
        program = build_program(from_assembly(text, self.gpu))
        if problems := [*program.listing.problems, *program.problems]:
            raise FlyvizError(f"The model cannot run this kernel: {problems[0].message}")
        code = program.listing.instructions
        targets = {block.stop - 1: block.targets[0] for block in program.blocks if block.targets}
        actions = {each: self._action(each) for each in dict.fromkeys(code)}
        issue, at = self.parameters["issue"], 0
        for _ in range(MAX_STEPS):
            if at == len(code) or (each := code[at]).control == "end":
                return
            if (each.uses if each.event else each.touches) & self._busy:
                raise FlyvizError(
                    f"`{each.text}` uses {first_run(each.touches & self._busy)} before a wait for its load."
                )
            actions[each]()
            self.clock += issue if each.limits is None else 0
            at = targets[at] if at in targets and (each.control == "branch" or self._scc) else at + 1
        raise FlyvizError(f"The kernel ran past the model's limit of {MAX_STEPS:,} instructions.")


def _names(operand: Operand) -> list[str]:
    if not isinstance(operand, Register):
        return []
    return [f"{operand.bank}{number}" for number in range(operand.first, operand.last + 1)]
