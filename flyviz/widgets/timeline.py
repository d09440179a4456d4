"""The Timeline: a kernel's listing beside its counters, to step through as on a whiteboard."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from html import escape
from typing import Any, NamedTuple

from flyviz.analysis.examples import PIPELINED_LOOP
from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.analysis.waits import Wait
from flyviz.bench.dialects import SUPPORTED
from flyviz.bits import whole
from flyviz.findings import listed, unknown_name
from flyviz.simulation.request import Arguments, Threads
from flyviz.simulation.timing.model import Model
from flyviz.targets import target
from flyviz.views import lds, look, reports
from flyviz.views.timeline import Chart
from flyviz.widgets import controls, recipes
from flyviz.widgets.base import Page, Setting, Widget
from flyviz.widgets.controls import toolbar
from flyviz.widgets.inspector.widget import Inspector
from flyviz.widgets.latency_lab import LatencyLab

_PLACES_LISTED = 200
_STEPS = (("◀ wait", -1, "wait"), ("◀ step", -1, "event"), ("step ▶", 1, "event"), ("wait ▶", 1, "wait"))
_VIEWS = {"listing": "Listing", "lds": "LDS"}
_LATENCIES = {
    "load": ("L1", "L2", "L3", "DRAM"),
    "copy": ("L1", "L2", "L3", "DRAM"),
    "lds": ("LDS",),
    "scalar": ("scalar",),
}


def cost_of(report: Report, wait: Wait) -> str:
    """What such a wait may cost, by the model; '' where there is none."""
    events = (report.instruction_at(line).event for line in wait.retires)
    names = dict.fromkeys(name for event in events if event for name in _LATENCIES.get(event.traffic[0], ()))
    if not names or target(report.arch).generation not in SUPPORTED:
        return ""
    model = Model.of(report.arch)
    known = ((name, model.parameters[name]) for name in names if name in model.parameters)
    cycles = listed(f"{each.value:g} ({name}{'' if each.source else ', assumed'})" for name, each in known)
    words = f"Modelled, not measured: with no work to hide them, these take {cycles} cycles on the {model.name}."
    return f'<p class="fv-dim">{escape(words)}</p>'


def lab_button(arch: str) -> str:
    return look.button("Open the LatencyLab", "measure", arch=arch)


def lab_for(arch: str) -> LatencyLab:
    return LatencyLab(study="wait_depth", device=f"model:{arch}")


@dataclass(frozen=True)
class TimelineState:
    report: Report
    line: int
    view: str = "listing"
    follower: Widget[Any, Any] | None = None

    @property
    def index(self) -> int:
        return self.report.index_at(self.line)


class Charted(NamedTuple):
    """The parts of the page that are the same at every line."""

    summary: str
    chart: str
    stalls: str


def _first_line(report: Report) -> int:
    if report.worst and report.program:
        return report.worst.line or 0
    loop = report.hottest
    inside = [wait for wait in report.waits if loop is None or wait.line in loop]
    if inside:
        return max(inside, key=lambda wait: wait.stall or 0).line
    return report.listing.lines[0] if report.program else 0


def _top(report: Report, view: str) -> str:
    places = {
        heading: {
            str(region.first): f"{region.name[:50]} (lines {region.first}–{region.last})"
            for region in regions[:_PLACES_LISTED]
        }
        for heading, regions in (("Kernels", report.kernels), ("Loops", report.loops))
    }
    return toolbar(
        controls.picker("line", "Go to", {"": {"": "Choose…"}, **places}, None),
        *(look.button(label, "step", by=by, to=to) for label, by, to in _STEPS),
        *(look.button(label, "view", name == view, value=name) for name, label in _VIEWS.items() if report.workgroups),
    )


def _view_name(given: object) -> str:
    if given not in _VIEWS:
        raise unknown_name("view", given, _VIEWS)
    return str(given)


class Timeline(Widget[TimelineState, Charted]):
    """Takes a Report, or anything that `explain` takes. `result` is the Report, and `line` the line in view."""

    line = Setting(lambda given: whole("line", given))
    view = Setting(_view_name)

    def __init__(
        self,
        source: Any = None,
        arch: str | None = None,
        *,
        threads: Threads = None,
        arguments: Arguments = None,
        line: int | None = None,
        view: str = "listing",
        follower: Widget[Any, Any] | None = None,
        **traits: Any,
    ) -> None:
        if not isinstance(source, Report):
            source = explain(PIPELINED_LOOP if source is None else source, arch, threads=threads, arguments=arguments)
        super().__init__(TimelineState(source, line or _first_line(source), _view_name(view), follower), **traits)

    def _request(self, state: TimelineState) -> object:
        return id(state.report)

    def _compute(self, state: TimelineState, cancel: threading.Event) -> Charted:
        report = state.report
        stalls = report.plot().html() if any(wait.stall for wait in report.waits) else ""
        return Charted(reports.summary(report, links=True), Chart(report).html(lazy=True), stalls)

    def _attributes(self, state: TimelineState) -> Mapping[str, Any]:
        return {"result": state.report, "line": state.line, "view": state.view, "follower": state.follower}

    def _view_status(self, state: TimelineState) -> Mapping[str, Any]:
        return {"line": state.report.listing.lines[state.index]} if state.report.program else {}

    def _page(self, state: TimelineState) -> Page:
        if (charted := self._outcome) is None:
            return Page()
        main = charted.chart
        if state.view == "lds":
            main = lds.over_time(state.report, state.line) or '<p class="fv-dim">No LDS address is known here.</p>'
        return Page(_top(state.report, state.view), charted.summary, main, self._card(state), charted.stalls)

    def _card(self, state: TimelineState) -> str:
        report = state.report
        if not report.program:
            return ""
        line, value = report.listing.lines[state.index], report.listing.instructions[state.index].value
        wait = report.wait_at(line)
        cost = cost_of(report, wait) if wait else ""
        buttons = [lab_button(report.arch)] if cost else []
        if value is not None or report.descriptors_at(line):
            buttons.append(look.button("Open in the Inspector", "inspect"))
        corner = toolbar(*buttons, classes="fv-corner")
        return f'<div class="fv-card">{corner}{reports.at_line(report, line, state.view != "lds")}{cost}</div>'

    def _still(self, state: TimelineState) -> str:
        report = state.report
        if not (report.program and self._outcome):
            return reports.summary(report)
        card = reports.at_line(report, report.listing.lines[state.index])
        return reports.summary(report) + card + Chart(report).html(around=state.index) + self._outcome.stalls

    def _recipe(self, state: TimelineState) -> recipes.Code:
        return recipes.call(
            "Timeline",
            state.report.listing.origin,
            state.report.arch,
            threads=state.report.request.threads,
            arguments=state.report.request.arguments or None,
            line=state.line,
            view=None if state.view == "listing" else state.view,
            follower=state.follower and state.follower._recipe(state.follower.state),
        )

    def on_line(self, state: TimelineState, line: str = "", value: str | int = "") -> TimelineState:
        return replace(state, line=int(line or value))

    def on_step(self, state: TimelineState, by: str, to: str) -> TimelineState:
        """Moves to the next instruction, the next that changes a queue, or the next wait."""
        listing, direction = state.report.listing, int(by)
        for index in range(state.index + direction, len(listing.lines) if direction > 0 else -1, direction):
            instruction = listing.instructions[index]
            stops = {"line": True, "event": instruction.notable, "wait": instruction.limits is not None}[to]
            if stops and listing.lines[index] != state.line:
                return replace(state, line=listing.lines[index])
        return state

    def on_inspect(self, state: TimelineState) -> TimelineState:
        descriptors = state.report.descriptors_at(state.line)
        shown = descriptors[0] if descriptors else state.report.listing.instructions[state.index].value
        return replace(state, follower=Inspector(shown))

    def on_view(self, state: TimelineState, value: str) -> TimelineState:
        return replace(state, view=_view_name(value))

    def on_measure(self, state: TimelineState, arch: str) -> TimelineState:
        return replace(state, follower=lab_for(arch))

    def on_close_follower(self, state: TimelineState) -> TimelineState:
        return replace(state, follower=None)
