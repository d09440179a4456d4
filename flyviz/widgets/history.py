"""Undo and redo, in which a run of typing in one box is one edit."""

from collections import deque
from typing import Generic, NamedTuple, TypeVar

MAX_STEPS = 200

State = TypeVar("State")


class Refusal(NamedTuple):
    """Why an edit was not made."""

    message: str
    text: str | None = None  # what was typed, where that stays in its box
    field: str = ""  # the box, where it is a field's


class Step(NamedTuple, Generic[State]):
    state: State
    refusal: Refusal | None = None


class History(Generic[State]):
    def __init__(self, state: State) -> None:
        self.now = Step(state)
        self.past: deque[Step[State]] = deque(maxlen=MAX_STEPS)
        self.future: list[Step[State]] = []
        self.typing = ""  # names the run of typing that made `now`

    def before(self, typing: str) -> State:
        """The state that an edit starts from. Each key of a run starts afresh, so 70000 never leaves 7000 behind."""
        return self.past[-1].state if self._continues(typing) else self.now.state

    def _continues(self, typing: str) -> bool:
        return bool(typing) and typing == self.typing

    def record(self, step: Step[State], typing: str = "") -> None:
        if step == self.now and not typing:
            return
        if not self._continues(typing):
            self.past.append(self.now)
        self.now, self.future, self.typing = step, [], typing

    def undo(self) -> None:
        while self.past and self.past[-1] == self.now:  # typing that came back to where it began
            self.past.pop()
            self.typing = ""
        if self.past:
            self.future.append(self.now)
            self.now, self.typing = self.past.pop(), ""

    def redo(self) -> None:
        if self.future:
            self.past.append(self.now)
            self.now, self.typing = self.future.pop(), ""
