"""MLIR, from bare operations to a file in the style of LLVM's tests, whose `// -----` sections are compiled alone."""

import re
import time
from collections.abc import Iterator

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, ROCDL, FrontEnd, Order, too_slow
from flyviz.lowering.frontends.retargeting import naming_its_own_target, retargeted
from flyviz.lowering.jobs import Output
from flyviz.lowering.mlir_compiler import compiled
from flyviz.lowering.panes import Pane


def _sections(source: str) -> Iterator[str]:
    """Each is padded so that it keeps its line numbers."""
    line = 0
    for part in re.split(r"(?m)^[ \t]*// -----.*", source):
        if re.search(r"(?m)^[ \t]*[^\s/]", part):
            yield "\n" * line + part
        line += part.count("\n")


def _compile(order: Order) -> Output:
    """A section that fails, even by ending its worker, is an error finding, unless all do."""
    job, notes = retargeted("mlir", order)
    outputs, errors, deadline = [], [], time.monotonic() + order.timeout
    for section in _sections(job.source):
        try:
            if time.monotonic() > deadline:
                raise too_slow(order.timeout)
            with naming_its_own_target(order):
                outputs.append(compiled(job._replace(source=section), order))
        except LoweringError as error:
            errors.append(error)
    if not outputs:
        raise errors[0] if errors else LoweringError("The snippet holds only comments.")
    findings = list(dict.fromkeys(finding for output in outputs for finding in output.findings))
    findings += [Finding("error", "section-failed", f"A section was left out: {error}", error.line) for error in errors]
    panes = {stage: Pane.joined([output.panes[stage] for output in outputs]) for stage in outputs[0].panes}
    return outputs[0]._replace(panes=panes, findings=findings + notes)


MLIR = FrontEnd("mlir", "MLIR", "mlir", (ROCDL, LLVM, OPTIMIZED, ISA), _compile, takes=("wave_size",))
