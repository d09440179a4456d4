"""The integer constants of C++ that are in scope at a place."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import partial

from flyviz.syntax.constants import C_TYPES, Definition, NotConstant, evaluate

_DECLARATION = re.compile(
    r"[{}]|\btemplate\s*<(?P<template>[^<>;{}]{0,1000})"
    r"|\benum\b[\w\s:]{0,100}\{(?P<members>[^{}]*)\}"
    r"|\b(?P<fixed>(?:constexpr|const)\s+(?:(?:static|inline|const)\s+)*)?(?:\w+::)?"
    rf"(?P<type>auto|{'|'.join(C_TYPES)})(?:\s+(?:int|(?P<short>short)))?\s+(?P<name>\w+)\s*"
    r"(?:=(?P<body>[^;{}]{1,400});|\{(?P<braced>[^;{}]{1,400})\};|(?=[,;)>=]))"
)
_NEXT_DECLARATOR = re.compile(r",\s*(\w+)\s*=(?!=)")
_Scope = dict[str, Definition | None]  # each name that a block binds, and what it meant outside


class Variables:
    """A parameter or a plain variable hides a constant of its name. So does a second definition, under an `#if`."""

    def __init__(self, text: str, macro: Callable[[str, int], Definition | None]) -> None:
        self._macro = macro
        self._history: dict[str, list[tuple[int, Definition | None]]] = {}
        self._scopes: list[_Scope] = [{}]
        parameters: list[str] = []
        for found in _DECLARATION.finditer(text):
            at = found.end()
            if found[0] == "{":
                self._scopes.append({})
                for name in parameters:
                    self._bind(name, at, None)
                parameters = []
            elif found[0] == "}":
                for name, outer in (self._scopes.pop() if len(self._scopes) > 1 else {}).items():
                    self._history[name].append((at, outer))
            elif found["template"] is not None:
                parameters += re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", found["template"])
            elif found["members"] is not None:
                for name, body in re.findall(r"(\w+)\s*=([^,]+)", found["members"]):
                    self._bind(name, at, body)
            elif (body := found["body"] or found["braced"]) and found["fixed"]:
                cast = "(uint16_t)" if found["short"] else "" if found["type"] == "auto" else f"({found['type']})"
                parts = [found["name"], *_NEXT_DECLARATOR.split(body)]
                for name, expression in zip(parts[::2], parts[1::2], strict=True):
                    self._bind(name, at, expression, cast)
            elif body or text[at : at + 1] == ";":
                self._bind(found["name"], at, None)
            else:
                parameters.append(found["name"])

    def _bind(self, name: str, at: int, expression: str | None, cast: str = "") -> None:
        """A constant is worked out where it is defined, since its own names may mean other things later."""
        meaning = None
        if expression and name not in self._scopes[-1]:
            try:
                meaning = Definition(f"({cast}({evaluate(expression.strip(), 'c', partial(self.lookup, at))}))")
            except NotConstant:
                meaning = None
        history = self._history.setdefault(name, [(0, None)])
        self._scopes[-1].setdefault(name, history[-1][1])
        history.append((at, meaning))

    def lookup(self, at: int, name: str) -> Definition | None:
        history = self._history.get(name, [(0, None)])
        return self._macro(name, at) or history[bisect_right(history, at, key=lambda entry: entry[0]) - 1][1]
