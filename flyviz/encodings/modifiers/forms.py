"""What the modifier tables share. The same bits mean other things to other instructions, so each kind has a form.

A value holds the modifiers where the instruction's own words have them, and its mode names its form.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flyviz.bits import Field, Layout, Value, set_bits
from flyviz.encodings.table import Encoding, Row
from flyviz.findings import Finding, FlyvizError, listed
from flyviz.generations import Generation
from flyviz.targets import Target, target

CALCULATOR = "AMD's matrix instruction calculator"
PSEUDOCODE = "the pseudocode of AMD's ISA manuals"
SOURCES = ("src0", "src1", "src2")

_LIST = re.compile(r"[\[(]\s*[01]\s*(?:,\s*[01]\s*)*[\])]")
_OTHER_BITS = Finding(
    "note",
    "other-bits",
    "Only the modifiers' bits are read, and not the opcode: check that the mode is your instruction's.",
)


@dataclass(frozen=True, eq=False)
class Switches(Field):
    """A flag, or a list such as `neg_lo:[0,1,0]`. `effects` says what each bit does; '' where no source says."""

    effects: tuple[str, ...] = ()

    @property
    def undefined(self) -> int:
        return sum(1 << place for place, effect in enumerate(self.effects) if not effect)

    def checked(self, given: Any) -> int:
        """Also from a list, or its text. As in the assembler, an entry that is left out is 0."""
        if not isinstance(given, str | list | tuple):
            return super().checked(given)
        entries = re.findall("[01]", str(given))
        if not _LIST.fullmatch(str(given).strip()) or len(entries) > self.max.bit_length():
            raise FlyvizError(f"{self.name} takes a number, or a list of 0s and 1s as long as {self.listing(0)}.")
        return int("".join(reversed(entries)), 2)

    def listing(self, raw: int) -> str:
        return f"[{','.join(str(raw >> place & 1) for place in range(self.max.bit_length()))}]"

    def says(self, raw: int) -> str:
        return self.listing(raw) if self.max > 1 else ""


def switches(name: str, bits: str, meaning: str, *effects: str, default: int = 0) -> Switches:
    return Switches(name, bits, meaning, default=default, effects=effects)


def flag(name: str, bit: str, effect: str) -> Switches:
    return switches(name, bit, f"if set, {effect}", effect)


def for_sources(effect: str) -> list[str]:
    return [effect.format(source) for source in SOURCES]


def switch_effects(value: Value, *names: str) -> Iterator[str]:
    """Of the switches that differ from their defaults: those named, or else all, in the layout's order."""
    for field in value.layout.fields:
        if isinstance(field, Switches) and field.effects and (not names or field.name in names):
            for place in set_bits(value[field.name] ^ field.default):
                yield field.effects[place] or f"what {field.name}[{place}] does is unknown"


def no_faults(value: Value, gpu: Target) -> Iterable[Finding]:
    return ()


class Form(NamedTuple):
    mode: str
    subject: str  # the instructions that it is for, as a sentence names them
    on: Generation
    source: str
    fields: Sequence[Field]
    example: Mapping[str, int]
    effects: Callable[[Value], Iterable[str]] = switch_effects
    check: Callable[[Value, Target], Iterable[Finding]] = no_faults
    notes: Sequence[str] = ()


def _undefined_switches(value: Value, form: Form) -> Iterator[Finding]:
    for field in value.layout.fields:
        if isinstance(field, Switches) and (undefined := (value[field.name] ^ field.default) & field.undefined):
            entries = listed(f"{field.name}[{place}]" for place in set_bits(undefined))
            yield Finding("note", "unknown-modifier", f"No source gives {entries} a meaning on {form.subject}.")


def with_forms(
    name: str,
    title: str,
    width: int,
    forms: Sequence[Form],
    mode_for: Callable[[str, Target], str | None] | None = None,
    absent: Mapping[Generation, str] | None = None,
) -> Encoding:
    def form_of(value: Value) -> Form:
        generation = target(value.arch).generation
        return next(form for form in forms if form.mode == value.mode and generation in form.on)

    def sentence(value: Value) -> str:
        form = form_of(value)
        return f"On {form.subject}: {'; '.join(form.effects(value)) or 'nothing is modified'}."

    def check(value: Value, gpu: Target) -> Iterator[Finding]:
        form = form_of(value)
        yield from form.check(value, gpu)
        yield from _undefined_switches(value, form)
        if value.bits & value.layout.unused:
            yield _OTHER_BITS

    def example(layout: Layout) -> int:
        alike = (form for form in forms if form.mode == layout.mode and tuple(form.fields) == layout.fields)
        return layout.pack(next(alike).example)

    rows = [Row(form.on, form.source, *form.fields, mode=form.mode, notes=form.notes) for form in forms]
    return Encoding(name, title, width, rows, example, sentence, check, absent or {}, mode_for=mode_for)
