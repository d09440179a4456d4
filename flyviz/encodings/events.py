"""s_wait_event, whose one bit moved and changed polarity at gfx12."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.sources import RDNA4_ISA, XML
from flyviz.encodings.table import Encoding, Row
from flyviz.findings import Finding, Fix
from flyviz.generations import GFX9, GFX10, GFX125, RDNA3, RDNA4
from flyviz.targets import Target

PORTABLE = {True: 2, False: 1}
"""Operands that wait, and do not wait, on gfx11 and gfx12 alike."""


def waits(value: Value) -> bool:
    return value.says(value.layout.fields[0].name) == "wait"


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    if not waits(value):
        message = (
            f"s_wait_event {value.bits} has no effect on {gpu}: it does not wait. 2 waits on both gfx11 and gfx12."
        )
        yield Finding("warning", "no-effect", message, fix=Fix(PORTABLE[True]))


_POLARITY = (
    "Sources disagree: the comment on LLVM's intrinsic says that a clear bit waits; its clang check, AMD's "
    "manual and Mesa say that a set bit does. flyviz follows the manual."
)
PARSER_BUG = (
    "`{ export_ready: 1 }` means 2, and LLVM 24 prints 2 that way, but its assembler encodes it as 1, which does "
    "not wait. Write `s_wait_event 2` in inline assembly."
)

ENCODINGS = [
    Encoding(
        "s_wait_event",
        "Wait until the wave may export",
        16,
        [
            Row(
                RDNA3,
                f"{XML}; Mesa's ACO",
                Field("dont_wait_export_ready", "0", "skip the wait for export readiness", {0: "wait", 1: "no wait"}),
            ),
            Row(
                RDNA4,
                f"{XML}; {RDNA4_ISA}",
                Field("export_ready", "1", "wait for export readiness", {0: "no wait", 1: "wait"}),
                notes=[_POLARITY, PARSER_BUG],
            ),
        ],
        example=2,
        sentence=lambda value: "Waits until the wave may export." if waits(value) else "Waits for nothing.",
        check=_check,
        absent={
            GFX9 | GFX10: "the instruction came with gfx11, and exports here are waited for with s_waitcnt expcnt(0)",
            GFX125: "it has no exports, so drop the wait",
        },
    )
]
