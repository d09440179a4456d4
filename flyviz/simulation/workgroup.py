"""Runs the waves of one workgroup, and records what each did.

No wave can learn anything from another, since loaded data is unknown. So all run in step, as one array, until a branch
parts them, and each part then runs on by itself.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.labels import label_value
from flyviz.isa.lds import LdsForm, lds_form
from flyviz.isa.operands import Immediate, Keyword, Label
from flyviz.isa.program import Block, Program, direct_target
from flyviz.isa.registers import SCALARS, Register
from flyviz.isa.scalar import signed
from flyviz.simulation import semantics
from flyviz.simulation.accesses import Access, Recorder
from flyviz.simulation.footprints import Footprint, Footprints
from flyviz.simulation.guesses import Guesser, learn_from
from flyviz.simulation.launch import Launch
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.branches import is_taken
from flyviz.simulation.waves import Waves

Ending = Literal["end", "open", "bound", "lost"]
"""At s_endpgm; where a fragment stops; at the limit on instructions; or at something that cannot be followed."""

_COST_OF_A_FOOTPRINT = 10  # in instructions


class Guess(NamedTuple):
    time: int
    place: int
    is_taken: bool


@dataclass
class Track:
    """What some waves all did. A time is an index into `path`."""

    waves: tuple[int, ...]
    path: list[int] = field(default_factory=list)  # places
    accesses: dict[int, Access] = field(default_factory=dict)  # by time
    guesses: list[Guess] = field(default_factory=list)
    ending: Ending = "end"
    stopped_at: int = 0  # the place that it would have run next, or the last that it ran


@dataclass(frozen=True, eq=False)
class Run:
    launch: Launch
    guesser: Guesser
    tracks: tuple[Track, ...]
    footprints: Footprints
    has_barriers_in_lds: bool
    work: int

    @cached_property
    def visits(self) -> Counter[int]:
        """By place: the most times that a wave ran it."""
        most: Counter[int] = Counter()
        for track in self.tracks:
            most |= Counter(track.path)
        return most

    def accesses(self) -> Iterator[Access]:
        return (access for track in self.tracks for access in track.accesses.values())

    def has_moved(self, place: int, footprint: Footprint | None) -> bool:
        """Whether it passes through this instruction, and never with the addresses that another run had."""
        own = {access.footprint for access in self.accesses() if access.place == place}
        return place in self.visits and footprint not in own

    def has_ending(self, ending: Ending) -> bool:
        return any(track.ending == ending for track in self.tracks)


class _Group(NamedTuple):
    waves: Waves
    track: Track
    guessed: Counter[int]  # how often each branch has been

    def part(self, rows: list[int]) -> "_Group":
        waves, track = self.waves.part(rows), self.track
        return _Group(
            waves, Track(waves.numbers, track.path[:], dict(track.accesses), track.guesses[:]), self.guessed.copy()
        )


Destination = int | Ending


class _Action(NamedTuple):
    """A step for the registers, or else an access to record."""

    step: semantics.Step | None
    instruction: Instruction
    form: LdsForm | None = None
    place: int = 0


class _Stretch(NamedTuple):
    """A block, up to any instruction that is not understood, which may be a wait or a barrier."""

    block: Block
    stop: int
    actions: list[_Action]


def _forget(registers: int, waves: Waves, instruction: Instruction) -> None:
    if registers & SCALARS:
        waves.forget(registers)
    else:
        waves.missing |= registers


def _set(value: int, waves: Waves, instruction: Instruction) -> None:
    operands.write_scalar(waves, instruction.operands[0], value)


class Runner:
    """Keeps each block's steps and each footprint from one run to the next."""

    def __init__(self, program: Program) -> None:
        self._program, self._listing = program, program.listing
        self._stretches: dict[int, _Stretch] = {}
        self._recorder = Recorder(self._listing)
        self._launch: Launch
        self._guesser: Guesser
        self._instructions = 0

    @property
    def _work(self) -> int:
        return self._instructions + _COST_OF_A_FOOTPRINT * len(self._recorder.footprints)

    def run(self, launch: Launch, guesser: Guesser, bound: int) -> Run:
        """`bound` is on the instructions of all the groups together. Each may use its share of what is left."""
        self._launch, self._guesser = launch, guesser
        waves, start = launch.waves(self._listing), self._work
        waiting: list[tuple[_Group, Destination]] = [(_Group(waves, Track(waves.numbers), Counter()), launch.abi.entry)]
        tracks = []
        while waiting:
            group, destination = waiting.pop()
            if isinstance(destination, int):
                share = (bound - (self._work - start)) // (len(waiting) + 1)
                with np.errstate(all="ignore"):  # lanes divide by zero and overflow, as the hardware's do
                    waiting += self._until_they_part(group, destination, self._work + share)
            else:
                group.track.ending = destination
                tracks.append(group.track)
        tracks.sort(key=lambda track: track.waves)
        recorder = self._recorder
        return Run(
            launch, guesser, tuple(tracks), recorder.footprints, recorder.has_barriers_in_lds, self._work - start
        )

    def _until_they_part(self, group: _Group, start: int, most_work: int) -> list[tuple[_Group, Destination]]:
        while self._work < most_work:
            rows: dict[Destination, list[int]] = {}
            for row, destination in enumerate(self._through_a_block(group, start)):
                rows.setdefault(destination, []).append(row)
            if len(rows) > 1:
                return [(group.part(own_rows), destination) for destination, own_rows in rows.items()]
            (destination,) = rows
            if not isinstance(destination, int):
                return [(group, destination)]
            start = destination
        group.track.stopped_at = start
        return [(group, "bound")]

    def _load(self, address: int | None, size: int) -> int | None:
        return self._launch.load(address, size)

    def _resolved(self, instruction: Instruction, place: int) -> Instruction:
        """With numbers for its labels."""
        values = (
            label_value(self._listing, operand, place) if isinstance(operand, Label) else operand
            for operand in instruction.operands
        )
        known = (Immediate(value) if isinstance(value, int) else value or Keyword("") for value in values)
        return replace(instruction, operands=tuple(known))

    def _actions_in(self, block: Block) -> Iterator[_Action]:
        """Neighbours whose results are all unknown make one action."""
        code, hardware, unknown = self._listing.instructions, self._listing.gpu.hardware, 0
        for place in range(block.start, block.stop):
            instruction = code[place]
            if instruction.control in ("jump", "call"):
                break
            step: semantics.Step | None = semantics.step_of(instruction, hardware, self._load)
            if instruction.opcode.trait == "reads-pc":
                step = partial(_set, self._listing.addresses[place] + 4)
            form = lds_form(instruction) if instruction.event else None
            if unknown and (step or (form and unknown & instruction.uses)):
                yield _Action(partial(_forget, unknown), instruction)
                unknown = 0
            if form:
                yield _Action(None, instruction, form, place)
            if step:
                has_labels = instruction.opcode.unit == "salu" and Label in map(type, instruction.operands)
                yield _Action(step, self._resolved(instruction, place) if has_labels else instruction)
            else:
                unknown |= instruction.defs
        if unknown:
            yield _Action(partial(_forget, unknown), code[block.start])

    def _stretch_at(self, start: int) -> _Stretch:
        if start not in self._stretches:
            block, code = self._program.block_at(start), self._listing.instructions
            stop = next((place for place in range(start, block.stop) if code[place].problem), block.stop)
            self._stretches[start] = _Stretch(block, stop, list(self._actions_in(block._replace(stop=stop))))
        return self._stretches[start]

    def _through_a_block(self, group: _Group, start: int) -> list[Destination]:
        block, stop, actions = self._stretch_at(start)
        waves, track = group.waves, group.track
        time_of_place_0 = len(track.path) - start
        for step, instruction, form, place in actions:
            if step:
                step(waves, instruction)
            elif form and (access := self._recorder.access(waves, instruction, place, form)):
                track.accesses[time_of_place_0 + place] = access
        track.path += range(start, stop)
        track.stopped_at = min(stop, block.stop - 1)
        self._instructions += stop - start
        return self._destinations(group, block) if stop == block.stop else ["lost"]

    def _destinations(self, group: _Group, block: Block) -> list[Destination]:
        """One for all the waves, or one for each."""
        last = self._listing.instructions[block.stop - 1]
        following: Destination = "open" if block.falls_to is None else block.falls_to
        taken: Destination = block.targets[0] if block.targets else "open"
        if last.control == "end":
            return ["end"]
        if last.control == "branch":
            return [taken]
        if last.control in ("jump", "call"):
            return self._jump(group.waves, last, block.stop - 1)
        if last.control != "conditional":
            return [following]
        outcome = is_taken(group.waves, last)
        outcomes = list(outcome) if isinstance(outcome, tuple) else [outcome]
        if None in outcomes:
            guess = self._guess(group, block)
            if outcome is None:
                learn_from(self._listing.instructions[block.start : block.stop], group.waves, guess)
            outcomes = [guess if outcome is None else outcome for outcome in outcomes]
        return [taken if outcome else following for outcome in outcomes]

    def _guess(self, group: _Group, block: Block) -> bool:
        guess = self._guesser.is_taken(block, group.guessed[block.stop])
        group.guessed[block.stop] += 1
        group.track.guesses.append(Guess(len(group.track.path) - 1, block.stop - 1, guess))
        return guess

    def _jump(self, waves: Waves, jump: Instruction, place: int) -> list[Destination]:
        listing, after = self._listing, self._listing.address_after(place)
        if not jump.operands:
            return ["lost"]
        is_relative = jump.opcode.trait == "relative-jump"

        def place_of(target: object) -> int | None:
            if not (is_relative or isinstance(jump.operands[-1], Register)):
                return direct_target(listing, place)
            if not isinstance(target, int):
                return None
            return listing.place_at.get(after + signed(target, 64) if is_relative else target)

        target = operands.scalar(waves, self._resolved(jump, place).operands[-1], 64)
        places = list(map(place_of, target if isinstance(target, tuple) else (target,)))
        if jump.control == "call":
            operands.write_scalar(waves, jump.operands[0], after)
        return ["lost" if place is None or place == len(listing.instructions) else place for place in places]
