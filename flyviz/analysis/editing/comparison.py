"""A draft against its original: what it costs, what is found in it, and whether it still computes the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from flyviz.analysis.editing.dependences import (
    ENDS_A_BLOCK,
    OUTSIDE,
    BrokenRead,
    Memory,
    broken_reads,
    only_waits,
    why_races_may_be_missed,
    writes_memory,
)
from flyviz.analysis.editing.draft import Draft
from flyviz.analysis.report import Region, Report
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import first_run

_MOST_DOUBTS = 20


@dataclass(frozen=True, eq=False)
class Version:
    """A draft and its report."""

    draft: Draft
    report: Report

    @cached_property
    def places(self) -> dict[int, list[int]]:
        """By the name of their line."""
        places: dict[int, list[int]] = {}
        for place, line in enumerate(self.report.listing.lines):
            places.setdefault(self.draft.name_at(line), []).append(place)
        return places

    def name_of(self, place: int) -> int:
        return self.draft.name_at(self.report.listing.lines[place])

    def code_of(self, name: int) -> list[Instruction]:
        return [self.report.listing.instructions[place] for place in self.places.get(name, ())]


class CostChange(NamedTuple):
    region: Region  # in the draft
    is_a_loop: bool
    before: int
    after: int


class Comparison(NamedTuple):
    """Lines are the draft's."""

    costs: Sequence[CostChange]
    new: Sequence[Finding]  # errors and warnings
    mended: Sequence[Finding]
    breaks: Sequence[Finding]  # errors where it computes something else, and warnings where it may

    @property
    def is_broken(self) -> bool:
        return any(finding.severity == "error" for finding in (*self.new, *self.breaks))


def _meaning(instruction: Instruction) -> object:
    return instruction.mnemonic, instruction.operands, instruction.modifiers, instruction.defs, instruction.uses


def check_same_code(old: Version, new: Version) -> None:
    """A move past a `.set`, or into a macro, a repeat or a condition, gives other instructions than were meant."""
    draft = new.draft
    for name in sorted(draft.inserted & draft.line_of.keys() | draft.replaced.keys() & draft.line_of.keys()):
        code = new.code_of(name)
        if len(code) != 1 or code[0].problem:
            cause = code[0].problem if code else "it is no instruction, or stands in a macro, a repeat or a condition"
            raise FlyvizError(f"The new line {draft.line_of[name]} cannot be read: {cause}.")
    for name in sorted((old.places.keys() | new.places.keys()) - draft.inserted - {*draft.replaced, *draft.deleted}):
        before, after = old.code_of(name), new.code_of(name)
        is_alike = len(before) == len(after) and all(
            one.text == two.text and one.accessed == two.accessed for one, two in zip(before, after, strict=True)
        )
        if not is_alike or (name in draft.moved and list(map(_meaning, before)) != list(map(_meaning, after))):
            raise FlyvizError(
                f"Line {old.draft.line_of.get(name, name)} would stand for other code after that: a `.set`, a macro, "
                "a condition or `s_set_vgpr_msb` changes its meaning on the way."
            )


def _costs(old: Version, new: Version) -> Iterator[CostChange]:
    """The hot loop and its kernel, and any other loop or kernel that changed."""
    hot = old.report.hottest
    for is_a_loop in (True, False):
        olds, news = (version.report.loops if is_a_loop else version.report.kernels for version in (old, new))
        if len(olds) != len(news):
            continue
        for before, after in zip(olds, news, strict=True):
            is_main = len(olds) == 1 or (hot is not None and hot.first in before and (before is hot or not is_a_loop))
            if before.cost and after.cost and (is_main or before.cost.cycles != after.cost.cycles):
                yield CostChange(after, is_a_loop, before.cost.cycles, after.cost.cycles)


def _not_in(version: Version, other: Version) -> list[Finding]:
    """A finding is known by its kind and the name of its line."""

    def grave(of: Version) -> Iterator[tuple[object, Finding]]:
        for finding in of.report.findings:
            if finding.severity != "note":
                yield (finding.severity, finding.kind, of.draft.name_at(finding.line or 0)), finding

    known, findings = Counter(key for key, _ in grave(other)), []
    for key, finding in grave(version):
        known[key] -= 1
        if known[key] < 0:
            findings.append(finding)
    return findings


class _Breaks:
    """Registers are followed in the original's program, in the draft's order."""

    def __init__(self, old: Version, new: Version) -> None:
        assert old.report.program and new.report.program
        self._old, self._new, self._program = old, new, old.report.program
        self._code = old.report.listing.instructions
        self._now = {  # the draft's place for each of the original's
            place: later
            for name, places in old.places.items()
            for place, later in zip(places, new.places.get(name, ()), strict=False)
        }
        self._moved = sorted(place for name in new.draft.moved for place in old.places.get(name, ()))
        self._moved = [place for place in self._moved if place in self._now]

    def _line(self, place: int) -> int:
        return self._new.report.listing.lines[self._now[place]]

    def _error(self, line: int | None, words: str) -> Finding:
        return Finding("error", "changes-result", words, line)

    def _rewritten(self) -> Iterator[Finding]:
        old, new = self._old, self._new
        for name in sorted({*new.draft.inserted, *new.draft.replaced, *new.draft.deleted}):
            if not all(map(only_waits, old.code_of(name) + new.code_of(name))):
                line = new.draft.line_of.get(name)
                what = "This line is new" if line else f"`{new.draft.deleted[name]}` was deleted"
                yield Finding("warning", "may-change-result", f"{what}, and does more than wait.", line)

    def _blocks(self, version: Version) -> list[int]:
        """For each place, the count of branches and their targets above it."""
        program = version.report.program
        assert program
        code, blocks, count = program.listing.instructions, [], 0
        targets = {target for block in program.blocks for target in block.targets}
        for place in range(len(code)):
            count += place in targets
            blocks.append(count)
            count += code[place].control in ENDS_A_BLOCK
        return blocks

    def _read_in_words(self, read: BrokenRead) -> Finding:
        def source(place: int) -> str:
            return "earlier code" if place == OUTSIDE else f"line {self._line(place)}"

        reader = "Later code" if read.reader == OUTSIDE else "It"
        words = (
            f"{reader} now reads `{first_run(read.registers)}` from {source(read.instead)}, not {source(read.writer)}."
        )
        return self._error(self._line(read.instead if read.reader == OUTSIDE else read.reader), words)

    def _registers(self) -> Iterator[Finding]:
        before, after = self._blocks(self._old), self._blocks(self._new)
        computing = [place for place in self._moved if not only_waits(self._code[place])]
        strays = {place for place in computing if before[place] != after[self._now[place]]}
        for place in sorted(strays):
            yield self._error(
                self._line(place), "It has left its block, so it runs on other paths or trips than before."
            )
        for block in self._program.blocks:
            if moved := [place for place in computing if block.start <= place < block.stop and place not in strays]:
                stayed = (
                    place for place in range(block.start, block.stop) if place in self._now and place not in strays
                )
                order = sorted(stayed, key=self._now.__getitem__)
                yield from map(self._read_in_words, broken_reads(self._program, order, moved))

    def _memory(self) -> Iterator[Finding]:
        memory, now = Memory(self._new.report), self._now
        for place in self._moved:
            passed = (other for other in now if (other < place) != (now[other] < now[place]))
            doubts = ((other, doubt) for other in passed if (doubt := memory.doubt(now[place], now[other])))
            for other, doubt in doubts:
                words = f"It has changed places with line {self._line(other)}: {doubt}."
                yield Finding("warning", "may-change-result", words, self._line(place))
                break

    def _lost_guard(self, name: int) -> str:
        """Why a changed wait or barrier may have guarded something that no check sees."""
        old, new = self._old, self._new
        place = old.places[name][0]
        wait, instruction = old.report.wait_at(old.report.listing.lines[place]), self._code[place]
        if not (wait or instruction.control == "barrier"):
            return ""
        if new.report.lds_accesses and (cause := why_races_may_be_missed(new.report)):
            return f"A wait or a barrier has changed, and a race may be missed: {cause}."
        if wait is None:
            is_lost = name in new.draft.deleted and Memory(old.report).is_stored_to_before(place)
            return "The deleted barrier may have ordered stores to memory between waves." if is_lost else ""
        now = new.report.wait_at(new.draft.line_of.get(name, 0))
        still = now.retired_places if now else frozenset()
        stores = (own for own in wait.retired_places if writes_memory(self._code[own]))
        if wait.loosest == wait.limits and any(self._now.get(store) not in still for store in stores):
            return f"`{wait.text}` waited for a store, which another wave may rely on."
        return ""

    def _unguarded(self) -> Iterator[Finding]:
        draft, said = self._new.draft, set()
        for name in sorted({*draft.moved, *draft.replaced, *draft.deleted} & self._old.places.keys()):
            if (words := self._lost_guard(name)) and words not in said:
                said.add(words)
                yield Finding("warning", "may-change-result", words, draft.line_of.get(name))

    def findings(self) -> list[Finding]:
        every = [*self._registers(), *self._rewritten(), *self._memory(), *self._unguarded()]
        return list(dict.fromkeys(every))[:_MOST_DOUBTS]


def compare(old: Version, new: Version) -> Comparison:
    return Comparison(list(_costs(old, new)), _not_in(new, old), _not_in(old, new), _Breaks(old, new).findings())
