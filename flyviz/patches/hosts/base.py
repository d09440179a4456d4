"""What porting asks of a language. As it stands, it serves for assembly."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from flyviz.bits import Value
from flyviz.patches.strings import Lexed, Template
from flyviz.patches.unified import Replacement, SourceText
from flyviz.syntax.languages import Language
from flyviz.targets import Target

Guard = Literal["both", "neither", "old-only", "unsure"]
"""For which of the two GPUs some code is built. Code for the new one alone needs no port, and counts as `neither`."""
Edits = tuple[Replacement, ...]


class Call(NamedTuple):
    """Of a builtin, an intrinsic or an operation."""

    start: int
    end: int
    written: str
    name: str  # as the tables have it


class Host:
    """A method that gives no edits has found no safe ones."""

    def __init__(self, source: SourceText, language: Language, here: Target, there: Target) -> None:
        self.source, self.text, self.language = source, source.text, language
        self.here, self.there = here, there

    @cached_property
    def lexed(self) -> Lexed:
        return Lexed(self.text, self.language)

    def templates(self) -> Iterator[Template]:
        return iter(())

    def lacking_calls(self) -> Iterator[Call]:
        return iter(())

    def named_waits(self) -> Iterator[Call]:
        """Every place that names one, since `scan` reads only plain calls."""
        return iter(())

    def guard(self, offset: int) -> Guard:
        return "both"

    def named_counts(self, start: int, end: int) -> dict[str, str]:
        """Those of a call that names its counters, as they are written."""
        return {}

    def is_encoded_anew(self, start: int, end: int) -> bool:
        """Whether a call that names its counters compiles for the new GPU too."""
        return True

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        """Puts them in place of a call."""
        return ()

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        """Puts it in place of a call's argument, or of a constant that stands alone."""
        return ()
