"""The lab's runs and what was typed, and the edits that give their next state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from flyviz.bench.results.names import file_stems, run_names
from flyviz.bench.results.study import Study, checked_run_name
from flyviz.findings import FlyvizError
from flyviz.simulation.timing.model import Model
from flyviz.widgets import recipes


@dataclass(frozen=True, eq=False)
class Source:
    """A study as it came. It is known by its identity, since its samples may be many."""

    study: Study
    call: recipes.Code | None = None  # a short way to the same study, where there is one
    file: str = ""  # the name that it was uploaded under

    @cached_property
    def packed(self) -> str:
        return self.study.packed()

    @cached_property
    def cautions(self) -> list[str]:
        return self.study.cautions


@dataclass(frozen=True)
class Run:
    source: Source
    name: str  # as typed
    hidden: bool = False

    @staticmethod
    def of(source: Source, hidden: bool = False) -> "Run":
        return Run(source, source.study.run_name, hidden)

    @property
    def name_refusal(self) -> str:
        try:
            checked_run_name(self.name)
        except FlyvizError as refusal:
            return str(refusal)
        return ""

    @cached_property
    def study(self) -> Study:
        given = self.source.study
        return given if self.name == given.run_name or self.name_refusal else given.named(self.name)


@dataclass(frozen=True)
class LabState:
    """A run's number is its place in `runs`."""

    study: str
    device: str | Model
    sweeps: Mapping[str, Mapping[str, str]]  # as typed, for each study
    runs: tuple[Run, ...] = ()
    compared: tuple[int, ...] = ()  # up to two runs, in the order that they were chosen
    unopened: Mapping[str, str] = field(default_factory=dict)  # why, for each file's name

    @property
    def typed(self) -> Mapping[str, str]:
        return self.sweeps.get(self.study, {})

    @cached_property
    def listed(self) -> dict[int, Run]:
        return {number: run for number, run in enumerate(self.runs) if run.study.name == self.study}

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(zip(self.listed, run_names([run.study for run in self.listed.values()]), strict=True))

    @cached_property
    def file_stems(self) -> list[str]:
        stems: dict[int, str] = {}
        for study in {run.study.name for run in self.runs}:
            runs = {number: run.study for number, run in enumerate(self.runs) if run.study.name == study}
            stems.update(zip(runs, file_stems(list(runs.values())), strict=True))
        return [stems[number] for number in range(len(self.runs))]

    @property
    def shown(self) -> tuple[int, ...]:
        return tuple(number for number, run in self.listed.items() if not run.hidden)

    @property
    def is_comparing(self) -> bool:
        return len(self.compared) == 2 and all(number in self.listed for number in self.compared)

    @property
    def drawn(self) -> tuple[int, ...]:
        return self.compared if self.is_comparing else self.shown

    def with_typed(self, typed: Mapping[str, str]) -> "LabState":
        return replace(self, sweeps={**self.sweeps, self.study: typed})

    def with_run(self, number: int, run: Run) -> "LabState":
        return replace(self, runs=(*self.runs[:number], run, *self.runs[number + 1 :]))

    def adding(self, source: Source) -> "LabState":
        """A comparison would hide the new run."""
        return replace(self, runs=(*self.runs, Run.of(source)), compared=())

    def number_of(self, study: Study) -> int | None:
        return next((number for number, run in enumerate(self.runs) if study in (run.study, run.source.study)), None)

    def comparing(self, number: int) -> "LabState":
        """Choosing a run again lets it go, and a third takes the place of the second."""
        chosen = [other for other in self.compared if other in self.listed]
        if number in chosen:
            return replace(self, compared=tuple(other for other in chosen if other != number))
        return replace(self, compared=(*chosen[:1], number))

    def without_error_of(self, file: str) -> "LabState":
        return replace(self, unopened={name: cause for name, cause in self.unopened.items() if name != file})

    def keeping_runs_of(self, other: "LabState") -> "LabState":
        """A run cannot be had again, so Undo and Redo only hide it."""
        kept = {run.source for run in self.runs}
        hidden = (replace(run, hidden=True) for run in other.runs if run.source not in kept)
        return replace(self, runs=(*self.runs, *hidden))
