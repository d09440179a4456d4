"""The Explorer: type a snippet, and see each stage follow on several GPUs."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.analysis.report import Report
from flyviz.bits import Value
from flyviz.files.failures import absolute
from flyviz.files.reading import named_file, read_text
from flyviz.findings import FlyvizError, LoweringError, unknown_name
from flyviz.lowering.client import lower_many
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.table import STAGES, front_end_of
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.scanners.scanning import scan
from flyviz.syntax.languages import SUFFIXES, of_file
from flyviz.syntax.text import plain
from flyviz.syntax.values import decode
from flyviz.targets import targets
from flyviz.views import look, lowerings, reports, values
from flyviz.widgets import controls, recipes
from flyviz.widgets.base import Page, Setting, Widget
from flyviz.widgets.controls import toolbar
from flyviz.widgets.inspector.widget import Inspector
from flyviz.widgets.timeline.page import lab_button
from flyviz.widgets.timeline.widget import Timeline, lab_for

_FIRST = next(iter(EXAMPLES.values()))
_NAMES = {"mlir": "MLIR", "llvm": "LLVM IR", "flydsl": "FlyDSL"}
_STILL_LINES = 600  # over all panes


class Card(NamedTuple):
    """The number that was clicked, with its line if it is in the ISA."""

    encoding: str
    bits: str
    arch: str
    mode: str | None = None
    line: int | None = None

    @property
    def value(self) -> Value:
        return decode(self.encoding, self.bits, self.arch, self.mode)


@dataclass(frozen=True)
class ExplorerState:
    source: str
    archs: tuple[str, ...]
    stages: tuple[str, ...]
    language: str | None
    arguments: Mapping[str, Any]
    folder: Path | None  # where a FlyDSL snippet's imports are
    card: Card | None = None
    follower: Widget[Any, Any] | None = None

    @property
    def text(self) -> str:
        """The source, in a form that cannot pass for the name of a file or an example."""
        is_a_name = self.source in EXAMPLES or named_file(self.source, SUFFIXES)
        return f"{self.source}\n" if is_a_name else self.source


@lru_cache(maxsize=4)
def _language(source: str, asked: str | None) -> str:
    try:
        return front_end_of(plain(source), asked).language
    except FlyvizError:
        return "mlir"


def _source_text(given: object) -> str:
    if not isinstance(given, str):
        raise FlyvizError(f"source is the snippet's text, not {type(given).__name__}.")
    return given


def _arch_names(given: Any) -> tuple[str, ...]:
    return tuple(gpu.name for gpu in targets(given))


def _stage_names(given: str | Iterable[str]) -> tuple[str, ...]:
    names = set(given.replace(",", " ").split() if isinstance(given, str) else given)
    if unknown := names - STAGES.keys():
        raise unknown_name("stage", min(unknown), STAGES)
    return tuple(stage for stage in STAGES if stage in names)


class Lowered:
    """A result, and its panes, which are drawn again only for other stages."""

    def __init__(self, results: Lowerings) -> None:
        self.results = results
        self.panes = lru_cache(maxsize=1)(self._panes)

    def _panes(self, stages: Sequence[str]) -> str:
        return lowerings.side_by_side(self.results, stages, lowerings.Extent(lazy=True))

    def report(self, arch: str) -> Report | None:
        lowering = self.results.get(arch)
        return lowering.report if isinstance(lowering, Lowering) else None


class Explorer(Widget[ExplorerState, Lowered]):
    """`result` maps each target to its Lowering or its LoweringError. Setting an attribute lowers at once."""

    _is_slow = True

    source = Setting(_source_text)
    archs = Setting(_arch_names)
    stages = Setting(_stage_names)
    language = Setting()
    arguments = Setting(dict)

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        archs: str | Iterable[str] | None = None,
        *,
        arch: str | None = None,
        language: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        stages: str | Iterable[str] = lowerings.DEFAULT_STAGES,
        folder: str | os.PathLike[str] | None = None,
        card: Sequence[Any] | None = None,
        follower: Widget[Any, Any] | None = None,
        **traits: Any,
    ) -> None:
        archs = archs or arch
        if path := named_file(source, SUFFIXES):
            text, folder = read_text(path), folder or path.parent
            language = language or (of_file(path) if of_file(path) != _language(text, None) else None)
        elif source is None or source in EXAMPLES:
            example = EXAMPLES.get(str(source), _FIRST)
            text, archs = example.source, archs or example.archs
        else:
            text = _source_text(source)
        self._approved = text  # the one Python source that the user has asked to run
        state = ExplorerState(
            text,
            _arch_names(archs or "gfx942"),
            _stage_names(stages),
            language,
            dict(arguments or {}),
            absolute(Path(folder)) if folder else None,
            Card(*card) if card else None,
            follower,
        )
        super().__init__(state, **traits)

    def _request(self, state: ExplorerState) -> object:
        return state.source, state.archs, state.language, state.arguments, state.folder

    def _may_compute(self, state: ExplorerState) -> bool:
        return state.source == self._approved or _language(state.source, state.language) != "flydsl"

    def _compute(self, state: ExplorerState, cancel: threading.Event) -> Lowered:
        results = lower_many(
            state.text,
            state.archs,
            language=state.language,
            arguments=state.arguments,
            folder=state.folder,
            cancel=cancel,
        )
        errors = [result for result in results.values() if isinstance(result, LoweringError)]
        if len(errors) == len(results):
            raise LoweringError(" ".join(dict.fromkeys(map(lowerings.error_text, errors))), _first_line(errors))
        lowered = Lowered(results)
        lowered.panes(state.stages)
        return lowered

    def _attributes(self, state: ExplorerState) -> Mapping[str, Any]:
        return {
            "result": self._outcome.results if self._outcome else None,
            "source": state.source,
            "archs": list(state.archs),
            "stages": list(state.stages),
            "language": state.language,
            "arguments": dict(state.arguments),
            "follower": state.follower,
        }

    def _error_line(self) -> int | None:
        if self._is_stale:
            return _first_line([self._failure])
        return _first_line(self._outcome.results.values() if self._outcome else ())

    def _page(self, state: ExplorerState) -> Page:
        language = _language(state.source, state.language)
        examples = {"": {"": "Choose…", **controls.choices(EXAMPLES)}}
        chips = (look.button(f"{arch} ✕", "drop_arch", True, arch=arch) for arch in state.archs)
        top = toolbar(
            controls.picker("example", "Example", examples, None),
            controls.target_picker("add_arch", "Targets", None, "Add…"),
            *chips,
        )
        box = controls.editor(
            "typed",
            "Snippet. Escape leaves the editor.",
            state.source,
            language,
            error_line=self._error_line(),
            is_program=True,
        )
        stages = (look.button(each.title, "stage", name in state.stages, stage=name) for name, each in STAGES.items())
        waiting = "" if self._may_compute(state) else ": <b>press Shift-Enter to run</b>"
        status = f'<span class="fv-dim">{_NAMES[language]}{waiting}<span class="fv-working">: lowering…</span></span>'
        editor = box + toolbar(*stages, look.button("Run", "run"), status)
        panes = self._outcome.panes(state.stages) if self._outcome else ""
        return Page(top, editor, panes, self._card(state.card), self._timeline_note(state))

    def _timeline_note(self, state: ExplorerState, is_live: bool = True) -> str:
        """A Timeline outlives the code that it was opened on, since there may be work in what it has opened."""
        if not (isinstance(state.follower, Timeline) and self._outcome):
            return ""
        shown = state.follower.original
        current = self._outcome.report(shown.arch)
        if current and current.listing.text == shown.listing.text:
            return ""
        button = look.button("Update it", "update_timeline", arch=shown.arch) if current and is_live else ""
        edits = " Updating it drops its edits, which Undo brings back." if button and state.follower.edits else ""
        return look.message("note", f"The Timeline below is that of earlier code.{edits} {button}")

    def _card(self, card: Card | None) -> str:
        if card is None:
            return ""
        buttons, body = [look.button("Open in the Inspector", "inspect")], values.card(card.value)
        report = self._outcome.report(card.arch) if self._outcome and card.line else None
        if report and (wait := report.wait_at(card.line or 0)):
            body = reports.at_line(report, wait.line)
            buttons += look.button("Open the Timeline", "timeline"), lab_button(report, wait.line)
        bar = toolbar(*buttons, '<span class="fv-gap"></span>', look.button("Close", "close"))
        return (
            f'<div class="fv-card fv-floating" role="dialog" aria-label="{escape(card.encoding)}" data-dismiss="close">'
            f"{bar}<div>{body}</div></div>"
        )

    def _still(self, state: ExplorerState) -> str:
        typed = f"<pre>{escape(state.source)}</pre>"
        if self._outcome is None:
            return typed
        results = self._outcome.results
        lines = _STILL_LINES // max(len(results) * len(state.stages), 1)
        panes = lowerings.side_by_side(results, state.stages, lowerings.Extent(lines))
        return typed + panes + self._timeline_note(state, is_live=False)

    def _recipe(self, state: ExplorerState) -> recipes.Code:
        imports = _language(state.source, state.language) == "flydsl"
        return recipes.call(
            "Explorer",
            state.text,
            state.archs,
            language=state.language,
            arguments=state.arguments or None,
            stages=None if state.stages == lowerings.DEFAULT_STAGES else state.stages,
            folder=state.folder if imports else None,
            card=state.card,
            follower=state.follower and state.follower._recipe(state.follower.state),
        )

    def on_typed(self, state: ExplorerState, value: str) -> ExplorerState:
        return _for_new_code(state, source=value)

    def on_source(self, state: ExplorerState, value: str) -> ExplorerState:
        self._approved = value
        return _for_new_code(state, source=value)

    def on_run(self, state: ExplorerState) -> ExplorerState:
        self._approved = state.source
        self._ask_again()  # what it imports may have changed
        return _for_new_code(state)

    def on_example(self, state: ExplorerState, value: str) -> ExplorerState:
        example = EXAMPLES[value]
        self._approved = example.source
        return _for_new_code(state, source=example.source, archs=example.archs, language=None, arguments={})

    def on_archs(self, state: ExplorerState, value: tuple[str, ...]) -> ExplorerState:
        return _for_new_code(state, archs=value)

    def on_add_arch(self, state: ExplorerState, value: str) -> ExplorerState:
        return _for_new_code(state, archs=_arch_names([*state.archs, value]))

    def on_drop_arch(self, state: ExplorerState, arch: str) -> ExplorerState:
        if state.archs == (arch,):
            raise FlyvizError("One target must stay: add another before you remove this one.")
        return _for_new_code(state, archs=tuple(name for name in state.archs if name != arch))

    def on_language(self, state: ExplorerState, value: str | None) -> ExplorerState:
        return _for_new_code(state, language=value)

    def on_arguments(self, state: ExplorerState, value: Mapping[str, Any]) -> ExplorerState:
        return _for_new_code(state, arguments=value)

    def on_stages(self, state: ExplorerState, value: tuple[str, ...]) -> ExplorerState:
        return replace(state, stages=value)

    def on_stage(self, state: ExplorerState, stage: str) -> ExplorerState:
        return replace(state, stages=_stage_names(set(state.stages) ^ {stage}))

    def on_caret(self, state: ExplorerState, line: int, column: int) -> ExplorerState | None:
        """A click in the editor, which opens the number under it."""
        for use in scan(state.text, state.archs[0], language=_language(state.source, state.language)):
            if use.value is not None and use.line == line and 0 <= column - use.column <= len(use.text):
                return replace(state, card=Card(use.encoding, use.value.hex, use.value.arch, use.value.mode))
        return replace(state, card=None) if state.card else None

    def on_bits(
        self,
        state: ExplorerState,
        encoding: str,
        bits: str,
        arch: str,
        mode: str | None = None,
        line: str | None = None,
    ) -> ExplorerState:
        return replace(state, card=Card(encoding, bits, arch, mode, int(line) if line else None))

    def on_close(self, state: ExplorerState) -> ExplorerState:
        return replace(state, card=None)

    def on_inspect(self, state: ExplorerState) -> ExplorerState:
        return replace(state, card=None, follower=Inspector(state.card.value)) if state.card else state

    def on_timeline(self, state: ExplorerState) -> ExplorerState:
        return self._with_timeline(state, state.card.arch, state.card.line) if state.card else state

    def on_update_timeline(self, state: ExplorerState, arch: str) -> ExplorerState:
        return self._with_timeline(state, arch, None)

    def _with_timeline(self, state: ExplorerState, arch: str, line: int | None) -> ExplorerState:
        """It takes over whatever the last Timeline had opened."""
        report = self._outcome.report(arch) if self._outcome else None
        if report is None:
            return state
        below = state.follower.follower if isinstance(state.follower, Timeline) else None
        return replace(state, card=None, follower=Timeline(report, line=line, follower=below))

    def on_measure(self, state: ExplorerState, arch: str) -> ExplorerState:
        return replace(state, card=None, follower=lab_for(arch))

    def on_close_follower(self, state: ExplorerState) -> ExplorerState:
        return replace(state, follower=None)


def _first_line(results: Iterable[object]) -> int | None:
    return next((result.line for result in results if isinstance(result, LoweringError) and result.line), None)


def _for_new_code(state: ExplorerState, **changes: Any) -> ExplorerState:
    """Closes the card, whose number is about to go."""
    return replace(state, card=None, **changes)
