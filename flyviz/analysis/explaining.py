"""`explain`: from a file, a text or a lowering to a report on every wait."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from flyviz.analysis.checks import hazards, lds, registers, timing
from flyviz.analysis.checks.solved import Solved
from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.cost.estimates import Estimate, KernelCost
from flyviz.analysis.cost.kernels import Timings
from flyviz.analysis.cost.results import RegionCost
from flyviz.analysis.in_flight import InFlight
from flyviz.analysis.lds.assumptions import assumed_by
from flyviz.analysis.lds.runs import Runs
from flyviz.analysis.measured import measured_in
from flyviz.analysis.report import ASSUMPTIONS, LdsAccess, Region, Report
from flyviz.analysis.routes import Routes
from flyviz.analysis.vgpr_blocks import with_vgpr_blocks
from flyviz.analysis.waits import Barrier, Summary, Wait
from flyviz.collector import collector_paused
from flyviz.findings import Finding, FlyvizError, unknown_name
from flyviz.isa.listing import Listing, is_for_debuggers
from flyviz.isa.program import Kernel, Loop, Program, build_program
from flyviz.isa.readers.source import from_assembly, read_listing
from flyviz.shown import Records
from flyviz.simulation.request import Arguments, Request, Threads, request_of
from flyviz.simulation.timing.model import Model, default_model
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
    origins = enumerate(lowering.panes["isa"].origins, 1)
    sources = {line: lowering.quoted(origin) for line, origin in origins if origin}
    listing = from_assembly(lowering.isa, arch or lowering.arch)
    return replace(listing, sources=sources, origin=lowering.isa, dynamic_lds=lowering.dynamic_lds)


def _operand_warnings(listing: Listing) -> Iterator[Finding]:
    for line, instruction in zip(listing.lines, listing.instructions, strict=True):
        if instruction.value is not None and instruction.value.findings:
            yield from (
                replace(finding, line=line) for finding in instruction.value.findings if finding.severity != "note"
            )


def _loop_name(listing: Listing, loop: Loop) -> str:
    names = (name for name in listing.labels_at.get(loop.first, ()) if not is_for_debuggers(name))
    return next(names, f"line {listing.lines[loop.first]}")


def _regions(program: Program, costs: Mapping[Kernel, KernelCost]) -> tuple[list[Region], list[Region]]:
    """The kernels and the loops."""
    listing, kernels, loops = program.listing, [], []

    def region(name: str, first: int, last: int, cost: RegionCost | None) -> Region:
        return Region(name, listing.lines[first], listing.lines[last], range(first, last + 1), cost)

    for kernel in program.kernels:
        cost = costs.get(kernel)
        kernels.append(region(kernel.name, kernel.start, kernel.stop - 1, cost.whole() if cost else None))
        for loop in program.loops_of(kernel):
            loops.append(region(_loop_name(listing, loop), *loop, cost.of_loop(loop) if cost else None))
    return kernels, loops


def _with_estimates(summary: Summary, estimates: Mapping[int, Estimate]) -> tuple[list[Wait], list[Barrier]]:
    waits, barriers = list(summary.waits), list(summary.barriers)
    for index, wait in enumerate(waits):
        if estimate := estimates.get(wait.place):
            waits[index] = replace(wait, estimate=estimate.cycles, runs=estimate.runs, story=estimate.story)
    for index, barrier in enumerate(barriers):
        if estimate := estimates.get(barrier.place):
            barriers[index] = replace(barrier, estimate=estimate.cycles)
    return waits, barriers


def _model_for(gpu: Target, given: object) -> Model | None:
    if given is None:
        return default_model(gpu)
    if not isinstance(given, Model):
        raise FlyvizError("model is a Model, such as Model.from_study(load_study('mine.json')).")
    if given.gpu.generation is not gpu.generation:
        raise FlyvizError(f"The {given.name} is for {given.gpu}, and this code is for {gpu}.")
    return given


def _lds_accesses(listing: Listing, summary: Summary, usages: Sequence["Usage"]) -> Iterator[LdsAccess]:
    conflicts = {place: usage.conflicts(place) for usage in usages for place in usage.executed}
    judged = conflicts.keys() - {place for usage in usages for place in usage.executed.keys() - usage.judged}
    for place, (line, instruction) in enumerate(zip(listing.lines, listing.instructions, strict=True)):
        if instruction.event and (instruction.touches_lds or place in conflicts):
            pending = summary.pending_at_accesses.get(line, ())
            yield LdsAccess(line, instruction.text, pending, conflicts.get(place), place in judged, place)


def _report(listing: Listing, checks: list[str], request: Request, model: Model | None) -> Report:
    flow = with_vgpr_blocks(follow_control(build_program(listing)))
    program, in_flight = flow.program, InFlight(flow)
    problems = [*listing.problems, *program.problems, *flow.problems]
    summary = Summary(in_flight, advises=not problems and not in_flight.observed.hazards)
    solved = Solved(program, in_flight, summary, Routes(flow), Runs(flow, summary, request))
    raised = [finding for name in checks for finding in CHECKS[name](solved)]
    raised += [*_operand_warnings(listing), *problems]
    by_line = dict.fromkeys(sorted(raised, key=lambda finding: finding.line or 0))
    findings, accepted = Acceptances(listing.text).split(by_line)
    timings = Timings(program, solved.runs, model if "timing" in checks else None)
    kernels, loops = _regions(program, timings.kernels)
    if "timing" in checks:
        pairs = zip(kernels, program.kernels, strict=True)
        kernels = [replace(region, occupancy=timings.occupancy(kernel)) for region, kernel in pairs]
    as_run = summary.as_run()
    waits, barriers = _with_estimates(as_run, timings.estimates)
    loads = {load.place: load for cost in timings.kernels.values() for load in cost.loads()}
    gaps = hazards.gaps_in_words(listing.gpu) if "hazards" in checks else []
    usages = solved.runs.usages if "lds" in checks else []
    workgroups = tuple(usage.workgroup() for usage in usages)
    of_costs = timings.assumed() if "timing" in checks else ()
    of_occupancy = (said for kernel in kernels if kernel.occupancy for said in kernel.occupancy.assumptions)
    return Report(
        listing.gpu.name,
        not problems,
        program.listing,
        kernels=Records(kernels),
        loops=Records(loops),
        waits=Records(waits),
        barriers=Records(barriers),
        loads=Records(loads[place] for place in sorted(loads)),
        measured=measured_in(program.listing),
        lds_accesses=Records(_lds_accesses(program.listing, as_run, usages)),
        races=Records(race for usage in usages for race in usage.races),
        workgroups=workgroups,
        descriptors=Records(solved.runs.descriptors if "lds" in checks else ()),
        unchecked=tuple(hazards.unchecked_lines(listing)),
        findings=Records(findings),
        accepted=Records(accepted),
        checks=tuple(checks),
        assumptions=(*ASSUMPTIONS, *gaps, *assumed_by(workgroups), *of_costs, *dict.fromkeys(of_occupancy)),
        request=request,
        model=timings.model,
        program=program,
        _in_flight=in_flight,
        _costs=tuple(timings.kernels.values()),
    )


@collector_paused()
def explain(
    source: str | bytes | os.PathLike[str] | Any,
    arch: str | Target | None = None,
    *,
    threads: Threads = None,
    arguments: Arguments = None,
    checks: str | Iterable[str] | None = None,
    model: Model | None = None,
) -> Report:
    """Explains every wait in assembly, a listing, a Lowering, a code object or a rocprofv3 trace.

    A string that names an existing file or folder is that file or folder. `checks` chooses among CHECKS. The `lds`
    check runs one workgroup: `threads` is its size or (x, y, z), and `arguments` are by name or by byte offset.
    The `timing` check gives costs by `model`, or by that of the GPU's generation.
    """
    chosen, request = chosen_checks(checks), request_of(threads, arguments)
    if isinstance(source, Listing):
        listing = source
    else:
        listing = _listing_of(source, arch) if hasattr(source, "panes") else read_listing(source, arch)
    if listing.instructions:
        return _report(listing, chosen, request, _model_for(listing.gpu, model))
    if not listing.problems:
        raise FlyvizError("The input holds no AMDGPU instructions.")
    return Report(listing.gpu.name, False, listing, findings=Records(listing.problems), checks=tuple(chosen))
