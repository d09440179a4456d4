"""The LatencyLab: run a study, and lay it over runs from other machines."""

import os
import threading
from html import escape
from typing import Any

import traitlets

from flyviz.bench import studies
from flyviz.bench.dialects import SUPPORTED
from flyviz.bench.running import DeviceName, measure
from flyviz.bench.study import Study, load_study, study_from
from flyviz.findings import FlyvizError
from flyviz.targets import GENERATIONS, target
from flyviz.views import look
from flyviz.views import studies as study_views
from flyviz.widgets.base import Widget, choices, labelled, select, text_box, toolbar

_MODELS = {f"model:{gpu}": f"model: {gpu} ({gpu.products[0]})" for on, gpu in GENERATIONS.items() if on in SUPPORTED}
_GPUS = {f"hip:{number}": f"GPU {number}" for number in range(8)}


class LatencyLab(Widget):
    """Opens on the given studies or files, or else on a modelled run. `result` is the newest Study, and `runs` all."""

    study = traitlets.Unicode("wait_depth")
    device = traitlets.Any("model:gfx942", help="As `measure` takes it.")
    runs = traitlets.List[Study]()

    def __init__(
        self,
        *runs: Study | str | os.PathLike[str] | list[Study],
        study: str | None = None,
        device: DeviceName = None,
        **traits: Any,
    ) -> None:
        given = [each for run in runs for each in (run if isinstance(run, list) else [run])]
        opened = [
            each if isinstance(each, Study) else load_study(each)
            for each in given
            if each not in tuple(studies.DESIGNS)
        ]
        study = study or next((each for each in given if isinstance(each, str) and each in studies.DESIGNS), None)
        super().__init__(
            study=study or (opened[-1].name if opened else "wait_depth"),
            device="model:gfx942" if device is None else device,
            **traits,
        )
        self._sweeps: dict[str, str] = {}
        self._hidden: set[int] = set()
        self._stop, self._status = threading.Event(), ""
        self._job: threading.Thread | None = None
        self.observe(self._changed, ["study", "device", "runs"])
        with self.reporting():
            self._draw_controls()
            self.runs = opened or [
                measure(self.study, "model:gfx942" if str(self.device).startswith("hip") else self.device)
            ]

    @traitlets.validate("device")
    def _device_name(self, proposal: Any) -> Any:
        given = f"hip:{proposal.value}" if isinstance(proposal.value, int) else proposal.value
        kind, _, which = given.partition(":") if isinstance(given, str) else ("", "", "")
        return f"model:{target(which or 'gfx942')}" if kind == "model" else given

    def _changed(self, change: Any) -> None:
        with self.reporting():
            if change.name == "study":
                self._sweeps, self.error = {}, ""
            self._draw_controls()
            self._draw_runs()

    def run(self) -> Study:
        """Runs the chosen study on the chosen device, and adds it to the plot."""

        def progress(done: int, total: int) -> None:
            self._status = f'<progress value="{done}" max="{total}"></progress> {done} of {total}'
            self._draw_controls()
            if self._stop.is_set():
                raise KeyboardInterrupt

        sweeps: dict[str, Any] = {
            name: studies.sweep_from(name, text) for name, text in self._sweeps.items() if text.strip()
        }
        self._stop.clear()
        self.error, finished = "", None
        try:
            finished = measure(self.study, self.device, progress=progress, **sweeps)
            return finished
        except FlyvizError as error:
            finished = error.study
            raise
        finally:
            self._status = ""
            self._draw_controls()
            self.runs = [*self.runs, finished] if finished else self.runs

    def wait(self) -> None:
        """Blocks until a run that was started from the page has ended."""
        if self._job:
            self._job.join()

    def on_run(self) -> None:
        def work() -> None:
            try:
                self.run()
            except Exception as error:
                with self.reporting():
                    raise error from None

        if not (self._job and self._job.is_alive()):
            self._job = threading.Thread(target=work, daemon=True)
            self._job.start()

    def on_stop(self) -> None:
        self._stop.set()

    def on_study(self, value: str) -> None:
        self.study = value

    def on_device(self, value: str) -> None:
        self.device = value

    def on_sweep(self, name: str, value: str) -> None:
        self._sweeps[name] = value

    def on_toggle(self, number: str) -> None:
        self._hidden ^= {int(number)}
        self._draw_runs()

    def on_open(self, name: str, value: str) -> None:
        opened = study_from(value, name)
        self.error, self.study, self.runs = "", opened.name, [*self.runs, opened]

    def on_save(self, kind: str) -> None:
        run = self.result
        self.download(
            f"{run.name}-{run.device['arch']}-{run.provenance}.{kind}",
            run.to_csv() if kind == "csv" else run.to_json(),
        )

    def _draw_controls(self) -> None:
        defaults = studies.DESIGNS[self.study].sweeps(target("gfx942")) if self.study in studies.DESIGNS else {}
        boxes = (
            labelled(
                name,
                text_box("sweep", self._sweeps.get(name, ""), 44 if name == "code" else 18, name, name=name).replace(
                    ">", ' placeholder="default">'
                ),
            )
            for name in defaults
        )
        chosen = getattr(self.device, "name", self.device)
        models = _MODELS if chosen in _MODELS | _GPUS else _MODELS | {chosen: chosen}
        self.controls = toolbar(
            labelled("Study", select("study", choices(studies.DESIGNS), self.study)),
            labelled("Device", select("device", {"Modelled": models, "Measured": _GPUS}, chosen)),
            look.button("Stop", "stop") if self._status else look.button("Run", "run"),
            f"<span>{self._status}</span>",
        ) + toolbar(*boxes, '<span class="fv-dim">Lists such as 4K, 1M, 64M</span>')

    def _draw_runs(self) -> None:
        mine = {n: run for n, run in enumerate(self.runs) if run.name == self.study}
        shown = [run for n, run in mine.items() if n not in self._hidden]
        toggles = (
            look.button(f"{n + 1}: {run.label}", "toggle", n not in self._hidden, number=n) for n, run in mine.items()
        )
        opener = labelled("Lay a saved study over it", '<input type="file" accept=".json" data-do="open" multiple>')
        if not shown:
            self.main, self.detail = (
                '<p class="fv-dim">Press Run to see this study.</p>',
                toolbar(*toggles) + toolbar(opener),
            )
            return
        self.result = shown[-1]
        self.main = shown[0].plot(*shown[1:]).html()
        self.detail = (
            toolbar(*toggles)
            + toolbar(
                look.button("Save JSON", "save", kind="json"), look.button("Save CSV", "save", kind="csv"), opener
            )
            + study_views.numbers(self.result)
            + look.folded(
                "The kernel that is timed, at the first point", f"<pre>{escape(self.result.kernels[0])}</pre>"
            )
        )
