"""What each instruction does to the registers. One that has no step here makes its results unknown."""

from functools import cache, partial

from flyviz.generations import Hardware
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.simulation.semantics import across_lanes, literals, memory, moves, operands, scalar, vector
from flyviz.simulation.semantics.operands import Step
from flyviz.simulation.waves import Waves

__all__ = ["Step", "step_of"]

_CLUSTER_ID = "hwreg(HW_REG_IB_STS2,6,4)"  # 0 where the launch has no clusters
_STEPS = scalar.STEPS | across_lanes.STEPS | moves.STEPS
_name_of = cache(without_encoding)


def _read_cluster_id(waves: Waves, instruction: Instruction) -> None:
    operands.write_scalar(waves, instruction.operands[0], 0)


def step_of(instruction: Instruction, hardware: Hardware, load: memory.Load) -> Step | None:
    name = _name_of(instruction.mnemonic)
    is_wide = "64" in name and not instruction.event
    if is_wide and literals.is_widened_in_doubt(name, instruction, hardware.has_long_literals):
        return None
    if name in _STEPS:
        return _STEPS[name]
    if name == "ds_bpermute_b32":
        return partial(across_lanes.backward_permute, hardware.wave_size)
    if instruction.event:
        return memory.step_of(instruction, load)
    if name == "s_getreg_b32" and instruction.text.replace(" ", "").replace("WAVE_", "").endswith(_CLUSTER_ID):
        return _read_cluster_id
    return vector.step_of(instruction, hardware.zeroes_high_half)
