"""The runs of a listing's kernels, and what they show of those that use LDS or a barrier."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from flyviz.analysis.control_flow import ControlFlow
from flyviz.analysis.descriptors import Descriptor, find_descriptors
from flyviz.analysis.known_bits import Given
from flyviz.analysis.waits import Summary
from flyviz.isa.lds import bears_on_lds
from flyviz.isa.program import Kernel
from flyviz.simulation.abi import Abi, Shape, abi_of
from flyviz.simulation.request import Budget, Request

if TYPE_CHECKING:
    from flyviz.analysis.lds.usage import Usage
    from flyviz.simulation.sampling import Sampler


class Runs:
    """Nothing is run, and no metadata is read, until a check asks."""

    def __init__(self, flow: ControlFlow, summary: Summary, request: Request) -> None:
        self._flow, self._program, self._summary, self.request = flow, flow.program, summary, request
        self._samplers: dict[Kernel, Sampler] = {}
        self._budget = Budget()
        if request.arguments:
            request.check_against(map(self._abi, flow.program.kernels))

    def _abi(self, kernel: Kernel) -> Abi:
        return abi_of(self._program, kernel)

    def _kernels_to_run(self) -> Iterator[Kernel]:
        """A function is run from its callers, which may use LDS through it."""
        listing, kernels = self._program.listing, self._program.kernels

        def uses_lds(kernel: Kernel) -> bool:
            notable = (
                instruction for instruction in listing.instructions[kernel.start : kernel.stop] if instruction.notable
            )
            return any(bears_on_lds(instruction, listing) for instruction in notable)

        is_used_by_callees = any(uses_lds(kernel) for kernel in kernels if kernel.is_callee)
        return (kernel for kernel in kernels if not kernel.is_callee and (is_used_by_callees or uses_lds(kernel)))

    def sampler_of(self, kernel: Kernel) -> Sampler:
        from flyviz.simulation.sampling import Sampler  # NumPy takes longer to load than most kernels do to explain

        if kernel not in self._samplers:
            self._samplers[kernel] = Sampler(self._program, kernel, self._abi(kernel), self.request, self._budget)
        return self._samplers[kernel]

    def likely_threads(self, kernel: Kernel) -> Shape:
        """Without running it."""
        abi = self._abi(kernel)
        return self.request.threads or abi.required_threads or (abi.authors_limit or 1, 1, 1)

    @cached_property
    def _usages(self) -> dict[Kernel, Usage]:
        if not (kernels := list(self._kernels_to_run())):
            return {}
        from flyviz.analysis.lds.usage import Usage

        ever_retired = set[int]().union(*(wait.retired_places for wait in self._summary.waits))
        return {kernel: Usage(self.sampler_of(kernel), ever_retired) for kernel in kernels}

    @property
    def usages(self) -> list[Usage]:
        return list(self._usages.values())

    def usage_of(self, kernel: Kernel) -> Usage | None:
        return self._usages.get(kernel)

    @cached_property
    def judged_lines(self) -> set[int]:
        """With those reached with no lane active. A line that a macro expands counts only if all its accesses do."""
        lines, judged, unjudged = self._program.listing.lines, set[int](), set[int]()
        for usage in self.usages:
            for place in usage.places:
                is_idle = place in usage.reached and place not in usage.executed
                (judged if is_idle or place in usage.judged else unjudged).add(lines[place])
        return judged - unjudged

    @cached_property
    def lines_judged_between_waves(self) -> set[int]:
        """A fragment's one wave shows nothing of what its DS operations do to the others."""
        listing = self._program.listing
        alone = (usage for usage in self.usages if usage.sampler.shape_source == "fragment")
        places = (place for usage in alone for place in usage.places)
        return self.judged_lines - {
            listing.lines[place] for place in places if listing.instructions[place].opcode.unit == "lds"
        }

    @cached_property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return find_descriptors(self._flow, self._given())

    def _given(self) -> dict[int, Given]:
        """The user's arguments, by the place where a kernel starts."""
        if not self.request.arguments:
            return {}
        given = {}
        for kernel in self._program.kernels:
            abi = self._abi(kernel)
            values = self.request.bytes_for(abi)
            words = {
                offset + start: int.from_bytes(value[start : start + 4], "little")
                for offset, value in values.items()
                for start in range(0, len(value) - 3, 4)
            }
            given[kernel.start] = Given(abi.argument_pointer(values), abi.preloaded, words)
        return given
