"""Textual LLVM IR."""

import re

from flyviz.findings import Finding
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, FrontEnd, Order
from flyviz.lowering.frontends.retargeting import naming_its_own_target, retargeted
from flyviz.lowering.jobs import Output
from flyviz.lowering.mlir_compiler import compiled

_LEFT_BY_THE_OPTIMISER = re.compile(r"^define .*\blocal_unnamed_addr\b", re.M)


def _compile(order: Order) -> Output:
    job, notes = retargeted("llvm", order)
    with naming_its_own_target(order):
        output = compiled(job, order)
    if job.opt_level and _LEFT_BY_THE_OPTIMISER.search(order.source):
        message = (
            f"This IR was optimised already, and was optimised again, by {output.compiler}. "
            "For its own compiler's ISA, lower the source that it came from."
        )
        notes.append(Finding("note", "optimised-again", message))
    return output._replace(findings=output.findings + notes)


LLVM_IR = FrontEnd("llvm", "LLVM IR", "llvm", (LLVM, OPTIMIZED, ISA), _compile, takes=("wave_size",))
