"""Constants that may not reach an operand as the number that is written. What they go into is unknown.

A literal has 32 bits, unless the target has longer ones. It is the high word of an f64, and is extended to a 64-bit
integer with zeros, or with its sign where the operand is signed.
"""

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate

_INLINE = range(-16, 65)
_NEGATIVE = range(-(1 << 31), _INLINE.start)
_WITH_BIT_31 = range(1 << 31, 1 << 32)


def _is_in_doubt(value: int, kind: str, has_long_literals: bool) -> bool:
    if kind == "f64":
        return value not in _INLINE
    if kind == "i64":
        return value in _WITH_BIT_31 and not has_long_literals
    return value in _NEGATIVE and not has_long_literals


def is_widened_in_doubt(name: str, instruction: Instruction, has_long_literals: bool) -> bool:
    """The last type in a name is that of the sources, but for the addend of a widening multiply."""
    if name.endswith("64"):
        kind, operands = name[-3:], instruction.operands
    elif name.startswith("v_mad_") and "64_" in name:
        kind, operands = name[-7:-4], instruction.operands[-1:]
    else:
        return False
    values = (operand.value for operand in operands if isinstance(operand, Immediate))
    return any(isinstance(value, int) and _is_in_doubt(value, kind, has_long_literals) for value in values)
