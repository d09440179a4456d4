"""Where a trace's cycles went. Every number here was measured on hardware, and is summed over the traced waves."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing

WAITS = "waits"
_COSTLIEST_KEPT = 12
_CAUSE_BY_UNIT = {
    "matrix": "matrix issue",
    "valu": "vector issue",
    "trans": "vector issue",
    "vmem": "memory issue",
    "lds": "LDS issue",
    "smem": "scalar memory issue",
    "salu": "scalar issue",
    "export": "export issue",
}


@dataclass(frozen=True, slots=True)
class Stalled:
    line: int
    text: str
    cause: str
    stall: int  # over all hits
    hits: int


@dataclass(frozen=True)
class Measured:
    stall: int
    issuing: int  # the rest of the instructions' time
    idle: int  # between one instruction and the next
    causes: Mapping[str, int]  # of the stall, the largest first
    others: tuple[Stalled, ...]  # the costliest instructions that are no waits, the worst first
    includes_issue: bool  # the profiler gave no stall, so an instruction's whole time stands for it

    @property
    def cycles(self) -> int:
        return self.stall + self.issuing + self.idle


def cause_of(instruction: Instruction) -> str:
    """A trace says which instruction could not issue, and not why."""
    if instruction.limits is not None:
        return WAITS
    if instruction.control == "barrier":
        return "barriers"
    if "s-nop" in instruction.opcode.classes:
        return "s_nop"
    if instruction.opcode.trait == "unchecked-wait":
        return "dependency waits"
    if instruction.mnemonic.startswith("s_sleep"):
        return "s_sleep"
    return _CAUSE_BY_UNIT[instruction.opcode.unit]


def measured_in(listing: Listing) -> Measured | None:
    """None where the listing is no trace, or has hits alone."""
    timings = listing.timings.values()
    causes, others = Counter[str](), list[Stalled]()
    for place, instruction in enumerate(listing.instructions if timings else ()):
        if stall := listing.stall_at(place):
            line, cause = listing.lines[place], cause_of(instruction)
            causes[cause] += stall
            if cause != WAITS:
                others.append(Stalled(line, instruction.text, cause, stall, listing.timings[line].hits))
    if not causes:
        return None
    others.sort(key=lambda other: other.stall, reverse=True)
    return Measured(
        stall=causes.total(),
        issuing=max(sum(timing.latency for timing in timings) - causes.total(), 0),
        idle=sum(timing.idle for timing in timings),
        causes=dict(causes.most_common()),
        others=tuple(others[:_COSTLIEST_KEPT]),
        includes_issue=any(timing.stall is None for timing in timings),
    )
