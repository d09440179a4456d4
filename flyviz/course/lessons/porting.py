"""Lesson 11: from gfx942 to gfx1250."""

from typing import Any

import numpy as np

from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges import sources
from flyviz.course.judges.kernels import Repair, lines_of
from flyviz.course.judges.running import Machine
from flyviz.isa.registers import Register

_NEXT_OFFSET = Register("v", 3, 3)  # in SPLIT

PUBLISH = """
  global_store_b32 v0, v1, s[0:1] scope:SCOPE_DEV  ; the result
  global_load_b32 v4, v0, s[4:5]                   ; for later
  s_wait_loadcnt 0
  global_store_b32 v2, v3, s[2:3] scope:SCOPE_DEV  ; the flag
"""

SPLIT = """
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 128, v1
  v_add_nc_u32 v3, 256, v1
  s_load_b32 s6, s[4:5], 0
  global_load_async_to_lds_b32 v1, v1, s[0:1]  ; this tile
  global_load_b32 v4, v1, s[2:3]               ; its scale
  global_load_async_to_lds_b32 v3, v3, s[0:1]  ; the next tile
  global_load_b32 v5, v3, s[2:3]               ; its scale
  ; gfx942 had: s_waitcnt vmcnt(2)
  s_barrier_signal -1
  s_barrier_wait -1
  ds_load_b32 v6, v2
  ; gfx942 had: s_waitcnt lgkmcnt(0)
  v_fma_f32 v7, v6, v4, s6
"""

BLOCK_SUM = """
LDS_BYTES = 16

@flyc.kernel
def block_sum(data: fx.Pointer, out: fx.Pointer):
    t, lds = fx.thread_idx.x, fx.get_dyn_shared(fx.Int32)
    x = data[t]
    for distance in (1, 2, 4, 8, 16, 32):
        x = x + fx.rocdl.ds_bpermute(fx.Int32.ir_type, 4 * (t ^ distance), x)
    if t % 64 == 0:
        lds[t // 64] = x
    fx.barrier()
    out[t] = sum(lds[wave] for wave in range(4))
"""


def _in_flight_at_the_end(report: Report) -> set[int]:
    queues = report.queues(report.listing.lines[-1])
    return {line for queue in queues.values() for slot in queue for line in slot.lines}


def _publishes_in_order(report: Report) -> str | None:
    (result, flag), (load,) = lines_of(report, "global_store"), lines_of(report, "global_load")
    if not any(result in wait.retires and wait.line < flag for wait in report.waits):
        return f"The store on line {result} may still be in flight when line {flag} raises the flag."
    if load not in _in_flight_at_the_end(report):
        return f"The flag is safe, but the load on line {load} is waited for, and nothing here needs it."
    return None


def _leaves_the_next_tile(report: Report) -> str | None:
    in_flight = _in_flight_at_the_end(report)
    for line in lines_of(report, "global_load"):
        if _NEXT_OFFSET in report.instruction_at(line).operands and line not in in_flight:
            return f"It is correct, but it waits for line {line}, which belongs to the next tile."
    return None


def _sums_on_gfx1250(answer: Any) -> str | None:
    source = sources.defining("block_sum", answer)
    report = sources.compiled(source, "gfx1250", "block_sum", {"data": "i32", "out": "i32"})
    for seed in range(2):  # so that a constant is no answer
        data = np.random.default_rng(seed).integers(1000, size=sources.THREADS, dtype=np.int32)
        result, expected = np.full_like(data, -1), np.full_like(data, data.sum())
        Machine(report, sources.THREADS, {"data": data, "out": result}).run()
        if fault := sources.mismatch("out", result, expected):
            return fault
    return None


_FOR_32_LANES = (
    BLOCK_SUM.replace("LDS_BYTES = 16", "LDS_BYTES = 32")
    .replace("16, 32)", "16)")
    .replace("64", "32")
    .replace("range(4)", "range(8)")
)

EXERCISES = {
    "flag-after-store": Exercise(
        Repair(PUBLISH, "gfx1250", (_publishes_in_order,)),
        hint="`vmcnt` became several counters. Which of them counts the instruction that the flag speaks for?",
        working="Stores count on `storecnt`, so the wait is `s_wait_storecnt 0`. The wait on `loadcnt` orders nothing "
        "that matters here, and only stalls for a load whose value is not needed yet.",
        answer=quoted(PUBLISH.replace("s_wait_loadcnt", "s_wait_storecnt")),
    ),
    "split-the-count": Exercise(
        Repair(SPLIT, "gfx1250", (_leaves_the_next_tile,), threads=64),
        hint="Draw four queues: `asynccnt`, `loadcnt`, `kmcnt` and `dscnt`. Count the newer operations in each apart.",
        working="`vmcnt(2)` left one copy and one load in flight. They are now in different queues, with one newer "
        "operation in each: `s_wait_asynccnt 1` and `s_wait_loadcnt 1`. Carrying the 2 over would wait for nothing. "
        "The copy's wait must come before the barrier's signal, since the other wave reads what it wrote.\n\n"
        "`lgkmcnt(0)` covered the LDS read and the scalar load, which are now `s_wait_dscnt 0` and `s_wait_kmcnt 0`.",
        answer=quoted(
            SPLIT.replace("; gfx942 had: s_waitcnt vmcnt(2)", "s_wait_asynccnt 1\n  s_wait_loadcnt 1").replace(
                "; gfx942 had: s_waitcnt lgkmcnt(0)", "s_wait_dscnt 0\n  s_wait_kmcnt 0"
            )
        ),
    ),
    "wave-sum": Exercise(
        _sums_on_gfx1250,
        hint="The number 64 hides in more places than the two where it is written. How many waves are 256 threads now?",
        working="A wave has 32 lanes, so the shuffles stop at a distance of 16. At 32 the index wraps round, and each "
        "lane adds its own value again.\n\n"
        "The first lane of each wave is now `t % 32 == 0`, and its slot `t // 32`. There are eight waves, so the last "
        "line adds eight slots, and they take 32 bytes of LDS.",
        answer=quoted(_FOR_32_LANES),
    ),
}
