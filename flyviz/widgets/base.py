"""The loop that all four widgets run: an action gives the next state, the state a result, and both the page.

An element with `data-do="x"` calls `on_x(state, ...)`, with its other data attributes and its value as text. That
returns the next state, or a Reply or Download for the view that asked. A FlyvizError refuses the edit.
"""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import anywidget
import traitlets

from flyviz.findings import FlyvizError
from flyviz.views import look
from flyviz.widgets import controls
from flyviz.widgets.history import History, Refusal, State, Step
from flyviz.widgets.jobs import Jobs
from flyviz.widgets.recipes import Code, cell

Outcome = TypeVar("Outcome")
MAX_KEPT_PYTHON = 150_000
MAX_KEPT_TEXT = 10_000
_SCRIPTS = ("dom", "clipboard", "editor", "panes", "timeline", "explorer", "events", "notebook", "link", "view")


def _static(*names: str) -> str:
    return "\n".join(Path(__file__).with_name("static").joinpath(name).read_text(encoding="utf-8") for name in names)


class Page(NamedTuple):
    """A widget's regions of HTML. Only those that change are sent."""

    controls: str = ""
    editor: str = ""
    main: str = ""
    detail: str = ""
    extras: str = ""


class Reply(NamedTuple):
    """Text for the one view that asked."""

    text: str


class Download(NamedTuple):
    """A file for the one view that asked."""

    file_name: str
    content: bytes


class Setting(traitlets.TraitType[Any, Any]):
    """An attribute that follows the state. Setting it does the action of the same name, at once."""

    def __init__(self, parse: Callable[[Any], Any] = lambda given: given) -> None:
        super().__init__(None, allow_none=True)
        self.parse = parse

    def __set__(self, widget: Any, value: Any) -> None:
        widget._act(self.name, {"value": self.parse(value)}, at_once=True)


def describe(error: Exception) -> str:
    """Jupyter shows a callback's exception nowhere, so even a bug goes into the widget."""
    return str(error) if isinstance(error, FlyvizError) else f"flyviz itself failed here, which is a bug: {error!r}"


class Widget(anywidget.AnyWidget, Generic[State, Outcome]):
    _esm = _static(*(f"{name}.js" for name in _SCRIPTS))
    _css = look.stylesheet() + _static("controls.css", "layouts.css", "explorer.css", "lab.css")
    _is_slow = False  # whether an edit on the page is worked out in the background

    controls = traitlets.Unicode().tag(sync=True)
    menu = traitlets.Unicode().tag(sync=True)
    editor = traitlets.Unicode().tag(sync=True)
    problem = traitlets.Unicode().tag(sync=True)
    main = traitlets.Unicode().tag(sync=True)
    detail = traitlets.Unicode().tag(sync=True)
    extras = traitlets.Unicode().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)

    result = traitlets.Any(help="The last good result.")
    error = traitlets.Unicode(help="Why the latest change gave no result; empty when it did.")
    follower = traitlets.Any(help="The widget that this one has opened below itself.")

    def __init__(self, state: State, refusal: Refusal | None = None, **traits: Any) -> None:
        self._lock = threading.RLock()
        self._jobs = Jobs(self._lock)
        self._history = History(state)
        self._history.now = Step(state, refusal)
        self._asked: object = None  # the request that was last started
        self._answered: object = None  # and the one that `_outcome` is for
        self._outcome: Outcome | None = None
        self._failure: Exception | None = None
        self._heard = ""  # the page's newest message
        self._parts: dict[str, list[Any]] = {}  # of text, or of bytes
        self._id = uuid.uuid4().hex
        self._refresh(at_once=True)  # first, so that the browser never meets a widget that has no page
        super().__init__(model_id=self._id, **traits)
        self.on_msg(self._receive)

    def _receive(self, _widget: object, content: dict[str, Any], buffers: Sequence[memoryview]) -> None:
        self.act(**(content | {"value": bytes(buffers[0])} if buffers else content))

    # What each widget says for itself.

    def _request(self, state: State) -> object:
        """The part of the state that the result depends on."""
        raise NotImplementedError

    def _compute(self, state: State, cancel: threading.Event) -> Outcome:
        raise NotImplementedError

    def _page(self, state: State) -> Page:
        raise NotImplementedError

    def _attributes(self, state: State) -> Mapping[str, Any]:
        """`result`, and the other attributes that follow the state."""
        raise NotImplementedError

    def _still(self, state: State) -> str:
        """What was typed and what came of it, for a reader with no kernel."""
        raise NotImplementedError

    def _recipe(self, state: State) -> Code:
        raise NotImplementedError

    def _refused_texts(self, state: State) -> Sequence[Refusal]:
        """Of the boxes whose text the state keeps, though it was refused."""
        return ()

    def _may_compute(self, state: State) -> bool:
        return True

    def _only_looks(self, before: State, after: State) -> bool:
        """Whether a change is one that Undo passes over."""
        return False

    def _view_status(self, state: State) -> Mapping[str, Any]:
        return {}

    # The loop.

    @property
    def state(self) -> State:
        return self._history.now.state

    @property
    def _is_stale(self) -> bool:
        return self._answered != self._request(self.state) or self._failure is not None or self._jobs.busy

    def act(self, do: str, id: str = "", typing: str = "", **data: Any) -> None:
        """Does what the page asks. `id` names the message, and `typing` the run of keys that it belongs to."""
        if do == "part":  # of a text or a file too long for one message
            self._parts.setdefault(id, []).append(data["value"])
        elif do == "keep":
            self.send({"to": id, "kept": self._kept()})
        else:
            if parts := self._parts.pop(id, None):
                data["value"] = b"".join(parts) if isinstance(parts[0], bytes) else "".join(parts)
            self._act(do, data, id, typing)

    def _act(self, do: str, data: Mapping[str, Any], id: str = "", typing: str = "", at_once: bool = False) -> None:
        with self._lock:
            before = self._history.before(typing)
            try:
                answer = getattr(self, f"on_{do}")(before, **data)
            except Exception as error:
                self._history.record(Step(before, Refusal(describe(error))), typing)
            else:
                if isinstance(answer, Reply):
                    self.send({"to": id, "text": answer.text})
                elif isinstance(answer, Download):
                    self.send({"to": id, "file_name": answer.file_name}, [answer.content])
                elif answer is not None and not typing and self._only_looks(before, answer):
                    self._history.now, self._history.typing = Step(answer), ""
                elif answer is not None:
                    self._history.record(Step(answer), typing)
            self._heard = id or self._heard
            self._refresh(at_once)

    def _refresh(self, at_once: bool = False) -> None:
        state = self.state
        request = self._request(state)
        is_awaited = at_once and self._jobs.busy
        if request != self._asked or is_awaited:
            self._jobs.drop()
            self._asked, self._failure = None, None
            if self._may_compute(state):
                self._start(state, request, at_once)
        self._show()

    def _ask_again(self) -> None:
        self._asked = None

    def _start(self, state: State, request: object, at_once: bool) -> None:
        def attempt(cancel: threading.Event) -> Outcome | Exception:
            try:
                return self._compute(state, cancel)
            except Exception as error:
                return error

        if self._is_slow and not at_once:
            self._jobs.start(attempt, partial(self._land, request))
        else:
            try:
                self._settle(request, attempt(threading.Event()))
            except KeyboardInterrupt:
                self._land(request, FlyvizError("This was interrupted."))
                raise
        self._asked = request

    def _settle(self, request: object, outcome: Outcome | Exception) -> None:
        if isinstance(outcome, Exception):
            self._failure = outcome
        else:
            self._outcome, self._answered = outcome, request

    def _land(self, request: object, outcome: Outcome | Exception) -> None:
        self._settle(request, outcome)
        self._show()

    def _show(self) -> None:
        state, history = self.state, self._history
        failure = Refusal(describe(self._failure)) if self._failure else None
        faults = [fault for fault in (history.now.refusal, *self._refused_texts(state), failure) if fault]
        error = faults[0].message if faults else ""
        problem = next((fault for fault in faults if not fault.field), None)  # a field's stands at the field
        attributes = {"error": error, "follower": None, **self._attributes(state)}
        shown = {
            **self._page(state)._asdict(),
            "problem": look.message("error", self._problem(problem)) if problem else "",
            "menu": controls.toolbar(
                controls.button("Undo", "undo", bool(history.past), "Ctrl+Z"),
                controls.button("Redo", "redo", bool(history.future), "Ctrl+Shift+Z"),
                controls.button("Copy as Python", "python", True, "The code that makes this widget as it stands"),
            ),
            "_status": {
                "id": self._id,
                "kind": type(self).__name__,
                "heard": self._heard,
                "typing": history.typing,
                "stale": self._is_stale,
                "faulty": bool(faults),
                "busy": self._jobs.busy,
                "follower": attributes["follower"] and attributes["follower"].model_id,
                **self._view_status(state),
            },
        }
        # Observers are told once all attributes agree, and the page is sent once they have had their say.
        with self.hold_sync(), self.hold_trait_notifications():
            for name, value in (shown | attributes).items():
                self.set_trait(name, value)

    def _problem(self, fault: Refusal) -> str:
        return look.prose(fault.message)

    # Actions that every widget has.

    def on_undo(self, state: State) -> None:
        self._history.undo()

    def on_redo(self, state: State) -> None:
        self._history.redo()

    def on_python(self, state: State) -> Reply:
        return Reply(self.python())

    def wait(self) -> None:
        """Blocks until work that the page started has finished. An interrupt stops that work."""
        self._jobs.wait()

    def python(self) -> str:
        """The code that makes this widget again, as it stands."""
        return cell(self._recipe(self.state))

    # What a notebook keeps.

    def __repr__(self) -> str:
        return "\n".join(
            filter(None, [f"{type(self).__name__}:", self.error, "" if self.result is None else str(self.result)])
        )

    def _still_with_follower(self) -> str:
        remarks = [look.message("error", look.prose(self.error))] if self.error else []
        if self._is_stale and self._outcome is not None:
            remarks.append(look.message("note", "The result below is that of an earlier input."))
        below = f"<hr>{self.follower._still_with_follower()}" if self.follower else ""
        return "".join(remarks) + self._still(self.state) + below

    def _bundle(self) -> dict[str, str]:
        text = repr(self)
        if len(text) > MAX_KEPT_TEXT:
            text = f"{text[:MAX_KEPT_TEXT]}…"
        return {"text/plain": text, "text/html": look.standalone(self._still_with_follower())}

    def _kept(self) -> dict[str, Any]:
        """The page asks for this when it falls quiet, to put in the notebook when that is saved."""
        with self._lock:
            return {"bundle": self._bundle(), "python": self._kept_python()}

    def _kept_python(self) -> str:
        python = self.python()
        return python if len(python) <= MAX_KEPT_PYTHON else ""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return {**data, **self._bundle()}, metadata
