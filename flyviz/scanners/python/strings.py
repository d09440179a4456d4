"""The pieces of a string that Python builds from literals, f-strings, `+`, `%`, `format` and `join`."""

import ast
import re
from collections.abc import Iterator

from flyviz.scanners.asm_strings import ESCAPE, Piece, unescaped
from flyviz.scanners.python.folding import Folder
from flyviz.scanners.python.scopes import Place
from flyviz.scanners.python.source import LITERAL, Source, between_quotes
from flyviz.syntax.constants import MAX_DEPTH, NotConstant

_ESCAPE = f"(?P<escape>{ESCAPE})"
_BRACES = r"(?P<doubled>\{\{|\}\})|\{(?P<field>(?:[^{}]|\{[^{}]*\})*+)\}"
_PERCENT = r"(?P<doubled>%%)|%(?P<field>[^a-zA-Z%]{0,9}[a-zA-Z])"
_FORMAT_FIELD = re.compile(r"(\w*)(?::([^{}]*))?")
_PERCENT_STYLES = {"d": "d", "i": "d", "s": "", "x": "x", "#x": "#x"}


def is_a_string(node: ast.expr) -> bool:
    """Whether this is one of the ways to build a string, with a literal near its top."""
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.BinOp(_, ast.Add() | ast.Mod()):
            return any(is_a_string(term) for term in _terms(node) if term is not node) or _is_literal(node.left)
        case ast.Call(ast.Attribute(owner, "format" | "join")):
            return _is_literal(owner)
    return False


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _terms(node: ast.expr) -> list[ast.expr]:
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        terms.append(node.right)
        node = node.left
    return [node, *reversed(terms)]


def _styled(value: ast.expr | None, style: str | None) -> ast.expr | None:
    if value is None or style is None:
        return None
    return ast.FormattedValue(value, -1, ast.Constant(style))


class Strings:
    def __init__(self, source: Source, folder: Folder) -> None:
        self.source, self._folder = source, folder

    def pieces(self, node: ast.expr, place: Place) -> list[Piece]:
        return list(self._pieces(node, place, self.source.span(node), 0))

    def _pieces(self, node: ast.expr, place: Place, whole: tuple[int, int], depth: int) -> Iterator[Piece]:
        match node if depth < MAX_DEPTH else None:
            case ast.Constant(str()):
                yield from self._literal(node, place, "", [])
            case ast.JoinedStr(parts):
                yield from self._literal(
                    node, place, "", [part for part in parts if isinstance(part, ast.FormattedValue)]
                )
            case ast.BinOp(_, ast.Add()):
                for term in _terms(node):
                    yield from self._pieces(term, place, whole, depth + 1)
            case ast.BinOp(left, ast.Mod(), right) if _is_literal(left):
                yield from self._literal(left, place, _PERCENT, right.elts if isinstance(right, ast.Tuple) else [right])
            case ast.Call(ast.Attribute(owner, "format"), values, keywords) if _is_literal(owner):
                yield from self._literal(owner, place, _BRACES, values, {k.arg: k.value for k in keywords})
            case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(items) | ast.Tuple(items)]):
                for item in items:
                    if item is not items[0]:
                        start = self.source.span(item)[0]
                        yield Piece(glue, start, start, whole=whole)
                    yield from self._pieces(item, place, whole, depth + 1)
            case _:
                yield Piece(self._text(node, place), *self.source.span(node), whole=whole)

    def _text(self, node: ast.expr | None, place: Place) -> str | None:
        try:
            value = self._folder.value(node, place) if node else None
        except NotConstant:
            return None
        return value if isinstance(value, str) else None

    def _literal(
        self,
        node: ast.expr,
        place: Place,
        fields: str,
        values: list[ast.expr],
        named: dict[str | None, ast.expr] | None = None,
    ) -> Iterator[Piece]:
        """Reads the source, since `ast` keeps no places within a string. `fields` is what a template fills in."""
        text = self.source.text
        is_in_order = not any(isinstance(value, ast.Starred) for value in values)
        remaining = iter(values if is_in_order else [])
        for literal in LITERAL.finditer(text, *self.source.span(node)):
            if not literal["quoted"]:
                continue
            prefix = literal["prefix"].lower()
            at, end = between_quotes(literal)
            patterns = ["" if "r" in prefix else _ESCAPE, _BRACES if "f" in prefix else fields]
            for special in re.compile("|".join(filter(None, patterns)) or "(?!)").finditer(text, at, end):
                yield Piece(text[at : special.start()], at, special.start(), is_verbatim=True)
                if special.lastgroup == "escape":
                    meaning: str | None = unescaped(special[0])
                elif special.lastgroup == "doubled":
                    meaning = special[0][0]
                elif "f" in prefix:
                    meaning = self._text(next(remaining, None), place)
                elif fields == _PERCENT:
                    meaning = self._text(_styled(next(remaining, None), _PERCENT_STYLES.get(special["field"])), place)
                else:
                    meaning = self._text(
                        _chosen(special["field"], remaining, values if is_in_order else [], named), place
                    )
                yield Piece(meaning, *special.span())
                at = special.end()
            yield Piece(text[at:end], at, end, is_verbatim=True)


def _chosen(
    field: str, remaining: Iterator[ast.expr], values: list[ast.expr], named: dict[str | None, ast.expr] | None
) -> ast.expr | None:
    """What a field of `str.format` shows."""
    parts = _FORMAT_FIELD.fullmatch(field)
    if not parts:
        for _ in remaining:  # it may take any number of the values, so those after it are not known
            pass
        return None
    key, style = parts[1], parts[2] or ""
    if not key:
        return _styled(next(remaining, None), style)
    if key.isdecimal() and len(key) < 4:
        return _styled(values[int(key)] if int(key) < len(values) else None, style)
    return _styled((named or {}).get(key), style)
