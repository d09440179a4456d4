"""Where a tensor copy's tile lies in LDS. The whole tile is written: what is outside the tensor becomes zeros."""

import operator
from collections.abc import Sequence
from functools import cache, lru_cache
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from flyviz.bits import Layout
from flyviz.encodings.catalogue import encoding
from flyviz.simulation import words
from flyviz.simulation.footprints import Numbers
from flyviz.simulation.words import WaveWord
from flyviz.targets import Target

_LONGEST_PIECE = 16


class Tile(NamedTuple):
    start: int
    size: int  # in bytes, without padding
    pad_interval: int = 0
    pad_amount: int = 0
    copies: int = 1
    copy_stride: int = 0
    arrives_in_lds: bool = False

    @property
    def piece(self) -> int:
        """The longest stretch that no gap cuts."""
        return gcd(_LONGEST_PIECE, self.size, self.pad_interval, self.copy_stride)

    def starts(self, piece: int) -> Numbers:
        packed = (np.arange(self.copies)[:, None] * self.copy_stride + np.arange(0, self.size, piece)).ravel()
        gaps = packed // self.pad_interval * self.pad_amount if self.pad_interval else 0
        return self.start + packed + gaps


class _Unknown(Exception):
    """A field that the tile depends on."""


@cache
def _layout(group: int, mode: str | None, gpu: Target) -> Layout:
    return encoding(f"tdm_group{group}").layout(gpu, mode)


@lru_cache(maxsize=1 << 10)
def _as_bits(group: tuple[WaveWord, ...]) -> tuple[int, int]:
    """With the mask of those that are unknown. A word that is partly known may still have the field that is wanted."""
    bits = unknown = 0
    for number, word in enumerate(group):
        if isinstance(word, int):
            bits |= word << 32 * number
            continue
        for bit in range(32):
            value = words.bitwise(operator.and_, word, 1 << bit)
            if isinstance(value, int):
                bits |= value << 32 * number
            else:
                unknown |= 1 << bit << 32 * number
    return bits, unknown


class _Groups:
    def __init__(self, groups: Sequence[tuple[WaveWord, ...]], gpu: Target) -> None:
        self._groups, self._gpu = list(map(_as_bits, groups)), gpu

    def __call__(self, group: int, name: str, mode: str | None = None) -> int:
        if group >= len(self._groups):
            return 0
        field, (bits, unknown) = _layout(group, mode, self._gpu)[name], self._groups[group]
        if field.mask & unknown:
            raise _Unknown
        return field.read(bits)


def _tile(field: _Groups) -> Tile:
    if not field(0, "count"):
        return Tile(0, 0)
    element, iterates = 1 << field(1, "data_size"), field(1, "iterate_enable")
    outer = [field(1, "tile_dim1")]
    if not field(0, "gather_mode"):
        outer.append(field(1, "tile_dim2"))
        if outer[-1] and not iterates:
            outer += field(2, "tile_dim3"), field(3, "tile_dim4")
    size = element * field(1, "tile_dim0") * prod(dimension or 1 for dimension in outer)
    tile = Tile(field(0, "lds_addr"), size, arrives_in_lds=bool(field(1, "atomic_barrier_enable")))
    if field(1, "pad_enable"):
        tile = tile._replace(pad_interval=8 << field(1, "pad_interval"), pad_amount=4 * (field(1, "pad_amount") + 1))
    if iterates:
        copies, stride = field(2, "iterate_count", "iterate") + 1, field(2, "lds_addr_increment", "iterate")
        tile = tile._replace(copies=copies, copy_stride=element * stride)
    return tile


def tile_of(groups: Sequence[tuple[WaveWord, ...]], gpu: Target) -> Tile | None:
    """None where it is unknown, or could not fit in LDS."""
    try:
        tile = _tile(_Groups(groups, gpu))
    except _Unknown:
        return None
    lds = gpu.hardware.lds
    return tile if lds and tile.size * tile.copies <= lds.size else None
