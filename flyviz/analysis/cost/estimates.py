"""One kernel's costs, from the schedule of its waves."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean, mode
from typing import NamedTuple

from flyviz.analysis.cost.results import Load, RegionCost
from flyviz.analysis.cost.stories import story_of
from flyviz.isa.program import Kernel, Loop, Program
from flyviz.simulation.timing import paths
from flyviz.simulation.timing.costs import Circumstances
from flyviz.simulation.timing.model import Model
from flyviz.simulation.timing.schedule import SIMDS, Path, Scheduler, Stall, Timed

_UNITS = {
    "salu": "scalar",
    "smem": "scalar memory",
    "valu": "vector",
    "trans": "vector",
    "vmem": "memory",
    "lds": "LDS",
}


class Estimate(NamedTuple):
    """Of a wait or a barrier."""

    cycles: int  # each time that it runs
    runs: int  # in a wave of the modelled run; 0 for one that is off its path
    story: str


class _Seen(NamedTuple):
    wave: Timed
    stall: Stall


class KernelCost:
    def __init__(
        self,
        program: Program,
        kernel: Kernel,
        model: Model,
        run: Sequence[Path],
        circumstances: Mapping[int, Circumstances],
    ) -> None:
        self.program, self.kernel, self._paths = program, kernel, run
        self.scheduler = Scheduler(program, model, circumstances)
        self.waves = self.scheduler.schedule(run)

    @cached_property
    def with_spans(self) -> list[Timed]:
        """The same schedule, with what each wave did at each moment."""
        return self.scheduler.schedule(self._paths, with_spans=True)

    @cached_property
    def _off_the_path(self) -> list[Timed]:
        """Each is timed from nothing in flight. Code that a trace shows never to have run is left out."""
        if self.program.listing.timings:
            return []
        code, passed = self.program.listing.instructions, {start for wave in self.waves for start in wave.blocks}
        stretches = paths.through_the_rest(self.program, self.kernel, passed)
        with_waits = (places for places in stretches if any(code[place].limits for place in places))
        return [wave for places in with_waits for wave in self.scheduler.schedule([Path((0,), places)])]

    def estimates(self) -> dict[int, Estimate]:
        """By place."""
        estimates = {}
        for place, seen in _by_place(self._off_the_path).items():
            if seen[0].stall.retired:
                estimates[place] = self._estimate(seen)._replace(runs=0)
        return estimates | {place: self._estimate(seen) for place, seen in _by_place(self.waves).items()}

    def _estimate(self, seen: Sequence[_Seen]) -> Estimate:
        """The story is that of the last trip but one, since the first and the last are often unlike the rest."""
        weights = [len(wave.waves) for wave, _ in seen]
        cycles = fmean([stall.left - stall.arrived for _, stall in seen], weights)
        own = [execution for execution in seen if execution.wave is seen[0].wave]
        typical = own[-2] if len(own) > 2 else own[-1]
        is_a_wait = self.program.listing.instructions[typical.stall.place].limits is not None
        return Estimate(round(cycles), len(own), story_of(self.program, *typical) if is_a_wait else "")

    def loads(self) -> Iterator[Load]:
        listing = self.program.listing
        retired: dict[int, list[tuple[float, float, int]]] = {}
        for wave in (*self.waves, *self._off_the_path):
            for stall in wave.stalls:
                for flight in stall.retired:
                    latency = flight.returns - flight.issued
                    hidden = min(stall.arrived - flight.issued, latency)
                    retired.setdefault(flight.place, []).append((latency, hidden, stall.place))
        for place, executions in sorted(retired.items()):
            instruction = listing.instructions[place]
            if instruction.result or (instruction.touches_lds and instruction.opcode.unit != "lds"):
                latencies, hidden_parts, waits = zip(*executions, strict=True)
                wait = listing.lines[mode(waits)]
                latency, hidden = (round(sum(cycles) / len(cycles)) for cycles in (latencies, hidden_parts))
                yield Load(listing.lines[place], instruction.text, latency, hidden, wait, place)

    def whole(self) -> RegionCost | None:
        if not (self.waves and self.waves[0].blocks):
            return None
        wave = max(self.waves, key=lambda wave: wave.clock.now)
        return self._cost_of(wave, range(len(wave.blocks)), trips=1)

    def of_loop(self, loop: Loop) -> RegionCost | None:
        """Of a trip in the middle, in the wave that goes round most."""
        wave = max(self.waves, key=lambda wave: len(self._passes(wave, loop)), default=None)
        if wave is None or not (passes := self._passes(wave, loop)):
            return None
        trips = [range(start, self._end_of_trip(wave, loop, start)) for start in passes[len(passes) // 2 :][:2]]
        whole_trips = (trip for trip in trips if wave.blocks[trip.stop : trip.stop + 1] == [loop.first])
        return self._cost_of(wave, next(whole_trips, trips[0]), len(passes))

    @cached_property
    def _indices(self) -> dict[Timed, dict[int, list[int]]]:
        """By wave and block: its places in the order in which blocks ran."""
        indices: dict[Timed, dict[int, list[int]]] = {wave: {} for wave in self.waves}
        for wave in self.waves:
            for index, start in enumerate(wave.blocks):
                indices[wave].setdefault(start, []).append(index)
        return indices

    def _passes(self, wave: Timed, loop: Loop) -> list[int]:
        return self._indices[wave].get(loop.first, [])

    def _end_of_trip(self, wave: Timed, loop: Loop, start: int) -> int:
        later = range(start + 1, len(wave.blocks))
        return next((index for index in later if not loop.first < wave.blocks[index] <= loop.last), len(wave.blocks))

    def _cost_of(self, wave: Timed, blocks: range, trips: int) -> RegionCost:
        code = self.program.listing.instructions
        end = wave.entered[blocks.stop] if blocks.stop < len(wave.blocks) else wave.clock.now
        cycles = end - wave.entered[blocks.start]
        mix: Counter[str] = Counter()
        matrix = 0.0
        for start, times in Counter(wave.blocks[blocks.start : blocks.stop]).items():
            length, steps = self.scheduler.steps_from(start)
            for unit, count in Counter(instruction.opcode.unit for instruction in code[start : start + length]).items():
                mix[_UNITS.get(unit, unit)] += count * times
            matrix += times * sum(step.cost.busy for step in steps if step.activity == "matrix")
        stalled = {True: 0.0, False: 0.0}  # by whether it is at a wait
        for stall in wave.stalls_in(blocks):
            stalled[code[stall.place].limits is not None] += stall.left - stall.arrived
        sharing = sum(1 for other in self.waves if other.waves[0] % SIMDS == wave.waves[0] % SIMDS)
        busy = min(matrix * sharing / cycles, 1) if cycles else 0
        return RegionCost(
            round(cycles), trips, round(stalled[True]), round(stalled[False]), round(busy, 2), dict(mix.most_common())
        )


def _by_place(waves: Iterable[Timed]) -> dict[int, list[_Seen]]:
    seen: dict[int, list[_Seen]] = {}
    for wave in waves:
        for stall in wave.stalls:
            seen.setdefault(stall.place, []).append(_Seen(wave, stall))
    return seen
