"""The Timeline: a kernel's listing beside its counters, to step through as on a whiteboard."""

from html import escape
from typing import Any

import traitlets

from flyviz.bench.devices.model import Model
from flyviz.bench.dialects import SUPPORTED
from flyviz.findings import listed
from flyviz.targets import target
from flyviz.views import look, reports
from flyviz.views.timeline import Chart
from flyviz.waits.examples import PIPELINED_LOOP
from flyviz.waits.explaining import explain
from flyviz.waits.report import Report, Wait
from flyviz.widgets.base import Widget, labelled, select, toolbar
from flyviz.widgets.inspector import Inspector
from flyviz.widgets.latency_lab import LatencyLab

_PLACES_LISTED = 200
_LATENCIES = {
    "load": ("L1", "L2", "L3", "DRAM"),
    "copy": ("L1", "L2", "L3", "DRAM"),
    "lds": ("LDS",),
    "scalar": ("scalar",),
}


def cost_of(report: Report, wait: Wait) -> str:
    """What such a wait may cost, by the model, with a way into the lab."""
    events = (report.listing.instructions[report.index_at(line)].event for line in wait.retires)
    names = dict.fromkeys(name for event in events if event for name in _LATENCIES.get(event.traffic[0], ()))
    if not names or target(report.arch).generation not in SUPPORTED:
        return ""
    model = Model.of(report.arch)
    known = ((name, model.parameters[name]) for name in names if name in model.parameters)
    cycles = listed(f"{each.value:g} ({name}{'' if each.source else ', assumed'})" for name, each in known)
    words = f"Modelled, not measured: with no work to hide them, these take {cycles} cycles on the {model.name}."
    return toolbar(
        f'<span class="fv-dim">{escape(words)}</span>',
        look.button("Open the LatencyLab", "measure", arch=report.arch),
    )


class Timeline(Widget):
    """Takes a Report, or anything that `explain` takes. `result` is the Report, and `line` the line in view."""

    line = traitlets.Int()
    _focus_line = traitlets.Int().tag(sync=True)

    def __init__(self, source: Any = None, arch: str | None = None, *, line: int | None = None, **traits: Any) -> None:
        report = source if isinstance(source, Report) else explain(PIPELINED_LOOP if source is None else source, arch)
        super().__init__(result=report, **traits)
        self.main = Chart(report).html(lazy=True)
        self.extras = report.plot().html() if any(wait.stall for wait in report.waits) else ""
        self._draw_controls()
        if report.flow:
            self.observe(self._move, "line")
            self.line = line or self._first_line()

    def _first_line(self) -> int:
        report = self.result
        loop = report.hottest
        inside = [wait for wait in report.waits if loop is None or wait.line in loop]
        return int(max(inside, key=lambda wait: wait.stall or 0).line if inside else report.listing.lines[0])

    def _draw_controls(self) -> None:
        report = self.result
        places = {
            heading: {
                str(each.first): f"{each.name[:50]} (lines {each.first}–{each.last})"
                for each in regions[:_PLACES_LISTED]
            }
            for heading, regions in (("Kernels", report.kernels), ("Loops", report.loops))
        }
        steps = (("◀ wait", -1, "wait"), ("◀ step", -1, "event"), ("step ▶", 1, "event"), ("wait ▶", 1, "wait"))
        self.controls = reports.summary(report, links=True) + toolbar(
            labelled("Go to", select("line", {"": {"": "Choose…"}, **places}, "")),
            *(look.button(label, "step", by=by, to=to) for label, by, to in steps),
            '<span class="fv-dim">or click a line, then use the arrow keys</span>',
        )

    def _move(self, _change: Any) -> None:
        with self.reporting():
            report = self.result
            index = report.index_at(self.line)
            line, value = report.listing.lines[index], report.listing.instructions[index].value
            wait = report.wait_at(line)
            cost = cost_of(report, wait) if wait else ""
            inspect = "" if value is None else toolbar(look.button("Open in the Inspector", "inspect"))
            self.detail = f'<div class="fv-card">{reports.at_line(report, line)}{cost}{inspect}</div>'
            self._focus_line, self.error = line, ""

    def on_line(self, line: str = "", value: str = "") -> None:
        if line or value:
            self.line = int(line or value)

    def on_step(self, by: str, to: str) -> None:
        """Moves to the next instruction, the next that changes a queue, or the next wait."""
        listing, direction = self.result.listing, int(by)
        for index in range(
            self.result.index_at(self.line) + direction, len(listing.lines) if direction > 0 else -1, direction
        ):
            each = listing.instructions[index]
            stops = {"line": True, "event": each.notable, "wait": each.limits is not None}[to]
            if stops and listing.lines[index] != self.line:
                self.line = listing.lines[index]
                return

    def on_inspect(self) -> None:
        self.open_below(Inspector(self.result.listing.instructions[self.result.index_at(self.line)].value))

    def on_measure(self: Widget, arch: str) -> None:
        self.open_below(LatencyLab(study="wait_depth", device=f"model:{arch}"))
