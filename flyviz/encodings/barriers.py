"""Barrier ids, and the 64-bit state of a barrier that lives in LDS."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.sources import CDNA5_ISA, LLVM, LLVM24, ROCJITSU
from flyviz.encodings.table import Encoding, Row
from flyviz.findings import Finding, counted
from flyviz.generations import BEFORE_GFX12, GFX125, RDNA4
from flyviz.targets import Target

_FIXED = {0: "null", 0xFFFF: "workgroup", 0xFFFE: "trap"}
_WITH_CLUSTERS = {**_FIXED, 0xFFFD: "cluster", 0xFFFC: "cluster trap", **{n: f"named {n}" for n in range(1, 17)}}
_ID = "signed: -1 is the workgroup's barrier"


def _id_sentence(value: Value) -> str:
    name = value.says("id")
    if name == "unknown":
        return "No barrier that is known."
    return f"Named barrier {value['id']}." if name.startswith("named") else f"The {name} barrier."


def _check_id(value: Value, gpu: Target) -> Iterable[Finding]:
    if value.bits == 0:
        message = "Barrier 0 is the null barrier: signalling it or waiting on it does nothing. The workgroup's is -1."
        yield Finding("warning", "reserved-value", message)
    elif value.says("id") == "unknown":
        yield Finding("warning", "reserved-value", f"No source gives barrier id {value.bits:#x} a meaning on {gpu}.")


def _state_sentence(value: Value) -> str:
    return (
        f"Awaits {value['pending_count'] + 1} more of {counted(value['init_count'] + 1, 'arrivals')}, "
        f"with phase parity {value['phase'] & 1}."
    )


ENCODINGS = [
    Encoding(
        "barrier_id",
        "Which barrier s_barrier_signal and s_barrier_wait use",
        16,
        [
            Row(RDNA4, LLVM, Field("id", "15:0", _ID, _FIXED)),
            Row(GFX125, f"{LLVM}; {CDNA5_ISA}, table 21", Field("id", "15:0", _ID, _WITH_CLUSTERS)),
        ],
        example=0xFFFF,
        sentence=_id_sentence,
        check=_check_id,
        absent={BEFORE_GFX12: "use s_barrier, which signals and waits on the workgroup's one barrier"},
    ),
    Encoding(
        "ds_barrier_state",
        "The state of a barrier in LDS",
        64,
        [
            Row(
                GFX125,
                f"{ROCJITSU}; {LLVM24}",
                Field("pending_count", "28:0", "arrivals still awaited, minus 1", unit="to arrive", bias=1),
                Field("phase", "31:29", "moves on at each completion; its low bit is the parity"),
                Field("init_count", "47:32", "participants, minus 1", unit="participants", bias=1),
                notes=[
                    "Sources disagree: MLIR and today's rocjitsu split the low word 29/3, as here, and an older "
                    "rocjitsu 16/16. MLIR reads init_count from bits 63:32, and rocjitsu from 47:32."
                ],
            )
        ],
        example=0x0000_0003_0000_0001,
        sentence=_state_sentence,
        absent={BEFORE_GFX12 | RDNA4: "use the workgroup barrier"},
    ),
]
