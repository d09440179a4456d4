"""Which VGPRs each instruction really names, on GPUs where s_set_vgpr_msb moves them to other blocks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from flyviz.analysis import dataflow
from flyviz.analysis.control_flow import ControlFlow, ProgramPoint
from flyviz.isa.listing import not_followed
from flyviz.isa.parser import Parser
from flyviz.isa.registers import SCALARS

Settings = frozenset[int]


class _Settings:
    def __init__(self, flow: ControlFlow) -> None:
        self.flow, self.code = flow, flow.program.listing.instructions

    def transfer(self, point: ProgramPoint, settings: Settings) -> Settings:
        backwards = reversed(self.code[point.start : self.flow.stop_of(point)])
        last = next((instruction.sets_msb for instruction in backwards if instruction.sets_msb is not None), None)
        return settings if last is None else frozenset([last])

    def edges(self, point: ProgramPoint, settings: Settings) -> Iterable[tuple[ProgramPoint, Settings]]:
        return ((successor, settings) for successor in self.flow.successors[point])

    def join(self, held: Settings, arriving: Settings) -> Settings:
        return held if arriving <= held else held | arriving


def with_vgpr_blocks(flow: ControlFlow) -> ControlFlow:
    listing = flow.program.listing
    if not (listing.gpu.hardware.has_vgpr_msb and any(instruction.sets_msb for instruction in listing.instructions)):
        return flow
    under_msb = cache(Parser(listing.gpu, listing.wave_size).under_msb)
    states = dataflow.solve(_Settings(flow), dict.fromkeys(flow.entries, frozenset([0])), lambda point: point)
    by_span: dict[tuple[int, int], Settings] = {}
    for point, settings in states.items():
        span = point.start, flow.stop_of(point)
        by_span[span] = settings | by_span.get(span, settings)
    code, problems = list(listing.instructions), []
    for (start, stop), settings in sorted(by_span.items()):
        for place in range(start, stop):
            instruction = listing.instructions[place]
            if instruction.sets_msb is not None:
                settings = frozenset([instruction.sets_msb])
            elif instruction.accessed & ~SCALARS:
                meanings = [under_msb(instruction, msb) if msb else instruction for msb in sorted(settings)]
                code[place] = meanings[0]
                if len({(meaning.defs, meaning.uses) for meaning in meanings}) > 1:
                    cause = "paths come here with different s_set_vgpr_msb settings"
                    problems.append(not_followed(listing.lines[place], cause))
                    settings = frozenset([min(settings)])
    program = replace(flow.program, listing=replace(listing, instructions=code))
    return replace(flow, program=program, problems=[*flow.problems, *problems])
