"""Which names a run of tokens may declare, told without knowing which names are types. Doubt counts as a yes."""

from collections.abc import Iterator

from flyviz.scanners.cpp.lexing import Token, with_angles

BUILTIN_WORDS = frozenset(("signed", "unsigned", "char", "short", "int", "long", "bool"))
_TYPE_WORDS = BUILTIN_WORDS | {"auto", "float", "double", "void", "const", "constexpr"}
_BEFORE_A_NAME = {"<>", "*", "&", "&&", "...", "[", "{", ","}
_AFTER_A_NAME = {"", "=", ",", ";", ":", "(", "[", "{", "asm", "__asm__", "__attribute__"}
_START_AN_EXPRESSION = {
    *("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "==", "!=", "<", "<=", ">=", "<<"),
    *("+", "-", "/", "%", "|", "||", "^", "!", "?", ".", "return", "case", "throw", "sizeof", "new", "delete", "goto"),
}
_NOT_TYPES = ("else", "do")
CONTROLS = ("if", "for", "while", "switch", "catch")


def _text(items: list[Token], index: int) -> str:
    return items[index].text if 0 <= index < len(items) else ""


def _follows_a_type(items: list[Token], index: int) -> bool:
    before = _text(items, index - 1)
    if before == "(":  # `decltype(x) name`, and not `(void)name` or `if (x) name`
        return _text(items, index - 2).isidentifier() and _text(items, index - 2) not in CONTROLS
    return before in _BEFORE_A_NAME or (before.isidentifier() and before not in _NOT_TYPES)


def _is_a_declarator_in_brackets(items: list[Token], index: int) -> bool:
    """`int (name) = 1` and `T (*name)[4]`, as against the call `f(name)`."""
    before, after = _text(items, index - 1), _text(items, index + 1)
    if before in CONTROLS or _text(items, index - 2) == "if":
        return False
    if before in _TYPE_WORDS or before.endswith("_t") or before in ("*", "&", ","):
        return True
    return after == "=" or (after in ("(", "[") and _text(items[index].items, 0) in ("*", "&"))


def declared(items: list[Token], needs_a_value: bool = False) -> Iterator[Token]:
    """`needs_a_value` is for a condition, where `a * b` is a product unless `=` or a brace follows."""
    in_expression = in_ternary = False
    for index, token in enumerate(items):
        text, before, after = token.text, _text(items, index - 1), _text(items, index + 1)
        if text in (",", ";", "else") or (text == ":" and not in_ternary):
            in_expression = in_ternary = False
        elif text in _START_AN_EXPRESSION and before != "operator":
            in_expression, in_ternary = True, in_ternary or text == "?"
        elif in_expression:
            continue
        elif text == "[" and before in ("auto", "&", "&&", "const"):
            yield from (name for name in token.items if name.is_name)
        elif text == "(" and _is_a_declarator_in_brackets(items, index):
            yield from _names_in(token)
        elif token.is_name and _follows_a_type(items, index) and _may_end_a_declarator(before, after, needs_a_value):
            yield token


def _may_end_a_declarator(before: str, after: str, needs_a_value: bool) -> bool:
    if needs_a_value:
        return after in ("=", "{")
    return after in _AFTER_A_NAME or (before in BUILTIN_WORDS and after.isupper())  # `int name ALIGNED`


def _names_in(group: Token) -> Iterator[Token]:
    for token in group.items:
        if token.text == "(":
            yield from _names_in(token)
        elif token.is_name:
            yield token


def parameters(items: list[Token], index: int) -> Iterator[Token]:
    """What the bracket at `index` may declare for a body that follows it."""
    group, before = items[index], _text(items, index - 1)
    if group.text == "[":  # a lambda's captures
        inner = group.items
        yield from (name for at, name in enumerate(inner) if _text(inner, at + 1) in ("=", "{", "(") and name.is_name)
    elif group.text == "<>" and before in ("template", "["):
        yield from declared(group.items)
    elif group.text == "(" and before not in ("__launch_bounds__", "__attribute__"):
        is_condition = before in ("if", "while", "switch", "constexpr") and all(t.text != ";" for t in group.items)
        yield from declared(with_angles(group.items), needs_a_value=is_condition)
