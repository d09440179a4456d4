"""The registers of waves that run in step. A vector register is an array by wave and lane."""

import copy
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flyviz.isa.registers import BANK_SIZES, EXEC_LO, SCALARS, SCC, Register, mask_of
from flyviz.simulation import words
from flyviz.simulation.words import Flags, Mask, Word

Lanes = NDArray[Any]
"""By wave and lane; either axis has length 1 where all are alike. Never changed in place."""

_FIRST_SLOT = {"v": 0, "a": BANK_SIZES["v"]}
_VECTORS = mask_of(Register("v", 0, BANK_SIZES["v"] - 1)) | mask_of(Register("a", 0, BANK_SIZES["a"] - 1))


class Region(NamedTuple):
    """Code under an unknown EXEC. What it writes is known only until more lanes wake."""

    exec_words: tuple[Word, ...]
    written: int


class Spilled(NamedTuple):
    lanes: Lanes
    holes: Flags | None


def slot_of(register: Register) -> int:
    return _FIRST_SLOT[register.bank] + register.first


def _woken(now: int, before: int) -> int:
    return now & ~before


class Waves:
    def __init__(self, count: int, size: int, keeps_exec: bool = False) -> None:
        """`keeps_exec` promises that EXEC is set only once. Idle lanes are then undefined, and need no care."""
        self.numbers = tuple(range(count))
        self.size = size
        self._keeps_exec = keeps_exec
        self.scalars: list[Word] = [None] * (SCC + 1)
        self.vectors: dict[int, Lanes] = {}  # by slot; stale where `missing` has the register
        self.missing = _VECTORS  # the set of vector registers, or their halves, that are unknown in every lane
        self.holes: dict[int, Flags] = {}  # by slot: the unknown lanes of the others
        self.scratch: dict[int, Spilled] = {}  # by offset
        self._regions: list[Region] = []
        self._exec_words: tuple[Word, ...] = ()
        self._exec: Mask = words.as_mask((0,), count)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), self.size

    @property
    def mask_words(self) -> int:
        return self.size // 32

    @property
    def exec(self) -> Mask:
        return self._exec

    @property
    def exec_words(self) -> tuple[Word, ...]:
        return self._exec_words

    def zero(self) -> None:
        """Makes every register known."""
        self.set_scalars(0, [0] * len(self.scalars))
        self.vectors = dict.fromkeys(range(BANK_SIZES["v"] + BANK_SIZES["a"]), np.zeros((1, 1), np.uint32))
        self.missing = 0
        self.holes.clear()

    def set_scalars(self, first: int, values: Sequence[Word]) -> None:
        self.scalars[first : first + len(values)] = values
        if first + len(values) > EXEC_LO and first != SCC:
            self._note_exec()

    def _note_exec(self) -> None:
        self._exec_words = tuple(self.as_bits(EXEC_LO + word) for word in range(self.mask_words))
        self._exec = words.as_mask(self._exec_words, len(self.numbers))
        while self._regions and not self._is_within(self._regions[-1]):
            self.missing |= self._regions.pop().written

    def _is_within(self, region: Region) -> bool:
        pairs = zip(self._exec_words, region.exec_words, strict=True)
        return all(words.bitwise(_woken, *pair) == 0 for pair in pairs)

    def is_known_only_under_exec(self, registers: int) -> bool:
        """Whether any of these was written under an unknown EXEC, so that no one lane of it is certain."""
        return any(registers & region.written for region in self._regions)

    def as_bits(self, number: int) -> Word:
        """An unknown scalar becomes undecided, so that two uses of it as a mask agree."""
        if self.scalars[number] is None:
            self.scalars[number] = words.undecided(is_a_bound=True)
        return self.scalars[number]

    def under_exec(self, mask: Sequence[Word]) -> list[Word]:
        if self._exec.is_full:
            return list(mask)
        return [words.bitwise(operator.and_, *pair) for pair in zip(mask, self._exec_words, strict=True)]

    def forget(self, registers: int) -> None:
        self.missing |= registers & _VECTORS
        scalars = registers & SCALARS
        while scalars:
            number = scalars.bit_length() - 1
            self.scalars[number] = None
            scalars ^= 1 << number
        if registers >> EXEC_LO & 3:
            self._note_exec()

    def store(self, slot: int, register: int, lanes: Lanes, holes: Flags | None) -> None:
        """In every lane, whatever EXEC is. `register` is the set of what becomes known."""
        self.vectors[slot] = lanes
        self.missing &= ~register
        if holes is None:
            self.holes.pop(slot, None)
        else:
            self.holes[slot] = holes

    def write(self, slot: int, register: int, lanes: Lanes, holes: Flags | None) -> None:
        """In the active lanes."""
        active = self._exec
        if not (active.is_full or self._keeps_exec):
            old_holes = np.True_ if register & self.missing else self.holes.get(slot, np.False_)
            holes = np.where(active.lanes, np.False_ if holes is None else holes, old_holes)
            holes = holes if holes.any() else None
            lanes = np.where(active.lanes, lanes, self.vectors.get(slot, lanes))
            if not active.is_known:
                self._note_in_region(register)
        self.store(slot, register, lanes, holes)

    def _note_in_region(self, register: int) -> None:
        if self._regions and self._regions[-1].exec_words == self._exec_words:
            register |= self._regions.pop().written
        self._regions.append(Region(self._exec_words, register))

    def holes_in(self, operands: Sequence[object]) -> Flags | None:
        """The lanes in which any of these is unknown."""
        holes = None
        for operand in operands:
            if isinstance(operand, Register) and operand.bank != "s":
                for slot in range(slot_of(operand), slot_of(operand) + operand.last - operand.first + 1):
                    if slot in self.holes:
                        holes = self.holes[slot] if holes is None else holes | self.holes[slot]
        return holes

    def part(self, rows: Sequence[int]) -> "Waves":
        """Some of the waves, to go their own way."""

        def of_word(word: Word) -> Word:
            return words.merged([word[row] for row in rows]) if isinstance(word, tuple) else word

        def of_lanes(lanes: Any) -> Any:
            return lanes if lanes is None or len(lanes) == 1 else lanes[list(rows)]

        part = copy.copy(self)
        part.numbers = tuple(self.numbers[row] for row in rows)
        part.scalars = list(map(of_word, self.scalars))
        part.vectors = {slot: of_lanes(lanes) for slot, lanes in self.vectors.items()}
        part.holes = {slot: of_lanes(holes) for slot, holes in self.holes.items()}
        part.scratch = {offset: Spilled(*map(of_lanes, spilled)) for offset, spilled in self.scratch.items()}
        part._regions = [Region(tuple(map(of_word, region.exec_words)), region.written) for region in self._regions]
        part._note_exec()
        return part
