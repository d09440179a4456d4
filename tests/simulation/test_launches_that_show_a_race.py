"""HIP kernels that need the barrier at SYNC only for some shapes or arguments, none of which is given."""

import pytest
from oracles import kinds, run
from simulation.test_compiled_races import FOLDER

import flyviz as fv

HEADER = """#include "prelude.h"
#define T thread_x()
#define Y thread_y()
#define Z __builtin_amdgcn_workitem_id_z()
#define BARRIER __syncthreads()
#define FENCE asm volatile("" ::: "memory")
__shared__ float s[WORDS];
KERNEL(MOST) k(float* o, float* __restrict p, int n, int m)
"""
REVERSED = "FENCE; o[T] = s[WORDS - 1 - T];"
NEED_THEIR_BARRIER = {
    "flat accesses alone": (f"s[T] = o[T]; SYNC; {REVERSED}", "-O0"),
    "a pointer to either space": ("float* q = n == 4 ? s : o + 1024; q[T] = o[T]; SYNC; o[T] = q[255 - T];",),
    "three axes": ("int i = Y * 8 + T; s[Z * 64 + i] = o[i]; SYNC; o[Z * 64 + i] = s[(3 - Z) * 64 + i];",),
    "an unusual size": (f"s[T] = o[T]; SYNC; {REVERSED}", "-DWORDS=192", "-DMOST=1024"),
    "a rotation": ("s[T] = o[T]; SYNC; o[T] = s[(T + n) & 255];",),
    "a width": ("s[T] = o[T]; SYNC; o[T] = s[T % n * (256 / n) + T / n];",),
    "a flag that is off": (f"s[T] = o[T]; if (n) BARRIER; else SYNC; {REVERSED}",),
    "a null pointer": (f"s[T] = o[T]; if (p) {{ s[T] += p[T]; BARRIER; }} else SYNC; {REVERSED}",),
    "a ragged length": (f"s[T] = o[T]; if (n % 64 == 0) BARRIER; else SYNC; {REVERSED}",),
    "one workgroup": (f"s[T] = o[T]; if (block_x() != 7) BARRIER; else SYNC; {REVERSED}",),
    "a range": ("for (int i = n; i < m; i++) { s[T] = o[i + T]; BARRIER; o[i + T] = s[255 - T]; SYNC; }",),
    "exclusive modes": (
        "int k = *(int*)p; if (k == 1) s[T] = o[T]; FENCE; if (k == 2) s[255 - T] = o[T + 9]; SYNC; o[T] = s[T ^ 64];",
    ),
    "a compare-and-swap loop": (
        "s[T] = 0; BARRIER; __atomic_fetch_add((short*)s + T % 8, (short)o[T], 0); SYNC; FENCE; o[T] = s[T % 4];",
    ),
}


@pytest.fixture
def explain(tmp_path):
    def compile_and_explain(body, *flags):
        source = tmp_path / "k.hip"
        source.write_text(f"{HEADER}{{ {body} }}")
        options = ("-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpuinc", "-nogpulib", "-I", FOLDER)
        done = run("clang-22", *options, "-O3", "-DWORDS=256", "-DMOST=256", *flags, "-S", "-o", "-", source)
        assert not done.returncode, done.stderr
        return fv.explain(done.stdout, checks="lds")

    return compile_and_explain


@pytest.mark.parametrize("name", NEED_THEIR_BARRIER)
def test_there_is_a_race_only_without_the_barrier(explain, name):
    correct = explain(*NEED_THEIR_BARRIER[name], "-DSYNC=BARRIER")
    assert kinds(correct, "error") + kinds(correct, "warning") == []
    assert explain(*NEED_THEIR_BARRIER[name], "-DSYNC=").races


def test_a_barrier_under_a_length_is_a_mismatch(explain):
    report = explain(
        "for (int i = T; i < n; i += 256) { s[T] = o[i]; BARRIER; o[i] = s[255 - T]; BARRIER; } BARRIER; o[T] = s[T];"
    )
    assert "barrier-mismatch" in kinds(report, "error")


def test_a_branch_past_a_barrier_that_no_sample_takes_is_not_called_safe(explain):
    report = explain(f"s[T] = o[T]; if (n != 12345) BARRIER; {REVERSED}")
    assert not report.races and "lds-not-judged" in kinds(report, "note")


def test_an_overrun_by_large_samples_is_one_note(explain):
    report = explain("s[T + n] = o[T]; BARRIER; o[T] = s[T + n + 1];", "-DWORDS=288")
    assert [finding.severity for finding in report.findings if finding.kind == "lds-out-of-bounds"] == ["note"]


def test_the_last_wave_to_count_itself_done_is_not_judged(explain):
    report = explain(
        "if (T % 64 == 0) { s[T] = o[T]; "
        "if (__atomic_fetch_add((int*)s + 1, 1, __ATOMIC_ACQ_REL) == 3) *o = s[0] + s[64]; }"
    )
    assert not report.races and "lds-not-judged" in kinds(report, "note")
