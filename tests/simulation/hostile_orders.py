"""An independent judge of LDS races: runs the waves in hostile orders, and compares what they see.

In each order one wave leads. It runs as far ahead as the barriers let it, and its accesses land at once. The others
run only when it needs their signal, and their accesses land only when a wait forces them. If two accesses can land
either way round, they do so in the orders that their two waves lead. Accesses of one wave are swapped by letting one
counter's land at once and the others' late.

Each byte holds a tag that names its writer. Waits and barriers are read from the text, not by flyviz.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

COUNTERS = ("ds", "vm", "async_load", "async_store", "tensor")
_LINE_SHIFT, _WAVE_SHIFT = 20, 44  # in a tag, above the trip
_COUNTED_BY = {
    "ds": "ds_",
    "async_load": r"(global|cluster)_load_async_to_lds",
    "async_store": r"global_store_async_from_lds",
    "tensor": r"tensor_(load|store)",
    "vm": r"(t?buffer|global|scratch)_(load|store|atomic)",
}
_WAITS_ON = {
    "lgkmcnt": ("ds",),
    "dscnt": ("ds",),
    "vmcnt": ("vm",),
    "asynccnt": ("async_load", "async_store"),
    "tensorcnt": ("tensor",),
}


class Step(NamedTuple):
    """One instruction on a wave's path, with the bytes of LDS that it is known to touch."""

    line: int
    addresses: np.ndarray | None = None
    is_unknown: bool = False  # it touches others


class Meaning(NamedTuple):
    counter: str = ""
    effect: str = ""  # on LDS: read, write or atomic
    limits: tuple[tuple[str, int], ...] = ()
    signals: bool = False
    awaits: bool = False


_NOTHING = Meaning()


def _effect(text: str) -> str:
    if re.match(r"ds_(b?permute|swizzle|nop)", text):  # they count, but touch no memory
        return ""
    if re.match(r"ds_(read|load)|\w+_from_lds", text):
        return "read"
    if re.match(r"ds_(write|store)(?!xchg)|\w+_lds|.* lds\b", text):
        return "write"
    return "atomic" if text.startswith("ds_") else ""


def _counts(text: str) -> dict[str, int]:
    mnemonic, *operands = text.replace(",", " ").split()
    if mnemonic == "s_wait_idle" or (mnemonic == "s_waitcnt" and operands == ["0"]):
        return dict.fromkeys(_WAITS_ON, 0)
    if mnemonic == "s_waitcnt":
        return {name: int(count) for name, count in re.findall(r"(\w+)\((\d+)\)", text)}
    name = mnemonic.rpartition("_")[2]
    if name not in _WAITS_ON:
        return {}
    return {name: int(operands[-1], 0) & 0x3F}  # the combined waits keep dscnt in their low bits


@cache
def meaning(line: str) -> Meaning:
    text = re.split(r";|//", line)[0].strip()
    if text.startswith("s_wait"):
        counts = _counts(text).items()
        return Meaning(limits=tuple((counter, count) for name, count in counts for counter in _WAITS_ON.get(name, ())))
    if text == "s_barrier":
        return Meaning(signals=True, awaits=True)
    if barrier := re.fullmatch(r"s_barrier_(signal|wait)\w* +(-1|0xffff)", text):
        return Meaning(signals=barrier[1] == "signal", awaits=barrier[1] == "wait")
    for counter, pattern in _COUNTED_BY.items():
        if re.match(pattern, text):
            return Meaning(counter, _effect(text))
    return _NOTHING


class _Operation(NamedTuple):
    wave: int
    line: int
    trip: int  # how often its wave has run this line
    meaning: Meaning
    addresses: np.ndarray | None


class _Lds:
    def __init__(self, size: int) -> None:
        self.tags = np.zeros(size, np.int64)
        self.seen: dict[tuple[int, int, int], bytes] = {}

    def land(self, operation: _Operation) -> None:
        if operation.addresses is None:
            return
        tag = operation.line << _LINE_SHIFT | operation.trip  # no wave: in Triton, several store the same value
        if operation.meaning.effect == "read":
            self.seen[operation.wave, operation.line, operation.trip] = self.tags[operation.addresses].tobytes()
        elif operation.meaning.effect == "write":
            self.tags[operation.addresses] = tag
        else:  # atomics commute with each other, and each wave's counts
            self.tags[operation.addresses] += tag | (operation.wave + 1) << _WAVE_SHIFT


@dataclass
class _Wave:
    operations: Iterator[_Operation]
    eager: tuple[str, ...]  # the counters whose accesses land at once
    lds: _Lds
    signals: int = 0
    ended: bool = False

    def __post_init__(self) -> None:
        self.queues: dict[str, deque[_Operation]] = {counter: deque() for counter in COUNTERS}

    def drain(self, counter: str, limit: int) -> None:
        queue = self.queues[counter]
        while len(queue) > limit:
            self.lds.land(queue.popleft())

    def step(self) -> Meaning:
        operation = next(self.operations, None)
        if operation is None:
            self.ended = True
            for counter in sorted(COUNTERS, key=lambda counter: counter not in self.eager):
                self.drain(counter, 0)
            return _NOTHING
        counter = operation.meaning.counter
        if counter in self.eager:
            self.lds.land(operation)
        elif counter:
            self.queues[counter].append(operation)
        for counter, limit in operation.meaning.limits:
            self.drain(counter, limit)
        self.signals += operation.meaning.signals
        return operation.meaning


def _run(programs: list[list[_Operation]], size: int, leader: int, eager: tuple[str, ...]) -> _Lds:
    lds = _Lds(size)
    waves = [_Wave(iter(program), eager if number == leader else (), lds) for number, program in enumerate(programs)]
    # The leader has passed every barrier that a follower meets, so only the leader ever has to wait. When it ends,
    # the next wave takes its place.
    for ahead in waves[leader:] + waves[:leader]:
        while not ahead.ended:
            if ahead.step().awaits:
                for behind in waves:
                    while behind.signals < ahead.signals and not behind.ended:
                        behind.step()
    return lds


def _program(wave: int, path: list[Step], lines: list[str]) -> list[_Operation]:
    trips: Counter[int] = Counter()
    program = []
    for line, addresses, _ in path:
        trips[line] += 1
        program.append(_Operation(wave, line, trips[line], meaning(lines[line - 1]), addresses))
    return program


def find_race(paths: list[list[Step]], lines: list[str]) -> str | None:
    """What differs between two orders, if anything. `lines` may be a mutant of the text that gave the paths."""
    programs = [_program(wave, path, lines) for wave, path in enumerate(paths)]
    accesses = [operation for program in programs for operation in program if operation.addresses is not None]
    if not accesses:
        return None
    size = 1 + max(int(access.addresses.max()) for access in accesses)
    counters = sorted({access.meaning.counter for access in accesses})
    choices = [COUNTERS]
    if len(counters) > 1:
        choices += [(counter,) for counter in counters]
    first = _run(programs, size, 0, ())
    for eager in choices:
        for leader in range(len(paths)):
            if difference := _difference(first, _run(programs, size, leader, eager)):
                return difference
    return None


def _difference(one: _Lds, other: _Lds) -> str | None:
    for read, tags in one.seen.items():
        if other.seen[read] != tags:
            wave, line, trip = read
            return _describe(f"wave {wave}'s read at line {line}, trip {trip},", tags, other.seen[read])
    if np.array_equal(one.tags, other.tags):
        return None
    return _describe("the end of the kernel", one.tags.tobytes(), other.tags.tobytes())


def _writer(tag: int) -> str:
    if not tag:
        return "nothing"
    return "atomics" if tag >> _WAVE_SHIFT else f"line {tag >> _LINE_SHIFT}, trip {tag % (1 << _LINE_SHIFT)}"


def _describe(observer: str, one: bytes, other: bytes) -> str:
    first, second = np.frombuffer(one, np.int64), np.frombuffer(other, np.int64)
    byte = np.flatnonzero(first != second)[0]
    return f"{observer} sees what was written by {_writer(first[byte])} or by {_writer(second[byte])}"
