"""Modelled costs, as a report holds them. All are in cycles, and none is a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Load:
    """A load or a copy, on average over its executions."""

    line: int
    text: str
    latency: int
    hidden: int  # the part of it that has passed when its wait is reached
    wait: int  # the line of the wait that most often retires it
    place: int = field(repr=False)


@dataclass(frozen=True)
class RegionCost:
    """Of one trip of a loop, or of a whole kernel."""

    cycles: int
    trips: int  # in the modelled run
    waiting: int  # of those cycles, at waits
    at_barriers: int
    matrix_busy: float  # the share of them in which the SIMD's matrix pipe works, for any of the workgroup's waves
    mix: Mapping[str, int]  # instructions, by unit
