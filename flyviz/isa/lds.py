"""How each instruction touches the contents of LDS, from AMD's ISA manuals."""

import re
from functools import cache
from typing import Literal, NamedTuple

from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing

Effect = Literal["read", "write", "atomic"]
Addressing = Literal["register", "second register", "m0", "m0 and lane", "tensor", "flat", "unknown"]


class LdsForm(NamedTuple):
    effect: Effect
    addressing: Addressing
    width: int  # the bytes that a lane moves at each address
    is_copy: bool = False  # it keeps no order with DS operations
    pair_unit: int = 0  # with two addresses: what offset0 and offset1 count, in widths
    is_transposed: bool = False

    @property
    def noun(self) -> str:
        return "copy" if self.is_copy else self.effect


_WIDTH = re.compile(r"_[biuf](?P<bits>\d+)|_dword(?:x(?P<dwords>\d))?")
_DWORD = 4

# By the first pattern that matches. A copy to LDS through M0 gives each lane a whole dword, or four.
_FORMS: tuple[tuple[str, Effect, Addressing, bool], ...] = (
    (r"tensor_load", "write", "tensor", True),
    (r"tensor_store", "read", "tensor", True),
    (r"\w+_async_to_lds", "write", "register", True),
    (r"\w+_async_from_lds", "read", "second register", True),
    (r"buffer_store_lds", "read", "m0 and lane", True),
    (r"(?:buffer|global|scratch)_load", "write", "m0 and lane", True),
    (r"flat_load", "read", "flat", False),
    (r"flat_store", "write", "flat", False),
    (r"flat_atomic", "atomic", "flat", False),
    (r"ds_(?:read|load)_addtid", "read", "m0 and lane", False),
    (r"ds_(?:write|store)_addtid", "write", "m0 and lane", False),
    (r"ds_(?:append|consume)", "atomic", "m0", False),
    (r"ds_(?:bvh|ordered|\w+_src2)", "write", "unknown", False),
    (r"ds_(?:read|load)", "read", "register", False),
    (r"ds_(?:write|store_)", "write", "register", False),
    (r"ds_", "atomic", "register", False),
)
_PAIR_UNITS = ((r"2st64|2addr_stride64", 64), (r"(?:read|write|xchg)2_|2addr", 1))
_NARROW = ((r"_[us]?byte", 1), (r"_[us]?short", 2))
_TRANSPOSED = re.compile(r"_tr\d*_")
_BARRIER_IN_LDS = re.compile(r"ds_atomic_\w*barrier")


def _width(mnemonic: str, addressing: Addressing) -> int:
    if "_pk_" in mnemonic:
        return _DWORD
    if size := _WIDTH.search(mnemonic):
        return int(size["bits"]) // 8 if size["bits"] else _DWORD * int(size["dwords"] or 1)
    narrow = (width for pattern, width in _NARROW if addressing == "flat" and re.search(pattern, mnemonic))
    return next(narrow, 8 if mnemonic.endswith("_x2") else _DWORD)


@cache
def _form(mnemonic: str) -> LdsForm | None:
    for pattern, effect, addressing, is_copy in _FORMS:
        if re.match(pattern, mnemonic):
            unit = next((unit for pattern, unit in _PAIR_UNITS if re.search(pattern, mnemonic)), 0)
            is_transposed = bool(_TRANSPOSED.search(mnemonic))
            return LdsForm(effect, addressing, _width(mnemonic, addressing), is_copy, unit, is_transposed)
    return None


def lds_form(instruction: Instruction) -> LdsForm | None:
    """Of one that touches LDS, or of a flat access, which may."""
    event = instruction.event
    return _form(instruction.mnemonic) if event and (event.lds or len(event.traffic) > 1) else None


def bears_on_lds(instruction: Instruction, listing: Listing) -> bool:
    """It is a barrier, or may touch LDS."""
    if instruction.control == "barrier" or instruction.touches_lds:
        return True
    return listing.names_the_lds_aperture and lds_form(instruction) is not None


@cache
def arrives_in_lds(mnemonic: str) -> bool:
    """At one of gfx1250's barriers that live in LDS."""
    return bool(_BARRIER_IN_LDS.match(mnemonic))
