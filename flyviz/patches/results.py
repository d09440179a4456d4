"""What porting a file gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flyviz.findings import Finding
from flyviz.patches.unified import Replacement, SourceText
from flyviz.shown import Shown
from flyviz.syntax.languages import Language
from flyviz.targets import target


class Site(NamedTuple):
    """A stretch of the text that must change, and how. With no `edits` it is left to the author."""

    start: int
    end: int
    kind: str
    message: str
    edits: tuple[Replacement, ...] = ()
    notes: tuple[Finding, ...] = ()

    def left(self, reason: str) -> "Site":
        return self._replace(message=f"{self.message} {reason}", edits=())


@dataclass(frozen=True)
class Change:
    """`new` is None where the patch leaves it. `notes` say what the new code costs, and what of it may be dropped."""

    line: int
    column: int
    old: str
    new: str | None
    kind: str
    message: str
    notes: tuple[Finding, ...] = ()

    @property
    def finding(self) -> Finding:
        words = " ".join([self.message, *(note.message for note in self.notes)])
        return Finding("warning", self.kind, words, self.line, self.column)


@dataclass(frozen=True, repr=False)
class SourcePort(Shown):
    path: str
    language: Language
    arch: str
    to: str
    changes: tuple[Change, ...]
    accepted: tuple[Change, ...]  # by a comment, and so neither patched nor left
    original: SourceText = field(repr=False)
    edits: tuple[Replacement, ...] = field(repr=False)

    @property
    def left(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.new is None)

    @property
    def complete(self) -> bool:
        """Whether the patch makes every change that was found."""
        return not self.left

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(change.finding for change in self.changes)

    @property
    def text(self) -> str:
        """The source once patched."""
        return self.original.edited(self.edits)

    @property
    def diff(self) -> str:
        return self.original.diff(self.edits, self.path)

    @property
    def caveat(self) -> str:
        """What no change speaks of."""
        old, new = target(self.arch).wave_size, target(self.to).wave_size
        if old == new:
            return ""
        return f"A wave has {old} lanes on {self.arch} and {new} on {self.to}: check what counts lanes or holds masks."
