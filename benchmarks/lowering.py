"""Lowering fresh edits, with every stage read."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

import flyviz as fv
from benchmarks import inputs
from benchmarks.timing import Row, race, run

FIVE = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")
# The peer gets flyviz's light stand-in for torch, which spares it the real import.
_FRESH_PROCESS = """import runpy, sys
from flyviz.lowering.worker.scripts import install_torch
install_torch()
import flydsl.compiler as flyc
from flydsl.compiler.jit_argument import TorchTensorJitArg
flyc.from_dlpack = lambda tensor, **options: TorchTensorJitArg(tensor, dynamic_layout=False, **options)
runpy.run_path(sys.argv[1], run_name="__main__")"""


def _stages(lowering: fv.Lowering) -> int:
    return len(lowering.rocdl + lowering.llvm + lowering.optimized + lowering.isa)


def pipeline(source: str, arch: str) -> str:
    """The tools refuse a gpu.module, so `sed` makes it a plain one."""
    command = (
        f"set -o pipefail; mlir-opt-22 --convert-gpu-to-rocdl='chipset={arch} use-bare-ptr-memref-call-conv=true' "
        "--reconcile-unrealized-casts | sed 's/gpu.module/module/; 1d' | head -n -2 "
        f"| mlir-translate-22 --mlir-to-llvmir | llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={arch}"
    )
    isa = run("bash", "-c", command, text=source)
    assert "_store_" in isa
    return isa


def _dump_in_a_fresh_process(source: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "llvm/bin").mkdir(parents=True)
        Path(folder, "llvm/bin/ld.lld").symlink_to(shutil.which("ld.lld-22"))
        Path(folder, "kernel.py").write_text(source)
        settings = {"FLYDSL_DUMP_IR": "1", "FLYDSL_RUNTIME_ENABLE_CACHE": "0", "COMPILE_ONLY": "1"}
        settings |= {"FLYDSL_DUMP_DIR": folder, "ROCM_PATH": folder, "FLYDSL_GPU_ARCH": "gfx942", "ARCH": "gfx942"}
        run(sys.executable, "-c", _FRESH_PROCESS, Path(folder, "kernel.py"), env=os.environ | settings, statuses=(0, 1))
        assert any(Path(folder).rglob("*.s")), "FlyDSL wrote no ISA"


def _memory() -> Row:
    def megabytes() -> float:
        return sum(p.memory_full_info().pss for p in [psutil.Process(), *psutil.Process().children(True)]) / 1e6

    used = {}
    for edit in range(1, 2001):
        faulty = "rocdl.s.wait.loadcnt 1" if edit % 20 else "%x = no.such.op"  # a crash, or a parse error
        with contextlib.suppress(fv.LoweringError):
            fv.lower(inputs.small_mlir(edit) if edit % 10 else faulty, "gfx942")
        if edit in (205, 1985):
            used[edit] = megabytes()
    return "Memory near edit 2,000, a tenth faulty", f"{used[1985]:.0f} MB", f"near edit 200: {used[205]:.0f} MB"


def rows(also: list[Path]) -> Iterator[Row]:
    tools = "mlir-opt, mlir-translate, llc"
    yield race(
        "Small MLIR, one target",
        lambda n: _stages(fv.lower(inputs.small_mlir(n), "gfx942")),
        tools,
        lambda n: pipeline(inputs.small_mlir(n), "gfx942"),
        21,
    )
    yield race(
        "Small MLIR, five targets",
        lambda n: [_stages(each) for each in fv.lower_many(inputs.small_mlir(n), FIVE).values()],
        "the same, five times",
        lambda n: [pipeline(inputs.small_mlir(n), arch) for arch in FIVE],
    )
    kernels = {"Small FlyDSL kernel": inputs.small_flydsl, "FlyDSL GEMM": inputs.flydsl_gemm}
    kernels |= {path.name: lambda n, path=path: f"{path.read_text()}\n# {n}" for path in also if path.suffix == ".py"}
    for label, source in kernels.items():
        size = sum(line[:1] == "\t" and line[1:2].isalpha() for line in fv.lower(source(1), "gfx942").isa.split("\n"))
        yield race(
            f"{label}, {size} instructions",
            lambda n, source=source: _stages(fv.lower(source(n), "gfx942")),
            "fresh process with `FLYDSL_DUMP_IR`",
            lambda n, source=source: _dump_in_a_fresh_process(source(n)),
            5,
        )
    yield _memory()
