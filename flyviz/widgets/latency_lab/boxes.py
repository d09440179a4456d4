"""What the sweeps' boxes hold, and what is wrong with it."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from flyviz.bench.experiments import sequences, studies
from flyviz.bench.experiments.sweeps import SweepError, sweep_from, sweep_text
from flyviz.bench.probes.instruction_sets import SUPPORTED
from flyviz.findings import Finding, FlyvizError
from flyviz.targets import GENERATIONS, Target

MODELLED_GPUS = tuple(gpu for generation, gpu in GENERATIONS.items() if generation in SUPPORTED)


class Verdict(NamedTuple):
    fault: FlyvizError | None = None
    warning: Finding | None = None

    @property
    def parameter(self) -> str:
        """The box at fault; '' where it is no single one."""
        return self.fault.parameter if isinstance(self.fault, SweepError) else ""


@cache
def defaults(study: str, gpu: Target | None) -> dict[str, str]:
    """Until the GPU is known, a default that depends on it is ''."""
    if study not in studies.EXPERIMENTS:
        return {}
    if gpu and gpu.generation in SUPPORTED:
        return {name: sweep_text(name, values) for name, values in studies.EXPERIMENTS[study].sweeps(gpu).items()}
    first, *others = (defaults(study, other) for other in MODELLED_GPUS)
    return {name: text if all(other[name] == text for other in others) else "" for name, text in first.items()}


def sweeps_of(study: str, gpu: Target | None, typed: Mapping[str, str]) -> dict[str, Any]:
    """Those that differ from their defaults. An empty box stands for its default, but empty code for nothing."""
    usual = defaults(study, gpu)
    given = {name: text for name, text in typed.items() if name == "code" or text.strip()}
    return {name: sweep_from(name, text) for name, text in given.items() if not text or text != usual.get(name)}


@lru_cache(maxsize=8)
def _verdict(study: str, gpu: Target, typed: tuple[tuple[str, str], ...]) -> Verdict:
    try:
        sweeps = sweeps_of(study, gpu, dict(typed))
        if sweeps:
            studies.points(study, gpu, sweeps)
    except FlyvizError as fault:
        return Verdict(fault)
    return Verdict(warning=sequences.never_waited_for(sweeps["code"][0], gpu) if "code" in sweeps else None)


def verdict(study: str, gpu: Target | None, typed: Mapping[str, str]) -> Verdict:
    """With the GPU unknown, only a run can tell."""
    return _verdict(study, gpu, tuple(typed.items())) if gpu else Verdict()
