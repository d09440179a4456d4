"""Runs one wave of a study's kernel. It models; it measures nothing.

Values come from `simulation.semantics` and time from `simulation.timing`, as they do for an estimate. A study adds
only what an estimate lacks: buffers with contents, timers, and the cache that each load hits.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from flyviz.analysis.lds.banks import Banks
from flyviz.bench.devices import caches, timers
from flyviz.bench.devices.buffers import Buffer, Buffers
from flyviz.findings import FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.lds import LdsForm, lds_form
from flyviz.isa.operands import parse_word
from flyviz.isa.program import Block, build_program
from flyviz.isa.readers.source import from_assembly
from flyviz.isa.registers import EXEC_LO, SPECIAL, Register, first_run, mask_of
from flyviz.isa.statements import Symbols
from flyviz.simulation import semantics, words
from flyviz.simulation.accesses import Recorder
from flyviz.simulation.semantics import branches, operands
from flyviz.simulation.semantics.addresses import GlobalAccess, addresses_of, global_access
from flyviz.simulation.timing.costs import Circumstances, Cost, Costs, Pipe
from flyviz.simulation.timing.model import Model
from flyviz.simulation.timing.scoreboard import Scoreboard
from flyviz.simulation.waves import Waves

MAX_STEPS = 20_000_000
_EXEC = mask_of(SPECIAL["exec"])
_THREAD_ID = Register("v", 0, 0)


class _Action(NamedTuple):
    """An instruction, worked out once for all its runs."""

    instruction: Instruction
    needs: int  # the registers that no load may still be about to write
    steps: Sequence[Callable[[], object]]


def _refusal(instruction: Instruction, lack: str) -> FlyvizError:
    return FlyvizError(f"The model does not know {lack.format(f'`{instruction.text}`')}; it needs a real GPU.")


class Machine:
    def __init__(self, model: Model, assembly: str, buffers: Sequence[Buffer], lanes: int) -> None:
        self._program = build_program(from_assembly(assembly, model.gpu))
        listing = self._program.listing
        if problems := [*listing.problems, *self._program.problems]:
            raise FlyvizError(f"The model cannot run this kernel: {problems[0].message}")
        self._model, self._code = model, listing.instructions
        self._buffers, self._caches = Buffers(buffers), caches.Caches(model)
        self._recorder, self._banks = Recorder(listing), Banks(model.lds)
        self._costs = Costs(model, listing.wave_size)
        self._known_costs: dict[tuple[object, ...], Cost] = {}
        self._clock = Scoreboard(model).wave(start=timers.START)
        self._waves = self._wave_of(lanes, listing.wave_size)
        self._ever_used = reduce(or_, (instruction.uses for instruction in self._code), _EXEC)
        self._loaded = 0  # the registers that loads have yet to write, and some that they have written by now

    def _wave_of(self, lanes: int, size: int) -> Waves:
        keeps_exec = not any(instruction.defs & _EXEC for instruction in self._code)
        waves, ids = Waves(1, size, keeps_exec), np.arange(size, dtype=np.uint32)[None]
        waves.zero()
        waves.set_scalars(EXEC_LO, words.as_words(ids < lanes))
        waves.store(0, mask_of(_THREAD_ID), ids, None)
        return waves

    def run(self, arguments: Mapping[str, int]) -> float:
        """`arguments` are by scalar register, such as 's[0:1]'. Returns the cycles that the wave took."""
        for name, value in arguments.items():
            (register,) = parse_word(name, Symbols())
            assert isinstance(register, Register)
            operands.write_scalar(self._waves, register, value)
        places = {instruction: place for place, instruction in enumerate(self._code)}
        by_instruction = {instruction: self._action(instruction, place) for instruction, place in places.items()}
        actions = [by_instruction[instruction] for instruction in self._code]
        start: int | None = 0
        steps_left = MAX_STEPS
        with np.errstate(all="ignore"):  # lanes divide by zero and overflow, as the hardware's do
            while start is not None:
                block = self._program.block_at(start)
                if (steps_left := steps_left - (block.stop - start)) < 0:
                    raise FlyvizError(f"The kernel ran past the model's limit of {MAX_STEPS:,} instructions.")
                self._perform(actions[start : block.stop])
                start = self._after(block)
        return self._clock.now - timers.START

    def _perform(self, actions: Sequence[_Action]) -> None:
        for instruction, needs, steps in actions:
            if needs & self._loaded:
                self._check_has_waited(instruction, needs)
            for step in steps:
                step()

    def _check_has_waited(self, instruction: Instruction, needs: int) -> None:
        self._loaded = 0
        for queue in self._clock.queues.values():
            for flight in queue.ages:
                self._loaded |= self._code[flight.place].result
        if too_early := needs & self._loaded:
            raise FlyvizError(f"`{instruction.text}` uses {first_run(too_early)} before a wait for its load.")

    def _after(self, block: Block) -> int | None:
        last = self._code[block.stop - 1]
        if last.control not in ("branch", "conditional", "jump", "call"):
            return block.falls_to
        is_taken = branches.is_taken(self._waves, last) if last.control == "conditional" else True
        if is_taken is None or last.control in ("jump", "call") or not block.targets:
            raise _refusal(last, "where {} goes")
        return block.targets[0] if is_taken else block.falls_to

    def _action(self, instruction: Instruction, place: int) -> _Action:
        if not self._costs.of(instruction).is_known:
            raise _refusal(instruction, "how long {} takes")
        needs = instruction.uses if instruction.event else instruction.accessed
        return _Action(instruction, needs, self._steps(instruction, place))

    def _steps(self, instruction: Instruction, place: int) -> list[Callable[[], object]]:
        event = instruction.event
        if timer := timers.timer_of(instruction, self._model):
            return [partial(self._read_timer, instruction, timer), self._timing(instruction, place)]
        if event is None or not (event.traffic or event.is_fence):
            return [*self._semantics(instruction), self._timing(instruction, place)]
        if event.is_fence:
            if emptied := self._caches.emptied_by(instruction):
                return [partial(self._caches.invalidate, emptied), self._timing(instruction, place, "L2")]
            return [self._timing(instruction, place, self._caches.nearest)]
        if access := global_access(instruction):
            return [partial(self._access_buffer, instruction, place, access, self._caches.bypassed_by(instruction))]
        if event.traffic in (("lds",), ("tensor",)):
            return [partial(self._access_lds, instruction, place, lds_form(instruction)), *self._semantics(instruction)]
        if instruction.mnemonic.startswith("s_load"):
            return [self._step_of(instruction), self._timing(instruction, place)]
        raise _refusal(instruction, "what {} reaches")

    def _step_of(self, instruction: Instruction) -> Callable[[], object]:
        step = semantics.step_of(instruction, self._model.gpu.hardware, self._buffers.read)
        return partial(step, self._waves, instruction) if step else partial(self._waves.forget, instruction.defs)

    def _semantics(self, instruction: Instruction) -> list[Callable[[], object]]:
        """Most of a study's work is there only to take time, and nothing reads its results."""
        return [self._step_of(instruction)] if instruction.defs & self._ever_used else []

    def _timing(self, instruction: Instruction, place: int, level: str | None = None) -> Callable[[], object]:
        if instruction.limits is not None:
            return partial(self._clock.wait, instruction.limits)
        if instruction.event and instruction.event.orders:
            return partial(self._send, instruction, place, self._model.values[level] if level else None)
        cost = self._costs.of(instruction)
        if cost.pipe is Pipe.MATRIX:
            return partial(self._clock.multiply, cost)
        return partial(self._clock.compute, cost.issue, cost.busy)

    def _send(
        self, instruction: Instruction, place: int, fetch: float | None, conflicts: int = 1, tensor_bytes: int = 0
    ) -> None:
        assert instruction.event
        lanes = self._waves.exec.most_lanes
        key = place, conflicts, tensor_bytes, lanes, fetch
        if (cost := self._known_costs.get(key)) is None:
            cost = self._costs.of(instruction, Circumstances(conflicts, tensor_bytes, lanes, fetch))
            self._known_costs[key] = cost
        self._clock.send(place, instruction.event.orders, cost)
        self._loaded |= instruction.result

    def _read_timer(self, instruction: Instruction, timer: timers.Timer) -> None:
        operands.write_scalar(self._waves, instruction.operands[0], timer.at(self._clock.now))

    def _access_buffer(self, instruction: Instruction, place: int, access: GlobalAccess, bypassed: Set[str]) -> None:
        waves = self._waves
        if not waves.exec.is_known or (addresses := addresses_of(waves, access)) is None:
            raise _refusal(instruction, "what {} reaches")
        level = self._caches.nearest
        if waves.exec.most_lanes:
            size = self._buffers.at(addresses[0]).size
            if access.is_store:
                self._buffers.store(waves, addresses, access.words)
            else:
                self._buffers.load(waves, instruction, addresses, access.words)
                level = self._caches.fetch(addresses, size, bypassed)
        self._send(instruction, place, self._model.values[level])

    def _access_lds(self, instruction: Instruction, place: int, form: LdsForm | None) -> None:
        """As in an estimate, conflicts that are unknown count as none."""
        access = form and self._recorder.access(self._waves, instruction, place, form)
        footprint = access.footprint if access else None
        if form and form.addressing == "tensor":
            moved = footprint.bytes_a_wave if footprint else 0
            self._send(instruction, place, self._model.values["L2"], tensor_bytes=moved)
        else:
            conflicts = self._banks.ways(footprint, form) if form and footprint else None
            self._send(instruction, place, None, conflicts or 1)
