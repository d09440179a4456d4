"""Judges a FlyDSL kernel: it is compiled, checked by `explain`, and run on data whose result NumPy gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.analysis.report import Report
from flyviz.course.judges.kernels import as_text, objection, worst_finding
from flyviz.findings import Finding, FlyvizError, LoweringError
from flyviz.isa.program import build_program
from flyviz.lowering.client import lower
from flyviz.lowering.results import Lowering
from flyviz.simulation.abi import abi_of

THREADS = 256

_LAUNCHER = """

@flyc.jit
def launch_for_the_judge({parameters}):
    {kernel}({names}).launch(grid={grid}, block=({threads}, 1, 1), smem=LDS_BYTES)
"""


def defining(kernel: str, answer: Any) -> str:
    source = as_text(answer, "the FlyDSL source")
    if f"def {kernel}(" not in source or "LDS_BYTES" not in source:
        raise FlyvizError(f"The source must define the kernel `{kernel}`, and `LDS_BYTES` for its launch.")
    return source


def _quotation(source: str, line: int | None) -> str:
    """The code, since the judge may have put lines before the reader's, and a number would mislead."""
    lines = source.split("\n")
    if not line or line > len(lines):
        return ""
    return f"At `{lines[line - 1].strip()}`. "


def _source_line(lowering: Lowering, finding: Finding) -> int | None:
    origin = lowering.panes["isa"].origins[finding.line - 1] if finding.line else None
    return origin.line if origin and not origin.file else None


def compiled(source: str, arch: str, kernel: str, elements: dict[str, str], grid: tuple[int, int] = (1, 1)) -> Report:
    """With the judge's own launch, so that it is the one that is run. `elements` has each pointer's type."""
    launcher = _LAUNCHER.format(
        parameters=", ".join(f"{name}: fx.Pointer" for name in elements),
        kernel=kernel,
        names=", ".join(elements),
        grid=(*grid, 1),
        threads=THREADS,
    )
    call = f"launch_for_the_judge{tuple(elements.values())}"
    try:
        lowering = lower(source + launcher, arch, language="flydsl", call=call)
    except LoweringError as error:
        raise FlyvizError(f"{_quotation(source, error.line)}{error}") from None
    report = lowering.report
    if report is None or len(report.kernels) != 1:
        raise FlyvizError("That does not compile to one kernel.")
    lds, used = report.listing.gpu.hardware.lds, lds_bytes(report)
    if lds and used > lds.size:
        raise FlyvizError(f"It asks for {used:,} bytes of LDS, and a workgroup on {arch} can have {lds.size:,}.")
    if worst := worst_finding(report):
        raise FlyvizError(f"{_quotation(source, _source_line(lowering, worst))}In its ISA: {objection(report)}")
    if unjudged := [access for access in report.lds_accesses if not access.is_judged]:
        raise FlyvizError(f"A race at `{unjudged[0].text}` cannot be ruled out.")
    return report


def lds_bytes(report: Report) -> int:
    program = build_program(report.listing)
    return abi_of(program, program.kernels[0]).lds_size


def mismatch(name: str, computed: NDArray[Any], expected: NDArray[Any]) -> str | None:
    wrong = np.argwhere(computed != expected)
    if not len(wrong):
        return None
    first = tuple(wrong[0])
    index = ", ".join(map(str, first))
    share = f" Of its {expected.size:,} elements, {len(wrong):,} are wrong." if expected.size > 1 else ""
    return f"Run on test data, it leaves {computed[first]} in `{name}[{index}]`, not {expected[first]}.{share}"
