"""The LatencyLab's actions."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import traitlets

from flyviz.bench.experiments import studies
from flyviz.bench.results.study import Study, load_study, study_from
from flyviz.bench.runner.running import DeviceName
from flyviz.files.reading import decoded
from flyviz.findings import FlyvizError
from flyviz.simulation.timing.model import Model
from flyviz.targets import Target
from flyviz.widgets import recipes
from flyviz.widgets.base import Download, Page, Setting, Widget, describe
from flyviz.widgets.history import Refusal
from flyviz.widgets.latency_lab import boxes, page, result, runs_table
from flyviz.widgets.latency_lab.measuring import CardFinder, Measured, Runner, device_name, measured, modelled_gpu
from flyviz.widgets.latency_lab.recipe import ROOM_IN_A_CELL, ROOM_IN_A_NOTEBOOK, lab_recipe
from flyviz.widgets.latency_lab.result import Plotted
from flyviz.widgets.latency_lab.state import LabState, Run, Source

_FIRST_DEVICE = "model:gfx942"
_TYPING_PAUSE_SECONDS = 0.25  # a figure takes too long to draw for each key
_MAX_STILL_NUMBERS = 60_000


def _source(given: Study | str | os.PathLike[str]) -> Source:
    if isinstance(given, Study):
        return Source(given)
    if not isinstance(given, str | os.PathLike):
        raise FlyvizError(f"A run is a Study or its file's path, not {given!r:.60}.")
    return Source(load_study(given), recipes.call("load_study", given))


class LatencyLab(Widget[LabState, Plotted]):
    """Opens on the given studies or files, or else on a modelled run. `result` is the newest Study shown."""

    study = Setting()
    device = Setting(device_name)
    runs = Setting(list)
    comparison = traitlets.Any(help="Of the two runs that are being compared, or None.")

    def __init__(
        self,
        *runs: Study | str | os.PathLike[str] | list[Study],
        study: str | None = None,
        device: DeviceName = None,
        sweeps: Mapping[str, Mapping[str, str]] | None = None,
        hidden: Iterable[int] = (),
        compared: Iterable[int] = (),
        **traits: Any,
    ) -> None:
        given = [item for run in runs for item in (run if isinstance(run, list) else [run])]
        names = [item for item in given if isinstance(item, str) and item in studies.EXPERIMENTS]
        sources = [_source(item) for item in given if item not in names]
        hidden = set(hidden)
        state = LabState(
            study or next(iter(names), sources[-1].study.name if sources else "wait_depth"),
            device_name(_FIRST_DEVICE if device is None else device),
            dict(sweeps or {}),
            tuple(Run.of(source, number in hidden) for number, source in enumerate(sources)),
            tuple(compared),
        )
        if state.compared[2:] or not all(number in range(len(sources)) for number in state.compared):
            raise FlyvizError(f"compared takes the numbers of two runs, from 0, not {state.compared}.")
        refusal = None
        if not sources:
            on_a_model = state if modelled_gpu(state.device) else replace(state, device=_FIRST_DEVICE)
            first = measured(on_a_model, modelled_gpu(on_a_model.device))
            if isinstance(first.failure, KeyboardInterrupt):
                raise first.failure
            state, refusal = first.added_to(state)
        self._notice = ""  # about the last action
        super().__init__(state, refusal, **traits)
        with self._lock:
            self._finder.look_for(state.device)
            self._show()

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._lock, self._show)

    @cached_property
    def _finder(self) -> CardFinder:
        return CardFinder(self._lock, self._show)

    def _gpu(self, state: LabState) -> Target | None:
        return self._finder.gpu_of(state.device)

    def _verdict(self, state: LabState) -> boxes.Verdict:
        return boxes.verdict(state.study, self._gpu(state), state.typed)

    def _act(self, do: str, data: Mapping[str, Any], id: str = "", typing: str = "", at_once: bool = False) -> None:
        with self._lock:
            self._notice, self._is_slow = "", bool(typing)
            if do in ("study", "device", "sweep", "undo") and not self._runner.busy:
                self._runner.status = ""  # "Done" would seem to be said of the new input
            super()._act(do, data, id, typing, at_once)

    def _refresh(self, at_once: bool = False) -> None:
        if self.comm:  # an answer must not land while the widget is being made
            self._finder.look_for(self.state.device)
        super()._refresh(at_once)

    def _request(self, state: LabState) -> object:
        return state.is_comparing, [(state.runs[number].source, state.names[number]) for number in state.drawn]

    def _compute(self, state: LabState, cancel: threading.Event) -> Plotted:
        if self._is_slow and cancel.wait(_TYPING_PAUSE_SECONDS):
            return Plotted()
        return result.plotted(state)

    def _attributes(self, state: LabState) -> Mapping[str, Any]:
        return {
            "result": state.runs[state.shown[-1]].study if state.shown else None,
            "study": state.study,
            "device": state.device,
            "runs": [run.study for run in state.runs],
            "comparison": self._outcome.comparison if self._outcome and not self._is_stale else None,
        }

    def _refused_texts(self, state: LabState) -> Sequence[Refusal]:
        fault = self._verdict(state).fault
        refusals = [Refusal(message) for message in (self._finder.failure, str(fault or "")) if message]
        refusals += (Refusal(run.name_refusal, field="name") for run in state.listed.values() if run.name_refusal)
        return refusals + [Refusal(cause, field="file") for cause in state.unopened.values()]

    def _view_status(self, state: LabState) -> Mapping[str, Any]:
        return {"busy": self._runner.busy or self._jobs.busy}

    def _page(self, state: LabState) -> Page:
        plot, numbers, _ = self._outcome or Plotted()
        prompt = "Every run is hidden." if state.listed else "Press Run to see this study."
        return Page(
            controls=page.top(state, self._runner, self._finder),
            editor=page.sweep_boxes(state, self._gpu(state), self._verdict(state)),
            main=plot or f'<p class="fv-dim">{prompt}</p>',
            detail=runs_table.panel(state, self._notice),
            extras=numbers,
        )

    def _still(self, state: LabState) -> str:
        plot, numbers, _ = self._outcome or Plotted()
        numbers = numbers if len(numbers) <= _MAX_STILL_NUMBERS else ""
        return page.typed_sweeps(state) + plot + runs_table.still(state) + numbers

    def _recipe(self, state: LabState) -> recipes.Code:
        return lab_recipe(state, ROOM_IN_A_CELL)

    def _kept_python(self) -> str:
        return recipes.cell(lab_recipe(self.state, ROOM_IN_A_NOTEBOOK))

    def run(self) -> Study:
        """Runs the chosen study on the chosen device, and adds it to the plot."""
        outcome = measured(self.state, self._gpu(self.state))
        with self._lock:
            self._add(outcome)
        if outcome.failure:
            raise outcome.failure
        assert outcome.source
        return outcome.source.study

    def wait(self) -> None:
        self._runner.wait()
        self._finder.wait()
        super().wait()

    def _add(self, outcome: Measured) -> None:
        self._history.record(outcome.added_to(self.state))
        self._is_slow = False
        self._refresh()

    def on_run(self, state: LabState) -> LabState:
        if not self._runner.busy and not self._verdict(state).fault:
            self._finder.ask_again()
            self._runner.run(state, self._gpu(state), self._add)
        return state

    def on_stop(self, state: LabState) -> None:
        self._runner.stop()
        self._finder.stop()

    def on_undo(self, state: LabState) -> None:
        super().on_undo(state)
        self._keep_runs_of(state)

    def on_redo(self, state: LabState) -> None:
        super().on_redo(state)
        self._keep_runs_of(state)

    def _keep_runs_of(self, state: LabState) -> None:
        self._history.now = self._history.now._replace(state=self.state.keeping_runs_of(state))

    def on_study(self, state: LabState, value: str) -> LabState:
        if all(run.study.name != value for run in state.runs):
            studies.experiment(value)
        return replace(state, study=value)

    def on_device(self, state: LabState, value: str | Model) -> LabState:
        is_own_model = isinstance(state.device, Model) and value == state.device.name
        return state if is_own_model else replace(state, device=device_name(value))

    def on_runs(self, state: LabState, value: list[Study]) -> LabState:
        known = {id(run.study): replace(run, hidden=False) for run in state.runs}
        runs = tuple(known.get(id(study)) or Run.of(_source(study)) for study in value)
        return replace(state, runs=runs, compared=())

    def on_sweep(self, state: LabState, name: str, value: str) -> LabState:
        return state.with_typed({**state.typed, name: value})

    def on_defaults(self, state: LabState) -> LabState:
        return state.with_typed({})

    def on_rename(self, state: LabState, name: str, value: str) -> LabState:
        """A box's `name` is its run's number."""
        return state.with_run(int(name), replace(state.runs[int(name)], name=value))

    def on_toggle(self, state: LabState, number: str) -> LabState:
        run = state.runs[int(number)]
        return state.with_run(int(number), replace(run, hidden=not run.hidden))

    def on_compare(self, state: LabState, number: str) -> LabState:
        return state.comparing(int(number))

    def on_open(self, state: LabState, file: str, value: str | bytes, failure: str = "") -> LabState:
        """`failure` is why the browser could not send it."""
        try:
            if failure:
                raise FlyvizError(f"{file} cannot be opened: {failure}")
            study = study_from(value if isinstance(value, str) else decoded(value), file)
        except Exception as error:
            return replace(state, unopened={**state.unopened, file: describe(error)})
        state = replace(state.without_error_of(file), study=study.name)
        number = state.number_of(study)
        if number is None:
            return state.adding(Source(study, file=file))
        self._notice = f"Already open as {state.names[number]}: {file}"
        return state.with_run(number, replace(state.runs[number], hidden=False))

    def on_dismiss(self, state: LabState, file: str) -> LabState:
        return state.without_error_of(file)

    def on_save(self, state: LabState, number: str, kind: str) -> Download:
        return result.run_file(state, int(number), kind)

    def on_export(self, state: LabState, kind: str) -> Download:
        return result.figure_file(state, kind)
