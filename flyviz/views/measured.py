"""What a trace measured, in words, as a section of a page, and as plots. A modelled figure always says that it is."""

from collections import Counter
from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING

from flyviz.analysis.distributions import Distribution, Distributions, TimeInFlight
from flyviz.analysis.measured import Measured, Stalled
from flyviz.analysis.report import Report
from flyviz.analysis.waits import Wait
from flyviz.bits import whole
from flyviz.findings import FlyvizError, counted, listed, unknown_name
from flyviz.shown import as_plot
from flyviz.views import look

if TYPE_CHECKING:  # matplotlib takes half a second to load, so each plot imports it
    from flyviz.views.plots import Plot

_OTHERS_IN_WORDS = 3
_OTHERS_ON_A_PAGE = 8
_PROBLEMS_SHOWN = 5
_LONGEST_CODE = 40
_NO_WAVE_FILES = (
    "This plot needs rocprofv3's per-wave files, se*_sm*_sl*_wv*.json: explain the folder that holds them and their "
    "code.json."
)


def _share(part: int, total: int) -> str:
    return f"{part / total:.0%}" if 100 * part >= total else "under 1%"


def _each(cycles: int, hits: int | None) -> str:
    return f"{cycles / (hits or 1):,.0f}"


def _where_it_went(measured: Measured) -> list[str]:
    large = {cause: cycles for cause, cycles in measured.causes.items() if 100 * cycles >= measured.stall}
    shares = listed(f"{cause} {_share(cycles, measured.stall)}" for cause, cycles in large.items())
    if measured.includes_issue:
        return [
            f"Measured: instructions took {measured.stall:,} cycles; this profiler does not part stall from issue.",
            f"That time, by cause: {shares}.",
        ]
    time = f"Measured: the waves stalled for {_share(measured.stall, measured.cycles)} of {measured.cycles:,} cycles"
    idle = f", and were idle between instructions for {_share(measured.idle, measured.cycles)}" if measured.idle else ""
    return [f"{time}{idle}.", f"The stall, by cause: {shares}."]


def _cost(other: Stalled, measured: Measured) -> str:
    times = counted(other.hits, "hits")
    return f"{_share(other.stall, measured.stall)}, {_each(other.stall, other.hits)} cycles × {times}"


def in_words(report: Report) -> list[str]:
    """Where all the stall went; nothing without a trace. It reads no wave file."""
    if (measured := report.measured) is None:
        return []
    lines = _where_it_went(measured)
    if others := measured.others[:_OTHERS_IN_WORDS]:
        lines.append("The costliest instructions that are no waits (measured):")
        lines += (f"{other.line:>7} | {other.text}  ; {_cost(other, measured)}" for other in others)
    return lines


def _name(line: int, text: str) -> str:
    return f"line {line}: {text if len(text) <= _LONGEST_CODE else text[: _LONGEST_CODE - 1] + '…'}"


def _wait_colour(wait: Wait | None) -> str:
    counter = next(iter(wait.limits), None) if wait else None
    return look.COUNTER_COLOURS.get(counter or "", look.GREY)


def _behind(report: Report, wait: Wait) -> str:
    """In a loop, the loads from before it would count those of the first trip a second time."""
    loop = report.program.innermost_loop(wait.place) if report.program else None
    inside = [place for place in wait.retired_places if loop and loop.first <= place <= loop.last]
    mnemonics = Counter(report.listing.instructions[place].mnemonic for place in sorted(inside or wait.retired_places))
    if not mnemonics:
        return "retires nothing"
    ((commonest, count),) = mnemonics.most_common(1)
    rest = mnemonics.total() - count
    return f"{count} {commonest} and {rest} more" if rest else f"{count} {commonest}"


def _plot_stalls(report: Report, top: int) -> "Plot":
    from flyviz.views.stall_plots import Bar, bars

    def measured(wait: Wait) -> Bar:
        words = f"{_each(wait.stall or 0, wait.hits)} a hit: {_behind(report, wait)}"
        bar = Bar(_name(wait.line, wait.text), _wait_colour(wait), wait.stall, words)
        if wait.estimate is None:
            return bar
        return bar._replace(modelled=wait.estimate * (wait.hits or 0), modelled_words=f"{wait.estimate:,} modelled")

    def modelled(wait: Wait) -> Bar:
        words = f"{wait.estimate:,} each time: {_behind(report, wait)}"
        return Bar(_name(wait.line, wait.text), _wait_colour(wait), None, "", report.weight(wait), words)

    if not (waits := report.costliest(top)):
        raise FlyvizError("There are no stalls to plot: no wait has one, either measured or modelled.")
    if report.is_measured:
        title = f"The costliest waits, as rocprofv3 measured them on {report.arch}"
        return bars(list(map(measured, waits)), title, "Stall (cycles, over all hits)")
    over = "all hits" if report.listing.timings else "one wave's run"
    title = f"The costliest waits on {report.arch} (modelled)"
    return bars(list(map(modelled, waits)), title, f"Modelled stall (cycles, over {over})")


def _plot_causes(report: Report, top: int) -> "Plot":
    from flyviz.views.stall_plots import Bar, bars

    if (measured := report.measured) is None:
        raise FlyvizError("There are no measured stalls to plot: explain a rocprofv3 --att trace.")
    rows = [
        Bar(cause, look.GREY, cycles, _share(cycles, measured.stall))
        for cause, cycles in list(measured.causes.items())[:top]
    ]
    what = "Stall and issue" if measured.includes_issue else "Stall"
    return bars(rows, f"{what} by cause, as rocprofv3 measured it on {report.arch}", f"{what} (cycles, over all hits)")


def _distributions(report: Report) -> Distributions:
    if report.distributions is None:
        raise FlyvizError(_NO_WAVE_FILES)
    if not report.distributions.waves:
        raise FlyvizError(f"No wave file could be read. {report.distributions.problems[0]}")
    return report.distributions


def _which_waves(report: Report, distributions: Distributions) -> str:
    of_all = f"{distributions.waves:,} of " if distributions.waves < distributions.files else ""
    return f"measured in {of_all}{counted(distributions.files, 'waves')} on {report.arch}"


def _median(distribution: Distribution | None, sign: str = "") -> str:
    return f"{sign}{distribution.median:,} (n = {distribution.count:,})" if distribution else ""


def _plot_distributions(report: Report, top: int) -> "Plot":
    from flyviz.views.stall_plots import Spread, spreads

    distributions, rows = _distributions(report), []
    for seen in sorted(distributions.waits, key=lambda wait: wait.stalls.total, reverse=True)[:top]:
        wait, words = report.wait_at(seen.line), _median(seen.stalls)
        estimate = wait.estimate if wait else None
        rows.append(Spread(_name(seen.line, seen.text), _wait_colour(wait), seen.stalls, None, estimate, words))
    if not rows:
        raise FlyvizError("There are no stalls to plot: no wave that was read ran a wait.")
    title = f"Waits' stalls, {_which_waves(report, distributions)}"
    return spreads(rows, title, "Stall each time (cycles, log scale)", "measured stalls")


def _weight(load: TimeInFlight) -> tuple[int, int]:
    """The loads that waits stalled for come first."""
    return load.latency.total if load.latency else 0, load.at_most.total if load.at_most else 0


def _plot_loads(report: Report, top: int) -> "Plot":
    from flyviz.views.stall_plots import Spread, spreads

    distributions, rows = _distributions(report), []
    for load in sorted(distributions.loads, key=_weight, reverse=True)[:top]:
        instruction, modelled = report.instruction_at(load.line), report.load_at(load.line)
        assert instruction.event
        name, colour = _name(load.line, instruction.mnemonic), look.COUNTER_COLOURS[instruction.event.counters[0]]
        words = "\n".join(filter(None, [_median(load.latency), _median(load.at_most, "≤ ")]))
        rows.append(Spread(name, colour, load.latency, load.at_most, modelled.latency if modelled else None, words))
    if not rows:
        raise FlyvizError("There are no loads to plot: no wave that was read waited for one.")
    title = f"Loads' time in flight, {_which_waves(report, distributions)}"
    axis = "From its issue to the end of the wait that retired it (cycles, log scale)"
    return spreads(rows, title, axis, "latency: the wait stalled for it")


_PLOTS: dict[str, Callable[[Report, int], "Plot"]] = {
    "stalls": _plot_stalls,
    "causes": _plot_causes,
    "distributions": _plot_distributions,
    "loads": _plot_loads,
}


@as_plot.register(Report)
def _(report: Report, top: int = 12, kind: str = "stalls") -> "Plot":
    if kind not in _PLOTS:
        raise unknown_name("kind of plot", kind, _PLOTS)
    if whole("top", top) < 1:
        raise FlyvizError(f"top must be at least 1, not {top}.")
    return _PLOTS[kind](report, top)


def _others(measured: Measured) -> str:
    rows = [
        (str(other.line), look.code(other.text), other.cause, _cost(other, measured))
        for other in measured.others[:_OTHERS_ON_A_PAGE]
    ]
    return look.table(("Line", "The costliest that are no waits", "Cause", "Measured"), rows) if rows else ""


def _per_wave(report: Report) -> str:
    if (distributions := report.distributions) is None:
        return '<p class="fv-dim">For each wait\'s distribution of stalls, explain a folder with per-wave files.</p>'
    problems = distributions.problems
    parts = [look.message("warning", escape(f"Left out: {problem}")) for problem in problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        parts.append(f'<p class="fv-dim">and {len(problems) - _PROBLEMS_SHOWN:,} more</p>')
    if distributions.waits:
        parts.append(report.plot(kind="distributions").html())
    if distributions.loads:
        parts.append(report.plot(kind="loads").html())
    return "".join(parts)


def as_section(report: Report) -> str:
    """'' without a trace. It reads the wave files."""
    if (measured := report.measured) is None:
        return ""
    parts = [
        f"<p>{escape(' '.join(_where_it_went(measured)))}</p>",
        report.plot(kind="causes").html(),
        _others(measured),
        report.plot().html() if report.is_measured else "",
        _per_wave(report),
    ]
    return "".join(parts)
