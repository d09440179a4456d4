"""The known bits of scalar registers, and of single lanes of VGPRs, as one instruction changes them.

Lanes matter because compilers spill SGPRs to them, and pass uniform values through lane 0 to v_readfirstlane.
"""

import struct
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from flyviz.analysis.constants import WORD
from flyviz.analysis.partial_arithmetic import UNKNOWN_SCC, Bits, compute
from flyviz.bits import set_bits
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Keyword, Operand
from flyviz.isa.registers import EXEC_LO, SCALARS, SCC, SPECIAL, Register, mask_of
from flyviz.isa.scalar import OPERATIONS, SAVE_EXEC, signed, sources_of

Words = Mapping[int, Bits]
"""By a register's bit in a set of registers, plus `_LANE` times the lane. A word that is missing is unknown."""

UNKNOWN_WORD = Bits(0, WORD)
LANE_0_ACTIVE = {EXEC_LO: Bits(1, WORD - 1)}
_LANE = 1 << 12
_NEXT_VGPR = 2  # a set has a bit for each half
_scalar_keys = cache(set_bits)
_VECTOR_MOVES = frozenset(["v_mov_b32", "v_mov_b32_e32", "v_mov_b64", "v_mov_b64_e32", "v_dual_mov_b32"])


def within(words: Words, registers: int) -> dict[int, Bits]:
    return {key: bits for key, bits in words.items() if registers >> key % _LANE & 1}


def _literal(number: int | float, width: int) -> Bits:
    if isinstance(number, float):  # as 2.0 is printed for 0x40000000
        if width == 32 and abs(number) < 1e38:
            return Bits(int.from_bytes(struct.pack("<f", number), "little"))
        return Bits(0, (1 << width) - 1)
    as_signed = signed(number, 64)
    if width == 64 and -(1 << 31) <= as_signed < 1 << 32 and not -16 <= as_signed < 1 << 31:
        return Bits(number & WORD, WORD << 32)  # it fits 32 bits, and opcodes widen those in ways that differ
    return Bits(number % (1 << width))


def _gathered(keys: range, words: Words) -> Bits:
    value = unknown = 0
    for key in reversed(keys):
        word = words.get(key, UNKNOWN_WORD)
        value, unknown = value << 32 | word.value, unknown << 32 | word.unknown
    return Bits(value, unknown)


def _scattered(keys: range, bits: Bits) -> dict[int, Bits]:
    words, (value, unknown) = {}, bits
    for key in keys:
        if unknown & WORD != WORD:
            words[key] = Bits(value & WORD, unknown & WORD)
        value, unknown = value >> 32, unknown >> 32
    return words


def read(operand: Operand, words: Words, width: int = 32) -> Bits:
    """A scalar operand. `width` is that of a literal."""
    if isinstance(operand, Immediate):
        return _literal(operand.value, width)
    if not isinstance(operand, Register) or operand.bank != "s":
        return Bits(0) if operand == Keyword("null") else Bits(0, (1 << width) - 1)
    if operand.first == operand.last:
        return words.get(operand.first, UNKNOWN_SCC if operand.first == SCC else UNKNOWN_WORD)
    return _gathered(range(operand.first, operand.last + 1), words)


def _into(destination: Operand, bits: Bits) -> dict[int, Bits]:
    if not isinstance(destination, Register) or destination.bank != "s":
        return {}
    return _scattered(range(destination.first, destination.last + 1), bits)


def _computed(instruction: Instruction, words: Words, wave_size: int) -> Words:
    return _computed_from(instruction, tuple(map(words.get, _scalar_keys(instruction.uses & SCALARS))))


@lru_cache(maxsize=1 << 10)
def _computed_from(instruction: Instruction, used: tuple[Bits | None, ...]) -> Words:
    """Few of a loop's instructions see anything new on a later trip."""
    words = {key: bits for key, bits in zip(_scalar_keys(instruction.uses & SCALARS), used, strict=True) if bits}
    roles, operands = instruction.opcode.roles, instruction.operands
    if (read_operands := sources_of(instruction)) is None:
        return {}
    width = OPERATIONS[instruction.mnemonic].bits
    sources = [read(source, words, width) for source in read_operands]
    if "scc" in instruction.opcode.uses:
        sources.append(words.get(SCC, UNKNOWN_SCC))
    result, scc = compute(instruction.mnemonic, tuple(sources))
    written = _into(operands[0], result) if roles[0] in "wb" else {}
    if not scc.unknown:
        written[SCC] = scc
    return written


def _saved_exec(instruction: Instruction, words: Words, wave_size: int) -> Words:
    written = _into(instruction.operands[0], read(SPECIAL["exec"], words))
    return {register: bits for register, bits in written.items() if register < EXEC_LO}


def _in_lane(operand: Operand, lane: int | None) -> range:
    """The keys of a run of VGPRs; none for any other operand."""
    if lane is None or not isinstance(operand, Register) or operand != Register("v", operand.first, operand.last):
        return range(0)
    vgprs = mask_of(operand)
    first = (vgprs & -vgprs).bit_length() - 1
    return range(first + _LANE * lane, vgprs.bit_length() + _LANE * lane, _NEXT_VGPR)


def _lane_of(instruction: Instruction, words: Words, wave_size: int) -> int | None:
    lane = read(instruction.operands[2], words)
    return None if lane.unknown else lane.value % wave_size


def _written_lane(instruction: Instruction, words: Words, wave_size: int) -> Words:
    keys = _in_lane(instruction.operands[0], _lane_of(instruction, words, wave_size))
    if not keys:
        return {}
    others = {key: bits for key, bits in within(words, instruction.defs).items() if key not in keys}
    return others | _scattered(keys, read(instruction.operands[1], words))


def _from_lane(instruction: Instruction, words: Words, lane: int | None) -> Words:
    keys = _in_lane(instruction.operands[1], lane)
    return _into(instruction.operands[0], _gathered(keys, words)) if keys else {}


def _read_lane(instruction: Instruction, words: Words, wave_size: int) -> Words:
    return _from_lane(instruction, words, _lane_of(instruction, words, wave_size))


def _is_lane_0_active(words: Words) -> bool:
    return bool(words.get(EXEC_LO, UNKNOWN_WORD).value & 1)


def _read_first_lane(instruction: Instruction, words: Words, wave_size: int) -> Words:
    return _from_lane(instruction, words, 0 if _is_lane_0_active(words) else None)


def _moved(instruction: Instruction, words: Words, wave_size: int) -> Words:
    """Into lane 0, by either half of a dual instruction."""
    if not _is_lane_0_active(words) or instruction.modifiers:
        return {}
    partner = instruction.partner
    written = dict(_moved(partner, words, wave_size)) if partner else {}
    if instruction.mnemonic not in _VECTOR_MOVES:
        return written
    destination, source = instruction.operands[:2]
    keys, sources = _in_lane(destination, 0), _in_lane(source, 0)
    return written | _scattered(keys, _gathered(sources, words) if sources else read(source, words, 32 * len(keys)))


Semantics = Callable[[Instruction, Words, int], Words]
"""From the wave's size, the words that an instruction writes."""

_SEMANTICS: dict[str, Semantics] = {
    **dict.fromkeys(OPERATIONS, _computed),
    **dict.fromkeys(SAVE_EXEC, _saved_exec),
    **dict.fromkeys(_VECTOR_MOVES, _moved),
    "v_writelane_b32": _written_lane,
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_first_lane,
}


def semantics_of(instruction: Instruction) -> Semantics | None:
    """None where nothing is known of what it writes."""
    if instruction.problem:
        return None
    if instruction.partner and instruction.partner.mnemonic in _VECTOR_MOVES:
        return _moved
    return _SEMANTICS.get(instruction.mnemonic)


def after(instruction: Instruction, words: Words, written: Words) -> Words:
    """With all that it clobbers unknown, except for what it is known to have `written`."""
    if instruction.problem:
        return {}
    if instruction.clobbers > SCALARS:
        return {**within(words, ~instruction.clobbers), **written}
    kept = dict(words)
    for key in _scalar_keys(instruction.clobbers):
        kept.pop(key, None)
    kept.update(written)
    return kept
