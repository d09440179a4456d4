"""Judges of a snippet's source, by the ISA that it lowers to."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from flyviz.analysis.report import Report
from flyviz.course.exercise import Judge
from flyviz.course.judges.values import first_warning
from flyviz.encodings.counters import spelled
from flyviz.findings import Finding, FlyvizError, LoweringError, listed
from flyviz.isa.instruction import Instruction
from flyviz.lowering.client import lower
from flyviz.lowering.results import Lowering

# Besides waits, these come and go with the way that a kernel synchronises.
_NOT_WORK = ("s_nop", "s_delay_alu", "s_clause", "buffer_gl0_inv", "global_inv")


class Build(NamedTuple):
    lowering: Lowering
    report: Report


def build(answer: Any, arch: str, language: str) -> Build:
    if not isinstance(answer, str) or not answer.strip():
        raise FlyvizError("Give the snippet's source, as a string.")
    try:
        lowering = lower(answer, arch, language=language)
    except LoweringError as error:
        place = f"Line {error.line}" if error.line else "That"
        raise FlyvizError(f"{place} does not compile for {arch}: {error}") from None
    if lowering.report is None:
        raise FlyvizError(f"That does not give ISA that can be read for {arch}.")
    return Build(lowering, lowering.report)


def work(report: Report) -> list[Instruction]:
    return [
        instruction
        for instruction in report.listing.instructions
        if instruction.limits is None and instruction.mnemonic not in _NOT_WORK
    ]


def changed_work(before: Counter[str], after: Counter[str]) -> str | None:
    if lost := before - after:
        return f"That changes what the kernel does: its ISA has lost `{next(iter(lost))}`."
    if gained := after - before:
        return f"That changes what the kernel does: its ISA has gained `{next(iter(gained))}`."
    return None


def tightest_limits(report: Report) -> dict[str, int]:
    """What the ISA's waits come to, where nothing is issued between them."""
    limits: dict[str, int] = {}
    for wait in report.waits:
        for counter, limit in wait.limits.items():
            limits[counter] = min(limit, limits.get(counter, limit))
    return limits


def only_waits(limits_on: Mapping[str, Mapping[str, int]]) -> Judge:
    """Takes MLIR that becomes just these waits on each target."""

    def judge(answer: Any) -> str | None:
        findings: list[Finding] = []
        for arch, wanted in limits_on.items():
            lowering, report = build(answer, arch, "mlir")
            if others := [step.mnemonic for step in work(report) if step.mnemonic != "s_endpgm"]:
                return f"Only waits are wanted, and on {arch} that also gives {listed(others[:3])}."
            if (limits := tightest_limits(report)) != wanted:
                return f"On {arch} that waits for {spelled(limits) or 'nothing'}."
            findings += lowering.findings
        return first_warning(findings)

    return judge
