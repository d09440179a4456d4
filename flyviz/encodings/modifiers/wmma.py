"""The modifiers of the matrix instructions of RDNA and gfx1250, which borrow VOP3P's bits and their names."""

import re
from collections.abc import Iterator, Mapping

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.forms import CALCULATOR, Form, flag, switch_effects, switches, with_forms
from flyviz.encodings.modifiers.mfma import FORMATS, format_effects, format_fields, reserved_values
from flyviz.encodings.modifiers.vop3 import CLAMP_INTEGER
from flyviz.encodings.modifiers.vop3p import SIGNS, sign_effects
from flyviz.encodings.sources import LLVM
from flyviz.encodings.table import names
from flyviz.findings import Finding
from flyviz.generations import CDNA4, GFX9, GFX10, GFX125, RDNA3, RDNA4, Generation
from flyviz.targets import Target

_NEG_C, _ABS_C = "C is negated", "C's absolute value is taken"
_LOW_HALVES = ("A's even elements are negated", "B's even elements are negated")
_HIGH_HALVES = ("A's odd elements are negated", "B's odd elements are negated")
_SCALE_FORMATS = names("E8 E5M3 E4M3")
_FP4 = 4


def _c_only(lo_bits: str = "63:61", hi_bits: str = "10:8") -> tuple[Field, Field]:
    return (
        switches("neg_lo", lo_bits, "the third entry negates C", "", "", _NEG_C),
        switches("neg_hi", hi_bits, "the third entry takes C's absolute value, before neg_lo", "", "", _ABS_C),
    )


_HALVES = (
    switches("neg_lo", "63:61", "negate the low halves of A and of B, and all of C", *_LOW_HALVES, _NEG_C),
    switches("neg_hi", "10:8", "negate the high halves of A and of B; take C's absolute value", *_HIGH_HALVES, _ABS_C),
)
_SPARSE_HALVES = (
    switches("neg_lo", "63:61", "negate the low halves of A and of B", *_LOW_HALVES, ""),
    switches("neg_hi", "10:8", "negate the high halves of A and of B", *_HIGH_HALVES, ""),
)
_WHOLE = (switches("neg_lo", "63:61", "negate A, B and C", "A is negated", "B is negated", _NEG_C), _c_only()[1])
_HIGH_RESULT = switches(
    "op_sel", "13:11", "the third entry puts C and D in the high halves", "", "", "C and D are in the high halves"
)
_INDEX_KEY = Field("index_key", "12:11", "which set of sparsity indices in the index register is used")
_REUSE = (
    flag("matrix_a_reuse", "13", "A is hinted for reuse"),
    flag("matrix_b_reuse", "14", "B is hinted for reuse"),
)


def _negations(value: Value) -> Iterator[str]:
    """Both halves together are the whole matrix, and the absolute value comes before the negation."""
    effects = list(switch_effects(value, "neg_lo", "neg_hi"))
    pairs = (
        (_LOW_HALVES[0], _HIGH_HALVES[0], "A is negated"),
        (_LOW_HALVES[1], _HIGH_HALVES[1], "B is negated"),
        (_NEG_C, _ABS_C, "C is read as -|C|"),
    )
    for low, high, both in pairs:
        if low in effects and high in effects:
            effects[effects.index(low)] = both
            effects.remove(high)
    yield from effects


def _scale_effect(value: Value, matrix: str) -> str:
    kind = value.says(f"matrix_{matrix.lower()}_scale_fmt").replace("E8", "E8M0")
    if matrix == "A" and value.mode == "f4":  # its 32 rows take every lane
        return f"A's scales are {kind}"
    return f"{matrix}'s scales are {kind}, from lanes {'16-31' if value[f'matrix_{matrix.lower()}_scale'] else '0-15'}"


def _effects(value: Value) -> Iterator[str]:
    layout = value.layout
    if "matrix_a_fmt" in layout:
        yield from format_effects(value, "matrix_a_fmt", "matrix_b_fmt")
    if "matrix_a_scale" in layout:
        yield from (_scale_effect(value, matrix) for matrix in "AB")
    yield from sign_effects(value, "A", "B") if SIGNS in layout.fields else _negations(value)
    if "index_key" in layout:
        yield f"the sparsity indices are set {value['index_key']} of the index register"
    yield from switch_effects(value, "op_sel", "clamp", "matrix_a_reuse", "matrix_b_reuse")


_INTEGER = (SIGNS, CLAMP_INTEGER)
_NEGATE_C, _BOTH_SIGNED = {"neg_lo": 4}, {"neg_lo": 3}
_FP8_NOTE = "Sources disagree: LLVM lets RDNA4's fp8 WMMAs modify C, and AMD's calculator says that they take no neg."
_A_AND_B_NOTE = "LLVM 22's intrinsics can negate A and B on gfx1250, and those of LLVM 24 cannot."


def _form(mode: str, on: Generation, example: Mapping[str, int], *fields: Field, note: str = "") -> Form:
    kind = mode.removeprefix("sparse ").removesuffix(" result").replace("16-bit", "16-bit floats")
    subject = f"a {'sparse ' if mode.startswith('sparse') else ''}WMMA of {kind.replace('integer', 'integers')}"
    source = LLVM if on is GFX125 else f"{LLVM}; {CALCULATOR}"
    return Form(mode, subject, on, source, fields, example, _effects, reserved_values, [note] if note else [])


_FORMS = (
    _form("16-bit", RDNA3 | RDNA4, _NEGATE_C, *_HALVES),
    _form("16-bit", GFX125, _NEGATE_C, *_HALVES, *_REUSE, note=_A_AND_B_NOTE),
    _form("16-bit result", RDNA3, {"op_sel": 4}, *_HALVES, _HIGH_RESULT),
    _form("16-bit result", RDNA4, _NEGATE_C, *_HALVES),
    _form("16-bit result", GFX125, _NEGATE_C, *_HALVES, *_REUSE, note=_A_AND_B_NOTE),
    _form("integer", RDNA3 | RDNA4, _BOTH_SIGNED, *_INTEGER),
    _form("integer", GFX125, _BOTH_SIGNED, *_INTEGER, *_REUSE),
    _form("fp8", RDNA4, _NEGATE_C, *_c_only(), note=_FP8_NOTE),
    _form("fp8", GFX125, _NEGATE_C, *_c_only(), *_REUSE),
    _form("f32 or f64", GFX125, _NEGATE_C, *_WHOLE, *_REUSE, note=_A_AND_B_NOTE),
    _form("f4", GFX125, _NEGATE_C, *_c_only()),
    _form(
        "f8f6f4",
        GFX125,
        {"matrix_a_fmt": _FP4},
        *format_fields("matrix_a_fmt", "13:11", "matrix_b_fmt", "60:59 14"),
        *_c_only(),
    ),
    _form("sparse 16-bit", RDNA4, {"index_key": 1}, _INDEX_KEY, *_SPARSE_HALVES),
    _form("sparse 16-bit", GFX125, {"index_key": 1}, _INDEX_KEY, *_SPARSE_HALVES, *_REUSE),
    _form("sparse integer", RDNA4, _BOTH_SIGNED, _INDEX_KEY, *_INTEGER),
    _form("sparse integer", GFX125, _BOTH_SIGNED, _INDEX_KEY, *_INTEGER, *_REUSE),
    _form("sparse fp8", RDNA4, {"index_key": 1}, _INDEX_KEY),
    _form("sparse fp8", GFX125, {"index_key": 1}, _INDEX_KEY, *_REUSE),
)
_NAME = re.compile(r"v_(wmma|swmmac)_([a-z\d]+)_\d+x\d+x\d+_(\w+)")
_ELEMENTS = {"f16": "16-bit", "bf16": "16-bit", "iu8": "integer", "iu4": "integer", "f32": "f32 or f64"}
_ELEMENTS |= {"f64": "f32 or f64", "f4": "f4", "f8f6f4": "f8f6f4", "fp8": "fp8", "bf8": "fp8"}


def _mode_for(mnemonic: str, gpu: Target) -> str | None:
    if not (name := _NAME.fullmatch(mnemonic)):
        return None
    family, result, element = name.groups()
    mode = _ELEMENTS.get(element.partition("_")[0])
    if mode and family == "swmmac":
        return f"sparse {mode}"
    return "16-bit result" if mode == "16-bit" and result == element else mode


def _check_scales(value: Value, gpu: Target) -> Iterator[Finding]:
    """The combinations are those that MLIR's amdgpu.scaled_wmma verifies."""
    yield from reserved_values(value, gpu)
    formats = [value.fields.get(f"matrix_{matrix}_fmt", _FP4) for matrix in "ab"]
    scales = [value[f"matrix_{matrix}_scale_fmt"] for matrix in "ab"]
    for matrix, element, scale in zip("AB", formats, scales, strict=True):
        if scale and element != _FP4 and element in FORMATS:
            message = f"{matrix} is {FORMATS[element]}, and only an FP4 matrix may have scales that are not E8M0."
            yield Finding("warning", "scale-format", message)
    if formats == [_FP4, _FP4] and scales[0] != scales[1]:
        yield Finding("warning", "scale-format", "Two FP4 matrices must have scales of one format.")
    if value.mode == "f4" and value["matrix_a_scale"]:
        message = "A's 32 rows take their scales from all 32 lanes, so matrix_a_scale must be ROW0."
        yield Finding("warning", "scale-format", message)


_SCALES = (
    Field("matrix_a_scale", "11", "scale select: A's scales come from lanes 0-15, or 16-31", names("ROW0 ROW1")),
    Field("matrix_b_scale", "59", "scale select: B's scales come from lanes 0-15, or 16-31", names("ROW0 ROW1")),
    Field("matrix_a_scale_fmt", "62:61", "the format of A's scales; E8 is E8M0", _SCALE_FORMATS),
    Field("matrix_b_scale_fmt", "9:8", "the format of B's scales; E8 is E8M0", _SCALE_FORMATS),
    *_REUSE,
    *_c_only("127:125", "74:72"),
)


def _scaled(mode: str, example: Mapping[str, int], *formats: Field) -> Form:
    subject = "a scaled WMMA" if formats else "a scaled WMMA of FP4"
    source = f"{LLVM}; MLIR's amdgpu.scaled_wmma"
    return Form(mode, subject, GFX125, source, (*formats, *_SCALES), example, _effects, _check_scales)


_SCALED_FORMS = (
    _scaled(
        "f8f6f4",
        {"matrix_b_fmt": _FP4, "matrix_b_scale": 1},
        *format_fields("matrix_a_fmt", "77:75", "matrix_b_fmt", "124:123 78"),
    ),
    _scaled("f4", {"matrix_b_scale": 1}),
)


def _scaled_mode_for(mnemonic: str, gpu: Target) -> str | None:
    name = re.fullmatch(r"v_wmma_scale(?:16)?_\w+_(f8f6f4|f4)", mnemonic)
    return name[1] if name else None


_SCALE_YOURSELF = "convert the matrices, and apply their scales yourself"
ENCODINGS = [
    with_forms(
        "wmma",
        "WMMA matrix modifiers: signs, negation, formats, sparsity and reuse",
        64,
        _FORMS,
        _mode_for,
        {GFX9: "CDNA has MFMA, which lays its matrices out differently", GFX10: "it has no matrix instructions"},
    ),
    with_forms(
        "wmma_scale",
        "A scaled WMMA's microscaling matrix formats (MXFP4, MXFP6, MXFP8), scale formats and scale selects",
        128,
        _SCALED_FORMS,
        _scaled_mode_for,
        {
            GFX9 & ~CDNA4 | GFX10 | RDNA3 | RDNA4: _SCALE_YOURSELF,
            CDNA4: "use v_mfma_scale, whose cbsz and blgp number the formats alike, and whose scales are all E8M0",
        },
    ),
]
