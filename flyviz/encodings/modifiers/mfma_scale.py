"""gfx950's scaled MFMA: 128 bits, whose first half loads the scales."""

import re
from collections.abc import Iterator

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.forms import Form, with_forms
from flyviz.encodings.modifiers.mfma import (
    CDNA4_SOURCE,
    format_effects,
    format_fields,
    reserved_values,
)
from flyviz.generations import CDNA4, GFX9, GFX10, GFX125, RDNA3, RDNA4


def _scale_effects(value: Value) -> Iterator[str]:
    yield from format_effects(value, "cbsz", "blgp")
    yield f"A's scale is byte {value['scale_a_byte']} of its register, and B's is byte {value['scale_b_byte']}"


_SCALED = Form(
    "f8f6f4",
    "a scaled MFMA",
    CDNA4,
    CDNA4_SOURCE,
    (
        *format_fields("cbsz", "74:72", "blgp", "127:125"),
        Field("scale_a_byte", "11 59", "the byte that holds A's E8M0 scale: op_sel[0] + 2 * op_sel_hi[0]"),
        Field("scale_b_byte", "12 60", "the byte that holds B's E8M0 scale: op_sel[1] + 2 * op_sel_hi[1]"),
    ),
    {"cbsz": 4, "blgp": 4, "scale_a_byte": 2, "scale_b_byte": 1},
    _scale_effects,
    reserved_values,
)


ENCODINGS = [
    with_forms(
        "mfma_scale",
        "A scaled MFMA's microscaling formats (MXFP4, MXFP6, MXFP8), and which byte holds each scale",
        128,
        [_SCALED],
        lambda mnemonic, gpu: "f8f6f4" if re.fullmatch(r"v_mfma_scale_\w+_f8f6f4", mnemonic) else None,
        {
            GFX9 & ~CDNA4 | GFX10 | RDNA3 | RDNA4: "convert the matrices, and apply their scales yourself",
            GFX125: "use v_wmma_scale, which numbers the formats alike, but picks its scales by lane and not by byte",
        },
    ),
]
