"""`explain`: from a file, a text or a lowering to a report on every wait."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from flyviz.analysis.checks import hazards, lds, registers, timing
from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.in_flight import InFlight
from flyviz.analysis.lds.assumptions import assumed_by
from flyviz.analysis.lds.runs import Runs
from flyviz.analysis.report import ASSUMPTIONS, LdsAccess, Region, Report
from flyviz.analysis.routes import Routes
from flyviz.analysis.vgpr_blocks import with_vgpr_blocks
from flyviz.analysis.waits import Summary
from flyviz.findings import Finding, FlyvizError, unknown_name
from flyviz.isa.listing import Listing
from flyviz.isa.program import Program, build_program
from flyviz.isa.readers.source import from_assembly, read_listing
from flyviz.simulation.request import Arguments, Request, Threads, request_of
from flyviz.syntax.acceptance import Acceptances
from flyviz.targets import Target

if TYPE_CHECKING:
    from flyviz.analysis.lds.usage import Usage

Check = Callable[[Solved], Iterable[Finding]]
CHECKS: dict[str, Check] = {
    "registers": registers.check,
    "hazards": hazards.check,
    "lds": lds.check,
    "timing": timing.check,
}


def chosen_checks(names: str | Iterable[str] | None) -> list[str]:
    if names is None:
        return list(CHECKS)
    asked = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    for name in asked:
        if name not in CHECKS:
            raise unknown_name("check", name, CHECKS)
    return [name for name in CHECKS if name in asked]


def _listing_of(lowering: Any, arch: str | Target | None) -> Listing:
    source = lowering.source.split("\n")
    origins = enumerate(lowering.panes["isa"].origins, 1)
    sources = {line: f"line {at}: {source[at - 1].strip()}" for line, at in origins if at and at <= len(source)}
    return replace(from_assembly(lowering.isa, arch or lowering.arch), sources=sources, origin=lowering.isa)


def _operand_warnings(listing: Listing) -> Iterator[Finding]:
    for line, instruction in zip(listing.lines, listing.instructions, strict=True):
        if instruction.value is not None and instruction.value.findings:
            yield from (
                replace(finding, line=line) for finding in instruction.value.findings if finding.severity != "note"
            )


def _regions(program: Program) -> tuple[tuple[Region, ...], tuple[Region, ...]]:
    """The kernels and the loops."""
    lines = program.listing.lines
    labels = {place: name for name, place in program.listing.labels}

    def region(name: str, first: int, last: int) -> Region:
        return Region(name, lines[first], lines[last], range(first, last + 1))

    kernels = tuple(region(kernel.name, kernel.start, kernel.stop - 1) for kernel in program.kernels)
    return kernels, tuple(
        region(labels.get(first, f"line {lines[first]}"), first, last) for first, last in program.loops
    )


def _lds_accesses(listing: Listing, summary: Summary, usages: Iterable["Usage"]) -> Iterator[LdsAccess]:
    conflicts = {place: usage.conflicts(place) for usage in usages for place in usage.executed}
    for place, (line, instruction) in enumerate(zip(listing.lines, listing.instructions, strict=True)):
        if instruction.event and instruction.touches_lds:
            pending = summary.pending_at_accesses.get(line, ())
            yield LdsAccess(line, instruction.text, pending, conflicts.get(place), place)


def _report(listing: Listing, checks: list[str], request: Request) -> Report:
    flow = with_vgpr_blocks(follow_control(build_program(listing)))
    program, in_flight = flow.program, InFlight(flow)
    problems = [*listing.problems, *program.problems, *flow.problems]
    summary = Summary(in_flight, advises=not problems and not in_flight.observed.hazards)
    solved = Solved(program, in_flight, summary, Routes(flow), Runs(flow, summary, request))
    raised = [finding for name in checks for finding in CHECKS[name](solved)]
    raised += [*_operand_warnings(listing), *problems]
    by_line = dict.fromkeys(sorted(raised, key=lambda finding: finding.line or 0))
    findings, accepted = Acceptances(listing.text).split(by_line)
    kernels, loops = _regions(program)
    gaps = hazards.gaps_in_words(listing.gpu) if "hazards" in checks else []
    usages = solved.runs.usages if "lds" in checks else []
    workgroups = tuple(usage.workgroup() for usage in usages)
    return Report(
        listing.gpu.name,
        not problems,
        program.listing,
        kernels=kernels,
        loops=loops,
        waits=tuple(summary.waits),
        barriers=tuple(summary.barriers),
        lds_accesses=tuple(_lds_accesses(program.listing, summary, usages)),
        races=tuple(race for usage in usages for race in usage.races),
        workgroups=workgroups,
        descriptors=solved.runs.descriptors if "lds" in checks else (),
        unchecked=tuple(hazards.unchecked_lines(listing)),
        findings=findings,
        accepted=accepted,
        checks=tuple(checks),
        assumptions=(*ASSUMPTIONS, *gaps, *assumed_by(workgroups)),
        request=request,
        program=program,
        _in_flight=in_flight,
    )


def explain(
    source: str | bytes | os.PathLike[str] | Any,
    arch: str | Target | None = None,
    *,
    threads: Threads = None,
    arguments: Arguments = None,
    checks: str | Iterable[str] | None = None,
) -> Report:
    """Explains every wait in assembly, a listing, a Lowering, a code object or a rocprofv3 trace.

    A string that names an existing file or folder is that file or folder. `checks` chooses among CHECKS. The `lds`
    check runs one workgroup: `threads` is its size or (x, y, z), and `arguments` are by name or by byte offset.
    """
    chosen, request = chosen_checks(checks), request_of(threads, arguments)
    listing = _listing_of(source, arch) if hasattr(source, "panes") else read_listing(source, arch)
    if listing.instructions:
        return _report(listing, chosen, request)
    if not listing.problems:
        raise FlyvizError("The input holds no AMDGPU instructions.")
    return Report(listing.gpu.name, False, listing, findings=tuple(listing.problems), checks=tuple(chosen))
