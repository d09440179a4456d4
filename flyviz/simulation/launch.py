"""The registers and the memory that a workgroup starts with, as LLVM's AMDGPUUsage gives them."""

import struct
from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from flyviz.isa.listing import Listing
from flyviz.isa.registers import EXEC_LO, FIRST_TTMP, Register, mask_of
from flyviz.simulation import words
from flyviz.simulation.abi import Abi, Argument, Shape
from flyviz.simulation.semantics.operands import split
from flyviz.simulation.waves import Waves

_ARGUMENTS, _PACKET, _BUFFERS = 0x7E00_0000_0000, 0x7E01_0000_0000, 0x7F00_0000_0000  # sample addresses
_UNLISTED_BYTES = 1024
_DISTINCT_SAMPLES = 64
_ID_BITS = 10
_CLUSTER, _WORKGROUP_YZ, _WAVE_ID, _WORKGROUP_X = (FIRST_TTMP + number for number in (6, 7, 8, 9))
_WAVE_ID_SHIFT = 25


class Samples(NamedTuple):
    """Multiples of 16, since Triton compiles for arguments that are. With 0, pointers are null too."""

    first: int
    step: int = 0  # from one argument's word to the next
    workgroup: int = 0  # its id on each axis
    first_ids: tuple[int, int] = (0, 0)  # the y and z of the first thread; not 0 only to see whether they matter
    for_loads: bool = False  # uniform loads give samples too, which rise with the address as running totals do

    def at(self, offset: int) -> int:
        return self.first + self.step * (offset // 4 % _DISTINCT_SAMPLES)


FIRST_SAMPLES = Samples(256)


class Launch:
    def __init__(self, abi: Abi, threads: Shape, samples: Samples, given: Mapping[int, bytes]) -> None:
        self.abi, self.threads, self.samples, self.given = abi, threads, samples, given

    def _hidden_values(self) -> dict[str, int]:
        values = {"hidden_grid_dims": 3}
        for axis, size in zip("xyz", self.threads, strict=True):
            values[f"hidden_block_count_{axis}"] = self.samples.workgroup + 1
            values[f"hidden_group_size_{axis}"] = size
            values[f"hidden_remainder_{axis}"] = values[f"hidden_global_offset_{axis}"] = 0
        return values

    def _sample(self, argument: Argument, hidden: Mapping[str, int]) -> bytes | None:
        _, offset, size, kind = argument
        if kind in hidden:
            return hidden[kind].to_bytes(8, "little")[:size]
        if kind == "global_buffer":
            pointer = _BUFFERS + (offset << 32) if self.samples.first else 0
            return pointer.to_bytes(8, "little")[:size]
        if kind != "by_value":
            return None
        if size == 1:
            return b"\1"
        if size <= 8:
            return self.samples.at(offset).to_bytes(8, "little")[:size]
        return b"".join(self.samples.at(offset + word).to_bytes(4, "little") for word in range(0, size, 4))[:size]

    @cached_property
    def _memory(self) -> dict[int, int]:
        """By address. The padding between arguments is 0."""
        arguments = self.abi.arguments
        if not arguments and self.abi.is_declared:
            arguments = (Argument("", 0, _UNLISTED_BYTES, "by_value"),)
        end = max((argument.offset + argument.size for argument in arguments), default=0)
        memory, hidden = dict.fromkeys(range(_ARGUMENTS, _ARGUMENTS + end + -end % 4), 0), self._hidden_values()
        for argument in arguments:
            start = _ARGUMENTS + argument.offset
            if (sample := self._sample(argument, hidden)) is not None:
                memory.update(enumerate(sample, start))
            else:
                for address in range(start, start + argument.size):
                    memory.pop(address, None)
        for offset, value in self.given.items():
            memory.update(enumerate(value, _ARGUMENTS + offset))
        grid = (size * (self.samples.workgroup + 1) for size in self.threads)
        memory.update(enumerate(struct.pack("<4H3I", *self.threads, 0, *grid), _PACKET + 4))
        return memory

    def load(self, address: int | None, size: int) -> int | None:
        """From the arguments or the dispatch packet. Other memory is unknown, unless the samples say not."""
        if address is None:
            return None
        try:
            return int.from_bytes(bytes(map(self._memory.__getitem__, range(address, address + size))), "little")
        except KeyError:
            return self.samples.first * (1 + address // 4 % 16) if self.samples.for_loads and size == 4 else None

    def _axes(self) -> int:
        """How many of the thread ids x, y and z the kernel is given."""
        if self.abi.is_declared:
            return self.abi.axes
        _, height, depth = self.threads
        if depth > 1:
            return 3
        return 2 if height > 1 else 1

    def waves(self, listing: Listing) -> Waves:
        count, hardware = prod(self.threads), listing.gpu.hardware
        waves = Waves(-(-count // listing.wave_size), listing.wave_size)
        flat = np.arange(prod(waves.shape), dtype=np.uint32).reshape(waves.shape)
        waves.set_scalars(EXEC_LO, [*words.as_words(flat < count), 0][:2])
        width, height, _ = self.threads
        first_y, first_z = self.samples.first_ids
        x, y, z = flat % width, flat // width % height + first_y, flat // (width * height) + first_z
        ids = [x, y, z][: self._axes()]
        if hardware.packs_thread_ids:
            ids = [np.bitwise_or.reduce([lanes << _ID_BITS * axis for axis, lanes in enumerate(ids)])]
        for slot, lanes in enumerate(ids):
            waves.store(slot, mask_of(Register("v", slot, slot)), lanes, None)
        self._set_scalars(waves, hardware.has_ids_in_ttmp)
        return waves

    def _set_scalars(self, waves: Waves, has_ids_in_ttmp: bool) -> None:
        pointers = {
            _ARGUMENTS: self.abi.argument_pointer(self.given),
            _PACKET: self.abi.user_sgprs.get("dispatch_ptr"),
        }
        for address, first in pointers.items():
            if first is not None:
                waves.set_scalars(first, split(address, 2))
        for number, offset in self.abi.preloaded.items():
            waves.scalars[number] = self.load(_ARGUMENTS + offset, 4)
        workgroup = self.samples.workgroup
        if has_ids_in_ttmp:
            waves.scalars[_WAVE_ID] = words.merged([number << _WAVE_ID_SHIFT for number in waves.numbers])
            waves.scalars[_WORKGROUP_X], waves.scalars[_WORKGROUP_YZ] = workgroup, workgroup << 16 | workgroup
            waves.scalars[_CLUSTER] = 0
        else:
            for number in self.abi.workgroup_ids:
                waves.scalars[number] = workgroup
