"""The lab's work on a device, in the background: finding out which GPU it is, and running a study."""

import contextlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from flyviz.bench.runner.running import DeviceName, Progress, measure, open_device
from flyviz.findings import FlyvizError, counted
from flyviz.isolation import Cancelled
from flyviz.simulation.timing.model import Model
from flyviz.targets import Target, target
from flyviz.widgets import recipes
from flyviz.widgets.base import describe
from flyviz.widgets.history import Refusal, Step
from flyviz.widgets.jobs import Jobs
from flyviz.widgets.latency_lab.boxes import sweeps_of
from flyviz.widgets.latency_lab.state import LabState, Source


def device_name(given: DeviceName) -> str | Model:
    """As the menu has it."""
    if isinstance(given, Model):
        return given
    kind, _, which = str("hip" if given is None else given).strip().partition(":")
    if kind.lower() == "model":
        return f"model:{target(which or 'gfx942')}"
    if kind.lower() == "hip":
        return f"hip:{which or 0}"
    return f"hip:{kind}" if kind.isdecimal() else str(given)


def modelled_gpu(device: str | Model) -> Target | None:
    if isinstance(device, Model):
        return device.gpu
    return target(device.removeprefix("model:")) if device.startswith("model:") else None


class Measured(NamedTuple):
    """A failed run may still have finished some points."""

    source: Source | None
    failure: BaseException | None = None

    def added_to(self, state: LabState) -> Step[LabState]:
        refusal = None
        if isinstance(self.failure, Exception) and not isinstance(self.failure, Cancelled):
            refusal = Refusal(describe(self.failure))
        return Step(state.adding(self.source) if self.source else state, refusal)

    @property
    def ending(self) -> str:
        if self.source and self.source.study.complete:
            return "Done"
        verb = "Stopped" if self.failure is None or isinstance(self.failure, Cancelled) else "Failed"
        points = counted(len(self.source.study.rows), "points") if self.source else ""
        return f"{verb} after {points}" if points else f"{verb} before the first point"


def measured(
    state: LabState, gpu: Target | None, progress: Progress | None = None, cancel: threading.Event | None = None
) -> Measured:
    try:
        sweeps = sweeps_of(state.study, gpu, state.typed)
        study = measure(state.study, state.device, progress=progress, cancel=cancel, **sweeps)
    except (Exception, KeyboardInterrupt) as error:
        finished = error.study if isinstance(error, FlyvizError) else None
        return Measured(Source(finished) if finished else None, error)
    if study.complete and study.provenance == "modelled" and isinstance(state.device, str):
        return Measured(Source(study, recipes.call("measure", state.study, state.device, **sweeps)))
    return Measured(Source(study))


class Runner(Jobs):
    """One run at a time. `redraw` is called, under the lock, whenever it has news."""

    def __init__(self, lock: AbstractContextManager[object], redraw: Callable[[], None]) -> None:
        super().__init__(lock)
        self._redraw = redraw
        self.done = self.total = 0
        self.status = ""

    def run(self, state: LabState, gpu: Target | None, add: Callable[[Measured], None]) -> None:
        def work(cancel: threading.Event) -> Measured:
            def progress(done: int, total: int) -> None:
                with self._lock:
                    self.done, self.total = done, total
                    if not cancel.is_set():
                        self.status = f"{done} of {counted(total, 'points')}"
                    self._redraw()

            return measured(state, gpu, progress, cancel)

        def land(result: Measured) -> None:
            self.status = result.ending
            add(result)

        self.start(work, land)
        self.done, self.total, self.status = 0, 0, "Starting…"

    def stop(self) -> None:
        if self.busy:
            self.status = "Stopping…"
        super().stop()


class Card(NamedTuple):
    name: str
    gpu: Target


class CardFinder(Jobs):
    """Asks HIP what each chosen GPU is, since the defaults and the example depend on it."""

    def __init__(self, lock: AbstractContextManager[object], redraw: Callable[[], None]) -> None:
        super().__init__(lock)
        self._redraw = redraw
        self._asked: str | Model | None = None
        self.cards: dict[str, Card] = {}
        self.failure = ""  # of the device that was last asked for

    def gpu_of(self, device: str | Model) -> Target | None:
        card = self.cards.get(device) if isinstance(device, str) else None
        return card.gpu if card else modelled_gpu(device)

    def ask_again(self) -> None:
        if not self.busy:
            self._asked, self.failure = None, ""

    def look_for(self, device: str | Model) -> None:
        if device == self._asked:
            return
        self.drop()
        self._asked, self.failure = device, ""
        if isinstance(device, str) and self.gpu_of(device) is None:
            self.start(lambda cancel: _card(device, cancel), lambda answer: self._land(device, answer))

    def _land(self, device: str, answer: Card | Exception) -> None:
        if isinstance(answer, Card):
            self.cards[device] = answer
        elif not isinstance(answer, Cancelled):
            self.failure = describe(answer)
        self._redraw()


def _card(device: str, cancel: threading.Event) -> Card | Exception:
    try:
        with contextlib.closing(open_device(device, cancel)) as opened:
            return Card(opened.about["name"], opened.gpu)
    except Exception as error:
        return error
