"""FlyDSL: Python that is run to build MLIR, which FlyDSL's own passes then compile."""

import time
from itertools import chain

from flyviz.findings import LoweringError, listed
from flyviz.lowering import mlir_compiler, pool
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, ROCDL, FrontEnd, Order, too_slow
from flyviz.lowering.frontends.flydsl_offers import offers
from flyviz.lowering.frontends.python_functions import unfilled
from flyviz.lowering.jobs import Launched, Output
from flyviz.lowering.panes import Pane


def _trace(order: Order) -> Launched:
    server = mlir_compiler.server("flydsl.tracer")
    mlir_compiler.server()  # the two warm up side by side
    sendable = order._replace(arguments=dict(order.arguments), cancel=None)
    launched: Launched = pool.run_users_code(order, server, "trace", sendable)
    return launched


def _compile(order: Order) -> Output:
    if order.call and (names := unfilled(order.call)):
        raise LoweringError(f"In `call`, put a value in place of the ... for {listed(names)}.")
    job = mlir_compiler.job_for("flydsl", order.source, order, order.gpu.wave_size)
    launched = _trace(order)
    outputs, deadline = [], time.monotonic() + order.timeout
    for traced in launched.specialisations:
        if time.monotonic() > deadline:
            raise too_slow(order.timeout)
        try:
            outputs.append(mlir_compiler.compiled(job, order, traced))
        except LoweringError as error:
            assumed = (finding.message for finding in launched.findings if finding.kind == "assumed-arguments")
            raise LoweringError("\n".join([str(error), *assumed]), error.line) from None
    return outputs[0]._replace(
        panes={stage: Pane.joined([output.panes[stage] for output in outputs]) for stage in outputs[0].panes},
        findings=list(dict.fromkeys(chain(launched.findings, *(output.findings for output in outputs)))),
        files=launched.files,
        dynamic_lds=launched.dynamic_lds,
    )


# Python computes its counts, so the waits that it asks for are read from what it built.
FLYDSL = FrontEnd(
    "flydsl",
    "FlyDSL",
    "flydsl",
    (ROCDL, LLVM, OPTIMIZED, ISA),
    _compile,
    runs_code=True,
    asked_in=ROCDL,
    takes=("call", "arguments"),
    offers=offers,
)
