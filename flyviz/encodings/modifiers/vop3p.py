"""The modifiers of packed, mixed-precision and dot-product instructions, which share the VOP3P encoding."""

import re
from collections.abc import Iterator
from functools import partial

from flyviz.bits import Value
from flyviz.encodings.modifiers.forms import (
    PSEUDOCODE,
    SOURCES,
    Form,
    Switches,
    for_sources,
    switch_effects,
    switches,
    with_forms,
)
from flyviz.encodings.modifiers.vop3 import ABS, CLAMP_FLOAT, CLAMP_INTEGER, NEG, signed
from flyviz.encodings.sources import LLVM
from flyviz.generations import CDNA2, DOCUMENTED, GFX12, GFX94, GFX125, RDNA3
from flyviz.targets import Target

_SOURCE = f"{LLVM}; LLVM's AMDGPUModifierSyntax; {PSEUDOCODE}"
_OP_SEL, _OP_SEL_HI, _NEG_LO, _NEG_HI = "13:11", "60:59 14", "63:61", "10:8"
_EVERY_SOURCE = 0b111

# By a source's op_sel and op_sel_hi.
_SELECTIONS = {
    (0, 0): "{source}'s low {part} feeds both results",
    (1, 1): "{source}'s high {part} feeds both results",
    (1, 0): "{source}'s high {part} feeds the low result, and its low {part} the high one",
}
_NEGATIONS = {(1, 1): "", (1, 0): " for the low result", (0, 1): " for the high result"}


def _pair(value: Value, low: str, high: str, place: int) -> tuple[int, int]:
    return value[low] >> place & 1, value[high] >> place & 1


def _packed_effects(part: str, value: Value) -> Iterator[str]:
    for place, source in enumerate(SOURCES):
        if selection := _SELECTIONS.get(_pair(value, "op_sel", "op_sel_hi", place)):
            yield selection.format(source=source, part=part)
        if "neg_lo" in value.layout and any(negation := _pair(value, "neg_lo", "neg_hi", place)):
            yield f"{source} is negated{_NEGATIONS[negation]}"
    yield from switch_effects(value, "clamp")


def _selects(part: str) -> tuple[Switches, Switches]:
    return (
        switches("op_sel", _OP_SEL, f"for each source, 1 gives its high {part} to the low result"),
        switches(
            "op_sel_hi",
            _OP_SEL_HI,
            f"for each source, 0 gives its low {part} to the high result",
            default=_EVERY_SOURCE,
        ),
    )


_NEGATES = (
    switches("neg_lo", _NEG_LO, "for each source, 1 negates it for the low result"),
    switches("neg_hi", _NEG_HI, "for each source, 1 negates it for the high result"),
)


def _move_effects(value: Value) -> Iterator[str]:
    for place, result in enumerate(("low", "high")):
        yield f"the {result} result is src{place}'s {'high' if value['op_sel'] >> place & 1 else 'low'} register"


def _mix_effects(narrow: str, value: Value) -> Iterator[str]:
    for place, source in enumerate(SOURCES):
        is_high, is_narrow = _pair(value, "op_sel", "op_sel_hi", place)
        half = "high" if is_high else "low"
        held = f"the {narrow} in its {half} half" if is_narrow else "an f32"
        read = signed(value, place, source)
        yield f"{source} is {held}" if read == source else f"{source} is {held}, read as {read}"
    yield from switch_effects(value, "clamp")


def _mix(mode: str, narrow: str) -> Form:
    fields = (
        switches("op_sel", _OP_SEL, f"for each {narrow} source, 1 reads the high half"),
        switches("op_sel_hi", _OP_SEL_HI, f"for each source, 1 means {narrow} and 0 means f32"),
        ABS,
        NEG,
        CLAMP_FLOAT,
    )
    return Form(
        mode,
        "a mixed-precision multiply-add",
        GFX125 if narrow == "bf16" else DOCUMENTED,
        _SOURCE,
        fields,
        {"op_sel": 1, "op_sel_hi": 3},
        partial(_mix_effects, narrow),
        notes=["neg and abs have the bits that other VOP3P instructions call neg_lo and neg_hi."],
    )


SIGNS = switches("neg_lo", _NEG_LO, "1 means that a source is signed; nothing is negated", "is signed", "is signed", "")


def sign_effects(value: Value, *operands: str) -> Iterator[str]:
    """For the instructions named iu8 and iu4."""
    for place, operand in enumerate(operands):
        yield f"{operand} is {'signed' if value['neg_lo'] >> place & 1 else 'unsigned'}"


def _signed_dot_effects(value: Value) -> Iterator[str]:
    yield from sign_effects(value, "src0", "src1")
    yield from switch_effects(value, "clamp")


_BROADCAST = {"op_sel_hi": 0b101}
_FORMS = (
    Form(
        "packed",
        "a packed 16-bit float instruction",
        DOCUMENTED,
        _SOURCE,
        (*_selects("half"), *_NEGATES, CLAMP_FLOAT),
        {**_BROADCAST, "neg_lo": 1, "neg_hi": 1},
        partial(_packed_effects, "half"),
    ),
    Form(
        "packed integer",
        "a packed integer instruction",
        DOCUMENTED,
        _SOURCE,
        (*_selects("half"), CLAMP_INTEGER),
        _BROADCAST,
        partial(_packed_effects, "half"),
    ),
    Form(
        "packed f32",
        "a packed f32 instruction",
        CDNA2 | GFX94 | GFX125,
        _SOURCE,
        (*_selects("register"), *_NEGATES, CLAMP_FLOAT),
        _BROADCAST,
        partial(_packed_effects, "register"),
    ),
    Form(
        "move",
        "v_pk_mov_b32",
        CDNA2 | GFX94,
        _SOURCE,
        (
            switches("op_sel", "12:11", "for each source, 1 copies its high register"),
            switches("op_sel_hi", "60:59", "has no effect", default=0b11),
        ),
        {"op_sel": 1},
        _move_effects,
    ),
    _mix("mix", "f16"),
    _mix("mix bf16", "bf16"),
    Form(
        "dot",
        "a dot product of 16-bit floats",
        DOCUMENTED & ~GFX125,
        _SOURCE,
        (
            switches(
                "neg_lo",
                _NEG_LO,
                "negate each source's low half, and the addend",
                *for_sources("{}'s low half is negated")[:2],
                "src2 is negated",
            ),
            switches(
                "neg_hi", _NEG_HI, "negate each source's high half", *for_sources("{}'s high half is negated")[:2], ""
            ),
        ),
        {"neg_lo": 1, "neg_hi": 1},
    ),
    Form("dot integer", "an integer dot product", DOCUMENTED, _SOURCE, (CLAMP_INTEGER,), {"clamp": 1}),
    Form(
        "dot iu",
        "a dot product of mixed signs",
        RDNA3 | GFX12,
        _SOURCE,
        (SIGNS, CLAMP_INTEGER),
        {"neg_lo": 1},
        _signed_dot_effects,
    ),
)
_MODES = (
    (r"v_pk_mov_b32", "move"),
    (r"v_pk_(add|mul|fma)_f32", "packed f32"),
    (r"v_pk_(?!fmac)\w+_b?f16", "packed"),
    (r"v_pk_\w+_[iub]16", "packed integer"),
    (r"v_fma_mix\w*_bf16", "mix bf16"),
    (r"v_(fma|mad)_mix\w+", "mix"),
    (r"v_dot2_f32_b?f16", "dot"),
    (r"v_dot\d_i32_iu\d", "dot iu"),
    (r"v_dot\d_[iu]32_[iu]\d+", "dot integer"),
)


def _mode_for(mnemonic: str, gpu: Target) -> str | None:
    return next((mode for pattern, mode in _MODES if re.fullmatch(pattern, mnemonic)), None)


ENCODINGS = [
    with_forms(
        "vop3p", "Modifiers of packed math, mix and dot: op_sel, op_sel_hi, neg_lo and neg_hi", 64, _FORMS, _mode_for
    )
]
