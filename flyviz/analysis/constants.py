"""The scalar registers whose values are the same on every path, as one instruction changes them."""

from collections.abc import Mapping
from functools import cache

from flyviz.bits import set_bits
from flyviz.isa.instruction import Instruction
from flyviz.isa.labels import label_value
from flyviz.isa.listing import Listing
from flyviz.isa.operands import Immediate, Label, Operand
from flyviz.isa.registers import SCALARS, SCC, SPECIAL, Register
from flyviz.isa.scalar import CONDITIONS, OPERATIONS, Operation, sources_of

Known = int | frozenset[int]
"""One value; or one of several, which is kept only for the low words of addresses in the code."""
Constants = Mapping[int, Known]  # by register

WORD = 0xFFFF_FFFF
_MAX_TARGETS = 256
_WIDENED_ALIKE = range(-16, 1 << 31)  # a literal outside this is widened to 64 bits in ways that differ


@cache
def _scalar_defs(defs: int) -> tuple[int, ...]:
    return tuple(set_bits(defs))


class Evaluator:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing

    def value_of(self, operand: Operand, bits: int, place: int, known: Constants) -> int | None:
        if isinstance(operand, Register):
            words = [known.get(number) for number in range(operand.first, operand.last + 1)]
            if operand.bank != "s" or not all(isinstance(word, int) for word in words):
                return None
            return sum(word << 32 * number for number, word in enumerate(words) if isinstance(word, int))
        value = None
        if isinstance(operand, Label):
            value = label_value(self.listing, operand, place)
        elif isinstance(operand, Immediate) and isinstance(operand.value, int):
            is_exact = bits == 32 or operand.value in _WIDENED_ALIKE or self.listing.gpu.hardware.has_long_literals
            value = operand.value if is_exact else None
        return None if value is None else value % (1 << bits)

    def _computed(self, instruction: Instruction, operation: Operation, place: int, known: Constants) -> dict[int, int]:
        if (sources := sources_of(instruction)) is None:
            return {}
        values = [self.value_of(source, operation.bits, place, known) for source in sources]
        if "scc" in instruction.opcode.uses:
            values.append(self.value_of(SPECIAL["scc"], 32, place, known))
        if operation.absorbs is not None and operation.absorbs in values:
            values = [operation.absorbs] * len(values)
        if None in values:
            return {}
        result, scc = operation.compute(*values)
        written = {} if scc is None else {SCC: scc}
        if instruction.opcode.roles[0] in "wb":
            written |= as_words(instruction.operands[0], result)
        return written

    def step(self, instruction: Instruction, place: int, known: dict[int, Known]) -> None:
        if instruction.problem:
            known.clear()
            return
        written: Mapping[int, Known] = {}
        if instruction.opcode.trait == "reads-pc":
            written = as_words(instruction.operands[0], self.listing.addresses[place] + 4)
        elif operation := OPERATIONS.get(instruction.mnemonic):
            written = self._computed(instruction, operation, place, known)
        for register in _scalar_defs(instruction.defs & SCALARS):
            known.pop(register, None)
        known.update(written)

    def is_taken(self, branch: Instruction, known: Constants) -> bool | None:
        """None where either side may be."""
        if (condition := CONDITIONS.get(branch.mnemonic)) is None:
            return None
        register = SPECIAL[condition.register]
        last = register.last if self.listing.wave_size == 64 else register.first
        words = [known.get(number) for number in range(register.first, last + 1)]
        if any(isinstance(word, int) and word for word in words):
            return not condition.is_taken_on_zero
        return condition.is_taken_on_zero if all(word == 0 for word in words) else None

    def addresses_in(self, operand: Operand, known: Constants) -> list[int] | None:
        if not isinstance(operand, Register) or operand.bank != "s":
            return None
        low, high = known.get(operand.first), known.get(operand.last)
        if low is None or not isinstance(high, int):
            return None
        return [high << 32 | word for word in sorted(_as_set(low))]

    def join(self, held: Constants, arriving: Constants) -> Constants:
        if held is arriving or held.items() <= arriving.items():
            return held
        joined = {}
        for register, value in held.items():
            if (other := arriving.get(register)) is None:
                continue
            if value == other:
                joined[register] = value
            elif (both := self._as_targets(value, other)) is not None:
                joined[register] = both
        return held if joined == held else joined

    def _as_targets(self, one: Known, other: Known) -> Known | None:
        """Hand-written kernels choose among several functions by putting one's address in a register."""
        both, first = _as_set(one) | _as_set(other), self.listing.addresses[0]
        are_code = all((first & ~WORD | word) in self.listing.place_at for word in both)
        return both if are_code and len(both) <= _MAX_TARGETS else None


def _as_set(known: Known) -> frozenset[int]:
    return frozenset([known]) if isinstance(known, int) else known


def as_words(destination: Operand, value: int) -> dict[int, int]:
    if not isinstance(destination, Register) or destination.bank != "s":
        return {}
    numbers = range(destination.first, destination.last + 1)
    return {register: value >> 32 * (register - destination.first) & WORD for register in numbers}
