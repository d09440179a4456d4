"""Text for figures: which characters the fonts have, how wide they are, and where lines break. Sizes are in points."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font

# DejaVu comes with matplotlib. The others add Chinese, Japanese and Korean, and are TrueType, which a PDF can embed.
_FAMILIES = (
    "DejaVu Sans", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS",
    "Microsoft YaHei", "Malgun Gothic",
)  # fmt: skip
_SLACK = 1.05  # a renderer that fits glyphs to pixels makes text a little wider
_NO_BREAK_SPACE = "\xa0"


class Font(NamedTuple):
    size: float
    weight: str = "normal"


@cache
def _families() -> tuple[str, ...]:
    installed = set(fontManager.get_font_names())
    return tuple(family for family in _FAMILIES if family in installed)


@contextmanager
def fonts() -> Iterator[dict[str, list[str]]]:
    """matplotlib's setting for them. Some have no bold, which is not worth a warning on every figure."""

    def is_worth_saying(record: logging.LogRecord) -> bool:
        return "font weight" not in record.getMessage()

    log = logging.getLogger("matplotlib.font_manager")
    log.addFilter(is_worth_saying)
    try:
        yield {"font.family": [*_families(), "sans-serif"]}
    finally:
        log.removeFilter(is_worth_saying)


@cache
def _advance(character: str, weight: str) -> float | None:
    """In ems; None if no font has the character."""
    for family in _families():
        face = _face(family, weight)
        if face.get_char_index(ord(character)):
            return face.load_char(ord(character)).linearHoriAdvance / 65536 / 1000
    return None


@cache
def _face(family: str, weight: str) -> FT2Font:
    face = FT2Font(findfont(FontProperties(family=[family], style="normal", weight=weight)))
    face.set_size(1000, 72)
    return face


def _printable(character: str) -> str:
    if character.isspace():
        return character if character in ("\n", _NO_BREAK_SPACE) else " "
    if character.isprintable() and _advance(character, "normal") is not None:
        return character
    return f"[U+{ord(character):04X}]"  # empty boxes would make different names look alike


def width_of(text: str, font: Font) -> float:
    """That of its longest line."""
    ems = max(sum(_advance(character, font.weight) or 0 for character in line) for line in text.split("\n"))
    return ems * font.size * _SLACK


def _broken(line: str, width: float, font: Font, indent: str) -> list[str]:
    """At the last space that fits, or else at a no-break space, or else inside the word."""
    lines, current, used = [], "", 0.0
    for character in line:
        advance = width_of(character, font)
        if used + advance > width and character != " " and len(current) > len(indent):
            head, _, tail = current.rpartition(" ")
            if not head.strip():
                head, _, tail = current.rpartition(_NO_BREAK_SPACE)
            if not head.strip() or width_of(indent + tail + character, font) > width:
                head, tail = current, ""
            lines.append(head)
            current = indent + tail
            used = width_of(current, font)
        current += character
        used += advance
    return [*lines, current]


def fitted(text: str, width: float, font: Font, indent: int = 0) -> str:
    """Anyone's text, in characters that can be drawn and lines that fit. A line's continuations are indented."""
    drawable = "".join(map(_printable, text))
    lines = [part for line in drawable.split("\n") for part in _broken(line, width, font, _NO_BREAK_SPACE * indent)]
    return "\n".join(map(_searchable, lines))


def _searchable(line: str) -> str:
    """With plain spaces, but for an indent, which SVG would drop."""
    words = line.lstrip(_NO_BREAK_SPACE)
    return line.removesuffix(words) + words.replace(_NO_BREAK_SPACE, " ")


def unbroken(words: str) -> str:
    """Words that `fitted` keeps on one line if it can."""
    return words.replace(" ", _NO_BREAK_SPACE)
