"""`diff`: what changed between two builds, kernel by kernel and loop by loop."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from flyviz.analysis.changes import costs, synchronisation
from flyviz.analysis.changes.findings import findings
from flyviz.analysis.changes.pairing import anything, in_any_order, in_order
from flyviz.analysis.changes.results import Changes, Difference, KernelChange, KernelSide, LoopChange, Side
from flyviz.analysis.changes.sides import Build
from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Region, Report
from flyviz.findings import Finding, counted, listed
from flyviz.targets import Target


def _worst_first(differences: Iterable[Difference]) -> tuple[Difference, ...]:
    return tuple(sorted(differences, key=lambda difference: difference.rank))


def _contents(side: Side) -> str:
    counts = [*side.traffic, ("waits", len(side.waits)), ("barriers", len(side.barriers))]
    held = listed(counted(count, kind) for kind, count in counts if count) or "no memory traffic"
    return f"{held}; {side.cost.cycles:,} cycles, modelled." if side.cost else f"{held}."


def _between(old: Side | None, new: Side | None, is_a_loop: bool) -> Iterator[Difference]:
    yield from findings(old.findings if old else (), new.findings if new else ())
    if old and new:
        yield from synchronisation.barriers(old.barriers, new.barriers)
        yield from synchronisation.waits(old.guards, new.guards)
        yield from synchronisation.padding(old.padding, new.padding)
        yield from costs.bank_conflicts(old.conflicts, new.conflicts)
        yield from _in_cost(old, new, "a trip" if is_a_loop else "in all")
    elif new:
        yield Difference("structure", "changed", f"New, with {_contents(new)}", lines_after=(new.line,))
    elif old:
        yield Difference("structure", "changed", f"Gone, with {_contents(old)}", lines_before=(old.line,))


def _in_cost(old: Side | KernelSide, new: Side | KernelSide, span: str, doubt: str = "") -> Iterator[Difference]:
    yield from costs.measured(old.measured, new.measured, span)
    yield from costs.modelled(old.cost, new.cost, span, doubt)


def _loop_changes(name: str, old: Sequence[Side], new: Sequence[Side]) -> Iterator[LoopChange]:
    """Loops that issue the same operations pair up, and then those that issue the same kinds."""
    keys = lambda side: side.traffic, lambda side: tuple(kind for kind, _ in side.traffic), anything
    outside = next(iter(old), None), next(iter(new), None)
    for number, (before, after) in enumerate([outside, *in_order(old[1:], new[1:], *keys)]):
        part = f"loop {number}" if number else "outside loops"
        yield LoopChange(f"{name}, {part}", before, after, _worst_first(_between(before, after, number > 0)))


def _doubt_of(loops: Iterable[LoopChange]) -> str:
    """Each build gets sample arguments of its own."""
    pairs = ((loop.before.cost, loop.after.cost) for loop in loops if loop.before and loop.after)
    if any(before and after and before.trips != after.trips for before, after in pairs):
        return "The loops make other numbers of trips: without `arguments`, the problem sizes may differ."
    return ""


def _parts_of(build: Build, kernel: Region | None) -> tuple[KernelSide | None, Sequence[Side]]:
    """The kernel as a whole, and its regions. A build that lacks it has neither."""
    if kernel is None:
        return None, ()
    return build.whole(kernel), build.sides(kernel)


def _kernel_change(old_build: Build, old: Region | None, new_build: Build, new: Region | None) -> KernelChange:
    before, old_sides = _parts_of(old_build, old)
    after, new_sides = _parts_of(new_build, new)
    kernel = after or before
    assert kernel
    loops = tuple(_loop_changes(kernel.name, old_sides, new_sides))
    differences: list[Difference] = []
    if before and after:
        if len(loops) > 1:  # without loops, the one region has the cost
            differences += _in_cost(before, after, "in all", _doubt_of(loops))
        differences += costs.occupancy(before.occupancy, after.occupancy)
    return KernelChange(kernel.name, before, after, _worst_first(differences), loops)


def _not_followed(report: Report) -> tuple[Finding, ...]:
    return tuple(finding for finding in (*report.findings, *report.accepted) if finding.kind == "incomplete")


def _caveats(old: Report, new: Report) -> Iterator[str]:
    if old.arch != new.arch:
        yield f"The builds are for different GPUs: {old.arch} and {new.arch}."
    elif old.model and new.model and old.model != new.model:
        yield "The two reports have different timing models."
    if checks := sorted(set(old.checks) ^ set(new.checks)):
        yield f"Only one of the reports checked {listed(checks)}, so what is new or gone may come from that."
    if old.request != new.request:
        yield "The two reports were given different threads or arguments."
    if bool(old.listing.timings) != bool(new.listing.timings):
        yield "Only one build is a trace, so no measured cycles are compared."


def diff(before: Any, after: Any, arch: str | Target | None = None) -> Changes:
    """Takes two reports, or anything that `explain` takes. Kernels pair up by name, or else in order."""
    old, new = (Build(build if isinstance(build, Report) else explain(build, arch)) for build in (before, after))
    pairs = in_any_order(old.report.kernels, new.report.kernels, lambda kernel: kernel.name, anything)
    reports = {"before": old.report, "after": new.report}
    return Changes(
        kernels=tuple(_kernel_change(old, old_kernel, new, new_kernel) for old_kernel, new_kernel in pairs),
        not_followed={side: _not_followed(report) for side, report in reports.items() if not report.complete},
        caveats=tuple(_caveats(old.report, new.report)),
    )
