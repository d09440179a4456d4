"""Chooses the runs of a kernel: a shape that fits, then samples that reach its LDS accesses and go round its loops."""

from collections.abc import Iterator
from itertools import pairwise

from flyviz.isa.lds import bears_on_lds
from flyviz.isa.operands import Immediate
from flyviz.isa.program import Kernel, Loop, Program
from flyviz.simulation.abi import Abi, Shape, ShapeSource
from flyviz.simulation.bypasses import Bypass, bypasses_in, has_any
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.guesses import Guesser
from flyviz.simulation.launch import FIRST_SAMPLES, Launch, Samples
from flyviz.simulation.request import Budget, Request
from flyviz.simulation.shapes import Fitter, beyond_lds
from flyviz.simulation.workgroup import Run, Runner, Track

MAX_INSTRUCTIONS = 150_000  # of one run
_TRIAL_INSTRUCTIONS = 12_000
_FOR_EACH_IN_THE_KERNEL = 10
_ENOUGH_TRIPS = 3
_MODES_TRIED = 2
_EQUALITY_TESTS = ("s_cmp_eq_", "s_cmp_lg_", "s_cmpk_eq_", "s_cmpk_lg_")

_SMALL = Samples(16)
_RAGGED = Samples(80)  # it ends inside a wave, and is no whole turn of a tile
_RISING = Samples(256, step=16)  # for a loop from one argument to the next
# Divided by a tile's size, 496 and 1,008 are odd when rounded down, and 2,576 when rounded up.
_ROUND, _UNEVEN, _LARGEST = Samples(1024, workgroup=3), Samples(1008, workgroup=2), Samples(2576)
_ODD = Samples(496, workgroup=1)
_UNLIKE_THE_OTHERS = (
    Samples(512, step=272, workgroup=1, for_loads=True),
    Samples(2048, step=-16, workgroup=1, for_loads=True),
)


def _trips(run: Run, loop: Loop) -> int:
    """Compilers may put a loop's last block first, so either end may be its head."""
    return max(run.visits[loop.first], run.visits[loop.last])


def _touched(run: Run) -> set[Footprint | None]:
    return {access.footprint for access in run.accesses()}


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
        listing = program.listing
        self._unreached = {
            place
            for place, instruction in enumerate(listing.instructions[kernel.start : kernel.stop], kernel.start)
            if instruction.notable and bears_on_lds(instruction, listing)
        }
        places = sorted(self._unreached)
        self._loops = [loop for loop in program.loops_of(kernel) if has_any(places, range(loop.first, loop.last + 1))]
        self._bypasses = set(bypasses_in(program, kernel, places))
        self._trials: dict[tuple[Shape, Samples, Guesser], Run] = {}
        self._first_guesser = self._new_guesser(attempt=0)
        self._fitter = Fitter(abi, listing.wave_size, self._trial)
        self.shape_source: ShapeSource
        self.threads, self.shape_source = (request.threads, "given") if request.threads else self._fitter.choose()
        self.runs = [self._trial(self.threads, FIRST_SAMPLES)]
        if self._unreached:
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

    def _reach_further(self) -> None:
        first = self.runs[0]
        self._note_reached(first)
        if first.has_ending("bound"):
            longer = self._run(self.threads, _SMALL, self._first_guesser, MAX_INSTRUCTIONS)
            self.runs = [longer] if first.visits <= longer.visits else [first, longer]
            return
        for samples in (_ROUND, _UNEVEN, _LARGEST, _RISING):
            if self._unreached or self.loops_with_trips_below(_ENOUGH_TRIPS):
                self._try(samples)
        if self._may_end_in_either_buffer(self.runs[-1]):
            self._try(_ODD if len(self.runs) == 1 else _UNEVEN)
        if self.abi.is_declared:
            self._try_ragged()
            self._try_modes()

    def _try(self, samples: Samples) -> None:
        """Keeps the run, if it goes a new way."""
        run = self._trial(self.threads, samples, self._new_guesser(attempt=len(self.runs)))
        if self._note_reached(run) or all(run.visits != earlier.visits for earlier in self.runs):
            self.runs.append(run)

    def _try_ragged(self) -> None:
        """Round samples hide what an argument does to addresses, and to which waves take part."""
        first = self.runs[0]
        if not any(argument.kind == "by_value" for argument in self.abi.arguments):
            return
        run = self._run(self.threads, _RAGGED, first.guesser, first.work)
        parts_anew = len(run.tracks) > len(first.tracks)
        touches_anew = _touched(run) - set().union(*map(_touched, self.runs))
        is_valid = not run.has_ending("bound") and beyond_lds(run) <= beyond_lds(first)
        if is_valid and (parts_anew or touches_anew or self._bypasses_in(run)):
            self._note_reached(run)
            self.runs.append(run)

    def _try_modes(self) -> None:
        for mode in self._modes():
            if self._unreached or self._bypasses:
                self._try(Samples(mode))
            if self._bypasses:
                self._try(FIRST_SAMPLES._replace(workgroup=mode))

    def _note_reached(self, run: Run) -> bool:
        """Says whether any is new. An access counts only with a lane active."""
        code, touched = self.program.listing.instructions, {access.place for access in run.accesses()}
        reached = {place for place in self._unreached if place in (run.visits if code[place].control else touched)}
        taken = self._bypasses_in(run)
        self._unreached -= reached
        self._bypasses -= taken
        return bool(reached or taken)

    def _bypasses_in(self, run: Run) -> set[Bypass]:
        """Of those that no earlier run took."""
        if not self._bypasses:
            return set()
        return self._bypasses.intersection(step for track in run.tracks for step in pairwise(track.path))

    @property
    def branches_never_taken(self) -> list[int]:
        """Of those that skip a barrier."""
        return [bypass.branch for bypass in self._bypasses if any(bypass.branch in run.visits for run in self.runs)]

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
        if not loops or not self.abi.is_declared:
            return best
        for samples in (_ROUND, _LARGEST):
            if not shown(best)[0]:
                best = max(best, self._trial(self.threads, samples), key=shown)
        return best

    def other_fits(self, like: Run) -> Iterator[Run]:
        if self.shape_source == "fitted":
            yield from self._fitter.rivals(like, lambda shape: self._trial(shape, like.launch.samples, like.guesser))

    def with_small_arguments(self, like: Run) -> Run:
        return self._trial(self.threads, _SMALL, like.guesser)

    def second_opinions(self, like: Run) -> list[Run]:
        """With arguments that differ from each other, to tell a fault from an unlucky choice of samples."""
        if not self.abi.is_declared:
            return []
        return [self._trial(self.threads, samples, like.guesser) for samples in _UNLIKE_THE_OTHERS]
