"""What a lowering holds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.findings import Finding, FlyvizError, LoweringError
from flyviz.lowering.asked.matching import compare_waits
from flyviz.lowering.asked.waits import WaitChange
from flyviz.lowering.frontends.base import FrontEnd, Order
from flyviz.lowering.jobs import Output
from flyviz.lowering.origins import Origin, own_line
from flyviz.lowering.panes import Pane
from flyviz.lowering.resources import Resources, resources_at_launch
from flyviz.scanners.scanning import Scan, scan
from flyviz.shown import Records, Shown
from flyviz.syntax.llvm_statements import statements

_LDS_STORE = re.compile(r"\s*store .*, ptr addrspace\(3\)")


@dataclass(frozen=True, repr=False)
class Lowering(Shown):
    """A snippet at each stage. A stage that was not made is None, and `missing` says why."""

    arch: str
    language: str
    source: str
    compiler: str
    notes: tuple[Finding, ...]  # on how the snippet was compiled
    missing: Mapping[str, str]
    panes: Mapping[str, Pane] = field(repr=False)  # in the compiler's order
    front_end: FrontEnd = field(repr=False)
    files: Mapping[str, str] = field(repr=False)  # by path: the modules and headers of the user's that it came from
    dynamic_lds: Mapping[str, int] = field(repr=False)  # by kernel, where its launch is known

    @classmethod
    def of(cls, order: Order, front_end: FrontEnd, output: Output) -> Self:
        panes = {stage.name: output.panes[stage.name] for stage in front_end.stages if stage.name in output.panes}
        return cls(
            order.gpu.name,
            front_end.name,
            order.source,
            output.compiler,
            tuple(output.findings),
            output.missing,
            panes,
            front_end,
            output.files,
            output.dynamic_lds,
        )

    @property
    def stages(self) -> dict[str, str]:
        """Each one's text, in the compiler's order."""
        return {stage: pane.text for stage, pane in self.panes.items()}

    @cached_property
    def _lines_of(self) -> dict[str, list[str]]:
        return {file: text.split("\n") for file, text in {**self.files, "": self.source}.items()}

    def quoted(self, origin: Origin) -> str:
        """The place, with its code where that is known."""
        code = self._lines_of.get(origin.file, [])[origin.line - 1 : origin.line]
        return f"{origin}: {code[0].strip()}" if code else str(origin)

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
        return Records(finding for finding, _ in self.findings_with_origins)

    @cached_property
    def findings_with_origins(self) -> list[tuple[Finding, Origin | None]]:
        """One that is in another file has no `line`."""
        faults = scan(self.source, self.arch, language=self.front_end.language).findings
        warnings = [fault for fault in faults if fault.severity == "warning"]
        told = {"incomplete", *(warning.kind for warning in warnings)}
        own = (*self.notes, *self._lost_stores(), *warnings)
        in_isa = ((fault, origin) for fault, origin in self._faults_in_isa() if fault.kind not in told)
        return [*((finding, Origin(finding.line) if finding.line else None) for finding in own), *in_isa]

    def _faults_in_isa(self) -> Iterator[tuple[Finding, Origin | None]]:
        """Each at the user's line. The lines in its message are those of the ISA."""
        if self.report is None:
            return
        origins = self.panes["isa"].origins
        for finding in self.report.findings:
            if finding.severity != "note" and finding.line:
                race = self.report.race_at(finding.line)
                earlier = origins[race.earlier.line - 1] if race else None
                origin = origins[finding.line - 1] or earlier  # merged code has no line
                elsewhere = f", from {origin}" if origin and origin.file else ""
                message = f"In the ISA for {self.arch}, line {finding.line}{elsewhere}: {finding.message}"
                if race and earlier and finding.kind == "lds-race":
                    message += f" In the source, the earlier {race.earlier.action} is at {earlier}."
                yield replace(finding, message=message, line=own_line(origin), edits=()), origin

    def _lost_stores(self) -> list[Finding]:
        if self.llvm and self.optimized and "addrspace(3)" not in self.optimized:
            for line, origin in self.panes["llvm"].lines():
                if _LDS_STORE.match(line):
                    message = "The optimiser removed this LDS: nothing reads it, or its values stay in registers."
                    return [Finding("note", "unused-store", message, own_line(origin))]
        return []

    def uses(self, stage: str) -> Scan:
        """The magic numbers in a stage."""
        (language,) = (known.language for known in self.front_end.stages if known.name == stage)
        return scan(self.panes[stage].text, self.arch, language=language)

    @cached_property
    def report(self) -> Report | None:
        """What `explain` says of the ISA. None where it has no instructions, or is past a limit."""
        try:
            return explain(self)
        except FlyvizError:
            return None

    @cached_property
    def resources(self) -> tuple[Resources, ...]:
        return Records(resources_at_launch(self.isa, self.arch, self.dynamic_lds))

    @cached_property
    def waits(self) -> tuple[WaitChange, ...]:
        """The waits that the source asked for, beside those in the ISA."""
        *_, before, isa = self.panes.values()
        if stage := self.front_end.asked_in:
            return Records(compare_waits(self.panes[stage.name], stage.language, before, isa, self.arch, self.report))
        text = "\n".join(statements(self.source)) if self.language == "llvm" else self.source
        source, language = Pane.of_source(text), self.front_end.language
        return Records(compare_waits(source, language, before, isa, self.arch, self.report))


class Lowerings(Shown, dict[str, Lowering | LoweringError]):
    """One snippet on several targets: each name maps to its Lowering, or to its LoweringError."""
