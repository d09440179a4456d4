"""Triton scripts. The judge is Triton itself in a fresh process, with each launch's specialisation written by hand."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from oracles import instructions, kinds, needs_triton

import flyviz as fv
from flyviz.lowering.frontends.table import FRONT_ENDS, front_end_of
from flyviz.lowering.frontends.triton import is_supported
from flyviz.targets import TARGETS

pytestmark = needs_triton

KERNEL = """\
import triton
import triton.language as tl

@triton.jit
def twice(x):
    return x * x + x

@triton.jit
def total(src, dst, n, step, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        x = tl.load(src + (start + at) * step, mask=start + at < n)
        sums += twice(x)
    tl.store(dst, tl.sum(sums))
"""
TENSORS = "import torch\nx = torch.empty(4096, device='cuda')\n"
LAUNCH = "total[(1,)](x, x, 4096, 1, BLOCK=1024)\n"
SCRIPT = KERNEL + TENSORS + LAUNCH
TUNED = KERNEL.replace(
    "@triton.jit\ndef total(src, dst, n, step, BLOCK: tl.constexpr):",
    """@triton.autotune([triton.Config({"BLOCK": size}, num_warps=2) for size in SIZES], ["n"], reset_to_zero=["dst"])
@triton.heuristics({"EVEN": lambda given: given["n"] % given["BLOCK"] == 0})
@triton.jit
def total(src, dst, n, step, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert(BLOCK != 32, "not 32")""",
)

ALIGNED, SMALL = ["tt.divisibility", 16], ["tt.pointer_range", 32]
USUAL = {"src": ["*fp32", ALIGNED, SMALL], "dst": ["*fp32", ALIGNED, SMALL], "n": ["i32", ALIGNED], "step": 1}
# Each launch, and what Triton's manual says that it is specialised on. A bare number is a constant.
LAUNCHES = {
    "x, x, 4096, 1": {},
    "x, x, 4095, 3": {"n": ["i32"], "step": ["i32"]},
    "x[1:], x, 4096, 1": {"src": ["*fp32", SMALL]},
    "x.half(), x, 1 << 32, 1": {"src": ["*fp16", ALIGNED, SMALL], "n": ["i64", ALIGNED]},
    "torch.empty(1 << 30)[:64], x, 4096, 1": {"src": ["*fp32", ALIGNED]},
}
JUDGE = """
import json, sys
from triton.backends.compiler import GPUTarget

def compiled(arch, given):
    given = {**given, "BLOCK": 1024}
    constants = {name: value for name, value in given.items() if isinstance(value, int)}
    types = {name: "constexpr" if name in constants else value[0] for name, value in given.items()}
    hints = {(n,): value[1:] for n, (name, value) in enumerate(given.items()) if name not in constants}
    target = GPUTarget("hip", arch, 64 if arch[3] == "9" else 32)
    try:
        kernel = triton.compile(triton.compiler.ASTSource(total, types, constants, hints), target=target)
    except (RuntimeError, ValueError):
        return None
    return kernel.asm["amdgcn"], kernel.metadata.shared

print(json.dumps([compiled(*case) for case in json.load(sys.stdin)]))
"""


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def messages(low, kind):
    return [finding.message for finding in low.findings if finding.kind == kind]


def tuned(*sizes):
    return TUNED.replace("SIZES", repr(sizes)) + TENSORS + "total[(1,)](x, x, 384, 1)\n"


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """The ISA and LDS of each launch on gfx942, and of the usual one on each target; None where Triton refuses."""
    folder = tmp_path_factory.mktemp("judge")
    (folder / "judge.py").write_text(KERNEL + JUDGE)
    cases = {launch: ("gfx942", USUAL | changes) for launch, changes in LAUNCHES.items()}
    cases |= {name: (name, USUAL) for name in TARGETS}
    done = subprocess.run(
        [sys.executable, folder / "judge.py"],
        input=json.dumps(list(cases.values())),
        env=os.environ | {"TRITON_CACHE_DIR": str(folder)},
        capture_output=True,
        text=True,
        check=True,
    )
    return dict(zip(cases, json.loads(done.stdout), strict=True))


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_launch_gets_its_real_specialisation(judged, launch):
    low = fv.lower(f"{KERNEL}{TENSORS}total[(1,)]({launch}, BLOCK=1024)", "gfx942")
    alike = [other for other in LAUNCHES if instructions(judged[other][0]) == instructions(low.isa)]
    assert alike == [launch]


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950", "gfx1100", "gfx1201", "gfx1250", "gfx1250-strict"])
def test_the_isa_is_tritons_own(judged, arch):
    low = fv.lower(SCRIPT, arch)
    isa, lds = judged[arch]
    assert instructions(low.isa) == instructions(isa)
    assert low.dynamic_lds == {"total": lds} and lds > 0
    assert re.match(r"Triton 3\.\d", low.compiler) and low.findings == ()


def test_the_targets_are_those_that_triton_has(judged):
    assert {name for name, gpu in TARGETS.items() if is_supported(gpu)} == {name for name in TARGETS if judged[name]}
    with pytest.raises(fv.LoweringError, match="Triton does not compile for gfx1030"):
        fv.lower(SCRIPT, "gfx1030")


def test_every_stage_has_source_lines_and_no_locations():
    low = fv.lower(SCRIPT, "gfx942")
    assert list(low.stages) == ["ttir", "ttgir", "llvm", "isa"]
    expected = {
        "ttir": {"tt.load": "tl.load", "scf.for": "for start", "arith.mulf": "x * x", '"tt.reduce"': "tl.sum"},
        "ttgir": {"amdg.buffer_load": "tl.load", "scf.for": "for start", "arith.addf %": "x * x"},
        "llvm": {"@llvm.amdgcn.raw.ptr.buffer.load": "tl.load"},
        "isa": {"buffer_load": "tl.load", "_store_": "tl.store", "s_barrier": "tl.sum"},
    }
    for stage, pane in low.panes.items():
        assert not re.search(r"loc\(|#loc|!dbg|!DI|\.loc\b|\.debug_|snippet", pane.text)
        for code, source in expected[stage].items():
            origin = next(origin for text, origin in pane.lines() if code in text)
            assert origin == (line_of(SCRIPT, source), ""), (stage, code)


def test_each_configuration_is_a_kernel_with_its_own_heuristics():
    low = fv.lower(tuned(128, 32, 256), "gfx942")
    assert [each.name for each in low.resources] == list(low.dynamic_lds) == ["total", "total_2"]
    assert messages(low, "variant") == ["total has BLOCK=128, EVEN=True.", "total_2 has BLOCK=256, EVEN=False."]
    assert re.findall(r"@(total\w*)\(", low.stages["ttgir"] + low.llvm) == ["total", "total_2"] * 2
    (failure,) = messages(low, "launch-failed")
    assert "BLOCK=32" in failure and "not 32" in failure

    alone = fv.lower(tuned(256), "gfx942")
    second = low.isa[low.isa.index("\t.globl\ttotal_2") :]
    assert second.replace("total_2", "total").split() == alone.isa[alone.isa.index("\t.globl") :].split()
    assert len(low.report.waits) == len(alone.report.waits) + len(fv.lower(tuned(128), "gfx942").report.waits)


def test_configurations_have_a_limit_and_arguments_choose_past_it():
    script = tuned(*(64 << n for n in range(6)), 2, 4, 8)
    low = fv.lower(script, "gfx942")
    assert len(low.resources) == 8 and "first 8 of total's 9" in messages(low, "configurations-left-out")[0]
    chosen = fv.lower(script, "gfx942", arguments={"BLOCK": 8})
    assert chosen.isa == fv.lower(tuned(8), "gfx942").isa and chosen.findings == ()


def test_arguments_come_before_the_heuristics():
    low = fv.lower(tuned(128, 256), "gfx942", arguments={"n": 100})
    assert messages(low, "variant") == ["total has BLOCK=128.", "total_2 has BLOCK=256."]


def test_scripts_are_stopped_at_their_limits():
    repeating = fv.lower(f"{SCRIPT}while True: {LAUNCH}", "gfx942")
    assert len(repeating.resources) == 1 and kinds(repeating, "note") == ["launch-not-reached"]
    sweep = KERNEL + TENSORS + "for n in range(99): total[(1,)](x, x, 1, 1, BLOCK=1, num_stages=n)"
    many = fv.lower(sweep, "gfx942")
    assert len(many.resources) == 16 and kinds(many, "warning") == ["launch-not-reached"]


def test_a_sweep_that_would_run_past_the_timeout_gives_what_it_has():
    slow = "import time\ntriton.knobs.runtime.jit_cache_hook = lambda **_: time.sleep(0.7)\n"
    low = fv.lower(tuned(64, 128, 256, 512, 1024).replace(TENSORS, TENSORS + slow), "gfx942", timeout=2.5)
    assert len(low.resources) == 1 and "`timeout`" in messages(low, "launch-not-reached")[0]


def test_a_benchmark_launches_its_points_and_writes_nothing(tmp_path):
    script = f"""{KERNEL}{TENSORS}
@triton.testing.perf_report(triton.testing.Benchmark(["size"], [64, 128], "n", [16], ["a"], "plot", {{}}))
def measure(size, n):
    middle, least, most = triton.testing.do_bench(lambda: total[(1,)](x, x, n, 1, size), quantiles=[0.5, 0.2, 0.8])
    return 1 / middle

measure.run(print_data=True, save_path={str(tmp_path)!r})
"""
    low = fv.lower(script, "gfx942")
    assert kinds(low) == ["variant", "variant"] and not list(tmp_path.iterdir())


def test_a_script_can_read_its_compiled_kernel():
    warming = "kernel = total.warmup(torch.float32, torch.float32, 4096, 1, BLOCK=1024, grid=(1,))\n"
    low = fv.lower(f"{KERNEL}{TENSORS}{warming}kernel._init_handles()\nraise ValueError(kernel.n_regs)", "gfx942")
    vgprs = re.search(r"\.vgpr_count: +(\d+)", low.isa)[1]
    assert f"ValueError: {vgprs})" in messages(low, "launch-not-reached")[0]


def test_a_kernel_that_cannot_be_launched_is_shown_with_a_warning():
    low = fv.lower(SCRIPT.replace("BLOCK=1024", "BLOCK=1024, num_warps=32"), "gfx942")
    assert "needs 2048 threads" in messages(low, "out-of-resources")[0]


def test_a_file_that_only_defines_kernels():
    launched = fv.lower(SCRIPT, "gfx942").isa
    arguments = {"src": "4096xf32", "dst": "1xf32", "n": 4096, "step": 1, "BLOCK": 1024}
    wrapped = f"{KERNEL}def run(x, block=1024):\n    total[(1,)](x, x, len(x), 1, block)\n"
    assert fv.lower(KERNEL, "gfx942", arguments=arguments).isa == launched
    assert fv.lower(KERNEL, "gfx942", call="total", arguments=arguments).isa == launched
    assert fv.lower(wrapped, "gfx942", call="run(torch.empty(4096))").isa == launched
    assert FRONT_ENDS["triton"].offers(wrapped) == ("run(x=..., block=1024)", "total")
    with pytest.raises(fv.LoweringError, match=r"(?s)run\(x=\.\.\., block=1024\).*total needs dst, step and BLOCK"):
        fv.lower(wrapped, "gfx942", arguments={"src": "f32", "n": 1})


def test_imported_kernels_keep_their_files_and_lines(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNEL)
    (tmp_path / "unused.py").write_text("pass")
    (tmp_path / "run.py").write_text(f"import triton, unused\nfrom kernels import total\n{TENSORS}{LAUNCH}")
    low, module = fv.lower(tmp_path / "run.py", "gfx942"), str(tmp_path / "kernels.py")
    assert low.files == {module: KERNEL}
    for stage, code in {"ttgir": "buffer_load", "llvm": "buffer.load", "isa": "buffer_load"}.items():
        origin = next(origin for text, origin in low.panes[stage].lines() if code in text)
        assert origin == (line_of(KERNEL, "tl.load"), module)

    (tmp_path / "kernels.py").write_text(KERNEL.replace("x * x", "x * y"))
    with pytest.raises(fv.LoweringError, match=r"kernels\.py:6: .*y is not defined") as raised:
        fv.lower(tmp_path / "run.py", "gfx942")
    assert raised.value.line == 5


ASSEMBLY = 'tl.inline_asm_elementwise("{}", "=v,v", [x], tl.float32, False, 1)'


@pytest.mark.parametrize(
    ("script", "options", "words", "place"),
    [
        (SCRIPT.replace("x * x", "x * y"), {}, "y is not defined", "x * y"),
        (SCRIPT.replace("=1024", "=1000"), {}, "power of 2", "tl.arange"),
        (SCRIPT + "total[(2,)](x, x)", {}, "total missing 3 required", "total[(2,)]"),
        (tuned(32), {}, "not 32", "static_assert"),
        (
            SCRIPT.replace("x * x", ASSEMBLY.format("s_nop 0")).replace(
                "twice(x)\n", ASSEMBLY.format("v_no $0") + "\n"
            ),
            {},
            r"`v_no v\d+` does not assemble for gfx942",
            "v_no ",
        ),
        ("import no_such_module\n" + SCRIPT, {}, "No module named 'no_such_module'", "no_such"),
        (SCRIPT, {"arguments": {"typo": 1}}, "argument named typo", None),
        (SCRIPT, {"arguments": {"src": "4xq"}}, "Write src's type like", LAUNCH),
        (KERNEL, {"call": "1 + 1"}, "neither launched", None),
        (KERNEL, {"call": "run(x=...)"}, "a value in place of the ... for x", None),
        (SCRIPT, {"opt_level": 0}, "no opt_level", None),
        (SCRIPT + "while True: pass", {"timeout": 0.5}, "ran past its limit", None),
        (
            KERNEL + JUDGE.replace("json.load(sys.stdin)", f"[('gfx1100', {USUAL})]"),
            {},
            "compiles total for gfx1100, and gfx942 was asked for",
            None,
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_their_cause_and_line(script, options, words, place):
    with pytest.raises(fv.LoweringError, match=words) as raised:
        fv.lower(script, "gfx942", **options)
    assert raised.value.line == (place and line_of(script, place))


def test_asked_and_emitted():
    script = SCRIPT.replace("x * x", ASSEMBLY.format("s_waitcnt vmcnt(3)\\nv_mov_b32 $0, $1"))
    waits = fv.lower(script, "gfx942").waits
    asked = {(wait.line, wait.asked) for wait in waits if wait.verdict != "added"}
    assert asked == {(line_of(script, "s_waitcnt"), "vmcnt(3)")}
    assert {wait.verdict for wait in waits if wait.emitted == "vmcnt(3)"} == {"kept"}
    assert {wait.verdict for wait in fv.lower(SCRIPT, "gfx942").waits} == {"added"}


def test_nothing_is_left_behind(tmp_path, monkeypatch):
    """In Triton's folders, the temporary one, or the next job; even by a job that is cancelled."""
    for name in ("TRITON_HOME", "TRITON_CACHE_DIR", "TRITON_DUMP_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("TRITON_KERNEL_DUMP", "TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", "0")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    low = fv.lower(SCRIPT + "tl.load = None", "gfx942")
    assert "global_load" in low.isa and any(low.panes["isa"].origins)
    assert fv.lower(SCRIPT, "gfx942").isa == low.isa

    cancel = threading.Event()
    threading.Timer(0.5, cancel.set).start()
    with pytest.raises(fv.FlyvizError, match="cancelled"):
        fv.lower(SCRIPT + "while True: pass", "gfx942", cancel=cancel)
    assert not list(tmp_path.iterdir())


def test_without_triton_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("flyviz.lowering.frontends.triton.find_spec", lambda name: None)
    with pytest.raises(fv.LoweringError, match=r"pip install 'flyviz\[triton\]'"):
        fv.lower(SCRIPT, "gfx942")


@pytest.mark.parametrize(
    ("text", "file", "name"),
    [
        (SCRIPT, None, "triton"),
        ("@triton.jit\ndef f(x): pass", None, "triton"),
        ("import torch, triton", "run.py", "triton"),
        ("from aiter.ops.triton.softmax import softmax", "run.py", "triton"),
        ("import flydsl.compiler as flyc\nfrom triton.testing import do_bench", "run.py", "flydsl"),
        ("# import triton\n@flyc.kernel\ndef f(): pass", None, "flydsl"),
        ("module {\n  tt.func public @f() {\n  }\n}", None, "triton-ir"),
        ("", "kernel.ttgir", "triton-ir"),
        ("", "kernel.llir", "llvm"),
    ],
    ids=range(9),
)
def test_which_front_end(text, file, name):
    front_end = front_end_of(text, path=file and Path(file))
    assert (front_end.name, front_end.runs_code) == (name, name in ("triton", "flydsl"))
