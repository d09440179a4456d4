"""Where control can go, once scalar constants have settled the branches, jumps, calls and returns that they can."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from flyviz.analysis import dataflow
from flyviz.analysis.constants import Constants, Evaluator, Known, as_words
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.listing import not_followed
from flyviz.isa.operands import Operand
from flyviz.isa.program import RETURN_ADDRESS, Block, Program, build_program, direct_target
from flyviz.isa.registers import SCALARS, SCC, Register, mask_of
from flyviz.isa.scalar import CONDITIONS, signed

MAX_CALL_DEPTH = 8
MAX_POINTS = 1_000_000
_UNKNOWN_CALL = "a call to a place that is not known here, whose callee is taken to wait for everything"
_RECURSION = "a recursive call, whose callee is taken to wait for everything"
_TOO_DEEP = f"a call more than {MAX_CALL_DEPTH} deep, whose callee is taken to wait for everything"
_UNKNOWN_JUMP = "an indirect jump, whose target is known only at run time"


class ProgramPoint(NamedTuple):
    """The start of a block, under the calls that led to it. A function is followed anew for each of its callers."""

    calls: tuple[int, ...]
    start: int

    def at(self, start: int) -> "ProgramPoint":
        return ProgramPoint(self.calls, start)


class LeafCallees(NamedTuple):
    """The functions that one call may reach, where each only computes and returns.

    Tensile calls one of ten activations from each of a thousand places. They change nothing that is in flight, so they
    are looked into only where they touch a register that is.
    """

    bodies: tuple[range, ...]
    defs: int
    accessed: int


Edge = tuple[ProgramPoint, Constants]


@dataclass(frozen=True, eq=False)
class ControlFlow:
    program: Program
    entries: Sequence[ProgramPoint]
    successors: Mapping[ProgramPoint, Sequence[ProgramPoint]]
    stops: Mapping[int, int]  # of the block from each start
    leaves: Mapping[ProgramPoint, LeafCallees]  # by the block that calls them
    returns: frozenset[ProgramPoint]  # blocks that end by returning to a caller that is not here
    unresolved: frozenset[ProgramPoint]  # blocks that end in a jump or a call to a place that is not known
    problems: Sequence[Finding]

    def stop_of(self, point: ProgramPoint) -> int:
        return self.stops[point.start]

    @cached_property
    def _points_by_stop(self) -> Mapping[int, Sequence[ProgramPoint]]:
        points: dict[int, list[ProgramPoint]] = {}
        for point in self.successors:
            points.setdefault(self.stop_of(point), []).append(point)
        return dict(sorted(points.items()))

    @cached_property
    def _sorted_stops(self) -> Sequence[int]:
        return list(self._points_by_stop)

    def points_of(self, place: int) -> list[ProgramPoint]:
        """Those whose blocks hold an instruction: one for each call that it runs under, and none if it is dead."""
        after = bisect_right(self._sorted_stops, place)
        points = (point for stop in self._sorted_stops[after : after + 1] for point in self._points_by_stop[stop])
        return [point for point in points if point.start <= place]


class _ConstantPropagation:
    """The constants' analysis, which notes each edge that it finds."""

    def __init__(self, program: Program) -> None:
        self.program, self.listing = program, program.listing
        self.evaluator = Evaluator(self.listing)
        self.join = self.evaluator.join
        self.successors: dict[ProgramPoint, dict[ProgramPoint, None]] = {}
        # By an earlier solution, which code that nothing leads to cannot change.
        self.settled: set[ProgramPoint] = set()
        self.jumps: dict[int, set[int]] = {}
        self.returns: set[ProgramPoint] = set()
        self.unresolved: set[ProgramPoint] = set()
        self.causes: dict[int, str] = {}  # by place: why a call to a known place was not followed
        self.leaves: dict[ProgramPoint, LeafCallees] = {}
        self._writers: dict[int, list[int]] = {}
        self._as_leaves = cache(self._leaves_at)

    def transfer(self, point: ProgramPoint, known: Constants) -> Constants:
        code = self.listing.instructions
        if (writers := self._writers.get(point.start)) is None:
            places = range(point.start, self.program.block_at(point.start).stop)
            writers = [place for place in places if code[place].defs & SCALARS or code[place].problem]
            self._writers[point.start] = writers = [place for place in writers if code[place].control != "call"]
        if not writers:
            return known
        changing = dict(known)
        for place in writers:
            self.evaluator.step(code[place], place, changing)
        return changing

    def edges(self, point: ProgramPoint, known: Constants) -> list[Edge]:
        block = self.program.block_at(point.start)
        follow = {"conditional": self._branch, "jump": self._jump, "call": self._call}
        if leave := follow.get(self.listing.instructions[block.stop - 1].control):
            edges = list(leave(point, block, known))
        else:
            edges = [(point.at(start), known) for start in block.successors]
        if self.settled:
            edges = [(successor, known) for successor, known in edges if successor not in self.settled]
        self.successors.setdefault(point, {}).update((successor, None) for successor, _ in edges)
        if len(self.successors) > MAX_POINTS:
            raise FlyvizError(f"With its calls followed, the code is over the limit of {MAX_POINTS:,} blocks.")
        return edges

    def _branch(self, point: ProgramPoint, block: Block, known: Constants) -> Iterator[Edge]:
        branch = self.listing.instructions[block.stop - 1]
        outcome, condition = self.evaluator.is_taken(branch, known), CONDITIONS.get(branch.mnemonic)
        for is_taken, start in [(False, block.falls_to), *((True, target) for target in block.targets)]:
            if start is None or outcome not in (None, is_taken):
                continue
            if condition and condition.register == "scc":  # each side knows which it is
                yield point.at(start), {**known, SCC: int(is_taken != condition.is_taken_on_zero)}
            else:
                yield point.at(start), known

    def _targets(self, place: int, known: Constants) -> list[int] | None:
        instruction = self.listing.instructions[place]
        if instruction.problem or not instruction.operands:
            return None
        operand = instruction.operands[-1]
        if instruction.opcode.trait == "relative-jump":
            distance = self.evaluator.value_of(operand, 64, place, known)
            addresses = None if distance is None else [self.listing.address_after(place) + signed(distance, 64)]
        elif isinstance(operand, Register):
            addresses = self.evaluator.addresses_in(operand, known)
        else:
            target = direct_target(self.listing, place)
            return None if target in (None, len(self.listing.instructions)) else [target]
        if addresses is None or not all(address in self.listing.place_at for address in addresses):
            return None
        return [self.listing.place_at[address] for address in addresses]

    def _jump(self, point: ProgramPoint, block: Block, known: Constants) -> Iterator[Edge]:
        code, place = self.listing.instructions, block.stop - 1
        targets = self._targets(place, known)
        if point.calls:
            call = point.calls[-1]
            resumes_at = self.listing.after(call)
            # A callee may have kept its return address in a VGPR, where no constant is followed.
            uses_the_link = targets is None and code[place].operands[:1] == code[call].operands[:1]
            if targets == [resumes_at] or uses_the_link:
                if resumes_at < len(code):
                    yield ProgramPoint(point.calls[:-1], resumes_at), known
                return
        if targets is not None:
            self.jumps.setdefault(place, set()).update(targets)
            yield from ((point.at(target), known) for target in targets)
        elif code[place].operands == (RETURN_ADDRESS,) and self.listing.functions and not point.calls:
            self.returns.add(point)
        else:
            self.unresolved.add(point)

    def _call(self, point: ProgramPoint, block: Block, known: Constants) -> Iterator[Edge]:
        place = block.stop - 1
        call, targets = self.listing.instructions[place], self._targets(place, known)
        if targets is None or place in point.calls or len(point.calls) == MAX_CALL_DEPTH:
            self.unresolved.add(point)
            if targets is not None:
                self.causes[place] = _RECURSION if place in point.calls else _TOO_DEEP
            if block.falls_to is not None:
                yield point.at(block.falls_to), {}
            return
        self.jumps.setdefault(place, set()).update(targets)
        if block.falls_to is not None and (leaves := self._as_leaves(tuple(targets), call.operands[0])):
            self.leaves[point] = leaves
            changed = leaves.defs | call.defs
            yield (
                point.at(block.falls_to),
                {register: value for register, value in known.items() if not changed >> register & 1},
            )
            return
        link = as_words(call.operands[0], self.listing.address_after(place))
        entering: dict[int, Known] = {**known, **link}
        yield from ((ProgramPoint((*point.calls, place), target), entering) for target in targets)

    def _leaves_at(self, targets: tuple[int, ...], link: Operand) -> LeafCallees | None:
        if self.listing.gpu.hardware.has_vgpr_msb or not isinstance(link, Register):
            return None
        code, defs, accessed = self.listing.instructions, 0, 0
        bodies = tuple(range(target, self.program.block_at(target).stop) for target in targets)
        for body in bodies:
            *computing, last = code[body.start : body.stop]
            if last.control != "jump" or last.operands != (link,):
                return None
            for instruction in computing:
                if instruction.notable or instruction.problem or instruction.defs & mask_of(link):
                    return None
                defs, accessed = defs | instruction.defs, accessed | instruction.accessed
        return LeafCallees(bodies, defs, accessed)

    def solve_from(self, starts: Sequence[int]) -> list[ProgramPoint]:
        """Returns the points that it reaches."""
        entries: dict[ProgramPoint, Constants] = {ProgramPoint((), start): {} for start in starts}
        points = list(dataflow.solve(self, entries, lambda point: (*point.calls, point.start)))
        self.settled.update(points)
        return points


def _mark_reached(paths: _ConstantPropagation, points: Sequence[ProgramPoint], reached: set[int]) -> None:
    """By the stops of their blocks; and with them the blocks that a settled branch has left dead."""
    worklist = [point.start for point in points]
    while worklist:
        block = paths.program.block_at(worklist.pop())
        if block.stop not in reached:
            reached.add(block.stop)
            worklist += (*block.successors, *paths.jumps.get(block.stop - 1, ()))


def follow_control(program: Program) -> ControlFlow:
    """Code that nothing leads to is still explained, from nothing in flight, since it may be a pasted fragment."""
    listing, paths = program.listing, _ConstantPropagation(program)
    kernels = {kernel.start for kernel in program.kernels}
    entries, reached = sorted(kernels) if listing.functions else [0], set[int]()
    _mark_reached(paths, paths.solve_from(entries), reached)
    unresolved = set(paths.unresolved)
    for block in program.blocks:
        if block.stop not in reached:
            entries.append(block.start)
            fresh = paths.solve_from([block.start])
            _mark_reached(paths, fresh, reached)
            # A function that nothing calls has nowhere to return to, and that is no gap in what is known.
            if block.start in kernels:
                unresolved |= paths.unresolved.intersection(fresh)
    problems = []
    for place in sorted({program.block_at(point.start).stop - 1 for point in unresolved}):
        is_call = listing.instructions[place].control == "call"
        cause = paths.causes.get(place, _UNKNOWN_CALL if is_call else _UNKNOWN_JUMP)
        problems.append(not_followed(listing.lines[place], cause))
    jumps = {place: tuple(sorted(targets)) for place, targets in paths.jumps.items()}
    return ControlFlow(
        build_program(listing, jumps) if jumps else program,
        [ProgramPoint((), start) for start in entries],
        {point: list(successors) for point, successors in paths.successors.items()},
        {point.start: program.block_at(point.start).stop for point in paths.successors},
        paths.leaves,
        frozenset(paths.returns),
        frozenset(paths.unresolved),
        problems,
    )
