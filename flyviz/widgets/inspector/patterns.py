"""Numbers with unknown bits, as text: `?` is an unknown digit, and `[10??]` a hex digit spelled bit by bit."""

import re

from flyviz.bits import Value
from flyviz.encodings import buffer, tdm

PARTLY_KNOWN = frozenset(kind.name for kind in (buffer.DESCRIPTOR, *tdm.ENCODINGS))
"""The encodings that may have unknown bits."""

_DIGIT = re.compile(r"[\da-f?]|\[[01?]{4}\]", re.A)
_PATTERN = re.compile(rf"0x((?:{_DIGIT.pattern})+)|0b([01?]+)", re.A)


def _in_binary(digit: str) -> str:
    if digit == "?":
        return "????"
    return digit[1:-1] if digit[0] == "[" else f"{int(digit, 16):04b}"


def parse(text: str) -> tuple[int, int] | None:
    """The bits and the unknown bits. None for any other text, such as a number that is wholly known."""
    match = _PATTERN.fullmatch(text.strip().lower())
    if not match or ("?" not in text and "[" not in text):
        return None
    binary = match[2] or "".join(map(_in_binary, _DIGIT.findall(match[1])))
    return int(binary.replace("?", "0"), 2), int(binary.replace("1", "0").replace("?", "1"), 2)


def _digit(bits: int, unknown: int) -> str:
    if unknown in (0, 0xF):
        return "?" if unknown else f"{bits:x}"
    return f"[{''.join('?' if unknown >> bit & 1 else str(bits >> bit & 1) for bit in (3, 2, 1, 0))}]"


def text_of(value: Value) -> str:
    """Unlike `value.hex`, it loses no bit that is known."""
    if not value.unknown:
        return value.hex
    lows = reversed(range(0, value.layout.width, 4))
    return "0x" + "".join(_digit(value.bits >> low & 0xF, value.unknown >> low & 0xF) for low in lows)
