"""The arguments of the intrinsics that carry an instruction's modifiers, under the names that ROCDL gives them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from flyviz.bits import Layout, Value
from flyviz.findings import FlyvizError
from flyviz.generations import EVERY, GFX125, RDNA3, RDNA4, Generation
from flyviz.targets import Target


class Signature(NamedTuple):
    encoding: str
    modes: str  # a pattern
    on: Generation
    parameters: str  # in the order of the builtin and the intrinsic


_REUSE = "reuseA reuseB"
_SCALES = f"scaleAType fmtScaleA scale_a scaleBType fmtScaleB scale_b {_REUSE}"
_FLOATS = "16-bit.*|f32 or f64"
# From LLVM 22's IntrinsicsAMDGPU.td. A form's first row is the one that is written; the others are other releases'.
_SIGNATURES = (
    Signature("mfma", "sparse.*", EVERY, "a b c index cbsz abid"),
    Signature("mfma", "(?!sparse|f8f6f4).*", EVERY, "a b c cbsz abid blgp"),
    Signature("mfma_scale", ".*", EVERY, "a b c cbsz blgp opselA scale_a opselB scale_b"),
    Signature("wmma", "16-bit result", RDNA3, "a b c opsel"),
    Signature("wmma", "integer", RDNA3 | RDNA4, "signA a signB b c clamp"),
    Signature("wmma", "sparse integer", RDNA4, "signA a signB b c index clamp"),
    Signature("wmma", _FLOATS, GFX125, f"signA a signB b modC c {_REUSE}"),
    Signature("wmma", f"{_FLOATS}|fp8", GFX125, f"a b modC c {_REUSE}"),
    Signature("wmma", "integer", GFX125, f"signA a signB b c {_REUSE} clamp"),
    Signature("wmma", "integer", GFX125, f"signA a signB b c {_REUSE}"),
    Signature("wmma", "f8f6f4", GFX125, "fmtA a fmtB b modC c"),
    Signature("wmma", "f4", GFX125, "a b modC c"),
    Signature("wmma", "sparse integer", GFX125, f"signA a signB b c index {_REUSE} clamp"),
    Signature("wmma", "sparse (16-bit|integer)", GFX125, f"signA a signB b c index {_REUSE}"),
    Signature("wmma", "sparse fp8", GFX125, f"a b c index {_REUSE}"),
    Signature("wmma_scale", "f8f6f4", GFX125, f"fmtA a fmtB b modC c {_SCALES}"),
    Signature("wmma_scale", "f4", GFX125, f"a b modC c {_SCALES}"),
    Signature("vop3p", "dot iu", EVERY, "signA a signB b c clamp"),
    Signature("vop3p", "dot integer", EVERY, "a b c clamp"),
)
DATA = ("a", "b", "c", "index", "scale_a", "scale_b")
BOOLEANS = ("signA", "signB", "clamp", "opsel", "reuseA", "reuseB")

# The arguments that are a whole field.
_FIELDS = {
    "cbsz": "cbsz",
    "abid": "abid",
    "blgp": "blgp",
    "opselA": "scale_a_byte",
    "opselB": "scale_b_byte",
    "clamp": "clamp",
    "reuseA": "matrix_a_reuse",
    "reuseB": "matrix_b_reuse",
    "fmtA": "matrix_a_fmt",
    "fmtB": "matrix_b_fmt",
    "scaleAType": "matrix_a_scale",
    "scaleBType": "matrix_b_scale",
    "fmtScaleA": "matrix_a_scale_fmt",
    "fmtScaleB": "matrix_b_scale_fmt",
}
PARAMETERS = (*_FIELDS, "signA", "signB", "modC", "opsel")

_GROUPS = ("first", "second", "third", "fourth")
KEYWORDS = {
    "matrix_format": ("fp8_e4m3", "fp8_e5m2", "fp6_e2m3", "fp6_e3m2", "fp4_e2m1"),
    "mfma_perm_b": (
        *("none", "bcast_first_32", "bcast_second_32", "rotate_16_right"),
        *(f"bcast_{group}_16" for group in _GROUPS),
    ),
    "mfma_neg_modifier": tuple(
        "|".join(f"neg_{matrix}" for place, matrix in enumerate("abc") if raw >> place & 1) or "none"
        for raw in range(8)
    ),
    "wmma_matrix_scale": ("row0", "row1"),
    "wmma_matrix_scale_format": ("e8", "e5m3", "e4m3"),
    "wmma_c_modifier": ("none", "neg", "abs", "neg_abs"),
}
"""The enum attributes of LLVM 24's ROCDL, each with the words for its values."""

_ATTRIBUTES = {
    **dict.fromkeys(("fmtA", "fmtB"), "matrix_format"),
    **dict.fromkeys(("scaleAType", "scaleBType"), "wmma_matrix_scale"),
    **dict.fromkeys(("fmtScaleA", "fmtScaleB"), "wmma_matrix_scale_format"),
    "modC": "wmma_c_modifier",
    "blgp": "mfma_perm_b",
}


def attribute_of(parameter: str, layout: Layout) -> str:
    """Its key in KEYWORDS; '' for a plain number."""
    if parameter in ("cbsz", "blgp") and layout.mode == "f8f6f4":
        return "matrix_format"
    if parameter == "blgp" and layout.mode == "f64":
        return "mfma_neg_modifier"
    return _ATTRIBUTES.get(parameter, "")


def signatures(layout: Layout, gpu: Target) -> list[list[str]]:
    """Empty where no intrinsic takes this form's modifiers."""
    return [
        row.parameters.split()
        for row in _SIGNATURES
        if row.encoding == layout.encoding and gpu.generation in row.on and re.fullmatch(row.modes, layout.mode or "")
    ]


def _bits_of(parameter: str, layout: Layout) -> list[int]:
    """For each bit of an argument, the instruction's bits that it sets."""

    def entry(name: str, place: int) -> int:
        return layout[name].place(1 << place) if name in layout else 0

    if parameter in ("signA", "signB"):  # on 16-bit floats it negates both halves
        place = int(parameter == "signB")
        return [entry("neg_lo", place) | (entry("neg_hi", place) if "16-bit" in str(layout.mode) else 0)]
    if parameter == "modC":
        return [entry("neg_lo", 2), entry("neg_hi", 2)]
    if parameter == "opsel":
        return [entry("op_sel", 2)]
    name = "neg" if parameter == "blgp" and "neg" in layout else _FIELDS[parameter]
    return [entry(name, place) for place in range(layout[name].max.bit_length())] if name in layout else []


def from_arguments(layout: Layout, arguments: Mapping[str, int]) -> int:
    bits = layout.pack({})
    for parameter, given in arguments.items():
        masks = [mask for mask in _bits_of(parameter, layout) if mask]
        number = int(bool(given)) if parameter in BOOLEANS else given
        if not 0 <= number < 1 << len(masks):
            shown = number if number.bit_length() <= 64 else "that number"
            limit = f"takes 0 to {(1 << len(masks)) - 1}" if masks else "must be 0"
            raise FlyvizError(f"{parameter} {limit} on this instruction; {shown} does not fit.")
        bits |= sum(mask for place, mask in enumerate(masks) if number >> place & 1)
    return bits


def to_arguments(value: Value, parameters: list[str]) -> dict[str, int] | None:
    """None where these arguments cannot say all of the value."""
    arguments = {
        parameter: sum(1 << place for place, mask in enumerate(_bits_of(parameter, value.layout)) if value.bits & mask)
        for parameter in parameters
        if parameter not in DATA
    }
    return arguments if from_arguments(value.layout, arguments) == value.bits & ~value.layout.unused else None
