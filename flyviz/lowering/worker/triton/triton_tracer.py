"""The Triton worker: runs a script with no GPU, and hands over each kernel that its launches compile."""

from flyviz.lowering.worker import scripts

torch = scripts.install_torch()

import functools  # noqa: E402
import tempfile  # noqa: E402

import triton  # noqa: E402
import triton.experimental.gluon.language  # noqa: E402
import triton.language as tl  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402

from flyviz.findings import Finding, LoweringError, listed  # noqa: E402
from flyviz.lowering.frontends.base import Order  # noqa: E402
from flyviz.lowering.jobs import Output  # noqa: E402
from flyviz.lowering.resources import resources_in  # noqa: E402
from flyviz.lowering.worker.triton import (  # noqa: E402
    triton_dumps,
    triton_unlaunched,
)
from flyviz.lowering.worker.triton.triton_kernels import Kernels, keep_to  # noqa: E402
from flyviz.lowering.worker.triton.triton_launches import Enough, Launches, innermost  # noqa: E402
from flyviz.lowering.worker.triton.triton_panes import panes_of  # noqa: E402

lower_dump = triton_dumps.lower_dump
if torch.dtype.__module__ != "torch":
    torch.dtype.__module__ = "torch"  # by which `kernel.warmup` knows a dtype, and so the stand-in's too


def _run(script: scripts.Script, order: Order, kernels: Kernels, launches: Launches) -> None:
    value = script.run(order.call)
    if isinstance(value, triton_unlaunched.KERNEL):
        triton_unlaunched.launch({innermost(value).__name__: value}, order)
    elif not kernels.compiled and not launches.failures:
        if kernels.for_other_gpus:
            raise LoweringError(kernels.for_other_gpus[0].message)
        if order.call:
            raise LoweringError("`call` neither launched a Triton kernel nor gave one.")
        triton_unlaunched.launch(triton_unlaunched.kernels_in(script), order)


def _stopped(error: BaseException, script: scripts.Script, kernels: Kernels) -> Finding:
    """Code after a launch reads results that were never computed, so its failure is none of the kernel's."""
    line = scripts.line_of(error)
    if isinstance(error, Enough):
        return Finding(error.severity, "launch-not-reached", f"The script was stopped here: {error}.", line)
    launched = [kernel.function for kernel in kernels.compiled]
    defined = triton_unlaunched.kernels_in(script)
    missed = [name for name, kernel in defined.items() if innermost(kernel) not in launched]
    is_real = isinstance(error, triton.OutOfResources | ImportError)
    how = "As it would on a GPU" if is_real else "With no GPU"
    left_out = listed(missed) if missed else "any later launch"
    message = f"{how}, the script stopped here ({scripts.described(error)}). Not lowered: {left_out}."
    return Finding("warning" if missed or is_real else "note", "launch-not-reached", message, line)


def lower_script(order: Order, cache: str) -> Output:
    script = scripts.Script(order.source, order.path, order.folder, order.gpu.chipset, {"triton": triton, "tl": tl})
    kernels = Kernels(order.gpu, cache)
    launches = Launches(order, kernels)
    launches.install()
    stops = []
    try:
        _run(script, order, kernels, launches)
    except BaseException as error:
        if error in launches.failures:
            raise scripts.lowering_error(launches.failures[error].error.with_traceback(error.__traceback__)) from None
        if not kernels.compiled or isinstance(error, LoweringError):
            raise scripts.lowering_error(error) from None
        if not (isinstance(error, SystemExit) and not error.code):
            stops.append(_stopped(error, script, kernels))
    if not kernels.compiled:
        raise next(iter(launches.failures.values())).error
    if launches.unused:
        raise LoweringError(f"No kernel that was launched has an argument named {min(map(str, launches.unused))}.")
    passed_over = [failure.as_finding() for failure in launches.failures.values()]
    output = kernels.output(list(dict.fromkeys([*script.findings, *launches.findings, *passed_over, *stops])))
    files = {origin.file for pane in output.panes.values() for origin in pane.origins if origin and origin.file}
    return output._replace(files=scripts.texts_of(sorted(files)))


def _square(x: tl.tensor, size: tl.constexpr) -> None:
    at = x + tl.arange(0, size)[:, None] * size + tl.arange(0, size)[None, :]
    tl.store(at, tl.dot(tl.load(at), tl.load(at)))


@functools.cache
def warm_up() -> None:
    """Triton's first compilation hashes half a gigabyte of its own libraries, and loads its code generator."""
    with tempfile.TemporaryDirectory() as cache:
        keep_to(cache)
        source = triton.compiler.ASTSource(triton.jit(_square), {"x": "*fp16", "size": "constexpr"}, {"size": 16})
        asm = triton.compile(source, target=GPUTarget("hip", "gfx942", 64)).asm
    resources_in(panes_of(asm)["isa"].text)
