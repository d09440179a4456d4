"""The parameters of a model that each study measures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Any

from flyviz.bench.devices.machine import Machine
from flyviz.bench.experiments import studies
from flyviz.bench.probes import kernels
from flyviz.bench.results import levels
from flyviz.findings import FlyvizError, listed
from flyviz.simulation.timing.model import Model, Parameter

Rows = Sequence[Mapping[str, Any]]
Parameters = dict[str, Parameter]

_LATENCIES = {"LDS": "LDS", "scalar load": "scalar", "store": "store"}  # by the operation of a counters study
_COPIES = ("copy to LDS", "async copy")
_LEAST_STALL = 0.05  # of the longest: one that is less is noise


def _named_levels(rows: Rows, caches: Sequence[levels.Cache]) -> dict[str, levels.Level]:
    return {level.name: level for level in levels.named_plateaus(rows, caches) if level.is_named}


def _confirmed_caches(model: Model, rows: Rows, name: str) -> list[levels.Cache]:
    """Where a GPU's caches are unknown, the model's will do if the curve shows every one, and then DRAM."""
    caches = [levels.Cache(level, size, size) for level, size in model.caches.items()]
    if list(_named_levels(rows, caches)) != [*model.caches, "DRAM"]:
        sizes = listed(f"`{level} bytes`" for level in model.caches)
        raise FlyvizError(
            f"The caches of {name} are unknown, and its curve does not show each of the model's and then DRAM. "
            f"Sweep the default sizes, and pass study.calibrate a model that assumes the right {sizes}."
        )
    return caches


def _from_working_set(model: Model, rows: Rows, source: str | None, device: Mapping[str, Any]) -> Model:
    """Levels that the sweep does not show stay as they were."""
    caches = levels.caches_of(device) or _confirmed_caches(model, rows, device["name"])
    if not (named := _named_levels(rows, caches)):
        raise FlyvizError(
            f"A model needs a plateau that fits DRAM or a cache of {device['name']}, and the study has none. "
            "Use the default sweep of sizes."
        )
    model = model.with_only([cache.name for cache in caches])
    parameters = dict(model.parameters) | {name: Parameter(level.cycles, source) for name, level in named.items()}
    for cache in caches:
        if level := named.get(cache.name):
            size = min(max(level.last_bytes, cache.least_bytes), cache.most_bytes)
            if size != model.caches.get(cache.name):
                parameters[f"{cache.name} bytes"] = Parameter(size, cache.source)
    return replace(model, parameters=parameters)


def _from_counters(model: Model, rows: Rows, source: str | None) -> Parameters:
    cycles = {row.get("operation"): row["median"] for row in rows}
    parameters = {
        name: Parameter(cycles[operation], source) for operation, name in _LATENCIES.items() if operation in cycles
    }

    def beyond(level: str, latency: float) -> Parameter:
        return Parameter(latency - model.values[level], source and f"{source}, less the model's {level}")

    for operation in cycles.keys() & _COPIES:
        if "vector load" in cycles:
            parameters["copy"] = Parameter(cycles[operation] - cycles["vector load"], source)
        else:
            parameters["copy"] = beyond(next(iter(model.caches), "L2"), cycles[operation])
    if "tensor copy" in cycles:
        transfer = studies.TILE_BYTES / model.values["bytes a cycle"]
        parameters["tensor"] = beyond("L2", cycles["tensor copy"] - transfer)
    return parameters


def _slope(curves: Iterable[Mapping[float, float]], advice: str) -> float:
    """The median over neighbouring points, which neither a curve's height nor a stray point moves."""
    slopes = [
        (curve[right] - curve[left]) / (right - left) for curve in curves for left, right in pairwise(sorted(curve))
    ]
    if not slopes or median(slopes) <= 0:
        raise FlyvizError(f"A model needs {advice}. Use the default sweeps.")
    return median(slopes)


def _from_wait_depth(model: Model, rows: Rows, source: str | None) -> Parameters:
    """Each further load that a wait retires adds one gap."""
    least = _LEAST_STALL * max(row["median"] for row in rows)
    curves: dict[object, dict[float, float]] = {}
    for row in rows:
        if row["count"] < row["loads"] and row["median"] > least:
            curves.setdefault((row["loads"], row["bytes"]), {})[row["loads"] - row["count"]] = row["median"]
    gap = _slope(curves.values(), "a wait_depth study whose stall falls from one count to another")
    return {"return gap": Parameter(gap, source)}


def _from_lds_conflicts(model: Model, rows: Rows, source: str | None) -> Parameters:
    """Where a pass takes one cycle, the model's own times count the passes."""
    counting = model.assuming({"LDS pass": 1})
    curves: dict[object, dict[float, float]] = {}
    for row in rows:
        probe = studies.experiment("lds_conflicts").probe(model.gpu, stride=row["stride"], width=row["width"])
        code = "\n".join([kernels.lane_addresses(probe), *probe.timed])
        passes = Machine(counting, code, [], model.gpu.wave_size).run({})
        curves.setdefault(row["width"], {})[passes] = row["median"]
    cycles = _slope(curves.values(), "an lds_conflicts study whose time rises with the conflicts")
    return {"LDS pass": Parameter(cycles, source)}


_READERS: dict[str, Callable[[Model, Rows, str | None], Parameters]] = {
    "counters": _from_counters,
    "wait_depth": _from_wait_depth,
    "lds_conflicts": _from_lds_conflicts,
}


def calibrated(model: Model, study: str, rows: Rows, source: str | None, device: Mapping[str, Any]) -> Model:
    """`source` is None for a study that was itself modelled."""
    if study not in (useful := ["working_set", *_READERS]):
        raise FlyvizError(f"A {study} study sets no parameter of a model. These do: {listed(useful)}.")
    for name, (default, *_) in studies.experiment(study).sweeps(model.gpu).items():
        if not all(isinstance(row.get(name), type(default)) for row in rows):
            raise FlyvizError(f"This {study} study is damaged: a row lacks its `{name}`.")
    if study == "working_set":
        return _from_working_set(model, rows, source, device)
    return replace(model, parameters={**model.parameters, **_READERS[study](model, rows, source)})
