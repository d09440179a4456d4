"""Code as a reader gives it, whatever file it came from: instructions in the order of their lines."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flyviz.findings import Finding
from flyviz.isa.instruction import Instruction
from flyviz.isa.metadata import Metadata
from flyviz.targets import Target

END_OF_A_FUNCTION = ".Lfunc_end"
_INLINE_MARK = re.compile(r"\s*;;#ASM(?:START|END)")
_LOCAL_LABEL = re.compile(r"(\d+)([bf])")


class Timing(NamedTuple):
    """A profiler's totals for one instruction, over all its hits, in cycles. Older profilers give no stall."""

    hits: int
    stall: int | None
    latency: int  # the stall and the time to issue
    idle: int = 0  # since the instruction before


def is_for_debuggers(label: str) -> bool:
    """Compilers make these to mark places for line tables."""
    return label.startswith((".Ltmp", ".Lfunc_begin", END_OF_A_FUNCTION, ".Lheld_back"))


def not_followed(line: int | None, cause: str) -> Finding:
    ending = "" if cause.endswith((".", "?")) else "."
    return Finding("warning", "incomplete", f"Not followed: {cause}{ending}", line)


@dataclass(frozen=True, eq=False)
class Listing:
    """A place is the index of an instruction. Their number stands for the end of the code."""

    gpu: Target
    text: str
    wave_size: int
    instructions: Sequence[Instruction] = ()
    lines: Sequence[int] = ()
    addresses: Sequence[int] = ()
    has_true_addresses: bool = False  # otherwise they only keep the order, and the distances within scalar code
    labels: Sequence[tuple[str, int]] = ()
    functions: frozenset[str] = frozenset()  # the labels that are declared to be functions
    # The next place in a section, where another comes between.
    continues_at: Mapping[int, int] = field(default_factory=dict)
    sources: Mapping[int, str] = field(default_factory=dict)  # by line: where in the user's source it came from
    words: Mapping[int, int] = field(default_factory=dict)  # of those that name a label, where a listing shows them
    timings: Mapping[int, Timing] = field(default_factory=dict)  # by line
    wave_folder: Path | None = None  # where a trace's per-wave files would be
    problems: Sequence[Finding] = ()
    metadata: Metadata = field(default_factory=Metadata)
    origin: Path | str | bytes = ""  # what `explain` would make this listing from again
    dynamic_lds: Mapping[str, int] = field(default_factory=dict)  # by kernel, where its launch is known

    def after(self, place: int) -> int:
        return self.continues_at.get(place, place + 1)

    def address_after(self, place: int) -> int:
        following = self.after(place)
        return self.addresses[following] if following < len(self.addresses) else self.addresses[place] + 4

    def stall_at(self, place: int) -> int | None:
        """As a trace measured it. The latency stands in where there is none, and at a barrier, where a CSV has it."""
        timing = self.timings.get(self.lines[place])
        if timing is None:
            return None
        if timing.stall is None:
            return timing.latency
        return max(timing.stall, timing.latency) if self.instructions[place].control == "barrier" else timing.stall

    @cached_property
    def place_on(self) -> dict[int, int]:
        """By line."""
        return {line: place for place, line in enumerate(self.lines)}

    @cached_property
    def _places_of_labels(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for name, place in self.labels:
            insort(places.setdefault(name, []), place)
        return places

    @cached_property
    def labels_at(self) -> Mapping[int, Sequence[str]]:
        """By place."""
        names: dict[int, list[str]] = {}
        for name, place in self.labels:
            names.setdefault(place, []).append(name)
        return names

    def place_of_label(self, name: str, near: int) -> int | None:
        """Listings that were pasted together reuse labels, so the nearest is taken."""
        if local := _LOCAL_LABEL.fullmatch(name):
            number, direction = local.groups()
            places = self._places_of_labels.get(number, [])
            split = bisect_right(places, near)
            return min(places[split:], default=None) if direction == "f" else max(places[:split], default=None)
        places = self._places_of_labels.get(name, [])
        split = bisect_left(places, near)
        return min(places[max(split - 1, 0) : split + 1], key=lambda place: abs(place - near), default=None)

    @cached_property
    def _inline_assembly_marks(self) -> list[int]:
        """The lines that open and close it, in turn."""
        return [number for number, line in enumerate(self.text.split("\n"), 1) if _INLINE_MARK.match(line)]

    def is_compilers_own(self, place: int) -> bool:
        """In LLVM's output as text, and outside inline assembly."""
        is_llvms = any(name.startswith(END_OF_A_FUNCTION) for name, _ in self.labels)
        return is_llvms and bisect_left(self._inline_assembly_marks, self.lines[place]) % 2 == 0

    @cached_property
    def names_the_lds_aperture(self) -> bool:
        """Without it, the code makes no flat address that is in LDS."""
        return "shared_base" in self.text

    @cached_property
    def place_at(self) -> dict[int, int]:
        """By address."""
        return {address: place for place, address in enumerate(self.addresses)}
