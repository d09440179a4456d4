"""Kernels with one barrier deleted or one wait loosened. Lines keep their numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from simulation.hostile_orders import meaning

KINDS = ("deleted barrier", "loosened copy wait", "loosened LDS wait")
_NAMES = {"ds": "lgkmcnt", "vm": "vmcnt"}


class Mutant(NamedTuple):
    kind: str
    line: int
    replacements: dict[int, str]

    def applied_to(self, lines: list[str]) -> list[str]:
        return [self.replacements.get(number, line) for number, line in enumerate(lines, 1)]

    def __str__(self) -> str:
        replacement = self.replacements[self.line].strip()
        return f"{self.kind} `{replacement}`" if replacement else self.kind


def _deleted_barriers(lines: list[str]) -> Iterator[Mutant]:
    """A split barrier loses both halves. The compilers put its wait next, in the text, after its signal."""
    for number, line in enumerate(lines, 1):
        if not meaning(line).signals:
            continue
        wait = next((later for later in range(number, len(lines) + 1) if meaning(lines[later - 1]).awaits), number)
        yield Mutant("deleted barrier", number, {number: "", wait: ""})


def _loosened(line: str, counter: str, by: int) -> str:
    """The wait, with more operations left pending. It never exceeds what its field can hold."""
    limit = dict(meaning(line).limits)[counter]
    most = 15 if counter == "ds" else 63
    loose = max(limit, min(limit + by, most))
    if "(" in line:
        return re.sub(rf"{_NAMES[counter]}\(\d+\)", f"{_NAMES[counter]}({loose})", line)
    *start, operand = line.split(";")[0].split()
    return " ".join([*start, hex(int(operand, 0) + loose - limit)])


def _is_last_lds_wait_before_handover(following: list[str]) -> bool:
    """Only a barrier or a copy can need LDS operations retired. The other waits guard registers."""
    for line in following:
        what = meaning(line)
        if "ds" in dict(what.limits):
            return False
        if what.signals or (what.effect and what.counter != "ds"):
            return True
        if re.match(r"\s*s_c?branch", line):  # what runs next is not what the text has next
            return True
    return False


def _may_follow_an_access(line: str) -> bool:
    return bool(meaning(line).effect or line.startswith(".LBB"))


def _loosened_waits(lines: list[str]) -> Iterator[Mutant]:
    """Those of the prologue, before any access or label, are for the arguments."""
    prologue = next((index for index, line in enumerate(lines) if _may_follow_an_access(line)), 0)
    counters = {meaning(line).counter for line in lines if meaning(line).effect}
    for number, line in enumerate(lines[prologue:], prologue + 1):
        for counter, _ in meaning(line).limits:
            if counter not in counters:
                continue
            if counter == "ds" and not _is_last_lds_wait_before_handover(lines[number:]):
                continue
            kind = "loosened LDS wait" if counter == "ds" else "loosened copy wait"
            by_one, fully = _loosened(line, counter, 1), _loosened(line, counter, 63)
            for loose in dict.fromkeys([by_one, fully]):
                if meaning(loose) != meaning(line):
                    yield Mutant(kind, number, {number: loose})


def mutants(lines: list[str]) -> list[Mutant]:
    return [*_deleted_barriers(lines), *_loosened_waits(lines)]
