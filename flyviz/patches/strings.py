"""Where a source's string literals are, and the assembly that they spell."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from flyviz.scanners.asm_strings import ESCAPE, unescaped
from flyviz.scanners.cpp.lexing import NOT_CODE
from flyviz.scanners.from_assembly import without_ir_escapes
from flyviz.scanners.python.source import LITERAL, between_quotes
from flyviz.syntax.languages import Language
from flyviz.syntax.text import blank

COMPUTED = "\x01"
"""Stands, in assembly, for each character of a macro or an expression that supplies part of it."""

_PLAIN = r'"(?P<body>(?:[^"\\\n]|\\.)*+)"'
_NOT_CODE = {
    "hip": NOT_CODE,
    "flydsl": LITERAL,
    "mlir": re.compile(rf"//[^\n]*|{_PLAIN}", re.S),
    "llvm": re.compile(rf";[^\n]*|{_PLAIN}", re.S),
}
_ESCAPE = re.compile(ESCAPE)
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}")
_GLUE = re.compile(r"""[\s\\"']*(?:[rRfF]{1,2}["']+)?""")  # between two literals that join


class String(NamedTuple):
    """What stands between the quotes."""

    start: int
    end: int
    line_break: str  # as it is written here; '' where it cannot be
    is_raw: bool = False
    is_formatted: bool = False


class Template(NamedTuple):
    """Assembly in literals. Unless it `is_whole`, the program may add to it or use it for something else."""

    strings: Sequence[String]
    is_whole: bool
    is_open_ended: bool = False  # a macro follows the last literal
    has_whole_lines: bool = False  # though it is a piece, each line that it ends is an instruction


def _python_string(literal: re.Match[str]) -> String:
    start, end = between_quotes(literal)
    prefix = literal["prefix"].lower()
    line_break = "\\n"
    if "r" in prefix:
        is_triple_quoted = start - literal.start("quoted") == 3
        line_break = "\n" if is_triple_quoted else ""
    return String(start, end, line_break, "r" in prefix, "f" in prefix)


def _string(token: re.Match[str], language: Language) -> String | None:
    """None for a comment or a character."""
    if language == "flydsl":
        return _python_string(token) if token["quoted"] else None
    if language == "hip" and token["raw"] is not None:
        return String(*token.span("raw"), "\n", is_raw=True)
    if token["body"] is None:
        return None
    return String(*token.span("body"), "\\n" if language == "hip" else "\\0A")


def _in_place(escape: re.Match[str]) -> str:
    """What an escape stands for, at its own length. One that spells a letter cannot be patched round."""
    meaning, length = unescaped(escape[0]), len(escape[0])
    if meaning.isalnum():
        return COMPUTED * length
    return ("\n" if meaning == "\n" else " ").ljust(length)


class Lexed:
    """`code` is the text with its comments and the insides of its strings blanked."""

    def __init__(self, text: str, language: Language) -> None:
        self.text, self._language = text, language
        self.strings: list[String] = []

        def masked(token: re.Match[str]) -> str:
            if not (string := _string(token, language)):
                return blank(token)
            self.strings.append(string)
            return '"' + blank(token)[1:-1] + '"'

        self.code = _NOT_CODE[language].sub(masked, text) if language in _NOT_CODE else text
        self._ends = [string.end for string in self.strings]

    def strings_in(self, start: int, end: int) -> list[String]:
        return self.strings[bisect_right(self._ends, start) : bisect_right(self._ends, end)]

    def string_at(self, offset: int) -> String | None:
        index = bisect_right(self._ends, offset)
        return self.strings[index] if index < len(self.strings) and self.strings[index].start <= offset else None

    def _unescaped(self, string: String) -> str:
        text = self.text[string.start : string.end]
        if string.is_formatted:
            text = _FORMAT_FIELD.sub(lambda field: COMPUTED * len(field[0]), text)
        if string.is_raw:
            return text
        if self._language in ("llvm", "mlir"):
            return without_ir_escapes(text)
        return _ESCAPE.sub(_in_place, text)

    def assembly(self, template: Template) -> str:
        """From its first literal on, with each character in its place."""
        first, *others = template.strings
        pieces, end = [self._unescaped(first)], first.end
        for string in others:
            gap = self.code[end : string.start]
            starts_a_line = pieces[-1].rstrip(" \t").endswith("\n")
            filler = " " if starts_a_line or _GLUE.fullmatch(gap) else COMPUTED
            pieces += [filler * len(gap), self._unescaped(string)]
            end = string.end
        return "".join([*pieces, COMPUTED if template.is_open_ended else ""])
