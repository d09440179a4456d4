"""Statements for Python that does not parse as a whole: indented, cut, mistyped, or with a notebook's magics."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from flyviz.scanners.calls import arguments
from flyviz.scanners.python.source import STRING, Source
from flyviz.syntax.text import blank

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


def _anything_may_change() -> ast.stmt:
    return ast.ImportFrom(module="", names=[ast.alias(name="*")], level=0)


def _some_block(body: list[ast.stmt]) -> ast.While:
    """One whose header is lost, which may run any number of times."""
    return ast.While(test=ast.Constant(None), body=body, orelse=[])


class Fragment:
    """Each line is parsed alone. One that fails may rebind any name in it, and only its `wanted` calls are kept."""

    def __init__(self, source: Source, wanted: re.Pattern[str]) -> None:
        self._source, self._wanted = source, wanted

    def statements(self) -> list[ast.stmt]:
        code = _QUOTED.sub(lambda match: "~" * len(match[0]) if match[1] else blank(match), self._source.text)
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
        statements = self._source.parse_part(start, end, before, " pass" + after if is_header else after)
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
                if code[call_end - 1 : call_end] == ")":
                    calls += self._call(callee, call_end)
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

    def _call(self, callee: re.Match[str], end: int) -> list[ast.stmt]:
        """One whose arguments do not parse is still a call, of something that is not known."""
        if parsed := self._source.parse_part(callee.start(), end):
            return parsed
        match self._source.parse_part(*callee.span(), after=")"):
            case [ast.Expr(ast.Call() as call) as statement]:
                call.args = [ast.Name("an argument that does not parse", ast.Load())]
                self._source.place(call, callee.start(), end)
                self._source.place(call.args[0], callee.end(), end - 1)
                return [statement]
        return []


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
