"""One change to a kernel's text, and its spelling, such as 'move 412 before 380'.

A line is named by its number in the original, wherever it has gone since. Inserted lines take the numbers after the
original's last, in turn.
"""

import re
from typing import Literal, NamedTuple

from flyviz.findings import FlyvizError

Side = Literal["before", "after"]
_LINE = r"\d{1,9}"
_JOINER = " / "


class Position(NamedTuple):
    """Right beside a line, so that no label comes between."""

    side: Side
    line: int

    def __str__(self) -> str:
        return f"{self.side} {self.line}"


class Move(NamedTuple):
    lines: tuple[int, ...]  # in the order that they take
    to: Position

    def __str__(self) -> str:
        return f"move {' '.join(map(str, self.lines))} {self.to}"


class Insert(NamedTuple):
    code: tuple[str, ...]
    at: Position

    def __str__(self) -> str:
        return f"insert {_JOINER.join(self.code)} {self.at}"


class Replace(NamedTuple):
    line: int
    code: tuple[str, ...]  # none, to delete it

    def __str__(self) -> str:
        return f"replace {self.line} with {_JOINER.join(self.code)}" if self.code else f"delete {self.line}"


Change = Move | Insert | Replace


def _position(side: str, line: str) -> Position:
    return Position("before" if side == "before" else "after", int(line))


def parse_change(text: object) -> Change:
    words = text.strip() if isinstance(text, str) else ""
    if match := re.fullmatch(rf"move((?: {_LINE})+) (before|after) ({_LINE})", words):
        return Move(tuple(map(int, match[1].split())), _position(match[2], match[3]))
    if match := re.fullmatch(rf"insert (.+) (before|after) ({_LINE})", words):
        return Insert(tuple(match[1].split(_JOINER)), _position(match[2], match[3]))
    if match := re.fullmatch(rf"replace ({_LINE}) with (.+)", words):
        return Replace(int(match[1]), tuple(match[2].split(_JOINER)))
    if match := re.fullmatch(rf"delete ({_LINE})", words):
        return Replace(int(match[1]), ())
    raise FlyvizError(
        f"{text!r:.80} is not an edit. These are: 'move 40 before 12', 'insert s_barrier after 7', "
        "'replace 9 with s_waitcnt vmcnt(2)' and 'delete 9'."
    )


def followed_by(changes: tuple[Change, ...], change: Change) -> tuple[Change, ...]:
    """Ten steps of one instruction are one move, and ten counts tried on one wait are one replacement."""
    last = changes[-1] if changes else None
    if isinstance(last, Move) and isinstance(change, Move) and set(last.lines) <= set(change.lines):
        return (*changes[:-1], change)
    if isinstance(last, Replace) and isinstance(change, Replace) and last.line == change.line and len(last.code) == 1:
        return (*changes[:-1], change)
    return (*changes, change)
