"""`scan` on the modifiers of instructions and of their intrinsics, in each language."""

import pytest
from oracles import calls_made, kinds, needs_flydsl, run

import flyviz as fv
from flyviz.syntax.spelling import spell

SCALED = "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[8:15], v[0:3], v20, v21"
FP4_BY_BF8 = {"cbsz": 4, "blgp": 1, "scale_a_byte": 2, "scale_b_byte": 3}
CALL = "mfma_scale_f32_16x16x128_f8f6f4"
OP = f"rocdl.{CALL.replace('_', '.')}"


def fields_in(text, arch, language=None):
    return [None if use.value is None else use.value.fields for use in fv.scan(text, arch, language=language)]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("asm", f"{SCALED} op_sel:[0,1,0] op_sel_hi:[1,1,0] cbsz:4 blgp:1"),
        ("asm", f".set FP4, 4\n{SCALED}, op_sel:[0, 1] op_sel_hi:[1, 1] cbsz:FP4 blgp:FP4 - 3 // cbsz:2"),
        ("hip", f'asm("{SCALED} op_sel:[0,1,0] op_sel_hi:[1,1,0] cbsz:%0 blgp:1" :: "n"(4));'),
        ("hip", f"constexpr int FP4 = 4;\nvoid f() {{ d = __builtin_amdgcn_{CALL}(a, b, c, FP4, 1, 2, sa, 3, sb); }}"),
        ("flydsl", f"FP4 = 4\nd = rocdl.{CALL}(T.f32x4, [a, b, c, FP4, 1, 2, sa, 3, sb])"),
        ("mlir", f"%d = {OP} %a, %b, %c, fp4_e2m1, fp8_e5m2, 2, %sa, 3, %sb : (vector<4xi32>) -> vector<4xf32>"),
        (
            "mlir",
            "".join(f"%c{n} = llvm.mlir.constant({n} : i32) : i32\n" for n in range(5))
            + f"%d = {OP} %a, %b, %c, %c4, %c1, %c2, %sa, %c3, %sb : (vector<4xi32>) -> vector<4xf32>",
        ),
        (
            "mlir",
            f'%d = "{OP}"(%a, %b, %c, %sa, %sb) <{{blgp = #rocdl<matrix_format fp8_e5m2>, '
            "cbsz = #rocdl<matrix_format fp4_e2m1>, opselA = 2 : i32, opselB = 3 : i32}> : () -> ()",
        ),
        (
            "llvm",
            f"%d = call <4 x float> @llvm.amdgcn.{OP[6:]}.v4i32.v8i32(<4 x i32> %a, <8 x i32> %b, "
            "<4 x float> zeroinitializer, i32 4, i32 1, i32 2, i32 %sa, i32 3, i32 127)",
        ),
    ],
)
def test_one_instruction_reads_the_same_in_every_language(language, text):
    assert fields_in(text, "gfx950", language) == [FP4_BY_BF8]


BUILTINS = [
    ("gfx942", "f4", "mfma_f32_16x16x4f32(x, x, c, 0, 0, 3)"),
    ("gfx942", "double", "mfma_f64_4x4x4f64(x, x, c, 0, 0, 5)"),
    ("gfx1100", "int", "sudot4(true, i, false, i, c, true)"),
    ("gfx942", "unsigned", "udot4(i, i, c, true)"),
    ("gfx1201", "i8", "wmma_i32_16x16x16_iu8_w32_gfx12(false, v.xy, true, v.zw, c, true)"),
    ("gfx1100", "i8", "wmma_i32_16x16x16_iu8_w32(true, v, false, v, c, false)"),
    ("gfx942", "unsigned", "perm(i, c, 0x07000c02)"),
    ("gfx1100", "unsigned", "perm(i, c, 0x07000c02)"),
    ("gfx942", "int", "classf(x, 0x2a5)"),
    ("gfx950", "unsigned", "bitop3_b32(i, c, v.x, 0xca)"),
]


@pytest.mark.parametrize(("arch", "result", "call"), BUILTINS)
def test_a_builtin_reads_as_the_instruction_that_clang_makes_of_it(arch, result, call):
    source = (
        "typedef float f4 __attribute__((ext_vector_type(4)));\ntypedef int i4 __attribute__((ext_vector_type(4)));\n"
        "typedef int i8 __attribute__((ext_vector_type(8)));\n"
        f"{result} f(float x, int i, i4 v, {result} c) {{ return __builtin_amdgcn_{call}; }}"
    )
    options = ("-x", "c++", "--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-nogpulib", "-O2", "-S", "-o", "-", "-")
    done = run("clang-22", *options, text=source)
    (written,) = fv.scan(source, arch, language="hip")
    assert [use.value for use in fv.scan(done.stdout, arch) if use.encoding == written.encoding] == [written.value]


@needs_flydsl
@pytest.mark.parametrize(
    ("arch", "op", "types", "encoding", "fields"),
    [
        ("gfx942", "mfma.f32.4x4x1f32", "f32, f32, vector<4xf32>", "mfma", {"cbsz": 4, "abid": 9, "blgp": 3}),
        ("gfx942", "mfma.f64.4x4x4f64", "f64, f64, f64", "mfma", {"neg": 5}),
        (
            "gfx1250",
            "wmma.scale.f32.16x16x128.f8f6f4",
            "vector<16xi32>, vector<8xi32>, vector<8xf32>, i32, i32",
            "wmma_scale",
            {"matrix_b_fmt": 4, "matrix_b_scale_fmt": 2, "matrix_a_scale": 1, "neg_hi": 4, "matrix_b_reuse": 1},
        ),
        ("gfx1201", "wmma.i32.16x16x16.iu8", "vector<2xi32>, vector<2xi32>, vector<8xi32>", "wmma", {"neg_lo": 2}),
    ],
)
def test_what_is_spelled_as_mlir_lowers_to_the_same_value(arch, op, types, encoding, fields):
    value = fv.encode(encoding, arch, mode=f"v_{op.replace('.', '_')}", **fields)
    names = dict(zip(("a", "b", "c", "scale_a", "scale_b"), types.split(", "), strict=False))
    loads = "".join(f"%{name} = llvm.load volatile %p : !llvm.ptr<3> -> {kind}\n" for name, kind in names.items())
    source = (
        f"llvm.func @k(%p: !llvm.ptr<3>) attributes {{rocdl.kernel}} {{\n{loads}"
        f"%d = rocdl.{op} {spell(value, 'mlir')} : ({types}) -> {names['c']}\n"
        f"llvm.store %d, %p : {names['c']}, !llvm.ptr<3>\nllvm.return\n}}"
    )
    lowering = fv.lower(source, arch)
    for text, language in ((source, "mlir"), (lowering.llvm, "llvm"), (lowering.isa, "asm")):
        assert [use.value for use in fv.scan(text, arch, language=language) if use.encoding == encoding] == [value]


def test_modifiers_pasted_with_no_instruction_get_every_meaning():
    uses = fv.scan("  cbsz:4 blgp:2", "gfx950")
    assert [(use.column, use.text, use.encoding, use.value) for use in uses] == [
        (3, "cbsz:4", "cbsz", 4),
        (10, "blgp:2", "blgp", 2),
    ]


def test_flydsls_wrappers_are_read_as_they_behave():
    (default,) = fv.scan("rocdl.wmma_scale_f32_16x16x128_f8f6f4(t, a, b, c, sa, sb, fmtB=0)", "gfx1250")
    assert (default.value.says("matrix_a_fmt"), default.value.says("matrix_b_fmt")) == ("FP4", "FP8")
    dropped = fv.scan("rocdl.mfma_f32_16x16x16f16(t, [a, b, c, 0, 0, 3])", "gfx90a")
    assert (dropped[0].value["blgp"], kinds(dropped)) == (0, ["modifier-ignored"])
    rotated = fv.encode("mfma", "gfx90a", mode="1 block", blgp=3)
    assert [use.value for use in fv.scan(f"rocdl.mfma_f32_16x16x16f16(t, {spell(rotated, 'flydsl')})", "gfx90a")] == [
        rotated
    ]


@pytest.mark.parametrize(
    "text",
    [
        "d = __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, c, 0, 0, 0);",
        "d = __builtin_amdgcn_perm(a, b, selector);",
        "d = __builtin_amdgcn_permlane16(a, b, 1, 2, false, false);",
        "v_mfma_f32_32x32x8_f16 v[0:15], v[0:1], v[2:3], v[0:15]",
        "v_add_f32_e32 v0, -1.0, v1\nv_and_b32 v0, -value, v1\ns_branch .Lclamp\nv_mov_b32 v[clamp], v[neg_one]",
        "v_add_f32_sdwa v0, -v1, v2 clamp dst_sel:DWORD src0_sel:WORD_1",
    ],
)
def test_what_modifies_nothing_is_passed_over(text):
    assert not fv.scan(text, "gfx942")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("v_alignbit_b32 v0, v1, v2, v3 op_sel:[1,0,0,0]", "unknown-modifier"),
        ("v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[1,0,0]", "unknown-modifier"),
        ("v_cvt_i32_f32_e64 v0, v1 clamp", "unknown-modifier"),
        ("v_pk_add_u16 v0, v1, v2 neg_lo:[1,0]", "unknown-modifier"),
        ("op_sel_hi:[0,1]", "unknown-modifier"),
        ("v_mfma_f32_4x4x1_16b_f32 v[0:3], v0, v1, v[0:3] cbsz:N", "not-constant"),
        ("v_mfma_f32_4x4x1_16b_f32 v[0:3], v0, v1, v[0:3] cbsz:8", "does-not-fit"),
        ("v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[2,0]", "does-not-fit"),
        ("v_mul_f32_e64 v0, v1, v2 mul:3", "does-not-fit"),
        ("v_bitop3_b32 v0, v1, v2, v3 bitop3:0x96", "not-on-target"),
    ],
)
def test_what_cannot_be_read_gets_no_value(text, kind):
    (use,) = fv.scan(text, "gfx942", language="asm")
    assert (use.value, kinds(use)) == (None, [kind])


@pytest.mark.parametrize(
    ("between", "is_known"),
    [
        ("v_add_u32 v7, s4, v8\ns_mov_b32 s40, 0", True),
        ("s_add_u32 s4, s4, 1", False),
        ("s_load_dwordx4 s[4:7], s[0:1], 0", False),
        ("v_cmp_eq_u32 s[4:5], v0, v1", False),
        (".LBB0_1:", False),
        ("SOME_MACRO 1", False),
        ("s_swappc_b64 s[30:31], s[8:9]", False),
    ],
)
def test_a_selector_in_a_register_is_read_where_it_is_certain(between, is_known):
    uses = fv.scan(
        f"s_mov_b32 s4, 0x7060302\n{between}\nv_perm_b32 v0, v1, v2, s4\nv_perm_b32 v3, v1, v2, s4", "gfx942"
    )
    assert [(use.line, use.text, use.value) for use in uses] == ([(1, "0x7060302", 0x07060302)] if is_known else [])


def test_an_unrolled_kernel_lists_each_modifier_once_and_every_fault():
    good = "v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[1,0]\n"
    bad = "v_mfma_f32_32x32x8_f16 v[0:15], v[0:1], v[2:3], v[0:15] cbsz:1\n"
    uses = fv.scan(good * 1000 + bad * 2, "gfx942")
    assert [use.line for use in uses] == [1, 1001, 1002]
    assert "999 later places" in uses[0].reading
    work = [calls_made(lambda n=n: fv.scan("v_perm_b32 v0, v1, v2, s4\n" * n, "gfx942")) for n in (200, 800)]
    assert work[1] < 4.5 * work[0]
