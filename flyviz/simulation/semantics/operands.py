"""Operands as words and as lanes. Each reader gives None for what is unknown."""

import struct
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Keyword, Operand
from flyviz.isa.registers import Register, mask_of
from flyviz.simulation import words
from flyviz.simulation.waves import Lanes, Waves, slot_of
from flyviz.simulation.words import WORD, Flags, Word

Step = Callable[[Waves, Instruction], None]

LDS_APERTURE = 0x1_0000  # a sample for the high word of a flat address in LDS
_KEYWORDS = {"null": 0, "off": 0, "shared_base": LDS_APERTURE << 32}

registers_in = lru_cache(maxsize=1 << 13)(mask_of)


def with_roles(instruction: Instruction, wanted: str) -> list[Operand]:
    roles = chain(instruction.opcode.roles, repeat("r"))
    return [operand for operand, role in zip(instruction.operands, roles, strict=False) if role in wanted]


def singles(operand: Operand) -> list[Register]:
    """Each vector register of a run."""
    if not isinstance(operand, Register) or operand.bank == "s":
        return []
    return [Register(operand.bank, number, number) for number in range(operand.first, operand.last + 1)]


def low_word(operand: Operand) -> Operand:
    return operand._replace(last=operand.first) if isinstance(operand, Register) else operand


def constant(operand: Operand, bits: int) -> int | None:
    if isinstance(operand, Keyword):
        value = _KEYWORDS.get(operand.text.lower().removeprefix("src_"))
        return None if value is None else value % (1 << bits)
    if not isinstance(operand, Immediate):
        return None
    if isinstance(operand.value, int):
        return operand.value % (1 << bits)
    try:
        return int.from_bytes(struct.pack("<d" if bits == 64 else "<f", operand.value), "little")
    except OverflowError:
        return None


def split(value: Any, count: int) -> list[Word]:
    """A number in each wave, as its words."""
    if isinstance(value, int):
        return [value >> 32 * word & WORD for word in range(count)]
    if value is None:
        return [None] * count
    return [words.merged(column) for column in zip(*(split(in_wave, count) for in_wave in value), strict=True)]


def scalar_words(waves: Waves, operand: Operand, count: int) -> list[Word]:
    if not isinstance(operand, Register):
        return split(constant(operand, 32 * count), count)
    if operand.bank != "s":
        return [None] * count
    held = waves.scalars[operand.first : operand.last + 1]
    return held if len(held) == count else [*held, *[0] * count][:count]


def scalar(waves: Waves, operand: Operand, bits: int) -> Any:
    """A whole operand: an int, a tuple by wave, or something unknown."""
    if not isinstance(operand, Register):
        return constant(operand, bits)
    if operand.bank != "s":
        return None
    if operand.first == operand.last or bits < 64:
        return waves.scalars[operand.first]
    return words.joined(waves.scalars[operand.first], waves.scalars[operand.first + 1])


@lru_cache(maxsize=1 << 12)
def _spread(value: Any, bits: int) -> Lanes | None:
    values = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(value, int) for value in values):
        return None
    return np.array(values, np.uint64 if bits == 64 else np.uint32).reshape(-1, 1)


def lanes(waves: Waves, operand: Operand, bits: int = 32) -> Lanes | None:
    """Unsigned, 64 bits wide or else 32. A register of which only a half is known is read all the same."""
    if not isinstance(operand, Register) or operand.bank == "s":
        return _spread(scalar(waves, operand, bits), bits)
    slot = slot_of(operand)
    low = waves.vectors.get(slot)
    if bits < 64 or low is None:
        return low
    high = waves.vectors.get(slot + 1)
    return None if high is None else high.astype(np.uint64) << np.uint64(32) | low


def known_lanes(waves: Waves, operand: Operand, bits: int = 32) -> Lanes | None:
    """Unless any active lane is unknown."""
    if isinstance(operand, Register) and registers_in(operand) & waves.missing:
        return None
    holes = waves.holes_in([operand]) if waves.holes else None
    if holes is not None and (holes & waves.exec.lanes).any():
        return None
    return lanes(waves, operand, bits)


def with_holes(waves: Waves, operand: Operand) -> tuple[Lanes, Flags]:
    """In full, by wave and lane."""
    is_missing = isinstance(operand, Register) and registers_in(operand) & waves.missing
    value = None if is_missing else lanes(waves, operand)
    if value is None:
        return np.zeros(waves.shape, np.uint32), np.ones(waves.shape, np.bool_)
    holes = waves.holes_in([operand])
    return np.broadcast_to(value, waves.shape), np.broadcast_to(False if holes is None else holes, waves.shape)


def write_lanes(waves: Waves, destination: Operand, value: Lanes, holes: Flags) -> None:
    if not isinstance(destination, Register):
        return
    if holes.all() or destination.bank == "s":
        waves.forget(registers_in(destination))
    else:
        waves.write(slot_of(destination), registers_in(destination), value, holes if holes.any() else None)


def write_scalar(waves: Waves, destination: Operand, value: Any) -> None:
    if isinstance(destination, Register) and destination.bank == "s":
        waves.set_scalars(destination.first, split(value, destination.last - destination.first + 1))


def write_words(waves: Waves, destination: Operand, values: list[Word]) -> None:
    if isinstance(destination, Register) and destination.bank == "s":
        count = destination.last - destination.first + 1
        waves.set_scalars(destination.first, [*values, *[None] * count][:count])
