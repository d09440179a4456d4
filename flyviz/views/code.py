"""Coloured lines of code, in chunks that a browser lays out only when they come into view."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from html import escape

from flyviz.bits import Value
from flyviz.syntax.tokens import KINDS, PATTERNS
from flyviz.views import look

ROW_HEIGHT = 18
CHUNK = 100
_MAX_COLUMNS = 400
_LEXERS = {language: re.compile(pattern) for language, pattern in PATTERNS.items()}


@lru_cache(maxsize=1 << 15)
def coloured(text: str, language: str) -> str:
    if len(text) > _MAX_COLUMNS:
        text = text[:_MAX_COLUMNS] + "…"
    parts = _LEXERS[language].split(text)
    kinds = ("", *KINDS)
    return "".join(
        f'<i class="fv-{kinds[n % 6]}">{escape(part)}</i>' if n % 6 else escape(part)
        for n, part in enumerate(parts)
        if part
    )


def painted(text: str, language: str) -> str:
    return "\n".join(coloured(line, language) for line in text.split("\n"))


def magic(html: str, value: Value, **more: object) -> str:
    """A number as a link to its bits."""
    does = look.action("bits", encoding=value.encoding, bits=value.hex, arch=value.arch, mode=value.mode, **more)
    return f'<a class="fv-magic" tabindex="0" role="button" title="{escape(value.sentence)}" {does}>{html}</a>'


def row(number: object, html: str, classes: str = "", more: str = "", counter: str = "", remark: str = "") -> str:
    colour = f' style="--c:{look.COUNTER_COLOURS[counter]}"' if counter else ""
    return (
        f'<div class="fv-row {classes}" {more}><u{colour}>{number} </u>'
        f"{html}{remark and f'<small>  {escape(remark)}</small>'}</div>"
    )


def pane(rows: str, classes: str = "", style: str = "", more: str = "") -> str:
    """Its font is set here, and not by the stylesheet, which an untrusted notebook loses."""
    font = f"font-family:Menlo,Consolas,DejaVu Sans Mono,monospace;font-size:12px;line-height:{ROW_HEIGHT}px"
    return f'<div class="fv-code {classes}" style="{font};white-space:pre;{style}" tabindex="0" {more}>{rows}</div>'


def chunks(rows: Sequence[str], lazy: bool, backdrop: Callable[[int], str] = lambda _: "", margin: int = 0) -> str:
    """A lazy chunk holds its rows in a comment, until a widget's script sees it scroll near.

    `backdrop` draws in the `margin` of the chunk that starts at a row.
    """
    parts = []
    for start in range(0, len(rows), CHUNK):
        part = rows[start : start + CHUNK]
        html = backdrop(start) + "".join(part)
        style = f"height:{ROW_HEIGHT * len(part)}px" + (f";padding-left:{margin}px" if margin else "")
        if lazy and len(rows) > CHUNK:
            parts.append(f'<div class="fv-chunk" style="{style}" data-lazy><!--{html}--></div>')
        else:
            parts.append(f'<div class="fv-chunk" style="{style}">{html}</div>')
    return "".join(parts)
