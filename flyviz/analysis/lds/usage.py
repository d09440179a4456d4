"""One kernel's use of LDS, over all its runs."""

from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from flyviz.analysis.lds.banks import Banks
from flyviz.analysis.lds.buffers import Window, window_of
from flyviz.analysis.lds.clashes import Clash, Clashes
from flyviz.analysis.lds.races import races_of, with_doubts
from flyviz.analysis.lds.results import BankUse, Doubt, Race, Workgroup
from flyviz.analysis.lds.verdicts import Verdict, verdict_of
from flyviz.generations import Lds
from flyviz.isa.lds import LdsForm
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.sampling import Sampler
from flyviz.simulation.workgroup import Run, Track

_TRIPS_SHOWN = 3


class Overrun(NamedTuple):
    place: int
    footprint: Footprint
    run: Run
    depends_on_samples: bool


class Usage:
    def __init__(self, sampler: Sampler, ever_retired: Container[int]) -> None:
        self.sampler, self._ever_retired = sampler, ever_retired
        self.program, self.kernel, self._listing = sampler.program, sampler.kernel, sampler.program.listing
        code = self._listing.instructions
        own = (place for place in range(self.kernel.start, self.kernel.stop) if code[place].touches_lds)
        self.places = sorted({*own, *self.executed})  # with its callees', and the flat ones that reach LDS
        self._finder, self._banks = Clashes(sampler.runs[0].footprints.limit), Banks(self._listing.gpu.hardware.lds)
        self._verdicts: dict[Run, Verdict] = {}
        self._other_fits = cache(lambda run: list(map(self._verdict, sampler.other_fits(run))))
        self.verdicts = list(map(self._verdict, sampler.runs))
        self.reached = set[int]().union(*(run.visits for run in sampler.runs))

    def _verdict(self, run: Run) -> Verdict:
        if run not in self._verdicts:
            self._verdicts[run] = verdict_of(self.program, run, self._finder, self._ever_retired)
        return self._verdicts[run]

    def second_verdicts(self, like: Run) -> list[Verdict]:
        return list(map(self._verdict, self.sampler.second_opinions(like)))

    @cached_property
    def races(self) -> list[Race]:
        by_mend: dict[int, Race] = {}
        for verdict in self.verdicts:
            told = {line for race in by_mend.values() for line in (race.later.line, *race.also)}
            fresh = [clash for clash in verdict.clashes if self._listing.lines[clash.later.access.place] not in told]
            for race in races_of(self.program, verdict.run.launch, fresh):
                by_mend.setdefault(race.mend.line, with_doubts(race, self._doubts(race, verdict.run)))
        return list(by_mend.values())

    def _doubts(self, race: Race, run: Run) -> list[Doubt]:
        doubts: list[Doubt] = []
        others = self.second_verdicts(run) if race.bytes else []
        refuting = [verdict.run for verdict in others if _refutes(verdict, race)]
        sides = [side.lifetime.access for side in (race.earlier, race.later)]
        if "branches" in race.doubts:
            if refuting and len(refuting) == len(others):
                doubts.append("guesses")
        elif any(other.has_moved(access.place, access.footprint) for other in refuting for access in sides):
            doubts.append("samples")
        if self.sampler.shape_source == "guessed" or any(_refutes(other, race) for other in self._other_fits(run)):
            doubts.append("threads")
        lines = self._listing.lines
        first, last = lines[self.kernel.start], lines[self.kernel.stop - 1]
        if any(first <= (problem.line or first) <= last for problem in self._listing.problems):
            doubts.append("incomplete")
        return doubts

    @cached_property
    def shared_stores(self) -> set[int]:
        return set[int]().union(*(verdict.shared_stores for verdict in self.verdicts))

    @cached_property
    def undecided(self) -> set[int]:
        return set[int]().union(*(verdict.undecided for verdict in self.verdicts))

    @cached_property
    def executed(self) -> dict[int, dict[Footprint | None, LdsForm]]:
        """By place. One that was reached with no lane active is not here."""
        executed: dict[int, dict[Footprint | None, LdsForm]] = {}
        for run in self.sampler.runs:
            for access in run.accesses():
                executed.setdefault(access.place, {})[access.footprint] = access.form
        return executed

    @property
    def highest_byte(self) -> int | None:
        """Of those that the GPU has."""
        known = (footprint for footprints in self.executed.values() for footprint in footprints if footprint)
        return max((footprint.high - 1 for footprint in known if footprint.high <= footprint.limit), default=None)

    @cached_property
    def judged(self) -> set[int]:
        racing = {place for verdict in self.verdicts for clash in verdict.clashes for place in _places(clash)}
        return self.executed.keys() - self.undecided | racing

    def _worst_footprint(self, place: int, banks: Banks) -> tuple[int, Footprint, LdsForm] | None:
        worst = None
        for footprint, form in self.executed.get(place, {}).items():
            if footprint is None or (ways := banks.ways(footprint, form)) is None:
                return None
            if worst is None or ways > worst[0]:
                worst = ways, footprint, form
        return worst

    def conflicts(self, place: int, lds: Lds | None = None) -> int | None:
        """On the GPU's own banks, unless a model has others."""
        is_own = lds is None or lds is self._listing.gpu.hardware.lds
        worst = self._worst_footprint(place, self._banks if is_own else Banks(lds))
        return worst and worst[0]

    def bank_use(self, place: int) -> BankUse | None:
        worst = self._worst_footprint(place, self._banks)
        return worst and self._banks.use(*worst[1:])

    def window(self, place: int, race: Race | None) -> Window:
        """Round a race, or else round the second time that an instruction ran, when a loop is in its stride."""
        if race:
            (verdict,) = (verdict for verdict in self.verdicts if verdict.run.launch is race.launch)
            epoch = race.later.lifetime.first_epoch
        else:
            verdict = max(self.verdicts, key=lambda verdict: min(verdict.run.visits[place], _TRIPS_SHOWN))
            history = max(verdict.histories, key=lambda history: place in history.track.path)
            times = [time for time, at in enumerate(history.track.path) if at == place][:2]
            epoch = bisect_left(history.signals, times[-1]) if times else 0
        repeated = {at for at, visits in verdict.run.visits.items() if visits > 1}
        return window_of(verdict.histories, repeated, epoch)

    def overruns(self) -> Iterator[Overrun]:
        """The first execution of each instruction in which a lane surely goes beyond the kernel's LDS."""
        told = set()
        for run in self.sampler.runs:
            size = self.sampler.abi.fixed_lds or run.footprints.limit
            for place, _, footprint, is_sure, *_ in run.accesses():
                if footprint and is_sure and (footprint.high > size or footprint.low < 0) and place not in told:
                    told.add(place)
                    yield Overrun(place, footprint, run, self._depends_on_samples(place, footprint, run))

    def _depends_on_samples(self, place: int, overrun: Footprint, run: Run) -> bool:
        if not self.sampler.abi.is_declared:
            return False
        small = self.sampler.with_small_arguments(run)
        is_spared = any(small.accesses()) and overrun not in {access.footprint for access in small.accesses()}
        return is_spared or any(other.has_moved(place, overrun) for other in self.sampler.second_opinions(run))

    @cached_property
    def cut_short(self) -> Track | None:
        """Where no run got to the end: waves of the last that did not."""
        cut = [[track for track in run.tracks if track.ending in ("bound", "lost")] for run in self.sampler.runs]
        return cut[-1][0] if all(cut) else None

    def workgroup(self) -> Workgroup:
        sampler, lines = self.sampler, self._listing.lines
        runs: Sequence[Run] = sampler.runs
        guessed = {lines[guess.place] for run in runs for track in run.tracks for guess in track.guesses}
        return Workgroup(
            self.kernel.name,
            sampler.threads,
            sampler.shape_source,
            sum(len(track.waves) for track in runs[0].tracks),
            tuple(run.launch.samples.first for run in runs) if sampler.abi.is_declared else (),
            tuple(sorted(guessed)),
            self.kernel.stop - self.kernel.start,
            sum(1 for place in self.reached if self.kernel.start <= place < self.kernel.stop),
            len(self.places),
            len(self.executed),
            len(self.judged),
            lines[self.cut_short.stopped_at] if self.cut_short else None,
            self,
        )


def _places(clash: Clash) -> set[int]:
    return {clash.earlier.access.place, clash.later.access.place}


def _refutes(verdict: Verdict, race: Race) -> bool:
    """It passes through both instructions, as often as the race needs, and neither clashes with anything."""
    sides = {side.lifetime.access.place: side.trip for side in (race.earlier, race.later)}
    has_run_them = all(verdict.run.visits[place] >= min(trip, 2) for place, trip in sides.items())
    return (
        has_run_them
        and verdict.undecided.isdisjoint(sides)
        and all(_places(clash).isdisjoint(sides) for clash in verdict.clashes)
    )
