"""Lesson 8: what a wait costs, and how to pay less."""

import math
from numbers import Real
from typing import Any

from flyviz.analysis.report import Report
from flyviz.bench.runner.running import measure
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges.kernels import Repair
from flyviz.course.judges.values import count
from flyviz.findings import counted

_DEVICE = "model:MI300X"
_SPARE_INSTRUCTIONS = 2  # 213 / 4, rounded up, is one more than it takes
_MOST_CYCLES = 300

ONE_BY_ONE = """
  global_load_dword v80, v10, s[20:21]
  s_waitcnt vmcnt(0)
  v_mov_b32 v90, v80
  global_load_dword v81, v10, s[20:21] offset:4
  s_waitcnt vmcnt(0)
  v_add_u32 v90, v90, v81
  global_load_dword v82, v10, s[20:21] offset:8
  s_waitcnt vmcnt(0)
  v_add_u32 v90, v90, v82
  global_load_dword v83, v10, s[20:21] offset:12
  s_waitcnt vmcnt(0)
  v_add_u32 v90, v90, v83
"""

_MFMAS = "".join(f"  v_mfma_f32_32x32x2_f32 v[0:15], v16, v{20 + number}, v[0:15]\n" for number in range(10))
_FETCH = "  v_add_u32 v18, 256, v18\n  global_load_dword v17, v18, s[0:1]\n"
_COUNT = "  s_add_i32 s4, s4, -1\n  s_cmp_lg_u32 s4, 0\n"
_HAND_OVER = "  s_waitcnt vmcnt(0)\n  v_mov_b32 v16, v17\n"
_REPEAT = "  s_cbranch_scc1 .Lloop\n  s_endpgm\n"
LATE_LOAD = f"\n.Lloop:\n{_MFMAS}{_FETCH}{_HAND_OVER}{_COUNT}{_REPEAT}"


def _stall_after(work: int) -> float:
    stall: float = measure("hiding", _DEVICE, work=work).rows[0]["median"]
    return stall


def _hides_a_load(answer: Any) -> str | None:
    if isinstance(answer, Real) and not isinstance(answer, int) and math.isfinite(answer):  # the quotient itself
        answer = math.ceil(answer)
    work = count("The number of instructions", answer)
    if stall := _stall_after(work):
        return f"With that much work, the modelled wait still stalls for {counted(round(stall), 'cycles')}."
    if not _stall_after(max(work - _SPARE_INSTRUCTIONS, 0)):
        return f"{work} instructions hide it, but fewer would too."
    return None


def _overlaps_its_loads(report: Report) -> str | None:
    cycles = measure("custom", _DEVICE, code=report.listing.text, bytes=1 << 20).rows[0]["median"]
    if cycles > _MOST_CYCLES:
        return f"It is correct, but takes {cycles:.0f} modelled cycles, and the aim is {_MOST_CYCLES}."
    return None


def _never_stalls(report: Report) -> str | None:
    if stalling := report.costliest(1):
        wait = stalling[0]
        return f"It is correct, but the wait on line {wait.line} stalls for {wait.estimate} modelled cycles."
    return None


_LOADS, _SUMS = ONE_BY_ONE.split("\n")[1::3][:4], ONE_BY_ONE.split("\n")[3::3]
_TOGETHER = [*_LOADS, *(f"  s_waitcnt vmcnt({3 - number})\n{add}" for number, add in enumerate(_SUMS))]

EXERCISES = {
    "hide-a-load": Exercise(
        _hides_a_load,
        hint="The stall is what is left of the latency when the wave reaches the wait.",
        working="Each instruction takes 4 of the 213 cycles, and 213 / 4 is about 53. The load's own slot counts too, "
        "so 53 are enough. From there on the wait is free, and more work gains nothing.",
        answer="53",
    ),
    "four-at-once": Exercise(
        Repair(ONE_BY_ONE, "gfx942", (_overlaps_its_loads,)),
        hint="No load needs another's result, and each has a register of its own. Why should the second wait to start?",
        working="Issue all four loads first, so that their latencies overlap. One `vmcnt(0)` after them is already "
        "within the aim. Counting down from `vmcnt(3)` lets each add start as its own load returns, which saves a few "
        "cycles more: that is the small gain that the `wait_depth` study showed.",
        answer=quoted("\n".join(_TOGETHER)),
    ),
    "cover-a-load": Exercise(
        Repair(LATE_LOAD, "gfx942", (_never_stalls,)),
        hint="The MFMAs read `v16`, and the load writes `v17`. How early can the load go, and what must go with it?",
        working="Move the load to the top of the loop, together with the add that makes its address. The ten MFMAs "
        "then run while it is in flight, and outlast it.\n\n"
        "The wait and the move stay at the bottom, since the MFMAs need the old `v16`. This is why the loop spends a "
        "second register: next trip's value needs somewhere to land while this trip's is in use.",
        answer=quoted(f".Lloop:\n{_FETCH}{_MFMAS}{_HAND_OVER}{_COUNT}{_REPEAT}"),
    ),
}
