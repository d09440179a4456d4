"""Vector instructions on all lanes of all waves at once: their operands' types, halves and selects, and EXEC."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import without_encoding
from flyviz.isa.operands import Immediate, Operand
from flyviz.isa.registers import EXEC_LO, Register, has_whole_vgpr
from flyviz.simulation import words
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.operands import registers_in
from flyviz.simulation.semantics.vector_operations import OPERATIONS, TYPES, Operation
from flyviz.simulation.waves import Lanes, Waves, slot_of
from flyviz.simulation.words import Flags

_BITS = {kind: 8 * np.dtype(dtype).itemsize for kind, dtype in TYPES.items()}
_UNSIGNED = {16: np.uint16, 32: np.uint32, 64: np.uint64}
_FOLLOWED_MODIFIERS = frozenset(["src0_sel", "src1_sel", "dst_sel", "dst_unused", "op_sel", "bitop3"])
_FILLS = (0, 0xFFFF_FFFF)


class Part(NamedTuple):
    """Of a register."""

    start: int
    width: int


_LOW, _HIGH, _WHOLE = Part(0, 16), Part(16, 16), Part(0, 32)
_SELECTS = {"DWORD": _WHOLE, "WORD_0": _LOW, "WORD_1": _HIGH, **{f"BYTE_{n}": Part(8 * n, 8) for n in range(4)}}


class Outcome(NamedTuple):
    """Nothing is written until both halves of a dual instruction have read their operands."""

    results: Sequence[Lanes]
    kinds: Sequence[str]
    holes: Flags | None


@cache
def operation_of(mnemonic: str) -> Operation | None:
    return OPERATIONS.get(without_encoding(mnemonic).replace("v_dual_", "v_"))


def _with_roles(instruction: Instruction, wanted: str) -> list[Operand]:
    roles = chain(instruction.opcode.roles, repeat("r"))
    return [operand for operand, role in zip(instruction.operands, roles, strict=False) if role in wanted]


def _selects_high(instruction: Instruction, place: int) -> bool:
    """By op_sel, which has a bit for each source and then one for the result."""
    flags = (instruction.modifier("op_sel") or "").strip("[]").replace(" ", "").split(",")
    return place < len(flags) and flags[place] == "1"


def _part_read(instruction: Instruction, operand: Operand, place: int, bits: int) -> Part:
    if instruction.modifiers and (select := instruction.modifier(f"src{place}_sel")):
        part = _SELECTS[select.upper()]
        return _LOW if part == _WHOLE and bits == 16 else part
    if bits != 16:
        return _WHOLE
    is_high = isinstance(operand, Register) and operand.half == "h"
    return _HIGH if is_high or _selects_high(instruction, place) else _LOW


def _halves_of(register: Register, part: Part) -> int:
    if part == _WHOLE or register.bank != "v":
        return registers_in(register)
    return registers_in(register._replace(half="lh"[part.start // 16]))


def _filled(waves: Waves, register: Register, value: Lanes, fill: int) -> Lanes | None:
    """A register of which one half is unknown, with that half made up."""
    unknown = [part for part in (_LOW, _HIGH) if _halves_of(register, part) & waves.missing]
    if len(unknown) != 1:
        return None
    half = 0xFFFF << unknown[0].start
    return value & half ^ value | fill & half


def _read(waves: Waves, operand: Operand, kind: str, part: Part, fill: int | None) -> Lanes | None:
    if kind == "mask":
        mask = words.as_mask(tuple(operands.scalar_words(waves, operand, waves.mask_words)), len(waves.numbers))
        return mask.lanes if mask.is_known else None
    if isinstance(operand, Immediate) and kind == "f64" and isinstance(operand.value, int) and operand.value > 64:
        return None  # a literal is the high word, or on gfx1250 may be the whole
    bits = _BITS[kind]
    value = operands.lanes(waves, operand, 32 if part.start else bits)
    modifiers: tuple[str, ...] = ()
    if value is not None and isinstance(operand, Register):
        modifiers = operand.source_modifiers
        if _halves_of(operand, part) & waves.missing:
            value = None if fill is None else _filled(waves, operand, value, fill)
    if value is None:
        return None
    if part != _WHOLE:
        at_the_top = value << 32 - part.start - part.width
        value = (at_the_top.view(np.int32) if "sext" in modifiers else at_the_top) >> 32 - part.width
        value = value.astype(_UNSIGNED[bits])
    return _with_signs(value, modifiers).view(TYPES[kind])


def _with_signs(value: Lanes, modifiers: Sequence[str]) -> Lanes:
    for modifier in modifiers:
        sign = value.dtype.type(1 << 8 * value.itemsize - 1)
        if modifier == "abs":
            value = value & ~sign
        elif modifier == "neg":
            value = value ^ sign
    return value


def _results(waves: Waves, instruction: Instruction, operation: Operation, fill: int | None) -> list[Lanes] | None:
    values: list[Any] = []
    sources = _with_roles(instruction, "rRb")
    if len(sources) != len(operation.sources):
        return None
    for place, (source, kind) in enumerate(zip(sources, operation.sources, strict=True)):
        value = _read(waves, source, kind, _part_read(instruction, source, place, _BITS[kind]), fill)
        if value is None:
            return None
        values.append(value)
    if "bitop" in instruction.mnemonic:
        if (table := instruction.number("bitop3")) is None:
            return None
        values.insert(0, table)
    computed = operation.compute(*values)
    results = computed if isinstance(computed, tuple) else (computed,)
    return [result.astype(TYPES[kind], copy=False) for result, kind in zip(results, operation.results, strict=True)]


def _results_whatever_the_fill(waves: Waves, instruction: Instruction, operation: Operation) -> list[Lanes] | None:
    """A compiler masks off the half that a 16-bit instruction has left as it was."""
    if sum(1 for source in _with_roles(instruction, "rRb") if _is_missing(waves, source)) != 1:
        return None
    cleared, full = (_results(waves, instruction, operation, fill) for fill in _FILLS)
    return cleared if cleared and full and (cleared[0] == full[0]).all() else None


def _is_missing(waves: Waves, operand: Operand) -> bool:
    return isinstance(operand, Register) and bool(registers_in(operand) & waves.missing)


def _outcome(waves: Waves, instruction: Instruction) -> Outcome | None:
    operation = operation_of(instruction.mnemonic)
    if operation is None or any(modifier.name not in _FOLLOWED_MODIFIERS for modifier in instruction.modifiers):
        return None
    results = _results(waves, instruction, operation, None)
    if results is None and operation.picks_bits:
        results = _results_whatever_the_fill(waves, instruction, operation)
    if results is None:
        return None
    holes = waves.holes_in(_with_roles(instruction, "rRb")) if waves.holes else None
    return Outcome(results, operation.results, holes)


def _compares_indices(waves: Waves, instruction: Instruction) -> bool:
    """Whether one operand is known, and differs from lane to lane."""
    known = (operands.known_lanes(waves, source) for source in _with_roles(instruction, "r"))
    return any(value is not None and (value != value[:1, :1]).any() for value in known)


def _write_mask(waves: Waves, instruction: Instruction, flags: Flags | None) -> None:
    if flags is None:
        mask: list[words.Word] = [words.undecided(waves.random, _compares_indices(waves, instruction))]
        mask *= waves.mask_words
    else:
        mask = words.as_words(np.broadcast_to(flags, waves.shape))
    mask = waves.under_exec(mask)
    for destination in _with_roles(instruction, "wW")[-1:]:
        operands.write_words(waves, destination, mask)
    if "exec" in instruction.opcode.defs:
        waves.set_scalars(EXEC_LO, mask)


def _part_written(instruction: Instruction, register: Register, bits: int, zeroes_high_half: bool) -> tuple[Part, bool]:
    """And whether the rest of the register is kept."""
    if select := instruction.modifier("dst_sel"):
        return _SELECTS[select.upper()], (instruction.modifier("dst_unused") or "").upper() != "UNUSED_PAD"
    if bits != 16:
        return _WHOLE, False
    operation = operation_of(instruction.mnemonic)
    assert operation
    is_high = register.half == "h" or _selects_high(instruction, len(operation.sources))
    return _HIGH if is_high else _LOW, operation.keeps_high_half or not zeroes_high_half


def compute(zeroes_high_half: bool, waves: Waves, instruction: Instruction) -> None:
    if partner := instruction.partner:
        own, partners = _outcome(waves, instruction), _outcome(waves, partner)
        _finish(waves, instruction, own, instruction.defs & ~partner.defs, zeroes_high_half)
        _finish(waves, partner, partners, partner.defs, zeroes_high_half)
    elif has_whole_vgpr(instruction.uses & waves.missing):  # as in nearly all of a kernel's arithmetic
        waves.forget(instruction.defs)
    else:
        _finish(waves, instruction, _outcome(waves, instruction), instruction.defs, zeroes_high_half)


def compare(waves: Waves, instruction: Instruction) -> None:
    outcome = _outcome(waves, instruction)
    _write_mask(waves, instruction, None if outcome is None else _known_flags(waves, outcome))


def _finish(waves: Waves, instruction: Instruction, outcome: Outcome | None, defs: int, zeroes_high_half: bool) -> None:
    destination = instruction.operands[0]
    if outcome is None or not isinstance(destination, Register):
        waves.forget(defs)
        return
    bits = _BITS[outcome.kinds[0]]
    value = outcome.results[0].view(_UNSIGNED[bits])
    if destination.bank == "s":
        operands.write_scalar(waves, destination, words.merged(value[:, 0].tolist()))
        return
    if bits == 64:
        for word in (0, 1):
            single = Register(destination.bank, destination.first + word, destination.first + word)
            lanes = (value >> np.uint64(32 * word)).astype(np.uint32)
            waves.write(slot_of(single), registers_in(single), lanes, outcome.holes)
    elif bits == 32 and not instruction.modifiers:
        waves.write(slot_of(destination), registers_in(destination), value, outcome.holes)
    else:
        part, keeps_rest = _part_written(instruction, destination, bits, zeroes_high_half)
        _write_part(waves, instruction, destination, value.astype(np.uint32), part, keeps_rest, outcome.holes)
    if len(outcome.kinds) == 2:
        _write_mask(waves, instruction, _known_flags(waves, outcome))
    elif carry := defs & ~registers_in(destination):
        waves.forget(carry)


def _known_flags(waves: Waves, outcome: Outcome) -> Flags | None:
    has_active_holes = outcome.holes is not None and (outcome.holes & waves.exec.lanes).any()
    return None if has_active_holes else outcome.results[-1]


def _write_part(
    waves: Waves,
    instruction: Instruction,
    register: Register,
    value: Lanes,
    part: Part,
    keeps_rest: bool,
    holes: Flags | None,
) -> None:
    whole, field = register._replace(half=""), (1 << part.width) - 1 << part.start
    slot, placed = slot_of(register), value << part.start & field
    if part == _WHOLE or not keeps_rest:
        waves.write(slot, registers_in(whole), placed, holes)
        return
    if part.width != 16 or "SEXT" in (instruction.modifier("dst_unused") or "").upper():
        waves.forget(registers_in(whole))
        return
    is_rest_known = not registers_in(whole) & ~_halves_of(whole, part) & waves.missing
    if is_rest_known:
        placed = placed | waves.vectors[slot] & field ^ waves.vectors[slot]
        if (old_holes := waves.holes.get(slot)) is not None:
            holes = old_holes if holes is None else holes | old_holes
    waves.write(slot, _halves_of(whole, part), placed, holes)
