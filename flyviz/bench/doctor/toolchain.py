"""The checks that need no GPU. Each does its job on a small input, and looks at what came out."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from flyviz import tools
from flyviz.analysis.explaining import explain
from flyviz.bench.doctor.diagnosis import Check, cause_of
from flyviz.bench.doctor.sanity import measure_briefly
from flyviz.bench.probes import kernels
from flyviz.bench.runner.running import kernel
from flyviz.files.failures import scratch_folder
from flyviz.findings import FlyvizError
from flyviz.isa.readers import code_objects
from flyviz.isa.readers.assembler import run_assembler
from flyviz.lowering.client import lower
from flyviz.lowering.linking import link
from flyviz.lowering.mlir_compiler import BINDINGS, build_unlinked
from flyviz.syntax.spelling import spell
from flyviz.syntax.values import decode
from flyviz.targets import target

LINKER = "linker"
_GPU = target("gfx942")
_MLIR = "rocdl.s.sleep 7"
_HIP = "__global__ void fill(int* out) { out[threadIdx.x] = 7; }"
_TRITON = """\
import torch
import triton
import triton.language as tl

@triton.jit
def fill(out):
    tl.store(out + tl.arange(0, 64), 7.0)

fill[(1,)](torch.empty(64, device="cuda"))
"""


class Untried(FlyvizError):
    """An earlier step gave this one nothing to work on."""


class Step(NamedTuple):
    subject: str
    prove: Callable[[], str]
    is_installed: Callable[[], object]  # which tells broken from missing
    program: str = ""  # the one to blame, where its failures do not name it


def _expect(wanted: str, output: str) -> None:
    if wanted not in output:
        raise FlyvizError(f"It ran, but its output lacks `{wanted}`.")


def _explain() -> str:
    _expect("lgkmcnt(0)", spell(decode("s_waitcnt", 0xC07F, _GPU)))
    _expect("vmcnt(0)", explain("global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)", _GPU).waits[0].text)
    measure_briefly("counters", f"model:{_GPU.name}", {"operation": "LDS"})
    return "they need nothing more"


def _lower(source: str, language: str, wanted: str) -> str:
    lowering = lower(source, _GPU, language=language)
    _expect(wanted, lowering.isa)
    return f"{lowering.compiler}, compiled a kernel for {_GPU}"


def _run_assembler(text: str, *options: str) -> str:
    printed, errors = run_assembler(_GPU, "Explaining macros and .long words", text, *options)
    if errors:
        raise FlyvizError(tools.first_error(errors)[1])
    return printed


def _assemble() -> str:
    _expect("[0x07,0x00,0x80,0xbf]", _run_assembler("s_nop 7", "-show-encoding"))
    return f"{tools.find('llvm-mc')} assembled for {_GPU}"


def _study_object() -> bytes:
    try:
        return build_unlinked(kernels.llvm_ir(kernel("working_set", _GPU)), _GPU)[0]
    except FlyvizError as failure:
        raise Untried(f"There is no kernel to try it on. {failure}") from None


def _any_object() -> bytes:
    try:
        with scratch_folder() as folder:
            _run_assembler("s_endpgm", "-filetype=obj", f"-o={folder / 'end.o'}")
            return (folder / "end.o").read_bytes()
    except FlyvizError:
        return _study_object()


def _disassemble() -> str:
    path = tools.require("llvm-objdump", "Explaining code objects")
    _expect("s_endpgm", code_objects.disassemble(_any_object(), _GPU, _GPU.wave_size))
    return f"{path} disassembled for {_GPU}"


def _read_notes() -> str:
    path = tools.require("llvm-readelf", "Reading a code object's metadata")
    _expect("amdhsa.kernels", code_objects.notes(_study_object()))
    return f"{path} read a kernel's metadata"


def _link() -> str:
    tools.require("ld.lld", "Measuring")
    linked = link(_study_object())
    detail = f"{linked.linker} linked a study's kernel"
    if linked.passed_over:
        detail += f". Passed over: {'; '.join(linked.passed_over)}"
    return detail


def _has_mlir() -> object:
    return os.environ.get(BINDINGS) or find_spec("flydsl")


_STEPS = (
    Step("decoding, explaining and the model", _explain, lambda: True),
    Step("lowering", lambda: _lower(_MLIR, "mlir", "s_sleep 7"), _has_mlir),
    Step("lowering HIP", lambda: _lower(_HIP, "hip", "_store_dword"), lambda: tools.find("clang"), "clang"),
    Step("lowering Triton", lambda: _lower(_TRITON, "triton", "_store_dword"), lambda: find_spec("triton")),
    Step("llvm-mc", _assemble, lambda: tools.find("llvm-mc"), "llvm-mc"),
    Step("llvm-objdump", _disassemble, lambda: tools.find("llvm-objdump"), "llvm-objdump"),
    Step("llvm-readelf", _read_notes, lambda: tools.find("llvm-readelf"), "llvm-readelf"),
    Step(LINKER, _link, lambda: tools.find("ld.lld")),
)


def _blaming(program: str, cause: str) -> str:
    path, advice = tools.require(program, "Checking it"), tools.how_to_get(program)
    cause = cause.removesuffix(advice).strip().rstrip(".")
    if tools.is_in_rocm(path):
        advice = "ROCm's copy comes before any other: repair or update ROCm, or set ROCM_PATH to a later one."
    return f"{cause}. It used {path}. {advice}"


def _attempt(step: Step) -> Check:
    try:
        return Check(step.subject, "ok", step.prove())
    except Untried as untried:
        return Check(step.subject, "untried", str(untried))
    except Exception as failure:
        cause = cause_of(failure)
    if not step.is_installed():
        return Check(step.subject, "missing", cause)
    return Check(step.subject, "broken", _blaming(step.program, cause) if step.program else cause)


def check_toolchain() -> list[Check]:
    return [_attempt(step) for step in _STEPS]
