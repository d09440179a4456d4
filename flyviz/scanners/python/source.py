"""Python's syntax tree for a text or for a part of it, with each node's place."""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import Any

from flyviz.findings import FlyvizError

MAX_CHARACTERS = 4 << 20  # a tree takes some hundred times the memory of its text
STRING = (
    r"""(?:\"\"\"(?:[^\\]|\\.)*?(?:\"\"\"|\Z)|'''(?:[^\\]|\\.)*?(?:'''|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
)
LITERAL = re.compile(rf"(?P<prefix>\b[a-zA-Z]{{1,2}}|)(?P<quoted>{STRING})|#[^\n]*", re.S)  # or a comment


def between_quotes(literal: re.Match[str]) -> tuple[int, int]:
    quotes = 3 if literal["quoted"].startswith(('"""', "'''")) else 1
    start = literal.start("quoted") + quotes
    return start, max(literal.end() - quotes, start)


def _parse(text: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the parser's stack overflows as a MemoryError
        return None


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        is_in_place = not any(isinstance(node, ast.Starred) for node in call.args[:position])
        return call.args[position] if is_in_place else None
    return next((given.value for given in call.keywords if given.arg == keyword), None)


class Source:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise FlyvizError(f"The Python is over the limit of {MAX_CHARACTERS >> 20} MiB; split it.")
        self.text = text
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._columns: dict[int, list[int] | None] = {}

    def parse(self) -> list[ast.stmt] | None:
        return _parse(self.text)

    def span(self, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
        if not hasattr(node, "lineno"):  # it stands in for a line that did not parse
            return 0, 0
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    def written(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def _offset(self, line: int, byte: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        line = min(max(line, 1), len(self._starts) - 1)
        start, columns = self._starts[line - 1], self._columns_of(line)
        return start + (byte if columns is None else columns[min(byte, len(columns) - 1)])

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        column, columns = offset - self._starts[line - 1], self._columns_of(line)
        return line, column if columns is None else bisect_left(columns, column)

    def _columns_of(self, line: int) -> list[int] | None:
        if line not in self._columns:
            self._columns[line] = _columns(self.text[self._starts[line - 1] : self._starts[line]])
        return self._columns[line]

    def place(self, node: ast.expr, start: int, end: int) -> None:
        node.lineno, node.col_offset = self._position(start)
        node.end_lineno, node.end_col_offset = self._position(end)

    def parse_part(self, start: int, end: int, before: str = "", after: str = "") -> list[ast.stmt] | None:
        """Parses a part of the text, and gives its nodes the places that they have in the whole."""
        statements = _parse(before + self.text[start:end] + after)
        if statements is None:
            return None
        line, shift = self._position(start)
        first = before.count("\n") + 1
        node: Any
        for node in ast.walk(ast.Module(statements, [])):
            if hasattr(node, "lineno"):
                if node.lineno == first:
                    node.col_offset += shift
                if node.end_lineno == first:
                    node.end_col_offset += shift
                node.lineno += line - first
                node.end_lineno += line - first
        return statements


def _columns(line: str) -> list[int] | None:
    """The column of each byte, where they differ."""
    if line.isascii():
        return None
    return [column for column, letter in enumerate(line + " ") for _ in letter.encode(errors="replace")]
