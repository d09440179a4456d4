"""Chooses the runs of a kernel: a shape that fits, then samples that reach its LDS accesses and go round its loops."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod

from flyviz.isa.operands import Immediate
from flyviz.isa.program import Kernel, Loop, Program
from flyviz.simulation import shapes
from flyviz.simulation.abi import Abi, Shape, ShapeSource
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.guesses import Guesser
from flyviz.simulation.launch import Launch, Samples
from flyviz.simulation.request import Budget, Request
from flyviz.simulation.workgroup import Run, Runner, Track

MAX_INSTRUCTIONS = 150_000  # of one run
_TRIAL_INSTRUCTIONS = 12_000
_FOR_EACH_IN_THE_KERNEL = 10
_ENOUGH_TRIPS = 3
_MODES_TRIED = 2
_EQUALITY_TESTS = ("s_cmp_eq_", "s_cmp_lg_", "s_cmpk_eq_", "s_cmpk_lg_")

_FIRST, _SMALL = Samples(256), Samples(16)
# Divided by a tile's size, 496 and 1,008 are odd when rounded down, and 2,576 when rounded up.
_LARGER = (Samples(1024, workgroup=3), Samples(1008, workgroup=2), Samples(2576))
_ODD = Samples(496, workgroup=1)
_UNLIKE_THE_OTHERS = (
    Samples(512, step=272, workgroup=1, for_loads=True),
    Samples(2048, step=-16, workgroup=1, for_loads=True),
)


def _trips(run: Run, loop: Loop) -> int:
    """Compilers may put a loop's last block first, so either end may be its head."""
    return max(run.visits[loop.first], run.visits[loop.last])


def _writes_after_rotating(run: Run, track: Track) -> bool:
    footprints: dict[int, set[Footprint | None]] = {}
    for access in track.accesses.values():
        if access.writes:
            footprints.setdefault(access.place, set()).add(access.footprint)
    rotating = [place for place, seen in footprints.items() if len(seen) > 1]
    return bool(rotating) and any(place > max(rotating) and run.visits[place] == 1 for place in footprints)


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
        self._trials: dict[tuple[Shape, Samples, Guesser], Run] = {}
        self._first_guesser = self._new_guesser(attempt=0)
        self.runs: list[Run] = []
        self.runs.append(self._first_run(request.threads))
        self.threads = self.runs[0].launch.threads
        self._reach_further()

    def _new_guesser(self, attempt: int) -> Guesser:
        return Guesser(self.program, self.kernel, frozenset(self._unreached), attempt)

    def _trial(self, threads: Shape, samples: Samples, guesser: Guesser | None = None) -> Run:
        key = threads, samples, guesser or self._first_guesser
        if key not in self._trials:
            self._trials[key] = self._run(*key, _TRIAL_INSTRUCTIONS)
        return self._trials[key]

    def _run(self, threads: Shape, samples: Samples, guesser: Guesser, bound: int) -> Run:
        earned = _FOR_EACH_IN_THE_KERNEL * (self.kernel.stop - self.kernel.start)
        launch = Launch(self.abi, threads, samples, self._given)
        run = self._runner.run(launch, guesser, earned + min(bound, max(self._budget.left, 0)))
        self._budget.left -= max(run.work - earned, 0)
        return run

    def _first_run(self, given: Shape | None) -> Run:
        if given:
            return self._trial(given, _FIRST)
        if self.abi.required_threads:
            self.shape_source = "metadata"
            return self._trial(self.abi.required_threads, _FIRST)
        if not (self.abi.is_declared or self.abi.most_threads):
            self.shape_source = "fragment"
            return self._trial((self.program.listing.wave_size, 1, 1), _FIRST)
        limit = self.abi.authors_limit
        if limit and not shapes.beyond_lds(run := self._best_fit(shapes.of_size(limit, self._uses_rows))):
            self.shape_source = "metadata" if run.launch.threads == (limit, 1, 1) else "fitted"
            return run
        run = self._best_fit(shapes.usual(self.abi, self._uses_rows))
        self.shape_source = "guessed" if shapes.beyond_lds(run) else "fitted"
        return run

    @cached_property
    def _uses_rows(self) -> bool:
        """Whether the y id bears on LDS. Many kernels ask for it and never use it."""
        if self.abi.axes == 1:
            return False
        row = self.abi.authors_limit or shapes.USUAL_SIZES[0], 1, 1
        first, second = (self._trial(row, samples) for samples in (_FIRST, _FIRST._replace(first_row=1)))
        return [access.footprint for access in first.accesses()] != [access.footprint for access in second.accesses()]

    def _best_fit(self, candidates: Sequence[Shape]) -> Run:
        misfits = {}
        for shape in candidates:
            run = self._trial(shape, _FIRST)
            if len(candidates) == 1 or (misfit := shapes.misfit(run)) == shapes.FITS:
                return run
            misfits[run] = misfit
        return min(misfits, key=misfits.__getitem__)

    def _reach_further(self) -> None:
        if not self._unreached:
            return
        first = self.runs[0]
        self._note_reached(first)
        if first.has_ending("bound"):
            longer = self._run(self.threads, _SMALL, self._first_guesser, MAX_INSTRUCTIONS)
            self.runs = [longer] if first.visits <= longer.visits else [first, longer]
            return
        for samples in _LARGER:
            if self._unreached or self.loops_with_trips_below(_ENOUGH_TRIPS):
                self._try(samples)
        if self._may_end_in_either_buffer(self.runs[-1]):
            self._try(_ODD if len(self.runs) == 1 else _LARGER[1])
        for mode in self._modes():
            if self._unreached:
                self._try(Samples(mode))

    def _try(self, samples: Samples) -> bool:
        """Keeps the run, if it goes a new way."""
        run = self._trial(self.threads, samples, self._new_guesser(attempt=len(self.runs)))
        is_new = self._note_reached(run) or all(run.visits != earlier.visits for earlier in self.runs)
        if is_new:
            self.runs.append(run)
        return is_new

    def _note_reached(self, run: Run) -> bool:
        """Says whether any is new. An access counts only with a lane active."""
        code, touched = self.program.listing.instructions, {access.place for access in run.accesses()}
        reached = {place for place in self._unreached if place in (run.visits if code[place].control else touched)}
        self._unreached -= reached
        return bool(reached)

    def loops_with_trips_below(self, trips: int) -> list[Loop]:
        """Of those that use LDS or a barrier, and that some run entered."""
        return [loop for loop in self._loops if 0 < max(_trips(run, loop) for run in self.runs) < trips]

    def _may_end_in_either_buffer(self, run: Run) -> bool:
        """A loop rotates through buffers, and what follows it writes at addresses that may be any of them."""
        return self.abi.is_declared and any(_writes_after_rotating(run, track) for track in run.tracks)

    def _modes(self) -> list[int]:
        """The small numbers that the code tests for outside its loops, as it would an argument that picks a mode."""
        code = self.program.listing.instructions
        tests = (place for place in self.runs[0].visits if code[place].mnemonic.startswith(_EQUALITY_TESTS))
        if not (self._unreached and self.abi.is_declared):
            return []
        operands = (code[place].operands[-1] for place in tests if self.runs[0].visits[place] == 1)
        modes = (operand.value for operand in operands if isinstance(operand, Immediate))
        return [int(mode) for mode in dict.fromkeys(modes) if 0 <= mode < _SMALL.first][:_MODES_TRIED]

    def typical_run(self) -> Run:
        """The one that shows most of the kernel, and its loops in their stride."""
        loops = self.program.loops_of(self.kernel)

        def shown(run: Run) -> tuple[int, int]:
            in_stride = (loop for loop in loops if _trips(run, loop) >= _ENOUGH_TRIPS)
            return sum(loop.last - loop.first for loop in in_stride), len(run.visits)

        best = max(self.runs, key=shown)
        for samples in _LARGER[::2] if loops and self.abi.is_declared else ():
            if not shown(best)[0]:
                best = max(best, self._trial(self.threads, samples), key=shown)
        return best

    def other_fits(self, like: Run) -> Iterator[Run]:
        """Where the shape was fitted: the same run in each other shape of several waves that fits as well."""
        if self.shape_source != "fitted":
            return
        limit, least = self.abi.authors_limit, shapes.misfit(like)
        for shape in (
            shapes.of_size(limit, self._uses_rows)
            if limit == prod(self.threads)
            else shapes.usual(self.abi, self._uses_rows)
        ):
            if shape != self.threads and prod(shape) > self.program.listing.wave_size:
                run = self._trial(shape, like.launch.samples, like.guesser)
                if shapes.misfit(run) <= least and run.visits.keys() >= like.visits.keys():
                    yield run

    def second_opinions(self, like: Run) -> list[Run]:
        """With arguments that differ from each other, to tell a fault from an unlucky choice of samples."""
        if not self.abi.is_declared:
            return []
        return [self._trial(self.threads, samples, like.guesser) for samples in _UNLIKE_THE_OTHERS]
