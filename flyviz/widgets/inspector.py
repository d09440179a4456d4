"""The Inspector: one value, its bits and fields, and what it is on every other GPU."""

from html import escape
from typing import Any

import traitlets

from flyviz.bits import Field, Value
from flyviz.encodings import catalogue
from flyviz.encodings.buffer_builder import in_bounds
from flyviz.encodings.examples import example
from flyviz.findings import Finding, FlyvizError
from flyviz.syntax.assembly import declared_target
from flyviz.syntax.dumps import number_in
from flyviz.syntax.scanning import Scan, scan
from flyviz.syntax.values import decode, field_value, port
from flyviz.targets import target
from flyviz.views import catalogue as catalogue_view
from flyviz.views import diagram, look, scans, values
from flyviz.widgets.base import Arch, Widget, copy_button, labelled, select, target_picker, text_box, toolbar

_LANGUAGES = {"asm": "assembly", "hip": "HIP", "flydsl": "FlyDSL", "mlir": "MLIR", "llvm": "LLVM IR"}
_ENCODINGS = {family: {kind.name: kind.name for kind in kinds} for family, kinds in catalogue.FAMILIES.items()}
_LISTED = 30


class Inspector(Widget):
    """`value` takes a number, a Value, or code in any spelling that `scan` reads. `result` is the Value shown."""

    arch = Arch("gfx942")
    encoding = traitlets.Unicode("s_waitcnt")
    mode = traitlets.Unicode(None, allow_none=True)
    value = traitlets.Any()

    def __init__(
        self,
        value: Any = None,
        arch: str | None = None,
        encoding: str = "s_waitcnt",
        mode: str | None = None,
        **traits: Any,
    ) -> None:
        if isinstance(value, str) and value in catalogue.ENCODINGS:
            value, encoding = None, value
        kind = catalogue.encoding(value.encoding if isinstance(value, Value) else encoding)
        arch = arch or (value.arch if isinstance(value, Value) else kind.typical().name)
        super().__init__(arch=arch, encoding=kind.name, mode=value.mode if isinstance(value, Value) else mode, **traits)
        self._text, self._reading, self._uses = "", "", Scan()
        self._findings: tuple[Finding, ...] = ()
        self._port_to, self._language = "gfx1250" if self.arch != "gfx1250" else "gfx942", "asm"
        self._query, self._offset, self._with_table, self._chosen = "", "0", False, 0
        self.observe(self._changed, ["arch", "encoding", "mode", "value"])
        given = (
            decode(value.encoding, value, self.arch, value.mode)
            if isinstance(value, Value) and value.arch != self.arch
            else value
        )
        with self.reporting():
            self._draw_controls()
            self._settle(example(kind.name, target(self.arch), mode))
        if given is not None:
            with self.reporting():
                self._take(given)
        self._draw_extras()

    def _changed(self, change: Any) -> None:
        if self._quiet:
            return
        with self.reporting():
            self._draw_controls()
            if change.name == "value":
                self._take(change.new)
            elif change.name == "encoding":
                self.on_show(change.new)
            else:  # the same text or number, read for another GPU or mode
                self._take(self._text if self._uses and change.name == "arch" else int(self.result or 0))

    def _take(self, given: Any) -> None:
        """A Value, and text that names its target, bring their own architecture."""
        own = given.arch if isinstance(given, Value) else declared_target(given) if isinstance(given, str) else None
        if own and given != self._text:
            self._quietly(arch=own)
        if not isinstance(given, str):
            self._uses, self._reading = Scan(), ""
            return self._settle(
                given if isinstance(given, Value) else decode(self.encoding, given, self.arch, self.mode)
            )
        before, self._text, self._uses = len(self._uses), given, scan(given, self.arch)
        chosen = self._chosen if len(self._uses) == before else 0
        if self._uses and not (self._uses[0].language == "dump" and self._meant_for_this()):
            return self.on_use(str(min(chosen, len(self._uses) - 1)))
        self._uses = Scan()
        bits, self._reading = number_in(given)
        self._settle(decode(self.encoding, bits, self.arch, self.mode), keep_text=True)

    def _meant_for_this(self) -> bool:
        """Whether bare words are just as many as the chosen encoding has, and so are meant for it."""
        found = self._uses[0].encoding
        width = catalogue.encoding(self.encoding).width
        return (
            width >= 32
            and width == (catalogue.ENCODINGS[found].width if found.startswith(("tdm", "buffer")) else 32)
            and found != "tdm_group0"
        )

    def _settle(self, value: Value, keep_text: bool = False, findings: tuple[Finding, ...] | None = None) -> None:
        self._quietly(encoding=value.encoding, mode=value.mode, value=value)
        self.result, self.error = value, ""
        self._findings = value.findings if findings is None else findings
        if not keep_text:
            self._text, self._reading, self._uses = value.hex, "", Scan()
        self._draw_controls()
        self._draw_value()
        self._draw_detail()

    def on_arch(self, value: str) -> None:
        self.arch = value

    def on_mode(self, value: str) -> None:
        layout = catalogue.encoding(self.encoding).layout(target(self.arch), value or None)
        tagged = catalogue.encoding(self.encoding).mode_of
        self._settle(
            example(self.encoding, target(self.arch), layout.mode)
            if tagged
            else decode(self.encoding, self.result, self.arch, layout.mode)
        )

    def on_show(self, encoding: str = "", arch: str = "", value: str = "") -> None:
        """Opens an encoding on its example, moving to a GPU that has it where this one does not."""
        kind = catalogue.encoding(encoding or value)
        gpu = target(arch or self.arch)
        gpu = gpu if gpu.generation in kind.on else kind.typical()
        self._quietly(arch=gpu.name)
        self._settle(example(kind.name, gpu))

    def on_text(self, value: str) -> None:
        if value.strip():
            self._take(value)

    def on_use(self, number: str) -> None:
        self._chosen = int(number)
        use = self._uses[self._chosen]
        if use.value is None:
            self._draw_controls()
            raise FlyvizError(" ".join(each.message for each in use.findings))
        self._reading, self._language = use.reading, use.language if use.language in _LANGUAGES else "asm"
        self._settle(use.value, True, tuple(Finding(each.severity, each.kind, each.message) for each in use.findings))

    def _with_bits(self, bits: int) -> None:
        self._quietly(arch=self.result.arch)
        self._settle(decode(self.result.encoding, bits, self.result.arch, self.result.mode))

    def on_flip(self, bit: str) -> None:
        self._with_bits(self.result.bits ^ 1 << int(bit))

    def on_field(self, name: str, value: str) -> None:
        if value.strip():
            field = self.result.layout[name]
            self._with_bits(self.result.bits & ~field.mask | field.place(field.checked(field_value(value))))

    def on_port_to(self, value: str) -> None:
        self._port_to = value
        self._draw_detail()

    def on_language(self, value: str) -> None:
        self._language = value
        self._draw_detail()

    def on_offset(self, value: str) -> None:
        self._offset = value
        self._draw_detail()

    def on_search(self, value: str) -> None:
        self._query = value
        self._draw_controls()

    def on_table(self) -> None:
        self._with_table = not self._with_table
        self._draw_extras()

    def on_save_svg(self) -> None:
        self.download(f"{self.result.encoding}-{self.result.arch}.svg", self.result.svg())

    def _draw_controls(self) -> None:
        kind, gpu = catalogue.ENCODINGS.get(self.encoding), target(self.arch)
        modes = {mode or "": mode or "plain" for mode in kind.modes(gpu)} if kind and gpu.generation in kind.on else {}
        found = catalogue.search(self._query) if self._query.strip() else {}
        matches = [
            look.button(f"{name} {', '.join(fields[:3])}".strip(), "show", encoding=name)
            for name, fields in found.items()
        ]
        uses = [
            look.button(f"{use.line}: {scans.excerpt(use)}", "use", number=n)
            for n, use in enumerate(self._uses[:_LISTED])
        ]
        rows = min(max(self._text.count("\n") + 1, 1), 6)
        box = (
            f'<textarea data-do="text" rows="{rows}" aria-label="value" spellcheck="false">\n'
            f"{escape(self._text)}</textarea>"
        )
        self.controls = (
            toolbar(
                labelled("Architecture", target_picker("arch", self.arch)),
                labelled("Encoding", select("show", _ENCODINGS, self.encoding)),
                labelled("Mode", select("mode", {"": modes}, self.mode or "")) * (len(modes) > 1),
                labelled("Search", text_box("search", self._query, 16, "search encodings and fields")),
            )
            + toolbar(*matches[:_LISTED] or ["Nothing matches."]) * bool(self._query.strip())
            + toolbar(labelled("Value: a number, or code or a dump to paste", box))
            + toolbar(*uses) * (len(uses) > 1)
        )

    def _draw_value(self) -> None:
        def editable(field: Field, raw: int) -> str:
            return text_box(
                "field",
                diagram.raw_text(field, raw),
                max(len(diagram.raw_text(field, field.max)), 3),
                field.name,
                name=field.name,
            )

        value = self.result
        reading = f", read as {escape(self._reading)}" * bool(self._reading)
        self.main = (
            f'<p class="fv-dim" style="overflow-wrap:anywhere">{look.code(diagram.title(value))}{reading}</p>'
            + values.sentence(value)
            + diagram.bits_only(value, clickable=True)
            + look.findings(self._findings)
            + values.picture(value)
            + values.legend(value, editable)
            + values.provenance(value.layout)
            + toolbar(look.button("Save SVG", "save_svg"), copy_button("Copy Markdown", value.markdown()))
        )

    def _bounds(self) -> str:
        try:
            bounds = in_bounds(self.result, number_in(self._offset)[0])
            answer = f"{({True: 'In bounds', False: 'Out of bounds', None: 'Unknown'})[bounds.inside]}: {bounds.rule}"
        except FlyvizError as error:
            answer = str(error)
        return toolbar(
            labelled("4 bytes at offset", text_box("offset", self._offset, 12, "offset")),
            f"<span>{escape(answer)}</span>",
        )

    def _draw_detail(self) -> None:
        value, copy = self.result, ""
        if value is None:
            return
        try:
            ported = port(value, self._port_to, self._language)
            body, copy = values.port_body(ported), copy_button("Copy code", ported.code())
        except FlyvizError as error:
            body = look.message("note", look.prose(str(error)))
        pickers = (
            labelled("The same meaning on", target_picker("port_to", self._port_to)),
            labelled("In", select("language", {"": _LANGUAGES}, self._language)),
        )
        every = catalogue.compare(value.encoding, value.bits, value.mode)
        self.detail = (
            (self._bounds() if value.encoding == "buffer_rsrc" else "")
            + toolbar(*pickers, copy)
            + body
            + look.folded("The same number on every generation", values.generations(every, len(every.rows) > 1), True)
        )

    def _draw_extras(self) -> None:
        table = catalogue_view.availability_buttons() if self._with_table else ""
        self.extras = toolbar(look.button("Encodings by architecture", "table", self._with_table)) + table
