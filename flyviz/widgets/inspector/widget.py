"""The Inspector's actions, attributes and constructor."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from flyviz.bits import Value
from flyviz.encodings import catalogue
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import FlyvizError, unknown_name
from flyviz.isa.statements import declared_target
from flyviz.syntax.values import field_value
from flyviz.targets import target
from flyviz.views import look
from flyviz.widgets import recipes
from flyviz.widgets.base import Page, Reply, Setting, Widget
from flyviz.widgets.history import Refusal
from flyviz.widgets.inspector import edits, page
from flyviz.widgets.inspector.state import TDM_GROUPS, Entry, Inspected, InspectorState, first_entry, inspect


def _own_arch(value: object) -> str | None:
    if isinstance(value, TdmDescriptor):
        return value.groups[0].arch
    if isinstance(value, Value):
        return value.arch
    declared = declared_target(value) if isinstance(value, str) else None
    return declared.name if declared else None


def _opened(state: InspectorState, value: object, arch: str, mode: str | None) -> InspectorState:
    if value is not None:
        state = edits.take(state, value)
    if state.entry.arch != arch:
        state = edits.choose_arch(state, arch)
    if mode and state.entry.mode != mode and not catalogue.ENCODINGS[state.encoding].mode_of:
        state = edits.choose_mode(state, mode)
    return state


class Inspector(Widget[InspectorState, Inspected]):
    """`value` takes a number, a Value, a TDM descriptor, or code in any spelling that `scan` reads.

    `result` is the Value shown. `python()` shows how the keywords hold the rest of the state.
    """

    arch = Setting(lambda given: target(given).name)
    encoding = Setting()
    mode = Setting()
    value = Setting()

    def __init__(
        self,
        value: Any = None,
        arch: str | None = None,
        encoding: str | None = None,
        mode: str | None = None,
        *,
        use: int | None = None,
        edited: int | None = None,
        others: Mapping[str, Sequence[Any]] | None = None,
        port_to: str | None = None,
        language: str | None = None,
        offset: str | int = "0",
        search: str = "",
        table: bool = False,
        **traits: Any,
    ) -> None:
        if isinstance(value, str) and value in catalogue.ENCODINGS:
            value, encoding = None, value
        kind = catalogue.encoding(value.encoding if isinstance(value, Value) else encoding or "s_waitcnt")
        gpu = target(arch or _own_arch(value) or kind.typical())
        if language not in (None, *page.LANGUAGES):
            raise unknown_name("language", language, page.LANGUAGES)
        entries = {catalogue.encoding(name).name: Entry(*entry) for name, entry in (others or {}).items()}
        state = InspectorState(
            kind.name,
            {**entries, kind.name: first_entry(kind.name, kind.typical().name)._replace(arch=gpu.name)},
            port_to and target(port_to).name,
            language,
            str(offset),
            search,
            table,
            chosen=encoding is not None,
        )
        refusal = None
        try:
            if gpu.generation in kind.on:
                own_mode = None if kind.name in TDM_GROUPS else mode
                state = state.holding(kind.name, first_entry(kind.name, gpu.name, own_mode))
            elif encoding and isinstance(value, str):
                state, value = state.holding(kind.name, Entry(value, gpu.name, mode)), None
            state = _opened(state, value, gpu.name, mode)
            state = state if use is None else edits.choose_use(state, use)
            state = state if edited is None else edits.set_bits(state, edited)
        except FlyvizError as error:
            refusal = Refusal(str(error), "value", text=value if isinstance(value, str) else None)
        super().__init__(state, refusal, **traits)

    def _request(self, state: InspectorState) -> object:
        return state.encoding, state.entries

    def _compute(self, state: InspectorState, cancel: threading.Event) -> Inspected:
        return inspect(state)

    def _attributes(self, state: InspectorState) -> Mapping[str, Any]:
        value = self._outcome.value if self._outcome else None
        mode = state.entry.mode if self._failure or value is None else value.mode
        return {"result": value, "value": value, "arch": state.entry.arch, "encoding": state.encoding, "mode": mode}

    def _page(self, state: InspectorState) -> Page:
        top = page.top(state.entry.arch, state.encoding, state.search, state.table)
        box = page.value_box(state, self._attributes(state)["mode"], self._refusal)
        if (inspected := self._outcome) is None:
            return Page(top, box)
        main = page.main(state, inspected, self._refusal)
        return Page(top, box, main, page.detail(state, inspected), page.extras(inspected))

    def _problem(self, error: str) -> str:
        refusal = self._refusal
        if refusal and refusal.action == "value" and refusal.text:
            guess = edits.guess_at(refusal.text, self.state.entry.arch)
            if guess:
                return f"{look.button(f'Read it as {guess}', 'read_as', encoding=guess)} {look.prose(error)}"
        return look.prose(error)

    def _still(self, state: InspectorState) -> str:
        return page.still(state, self._outcome, self._refusal)

    def _recipe(self, state: InspectorState) -> recipes.Code:
        entry = state.entry
        others = {name: _shortest(other) for name, other in state.entries.items() if name != state.encoding}
        return recipes.call(
            "Inspector",
            entry.text,
            entry.arch,
            state.encoding,
            mode=entry.mode,
            use=entry.use or None,
            edited=None if entry.edited is None else recipes.Code([hex(entry.edited)]),
            others=others or None,
            port_to=state.port_to,
            language=state.language,
            offset=None if state.offset == "0" else state.offset,
            search=state.search or None,
            table=state.table or None,
        )

    def on_value(self, state: InspectorState, value: object) -> InspectorState:
        return edits.take(state, value)

    def on_arch(self, state: InspectorState, value: str) -> InspectorState:
        return edits.choose_arch(state, target(value).name)

    def on_encoding(self, state: InspectorState, value: str, arch: str | None = None) -> InspectorState:
        return edits.choose_encoding(state, value, arch)

    def on_read_as(self, state: InspectorState, encoding: str) -> InspectorState:
        assert self._refusal and self._refusal.text
        return edits.set_text(edits.choose_encoding(state, encoding, state.entry.arch), self._refusal.text)

    def on_mode(self, state: InspectorState, value: str | None) -> InspectorState:
        return edits.choose_mode(state, value or None)

    def on_use(self, state: InspectorState, value: str) -> InspectorState:
        return edits.choose_use(state, int(value))

    def on_flip(self, state: InspectorState, bit: str) -> InspectorState:
        return edits.set_bits(state, inspect(state).value.bits ^ 1 << int(bit))

    def on_field(self, state: InspectorState, name: str, value: str) -> InspectorState:
        if not value.strip():
            raise FlyvizError(f"{name} needs a value.")
        return edits.set_bits(state, inspect(state).value.bits_with({name: field_value(value)}))

    def on_fix(self, state: InspectorState, number: str) -> InspectorState:
        return edits.apply_fix(state, int(number))

    def on_port_to(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, port_to=value or None)

    def on_language(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, language=value)

    def on_offset(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, offset=value)

    def on_search(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, search=value, table=False)

    def on_table(self, state: InspectorState) -> InspectorState:
        return replace(state, table=not state.table, search="")

    def on_dismiss(self, state: InspectorState) -> InspectorState:
        return replace(state, table=False, search="")

    def on_save_svg(self, state: InspectorState) -> Reply:
        inspected = inspect(state)
        name = "tdm" if inspected.descriptor else state.encoding
        return Reply(page.drawing(inspected).svg(), f"{name}-{state.entry.arch}.svg")


def _shortest(entry: Entry) -> tuple[object, ...]:
    """Without the defaults at its end."""
    return next(entry[:length] for length in range(2, len(entry) + 1) if Entry(*entry[:length]) == entry)  # type: ignore[arg-type]
