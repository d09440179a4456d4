"""Edits to a HIP kernel with real headers, with every stage read, beside one run of clang that makes only the ISA."""

from collections.abc import Iterator
from pathlib import Path

import flyviz as fv
from benchmarks.timing import Row, race, run
from flyviz import tools
from flyviz.lowering.frontends.hip import rocm


def _transpose(edit: int) -> str:
    return f"""#include <hip/hip_runtime.h>
__global__ __launch_bounds__(256) void transpose(const float* in, float* out, int n) {{
  __shared__ float tile[16][17];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 16 + threadIdx.y) * n + blockIdx.x * 16 + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 16 + threadIdx.y) * n + blockIdx.y * 16 + threadIdx.x] = {edit} * tile[threadIdx.x][threadIdx.y];
}}
"""


def _afresh(source: str, headers: rocm.Headers) -> None:
    """It is spared the device libraries, which flyviz links."""
    version = ".".join(map(str, headers.version))
    options = [f"--rocm-path={headers.folder.parent}", f"--hip-version={version}", "-nogpulib", "-O3", "-S", "-o-"]
    isa = run(tools.find("clang"), "-xhip", "--cuda-device-only", "--offload-arch=gfx942", *options, "-", text=source)
    assert "s_barrier" in isa


def rows(also: list[Path]) -> Iterator[Row]:
    headers = rocm.headers()
    assert headers, "HIP's headers are not installed; flyviz[triton] has them"
    yield race(
        "A HIP edit, with real headers",
        lambda n: fv.lower(_transpose(n), "gfx942").stages,
        "clang afresh",
        lambda n: _afresh(_transpose(n), headers),
    )
