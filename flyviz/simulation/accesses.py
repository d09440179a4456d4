"""What one execution of an instruction does to LDS."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.lds import LdsForm, arrives_in_lds
from flyviz.isa.listing import Listing
from flyviz.isa.operands import Immediate, Operand
from flyviz.isa.registers import SPECIAL, Register
from flyviz.simulation.footprints import Footprint, Footprints
from flyviz.simulation.semantics import operands
from flyviz.simulation.tensor_tiles import Tile, tile_of
from flyviz.simulation.waves import Lanes, Waves
from flyviz.simulation.words import WaveWord

_NOWHERE = 0x7FFF_FFFF
_M0_ADDRESS = 0x3_FFFF
_SLOT_OF_12_BYTES = 16


class Access(NamedTuple):
    place: int
    form: LdsForm
    footprint: Footprint | None  # None where an address is unknown
    is_sure: bool = True  # false where loaded data decides which of the footprint's lanes are active
    is_bounded: bool = False  # and decides it as a limit on their indices
    data: Lanes | None = None  # the first word that it writes, or a copy's source address, where that is known

    @property
    def writes(self) -> bool:
        return self.form.effect != "read"


@lru_cache(maxsize=1 << 12)
def _sources(instruction: Instruction) -> tuple[Operand, ...]:
    """Those that are read: the address first, and then any data."""
    opcode = instruction.opcode
    roles = chain(opcode.returning if opcode.returning and instruction.result else opcode.roles, repeat("r"))
    return tuple(operand for operand, role in zip(instruction.operands, roles, strict=False) if role != "w")


@lru_cache(maxsize=1 << 12)
def _offsets(instruction: Instruction, form: LdsForm) -> tuple[int, ...] | None:
    names, unit = (("offset0", "offset1"), form.pair_unit * form.width) if form.pair_unit else (("offset",), 1)
    given = [instruction.number(name) for name in names]
    known = tuple(offset * unit for offset in given if offset is not None)
    return known if len(known) == len(given) else None


def _what_it_writes(instruction: Instruction, form: LdsForm) -> Operand:
    if form.is_copy:
        vectors = [operand for operand in instruction.operands if isinstance(operand, Register) and operand.bank == "v"]
        return vectors[-1] if vectors else Immediate(0)
    return _sources(instruction)[1 if form.pair_unit else -1]


def _slot(form: LdsForm) -> int:
    """The bytes from one lane's address to the next's, where M0 gives the first."""
    if form.addressing == "m0":
        return 0
    return _SLOT_OF_12_BYTES if form.width == 12 else form.width


def _in_wave(word: Any, row: int) -> WaveWord:
    own: WaveWord = word[row] if isinstance(word, tuple) else word
    return own


class Recorder:
    def __init__(self, listing: Listing) -> None:
        gpu = listing.gpu
        self._listing, self._gpu = listing, gpu
        self.footprints = Footprints(gpu.hardware.lds.size if gpu.hardware.lds else 1 << 20)
        self.has_barriers_in_lds = False
        self._footprints_of_tiles: dict[tuple[tuple[int, ...], tuple[Tile, ...]], Footprint] = {}

    def access(self, waves: Waves, instruction: Instruction, place: int, form: LdsForm) -> Access | None:
        """None for one that touches nothing."""
        if form.addressing == "tensor":
            return Access(place, form, self._tiles(waves, instruction, form))
        if arrives_in_lds(instruction.mnemonic):
            self.has_barriers_in_lds = True
            return None
        active = waves.exec
        if form.addressing == "flat" and not self._may_be_in_lds(waves, instruction):
            return None
        lanes, offsets = self._lanes(waves, instruction, form), _offsets(instruction, form)
        if lanes is None or offsets is None:
            return Access(place, form, None) if active.lanes.any() else None
        addresses = self.footprints.addresses(waves.numbers, lanes, active.lanes)
        if not addresses.starts.size:
            return None
        data = operands.known_lanes(waves, _what_it_writes(instruction, form)) if form.effect == "write" else None
        footprint = self.footprints.at(addresses, offsets, form.width)
        return Access(place, form, footprint, active.is_known, active.is_a_bound, data)

    def _may_be_in_lds(self, waves: Waves, instruction: Instruction) -> bool:
        if not self._listing.names_the_lds_aperture:
            return False
        address = operands.known_lanes(waves, _sources(instruction)[0], 64)
        return address is None or bool(((address >> np.uint64(32) == operands.LDS_APERTURE) & waves.exec.lanes).any())

    def _lanes(self, waves: Waves, instruction: Instruction, form: LdsForm) -> Lanes | None:
        if form.addressing == "register":
            return operands.known_lanes(waves, _sources(instruction)[0])
        if form.addressing == "second register":
            return operands.known_lanes(waves, _sources(instruction)[1])
        if form.addressing == "flat":
            address = operands.known_lanes(waves, _sources(instruction)[0], 64)
            if address is None:
                return None
            is_in_lds = address >> np.uint64(32) == operands.LDS_APERTURE
            return np.where(is_in_lds, address, np.uint64(_NOWHERE)).astype(np.uint32)
        m0 = operands.lanes(waves, SPECIAL["m0"])
        if m0 is None or form.addressing == "unknown":
            return None
        return (m0 & _M0_ADDRESS) + np.arange(waves.size, dtype=np.uint32) * _slot(form)

    def _tiles(self, waves: Waves, instruction: Instruction, form: LdsForm) -> Footprint | None:
        registers = [operand for operand in instruction.operands if isinstance(operand, Register)]
        groups = [waves.scalars[register.first : register.last + 1] for register in registers]
        tiles: list[Tile] = []
        for row in range(len(waves.numbers)):
            tile = tile_of([tuple(_in_wave(word, row) for word in group) for group in groups], self._gpu)
            if tile is None:
                return None
            # Triton and aiter store padded rows as a wider tile with the padding still set, so a store ignores it.
            tiles.append(tile if form.effect == "write" else tile._replace(pad_interval=0))
        self.has_barriers_in_lds |= any(tile.arrives_in_lds for tile in tiles)
        key = waves.numbers, tuple(tiles)
        if key not in self._footprints_of_tiles:
            self._footprints_of_tiles[key] = self._footprint_of(*key)
        return self._footprints_of_tiles[key]

    def _footprint_of(self, waves: tuple[int, ...], tiles: Sequence[Tile]) -> Footprint:
        piece = min(tile.piece for tile in tiles)
        pieces = [tile.starts(piece) for tile in tiles]
        active = np.arange(max(map(len, pieces))) < np.array([[len(starts)] for starts in pieces])
        lanes = np.zeros(active.shape, np.uint32)
        lanes[active] = np.concatenate(pieces)
        return self.footprints.at(self.footprints.addresses(waves, lanes, active), (0,), piece)
