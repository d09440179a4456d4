"""`decode` and `port`: values from what users type, and values back as code for another GPU."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, overload

from flyviz.bits import Value, fully_known, whole
from flyviz.encodings import opcodes
from flyviz.encodings.catalogue import Comparison, compare, from_words, read
from flyviz.encodings.porting import translate
from flyviz.findings import Finding, FlyvizError
from flyviz.shown import Shown
from flyviz.syntax.constants import NotConstant, evaluate
from flyviz.syntax.dumps import number_in
from flyviz.syntax.spelling import spell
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


class Found(Protocol):
    """What `scan` finds."""

    @property
    def value(self) -> Value | None: ...
    @property
    def language(self) -> str: ...


@dataclass(frozen=True, repr=False)
class Port(Shown):
    source: Value
    arch: str
    values: tuple[Value, ...]
    findings: tuple[Finding, ...]
    language: str = "asm"

    @property
    def unchanged(self) -> bool:
        """Whether the same number already means the same there."""
        same = [(new.encoding, new.bits) for new in self.values] == [(self.source.encoding, self.source.bits)]
        return same and all(finding.severity == "note" for finding in self.findings)

    def code(self, language: str | None = None) -> str:
        """The values as code to copy: 'asm', 'hip', 'flydsl', 'mlir' or 'llvm'."""
        return "\n".join(spell(value, language or self.language) for value in self.values)


def port(value: Value | Found, arch: str | Target, language: str | None = None) -> Port:
    """What means the same on `arch`, and is never weaker. Something that `scan` found keeps its language."""
    source = value if isinstance(value, Value) else getattr(value, "value", None)
    if not isinstance(source, Value):
        raise FlyvizError("port needs a value from decode or encode, or a constant that scan found.")
    fully_known(source, "port")
    gpu = target(arch)
    values, findings = translate(source, gpu)
    return Port(source, gpu.name, tuple(values), tuple(findings), language or getattr(value, "language", "asm"))
