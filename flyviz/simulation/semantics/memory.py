"""The loads whose results are known: the arguments, the dispatch packet, and registers that were spilled."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Keyword, Operand
from flyviz.isa.registers import Register
from flyviz.isa.scalar import signed
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.operands import Step, registers_in
from flyviz.simulation.waves import Spilled, Waves, slot_of

Load = Callable[[int | None, int], int | None]
"""From an address and a size in bytes."""

_NARROW = re.compile(r"_load_(?:(?P<byte>u8|ubyte)|u16|ushort|d16_b16)$")
_WHOLE_WORDS = re.compile(r"_(?:load|store)_(?:dword(?:x\d+)?|b\d{2,3})$(?<!b16)")


def moves_whole_words(instruction: Instruction) -> bool:
    return bool(_WHOLE_WORDS.search(instruction.mnemonic))


def _size_loaded(instruction: Instruction) -> int | None:
    destination = instruction.operands[0]
    if narrow := _NARROW.search(instruction.mnemonic):
        return 1 if narrow["byte"] else 2
    if isinstance(destination, Register) and moves_whole_words(instruction):
        return 4 * (destination.last - destination.first + 1)
    return None


def _sum(*terms: Any) -> int | None:
    return sum(terms) if all(isinstance(term, int) for term in terms) else None


def _scalar_load(load: Load, size: int, waves: Waves, instruction: Instruction) -> None:
    destination, base, *offsets = instruction.operands
    terms = [operands.scalar(waves, base, 64), instruction.number("offset")]
    for offset in offsets:
        value = operands.scalar(waves, offset, 32)
        terms.append(signed(value) if isinstance(value, int) and not isinstance(offset, Register) else value)
    address = words.per_wave(_sum, *terms)

    def word_at(start: int, at: int | None) -> int | None:
        return load(_sum(at, start), min(size, 4))

    loaded = [words.per_wave(word_at, start, address) for start in range(0, size, 4)]
    operands.write_words(waves, destination, loaded)


def _uniform_load(load: Load, size: int, waves: Waves, instruction: Instruction) -> None:
    """As compilers read the workgroup's size, which is no whole dword."""
    destination, offset, base, *_ = instruction.operands
    start, lanes = operands.scalar(waves, base, 64), operands.known_lanes(waves, offset)
    value = None
    if isinstance(start, int) and lanes is not None and lanes.size == 1:
        value = load(_sum(start, int(lanes[0, 0]), instruction.number("offset")), size)
    if value is None or not isinstance(destination, Register):
        waves.forget(instruction.defs)
    else:
        waves.forget(instruction.clobbers & ~instruction.defs)
        waves.write(slot_of(destination), instruction.defs, np.array([[value]], np.uint32), None)


def _spill_slot(instruction: Instruction, data: Operand) -> int | None:
    """The offset of an access to scratch that has no address in a register."""
    others = [operand for operand in instruction.operands if operand is not data]
    is_fixed = all(isinstance(operand, Keyword) for operand in others)
    offset = instruction.number("offset")
    if offset is None or offset % 4 or not is_fixed:
        return None
    return offset if moves_whole_words(instruction) else None


def _overwrite_scratch(waves: Waves, instruction: Instruction) -> None:
    waves.scratch.clear()
    waves.forget(instruction.defs)


def _spill(waves: Waves, instruction: Instruction) -> None:
    data = instruction.operands[1]
    if (start := _spill_slot(instruction, data)) is None:
        _overwrite_scratch(waves, instruction)
        return
    for word, register in enumerate(operands.singles(data)):
        waves.scratch.pop(start + 4 * word, None)
        if waves.exec.is_known and not registers_in(register) & waves.missing:
            holes = waves.holes_in([register])
            if not waves.exec.is_full:
                holes = ~waves.exec.lanes if holes is None else holes | ~waves.exec.lanes
            waves.scratch[start + 4 * word] = Spilled(waves.vectors[slot_of(register)], holes)


def _reload(waves: Waves, instruction: Instruction) -> None:
    destination = instruction.operands[0]
    start = _spill_slot(instruction, destination)
    for word, register in enumerate(operands.singles(destination)):
        if start is not None and (spilled := waves.scratch.get(start + 4 * word)):
            waves.write(slot_of(register), registers_in(register), *spilled)
        else:
            waves.forget(registers_in(register))


def step_of(instruction: Instruction, load: Load) -> Step | None:
    mnemonic = instruction.mnemonic
    if mnemonic.startswith("scratch_store"):
        return _spill
    if mnemonic.startswith(("flat_store", "flat_atomic")):  # its address may be in scratch
        return _overwrite_scratch
    if not (instruction.result and "_load_" in mnemonic) or instruction.modifier("scale_offset") is not None:
        return None
    if mnemonic.startswith("scratch_load"):
        return _reload
    if mnemonic.startswith("s_load") and (size := _size_loaded(instruction)):
        return partial(_scalar_load, load, size)
    has_base = len(instruction.operands) > 2 and isinstance(instruction.operands[2], Register)
    if mnemonic.startswith("global_load") and has_base and (size := _size_loaded(instruction)) and size <= 4:
        return partial(_uniform_load, load, size)
    return None
