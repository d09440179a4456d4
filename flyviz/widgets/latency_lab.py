"""The LatencyLab: run a study, and lay it over runs from other machines."""

import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

from flyviz.bench import studies
from flyviz.bench.dialects import SUPPORTED
from flyviz.bench.running import DeviceName, Progress, measure
from flyviz.bench.study import Study, load_study, study_from
from flyviz.findings import FlyvizError
from flyviz.simulation.timing.model import Model
from flyviz.targets import GENERATIONS, target
from flyviz.views import look
from flyviz.views.studies import tables as study_views
from flyviz.widgets import controls, recipes
from flyviz.widgets.base import Page, Reply, Setting, Widget, describe
from flyviz.widgets.controls import toolbar
from flyviz.widgets.history import Refusal, Step
from flyviz.widgets.jobs import Jobs

_MODELS = {f"model:{gpu}": f"model: {gpu} ({gpu.products[0]})" for on, gpu in GENERATIONS.items() if on in SUPPORTED}
_GPUS = {f"hip:{number}": f"GPU {number}" for number in range(8)}
_OPENER = controls.labelled("Lay a saved study over it", '<input type="file" accept=".json" data-do="open" multiple>')


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    call: recipes.Code | None = None  # a short way to the same study, where there is one

    @cached_property
    def recipe(self) -> recipes.Code:
        return self.call or recipes.call("Study.unpack", self.study.packed())


@dataclass(frozen=True)
class LabState:
    study: str
    device: str | Model
    sweeps: Mapping[str, Mapping[str, str]]  # as typed, for each study
    runs: tuple[Run, ...] = ()
    hidden: frozenset[int] = frozenset()

    @property
    def listed(self) -> dict[int, Run]:
        return {number: run for number, run in enumerate(self.runs) if run.study.name == self.study}

    @property
    def shown(self) -> tuple[Run, ...]:
        return tuple(run for number, run in self.listed.items() if number not in self.hidden)


class Plotted(NamedTuple):
    plot: str
    numbers: str


class Measured(NamedTuple):
    """A failed run may still have finished some points."""

    run: Run | None
    failure: BaseException | None = None

    def added_to(self, state: LabState) -> Step[LabState]:
        refusal = Refusal(describe(self.failure)) if isinstance(self.failure, Exception) else None
        return Step(replace(state, runs=(*state.runs, self.run)) if self.run else state, refusal)


def _device_name(given: DeviceName) -> str | Model:
    if given is None or isinstance(given, int):
        return f"hip:{given or 0}"
    if isinstance(given, str) and given.partition(":")[0] == "model":
        return f"model:{target(given.partition(':')[2] or 'gfx942')}"
    return given


def _measured(state: LabState, progress: Progress | None = None) -> Measured:
    typed = state.sweeps.get(state.study, {})
    try:
        sweeps: dict[str, Any] = {name: studies.sweep_from(name, text) for name, text in typed.items() if text.strip()}
        study = measure(state.study, state.device, progress=progress, **sweeps)
    except (Exception, KeyboardInterrupt) as error:
        finished = error.study if isinstance(error, FlyvizError) else None
        return Measured(finished and Run(finished), error)
    is_repeatable = study.complete and study.provenance == "modelled" and isinstance(state.device, str)
    return Measured(Run(study, recipes.call("measure", state.study, state.device, **sweeps) if is_repeatable else None))


def _device_recipe(device: str | Model) -> object:
    if isinstance(device, str):
        return device
    return recipes.call("Model.having", device.name, device.gpu.name, device.parameters)


def _opened(given: Study | str | os.PathLike[str]) -> Run:
    return Run(given) if isinstance(given, Study) else Run(load_study(given), recipes.call("load_study", given))


class LatencyLab(Widget[LabState, Plotted]):
    """Opens on the given studies or files, or else on a modelled run. `result` is the newest Study shown."""

    study = Setting()
    device = Setting(_device_name)
    runs = Setting(list)

    def __init__(
        self,
        *runs: Study | str | os.PathLike[str] | list[Study],
        study: str | None = None,
        device: DeviceName = None,
        sweeps: Mapping[str, Mapping[str, str]] | None = None,
        hidden: Iterable[int] = (),
        **traits: Any,
    ) -> None:
        given = [item for run in runs for item in (run if isinstance(run, list) else [run])]
        names = [item for item in given if isinstance(item, str) and item in studies.DESIGNS]
        opened = tuple(_opened(item) for item in given if item not in names)
        name = study or next(iter(names), opened[-1].study.name if opened else "wait_depth")
        device = _device_name("model:gfx942" if device is None else device)
        state, refusal = LabState(name, device, dict(sweeps or {}), opened, frozenset(hidden)), None
        if not opened:
            first = _measured(replace(state, device="model:gfx942" if str(device).startswith("hip") else device))
            if isinstance(first.failure, KeyboardInterrupt):
                raise first.failure
            state, refusal = first.added_to(state)
        self._progress = 0, 0
        super().__init__(state, refusal, **traits)

    @cached_property
    def _measuring(self) -> Jobs:
        return Jobs(self._lock)

    def _request(self, state: LabState) -> object:
        return state.shown

    def _compute(self, state: LabState, cancel: threading.Event) -> Plotted:
        if not state.shown:
            return Plotted("", "")
        first, *others = (run.study for run in state.shown)
        newest = state.shown[-1].study
        kernel = look.folded("The kernel that is timed, at the first point", f"<pre>{escape(newest.kernels[0])}</pre>")
        return Plotted(first.plot(*others).html(), study_views.numbers(newest) + kernel)

    def _attributes(self, state: LabState) -> Mapping[str, Any]:
        return {
            "result": state.shown[-1].study if state.shown else None,
            "study": state.study,
            "device": state.device,
            "runs": [run.study for run in state.runs],
        }

    def _view_status(self, state: LabState) -> Mapping[str, Any]:
        return {"busy": self._measuring.busy}

    def _top(self, state: LabState) -> str:
        chosen = state.device if isinstance(state.device, str) else state.device.name
        models = _MODELS if chosen in _MODELS | _GPUS else _MODELS | {chosen: chosen}
        done, total = self._progress
        progress = f'<progress value="{done}" max="{total}"></progress> {done} of {total}' if total else "starting…"
        busy = self._measuring.busy
        return toolbar(
            controls.picker("study", "Study", {"": controls.choices([*studies.DESIGNS, state.study])}, state.study),
            controls.picker("device", "Device", {"Modelled": models, "Measured": _GPUS}, chosen),
            controls.button("Run", "run", not busy),
            controls.button("Stop", "stop", busy),
            f"<span>{progress if busy else ''}</span>",
        )

    def _sweep_boxes(self, state: LabState) -> str:
        design, typed, boxes = studies.DESIGNS.get(state.study), state.sweeps.get(state.study, {}), []
        for name in design.sweeps(target("gfx942")) if design else ():
            text = typed.get(name, "")
            if name == "code":
                box = controls.editor("sweep", name, text, "asm", name=name, hint="default: a load and its wait")
            else:
                box = controls.text_box("sweep", name, text, name=name, hint="default")
            boxes.append(controls.labelled(name, box))
        return toolbar(*boxes, '<span class="fv-dim">Lists such as 4K, 1M, 64M</span>')

    def _page(self, state: LabState) -> Page:
        plot, numbers = self._outcome or ("", "")
        toggles = (
            look.button(f"{number + 1}: {run.study.label}", "toggle", number not in state.hidden, number=number)
            for number, run in state.listed.items()
        )
        saving = [look.button(f"Save {kind.upper()}", "save", kind=kind) for kind in ("json", "csv") if state.shown]
        runs = toolbar(*saving, _OPENER) + toolbar(*toggles)
        prompt = '<p class="fv-dim">Press Run to see this study.</p>'
        return Page(self._top(state), self._sweep_boxes(state), plot or prompt, runs, numbers)

    def _still(self, state: LabState) -> str:
        typed = [
            (escape(name), f"<pre>{escape(text)}</pre>")
            for name, text in state.sweeps.get(state.study, {}).items()
            if text
        ]
        return (look.table(("Sweep", "Typed"), typed) if typed else "") + "".join(self._outcome or ())

    def _recipe(self, state: LabState) -> recipes.Code:
        return recipes.call(
            "LatencyLab",
            *(run.recipe for run in state.runs),
            study=state.study,
            device=_device_recipe(state.device),
            sweeps=state.sweeps or None,
            hidden=sorted(state.hidden) or None,
        )

    def run(self) -> Study:
        """Runs the chosen study on the chosen device, and adds it to the plot."""
        measured = _measured(self.state)
        with self._lock:
            self._add(measured)
        if measured.failure:
            raise measured.failure
        assert measured.run
        return measured.run.study

    def wait(self) -> None:
        self._measuring.wait()

    def _add(self, measured: Measured) -> None:
        self._history.record(measured.added_to(self.state))
        self._refresh()

    def on_run(self, state: LabState) -> LabState:
        def work(stop: threading.Event) -> Measured:
            def progress(done: int, total: int) -> None:
                with self._lock:
                    self._progress = done, total
                    self._show()
                if stop.is_set():
                    raise KeyboardInterrupt

            return _measured(state, progress)

        if not self._measuring.busy:
            self._progress = 0, 0
            self._measuring.start(work, self._add)
        return state

    def on_stop(self, state: LabState) -> None:
        self._measuring.stop()

    def on_undo(self, state: LabState) -> None:
        """A run cannot be had again, so undoing it only hides it."""
        super().on_undo(state)
        earlier = self.state
        undone = tuple(run for run in state.runs if run not in earlier.runs)
        hidden = earlier.hidden.union(range(len(earlier.runs), len(earlier.runs) + len(undone)))
        self._history.now = self._history.now._replace(
            state=replace(earlier, runs=earlier.runs + undone, hidden=hidden)
        )

    def on_study(self, state: LabState, value: str) -> LabState:
        if all(run.study.name != value for run in state.runs):
            studies.design(value)
        return replace(state, study=value)

    def on_device(self, state: LabState, value: str | Model) -> LabState:
        is_own_model = isinstance(state.device, Model) and value == state.device.name
        return state if is_own_model else replace(state, device=value)

    def on_runs(self, state: LabState, value: list[Study]) -> LabState:
        known = {id(run.study): run for run in state.runs}
        return replace(state, runs=tuple(known.get(id(study)) or _opened(study) for study in value), hidden=frozenset())

    def on_sweep(self, state: LabState, name: str, value: str) -> LabState:
        return replace(state, sweeps={**state.sweeps, state.study: {**state.sweeps.get(state.study, {}), name: value}})

    def on_toggle(self, state: LabState, number: str) -> LabState:
        return replace(state, hidden=state.hidden ^ {int(number)})

    def on_open(self, state: LabState, file: str, value: str) -> LabState:
        opened = study_from(value, file)
        return replace(state, study=opened.name, runs=(*state.runs, Run(opened)))

    def on_save(self, state: LabState, kind: str) -> Reply:
        study = state.shown[-1].study
        name = f"{study.name}-{study.device['arch']}-{study.provenance}.{kind}"
        return Reply(study.to_csv() if kind == "csv" else study.to_json(), name)
