"""The GPU's allocations."""

import numpy as np

from stand_in_hip.errors import Fault, Refusal

_SPACING = 1 << 34  # so that no 32-bit offset from one allocation reaches another


class Memory:
    def __init__(self, size):
        self.free_bytes = size
        self._blocks = {}
        self._next_base = _SPACING

    def allocate(self, size):
        if size > self.free_bytes:
            raise Refusal("hipErrorOutOfMemory", f"{size} bytes do not fit")
        base, self._next_base = self._next_base, self._next_base + _SPACING
        self._blocks[base] = memoryview(np.zeros(size, np.uint8))
        self.free_bytes -= size
        return base

    def free(self, base):
        if base not in self._blocks:
            raise Refusal("hipErrorInvalidValue", f"{base:#x} is not an allocation")
        self.free_bytes += len(self._blocks.pop(base))

    def block_at(self, address):
        return self._blocks.get(address - address % _SPACING, b"")

    def span(self, address, size):
        offset, block = address % _SPACING, self.block_at(address)
        if offset + size > len(block):
            raise Fault(f"{size} bytes at {address:#x} lie outside every allocation")
        return block[offset : offset + size]
