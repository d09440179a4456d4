"""Waits that are not on the memory counters. So far they are only decoded, and the report says so."""

from collections.abc import Iterator

from flyviz.analysis.checks.solved import Solved
from flyviz.findings import Finding, lines_in_words
from flyviz.isa.listing import Listing


def unchecked_lines(listing: Listing) -> list[int]:
    pairs = zip(listing.lines, listing.instructions, strict=True)
    return [line for line, instruction in pairs if instruction.value is not None and instruction.limits is None]


def check(solved: Solved) -> Iterator[Finding]:
    if lines := unchecked_lines(solved.program.listing):
        message = f"The ALU, event or s_wait_xcnt waits on {lines_in_words(lines)} are decoded, and not checked."
        yield Finding("note", "not-checked", message, lines[0])
