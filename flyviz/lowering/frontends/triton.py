"""Triton and Gluon: Python that launches kernels, and the dumps of TTIR and TTGIR that Triton writes."""

import os
import re
import tempfile
from functools import partial
from importlib.util import find_spec

from flyviz.files.failures import trying_to
from flyviz.findings import LoweringError, listed
from flyviz.generations import CDNA2, GFX12, GFX94, RDNA3
from flyviz.lowering import pool
from flyviz.lowering.frontends.base import ISA, LLVM, FrontEnd, Order, Stage
from flyviz.lowering.frontends.python_functions import unfilled
from flyviz.lowering.frontends.triton_offers import offers
from flyviz.lowering.jobs import Output
from flyviz.targets import Target

TTIR = Stage("ttir", "TTIR", "mlir")
TTGIR = Stage("ttgir", "TTGIR", "mlir")
_STAGES = TTIR, TTGIR, LLVM, ISA

_KERNEL = re.compile(r"^[ \t]*@(?:triton\.(?:jit|autotune|heuristics)|gluon\.jit)\b", re.M)
_IMPORT = re.compile(r"^[ \t]*(?:import [\w., ]*|from [\w.]*)\btriton", re.M)
_FLYDSL = re.compile(r"^[ \t]*(?:@flyc\.|(?:import|from) [\w.]*flydsl)", re.M)
_FUNCTION = re.compile(r'^[ \t]*"?tt\.func\b', re.M)
_SETTINGS = ("TRITON_", "AMDGCN_", "DISABLE_LLVM_OPT")


def is_supported(gpu: Target) -> bool:
    if gpu.name.endswith("-generic"):
        return False
    return gpu.name in ("gfx906", "gfx908") or gpu.generation in CDNA2 | GFX94 | RDNA3 | GFX12


def _check(order: Order) -> None:
    if not find_spec("triton"):
        raise LoweringError("Lowering Triton needs Triton, which exists for Linux only: pip install 'flyviz[triton]'")
    if not is_supported(order.gpu):
        raise LoweringError(
            f"Triton does not compile for {order.gpu}. It has gfx906, gfx908, gfx90a, gfx942, gfx950, "
            "and each gfx11 and gfx12 chip, but no generic target."
        )
    if order.opt_level not in (None, 3):
        raise LoweringError("Triton has no opt_level: it always optimises at level 3.")


def _ask(name: str, order: Order) -> Output:
    _check(order)
    settings = {key: value for key, value in os.environ.items() if key.startswith(_SETTINGS)}
    server = pool.server("triton.triton_tracer", environment=settings | {"TRITON_INTERPRET": "0"})
    with trying_to("use the temporary folder"):
        cache = tempfile.TemporaryDirectory(prefix="flyviz-triton-", ignore_cleanup_errors=True)
    with cache:  # removed here, as the worker may be killed
        job = order._replace(arguments=dict(order.arguments), cancel=None)
        output: Output = pool.run_users_code(order, server, name, job, cache.name)
    return output


def _compile(order: Order) -> Output:
    if _FUNCTION.search(order.source) and not _is_script(order.source):  # a dump, with language="triton"
        return _ask("lower_dump", order)
    if order.call and (names := unfilled(order.call)):
        raise LoweringError(f"In `call`, put a value in place of the ... for {listed(names)}.")
    return _ask("lower_script", order)


def _is_script(text: str) -> bool:
    """A FlyDSL file may import Triton for its timers, or hold a Triton kernel to compare with."""
    return bool(_KERNEL.search(text) or _IMPORT.search(text)) and not _FLYDSL.search(text)


# Triton chooses most counts itself, so the waits asked for are those that it asks of LLVM.
TRITON = FrontEnd(
    "triton",
    "Triton",
    "flydsl",
    _STAGES,
    _compile,
    runs_code=True,
    asked_in=LLVM,
    takes=("call", "arguments"),
    claims=_is_script,
    offers=offers,
)
TRITON_IR = FrontEnd(
    "triton-ir",
    "Triton IR",
    "mlir",
    _STAGES,
    partial(_ask, "lower_dump"),
    asked_in=LLVM,
    takes=("arguments",),
    suffixes=(".ttir", ".ttgir"),
    claims=_FUNCTION.search,
)
