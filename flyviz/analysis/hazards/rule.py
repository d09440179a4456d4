"""What the tables are made of, and what the searches find."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from flyviz.analysis.control_flow import ProgramPoint
from flyviz.analysis.hazards.classes import InstructionClass
from flyviz.analysis.hazards.operands import anything
from flyviz.generations import Generation
from flyviz.isa.instruction import Instruction

Registers = Callable[[Instruction], int]


class Access(NamedTuple):
    """Some instructions, and some of their registers.

    `classes` lists alternatives. In one, `+` adds a name that must be there too, and `!` one that must not.
    """

    classes: str
    registers: Registers = anything

    def matches(self, instruction_class: InstructionClass) -> bool:
        for alternative in self.classes.split():
            wanted, *unwanted = alternative.split("!")
            if instruction_class.names.issuperset(wanted.split("+")) and instruction_class.names.isdisjoint(unwanted):
                return True
        return False


class Clock(NamedTuple):
    """What the distance between two instructions is counted in."""

    plural: str
    counts: Access
    filler: str  # an instruction that only lets time pass


WAIT_STATES = Clock("wait states", Access("salu smem valu vmem lds export"), "s_nop")
VALU_SLOTS = Clock("VALU instructions", Access("valu copy"), "v_nop")  # LLVM 22 takes a copy for a VALU instruction
WORKING_VALU_SLOTS = Clock("VALU instructions", Access("valu!v-nop"), "v_mov_b32 v0, v0")


class Span(NamedTuple):
    """One path from a hazard's first instruction to its second, as places."""

    code: Sequence[Instruction]
    classes: Sequence[InstructionClass]
    present: Collection[InstructionClass]  # anywhere in the code
    start: int
    places_between: Sequence[int]
    end: int
    missing: int = 0  # of the distance that the rule asks for; for a counter, of the operations that would fill it

    @property
    def first(self) -> Instruction:
        return self.code[self.start]

    @property
    def second(self) -> Instruction:
        return self.code[self.end]

    def between(self, classes: str) -> list[Instruction]:
        access = Access(classes)
        return [self.code[place] for place in self.places_between if access.matches(self.classes[place])]


@dataclass(frozen=True, eq=False)
class Rule:
    """`second` must not follow `first` too soon where their registers overlap."""

    name: str
    on: Generation
    first: Access
    second: Access
    count: int | Mapping[int, int]  # the least distance, or that for each number of passes of the first
    says: str  # what the second does; {registers} and {first} are filled in
    source: str
    clock: Clock = WAIT_STATES
    when: Callable[[Span], bool] | None = None
    wait: str = ""  # the field of s_wait_alu that mends it, where no filler should
    dispute: str = ""  # both sides, where sources disagree; the finding is then a warning
    disputed_when: Callable[[Span], bool] | None = None  # where they disagree only about some cases
    slip: Literal["", "in LLVM's code", "anywhere"] = ""  # where a lone omission is an error despite the dispute
    remark: str = ""
    chips: tuple[str, ...] = ()  # where only some of a generation have it
    wave_size: int | None = None

    def count_after(self, first: InstructionClass) -> int:
        return self.count if isinstance(self.count, int) else self.count.get(first.passes, 0)

    def is_disputed(self, span: Span) -> bool:
        return bool(self.dispute) and (self.disputed_when is None or self.disputed_when(span))


class Queue(NamedTuple):
    """Operations that keep their order on a counter, and the registers that each holds until it is retired."""

    holds: Access
    aged_by: str = ""  # the classes that count as newer ones, where they are more than those that it holds
    also_retired_by: tuple[str, ...] = ()  # memory counters whose waits do as well as the counter's own
    in_order: bool = True
    cleared_by: tuple[Access, ...] = ()  # the hardware waits by itself at these


@dataclass(frozen=True, eq=False)
class Counter:
    """Hazards that no distance mends. Each of `rules` names what may not follow an operation that is in a queue."""

    field: str
    most: int  # the largest count that waits
    queues: tuple[Queue, ...]
    rules: tuple[Rule, ...]  # the first that fits is the one reported
    counted_twice: str = ""  # classes
    handed_on: bool = False  # an operation waits for the one in another queue that holds its registers
    interlocked: Access | None = None  # the hardware holds these back until their registers are free
    # Where these are given, only the registers that have been armed are held, or clear a queue.
    armed_by: Access | None = None
    disarmed_by: tuple[Access, ...] = ()


class Violation(NamedTuple):
    rule: Rule
    first: int
    second: int
    registers: int  # negative where the rule is not about registers
    path: tuple[ProgramPoint, ...]  # the blocks from the first to the second
    is_disputed: bool
    needed: int = 0
    distance: int = 0  # for a counter, the largest count that would retire the first
    counter: Counter | None = None

    @property
    def rank(self) -> tuple[bool, int]:
        """The worst is the lowest."""
        return self.is_disputed, self.distance - self.needed
