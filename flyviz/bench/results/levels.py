"""Names a working-set sweep's plateaus by the GPU's known caches.

A level serves the buffers that are too large for the cache before it and fit its own. A plateau has its name if it lies
among those sizes and lasts until near their end. Nothing is named by counting plateaus.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import inf, sqrt
from typing import Any, NamedTuple

from flyviz.bench.results.plateaus import LEAST_STEP, Curve, Plateau, Point
from flyviz.simulation.timing import products

Rows = Sequence[Mapping[str, Any]]

# On gpu-benches' curves a step starts between 0.6 and 1.1 times a cache's size, and is over by 3 times. Each cache adds
# 60% or more, and missing the TLB, from 64 MiB on, up to 20%.
_SLACK = 2  # how far from a cache's size its plateau may end
_PAST_THE_RAMP = 4
_STEP_WITHIN_A_LEVEL = 1.25
_TLB_STEP = 1.5
_LEAST_TLB_REACH = 2 << 20  # one page of a GPU's own memory


@dataclass(frozen=True)
class Level:
    """A plateau of a working-set sweep. One that fits no cache is called "plateau N"."""

    name: str
    first_bytes: int
    last_bytes: int
    cycles: float
    is_named: bool = True


class Cache(NamedTuple):
    """Its size is a range where the device may be one of several products."""

    name: str
    least_bytes: float
    most_bytes: float
    source: str | None = None


class _Span(NamedTuple):
    """The buffers that a level serves: those too large for the `nearer` cache, that fit its `own`."""

    nearer: Cache
    own: Cache

    def holds(self, plateau: Plateau) -> bool:
        low, high = self.nearer.least_bytes, self.own.most_bytes
        middle = sqrt(plateau.first_bytes * plateau.last_bytes)
        return low < middle <= high and plateau.first_bytes > low / _SLACK and plateau.last_bytes < high * _SLACK

    def surely_serves(self, size: float) -> bool:
        return self.nearer.most_bytes * _PAST_THE_RAMP <= size <= self.own.least_bytes / _SLACK


def _caches_of_model(device: Mapping[str, Any]) -> list[Cache]:
    caches = []
    for level in products.LEVELS:
        if size := device["model"].get(f"{level} bytes"):
            caches.append(Cache(level, size["value"], size["value"], size["source"]))
    gpu = products.gpu_of(device)
    product = products.typical(gpu) if gpu else None
    if caches and caches[0].name == "L1" and product and "L0" in product.caches:
        caches[0] = caches[0]._replace(name="L0")  # files from version 0.1 have RDNA's L0 under the name L1
    return caches


def caches_of(device: Mapping[str, Any]) -> list[Cache]:
    """Those of a study's device, nearest first; none where they are unknown."""
    if device.get("model"):
        return _caches_of_model(device)
    candidates = products.candidates(device)
    caches = []
    for level in candidates[0].caches if candidates else ():
        sizes = {product.caches[level] for product in candidates}
        source = candidates[0].source if len(sizes) == 1 else None
        caches.append(Cache(level, min(sizes), max(sizes), source))
    return caches


def _spans(caches: Sequence[Cache]) -> Iterator[_Span]:
    nearer = Cache("", 0, 0)
    for cache in [*caches, Cache("DRAM", inf, inf)] if caches else ():
        if cache.least_bytes > nearer.most_bytes:  # a model may have a cache that is too small ever to serve
            yield _Span(nearer, cache)
            nearer = cache


def _is_same_level(plateau: Plateau, size: int, cycles: float) -> bool:
    """Whether a later latency is no further above a plateau than a level's own steps are."""
    step = _TLB_STEP if size > _LEAST_TLB_REACH else _STEP_WITHIN_A_LEVEL
    return cycles <= step * plateau.cycles


def _with_steps_joined(plateaus: Sequence[Plateau]) -> list[Plateau]:
    """Of those within one level's sizes."""
    joined: list[Plateau] = []
    for plateau in plateaus:
        if joined and _is_same_level(joined[-1], plateau.first_bytes, plateau.cycles):
            joined[-1] = joined[-1].joined(plateau)
        else:
            joined.append(plateau)
    return joined


def _own_plateau(plateaus: Sequence[Plateau], span: _Span) -> Plateau | None:
    """Of several, the one that ends as the cache fills. What starts only then is a ledge on the ramp."""
    before_the_ramp = [plateau for plateau in plateaus if plateau.first_bytes <= span.own.least_bytes / _SLACK]
    if before_the_ramp:
        return before_the_ramp[-1]
    return plateaus[0] if plateaus else None


def _lasts(plateau: Plateau, span: _Span, curve: Curve) -> bool:
    """If the curve steps up long before the cache is full, this plateau is something else."""
    later = [point for point in curve.fit if point.bytes > plateau.last_bytes and span.surely_serves(point.bytes)]
    return span.own.name == "DRAM" or all(_is_same_level(plateau, *point) for point in later)


def _with_its_tail(plateau: Plateau, span: _Span, curve: Curve, plateaus: Sequence[Plateau]) -> Plateau:
    """TLB misses lift a level's last points off its plateau."""
    next_plateau = min((other.first_bytes for other in plateaus if other.first_bytes > plateau.last_bytes), default=inf)
    later = (point for point in curve.points if plateau.last_bytes < point.bytes < next_plateau)
    limit = LEAST_STEP * plateau.cycles
    tail = takewhile(lambda point: point.bytes <= span.own.most_bytes and point.cycles <= limit, later)
    return plateau.joined(Plateau(tuple(tail)))


def _lone_point(span: _Span, curve: Curve, plateaus: Sequence[Plateau]) -> list[Plateau]:
    """A sparse sweep may have one point for a level. It counts if no ramp reaches it, and it differs from the rest."""
    points = [point for point in curve.points if span.nearer.most_bytes * _SLACK < point.bytes <= span.own.most_bytes]
    if len(points) != 1 or not span.surely_serves(points[0].bytes):
        return []
    if any(plateau.first_bytes <= points[0].bytes <= plateau.last_bytes for plateau in plateaus):
        return []
    size, cycles = points[0]
    below = [point.cycles for point in curve.fit if point.bytes <= span.nearer.least_bytes / _SLACK]
    above = [point.cycles for point in curve.fit if point.bytes >= span.own.most_bytes * _PAST_THE_RAMP]
    if max(below, default=0) * LEAST_STEP <= cycles <= min(above, default=inf) / LEAST_STEP:
        return [Plateau((Point(size, cycles),))]
    return []


def named_plateaus(rows: Rows, caches: Sequence[Cache]) -> tuple[Level, ...]:
    curve = Curve(Point(row["bytes"], row["median"]) for row in rows)
    plateaus = curve.plateaus()
    names: dict[Plateau, str | None] = dict.fromkeys(plateaus)
    for span in _spans(caches):
        inside = [plateau for plateau in plateaus if plateau in names and span.holds(plateau)]
        for plateau in inside:
            del names[plateau]
        joined = _with_steps_joined(inside) or _lone_point(span, curve, plateaus)
        if (own := _own_plateau(joined, span)) and _lasts(own, span, curve):
            joined.remove(own)
            names[_with_its_tail(own, span, curve, plateaus)] = span.own.name
        names |= dict.fromkeys(joined)
    return tuple(
        Level(name or f"plateau {number}", plateau.first_bytes, plateau.last_bytes, plateau.cycles, name is not None)
        for number, (plateau, name) in enumerate(sorted(names.items()), 1)
    )


def levels_of(rows: Rows, device: Mapping[str, Any]) -> tuple[Level, ...]:
    return named_plateaus(rows, caches_of(device))
