"""Instructions that know which lane they run in, or read another's."""

from functools import partial

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import Register
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.operands import Step, registers_in, with_holes, write_lanes
from flyviz.simulation.semantics.vector_operations import OPERATIONS
from flyviz.simulation.waves import Lanes, Waves, slot_of


def _read_from(waves: Waves, instruction: Instruction, lane: Lanes) -> None:
    destination, source, *_ = instruction.operands
    value, holes = with_holes(waves, source)
    chosen = np.arange(len(value)), lane % waves.size
    pairs = zip(value[chosen].tolist(), holes[chosen].tolist(), strict=True)
    operands.write_words(waves, destination, [words.merged([None if is_hole else word for word, is_hole in pairs])])


def _read_lane(waves: Waves, instruction: Instruction) -> None:
    lane = operands.known_lanes(waves, instruction.operands[2])
    if lane is None or waves.is_known_only_under_exec(instruction.uses):
        waves.forget(instruction.defs)
    else:
        _read_from(waves, instruction, lane[:, 0])


def _read_first_lane(waves: Waves, instruction: Instruction) -> None:
    first = waves.exec.lanes.argmax(axis=1)
    if not waves.exec.is_known:
        value, holes = with_holes(waves, instruction.operands[1])
        differs = holes | (value != value[np.arange(len(value)), first][:, None])
        if (differs & waves.exec.lanes).any():
            waves.forget(instruction.defs)
            return
    _read_from(waves, instruction, first)


def _write_lane(waves: Waves, instruction: Instruction) -> None:
    destination, source, selector, *_ = instruction.operands
    lane = operands.known_lanes(waves, selector)
    if lane is None or not isinstance(destination, Register) or destination.bank == "s":
        waves.forget(instruction.defs)
        return
    is_chosen = np.arange(waves.size) == lane % waves.size
    old, new = with_holes(waves, destination), with_holes(waves, source)
    value, holes = (np.where(is_chosen, *pair) for pair in zip(new, old, strict=True))
    waves.store(slot_of(destination), registers_in(destination), value, holes)


def _count_lanes_below(first_lane: int, waves: Waves, instruction: Instruction) -> None:
    (mask, mask_holes), (addend, addend_holes) = (with_holes(waves, source) for source in instruction.operands[1:3])
    below = (1 << np.clip(np.arange(waves.size) - first_lane, 0, 32)) - 1
    total = OPERATIONS["v_bcnt_u32_b32"].compute(mask & below.astype(np.uint32), addend)
    write_lanes(waves, instruction.operands[0], total, mask_holes | addend_holes)


def backward_permute(native_size: int, waves: Waves, instruction: Instruction) -> None:
    """Each lane reads the lane that its byte address names. In waves of 64, RDNA's generations differ."""
    (address, address_holes), (value, holes) = (with_holes(waves, source) for source in instruction.operands[1:3])
    offset = instruction.number("offset")
    if holes.all() or not waves.exec.is_known or offset is None or waves.size != native_size:
        waves.forget(instruction.defs)
        return
    source = (address.astype(np.int64) + offset % (1 << 16)) // 4 % waves.size
    active = waves.exec.lanes
    value, holes = (np.take_along_axis(lanes, source, axis=1) for lanes in (value * active, holes & active))
    write_lanes(waves, instruction.operands[0], value, holes | address_holes)


def _swap_rows(width: int, waves: Waves, instruction: Instruction) -> None:
    """The odd rows of the first register change places with the even rows of the second."""
    if instruction.modifiers or not waves.exec.is_full or waves.size <= width:
        waves.forget(instruction.defs)
        return
    first, second, *_ = instruction.operands
    lane = np.arange(waves.size)
    is_odd, opposite = lane & width != 0, lane ^ width
    pairs = list(zip(with_holes(waves, first), with_holes(waves, second), strict=True))
    write_lanes(waves, first, *(np.where(is_odd, other[:, opposite], own) for own, other in pairs))
    write_lanes(waves, second, *(np.where(is_odd, own, other[:, opposite]) for other, own in pairs))


STEPS: dict[str, Step] = {
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_first_lane,
    "v_writelane_b32": _write_lane,
    "v_permlane16_swap_b32": partial(_swap_rows, 16),
    "v_permlane32_swap_b32": partial(_swap_rows, 32),
    "v_mbcnt_lo_u32_b32": partial(_count_lanes_below, 0),
    "v_mbcnt_hi_u32_b32": partial(_count_lanes_below, 32),
}
