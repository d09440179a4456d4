"""What `diff` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from flyviz.analysis.cost.results import RegionCost
from flyviz.analysis.occupancy.results import Occupancy
from flyviz.findings import Finding
from flyviz.shown import Shown

Topic = Literal[
    "error", "warning", "structure", "barrier", "wait", "padding", "bank conflict", "cost", "occupancy", "note"
]
"""The gravest first. Padding is dependency waits and nops."""

Trend = Literal["worse", "changed", "better"]
Operations = tuple[tuple[str, int], ...]
"""How many there are of each kind, sorted."""


@dataclass(frozen=True)
class Difference:
    topic: Topic
    trend: Trend
    message: str
    lines_before: tuple[int, ...] = ()
    lines_after: tuple[int, ...] = ()
    was: str = ""  # with `now`, the two states that the message speaks of
    now: str = ""
    finding: Finding | None = None  # the new build's, or else the old one's

    @property
    def rank(self) -> tuple[bool, int, int]:
        """The worst is the lowest. A new warning comes before a mended error."""
        is_a_new_fault = self.topic in ("error", "warning") and self.trend == "worse"
        return not is_a_new_fault, get_args(Topic).index(self.topic), get_args(Trend).index(self.trend)


class Raised(NamedTuple):
    finding: Finding
    gist: str  # what it says, without lines, registers, numbers or advice
    code: str
    is_accepted: bool


class Guard(NamedTuple):
    """A wait. `retires` and `leaves` hold for any path, and `story` for a typical trip of the modelled run."""

    limits: str
    counters: tuple[str, ...]
    retires: Operations
    leaves: Operations  # on its own counters
    users: tuple[str, ...]  # the kinds of instruction that first use what it retires
    story: str
    stall: int | None  # modelled
    line: int


class Rendezvous(NamedTuple):
    """A barrier, or one half of a split one."""

    mnemonic: str
    pending: Operations
    follows: Operations  # the LDS accesses and copies since the last barrier of its region
    precedes: Operations  # those up to the next
    line: int


class Padding(NamedTuple):
    """A dependency wait or a nop."""

    mnemonic: str
    operand: object
    text: str
    line: int


class Conflict(NamedTuple):
    ways: int | None  # None where that is unknown
    kind: str
    line: int


@dataclass(frozen=True)
class Measured:
    """A trace's cycles for one trip of a loop, or one wave of a kernel."""

    cycles: int
    stall: int | None


@dataclass(frozen=True)
class Side:
    """One build's loop, or a kernel's code outside its loops. An inner loop counts only towards the costs."""

    waits: tuple[str, ...]
    retired: tuple[int, ...]  # how many operations each wait retires
    depth: Mapping[str, int]  # the most in flight on each counter, at any of these waits
    errors: int
    line: int = field(compare=False)
    cost: RegionCost | None  # modelled; outside loops, only for a kernel that has none
    measured: Measured | None
    traffic: Operations = field(compare=False, repr=False)  # what tells one loop from another
    findings: tuple[Raised, ...] = field(compare=False, repr=False)
    guards: tuple[Guard, ...] = field(compare=False, repr=False)
    barriers: tuple[Rendezvous, ...] = field(compare=False, repr=False)
    padding: tuple[Padding, ...] = field(compare=False, repr=False)
    conflicts: tuple[Conflict, ...] = field(compare=False, repr=False)


@dataclass(frozen=True)
class KernelSide:
    name: str
    line: int = field(compare=False)
    cost: RegionCost | None  # modelled
    measured: Measured | None
    occupancy: Occupancy | None


@dataclass(frozen=True)
class LoopChange:
    name: str
    before: Side | None
    after: Side | None
    differences: tuple[Difference, ...]  # the worst first

    @property
    def changed(self) -> bool:
        return bool(self.differences)


@dataclass(frozen=True)
class KernelChange:
    name: str
    before: KernelSide | None
    after: KernelSide | None
    differences: tuple[Difference, ...]  # of the kernel as a whole
    loops: tuple[LoopChange, ...] = field(repr=False)  # the code outside any loop, then each loop

    @property
    def changed(self) -> bool:
        return bool(self.differences) or any(loop.changed for loop in self.loops)


@dataclass(frozen=True, repr=False)
class Changes(Shown):
    kernels: tuple[KernelChange, ...]
    not_followed: Mapping[str, tuple[Finding, ...]]  # why, for "before" and "after" where that build is incomplete
    caveats: tuple[str, ...]  # the ways in which the two reports were not made alike

    @property
    def loops(self) -> tuple[LoopChange, ...]:
        return tuple(loop for kernel in self.kernels for loop in kernel.loops)

    @property
    def complete(self) -> bool:
        return not self.not_followed

    @property
    def changed(self) -> bool:
        return any(kernel.changed for kernel in self.kernels)

    @property
    def new_errors(self) -> tuple[Finding, ...]:
        return tuple(self._errors("worse"))

    @property
    def mended_errors(self) -> tuple[Finding, ...]:
        return tuple(self._errors("better"))

    def _errors(self, trend: Trend) -> Iterator[Finding]:
        for loop in self.loops:
            for difference in loop.differences:
                if difference.finding and (difference.topic, difference.trend) == ("error", trend):
                    yield difference.finding
