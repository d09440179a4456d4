"""Costs in words. A figure always says whether it was modelled or measured."""

from flyviz.analysis.cost.results import Load
from flyviz.analysis.report import Region, Report
from flyviz.analysis.waits import Wait
from flyviz.findings import counted, listed
from flyviz.views import occupancy

COSTLIEST_SHOWN = 5


def about(cycles: int) -> str:
    """To two figures, since a model knows no more."""
    return f"{round(cycles, min(2 - len(str(cycles)), 0)):,}"


def of_wait(wait: Wait) -> str:
    """'' where there is neither figure."""
    figures = []
    if wait.hits and wait.stall is not None:
        per_hit = round(wait.stall / wait.hits)
        figures.append(f"{counted(per_hit, 'cycles')} × {counted(wait.hits, 'hits')} (measured)")
    if wait.estimate is not None:
        times = f" × {wait.runs:,}" if wait.runs > 1 and wait.hits is None else ""
        figures.append(f"{counted(wait.estimate, 'cycles')}{times} (modelled)")
    return ", ".join(figures)


def of_load(load: Load) -> str:
    hidden = "all" if load.hidden >= load.latency else f"{load.hidden:,}"
    return f"{hidden} of about {about(load.latency)} cycles hidden (modelled)"


def least_hidden(report: Report, wait: Wait) -> Load | None:
    """The load that a wait stalls for."""
    loads = (load for load in map(report.load_at, wait.retires) if load and load.wait == wait.line)
    return max(loads, key=lambda load: (load.latency - load.hidden, load.line), default=None)


def place_of(region: Region) -> str:
    lines = f"lines {region.first}–{region.last}"
    return lines if region.name.startswith("line ") or region.name == "kernel" else f"{region.name[:60]} ({lines})"


def of_region(region: Region, is_a_loop: bool) -> str:
    cost = region.cost
    if cost is None or not cost.cycles:
        return "Its cost is unknown: the modelled run never entered it."
    stalls = {"at waits": cost.waiting, "at barriers": cost.at_barriers}
    shares = listed(f"{cycles / cost.cycles:.0%} {where}" for where, cycles in stalls.items() if cycles)
    parts = [f"{counted(cost.cycles, 'cycles')}{' a trip' if is_a_loop else ''} (modelled)", shares or "with no stall"]
    sentence = ", ".join(parts)
    if "matrix" in cost.mix:
        sentence += f"; the matrix pipe is {cost.matrix_busy:.0%} busy"
    return f"{sentence}. Instructions: {listed(f'{count:,} {unit}' for unit, count in cost.mix.items())}."


def focus(report: Report) -> tuple[str, Region] | None:
    """What the costs open on, with its heading: the hot loop, or else the longest kernel."""
    if report.hottest and report.hottest.cost:
        return f"The hot loop, {place_of(report.hottest)}", report.hottest
    timed = (kernel for kernel in report.kernels if kernel.cost)
    kernel = max(timed, key=lambda kernel: kernel.cost.cycles if kernel.cost else 0, default=None)
    return (f"The kernel, {place_of(kernel)}", kernel) if kernel else None


def headline(report: Report) -> str:
    """'' where nothing was timed."""
    if not (focused := focus(report)):
        return ""
    heading, region = focused
    return f"{heading}: {of_region(region, region is report.hottest)}"


def occupancy_in_focus(report: Report) -> str:
    """'' where the kernel declares no registers."""
    focused = focus(report)
    kernels = (kernel for kernel in report.kernels if focused is None or focused[1].first in kernel)
    return next((occupancy.in_words(kernel.occupancy) for kernel in kernels if kernel.occupancy), "")
