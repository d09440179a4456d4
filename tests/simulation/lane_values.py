"""Puts numbers into the registers of some waves, runs lines of assembly on them, and takes the numbers out."""

import itertools

import numpy as np
from pseudocode import float_bits

from flyviz.isa.parser import Parser
from flyviz.isa.registers import EXEC_LO, Register, mask_of
from flyviz.isa.statements import statement
from flyviz.simulation import semantics, words
from flyviz.simulation.semantics import operands
from flyviz.simulation.waves import Waves
from flyviz.targets import target

EDGES = {
    "16": (0, 1, 15, 16, 0x7FFF, 0xA_8000, 0xFFFF, 0xFFFF_0002),
    "32": (0, 1, 31, 32, 0xFFFF_8000, 0x80_0000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF, 0x0B0A_0908, 0x8_001C),
    "64": (0, 1, 63, 0xFFFF_FFFF, 1 << 32, (1 << 63) - 1, 1 << 63, (1 << 64) - 1),
}
FLOATS = (0.0, -0.0, 1.0, -2.5, 3.0, 2.0**31, -(2.0**31), 2.0**32, 4294966784.0, float("inf"), float("nan"))


def edges_of(kind):
    return [float_bits(value, int(kind[1:])) for value in FLOATS] if kind[0] == "f" else EDGES[kind[1:]]


def random_value(rng, kind):
    if kind[0] == "f":
        return float_bits(rng.uniform(-1, 1) * 2.0 ** rng.randint(-8, 36), int(kind[1:]))
    bits = 64 if kind[1:] == "64" else 32
    return rng.getrandbits(rng.choice([4, rng.randint(1, bits), bits, bits]))


def cases(rng, kinds, count):
    """Every pair of edges for the first two operands, and then random values."""
    rows = [
        (*pair, *(rng.choice(edges_of(kind)) for kind in kinds[2:]))
        for pair in itertools.product(*map(edges_of, kinds[:2]))
    ]
    assert len(rows) < count
    return rows + [tuple(random_value(rng, kind) for kind in kinds) for _ in range(count - len(rows))]


class Machine:
    """Registers are named as in assembly. A scalar one has a value for each wave, a vector one for each lane."""

    def __init__(self, arch, count=1, size=None):
        self.gpu = target(arch)
        self.size = size or self.gpu.wave_size
        self.waves, self.parser = Waves(count, self.size), Parser(self.gpu, self.size)
        self.waves.set_scalars(EXEC_LO, operands.split((1 << self.size) - 1, 2))

    def parse(self, line):
        instruction = self.parser.parse(statement(line))
        assert not instruction.problem, (line, instruction.problem)
        return instruction

    def run(self, text):
        for instruction in map(self.parse, text.strip().splitlines()):
            if step := semantics.step_of(instruction, self.gpu.hardware, lambda address, size: None):
                step(self.waves, instruction)
            else:
                self.waves.forget(instruction.defs)
        return self

    def register(self, name):
        return self.parse(f"s_mov_b32 s0, {name}").operands[1]

    def __setitem__(self, name, values):
        register = self.register(name)
        if register.bank == "s":
            operands.write_scalar(self.waves, register, words.merged(list(values)))
            return
        for word, number in enumerate(range(register.first, register.last + 1)):
            lanes = np.array([value >> 32 * word & words.WORD for value in values], np.uint32)
            self.waves.store(number, mask_of(Register("v", number, number)), lanes.reshape(self.waves.shape), None)

    def __getitem__(self, name):
        """None stands for each unknown value."""
        register = self.register(name)
        if register.bank == "s":
            value = operands.scalar(self.waves, register, 64)
            values = value if isinstance(value, tuple) else [value] * len(self.waves.numbers)
            return [value if isinstance(value, int) else None for value in values]
        read = [operands.with_holes(self.waves, single) for single in operands.singles(register)]
        value = sum(lanes.astype(object) << 32 * word for word, (lanes, _) in enumerate(read))
        return np.where(sum(holes for _, holes in read), None, value).ravel().tolist()
