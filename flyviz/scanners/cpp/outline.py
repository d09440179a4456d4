"""Reads a C++ file's statements just far enough to know its scopes, and what each of them declares."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

from flyviz.scanners.cpp import definitions
from flyviz.scanners.cpp.declarators import CONTROLS, declared, parameters
from flyviz.scanners.cpp.definitions import words
from flyviz.scanners.cpp.lexing import MAX_NESTING, Token, split, with_angles
from flyviz.scanners.cpp.macro_effects import MacroEffects
from flyviz.scanners.cpp.scopes import MAX_SEARCHED, Enumeration, Enumerator, Scope, as_scope

_CLASS_KEYS = ("struct", "class", "union")
_AFTER_PARAMETERS = ("{", "const", "noexcept", "->")
_ACCESS = ("public", "protected", "private")
_GO_ON_AFTER_A_BRACE = (",", "{", "(", ".", "->", "else", "catch", ";")


def _statements(items: list[Token]) -> Iterator[list[Token]]:
    """Each without its semicolon. An `if` takes its `else` along, which sees the variables of its condition."""
    start, ends_at_a_brace = 0, True
    for index, token in enumerate(items):
        text = token.text
        after = items[index + 1].text if index + 1 < len(items) else ""
        before = [previous.text for previous in items[max(index - 3, start) : index]] if text in "{=:" else []
        if text == ";" and after != "else":
            yield items[start:index]
        elif text == "{" and ends_at_a_brace and after not in _GO_ON_AFTER_A_BRACE and not _is_a_requirement(before):
            yield items[start : index + 1]
        elif text == ":" and len(before) == 1 and before[0] in _ACCESS:
            pass
        else:
            if text in (*_CLASS_KEYS, "enum") or (text == "=" and before[-1:] != ["operator"]):
                ends_at_a_brace = False
            elif text == "(" and index > start + 1 and items[index - 2].text not in (*_CLASS_KEYS, "="):
                ends_at_a_brace = ends_at_a_brace or (
                    after in _AFTER_PARAMETERS and items[index - 1].is_name
                )  # `struct S f() {`
            continue
        start, ends_at_a_brace = index + 1, True
    yield items[start:]


def _is_a_requirement(before: list[str]) -> bool:
    return before[-1:] == ["requires"] or (before[-2:] == ["requires", "("] and before[0] in ("requires", "&&", "||"))


def _qualifier(items: list[Token]) -> str | None:
    """`A::B`, of `void A::B::f()`, `int A::B::x = 1` or `struct A::B::C {`; "" where it cannot be read."""
    for index, token in enumerate(items):
        if token.text in ("=", "{", ":"):
            break
        following = [after.text for after in items[index + 1 : index + 3]]
        is_special = following[:1] in (["~"], ["operator"])
        if token.text == "::" and (is_special or following[1:] in (["("], ["="], ["{"], [":"])):
            first = index
            while first >= 2 and items[first - 1].is_name and items[first - 2].text == "::":
                first -= 2
            path = items[max(first - 1, 0) : index]
            return "".join(part.text for part in path) if path and path[0].is_name else ""
    return None


class Outline:
    def __init__(self, tokens: list[Token], macros: MacroEffects, certain_until: Callable[[int], int | None]) -> None:
        self._macros, self._certain_until = macros, certain_until
        self._places, self._scopes = [0], [Scope("namespace")]
        self.counts: Counter[str] = Counter()  # how often each name is declared, in any scope
        self._bodies: dict[Token, Scope | None] = {}  # of a class, or of an enum, that is yet to be read
        self._body(tokens, self._scopes[0])
        for scope in set(self._scopes):
            self.counts.update({name: len(declarations) for name, declarations in scope.names.items()})

    def scope_at(self, at: int) -> Scope:
        return self._scopes[bisect_right(self._places, at) - 1]

    def _enter(self, scope: Scope, at: int) -> None:
        self._places.append(at)
        self._scopes.append(scope)

    def _body(self, items: list[Token], scope: Scope) -> None:
        for statement in _statements(with_angles(items)):
            if statement:
                self._statement(statement, scope)

    def _braces(self, group: Token, inner: Scope, outer: Scope) -> None:
        self._enter(inner, group.start + 1)
        self._body(group.items, inner)
        self._enter(outer, group.end)

    def _statement(self, items: list[Token], scope: Scope) -> None:
        texts = [token.text for token in items]
        self._macros.declare(items, scope)
        if texts[-1] == "{" and ("namespace" in texts or (texts[0] == "extern" and len(texts) == 3)):
            self._braces(items[-1], definitions.namespace(items, scope), scope)
            return
        head = Scope("head", self._owner(items, scope))
        if ("template", "<") in pairwise(texts):  # a comparison hides where its parameters end
            head.make_opaque(0)
        self._enter(head, items[0].start)
        body = self._type(items, texts, scope, head) if "{" in texts else None
        if not definitions.read(items, scope, self._certain_until(items[0].start)):
            for name in declared(items):
                if not (body and name.start < body.start) and not _is_named_after(scope, name):
                    scope.declare(name)
        self._brackets(items, head, body)
        self._enter(scope, items[-1].end)

    def _brackets(self, items: list[Token], head: Scope, skipped: Token | None) -> None:
        """A bracket before a brace may hold its parameters, and a brace in any bracket may be a lambda's body."""
        last_brace = max((index for index, token in enumerate(items) if token.text == "{"), default=-1)
        for index, token in enumerate(items):
            if not token.items and token is not skipped:
                continue
            is_a_control = index > 0 and items[index - 1].text in (*CONTROLS, "constexpr", "template")
            if index < last_brace or is_a_control:
                for name in parameters(items, index):
                    head.declare(name)
            if token is skipped:
                self._type_body(token, head)
            elif token.text == "{":
                self._braces(token, Scope("block", head), head)
            else:
                self._macros.declare(token.items, head, are_statements=False)
                self._brackets(with_angles(token.items), head, None)

    def _owner(self, items: list[Token], scope: Scope) -> Scope:
        """A member that is defined outside its class or namespace still sees the names there."""
        qualifier = _qualifier(items) if scope.kind == "namespace" else None
        if qualifier is None:
            return scope
        owner = as_scope(scope.resolve(qualifier, items[0].start)) if qualifier else None
        if owner and sum(1 for _ in owner.chain()) < 2 * MAX_NESTING:
            return owner
        return Scope("class", scope, opaque_from=0)

    def _type(self, items: list[Token], texts: list[str], scope: Scope, head: Scope) -> Token | None:
        """Declares the class or enum that the statement defines, if it does, and gives its body."""
        brace = texts.index("{")
        key = next((index for index in range(brace) if texts[index] in (*_CLASS_KEYS, "enum")), None)
        if key is None or "=" in texts[key:brace]:
            return None
        colon = texts.index(":", key, brace) if ":" in texts[key:brace] else brace
        title = [token for token in definitions.without_attributes(items[key + 1 : colon]) if token.text != "final"]
        if any(token.text == "(" for token in title[2:]) or (title and title[-1].text == "("):
            return None  # a function that returns one
        is_scoped = texts[key] == "enum" and texts[key + 1] in _CLASS_KEYS
        title = title[1:] if is_scoped else title
        if texts[key] == "enum" and len(words(title)) > 1:
            return None  # `enum E variable{...}`
        inner = Scope("class", head)
        if title and title[-1].is_name and all(token.text != "::" for token in title):
            scope.declare(title[-1], None if "template" in texts[:key] else inner)
            inner.declare(title[-1], inner)
        if texts[key] == "enum":
            fixed = words(items[colon + 1 : brace]) or (("int",) if is_scoped else ())
            _enumerate(Enumeration(fixed, split(with_angles(items[brace].items), ","), inner), scope, is_scoped)
        elif colon < brace:
            _inherit(inner, items[colon + 1 : brace], head)
        if texts[key] != "enum" and not title and brace == len(items) - 1:  # its members belong to the scope round it
            inner = scope
        self._bodies[items[brace]] = None if texts[key] == "enum" else inner
        return items[brace]

    def _type_body(self, group: Token, head: Scope) -> None:
        if inner := self._bodies.pop(group):
            self._braces(group, inner, head)


def _is_named_after(scope: Scope, name: Token) -> bool:
    """Whether this is a constructor."""
    return scope.kind == "class" and any(known.meaning is scope for known in scope.names.get(name.text, ()))


def _enumerate(enumeration: Enumeration, scope: Scope, is_scoped: bool) -> None:
    for member in enumeration.members:
        if member:
            enumeration.scope.declare(member[0], Enumerator(enumeration, member[0].text))
            if not is_scoped:
                scope.declare(member[0], Enumerator(enumeration, member[0].text))


def _inherit(derived: Scope, clause: list[Token], head: Scope) -> None:
    """A base that is a template, or comes from a header, may hold any name."""
    for base in split(clause, ","):
        path = words([token for token in base if token.text not in (*_ACCESS, "virtual")])
        known = as_scope(head.resolve(path[0], base[0].start)) if len(path) == 1 else None
        if known and len(derived.bases) < MAX_SEARCHED:
            derived.bases.append(known)
        else:
            derived.make_opaque(0)
