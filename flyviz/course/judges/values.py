"""Judges of numbers and descriptors. What an answer means comes before any warning, which might give the right one."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

from flyviz.bits import Value, set_bits
from flyviz.course.exercise import Judge
from flyviz.encodings.counters import counts
from flyviz.findings import Finding, FlyvizError, counted, listed
from flyviz.syntax.values import decode

_LARGEST_COUNT = 1_000_000


def count(what: str, answer: Any) -> int:
    if isinstance(answer, float) and answer.is_integer():  # as a division gives it
        answer = int(answer)
    if isinstance(answer, str):
        raise FlyvizError(f"{what} must be a whole number: give just the number, with no quotes.")
    if isinstance(answer, bool) or not isinstance(answer, Integral) or not 0 <= int(answer) <= _LARGEST_COUNT:
        raise FlyvizError(f"{what} must be a whole number, from 0 to {_LARGEST_COUNT:,}.")
    return int(answer)


def value_of(encoding: str, answer: Any, arch: str, mode: str | None = None) -> Value:
    """`decode` fills in missing words with zeros, which would let a short list pass."""
    if isinstance(answer, Value) and answer.encoding != encoding:
        raise FlyvizError(f"That is a value of {answer.encoding}, and the question is about {encoding}.")
    value = decode(encoding, answer, arch, mode)
    words = len(value.words)
    if isinstance(answer, list | tuple) or getattr(answer, "ndim", None) == 1:
        if len(answer) != words:
            raise FlyvizError(f"{encoding} has {counted(words, 'words')}, and that list has {len(answer)}.")
    elif words > 1 and isinstance(answer, str):
        raise FlyvizError(f"Give the {words} words as a list of numbers, lowest first.")
    return value


def meaning(value: Value) -> str:
    return f"On {value.arch}, {value.hex} means this: {value.sentence}"


def first_warning(findings: Iterable[Finding]) -> str | None:
    return next((finding.message for finding in findings if finding.severity != "note"), None)


def stray_bits(bits: int) -> str | None:
    if not bits:
        return None
    noun = "bit" if bits.bit_count() == 1 else "bits"
    return f"It also sets {noun} {listed(set_bits(bits))}, outside every field. Leave such bits at 0."


def other_fields(value: Value, wanted: Value) -> list[str]:
    """Each field of `value` that differs from `wanted`'s, with what it holds."""
    return [
        f"`{name}` is {value.says(name) or raw}" for name, raw in value.fields.items() if raw != wanted.fields.get(name)
    ]


def means(encoding: str, arch: str, fault_of: Callable[[Value], str | None], mode: str | None = None) -> Judge:
    """Takes a number in which `fault_of` finds no fault, with no stray bit and no warning."""

    def judge(answer: Any) -> str | None:
        value = value_of(encoding, answer, arch, mode)
        return fault_of(value) or stray_bits(value.bits & value.layout.unused) or first_warning(value.findings)

    return judge


def waits_for(encoding: str, arch: str, limits: Mapping[str, int]) -> Judge:
    """Takes the wait with just these limits."""
    return means(encoding, arch, lambda value: None if counts(value) == limits else meaning(value))


def has_fields(encoding: str, arch: str, fields: Mapping[str, int], mode: str | None = None) -> Judge:
    """Takes the value with these fields, and 0 in the others."""

    def fault_of(value: Value) -> str | None:
        wanted = Value(value.layout, value.layout.pack(fields), value.arch)
        wrong = other_fields(value, wanted)
        return f"{meaning(value)} What does not fit the question: {listed(wrong)}." if wrong else None

    return means(encoding, arch, fault_of, mode)
