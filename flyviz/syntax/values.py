"""`decode`: values from what users type."""

from collections.abc import Iterable
from typing import Any, overload

from flyviz.bits import Value, fully_known, whole
from flyviz.encodings import opcodes
from flyviz.encodings.catalogue import Comparison, compare, from_words, read
from flyviz.syntax.constants import NotConstant, evaluate
from flyviz.syntax.dumps import number_in
from flyviz.syntax.text import plain
from flyviz.targets import Target, target

Number = int | str | Value | Iterable[int]


def _bits(given: Any) -> int:
    fully_known(given, "decode")
    if isinstance(given, str):
        return number_in(plain(given))[0]
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1:
        return from_words(list(given))
    return whole("The value", given)


def field_value(text: str) -> int | str:
    """A field as someone types it: a number, or else the name of an enum."""
    try:
        return evaluate(text.strip(), "python")
    except NotConstant:
        return text.strip()


@overload
def decode(encoding: str, value: Number, arch: str | Target, mode: str | None = None) -> Value: ...
@overload
def decode(encoding: str, value: Number, arch: None = None, mode: str | None = None) -> Comparison: ...
def decode(
    encoding: str, value: Number, arch: str | Target | None = None, mode: str | None = None
) -> Value | Comparison:
    """What a number, its text or its 32-bit words mean on `arch`; with no `arch`, on every generation."""
    bits = _bits(value)
    if arch and bits >> 16 and opcodes.encoding_of(bits, target(arch)) == encoding:
        bits &= 0xFFFF  # the whole instruction word was given
    return compare(encoding, bits, mode) if arch is None else read(str(encoding), bits, target(arch), mode)
