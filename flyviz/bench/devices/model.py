"""The model device: the machine of `machine.py`, with parameters that are each cited or marked as assumed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flyviz.bench import kernels, published
from flyviz.bench.devices.device import Launch
from flyviz.bench.devices.machine import LEVELS, WALL_CLOCK_KHZ, Allocation, Machine
from flyviz.bench.dialects import dialect
from flyviz.bench.study import Provenance, Study
from flyviz.findings import FlyvizError, listed, unknown_name
from flyviz.targets import GENERATIONS, Target, target

# In cycles, but for the last two. A copy costs `copy` more than a load, and a tensor copy `tensor` more than an L2 hit.
_ASSUMED = {
    **{
        "L1": 100,
        "L2": 250,
        "L3": 450,
        "DRAM": 800,
        "LDS": 50,
        "scalar": 50,
        "store": 250,
        "copy": 20,
        "tensor": 100,
    },
    **{"return gap": 16, "LDS pass": 2, "LDS banks": 32, "MHz": 2000},
}


class Parameter(NamedTuple):
    value: float
    source: str | None = None  # None where it is assumed


@dataclass(frozen=True)
class Model:
    name: str
    gpu: Target
    parameters: Mapping[str, Parameter]

    @staticmethod
    def of(arch: str | Target) -> "Model":
        """The model of a target's generation, by its typical product."""
        gpu = target(arch)
        dialect(gpu)
        if gpu.hardware.caches is None:
            raise FlyvizError(f"There is no model of {gpu}: the sizes of its caches are unknown.")
        product, sizes, source = gpu.hardware.caches
        known = {name: Parameter(value) for name, value in _ASSUMED.items() if name != "L3" or len(sizes) > 2}
        known["issue"] = Parameter(4 if gpu.wave_size == 64 else 1)
        known |= {f"{level} bytes": Parameter(size, source) for level, size in zip(LEVELS, sizes, strict=False)}
        for figure in reversed(published.FIGURES):  # the first source wins: its method is the studies' own
            if figure.arch == GENERATIONS[gpu.generation].name:
                known[figure.level] = Parameter(figure.cycles, figure.source)
        return Model(f"model of {product}", gpu, known)

    @staticmethod
    def having(name: str, arch: str | Target, parameters: Mapping[str, tuple[float, str | None]]) -> "Model":
        """A model from all its parameters, each as its value and its source."""
        return Model(name, target(arch), {key: Parameter(*parameter) for key, parameter in parameters.items()})

    @staticmethod
    def from_study(*studies: Study) -> "Model":
        """A model with the levels of a working_set study, and the LDS, scalar and store times of a counters study."""
        if not studies or not all(isinstance(s, Study) and s.name in ("working_set", "counters") for s in studies):
            raise FlyvizError("A model is built from a working_set Study, a counters Study or both; see load_study.")
        if len({target(study.device["arch"]) for study in studies}) > 1:
            raise FlyvizError("These studies come from different GPUs, and a model is of one.")
        base = Model.of(studies[0].device["arch"])
        known = dict(base.parameters)
        for study in studies:
            source = (
                f"measured on {study.device['name']}, {study.created[:10]}" if study.provenance == "measured" else None
            )
            if study.name == "counters":
                names = {"LDS": "LDS", "scalar load": "scalar", "store": "store"}
                known |= {
                    names[r["operation"]]: Parameter(r["median"], source)
                    for r in study.rows
                    if r.get("operation") in names
                }
                continue
            found = [level.name for level in study.levels]
            if len(found) < 2 or found != [*LEVELS[: len(found) - 1], "DRAM"]:
                raise FlyvizError(
                    f"A model needs every level from L1 to DRAM, and the study found {listed(found) or 'none'}. "
                    "Use the default sweep of sizes."
                )
            known = {name: each for name, each in known.items() if not name.endswith(" bytes")}
            *caches, last = study.levels
            for name, level in zip(LEVELS, caches, strict=False):
                known |= {
                    name: Parameter(level.cycles, source),
                    f"{name} bytes": Parameter(level.last_bytes, source),
                }
            known["DRAM"] = Parameter(last.cycles, source)
        return Model(f"model of {studies[0].device['name'].removeprefix('model of ')}", base.gpu, known)

    def assuming(self, values: Mapping[str, float]) -> "Model":
        """This model with some parameters changed, to ask what would happen."""
        for name, value in values.items():
            if name not in self.parameters:
                raise unknown_name("model parameter", name, self.parameters)
            if not isinstance(value, int | float) or not 1 <= value < 1 << 40:
                raise FlyvizError(f"{name} must be a number from 1 up, not {value!r}.")
        return Model(
            self.name, self.gpu, {**self.parameters, **{name: Parameter(value) for name, value in values.items()}}
        )

    def machine(self, memory: list[Allocation], lanes: int) -> Machine:
        return Machine(self.gpu, {name: each.value for name, each in self.parameters.items()}, memory, lanes)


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
        machine = self.model.machine([out, buffer], launch.lanes)
        for register, value in zip(
            kernels.ARGUMENTS, (buffer.base, out.base, launch.rounds, launch.warm_hops), strict=True
        ):
            machine.set(register, value)
        machine.run(launch.code)
        return np.array([out.words.get(4 * n, 0) for n in range(launch.out_words)], np.uint32)

    def close(self) -> None:
        pass
