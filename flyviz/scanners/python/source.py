"""Python's syntax tree for a file, or for as much of a pasted fragment as makes sense, with each node's place."""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from flyviz.findings import FlyvizError
from flyviz.scanners.calls import arguments
from flyviz.syntax.text import blank

MAX_CHARACTERS = 4 << 20  # a tree takes some hundred times the memory of its text
STRING = (
    r"""(?:\"\"\"(?:[^\\]|\\.)*?(?:\"\"\"|\Z)|'''(?:[^\\]|\\.)*?(?:'''|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
)

_OPEN_A_SCOPE = {"def", "class", "lambda"}
_MAX_INDENTS = 100  # Python's own limit
_QUOTED = re.compile(rf"({STRING})|#[^\n]*|^\.\.\.(?= +\S)", re.S | re.M)
_BRACKET = re.compile(r"[()\[\]{}]")
_BRACKET_OR_BREAK = re.compile(r"[(\[{]|(?<!\\)\n")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+")
_CALLEE = re.compile(r"(?<![\w.])[\w.]++\(")
# What must stand before and after a clause for it to parse alone.
_CONTEXT = {
    "elif": ("if 0: pass\n", ""),
    "else": ("if 0: pass\n", ""),
    "try": ("", "\nfinally: pass"),
    "except": ("try: pass\n", ""),
    "finally": ("try: pass\n", ""),
}


class _Level(NamedTuple):
    indent: int
    body: list[ast.stmt]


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


def _anything_may_change() -> ast.stmt:
    return ast.ImportFrom(module="", names=[ast.alias(name="*")], level=0)


def _some_block(body: list[ast.stmt]) -> ast.While:
    """One whose header is lost, which may run any number of times."""
    return ast.While(test=ast.Constant(None), body=body, orelse=[])


class Source:
    """A line that does not parse is taken to rebind every name in it, and its calls are parsed one by one."""

    def __init__(self, text: str, wanted: re.Pattern[str]) -> None:
        if len(text) > MAX_CHARACTERS:
            raise FlyvizError(f"The Python is over the limit of {MAX_CHARACTERS >> 20} MiB; split it.")
        self.text, self._wanted = text, wanted
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._columns: dict[int, list[int] | None] = {}
        whole = _parse(text)
        self.body = self._pieced_together() if whole is None else whole

    def span(self, node: ast.expr) -> tuple[int, int]:
        if not hasattr(node, "lineno"):  # it stands in for a line that did not parse
            return 0, 0
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    def written(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def _offset(self, line: int, byte: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        line = min(max(line, 1), len(self._starts) - 1)
        start = self._starts[line - 1]
        if line not in self._columns:
            self._columns[line] = _columns(self.text[start : self._starts[line]])
        columns = self._columns[line]
        return start + (byte if columns is None else columns[min(byte, len(columns) - 1)])

    def _parse_at(self, start: int, end: int, before: str = "", after: str = "") -> list[ast.stmt] | None:
        """Parses a part of the text, and gives its nodes the places that they have in the whole."""
        statements = _parse(before + self.text[start:end] + after)
        if statements is None:
            return None
        line = bisect_right(self._starts, start)
        self._offset(line, 0)
        column, columns = start - self._starts[line - 1], self._columns[line]
        shift = (column if columns is None else bisect_left(columns, column)) - len(before.rpartition("\n")[2])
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

    def _pieced_together(self) -> list[ast.stmt]:
        code = _QUOTED.sub(lambda match: "~" * len(match[0]) if match[1] else blank(match), self.text)
        levels: list[_Level] = []
        opened: list[ast.stmt] | None = None  # the body of the header on the line before
        is_decorated = False
        for start, end, indent in _logical_lines(code):
            if not levels:
                levels.append(_Level(indent, []))
            elif indent <= levels[-1].indent:
                _leave(levels, indent)
            elif len(levels) > _MAX_INDENTS:
                levels[-1].body.append(_anything_may_change())
            else:
                if opened is None:
                    levels[-1].body.append(_some_block(opened := []))
                levels.append(_Level(indent, opened))
            body = levels[-1].body
            opened = self._add_line(code, start, end, body)
            if is_decorated and body and isinstance(body[-1], ast.FunctionDef):
                body[-1].decorator_list.append(ast.Constant(None))
            is_decorated = code[start] == "@"
        return levels[0].body if levels else []

    def _add_line(self, code: str, start: int, end: int, body: list[ast.stmt]) -> list[ast.stmt] | None:
        """Gives the list for the lines under it, if it is a header."""
        line = code[start:end]
        word = match[0] if (match := _NAME.match(line)) else ""
        before, after = _CONTEXT.get(word, ("", ""))
        is_header = line.endswith(":")
        statements = self._parse_at(start, end, before, " pass" + after if is_header else after)
        if not statements:
            return self._add_broken_line(code, start, end, body)
        statement: Any = statements[-1]
        if word in ("elif", "else"):
            statements = statement.orelse
            if not _joined_to_its_if(statements, body):
                body.append(statement)
            inner = statements[0].body if word == "elif" else statements
        else:
            body += statements
            if not is_header:
                return None
            clause = statement.handlers[0] if word == "except" else statement
            inner = statement.finalbody if word == "finally" else clause.body
        return inner if is_header else None

    def _add_broken_line(self, code: str, start: int, end: int, body: list[ast.stmt]) -> list[ast.stmt] | None:
        line = code[start:end]
        calls: list[ast.stmt] = []
        rest, done = [], start
        for callee in _CALLEE.finditer(code, start, end):
            if (
                callee.start() >= done
                and self._wanted.search(callee[0])
                and not code.endswith("def ", 0, callee.start())
            ):
                call_end = arguments(code, callee.end())[1]
                parsed = self._parse_at(callee.start(), call_end) if code[call_end - 1 : call_end] == ")" else None
                if parsed:
                    calls += parsed
                    rest.append(code[done : callee.start()])
                    done = call_end
        names = _NAME.findall(" ".join([*rest, code[done:end]]))
        rebinding = ast.Delete([ast.Name(name, ast.Del()) for name in names])
        if "global" in names or "nonlocal" in names:
            body += [ast.Global(names), ast.Nonlocal(names)]
        if "import" in names or line.startswith("%run") or line.count(")") > line.count("("):
            body.append(_anything_may_change())
        body.append(rebinding)
        inner: list[ast.stmt] = [rebinding, *calls]
        if not _OPEN_A_SCOPE.isdisjoint(names) or "for" in names[1:]:
            no_parameters = ast.arguments([], [], None, [], [], None, [])
            body.append(ast.AsyncFunctionDef(name="", args=no_parameters, body=inner, decorator_list=[], returns=None))
        else:
            body.append(_some_block(inner))
        return inner


def _columns(line: str) -> list[int] | None:
    """The column of each byte, where they differ."""
    if line.isascii():
        return None
    return [column for column, letter in enumerate(line + " ") for _ in letter.encode(errors="replace")]


def _logical_lines(code: str) -> Iterator[tuple[int, int, int]]:
    """Each one's start, end and indent. A bracket that never closes joins no lines."""
    closes: dict[int, int] = {}
    opened: list[int] = []
    for bracket in _BRACKET.finditer(code):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened:
            closes[opened.pop()] = bracket.end()
    start = at = 0
    while start < len(code):
        mark = _BRACKET_OR_BREAK.search(code, at)
        if mark and mark[0] != "\n":
            at = closes.get(mark.start(), mark.end())
            continue
        at = mark.end() if mark else len(code)
        line = code[start:at].rstrip()
        if line:
            margin = len(line) - len(line.lstrip())
            yield start + margin, start + len(line), len(line[:margin].expandtabs())
        start = at


def _leave(levels: list[_Level], indent: int) -> None:
    while len(levels) > 1 and indent <= levels[-2].indent:
        levels.pop()
    if indent < levels[-1].indent:  # what came before lies in a block whose header was cut off
        body = levels[-1].body
        body[:] = [_some_block(body[:]), _anything_may_change()]
        levels[-1] = _Level(indent, body)


def _joined_to_its_if(clause: list[ast.stmt], body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    for _ in range(_MAX_INDENTS):
        if not isinstance(last, ast.If):
            break
        if not last.orelse:
            last.orelse = clause
            return True
        last = last.orelse[0] if len(last.orelse) == 1 else None
    return False
