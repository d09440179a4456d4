"""What a check is given."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from flyviz.analysis.in_flight import InFlight
from flyviz.analysis.lds.runs import Runs
from flyviz.analysis.routes import Routes
from flyviz.analysis.waits import Summary
from flyviz.encodings.porting import wait_values
from flyviz.findings import listed
from flyviz.isa.program import Program
from flyviz.syntax.spelling import spell


class Solved(NamedTuple):
    program: Program
    in_flight: InFlight
    summary: Summary
    routes: Routes
    runs: Runs

    def waits_for(self, limits: Mapping[str, int]) -> tuple[str, ...]:
        return tuple(spell(value) for value in wait_values(self.program.listing.gpu, limits)) if limits else ()

    def as_code(self, limits: Mapping[str, int]) -> str:
        return quoted(self.waits_for(limits))


def quoted(code: Iterable[str]) -> str:
    return listed(f"`{instruction}`" for instruction in code)
