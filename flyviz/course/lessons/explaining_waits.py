"""Lesson 7: waits that assemble, and are wrong."""

from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges.kernels import Repair, loosest_waits

SCALAR = """
  s_load_dword s4, s[0:1], 0
  s_load_dword s5, s[0:1], 64
  s_waitcnt lgkmcnt(1)
  s_mul_i32 s6, s4, 3
"""

SKIPPED = """
  global_load_async_to_lds_b32 v0, v1, s[0:1]
  s_cbranch_scc1 .Lno_next_tile
  global_load_async_to_lds_b32 v2, v3, s[0:1]
.Lno_next_tile:
  s_wait_asynccnt 1
  ds_load_b32 v4, v0
"""

BARRIER = """
  ds_load_b32 v1, v0
  s_wait_asynccnt 0
  s_barrier_signal -1
  s_barrier_wait -1
  global_load_async_to_lds_b32 v0, v2, s[0:1]
"""

ROLLING = """
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v0, s[2:3]
  global_load_dword v3, v0, s[4:5]
.Lloop:
  v_add_u32 v0, 256, v0
  s_waitcnt vmcnt(0)
  v_add_f32 v4, v4, v1
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_fma_f32 v5, v2, v3, v5
  global_load_dword v2, v0, s[2:3]
  global_load_dword v3, v0, s[4:5]
  s_add_i32 s6, s6, -1
  s_cmp_lg_u32 s6, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
"""


def _first_copy_is_done(report: Report) -> str | None:
    copy, read = report.lds_accesses[0], report.lds_accesses[-1]
    if copy.line in read.pending:
        return f"The copy on line {copy.line} may still be in flight at the read on line {read.line}."
    return None


def _read_is_done_at_the_signal(report: Report) -> str | None:
    signal = report.barriers[0]
    if signal.pending:
        return (
            f"The read on line {signal.pending[0]} may still be in flight at the signal on line {signal.line}. "
            "From that signal on, another wave is free to start its copy."
        )
    return None


def _never_drains(report: Report) -> str | None:
    for wait in report.waits:
        if not wait.pending:
            return f"It is correct, but `{wait.text}` on line {wait.line} leaves no load in flight."
    return None


EXERCISES = {
    "scalar-order": Exercise(
        Repair(SCALAR, "gfx942"),
        hint="`lgkmcnt(1)` says that one of the two loads has finished. Does it say which?",
        working="Scalar loads may finish in any order: the second can hit the scalar cache while the first misses. "
        "The counter then falls to 1 with `s4` still to come. Only a count of 0 says anything about a scalar load.",
        answer=quoted(SCALAR.replace("lgkmcnt(1)", "lgkmcnt(0)")),
    ),
    "skipped-copy": Exercise(
        Repair(SKIPPED, "gfx1250", (_first_copy_is_done,)),
        hint="Write down the queue at the wait twice: with the branch taken, and not taken.",
        working="When there is a next tile, two copies are queued, and a count of 1 retires the first. When the branch "
        "skips the second, one copy is queued, and a count of 1 retires nothing. A count must hold on the path with "
        "the fewest newer operations, so it is 0.\n\n"
        "That also waits for the next tile. Real kernels keep the overlap by giving the last trip a copy of the loop's "
        "body, with a wait of its own.",
        answer=quoted(SKIPPED.replace("asynccnt 1", "asynccnt 0")),
    ),
    "read-at-barrier": Exercise(
        Repair(BARRIER, "gfx1250", (_read_is_done_at_the_signal,)),
        hint="Which counter does `ds_load_b32` count on? And which half of the barrier sets the other waves free?",
        working="LDS reads count on `dscnt`, and the wait names only `asynccnt`. Add `s_wait_dscnt 0`.\n\n"
        "It must stand before `s_barrier_signal`. Once this wave has signalled, the others may pass their "
        "`s_barrier_wait` and copy, however long this wave then waits.",
        answer=quoted(BARRIER.replace("  s_barrier_signal", "  s_wait_dscnt 0\n  s_barrier_signal")),
    ),
    "rolling-counts": Exercise(
        Repair(ROLLING, "gfx942", (_never_drains, loosest_waits)),
        hint="For each wait, find the newest load that the next instruction reads. Count the loads issued since, "
        "going backwards round the loop if you must.",
        working="The add needs `v1`. Whether it was loaded before the loop or on the last trip, the loads of `v2` and "
        "`v3` have issued since: `vmcnt(2)`.\n\n"
        "The `v_fma_f32` needs `v2` and `v3`, and `v3` is the newer. Only this trip's load of `v1` has issued since: "
        "`vmcnt(1)`.",
        answer=quoted(ROLLING.replace("vmcnt(0)", "vmcnt(2)", 1).replace("vmcnt(0)", "vmcnt(1)")),
    ),
}
