"""What a scalar register holds, in waves that run in step.

A comparison of loaded data gives an unknown mask, yet EXEC is known again after its `if` and `else`. To see that, such
a mask is kept as an ordered decision diagram over the unknown masks that it came from, with known words as its leaves.
Bitwise operations on those are exact, so a word that is the same whatever the unknowns are comes out as a number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

WORD = 0xFFFF_FFFF
_MOST_DECISIONS = 128  # a larger diagram gives way to a new unknown
_unknowns = count()


@dataclass(frozen=True, slots=True, eq=False)
class Undecided:
    """Each bit is that of `if_set` where an unknown mask has its bit set, and otherwise that of `if_clear`."""

    unknown: "Unknown"  # later than any that the two sides depend on
    if_clear: "int | Undecided"
    if_set: "int | Undecided"
    possible: int  # the bits that may be set
    decisions: int
    is_a_bound: bool  # as any of its unknowns is


class Unknown(NamedTuple):
    number: int
    is_a_bound: bool  # it compares lanes' indices with an unknown limit, which its caller may keep small


WaveWord = int | Undecided | None
Word = WaveWord | tuple[WaveWord, ...]
"""A tuple where the waves differ."""
Flags = NDArray[np.bool_]
"""By wave and lane."""


def _possible(word: WaveWord) -> int:
    if isinstance(word, Undecided):
        return word.possible
    return WORD if word is None else word


@lru_cache(maxsize=1 << 12)  # so that equal diagrams are one object
def _decision(unknown: Unknown, if_clear: int | Undecided, if_set: int | Undecided) -> int | Undecided:
    if if_clear == if_set:
        return if_set
    open_sides = [side for side in (if_clear, if_set) if isinstance(side, Undecided)]
    decisions = 1 + sum(side.decisions for side in open_sides)
    is_a_bound = unknown.is_a_bound or any(side.is_a_bound for side in open_sides)
    return Undecided(unknown, if_clear, if_set, _possible(if_clear) | _possible(if_set), decisions, is_a_bound)


def undecided(is_a_bound: bool, possible: int = WORD) -> int | Undecided:
    """A new unknown."""
    return _decision(Unknown(next(_unknowns), is_a_bound), 0, possible)


def merged(words: Sequence[Any]) -> Any:
    """One word, from that of each wave."""
    return words[0] if words.count(words[0]) == len(words) else tuple(words)


def per_wave(function: Callable[..., Any], *words: Any) -> Any:
    if tuple not in map(type, words):
        return function(*words)
    return merged(list(map(function, *(word if isinstance(word, tuple) else repeat(word) for word in words))))


def _joined(low: WaveWord, high: WaveWord) -> int | None:
    return high << 32 | low if isinstance(low, int) and isinstance(high, int) else None


def joined(low: Word, high: Word) -> Any:
    if type(low) is int and type(high) is int:
        return high << 32 | low
    return per_wave(_joined, low, high)


def _sides(word: int | Undecided, unknown: Unknown) -> tuple[int | Undecided, int | Undecided]:
    if isinstance(word, Undecided) and word.unknown == unknown:
        return word.if_clear, word.if_set
    return word, word


@lru_cache(maxsize=1 << 12)
def _applied(function: Callable[..., int], *operands: int | Undecided) -> int | Undecided:
    unknowns = [operand.unknown for operand in operands if isinstance(operand, Undecided)]
    if not unknowns:
        return function(*operands) & WORD
    latest = max(unknowns)
    if_clear, if_set = zip(*(_sides(operand, latest) for operand in operands), strict=True)
    return _decision(latest, _applied(function, *if_clear), _applied(function, *if_set))


def bitwise(function: Callable[..., int], *words: Word) -> Word:
    def in_one_wave(*operands: WaveWord) -> WaveWord:
        if None in operands:
            return None
        result = _applied(function, *operands)
        if isinstance(result, Undecided) and result.decisions > _MOST_DECISIONS:
            return undecided(result.is_a_bound, result.possible)
        return result

    word: Word = per_wave(in_one_wave, *words)
    return word


def _is_nonzero(*words: WaveWord) -> int | None:
    if any(isinstance(word, int) and word for word in words):
        return 1
    return 0 if all(word == 0 for word in words) else None


def is_nonzero(words: Sequence[Word]) -> Word:
    word: Word = per_wave(_is_nonzero, *words)
    return word


class Mask(NamedTuple):
    lanes: Flags  # those that are set, or may be
    is_known: bool
    is_full: bool
    is_a_bound: bool
    most_lanes: int  # in any one wave


@lru_cache(maxsize=1 << 10)
def as_mask(words: tuple[Word, ...], waves: int) -> Mask:
    columns = [word if isinstance(word, tuple) else (word,) * waves for word in words]
    packed = np.array([list(map(_possible, row)) for row in zip(*columns, strict=True)], "<u4")
    lanes = np.unpackbits(packed.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
    unknown = [word for column in columns for word in column if not isinstance(word, int)]
    is_a_bound = any(word is None or word.is_a_bound for word in unknown)
    return Mask(lanes, not unknown, not unknown and bool(lanes.all()), is_a_bound, int(lanes.sum(axis=1).max()))


def as_words(lanes: Flags) -> list[Word]:
    packed = np.packbits(lanes, axis=1, bitorder="little").view("<u4")
    return [merged(column) for column in packed.T.tolist()]
