"""The modifiers of an ordinary vector instruction in its 64-bit encoding, VOP3."""

import re
from collections.abc import Iterator

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.forms import (
    PSEUDOCODE,
    SOURCES,
    Form,
    flag,
    for_sources,
    switch_effects,
    switches,
    with_forms,
)
from flyviz.encodings.sources import LLVM
from flyviz.encodings.table import Encoding, Row, names
from flyviz.generations import BEFORE_GFX12, CDNA4, DOCUMENTED, GFX9, GFX94, GFX125
from flyviz.targets import Target, target

_SOURCE = f"{LLVM}; LLVM's AMDGPUModifierSyntax; RDNA3 ISA manual, section 7.2.3"
_SCALINGS = ("", "doubled", "multiplied by 4", "halved")
_OMOD_NAMES = names("none mul:2 mul:4 div:2")
_OMOD_MEANING = "output modifier: scales a floating-point result"
_OMOD_NOTE = (
    "Up to gfx11, omod is ignored in IEEE mode and while the result's denormals are on, which are the defaults of a "
    "compute kernel. Where it applies, it turns -0 into +0."
)

CLAMP_FLOAT = flag("clamp", "15", "the result is clamped to [0, 1]")
CLAMP_INTEGER = flag("clamp", "15", "the result saturates instead of wrapping")
ABS = switches(
    "abs", "10:8", "for each source, 1 takes its absolute value, before neg", *for_sources("{} is made positive")
)
NEG = switches("neg", "63:61", "for each source, 1 negates it", *for_sources("{} is negated"))
_OMOD = Field("omod", "60:59", _OMOD_MEANING, _OMOD_NAMES)


def signed(value: Value, place: int, operand: str) -> str:
    """An operand as the assembler writes it under neg and abs."""
    if value["abs"] >> place & 1:
        operand = f"|{operand}|"
    return f"-{operand}" if value["neg"] >> place & 1 else operand


def sign_effects(value: Value) -> Iterator[str]:
    for place, source in enumerate(SOURCES):
        if (read := signed(value, place, source)) != source:
            yield f"{source} is read as {read}"


def _scaling(value: Value) -> str:
    if target(value.arch).generation in BEFORE_GFX12:
        return f"the result is {_SCALINGS[value['omod']]}, unless IEEE mode or denormals are on"
    return f"the result is {_SCALINGS[value['omod']]}, which LLVM relies on only while denormals are flushed"


def _effects(value: Value) -> Iterator[str]:
    yield from sign_effects(value)
    if value.fields.get("omod"):
        yield _scaling(value)
    yield from switch_effects(value, "clamp")


_FORMS = (
    Form(
        "float",
        "a floating-point instruction",
        DOCUMENTED,
        _SOURCE,
        (ABS, NEG, _OMOD, CLAMP_FLOAT),
        {"neg": 1, "abs": 2, "clamp": 1},
        _effects,
        notes=[_OMOD_NOTE],
    ),
    Form("integer", "an integer instruction", DOCUMENTED, _SOURCE, (CLAMP_INTEGER,), {"clamp": 1}),
    Form(
        "compare",
        "a floating-point comparison",
        DOCUMENTED,
        _SOURCE,
        (ABS, NEG, flag("clamp", "15", "the comparison signals floating-point exceptions")),
        {"abs": 1},
        _effects,
    ),
    Form("other", "an instruction with floating-point sources", DOCUMENTED, _SOURCE, (ABS, NEG), {"neg": 1}, _effects),
)
# The first type in a name is the result's. Packed conversions, and those from 8 bits or fewer, have rules of their own.
_TYPE = re.compile(r"_(bf|fp|[fiub])(\d+)")
_INTEGER_ARITHMETIC = re.compile(r"v_(add|sub|mad|mul|sad|msad|qsad|mqsad)")
_OWN_RULES = re.compile(r"_pk|_sr_|scale|fp[468]|bf[468]|class|_dot|frexp_exp")


def _mode_for(mnemonic: str, gpu: Target) -> str | None:
    if re.match(r"v_(pk_(?!fmac)|(fma|mad)_mix|s?mfma|s?wmma|interp)", mnemonic) or not mnemonic.startswith("v_"):
        return None
    types = [kind for kind, _ in _TYPE.findall(mnemonic)]
    if not types or _OWN_RULES.search(mnemonic):
        return "other"
    if types[0] in ("f", "bf"):
        return "compare" if mnemonic.startswith("v_cmp") else "float"
    return "integer" if _INTEGER_ARITHMETIC.match(mnemonic) else "other"


def _halves(mode: str, sources: int) -> Form:
    fields = [flag(name, str(bit), f"{name} is read from its high half") for bit, name in enumerate(SOURCES[:sources])]
    fields.append(flag("dst", "3", "the result is written to the high half"))
    return Form(
        mode, f"an instruction of {mode} with 16-bit operands", DOCUMENTED, _SOURCE, fields, {"src0": 1, "dst": 1}
    )


def _byte(mode: str, bits: str, subject: str, effect: str) -> Form:
    on = GFX94 if mode == "result byte" else CDNA4
    field = Field("byte", bits, effect.format("N"))
    return Form(
        mode, subject, on, f"{LLVM}; {PSEUDOCODE}", [field], {"byte": 2}, lambda value: [effect.format(value["byte"])]
    )


_OP_SEL_FORMS = (
    _halves("3 sources", 3),
    _halves("2 sources", 2),
    _halves("1 source", 1),
    _byte("result byte", "3:2", "a conversion that writes one byte", "the result goes to byte {} of its register"),
    _byte("source byte", "1:0", "a conversion that reads one byte", "src0 is read from its byte {}"),
    Form(
        "permlane",
        "v_permlane16 and v_permlanex16",
        DOCUMENTED & ~GFX9,
        LLVM,
        (
            flag("fi", "0", "inactive lanes can be read"),
            flag("bound_ctrl", "1", "a lane with no source reads 0, instead of not writing"),
        ),
        {"fi": 1},
    ),
)
OP_SEL_ENTRIES = {
    "3 sources": (0, 1, 2, 3),
    "2 sources": (0, 1, 3),
    "1 source": (0, 3),
    "result byte": (0, 1, 2, 3),
    "source byte": (0, 1, 3),
    "permlane": (0, 1),
}
"""The bit that each entry of the assembler's list sets: the last entry is the result's, however many come before."""

_OP_SEL_MODES = (
    (r"v_permlanex?16_(var_)?b32", "permlane", DOCUMENTED),
    (r"v_cvt_(sr_(fp|bf)8_f32|scalef32_(sr_(fp|bf)8|(sr_)?pk_fp4)_b?f\d+)", "result byte", GFX94),
    (r"v_cvt_scalef32_(f32_(fp|bf)8|pk_b?f\d+_fp4)", "source byte", CDNA4),
    (r"v_cvt_pk_(fp|bf)8_f32", "2 sources", DOCUMENTED),
    (r"v_cvt_scalef32_pk_(fp|bf)8_f32", "3 sources", CDNA4),
    (r"v_cvt_scalef32_pk_((fp|bf)8_b?f16|b?f\d+_(fp|bf)8)", "2 sources", CDNA4),
    (r"v_(mad|fma|div_fixup|bitop3|(min|max|med)[a-z]*3|minmax|maxmin)(_num)?_[fiub]16", "3 sources", DOCUMENTED),
    (r"v_mad_[iu]32_[iu]16", "3 sources", DOCUMENTED),
    (r"v_(add|sub|subrev|mul|min|max|minimum|maximum|ldexp)(_nc|_lo|_num)?_[fiu]16", "2 sources", DOCUMENTED),
    (r"v_((and|or|xor|lsh[lr]rev)_b16|ashrrev_i16|pack_b32_f16|cvt_pk_?norm_[iu]16_f16)", "2 sources", DOCUMENTED),
    (r"v_(rcp|rsq|sqrt|log|exp|sin|cos|floor|ceil|trunc|rndne|fract|mov|not)_[fb]16", "1 source", DOCUMENTED),
    (r"v_cvt_(f16_(f32|[iu]16)|(f32|[iu]16)_f16)", "1 source", DOCUMENTED),
    (r"v_(cvt_f32|rcp|rsq|sqrt|log|exp|sin|cos|tanh)_bf16", "1 source", GFX125),
)


def _op_sel_mode(mnemonic: str, gpu: Target) -> str | None:
    fitting = (mode for pattern, mode, on in _OP_SEL_MODES if gpu.generation in on and re.fullmatch(pattern, mnemonic))
    return next(fitting, None)


_WHOLE_REGISTERS = (
    (r"v_(mad_[iu]32|pack|cvt_pk_?norm)_", 0b1100),
    (r"v_cvt_(f32_b?f16|scalef32_pk_b?f\d+_(fp|bf)8)", 0b1110),
    (r"v_cvt_(f16_f32|(scalef32_)?pk_(fp|bf)8)", 0b0111),
)


def whole_registers(mnemonic: str) -> int:
    """The bits of op_sel that belong to this instruction's 32-bit operands, and so select nothing."""
    return next((mask for pattern, mask in _WHOLE_REGISTERS if re.match(pattern, mnemonic)), 0)


ENCODINGS = [
    with_forms("vop3", "VOP3 modifiers: neg, abs, clamp and omod", 64, _FORMS, _mode_for),
    with_forms("op_sel", "VOP3's op_sel: which half or byte of each register is used", 4, _OP_SEL_FORMS, _op_sel_mode),
    Encoding(
        "omod",
        "The output modifier: mul:2, mul:4 or div:2",
        2,
        [Row(DOCUMENTED, _SOURCE, Field("omod", "1:0", _OMOD_MEANING, _OMOD_NAMES), notes=[_OMOD_NOTE])],
        example=1,
        sentence=lambda value: f"On a floating-point instruction: {_scaling(value)}." if value.bits else "No scaling.",
    ),
]
