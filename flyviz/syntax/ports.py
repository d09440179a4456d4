"""`port`: a value as code for another GPU."""

from dataclasses import dataclass
from typing import Protocol

from flyviz.bits import Value, fully_known
from flyviz.encodings.porting import translate
from flyviz.findings import Finding, FlyvizError
from flyviz.shown import Shown
from flyviz.syntax.spelling import spell
from flyviz.targets import Target, target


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
