"""Whether a buffer access is in bounds. Every case that the question leaves open is tried, and all must agree."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from flyviz.bits import Value, whole
from flyviz.encodings.buffer import WIDE_DESCRIPTORS, stride_bytes
from flyviz.encodings.buffer_checks import DWORD, Access, Check, Checks, checks_of
from flyviz.findings import FlyvizError, listed
from flyviz.generations import GFX9
from flyviz.shown import Shown, as_svg
from flyviz.targets import target

_FIELDS_READ = "num_records stride stride_scale swizzle_enable oob_select add_tid_enable format data_format type"
_LAST_LANE = 63
_OFFSETS = 1 << 32
_LARGEST = 1 << 64
_VERDICTS = {True: "in bounds", False: "out of bounds"}


@dataclass(frozen=True, repr=False)
class Bounds(Shown):
    """Whether all of an access is in bounds (None where unknown), and the rule that decides it."""

    inside: bool | None
    rule: str
    size: int
    bytes_inside: int | None = None  # from its start: a plain load or store is checked a dword at a time
    terms: Mapping[str, int] = field(default_factory=dict, compare=False)  # the numbers that the rule names

    def __bool__(self) -> bool:
        if self.inside is None:
            raise FlyvizError(f"Unknown: {self.rule}")
        return self.inside

    def svg(self) -> str:
        return as_svg(self)


class _Case(NamedTuple):
    """One way to read the question, and one source's check of it. Each of the first four says which, in words."""

    addressing: str
    lane: str
    wrapping: str
    source: str
    check: Check

    def bytes_inside(self, size: int) -> int | None:
        room = self.check.room
        if room is None:
            return None
        return size if room >= size else int(max(room, 0)) // DWORD * DWORD


_ADVICE = {
    "addressing": "Say which: pass `index=0`, or `idxen=False`.",
    "lane": "The descriptor adds the lane's number to the index: pass `lane`.",
    "wrapping": "An offset has 32 bits.",
    "source": "The sources disagree.",
}


def _cases(checks: Checks, access: Access, idxen: bool | None, lane: int | None, wraps: bool) -> Iterator[_Case]:
    addressings = {False: "with no index (offen alone)", True: "with an index (idxen)"}
    if idxen is not None:
        addressings = {idxen: addressings[idxen]}
    lanes = (0, _LAST_LANE) if lane is None else (lane,)
    offsets = {access.offset: "as given"}
    if wraps:
        offsets.setdefault(access.offset % _OFFSETS, f"once the offset wraps to {access.offset % _OFFSETS:,}")
    for indexed, number, offset in product(addressings, lanes, offsets):
        for check in checks(access._replace(idxen=indexed, lane=number, offset=offset)):
            yield _Case(addressings[indexed], f"in lane {number}", offsets[offset], check.source, check)


def _disagreement(first: _Case, second: _Case, size: int) -> str:
    cause = next(name for name in _ADVICE if getattr(first, name) != getattr(second, name))
    one, other = (f"{_VERDICTS[case.bytes_inside(size) == size]} {getattr(case, cause)}" for case in (first, second))
    if first.check.rule == second.check.rule:
        return f"it is {one}, and {other}: it needs {first.check.rule}. {_ADVICE[cause]}"
    return f"it is {one}, {_needs(first.check)}; and {other}, {_needs(second.check)}. {_ADVICE[cause]}"


def _needs(check: Check) -> str:
    return f"which needs {check.rule}" if check.rule else "which is not checked"


def _judge(cases: list[_Case], size: int, arch: str) -> tuple[bool | None, str]:
    if any(case.check.room is None for case in cases):
        return None, f"the sources do not settle how {arch} checks this swizzled access."
    first = cases[0]
    inside = first.bytes_inside(size) == size
    for other in cases:
        if (other.bytes_inside(size) == size) != inside:
            return None, f"on {arch} {_disagreement(first, other, size)}"
    if not first.check.rule:
        return True, f"on {arch} an access {first.addressing} through this descriptor is not checked at all."
    is_only_way = all(case.check.rule == first.check.rule for case in cases if case.source == first.source)
    if is_only_way and cases[-1].addressing != first.addressing:
        return inside, f"on {arch} an access is in bounds when {first.check.rule}."
    return inside, f"on {arch} an access {first.addressing} is in bounds when {first.check.rule}."


def _unusable(descriptor: Value, size: int) -> Bounds | None:
    """The answer for a descriptor that no access gets through, or that says too little."""
    if missing := [name for name in _FIELDS_READ.split() if not descriptor.knows(name)]:
        return Bounds(None, f"it depends on {listed(missing)}.", size)
    fields = descriptor.fields
    if fields["type"]:
        return Bounds(None, f"type is {fields['type']}, so this is not a buffer's descriptor.", size)
    if fields.get("format", fields.get("data_format")) != 0:
        return None
    if not fields["add_tid_enable"]:
        return Bounds(False, "format 0 (INVALID) marks the buffer as unbound, whatever its size.", size, 0)
    if target(descriptor.arch).generation in GFX9:
        return None  # with add_tid_enable, those bits extend the stride
    return Bounds(None, "the sources disagree on whether format 0 unbinds a buffer with add_tid_enable.", size)


def _unsigned(name: str, given: int, limit: int = _LARGEST) -> int:
    number = whole(name, given)
    if not 0 <= number < limit:
        raise FlyvizError(f"{name} is unsigned, and at most {limit - 1:#x}.")
    return number


def in_bounds(
    descriptor: Value,
    offset: int,
    size: int = 4,
    *,
    index: int | None = None,
    idxen: bool | None = None,
    soffset: int = 0,
    lane: int | None = None,
) -> Bounds:
    """Whether one lane's access of `size` bytes passes the descriptor's range check on its GPU.

    `offset` is the VGPR's offset plus the instruction's, and `soffset` the scalar one. An `index` means `idxen`, and
    `idxen=False` an access with none. With neither, the answer is unknown unless it is the same for both.
    """
    if not isinstance(descriptor, Value) or descriptor.encoding != "buffer_rsrc":
        raise FlyvizError(
            "in_bounds needs a whole buffer descriptor, from buffer_descriptor or decode('buffer_rsrc', ...)."
        )
    if idxen not in (None, True, False):
        raise FlyvizError(f"idxen is True or False, not {idxen!r:.60}.")
    if index is not None:
        if idxen is not None and not idxen:
            raise FlyvizError("An access with idxen=False has no index: give one or the other.")
        idxen = True
    size = _unsigned("size", size)
    if size == 0:
        raise FlyvizError("size is at least 1.")
    fields, generation = descriptor.fields, target(descriptor.arch).generation
    access = Access(
        offset=_unsigned("offset", offset),
        soffset=_unsigned("soffset", soffset, _OFFSETS),
        idxen=bool(idxen),
        record=0 if index is None else _unsigned("index", index, _OFFSETS),
        lane=0 if lane is None else _unsigned("lane", lane, _LAST_LANE + 1),
        num_records=fields["num_records"],
        stride=stride_bytes(fields),
        oob_select=fields.get("oob_select", 0),
        swizzled=bool(fields["swizzle_enable"]),
        add_tid=bool(fields.get("add_tid_enable")),
    )
    checks = checks_of(generation)
    if checks is None:
        return Bounds(None, f"no source says how {descriptor.arch} checks bounds.", size)
    if (answer := _unusable(descriptor, size)) is not None:
        return answer

    cases = list(_cases(checks, access, idxen, lane, wraps=generation not in WIDE_DESCRIPTORS))
    inside, rule = _judge(cases, size, descriptor.arch)
    counts = {case.bytes_inside(size) for case in cases}
    numbers = {**access._asdict(), "index": access.record, "size": size}
    if lane is None:
        del numbers["lane"]
    named = re.findall(r"\w+", " ".join(case.check.rule for case in cases if case.check.rule in rule))
    terms = {name: numbers[name] for name in named if name in numbers}
    return Bounds(inside, rule, size, counts.pop() if len(counts) == 1 else None, terms)
