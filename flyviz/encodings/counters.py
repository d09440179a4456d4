"""The memory counters, and the instructions that wait on them."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from flyviz.bits import Field, Layout, Value
from flyviz.encodings.sources import LINUX, LLVM, LLVM24, MESA, RDNA4_ISA, XML
from flyviz.encodings.table import Encoding, Row
from flyviz.findings import Finding, Fix, FlyvizError, counted, listed
from flyviz.generations import (
    BEFORE_GFX12,
    GFX9,
    GFX10,
    GFX12,
    GFX13,
    GFX125,
    HARDWARE,
    RDNA3,
    RDNA4,
    Generation,
)
from flyviz.targets import Target, describe, target

_COUNTED = {
    "vmcnt": "vector loads",
    "vscnt": "vector stores",
    "lgkmcnt": "LDS or scalar operations",
    "expcnt": "exports",
    "loadcnt": "vector loads",
    "storecnt": "vector stores",
    "samplecnt": "image samples",
    "bvhcnt": "ray-tracing queries",
    "dscnt": "LDS operations",
    "kmcnt": "scalar loads or messages",
    "xcnt": "address translations",
    "asynccnt": "async copies",
    "tensorcnt": "tensor copies",
}
COUNTERS = tuple(_COUNTED)


def count_field(name: str, bits: str, what: str = "") -> Field:
    most = Field(name, bits, "").max
    return Field(
        name, bits, what or _COUNTED[name], default=most, reading=lambda n: "no wait" if n == most else f"≤ {n}"
    )


def named_counts(value: Value) -> dict[str, int]:
    """The fields of a wait that are below their maximum."""
    return {field.name: n for field in value.layout.fields if (n := field.read(value.bits)) != field.max}


def counts(value: Value) -> dict[str, int]:
    """What the hardware waits for: each counter's limit."""
    if value.layout is _IGNORED:
        return dict.fromkeys(target(value.arch).hardware.counters.values(), 0)
    return named_counts(value)


def spelled(limits: Mapping[str, int]) -> str:
    return " ".join(f"{name}({count})" for name, count in limits.items())


def until(limits: list[tuple[int, str]]) -> str:
    """'Waits until at most 2 loads and no stores are outstanding.'"""
    some = [counted(n, what) for n, what in limits if n]
    parts = [f"at most {listed(some)}"] if some else []
    parts += [f"no {what}" for n, what in limits if not n]
    return f"Waits until {listed(parts)} {'is' if [n for n, _ in limits] == [1] else 'are'} outstanding."


def _sentence(value: Value) -> str:
    if value.layout is _IGNORED:
        return "Waits for everything outstanding: this GPU ignores the operand."
    limits = [(count, value.layout[name].meaning) for name, count in counts(value).items()]
    if not limits:
        return "Waits for nothing: a field at its maximum does not wait."
    return until([(count, what.replace(" and ", " or ") if count < 2 else what) for count, what in limits])


def _oddness(layout: Layout, bits: int) -> int:
    """How unlikely a kernel author is to mean this: large counts and export waits are rare."""
    oddness = 0
    for field in layout.fields:
        count = field.read(bits)
        if count == field.max:
            continue
        if count == 0:
            oddness += 1
        elif count <= 32:
            oddness += 2
        else:
            oddness += 3
        if field.name == "expcnt":
            oddness += 2
    return oddness


class _Family(NamedTuple):
    name: str
    chip: str


_FAMILIES = {GFX9: _Family("gfx9", "gfx942"), GFX10: _Family("gfx10", "gfx1030"), RDNA3: _Family("gfx11", "gfx1100")}


def _likelier_reading(value: Value) -> tuple[_Family, dict[str, int]] | None:
    """The family whose layout makes better sense of a number that looks odd here, and what it waits for there."""
    layout, bits = value.layout, value.bits
    if value["expcnt"] == layout["expcnt"].max and not bits & layout.unused:
        return None
    on, other = min(S_WAITCNT.layouts[:3], key=lambda row: _oddness(row[1], bits))
    meant = named_counts(Value(other, bits, ""))
    if meant and "expcnt" not in meant and _oddness(other, bits) < _oddness(layout, bits):
        return _FAMILIES[on], meant
    return None


def _ignored_operand(value: Value, gpu: Target) -> Finding:
    family, meant = _likelier_reading(value) or (_FAMILIES[RDNA3], named_counts(value))
    if not value.bits:  # which means everything on every GPU, and gfx9's reading of it includes the stores
        family = _FAMILIES[GFX9]
    split = {"vmcnt": "loadcnt", "lgkmcnt": "dscnt", "expcnt": "expcnt"}
    offer = listed(f"s_wait_{split[name]} {count}" for name, count in meant.items())
    return Finding(
        "warning" if value.bits else "note",
        "operand-ignored",
        f"{gpu} ignores the operand of s_waitcnt and waits for everything, whatever fields LLVM prints. "
        f"{f'Use {offer}' if offer else 'Drop it'}; stores count on storecnt and scalar loads on kmcnt.",
        fix=Fix(value.bits, family.chip) if meant else None,
    )


def _check_waitcnt(value: Value, gpu: Target) -> Iterable[Finding]:
    layout, bits = value.layout, value.bits
    here = spelled(named_counts(value)) or "no wait"
    if layout is _IGNORED:
        yield _ignored_operand(value, gpu)
    elif 0 < bits < layout["vmcnt"].max and value["expcnt"] != layout["expcnt"].max:
        mended = layout.pack({"vmcnt": bits})
        message = (
            f"{bits} looks like a count, but the operand is the raw bitfield: on {gpu} it is {here}. "
            f"vmcnt({bits}) is {mended:#06x}."
        )
        yield Finding("warning", "count-as-bitfield", message, fix=Fix(mended))
    elif likelier := _likelier_reading(value):
        family, meant = likelier
        mended = layout.pack({name: min(count, layout[name].max - 1) for name, count in meant.items()})
        message = (
            f"On {gpu}, {bits:#06x} is {here}. It looks like {family.name}'s {spelled(meant)}; "
            f"here that is {mended:#06x}."
        )
        yield Finding("warning", "foreign-constant", message, fix=Fix(mended))


def _check_width(value: Value, gpu: Target) -> Iterable[Finding]:
    if value.bits & value.layout.unused:
        acts = listed(f"{n} ({name} takes 0 to {value.layout[name].max})" for name, n in value.fields.items())
        message = f"The assembler takes {value.bits}, but only the field's own bits count: it acts as {acts}."
        yield Finding("warning", "count-overflow", message)


_GFX11_FIELDS = (count_field("vmcnt", "15:10"), count_field("expcnt", "2:0"), count_field("lgkmcnt", "9:4"))
_USE_SPLIT = "use s_wait_loadcnt, s_wait_storecnt, s_wait_dscnt and s_wait_kmcnt, and s_wait_asynccnt for LDS copies"

S_WAITCNT = Encoding(
    "s_waitcnt",
    "Wait for memory operations, on three counters at once",
    16,
    [
        Row(
            GFX9,
            f"{LLVM}; Mesa's ACO",
            count_field("vmcnt", "3:0 15:14", "vector loads and stores"),
            count_field("expcnt", "6:4"),
            count_field("lgkmcnt", "11:8"),
        ),
        Row(
            GFX10, LLVM, count_field("vmcnt", "3:0 15:14"), count_field("expcnt", "6:4"), count_field("lgkmcnt", "13:8")
        ),
        Row(RDNA3, LLVM, *_GFX11_FIELDS),
        Row(
            RDNA4,
            f"{LLVM}; {RDNA4_ISA}",
            *(Field(f.name, f.bits, f.meaning, default=f.max, reading=lambda _: "ignored") for f in _GFX11_FIELDS),
            notes=[
                "Sources disagree: LLVM's printer and FlyDSL give the operand these fields; the RDNA4 manual and "
                "Composable Kernel PR 3003 say that it is ignored. flyviz follows the manual."
            ],
        ),
    ],
    example={"lgkmcnt": 0},
    sentence=_sentence,
    check=_check_waitcnt,
    absent={GFX125 | GFX13: _USE_SPLIT},
)
_IGNORED = S_WAITCNT.layouts[3][1]


def _one_counter(counter: str, gfx10_bits: str, instead: str) -> Encoding:
    """The s_waitcnt_* forms of gfx10 and gfx11, which also name a register: `null, imm`."""
    return Encoding(
        f"s_waitcnt_{counter}",
        f"Wait for {_COUNTED[counter]}, on {counter} alone",
        16,
        [Row(GFX10 | RDNA3, f"{LLVM}; width from {MESA}", count_field(counter, gfx10_bits))],
        sentence=_sentence,
        check=_check_width,
        absent={GFX9: f"use s_waitcnt {counter.replace('vs', 'vm')}(N)", GFX12 | GFX13: f"use {instead}"},
    )


_UNSOURCED = "The instruction assembles on gfx1310; its width there is unknown, and is drawn as on gfx12."
_TENSOR_WIDTH = (
    "Sources disagree: Linux's IB_STS2 gives tensorcnt 2 bits, while its performance snapshot and kernel "
    "libraries give 6, and LLVM 24 waits at 10. flyviz uses 6."
)


def _split(bits: Mapping[str, str], on: Generation, before: str, *notes: str) -> Encoding:
    fields = [count_field(name, where) for name, where in bits.items()]
    source = f"{LLVM}; {XML}" if len(fields) > 1 else f"{LLVM}; {MESA if RDNA4 in on else LINUX}"
    rows = [Row(on & GFX12, source, *fields, notes=notes), Row(on & GFX13, LLVM24, *fields, notes=[_UNSOURCED])]
    absent = {BEFORE_GFX12: before}
    for generation in _NEW:
        if not set(bits) <= set(HARDWARE[generation].counters.values()):
            absent[generation] = f"it lacks what this counts, which only {describe(on)} can issue, so drop the wait"
    return Encoding(
        f"s_wait_{'_'.join(bits)}",
        f"Wait for {listed(_COUNTED[name] for name in bits)}",
        16,
        [row for row in rows if row.on],
        example=dict.fromkeys(bits, 1),
        sentence=_sentence,
        check=_check_width,
        absent=absent,
    )


_NEW = GFX12 | GFX13
_STORES = "use s_waitcnt_vscnt on gfx10 and gfx11, and s_waitcnt vmcnt(N) on gfx9"
ENCODINGS = [
    S_WAITCNT,
    _one_counter("vscnt", "5:0", "s_wait_storecnt"),
    _one_counter("vmcnt", "5:0", "s_wait_loadcnt"),
    _one_counter("lgkmcnt", "5:0", "s_wait_dscnt and s_wait_kmcnt"),
    _one_counter("expcnt", "2:0", "s_wait_expcnt where there are exports"),
    _split({"loadcnt": "5:0"}, _NEW, "use s_waitcnt vmcnt(N)"),
    _split({"storecnt": "5:0"}, _NEW, _STORES),
    _split({"samplecnt": "5:0"}, RDNA4 | GFX13, "use s_waitcnt vmcnt(N)"),
    _split({"bvhcnt": "2:0"}, RDNA4, "use s_waitcnt vmcnt(N)"),
    _split({"expcnt": "2:0"}, RDNA4 | GFX13, "use s_waitcnt expcnt(N)"),
    _split({"xcnt": "5:0"}, GFX125, "it does not count address translations, so drop the wait"),
    _split({"dscnt": "5:0"}, _NEW, "use s_waitcnt lgkmcnt(N)"),
    _split({"kmcnt": "4:0"}, _NEW, "use s_waitcnt lgkmcnt(0)"),
    _split({"loadcnt": "13:8", "dscnt": "5:0"}, _NEW, "use s_waitcnt vmcnt(N) lgkmcnt(M)"),
    _split({"storecnt": "13:8", "dscnt": "5:0"}, _NEW, f"{_STORES}, with lgkmcnt(M)"),
    _split({"asynccnt": "5:0"}, GFX125 | GFX13, "use s_waitcnt vmcnt(N), which counts any copies to LDS"),
    _split({"tensorcnt": "5:0"}, GFX125 | GFX13, "it has no TDM: load plainly and use s_waitcnt", _TENSOR_WIDTH),
]
WAITS = {encoding.name: encoding for encoding in ENCODINGS}


@cache
def waits_on(gpu: Target) -> Mapping[str, Layout]:
    """For each counter of `gpu`, the layout of the plainest instruction that waits on it."""
    layouts: dict[str, Layout] = {}
    for encoding in ENCODINGS:
        if gpu.generation in encoding.on and (layout := encoding.layout(gpu)) is not _IGNORED:
            for field in layout.fields:
                layouts.setdefault(field.name, layout)
    return layouts


def wait_layout(gpu: Target, counter: str) -> Layout:
    if counter not in waits_on(gpu):
        raise FlyvizError(f"How {gpu} waits on {counter}, and how far that counts, is unknown.")
    return waits_on(gpu)[counter]


def capacity(gpu: Target, counter: str) -> int:
    return wait_layout(gpu, counter)[counter].max
