"""The names that a macro may declare where it is used. Macros are not expanded, so these names only hide others."""

import re
from typing import NamedTuple

from flyviz.scanners.cpp.declarators import declared, parameters
from flyviz.scanners.cpp.lexing import Token, split, token_tree, with_angles
from flyviz.scanners.cpp.preprocessor import Preprocessor
from flyviz.scanners.cpp.scopes import Scope

_MAX_NAMES = 200
_MAX_DEPTH = 20
_PASTING = re.compile(r"\b\w++(?:\s*##\s*\w+)+")
_PASTED = "__pasted"


class Effect(NamedTuple):
    names: frozenset[str] = frozenset()
    declares_arguments: bool = False
    declares_anything: bool = False


class MacroEffects:
    def __init__(self, preprocessor: Preprocessor) -> None:
        self._preprocessor = preprocessor
        self._effects: dict[str, Effect] = {}
        self.has_loose_brackets = False  # a macro in use opens or closes a scope, so none can be trusted

    def declare(self, items: list[Token], scope: Scope, are_statements: bool = True) -> None:
        """Hides what the macros among a statement's tokens may declare."""
        for index, token in enumerate(items):
            is_ours = token.text in self._preprocessor.history
            effect = self._of_use(items, index, 0) if are_statements or is_ours else None
            if effect is None:
                continue
            if effect.declares_anything:
                scope.make_opaque(token.start)
            arguments = items[index + 1].items if _is_called(items, index) else []
            names = effect.names | (_bare_names(arguments) if effect.declares_arguments else frozenset())
            for name in names:
                scope.declare(Token(name, token.start, token.end))

    def may_declare(self, macro: str, name: str) -> bool:
        effect = self._of_macro(macro, 0)
        return effect.declares_anything or name in effect.names

    def _of_use(self, items: list[Token], index: int, depth: int) -> Effect | None:
        name = items[index].text
        if name in self._preprocessor.history:
            return self._of_macro(name, depth)
        # A header's macro that stands as a statement, such as `BOOL_SWITCH(flag, kFlag, ...)`.
        is_a_statement = index == 0 or items[index - 1].text in (";", "{", "(", "else", "return")
        if is_a_statement and name.isupper() and _is_called(items, index):
            return Effect(declares_arguments=True)
        return None

    def _of_macro(self, name: str, depth: int) -> Effect:
        if name not in self._effects:
            self._effects[name] = Effect()  # it is not expanded within itself
            effect = Effect(declares_anything=depth > _MAX_DEPTH)
            for macro in self._preprocessor.history[name] if depth <= _MAX_DEPTH else ():
                own = self._of_body(macro.code, depth)
                is_passed = not own.names.isdisjoint((*(macro.meaning.parameters or ()), "__VA_ARGS__"))
                names = own.names.difference(macro.meaning.parameters or ())
                effect = _joined(effect, Effect(names, is_passed, own.declares_anything))
            self._effects[name] = effect
        return self._effects[name]

    def _of_body(self, code: str, depth: int) -> Effect:
        tokens = token_tree(_PASTING.sub(_PASTED, code))
        if tokens is None or code.count("{") != code.count("}"):
            self.has_loose_brackets = True
            return Effect()
        effect, pending = Effect(), [tokens]
        while pending:
            items = with_angles(pending.pop())
            names = {name.text for name in declared(items)}
            for index, token in enumerate(items):
                if any(later.text == "{" for later in items[index + 1 : index + 4]) or items[index - 1].text == "for":
                    names.update(name.text for name in parameters(items, index))
                if inner := self._of_use(items, index, depth + 1):
                    effect = _joined(effect, inner)
                    if inner.declares_arguments and _is_called(items, index):
                        names.update(_bare_names(items[index + 1].items))
                if token.text == "{" or any(inner.text == "{" for inner in token.items):
                    pending.append(token.items)
            is_open = _PASTED in names or _brings_in_names([token.text for token in items])
            effect = _joined(effect, Effect(frozenset(names), False, is_open))
        return effect


def _brings_in_names(texts: list[str]) -> bool:
    """As an enum does, and every `using` but `using T = U`."""
    return any(
        text == "enum" or (text == "using" and texts[index + 2 : index + 3] != ["="])
        for index, text in enumerate(texts)
    )


def _is_called(items: list[Token], index: int) -> bool:
    return index + 1 < len(items) and items[index + 1].text == "("


def _bare_names(arguments: list[Token]) -> frozenset[str]:
    whole = (argument[0].text for argument in split(arguments, ",") if len(argument) == 1)
    return frozenset(whole) | {name.text for name in declared(with_angles(arguments), needs_a_value=True)}


def _joined(one: Effect, other: Effect) -> Effect:
    names = one.names | other.names
    if len(names) > _MAX_NAMES:
        return Effect(declares_anything=True)
    return Effect(
        names, one.declares_arguments or other.declares_arguments, one.declares_anything or other.declares_anything
    )
