"""What each instruction does to the registers. One that has no step here makes its results unknown."""

from collections.abc import Callable
from functools import partial

from flyviz.generations import Hardware
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.simulation.semantics import across_lanes, memory, operands, scalar, vector
from flyviz.simulation.waves import Waves

Step = Callable[[Waves, Instruction], None]

_CLUSTER_ID = "hwreg(HW_REG_IB_STS2,6,4)"  # 0 where the launch has no clusters


def _read_cluster_id(waves: Waves, instruction: Instruction) -> None:
    operands.write_scalar(waves, instruction.operands[0], 0)


def step_of(instruction: Instruction, hardware: Hardware, load: memory.Load) -> Step | None:
    name = without_encoding(instruction.mnemonic)
    if step := scalar.STEPS.get(name) or across_lanes.STEPS.get(name):
        return step
    if name == "ds_bpermute_b32":
        return partial(across_lanes.backward_permute, hardware.wave_size)
    if instruction.event:
        return memory.step_of(instruction, load)
    if name.startswith("v_cmp"):
        return vector.compare
    if instruction.partner or vector.operation_of(instruction.mnemonic):
        return partial(vector.compute, hardware.zeroes_high_half)
    if name == "s_getreg_b32" and instruction.text.replace(" ", "").replace("WAVE_", "").endswith(_CLUSTER_ID):
        return _read_cluster_id
    return None
