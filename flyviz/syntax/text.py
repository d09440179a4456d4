"""Files and pastes as people really have them, made plain without moving any line."""

import re

from flyviz.files.reading import MAX_BYTES
from flyviz.findings import FlyvizError

MAX_LINE = 1 << 20

_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)")
_MARGIN = re.compile(r"^(?:>(?: |$)| *\d+\t)", re.M)  # of a quotation, or of `cat -n`
_WRAPPING = re.compile(r"\n[ \t]*(?:```|~~~|(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+[^\s$#]*[$#]|\$|\(gdb\)) )[^\n]*")


def plain(text: object) -> str:
    """`text` without its BOM, CRs, terminal colours, Markdown fences, shell prompts and a margin on every line."""
    if not isinstance(text, str):
        raise FlyvizError(f"Expected text, not {type(text).__name__}.")
    if len(text) > MAX_BYTES:
        raise FlyvizError(f"The text is over the limit of {MAX_BYTES >> 20} MiB; split it.")
    if "\0" in text:
        raise FlyvizError("This is binary data, not text: it holds NUL bytes.")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    start = 0
    while start + MAX_LINE < len(text):
        if (end := text.rfind("\n", start, start + MAX_LINE)) < 0:
            line = text.count("\n", 0, start) + 1
            raise FlyvizError(f"Line {line} is over the limit of {MAX_LINE:,} characters.")
        start = end + 1
    text = _WRAPPING.sub("\n", "\n" + _COLOUR.sub("", text))[1:]
    if _MARGIN.match(text.lstrip("\n")) and all(_MARGIN.match(line) for line in text.split("\n") if line):
        return _MARGIN.sub(blank, text)
    return text


def blank(match: re.Match[str]) -> str:
    """Spaces in place of a match, so that everything after it keeps its line and column."""
    text = match[0]
    return "\n".join(" " * len(line) for line in text.split("\n")) if "\n" in text else " " * len(text)
