"""Lesson 9: races, barriers and bank conflicts."""

from typing import Any

import numpy as np

from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges import sources
from flyviz.course.judges.kernels import Repair, lines_of
from flyviz.course.judges.running import Machine
from flyviz.course.judges.values import count

_ROW_BYTES, _READ_BYTES, _MOST_PADDING = 256, 16, 256
_SIDE, _TILE_BYTES = 32, 4096

EXCHANGE = """
  v_lshlrev_b32 v1, 2, v0  ; this thread's word
  v_xor_b32 v2, 256, v1    ; its partner's, in the other wave
.Lloop:
  ds_write_b32 v1, v4
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  v_add_f32 v4, v4, v3
  s_add_i32 s4, s4, -1
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
"""

TWO_BUFFERS = """
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 256, v1            ; a word that the other wave copies
  v_readfirstlane_b32 s8, v1
  s_mov_b32 m0, s8                 ; where this wave's copy lands
  s_nop 0
  global_load_lds_dword v1, s[0:1]
.Lloop:
  s_xor_b32 m0, m0, 512            ; the other buffer
  v_add_u32 v1, 512, v1
  global_load_lds_dword v1, s[0:1] ; the next tile
  s_waitcnt vmcnt(2)
  s_barrier
  ds_read_b32 v3, v2               ; this tile
  v_xor_b32 v2, 512, v2
  s_barrier
  s_waitcnt lgkmcnt(0)
  v_add_f32 v4, v4, v3
  s_add_i32 s4, s4, -1
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
"""

TRANSPOSE = """
LDS_BYTES = 4096

def place(row, column):
    return row * 32 + column

@flyc.kernel
def transpose(src: fx.Pointer, dst: fx.Pointer):
    lds = fx.get_dyn_shared(fx.Int32)
    first, column = fx.thread_idx.x // 32, fx.thread_idx.x % 32
    for n in fx.range_constexpr(4):
        lds[place(first + 8 * n, column)] = src[(first + 8 * n) * 32 + column]
    fx.barrier()
    for n in fx.range_constexpr(4):
        dst[(first + 8 * n) * 32 + column] = lds[place(column, first + 8 * n)]
"""


def _two_barriers(report: Report) -> str | None:
    if len(report.barriers) > 2:
        return f"It has no race, but {len(report.barriers)} barriers where two will do. Each holds every wave up."
    return None


def _keeps_the_next_tile_coming(report: Report) -> str | None:
    copy = lines_of(report, "global_load_lds")[-1]
    for wait in report.waits_in(report.loops[0]):
        if copy not in wait.pending:
            return f"It has no race, but after `{wait.text}` on line {wait.line} no copy is in flight."
    return None


def _turns(padding: int) -> int | None:
    code = f"v_mul_u32_u24 v1, {_ROW_BYTES + padding}, v0\nds_read_b128 v[4:7], v1"
    return explain(code, "gfx942", threads=64).lds_accesses[0].conflicts


def _pads_a_row(answer: Any) -> str | None:
    padding = count("The padding", answer)
    if padding > _MOST_PADDING:
        return f"The padding is in bytes, from 0 to {_MOST_PADDING}."
    if padding % _READ_BYTES:
        return f"Row 1 then starts at byte {_ROW_BYTES + padding}, where a {_READ_BYTES}-byte read is misaligned."
    if (turns := _turns(padding)) != 1:
        return f"With rows {_ROW_BYTES + padding} bytes apart, the read is a {turns}-way conflict."
    if any(_turns(less) == 1 for less in range(0, padding, _READ_BYTES)):
        return f"{padding} bytes end the conflicts, but fewer would too."
    return None


def _transposes_freely(answer: Any) -> str | None:
    report = sources.compiled(
        sources.defining("transpose", answer), "gfx942", "transpose", {"src": "i32", "dst": "i32"}
    )
    if sources.lds_bytes(report) > _TILE_BYTES:
        return f"It takes {sources.lds_bytes(report):,} bytes of LDS, and may have only the tile's {_TILE_BYTES:,}."
    source = np.random.default_rng(9).permutation(_SIDE * _SIDE).astype(np.int32).reshape(_SIDE, _SIDE)
    result = np.full_like(source, -1)
    Machine(report, sources.THREADS, {"src": source.copy(), "dst": result}).run()
    if fault := sources.mismatch("dst", result, source.T):
        return fault
    if not report.lds_accesses:
        return "It transposes, but not through LDS, so its accesses to memory are scattered instead."
    for access in report.lds_accesses:
        if access.conflicts != 1:
            return f"It transposes, but `{access.text}` is a {access.conflicts}-way bank conflict."
    return None


EXERCISES = {
    "loop-barrier": Exercise(
        Repair(EXCHANGE, "gfx942", (_two_barriers,), threads=128, barriers_are_free=True),
        hint="The barrier keeps a read from coming too early. What keeps the next trip's write from coming too early?",
        working="A quick wave goes round the loop and overwrites its word while its partner has yet to read it. A "
        "second barrier must stand between the read and the next trip's write, and after the wait that retires the "
        "read. Anywhere from there to the branch will do, and so will the top of the loop.",
        answer=quoted(EXCHANGE.replace("  v_add_f32", "  s_barrier\n  v_add_f32")),
    ),
    "next-tile": Exercise(
        Repair(TWO_BUFFERS, "gfx942", (_keeps_the_next_tile_coming, _two_barriers), 128, barriers_are_free=True),
        hint="Check each barrier against the rule: retire, then barrier. What must be retired before the first, and "
        "what before the second?",
        working="At the first barrier this tile's copy must be done. One copy has issued since, so the count is 1. "
        "`vmcnt(2)` retires nothing, and `vmcnt(0)` would wait for the next tile too.\n\n"
        "At the second barrier the read must be done, because the next trip's copy overwrites that buffer. So "
        "`lgkmcnt(0)` goes before the barrier, not after it.",
        answer=quoted(
            TWO_BUFFERS.replace("vmcnt(2)", "vmcnt(1)").replace(
                "  s_barrier\n  s_waitcnt lgkmcnt(0)", "  s_waitcnt lgkmcnt(0)\n  s_barrier"
            )
        ),
    ),
    "row-padding": Exercise(
        _pads_a_row,
        hint="A 16-byte read covers four banks, and eight lanes are served together. Where must the next row start?",
        working="256 bytes go exactly twice round the 32 banks, so every row starts at bank 0, and the eight lanes of "
        "a group take eight turns. With 16 bytes more, each row starts four banks after the last, and eight lanes "
        "cover all 32 banks once. Less would misalign the reads.",
        answer="16",
    ),
    "swizzle": Exercise(
        _transposes_freely,
        hint="The bank is `place(...) % 32`. Make it depend on the row too, while each row keeps its own 32 words.",
        working="Keep each row where it is, and shuffle its columns in a way that differs from row to row: "
        "`column ^ row`. Along a row that gives 32 different banks, and down a column too. Both the write and the read "
        "go through `place`, so they agree. `(column + row) % 32` works as well.",
        answer=quoted(TRANSPOSE.replace("return row * 32 + column", "return row * 32 + (column ^ row)")),
    ),
}
