"""A timing model's parameters, each cited or marked as assumed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

from flyviz.findings import FlyvizError, unknown_name
from flyviz.generations import CDNA4, GFX125, RDNA2, RDNA3, RDNA4
from flyviz.simulation.timing import published
from flyviz.targets import GENERATIONS, Target, target

LEVELS = ("L1", "L2", "L3")

# In cycles, unless the name says otherwise.
_ASSUMED = {
    "L1": 100,
    "L2": 250,
    "L3": 450,
    "DRAM": 800,
    "LDS": 50,
    "scalar": 50,
    "store": 250,
    "copy": 20,  # more than a load
    "tensor": 100,  # more than a load
    "return gap": 16,  # between two of a wave's loads
    "bytes a cycle": 64,  # between memory and a compute unit
    "memory backlog": 512,  # of transfers, past which the next waits to issue
    "LDS pass": 1,
    "LDS backlog": 64,
    "transcendental slots": 4,
    "f64 slots": 1,
    "MHz": 2000,
}
_ASSUMED_OF = {
    CDNA4: {"transcendental slots": 2},
    RDNA2: {"f64 slots": 16},
    RDNA3: {"f64 slots": 32, "WMMA": 32},
    RDNA4: {"f64 slots": 32, "WMMA": 16},
    GFX125: {"transcendental slots": 2, "f64 slots": 32},
}


@runtime_checkable
class Measurements(Protocol):
    """What a model reads of a Study."""

    @property
    def name(self) -> str: ...
    @property
    def device(self) -> Mapping[str, Any]: ...
    def calibrate(self, model: "Model") -> "Model": ...


class Parameter(NamedTuple):
    value: float
    source: str | None = None  # None where it is assumed


@dataclass(frozen=True)
class Model:
    name: str
    gpu: Target
    parameters: Mapping[str, Parameter]

    @cached_property
    def values(self) -> Mapping[str, float]:
        return {name: parameter.value for name, parameter in self.parameters.items()}

    @staticmethod
    def of(arch: str | Target) -> "Model":
        """The model of a target's generation, by its typical product."""
        gpu = target(arch)
        if (model := default_model(gpu)) is None:
            raise FlyvizError(f"There is no model of {gpu}: the sizes of its caches are unknown.")
        return model

    @staticmethod
    def having(name: str, arch: str | Target, parameters: Mapping[str, tuple[float, str | None]]) -> "Model":
        """A model from its parameters, each as its value and its source. Those left out are its generation's."""
        given = {key: Parameter(*parameter) for key, parameter in parameters.items()}
        usual = Model.of(arch).parameters
        return Model(name, target(arch), {key: usual[key] for key in usual if not key.endswith(" bytes")} | given)

    @staticmethod
    def from_study(*studies: Measurements) -> "Model":
        """A model with what one GPU's working_set, counters, wait_depth and lds_conflicts studies measured."""
        if not studies or not all(isinstance(study, Measurements) for study in studies):
            raise FlyvizError("A model is built from one Study or more; see load_study.")
        if len({target(study.device["arch"]) for study in studies}) > 1:
            raise FlyvizError("These studies come from different GPUs, and a model is of one.")
        device = studies[0].device
        model = replace(Model.of(device["arch"]), name=f"model of {device['name'].removeprefix('model of ')}")
        for study in sorted(
            studies, key=lambda study: study.name != "working_set"
        ):  # a copy's time counts from a level
            model = study.calibrate(model)
        return model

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


@cache
def default_model(gpu: Target) -> Model | None:
    hardware = gpu.hardware
    if hardware.caches is None or hardware.lds is None:
        return None
    product, sizes, source = hardware.caches
    assumed = _ASSUMED | _ASSUMED_OF.get(gpu.generation, {})
    assumed |= {"issue": 4 if gpu.wave_size == 64 else 1, "LDS banks": hardware.lds.reads[4].banks}
    known = {name: Parameter(value) for name, value in assumed.items() if name != "L3" or len(sizes) > 2}
    known |= {f"{level} bytes": Parameter(size, source) for level, size in zip(LEVELS, sizes, strict=False)}
    for figure in reversed(published.FIGURES):  # the first source wins
        if figure.arch == GENERATIONS[gpu.generation].name:
            known[figure.level] = Parameter(figure.cycles, figure.source)
    return Model(f"model of {product}", gpu, known)
