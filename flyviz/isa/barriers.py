"""Which barrier an instruction uses, and whether it signals it, waits on it, or both."""

from typing import NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import opcodes_of
from flyviz.isa.operands import Immediate
from flyviz.isa.scalar import signed
from flyviz.targets import Target

WORKGROUP, CLUSTER = -1, -3


class BarrierUse(NamedTuple):
    id: int | None  # None where M0 holds it
    signals: bool
    waits: bool

    @property
    def is_named(self) -> bool:
        return self.id is None or self.id >= 0


def barrier_of(instruction: Instruction) -> BarrierUse | None:
    if instruction.control != "barrier":
        return None
    if not instruction.operands:
        return BarrierUse(WORKGROUP, signals=True, waits=True)
    operand, waits = instruction.operands[0], instruction.opcode.trait == "barrier-wait"
    number = signed(int(operand.value), 16) if isinstance(operand, Immediate) else None
    return BarrierUse(number, not waits, waits)


def workgroup_barrier(gpu: Target) -> tuple[str, ...]:
    if "s_barrier_wait" in opcodes_of(gpu.generation):
        return f"s_barrier_signal {WORKGROUP}", f"s_barrier_wait {WORKGROUP}"
    return ("s_barrier",)
