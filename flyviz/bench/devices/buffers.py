"""The model device's memory: the contents of its buffers, and a wave's loads and stores of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np

from flyviz.findings import FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.addresses import in_active_lanes
from flyviz.simulation.waves import Waves, slot_of


@dataclass
class Buffer:
    base: int
    size: int
    words: dict[int, int] = field(default_factory=dict)  # by byte offset; the rest are zero
    unknown: set[int] = field(default_factory=set)  # the offsets at which an unknown value was stored


class Buffers:
    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self._buffers = buffers

    def at(self, address: int) -> Buffer:
        for buffer in self._buffers:
            if 0 <= address - buffer.base < buffer.size:
                return buffer
        raise FlyvizError(f"The kernel reaches address {address:#x}, which lies in no buffer.")

    def read(self, address: int | None, size: int = 4) -> int | None:
        """Only whole, aligned words are known."""
        if address is None:
            return None
        buffer = self.at(address)
        offset = address - buffer.base
        if size != 4 or offset % 4 or offset in buffer.unknown:
            return None
        return buffer.words.get(offset, 0)

    def _write(self, address: int, value: int | None) -> None:
        buffer = self.at(address)
        offset = address - buffer.base
        if value is None or offset % 4:
            buffer.unknown.add(offset - offset % 4)
        else:
            buffer.words[offset] = value
            buffer.unknown.discard(offset)

    def load(self, waves: Waves, load: Instruction, addresses: list[int], registers: list[Register]) -> None:
        if not registers:
            waves.forget(load.defs)
        for number, register in enumerate(registers):
            values = [self.read(address + 4 * number) for address in addresses]
            if None in values:
                waves.forget(operands.registers_in(register))
                continue
            if len(values) == 1:
                lanes = np.array([values], np.uint32)
            else:
                lanes = np.zeros(waves.shape, np.uint32)
                np.place(lanes, waves.exec.lanes, np.array(values, np.uint32))
            waves.write(slot_of(register), operands.registers_in(register), lanes, None)

    def store(self, waves: Waves, addresses: list[int], registers: list[Register]) -> None:
        if not registers:
            for address in addresses:
                self._write(address, None)
        for number, register in enumerate(registers):
            lanes = operands.known_lanes(waves, register)
            values: Sequence[int | None] = [None] if lanes is None else in_active_lanes(waves, lanes)
            for address, value in zip(addresses, cycle(values)):
                self._write(address + 4 * number, value)
