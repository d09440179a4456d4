"""The model device's timers: what an instruction that reads one finds there."""

from enum import Enum, auto
from typing import NamedTuple

from flyviz.bench.probes.instruction_sets import encoded_operand, instruction_set
from flyviz.isa.instruction import Instruction
from flyviz.simulation.timing.model import Model

WALL_CLOCK_KHZ = 100_000
START = (1 << 32) - 5000  # just short of a wrap of every timer, so that the host's handling of one is always used


class _Source(Enum):
    CYCLES = auto()
    CYCLES_REGISTER = auto()  # the low bits of the cycles
    WALL_CLOCK = auto()


# By mnemonic; or for the instructions in _NAMING_FIELDS, by what that field of their operand names.
_SOURCES = {
    "s_memtime": _Source.CYCLES,
    "s_get_shader_cycles_u64": _Source.CYCLES,
    "s_memrealtime": _Source.WALL_CLOCK,
    "HW_REG_SHADER_CYCLES": _Source.CYCLES_REGISTER,
    "HW_REG_SHADER_CYCLES_LO": _Source.CYCLES_REGISTER,
    "MSG_RTN_GET_REALTIME": _Source.WALL_CLOCK,
}
_NAMING_FIELDS = {"s_getreg_b32": "id", "s_sendmsg_rtn_b32": "msg", "s_sendmsg_rtn_b64": "msg"}


class Timer(NamedTuple):
    ticks_a_cycle: float = 1
    bits: int = 64

    def at(self, cycle: float) -> int:
        return int(cycle * self.ticks_a_cycle) % (1 << self.bits)


def timer_of(instruction: Instruction, model: Model) -> Timer | None:
    name = instruction.mnemonic
    if name in _NAMING_FIELDS and (operand := encoded_operand(instruction, model.gpu)) is not None:
        name = operand.says(_NAMING_FIELDS[name])
    match _SOURCES.get(name):
        case _Source.CYCLES:
            return Timer()
        case _Source.CYCLES_REGISTER:
            return Timer(bits=instruction_set(model.gpu).timer_bits)
        case _Source.WALL_CLOCK:
            return Timer(WALL_CLOCK_KHZ / 1000 / model.values["MHz"])
    return None
