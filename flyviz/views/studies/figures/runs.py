"""What a figure knows of each run, and says of it in the legend."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.lines import Line2D

from flyviz.bench.results.names import labels
from flyviz.bench.results.study import Study
from flyviz.views.plots import INK, Key, run_style

Row = dict[str, Any]
UNSTABLE: dict[str, Any] = {
    "marker": "o", "markersize": 9, "markerfacecolor": "none", "markeredgewidth": 0.7, "color": INK, "linestyle": "",
}  # fmt: skip


class Run(NamedTuple):
    study: Study
    number: int
    label: str

    @property
    def style(self) -> dict[str, Any]:
        return run_style(self.number, self.study.provenance)

    def key_words(self, *findings: str) -> str:
        """Its numbers stand with its name, where no other run's can be taken for them."""
        drift = self.study.drift
        return "\n".join(filter(None, [self.label, *findings, drift.sentence if drift else ""]))


class Reading(NamedTuple):
    """One point of one run."""

    run: Run
    row: Row

    @property
    def is_stable(self) -> bool:
        return bool(self.row.get("stable", True))


def runs_of(studies: Sequence[Study]) -> list[Run]:
    return [
        Run(study, number, label) for number, (study, label) in enumerate(zip(studies, labels(studies), strict=True))
    ]


def unstable_keys(readings: Sequence[Reading]) -> list[Key]:
    if all(reading.is_stable for reading in readings):
        return []
    return [Key(Line2D([], [], **UNSTABLE), "Unstable: the median had not settled")]
