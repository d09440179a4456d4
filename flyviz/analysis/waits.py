"""What each wait retires, leaves and could be loosened to, and what is pending at barriers and LDS accesses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from flyviz.analysis.in_flight import InFlight, State
from flyviz.bits import Value
from flyviz.encodings.counters import capacity
from flyviz.isa.instruction import Instruction

_FENCE_DISTANCE = 8  # instructions
_PROLOGUE = 8
_COHERENT = frozenset(["glc", "dlc", "scc", "sc0", "sc1", "scope"])


@dataclass(frozen=True, slots=True)
class Wait:
    line: int
    text: str
    limits: Mapping[str, int]
    retires: tuple[int, ...]  # forced to finish here, on some path
    pending: tuple[int, ...]  # may still be in flight after it, on some path
    needed_by: tuple[int, ...]  # the first uses of what it retires
    loosest: Mapping[str, int]  # a counter's maximum means that no wait on it is needed
    in_flight: Mapping[str, int]  # the most that each of its counters may hold as it is reached
    source: str | None
    stall: int | None  # cycles that a profiler measured here, over all hits
    hits: int | None
    value: Value | None = field(repr=False)
    place: int = field(repr=False)
    retired_places: frozenset[int] = field(repr=False)
    pending_places: frozenset[int] = field(repr=False)
    is_reached: bool = field(repr=False)
    estimate: int | None = None  # modelled cycles of stall each time that it runs
    runs: int = 0  # in a wave of the modelled run
    story: str = ""  # what it does on a typical trip of that run


@dataclass(frozen=True, slots=True)
class Barrier:
    """With the copies and LDS operations that may be pending there."""

    line: int
    text: str
    pending: tuple[int, ...]
    is_second_half: bool = field(default=False, repr=False)  # the wait of a split barrier
    place: int = field(default=0, repr=False)
    estimate: int | None = None  # modelled cycles for which a wave is held


def _may_order_memory(operation: Instruction) -> bool:
    """Others can see it; or it is a load with cache bits, as an atomic or volatile one has."""
    is_coherent = any(modifier.name in _COHERENT for modifier in operation.modifiers)
    return is_coherent or bool(operation.event and operation.event.publishes)


def _may_reach_lds(operation: Instruction) -> bool:
    event = operation.event
    return bool(event and (event.lds or len(event.traffic) > 1))


class Summary:
    """`advises` is false where loosening cannot be judged: a part is not followed, or a register is used too early."""

    def __init__(self, in_flight: InFlight, advises: bool) -> None:
        program = in_flight.flow.program
        self._in_flight, self._observed, self._listing = in_flight, in_flight.observed, program.listing
        self.advises = advises
        callees = (kernel.start for kernel in program.kernels if kernel.is_callee)
        self._prologues = {place for start in callees for place in range(start, start + _PROLOGUE)}
        code = self._listing.instructions
        self._ordering = {
            instruction for instruction in set(code) if instruction.event and _may_order_memory(instruction)
        }
        notable = [(place, instruction) for place, instruction in enumerate(code) if instruction.notable]
        self.waits = [self._wait(place, wait, wait.limits) for place, wait in notable if wait.limits is not None]
        self.barriers = [self._barrier(place) for place, instruction in notable if instruction.control == "barrier"]
        self.pending_at_accesses = {  # by line: what may be pending there, and is not ordered with it
            self._listing.lines[place]: self._lines(others)
            for place, others in sorted(self._observed.unordered_lds.items())
        }

    def as_run(self) -> "Summary":
        """What a report says: in a trace, code that ran meets only what ran. Advice still holds for every path."""
        if self._in_flight.as_run is None:
            return self
        traced = Summary(self._in_flight.as_run, advises=False)
        has_run = self._in_flight.as_run.flow.points_of
        traced.waits = [
            replace(as_run, loosest=wait.loosest) if has_run(wait.place) else wait
            for as_run, wait in zip(traced.waits, self.waits, strict=True)
        ]
        traced.barriers = [
            as_run if has_run(barrier.place) else barrier
            for as_run, barrier in zip(traced.barriers, self.barriers, strict=True)
        ]
        for line, pending in self.pending_at_accesses.items():
            if not has_run(self._listing.place_on[line]):
                traced.pending_at_accesses[line] = pending
        return traced

    def _lines(self, places: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(set(map(self._listing.lines.__getitem__, places))))

    def _arriving(self, place: int) -> Iterable[State]:
        return self._observed.arriving.get(place, {}).values()

    def _barrier(self, place: int) -> Barrier:
        classes = (item for state in self._arriving(place) for item in state.items())
        pending = [
            other
            for order, traffic in classes
            for other in self._in_flight.store_runs.places(order, traffic.pending.ages)
        ]
        self._in_flight.spend(len(pending))
        code = self._listing.instructions
        lines = self._lines(other for other in pending if _may_reach_lds(code[other]))
        return Barrier(
            self._listing.lines[place], code[place].text, lines, code[place].opcode.trait == "barrier-wait", place
        )

    def _wait(self, place: int, wait: Instruction, limits: Mapping[str, int]) -> Wait:
        code, places = self._listing.instructions, self._in_flight.store_runs.places
        retired, pending, depths = set[int](), set[int](), dict[str, int]()
        orders_memory, out_of_order = set[str](), set[str]()  # counters
        for state in self._arriving(place):
            held = dict.fromkeys(limits, 0)
            for order, traffic in state.items():
                queue, count = traffic.pending, limits.get(order.counter)
                if count is not None and (queue.ages or traffic.guards.loads.ages):
                    held[order.counter] += queue.depth
                    depths[order.counter] = max(held[order.counter], depths.get(order.counter, 0))
                    done = list(places(order, queue.retired_by(count)))
                    retired.update(done)
                    if not self._ordering.isdisjoint(map(code.__getitem__, done)):
                        orders_memory.add(order.counter)
                    if not order.is_kept:
                        out_of_order.add(order.counter)
                    queue = queue.wait(count)
                pending.update(places(order, queue.ages))
        self._in_flight.spend(len(retired) + len(pending))
        line = self._listing.lines[place]
        timing = self._listing.timings.get(line)
        return Wait(
            line=line,
            text=wait.text,
            limits=limits,
            retires=self._lines(retired),
            pending=self._lines(pending),
            needed_by=self._lines(self._observed.needed_by.get(place, ())),
            loosest=self._loosest(place, wait, orders_memory, out_of_order),
            in_flight=depths,
            source=self._listing.sources.get(line),
            stall=self._listing.stall_at(place),
            hits=timing.hits if timing else None,
            value=wait.value,
            place=place,
            retired_places=frozenset(retired),
            pending_places=frozenset(pending),
            is_reached=place in self._observed.arriving,
        )

    def _loosest(
        self, place: int, wait: Instruction, orders_memory: set[str], out_of_order: set[str]
    ) -> dict[str, int]:
        limits, observed = dict(wait.limits or {}), self._observed
        is_plain = wait.value is not None and all(counter in wait.value.layout for counter in limits)
        if (
            not (self.advises and is_plain and place in observed.arriving)
            or place in self._prologues
            or self._is_by_a_fence(place)
        ):
            return limits
        for counter, count in limits.items():
            key = place, counter
            if counter in orders_memory or counter == "expcnt" or key in observed.orders_memory:
                continue
            if key in observed.slack:
                # Beside operations that keep no order a looser count is safe by the classes, but LLVM never gives one.
                limits[counter] = count if counter in out_of_order else max(count, observed.slack[key])
            elif key not in observed.open_ended:
                limits[counter] = capacity(self._listing.gpu, counter)
        return limits

    def _is_by_a_fence(self, place: int) -> bool:
        """Whether the next or last thing of note is a barrier or a cache operation, whose waits are there by rule."""
        code = self._listing.instructions
        for nearby in (code[place + 1 : place + _FENCE_DISTANCE], code[max(place - _FENCE_DISTANCE, 0) : place][::-1]):
            first = next((other for other in nearby if other.notable and other.limits is None), None)
            if first and (first.control in ("barrier", "fence") or (first.event and first.event.is_fence)):
                return True
        return False
