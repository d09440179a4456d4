"""A timing model's parameters, each cited or marked as assumed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

from flyviz.findings import FlyvizError, listed, unknown_name
from flyviz.generations import CDNA4, GFX125, RDNA2, RDNA3, RDNA4, Lds
from flyviz.simulation.timing import products, published
from flyviz.simulation.timing.products import LEVELS, Product
from flyviz.targets import Target, target

_MOST_BANKS = 1024

# In cycles, unless the name says otherwise.
_ASSUMED = {
    "L0": 100,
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
    RDNA3: {"L1": 160, "f64 slots": 32, "WMMA": 32},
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

    @property
    def caches(self) -> dict[str, float]:
        """Each one's bytes, nearest first."""
        return {level: self.values[f"{level} bytes"] for level in LEVELS if f"{level} bytes" in self.values}

    @property
    def lds(self) -> Lds:
        assert self.gpu.hardware.lds
        return self.gpu.hardware.lds.with_banks(int(self.values["LDS banks"]))

    @staticmethod
    def of(arch: str | Target) -> "Model":
        """The model of a product, or of the one that stands for a chip."""
        gpu = target(arch)
        return _model_of_one(gpu, products.named(str(arch), products.of_arch(gpu.name)))

    @staticmethod
    def having(name: str, arch: str | Target, parameters: Mapping[str, tuple[float, str | None]]) -> "Model":
        """A model from its parameters, each as its value and its source. Those left out are its chip's."""
        given = {key: Parameter(*parameter) for key, parameter in parameters.items()}
        usual = Model.of(arch)
        if sized := [level for level in LEVELS if f"{level} bytes" in given]:
            usual = usual.with_only(sized)
        return Model(name, usual.gpu, {**usual.parameters, **given})

    @staticmethod
    def from_study(*studies: Measurements) -> "Model":
        """A model with what one GPU's working_set, counters, wait_depth and lds_conflicts studies measured."""
        if not studies or not all(isinstance(study, Measurements) for study in studies):
            raise FlyvizError("A model is built from one Study or more; see load_study.")
        device = studies[0].device
        gpus = {target(study.device["arch"]) for study in studies}
        possible = [{product.name for product in products.candidates(study.device)} for study in studies]
        if len(gpus) > 1 or (all(possible) and not set.intersection(*possible)):
            raise FlyvizError("These studies come from different GPUs, and a model is of one.")
        model = _model_of_one(gpus.pop(), products.candidates(device))
        model = replace(model, name=f"model of {device['name'].removeprefix('model of ')}")
        # A copy's time counts from a level, so the levels come first.
        for study in sorted(studies, key=lambda study: study.name != "working_set"):
            model = study.calibrate(model)
        return model

    def assuming(self, values: Mapping[str, float]) -> "Model":
        """This model with some parameters changed, to ask what would happen."""
        for name, value in values.items():
            if name not in self.parameters:
                if str(name).removesuffix(" bytes") in LEVELS:
                    raise FlyvizError(f"The {self.name} has no {name}: its caches are {listed(self.caches)}.")
                raise unknown_name("model parameter", name, self.parameters)
            if not isinstance(value, int | float) or not 1 <= value < 1 << 40:
                raise FlyvizError(f"{name} must be a number from 1 up, not {value!r}.")
            if name == "LDS banks" and (value % 1 or value > _MOST_BANKS):
                raise FlyvizError(f"{name} must be a whole number up to {_MOST_BANKS:,}, not {value!r}.")
        changed = {name: Parameter(value) for name, value in values.items()}
        return replace(self, parameters={**self.parameters, **changed})

    def with_only(self, levels: Collection[str]) -> "Model":
        """This model without its other caches. An estimate needs L2's latency, which therefore stays."""
        absent = {name for level in LEVELS if level not in levels for name in (level, f"{level} bytes")} - {"L2"}
        return replace(self, parameters={name: self.parameters[name] for name in self.parameters if name not in absent})


def _cited_latencies(gpu: Target, product: Product) -> dict[str, Parameter]:
    """The product's own, and where it has none those of another of its generation."""
    figures = [figure for figure in published.FIGURES if target(figure.arch).generation is gpu.generation]
    latencies: dict[str, Parameter] = {}
    for figure in sorted(figures, key=lambda figure: figure.product != product.name):
        source = figure.source
        if figure.product != product.name:
            source = source.replace(" (", f" on the {figure.product} (", 1)
        latencies.setdefault(figure.level, Parameter(figure.cycles, source))
    return latencies


def _model_of(gpu: Target, product: Product) -> Model:
    assert gpu.hardware.lds
    assumed = _ASSUMED | _ASSUMED_OF.get(gpu.generation, {})
    assumed["issue"] = 4 if gpu.wave_size == 64 else 1
    parameters = {name: Parameter(value) for name, value in assumed.items()} | _cited_latencies(gpu, product)
    parameters["LDS banks"] = Parameter(gpu.hardware.lds.banks)
    source = product.source if product.arch == gpu.name else None
    parameters |= {f"{level} bytes": Parameter(size, source) for level, size in product.caches.items()}
    return Model(f"model of {product.name}", gpu, parameters).with_only(product.caches)


def _model_of_one(gpu: Target, candidates: Sequence[Product]) -> Model:
    """Of the first of these, or else of the chip's typical product. A size on which they differ is assumed."""
    if not candidates:
        if (model := default_model(gpu)) is None:
            raise FlyvizError(f"There is no model of {gpu}: the sizes of its caches are unknown.")
        return model
    first, *others = candidates
    in_doubt = {
        f"{level} bytes": size
        for level, size in first.caches.items()
        if any(other.caches[level] != size for other in others)
    }
    return _model_of(gpu, first).assuming(in_doubt)


@cache
def default_model(gpu: Target) -> Model | None:
    product = products.typical(gpu)
    if product is None or gpu.hardware.lds is None:
        return None
    return _model_of(gpu, product)
