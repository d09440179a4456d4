"""Load latencies that others have published, in cycles. The methods differ, so each figure keeps its source."""

from typing import NamedTuple

MT4G = "caps-tum/mt4g (s_memtime round each load, median)"
GPU_BENCHES = "RRZE-HPC/gpu-benches (kernel time over hops, median)"


class Figure(NamedTuple):
    product: str
    arch: str
    level: str
    cycles: int
    source: str


_ROWS = (
    ("MI100", "gfx908", MT4G, {"L1": 136, "L2": 336, "DRAM": 664, "LDS": 48, "scalar": 48}),
    ("MI210", "gfx90a", MT4G, {"L1": 124, "L2": 292, "DRAM": 684, "LDS": 48, "scalar": 48}),
    ("MI300X", "gfx942", MT4G, {"L1": 116, "L2": 288, "DRAM": 876, "LDS": 52, "scalar": 48}),
    ("MI210", "gfx90a", GPU_BENCHES, {"L1": 125, "L2": 254, "DRAM": 687}),
    ("MI300X", "gfx942", GPU_BENCHES, {"L1": 120, "L2": 213, "L3": 456, "DRAM": 880}),
    ("RX 6900 XT", "gfx1030", GPU_BENCHES, {"L1": 73, "L2": 222, "L3": 423}),
)
FIGURES = tuple(
    Figure(product, arch, level, cycles, source)
    for product, arch, source, row in _ROWS
    for level, cycles in row.items()
)
