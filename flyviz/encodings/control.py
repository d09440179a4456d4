"""Operands that send a message or set a mode of the wave."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.sources import LINUX, LLVM
from flyviz.encodings.table import Encoding, Row, names, stray_bits
from flyviz.findings import Finding, listed
from flyviz.generations import (
    BEFORE_GFX12,
    DOCUMENTED,
    GFX9,
    GFX10,
    GFX12,
    GFX13,
    GFX125,
    RDNA,
    RDNA3,
    RDNA4,
    Generation,
)
from flyviz.targets import Target

ROUNDING = {0: "nearest even", 1: "toward +inf", 2: "toward -inf", 3: "toward zero"}
DENORMALS = {0: "flush both", 1: "flush results", 2: "flush inputs", 3: "keep"}

_MODERN = RDNA3 | GFX12
_MESSAGES = (
    (1, "INTERRUPT", DOCUMENTED),
    (2, "GS", GFX9 | GFX10),
    (2, "HS_TESSFACTOR", _MODERN),
    (3, "GS_DONE", GFX9 | GFX10),
    (3, "DEALLOC_VGPRS", _MODERN),
    (4, "SAVEWAVE", GFX9 | GFX10),
    (5, "STALL_WAVE_GEN", BEFORE_GFX12),
    (6, "HALT_WAVES", BEFORE_GFX12),
    (7, "ORDERED_PS_DONE", GFX9 | GFX10),
    (8, "EARLY_PRIM_DEALLOC", GFX9 | GFX10),
    (9, "GS_ALLOC_REQ", DOCUMENTED),
    (10, "GET_DOORBELL", GFX9 | GFX10),
    (10, "SAVEWAVE_HAS_TDM", GFX125),
    (11, "GET_DDID", GFX10),
    (15, "SYSMSG", DOCUMENTED),
    (128, "RTN_GET_DOORBELL", _MODERN),
    (129, "RTN_GET_DDID", _MODERN),
    (130, "RTN_GET_TMA", _MODERN),
    (131, "RTN_GET_REALTIME", _MODERN),
    (132, "RTN_SAVE_WAVE", _MODERN),
    (133, "RTN_GET_TBA", _MODERN),
    (134, "RTN_GET_TBA_TO_PC", _MODERN),
    (135, "RTN_GET_SE_AID_ID", GFX12),
    (136, "RTN_GET_CLUSTER_BARRIER_STATE", GFX125),
)
_GS_OPERATIONS = names("GS_OP_NOP GS_OP_CUT GS_OP_EMIT GS_OP_EMIT_CUT")
OPERATIONS = {
    "MSG_GS": _GS_OPERATIONS,
    "MSG_GS_DONE": _GS_OPERATIONS,
    "MSG_SYSMSG": names("SYSMSG_OP_ECC_ERR_INTERRUPT SYSMSG_OP_REG_RD - SYSMSG_OP_TTRACE_PC", 1),
}


def _message_row(on: Generation) -> Row:
    known = {number: f"MSG_{name}" for number, name, where in _MESSAGES if on in where}
    if on in _MODERN:
        return Row(on, LLVM, Field("msg", "7:0", "the message; from 128 up it returns a value", known))
    return Row(
        on,
        LLVM,
        Field("msg", "3:0", "the message", known),
        Field("op", "6:4", "the operation of a GS or system message"),
        Field("stream", "9:8", "the geometry stream of a GS message"),
    )


def _message_sentence(value: Value) -> str:
    name = value.says("msg")
    if name == "unknown":
        return f"Sends message {value['msg']}, which is unknown on this GPU."
    operation = OPERATIONS.get(name, {}).get(value.fields.get("op", -1))
    return f"Sends {name}{f' with {operation}' if operation else ''}."


def _check_message(value: Value, gpu: Target) -> Iterable[Finding]:
    yield from stray_bits(value, gpu)
    if value.says("msg") == "unknown":
        yield Finding("warning", "reserved-value", f"LLVM knows no message {value['msg']} on {gpu}.")


def msb_field(operand: str, bits: str) -> Field:
    meaning = f"which block of 256 VGPRs the {operand} operand names"
    return Field(operand, bits, meaning, reading=lambda block: f"v0 is v{256 * block}")


def _msb_sentence(value: Value) -> str:
    shifts = [f"{256 * block} to {name}" for name, block in value.fields.items() if block and name != "previous"]
    return f"Adds {listed(shifts)} in the VGPR numbers that follow." if shifts else "VGPR numbers mean what they say."


def _float_mode(name: str, title: str, choices: dict[int, str]) -> Encoding:
    fields = (
        Field("f32", "1:0", "for 32-bit floats", choices),
        Field("f64_f16", "3:2", "for 64- and 16-bit floats", choices),
    )
    return Encoding(
        name,
        title,
        16,
        [Row(RDNA | GFX125, LLVM, *fields)],
        example=0xF,
        sentence=lambda value: f"{title}: {value.says('f32')} for f32, {value.says('f64_f16')} for f64 and f16.",
        absent={GFX9: "write the MODE register with s_setreg"},
    )


ENCODINGS = [
    Encoding(
        "s_sendmsg",
        "Send a message to fixed-function hardware (also s_sendmsg_rtn)",
        16,
        [_message_row(on) for on in (GFX9, GFX10, RDNA3, RDNA4, GFX125)],
        example=3,
        sentence=_message_sentence,
        check=_check_message,
    ),
    Encoding(
        "s_set_vgpr_msb",
        "Reach VGPRs above v255",
        16,
        [
            Row(
                GFX125,
                f"{LLVM}; {LINUX}",
                *(
                    msb_field("src0", "1:0"),
                    msb_field("src1", "3:2"),
                    msb_field("src2", "5:4"),
                    msb_field("dst", "7:6"),
                ),
                Field("previous", "15:8", "the setting before this one, which LLVM records", reading=hex),
                notes=["The MODE register holds the same four in another order: dst, src0, src1, src2."],
            )
        ],
        example=0x40,
        sentence=_msb_sentence,
        absent={BEFORE_GFX12 | RDNA4 | GFX13: "its instructions name their VGPRs directly"},
    ),
    _float_mode("s_round_mode", "Rounding", ROUNDING),
    _float_mode("s_denorm_mode", "Denormals", DENORMALS),
    Encoding(
        "s_version",
        "Tell tools which microcode version the code is for",
        16,
        [
            Row(
                RDNA | GFX125,
                LLVM,
                Field("version", "7:0", "the version code", {0: "GFX7", 4: "GFX10", 6: "GFX11", 9: "GFX12"}),
                Field("w64", "13", "the code is for 64-lane waves"),
                Field("w32", "14", "the code is for 32-lane waves"),
                Field("mdp", "15", "unknown: LLVM only names it"),
            )
        ],
        example=0x4009,
        absent={GFX9: "it only informs tools, so drop it"},
    ),
]
