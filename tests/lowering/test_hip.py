"""HIP through a real clang, with HIP's own headers and ROCm's device libraries, and without."""

import os
import re
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest
from oracles import instructions, kinds, program, run

import flyviz as fv
from flyviz import tools
from flyviz.lowering.frontends.hip import cache, flags, preamble, rocm
from flyviz.lowering.origins import Origin
from flyviz.targets import target

RUNTIME = "#include <hip/hip_runtime.h>\n"
NO_ROCM = ("-nogpuinc", "-nogpulib")
ROCM_LIBRARIES = Path("/opt/rocm-device-libs")  # where .ci/run puts conda-forge's

SOFTMAX = f"""{RUNTIME}
template <int N> __global__ __launch_bounds__(N) void softmax(const float4* in, float* out, int rows) {{
  __shared__ float sums[N];
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {{
    float4 four = in[row * blockDim.x + threadIdx.x];
    float mine = expf(four.x) + four.w;
    sums[threadIdx.x] = mine + __shfl_xor(mine, 1) + __shfl_down(mine, 2) + __shfl_up(mine, 3, 16);
    __syncthreads();
    out[row * N + threadIdx.x] = mine / sums[N - 1 - threadIdx.x];
    __syncthreads();
  }}
}}
int main() {{
  float* out;
  if (hipMalloc(&out, 1024) != hipSuccess) return 1;
  softmax<256><<<dim3(8), 256>>>(nullptr, out, 4);
  hipLaunchKernelGGL(softmax<128>, 8, 128, 0, 0, nullptr, out, 4);
}}
"""
WITH_MATH = SOFTMAX.replace("four.w", "sinf(four.w) + sqrtf(four.y) + erff(four.z)")


def kernel(body, head=RUNTIME):
    """The body starts two lines after the head's last."""
    return f"{head}__global__ void k(float* p) {{\n{body}\n}}\n"


def refusal(source, arch="gfx942", **options):
    with pytest.raises(fv.LoweringError) as caught:
        fv.lower(source, arch, language="hip", **options)
    return caught.value


def code(isa):
    return [line.partition(";")[0].strip() for line in instructions(isa)]


def functions(isa):
    """Each one's instructions. Labels are numbered through the file, whose order a precompiled header can change."""
    bodies = re.findall(r"^(\w+): +; @\1\n(.*?)^\.Lfunc_end", isa, re.S | re.M)
    return {name: code(re.sub(r"(BB|post_getpc)\d+", r"\1", body)) for name, body in bodies}


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(tools, "rocm_roots", lambda: map(Path, filter(None, [os.environ.get("ROCM_PATH")])))
        patch.delenv("ROCM_PATH", raising=False)
        yield


@pytest.fixture
def clang():
    return program("clang-22")


@pytest.fixture
def triton_hip(clang):
    """The folder in Triton's wheel that has HIP's headers, and ocml and ockl."""
    spec = find_spec("triton") or pytest.skip("triton, which has HIP's headers, is not installed")
    return Path(spec.origin).parent / "backends/amd"


@pytest.fixture
def rocm_libraries():
    folder = ROCM_LIBRARIES / "lib/amdgcn/bitcode"
    return folder if folder.is_dir() else pytest.skip(f"rocm-device-libs is not installed in {ROCM_LIBRARIES}")


def in_one_go(source, arch, hip, libraries, *options):
    """clang's driver finds the headers and chooses the libraries. It has no line tables and no precompiled header."""
    places = [f"--rocm-path={hip}", "--hip-version=7.1.0", f"--rocm-device-lib-path={libraries}"]
    options = ["-xhip", "--cuda-device-only", f"--offload-arch={arch}", "-O3", "-S", *places, *options]
    done = run("clang-22", *options, "-o-", "-", text=source)
    assert not done.returncode, done.stderr
    return done.stdout


def operations(llvm):
    return re.findall(r"^  (?:%\d+ = )?(?:tail )?(\w+)", llvm, re.M)


@pytest.mark.parametrize(
    ("arch", "options"), [("gfx942", []), ("gfx1100", ["-O1", "-ffast-math", "-mwavefrontsize64"]), ("gfx90a", ["-O0"])]
)
def test_the_isa_is_what_clang_makes_in_one_go(arch, options, triton_hip, rocm_libraries, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(ROCM_LIBRARIES))
    low = fv.lower(WITH_MATH, arch, flags=options)
    assert functions(low.isa) == functions(in_one_go(WITH_MATH, arch, triton_hip, rocm_libraries, *options))
    assert sum(map(len, functions(low.isa).values())) == len(code(low.isa)) > 200 and not low.notes
    assert re.fullmatch(r".*clang version 22[\d.]*, with HIP 7\.\d+", low.compiler)


def test_the_stages_are_those_before_and_after_the_optimiser(triton_hip, rocm_libraries, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(ROCM_LIBRARIES))
    low = fv.lower(WITH_MATH, "gfx942")
    assert list(low.stages) == ["llvm", "optimized", "isa"]
    for text, options in ((low.llvm, ["-Xclang", "-disable-llvm-passes"]), (low.optimized, [])):
        expected = in_one_go(WITH_MATH, "gfx942", triton_hip, rocm_libraries, "-emit-llvm", *options)
        assert sorted(operations(text)) == sorted(operations(expected))
    assert "alloca" in operations(low.llvm) and "alloca" not in operations(low.optimized)


def test_tritons_libraries_get_the_settings_that_rocms_have(triton_hip, rocm_libraries):
    def constants(llvm):
        return set(re.findall(r"@(__oclc_\w+) = .* constant (i\d+ \d+)", llvm))

    names = ("gfx90a", "gfx90c", "gfx950", "gfx1036", "gfx1201", "gfx10-3-generic")
    settings = {name: text for arch in names for name, text in rocm._settings(target(arch)).items()}
    for unused in ("opencl.bc", "oclc_daz_opt_on.bc", "oclc_daz_opt_off.bc"):
        del settings[unused]
    for name, text in settings.items():
        theirs = constants(run("llvm-dis-22", rocm_libraries / name, "-o", "-").stdout)
        assert theirs and theirs <= constants(text), name


def test_libraries_that_do_not_know_the_gpu_give_way_to_tritons(triton_hip, rocm_libraries, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(ROCM_LIBRARIES))
    low = fv.lower(WITH_MATH, "gfx1250")
    assert "__oclc_" in low.llvm and "__oc" not in low.isa and not low.findings


def test_the_prelude_gives_the_instructions_of_the_real_headers(triton_hip):
    def memory(low):
        return [line.split()[0] for line in code(low.isa) if re.match("ds_|global_|s_barrier", line)]

    real, ours = fv.lower(SOFTMAX, "gfx942"), fv.lower(SOFTMAX, "gfx942", flags=NO_ROCM)
    assert memory(ours) == memory(real) and "ds_bpermute_b32" in memory(real)
    assert (kinds(real), kinds(ours)) == ([], ["no-hip-headers", "no-device-library"])


def test_the_preludes_atomics_votes_and_bit_tricks_are_hips(triton_hip):
    calls = (
        *(f"atomic{name}(u, x)" for name in ("Add", "Min", "Max", "And", "Or", "Xor", "Exch", "Inc", "Dec")),
        *("atomicCAS(u, x, 7u)", "atomicAdd(p, 1.f)", "__ballot(x)", "__popc(x)", "__brev(x)", "__clz(x)"),
        *("__umulhi(x, x)", "__shfl(x, 3)", "__float_as_uint(p[x])", "warpSize", "(__threadfence(), x)"),
    )
    source = RUNTIME + "\n".join(
        f"__global__ void k{n}(unsigned* u, float* p) {{ unsigned x = threadIdx.x; u += x; u[9] = {call}; }}"
        for n, call in enumerate(calls)
    )
    real, ours = (functions(fv.lower(source, "gfx1100", flags=options).isa) for options in ((), NO_ROCM))
    assert len(real) == len(calls)
    assert [call for call, name in zip(calls, real, strict=True) if real[name] != ours[name]] == []


@pytest.mark.parametrize("options", [(), NO_ROCM])
def test_half_and_bfloat16(options, clang):
    source = f"""{RUNTIME}#include <hip/hip_fp16.h>\n#include <hip/hip_bf16.h>
    __global__ void k(half2* h, __hip_bfloat16* b, float* f) {{
      h[threadIdx.x] = __hfma2(h[threadIdx.x], h[64], h[65]);
      b[threadIdx.x] = __float2bfloat16(f[threadIdx.x] + __half2float(h[threadIdx.x + 99].y));
    }}"""
    low = fv.lower(source, "gfx950", flags=options)
    assert {"v_pk_fma_f16", "v_cvt_pk_bf16_f32"} <= {line.split()[0] for line in code(low.isa)}
    assert "hip_fp16.h" in low.notes[0].message


@pytest.mark.parametrize("options", [(), NO_ROCM])
def test_a_planted_race_is_reported_at_its_line(options, clang):
    assert not kinds(fv.lower(SOFTMAX, "gfx942", flags=options), "error")
    low = fv.lower(SOFTMAX.replace("__syncthreads();", "", 1), "gfx942", flags=options)
    lines = {low.source.split("\n")[each.line - 1] for each in low.findings if each.kind == "lds-race"}
    assert lines == {"    out[row * N + threadIdx.x] = mine / sums[N - 1 - threadIdx.x];"}
    write = next(number for number, text in enumerate(low.source.split("\n"), 1) if "sums[threadIdx.x] =" in text)
    assert any(finding.message.endswith(f"the earlier write is at line {write}.") for finding in low.findings)


def test_lines_pass_through_the_library(clang):
    low = fv.lower(SOFTMAX, "gfx942")
    assert {origin for text, origin in low.panes["isa"].lines() if "s_barrier" in text} == {Origin(9), Origin(11)}
    assert {origin for text, origin in low.panes["isa"].lines() if "ds_bpermute" in text} == {Origin(8)}
    assert not any(origin and origin.file for pane in low.panes.values() for origin in pane.origins) and not low.files


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    for name, text in {
        "sync/ops.h": 'template <int N> __device__ void wait() { asm volatile("s_waitcnt vmcnt(%0)" :: "n"(N)); }\n'
        "template <class T> __device__ T first(T pair) { return pair.x; }\n",
        "include/ops.h": "\n\ntemplate <int N> __global__ void fence(float* p) {\n  __syncthreads();\n  p[N] = 1;\n}\n",
    }.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(text)
    return {"folder": folder, "flags": ["-I", "include", "-DCOUNT=3"]}


PROJECT = f'{RUNTIME}#include "sync/ops.h"\n#include <ops.h>\n'


def test_a_kernel_in_a_header_has_that_headers_lines(project, clang):
    low = fv.lower(f"{PROJECT}auto* kept = fence<COUNT>;", "gfx942", **project)
    header = project["folder"] / "include/ops.h"
    (origin,) = (origin for text, origin in low.panes["isa"].lines() if "s_barrier" in text)
    assert origin == Origin(4, str(header)) and low.quoted(origin).endswith("__syncthreads();")
    assert set(low.files) == {str(header), str(project["folder"] / "sync/ops.h")}
    assert "offset:12" in low.isa


def test_waits_asked_for_by_templates_macros_and_inline_assembly(project, clang):
    body = """wait<COUNT>();
    __builtin_amdgcn_s_sleep(1);
    wait<2>();
    __builtin_amdgcn_s_sleep(2);
    asm volatile("s_waitcnt lgkmcnt(4)");
    float a = p[threadIdx.x];
    __builtin_amdgcn_sched_barrier(0);
    WAIT(5);
    p[threadIdx.x + 64] = a;"""
    source = kernel(body, f"{PROJECT}#define WAIT(n) __builtin_amdgcn_s_waitcnt(0xf70 | n)\n")
    waits = [each for each in fv.lower(source, "gfx942", **project).waits if each.verdict != "added"]
    assert [(each.line, each.verdict, each.asked, each.emitted) for each in waits] == [
        (6, "kept", "vmcnt(3)", "vmcnt(3)"),
        (8, "kept", "vmcnt(2)", "vmcnt(2)"),
        (10, "kept", "lgkmcnt(4)", "lgkmcnt(4)"),
        (13, "tightened", "vmcnt(5)", "vmcnt(0)"),
    ]


def test_an_error_in_a_header_has_the_line_that_led_to_it(project, clang):
    error = refusal(kernel("p[0] = 1;\np[1] = first(p[2]);", PROJECT), **project)
    assert error.line == 6 and "sync/ops.h:2" in str(error)


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (kernel("p[0] = 1;\np[1] = typo;"), 4, "undeclared identifier 'typo'"),
        (kernel("p[threadIdx.x] = typo;", head=""), 2, "undeclared identifier 'typo'"),
        (kernel('p[0] = 1;\nasm volatile("s_nop 0\\ns_wait_loadcnt 1");'), 4, "`s_wait_loadcnt 1` does not assemble"),
        (kernel("__builtin_amdgcn_s_barrier_signal(-1);"), 3, "gfx942 lacks it"),
        (kernel("__shared__ volatile float x[20000]; x[threadIdx.x] = 1;"), 2, "80000 bytes of LDS"),
        (kernel("", f'{RUNTIME}#include "absent.h"\n'), 2, "add other folders to flags with -I"),
        (f"{RUNTIME}template <int N>\n__global__ __launch_bounds__(N) void tiled() {{}}", 3, "tiled is never inst"),
        (f"{RUNTIME}__device__ int one() {{ return 1; }}", None, "no kernel"),
    ],
)
def test_errors(source, line, words, clang):
    error = refusal(source)
    assert words in str(error) and error.line == line


def test_a_missing_library_function_is_an_error(clang):
    error = refusal(kernel("p[0] = 1;\np[1] = sinf(p[2]);"), flags=NO_ROCM)
    assert "__ocml_sin_f32" in str(error) and error.line == 4


def test_warnings_and_what_was_left_out(clang):
    head = f"{RUNTIME}template <int N> __global__ void spare() {{}}\n__device__ float elsewhere();\n"
    low = fv.lower(kernel("p[0] == 1;\np[1] = elsewhere();", head), "gfx942")
    expected = {("not-instantiated", 2), ("compiler-warning", 5), ("undefined-function", 6)}
    assert {(each.kind, each.line) for each in low.notes} == expected


def test_a_snippet_may_leave_the_header_out_or_define_its_own_names(clang):
    assert "global_store_dword " in fv.lower(kernel("p[threadIdx.x] = 1;", head=""), "gfx942").isa
    own = "typedef float float4 __attribute__((ext_vector_type(4)));\n"
    assert "global_store_dwordx4" in fv.lower(kernel("*(float4*)p = 1;", own), "gfx942").isa


def test_a_gpu_that_clang_lacks(clang):
    assert "does not know gfx1172" in str(refusal(kernel(""), "gfx1172", flags=NO_ROCM))


def test_no_clang(no_llvm_tools):
    assert "apt install clang" in str(refusal(kernel("")))


def test_timeout_and_cancel_end_clang(clang, tmp_path):
    os.mkfifo(tmp_path / "never.h")
    source, cancel = kernel("", '#include "never.h"\n'), threading.Event()
    assert "limit of 0.3 seconds" in str(refusal(source, folder=tmp_path, timeout=0.3, flags=NO_ROCM))
    threading.Timer(0.2, cancel.set).start()
    with pytest.raises(fv.FlyvizError, match="cancelled"):
        fv.lower(source, "gfx942", folder=tmp_path, cancel=cancel, flags=NO_ROCM)
    with pytest.raises(OSError, match="No such device"):  # nothing has it open
        os.open(tmp_path / "never.h", os.O_WRONLY | os.O_NONBLOCK)


@pytest.mark.parametrize(
    "words",
    [
        *("-o out", "-MD", "-save-temps", "-fplugin=x.so", "-fpass-plugin=x.so", "-Xclang -load", "@more", "other.cpp"),
        *("-I @more", "-D@more", "-Wp,-MD,out", "-Wl,-x", "-B.", "--config=x", "-ftime-trace", "-fmodules", "-I-"),
        *("-include-pch x", "-include 'a\"b'", "-mllvm -info-output-file=out", "-mllvm -load=x.so", "-mllvm"),
        *("-mllvm -amdgpu-module-splitting-print-module-dotgraph=1", "--offload-arch=gfx90a"),
    ],
)
def test_flags_that_could_do_more_than_change_the_code_are_refused(words):
    assert re.search("does not pass|needs a value|out of flags", str(refusal(kernel(""), flags=words)))


def test_usual_flags_are_taken():
    line = "-D A=1 -Iinc -std=c++20 -O2 -c -Wall -munsafe-fp-atomics -mllvm -amdgpu-early-inline-all=true -include a.h"
    taken = flags.checked(line.split())
    assert " ".join(taken.options) == "-DA=1 -Iinc -std=c++20 -Wall -munsafe-fp-atomics -mllvm " + line.split()[-3]
    assert (taken.opt_level, taken.includes, taken.folders) == ("2", ("a.h",), ["inc"])


@pytest.mark.parametrize(
    ("source", "includes"),
    [
        ("// a\n#include <a>\n#define N 1\nint x;\n#include <b>", "\n#include <a>"),
        ("#ifdef A\n#include <a>\n#endif\nint x;", "#ifdef A\n#include <a>\n#endif"),
        ("#ifndef GUARD\n#include <a>\nint x;\n#endif", ""),
        (
            "/*\n#include <a> */ #define A \\\n 1\n#include <b> /* c\n */\n",
            "\n#define A \\\n 1\n#include <b> /* c\n */",
        ),
        ("// a \\\n#include <a>\nint x;", ""),
    ],
)
def test_only_whole_leading_includes_are_precompiled(source, includes):
    first, rest = preamble.split(source)
    assert first == includes and rest.count("\n") == source.count("\n") and source.endswith(rest.lstrip("\n"))


def test_the_precompiled_header_is_kept_until_what_it_read_changes(clang, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "far").mkdir()
    header = tmp_path / "far/size.h"

    def slept(edit=0):
        source = kernel(f"__builtin_amdgcn_s_sleep(SIZE + {edit});", '#include "size.h"\n')
        isa = fv.lower(source, "gfx942", folder=tmp_path, flags=[*NO_ROCM, "-Ifar"]).isa
        return int(re.search(r"s_sleep (\d+)", isa)[1])

    header.write_text("enum { SIZE = 1 };")
    assert slept() == 1
    (built,) = cache.folder().glob("*.pch")
    first = built.stat().st_ino
    assert slept(edit=1) == 2 and built.stat().st_ino == first

    before = header.stat()
    header.write_text("enum { SIZE = 3 };")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))  # clang's own check passes this
    assert slept() == 3
    (tmp_path / "size.h").write_text("enum { SIZE = 4 };")
    assert slept() == 4
    built.write_bytes(b"damaged")
    assert slept() == 4


def test_the_cache_is_private_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    folder = cache.folder()
    for age in range(4):
        (folder / f"{age}.pch").write_bytes(bytes(10))
        os.utime(folder / f"{age}.pch", (0, 100 - age))
    cache.trim()
    assert sorted(path.name for path in folder.iterdir()) == ["0.pch", "1.pch"]
    assert folder.is_relative_to(tmp_path) and folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert not cache.folder().is_relative_to(tmp_path)
