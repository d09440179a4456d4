"""The 128-bit buffer descriptor (V#), and the `flags` argument that fills its top bits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from flyviz.bits import Field, Value
from flyviz.encodings.formats import DATA_FORMATS, GFX10_FORMATS, GFX11_FORMATS, NUM_FORMATS
from flyviz.encodings.sources import CDNA5_ISA, LLVM, MESA
from flyviz.encodings.table import Encoding, Row, names, placer
from flyviz.findings import Finding, Fix, counted
from flyviz.generations import GFX9, GFX125, RDNA1, RDNA2, RDNA3, RDNA4
from flyviz.targets import GENERATIONS, Target, target

WIDE_DESCRIPTORS = GFX125
"""The generations with a 57-bit base and a size that is always in bytes."""

STRIDE_SCALES = (1, 4, 8, 32)
OOB_RECORD, OOB_INDEX, OOB_OFF, OOB_RAW = range(4)  # RDNA's oob_select
PLAIN_DWORDS: dict[str, int | str] = {
    "num_format": "FLOAT",
    "data_format": "32",
    "format": "32_FLOAT",
    "resource_level": 1,
}

_SELECTS = names("0 1 - - X Y Z W")
_place = placer(
    {
        "base_address": Field("", "", "byte address of the buffer's start", reading=hex),
        "stride": Field("", "", "size of a record; 0 for a raw buffer", unit="bytes"),
        "stride_scale": Field("", "", "multiplies the stride", {n: f"×{s}" for n, s in enumerate(STRIDE_SCALES)}),
        "num_records": "size: in bytes, or in records where the index is checked",
        "cache_swizzle": "swizzle addresses in the L1 cache",
        "swizzle_enable": "interleave the records of neighbouring lanes",
        **{f"dst_sel_{c}": Field("", "", f"what a format load puts in {c}", _SELECTS) for c in "xyzw"},
        "num_format": Field("", "", "how a format load converts components", NUM_FORMATS),
        "data_format": Field("", "", "component sizes; high stride bits with add_tid_enable", DATA_FORMATS),
        "user_vm_enable": "the resource is partly resident",
        "user_vm_mode": "what an unmapped page of such a resource does",
        "index_stride": Field("", "", "lanes in a swizzle group", names("8 16 32 64")),
        "add_tid_enable": "add the lane's number to the index",
        "resource_level": "must be 1 on gfx10",
        "llc_noalloc": "keep out of the last-level cache",
        "write_compress_enable": "compress what is written",
        "compression_en": "the buffer may be compressed",
        "compression_access_mode": "how compressed data is accessed",
        "nv": "non-volatile: the data does not change during the kernel",
        "oob_select": Field(
            "",
            "",
            "which bounds check applies",
            {0: "index and stride", 1: "index", 2: "only if empty", 3: "raw bytes"},
        ),
        "type": Field("", "", "kind of resource; must be 0", {0: "buffer"}),
    }
)
_COMMON = (
    "base_address=47:0 stride=61:48 num_records=95:64 dst_sel_x=98:96 dst_sel_y=101:99 dst_sel_z=104:102 "
    "dst_sel_w=107:105 index_stride=118:117 add_tid_enable=119 type=127:126"
)
_OLD_SWIZZLE = "cache_swizzle=62 swizzle_enable=63"
_NAMES_DISPUTED = (
    "Sources disagree on word 3: MLIR calls bit 24 reserved-1, sees two format fields (0x27 is float 32) and calls "
    "oob_select 2 'none'. Mesa, followed here, has one format field, in which 32_FLOAT is 22, and gives bit 24 "
    "another use in each generation. No compiler checks these names."
)


def _rdna(positions: str, format_bits: str, formats: dict[int, str]) -> list[Field]:
    return [
        *_place(f"{_COMMON} oob_select=125:124 {positions}"),
        Field("format", format_bits, "element format; plain loads need only a valid one", formats),
    ]


_DESCRIPTORS = [
    Row(
        GFX9,
        f"{MESA}; the ISA manuals",
        *_place(f"{_COMMON} {_OLD_SWIZZLE} num_format=110:108 data_format=114:111"),
        *_place("user_vm_enable=115 user_vm_mode=116 nv=123"),
        notes=["With a stride, num_records counts records for an access with idxen, and bytes for one without."],
    ),
    Row(RDNA1, MESA, *_rdna(f"{_OLD_SWIZZLE} resource_level=120", "114:108", GFX10_FORMATS), notes=[_NAMES_DISPUTED]),
    Row(
        RDNA2,
        MESA,
        *_rdna(f"{_OLD_SWIZZLE} resource_level=120 llc_noalloc=123:122", "114:108", GFX10_FORMATS),
        notes=[_NAMES_DISPUTED],
    ),
    Row(
        RDNA3,
        MESA,
        *_rdna("swizzle_enable=63:62 llc_noalloc=123:122", "113:108", GFX11_FORMATS),
        notes=[_NAMES_DISPUTED],
    ),
    Row(
        RDNA4,
        MESA,
        *_rdna("swizzle_enable=63:62 stride_scale=115:114", "113:108", GFX11_FORMATS),
        *_place("write_compress_enable=120 compression_en=121 compression_access_mode=123:122"),
        notes=[_NAMES_DISPUTED],
    ),
    Row(
        WIDE_DESCRIPTORS,
        f"{CDNA5_ISA}, table 57; {LLVM}",
        *_place("base_address=56:0"),
        Field("num_records", "101:57", "size of the buffer", unit="bytes"),
        *_place("stride=121:108 stride_scale=123:122 swizzle_enable=124"),
        Field("oob_select", "125", "which bounds check applies", {0: "size", 1: "size and stride"}),
        *_place("type=127:126"),
        notes=["LLVM masks nothing here: a negative num_records spills into stride, and pointer bits 63:57 into it."],
    ),
]


def _flags_row(row: Row) -> Row:
    shift = 124 if row.on in WIDE_DESCRIPTORS else 96
    moved = [
        replace(field, bits=":".join(str(int(bit) - shift) for bit in field.bits.split(":")))
        for field in row.fields
        if field.ranges[0][1] >= shift
    ]
    return Row(row.on, row.source, *moved, notes=() if row.on in WIDE_DESCRIPTORS else row.notes)


def stride_bytes(fields: dict[str, int]) -> int:
    return fields.get("stride", 0) * STRIDE_SCALES[fields.get("stride_scale", 0)]


def _word3_faults(value: Value, gpu: Target) -> Iterable[Finding]:
    fields = value.fields

    def setting(changes: Mapping[str, int | str]) -> Fix:
        return Fix(value.bits_with({name: raw for name, raw in changes.items() if name in fields}))

    if fields["type"]:
        message = f"type is {fields['type']}, and a buffer's must be 0."
        yield Finding("warning", "not-a-buffer", message, fix=setting({"type": 0}))
    if gpu.generation in WIDE_DESCRIPTORS:
        return
    if fields.get("format", fields.get("data_format")) == 0 and not fields["add_tid_enable"]:
        message = f"The format is 0 (INVALID) on {gpu}. Even plain loads and stores need a valid one."
        yield Finding("warning", "invalid-format", message, fix=setting(PLAIN_DWORDS))
    if fields.get("resource_level") == 0:
        message = f"resource_level (bit 24 of word 3) must be 1 on {gpu}."
        yield Finding("warning", "resource-level", message, fix=setting({"resource_level": 1}))
    if fields.get("oob_select", OOB_RAW) < OOB_OFF and not fields.get("stride"):
        effect = ("puts every access out of bounds at stride 0", "checks the index, and not the byte offset")
        yield Finding(
            "warning",
            "bounds-check",
            f"oob_select is {fields['oob_select']}, which {effect[fields['oob_select']]}. A raw buffer wants 3.",
            fix=setting({"oob_select": OOB_RAW}),
        )


def is_older_word3(word: int) -> bool:
    """Whether `word` is a sound raw-buffer word 3 of some generation before gfx1250."""
    if word >> 12 in (0x24, 0x27) or word == 0x20000:  # gfx9
        return True
    older = GENERATIONS[RDNA2]
    return not word >> 19 & 0x1F and not any(_word3_faults(Value(FLAGS.layout(older), word, older.name), older))


def _check_descriptor(value: Value, gpu: Target) -> Iterable[Finding]:
    yield from _word3_faults(value, gpu)
    low, high, size, word3 = value.words
    if gpu.generation in WIDE_DESCRIPTORS and is_older_word3(word3):
        base = (high & 0xFFFF) << 32 | low
        mended = Value(value.layout, value.layout.pack({"base_address": base, "num_records": size}), gpu.name)
        yield Finding(
            "note" if word3 == 0x20000 else "warning",  # that one is also a plain stride of 32
            "foreign-descriptor",
            f"These words look like an older GPU's descriptor. On {gpu} they mean {value['num_records']:,} records "
            f"with stride {value['stride']:,}. Base {base:#x} with {size:,} bytes is "
            f"{{{', '.join(map(hex, mended.words))}}} here.",
            fix=Fix(mended.bits),
        )


def _check_flags(value: Value, gpu: Target) -> Iterable[Finding]:
    yield from _word3_faults(value, gpu)
    if gpu.generation in WIDE_DESCRIPTORS and value.bits & value.layout.unused:
        yield Finding(
            "warning",
            "flags-lost",
            f"On {gpu} flags is 4 bits, placed at descriptor bits 127:124, so {value.bits:#x} acts as "
            f"{value.bits & ~value.layout.unused}. A raw buffer wants 0.",
            fix=Fix(0),
        )


def check_words(value: Value) -> str:
    """Of the bounds check, from a descriptor or its flags. A field with unknown bits is not relied on."""
    is_set = {name for name, raw in value.fields.items() if raw and value.knows(name)}
    if "oob_select" not in value.layout:
        if "add_tid_enable" in is_set:
            return "each lane has its own record, and only an access with an index is bounds-checked"
        return "always bounds-checked" if value.knows("add_tid_enable") else "bounds check: unknown"
    if "swizzle_enable" in is_set and target(value.arch).generation in WIDE_DESCRIPTORS:
        return "swizzled, so not bounds-checked"
    return f"bounds check: {value.says('oob_select')}"


def counts_bytes(fields: Mapping[str, int | str], gpu: Target) -> bool:
    """Whether num_records is in bytes for every access, even if there is a stride."""
    if gpu.generation in WIDE_DESCRIPTORS:
        return True
    return fields.get("oob_select") == OOB_RAW and not fields.get("swizzle_enable")


def _descriptor_sentence(value: Value) -> str:
    size, stride, gpu = value["num_records"], stride_bytes(value.fields), target(value.arch)
    place, check = f"at {value['base_address']:#x}", check_words(value)
    in_bytes, in_records = counted(size, "bytes"), f"{counted(size, 'records')} of {counted(stride, 'bytes')}"
    if not stride:
        return f"A raw buffer of {in_bytes} {place}; {check}."
    if counts_bytes(value.fields, gpu):
        return f"A buffer of {in_bytes} with stride {stride:,} {place}; {check}."
    if gpu.generation in GFX9 and not value["add_tid_enable"]:
        return f"A buffer {place} of {in_records} to an access with an index, and of {in_bytes} to one without."
    return f"A buffer of {in_records} {place}; {check}."


def _flags_sentence(value: Value) -> str:
    formats = [value.says(name) for name in ("data_format", "num_format", "format") if name in value.layout]
    return f"A buffer{' of format ' + '_'.join(formats) if formats else ''}; {check_words(value)}."


DESCRIPTOR = Encoding(
    "buffer_rsrc",
    "Buffer descriptor (V#, SRD): base, size and access rules",
    128,
    _DESCRIPTORS,
    sentence=_descriptor_sentence,
    check=_check_descriptor,
)
FLAGS = Encoding(
    "buffer_flags",
    "The flags argument of make.buffer.rsrc: word 3 of the descriptor before gfx1250",
    32,
    [_flags_row(row) for row in _DESCRIPTORS],
    sentence=_flags_sentence,
    check=_check_flags,
)
ENCODINGS = [DESCRIPTOR, FLAGS]
