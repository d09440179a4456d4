"""Where a global load, store or copy goes, for a caller that has the memory."""

from typing import NamedTuple

import numpy as np

from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register
from flyviz.simulation.semantics import operands
from flyviz.simulation.semantics.memory import moves_whole_words
from flyviz.simulation.waves import Lanes, Waves


class GlobalAccess(NamedTuple):
    is_store: bool
    base: Operand  # a scalar pair, or `off`
    lane_offset: Operand | None  # the whole address, where there is no base; None for the lane's number
    scale: int  # of the lane's offset
    offset: int
    words: list[Register]  # that it loads or stores; none for a copy, or for parts of words


def global_access(instruction: Instruction) -> GlobalAccess | None:
    """None for any other instruction, and where the address cannot be followed."""
    mnemonic, given, offset = instruction.mnemonic, list(instruction.operands), instruction.number("offset")
    if not mnemonic.startswith(("global_load", "global_store")) or offset is None or len(given) < 2:
        return None
    data, is_store = None, mnemonic.startswith("global_store")
    if is_store:
        data = given.pop(-2)
    elif instruction.result or len(given) > 2:  # an asynchronous copy has its LDS address there
        data = given.pop(0)
    words = operands.singles(data) if data and moves_whole_words(instruction) else []
    if "addtid" in mnemonic:
        return GlobalAccess(is_store, given[-1], None, 4, offset, words)
    if len(given) != 2:
        return None
    lane_offset, base = given
    if instruction.modifier("scale_offset") is None:
        return GlobalAccess(is_store, base, lane_offset, 1, offset, words)
    return GlobalAccess(is_store, base, lane_offset, 4 * len(words), offset, words) if words else None


def in_active_lanes(waves: Waves, lanes: Lanes) -> list[int]:
    """Of the first wave, lowest lane first. Where the lanes are all alike, one stands for them."""
    if lanes.size == 1:
        return [lanes.item()]
    values: list[int] = np.broadcast_to(lanes, waves.shape)[0, waves.exec.lanes[0]].tolist()
    return values


def addresses_of(waves: Waves, access: GlobalAccess) -> list[int] | None:
    """As `in_active_lanes` gives them. None where any is unknown."""
    base = operands.scalar(waves, access.base, 64)
    if access.lane_offset is None:
        lanes: Lanes | None = np.arange(waves.size)
    else:
        lanes = operands.known_lanes(waves, access.lane_offset, 32 if isinstance(access.base, Register) else 64)
    if lanes is None or not isinstance(base, int):
        return None
    if lanes.size == 1:
        return [base + access.scale * lanes.item() + access.offset]
    return [base + access.scale * lane + access.offset for lane in in_active_lanes(waves, lanes)]
