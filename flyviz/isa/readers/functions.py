"""Where the functions of a disassembly start and end: it shows them like any label, and their padding like code."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.isa import opcodes
from flyviz.isa.readers.text import Line
from flyviz.isa.statements import statement
from flyviz.targets import Target

_SYMBOL = re.compile(r"(?P<address>[0-9a-f]{8,16})\s+<(?P<name>.+)>:")
_MADE_UP_LABEL = re.compile(r"L\d+")  # by --symbolize-operands
_BRANCH = re.compile(r"\s*s_c?branch\w* [^/]*//\s*([0-9A-Fa-f]{6,16}): [0-9A-Fa-f]{4}([0-9A-Fa-f]{4})")
_PADDING = re.compile(r"\s*(?:s_nop 0|s_code_end)\s*//|.*//\s*\w+: 0{8}\s*$|\s*(?:\.\.\.)?\s*$")
_RETURN = re.compile(r"\s*s_set_?pc_[bi]64 s\[30:31\]")
_NEVER_GOES_ON = ("branch", "end", "jump")


class _Branch(NamedTuple):
    address: int
    target: int


class _Boundary(NamedTuple):
    """A symbol, or the end of a section, which has no name."""

    name: str
    address: int
    padding: range  # the lines before it that may only fill a gap
    is_closed: bool  # the code before it cannot fall into it
    may_be_closed: bool  # or it ends in a trap or a call, which need not come back


def _sections(lines: list[Line]) -> Iterator[list[Line]]:
    """Addresses may start again in each."""
    starts = [place for place, line in enumerate(lines) if line.text.startswith(".section ")]
    return (lines[start:stop] for start, stop in pairwise([0, *starts, len(lines)]))


def _branches(section: Sequence[Line]) -> Iterator[_Branch]:
    for line in section:
        if "branch" in line.text and (branch := _BRANCH.match(line.text)):
            address, simm16 = (int(digits, 16) for digits in branch.groups())
            dwords = (simm16 ^ 0x8000) - 0x8000
            yield _Branch(address, address + 4 + 4 * dwords)


def _control_of(mnemonic: str, gpu: Target) -> str:
    try:
        return opcodes.lookup(mnemonic, gpu).control
    except FlyvizError:
        return ""


def _boundary(section: Sequence[Line], place: int, name: str, address: int, gpu: Target) -> _Boundary:
    start = place
    while start and _PADDING.match(section[start - 1].text):
        start -= 1
    before = (statement(section[earlier].text).mnemonic for earlier in reversed(range(start)))
    last = next(filter(None, before), ".section")
    control = "end" if last == ".section" else _control_of(last, gpu)
    is_closed = control in _NEVER_GOES_ON
    # What follows a label is not padding, though it is all s_nop, unless the section has nothing else.
    is_labelled = start > 0 and bool(statement(section[start - 1].text).labels)
    is_all = last == ".section" and not name
    padding = range(place if is_labelled and not is_all else start, place)
    return _Boundary(name, address, padding, is_closed, is_closed or control == "call" or last == "s_trap")


def _symbols(section: Sequence[Line], gpu: Target) -> Iterator[_Boundary]:
    for place, line in enumerate(section):
        symbol = _SYMBOL.match(line.text) if ">:" in line.text else None
        if symbol and not _MADE_UP_LABEL.fullmatch(symbol["name"]) and not symbol["name"].startswith("."):
            yield _boundary(section, place, symbol["name"], int(symbol["address"], 16), gpu)


def likely_functions(lines: list[Line], gpu: Target) -> frozenset[str]:
    """The symbols that no code falls into or branches across, for a listing without its symbol table.

    Hand-written code has plain labels too, and some are like that because only computed jumps lead to them. So it is
    given no functions, unless it keeps the calling convention.
    """
    names, has_plain_labels = set(), False
    for section in _sections(lines):
        branches = list(_branches(section))
        for symbol in _symbols(section, gpu):
            crossings = ((branch.address < symbol.address) != (branch.target < symbol.address) for branch in branches)
            if symbol.may_be_closed and not any(crossings):
                names.add(symbol.name)
            else:
                has_plain_labels = True
    if has_plain_labels and not any(_RETURN.match(line.text) for line in lines):
        return frozenset()
    return frozenset(names)


def without_padding(lines: list[Line], functions: Collection[str], gpu: Target) -> list[Line]:
    """Leaves out what fills the gap after a function, which its text has only as a directive."""
    kept = []
    for section in _sections(lines):
        targets, dropped = {branch.target for branch in _branches(section)}, set[int]()
        for boundary in (*_symbols(section, gpu), _boundary(section, len(section), "", 0, gpu)):
            ends_a_function = boundary.may_be_closed and (boundary.name in functions or not boundary.name)
            addresses = (statement(section[place].text).address for place in boundary.padding)
            if (boundary.is_closed or ends_a_function) and targets.isdisjoint(addresses):
                dropped.update(boundary.padding)
        kept += [line for place, line in enumerate(section) if place not in dropped]
    return kept
