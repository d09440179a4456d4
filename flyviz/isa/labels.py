"""The number that the assembler puts for an expression over labels."""

import re

from flyviz.isa.listing import Listing
from flyviz.isa.operands import Label
from flyviz.syntax.constants import Definition, NotConstant, evaluate

_TRIAL_SHIFT = 4096  # moving all the code tells an address, which moves with it, from a distance
_RELOCATION = re.compile(r"@rel(?:32@(lo|hi)|64)")


def label_value(listing: Listing, label: Label, place: int) -> int | None:
    """A distance between labels is as it is, and a label is relative to the literal."""
    relocation = _RELOCATION.search(label.expression)
    expression = _RELOCATION.sub("", label.expression)
    value, moved = (_with_addresses(listing, expression, place, shift) for shift in (0, _TRIAL_SHIFT))
    if value is None or moved is None or value == moved:
        return value
    if moved - value != _TRIAL_SHIFT or ("-" in expression and not relocation):
        return None
    distance = value - (listing.addresses[place] + 4)
    return distance >> 32 if relocation and relocation[1] == "hi" else distance


def _with_addresses(listing: Listing, expression: str, place: int, shift: int) -> int | None:
    def address_of(name: str) -> Definition | None:
        labelled = listing.place_of_label(name, place)
        if labelled is None or labelled == len(listing.addresses):
            return None
        return Definition(str(listing.addresses[labelled] + shift))

    try:
        return evaluate(expression, "asm", address_of)
    except NotConstant:
        return None
