"""The Timeline itself: its actions, and the report that its state asks for."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.analysis.editing.changes import parse_change
from flyviz.analysis.editing.comparison import Comparison, compare
from flyviz.analysis.editing.workbench import Changes, Workbench
from flyviz.analysis.examples import PIPELINED_LOOP
from flyviz.analysis.explaining import CHECKS, explain
from flyviz.analysis.report import Report
from flyviz.bits import whole
from flyviz.findings import FlyvizError
from flyviz.simulation.request import Arguments, Threads
from flyviz.simulation.timing.model import Model, default_model
from flyviz.views import lds, measured, reports, waves
from flyviz.views.timeline import Chart
from flyviz.views.waves import Window
from flyviz.widgets import recipes
from flyviz.widgets.base import Download, Page, Setting, Widget
from flyviz.widgets.history import Refusal
from flyviz.widgets.inspector.widget import Inspector
from flyviz.widgets.latency_lab import LatencyLab
from flyviz.widgets.timeline import page
from flyviz.widgets.timeline.edits import Editor
from flyviz.widgets.timeline.state import TimelineState, arguments_text, first_line, threads_text, view_name

_LONGEST_PAUSE = 0.6  # seconds


class Charted(NamedTuple):
    """The parts of the page that are the same at every line."""

    edits: Changes
    report: Report
    chart: Chart
    listing: str
    summary: str = ""
    comparison: Comparison | None = None


def lab_for(arch: str) -> LatencyLab:
    return LatencyLab(study="wait_depth", device=f"model:{arch}")


def _changes(given: object) -> Changes:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise FlyvizError("edits is a list, such as ['move 40 before 12', 'delete 9'].")
    return tuple(map(parse_change, given))


def _window(given: object) -> Window | None:
    if given is None:
        return None
    if not (isinstance(given, tuple | list) and len(given) == 2):
        raise FlyvizError("window is the first and the last cycle in view, such as (0, 4000).")
    return Window(*(whole("window", cycle) for cycle in given))


def _opened(source: Any, arch: str | None, threads: Any, arguments: Any, model: Model | None) -> Report:
    """Text for a box is left to the widget, which can show it refused."""
    threads, arguments = (None if isinstance(given, str) else given for given in (threads, arguments))
    if not isinstance(source, Report):
        source = PIPELINED_LOOP if source is None else source
        return explain(source, arch, threads=threads, arguments=arguments, model=model)
    if model is None:
        return source
    launch = source.request._asdict()
    return explain(source.listing.origin, source.arch, checks=source.checks, model=model, **launch)


class Timeline(Widget[TimelineState, Charted]):
    """Takes a Report, or anything that `explain` takes. `result` is the Report, with any edits; `text` is its code."""

    line = Setting(lambda given: whole("line", given))
    view = Setting(view_name)
    edits = Setting(_changes)
    threads = Setting(threads_text)
    arguments = Setting(arguments_text)

    def __init__(
        self,
        source: Any = None,
        arch: str | None = None,
        *,
        threads: Threads | str = None,
        arguments: Arguments | str = None,
        model: Model | None = None,
        edits: Sequence[str] = (),
        line: int | None = None,
        view: str = "listing",
        window: tuple[int, int] | None = None,
        follower: Widget[Any, Any] | None = None,
        **traits: Any,
    ) -> None:
        opened = _opened(source, arch, threads, arguments, model)
        state = TimelineState(
            Workbench(opened),
            line=0,
            view=view_name(view),
            window=_window(window),
            edits=_changes(edits),
            threads=threads_text(opened.request.threads if threads is None else threads),
            arguments=arguments_text(opened.request.arguments if arguments is None else arguments),
            follower=follower,
        )
        report = state.bench.check(state.edits, state.request_or_none).report if state.edits else opened
        self._outline: Charted | None = None
        self._measured = ""
        self._running = threading.Lock()
        super().__init__(replace(state, line=whole("line", line) if line else first_line(report)), **traits)

    @property
    def text(self) -> str:
        """The assembly, with the edits. That of a disassembly or a trace has labels for its branches."""
        return self.state.bench.text(self.state.edits)

    @property
    def original(self) -> Report:
        """The Report that it was opened on."""
        return self.state.bench.opened

    @property
    def _is_slow(self) -> bool:  # type: ignore[override]
        return self.state.bench.is_slow

    def _request(self, state: TimelineState) -> object:
        return state.edits, state.threads, state.arguments

    def _compute(self, state: TimelineState, cancel: threading.Event) -> Charted:
        """A run cannot be stopped, and slows the next edit. So in the background each pauses first, and takes turns."""
        if not self._jobs.busy and not cancel.is_set():
            return self._worked_out(state)
        cancel.wait(min(state.bench.seconds / 3, _LONGEST_PAUSE))
        with self._running:
            if cancel.is_set():
                raise FlyvizError("This was overtaken by a later edit.")
            return self._worked_out(state)

    def _worked_out(self, state: TimelineState) -> Charted:
        bench, request = state.bench, state.request
        if state.edits:
            old, new = bench.version((), request), bench.version(state.edits, request)
            report, chart, comparison = new.report, Chart(new.report, page.marks(new, old)), compare(old, new)
        else:
            report = bench.original(request)
            chart, comparison = Chart(report), None
        summary = page.against_the_original(state, report, comparison) if comparison else ""
        summary += f"<div>{reports.summary(report, links=True)}{page.fixes(report)}</div>"
        return Charted(state.edits, report, chart, chart.html(lazy=True), summary, comparison)

    def _charted(self, state: TimelineState) -> Charted:
        """An edit shows at once. Where a run takes long, its costs and races follow."""
        for charted in (self._outcome, self._outline):
            if charted and charted.edits == state.edits:
                return charted
        bench, report, marks = state.bench, state.bench.opened, {}
        if state.edits:
            version = bench.version(state.edits, None)
            report, marks = version.report, page.marks(version, bench.version((), None))
        chart = Chart(report, marks)
        self._outline = Charted(state.edits, report, chart, chart.html(lazy=True))
        return self._outline

    def _report(self, state: TimelineState) -> Report:
        return self._charted(state).report

    def _attributes(self, state: TimelineState) -> Mapping[str, Any]:
        request = state.request_or_none
        return {
            "result": self._outcome.report if self._outcome else state.bench.opened,
            "line": state.line,
            "view": state.view,
            "edits": list(map(str, state.edits)),
            "threads": request.threads if request else state.threads,
            "arguments": dict(request.arguments) if request else state.arguments,
            "follower": state.follower,
        }

    def _view_status(self, state: TimelineState) -> Mapping[str, Any]:
        report = self._report(state)
        if not report.program:
            return {}
        place = report.index_at(state.line)
        line, event = report.listing.lines[place], report.listing.instructions[place].event
        wait = report.wait_at(line)
        return {"line": line, "has_bars": bool(wait.retires if wait else event and event.orders)}

    def _refused_texts(self, state: TimelineState) -> Sequence[Refusal]:
        return [state.refused] if state.refused else []

    def _only_looks(self, before: TimelineState, after: TimelineState) -> bool:
        return self._request(before) == self._request(after) and before.follower is after.follower and not after.refused

    def _page(self, state: TimelineState) -> Page:
        charted = self._charted(state)
        report, main, above = charted.report, charted.listing, ""
        top = page.top(state, report, is_refused=self._failure is not None)
        summary = self._outcome.summary if self._outcome else reports.summary(report, links=True)
        if not report.program:
            return Page(top, summary)
        if state.view == "lds":
            picture = lds.over_time(report, state.line) or '<p class="fv-dim">No LDS address is known here.</p>'
            main = f'<div class="fv-wide">{picture}</div>'
        elif state.view == "measured":
            main = f'<div class="fv-wide">{self._measurements(state)}</div>'
        elif state.view == "time":
            above = page.time_view(state, report) if charted is self._outcome else self.extras
        return Page(top, summary, main, page.tools(state, report) + page.card(state, report), above)

    def _measurements(self, state: TimelineState) -> str:
        if state.edits:
            return '<p class="fv-dim">The trace measured the original. Undo the edits to see its figures.</p>'
        self._measured = self._measured or measured.as_section(state.bench.opened)
        return self._measured or '<p class="fv-dim">Only a rocprofv3 --att trace has measurements.</p>'

    def _still(self, state: TimelineState) -> str:
        _, report, chart, _, _, comparison = self._charted(state)
        against = page.against_the_original(state, report, comparison) if comparison else ""
        if not report.program:
            return reports.summary(report)
        place = report.index_at(state.line)
        card = reports.at_line(report, report.listing.lines[place])
        picture = self._measurements(state) if state.view == "measured" else ""
        if state.view == "time" and report.schedule(state.line):
            picture = waves.over_time(report, state.line, self._window_in_view(state))
        return against + reports.summary(report) + picture + card + chart.html(around=place)

    def _recipe(self, state: TimelineState) -> recipes.Code:
        opened, model = state.bench.opened, state.bench.opened.model
        source: tuple[object, ...] = opened.listing.origin, opened.arch
        if list(opened.checks) != list(CHECKS):
            source = (recipes.call("explain", *source, checks=opened.checks),)
        own_model = None
        if model and model != default_model(opened.listing.gpu):
            own_model = recipes.call("Model.having", model.name, model.gpu.name, model.parameters)
        request = None if self._failure else state.request_or_none
        is_as_typed = request is None or (state.threads, state.arguments) != (
            threads_text(request.threads),
            arguments_text(request.arguments),
        )
        threads, arguments = (state.threads, state.arguments) if is_as_typed or not request else request
        return recipes.call(
            "Timeline",
            *source,
            threads=threads or None,
            arguments=arguments or None,
            model=own_model,
            edits=list(map(str, state.edits)) or None,
            line=state.line,
            view=None if state.view == "listing" else state.view,
            window=state.window,
            follower=state.follower and state.follower._recipe(state.follower.state),
        )

    # Looking.

    def on_line(self, state: TimelineState, line: str = "", value: str | int = "") -> TimelineState:
        return replace(state, line=int(line or value), note=None, refused=None)

    def on_step(self, state: TimelineState, by: str, to: str) -> TimelineState:
        """Moves to the next instruction, the next that changes a queue, or the next wait."""
        report, direction = self._report(state), int(by)
        listing, start = report.listing, report.index_at(state.line) + direction
        for place in range(start, len(listing.lines) if direction > 0 else -1, direction):
            instruction = listing.instructions[place]
            stops = {"line": True, "event": instruction.notable, "wait": instruction.limits is not None}[to]
            if stops and listing.lines[place] != state.line:
                return self.on_line(state, value=listing.lines[place])
        return state

    def on_view(self, state: TimelineState, value: str) -> TimelineState:
        return replace(state, view=view_name(value))

    def _window_in_view(self, state: TimelineState) -> Window:
        return page.window_in_view(state, self._report(state))

    def _showing(self, state: TimelineState, window: Window) -> TimelineState:
        timed = self._report(state).schedule(state.line)  # none, while an edit is being worked out
        return replace(state, window=window.within(waves.whole(timed).stop)) if timed else state

    def on_pan(self, state: TimelineState, by: str) -> TimelineState:
        return self._showing(state, self._window_in_view(state).panned(float(by)))

    def on_zoom(self, state: TimelineState, by: str, about: str = "0.5") -> TimelineState:
        return self._showing(state, self._window_in_view(state).zoomed(float(by), float(about)))

    def on_window(self, state: TimelineState, value: str) -> TimelineState:
        if value == "whole":
            return self._showing(state, waves.whole(self._report(state).schedule(state.line)))
        return replace(state, window=None)

    # The launch.

    def on_threads(self, state: TimelineState, value: str) -> TimelineState:
        return replace(state, threads=value, window=None)

    def on_arguments(self, state: TimelineState, value: str) -> TimelineState:
        return replace(state, arguments=value, window=None)

    # Editing.

    def _editor(self, state: TimelineState) -> Editor:
        return Editor(state, self._report(state))

    def on_move(self, state: TimelineState, by: str) -> TimelineState:
        return self._editor(state).stepped(int(by))

    def on_furthest(self, state: TimelineState, by: str) -> TimelineState:
        return self._editor(state).moved_furthest(int(by))

    def on_drop(self, state: TimelineState, line: str, side: str, onto: str) -> TimelineState:
        editor = self._editor(self.on_line(state, line))
        return editor.dropped("before" if side == "before" else "after", int(onto))

    def on_count(self, state: TimelineState, name: str, value: str) -> TimelineState:
        return self._editor(state).with_count(name, value)

    def on_count_on(self, state: TimelineState, by: str) -> TimelineState:
        return self._editor(state).counted_on(int(by))

    def on_delete(self, state: TimelineState) -> TimelineState:
        return self._editor(state).deleted()

    def on_insert(self, state: TimelineState, value: str) -> TimelineState:
        return self._editor(state).inserted(tuple(value.split(" / "))) if value else state

    def on_fix(self, state: TimelineState, number: str) -> TimelineState:
        """Of one finding, or of several."""
        if self._charted(state) is not self._outcome:
            raise FlyvizError("The findings are not yet those of the latest edit, so nothing was changed.")
        findings = self._report(state).findings
        return self._editor(state).mended(edit for index in number.split() for edit in findings[int(index)].edits)

    def on_edit(self, state: TimelineState, value: str) -> TimelineState:
        return self._editor(state).applied([parse_change(value)])

    def on_edits(self, state: TimelineState, value: Changes) -> TimelineState:
        return self._editor(state).with_edits(value)

    def on_revert(self, state: TimelineState) -> TimelineState:
        return self.on_edits(state, ())

    def on_save(self, state: TimelineState) -> Download:
        origin = state.bench.opened.listing.origin
        name = origin.stem if isinstance(origin, Path) else "kernel"
        return Download(f"{name}.edited.s", state.bench.text(state.edits).encode())

    # What it opens below itself.

    def on_inspect(self, state: TimelineState) -> TimelineState:
        report = self._report(state)
        descriptors = report.descriptors_at(state.line)
        shown = descriptors[0] if descriptors else report.instruction_at(state.line).value
        return replace(state, follower=Inspector(shown))

    def on_measure(self, state: TimelineState, arch: str) -> TimelineState:
        return replace(state, follower=lab_for(arch))

    def on_close_follower(self, state: TimelineState) -> TimelineState:
        return replace(state, follower=None)
