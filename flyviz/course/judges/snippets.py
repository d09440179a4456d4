"""Judges of a snippet's source, by the ISA that it lowers to."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from flyviz.course.exercise import Judge
from flyviz.course.judges.values import first_warning
from flyviz.encodings.counters import spelled
from flyviz.findings import FlyvizError, LoweringError, listed
from flyviz.isa.instruction import Instruction
from flyviz.lowering.client import lower
from flyviz.lowering.results import Lowering

# Besides waits, these come and go with the way that a kernel synchronises.
_NOT_WORK = ("s_nop", "s_delay_alu", "s_clause", "buffer_gl0_inv", "global_inv")


def lowered(answer: Any, arch: str, language: str) -> Lowering:
    if not isinstance(answer, str) or not answer.strip():
        raise FlyvizError("Give the snippet's source, as a string.")
    try:
        return lower(answer, arch, language=language)
    except LoweringError as error:
        place = f"Line {error.line}" if error.line else "That"
        raise FlyvizError(f"{place} does not compile for {arch}: {error}") from None


def instructions(lowering: Lowering) -> list[Instruction]:
    return list(lowering.report.listing.instructions)


def work(lowering: Lowering) -> list[Instruction]:
    return [
        instruction
        for instruction in instructions(lowering)
        if instruction.limits is None and instruction.mnemonic not in _NOT_WORK
    ]


def changed_work(before: Counter[str], after: Counter[str]) -> str | None:
    if lost := before - after:
        return f"That changes what the kernel does: its ISA has lost `{next(iter(lost))}`."
    if gained := after - before:
        return f"That changes what the kernel does: its ISA has gained `{next(iter(gained))}`."
    return None


def tightest_limits(lowering: Lowering) -> dict[str, int]:
    """What the ISA's waits come to, where nothing is issued between them."""
    limits: dict[str, int] = {}
    for wait in lowering.report.waits:
        for counter, limit in wait.limits.items():
            limits[counter] = min(limit, limits.get(counter, limit))
    return limits


def only_waits(limits_on: Mapping[str, Mapping[str, int]]) -> Judge:
    """Takes MLIR that becomes just these waits on each target."""

    def judge(answer: Any) -> str | None:
        for arch, wanted in limits_on.items():
            lowering = lowered(answer, arch, "mlir")
            if others := [step.mnemonic for step in work(lowering) if step.mnemonic != "s_endpgm"]:
                return f"Only waits are wanted, and on {arch} that also gives {listed(others[:3])}."
            if (limits := tightest_limits(lowering)) != wanted:
                return f"On {arch} that waits for {spelled(limits) or 'nothing'}."
            if warning := first_warning(lowering.findings):
                return warning
        return None

    return judge
