"""What a scalar register holds, in waves that run in step.

A comparison of loaded data gives an unknown mask, yet EXEC is known again after its `if` and `else`. To see that, such a
mask is followed in many imagined worlds at once, each with its own outcome for every lane. A word that comes out the
same in all of them is known.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

WORD = 0xFFFF_FFFF
_WORLDS = 64
_IN_EVERY_WORLD = sum(1 << 32 * world for world in range(_WORLDS))
_ALL_WORLDS = WORD * _IN_EVERY_WORLD


@dataclass(frozen=True, slots=True)
class Undecided:
    worlds: int  # 32 bits for each
    is_a_bound: bool = False  # it compares lanes' indices with an unknown limit, which its caller may keep small


WaveWord = int | Undecided | None
Word = WaveWord | tuple[WaveWord, ...]
"""A tuple where the waves differ."""
Flags = NDArray[np.bool_]
"""By wave and lane."""


def undecided(source: random.Random, is_a_bound: bool = False) -> Undecided:
    """All its bits are set in the first world and clear in the second, so long chains of `and` and `or` stay open."""
    return Undecided(source.getrandbits(32 * (_WORLDS - 2)) << 64 | WORD, is_a_bound)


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
    return per_wave(_joined, low, high)


def bitwise(function: Callable[..., int], *words: Word) -> Word:
    def in_one_wave(*operands: WaveWord) -> WaveWord:
        if None in operands:
            return None
        open_ones = [operand for operand in operands if isinstance(operand, Undecided)]
        if not open_ones:
            return function(*operands) & WORD
        worlds = function(*map(_in_every_world, operands)) & _ALL_WORLDS
        if worlds == (worlds & WORD) * _IN_EVERY_WORLD:
            return worlds & WORD
        return Undecided(worlds, any(operand.is_a_bound for operand in open_ones))

    word: Word = per_wave(in_one_wave, *words)
    return word


def _in_every_world(word: WaveWord) -> int:
    assert word is not None
    return word.worlds if isinstance(word, Undecided) else word * _IN_EVERY_WORLD


def _is_nonzero(*words: WaveWord) -> int | None:
    if any(isinstance(word, int) and word for word in words):
        return 1
    return 0 if all(word == 0 for word in words) else None


def is_nonzero(words: Sequence[Word]) -> Word:
    word: Word = per_wave(_is_nonzero, *words)
    return word


def _in_some_world(word: WaveWord) -> int:
    if not isinstance(word, Undecided):
        return WORD if word is None else word
    worlds = np.frombuffer(word.worlds.to_bytes(4 * _WORLDS, "little"), "<u4")
    return int(np.bitwise_or.reduce(worlds))


class Mask(NamedTuple):
    lanes: Flags  # those that are set, or may be
    is_known: bool
    is_full: bool
    is_a_bound: bool


@lru_cache(maxsize=1 << 10)
def as_mask(words: tuple[Word, ...], waves: int) -> Mask:
    columns = [word if isinstance(word, tuple) else (word,) * waves for word in words]
    packed = np.array([list(map(_in_some_world, row)) for row in zip(*columns, strict=True)], "<u4")
    lanes = np.unpackbits(packed.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
    unknown = [word for column in columns for word in column if not isinstance(word, int)]
    is_a_bound = any(word is None or word.is_a_bound for word in unknown)
    return Mask(lanes, not unknown, not unknown and bool(lanes.all()), is_a_bound)


def as_words(lanes: Flags) -> list[Word]:
    packed = np.packbits(lanes, axis=1, bitorder="little").view("<u4")
    return [merged(column) for column in packed.T.tolist()]
