"""Fresh edits to a Triton script, beside a new Python that compiles the same kernel with the same hints."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import flyviz as fv
from benchmarks.timing import Row, race, run

_KERNELS = """import triton
import triton.language as tl

@triton.jit
def softmax(a, b, c, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK * 16)
    x = tl.load(a + tl.program_id(0) * n + at, mask=at < n, other=-float("inf"))
    powers = tl.exp(x.to(tl.float32) - tl.max(x)) * EDIT
    tl.store(c + tl.program_id(0) * n + at, powers / tl.sum(powers), mask=at < n)

@triton.jit
def gemm(a, b, c, n, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK, BLOCK], tl.float32)
    for start in range(0, n, 64):
        ks = start + tl.arange(0, 64)
        x = tl.load(a + rows[:, None] * n + ks[None, :])
        y = tl.load(b + ks[:, None] * n + columns[None, :])
        total = tl.dot(x, y, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total * EDIT)
"""
_LAUNCH = """import torch
x = torch.empty(2048, 2048, dtype=torch.float16, device="cuda")
KERNEL[(16, 16)](x, x, x, 2048, BLOCK=128)
"""
# The peer compiles ahead of time, which spares it torch and the launch.
_COMPILE = """from triton.backends.compiler import GPUTarget
types = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32", "BLOCK": "constexpr"}
hints = {(place,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (place < 3) for place in range(4)}
source = triton.compiler.ASTSource(KERNEL, types, {"BLOCK": 128}, hints)
print(triton.compile(source, GPUTarget("hip", "gfx942", 64)).asm["amdgcn"])
"""


def _script(ending: str, kernel: str, edit: int) -> str:
    return (_KERNELS + ending).replace("KERNEL", kernel).replace("EDIT", str(edit))


def _lowered(kernel: str, edit: int) -> dict[str, str]:
    return fv.lower(_script(_LAUNCH, kernel, edit), "gfx942").stages


def _in_a_fresh_process(kernel: str, edit: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.py").write_text(_script(_COMPILE, kernel, edit))
        return run(sys.executable, Path(folder, "kernel.py"), env=os.environ | {"TRITON_CACHE_DIR": folder})


def _instructions(isa: str) -> list[str]:
    return [line for line in isa.split("\n") if line[:1] == "\t" and line[1:2].isalpha()]


def rows(also: list[Path]) -> Iterator[Row]:
    for kernel in ("softmax", "gemm"):
        instructions = _instructions(_lowered(kernel, 3)["isa"])
        assert instructions == _instructions(_in_a_fresh_process(kernel, 3)), "the two sides compile different code"
        yield race(
            f"Triton {kernel}, {len(instructions)} instructions",
            lambda n, kernel=kernel: _lowered(kernel, n),
            "fresh process with `triton.compile`",
            lambda n, kernel=kernel: _in_a_fresh_process(kernel, n),
            7,
        )
