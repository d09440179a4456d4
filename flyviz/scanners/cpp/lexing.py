"""C++ text without its comments or strings, and as a tree of tokens in their brackets."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_NESTING = 100

NOT_CODE = re.compile(
    r"""(?=[/"'R])(?:(?P<comment>//(?:[^\n\\]|\\.)*+|/\*.*?(?:\*/|\Z))"""
    r"""|R"(?P<mark>[^\s()\\"]{0,16})\((?P<raw>.*?)(?:\)(?P=mark)"|\Z)|"(?P<body>(?:[^"\\\n]|\\.)*+)"|"""
    r"""(?:(?<![0-9a-fA-F])|(?<=u8)|(?<=case))'(?:[^'\\\n]|\\.\w{0,8}){1,4}')""",
    re.S,
)
_TOKEN = re.compile(r"[A-Za-z_$]\w*|\d[\w'.]*|\"~*\"?|::|->|\.\.\.|&&|\|\||<<|[-+*/%&|^!=<>]=|[^\s\\]")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Masked(NamedTuple):
    """Both keep every place. In `code`, a string or a character is `"~~~"`."""

    text: str
    code: str


@dataclass(slots=True, eq=False)
class Token:
    """A word or a sign; or a bracket, with the `items` that it holds."""

    text: str
    start: int
    end: int
    items: list["Token"] = field(default_factory=list)

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()


def masked(source: str) -> Masked:
    """A comment's line breaks go too, since a `#define` goes on past them."""
    text, code, done = [], [], 0
    for match in NOT_CODE.finditer(source):
        before, length = source[done : match.start()], len(match[0])
        if match["comment"]:
            in_text = in_code = " " * length
        else:
            in_text, in_code = match[0], '"' + "~" * (length - 2) + '"'
        text += [before, in_text]
        code += [before, in_code]
        done = match.end()
    return Masked("".join([*text, source[done:]]), "".join([*code, source[done:]]))


def token_tree(code: str) -> list[Token] | None:
    """None where the brackets nest too deep, or do not match. What a cut left open, or never opened, is mended."""
    opened, cuts = [Token("", 0, len(code))], 0
    for match in _TOKEN.finditer(code):
        text, top = match[0], opened[-1]
        if text in _CLOSERS:
            top.items.append(group := Token(text, match.start(), len(code)))
            opened.append(group)
        elif text not in ")]}":
            top.items.append(Token(text, *match.span()))
        elif len(opened) == 1:
            top.items = [Token("{", 0, match.end(), top.items), Token(";", *match.span())]
            cuts += 1
        elif text == _CLOSERS[top.text]:
            opened.pop().end = match.end()
        else:
            return None
        if len(opened) + cuts > MAX_NESTING:
            return None
    return opened[0].items


def _may_take_angles(token: Token) -> bool:
    return token.text == "[" or (token.is_name and token.text != "operator")


def with_angles(items: list[Token]) -> list[Token]:
    """Gathers each template's `<...>` into one token `<>`. A pair of comparisons may be taken for one."""
    result: list[Token] = []
    opened: list[int] = []
    for token in items:
        if token.text == "<" and result and _may_take_angles(result[-1]):
            opened.append(len(result))
        elif token.text == ">" and opened:
            first = opened.pop()
            result[first:] = [Token("<>", result[first].start, token.end, result[first + 1 :])]
            continue
        elif opened and (
            token.text == ";" or (token.text == "=" and result[opened[0] - 1].text not in ("template", "["))
        ):
            opened.clear()
        result.append(token)
    return result


def split(items: list[Token], separator: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in items:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
