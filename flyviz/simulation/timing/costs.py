"""What one instruction asks of the hardware, by a model's parameters."""

from enum import IntEnum, auto
from typing import NamedTuple

from flyviz.isa.barriers import WORKGROUP, barrier_of
from flyviz.isa.durations import passes_of
from flyviz.isa.instruction import Instruction
from flyviz.isa.lds import lds_form
from flyviz.isa.operands import Immediate
from flyviz.isa.registers import Register
from flyviz.simulation.timing.model import Model

_CYCLES_A_PASS = 4
_CYCLES_OF_A_SLEEP = 64
_VECTOR_UNITS = ("valu", "trans")
_DWORD = 4


class Pipe(IntEnum):  # an Enum hashes too slowly to be a key at every instruction
    """What waves take turns at. Each SIMD has the first two, and the compute unit has the others."""

    VECTOR = auto()
    MATRIX = auto()
    LDS = auto()
    MEMORY = auto()
    SCALAR_CACHE = auto()


class Cost(NamedTuple):
    """In cycles."""

    issue: float  # until the wave's next instruction
    pipe: Pipe | None = None
    busy: float = 0  # that it holds its pipe
    latency: float = 0  # from its turn at the pipe until a wait may retire it
    is_known: bool = True


class Circumstances(NamedTuple):
    """What a cost depends on besides the instruction."""

    conflicts: int = 1
    tensor_bytes: int = 0
    lanes: int | None = None  # that are active; by default all
    fetch: float | None = None  # the latency of the cache that has its data; by default a busy kernel's


USUAL = Circumstances()


def _lane_bytes(instruction: Instruction) -> int:
    if form := lds_form(instruction):
        return form.width * (2 if form.pair_unit else 1)
    registers = (operand for operand in instruction.operands if isinstance(operand, Register) and operand.bank != "s")
    data = instruction.operands[:1] if instruction.result else registers
    return _DWORD * max(
        (operand.last - operand.first + 1 for operand in data if isinstance(operand, Register)), default=1
    )


class Costs:
    def __init__(self, model: Model, wave_size: int) -> None:
        self.parameters, self._wave_size = model.values, wave_size
        self._lds, self._native_size = model.gpu.hardware.lds, model.gpu.wave_size
        self.slot = self.parameters["issue"]
        self._vector_slot = self.slot * wave_size // self._native_size

    @property
    def fetch(self) -> float:
        """A kernel that streams finds some of its data in L2, and the rest in memory."""
        return (self.parameters["L2"] + self.parameters["DRAM"]) / 2

    def of(self, instruction: Instruction, circumstances: Circumstances = USUAL) -> Cost:
        opcode = instruction.opcode
        if instruction.problem:
            return Cost(self.slot, is_known=False)
        if instruction.event and instruction.event.orders:
            return self._of_traffic(instruction, circumstances)
        if opcode.unit == "matrix":
            return self._of_matrix(instruction)
        if opcode.unit in _VECTOR_UNITS:
            slots = self.parameters["transcendental slots"] if opcode.unit == "trans" else opcode.issue_cost or 1
            if "_f64" in instruction.mnemonic:
                slots = max(slots, self.parameters["f64 slots"])
            return Cost(slots * self._vector_slot, Pipe.VECTOR, slots * self._vector_slot)
        if instruction.limits is not None or instruction.value is not None:  # a wait takes no slot of its own
            return Cost(0)
        if instruction.mnemonic.startswith(("s_sleep", "s_monitor_sleep")):
            return self._of_sleep(instruction)
        barrier = barrier_of(instruction)
        return Cost(self.slot * instruction.wait_states, is_known=not barrier or barrier.id == WORKGROUP)

    def _of_sleep(self, instruction: Instruction) -> Cost:
        operand = next(iter(instruction.operands), None)
        if instruction.mnemonic != "s_sleep" or not isinstance(operand, Immediate):
            return Cost(self.slot, is_known=False)
        return Cost(self.slot + _CYCLES_OF_A_SLEEP * (int(operand.value) % 128))

    def _of_matrix(self, instruction: Instruction) -> Cost:
        """On RDNA the vector unit does the work, so nothing overlaps it."""
        if "WMMA" in self.parameters:
            cycles = self.parameters["WMMA"]
            return Cost(cycles, Pipe.MATRIX, cycles)
        passes = passes_of(instruction)
        return Cost(self.slot, Pipe.MATRIX, max(_CYCLES_A_PASS * passes, self.slot), is_known=bool(passes))

    def _of_traffic(self, instruction: Instruction, circumstances: Circumstances) -> Cost:
        assert instruction.event
        parameters, kind = self.parameters, instruction.event.traffic[0]
        moved = (circumstances.lanes or self._wave_size) * _lane_bytes(instruction)
        if kind == "lds":
            turns = -(-moved // (_DWORD * parameters["LDS banks"])) * parameters["LDS pass"]
            return Cost(
                self.slot,
                Pipe.LDS,
                turns * circumstances.conflicts,
                parameters["LDS"] + turns * (circumstances.conflicts - 1),
            )
        if kind == "scalar":
            return Cost(self.slot, Pipe.SCALAR_CACHE, 0, circumstances.fetch or parameters["scalar"])
        if kind == "export":
            return Cost(self.slot, is_known=False)
        if kind == "tensor":
            moved = circumstances.tensor_bytes
        busy = moved / parameters["bytes a cycle"]
        fetch = 0 if kind == "store" else circumstances.fetch or self.fetch
        extra = parameters.get(kind, 0) + (busy if kind == "tensor" else 0)
        return Cost(self.slot, Pipe.MEMORY, busy, fetch + extra, is_known=kind not in ("sample", "bvh"))
