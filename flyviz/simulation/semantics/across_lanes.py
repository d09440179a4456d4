"""Instructions that know which lane they run in, or read another's."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.operands import registers_in
from flyviz.simulation.semantics.vector_operations import OPERATIONS
from flyviz.simulation.waves import Lanes, Waves, slot_of
from flyviz.simulation.words import Flags


def _with_holes(waves: Waves, operand: Operand) -> tuple[Lanes, Flags]:
    """In full, by wave and lane."""
    is_missing = isinstance(operand, Register) and registers_in(operand) & waves.missing
    value = None if is_missing else operands.lanes(waves, operand)
    if value is None:
        return np.zeros(waves.shape, np.uint32), np.ones(waves.shape, np.bool_)
    holes = waves.holes_in([operand])
    return np.broadcast_to(value, waves.shape), np.broadcast_to(False if holes is None else holes, waves.shape)


def _read_from(waves: Waves, instruction: Instruction, lane: Lanes) -> None:
    destination, source, *_ = instruction.operands
    value, holes = _with_holes(waves, source)
    chosen = np.arange(len(value)), lane % waves.size
    pairs = zip(value[chosen].tolist(), holes[chosen].tolist(), strict=True)
    operands.write_words(waves, destination, [words.merged([None if is_hole else word for word, is_hole in pairs])])


def _read_lane(waves: Waves, instruction: Instruction) -> None:
    if (lane := operands.known_lanes(waves, instruction.operands[2])) is None:
        waves.forget(instruction.defs)
    else:
        _read_from(waves, instruction, lane[:, 0])


def _read_first_lane(waves: Waves, instruction: Instruction) -> None:
    first = waves.exec.lanes.argmax(axis=1)
    if not waves.exec.is_known:
        value, holes = _with_holes(waves, instruction.operands[1])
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
    old, new = _with_holes(waves, destination), _with_holes(waves, source)
    value, holes = (np.where(is_chosen, *pair) for pair in zip(new, old, strict=True))
    waves.store(slot_of(destination), registers_in(destination), value, holes)


def _write(waves: Waves, instruction: Instruction, value: Lanes, holes: Flags) -> None:
    destination = instruction.operands[0]
    if holes.all() or not isinstance(destination, Register) or destination.bank == "s":
        waves.forget(instruction.defs)
    else:
        waves.write(slot_of(destination), registers_in(destination), value, holes if holes.any() else None)


def _count_lanes_below(first_lane: int, waves: Waves, instruction: Instruction) -> None:
    (mask, mask_holes), (addend, addend_holes) = (_with_holes(waves, source) for source in instruction.operands[1:3])
    below = (1 << np.clip(np.arange(waves.size) - first_lane, 0, 32)) - 1
    total = OPERATIONS["v_bcnt_u32_b32"].compute(mask & below.astype(np.uint32), addend)
    _write(waves, instruction, total, mask_holes | addend_holes)


def backward_permute(span: int, waves: Waves, instruction: Instruction) -> None:
    """Each lane reads the lane that its byte address names, among the `span` lanes round it."""
    (address, address_holes), (value, holes) = (_with_holes(waves, source) for source in instruction.operands[1:3])
    if holes.all() or not waves.exec.is_known or instruction.modifiers:
        waves.forget(instruction.defs)
        return
    span = min(span, waves.size)
    source = (address >> 2) % span + np.arange(waves.size) // span * span
    active = waves.exec.lanes
    value, holes = (np.take_along_axis(each, source, axis=1) for each in (value * active, holes & active))
    _write(waves, instruction, value, holes | address_holes)


STEPS: dict[str, Callable[[Waves, Instruction], None]] = {
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_first_lane,
    "v_writelane_b32": _write_lane,
    "v_mbcnt_lo_u32_b32": partial(_count_lanes_below, 0),
    "v_mbcnt_hi_u32_b32": partial(_count_lanes_below, 32),
}
