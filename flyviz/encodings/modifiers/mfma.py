"""cbsz, abid and blgp: the modifiers of CDNA's matrix instructions, which four kinds of them read differently."""

import re
from collections.abc import Iterator
from functools import partial

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.forms import CALCULATOR, Form, switch_effects, switches, with_forms
from flyviz.encodings.sources import LLVM
from flyviz.encodings.table import names
from flyviz.findings import Finding
from flyviz.generations import CDNA2, CDNA4, GCN5, GFX9, GFX10, GFX94, GFX125, RDNA3, RDNA4, Generation
from flyviz.targets import Target

SOURCE = f"{LLVM}; {CALCULATOR}; CDNA3 ISA manual, chapter 7"
CDNA4_SOURCE = f"{LLVM}; CDNA4 ISA manual, chapter 7"
_CBSZ, _ABID, _BLGP = "10:8", "14:11", "63:61"
_LANES = 64
_INDEX_BITS = 32

_PARTIAL_BROADCAST = (
    "Sources disagree where only some blocks share an A. This is AMD's calculator's answer; by the CDNA3 manual, "
    "lane i reads lane i % S + S * abid, with S = 64 >> cbsz."
)

FORMATS = names("FP8 BF8 FP6 BF6 FP4")
_ELEMENTS = ("FP8 (E4M3)", "BF8 (E5M2)", "FP6 (E2M3)", "BF6 (E3M2)", "FP4 (E2M1)")
PATTERNS = (
    "B is read as it is",
    "B's lanes 0-31 are broadcast to all",
    "B's lanes 32-63 are broadcast to all",
    "B is rotated, so that lane i reads lane (i + 16) % 64",
    *(f"B's lanes {first}-{first + 15} are broadcast to all" for first in range(0, _LANES, 16)),
)


def format_fields(a_name: str, a_bits: str, b_name: str, b_bits: str) -> tuple[Field, Field]:
    return Field(a_name, a_bits, "A's element format", FORMATS), Field(b_name, b_bits, "B's element format", FORMATS)


def element_format(raw: int) -> str:
    return _ELEMENTS[raw] if raw in FORMATS else f"in the unknown format {raw}"


def format_effects(value: Value, a_name: str, b_name: str) -> Iterator[str]:
    yield f"A is {element_format(value[a_name])} and B is {element_format(value[b_name])}"


def reserved_values(value: Value, gpu: Target) -> Iterator[Finding]:
    for field in value.layout.fields:
        if field.names and value[field.name] not in field.names:
            message = f"{field.name} {value[field.name]} is reserved: the formats are 0 to {max(field.names)}."
            yield Finding("error", "reserved-value", message)


def _broadcast_fault(blocks: int, value: Value) -> str:
    group = 1 << value["cbsz"]
    if group > blocks:
        return f"cbsz {value['cbsz']} shares A among {group} blocks, and this instruction has {blocks}"
    if value["abid"] >= group:
        return f"abid {value['abid']} names no block: with cbsz {value['cbsz']} it must be less than {group}"
    return ""


def _sharing(blocks: int, group: int, chosen: int) -> str:
    if group < blocks:
        return f"in each group of {group} blocks, all use the A of the group's block {chosen}"
    lanes = _LANES // blocks
    return f"every block uses the A of block {chosen}, in lanes {lanes * chosen}-{lanes * (chosen + 1) - 1}"


def _block_effects(blocks: int, value: Value) -> Iterator[str]:
    if _broadcast_fault(blocks, value):
        yield "what is read as A is undefined"
    elif value["cbsz"]:
        yield _sharing(blocks, 1 << value["cbsz"], value["abid"])
    if value["blgp"]:
        yield value.says("blgp")


def _check_blocks(blocks: int, value: Value, gpu: Target) -> Iterator[Finding]:
    if fault := _broadcast_fault(blocks, value):
        yield Finding("warning", "undefined-broadcast", f"{fault}. The result is undefined.")
    elif 1 < 1 << value["cbsz"] < blocks:
        yield Finding("note", "sources-disagree", _PARTIAL_BROADCAST)
    yield from check_matrix_unit(gpu)


def check_matrix_unit(gpu: Target) -> Iterator[Finding]:
    if gpu.generation is GCN5 and gpu.name != "gfx908":
        yield Finding("note", "no-mfma", f"{gpu} has no matrix instructions; this is what they mean on gfx908.")


def _unlisted(raw: int) -> str:
    return f"what blgp {raw} does here is unknown" if raw else PATTERNS[0]


_BROADCAST = (
    Field("cbsz", _CBSZ, "control broadcast size: 2^cbsz blocks share one block's A"),
    Field("abid", _ABID, "the A-matrix broadcast ID: which block of each group gives its A"),
)
_PATTERN = Field("blgp", _BLGP, "B lane group pattern: broadcasts or rotates B's lanes", reading=PATTERNS.__getitem__)
_UNLISTED = Field("blgp", _BLGP, "not supported here, by AMD's calculator", reading=_unlisted)


def _blocks(mode: str, blocks: int, on: Generation = GFX9, blgp: Field = _PATTERN) -> Form:
    example = {"cbsz": blocks.bit_length() - 1, "abid": 1} if blocks > 1 else {"blgp": int(blgp is _PATTERN)}
    effects, check = partial(_block_effects, blocks), partial(_check_blocks, blocks)
    subject = f"an MFMA of {mode.removesuffix(' f32')}"
    return Form(mode, subject, on, SOURCE, (*_BROADCAST, blgp), example, effects, check)


def _index_effects(sets: int, value: Value) -> Iterator[str]:
    width = _INDEX_BITS // sets
    chosen = 0 if value["cbsz"] & 3 else value["abid"] % sets
    yield f"the sparsity indices are bits {width * (chosen + 1) - 1}:{width * chosen} of the index register"


def _check_index(sets: int, value: Value, gpu: Target) -> Iterator[Finding]:
    if value["abid"] and value["cbsz"] & 3:
        yield Finding("warning", "modifier-ignored", "abid is ignored while cbsz is not 0: the first indices are used.")
    elif value["abid"] >= sets:
        message = (
            f"abid {value['abid']} is read as {value['abid'] % sets}: this instruction has no such set of indices."
        )
        yield Finding("warning", "modifier-ignored", message)


def _sparse(mode: str, sets: int, on: Generation, source: str) -> Form:
    fields = (
        Field("cbsz", _CBSZ, "1 to 3 make abid be ignored; nothing is broadcast"),
        Field("abid", _ABID, "which set of sparsity indices in the index register is used"),
    )
    effects, check = partial(_index_effects, sets), partial(_check_index, sets)
    return Form(mode, "a sparse MFMA", on, source, fields, {"abid": sets - 1}, effects, check)


_IGNORED = (Field("cbsz", _CBSZ, "ignored on f64"), Field("abid", _ABID, "ignored on f64"))
_F64_NEG = switches(
    "neg", _BLGP, "negate A, B and C; the intrinsics call it blgp", "A is negated", "B is negated", "C is negated"
)


def _f64_effects(value: Value) -> Iterator[str]:
    yield from switch_effects(value)
    if value.fields.get("blgp"):
        yield value.says("blgp")


def _check_f64(value: Value, gpu: Target) -> Iterator[Finding]:
    if value["cbsz"] or value["abid"]:
        yield Finding("warning", "modifier-ignored", "An f64 MFMA broadcasts nothing: cbsz and abid have no effect.")
    if value.fields.get("blgp"):
        yield Finding("warning", "modifier-ignored", f"{gpu}'s f64 MFMAs take no blgp. It negates only from gfx942 on.")


_FORMS = (
    _blocks("16 blocks", 16),
    _blocks("4 blocks", 4),
    _blocks("2 blocks", 2),
    _blocks("1 block f32", 1),
    _blocks("1 block", 1, GCN5 | CDNA2),
    _blocks("1 block", 1, GFX94, _UNLISTED),
    Form("f64", "an f64 MFMA", CDNA2, SOURCE, (*_IGNORED, _UNLISTED), {}, _f64_effects, _check_f64),
    Form("f64", "an f64 MFMA", GFX94, SOURCE, (*_IGNORED, _F64_NEG), {"neg": 4}, _f64_effects, _check_f64),
    _sparse("sparse 4 sets", 4, GFX94, SOURCE),
    _sparse("sparse 2 sets", 2, GFX94, SOURCE),
    _sparse("sparse 1 set", 1, CDNA4, CDNA4_SOURCE),
    Form(
        "f8f6f4",
        "an f8f6f4 MFMA",
        CDNA4,
        CDNA4_SOURCE,
        format_fields("cbsz", _CBSZ, "blgp", _BLGP),
        {"cbsz": 4, "blgp": 4},
        partial(format_effects, a_name="cbsz", b_name="blgp"),
        reserved_values,
    ),
)

_NAME = re.compile(r"v_(mfma|smfmac)_[fi]\d\d_(\d{1,2})x\d{1,2}x(\d{1,3})(_\d{1,2}b)?(_?)(\w+)")
# The values along K that a lane holds, for the names of before gfx942, which do not give their blocks.
_PER_LANE = {"f32": 1, "f16": 4, "i8": 4, "bf16": 2, "bf16_1k": 4}


def _mode_for(mnemonic: str, gpu: Target) -> str | None:
    if not (name := _NAME.fullmatch(mnemonic)):
        return None
    family, rows, depth, named_blocks, is_new_name, element = name.groups()
    size = max(int(rows) * int(depth), 1)
    if family == "smfmac":
        sets = _INDEX_BITS * _LANES // size  # A has a bit of index for each element
        return {4: "sparse 4 sets", 2: "sparse 2 sets", 1: "sparse 1 set"}.get(sets)
    if element in ("f64", "f8f6f4"):
        return element
    blocks = int(named_blocks[1:-1]) if named_blocks else 1
    if not is_new_name:
        if element == "bf16" and gpu.generation in GFX94:  # the old bf16 instructions are gone, and their names reused
            element = "bf16_1k"
        blocks = _LANES * _PER_LANE.get(element, 0) // size
    if blocks <= 1:
        return "1 block f32" if element == "f32" else "1 block"
    return f"{blocks} blocks" if blocks in (2, 4, 16) else None


NO_MFMA = {
    GFX10: "it has no matrix instructions",
    RDNA3 | RDNA4: "use WMMA, which broadcasts nothing, and lays its matrices out differently",
    GFX125: "use WMMA, which broadcasts nothing; its matrix_a_fmt and matrix_b_fmt number the formats alike",
}


ENCODINGS = [with_forms("mfma", "MFMA modifiers: cbsz, abid and blgp", 64, _FORMS, _mode_for, NO_MFMA)]
