"""Inputs of chosen size. `number` goes into each, so that no two are the same."""

import functools
import random
import re
from pathlib import Path

from random_kernels import module

import flyviz as fv
from benchmarks.timing import run


def hip_source(lines: int, number: int) -> str:
    """One line in twenty holds a constant to read."""
    chance = random.Random(number)
    return "\n".join(
        f"  __builtin_amdgcn_s_waitcnt({chance.randrange(16) | 0x70 | chance.randrange(16) << 8:#x});"
        if line % 20 == 0
        else f"  sum[{line}] += tile[lane + {line}] * scale;  // step {number}"
        for line in range(lines)
    )


def small_mlir(number: int) -> str:
    return f"""gpu.module @m {{
  gpu.func @k(%a: memref<256xf32>, %b: memref<256xf32>) kernel {{
    %lane = gpu.thread_id x
    %x = memref.load %a[%lane] : memref<256xf32>
    %scale = arith.constant {number}.0 : f32
    %y = arith.mulf %x, %scale : f32
    memref.store %y, %b[%lane] : memref<256xf32>
    gpu.return
  }}
}}"""


def large_mlir(number: int, steps: int = 400) -> str:
    step = "%i{n} = arith.constant {at} : index\n%x{n} = memref.load %a[%i{n}] : memref<?xf32>\n"
    step += "%y{n} = arith.mulf %x{n}, %x{n} : f32\nmemref.store %y{n}, %b[%i{n}] : memref<?xf32>\n"
    return "".join(step.format(n=n, at=number + 3 * n) for n in range(steps))


_FLYDSL = """import torch
import flydsl.compiler as flyc
import flydsl.expr as fx

@flyc.kernel
def kernel(a: fx.Tensor, b: fx.Tensor, c: fx.Tensor):
    lane = fx.thread_idx.x
{body}

@flyc.jit
def launch(a: fx.Tensor, b: fx.Tensor, c: fx.Tensor):
    kernel(a, b, c).launch(grid=(1, 1, 1), block=(64, 1, 1))

launch(*(flyc.from_dlpack(torch.empty(1 << 16, dtype=torch.float32).cuda()) for _ in "abc"))
"""


def small_flydsl(number: int) -> str:
    return _FLYDSL.format(body=f"    c[lane] = a[lane] * {number}.0 + b[lane]")


def flydsl_gemm(number: int) -> str:
    """Each lane keeps an 8x8 tile of C in registers."""
    body = f"""\
    row, column = lane // 8 * 8, lane % 8 * 8
    tile = [fx.Float32({number}.0)] * 64
    for k in fx.range_constexpr(12):
        left = [a[k * 64 + row + i] for i in range(8)]
        right = [b[k * 64 + column + j] for j in range(8)]
        tile = [total + left[n // 8] * right[n % 8] for n, total in enumerate(tile)]
    for n in fx.range_constexpr(64):
        c[(row + n // 8) * 64 + column + n % 8] = tile[n]"""
    return _FLYDSL.format(body=body)


def hip_gemm() -> str:
    options = "-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpuinc", "-nogpulib", "-O3", "-S"
    return run("clang-22", *options, "-o", "-", Path(__file__).with_name("gemm.hip"))


@functools.cache
def _compiled_body() -> str:
    isa = fv.lower(module(seed=77, kernels=1, steps=420), "gfx942").isa
    code = (line.partition(";")[0] for line in isa.split("\n") if re.match(r"\t[a-z]|\.LBB", line))
    return "\n".join(line for line in code if "s_endpgm" not in line) + "\n\ts_waitcnt vmcnt(0) lgkmcnt(0)\n"


def assembly(lines: int, number: int) -> str:
    """One kernel of about this many lines: compiled random code with loops and branches, end to end."""
    body = _compiled_body()
    copies = max(1, round(lines / body.count("\n")))
    parts = (body.replace(".LBB", f".LBB{copy}_{number}_") for copy in range(copies))
    return f'.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nkernel:\n{"".join(parts)}\ts_endpgm\n'


def python_source(lines: int, number: int) -> str:
    """Functions of twenty lines, each with one constant to read."""
    steps = "".join(f"    total = total + tile[lane + {step}] * scale\n" for step in range(17))
    function = (
        "def stage_{n}(tile, lane, scale, total):\n    wait = 0xc07f | {count} << 8\n{steps}    rocdl.s_waitcnt(wait)\n"
    )
    functions = (function.format(n=n, count=n % 15, steps=steps) for n in range(lines // 20))
    return f"from flydsl.expr import rocdl  # {number}\n{''.join(functions)}"
