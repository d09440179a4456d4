"""Lesson 10: the dependencies that the hardware leaves to the code."""

from typing import Any

from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges.kernels import Demand, Repair, padding
from flyviz.course.judges.values import count

_LONGEST_NOP = 15

GAP = """
  v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]
  v_add_u32 v8, 64, v8
  s_add_i32 s4, s4, 1
  s_nop N
  v_mul_f32 v9, v0, v10
"""

ROUND_THE_LOOP = """
.Lloop:
  v_max_f32 v20, v20, v0
  v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[18:19], v[0:15]
  s_add_i32 s4, s4, -1
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
"""

PADDED = """
  v_add_u32 v20, 64, v20
  v_add_u32 v21, 64, v21
  v_mul_f32 v22, v22, v23
  v_cvt_pkrtz_f16_f32 v4, v24, v25
  s_add_u32 s0, s0, 256
  s_addc_u32 s1, s1, 0
  s_add_i32 s4, s4, -1
  v_add_f32 v26, v26, v22
  v_max_f32 v27, v27, v26
  v_add_u32 v28, v20, v21
  v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]
  s_nop 6
  v_mul_f32 v9, v0, v22
"""

WMMA = """
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  v_add_nc_u32 v25, 64, v25
  s_add_co_i32 s4, s4, 1
  s_nop 7
  v_mul_f32 v24, v0, v26
"""


def _fills_the_gap(answer: Any) -> str | None:
    length = count("N", answer)
    if length > _LONGEST_NOP:
        return f"On gfx942, N is from 0 to {_LONGEST_NOP}."
    if not explain(GAP.replace("N", str(length)), "gfx942").passes:
        return f"`s_nop {length}` is too short: the multiply may read `v0` before the MFMA has written it."
    if length and explain(GAP.replace("N", str(length - 1)), "gfx942").passes:
        return f"`s_nop {length}` is safe, but longer than it need be. Count every wait state between the two."
    return None


def _pads_at_most(most: int) -> Demand:
    def demand(report: Report) -> str | None:
        if padding(report) > most:
            return f"It is safe, but its padding comes to {padding(report)}, in wait states, and less would do."
        return None

    return demand


_FILLED = """
  v_cvt_pkrtz_f16_f32 v4, v24, v25
  v_add_u32 v20, 64, v20
  v_add_u32 v21, 64, v21
  v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]
  v_mul_f32 v22, v22, v23
  s_add_u32 s0, s0, 256
  s_addc_u32 s1, s1, 0
  s_add_i32 s4, s4, -1
  v_add_f32 v26, v26, v22
  v_max_f32 v27, v27, v26
  v_add_u32 v28, v20, v21
  v_mul_f32 v9, v0, v22
"""

EXERCISES = {
    "nop-count": Exercise(
        _fills_the_gap,
        hint="Look up the MFMA's passes in the lesson's table. The two adds count, and `s_nop N` counts as N + 1.",
        working="A 16x16x16 MFMA has 4 passes, so its result needs 7 wait states on gfx942. The two adds give 2, which "
        "leaves 5, and that is `s_nop 4`.",
        answer="4",
    ),
    "round-the-loop": Exercise(
        Repair(ROUND_THE_LOOP, "gfx942", (_pads_at_most(8),)),
        hint="Follow the branch. Which instruction reads the MFMA's result, and how many run in between?",
        working="The next trip's `v_max_f32` reads `v0`. This MFMA has 8 passes, so that takes 11 wait states. The "
        "add, the compare and the branch give 3, so 8 are missing: `s_nop 7`, anywhere on the way round.",
        answer=quoted(ROUND_THE_LOOP.replace("  s_add_i32", "  s_nop 7\n  s_add_i32")),
    ),
    "fill-the-gap": Exercise(
        Repair(PADDED, "gfx942", (_pads_at_most(0),)),
        hint="Nine instructions have nothing to do with the MFMA, and it needs seven after it. The other two have a "
        "use as well: look at what writes `v4`.",
        working="There are two gaps. The conversion writes `v4`, which the MFMA may read only 2 wait states later. The "
        "MFMA writes `v0`, which the last multiply may read only 7 later.\n\n"
        "So put the conversion first, then two of the other instructions, the MFMA, and the remaining seven. Those "
        "keep their order among themselves, so each still reads what it did.",
        answer=quoted(_FILLED),
    ),
    "wmma-gap": Exercise(
        Repair(WMMA, "gfx1250", (_pads_at_most(3),)),
        hint="Which of the three instructions in the gap run on the vector unit?",
        working="On gfx1250 only vector ALU instructions count, so neither the scalar add nor `s_nop 7` does anything "
        "for this gap. It needs 4, and the vector add is one. Put three `v_nop`s in place of the `s_nop`.",
        answer=quoted(WMMA.replace("  s_nop 7\n", "  v_nop\n  v_nop\n  v_nop\n")),
    ),
}
