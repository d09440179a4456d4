"""Whether another order of a block's instructions computes the same.

For registers it does if every read is reached by the same write as before. That lets `s_mov m0` and its copy pass
another such pair, and lets one write of SCC that nothing reads pass another. For memory it can only be doubted.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flyviz.analysis.report import Report
from flyviz.isa.instruction import Instruction
from flyviz.isa.program import Program
from flyviz.isa.registers import SCALARS

OUTSIDE = -1  # as a writer, the code before a stretch; as a reader, the code after it
ENDS_A_BLOCK = ("branch", "conditional", "end", "jump", "call")
_SURE_SHAPES = ("given", "metadata")
_SETS_A_MODE = ("sets-register", "indexed", "reads-pc")


class BrokenRead(NamedTuple):
    """By place."""

    reader: int
    registers: int
    writer: int  # that it should read from
    instead: int


def only_waits(instruction: Instruction) -> bool:
    """It computes nothing, so the checks alone judge where it stands."""
    is_wait = instruction.limits is not None or instruction.opcode.trait == "unchecked-wait"
    return is_wait or instruction.control == "barrier" or instruction.mnemonic in ("s_nop", "v_nop", "s_delay_alu")


def _reads(instruction: Instruction) -> int:
    """A vector write keeps the old value in the lanes that EXEC leaves out."""
    return instruction.uses | instruction.defs & ~SCALARS


def live_scalars(program: Program, place: int, asked: int) -> int:
    """Those of `asked` that may be read from this place on, before they are written."""
    code, live = program.listing.instructions, 0
    seen: dict[int, int] = {}
    worklist = [(place, asked)] if place < len(code) else []
    while worklist:
        start, unwritten = worklist.pop()
        unwritten &= ~seen.get(start, 0) & ~live
        if not unwritten:
            continue
        seen[start] = seen.get(start, 0) | unwritten
        block = program.block_at(start)
        for instruction in code[start : block.stop]:
            live |= instruction.uses & unwritten
            unwritten &= ~instruction.defs
        last = code[block.stop - 1]
        if last.control in ("jump", "call") or (not block.successors and last.control != "end"):
            live |= unwritten
        worklist += ((successor, unwritten) for successor in block.successors)
    return live


def _sources(code: Sequence[Instruction], order: Iterable[int], watched: int, live: int) -> dict[int, dict[int, int]]:
    """For each reader, the watched registers that it takes from each writer."""
    holders, sources = {OUTSIDE: watched}, {}
    for place in order:
        instruction = code[place]
        if read := _reads(instruction) & watched:
            sources[place] = {writer: held & read for writer, held in holders.items() if held & read}
        if written := instruction.defs & watched:
            holders = {writer: held & ~written for writer, held in holders.items() if held & ~written}
            holders[place] = written
    sources[OUTSIDE] = {writer: held & live for writer, held in holders.items() if held & live}
    return sources


def broken_reads(program: Program, order: Sequence[int], moved: Iterable[int]) -> list[BrokenRead]:
    """`order` is a stretch of one block, in which only the `moved` have changed their order with any other."""
    code, written, touched = program.listing.instructions, 0, 0
    for place in order:
        written |= code[place].defs
    for place in moved:
        touched |= code[place].uses | code[place].defs
    watched, end = written & touched, max(order) + 1
    live = watched & ~SCALARS | _live_after(program, end - 1, watched & SCALARS)
    old, new = (_sources(code, places, watched, live) for places in (sorted(order), order))
    return [
        BrokenRead(reader, expected & got, writer, instead)
        for reader, writers in old.items()
        if writers != new[reader]
        for writer, expected in writers.items()
        for instead, got in new[reader].items()
        if instead != writer and expected & got
    ]


def _live_after(program: Program, place: int, asked: int) -> int:
    block, live = program.block_at(place), 0
    following = (place + 1,) if place + 1 < block.stop else block.successors
    if not following and program.listing.instructions[place].control != "end":
        return asked
    for start in following:
        live |= live_scalars(program, start, asked)
    return live


def _memory_effects(instruction: Instruction) -> dict[str, bool]:
    """Each space that it reaches, with whether it writes there."""
    event = instruction.event
    if event is None or event.name in ("lane shuffle", "prefetch"):
        return {}
    if event.lds and "lds" not in event.traffic:  # a copy
        into_lds = "from_lds" not in instruction.mnemonic
        return {"LDS": into_lds, "memory": not into_lds}
    spaces = {"LDS" if traffic == "lds" else "memory" for traffic in event.traffic}
    return dict.fromkeys(spaces, event.publishes)


def writes_memory(instruction: Instruction) -> bool:
    return _memory_effects(instruction).get("memory", False)


def why_races_may_be_missed(report: Report) -> str:
    """'' where the race check can be relied on."""
    judged = sum(workgroup.accesses_judged for workgroup in report.workgroups)
    if judged < len(report.lds_accesses):
        return f"only {judged:,} of {len(report.lds_accesses):,} LDS accesses are judged"
    if any(workgroup.waves == 1 and workgroup.threads_from not in _SURE_SHAPES for workgroup in report.workgroups):
        return "only one wave was run, since the number of threads is not given"
    return ""


class Memory:
    """What the checks cannot tell of two instructions that change places."""

    def __init__(self, report: Report) -> None:
        self._report, self._code = report, report.listing.instructions
        self._races_are_judged = not why_races_may_be_missed(report)

    def _is_pending_at(self, operation: int, place: int) -> bool:
        lines = self._report.listing.lines
        access = self._report.access_at(lines[place])
        return access is not None and lines[operation] in access.pending

    def is_stored_to_before(self, place: int) -> bool:
        loops = (loop.places.stop for loop in self._report.loops if place in loop.places)
        kernel = next(kernel for kernel in self._report.kernels if place in kernel.places)
        earlier = self._code[kernel.places.start : max(loops, default=place)]
        return any(map(writes_memory, set(earlier)))

    def _doubts(self, place: int, other: int) -> Iterator[str]:
        one, two = self._code[place], self._code[other]
        effects, others = _memory_effects(one), _memory_effects(two)
        if two.opcode.trait in _SETS_A_MODE and not only_waits(one):
            yield "one sets a mode that the other may depend on"
        if effects and (two.control == "fence" or (two.event and two.event.is_fence)):
            yield "one is a fence for the other"
        if two.control == "barrier":
            if "LDS" in effects and not self._races_are_judged:
                yield "the barrier may guard that access, and a race might be missed here"
            if "memory" in effects and (effects["memory"] or self.is_stored_to_before(place)):
                yield "the barrier may order that access with another wave's"
        for space in sorted(effects.keys() & others.keys()):
            if effects[space] or others[space]:
                overlap = self._is_pending_at(place, other) or self._is_pending_at(other, place)
                if not (space == "LDS" and overlap and self._races_are_judged):  # a shared address would be a race
                    verb = "writes" if effects[space] and others[space] else "reads"
                    yield f"one writes {space}, perhaps where the other {verb}"

    def doubt(self, place: int, other: int) -> str:
        """'' where their order cannot matter, or the race check would tell."""
        one, two = self._code[place], self._code[other]
        if not any(instruction.notable or instruction.opcode.trait for instruction in (one, two)):
            return ""
        return next(self._doubts(place, other), "") or next(self._doubts(other, place), "")
