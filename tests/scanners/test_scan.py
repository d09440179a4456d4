import pytest
from oracles import flyviz, kinds

import flyviz as fv

LDS_DONE = [
    "__builtin_amdgcn_s_waitcnt(0xC07Fu)",
    "__builtin_amdgcn_s_waitcnt(0b1100'0000'0111'1111);",
    "__builtin_amdgcn_s_waitcnt(/*lgkm*/ 0x7f | (3 << 14));",
    "#define LGKM(n) (0xc07f | (n) << 8)\n__builtin_amdgcn_s_waitcnt(LGKM(0));",
    "#define A 0xc000 + 0x70\n__builtin_amdgcn_s_waitcnt(A + 15);",
    "constexpr unsigned k = 0xc07f;\nvoid f() { __builtin_amdgcn_s_waitcnt(\n k); }",
    'asm volatile("s_barrier\\n\\t" "s_waitcnt lgkmcnt(0)" ::: "memory");',
    'constexpr int k = 2;\nasm volatile("s_waitcnt lgkmcnt(%1)" : "+v"(x[0]) : "n"(k - 2) : "memory");',
    'asm volatile("s_waitcnt %[done]" :: "v"(f(a, b)), [done] "i"(0xc07f));',
    "namespace a { struct B { static constexpr int k = 0xc07f; }; }\n__builtin_amdgcn_s_waitcnt(a::B::k);",
    "constexpr int k = 0;\nnamespace a { const int k = 0xc07f; }\nnamespace a { __builtin_amdgcn_s_waitcnt(k); }",
    "enum class W { all = 0, lds = all + 0xc07f };\n__builtin_amdgcn_s_waitcnt((int)W::lds);",
    "namespace { constexpr int k = 0xc07f; }\nenum class W { k = 0 };\n__builtin_amdgcn_s_waitcnt(k);",
    '%r = call i32 asm sideeffect "s_waitcnt lgkmcnt($2)", "=v,v,n,~{memory}"(i32 7, i32 0)',
    "rocdl.s_waitcnt(lgkmcnt=0)",
    "DONE = 0xC07F\nfx.rocdl.s_waitcnt(DONE)",
    'llvm.inline_asm(None, [], "s_waitcnt lgkmcnt(0)", "")',
    "rocdl.s.waitcnt 49279",
    "amdgpu.memory_counter_wait ds(0)",
    '%c = llvm.mlir.constant(49279 : i32) : i32\nllvm.call_intrinsic "llvm.amdgcn.s.waitcnt"(%c) : (i32) -> ()',
    "tail call void @llvm.amdgcn.s.waitcnt(i32 -16257)",
    'call void asm sideeffect "s_nop_not\\0A\\09s_waitcnt lgkmcnt(0)", ""()',
    "s_waitcnt vmcnt_sat(100) & expcnt(2*3+1), lgkmcnt(0)",
    ".set N, 2\nloop: S_WAITCNT lgkmcnt(N - 2) ; done",
    "lgkmcnt(0)",
    "s_waitcnt lgkmcnt(0)  // 000000001618: BF8CC07F",
    "0x7fd4f100d0c4 <+196>: s_waitcnt lgkmcnt(0)",
    "; encoding: [0x7f,0xc0,0x8c,0xbf]",
    "BF8CC07F",
]


@pytest.mark.parametrize("text", LDS_DONE)
def test_spellings(text):
    (use,) = fv.scan(text, "gfx942")
    assert (use.encoding, use.value, use.findings) == ("s_waitcnt", 0xC07F, ())
    assert text.split("\n")[use.line - 1][use.column - 1 :].startswith(use.text.split("\n")[0][:9])


@pytest.mark.parametrize(
    ("text", "words", "reading"),
    [
        ("s0: f520c000  s1: 00007fd5  s2: 00000000  s3: 00ea4fac", (0xF520C000, 0x7FD5, 0, 0xEA4FAC), "hexadecimal"),
        ("s4: 00001000\ns5: 00000000\ns6: 00000100\ns7: 00020000", (0x1000, 0, 0x100, 0x20000), "hexadecimal"),
        ("[ 8.. 11] = { 0014c940, 00000000, 000000b0, 00027fac }", (0x14C940, 0, 0xB0, 0x27FAC), "hexadecimal"),
        ("<4 x i32> <i32 16, i32 0, i32 -1, i32 159744>", (16, 0, 0xFFFFFFFF, 0x27000), "decimal"),
    ],
)
def test_dumps_say_how_they_were_read(text, words, reading):
    (use,) = fv.scan(text, "gfx942")
    assert use.value.words == words and use.reading.startswith(reading)


def test_each_language_has_its_own_precedence():
    assert fv.scan("s_sleep 1+2<<4", "gfx942")[0].value == 33
    assert fv.scan("__builtin_amdgcn_s_sleep(1+2<<4)", "gfx942")[0].value == 48


def test_a_word_depends_on_the_gpu():
    assert fv.scan("BF89FC07", "gfx1100")[0].value.fields == {"vmcnt": 63, "expcnt": 7, "lgkmcnt": 0}
    assert "a branch" in fv.scan("BF89FC07", "gfx942").findings[0].message


@pytest.mark.parametrize(
    "text",
    [
        "__builtin_amdgcn_s_waitcnt(count);",
        "void f() { constexpr int k = 0; }\nvoid g() { __builtin_amdgcn_s_waitcnt(k); }",
        "constexpr int k = 0;\ntemplate <int k> void g() { __builtin_amdgcn_s_waitcnt(k); }",
        "#if FAST\n#define K 0\n#else\n#define K 0xc07f\n#endif\n__builtin_amdgcn_s_waitcnt(K);",
        'asm volatile("s_waitcnt vmcnt(%0)" :: "n"(count));',
        'asm volatile("s_waitcnt vmcnt(%0)" :: "s"(1), "n"(2));',
        "namespace a { constexpr int k = 0; }\n__builtin_amdgcn_s_waitcnt(b::k);",
        "namespace a { constexpr int k = 0; }\n__builtin_amdgcn_s_waitcnt(k);",
        "struct A { static const int k = 0; };\nvoid f() { using A = B; __builtin_amdgcn_s_waitcnt(A::k); }",
        "struct A { static const int k = 0; };\ntemplate <class A> void f() { __builtin_amdgcn_s_waitcnt(A::k); }",
        "n = 0\ndef f(n):\n    rocdl.s_waitcnt(vmcnt=n)",
        "n = 0\nn += k\nrocdl.s_waitcnt(n)",
        "call void @llvm.amdgcn.s.waitcnt(i32 %3)",
    ],
)
def test_what_is_not_constant_is_reported_as_such(text):
    (use,) = fv.scan(text, "gfx942")
    assert use.value is None and kinds(use) == ["not-constant"]


def test_comments_are_not_code():
    assert not fv.scan(
        "// __builtin_amdgcn_s_waitcnt(1);\n/* __builtin_amdgcn_s_waitcnt(2); */", "gfx942", language="hip"
    )
    assert not fv.scan('import x\n# rocdl.s_waitcnt(1)\n"""rocdl.s_waitcnt(2)"""', "gfx942")
    assert not fv.scan("s_mov_b32 s0, 0 ; s_waitcnt 1\n/*\ns_waitcnt 2\n*/", "gfx942")


GUARDED = """#pragma once
#if defined(__gfx90a__) || defined(__gfx942__)
#define LDS_DONE 0xc07f
#elif defined(__GFX11__)
#define LDS_DONE 0xfc07
#endif
void f() {
#ifndef __gfx12__
  __builtin_amdgcn_s_waitcnt(LDS_DONE);
#else
  asm volatile("s_wait_dscnt 0");
#endif
}"""


@pytest.mark.parametrize(("arch", "bits"), [("gfx942", 0xC07F), ("gfx1100", 0xFC07), ("gfx1250", 0)])
def test_guards_choose_the_constant(arch, bits):
    assert [(use.value, use.findings) for use in fv.scan(GUARDED, arch)] == [(bits, ())]


def test_a_guard_that_cannot_be_decided_blames_nothing():
    c = "#ifdef MY_CDNA_BUILD\n__builtin_amdgcn_s_waitcnt(0xc07f);\n#endif"
    python = "def f():\n    if arch == 'gfx942':\n        rocdl.s_waitcnt(0xC07F)\n    rocdl.s_waitcnt(0xC07F)"
    assert [each.severity for each in fv.scan(c, "gfx1100").findings] == ["note"]
    assert [each.severity for each in fv.scan(python, "gfx1100").findings] == ["note", "warning"]


def test_the_word_3_of_a_descriptor_is_followed_in_assembly():
    access = "\nbuffer_load_dword v0, off, s[4:7], 0"
    assert fv.scan("s_mov_b32 s7, 0x27000" + access, "gfx942")[0].value == 0x27000
    assert not fv.scan("s_mov_b32 s7, 0x27000\ns_or_b32 s7, s7, s1" + access, "gfx942")


def test_a_tree(tmp_path):
    (tmp_path / "a.hip").write_text("void f() {\n  __builtin_amdgcn_s_waitcnt(0xc07f);\n}")
    (tmp_path / "gemm_gfx1250.py").write_text("rocdl.s_wait_dscnt(0)")
    (tmp_path / "tdm.py").write_text('"""For gfx1250."""\nrocdl.s_wait_tensorcnt(0)')
    quiet = flyviz("scan", tmp_path, "--arch", "gfx942", "--quiet")
    assert (quiet.returncode, quiet.stdout) == (0, "")
    assert f"{tmp_path / 'a.hip'}:2:3: warning: On gfx1100" in flyviz("scan", tmp_path, "--arch", "gfx1100").stdout
    assert (
        "`__builtin_amdgcn_s_waitcnt(0xfc07);`"
        in flyviz("scan", tmp_path, "--arch", "gfx942", "--to", "gfx1100").stdout
    )
    assert flyviz("scan", tmp_path / "a.hip", "--arch", "gfx1250").returncode == 1


WAIT = "__builtin_amdgcn_s_waitcnt"


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        (f"constexpr int A=0xc07f; constexpr int B=A; void f(){{constexpr int A=0xf70; {WAIT}(B);}}", 0xC07F),
        (f"constexpr unsigned short A = 1, B = 0xc07f;\n{WAIT}(B);", 0xC07F),
        (f"#ifdef X\nconstexpr int N=0xc07f;\n#else\nconstexpr int N=0xf70;\n#endif\n{WAIT}(N);", None),
        (f"constexpr int N = 0;\n#define W(N) {WAIT}(N)", None),
        (f"constexpr int N = 0;\ntemplate <Kind N> void f() {{ {WAIT}(N); }}", None),
        (f"{WAIT}(~0x0f00u);", 0xF0FF),
        (f"#if defined(__gfx90a__)\n{WAIT}(1);\n#elifdef __gfx942__\n{WAIT}(0);\n#endif", 0),
        ('asm volatile("s_barrier\\n" MORE "s_waitcnt 0xc07f\\r\\n");', 0xC07F),
        ('asm volatile inline(R"x(s_waitcnt 0xc07f)x");', 0xC07F),
        ('asm volatile("s_waitcnt vmcnt(0) " MORE);', None),
        ("N = 0xc07f\nif z: N = 0xf70\nrocdl.s_waitcnt(N)", None),
        ("def a():\n    n = 0\ndef b(x=(1, 2), n=3):\n    rocdl.s_waitcnt(n)", None),
        ("rocdl.sched_group_barrier(size=1, mask=8, group_id=0)", 8),
        ('llvm.inline_asm(None, [], """s_waitcnt 0xc07f""", "")', 0xC07F),
        (".if 1\n.set N, 0xc07f\n.else\n.set N, 0xf70\n.endif\ns_waitcnt N", 0xC07F),
        (".if elsewhere\n.set N, 0xc07f\n.else\n.set N, 0xf70\n.endif\ns_waitcnt N", None),
        ("#include <macros.h>\ns_waitcnt 0xc07f", 0xC07F),
        *((text, 0xC07F) for text in (">>> rocdl.s_waitcnt(0xc07f)", "`s_waitcnt 0xc07f`", "+  s_waitcnt 0xc07f")),
        *((text, 0xC07F) for text in ("1618: 7f c0 8c bf  s_waitcnt lgkmcnt(0)", "7E000280 BF8CC07F")),
        ('"rocdl.s.waitcnt"() <{bitfield = 49279 : i32}> : () -> ()', 0xC07F),
        ("s3: 00027000 s2: 00000000 s1: 00000000 s0: 00000010", 0x27000 << 96 | 16),
        ("s0  0x10  16\ns1  0x0  0\ns2  0x0  0\ns3  0x27000  159744", 0x27000 << 96 | 16),
        ("0x10 0x0 16777216 0x00027000", 0x27000 << 96 | 16777216 << 64 | 16),
    ],
)
def test_less_usual_spellings(text, bits):
    assert [use.value for use in fv.scan(text, "gfx942")] == [bits]


@pytest.mark.parametrize(
    ("text", "arch", "expected"),
    [
        ("int4 srd = {lo, hi, n, 0x00020000};", "gfx1100", ["bounds-check"]),
        ("int32x4_t d = {0x1000, 0, 4096, 0x31014000};", "gfx1250", ["foreign-descriptor"]),
        (".set W, 0x20000\ns_mov_b32 s3, W\nbuffer_load_b32 v0, v1, s[0:3], 0 offen", "gfx1100", ["bounds-check"]),
        ("s_mov_b32 s3, 0x31014000\nbuffer_load_b32 v0, v1, s[0:3], null offen", "gfx1250", ["foreign-descriptor"]),
        ("s_mov_b32 s3, 0x11014000\nbuffer_load_b32 v0, v1, s[0:3], 0 idxen", "gfx1100", []),
        ("__builtin_amdgcn_tensor_load_to_lds(a, b, c, d, 0);", "gfx942", ["not-on-target"]),
        ("float resource_weights[4] = {1, 2, 3, 4};", "gfx942", []),
        (f'printf("{WAIT}(0xc07f)");', "gfx1100", []),
        ('import x\nraise E("use rocdl.s_waitcnt(16)")', "gfx942", []),
        (f'if (__builtin_amdgcn_processor_is("gfx942")) {WAIT}(0xc07f);', "gfx1100", []),
        ("import x\nif search:\n    rocdl.s_waitcnt(0xC07F)", "gfx1100", ["foreign-constant"]),
        (
            "import x\nif arch == 'gfx1100':\n    rocdl.s_waitcnt(0xC07F)\nelse:\n    rocdl.s_waitcnt(16)",
            "gfx1100",
            ["foreign-constant"],
        ),
    ],
)
def test_faults_in_context(text, arch, expected):
    assert kinds(fv.scan(text, arch), "error", "warning") == expected


def test_a_string_that_names_a_source_file_is_that_file(tmp_path):
    (tmp_path / "k.ll").write_text("call void @llvm.amdgcn.s.waitcnt(i32 49279)")
    assert fv.scan(str(tmp_path / "k.ll"), "gfx942")[0].value == 0xC07F


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("s_mov_b32 m0, 0x40003\ns_barrier_init m0", [{"id": 3, "member_count": 4}]),
        ("s_mov_b32 m0, 5\ncluster_load_b32 v1, v0, s[0:1]", [{"workgroup_mask": 5, "early_timeout": 0}]),
        ("s_mov_b32 m0, 5\ns_add_co_i32 m0, m0, 1\ns_barrier_init m0", []),
        ("s_mov_b32 m0, 5\nloop:\ns_barrier_init m0", []),
        ("x = __builtin_amdgcn_cluster_load_b32(p, 0, 0x10003);", [{"workgroup_mask": 3, "early_timeout": 1}]),
        ("x = __builtin_amdgcn_cluster_load_b32(p, 0, mask);", []),
        ("rocdl.cluster_load_async_to_lds(g, s, 16, mask=6)", [{"workgroup_mask": 6, "early_timeout": 0}]),
        (
            "%x = call i32 @llvm.amdgcn.cluster.load.b32.i32(ptr addrspace(1) %p, i32 0, i32 9)",
            [{"workgroup_mask": 9, "early_timeout": 0}],
        ),
    ],
)
def test_m0_is_read_where_it_is_certain(source, expected):
    assert [use.value.fields for use in fv.scan(source, "gfx1250")] == expected


def test_a_list_of_words_is_the_descriptor_that_its_name_says():
    source = """uint32_t sampler_srd[4] = {0x92, 0xfff000, 0x500000, 0};
    int samplers[4] = {0, 1, 2, 3};
    uint32_t image_desc[8] = {1, 0, 0, 0x90000fac, 0, 0, 0, 0};"""
    sampler, image = fv.scan(source, "gfx1100", language="hip")
    assert (sampler.value["clamp_z"], image.value.says("type")) == (2, "2D")


@pytest.mark.parametrize("head", ["#ifndef N\n#define N 0xc07f\n#endif", 'constexpr int N = 0xc07f;\n#include "a.h"'])
def test_a_default_is_named_and_not_relied_on(head):
    source = f"{head}\nconstexpr int WAIT = N;\nvoid f() {{ __builtin_amdgcn_s_waitcnt(WAIT); }}"
    (use,) = fv.scan(source, "gfx942")
    assert use.value is None and "holds, it is 0xc07f" in use.findings[0].message
    assert fv.port_source(source, "gfx942", "gfx1100").text == source


def test_a_size_that_only_the_new_gpu_cuts_is_named():
    ported = fv.port_source("r = rocdl.make_buffer_tensor(t, num_records_bytes=6 << 30)", "gfx1250", "gfx942")
    assert "cut" in ported.left[0].message
