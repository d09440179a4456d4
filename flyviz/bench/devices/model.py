"""The model device: the machine of `machine.py`, with parameters that are each cited or marked as assumed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.bench.devices.buffers import Buffer
from flyviz.bench.devices.device import Launch
from flyviz.bench.devices.machine import Machine
from flyviz.bench.devices.timers import WALL_CLOCK_KHZ
from flyviz.bench.probes import kernels
from flyviz.bench.results.study import Provenance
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
        buffer = Buffer(1 << 40, launch.chase.bytes, launch.chase.words())
        out = Buffer(2 << 40, 4 * launch.out_words, {4 * n: word for n, word in enumerate(launch.cursors)})
        arguments = zip(kernels.ARGUMENTS, (buffer.base, out.base, launch.rounds, launch.warm_hops), strict=True)
        Machine(self.model, launch.code, [buffer, out], launch.lanes).run(dict(arguments))
        return np.array([out.words.get(4 * n, 0) for n in range(launch.out_words)], np.uint32)

    def close(self) -> None:
        pass
