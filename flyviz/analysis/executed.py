"""The part of the control flow that a thread trace's hit counts show to have run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.isa.program import Program

Successors = Mapping[ProgramPoint, Sequence[ProgramPoint]]


def _are_counts(program: Program, hits: Sequence[int]) -> bool:
    """No wave joins a block halfway, so its counts never rise. Samples do, and they can miss code that ran.

    Scalar instructions are left out, since the hardware folds some of them away.
    """
    code = program.listing.instructions
    for block in program.blocks:
        traced = [hits[place] for place in range(block.start, block.stop) if code[place].opcode.unit != "salu"]
        if any(later > earlier for earlier, later in pairwise(traced)):
            return False
    return True


def _taken(successors: Successors, hits: Mapping[ProgramPoint, int]) -> Successors:
    """Where one side of a branch has no other way in and as many hits as the branch, the other side was not taken.

    A back edge stays, so that a loop that ran once is still explained as a loop.
    """
    predecessors, taken = dataflow.predecessors_in(successors), dict(successors)
    for point, following in successors.items():
        # Waves also start at the head of a loop, and a function has the hits of all its callers.
        onward = (other for other in following if other.start > point.start and not other.calls)
        always = [other for other in onward if predecessors[other] == [point] and hits[other] == hits[point]]
        if len(always) == 1:
            taken[point] = always + [other for other in following if other.start <= point.start]
    return taken


def _entries(successors: Successors, first: Sequence[ProgramPoint]) -> Iterator[ProgramPoint]:
    """A wave may start past the kernel's entry, as one with preloaded arguments does."""
    reached: set[ProgramPoint] = set()
    for entry in (*first, *sorted(successors)):
        if entry in successors and entry not in reached:
            yield entry
            worklist = [entry]
            while worklist:
                if (point := worklist.pop()) not in reached:
                    reached.add(point)
                    worklist += successors[point]


def executed_part(flow: ControlFlow) -> ControlFlow | None:
    """None where there is no trace, or its hits cannot tell."""
    listing = flow.program.listing
    if not listing.timings:
        return None
    by_place = [listing.timings[line].hits for line in listing.lines]
    if not _are_counts(flow.program, by_place):
        return None
    hits = {point: max(by_place[point.start : flow.stop_of(point)]) for point in flow.successors}
    ran = {
        point: [successor for successor in following if hits[successor]]
        for point, following in flow.successors.items()
        if hits[point]
    }
    successors = _taken(ran, hits)
    return replace(flow, entries=list(_entries(successors, flow.entries)), successors=successors)
