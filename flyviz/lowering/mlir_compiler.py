"""The client of the MLIR bindings and their LLVM, which compile MLIR, LLVM IR and what FlyDSL builds."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any

from flyviz.findings import LoweringError
from flyviz.isolation import Crashed, Server
from flyviz.lowering import faults, pool
from flyviz.lowering.frontends.base import Order, too_slow
from flyviz.lowering.jobs import Job, Output, Traced
from flyviz.lowering.linking import link
from flyviz.targets import Target, target

USUAL_LEVEL = 2
BINDINGS = "FLYVIZ_MLIR"
"""Names other MLIR Python bindings: a Python that has the package `mlir`, or the folder that holds that package."""

_BUILD_SECONDS = 20.0


def server(role: str = "mlir.compiler", bindings: str = "") -> Server:
    python, environment = sys.executable, {BINDINGS: bindings}
    if os.path.isdir(bindings):
        environment["PYTHONPATH"] = bindings
    elif bindings and not os.access(python := bindings, os.X_OK):
        raise LoweringError(f"{BINDINGS} is {bindings!r}, which is neither a Python nor a folder.")
    elif not bindings and not find_spec("flydsl"):
        raise LoweringError(
            "Lowering needs the MLIR bindings in flydsl 0.5.0, which exists for Linux on x86-64 only. "
            f"Install it there, or point {BINDINGS} at other MLIR Python bindings."
        )
    return pool.server(role, python, environment)


def _ask(name: str, job: Job, more: object, bindings: str, seconds: float, cancel: threading.Event | None) -> Any:
    compiler = server(bindings=bindings)
    worker = compiler.take()
    try:
        return worker.call(name, job, more, seconds=seconds, cancel=cancel)
    except TimeoutError:
        raise too_slow(seconds) from None
    except Crashed as crash:
        if job.line_maps and "CUID == 0" in str(crash):  # LLVM's fat-pointer pass can duplicate the line tables
            return _ask(name, job._replace(line_maps=False), more, "", seconds, cancel)
        raise faults.explained(str(crash), job.source, target(job.arch)) from None
    finally:
        if isinstance(more, Traced) and more.llvm_options:
            compiler.renew(worker)  # an option that was unset cannot be put back
        else:
            compiler.give_back(worker)


def _in_halves(job: Job, traced: Traced | None, order: Order) -> Output:
    """One worker makes the ISA and judges the snippet, while another makes the stages before it."""
    give_up, earlier = threading.Event(), job._replace(stages=tuple(set(job.stages) - {"isa"}))
    helper = ThreadPoolExecutor(1)
    beside = helper.submit(_ask, "lower", earlier, traced, "", order.timeout, give_up)
    try:
        last = _ask("lower", job._replace(stages=("isa",)), traced, "", order.timeout, order.cancel)
        output: Output = last._replace(panes=beside.result().panes | last.panes)
        return output
    finally:
        give_up.set()
        helper.shutdown(wait=False)


def job_for(language: str, source: str, order: Order, wave_size: int) -> Job:
    return Job(language, source, order.gpu.name, wave_size, USUAL_LEVEL if order.opt_level is None else order.opt_level)


def compiled(job: Job, order: Order, traced: Traced | None = None) -> Output:
    bindings = "" if traced else os.environ.get(BINDINGS, "")
    if order.cores > 1 and not bindings:
        return _in_halves(job, traced, order)
    whole: Output = _ask("lower", job, traced, bindings, order.timeout, order.cancel)
    return whole


def build_unlinked(llvm_ir: str, gpu: Target) -> tuple[bytes, str]:
    """A relocatable object, and its ISA."""
    job = Job("llvm", llvm_ir, gpu.name, gpu.wave_size, USUAL_LEVEL)
    built: tuple[bytes, str] = _ask("build", job, None, "", _BUILD_SECONDS, None)
    return built


def build(llvm_ir: str, gpu: Target) -> tuple[bytes, str]:
    """A loadable code object, and its ISA."""
    unlinked, isa = build_unlinked(llvm_ir, gpu)
    return link(unlinked).code_object, isa
