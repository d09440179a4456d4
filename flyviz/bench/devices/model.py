"""The model device: the machine of `machine.py`, with parameters that are each cited or marked as assumed."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.bench.devices.buffers import Buffer
from flyviz.bench.devices.device import Launch
from flyviz.bench.devices.machine import Machine
from flyviz.bench.devices.timers import WALL_CLOCK_KHZ
from flyviz.bench.probes import kernels
from flyviz.bench.probes.chase import Chase
from flyviz.bench.results.study import Provenance
from flyviz.bench.runner import stopping
from flyviz.simulation.timing.model import Model


class ModelDevice:
    provenance: Provenance = "modelled"
    free_bytes = 1 << 40
    wall_clock_khz = WALL_CLOCK_KHZ
    most_lines = 4096  # the model takes a load's level from the buffer's size, so the rest need no visit
    is_noisy = False

    def __init__(self, model: Model, cancel: threading.Event | None = None) -> None:
        self.model, self.gpu, self._cancel = model, model.gpu, cancel
        self.versions: dict[str, str] = {}
        cited = {name: parameter._asdict() for name, parameter in model.parameters.items()}
        self.about: dict[str, Any] = {"name": model.name, "arch": model.gpu.name, "model": cited}

    def warm_hops(self, lines: int) -> int:
        return 1

    def prepare(self, code: str, chase: Chase) -> dict[str, Any]:
        return {}

    def run(self, launch: Launch) -> NDArray[np.uint32]:
        return stopping.unless_cancelled(self._cancel, lambda: self._simulate(launch))

    def _simulate(self, launch: Launch) -> NDArray[np.uint32]:
        buffer = Buffer(1 << 40, launch.chase.bytes, launch.chase.words())
        out = Buffer(2 << 40, 4 * launch.out_words, {4 * n: word for n, word in enumerate(launch.cursors)})
        arguments = zip(kernels.ARGUMENTS, (buffer.base, out.base, launch.rounds, launch.warm_hops), strict=True)
        Machine(self.model, launch.code, [buffer, out], launch.lanes).run(dict(arguments))
        return np.array([out.words.get(4 * n, 0) for n in range(launch.out_words)], np.uint32)

    def release(self, chase: Chase) -> None:
        pass

    def close(self) -> None:
        pass
