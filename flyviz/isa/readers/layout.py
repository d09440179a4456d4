"""Where the assembler would put each instruction: its section, its labels and its address."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate, Label

# Code stands where no plain constant is likely to point, with each section or pasted listing far from the last.
_BASE, _APART = 0x7F00_5A00_0000, 1 << 26
_SECTION_MOVES = (".pushsection", ".popsection", ".previous", ".subsection")
_INLINE_INTEGERS = range(-16, 65)


class _Section(NamedTuple):
    name: str
    subsection: int = 0


class _Run(NamedTuple):
    """Instructions with no change of section between them."""

    number: int
    section: _Section
    start: int
    stop: int


def _likely_size(instruction: Instruction) -> int:
    """Right for scalar ALU instructions, which is what sums on the program counter need."""
    if instruction.opcode.unit != "salu":
        return 8
    takes_literals = len(instruction.opcode.roles) > 1 or instruction.opcode.trait
    if not takes_literals:
        return 4
    for operand in instruction.operands:
        if isinstance(operand, Label) or (isinstance(operand, Immediate) and operand.value not in _INLINE_INTEGERS):
            return 8
    return 4


class Layout:
    SECTION_DIRECTIVES = (".text", ".section", ".data", ".rodata", ".bss", *_SECTION_MOVES)

    def __init__(self) -> None:
        self._current = self._previous = _Section(".text")
        self._pushed: list[tuple[_Section, _Section]] = []
        self._executable = {".text"}
        self._switches = [(self._current, 0)]
        self._labels: list[tuple[str, int, int]] = []  # with its place, and the number of its run
        self._alignments: dict[int, int] = {}
        self._addresses: dict[int, int] = {}
        self._sizes: dict[int, int] = {}
        self._gaps: set[int] = set()

    @property
    def in_code(self) -> bool:
        return self._current.name in self._executable

    def switch(self, directive: str, operands: str, place: int) -> None:
        if directive == ".pushsection":
            self._pushed.append((self._current, self._previous))
        if directive == ".popsection":
            self._current, self._previous = self._pushed.pop() if self._pushed else (self._current, self._previous)
        else:
            self._current, self._previous = self._named(directive, operands), self._current
        self._switches.append((self._current, place))

    def _named(self, directive: str, operands: str) -> _Section:
        name, _, flags = (part.strip(' \t"') for part in operands.partition(","))
        number = int(name) if name.isdecimal() and len(name) < 6 else 0
        if directive == ".previous":
            return self._previous
        if directive == ".subsection":
            return _Section(self._current.name, number)
        if directive not in (".section", ".pushsection"):
            return _Section(directive, number)
        if name.startswith(".text") or re.match(r"[a-w]*x|.*#execinstr", flags):
            self._executable.add(name)
        return _Section(name)

    def label(self, name: str, place: int) -> None:
        self._labels.append((name, place, len(self._switches) - 1))

    def align(self, place: int, boundary: int) -> None:
        if self.in_code:
            self._alignments[place] = max(boundary, self._alignments.get(place, 1))

    def skip(self, place: int) -> None:
        """Data of an unknown size stands before this place."""
        self._gaps.add(place)

    def place(self, place: int, address: int | None, size: int | None) -> None:
        if address is not None:
            self._addresses[place] = address
        if size:
            self._sizes[place] = size

    def _runs(self, count: int) -> list[_Run]:
        stops = [*(start for _, start in self._switches[1:]), count]
        spans = enumerate(zip(self._switches, stops, strict=True))
        return [_Run(number, section, start, stop) for number, ((section, start), stop) in spans]

    def _in_memory_order(self, count: int) -> Iterator[list[_Run]]:
        """The runs of each section."""
        sections: dict[str, list[_Run]] = {}
        for run in self._runs(count):
            sections.setdefault(run.section.name, []).append(run)
        for runs in sections.values():
            yield sorted(runs, key=lambda run: run.section.subsection)

    def _next_places(self, count: int) -> dict[int, int]:
        """For each run, the place of the next instruction that its section has."""
        following = {}
        for runs in self._in_memory_order(count):
            place = count
            for run in reversed(runs):
                following[run.number] = place
                if run.start < run.stop:
                    place = run.start
        return following

    def continuations(self, count: int) -> dict[int, int]:
        following = self._next_places(count)
        filled = (run for run in self._runs(count) if run.start < run.stop)
        return {run.stop - 1: following[run.number] for run in filled if following[run.number] != run.stop}

    def labels(self, count: int) -> list[tuple[str, int]]:
        """Those of data stand at the end of the code."""
        following, runs = self._next_places(count), self._runs(count)
        return [(name, place if place < runs[run].stop else following[run]) for name, place, run in self._labels]

    def addresses(self, code: Sequence[Instruction]) -> tuple[list[int], bool]:
        """And whether they are the true ones."""
        if 2 * len(self._addresses) > len(code):
            return self._listed_addresses(len(code)), True
        addresses, base = [0] * len(code), _BASE
        likely = {instruction: _likely_size(instruction) for instruction in set(code)}
        for runs in self._in_memory_order(len(code)):
            address = base
            for place in (place for run in runs for place in range(run.start, run.stop)):
                if place in self._gaps:
                    address += _APART
                if place in self._alignments:
                    address += -address % self._alignments[place]
                addresses[place] = address
                address += self._sizes.get(place) or likely[code[place]]
            base = address - address % _APART + _APART
        return addresses, len(self._sizes) == len(code)

    def _listed_addresses(self, count: int) -> list[int]:
        """A line that was added to a listing by hand gets one that nothing can branch to."""
        addresses, base, before = [-_APART * (place + 1) for place in range(count)], _BASE, -1
        for place, address in self._addresses.items():
            if address <= before:  # another section, or another listing
                base += before - before % _APART + _APART
            addresses[place] = base + address
            before = address
        return addresses
