"""The model device: the machine of `machine.py`, with parameters that are each cited or marked as assumed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.bench import kernels
from flyviz.bench.devices.device import Launch
from flyviz.bench.devices.machine import WALL_CLOCK_KHZ, Allocation, Machine
from flyviz.bench.study import Provenance
from flyviz.simulation.timing.model import Model


class ModelDevice:
    provenance: Provenance = "modelled"
    free_bytes = 1 << 40
    wall_clock_khz = WALL_CLOCK_KHZ
    most_lines = 4096  # the model takes a load's level from the buffer's size, so the rest need no visit

    def __init__(self, model: Model) -> None:
        self.model, self.gpu = model, model.gpu
        self.versions: dict[str, str] = {}
        cited = {name: each._asdict() for name, each in model.parameters.items()}
        self.about: dict[str, Any] = {"name": model.name, "arch": model.gpu.name, "model": cited}

    def warm_hops(self, lines: int) -> int:
        return 1

    def run(self, launch: Launch) -> NDArray[np.uint32]:
        buffer = Allocation(1 << 40, launch.chase.bytes, launch.chase.words())
        out = Allocation(2 << 40, 4 * launch.out_words, {4 * n: word for n, word in enumerate(launch.cursors)})
        machine = Machine(self.gpu, self.model.values, [out, buffer], launch.lanes)
        for register, value in zip(
            kernels.ARGUMENTS, (buffer.base, out.base, launch.rounds, launch.warm_hops), strict=True
        ):
            machine.set(register, value)
        machine.run(launch.code)
        return np.array([out.words.get(4 * n, 0) for n in range(launch.out_words)], np.uint32)

    def close(self) -> None:
        pass
