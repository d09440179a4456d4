"""What the masks and the modifiers are said to do, against LLVM's constant folding and AMD's pseudocode."""

import random
import re
import sys
from pathlib import Path

import pytest
from oracles import kinds, run

import flyviz as fv
from flyviz.encodings.families import ENCODINGS
from flyviz.isa.fields import IMMEDIATES

sys.path.insert(0, str(Path(__file__).parents[1] / "simulation"))
from pseudocode import evaluate, manual, needs_manuals

CLASS_SAMPLES = {
    "a signaling NaN": "0x7FF0000020000000",
    "a quiet NaN": "0x7FF8000000000000",
    "-infinity": "0xFFF0000000000000",
    "a negative normal number": "-2.0",
    "a negative denormal": "0xB6A0000000000000",
    "-0": "-0.0",
    "+0": "0.0",
    "a positive denormal": "0x36A0000000000000",
    "a positive normal number": "2.0",
    "+infinity": "0x7FF0000000000000",
}
CLASS_GROUPS = {"any NaN": "NaN", "either infinity": "infinity", "any normal number": " normal", "either zero": "0"}
CLASS_GROUPS |= {"any denormal": "denormal", "any finite number": "normal|0"}


def folded(result, calls):
    text = "\n".join(
        f"define {result} @f{n}() {{\n  %r = call {result} @llvm.amdgcn.{call}\n  ret {result} %r\n}}"
        for n, call in enumerate(calls)
    )
    done = run("opt-22", "-S", "-mtriple=amdgcn", "-passes=instcombine", text=text)
    return re.findall(r"ret \w+ (\S+)", done.stdout)


def classes_in(sentence):
    said = re.split(", | and ", sentence.removeprefix("True for ").removeprefix("all but ").rstrip("."))
    patterns = [CLASS_GROUPS.get(words, f"^{re.escape(words)}$") for words in said]
    named = {name for name in CLASS_SAMPLES if any(re.search(pattern, name) for pattern in patterns)}
    return set(CLASS_SAMPLES) - named if "all but" in sentence else named


def test_a_class_mask_is_true_for_the_values_that_its_sentence_names():
    masks = [*(1 << bit for bit in range(10)), 0x1F8, 0x3FC, 0x207, *random.Random(1).sample(range(1, 0x3FF), 60)]
    cases = [(mask, name) for mask in masks for name in CLASS_SAMPLES]
    answers = folded("i1", (f"class.f32(float {CLASS_SAMPLES[name]}, i32 {mask})" for mask, name in cases))
    for (mask, name), answer in zip(cases, answers, strict=True):
        assert (name in classes_in(fv.decode("v_cmp_class", mask, "gfx942").sentence)) == (answer == "true"), mask


def test_a_selector_gives_the_bytes_that_its_sentence_names():
    rng = random.Random(2)
    cases = [(rng.randbytes(4), rng.randbytes(4), bytes(rng.choices([*range(15), 0x80], k=4))) for _ in range(100)]
    calls = (
        "perm(i32 {}, i32 {}, i32 {})".format(*(int.from_bytes(word, "little") for word in case)) for case in cases
    )
    for (*sources, selector), answer in zip(cases, folded("i32", calls), strict=True):
        sentence = fv.decode("v_perm", int.from_bytes(selector, "little"), "gfx942").sentence
        said = []
        for sign, source, byte, constant in re.findall(r"(sign of )?src(\d)\[(\d)\]|(0x..)", sentence):
            chosen = int(constant, 16) if constant else sources[int(source)][int(byte)]
            said.append(0xFF * (chosen >> 7) if sign else chosen)
        assert int.from_bytes(bytes(said), "big") == int(answer) % (1 << 32), sentence


@needs_manuals
def test_every_truth_table_is_its_expression_and_no_shorter_one_exists():
    a, b, c = (random.Random(seed).getrandbits(32) for seed in (3, 4, 5))
    code = re.sub(r"TTBL = \{.*?\};", "", manual("gfx950")["v_bitop3_b32"])
    fewest = {0xF0: 0, 0xCC: 0, 0xAA: 0}
    for size in range(1, 8):
        older = list(fewest.items())
        reached = {table ^ 0xFF for table, cost in older if cost == size - 1}
        for x, y in ((x, y) for x, one in older for y, other in older if one + other == size - 1):
            reached |= {x & y, x | y, x ^ y}
        fewest = dict.fromkeys(reached, size) | fewest
    for table in range(256):
        expression = fv.decode("bitop3", table, "gfx950").says("table")
        computed = evaluate("gfx950", code, TTBL=table, S0=a, S1=b, S2=c)["tmp"]
        assert eval(expression, {"a": a, "b": b, "c": c}) % (1 << 32) == computed % (1 << 32), expression
        assert len(re.findall("[&|^~]", expression)) <= fewest[table]
        assert fv.encode("bitop3", "gfx1250", table=expression) == table


@pytest.mark.parametrize(
    "text", ["a + b", "d & a", "a &", "print(1)", "a if b else c", "(" * 250, "~" * 9999 + "a", "\0"]
)
def test_what_is_no_boolean_expression_is_refused(text):
    with pytest.raises(fv.FlyvizError, match="expression"):
        fv.encode("bitop3", "gfx950", table=text)


@needs_manuals
def test_a_conversion_selects_a_byte_only_where_its_pseudocode_does():
    selects = {"result byte": r"OPSEL\[3 : 2\]", "source byte": r"OPSEL\[1 : 0\]"}
    mode_for, gpu = ENCODINGS["op_sel"].mode_for, fv.target("gfx950")
    modes = {name: mode_for(name, gpu) for name in manual("gfx950") if name.startswith("v_cvt")}
    assert sum(mode in selects for mode in modes.values()) >= 15
    for name, mode in modes.items():
        for selecting, pattern in selects.items():
            assert mode is None or (mode == selecting) == bool(re.search(pattern, manual("gfx950")[name])), name


# From AMD's matrix instruction calculator, its README's examples among them, and the ISA manuals.
SAYINGS = [
    ("gfx90a", "v_mfma_f32_4x4x1f32", {"cbsz": 4, "abid": 13}, "every block uses the A of block 13, in lanes 52-55"),
    ("gfx90a", "v_mfma_f32_16x16x2bf16", {"blgp": 2}, "lanes 32-63 are broadcast"),
    ("gfx90a", "v_mfma_f32_16x16x16f16", {"blgp": 6}, "lanes 32-47 are broadcast"),
    ("gfx942", "v_mfma_f32_16x16x16_f16", {"blgp": 6}, "unknown"),
    ("gfx942", "v_mfma_f64_16x16x4_f64", {"neg": 6}, ": B is negated; C is negated."),
    ("gfx942", "v_smfmac_f32_16x16x32_f16", {"abid": 3}, "bits 31:24"),
    ("gfx942", "v_smfmac_i32_32x32x32_i8", {"abid": 1}, "bits 31:16"),
    ("gfx942", "v_smfmac_f32_16x16x32_f16", {"cbsz": 1, "abid": 3}, "bits 7:0"),
    ("gfx950", "v_smfmac_f32_16x16x64_f16", {"abid": 1}, "bits 31:16"),
    ("gfx950", "v_smfmac_f32_32x32x64_fp8_fp8", {}, "bits 31:0"),
    ("gfx950", "v_mfma_f32_32x32x64_f8f6f4", {"cbsz": 2, "blgp": 1}, "A is FP6 (E2M3) and B is BF8 (E5M2)"),
    ("gfx1100", "v_wmma_f32_16x16x16_f16", {"neg_lo": 6, "neg_hi": 6}, ": B is negated; C is read as -|C|."),
    ("gfx1100", "v_wmma_f32_16x16x16_f16", {"neg_hi": 5}, "A's odd elements are negated; C's absolute value"),
    ("gfx1100", "v_wmma_i32_16x16x16_iu8", {"neg_lo": [0, 1]}, ": A is unsigned; B is signed."),
    ("gfx1100", "v_dot4_i32_iu8", {"neg_lo": "[1,0,0]"}, ": src0 is signed; src1 is unsigned."),
    ("gfx942", "v_fma_mix_f32", {"op_sel": 0b101, "op_sel_hi": 0b110}, "an f32; src1 is the f16 in its low half; src2"),
    ("gfx942", "v_pk_mul_f16", {"op_sel": 0b01, "op_sel_hi": 0b110}, "src0's high half feeds the low result"),
    ("gfx942", "v_pk_add_f32", {"neg_hi": 0b10}, ": src1 is negated for the high result."),
    ("gfx942", "v_cmp_lt_f32", {"clamp": 1}, "signals"),
    ("gfx942", "v_add_u32", {"clamp": 1}, "saturates"),
    (
        "gfx942",
        "v_fma_f32",
        {"omod": "div:2", "clamp": 1},
        "halved, unless IEEE mode or denormals are on; the result is cl",
    ),
]


def encoded(arch, mnemonic, fields):
    name = next(
        name for name in ("mfma", "wmma", "vop3p", "vop3") if ENCODINGS[name].mode_for(mnemonic, fv.target(arch))
    )
    return fv.encode(name, arch, mode=mnemonic, **fields)


@pytest.mark.parametrize(("arch", "mnemonic", "fields", "words"), SAYINGS)
def test_each_instruction_reads_its_modifiers_its_own_way(arch, mnemonic, fields, words):
    assert words in encoded(arch, mnemonic, fields).sentence


@pytest.mark.parametrize(
    ("arch", "mnemonic", "fields", "faults"),
    [
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", {"cbsz": 1, "abid": 1}, []),
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", {"cbsz": 2}, ["undefined-broadcast"]),
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", {"cbsz": 1, "abid": 2}, ["undefined-broadcast"]),
        ("gfx950", "v_mfma_f32_16x16x32_f16", {"cbsz": 4}, ["undefined-broadcast"]),
        ("gfx90a", "v_mfma_f64_16x16x4f64", {"blgp": 1}, ["modifier-ignored"]),
        ("gfx942", "v_smfmac_i32_16x16x64_i8", {"abid": 2}, ["modifier-ignored"]),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4", {"blgp": 5}, ["reserved-value"]),
    ],
)
def test_modifiers_that_an_instruction_cannot_take_are_found(arch, mnemonic, fields, faults):
    assert kinds(encoded(arch, mnemonic, fields), "warning", "error") == faults


def test_only_fp4_takes_scales_that_are_not_e8m0():
    scaled = {"matrix_a_fmt": "FP4", "matrix_a_scale_fmt": "E4M3"}
    assert not fv.encode("wmma_scale", "gfx1250", **scaled).findings
    assert kinds(fv.encode("wmma_scale", "gfx1250", **scaled, matrix_b_scale_fmt="E4M3")) == ["scale-format"]
    assert kinds(fv.encode("wmma_scale", "gfx1250", **scaled, matrix_b_fmt="FP4")) == ["scale-format"]


def test_a_number_with_no_instruction_gets_every_meaning():
    sentence = fv.decode("blgp", 4, "gfx950").sentence
    assert all(words in sentence for words in ("lanes 0-15", "negates C", "B is FP4"))
    assert "FP4" not in fv.decode("blgp", 4, "gfx942").sentence
    with pytest.raises(fv.FlyvizError, match="op_sel_hi is a field of vop3p"):
        fv.decode("op_sel_hi", 1, "gfx942")
    assert [len(fv.decode("mfma", 4 << 8, mode=mode).rows) for mode in ("f8f6f4", "v_mfma_f64_4x4x4f64")] == [1, 2]


def test_a_port_keeps_the_meaning_or_says_what_is_lost():
    negated = fv.encode("mfma", "gfx942", neg=[0, 0, 1])
    assert fv.port(negated, "gfx950").unchanged
    assert kinds(fv.port(negated, "gfx90a"), "warning")
    assert kinds(fv.port(encoded("gfx1100", "v_wmma_f16_16x16x16_f16", {"op_sel": 4}), "gfx1201"), "warning")
    assert kinds(fv.port(encoded("gfx90a", "v_mfma_f32_16x16x16f16", {"blgp": 1}), "gfx942"), "warning")
    formats = encoded("gfx950", "v_mfma_f32_16x16x128_f8f6f4", {"cbsz": 4})
    for arch, words in (("gfx942", "gfx942 has no instruction"), ("gfx1250", "matrix_a_fmt")):
        with pytest.raises(fv.FlyvizError, match=words):
            fv.port(formats, arch)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("cbsz", "cbsz"),
        ("mfma broadcast", "mfma"),
        ("truth table", "bitop3"),
        ("lop3", "bitop3"),
        ("isnan", "v_cmp_class"),
        ("byte permute", "v_perm"),
        ("op_sel_hi", "vop3p"),
        ("packed math negate", "vop3p"),
        ("saturate", "vop3"),
        ("output modifier", "omod"),
        ("mxfp4", "mfma_scale"),
        ("scale format", "wmma_scale"),
        ("wmma signed", "wmma"),
    ],
)
def test_search_finds_them_by_the_words_in_use(query, name):
    assert name in list(fv.search(query))[:2]


def test_the_parser_knows_every_scalar_immediate():
    assert {name for name in ENCODINGS if name.startswith("s_")} <= set(IMMEDIATES)
