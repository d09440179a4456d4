"""What the runs show, as a report holds it. Nothing here loads NumPy, so a kernel that is not run never does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from flyviz.simulation.abi import Shape, ShapeSource

if TYPE_CHECKING:
    from flyviz.analysis.lds.lifetimes import Lifetime
    from flyviz.analysis.lds.usage import Usage
    from flyviz.simulation.launch import Launch

MAX_RACES = 50  # of one run

Doubt = Literal["branches", "lanes", "addresses", "guesses", "samples", "threads", "incomplete"]
"""What a race rests on, besides the code."""


@dataclass(frozen=True)
class Side:
    line: int
    action: str  # 'read', 'write', 'atomic' or 'copy'
    wave: int
    trip: int  # the wave's nth time at this instruction
    lifetime: Lifetime = field(repr=False, compare=False)


@dataclass(frozen=True)
class Mend:
    """What to put before a line: a wait, then a barrier, or one of them."""

    line: int
    limits: Mapping[str, int]
    barrier: bool
    loose_wait: int | None  # the line of a wait that leaves the earlier access in flight
    is_possible: bool  # not where a barrier is needed, and the waves pass no place between the two alike


@dataclass(frozen=True)
class Race:
    earlier: Side
    later: Side
    bytes: tuple[tuple[int, int], ...]  # the first and last of each stretch that both touch; none where unknown
    mend: Mend
    also: tuple[int, ...]  # lines of other later accesses that the same mend orders
    doubts: tuple[Doubt, ...]
    launch: Launch = field(repr=False, compare=False)

    @property
    def barriers_passed(self) -> tuple[int, int] | None:
        """The places of the last barrier before each, where the waves came to one epoch by different barriers."""
        earlier, later = self.earlier.lifetime, self.later.lifetime
        if not 0 < earlier.first_epoch == later.first_epoch:
            return None
        first, second = (
            side.history.track.path[side.history.signals[side.first_epoch - 1]] for side in (earlier, later)
        )
        return (first, second) if first != second else None


@dataclass(frozen=True)
class BankUse:
    """The worst group of lanes of an access."""

    ways: int
    banks: int
    wave: int
    lanes: tuple[int, ...]
    words: tuple[tuple[int, ...], ...] = field(repr=False)  # by lane; none for an idle one
    broadcasts: bool = field(repr=False)  # lanes that want one word share a turn

    @property
    def worst_bank(self) -> tuple[int, list[int]]:
        """With the lanes that meet in it."""
        words_in: dict[int, set[int]] = {}
        lanes_in: dict[int, list[int]] = {}
        for lane, words in zip(self.lanes, self.words, strict=True):
            for word in words:
                words_in.setdefault(word % self.banks, set()).add(word)
                lanes_in.setdefault(word % self.banks, []).append(lane)
        bank = max(words_in, key=lambda bank: (len(words_in[bank]), len(lanes_in[bank])))
        return bank, lanes_in[bank]


@dataclass(frozen=True)
class Workgroup:
    """What the runs of one kernel assumed, and how far they got."""

    kernel: str
    threads: Shape
    threads_from: ShapeSource
    waves: int
    samples: tuple[int, ...]  # in each run, that of the first argument that was not given
    guessed_branches: tuple[int, ...]  # lines
    instructions: int
    instructions_reached: int
    accesses: int
    accesses_reached: int
    accesses_judged: int  # those that race, or were shown not to
    stopped_at: int | None  # the line at which the runs were cut short
    usage: Usage = field(repr=False, compare=False)
