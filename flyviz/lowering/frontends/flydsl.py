"""FlyDSL: Python that is run to build MLIR, which FlyDSL's own passes then compile."""

import pickle

from flyviz.findings import LoweringError
from flyviz.isolation import Crashed, Worker
from flyviz.lowering import faults, mlir_compiler
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, ROCDL, FrontEnd, Order, too_slow
from flyviz.lowering.frontends.flydsl_offers import offers
from flyviz.lowering.jobs import Job, Output, Traced


def _trace(job: Job, order: Order) -> Traced:
    """Runs the user's Python in a process that serves only this snippet, so nothing it does can outlast it."""
    arguments = dict(order.arguments)
    try:
        pickle.dumps(arguments)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise LoweringError(f"`arguments` takes numbers and tensor types such as '128x64xf16': {error}.") from None
    server = mlir_compiler.server("tracer")
    mlir_compiler.server()  # the two warm up side by side
    worker = server.take()
    try:
        traced: Traced = worker.call(
            "trace", job, arguments, str(order.folder), seconds=order.timeout, cancel=order.cancel
        )
        return traced
    except TimeoutError:
        raise too_slow(order.timeout) from None
    except Crashed as crash:
        if not str(crash).strip():
            raise LoweringError("The snippet ended its own process before it launched a kernel.") from None
        raise faults.explained(str(crash), job.source, order.gpu) from None
    finally:
        worker.close()
        server.give_back(Worker(server))


def _compile(order: Order) -> Output:
    job = mlir_compiler.job_for("flydsl", order.source, order, order.gpu.wave_size)
    return mlir_compiler.compiled(job, order, _trace(job, order))


# Python computes its counts, so the waits that it asks for are read from what it built.
FLYDSL = FrontEnd(
    "flydsl",
    "FlyDSL",
    "flydsl",
    (ROCDL, LLVM, OPTIMIZED, ISA),
    _compile,
    runs_code=True,
    asked_in=ROCDL,
    takes=("call",),
    offers=offers,
)
