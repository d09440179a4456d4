"""Registers, and sets of them as the bits of an integer."""

from typing import Literal, NamedTuple

Bank = Literal["s", "v", "a"]


class Register(NamedTuple):
    """A run of registers. The special ones have their numbers in the scalar bank, as they do in an instruction."""

    bank: Bank
    first: int
    last: int
    half: str = ""  # 'l' or 'h' for 16 bits of a VGPR
    source_modifiers: tuple[str, ...] = ()  # 'abs', 'neg' and 'sext', innermost first


VCC_LO, FIRST_TTMP, M0, EXEC_LO, SCC = 106, 108, 124, 126, 128
SPECIAL = {
    "vcc": Register("s", VCC_LO, VCC_LO + 1),
    "vcc_lo": Register("s", VCC_LO, VCC_LO),
    "vcc_hi": Register("s", VCC_LO + 1, VCC_LO + 1),
    "m0": Register("s", M0, M0),
    "exec": Register("s", EXEC_LO, EXEC_LO + 1),
    "exec_lo": Register("s", EXEC_LO, EXEC_LO),
    "exec_hi": Register("s", EXEC_LO + 1, EXEC_LO + 1),
    "scc": Register("s", SCC, SCC),
}
BANK_SIZES = {"s": 128, "v": 1024, "a": 256}
VGPR_BLOCK = 256  # the registers that an operand can name; s_set_vgpr_msb chooses the block

# A set has one bit for each scalar register, two for each VGPR (its halves), and one for each AGPR.
_FIRST_BIT = {"s": 0, "v": 130, "a": 130 + 2 * BANK_SIZES["v"]}
_BITS_EACH = {"s": 1, "v": 2, "a": 1}
SCALARS = (1 << (SCC + 1)) - 1
_LOW_HALVES = int("01" * BANK_SIZES["v"], 2) << _FIRST_BIT["v"]
_NAMES = {register.first: name for name, register in reversed(SPECIAL.items())}
_NAMES |= {FIRST_TTMP + number: f"ttmp{number}" for number in range(16)}


def mask_of(register: Register) -> int:
    bank, first, last, half, _ = register
    start = _FIRST_BIT[bank] + _BITS_EACH[bank] * first
    if half and bank == "v" and first == last:
        return 1 << (start + "lh".index(half))
    width = _BITS_EACH[bank] * (last - first + 1)
    return ((1 << width) - 1) << start


def has_whole_vgpr(mask: int) -> bool:
    return bool(mask & mask >> 1 & _LOW_HALVES)


def first_run(mask: int) -> str:
    """'v2' or 's[4:7]': the lowest run of registers in a set."""
    low = (mask & -mask).bit_length() - 1
    if low in _NAMES:
        return _NAMES[low]
    length = (~(mask >> low) & (mask >> low) + 1).bit_length() - 1
    bank = next(bank for bank in reversed(_FIRST_BIT) if _FIRST_BIT[bank] <= low)
    first, last = ((bit - _FIRST_BIT[bank]) // _BITS_EACH[bank] for bit in (low, low + length - 1))
    return f"{bank}{first}" if first == last else f"{bank}[{first}:{last}]"
