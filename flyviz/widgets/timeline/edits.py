"""What each editing control makes of the state."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from flyviz.analysis.editing.changes import Change, Insert, Move, Position, Replace, Side, followed_by
from flyviz.analysis.editing.comparison import Version
from flyviz.analysis.editing.dependences import only_waits
from flyviz.analysis.editing.moving import DOWN, UP, Mover, Outcome, Plan
from flyviz.analysis.editing.workbench import Changes
from flyviz.analysis.report import Report
from flyviz.encodings.catalogue import build
from flyviz.encodings.counters import capacity
from flyviz.findings import Edit, FlyvizError, lines_in_words
from flyviz.isa.instruction import Instruction
from flyviz.syntax.spelling import spell
from flyviz.widgets.history import Refusal
from flyviz.widgets.timeline.state import Note, TimelineState

_WHAT_IS_NEW = -1  # in place of the name of a line to select


def counters_of(instruction: Instruction, report: Report) -> list[str]:
    """Those whose counts can be typed: all that its encoding has, but for an expcnt that it does not wait on."""
    if instruction.limits is None or instruction.value is None:
        return []
    named = (field.name for field in instruction.value.layout.fields if field.name in report.capacities)
    return [counter for counter in dict.fromkeys(named) if counter != "expcnt" or counter in instruction.limits]


class Editor:
    """`shown` is the report on the page. Its places are those of the draft, even where its lines are not."""

    def __init__(self, state: TimelineState, shown: Report) -> None:
        self._state, self._shown = state, shown
        self._version = Version(state.bench.draft(state.edits), shown) if state.edits else self._unchanged()
        self._place = shown.index_at(state.line)
        self._instruction = shown.listing.instructions[self._place]
        self._name = self._version.name_of(self._place)

    def _unchanged(self) -> Version:
        return self._state.bench.version((), None)

    def _name_at(self, line: int) -> int:
        return self._version.name_of(self._shown.index_at(line))

    def applied(self, changes: Iterable[Change], selected: int | None = None) -> TimelineState:
        return self.with_edits(reduce(followed_by, changes, self._state.edits), selected)

    def with_edits(self, edits: Changes, selected: int | None = None) -> TimelineState:
        """The selection follows its instruction, unless it is told the name of another."""
        state, bench = replace(self._state, note=None, refused=None), self._state.bench
        draft, name = bench.draft(edits), selected or self._name
        if selected == _WHAT_IS_NEW:
            name = draft.newest or self._name
        if draft.text == bench.draft(()).text:
            is_original = name in bench.draft(()).line_of
            return replace(state, edits=(), line=name if is_original else state.line)
        bench.check(edits, state.request_or_none)
        return replace(state, edits=edits, line=draft.line_of.get(name, state.line))

    def _move(self, plan: Plan) -> Move:
        names = dict.fromkeys(map(self._version.name_of, plan.places))
        return Move(tuple(names), Position(plan.side, self._version.name_of(plan.anchor)))

    def _moved(self, outcome: Outcome, bare: Plan | None, direction: int) -> TimelineState:
        anyway = self._move(bare) if bare else None
        further = "higher" if direction == UP else "lower"
        if outcome.plan is None:
            words = f"It can go no {further} and compute the same: {outcome.obstacle.said(self._shown_line)}."
            return replace(self._state, note=Note(words, anyway))
        move = self._move(outcome.plan)
        state = self.applied([move])
        line_of = state.bench.draft(state.edits).line_of if state.edits else {}

        def line_now(place: int) -> int:
            name = self._version.name_of(place)
            return line_of.get(name, name)

        sentences = []
        if along := [line_of.get(name, name) for name in move.lines if name != self._name]:
            sentences.append(f"Moved with it, to compute the same: {lines_in_words(along)}.")
        if outcome.obstacle.words:
            sentences.append(f"It stops here: {outcome.obstacle.said(line_now)}.")
        return replace(state, note=Note(" ".join(sentences), anyway if outcome.obstacle.words else None))

    def _shown_line(self, place: int) -> int:
        return self._shown.listing.lines[place]

    def stepped(self, direction: int) -> TimelineState:
        mover = Mover(self._shown, self._place, direction)
        outcome = mover.step()
        return self._moved(outcome, None if outcome.plan else mover.unchecked(), direction)

    def moved_furthest(self, direction: int) -> TimelineState:
        return self._moved(Mover(self._shown, self._place, direction).furthest(), None, direction)

    def dropped(self, side: Side, line: int) -> TimelineState:
        onto = self._shown.index_at(line)
        if onto == self._place:
            return self._state
        direction = UP if onto < self._place else DOWN
        mover = Mover(self._shown, self._place, direction)
        bare = mover.unchecked(onto)._replace(side=side)
        is_past_it = (side == "before") == (direction == UP)
        target = onto if is_past_it else onto - direction
        if only_waits(self._instruction):
            return self.applied([self._move(bare)])
        return self._state if target == self._place else self._moved(mover.towards(target), bare, direction)

    def with_count(self, counter: str, text: str) -> TimelineState:
        """No text, or the counter's maximum, is no wait on it."""
        wait, gpu = self._instruction, self._shown.listing.gpu
        if wait.value is None or counter not in counters_of(wait, self._shown):
            raise FlyvizError(f"Line {self._state.line} is not a wait with a count for {counter[:20]}.")
        most = capacity(gpu, counter)
        limits = {**(wait.limits or {}), counter: most}
        if text.strip():
            if not (re.fullmatch(r"\s*[0-9]{1,4}\s*", text) and int(text) <= most):
                return self._refusing(counter, text, f"{counter} is a whole number from 0 to {most}.")
            limits[counter] = int(text)
        limits = {name: count for name, count in limits.items() if count < capacity(gpu, name)}
        if not limits:
            return self._refusing(counter, text, "That waits for nothing: type a count, or delete the wait.")
        if limits == wait.limits:
            return replace(self._state, refused=None)
        return self.applied([Replace(self._name, (spell(build(wait.value.encoding, gpu, limits)),))])

    def _refusing(self, counter: str, text: str, why: str) -> TimelineState:
        return replace(self._state, refused=Refusal(why, text, counter))

    def counted_on(self, by: int) -> TimelineState:
        """On the first counter that it waits for."""
        if not self._instruction.limits:
            raise FlyvizError(f"Line {self._state.line} is not a wait, so it has no count to change.")
        counter, count = next(iter(self._instruction.limits.items()))
        return self.with_count(counter, str(min(max(count + by, 0), self._shown.capacities[counter] - 1)))

    def deleted(self) -> TimelineState:
        if not only_waits(self._instruction):
            raise FlyvizError("Only a wait, a barrier or a nop can be deleted: the kernel needs what the rest compute.")
        return self.applied([Replace(self._name, ())], self._neighbour(self._place))

    def _neighbour(self, place: int) -> int:
        is_last = place + 1 == len(self._shown.listing.lines)
        return self._version.name_of(place - 1 if is_last else place + 1)

    def inserted(self, code: tuple[str, ...]) -> TimelineState:
        return self.applied([Insert(code, Position("before", self._name))], _WHAT_IS_NEW)

    def mended(self, edits: Iterable[Edit]) -> TimelineState:
        changes: list[Change] = []
        selected = self._name
        for edit in dict.fromkeys(edits):
            name = self._name_at(edit.line)
            if edit.replaces:
                changes.append(Replace(name, edit.code))
                selected = name if edit.code else self._neighbour(self._shown.index_at(edit.line))
            else:
                changes.append(Insert(edit.code, Position("before", name)))
                selected = _WHAT_IS_NEW
        return self.applied(changes, selected)
