"""Keeps each kernel that Triton compiles in this process, and makes one answer of them."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import triton
from triton import knobs
from triton.backends.amd.compiler import get_amd_codegen_revision

from flyviz.findings import Finding
from flyviz.lowering.jobs import Output
from flyviz.lowering.origins import origin_of, own_line
from flyviz.lowering.panes import Pane
from flyviz.lowering.worker.triton_driver import Driver, lds_limit
from flyviz.lowering.worker.triton_panes import panes_of
from flyviz.targets import Target

_STAGES = "ttir", "ttgir", "llir", "amdgcn"


class Kernel(NamedTuple):
    name: str
    source: Any  # Triton's ASTSource or IRSource
    metadata: dict[str, Any]
    asm: dict[str, str]


def line_of(function: Any) -> int | None:
    return own_line(origin_of([(function.file_name, function.def_file_line_number)]))


def _keep_to(cache: str) -> None:
    """A knob that is set here wins over the environment, and so over a script that sets that."""
    tempfile.tempdir = knobs.cache.dir = cache
    knobs.cache.manager_class = None
    knobs.compilation.disable_line_info = knobs.compilation.store_binary_only = False
    knobs.compilation.dump_ir = knobs.compilation.override = knobs.runtime.interpret = False
    knobs.compilation.use_ir_loc = knobs.runtime.override_arch = None


class Kernels:
    def __init__(self, gpu: Target, cache: str) -> None:
        self.gpu = gpu
        self.compiled: list[Kernel] = []
        self.driver = Driver(gpu)
        _keep_to(cache)
        triton.runtime.driver.set_active(self.driver)
        knobs.compilation.listener = self._keep

    def _keep(self, *, src: Any, metadata: dict[str, Any], metadata_group: dict[str, str], **_: Any) -> None:
        paths = {Path(path).suffix[1:]: Path(path) for path in metadata_group.values()}
        asm = {stage: paths[stage].read_text() for stage in _STAGES if stage in paths}
        self.driver.isa_of[metadata["name"]] = asm["amdgcn"]
        if all(kernel.metadata["hash"] != metadata["hash"] for kernel in self.compiled):
            self.compiled.append(Kernel(metadata["name"], src, metadata, asm))

    def named(self) -> list[Kernel]:
        """Variants of one kernel get names of their own: `gemm`, `gemm_2`, `gemm_3`."""
        taken, seen, kernels = {kernel.name for kernel in self.compiled}, Counter[str](), []
        for kernel in self.compiled:
            seen[kernel.name] += 1
            if seen[kernel.name] > 1:
                while (name := f"{kernel.name}_{seen[kernel.name]}") in taken:
                    seen[kernel.name] += 1
                kernel = _renamed(kernel, name)
            kernels.append(kernel)
        return kernels

    def output(self, findings: list[Finding]) -> Output:
        kernels = self.named()
        each_ones = [panes_of(kernel.asm) for kernel in kernels]
        stages = dict.fromkeys(stage for panes in each_ones for stage in panes)
        joined = {stage: Pane.joined([panes[stage] for panes in each_ones if stage in panes]) for stage in stages}
        return Output(
            joined,
            {} if "ttir" in joined else {"ttir": "This code begins as TTGIR."},
            findings
            + [too_big(kernel, self.gpu) for kernel in kernels if kernel.metadata["shared"] > lds_limit(self.gpu)],
            f"Triton {triton.__version__}, with its LLVM {get_amd_codegen_revision()[:12]}",
            dynamic_lds={kernel.name: kernel.metadata["shared"] for kernel in kernels},
        )


def too_big(kernel: Kernel, gpu: Target) -> Finding:
    needed = kernel.metadata["shared"]
    message = f"{kernel.name} cannot be launched: it needs {needed} bytes of LDS, and {gpu} has {lds_limit(gpu)}."
    return Finding("warning", "out-of-lds", message)


def _renamed(kernel: Kernel, name: str) -> Kernel:
    old = re.escape(kernel.name)
    in_ir = re.compile(rf"(?<=@){old}(?=\()")
    # Only where a symbol stands, since a kernel may be called `text` or `exec`.
    before = r"^|\.(?:globl|protected|type|size|amdhsa_kernel|set|name:|symbol:)[ \t]+|\.L|\.Lfunc_end\d+-|function |@"
    in_isa = re.compile(rf"({before}){old}(?=[:,.\s])", re.M)
    asm = {stage: in_ir.sub(name, text) for stage, text in kernel.asm.items()}
    asm["amdgcn"] = in_isa.sub(lambda found: found[1] + name, kernel.asm["amdgcn"])
    return kernel._replace(name=name, asm=asm)
