"""Chooses the runs of a kernel: a shape that fits, then samples that reach its LDS accesses and go round its loops."""

from functools import cached_property
from typing import Literal

from flyviz.isa.program import Kernel, Program
from flyviz.simulation import shapes
from flyviz.simulation.abi import Abi, Shape
from flyviz.simulation.guesses import Guesser
from flyviz.simulation.launch import Launch, Samples
from flyviz.simulation.request import Request
from flyviz.simulation.workgroup import Run, Runner

MAX_INSTRUCTIONS = 150_000  # of one run
MAX_IN_A_LISTING = 600_000  # of all its runs, besides those that each kernel's length earns
_TRIAL_INSTRUCTIONS = 12_000
_FOR_EACH_IN_THE_KERNEL = 10
_ENOUGH_TRIPS = 3

_FIRST, _SMALL = Samples(256), Samples(16)
_LARGER = (Samples(1024, workgroup=3), Samples(2064, step=-16, workgroup=2))
_UNLIKE_THE_OTHERS = (Samples(512, step=272, workgroup=1), Samples(1 << 16, step=-256, workgroup=1))

ShapeSource = Literal["given", "metadata", "fitted", "guessed", "fragment"]


class Budget:
    """Shared by the kernels of a listing."""

    def __init__(self) -> None:
        self.left = MAX_IN_A_LISTING


class Sampler:
    def __init__(self, program: Program, kernel: Kernel, abi: Abi, request: Request, budget: Budget) -> None:
        self.program, self.kernel, self.abi = program, kernel, abi
        self._given, self._budget, self._runner = request.bytes_for(abi), budget, Runner(program)
        code = program.listing.instructions[kernel.start : kernel.stop]
        self._unreached = {
            place
            for place, instruction in enumerate(code, kernel.start)
            if instruction.notable and (instruction.control == "barrier" or instruction.touches_lds)
        }
        self._loops = [
            loop
            for loop in program.loops_of(kernel)
            if any(loop.first <= place <= loop.last for place in self._unreached)
        ]
        self.shape_source: ShapeSource = "given"
        first = self._first_run(request.threads)
        self.threads = first.launch.threads
        self.runs = [first]
        self._reach_further()

    def _run(self, threads: Shape, samples: Samples, bound: int) -> Run:
        earned = _FOR_EACH_IN_THE_KERNEL * (self.kernel.stop - self.kernel.start)
        launch = Launch(self.abi, threads, samples, self._given)
        guesser = Guesser(self.program, self.kernel, frozenset(self._unreached))
        run = self._runner.run(launch, guesser, earned + min(bound, max(self._budget.left, 0)))
        self._budget.left -= max(run.work - earned, 0)
        return run

    def _first_run(self, given: Shape | None) -> Run:
        if given:
            return self._run(given, _FIRST, _TRIAL_INSTRUCTIONS)
        if self.abi.required_threads:
            self.shape_source = "metadata"
            return self._run(self.abi.required_threads, _FIRST, _TRIAL_INSTRUCTIONS)
        if not (self.abi.is_declared or self.abi.most_threads):
            self.shape_source = "fragment"
            return self._run((self.program.listing.wave_size, 1, 1), _FIRST, _TRIAL_INSTRUCTIONS)
        tried = {}
        for shape in shapes.candidates(self.abi):
            run = self._run(shape, _FIRST, _TRIAL_INSTRUCTIONS)
            if shapes.is_the_authors_choice(self.abi, shape) and not shapes.beyond_lds(run):
                self.shape_source = "metadata"
                return run
            tried[run] = shapes.misfit(run)
            if tried[run] == shapes.FITS:
                break
        best = min(tried, key=tried.__getitem__)
        self.shape_source = "guessed" if tried[best].beyond_lds else "fitted"
        return best

    def _reach_further(self) -> None:
        self._unreached -= self.runs[0].visits.keys()
        if self.runs[0].has_ending("bound"):
            self.runs.append(self._run(self.threads, _SMALL, MAX_INSTRUCTIONS))
            return
        for samples in _LARGER:
            if not (self._unreached or self._short_loops()):
                return
            run = self._run(self.threads, samples, _TRIAL_INSTRUCTIONS)
            if any(run.visits == earlier.visits for earlier in self.runs) and not self._unreached:
                return
            self.runs.append(run)
            self._unreached -= run.visits.keys()

    def _short_loops(self) -> bool:
        return any(all(run.visits[loop.first] < _ENOUGH_TRIPS for run in self.runs) for loop in self._loops)

    @cached_property
    def second_opinions(self) -> list[Run]:
        """With arguments that differ from each other, to tell a fault from an unlucky choice of samples."""
        if not self.abi.is_declared:
            return []
        return [self._run(self.threads, samples, _TRIAL_INSTRUCTIONS) for samples in _UNLIKE_THE_OTHERS]
