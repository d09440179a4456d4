"""The Explorer: type a snippet, and see each stage follow on several GPUs."""

import os
import threading
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import traitlets

from flyviz.files.reading import decoded, read_bytes
from flyviz.findings import FlyvizError, LoweringError
from flyviz.isolation import Cancelled
from flyviz.lowering.client import language_of, lower_many
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.results import STAGES, Lowering, Lowerings
from flyviz.syntax import tokens
from flyviz.syntax.scanning import scan
from flyviz.syntax.text import plain
from flyviz.syntax.values import decode
from flyviz.targets import targets
from flyviz.views import look, lowerings, reports, values
from flyviz.waits.explaining import explain
from flyviz.widgets.base import Widget, choices, labelled, select, target_picker, toolbar
from flyviz.widgets.inspector import Inspector
from flyviz.widgets.timeline import Timeline, cost_of

_FIRST = next(iter(EXAMPLES.values()))
_NAMES = {"mlir": "MLIR", "llvm": "LLVM IR", "flydsl": "FlyDSL"}


class Explorer(Widget):
    """`result` maps each target to its Lowering or its LoweringError. Setting a trait from Python lowers at once."""

    source = traitlets.Unicode()
    archs = traitlets.List[str]()
    stages = traitlets.List[str](list(lowerings.DEFAULT_STAGES))
    language = traitlets.Unicode(None, allow_none=True)
    arguments = traitlets.Dict()
    _editor = traitlets.Dict().tag(sync=True)  # text that Python has put in the editor
    _marks = traitlets.Dict().tag(sync=True)  # how the editor colours it, and its error line

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        archs: str | Iterable[str] | None = None,
        *,
        arch: str | None = None,
        language: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        **traits: Any,
    ) -> None:
        self._folder = Path(source).resolve().parent if isinstance(source, os.PathLike) else None
        self._cancel, self._publishing = threading.Event(), threading.Lock()
        source = decoded(read_bytes(source)) if isinstance(source, os.PathLike) else source
        start = EXAMPLES.get(source or "", _FIRST)
        super().__init__(
            source=source if source and source not in EXAMPLES else start.source,
            language=language,
            arguments=dict(arguments or {}),
            **traits,
        )
        chosen = archs or arch or (start.archs if self.source == start.source else "gfx942")
        self.archs = [gpu.name for gpu in targets(chosen)]
        self._job: threading.Thread | None = None
        self._ran = self.source  # the Python that the user last chose to run
        self._editor = {"text": self.source, "version": 0}
        self.observe(self._changed, ["source", "archs", "language", "arguments", "stages"])
        self._start(self.source)
        self.wait()

    @traitlets.validate("archs")
    def _target_names(self, proposal: Any) -> list[str]:
        return [gpu.name for gpu in targets(proposal.value)]

    def _changed(self, change: Any) -> None:
        if self._quiet:
            return
        if change.name == "source":
            self._ran = self.source
            self._editor = {"text": self.source, "version": self._editor["version"] + 1}
        self._refresh()
        self.wait()

    def wait(self) -> None:
        """Blocks until the newest edit has been lowered. An interrupt cancels it."""
        try:
            if self._job:
                self._job.join()
        except KeyboardInterrupt:
            self._cancel.set()
            self._draw_controls("interrupted")
            raise

    def _language(self, text: str) -> str:
        try:
            return language_of(plain(text), self.language)
        except FlyvizError:
            return "mlir"

    def _refresh(self) -> None:
        """Lowers again, but never runs Python that is newer than the last Shift-Enter."""
        language = self._language(self.source)
        if language != "flydsl" or self.source == self._ran:
            self._start(self.source)
        else:
            self._cancel.set()
            with self.hold_sync():
                self._mark(language, None)
                self._draw_controls("press Shift-Enter to run")

    def _start(self, source: str) -> None:
        self._cancel.set()
        self._cancel = threading.Event()
        self._job = threading.Thread(target=self._lower, args=(source, self._cancel), daemon=True)
        self._job.start()

    def _lower(self, source: str, cancel: threading.Event) -> None:
        slow = threading.Timer(0.3, lambda: None if cancel.is_set() else self._draw_controls("lowering…"))
        slow.start()
        try:
            outcome: Lowerings | Exception = lower_many(
                source, self.archs, language=self.language, arguments=self.arguments, folder=self._folder, cancel=cancel
            )
        except Cancelled:
            return
        except Exception as error:
            outcome = error
        finally:
            slow.cancel()
        with self._publishing, self.reporting():
            if not cancel.is_set():
                self._draw_controls()
                self._publish(source, outcome)

    def _publish(self, source: str, outcome: Lowerings | Exception) -> None:
        if isinstance(outcome, Exception):
            raise outcome
        errors = [each for each in outcome.values() if isinstance(each, LoweringError)]
        self._mark(self._language(source), next((each.line for each in errors if each.line), None))
        if len(errors) == len(outcome):
            raise FlyvizError(" ".join(dict.fromkeys(map(lowerings.error_text, errors))))
        self.main = lowerings.side_by_side(outcome, [stage for stage in STAGES if stage in self.stages], lazy=True)
        self.detail = ""
        if isinstance(self.follower, Timeline):  # it shows the ISA that has just gone
            self.open_below(None)
        self.result, self.error = outcome, ""

    def _mark(self, language: str, error_line: int | None) -> None:
        self._marks = {"pattern": tokens.PATTERNS[language], "kinds": tokens.KINDS, "error_line": error_line}

    def _draw_controls(self, status: str = "") -> None:
        targets = (
            look.button(f"{arch} ✕" if len(self.archs) > 1 else arch, "drop_arch", True, arch=arch)
            for arch in self.archs
        )
        stages = (look.button(label, "stage", stage in self.stages, stage=stage) for stage, label in STAGES.items())
        self.controls = toolbar(
            labelled("Example", select("example", {"": {"": "Choose…"}, " ": choices(EXAMPLES)[""]}, "")),
            labelled("Targets", target_picker("add_arch", "", "Add…")),
            *targets,
        ) + toolbar(
            *stages,
            look.button("Run", "run"),
            f'<span class="fv-dim">{_NAMES[self._language(self.source)]}{status and f": {status}"}</span>',
        )

    def _from_page(self, **traits: Any) -> None:
        self._quietly(**traits)
        self._refresh()

    def on_edit(self, value: str, run: bool = False) -> None:
        self._ran = value if run else self._ran
        self._from_page(source=value)

    def on_run(self) -> None:
        self.on_edit(self.source, run=True)

    def on_example(self, value: str) -> None:
        if value:
            self._ran = EXAMPLES[value].source
            self._editor = {"text": self._ran, "version": self._editor["version"] + 1}
            self._from_page(source=self._ran, archs=list(EXAMPLES[value].archs), language=None, arguments={})

    def on_add_arch(self, value: str) -> None:
        if value:
            self._from_page(archs=[*self.archs, value])

    def on_drop_arch(self, arch: str) -> None:
        self._from_page(archs=[each for each in self.archs if each != arch])

    def on_stage(self, stage: str) -> None:
        self._from_page(stages=[each for each in STAGES if (each in self.stages) != (each == stage)])

    def on_caret(self, line: int, column: int) -> None:
        """A click in the editor, which opens the number under it."""
        for use in scan(self.source, self.archs[0], language=self._language(self.source)):
            if use.value is not None and use.line == line and 0 <= column - use.column <= len(use.text):
                return self.on_bits(use.encoding, use.value.hex, use.value.arch, use.value.mode)

    def on_bits(self, encoding: str, bits: str, arch: str, mode: str | None = None, line: str | None = None) -> None:
        value = decode(encoding, bits, arch, mode)
        buttons = [look.button("Open in the Inspector", "inspect", encoding=encoding, bits=bits, arch=arch, mode=mode)]
        body = values.card(value)
        lowering = self.result.get(arch) if line else None
        if line and isinstance(lowering, Lowering) and (wait := (report := explain(lowering)).wait_at(int(line))):
            body = reports.at_line(report, wait.line) + cost_of(report, wait)
            buttons.append(look.button("Open the Timeline", "timeline", arch=arch, line=line))
        self.detail = (
            f'<div class="fv-card" aria-label="{escape(encoding)}">'
            f"{body}{toolbar(*buttons, look.button('Close', 'close'))}</div>"
        )

    def on_close(self) -> None:
        self.detail = ""

    def on_inspect(self, encoding: str, bits: str, arch: str, mode: str | None = None) -> None:
        self.open_below(Inspector(decode(encoding, bits, arch, mode)))

    def on_timeline(self, arch: str, line: str) -> None:
        self.open_below(Timeline(self.result[arch], line=int(line)))

    on_measure = Timeline.on_measure
