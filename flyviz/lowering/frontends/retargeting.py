"""MLIR and LLVM IR may name a GPU and a wave size of their own."""

import contextlib
import re
from collections.abc import Iterator

from flyviz.findings import Finding, LoweringError
from flyviz.generations import RDNA
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.jobs import Job
from flyviz.lowering.mlir_compiler import job_for
from flyviz.syntax.text import blank

# A function's own target attributes would win over the chosen GPU.
_OWN_TARGET = re.compile(
    r'"target-(?:cpu|features)"="[^"\n]*"|target_(?:cpu = "[^"\n]*"|features = #llvm\.target_features<[^>\n]*>)(?:, ?)?'
    r'|, ?target_(?:cpu = "[^"\n]*"|features = #llvm\.target_features<[^>\n]*>)'
)
_OWN_GPU = re.compile(r'(?:"target-cpu"=|target_cpu = |chip = )"(gfx\w+)')
_WAVE64 = re.compile(r"\+wavefrontsize64|\bwave64\b[^\n]*\}>")
_COMMENT = re.compile(r'("[^"\n]*")|(?://|;).*')


def _wave_size(order: Order) -> int:
    """A snippet that was written for RDNA's wave64 keeps that."""
    if order.wave_size:
        return order.wave_size
    code = _COMMENT.sub(r"\1", order.source) if order.gpu.generation in RDNA and "64" in order.source else ""
    return 64 if _WAVE64.search(code) and re.search(r'"gfx1[0-2]', code) else order.gpu.wave_size


def retargeted(language: str, order: Order) -> tuple[Job, list[Finding]]:
    job = job_for(language, _OWN_TARGET.sub(blank, order.source), order, _wave_size(order))
    if job.source == order.source and "#rocdl.target" not in order.source:
        return job, []
    message = f"The snippet's own target was set aside, to compile it for {order.gpu} with waves of {job.wave_size}."
    return job, [Finding("note", "retargeted", message)]


@contextlib.contextmanager
def naming_its_own_target(order: Order) -> Iterator[None]:
    """In an error, since that is a likely cause."""
    try:
        yield
    except LoweringError as error:
        own = _OWN_GPU.search(order.source)
        if own is None or own[1] == order.gpu.name:
            raise
        raise LoweringError(f"{error} The snippet was made for {own[1]}: lower it for that.", error.line) from None
