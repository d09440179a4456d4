"""The compiler worker: a job in, every stage out."""

import contextlib
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flyviz.files.failures import scratch_folder
from flyviz.findings import Finding, LoweringError
from flyviz.lowering import faults
from flyviz.lowering.jobs import Job, Output, Traced
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.panes import Pane, isa_pane, llvm_pane, mlir_pane
from flyviz.lowering.worker.mlir import bindings, device_library, from_llvm, from_mlir
from flyviz.lowering.worker.mlir.bindings import children, ir, run_passes, serialized
from flyviz.targets import target

_LINE_TABLES = "ensure-debug-info-scope-on-llvm-func{emission-kind=LineTablesOnly}"
_KEEP_OBJECT = Path(__file__).with_name("keep_object.sh")  # not written at run time: /tmp may be noexec
_contexts = bindings.contexts()
Stages = dict[str, list[Pane]]


def _attach_target(job: Job, more: str = "") -> str:
    waves = f"wave64={str(job.wave_size == 64).lower()}"
    if job.wave_size != target(job.arch).wave_size:
        waves += f" features=+wavefrontsize{job.wave_size}"
    return f"rocdl-attach-target{{chip={job.arch} O={job.opt_level} {waves} {more}}}"


def _checked(module: Any, options: str, job: Job) -> list[bytes]:
    """LLVM reports some failures only by printing them, and then returns wrong code."""
    start = os.fstat(2).st_size
    try:
        return serialized(module, options)
    finally:
        printed = os.pread(2, os.fstat(2).st_size - start, start).decode(errors="replace")
        if faults.printed_a_failure(printed):
            raise faults.explained(printed, job.source, target(job.arch))


def _unlinked_objects(module: Any, job: Job) -> list[bytes]:
    """MLIR gives an object only to its linker, which it looks for at llvm/bin/ld.lld under a folder."""
    with scratch_folder() as folder:
        Path(folder, "llvm", "bin").mkdir(parents=True)
        Path(folder, "llvm", "bin", "ld.lld").symlink_to(_KEEP_OBJECT)
        return _checked(module, f"format=bin toolkit={folder}", job)


def _check_isa(module: Any, isa: str, job: Job) -> None:
    if call := re.search(r"(__oc[mk]l_\w+)@", isa):
        raise LoweringError(f"This needs {call[1]} from ROCm's device libraries. Install ROCm and set ROCM_PATH.")
    if call := re.search(r"(llvm\.(?<!\wllvm\.)[\w.]+)@", isa):
        raise LoweringError(f"This LLVM has no intrinsic {call[1]}.", faults.line_with(job.source, call[1]))
    if "malloc@" in isa and "memref.alloc" in job.source:
        message = "memref.alloc became a call of malloc, which a GPU lacks. Use a fixed size in LDS, or an argument."
        raise LoweringError(message, faults.line_with(job.source, r"memref\.alloc\b"))
    if ";;#ASMSTART" in isa or "module asm" in job.source:  # only building an object assembles inline asm
        _unlinked_objects(module, job)


def _optimized(module: Any) -> list[Pane]:
    with bindings.llvm_options({"stop-before": "pre-isel-intrinsic-lowering"}):
        documents = serialized(module, "format=isa")
    return [
        llvm_pane(textwrap.dedent(document.decode().partition("\n...")[0].removeprefix("--- |\n")) + "\n")
        for document in documents
    ]


def _rocdl_pane(gpu_module: Any) -> Pane:
    options = {"use_local_scope": True, "assume_verified": True}
    return mlir_pane(*(gpu_module.get_asm(enable_debug_info=on, **options) for on in (False, True)))


def _isa(module: Any, job: Job) -> list[Pane]:
    isas = [isa.decode(errors="replace").rstrip("\0") for isa in _checked(module, "format=isa", job)]
    if not any("@function" in isa for isa in isas):
        raise LoweringError("The snippet holds no function with a body, so there is nothing to compile.")
    _check_isa(module, "".join(isas), job)
    return [isa_pane(isa) for isa in isas]


def _backend(module: Any, job: Job, stages: Stages, findings: list[Finding]) -> None:
    """Adds the stages of a module that has its target."""
    wanted = set(job.stages) - bindings.MISSING.keys()
    modules = [child for child in children(module) if child.name == "gpu.module" and job.language != "llvm"]
    for gpu_module in modules:
        device_library.supply(gpu_module, findings)
    if modules and "rocdl" in wanted:
        stages["rocdl"] += [_rocdl_pane(gpu_module) for gpu_module in modules]
    if modules and job.line_maps:
        run_passes(module, _LINE_TABLES if bindings.has_pass(_LINE_TABLES) else "ensure-debug-info-scope-on-llvm-func")
    if "isa" in wanted:
        stages["isa"] += _isa(module, job)
    if "optimized" in wanted:
        stages["optimized"] += _optimized(module)
    if modules and "llvm" in wanted:
        stages["llvm"] += [llvm_pane(bindings.llvm_text(gpu_module)) for gpu_module in modules]


@contextlib.contextmanager
def _linking(job: Job, version: str) -> Iterator[Any]:
    with scratch_folder() as folder:
        file = folder / "snippet.ll"
        file.write_text(from_llvm.linkable(job.source, job.line_maps), encoding="utf-8")
        module = bindings.parse(f"module {{ gpu.module @{SNIPPET} {{}} }}", "flyviz")
        run_passes(module, _attach_target(job, f"l={file} triple={from_llvm.triple(job.source)} abi={version}"))
        try:
            yield module
        except LoweringError as error:
            raise from_llvm.parse_error(job.source) if "Failed loading" in str(error) else error from None


def _run_flydsl_passes(module: Any, passes: list[str], job: Job) -> None:
    """Its own passes meet the user's mistakes, so each is verified. MLIR's conversions after them are, as one."""
    passes = [re.sub(r"\bO=2\b", f"O={job.opt_level}", step) for step in passes]
    own = 1 + max(n for n, step in enumerate(passes) if "fly" in step)
    run_passes(module, *passes[:own])
    run_passes(module, *passes[own:], verify_each=False)


def lower(job: Job, traced: Traced | None) -> Output:
    stages: Stages = defaultdict(list)
    findings: list[Finding] = []
    missing = dict(bindings.MISSING)
    with next(_contexts), ir.Location.unknown():
        if traced:
            for text in traced.modules:
                module = bindings.parse(text, "flydsl")
                with bindings.llvm_options(traced.llvm_options):
                    _run_flydsl_passes(module, traced.passes, job)
                    _backend(module, job, stages, findings)
        elif job.language == "llvm":
            with _linking(job, from_llvm.code_object_version(job.source)) as module:
                _backend(module, job, stages, findings)
            stages["llvm"], missing["rocdl"] = [Pane.of_source(job.source)], "LLVM IR input has no ROCDL"
            missing.pop("llvm", None)
        else:
            module = from_mlir.to_rocdl(job, findings)
            run_passes(module, _attach_target(job))
            _backend(module, job, stages, findings)
    joined = {stage: Pane.joined(panes) for stage, panes in stages.items()}
    return Output(joined, missing, list(dict.fromkeys(findings)), bindings.compiler_name())


def build(job: Job, _: None) -> tuple[bytes, str]:
    """An unlinked object and its ISA, in code object version 5, which every ROCm from 6.0 on loads."""
    with next(_contexts), _linking(job, "500") as module:
        return _unlinked_objects(module, job)[0], isa_pane(_checked(module, "format=isa", job)[0].decode()).text


def warm_up() -> None:
    lower(Job("mlir", "%x = memref.load %m[%i] : memref<4xf32>", "gfx90a", 64, 2), None)
