"""What a lowering holds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.findings import Finding, FlyvizError, LoweringError
from flyviz.lowering.asked import WaitChange, compare_waits
from flyviz.lowering.panes import Pane
from flyviz.lowering.resources import Resources, resources_in
from flyviz.scanners.scanning import Scan, scan
from flyviz.shown import Shown
from flyviz.syntax.llvm_statements import statements

STAGES = {"rocdl": "ROCDL", "llvm": "LLVM IR", "optimized": "Optimised IR", "isa": "ISA"}
STAGE_LANGUAGES = {"rocdl": "mlir", "llvm": "llvm", "optimized": "llvm", "isa": "asm"}
_LDS_STORE = re.compile(r"\s*store .*, ptr addrspace\(3\)")


class Job(NamedTuple):
    """One request to the worker."""

    language: str
    source: str
    arch: str
    wave_size: int
    opt_level: int
    stages: tuple[str, ...] = tuple(STAGES)
    line_maps: bool = True


class Traced(NamedTuple):
    """What running a FlyDSL snippet built, and how FlyDSL would go on to compile it."""

    modules: list[str]
    passes: list[str]
    llvm_options: dict[str, Any]
    findings: list[Finding]


class Output(NamedTuple):
    """The worker's answer."""

    panes: dict[str, Pane]
    missing: dict[str, str]
    findings: list[Finding]
    compiler: str


@dataclass(frozen=True, repr=False)
class Lowering(Shown):
    """A snippet at each stage. A stage that was not made is None, and `missing` says why."""

    arch: str
    language: str
    source: str
    compiler: str
    notes: tuple[Finding, ...]  # on how the snippet was compiled
    missing: Mapping[str, str]
    panes: Mapping[str, Pane] = field(repr=False)

    def _text(self, stage: str) -> str | None:
        return self.panes[stage].text if stage in self.panes else None

    @property
    def rocdl(self) -> str | None:
        return self._text("rocdl")

    @property
    def llvm(self) -> str | None:
        return self._text("llvm")

    @property
    def optimized(self) -> str | None:
        return self._text("optimized")

    @property
    def isa(self) -> str:
        return self.panes["isa"].text

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The notes, and what is wrong with the snippet's own constants on this GPU, and with its ISA."""
        faults = scan(self.source, self.arch, language=self.language).findings
        warnings = [fault for fault in faults if fault.severity == "warning"]
        told = {"incomplete", *(warning.kind for warning in warnings)}
        in_isa = (fault for fault in self._faults_in_isa() if fault.kind not in told)
        return (*self.notes, *self._lost_stores(), *warnings, *in_isa)

    def _faults_in_isa(self) -> Iterator[Finding]:
        """Each at the snippet's line. The lines in its message are those of the ISA."""
        origins = self.panes["isa"].origins if "isa" in self.panes else ()
        for finding in self.report.findings if self.report else ():
            if finding.severity != "note" and finding.line:
                message = f"In the ISA for {self.arch}, line {finding.line}: {finding.message}"
                yield replace(finding, message=message, line=origins[finding.line - 1] or None, edits=())

    def _lost_stores(self) -> list[Finding]:
        if self.llvm and self.optimized and "addrspace(3)" not in self.optimized:
            for line, origin in self.panes["llvm"].lines():
                if _LDS_STORE.match(line):
                    message = "The optimiser removed this LDS: nothing reads it, or its values stay in registers."
                    return [Finding("note", "unused-store", message, origin)]
        return []

    def uses(self, stage: str) -> Scan:
        """The magic numbers in a stage."""
        return scan(self.panes[stage].text, self.arch, language=STAGE_LANGUAGES[stage])

    @cached_property
    def report(self) -> Report | None:
        """What `explain` says of the ISA. None where it has no instructions, or is past a limit."""
        try:
            return explain(self)
        except FlyvizError:
            return None

    @cached_property
    def resources(self) -> tuple[Resources, ...]:
        return resources_in(self.isa)

    @cached_property
    def waits(self) -> tuple[WaitChange, ...]:
        """The waits that the source asked for, beside those in the ISA."""
        before = next(self.panes[stage] for stage in ("optimized", "llvm", "rocdl") if stage in self.panes)
        if self.language == "flydsl":  # Python computes its counts, so they are read from what it built
            return compare_waits(self.panes["rocdl"], "mlir", self.panes["isa"], self.arch, before)
        text = "\n".join(statements(self.source)) if self.language == "llvm" else self.source
        return compare_waits(Pane.of_source(text), self.language, self.panes["isa"], self.arch, before)


class Lowerings(Shown, dict[str, Lowering | LoweringError]):
    """One snippet on several targets: each name maps to its Lowering, or to its LoweringError."""
