"""What `explain` returns. Lines count from 1."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from flyviz.analysis.control_flow import ControlFlow
from flyviz.analysis.cost.estimates import KernelCost
from flyviz.analysis.cost.results import Load, RegionCost
from flyviz.analysis.descriptors import Descriptor
from flyviz.analysis.distributions import Distributions, distributions_in
from flyviz.analysis.in_flight import InFlight
from flyviz.analysis.lds.buffers import Window
from flyviz.analysis.lds.results import BankUse, Race, Workgroup
from flyviz.analysis.measured import Measured
from flyviz.analysis.occupancy.results import Occupancy
from flyviz.analysis.waits import Barrier, Wait
from flyviz.bits import set_bits, whole
from flyviz.encodings.counters import capacity, waits_on
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.events import Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing
from flyviz.isa.program import Program
from flyviz.shown import Records, Shown, as_plot
from flyviz.simulation.request import Request
from flyviz.simulation.timing.model import Model
from flyviz.simulation.timing.schedule import Timed

ASSUMPTIONS = (
    "A kernel starts with nothing in flight. A branch is settled only where scalar constants decide it; otherwise "
    "either side may be taken, and an error that needs one of them says so.",
    "The registers that expcnt guards are not checked.",
)


@dataclass(frozen=True, slots=True)
class LdsAccess:
    line: int
    text: str
    pending: tuple[int, ...]  # lines of the copies or LDS operations that may be pending, and keep no order with it
    conflicts: int | None  # the turns that its busiest bank takes; None where that is unknown
    is_judged: bool  # it races, or the runs showed that it does not
    place: int = field(repr=False)


@dataclass(frozen=True)
class Region:
    """A kernel, or a loop of one."""

    name: str
    first: int
    last: int
    places: range = field(repr=False, compare=False)  # of its instructions
    cost: RegionCost | None = None  # modelled; None for one that the modelled run never entered
    occupancy: Occupancy | None = None  # of a kernel that declares its registers

    def __contains__(self, line: int) -> bool:
        return self.first <= line <= self.last


class Slot(NamedTuple):
    """A place in a counter's queue. It has several lines where paths differ."""

    newer: int | None  # operations behind it; None for one that may finish in any order
    lines: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Report(Shown):
    arch: str
    complete: bool
    listing: Listing = field(repr=False, compare=False)
    kernels: tuple[Region, ...] = ()
    loops: tuple[Region, ...] = ()
    waits: tuple[Wait, ...] = ()
    barriers: tuple[Barrier, ...] = ()
    lds_accesses: tuple[LdsAccess, ...] = ()
    races: tuple[Race, ...] = ()
    workgroups: tuple[Workgroup, ...] = ()  # one for each kernel that was run
    descriptors: tuple[Descriptor, ...] = ()
    loads: tuple[Load, ...] = ()  # modelled
    measured: Measured | None = None  # all of a trace's stall
    unchecked: tuple[int, ...] = ()  # lines of the waits that are decoded but not checked
    findings: tuple[Finding, ...] = ()
    accepted: tuple[Finding, ...] = ()  # those that a comment accepts
    checks: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ASSUMPTIONS
    request: Request = field(default=Request(), repr=False)
    model: Model | None = field(default=None, repr=False)
    program: Program | None = field(default=None, repr=False, compare=False)  # None where nothing could be read
    _in_flight: InFlight | None = field(default=None, repr=False, compare=False)
    _costs: Sequence[KernelCost] = field(default=(), repr=False, compare=False)

    @property
    def passes(self) -> bool:
        """Whether every error, and all that was not followed, is accepted by a comment."""
        return not any(finding.severity == "error" or finding.kind == "incomplete" for finding in self.findings)

    @property
    def flow(self) -> ControlFlow | None:
        """The edges that can be taken; in a trace, those that were."""
        return (self._in_flight.as_run or self._in_flight).flow if self._in_flight else None

    @cached_property
    def capacities(self) -> dict[str, int]:
        """Each counter's maximum, which does not wait."""
        gpu = self.listing.gpu
        return {counter: capacity(gpu, counter) for counter in waits_on(gpu)}

    def waits_in(self, region: Region) -> tuple[Wait, ...]:
        first, stop = (
            bisect_left(self.waits, end, key=lambda wait: wait.place)
            for end in (region.places.start, region.places.stop)
        )
        return self.waits[first:stop]

    @cached_property
    def is_measured(self) -> bool:
        """Whether a trace gives its waits' stalls."""
        return any(wait.stall for wait in self.waits)

    @cached_property
    def distributions(self) -> Distributions | None:
        """From the per-wave files beside a code.json, which are read when this is first asked for."""
        return distributions_in(self.listing)

    def weight(self, wait: Wait) -> int:
        """Its stall in all: measured where there is a trace, and otherwise modelled."""
        if self.is_measured:
            return wait.stall or 0
        return (wait.estimate or 0) * (wait.runs if wait.hits is None else wait.hits)

    def costliest(self, count: int = 5, within: Region | None = None) -> tuple[Wait, ...]:
        """The waits that stall longest in all, the worst first. One that never stalls, or never ran, is left out."""
        stalling = filter(self.weight, self.waits_in(within) if within else self.waits)
        return Records(sorted(stalling, key=self.weight, reverse=True)[: max(whole("count", count), 0)])

    def load_at(self, line: int) -> Load | None:
        after = bisect_right(self.loads, line, key=lambda load: load.line)
        return self.loads[after - 1] if after and self.loads[after - 1].line == line else None

    def schedule(self, line: int) -> Sequence[Timed]:
        """The modelled waves of the kernel that holds a line, with what each did at each moment."""
        place = self.index_at(line)
        own = (cost for cost in self._costs if cost.kernel.start <= place < cost.kernel.stop)
        return next((cost.with_spans for cost in own), ())

    @cached_property
    def hottest(self) -> Region | None:
        """The innermost loop that takes longest in all. In a trace, one that never ran is none."""

        def heat(loop: Region) -> tuple[int, int]:
            modelled = loop.cost.cycles * loop.cost.trips if loop.cost else 0
            timings = [
                self.listing.timings.get(line) for line in self.listing.lines[loop.places.start : loop.places.stop]
            ]
            measured = sum(timing.latency or timing.hits for timing in timings if timing)
            return measured if self.listing.timings else modelled, len(self.waits_in(loop))

        innermost, earliest_end = [], len(self.listing.instructions) + 1
        for loop in reversed(self.loops):  # a loop holds another if one that starts later ends no later
            if loop.places.stop < earliest_end:
                innermost.append(loop)
                earliest_end = loop.places.stop
        hottest = max(reversed(innermost), key=heat, default=None)
        return None if hottest and self.listing.timings and not heat(hottest)[0] else hottest

    @cached_property
    def worst(self) -> Finding | None:
        """The first of the gravest findings that have a line. A note is none."""
        grave = (finding for finding in self.findings if finding.severity != "note" and finding.line)
        return min(grave, key=lambda finding: finding.rank, default=None)

    def instruction_at(self, line: int) -> Instruction:
        return self.listing.instructions[self.index_at(line)]

    def index_at(self, line: int) -> int:
        """The last instruction on or before `line`."""
        return max(bisect_right(self.listing.lines, line) - 1, 0)

    @cached_property
    def _text_lines(self) -> list[str]:
        return self.listing.text.split("\n")

    def code_at(self, line: int) -> str:
        """The instruction on a line; the line itself where it holds none, or several as a macro's use does."""
        lines = self.listing.lines
        if bisect_right(lines, line) - bisect_left(lines, line) == 1:
            return self.instruction_at(line).text
        return self._text_lines[line - 1].strip() if 0 < line <= len(self._text_lines) else ""

    def wait_at(self, line: int) -> Wait | None:
        after = bisect_right(self.waits, line, key=lambda wait: wait.line)
        return self.waits[after - 1] if after and self.waits[after - 1].line == line else None

    def access_at(self, line: int) -> LdsAccess | None:
        after = bisect_right(self.lds_accesses, line, key=lambda access: access.line)
        return self.lds_accesses[after - 1] if after and self.lds_accesses[after - 1].line == line else None

    def descriptors_at(self, line: int) -> tuple[Descriptor, ...]:
        place = self.index_at(line)
        first = bisect_left(self.descriptors, place, key=lambda descriptor: descriptor.place)
        return self.descriptors[first : bisect_right(self.descriptors, place, key=lambda descriptor: descriptor.place)]

    def race_at(self, line: int) -> Race | None:
        """The one that is reported there, or else one that the line has a part in."""
        involved = (race for race in self.races if line in (race.later.line, race.earlier.line, *race.also))
        return min(involved, key=lambda race: race.later.line != line, default=None)

    def lds_window(self, line: int) -> Window | None:
        place = self.index_at(line)
        usages = (workgroup.usage for workgroup in self.workgroups)
        own = (usage for usage in usages if usage.kernel.start <= place < usage.kernel.stop)
        return next((usage.window(place, self.race_at(line)) for usage in own), None)

    def bank_use(self, access: LdsAccess) -> BankUse | None:
        usages = (workgroup.usage for workgroup in self.workgroups)
        return next((usage.bank_use(access.place) for usage in usages if access.place in usage.executed), None)

    def queues(self, line: int, before: bool = False) -> dict[str, list[Slot]]:
        """What each counter may hold once `line` has issued, or just before, oldest first."""
        if self._in_flight is None:
            raise FlyvizError("This report has no instructions to step through.")
        slots: dict[Order, dict[int, set[int]]] = {}  # for each class, the lines at each age
        for state in self._in_flight.states_at(self.index_at(line), before):
            for order, traffic in state.items():
                for operation, ages in traffic.pending.ages.items():
                    lines = {
                        self.listing.lines[place] for place in self._in_flight.store_runs.places(order, [operation])
                    }
                    for age in set_bits(ages):
                        slots.setdefault(order, {}).setdefault(age, set()).update(lines)
        queues: dict[str, list[Slot]] = {}
        for order in sorted(slots, key=lambda order: order.is_kept):
            queue = queues.setdefault(order.counter, [])
            if order.is_kept:
                queue += (Slot(age, tuple(sorted(lines))) for age, lines in sorted(slots[order].items(), reverse=True))
            else:
                queue += (Slot(None, (line,)) for line in sorted(slots[order][0]))
        return queues

    def plot(self, top: int = 12, kind: str = "stalls") -> Any:
        """A matplotlib figure of the costliest waits; or with `kind`, of 'causes', 'distributions' or 'loads'."""
        return as_plot(self, top=top, kind=kind)
