"""A kernel's text with changes made to it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

from flyviz.analysis.editing.changes import Change, Insert, Move, Position, Replace
from flyviz.analysis.editing.reassembly import Row
from flyviz.findings import FlyvizError
from flyviz.isa.opcodes import is_mnemonic
from flyviz.isa.statements import statement


class Draft:
    """Lines have names, which are their numbers in the original, and numbers, which are those of `text`."""

    def __init__(self, original: Sequence[Row], changes: Iterable[Change] = ()) -> None:
        self.rows = list(original)
        self.moved: set[int] = set()
        self.inserted: set[int] = set()
        self.replaced: dict[int, str] = {}  # with what it said before
        self.deleted: dict[int, str] = {}
        self.newest: int | None = None  # the first line that the last change made
        self._new_names = count(max(row.name or 0 for row in original) + 1)
        for change in changes:
            if isinstance(change, Move):
                self._move(change)
            elif isinstance(change, Insert):
                self._insert(change)
            else:
                self._replace(change)

    @cached_property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows)

    @cached_property
    def line_of(self) -> dict[int, int]:
        """By name."""
        return {row.name: line for line, row in enumerate(self.rows, 1) if row.name}

    def name_at(self, line: int) -> int:
        return (self.rows[line - 1].name or 0) if 0 < line <= len(self.rows) else 0

    def _index(self, name: int) -> int:
        for index, row in enumerate(self.rows):
            if row.name == name:
                if row.text.count("/*") != row.text.count("*/"):
                    raise FlyvizError(f"Line {index + 1} is part of a longer /* comment */, so it cannot be edited.")
                return index
        raise FlyvizError(f"An edit names line {name}, which this code does not have.")

    def _gap(self, position: Position) -> int:
        index = self._index(position.line)
        if position.side == "before":
            return index
        if statement(self.rows[index].text).mnemonic.startswith("."):
            raise FlyvizError(f"Line {index + 1} is a directive, so nothing can be put straight after it.")
        return index + 1

    def _whole_line(self, name: int) -> int:
        index = self._index(name)
        mnemonic = statement(self.rows[index].text).mnemonic
        if mnemonic.startswith("."):
            raise FlyvizError(
                f"Line {index + 1} is a `{mnemonic[:20]}` directive, whose instructions have no lines of their own. "
                "Write them out to edit them."
            )
        return index

    def _new_rows(self, code: Iterable[str], like: Row) -> list[Row]:
        indent = like.text[: len(like.text) - len(like.text.lstrip())]
        rows = [Row(next(self._new_names), indent + instruction) for instruction in code]
        self.inserted.update(row.name for row in rows if row.name)
        return rows

    def _move(self, move: Move) -> None:
        if move.to.line in move.lines:
            raise FlyvizError(f"Line {move.to.line} cannot be moved {move.to.side} itself.")
        indices = [self._whole_line(name) for name in dict.fromkeys(move.lines)]
        rows = [self.rows[index] for index in indices]
        for index in sorted(indices, reverse=True):
            del self.rows[index]
        gap = self._gap(move.to)
        self.rows[gap:gap] = rows
        self.moved.update(move.lines)

    def _insert(self, insert: Insert) -> None:
        gap = self._gap(insert.at)
        rows = self._new_rows(insert.code, like=self.rows[self._index(insert.at.line)])
        self.rows[gap:gap] = rows
        self.newest = rows[0].name if rows else None

    def _replace(self, change: Replace) -> None:
        """The line's comment stays, even where its instruction goes."""
        index = self._whole_line(change.line)
        row = self.rows[index]
        written = statement(row.text)
        if not is_mnemonic(written.mnemonic):
            raise FlyvizError(f"Line {index + 1} is no instruction of its own. If it uses a macro, change the macro.")
        indent, old, comment = (
            row.text[: written.column],
            row.text[written.column : written.end],
            row.text[written.end :],
        )
        if change.code:
            first, *others = change.code
            self.rows[index : index + 1] = [Row(row.name, indent + first + comment), *self._new_rows(others, like=row)]
            self.replaced.setdefault(change.line, old)
        else:
            self.rows[index : index + 1] = [Row(None, indent + comment.lstrip())] if comment.strip() else []
            if change.line not in self.inserted:
                self.deleted[change.line] = self.replaced.get(change.line, old)
