"""Cross-lane moves (DPP and ds_swizzle), and the sub-dword selects of SDWA."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flyviz.bits import Field, Value
from flyviz.encodings.sources import LLVM, XML
from flyviz.encodings.table import Encoding, Row, names, nothing_to_check
from flyviz.findings import Finding
from flyviz.generations import CDNA2, DOCUMENTED, GCN5, GFX9, GFX10, GFX12, GFX94, GFX125, RDNA, RDNA3, Generation
from flyviz.targets import Target, target

_WAVE32 = RDNA | GFX125


class Move(NamedTuple):
    """A run of dpp_ctrl values: control `base + n` makes lane i read lane `source(i, n)`."""

    name: str
    base: int
    amounts: range
    on: Generation
    words: str
    source: Callable[[int, int], int | None]


def _row_shift(lane: int, by: int) -> int | None:
    return lane + by if 0 <= lane % 16 + by < 16 else None


def _in_row(lane: int, place: int) -> int:
    return lane & ~15 | place & 15


_SHIFTS, _ONCE, _LANES = range(1, 16), range(1, 2), range(16)
_BARE = range(1)
MOVES = (
    Move(
        "quad_perm",
        0,
        range(256),
        DOCUMENTED,
        "a chosen lane of its quad",
        lambda i, n: i & ~3 | n >> 2 * (i & 3) & 3,
    ),
    Move("row_shl", 0x100, _SHIFTS, DOCUMENTED, "the lane {} above it in its row of 16", _row_shift),
    Move(
        "row_shr",
        0x110,
        _SHIFTS,
        DOCUMENTED,
        "the lane {} below it in its row of 16",
        lambda i, n: _row_shift(i, -n),
    ),
    Move(
        "row_ror",
        0x120,
        _SHIFTS,
        DOCUMENTED,
        "the lane {} below it, wrapping in its row",
        lambda i, n: _in_row(i, i - n),
    ),
    Move("wave_shl", 0x12F, _ONCE, GFX9, "the lane above it", lambda i, _: i + 1 if i < 63 else None),
    Move("wave_rol", 0x133, _ONCE, GFX9, "the lane above it, wrapping", lambda i, _: (i + 1) % 64),
    Move("wave_shr", 0x137, _ONCE, GFX9, "the lane below it", lambda i, _: i - 1 if i else None),
    Move("wave_ror", 0x13B, _ONCE, GFX9, "the lane below it, wrapping", lambda i, _: (i - 1) % 64),
    Move("row_mirror", 0x140, _BARE, DOCUMENTED, "its mirror image in its row of 16", lambda i, _: i ^ 15),
    Move("row_half_mirror", 0x141, _BARE, DOCUMENTED, "its mirror image in its group of 8", lambda i, _: i ^ 7),
    Move(
        "row_bcast",
        0x133,
        range(15, 16),
        GFX9,
        "the last lane of the row before",
        lambda i, _: (i & ~15) - 1 if i > 15 else None,
    ),
    Move("row_bcast", 0x124, range(31, 32), GFX9, "lane 31, if it is above it", lambda i, _: 31 if i > 31 else None),
    Move("row_newbcast", 0x150, _LANES, CDNA2 | GFX94, "lane {} of its row", _in_row),
    Move("row_share", 0x150, _LANES, _WAVE32, "lane {} of its row", _in_row),
    Move("row_xmask", 0x160, _LANES, _WAVE32, "the lane whose number is its own xor {}", lambda i, n: i ^ n),
)


def _move(control: int, on: Generation) -> Move | None:
    return next((move for move in MOVES if on in move.on and control - move.base in move.amounts), None)


def _control_field(bits: str, on: Generation) -> Field:
    def spelling(control: int) -> str:
        if not (move := _move(control, on)):
            return "reserved"
        if move.name == "quad_perm":
            return f"quad_perm:[{','.join(str(control >> shift & 3) for shift in (0, 2, 4, 6))}]"
        return move.name if move.amounts is _BARE else f"{move.name}:{control - move.base}"

    return Field("dpp_ctrl", bits, "which lane each lane reads", default=0xE4, reading=spelling)


def _dpp_sentence(value: Value) -> str:
    control = value["dpp_ctrl"]
    if not (move := _move(control, target(value.arch).generation)):
        return "This GPU gives that control no meaning."
    return f"{value.says('dpp_ctrl')}: each lane reads {move.words.format(control - move.base)}."


def _check_dpp(value: Value, gpu: Target) -> Iterable[Finding]:
    if not _move(value["dpp_ctrl"], gpu.generation):
        elsewhere = next((m.name for m in MOVES if value["dpp_ctrl"] - m.base in m.amounts), None)
        hint = f" It is {elsewhere} on other generations." if elsewhere else ""
        yield Finding("error", "reserved-value", f"DPP control {value['dpp_ctrl']:#x} is reserved on {gpu}.{hint}")


def _dpp_word(on: Generation) -> Row:
    fetch_inactive = [Field("fi", "18", "inactive lanes can be read")] if on is _WAVE32 else []
    return Row(
        on,
        LLVM,
        Field("src0", "7:0", "the VGPR that is read across lanes"),
        _control_field("16:8", on),
        *fetch_inactive,
        Field("bound_ctrl", "19", "a lane with no source reads 0, instead of not writing"),
        *_modifiers("src0", 20),
        *_modifiers("src1", 22),
        Field("bank_mask", "27:24", "which groups of 4 lanes in each row write", default=15, reading=hex),
        Field("row_mask", "31:28", "which rows of 16 lanes write", default=15, reading=hex),
    )


def _modifiers(source: str, bit: int) -> tuple[Field, Field]:
    return Field(f"{source}_neg", str(bit), f"negate {source}"), Field(
        f"{source}_abs", str(bit + 1), f"take |{source}|"
    )


_PARTS = names("BYTE_0 BYTE_1 BYTE_2 BYTE_3 WORD_0 WORD_1 DWORD")


def _sdwa_source(source: str, low: int) -> tuple[Field, ...]:
    return (
        Field(f"{source}_sel", f"{low + 2}:{low}", f"the part of {source} that is read", _PARTS, default=6),
        Field(f"{source}_sext", str(low + 3), "extend that part's sign"),
        *_modifiers(source, low + 4),
        Field(f"{source}_scalar", str(low + 7), f"{source} is an SGPR or a constant"),
    )


def _swizzle_row(mode: str, tag_bits: str, tag: int, *fields: Field) -> Row:
    marker = Field("kind", tag_bits, "which kind of swizzle this is", default=tag, reading=lambda _: mode)
    return Row(DOCUMENTED, f"{LLVM}; {XML}", *fields, marker, mode=mode)


def _swizzle_mode(bits: int) -> str:
    if bits >= 0xE000:
        return "fft"
    if bits >= 0xC000:
        return "rotate"
    return "quad" if bits >= 0x8000 else "bitmask"


def _swizzle_source(mode: str | None, f: dict[str, int], lane: int) -> int:
    if mode == "quad":
        return lane & ~3 | f[f"lane{lane & 3}"]
    if mode == "rotate":
        return lane & f["mask"] | (lane + (-f["amount"] if f["direction"] else f["amount"])) & ~f["mask"] & 31
    if mode == "fft":
        return int(f"{lane:05b}"[::-1], 2) >> f["mask"].bit_count() | lane & f["mask"]
    return (lane & f["and_mask"] | f["or_mask"]) ^ f["xor_mask"]


_SWIZZLE_WORDS = {
    "bitmask": "In each 32 lanes, lane i reads lane ((i & {and_mask}) | {or_mask}) ^ {xor_mask}.",
    "quad": "In each quad, the four lanes read lanes {lane0}, {lane1}, {lane2} and {lane3}.",
    "rotate": "In each 32 lanes, rotates by {amount}, keeping the lane-number bits in mask {mask}.",
    "fft": "In each 32 lanes, reverses the lane number's bits for an FFT, keeping those in mask {mask}.",
}


def lane_sources(value: Value) -> list[int | None] | None:
    """The lane that each lane reads (None where it has no source), for a value that moves data across lanes."""
    gpu, fields = target(value.arch), value.fields
    lanes = range(gpu.wave_size)
    if value.encoding == "ds_swizzle":
        return [lane & 32 | _swizzle_source(value.mode, fields, lane & 31) for lane in lanes]
    if value.encoding == "dpp8":
        return [lane & ~7 | fields[f"lane{lane & 7}"] for lane in lanes]
    if "dpp_ctrl" in fields and (move := _move(fields["dpp_ctrl"], gpu.generation)):
        return [move.source(lane, fields["dpp_ctrl"] - move.base) for lane in lanes]
    return None


_DPP_ROWS = (GCN5, CDNA2 | GFX94, _WAVE32)
_KEPT = "lane-number bits that stay as they are"
ENCODINGS = [
    Encoding(
        "dpp_ctrl",
        "DPP control: which lane each lane reads",
        9,
        [Row(on, LLVM, _control_field("8:0", on)) for on in _DPP_ROWS],
        example=0x111,
        sentence=_dpp_sentence,
        check=_check_dpp,
    ),
    Encoding(
        "dpp16",
        "The second word of a DPP instruction",
        32,
        [_dpp_word(on) for on in _DPP_ROWS],
        example={"dpp_ctrl": 0x111},
        sentence=_dpp_sentence,
        check=_check_dpp,
    ),
    Encoding(
        "dpp8",
        "DPP8: any shuffle within groups of 8 lanes",
        24,
        [
            Row(
                _WAVE32,
                LLVM,
                *(
                    Field(f"lane{i}", f"{3 * i + 2}:{3 * i}", f"the lane that lane {i} reads", default=i)
                    for i in range(8)
                ),
            )
        ],
        example=0x053977,
        sentence=lambda value: f"In each 8 lanes, the lanes read {', '.join(map(str, value.fields.values()))}.",
        absent={GFX9: "use DPP's quad_perm, or ds_swizzle"},
    ),
    Encoding(
        "ds_swizzle",
        "The offset of ds_swizzle_b32: a shuffle within 32 lanes",
        16,
        [
            _swizzle_row(
                "bitmask",
                "15",
                0,
                Field("and_mask", "4:0", "lane-number bits that are kept", default=31),
                Field("or_mask", "9:5", "bits then set"),
                Field("xor_mask", "14:10", "bits then flipped"),
            ),
            _swizzle_row(
                "quad",
                "15:14",
                2,
                *(
                    Field(f"lane{i}", f"{2 * i + 1}:{2 * i}", f"the lane that lane {i} reads", default=i)
                    for i in range(4)
                ),
            ),
            _swizzle_row(
                "rotate",
                "15:13",
                6,
                Field("mask", "4:0", _KEPT),
                Field("amount", "9:5", "lanes to rotate by"),
                Field("direction", "10", "left reads higher lanes", names("left right")),
            ),
            _swizzle_row("fft", "15:13", 7, Field("mask", "4:0", _KEPT)),
        ],
        example=0x041F,
        sentence=lambda value: _SWIZZLE_WORDS[str(value.mode)].format(**value.fields),
        mode_of=_swizzle_mode,
    ),
    Encoding(
        "sdwa",
        "The second word of an SDWA instruction: sub-dword operands",
        32,
        [
            Row(
                GFX9 | GFX10,
                LLVM,
                Field("src0", "7:0", "the first source's register"),
                Field("dst_sel", "10:8", "the part of the result register that is written", _PARTS, default=6),
                Field(
                    "dst_unused",
                    "12:11",
                    "what the other parts get",
                    names("UNUSED_PAD UNUSED_SEXT UNUSED_PRESERVE"),
                ),
                Field("clamp", "13", "clamp the result"),
                Field("omod", "15:14", "scale the result", names("none ×2 ×4 ÷2")),
                *_sdwa_source("src0", 16),
                *_sdwa_source("src1", 24),
                notes=["Comparisons use bits 15:8 for their scalar destination instead."],
            )
        ],
        example={"src0_sel": 5},
        check=nothing_to_check,
        absent={RDNA3 | GFX12: "use op_sel, 16-bit half registers or v_perm_b32"},
    ),
]
