"""Times each kernel of a listing, along the best paths that there are for it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import prod

from flyviz.analysis.cost.estimates import Estimate, KernelCost
from flyviz.analysis.lds.runs import Runs
from flyviz.analysis.occupancy.declared import occupancy_of
from flyviz.analysis.occupancy.results import Occupancy
from flyviz.findings import lines_in_words
from flyviz.isa.program import Kernel, Program
from flyviz.simulation.timing import paths
from flyviz.simulation.timing.costs import Circumstances, Costs
from flyviz.simulation.timing.model import Model
from flyviz.simulation.timing.schedule import SIMDS, Path


class Timings:
    """Nothing is timed until it is asked for. With no model, nothing is."""

    def __init__(self, program: Program, runs: Runs, model: Model | None) -> None:
        self._program, self._runs, self.model = program, runs, model

    @cached_property
    def kernels(self) -> Mapping[Kernel, KernelCost]:
        if self.model is None:
            return {}
        return {
            kernel: KernelCost(self._program, kernel, self.model, self._paths(kernel), self._circumstances(kernel))
            for kernel in self._program.kernels
        }

    @cached_property
    def estimates(self) -> Mapping[int, Estimate]:
        """By place. A function that a kernel calls is timed as that kernel runs it."""
        most_run: dict[int, Estimate] = {}
        for cost in self.kernels.values():
            for place, estimate in cost.estimates().items():
                if place not in most_run or estimate.runs >= most_run[place].runs:
                    most_run[place] = estimate
        return most_run

    def occupancy(self, kernel: Kernel) -> Occupancy | None:
        usage = self._runs.usage_of(kernel)
        if usage is None:
            return occupancy_of(self._program, kernel, self._runs.request.threads, lds_used=None)
        is_known = usage.sampler.shape_source in ("given", "metadata")
        return occupancy_of(self._program, kernel, usage.sampler.threads if is_known else None, usage.highest_byte)

    def _paths(self, kernel: Kernel) -> Sequence[Path]:
        program = self._program
        if program.listing.timings:
            places = paths.by_hits(program, kernel)
            traced = program.listing.timings[program.listing.lines[places[0]]].hits if places else 1
            return [Path(range(min(traced, SIMDS)), places)]  # a trace does not say how large its workgroups are
        if kernel.is_callee:
            return []
        if self._runs.usage_of(kernel) or any(block.targets for block in program.blocks_of(kernel)):
            return [Path(track.waves, track.path) for track in self._runs.sampler_of(kernel).typical_run().tracks]
        waves = -(-prod(self._runs.likely_threads(kernel)) // program.listing.wave_size)
        return [Path(range(waves), paths.straight(program, kernel.start))]

    def _circumstances(self, kernel: Kernel) -> dict[int, Circumstances]:
        circumstances = {}
        lds = self.model.lds if self.model else None
        if usage := self._runs.usage_of(kernel):
            for place, footprints in usage.executed.items():
                tiles = (
                    footprint for footprint, form in footprints.items() if footprint and form.addressing == "tensor"
                )
                tensor_bytes = max((tile.bytes_a_wave for tile in tiles), default=0)
                if (conflicts := usage.conflicts(place, lds) or 1) > 1 or tensor_bytes:
                    circumstances[place] = Circumstances(conflicts, tensor_bytes)
        return circumstances

    def assumed(self) -> Iterator[str]:
        listing = self._program.listing
        if self.model is None:
            yield f"No costs are given: there is no timing model of {listing.gpu}."
            return
        fetch = Costs(self.model, listing.wave_size).fetch
        yield (
            f"Costs are modelled, not measured: one workgroup alone on a compute unit of the {self.model.name}, "
            f"where a load takes about {fetch:.0f} cycles."
        )
        unknown = {listing.lines[place] for cost in self.kernels.values() for place in cost.scheduler.unknown_costs}
        if unknown:
            yield f"The model knows no cost for {lines_in_words(sorted(unknown))}, and gives each one issue slot."
