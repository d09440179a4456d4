"""Each generation's range check of one lane's buffer access. Where sources differ, each gives its own `Check`.

Sources: "Range Checking" in each ISA manual; Mesa's ac_descriptors.c; and addr_calc_buffer.h in AMD's emulator,
rocjitsu, whose rules were matched to a gfx950 (ROCm/rocm-systems 10928), and to RDNA3 and RDNA4 GPUs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flyviz.encodings.buffer import OOB_INDEX, OOB_OFF, OOB_RECORD, WIDE_DESCRIPTORS
from flyviz.generations import CDNA2, GCN5, GFX94, RDNA1, RDNA2, RDNA3, RDNA4, Generation

DWORD = 4
_MANUAL, _EMULATOR, _MESA = "by the ISA manual", "by AMD's emulator", "by Mesa"


class Access(NamedTuple):
    """What a range check reads, of the instruction and of the descriptor."""

    offset: int
    soffset: int
    idxen: bool
    record: int  # the index; 0 without idxen
    lane: int
    num_records: int
    stride: int
    oob_select: int
    swizzled: bool
    add_tid: bool


class Check(NamedTuple):
    rule: str  # empty where nothing is checked
    room: float | None  # a dword passes if it ends within this many bytes of the access's start; None if no source says
    source: str = ""


_UNCHECKED = Check("", math.inf)
_UNCOVERED = Check("", None)


def _all_or_nothing(passes: bool) -> float:
    return math.inf if passes else 0


def _by_start(room: int) -> int:
    """For a check of only where each dword starts."""
    return -(-room // DWORD) * DWORD


def _by_bytes(access: Access, source: str = "") -> Check:
    return Check("soffset + offset + size <= num_records", access.num_records - access.soffset - access.offset, source)


def _indices(access: Access) -> list[tuple[str, int, str]]:
    """The index that is checked: its spelling, its value and its source."""
    if not access.add_tid:
        return [("index", access.record, "")]
    if not access.idxen:
        return [("lane", access.lane, "")]
    return [("index + lane", access.record + access.lane, _MANUAL), ("index", access.record, _EMULATOR)]


def _by_index(access: Access, more: str = "", room: float = math.inf, source: str = "") -> list[Check]:
    """The index against num_records, and then perhaps `more`, which leaves `room`."""
    return [
        Check(f"{name} < num_records{more}", room if index < access.num_records else 0, source or whose)
        for name, index, whose in _indices(access)
    ]


def _within_record(access: Access) -> list[Check]:
    return _by_index(access, " and offset + size <= stride", access.stride - access.offset)


def _cdna(access: Access) -> list[Check]:
    if access.add_tid and not access.idxen:
        return [_UNCHECKED]
    if access.idxen and access.stride:
        return _by_index(access)
    return [_by_bytes(access)]


def _gcn5(access: Access) -> list[Check]:
    """No source has matched the byte check of these chips to hardware."""
    checks = _cdna(access)
    if checks != [_by_bytes(access)]:
        return checks
    if access.swizzled:
        return [_UNCOVERED]
    manual = Check("offset < num_records", _by_start(access.num_records - access.offset), _MANUAL)
    return [manual, _by_bytes(access, "by the rule of later CDNA chips")]


def _rdna_raw(access: Access) -> list[Check]:
    if not (access.swizzled and access.stride):
        return [_by_bytes(access)]
    reduced = access._replace(num_records=access.num_records - access.soffset)
    checks = [check._replace(rule=f"soffset + {check.rule}") for check in _within_record(reduced)]
    if access.idxen or access.add_tid:
        return checks
    return [checks[0]._replace(source=_MANUAL), _by_bytes(access, _EMULATOR)]  # which swizzles only by an index


def _rdna3(access: Access) -> list[Check]:
    if access.oob_select == OOB_RECORD:
        return _within_record(access)
    if access.oob_select == OOB_INDEX:
        return _by_index(access)
    if access.oob_select == OOB_OFF:
        return [Check("num_records is not 0", _all_or_nothing(access.num_records != 0))]
    return _rdna_raw(access)


def _gfx10(access: Access) -> list[Check]:
    if access.oob_select in (OOB_INDEX, OOB_OFF):
        return _rdna3(access)
    if access.oob_select == OOB_RECORD:
        return _by_index(access, " and offset < stride", _by_start(access.stride - access.offset))
    if access.swizzled:
        return [_UNCOVERED]  # Mesa checks the swizzled address, and the manual the record
    start = _by_start(access.num_records - access.soffset - access.offset)
    return [_by_bytes(access, _MANUAL), Check("soffset + offset < num_records", start, _MESA)]


def _rdna1(access: Access) -> list[Check]:
    if access.oob_select != OOB_RECORD:
        return _gfx10(access)
    manual = _by_index(access, " and offset <= stride", _by_start(access.stride + 1 - access.offset), _MANUAL)
    return [*(check._replace(source=_MESA) for check in _gfx10(access)), *manual]


def _rdna2(access: Access) -> list[Check]:
    if access.oob_select != OOB_RECORD or access.stride:
        return _gfx10(access)
    emulator = Check("offset < num_records", _by_start(access.num_records - access.offset), _EMULATOR)
    return [*(check._replace(source=_MANUAL) for check in _gfx10(access)), emulator]


def _gfx1250(access: Access) -> list[Check]:
    if access.swizzled:
        return [_UNCHECKED]
    rule, offset = "soffset + offset + size <= num_records", access.soffset + access.offset
    if access.idxen and access.stride:
        rule = f"index * stride + {rule}"
    room = access.num_records - access.record * access.stride - offset
    if not access.oob_select:
        return [Check(rule, room)]
    both = Check(f"{rule} and soffset + offset + size <= stride", min(room, access.stride - offset))
    if access.stride:
        return [both]
    return [both._replace(source="by the manual's table"), Check(rule, room, "by its text on raw buffers")]


Checks = Callable[[Access], list[Check]]
_CHECKS: dict[Generation, Checks] = {
    GCN5: _gcn5,
    CDNA2 | GFX94: _cdna,
    RDNA1: _rdna1,
    RDNA2: _rdna2,
    RDNA3 | RDNA4: _rdna3,
    WIDE_DESCRIPTORS: _gfx1250,
}


def checks_of(generation: Generation) -> Checks | None:
    return next((checks for on, checks in _CHECKS.items() if generation in on), None)
