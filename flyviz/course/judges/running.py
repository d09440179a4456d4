"""Runs a compiled kernel on real data, so that an answer is judged by what it computes.

Each wave runs alone as far as its next barrier, and every access finishes at once. That is one of the orders that the
hardware allows, so it speaks for the others only where `explain` has found no race and no missing wait.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.analysis.report import Report
from flyviz.course.judges import lanes, matrix
from flyviz.course.judges.lanes import NotFollowed, Words
from flyviz.findings import FlyvizError
from flyviz.isa.instruction import Instruction
from flyviz.isa.lds import LdsForm, lds_form
from flyviz.isa.program import build_program, direct_target
from flyviz.isa.registers import Register
from flyviz.simulation import semantics
from flyviz.simulation.abi import abi_of
from flyviz.simulation.launch import FIRST_SAMPLES, Launch
from flyviz.simulation.semantics import addresses, operands
from flyviz.simulation.semantics.branches import is_taken
from flyviz.simulation.waves import Waves

Addresses = NDArray[np.int64]

UNWRITTEN = 0xFFFF_FFFF  # a NaN as f32, and two as f16
MOST_INSTRUCTIONS = 20_000  # of one wave
_BUFFER_SPACING = 1 << 40


@dataclass
class Tally:
    """Of one workgroup's run."""

    barriers: int = 0  # that a wave passed; a split barrier counts twice
    matrix_instructions: int = 0


def _transfer(
    wave: Waves, memory: Words, name: str, starts: Addresses, data: Sequence[Register], is_store: bool
) -> None:
    """`starts` has a byte's address for each active lane."""
    outside = starts[(starts < 0) | (starts + 4 * len(data) > memory.nbytes)]
    if outside.size:
        verb = "writes" if is_store else "reads"
        raise FlyvizError(f"{verb} byte {outside[0]:,} of {name}, which has only {memory.nbytes:,}")
    if (starts % 4).any():
        raise NotFollowed
    active = wave.exec.lanes[0]
    for word, register in enumerate(data):
        if is_store:
            memory[starts // 4 + word] = lanes.read(wave, register)[active]
        else:
            loaded = np.zeros(wave.size, np.uint32)
            loaded[active] = memory[starts // 4 + word]
            lanes.write(wave, register, loaded)


class Machine:
    """`buffers` are the kernel's arguments, in order and by name. Its stores change them."""

    def __init__(self, report: Report, threads: int, buffers: Mapping[str, NDArray[Any]]) -> None:
        self._listing = report.listing
        program = build_program(report.listing)
        abi = abi_of(program, program.kernels[0])
        given = [argument for argument in abi.arguments if not argument.kind.startswith("hidden")]
        if [argument.kind for argument in given] != ["global_buffer"] * len(buffers):
            raise FlyvizError(f"Keep the kernel's arguments: {len(buffers)} pointers.")
        self._buffers = [(name, array.reshape(-1).view(np.uint32)) for name, array in buffers.items()]
        pointers = {
            argument.offset: (number * _BUFFER_SPACING).to_bytes(8, "little")
            for number, argument in enumerate(given, 1)
        }
        self._launch = Launch(abi, (threads, 1, 1), FIRST_SAMPLES, pointers)
        self._steps = list(map(self._step_of, self._listing.instructions))
        self._lds: Words
        self._tally: Tally

    def run(self, workgroup: Sequence[int] = ()) -> Tally:
        """One workgroup, given its id on each axis. Only CDNA's can be other than 0."""
        abi, together = self._launch.abi, self._launch.waves(self._listing)
        for register, number in zip(abi.workgroup_ids, workgroup, strict=False):
            together.scalars[register] = number
        self._lds = np.full(abi.lds_size // 4, UNWRITTEN, np.uint32)
        self._tally = Tally()
        running = [self._barriers_reached(together.part([row])) for row in together.numbers]
        with np.errstate(all="ignore"):
            while running := [wave for wave in running if next(wave, False)]:
                self._tally.barriers += 1
        return self._tally

    def _barriers_reached(self, wave: Waves) -> Iterator[bool]:
        place = self._launch.abi.entry
        for _ in range(MOST_INSTRUCTIONS):
            instruction = self._listing.instructions[place]
            if instruction.control == "end":
                return
            if instruction.control == "barrier":
                yield True
            try:
                place = self._execute(wave, instruction, place)
            except NotFollowed:
                raise FlyvizError(
                    f"The judge cannot run `{instruction.text}`, so it cannot tell whether this is right. It follows "
                    "integer arithmetic, f16 MFMAs, and plain loads and stores of aligned words."
                ) from None
            except FlyvizError as error:
                raise FlyvizError(f"`{instruction.text}` {error}.") from None
        raise FlyvizError(f"A wave is still running after {MOST_INSTRUCTIONS:,} instructions.")

    def _execute(self, wave: Waves, instruction: Instruction, place: int) -> int:
        """Returns the place that is next."""
        if instruction.control not in ("branch", "conditional", "jump", "call"):
            self._steps[place](wave, instruction)
            return place + 1
        taken = instruction.control == "branch" or is_taken(wave, instruction)
        target = direct_target(self._listing, place)
        if taken is None or target is None:
            raise NotFollowed
        return target if taken else place + 1

    def _step_of(self, instruction: Instruction) -> semantics.Step:
        if form := lds_form(instruction):
            return partial(self._access_lds, form)
        if instruction.opcode.unit == "vmem" and instruction.event and instruction.event.traffic:
            return self._access_memory
        if instruction.opcode.unit == "matrix":
            return self._multiply
        return semantics.step_of(instruction, self._listing.gpu.hardware, self._launch.load) or _forget

    def _multiply(self, wave: Waves, instruction: Instruction) -> None:
        self._tally.matrix_instructions += 1
        matrix.multiply(wave, instruction)

    def _access_memory(self, wave: Waves, instruction: Instruction) -> None:
        access = addresses.global_access(instruction)
        if not wave.exec.lanes.any():
            return
        if not access or not access.words or not (starts := addresses.addresses_of(wave, access)):
            raise NotFollowed
        number = (starts[0] + _BUFFER_SPACING // 2) // _BUFFER_SPACING
        if not 1 <= number <= len(self._buffers):
            raise FlyvizError("has an address that is in none of the kernel's arguments")
        name, memory = self._buffers[number - 1]
        offsets = (np.array(starts, np.uint64) - np.uint64(number * _BUFFER_SPACING)).view(np.int64)
        _transfer(wave, memory, name, np.broadcast_to(offsets, wave.exec.lanes.sum()), access.words, access.is_store)

    def _access_lds(self, form: LdsForm, wave: Waves, instruction: Instruction) -> None:
        if form.effect == "atomic" or form.addressing != "register" or form.is_copy or form.is_transposed:
            raise NotFollowed
        if form.width % 4:
            raise NotFollowed
        is_store, data = form.effect == "write", list(instruction.operands)
        address = lanes.read(wave, data.pop(0 if is_store else 1))[wave.exec.lanes[0]]
        registers = [register for operand in data for register in operands.singles(operand)]
        names, unit = (("offset0", "offset1"), form.pair_unit * form.width) if form.pair_unit else (("offset",), 1)
        words = form.width // 4
        for half, name in enumerate(names):
            starts = (address + np.uint32((instruction.number(name) or 0) * unit)).astype(np.int64)
            if (starts % form.width).any():
                raise FlyvizError(f"has an address that is no multiple of {form.width}, which the model cannot time")
            _transfer(wave, self._lds, "its LDS", starts, registers[half * words : (half + 1) * words], is_store)


def _forget(wave: Waves, instruction: Instruction) -> None:
    wave.forget(instruction.defs)
