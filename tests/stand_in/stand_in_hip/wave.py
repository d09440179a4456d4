"""One wave's registers, counters and time.

A register holds a tuple: one value for each lane of a VGPR, and one in all for an SGPR. One that holds garbage is
absent. A load's result arrives only with its wait, so code that lacks the wait reads what was there before.
"""

from collections import defaultdict
from typing import NamedTuple

from stand_in_hip.errors import Fault
from stand_in_hip.gpus import CYCLES

_START = (1 << 32) - 20_000  # just short of a wrap of every timer's low word


class Access(NamedTuple):
    done: int
    results: dict


class Wave:
    def __init__(self, gpu, memory, planted, lanes, lds_bytes, mhz, noise):
        self.gpu, self.memory, self.planted, self.lanes, self.lds_bytes = gpu, memory, planted, lanes, lds_bytes
        self.registers = {"v0": tuple(range(lanes))}
        self.now = 0
        self._ticks_a_cycle = gpu.wall_clock_khz / 1000 / mhz
        self._noise = noise
        self._in_flight = defaultdict(list)

    def read(self, operand):
        """`operand` is a constant or a register's name."""
        return (operand,) if isinstance(operand, int) else self.registers.get(operand)

    def timer(self, counts):
        return _START + int(self.now if counts == CYCLES else self.now * self._ticks_a_cycle)

    def address(self, operands):
        """The lanes of a 32-bit register, or of a 64-bit pair."""
        words = [self.read(operand) for operand in operands]
        if None in words:
            raise Fault(f"the address in {operands} is garbage")
        if len(words) == 1:
            return words[0]
        return [low | high << 32 for low, high in zip(*words, strict=True)]

    def check_lds(self, address, size):
        if address + size > self.lds_bytes:
            raise Fault(f"{size} bytes at {address} lie outside the {self.lds_bytes} bytes of LDS")

    def send(self, kind, latency, results=()):
        queue = self._in_flight[self.gpu.counters[kind]]
        done = self.now + max(round(latency + self._noise()), 1)
        if queue and kind != "scalar":
            done = max(done, queue[-1].done + self.planted["return gap"])
        queue.append(Access(done, results))

    def wait(self, counter, limit):
        queue = self._in_flight[counter]
        while len(queue) > limit:
            access = queue.pop(0)
            self.now = max(self.now, access.done)
            self.registers.update(access.results)
