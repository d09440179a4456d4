"""The integer constants of C++ that are in scope at a place."""

import contextlib
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial

from flyviz.syntax.constants import C_TYPES, Definition, NotConstant, evaluate

_DECLARATION = re.compile(
    r"[{}]|\btemplate\s*<(?P<template>[^<>;{}]{0,1000})"
    r"|\b(?:namespace|struct|class)\s+(?P<owner>\w+(?:::\w+)*+)\s*+\{|\b(?P<unnamed>namespace\s*+\{)"
    r"|\b(?:using|namespace|struct|class)\s+(?P<alias>\w+)\s*+(?:=|<|:(?!:))"
    r"|\btypedef\b[^;{}]{1,200}?\b(?P<typedef>\w+);"
    r"|\benum\b(?P<scoped>\s+(?:class|struct)\b)?\s*+(?P<enum>\w*+)[\w\s:]{0,100}\{(?P<members>[^{}]*)\}"
    r"|\b(?P<fixed>(?:constexpr|const)\s+(?:(?:static|inline|const)\s+)*)?(?:\w+::)?"
    rf"(?P<type>auto|{'|'.join(C_TYPES)})(?:\s+(?:int|(?P<short>short)))?\s+(?P<name>\w+)\s*"
    r"(?:=(?P<body>[^;{}]{1,400});|\{(?P<braced>[^;{}]{1,400})\};|(?=[,;)>=]))"
)
_NEXT_DECLARATOR = re.compile(r",\s*(\w+)\s*=(?!=)")
_MAX_DEPTH = 200


class _Scope:
    """A block, a class or a namespace."""

    def __init__(self, outer: "_Scope | None") -> None:
        self.outer = outer
        self.inner: dict[str, _Scope] = {}
        self.names: dict[str, list[tuple[int, Definition | None]]] = {}  # where each is bound, and to what

    def named(self, path: str) -> "_Scope":
        scope = self
        for name in path.split("::"):
            scope = scope.inner.setdefault(name, _Scope(scope))
        return scope

    def meanings(self, name: str, at: int) -> Iterator[Definition | None]:
        """Latest first."""
        return (meaning for since, meaning in reversed(self.names.get(name, [])) if since <= at)

    def find(self, name: str, at: int) -> Definition | None:
        """The innermost scope that knows a name's first part decides the rest."""
        *path, last = name.split("::")
        scope: _Scope | None = self
        for _ in range(_MAX_DEPTH):
            if scope is None:
                break
            if path and path[0] in scope.names:  # an alias or a template's parameter
                return None
            if path and path[0] in scope.inner:
                for part in path:
                    scope = scope.inner.get(part) or _Scope(None)
                return next(scope.meanings(last, at), None)
            for meaning in () if path else scope.meanings(last, at):
                return meaning
            scope = scope.outer
        return None


class Variables:
    """A parameter or a plain variable hides a constant of its name. So does a second definition, under an `#if`."""

    def __init__(self, text: str, macro: Callable[[str, int], Definition | None]) -> None:
        self._macro = macro
        opened = [_Scope(None)]
        self._entered = [(0, opened[0])]  # each place where the scope changes
        parameters: list[str] = []
        for found in _DECLARATION.finditer(text):
            at, scope = found.end(), opened[-1]
            if found[0].endswith("{"):
                opened.append(
                    scope.named(found["owner"]) if found["owner"] else scope if found["unnamed"] else _Scope(scope)
                )
                self._entered.append((at, opened[-1]))
                for name in parameters:
                    self._bind(opened[-1], name, at, None)
                parameters = []
            elif found[0] == "}":
                del opened[max(len(opened) - 1, 1) :]
                self._entered.append((at, opened[-1]))
            elif other_type := found["alias"] or found["typedef"]:
                self._bind(scope, other_type, at, None)
            elif found["template"] is not None:
                parameters += re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", found["template"])
            elif found["members"] is not None:
                own = scope.named(found["enum"]) if found["enum"] else _Scope(scope)
                for name, body in re.findall(r"(\w+)\s*=([^,]+)", found["members"]):
                    for holder in [own] if found["scoped"] else [own, scope]:
                        self._bind(holder, name, at, body)
            elif (body := found["body"] or found["braced"]) and found["fixed"]:
                cast = "(uint16_t)" if found["short"] else "" if found["type"] == "auto" else f"({found['type']})"
                parts = [found["name"], *_NEXT_DECLARATOR.split(body)]
                for name, expression in zip(parts[::2], parts[1::2], strict=True):
                    self._bind(scope, name, at, expression, cast)
            elif body or text[at : at + 1] == ";":
                self._bind(scope, found["name"], at, None)
            else:
                parameters.append(found["name"])

    def _bind(self, scope: _Scope, name: str, at: int, expression: str | None, cast: str = "") -> None:
        """A constant is worked out where it is defined, since its own names may mean other things later."""
        meaning, bound = None, scope.names.setdefault(name, [])
        if expression and not bound:
            with contextlib.suppress(NotConstant):
                meaning = Definition(f"({cast}({evaluate(expression.strip(), 'c', partial(self._in, scope, at))}))")
        if len(bound) < 2:
            bound.append((at, meaning))

    def _in(self, scope: _Scope, at: int, name: str) -> Definition | None:
        return self._macro(name, at) or scope.find(name, at)

    def lookup(self, at: int, name: str) -> Definition | None:
        return self._in(self._entered[bisect_right(self._entered, at, key=lambda entry: entry[0]) - 1][1], at, name)
