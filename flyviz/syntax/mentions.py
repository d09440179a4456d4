"""What each language's reader finds: a place in the text, and how to work out the value written there."""

from collections.abc import Callable
from typing import NamedTuple

from flyviz.bits import Value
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
    number = evaluate(text.strip(), dialect, lookup)
    return Reading(read(encoding, number, gpu, mode), reading(text, number, dialect))


def access_kind(name: str) -> str | None:
    """The cache-policy mode of an instruction or an intrinsic."""
    return next((kind for kind in ("atomic", "store", "load") if kind in name), None)
