"""Patches, judged by git, and the patched files by the compilers and the waits that they emit."""

import ast
import json
import random
import re
import subprocess

import pytest
from oracles import NINE, flyviz, llvm_mc, needs_flydsl, program, run

import flyviz as fv

TO_GFX1250 = ("--arch", "gfx942", "--to", "gfx1250")
VMCNT_0 = {"loadcnt": 0, "storecnt": 0, "asynccnt": 0}


def git(*arguments, cwd, patch=None):
    done = subprocess.run([program("git"), *arguments], cwd=cwd, input=patch, capture_output=True)
    assert not done.returncode, done.stderr


def patch_of(ported):
    return ported.diff.encode(errors="surrogateescape")


def waits(isa):
    """Those of gfx1250, in order."""
    return [(name, int(count, 0)) for name, count in re.findall(r"s_wait_([a-z]+cnt) (\w+)", isa) if name != "xcnt"]


def clang(arch, text):
    options = ("-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}", "-nogpulib", "-O2", "-S", "-xc++", "-Werror")
    done = run("clang-22", *options, "-o-", "-", text=text)
    assert not done.returncode, done.stderr + text
    return done.stdout


def test_git_takes_the_patch_of_any_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance, expected, patch = random.Random(16), {}, b""
    wait = (b"s_waitcnt lgkmcnt(3)", b"s_wait_dscnt 3%ss_wait_kmcnt 0")
    for number in range(60):
        ending = chance.choice([b"\n", b"\r\n"])
        others = [b"", b"; caf\xe9 \xff", "; naïve \u2028 \x0c".encode(), b"--- ; x", b"v_mov_b32 v0, 0"]
        lines = [wait if chance.random() < 0.2 else (chance.choice(others),) * 2 for _ in range(chance.randint(1, 30))]
        lines.insert(chance.randint(0, len(lines)), wait)
        start, end = chance.choice([b"", b"\xef\xbb\xbf"]), chance.choice([b"", ending])
        path = tmp_path / chance.choice([f"k{number}.s", f"a b {number}.s", f'é"{number}\t.s'])
        path.write_bytes(start + ending.join(old for old, _ in lines) + end)
        expected[path] = start + ending.join(new.replace(b"%s", ending) for _, new in lines) + end
        patch += patch_of(fv.port_source(path, "gfx942", "gfx1250"))
    git("apply", cwd=tmp_path, patch=patch)
    assert {path: path.read_bytes() for path in expected} == expected


@pytest.mark.parametrize(
    ("folder", "given"), [("", ["{}/src/a b.s"]), ("", ["./src", "src/a b.s"]), ("src", ["."]), ("doc", ["../link"])]
)
def test_the_command_prints_only_a_patch(tmp_path, folder, given):
    for name in ("src", "doc"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to("src")
    (tmp_path / "src/a b.s").write_text("s_barrier\n")
    git("init", cwd=tmp_path)
    done = flyviz("scan", *(path.format(tmp_path) for path in given), *TO_GFX1250, "--diff", cwd=tmp_path / folder)
    assert done.returncode == 0 and done.stdout.startswith("diff --git a/src/a b.s b/src/a b.s\n")
    assert ("Run `git apply` in" in done.stderr) == (folder == "doc")
    git("apply", cwd=tmp_path / folder.replace("doc", ""), patch=done.stdout.encode())
    assert (tmp_path / "src/a b.s").read_text() == "s_barrier_signal -1\ns_barrier_wait -1\n"


def test_what_is_left_is_named_and_fails(tmp_path):
    path = tmp_path / "k.hip"
    path.write_text("__builtin_amdgcn_s_waitcnt(N);\n__builtin_amdgcn_s_waitcnt(0);\n__builtin_amdgcn_s_memtime();\n")
    done = flyviz("scan", path, *TO_GFX1250, "--diff", "--quiet")
    assert done.returncode == 1 and "s_wait_dscnt" in done.stdout
    assert re.findall(r":(\d):1: warning.*\[(.*)\]", done.stderr) == [("1", "port-unknown"), ("3", "port-lacking")]
    assert len(re.findall("warning", flyviz("scan", path, *TO_GFX1250, "--quiet").stdout)) == 3
    records = json.loads(flyviz("scan", path, *TO_GFX1250, "--json").stdout)
    assert [record["change"]["kind"] for record in records] == ["port-unknown", "port", "port-lacking"]
    accepted = fv.port_source("s_memtime s[0:1] ; flyviz: accept port-lacking", "gfx942", "gfx1250")
    assert accepted.complete and len(accepted.accepted) == 1


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_pipe_is_read_once(path):
    assert "s_barrier_signal" in flyviz("scan", path, *TO_GFX1250, text="s_barrier").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["k.s", "--diff"], "needs --to"),
        (["-", "--diff", *TO_GFX1250], "no name"),
        ([".", "--compile", *TO_GFX1250], "one file"),
    ],
)
def test_refusals(options, cause):
    done = flyviz("scan", *options, text="")
    assert done.returncode == 2 and cause in done.stderr


C_FORMS = {
    "braceless": "if (c) __builtin_amdgcn_s_waitcnt(0x0f70); else *p = 1;",
    "shared": "constexpr int W = 0x0f70; *p = W; __builtin_amdgcn_s_waitcnt(W);",
    "macro": "\n#define WAIT(x) \\\n  if (x) \\\n    __builtin_amdgcn_s_waitcnt( \\\n 0x0f70)\nWAIT(c);",
    "in_expression": "\n#define W2() __builtin_amdgcn_s_waitcnt(0x0f70)\n*p = (W2(), 2);",
    "ternary": "c ? (void)0 : __builtin_amdgcn_s_waitcnt(0x0f70);",
    "returned": "return __builtin_amdgcn_s_waitcnt(/* all */ 0x0f70);",
    "cast": "(void) __builtin_amdgcn_s_waitcnt(0x0f70);",
    "qualified": "::__builtin_amdgcn_s_waitcnt(0x0f70);",
    "named_text": '\n#define DRAIN "s_waitcnt vmcnt(0)\\n"\nasm volatile(DRAIN "s_barrier");',
    "pieces": 'asm volatile("s_nop 0\\n\\t" /* x */\n "s_waitcnt " "vmcnt(4)" "\\n s_barrier" ::: "memory");',
    "raw": 'asm volatile(R"(\n  s_waitcnt vmcnt(0) ; s_barrier\n  s_barrier)");',
    "operand": 'asm volatile("s_waitcnt vmcnt(%0)" :: "n"(sizeof(*p)));',
    "stringified": '\n#define W3(n) asm volatile("s_waitcnt vmcnt(" #n ")")\nW3(2);',
}
C_FILE = "\n".join(f'extern "C" void {name}(int c, int *p) {{ {body} }}' for name, body in C_FORMS.items())


def test_c_compiles_and_waits_no_less():
    ported = fv.port_source(C_FILE, "gfx942", "gfx1250", language="hip")
    assert ported.complete and "constexpr int W = 0x0f70;" in ported.text
    isa = clang("gfx1250", ported.text)
    for name in C_FORMS:
        body = isa.partition(f"\n{name}:")[2].partition(".Lfunc_end")[0]
        assert dict(waits("".join(re.findall("ASMSTART(.*?)ASMEND", body, re.S)))) == VMCNT_0, name
    for arch in ("gfx1030", "gfx1100", "gfx1201"):
        assert re.search("vscnt|storecnt", clang(arch, fv.port_source(C_FILE, "gfx942", arch, language="hip").text))


def test_a_count_that_is_not_known_is_carried_over():
    source = """template <int N> void wait() { asm volatile("s_waitcnt lgkmcnt(%0)" :: "n"(N)); }
    #define WAIT(n) asm volatile("s_waitcnt lgkmcnt(" #n ")")
    void f() { wait<3>(); wait<5>(); WAIT(7); }"""
    isa = clang("gfx1250", fv.port_source(source, "gfx942", "gfx1250").text)
    assert [count for name, count in waits(isa) if name == "dscnt"] == [3, 5, 7]
    assert not fv.port_source(source, "gfx942", "gfx1100").changes
    assert fv.port_source("s_waitcnt lgkmcnt(N)", "gfx1100", "gfx942").left  # where the counter is narrower


def test_several_operands_on_a_line():
    load = "__builtin_amdgcn_raw_buffer_load_b32(r, 0, 0, /* sc1 */ DEVICE)"
    source = f"#define DEVICE 17\nint f(__amdgpu_buffer_rsrc_t r) {{ return {load} * {load.replace('0, 0', '4, 0')}; }}"
    assert clang("gfx1201", fv.port_source(source, "gfx942", "gfx1201").text).count("scope:SCOPE_SYS") == 2


def test_code_for_one_gpu_is_not_patched():
    branch = "#if defined(__gfx942__)\n__builtin_amdgcn_s_waitcnt(0);\n{}#endif\n"
    assert not fv.port_source(branch.format("#else\nother();\n"), "gfx942", "gfx1250").changes
    ported = fv.port_source(branch.format("") + "f();\n" + branch.format("#else\nother();\n"), "gfx942", "gfx1250")
    assert [change.line for change in ported.left] == [2] and not ported.diff
    ported = fv.port_source("if arch == 'gfx942':\n    rocdl.s_waitcnt(0)\n", "gfx942", "gfx1250")
    assert ported.left and not ported.diff


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("hip", 'ASM("s_waitcnt vmcnt(1)");'),
        ("hip", 'asm volatile("s_waitcnt vmcnt(0)" MORE);'),
        ("hip", "__builtin_amdgcn_make_buffer_rsrc(p, 16, n, 0x27000);"),
        ("flydsl", "wait = rocdl.s_waitcnt"),
        ("flydsl", "from flydsl.expr import rocdl as r\nwait = r.s_waitcnt"),
        ("flydsl", "llvm.inline_asm(None, [], f'v_mfma_f32_{shape} $0', '')"),
        ("flydsl", "llvm.inline_asm(None, [], 's_waitcnt vmcnt(%d)' % n, '')"),
        ("flydsl", "llvm.inline_asm(None, [], r's_waitcnt vmcnt(0)', '')"),
        ("asm", "buffer_load_dword v1, v0, s[0:3], s4 offen sc0 offset:4 sc1"),
    ],
)
@pytest.mark.parametrize("there", ["gfx1100", "gfx1250"])
def test_what_cannot_be_patched_safely_is_named(language, source, there):
    ported = fv.port_source(source, "gfx942", there, language=language)
    assert len(ported.left) == 1 and not ported.diff


def test_a_size_that_the_new_gpu_would_cut_is_named():
    ported = fv.port_source("__builtin_amdgcn_make_buffer_rsrc(p, 0, 6ull << 30, 0);", "gfx1250", "gfx950")
    assert ported.left and not ported.diff


ASSEMBLY = """.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.set N, 2
.macro wait n
  s_waitcnt lgkmcnt(\\n)
.endm
top: s_waitcnt vmcnt(0) & lgkmcnt(N) ; s_barrier
  wait 5
  s_waitcnt 0xc07f
  s_barrier
  global_load_dword v1, v0, s[0:1] offset:4 sc0 sc1
  buffer_store_dword v1, v0, s[0:3], 0 offen nt
  global_atomic_add v0, v1, s[0:1]
  ds_read_b32 v1, v0
"""


@pytest.mark.parametrize("there", NINE)
def test_assembly_assembles(there):
    ported = fv.port_source(ASSEMBLY, None, there)
    done = llvm_mc(there, text=ported.text)
    assert ported.complete and not done.returncode, done.stderr
    if there == "gfx1250":
        assert [count for name, count in waits(done.stdout) if name == "dscnt"] == [2, 5, 0]
        assert re.search("global_atomic.*scope:SCOPE_DEV", done.stdout)


@pytest.mark.parametrize(
    ("source", "ported"),
    [
        ('asm volatile("s_waitcnt vmcnt(1)");', 'asm volatile("s_waitcnt vmcnt(0)");'),
        ('asm volatile("s_waitcnt lgkmcnt(%0)" :: "n"(N));', 'asm volatile("s_waitcnt lgkmcnt(0)" :: "n"(N));'),
        ("__builtin_amdgcn_s_waitcnt(0x07f7);", "__builtin_amdgcn_s_waitcnt(0xf70);"),
        ('.include "loads.s"\ns_waitcnt 0x07f7', '.include "loads.s"\ns_waitcnt vmcnt(0)'),
    ],
)
def test_code_that_may_hide_a_flat_access_drains_on_gfx9(source, ported):
    assert fv.port_source(source, "gfx1100", "gfx942").text == ported


@pytest.mark.parametrize("line_break", [r"\012", r"\x0a ", r"\12\t"])
def test_a_line_break_in_any_spelling_keeps_the_next_instruction(line_break):
    source = f'void f() {{ asm volatile("s_waitcnt lgkmcnt(0){line_break}s_barrier"); }}'
    isa = clang("gfx1250", fv.port_source(source, "gfx942", "gfx1250").text)
    assert "s_wait_dscnt" in isa and "s_barrier_wait" in isa


def test_a_patch_does_not_call_a_module_that_a_parameter_hides():
    source = "from flydsl._mlir.dialects import llvm\ndef f(llvm):\n    rocdl.s_waitcnt(0xC07F)\n"
    assert " llvm.inline_asm" not in (text := fv.port_source(source, "gfx942", "gfx1250").text)
    assert "s_wait_kmcnt" in text


def test_only_a_store_that_may_be_atomic_gains_a_scope():
    wide = "global_store_dwordx4 v0, v[4:7], s[0:1]\n"
    ported = fv.port_source(f"{wide}global_store_dword v0, v1, s[0:1]", "gfx90a", "gfx942")
    assert ported.text == f"{wide}global_store_dword v0, v1, s[0:1] sc0 sc1"
    call = "__builtin_amdgcn_raw_buffer_store_b32(x, r, 0, 0, 2);"
    assert not fv.port_source(call, "gfx90a", "gfx942").changes
    assert fv.port(fv.scan(call, "gfx90a")[0], "gfx942").values[0].bits == 2


def test_flat_instructions_drain_on_gfx9():
    source = "global_load_dword v0, v1, s[0:1]\n{}\ns_waitcnt vmcnt(1)"
    assert not fv.port_source(source.format("global_load_dword v2, v1, s[0:1]"), "gfx1100", "gfx942").changes
    assert fv.port_source(source.format("flat_load_dword v2, v[4:5]"), "gfx1100", "gfx942").text.endswith("vmcnt(0)")


LLVM = """define amdgpu_kernel void @k(ptr addrspace(8) %r) #0 {
  tail call void @llvm.amdgcn.s.waitcnt(i32 3952) #1
  call void asm sideeffect "s_waitcnt lgkmcnt($0)\\0As_barrier", "n"(i32 3)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %r, i32 0, i32 0, i32 17)
  ret void
}
attributes #0 = { "target-cpu"="gfx942" }
attributes #1 = { nounwind }
"""


def test_llvm_ir_compiles():
    ported = fv.port_source(LLVM, "gfx942", "gfx1250")
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", text=ported.text)
    assert ported.complete and not done.returncode, done.stderr
    assert {*VMCNT_0.items(), ("dscnt", 3)} <= set(waits(done.stdout)) and "SCOPE_SYS" in done.stdout


@needs_flydsl
@pytest.mark.parametrize("wait", ["rocdl.s.waitcnt 3952", "amdgpu.memory_counter_wait load(0)"])
def test_mlir_lowers(wait):
    assert dict(waits(fv.lower(fv.port_source(wait, "gfx942", "gfx1250").text, "gfx1250").isa)) == VMCNT_0


FLYDSL = '''"""s_waitcnt vmcnt(0) in a docstring."""
import flydsl.compiler as flyc
import flydsl.expr as fx
from flydsl.expr import rocdl
{}
@flyc.kernel
def k():
    {}
@flyc.jit
def go():
    k().launch(grid=(1, 1, 1), block=(64, 1, 1))
'''
IMPORT = "from flydsl._mlir.dialects import llvm\n"
ASM = 'llvm.inline_asm(None, [], {}, "", has_side_effects=True)'


@needs_flydsl
@pytest.mark.parametrize(
    ("helper", "body", "count"),
    [
        ("", "é = 'é'; fx.rocdl.s_waitcnt(0xC37F); rocdl.s_waitcnt(lgkmcnt=3)", 3),
        ("wait = lambda: rocdl.s_waitcnt(0xC37F)", "wait()", 3),
        ("def wait(c):\n    if c: rocdl.s_waitcnt(\n0xC37F)", "wait(False)", None),
        (IMPORT + "def wait(n):\n    text = f's_waitcnt lgkmcnt({n + 1})'\n    " + ASM.format("text"), "wait(4)", 5),
    ],
)
def test_flydsl_lowers(helper, body, count):
    ported = fv.port_source(FLYDSL.format(helper, body), "gfx942", "gfx1250")
    assert ported.complete and "s_waitcnt vmcnt(0) in a docstring" in ported.text
    expected = {"dscnt": count, "kmcnt": 0} if count else {}
    assert dict(waits(fv.lower(ported.text, "gfx1250").isa)) == expected


def test_named_counters_need_no_value_where_all_drain():
    source = "def wait(n):\n    rocdl.s_waitcnt(vmcnt=n)\n    rocdl.s_waitcnt(lgkmcnt=n)\n"
    ported = fv.port_source(source, "gfx942", "gfx1250")
    assert "s_wait_asynccnt(0)" in ported.text and [change.line for change in ported.left] == [3]
    assert [change.line for change in fv.port_source(source, "gfx942", "gfx1100").changes] == [2]
    ast.parse(ported.text)


COMPUTED = "def wait(n):\n    rocdl.s_waitcnt(0xC07F | n << 8)"
BUILT = (
    IMPORT
    + "def wait(n):\n    parts = ['s_waitcnt ' + ' '.join([f'lgkmcnt({n})'])]\n    parts.append('s_barrier')\n    "
)
BUILT += ASM.format("'\\n'.join(parts)")


@needs_flydsl
@pytest.mark.parametrize("helper", [COMPUTED, BUILT])
def test_the_compiler_gives_a_computed_value(helper):
    source = FLYDSL.format(helper, "wait(2 + 2)")
    assert not fv.port_source(source, "gfx942", "gfx1250").complete
    ported = fv.port_source(source, "gfx942", "gfx1250", compile=True)
    assert ported.complete and dict(waits(fv.lower(ported.text, "gfx1250").isa)) == {"dscnt": 4, "kmcnt": 0}
    ported = fv.port_source(FLYDSL.format(helper, "wait(4); wait(6)"), "gfx942", "gfx1250", compile=True)
    (change,) = ported.changes
    assert not ported.diff and "s_wait_dscnt 4" in change.message and "s_wait_dscnt 6" in change.message


TEMPLATE = """template <int N> __attribute__((device)) void wait() {
  __builtin_amdgcn_s_waitcnt(0xc07f | N << 8);
}
__attribute__((global)) void k() { wait<FIRST>(); wait<SECOND>(); }
"""


def test_template_instances(tmp_path):
    program("clang-22")
    path = tmp_path / "k.hip"
    path.write_text(TEMPLATE)
    done = flyviz("scan", path, *TO_GFX1250, "--compile", "--flags=-DFIRST=3 -DSECOND=3", "--diff")
    assert done.returncode == 0 and "s_wait_dscnt 3" in done.stdout, done.stderr
    ported = fv.port_source(path, "gfx942", "gfx1250", compile=True, flags="-DFIRST=3 -DSECOND=5")
    assert not ported.diff and "several values" in ported.left[0].message


def test_nothing_is_run_without_compile(tmp_path):
    fv.port_source(f"open({str(tmp_path / 'ran')!r}, 'w')\nrocdl.s_waitcnt(f())", "gfx942", "gfx1250")
    assert not list(tmp_path.iterdir())


def test_the_views_keep_text_as_text():
    ported = fv.port_source(
        '__builtin_amdgcn_s_memtime("<script>");\n__builtin_amdgcn_s_waitcnt(0);', "gfx942", "gfx1250"
    )
    assert "<script>" not in ported._repr_html_() and "To do by hand" in ported._repr_html_()
    assert "1 change in the patch, 1 left" in repr(ported)
