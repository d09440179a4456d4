"""`scan`: every magic number in a text, with what it means on one GPU and what is wrong with it."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from flyviz.bits import Value
from flyviz.collector import collector_paused
from flyviz.encodings.families import ENCODINGS
from flyviz.files.reading import named_file, read_text
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.statements import declared_target
from flyviz.scanners.cpp.reader import in_c
from flyviz.scanners.from_assembly import in_assembly
from flyviz.scanners.from_ir import in_llvm, in_mlir
from flyviz.scanners.python.reader import in_python
from flyviz.shown import Shown
from flyviz.syntax import languages
from flyviz.syntax.acceptance import Acceptances
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.dumps import in_dump
from flyviz.syntax.languages import Language
from flyviz.syntax.mentions import Mention, Reading
from flyviz.syntax.repeats import without_repeats
from flyviz.syntax.text import blank, plain
from flyviz.targets import Target, target

# What a diff, a Python prompt or inline Markdown puts round a line. Blanks take their place, so columns hold.
_PASTE_MARKS = re.compile(r"^(?:>>> |\+(?=[ \t]+[\w%])|`(?=[^`\n]+`$))|(?<=[^`\n])`$", re.M)
_READERS: dict[Language, Callable[[str, Target], Iterator[Mention]]] = {
    "asm": in_assembly,
    "hip": in_c,
    "flydsl": in_python,
    "mlir": in_mlir,
    "llvm": in_llvm,
    "dump": in_dump,
}


@dataclass(frozen=True, repr=False)
class Use(Shown):
    """One magic number in a text. `value` is None where it is not constant, or the GPU cannot take it."""

    line: int
    column: int
    text: str
    language: Language
    encoding: str
    value: Value | None
    reading: str
    findings: tuple[Finding, ...]
    accepted: tuple[Finding, ...] = ()  # those that a comment accepts


class Scan(Shown, tuple[Use, ...]):
    """The uses in a text, in its order."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for use in self for finding in use.findings)


def _resolved(mention: Mention, gpu: Target) -> Reading:
    try:
        reading = mention.read()
        own = reading.value.findings if reading.value is not None else ()
        findings = own if reading.findings is None else reading.findings
    except NotConstant as error:
        reading, findings = Reading(None, ""), (Finding("note", "not-constant", str(error)),)
    except FlyvizError as error:
        kind = ENCODINGS.get(mention.encoding)
        if kind is None or gpu.generation in kind.on:
            fault = Finding("error", "does-not-fit", str(error))
        elif kind.instead(gpu):
            fault = Finding("error", "not-on-target", str(error))
        else:
            fault = Finding("note", "unknown-layout", str(error))
        reading, findings = Reading(None, ""), (fault,)
    if not mention.certain:
        findings = tuple(Finding("note", f.kind, f"If this branch is built for {gpu}: {f.message}") for f in findings)
    return reading._replace(findings=findings)


@collector_paused()
def scan(text: str | os.PathLike[str], arch: str | Target | None = None, *, language: str | None = None) -> Scan:
    """Reads C, HIP, FlyDSL, MLIR, LLVM IR, assembly, listings, instruction words and register dumps."""
    if path := named_file(text, languages.SUFFIXES):
        text, language = read_text(path), language or languages.of_file(path)
    text = _PASTE_MARKS.sub(blank, plain(text))
    gpu = target(arch) if arch else declared_target(text)
    if gpu is None:
        raise FlyvizError("The text names no target, and a number's meaning depends on it: give the architecture.")
    written_in = languages.named(language) if language else languages.recognise(text)
    read = [(mention, _resolved(mention, gpu)) for mention in _READERS[written_in](text, gpu)]
    read = without_repeats(read, written_in)
    acceptances = Acceptances(text)
    uses, line, line_start, seen = [], 1, 0, 0
    for (start, end, encoding, *_), (value, how, findings) in sorted(read, key=lambda pair: pair[0].start):
        if breaks := text.count("\n", seen, start):
            line, line_start = line + breaks, text.rfind("\n", seen, start) + 1
        seen, column = start, start - line_start + 1
        placed = tuple(Finding(f.severity, f.kind, f.message, line, column, f.fix) for f in findings or ())
        uses.append(Use(line, column, text[start:end], written_in, encoding, value, how, *acceptances.split(placed)))
    return Scan(uses)
