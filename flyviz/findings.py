"""What flyviz says about an input: findings beside a result, or an error in its place."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

Severity = Literal["error", "warning", "note"]
_PLURAL_END = re.compile(r"(?<=cop|uer)ies\b|(?<=access)es\b|(?<=[a-rt-z])s\b|(?<=\A[SV]GPR)s\b")  # not "of VGPRs"


class Fix(NamedTuple):
    """The right number for a value's own encoding. With `written_for`, what that number means on that GPU."""

    bits: int
    written_for: str | None = None


class Edit(NamedTuple):
    """Instructions to put before a line of assembly, or in its place."""

    line: int
    code: tuple[str, ...]
    replaces: bool = False


@dataclass(frozen=True)
class Finding:
    severity: Severity
    kind: str
    message: str
    line: int | None = None
    column: int | None = None
    fix: Fix | None = field(default=None, repr=False, compare=False)
    certain: bool = True  # false for an error that needs a path which may not exist
    edits: tuple[Edit, ...] = field(default=(), repr=False, compare=False)  # that mend a kernel, all together

    @property
    def rank(self) -> tuple[int, bool]:
        """The worst is the lowest."""
        return get_args(Severity).index(self.severity), not self.certain

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.line else ""
        return f"{place}{self.severity}: {self.message} [{self.kind}]"


class FlyvizError(Exception):
    """A refusal. The message names the cause and the way out. `line` is the input's line, where known."""

    study: Any = None  # from `measure`: the points that were finished before the failure

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of flyviz's own frames, which tell the user nothing.
        return [f"{type(self).__name__}: {self}"]


class LoweringError(FlyvizError):
    """The compiler could not lower a snippet."""


class NoDeviceError(FlyvizError):
    """There is no GPU to measure on."""


def unknown_name(what: str, name: object, known: Iterable[str]) -> FlyvizError:
    """The error for a misspelt name, with the nearest right ones."""
    from difflib import get_close_matches

    names = list(known)
    shown = str(name)[:60]
    nearest = names if len(names) <= 12 else get_close_matches(shown.lower(), names, n=4, cutoff=0)
    advice = "Choose from" if nearest is names else "The nearest are"
    return FlyvizError(f"Unknown {what} {shown!r}. {advice}: {', '.join(nearest) or 'none'}.")


def listed(words: Iterable[object], joiner: str = "and") -> str:
    """'a, b and c'."""
    *most, last = [str(word) for word in words] or [""]
    return f"{', '.join(most)} {joiner} {last}" if most else last


def lines_in_words(lines: Iterable[int], most: int = 6) -> str:
    """'line 4' or 'lines 4, 7 and 12 more'."""
    every = list(lines)
    shown = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1} more"]
    return f"{'lines' if len(every) > 1 else 'line'} {listed(shown)}"


def counted(number: int, plural: str) -> str:
    """'1 copy' or '1,024 copies'."""
    return f"{number:,} {_PLURAL_END.sub(_singular_end, plural) if number == 1 else plural}"


def _singular_end(end: re.Match[str]) -> str:
    return "y" if end[0] == "ies" else ""
