"""What each language's reader finds: a place in the text, and how to work out the value written there."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings.buffer import WIDE_DESCRIPTORS
from flyviz.encodings.catalogue import read
from flyviz.findings import Finding
from flyviz.syntax.constants import Dialect, Lookup, evaluate, reading
from flyviz.targets import Target


class Reading(NamedTuple):
    value: Value | None
    how: str = "named fields"
    findings: tuple[Finding, ...] | None = None  # in place of the value's own, where the context knows better


class Mention(NamedTuple):
    """`read` raises FlyvizError for what the target lacks or cannot hold, and NotConstant for what must be run."""

    start: int
    end: int
    encoding: str
    read: Callable[[], Reading]
    certain: bool = True  # False under a guard that may choose another GPU

    def moved(self, by: int) -> "Mention":
        return Mention(self.start + by, self.end + by, *self[2:])


def numeric(
    encoding: str, text: str, dialect: Dialect, gpu: Target, lookup: Lookup | None = None, mode: str | None = None
) -> Reading:
    """The reading of an operand that is written as a number or a constant expression."""
    return as_written(encoding, evaluate(text.strip(), dialect, lookup), text, dialect, gpu, mode)


def as_written(
    encoding: str, number: int, text: str, dialect: Dialect, gpu: Target, mode: str | None = None
) -> Reading:
    """The reading of an operand whose `text` comes to `number`."""
    if dialect == "c" and number >> 31 == 1:
        number -= 1 << 32  # the builtins take an int, so `~0x0f00u` is negative
    if encoding == "s_waitcnt" and dialect != "asm" and number >> 16 == -1:
        number &= 0xFFFF  # LLVM drops the upper half, which is all ones where a count is cleared from -1
    return Reading(read(encoding, number, gpu, mode), reading(text, number % (1 << 32), dialect))


def flags(text: str, dialect: Dialect, gpu: Target, lookup: Lookup | None, raw: bool) -> Reading:
    """A descriptor's flags. A check by index is a fault only where the buffer is known to be `raw`."""
    reading = numeric("buffer_flags", text, dialect, gpu, lookup)
    assert reading.value is not None
    return reading._replace(
        findings=tuple(finding for finding in reading.value.findings if raw or finding.kind != "bounds-check")
    )


def word3(text: str, dialect: Dialect, gpu: Target, lookup: Lookup | None, raw: bool) -> Reading:
    """A descriptor's last word, which is its flags until gfx1250."""
    if gpu.generation not in WIDE_DESCRIPTORS:
        return flags(text, dialect, gpu, lookup, raw)
    word = evaluate(text.strip(), dialect, lookup) & 0xFFFFFFFF
    value = read("buffer_rsrc", word << 96, gpu)
    message = (
        f"{word:#x} looks like an older GPU's word 3. On {gpu} it sets a stride of {value['stride']:,}; "
        "a raw buffer wants 0."
    )
    faults = (
        replace(finding, message=message) if finding.kind == "foreign-descriptor" else finding
        for finding in value.findings
    )
    return Reading(value, "word 3 alone", tuple(faults))


def access_kind(name: str) -> str | None:
    """The cache-policy mode of an instruction or an intrinsic."""
    kinds = ("load",) if "atomic_buffer_load" in name else ("atomic", "store", "load")
    return next((kind for kind in kinds if kind in name), None)
