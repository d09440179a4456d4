"""The declarations whose meaning is followed: integer constants, aliases, and `using`."""

from flyviz.scanners.cpp.lexing import MAX_NESTING, Token, split
from flyviz.scanners.cpp.scopes import Alias, Constant, Scope, as_scope

_SPECIFIERS = ("const", "constexpr", "static", "inline", "extern", "__device__")


def without_attributes(items: list[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in items:
        if token.text == "(" and kept and kept[-1].text in ("__attribute__", "alignas", "__align__"):
            kept.pop()
        elif not (token.text == "[" and token.items and token.items[0].text == "["):
            kept.append(token)
    return kept


def words(items: list[Token]) -> tuple[str, ...]:
    """A type's words, with `a::b` as one."""
    joined: list[list[str]] = []
    for token in items:
        if joined and "::" in (token.text, joined[-1][-1]):
            joined[-1].append(token.text)
        else:
            joined.append([token.text])
    return tuple("".join(word) for word in joined)


def read(items: list[Token], scope: Scope, until: int | None) -> bool:
    """Whether the statement is one of these. If so, all that it declares is now in `scope`.

    `until` is the end of the undecided `#if` branch that it stands in, if it does.
    """
    items = without_attributes(items)
    texts = [token.text for token in items]
    if len(items) < 2:
        return False
    if texts[0] in ("using", "namespace"):
        _using(items, texts, scope, until)
        return True
    if texts[0] == "typedef" and all(token.is_name or token.text == "::" for token in items):
        scope.declare(items[-1], Alias(words(items[1:-1])))
        return True
    if texts[0] in ("struct", "class") and len(items) == 2 and items[1].is_name:
        return True  # it is defined further down, or elsewhere
    return ("const" in texts or "constexpr" in texts) and _constants(items, scope)


def namespace(items: list[Token], scope: Scope) -> Scope:
    """The one that `namespace a::b {` opens. `extern "C" {` opens none."""
    items = without_attributes(items[:-1])
    texts = [token.text for token in items]
    if "namespace" not in texts:
        return scope
    keyword = texts.index("namespace")
    for part in split(items[keyword + 1 : keyword + MAX_NESTING], "::"):
        is_inline = "inline" in texts[:keyword] or (len(part) > 1 and part[0].text == "inline")
        names = [token for token in part if token.text != "inline"]
        name = names[0] if names else Token("(unnamed)", items[keyword].start, items[keyword].end)
        scope = _opened(name, scope, is_inline or not names)
    return scope


def _opened(name: Token, outer: Scope, is_used: bool) -> Scope:
    """An inline or unnamed namespace is used by the one round it, as if by `using namespace`."""
    for declaration in outer.member(name.text, name.start):
        scope = declaration.meaning
        if isinstance(scope, Scope) and (declaration.scope is outer or declaration.scope.is_inline):
            return scope
    scope = Scope("namespace", outer, is_inline=is_used and name.is_name)
    outer.declare(name, scope)
    if is_used:
        outer.use(scope, name.start)
    return scope


def _using(items: list[Token], texts: list[str], scope: Scope, until: int | None) -> None:
    at = items[0].start
    if texts[1] == "namespace":
        if used := as_scope(scope.resolve("".join(texts[2:]), at)):
            scope.use(used, at)
            if until is not None:
                scope.make_opaque(until)
    elif texts[1] == "enum":
        scope.make_opaque(at)
    elif texts[2:3] == ["="]:
        scope.declare(items[1], Alias(words(items[3:])))
        if until is not None:
            scope.declare(Token(texts[1], until, until))
    else:
        for path in filter(None, split(items[1:], ",")):
            scope.declare(Token(path[-1].text, path[0].start, path[-1].end), Alias(words(path)))


def _initializer(declarator: list[Token]) -> tuple[int, int] | None:
    """Of `name = x`, `name = {x}`, `name{x}` or `name(x)`."""
    if len(declarator) < 2 or not declarator[0].is_name:
        return None
    first, last = declarator[1], declarator[-1]
    if first.text == "=" and len(declarator) > 2 and declarator[2].text != "{":
        return first.end, last.end
    is_bracket = (first is last and last.text in "({") or (first.text == "=" and len(declarator) == 3)
    return (last.start + 1, last.end - 1) if is_bracket else None


def _constants(items: list[Token], scope: Scope) -> bool:
    first, *others = split(items, ",")
    length = next((index for index, token in enumerate(first) if not (token.is_name or token.text == "::")), 0)
    if length < 2 or first[length - 2].text == "::":
        return False
    specifiers = {token.text for token in first[: length - 1] if token.text in _SPECIFIERS}
    type_words = words([token for token in first[: length - 1] if token.text not in _SPECIFIERS])
    declarators = [first[length - 1 :], *others]
    initializers = [_initializer(declarator) for declarator in declarators]
    if not (specifiers & {"const", "constexpr"} and type_words and all(initializers)):
        return False
    if type_words[0] in ("if", "else", "return", "do", "template"):
        return False
    is_constant = scope.kind != "class" or "static" in specifiers  # a constructor may give a member another value
    for declarator, initializer in zip(declarators, initializers, strict=True):
        scope.declare(
            declarator[0], Constant(items[0].start, type_words, initializer) if is_constant and initializer else None
        )
    return True
