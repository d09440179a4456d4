"""Short words for a sweep's values, in which no two values read alike."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flyviz.views.studies.figures.ticks import number_in_words, size_in_words

Point = Mapping[str, Any]
SIZES = ("bytes", "stride", "width")
_MAX_LINES = 6  # of a sequence that is shown whole
_MAX_FORKS = 3
_MAX_CHARACTERS = 120  # of a line


class _Listing(NamedTuple):
    lines: list[str]  # those that are not blank
    numbers: list[int]  # of each, in the text


def _listing(text: str) -> _Listing:
    lines = {number: " ".join(line.split()) for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    return _Listing(list(lines.values()), list(lines))


def _shared_lines(lines: Sequence[str], others: Sequence[str]) -> int:
    for number, (line, other) in enumerate(zip(lines, others, strict=False)):
        if line != other:
            return number
    return min(len(lines), len(others))


def _clipped(line: str) -> str:
    if len(line) <= _MAX_CHARACTERS:
        return line
    return f"{line[: _MAX_CHARACTERS // 2]}…{line[-_MAX_CHARACTERS // 2 :]}"


def _abridged(listing: _Listing, listings: Sequence[_Listing]) -> list[str]:
    """The first line, and those at which it parts from the other listings."""
    lines, numbers = listing
    if len(lines) <= _MAX_LINES:
        return lines
    forks = {_shared_lines(lines, other.lines) for other in listings} - {0, len(lines)}
    shown = [f"line {numbers[fork]}: {lines[fork]}" for fork in sorted(forks)[-_MAX_FORKS:]]
    return [lines[0], *shown, f"… {len(lines):,} lines in all"]


def _texts_in_words(texts: Sequence[str]) -> list[str]:
    listings = [_listing(text) for text in texts]
    shortened = ["\n".join(map(_clipped, _abridged(listing, listings))) for listing in listings]
    if len({" ".join(words.split()) for words in shortened}) == len(shortened):
        return shortened
    return [f"#{number}: {words}" for number, words in enumerate(shortened, 1)]


def _values_in_words(name: str, values: Sequence[Any]) -> dict[Any, str]:
    distinct = list(dict.fromkeys(values))
    if isinstance(distinct[0], str):
        return dict(zip(distinct, _texts_in_words(distinct), strict=True))
    words = size_in_words if name in SIZES else number_in_words
    return {value: f"{'buffer' if name == 'bytes' else name} = {words(value)}" for value in distinct}


def points_in_words(names: Sequence[str], points: Sequence[Point]) -> list[str]:
    """For each point, its values of these parameters."""
    words = {name: _values_in_words(name, [point[name] for point in points]) for name in names}
    described = []
    for point in points:
        parts = [words[name][point[name]] for name in names]
        separator = "\n" if any("\n" in part for part in parts) else ", "
        described.append(separator.join(parts))
    return described
