"""What the four widgets share: regions of HTML, actions from the page, one target picker and one place for errors."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from flyviz.findings import FlyvizError
from flyviz.shown import as_html
from flyviz.targets import GENERATIONS, TARGETS, target
from flyviz.views import look


def static(*names: str) -> str:
    return "\n".join(Path(__file__).with_name("static").joinpath(name).read_text(encoding="utf-8") for name in names)


class Widget(anywidget.AnyWidget):
    """An element with `data-do="x"` calls `on_x`, with its other data attributes and its value as text."""

    _esm = static("shell.js", "editor.js")
    _css = look.stylesheet() + static("controls.css")

    _quiet = False

    controls = traitlets.Unicode().tag(sync=True)
    problem = traitlets.Unicode().tag(sync=True)
    main = traitlets.Unicode().tag(sync=True)
    detail = traitlets.Unicode().tag(sync=True)
    extras = traitlets.Unicode().tag(sync=True)
    _follower_id = traitlets.Unicode().tag(sync=True)

    result = traitlets.Any(help="The last good result.")
    error = traitlets.Unicode(help="Why the latest change gave no result; empty when it did.")
    follower = traitlets.Any(help="The widget that this one has opened below itself.")

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(lambda _widget, content, _buffers: self.act(**content))

    def act(self, do: str, **data: Any) -> None:
        """Does what the page asks."""
        with self.reporting():
            getattr(self, f"on_{do}")(**data)

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Jupyter shows a callback's exception nowhere, so it goes into the widget, beside the last good result."""
        with self.hold_sync():
            try:
                yield
            except FlyvizError as error:
                self.error = str(error)
            except Exception as error:
                self.error = f"flyviz itself failed here, which is a bug: {error!r}"

    @traitlets.observe("error")
    def _show_error(self, _change: Any) -> None:
        self.problem = self.error and look.message("error", look.prose(self.error))

    def _quietly(self, **traits: Any) -> None:
        """Sets traits as a result of what the widget is already doing, so that its own observer does not act again."""
        self._quiet = True
        try:
            for name, value in traits.items():
                setattr(self, name, value)
        finally:
            self._quiet = False

    def open_below(self, widget: "Widget | None") -> None:
        old, self.follower = self.follower, widget
        self._follower_id = widget.model_id if widget else ""
        if old:
            old.close()

    def on_close_follower(self) -> None:
        self.open_below(None)

    def download(self, name: str, text: str) -> None:
        self.send({"download": name, "text": text})

    def __repr__(self) -> str:
        return f"{type(self).__name__}:\n{self.error if self.result is None else self.result}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Adds a still picture, for readers with no kernel."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        still = look.standalone(self.problem) if self.result is None else as_html(self.result)
        return {**data, "text/plain": repr(self), "text/html": still}, metadata


class Arch(traitlets.Unicode[str, Any]):
    """Takes any spelling of a target, and holds its name."""

    def validate(self, owner: Any, value: Any) -> str:
        return target(value).name


def labelled(label: str, control: str) -> str:
    return f"<label><span>{escape(label)}</span>{control}</label>"


def toolbar(*controls: str) -> str:
    return f'<div class="fv-bar">{"".join(controls)}</div>'


def select(do: str, groups: Mapping[str, Mapping[str, str]], chosen: str) -> str:
    """`groups` maps each heading ('' for none) to its options' values and labels."""
    parts = []
    for heading, options in groups.items():
        html = "".join(
            f'<option value="{escape(value)}"{" selected" * (value == chosen)}>{escape(label)}</option>'
            for value, label in options.items()
        )
        parts.append(f'<optgroup label="{escape(heading)}">{html}</optgroup>' if heading else html)
    return f'<select {look.action(do)} aria-label="{do}">{"".join(parts)}</select>'


def choices(names: Iterable[str]) -> dict[str, dict[str, str]]:
    return {"": {name: name for name in names}}


@cache
def target_picker(do: str, chosen: str, prompt: str = "") -> str:
    labels = {
        name: f"{name} {f'({gpu.products[0]})' if gpu.products else '(provisional)' * gpu.provisional}".strip()
        for name, gpu in TARGETS.items()
    }
    typical = {gpu.name: labels.pop(gpu.name) for gpu in GENERATIONS.values()}
    return select(do, {"": {"": prompt} if prompt else {}, "One of each generation": typical, "Others": labels}, chosen)


def text_box(do: str, text: str, size: int, label: str, **data: object) -> str:
    attributes = f'aria-label="{escape(label)}" size="{size}" spellcheck="false" autocomplete="off"'
    return f'<input {look.action(do, **data)} value="{escape(text)}" {attributes}>'


def copy_button(label: str, text: str) -> str:
    return f'<button type="button" data-copy="{escape(text)}">{escape(label)}</button>'
