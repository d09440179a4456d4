"""The Inspector's actions, attributes and constructor."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from flyviz.analysis.descriptors import Descriptor
from flyviz.bits import Value
from flyviz.encodings import catalogue
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.search import matches
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import FlyvizError, unknown_name
from flyviz.isa.statements import declared_target
from flyviz.targets import target
from flyviz.views import look
from flyviz.widgets import recipes
from flyviz.widgets.base import Download, Page, Setting, Widget
from flyviz.widgets.history import Refusal
from flyviz.widgets.inspector import edits, page
from flyviz.widgets.inspector.state import TDM_GROUPS, Access, Entry, Inspected, InspectorState, first_entry, inspect


def _own_encoding(value: object) -> str | None:
    if isinstance(value, Descriptor):
        return value.value.encoding
    return value.encoding if isinstance(value, Value) else None


def _own_arch(value: object) -> str | None:
    if isinstance(value, Descriptor):
        return value.value.arch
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
    if mode and state.entry.mode != mode and not ENCODINGS[state.encoding].mode_of:
        state = edits.choose_mode(state, mode)
    return state


class Inspector(Widget[InspectorState, Inspected]):
    """`value` takes a number, a Value, a TDM descriptor, one of a report's descriptors, or code that `scan` reads.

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
        edited: Mapping[int, int] | None = None,
        refused: Mapping[str, str] | None = None,
        refused_fields: Mapping[str, str] | None = None,
        others: Mapping[str, Sequence[Any]] | None = None,
        port_to: str | None = None,
        language: str | None = None,
        offset: str | int = "0",
        size: str | int = "4",
        soffset: str | int = "0",
        index: str | int = "",
        search: str = "",
        table: bool = False,
        **traits: Any,
    ) -> None:
        if isinstance(value, str) and value in ENCODINGS:
            value, encoding = None, value
        kind = catalogue.encoding(_own_encoding(value) or encoding or "s_waitcnt")
        gpu = target(arch or _own_arch(value) or kind.typical())
        if language not in (None, *page.LANGUAGES):
            raise unknown_name("language", language, page.LANGUAGES)
        entries = {catalogue.encoding(name).name: Entry(*entry) for name, entry in (others or {}).items()}
        state = InspectorState(
            kind.name,
            {**entries, kind.name: first_entry(kind.name, kind.typical().name)._replace(arch=gpu.name)},
            port_to and target(port_to).name,
            language,
            Access(str(offset), str(size), str(soffset), str(index)),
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
            if edited:
                state = state.holding(state.encoding, state.entry._replace(edits=dict(edited)))
        except FlyvizError as error:
            refusal = Refusal(str(error))
        state = replace(state, refused={**state.refused, **(refused or {})}, refused_fields=dict(refused_fields or {}))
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
        box = page.value_box(state, self._attributes(state)["mode"])
        if (inspected := self._outcome) is None:
            return Page(top, box)
        main = page.main(state, inspected, {refusal.field: refusal for refusal in edits.refusals(state)})
        return Page(top, box, main, page.detail(state, inspected), page.extras(inspected))

    def _refused_texts(self, state: InspectorState) -> Sequence[Refusal]:
        return edits.refusals(state)

    def _problem(self, fault: Refusal) -> str:
        buttons = []
        if fault.text:
            if guess := edits.guess_at(fault.text, self.state.entry.arch):
                buttons.append(look.button(f"Read it as {guess}", "read_as", encoding=guess))
            buttons.append(look.button("Discard the text", "discard"))
        return " ".join([*buttons, look.prose(fault.message)])

    def _still(self, state: InspectorState) -> str:
        return page.still(state, self._outcome)

    def _recipe(self, state: InspectorState) -> recipes.Code:
        entry = state.entry
        others = {name: _shortest(other) for name, other in state.entries.items() if name != state.encoding}
        access = {name: text for name, text in asdict(state.access).items() if text != getattr(Access(), name)}
        return recipes.call(
            "Inspector",
            entry.text,
            entry.arch,
            state.encoding,
            mode=entry.mode,
            use=entry.use or None,
            edited={use: recipes.Code([hex(bits)]) for use, bits in entry.edits.items()} or None,
            refused=state.refused or None,
            refused_fields=state.refused_fields or None,
            others=others or None,
            port_to=state.port_to,
            language=state.language,
            **access,
            search=state.search or None,
            table=state.table or None,
        )

    def on_value(self, state: InspectorState, value: object) -> InspectorState:
        return edits.take(state, value)

    def on_arch(self, state: InspectorState, value: str) -> InspectorState:
        return edits.retry_refused(edits.choose_arch(state, target(value).name))

    def on_encoding(self, state: InspectorState, value: str, arch: str | None = None) -> InspectorState:
        return edits.choose_encoding(state, value, arch)

    def on_read_as(self, state: InspectorState, encoding: str) -> InspectorState:
        if (text := state.refused.get(state.encoding)) is None:  # a second click
            return state
        return edits.type_in_box(edits.choose_encoding(edits.discard_refused(state), encoding, state.entry.arch), text)

    def on_discard(self, state: InspectorState) -> InspectorState:
        return edits.discard_refused(state)

    def on_mode(self, state: InspectorState, value: str | None) -> InspectorState:
        return edits.retry_refused(edits.choose_mode(state, value or None))

    def on_use(self, state: InspectorState, value: str) -> InspectorState:
        return edits.choose_use(state, int(value))

    def on_flip(self, state: InspectorState, bit: str) -> InspectorState:
        return edits.flip(state, int(bit))

    def on_field(self, state: InspectorState, name: str, value: str) -> InspectorState:
        return edits.type_in_field(state, name, value)

    def on_fix(self, state: InspectorState, number: str) -> InspectorState:
        return edits.apply_fix(state, int(number))

    def on_port_to(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, port_to=value or None)

    def on_language(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, language=value)

    def on_access(self, state: InspectorState, name: str, value: str) -> InspectorState:
        return replace(state, access=replace(state.access, **{name: value}))

    def on_search(self, state: InspectorState, value: str) -> InspectorState:
        return replace(state, search=value, table=False)

    def on_first_match(self, state: InspectorState) -> InspectorState:
        """Enter in the search box, which may come before the page shows that text's matches."""
        results = matches(state.search) if state.search.strip() else []
        return edits.choose_encoding(state, results[0].encoding.name) if results else state

    def on_table(self, state: InspectorState) -> InspectorState:
        return replace(state, table=not state.table, search="")

    def on_dismiss(self, state: InspectorState) -> InspectorState:
        return replace(state, table=False, search="")

    def on_save_svg(self, state: InspectorState) -> Download:
        inspected = inspect(state)
        name = "tdm" if inspected.descriptor else state.encoding
        return Download(f"{name}-{state.entry.arch}.svg", page.drawing(inspected).svg().encode())


def _shortest(entry: Entry) -> tuple[object, ...]:
    """Without the defaults at its end."""
    return next(entry[:length] for length in range(2, len(entry) + 1) if Entry(*entry[:length]) == entry)  # type: ignore[arg-type]
