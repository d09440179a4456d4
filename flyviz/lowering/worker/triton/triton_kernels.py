"""Keeps each kernel that Triton compiles in this process, and makes one answer of them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import triton
from triton import knobs
from triton.backends.amd.compiler import get_amd_codegen_revision

from flyviz.findings import Finding
from flyviz.lowering.jobs import Output
from flyviz.lowering.panes import Pane
from flyviz.lowering.worker.triton.triton_driver import MAX_THREADS, Driver, lds_limit
from flyviz.lowering.worker.triton.triton_panes import panes_of
from flyviz.lowering.worker.triton.triton_variants import Kernel, line_of, told_apart, variant_notes
from flyviz.targets import Target

_STAGES = "ttir", "ttgir", "llir", "amdgcn"


def keep_to(cache: str) -> None:
    """Triton writes only there, and makes every stage with its lines.

    A knob that is set here wins over the environment, and so over a script that sets that.
    """
    knobs.cache.dir = cache
    knobs.cache.manager_class = None
    knobs.compilation.disable_line_info = knobs.compilation.store_binary_only = False
    knobs.compilation.dump_ir = knobs.compilation.override = knobs.runtime.interpret = False
    knobs.compilation.use_ir_loc = knobs.runtime.override_arch = None


class Kernels:
    def __init__(self, gpu: Target, cache: str) -> None:
        self.gpu = gpu
        self.compiled: list[Kernel] = []
        self.for_other_gpus: list[Finding] = []
        self.driver = Driver(gpu)
        keep_to(cache)
        tempfile.tempdir = cache
        triton.runtime.driver.set_active(self.driver)
        knobs.compilation.listener = self._keep

    def _keep(self, *, src: Any, metadata: dict[str, Any], metadata_group: dict[str, str], **_: Any) -> None:
        if metadata["arch"] != self.gpu.name:
            message = f"The script compiles {metadata['name']} for {metadata['arch']}, and {self.gpu} was asked for."
            self.for_other_gpus.append(Finding("warning", "other-target", message, line_of(getattr(src, "fn", None))))
            return
        paths = {Path(path).suffix[1:]: Path(path) for path in metadata_group.values()}
        asm = {stage: paths[stage].read_text() for stage in _STAGES if stage in paths}
        self.driver.isa_of[metadata["name"]] = asm["amdgcn"]
        if all(kernel.metadata["hash"] != metadata["hash"] for kernel in self.compiled):
            self.compiled.append(Kernel(metadata["name"], src, metadata, asm))

    def output(self, findings: list[Finding]) -> Output:
        kernels = told_apart(self.compiled)
        each_ones = [panes_of(kernel.asm) for kernel in kernels]
        stages = dict.fromkeys(stage for panes in each_ones for stage in panes)
        joined = {stage: Pane.joined([panes[stage] for panes in each_ones if stage in panes]) for stage in stages}
        return Output(
            joined,
            {} if "ttir" in joined else {"ttir": "This code begins as TTGIR."},
            [*findings, *self.for_other_gpus, *variant_notes(kernels), *_too_big(kernels, self.gpu)],
            f"Triton {triton.__version__}, with its LLVM {get_amd_codegen_revision()[:12]}",
            dynamic_lds={kernel.name: kernel.metadata["shared"] for kernel in kernels},
        )


def _too_big(kernels: list[Kernel], gpu: Target) -> Iterator[Finding]:
    for kernel in kernels:
        needs = (
            (kernel.metadata["shared"], lds_limit(gpu), "bytes of LDS"),
            (kernel.metadata["num_warps"] * gpu.wave_size, MAX_THREADS, "threads"),
        )
        for needed, limit, what in needs:
            if needed > limit:
                message = f"{kernel.name} cannot be launched: it needs {needed} {what}, and {gpu} allows {limit}."
                yield Finding("warning", "out-of-resources", message, line_of(kernel.function))
