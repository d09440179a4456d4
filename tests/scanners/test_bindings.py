"""Bindings, strings and symbols that are written out by hand, each with the value that its language gives it."""

import re

import pytest
from oracles import calls_made, kinds, llvm_mc

import flyviz as fv

WAIT = "__builtin_amdgcn_s_waitcnt"
ENCODE = "def enc(vm=63, *, lgkm=15):\n    'Doc'\n    hi = vm >> 4\n    return vm & 15 | 112 | lgkm << 8 | hi << 14\n"


def values(text, language):
    uses = fv.scan(text, "gfx942", language=language)
    lines = text.replace("\r\n", "\n").split("\n")
    for use in uses:
        assert "\n".join(lines[use.line - 1 :])[use.column - 1 :].startswith(use.text)
        assert use.value is not None or kinds(use) == ["not-constant"]
    return [use.value for use in uses]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = 0xfc07\nB = A = 0xc07f\nrocdl.s_waitcnt(A)", [0xC07F]),
        ("def f():\n    N = 1\ndef g():\n    rocdl.s_waitcnt(N)", [None]),
        ("f(\n    N=1\n)\nrocdl.s_waitcnt(N)", [None]),
        ("def f():\n    rocdl.s_waitcnt(N)\nN = 5", [5]),
        ("N = 1\nglobals()['N'] = 2\nrocdl.s_waitcnt(N)", [None]),
        ("N = [1]\nN[0] = 2\nrocdl.s_waitcnt(N[0])", [None]),
        ("rocdl.s_waitcnt(fx.Int32(5))\nrocdl.s_waitcnt(fx.Int8(100) * 2)", [5, None]),
        (ENCODE + "rocdl.s_waitcnt(enc(lgkm=0))\nrocdl.s_waitcnt(enc(0))", [0xC07F, 0xF70]),
        (ENCODE + "def f(enc):\n    rocdl.s_waitcnt(enc())", [None]),
        ("@twice\n" + ENCODE + "rocdl.s_waitcnt(enc())", [None]),
        ("N = 1\ndef f(n=N):\n    return n\nN = 2\nrocdl.s_waitcnt(f())", [1]),
        ("N = 1\ndef f():\n    return N\nN = 2\nrocdl.s_waitcnt(f())", [None]),
        ("def f():\n    return 1\n    yield\nrocdl.s_waitcnt(f())", [None]),
        ("def f(n):\n    return f(n) + f(n)\nrocdl.s_waitcnt(f(1))", [None]),
        ("def min(a, b):\n    return b\nrocdl.s_waitcnt(min(1, 2))\nrocdl.s_waitcnt(max(1, 3))", [2, 3]),
        ("def s_waitcnt(vm):\n    pass\ns_waitcnt(3)", [None]),
        ("rocdl.s_waitcnt(**counts)\nrocdl.s_waitcnt(*bits)", [None, None]),
        ("N = None\nrocdl.s_waitcnt(vmcnt=N, lgkmcnt=0)", [0xC07F]),
        ("rocdl.update_dpp(t, 1, 2, 0x111, 15, 15, bound_ctrl=True)", [0x111]),
        ("        N = 1\n    rocdl.s_waitcnt(N)", [None]),
        ("    N = 5\n    foo(a,\n    rocdl.s_waitcnt(N)", [5]),
        ("é = 1; rocdl.s_waitcnt(<é>)\nrocdl.s_waitcnt(0x)", [None, None]),
        ("N = 1\nclass K:\n    N = 2\n    rocdl.s_nop(N)\n    def f():\n        rocdl.s_nop(N)", [2, 1]),
        ("!pip install x\nN = 5\n%time rocdl.s_waitcnt(N)", [5]),
        ("N = 2\n\tx = 'é😀'; llvm.inline_asm(None, [], f's_nop 1\\n\\ts_waitcnt vmcnt({N})', '')", [1, 0xF72]),
        ("N = 2\r\nllvm.inline_asm(None, [], 's_waitcnt ' + 'vmcnt(%d) ' % N + 'lgkmcnt({})'.format(0), '')", [0x72]),
        (
            "A = '\\n'.join(['s_barrier', 's_waitcnt 0x{:x}'.format(0xc07f)])\nllvm.inline_asm(None, [], A, '')",
            [0xC07F],
        ),
        ("llvm.inline_asm(None, [], f's_waitcnt 0x{a}', '')", [None]),
        ("llvm.inline_asm(None, [], f's_waitcnt vmcnt(0) {more}\\ns_nop 1', '')", [None, 1]),
        ("llvm.inline_asm(None, [], f'global_load_dword $0, $1, off sc0 {more}', '')", [None]),
        ("llvm.inline_asm(None, [], 's_waitcnt ' + ' '.join(parts) + '\\ns_barrier', '')", [None]),
        ("p = []\np.append('s_waitcnt vmcnt(0)')\nllvm.inline_asm(None, [], ' '.join(p), '')", [None]),
        ("llvm.inline_asm(None, [], 's_nop 1' if x else 's_nop 2', '')", [1, 2]),
    ],
)
def test_python(text, expected):
    assert values(text, "python") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"constexpr int N = 1;\nvoid f() {{ {WAIT}(N); }}\n#define N 2", [1]),
        (f"using index_t = short;\nvoid f() {{ {WAIT}((index_t)0x10003 >> 16); }}", [0]),
        (f"typedef unsigned uint32_t;\nvoid f() {{ {WAIT}(uint32_t(0x10003) >> 16); }}", [1]),
        (f"#ifndef N\n#define N 1\n#endif\n{WAIT}(N);", [None]),
        (f"#ifndef GUARD\n#define GUARD\n#define N 1\n{WAIT}(N);\n#endif", [1]),
        (f"#define N 1\n#ifdef X\n#undef N\n#endif\n{WAIT}(N);", [None]),
        (f'#define N 1\n#include <cstdint>\n{WAIT}(N);\n#include "tuning.h"\n{WAIT}(N);', [1, None]),
        (f'#define N 1\n#pragma push_macro("N")\n#define N 2\n#pragma pop_macro("N")\n{WAIT}(N);', [None]),
        (f"#define N 1 /*\n*/ + 2\n{WAIT}(N);", [3]),
        (f"#define N 1\n// \\\n#define N 2\n{WAIT}(N);", [1]),
        (f'#define N 1\nauto s = R"(\n#define N 2\n)";\n{WAIT}(N);', [1]),
        (f"constexpr int N = 1;\n#define W {WAIT}(N)\nvoid f() {{ constexpr int N = 2; W; }}", [None]),
        (f"#define W {WAIT}(N)\n#define N 1\nW;", [1]),
        (f"constexpr int N = 1;\nstruct S : FromAHeader {{ void f() {{ {WAIT}(N); }} }};", [None]),
        (f"constexpr int N = 1;\ntemplate <class T> void S<T>::f() {{ {WAIT}(N); }}", [None]),
        (f"constexpr int N = 1;\nvoid f() {{ BOOL_SWITCH(x, N, [&] {{ {WAIT}(N); }}); }}", [None]),
        (
            f"#define OPEN namespace a {{\n#define CLOSE }}\nOPEN const int y = 0; const int N = 1; CLOSE\n{WAIT}(N);",
            [None],
        ),
        (f"const int N = 1;\n#ifdef X\nvoid f(int N) {{\n#else\nvoid f() {{\n#endif\n}}\n{WAIT}(N);", [None]),
        (f"  constexpr int N = 1;\n}}\nvoid f() {{ {WAIT}(N);", [None]),
        (f"void f() {{ constexpr int N = 1; g(1'000, '{{'); {WAIT}(N);", [1]),
        (f"constexpr auto Z = 0u;\n{WAIT}((Z - 1) >> 20);\n{WAIT}((1 ? -1 : Z) >> 20);", [0xFFF, 0xFFF]),
        (f"const int N = 1;\n#define W {{ const int N = 2; {WAIT}(N); }}", [None]),
        (f"const int N = 1;\nbool operator<(S, S) {{ int N; {WAIT}(N); }}\nbool operator>(S, S);", [None]),
        (f"const int N = 1;\ntemplate <int N, bool B = N < 3> void f() {{ {WAIT}(N); }}", [None]),
        (f"const int N = 1;\ntemplate <bool B = 2 >= 3, int N> void f() {{ {WAIT}(N); }}", [None]),
        (f"enum E {{ N = 1 }};\nvoid f() {{ enum E e{{N}}; {WAIT}(N); }}", [1]),
        (f"const int N = 1;\n__global__ __launch_bounds__(64 * N, N) void f() {{ {WAIT}(N); }}", [1]),
        (f"#define GB 4\n#if GB * 1024 * 1024 * 1024 > 0\n{WAIT}(1);\n#else\n{WAIT}(2);\n#endif", [1]),
        (
            f"enum {{ N }};\nnamespace a {{ namespace b {{ enum {{ M, N }}; }}\n"
            f"#if X\nusing namespace b;\n#endif\n{WAIT}(N); }}",
            [None],
        ),
        (f"constexpr half N = 3;\n{WAIT}(N);", [None]),
        (f"using index_t = unsigned char;\nconstexpr index_t N = 257;\n{WAIT}(N);", [1]),
        (f"enum {{ A,\n#ifdef X\nB,\n#endif\nC }};\n{WAIT}(A); {WAIT}(C);", [0, None]),
        ('#define W(more) asm("s_waitcnt vmcnt(0) " #more)', [None]),
        ('asm("s_waitcnt 0x" "c07f\\n" TAIL(1, 2) "s_nop 1");', [0xC07F, 1]),
        (f'auto source = R"(\n__global__ void k() {{ const int N = 1; {WAIT}(N); }})";', [1]),
    ],
)
def test_cpp(text, expected):
    assert values(text, "hip") == expected


SWIZZLE = "%r = rocdl.ds_swizzle %x, %c : (i32, i32) -> i32"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"func.func @a() {{\n%c = arith.constant 1 : i32\n}}\nfunc.func @b(%c: i32,\n%x: i32)\n{{\n{SWIZZLE}\n}}",
            [None],
        ),
        (f"scf.if %p {{\n%c = arith.constant 1 : i32\n}}\n%c, %d = foo.pair\n{SWIZZLE}", [None]),
        (f'%c = arith.constant 1 : i32\nscf.if %p {{\nfoo.bar {{a = "}}"}}\n}}\n{SWIZZLE}', [1]),
        (f"%c = arith.constant 1 : i32\n}}\n^bb1(%c: i32):\n{SWIZZLE}", [None]),
        (f'%c = "arith.constant"() <{{value = 7 : i32}}> : () -> i32\n{SWIZZLE}', [7]),
        ("%a_b = arith.constant 1 : i32\n%a-b = arith.constant 2 : i32\nrocdl.ds_swizzle %x, %a_b : i32", [1]),
    ],
)
def test_mlir(text, expected):
    assert values(text, "mlir") == expected


@pytest.mark.parametrize(
    ("text", "is_known"),
    [
        (".set N, 1\n.macro m\ns_sleep N\n.endm\nm", True),
        (".set N, 1\n.macro m\ns_sleep N\n.endm\n.set N, 2\nm", False),
        (".set N, 1\n.macro m\n.set N, 2\n.endm\ns_sleep N", False),
        (".macro m\n.set N, 2\n.endm\n.set N, 1\nm\ns_sleep N", False),
        (".macro m name\n.set \\name, 2\n.endm\nN = 1\nm N\ns_sleep N", False),
        (".macro m i\n.set N\\i, 2\n.endm\nN0 = 1\nm 0\ns_sleep N0", False),
        (".set N, 1\n.rept 2\ns_sleep N\n.set N, N + 1\n.endr", False),
        (".set N, 1\n.set N, 3\n.rept 2\ns_sleep N\n.endr", True),
    ],
)
def test_assembly_symbols(text, is_known):
    assembled = {int(number) for number in re.findall(r"s_sleep (\d+)", llvm_mc("gfx942", text=text).stdout)}
    (value,) = values(text, "asm")
    assert assembled and (assembled == {int(value)} if is_known else value is None)


def test_a_symbol_means_what_it_did_where_it_was_used():
    text = ".set W, 0x20000\ns_mov_b32 s3, W\n.set W, 0\nbuffer_load_dword v0, off, s[0:3], 0"
    assert values(text, "asm") == [0x20000]
    assert values('.set N, 1\n.include "more.s"\ns_sleep N', "asm") == [None]


@pytest.mark.parametrize(
    ("language", "piece"),
    [
        ("python", "A{n} = A{m} + 1\nif x:\n    B = 1\nrocdl.s_sleep(A{n})\nrocdl.s_sleep(B)\n"),
        ("python", "foo(a{n}, rocdl.s_sleep(A)\n"),
        ("python", "s = 's_nop {n}'\nllvm.inline_asm(None, [], s + t, '')\n"),
        ("hip", f"constexpr int A{{n}} = A{{m}} + 1; void f() {{{{ int B; {WAIT}(A{{n}}); {WAIT}(B); }}}}\n"),
        ("hip", f"struct S{{n}} : S{{m}} {{{{ void f() {{{{ {WAIT}(B); }}}} }}}};\nusing namespace n{{n}};\n"),
        ("hip", f"#ifdef X\n#define A {{n}} % 2\n#endif\n{WAIT}(A);\n"),
        ("asm", '.set A{n}, 1\n.include "x"\ns_sleep A{m}\n'),
    ],
)
def test_work_grows_in_step_with_the_text(language, piece):
    def work(count):
        text = "".join(piece.format(n=n, m=max(n - 1, 0)) for n in range(count))
        return calls_made(lambda: fv.scan(text, "gfx942", language=language))

    assert work(600) < 2.4 * work(300)
