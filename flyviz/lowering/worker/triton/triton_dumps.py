"""Compiles a dump of TTIR or TTGIR onwards. Its lines are the source lines, and no code of the user's runs."""

import json
import re
from pathlib import Path
from typing import Any

import triton

from flyviz.findings import Finding, LoweringError, listed
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.jobs import Output
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.triton_ir import without_locations
from flyviz.lowering.worker.triton import triton_errors
from flyviz.lowering.worker.triton.triton_kernels import Kernels
from flyviz.targets import TARGETS

# A launch's options that a dump does not record.
_OPTIONS = {
    "ttir": ("num_warps", "num_stages", "num_ctas", "matrix_instr_nonkdim", "kpack"),
    "ttgir": (),
}
_LATE_OPTIONS = "waves_per_eu", "enable_fp_fusion", "allow_flush_denorm", "llvm_fn_attrs", "wgp_cu_mode"
_KERNEL = re.compile(r'^[ \t]*(?:tt\.func +(?:public +)?@|"tt\.func"(?!.*"private"))', re.M)
_OWN_TARGET = re.compile(r'(?<=ttg\.target = ")(\w+):([\w-]+)')


def _saved_options(path: Path | None) -> dict[str, Any]:
    """Triton's cache keeps them in a file beside the dump."""
    try:
        saved = json.loads(path.with_suffix(".json").read_text()) if path else {}
    except (OSError, ValueError):
        return {}
    return saved if isinstance(saved, dict) and "triton_version" in saved else {}


def _for_its_gpu(text: str, order: Order) -> tuple[str, list[Finding]]:
    """TTGIR's layouts and instructions were chosen for one generation."""
    own = _OWN_TARGET.search(text)
    if not own or own[2] == order.gpu.name:
        return text, []
    if own[2] not in TARGETS or TARGETS[own[2]].generation != order.gpu.generation:
        message = f"This TTGIR was laid out for {own[0]}. For {order.gpu}, lower its TTIR or its Python."
        raise LoweringError(message, text.count("\n", 0, own.start()) + 1)
    note = Finding("note", "retargeted", f"This TTGIR was made for {own[2]}, and was compiled for {order.gpu}.")
    return _OWN_TARGET.sub(f"hip:{order.gpu}", text), [note]


def lower_dump(order: Order, cache: str) -> Output:
    text = "\n".join(map(without_locations, order.source.split("\n")))
    stage = "ttgir" if '"ttg.num-warps"' in text else "ttir"
    if stage == "ttir" and re.search(r"#ttg\.", text):
        raise LoweringError('TTGIR needs its module, with the attributes "ttg.num-warps" and "ttg.threads-per-warp".')
    if (count := len(_KERNEL.findall(text))) != 1:
        raise LoweringError(f"Triton compiles one kernel at a time, and this has {count} of `tt.func public`.")
    text, findings = _for_its_gpu(text, order)
    names = *_OPTIONS[stage], *_LATE_OPTIONS
    if unknown := order.arguments.keys() - set(names):
        raise LoweringError(f"For {stage.upper()}, `arguments` takes {listed(names)}; not {min(map(str, unknown))}.")
    for name, value in order.arguments.items():
        if not isinstance(value, str if name in ("llvm_fn_attrs", "wgp_cu_mode") else int):
            raise LoweringError(f"{name} cannot be {value!r}.")
    saved = _saved_options(order.path)
    options = {name: saved[name] for name in names if name in saved} | dict(order.arguments)

    kernels = Kernels(order.gpu, cache)
    path = Path(cache, f"{SNIPPET}.{stage}")
    path.write_text(text)
    mark = triton_errors.printed_so_far()
    try:
        metadata = triton.compile(str(path), options=options).metadata
    except Exception as error:
        raise triton_errors.explained(error, mark, order) from None

    stated = ", ".join(f"{name}={getattr(metadata, name)}" for name in (*_OPTIONS[stage][:2], "waves_per_eu"))
    if saved:
        findings.append(Finding("note", "saved-options", f"Compiled with {stated}, after the .json beside the dump."))
    elif not order.arguments:
        message = f"A dump does not record its launch's options, so it got {stated}. Pass `arguments` to choose others."
        findings.append(Finding("note", "assumed-arguments", message))
    (kernel,) = kernels.compiled
    kernel.asm.update({name: text.replace(path.name, SNIPPET) for name, text in kernel.asm.items()})
    return kernels.output(findings)
