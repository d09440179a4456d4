"""The Explorer's loop: when it may compile, what it follows on disk, and its Python."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from flyviz.files.reading import named_file
from flyviz.findings import FlyvizError, LoweringError
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.table import SUFFIXES
from flyviz.views.lowerings import error_text
from flyviz.widgets import recipes
from flyviz.widgets.base import Page, Setting, Widget
from flyviz.widgets.explorer import opening, options, page
from flyviz.widgets.explorer.builds import Builds
from flyviz.widgets.explorer.edits import Edits, rebuilt
from flyviz.widgets.explorer.following import FollowedFile, Watcher
from flyviz.widgets.explorer.result import Lowered
from flyviz.widgets.explorer.state import Card, ExplorerState, Pin, arch_names, source_text, stage_names
from flyviz.widgets.timeline.widget import Timeline


class Explorer(Edits, Widget[ExplorerState, Lowered]):
    """`result` maps each target to its Lowering or its LoweringError. Setting an attribute lowers at once."""

    _is_slow = True

    source = Setting(source_text)
    archs = Setting(arch_names)
    stages = Setting(stage_names)
    language = Setting()
    call = Setting(options.call_text)
    arguments = Setting(options.arguments_given)
    flags = Setting(options.flags_text)

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        archs: str | Iterable[str] | None = None,
        *,
        arch: str | None = None,
        language: str | None = None,
        call: str | None = None,
        arguments: str | Mapping[str, Any] | None = None,
        flags: str | Iterable[str] = (),
        stages: str | Iterable[str] | None = None,
        path: opening.Place = None,
        folder: opening.Place = None,
        run: bool = True,
        pinned: Mapping[str, Any] | None = None,
        card: Sequence[Any] | None = None,
        follower: Widget[Any, Any] | None = None,
        **traits: Any,
    ) -> None:
        source = next(iter(EXAMPLES)) if source is None else source
        build = opening.build_of(source, language, call, arguments, flags, path, folder)
        example = EXAMPLES.get(str(source))
        state = ExplorerState(
            build,
            arch_names(archs or arch or (example.archs if example else "gfx942")),
            stage_names(stages),
            opening.pin_of(pinned) if pinned else None,
            Card(*card) if card else None,
            follower,
        )
        self._approved = build if run else None  # the one build whose code the user has asked to run
        self._builds = Builds()
        self._edition = 0  # of the files that builds have imported
        self._watcher = Watcher(self._files_changed)
        self._watcher.add([build.path] if build.path else [])
        self._file = FollowedFile(build.path)
        super().__init__(state, **traits)
        self._watcher.start()

    def close(self) -> None:
        if watcher := getattr(self, "_watcher", None):  # one whose arguments were refused is closed too
            watcher.close()
        super().close()

    def _request(self, state: ExplorerState) -> object:
        return state.build, state.archs, state.pinned, self._edition

    def _may_compute(self, state: ExplorerState) -> bool:
        build = state.build
        return not build.front_end.runs_code or build == self._approved or self._builds.has(build, state.archs)

    def _compute(self, state: ExplorerState, cancel: threading.Event) -> Lowered:
        lowered = Lowered(state.build, self._builds.get(state.build, state.archs, cancel), state.pinned)
        if not lowered.good:
            errors = [result for result in lowered.results.values() if isinstance(result, LoweringError)]
            raise LoweringError(" ".join(dict.fromkeys(map(error_text, errors))), _first_line(errors))
        self._watcher.add(Path(file) for lowering in lowered.good for file in lowering.files)
        lowered.html(state)  # here, and not while the lock is held
        return lowered

    def _attributes(self, state: ExplorerState) -> Mapping[str, Any]:
        build, arguments = state.build, state.build.arguments
        with suppress(FlyvizError):  # half-typed ones stay text
            arguments = options.arguments_in(arguments)
        return {
            "result": self._outcome.results if self._outcome else None,
            "source": build.source,
            "archs": list(state.archs),
            "stages": list(state.shown_stages),
            "language": build.language,
            "call": build.call or None,
            "arguments": arguments,
            "flags": build.flags,
            "follower": state.follower,
        }

    def _page(self, state: ExplorerState) -> Page:
        build, lowered = state.build, self._outcome
        is_current = lowered is not None and not self._is_stale
        error_line = _first_line(lowered.results.values() if lowered and is_current else [self._failure])
        can_load = bool(build.path) and self._file.text not in (None, build.source)
        editor = (
            page.source_bar(build, not self._may_compute(state), self._file.relation_to(build.source), can_load),
            page.editor(build, error_line, lowered.marks_in(build.source) if lowered else {}),
            page.options(build),
            page.stage_bar(state, can_pin=is_current),
        )
        main = lowered.html(state) if lowered else '<div class="fv-result"></div>'
        card, note = page.card(state.card, lowered), page.timeline_note(state, lowered)
        return Page(page.top(state), "".join(editor), main, card, note)

    def _still(self, state: ExplorerState) -> str:
        result = self._outcome.still(state) if self._outcome else ""
        return page.typed(state.build) + result + page.timeline_note(state, self._outcome, is_live=False)

    def _recipe(self, state: ExplorerState) -> recipes.Code:
        """It names the file while the text is the file's, and otherwise holds the text."""
        build, keywords = state.build, opening.keywords_of(state.build)
        is_the_file = build.path and build.source == self._file.text and named_file(str(build.path), SUFFIXES)
        return recipes.call(
            "Explorer",
            keywords.pop("path") if is_the_file else build.text,
            state.archs,
            **keywords,
            stages=state.stages,
            run=None if self._may_compute(state) else False,
            pinned=state.pinned and opening.pin_keywords(state.pinned),
            card=state.card,
            follower=state.follower and state.follower._recipe(state.follower.state),
        )

    # What asks for code to be run.

    def on_run(self, state: ExplorerState) -> ExplorerState:
        self._approved = state.build
        self._builds.forget(state.build)  # what it imports may have changed
        self._ask_again()
        return rebuilt(state)

    def on_example(self, state: ExplorerState, value: str) -> ExplorerState:
        self._approved = build = opening.build_of(value)
        stages = state.stages if build.front_end is state.build.front_end else None
        return replace(state, card=None, build=build, archs=EXAMPLES[value].archs, stages=stages)

    def _set(self, state: ExplorerState, **changes: Any) -> ExplorerState:
        """What Python sets is asked for. An option does not run a source that is still waiting for Run."""
        after = rebuilt(state, **changes)
        if "source" in changes or self._may_compute(state):
            self._approved = after.build
        return after

    def on_source(self, state: ExplorerState, value: str) -> ExplorerState:
        return self._set(state, source=value)

    def on_language(self, state: ExplorerState, value: str | None) -> ExplorerState:
        return self._set(state, language=value)

    def on_call(self, state: ExplorerState, value: str) -> ExplorerState:
        return self._set(state, call=value)

    def on_arguments(self, state: ExplorerState, value: str | Mapping[str, Any]) -> ExplorerState:
        return self._set(state, arguments=value)

    def on_flags(self, state: ExplorerState, value: str) -> ExplorerState:
        return self._set(state, flags=value)

    # Files.

    def _files_changed(self, paths: set[Path]) -> None:
        with self._lock:
            build = self.state.build
            is_unedited = bool(build.path) and build.source == self._file.text
            if paths - {self._file.path}:
                self._approved = None
                self._builds.forget()
                self._edition += 1
            if self._file.path in paths:
                self._file.reread(is_followed=is_unedited)
            if is_unedited and self._file.text not in (None, build.source):
                undone = self._history.future  # it may hold typed text
                self._act("load", {})
                self._history.future = undone
            self._refresh()

    def on_load(self, state: ExplorerState) -> ExplorerState:
        self._file.was_passed_over = False
        return state if self._file.text is None else rebuilt(state, source=self._file.text)

    # What needs the result.

    def on_pin(self, state: ExplorerState) -> ExplorerState:
        if self._outcome is None or self._is_stale:
            raise FlyvizError("Only a build that has lowered can be pinned.")
        return replace(state, pinned=Pin(state.build, self._outcome.results))

    def pin(self) -> None:
        """Keeps this build, and shows what later ones change in it."""
        self._act("pin", {}, at_once=True)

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


def _first_line(results: Iterable[object]) -> int | None:
    return next((result.line for result in results if isinstance(result, LoweringError) and result.line), None)
