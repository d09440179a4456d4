"""Curves of latency against size with the shapes that real GPUs give, from planted caches."""

import math
from typing import NamedTuple

import numpy as np

from flyviz.bench.results.study import Study

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
DEFAULT = sorted(size << shift for shift in range(19) for size in (4 * KIB, 6 * KIB) if size << shift <= GIB)
DENSE = [round(KIB * 1.045**step) for step in range(331)]
DOUBLINGS = [4 * KIB << shift for shift in range(19)]


class Gpu(NamedTuple):
    name: str
    arch: str
    sizes: dict[str, int]  # from AMD's specifications
    cycles: tuple[int, ...]  # planted, for each cache and then DRAM

    @property
    def latencies(self):
        return dict(zip([*self.sizes, "DRAM"], self.cycles, strict=True))


MI210 = Gpu("AMD Instinct MI210", "gfx90a", {"L1": 16 * KIB, "L2": 8 * MIB}, (131, 243, 570))
MI300X = Gpu("AMD Instinct MI300X", "gfx942", {"L1": 32 * KIB, "L2": 4 * MIB, "L3": 256 * MIB}, (109, 221, 470, 905))
MI350P = Gpu("AMD Instinct MI350P", "gfx950", {"L1": 32 * KIB, "L2": 4 * MIB, "L3": 128 * MIB}, (105, 231, 430, 770))
RX6900 = Gpu(
    "AMD Radeon RX 6900 XT",
    "gfx1030",
    {"L0": 16 * KIB, "L1": 128 * KIB, "L2": 4 * MIB, "L3": 128 * MIB},
    (70, 119, 230, 410, 720),
)
RX7600 = Gpu(
    "AMD Radeon RX 7600",
    "gfx1102",
    {"L0": 32 * KIB, "L1": 256 * KIB, "L2": 2 * MIB, "L3": 32 * MIB},
    (80, 130, 215, 380, 660),
)
APU = Gpu("AMD Radeon Graphics", "gfx1103", {"L0": 32 * KIB, "L1": 256 * KIB, "L2": 2 * MIB}, (80, 130, 215, 690))
RX9070 = Gpu("AMD Radeon RX 9070 XT", "gfx1201", {"L0": 32 * KIB, "L2": 8 * MIB, "L3": 64 * MIB}, (90, 210, 390, 700))
GPUS = (MI210, MI300X, MI350P, RX6900, RX7600, APU, RX9070)

# The share of loads that miss a cache, by the buffer's size over the cache's.
RAMPS = {
    "sharp": lambda fill: float(fill > 1),
    "early": lambda fill: float(np.clip(math.log2(fill / 0.6) / 1.2, 0, 1)),  # a hashed cache, like the MI210's L2
    "late": lambda fill: float(np.clip(math.log2(fill) / 1.3, 0, 1)),  # like the MI100's
}


def latency(gpu, size, ramp="sharp", tlb=0.0, reach=64 * MIB):
    steps = zip(gpu.sizes.values(), gpu.cycles, gpu.cycles[1:], strict=False)
    cycles = gpu.cycles[0] + sum(RAMPS[ramp](size / held) * (miss - hit) for held, hit, miss in steps)
    return cycles + tlb * max(1 - reach / size, 0)


def study_of(gpu, points, **device):
    rows = [{"bytes": size, "median": cycles, "p5": cycles, "p95": cycles} for size, cycles in points]
    return Study(
        name="working_set",
        provenance="measured",
        device={"name": gpu.name, "arch": gpu.arch, **device},
        versions={},
        created="2026-01-01T00:00:00+00:00",
        seed=0,
        parameters={"bytes": [row["bytes"] for row in rows]},
        rows=rows,
        samples=[[row["median"]] for row in rows],
        kernels=[""] * len(rows),
        complete=True,
    )


def curve(gpu, sizes=DEFAULT, seed=0, noise=0.0, strays=0.0, **shape):
    """A measured study. `strays` is the share of its points that something disturbed."""
    chance = np.random.default_rng(seed)
    cycles = np.array([latency(gpu, size, **shape) for size in sizes]) * chance.normal(1, noise, len(sizes))
    disturbed = chance.choice(len(sizes), round(strays * len(sizes)), replace=False)
    cycles[disturbed] *= chance.choice([0.6, 1.4, 2, 5], len(disturbed))
    return study_of(gpu, zip(sizes, cycles.tolist(), strict=True))
