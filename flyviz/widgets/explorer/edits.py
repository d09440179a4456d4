"""The actions that need nothing but the state."""

from dataclasses import replace
from typing import Any

from flyviz.findings import FlyvizError
from flyviz.scanners.scanning import scan
from flyviz.widgets.explorer.state import Card, ExplorerState, arch_names, stage_names
from flyviz.widgets.inspector.widget import Inspector
from flyviz.widgets.timeline.widget import lab_for


def rebuilt(state: ExplorerState, **changes: Any) -> ExplorerState:
    """With another build. It closes the card, whose number is about to go."""
    return replace(state, card=None, build=state.build._replace(**changes))


class Edits:
    def on_typed(self, state: ExplorerState, value: str) -> ExplorerState:
        return rebuilt(state, source=value)

    def on_option(self, state: ExplorerState, name: str, value: str) -> ExplorerState:
        return rebuilt(state, **{name: value})

    def on_offer(self, state: ExplorerState, value: str) -> ExplorerState:
        return rebuilt(state, call=value)

    def on_archs(self, state: ExplorerState, value: tuple[str, ...]) -> ExplorerState:
        return replace(state, card=None, archs=value)

    def on_add_arch(self, state: ExplorerState, value: str) -> ExplorerState:
        return self.on_archs(state, arch_names([*state.archs, value]))

    def on_drop_arch(self, state: ExplorerState, arch: str) -> ExplorerState:
        if state.archs == (arch,):
            raise FlyvizError("One target must stay: add another before you remove this one.")
        return self.on_archs(state, tuple(name for name in state.archs if name != arch))

    def on_stages(self, state: ExplorerState, value: tuple[str, ...] | None) -> ExplorerState:
        return replace(state, stages=value)

    def on_stage(self, state: ExplorerState, stage: str) -> ExplorerState:
        return replace(state, stages=stage_names(set(state.shown_stages) ^ {stage}))

    def on_unpin(self, state: ExplorerState) -> ExplorerState:
        return replace(state, pinned=None)

    def on_caret(self, state: ExplorerState, line: int, column: int) -> ExplorerState | None:
        """A click in the editor, which opens the number under it."""
        for use in scan(state.build.text, state.archs[0], language=state.build.front_end.language):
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

    def on_measure(self, state: ExplorerState, arch: str) -> ExplorerState:
        return replace(state, card=None, follower=lab_for(arch))

    def on_close_follower(self, state: ExplorerState) -> ExplorerState:
        return replace(state, follower=None)
