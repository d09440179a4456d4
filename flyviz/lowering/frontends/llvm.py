"""Textual LLVM IR."""

from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, FrontEnd, Order
from flyviz.lowering.frontends.retargeting import retargeted
from flyviz.lowering.jobs import Output
from flyviz.lowering.mlir_compiler import compiled


def _compile(order: Order) -> Output:
    job, notes = retargeted("llvm", order)
    output = compiled(job, order)
    return output._replace(findings=output.findings + notes)


LLVM_IR = FrontEnd("llvm", "LLVM IR", "llvm", (LLVM, OPTIMIZED, ISA), _compile, takes=("wave_size",))
