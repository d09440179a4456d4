"""Load latencies that others have published, in cycles. The methods differ, so each figure keeps its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flyviz.simulation.timing import products

MT4G = "caps-tum/mt4g (s_memtime round each load, nothing subtracted)"
MT4G_BYPASSING = "caps-tum/mt4g (s_memtime round a flat load that bypasses the nearer caches, nothing subtracted)"
GPU_BENCHES = "RRZE-HPC/gpu-benches (one thread's kernel time over its hops, median)"


class Figure(NamedTuple):
    product: str
    arch: str
    level: str  # a cache's name in products.py, "DRAM", "LDS" or "scalar"
    cycles: int
    source: str


# A model takes the first figure that it finds. The studies chase with plain loads, so a bypassing load comes last: to
# the MI300X's L2 it takes 35% longer.
_ROWS = (
    ("MI100", "gfx908", MT4G, {"L1": 136, "LDS": 48, "scalar": 48}),
    ("MI210", "gfx90a", MT4G, {"L1": 124, "LDS": 48, "scalar": 48}),
    ("MI300X", "gfx942", MT4G, {"L1": 116, "LDS": 52, "scalar": 48}),
    ("MI350P", "gfx950", MT4G, {"L1": 112, "LDS": 48, "scalar": 48}),
    ("MI100", "gfx908", GPU_BENCHES, {"L1": 133, "L2": 266, "DRAM": 634}),
    ("MI210", "gfx90a", GPU_BENCHES, {"L1": 125, "L2": 254, "DRAM": 687}),
    ("MI300X", "gfx942", GPU_BENCHES, {"L1": 120, "L2": 213, "L3": 456, "DRAM": 880}),
    ("MI300A", "gfx942", GPU_BENCHES, {"L1": 116, "L2": 213, "L3": 449, "DRAM": 816}),
    ("RX 6900 XT", "gfx1030", GPU_BENCHES, {"L0": 73, "L1": 124, "L2": 222, "L3": 423}),
    ("MI100", "gfx908", MT4G_BYPASSING, {"L2": 336, "DRAM": 664}),
    ("MI210", "gfx90a", MT4G_BYPASSING, {"L2": 292, "DRAM": 684}),
    ("MI300X", "gfx942", MT4G_BYPASSING, {"L2": 288, "DRAM": 876}),
    ("MI350P", "gfx950", MT4G_BYPASSING, {"L2": 256, "L3": 444, "DRAM": 740}),
)
FIGURES = tuple(
    Figure(product, arch, level, cycles, source)
    for product, arch, source, row in _ROWS
    for level, cycles in row.items()
)


def figures_for(device: Mapping[str, Any]) -> tuple[Figure, ...]:
    """Those of the very product that a study's device names. Others of its arch have other clocks and memory."""
    names = [product.name for product in products.named(device["name"], products.candidates(device))]
    return tuple(figure for figure in FIGURES if [figure.product] == names)
