"""Lessons 7 to 12. Each answer is an edit of the kernel that the notebook shows."""

import re

import nbformat
import pytest
from oracles import needs_flydsl

import flyviz as fv
from flyviz.course import lab
from flyviz.course.lessons import tuning_a_gemm

SHOWN = "\n".join(cell.source for path in lab.notebooks()[6:] for cell in nbformat.read(path, 4).cells)
RIGHT = "Right."
VARIABLES = dict(re.findall(r'fv\.check\("([\w-]+)", (\w+)\)', SHOWN)) | {
    "gemm-barriers": "mine",
    "gemm-record": "mine",
}


def shown(variable):
    return re.search(rf'(?ms)^{variable} = """(.*?)"""', SHOWN)[1]


def swap(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new, 1)

    return edit


def before(anchor, *code):
    return swap(anchor, "\n".join([*code, anchor]))


def delete(start):
    return lambda text: re.sub(rf"(?m)^ *{re.escape(start)}.*\n", "", text, count=1)


def move(start, anchor):
    return lambda text: before(anchor, re.search(rf"{re.escape(start)}.*", text)[0])(delete(start)(text))


def verdict(name, edits):
    text = shown(VARIABLES[name])
    for edit in edits:
        text = edit(text)
    return fv.check(name, text).words


DRAIN_SCALARS = swap("lgkmcnt(1)", "lgkmcnt(0)")
COUNTS = [swap("vmcnt(0)", "vmcnt(2)"), swap("vmcnt(0)", "vmcnt(1)")]
HOIST = [move(f"global_load_dword v{number}", "s_waitcnt") for number in (81, 82, 83)]
FETCH_FIRST = [move("v_add_u32", "v_mfma"), move("global_load", "v_mfma")]
THIS_TILE, READ_DONE = swap("vmcnt(2)", "vmcnt(1)"), move("s_waitcnt lgkmcnt", "v_xor_b32 v2, 512")
CONVERT_FIRST, NO_NOP = move("v_cvt", "v_add_u32 v20"), delete("s_nop")
STORE_DONE = swap("loadcnt", "storecnt")


def split_waits(copies=1, loads=1, scalar="s_wait_kmcnt 0"):
    first = before("s_barrier_signal", f"s_wait_asynccnt {copies}")
    return [first, before("v_fma", f"s_wait_loadcnt {loads}", "s_wait_dscnt 0", scalar)]


ASSEMBLY = [
    ("scalar-order", [DRAIN_SCALARS], RIGHT),
    ("scalar-order", [swap("lgkmcnt(1)", "0xc07f ; packed"), swap(", 64", ", 0x40")], RIGHT),
    ("scalar-order", [DRAIN_SCALARS, move("s_load_dword s5", "s_mul")], RIGHT),
    ("scalar-order", [], "as it was given"),
    ("scalar-order", [swap("lgkmcnt(1)", "vmcnt(0)")], "s4 is read while"),
    ("scalar-order", [DRAIN_SCALARS, delete("s_load_dword s5")], "is gone"),
    ("scalar-order", [swap("s_mul", "; s_mul")], "is gone"),
    ("scalar-order", [swap("s6, s4, 3", "s6, s7, 3")], "changes the kernel's work"),
    ("scalar-order", [before("s_mul", "s_endpgm")], "changes the kernel's work"),
    ("scalar-order", [move("s_mul", "s_load_dword s4")], "reads another value"),
    ("scalar-order", [swap("s4, 3", "s4, 3 ; flyviz: accept read-while-pending")], "does not mend it"),
    ("scalar-order", [DRAIN_SCALARS, before("s_mul", "s_wiat 0")], "s_wiat"),
    ("scalar-order", [before("s_mul", ".type second,@function", "second:")], "Not yet"),
    ("skipped-copy", [swap("asynccnt 1", "asynccnt 0")], RIGHT),
    ("skipped-copy", [before("s_cbranch", "s_wait_asynccnt 0"), delete("s_wait_asynccnt 1")], RIGHT),
    ("skipped-copy", [swap("asynccnt 1", "asynccnt 2")], "line 2"),
    ("skipped-copy", [swap("asynccnt 1", "loadcnt 0")], "line 2"),
    ("skipped-copy", [before(".Lno_next_tile:", "s_wait_asynccnt 0")], "line 2"),
    ("skipped-copy", [delete("s_cbranch")], "is gone"),
    ("skipped-copy", [move(".Lno_next_tile:", "global_load_async_to_lds_b32 v2")], "changes the kernel's work"),
    ("skipped-copy", [move("global_load_async_to_lds_b32 v2", "s_cbranch")], "Not yet"),
    ("read-at-barrier", [swap("s_wait_asynccnt", "s_wait_dscnt")], RIGHT),
    ("read-at-barrier", [before("s_barrier_signal", "s_wait_loadcnt_dscnt 0")], RIGHT),
    ("read-at-barrier", [before("s_barrier_wait", "s_wait_dscnt 0")], "at the signal"),
    ("read-at-barrier", [before("s_barrier_signal", "s_wait_dscnt 1")], "races"),
    ("read-at-barrier", [swap("asynccnt", "dscnt"), delete("s_barrier"), delete("s_barrier")], "is gone"),
    ("read-at-barrier", [move("ds_load", "global_load")], "moved past"),
    ("rolling-counts", COUNTS, RIGHT),
    ("rolling-counts", COUNTS[:1], "no load in flight"),
    ("rolling-counts", [COUNTS[1], COUNTS[1]], "waits for more"),
    ("rolling-counts", [COUNTS[0], COUNTS[0]], "v3 is read while"),
    ("rolling-counts", [swap("vmcnt(0)", "vmcnt(3)"), COUNTS[1]], "v1 is read while"),
    ("four-at-once", HOIST, RIGHT),
    ("four-at-once", HOIST[:2], "the aim is 300"),
    ("four-at-once", [delete("s_waitcnt")] * 4, "is read while"),
    ("four-at-once", [*HOIST, swap(" offset:12", "")], "changes the kernel's work"),
    ("cover-a-load", FETCH_FIRST, RIGHT),
    ("cover-a-load", FETCH_FIRST[1:], "reads another value"),
    (
        "cover-a-load",
        [move(start, "v_mfma_f32_32x32x2_f32 v[0:15], v16, v25") for start in ("v_add", "global")],
        "stalls",
    ),
    ("cover-a-load", [*FETCH_FIRST, move("v_mov", "v_mfma")], "reads another value"),
    ("cover-a-load", [delete("s_waitcnt")], "is read while"),
    ("loop-barrier", [before("s_cbranch", "s_barrier")], RIGHT),
    ("loop-barrier", [before("ds_write", "s_barrier")], RIGHT),
    ("loop-barrier", [swap("v3, v2", "v3, v2\ns_barrier")], "races"),
    ("loop-barrier", [before("s_endpgm", "s_barrier")], "races"),
    ("loop-barrier", [before("s_cbranch", "s_barrier", "s_barrier")], "two will do"),
    ("loop-barrier", [swap("v2, 256", "v2, 0")], "changes the kernel's work"),
    ("loop-barrier", [before("s_cbranch", "s_barrier"), move("ds_write", "v_add_f32")], "has passed"),
    ("next-tile", [THIS_TILE, READ_DONE], RIGHT),
    ("next-tile", [THIS_TILE], "races"),
    ("next-tile", [READ_DONE], "races"),
    ("next-tile", [swap("vmcnt(2)", "vmcnt(0)"), READ_DONE], "no copy is in flight"),
    ("next-tile", [THIS_TILE, READ_DONE, swap("lgkmcnt(0)", "0")], "no copy is in flight"),
    ("next-tile", [THIS_TILE, before("s_cbranch", "s_barrier")], "two will do"),
    ("round-the-loop", [before("v_max", "s_nop 7")], RIGHT),
    ("round-the-loop", [before("s_add", "s_nop 3"), before("s_cmp", "s_nop 3")], RIGHT),
    ("round-the-loop", [before("s_add", "s_nop 6")], "missing"),
    ("round-the-loop", [before("s_add", "s_nop 8")], "less would do"),
    ("round-the-loop", [before("s_add", "s_nop -1")], "Not yet"),
    ("round-the-loop", [before("s_add", "s_nop 6", "s_nop")], "would not assemble"),
    ("wmma-gap", [swap("s_nop 7", "v_nop 2\nv_nop\nv_nop")], "would not assemble"),
    ("round-the-loop", [before("v_mfma", "s_nop 7")], "missing"),
    ("fill-the-gap", [CONVERT_FIRST, NO_NOP, move("v_mfma", "v_mul_f32 v22")], RIGHT),
    ("fill-the-gap", [NO_NOP, move("v_mfma", "s_add_u32")], "v4 is read"),
    ("fill-the-gap", [CONVERT_FIRST, NO_NOP, move("v_mfma", "s_add_u32")], "1 is missing"),
    ("fill-the-gap", [NO_NOP, move("v_mfma", "v_add_u32 v20")], "reads another value"),
    ("fill-the-gap", [swap("s_nop 6", "s_waitcnt 0\n" * 7)], "less would do"),
    ("wmma-gap", [swap("s_nop 7", "v_nop\n" * 3)], RIGHT),
    ("wmma-gap", [swap("s_nop 7", "v_nop\n" * 2)], "missing"),
    ("wmma-gap", [swap("s_nop 7", "v_nop\n" * 4)], "less would do"),
    ("wmma-gap", [swap("s_nop 7", "s_nop 15")], "missing"),
    ("flag-after-store", [STORE_DONE], RIGHT),
    ("flag-after-store", [swap("loadcnt 0", "storecnt_dscnt 0")], RIGHT),
    ("flag-after-store", [swap("loadcnt 0", "storecnt 1")], "may still be in flight"),
    ("flag-after-store", [before("s_wait_loadcnt", "s_wait_storecnt 0")], "nothing here needs it"),
    ("flag-after-store", [delete("s_wait"), swap("; the flag", "\ns_wait_storecnt 0")], "may still be in flight"),
    ("flag-after-store", [STORE_DONE, move("global_store_b32 v2", "global_store_b32 v0")], "has passed"),
    ("flag-after-store", [swap("s_wait_loadcnt 0", "s_waitcnt vmcnt(0)")], "s_waitcnt"),
    ("split-the-count", split_waits(), RIGHT),
    ("split-the-count", split_waits(copies=2), "races"),
    ("split-the-count", split_waits(loads=2), "v4 is read while"),
    ("split-the-count", split_waits(copies=0), "belongs to the next tile"),
    ("split-the-count", split_waits(loads=0), "belongs to the next tile"),
    ("split-the-count", [*split_waits(loads=0), swap("v5, v3,", "v5,v[3],")], "belongs to the next tile"),
    ("split-the-count", split_waits(scalar=""), "s6 is read while"),
    ("split-the-count", [*split_waits(), move("s_wait_asynccnt", "ds_load")], "races"),
]

PLACE = "return row * 32 + column"
FIVE_SHUFFLES, LEADERS = swap("16, 32)", "16)"), [swap("% 64", "% 32"), swap("// 64", "// 32")]
EIGHT_WAVES, ROOM = swap("range(4)", "range(8)"), swap("BYTES = 16", "BYTES = 32")
PAD, LONG_STEPS = swap("ROW = STEP", "ROW = STEP + 8"), swap("STEP = 32", "STEP = 64")
ONE_BARRIER = swap("sums)\n        fx.barrier()", "sums)")
TWO_BUFFERS = [swap(f"{part}(lds", f"{part}(lds + (k & STEP) * 8 * ROW") for part in ("stash", "multiply")]
FENCE = swap("        fx.barrier()", "        fx.rocdl.sched_barrier(0)\n        fx.barrier()")

FLYDSL = [
    ("swizzle", [swap(PLACE, "return row * 32 + (column + row) % 32")], RIGHT),
    ("swizzle", [swap(PLACE, "return row * 32 + (column ^ row % 16)")], "2-way"),
    ("swizzle", [swap(PLACE, "return row * 33 + column"), swap("4096", "4224")], "4,224 bytes"),
    ("swizzle", [swap(PLACE, "return row * 33 + column")], "LDS"),
    ("swizzle", [swap("place(column, first + 8 * n)", "place(first + 8 * n, column)")], "992 are wrong"),
    ("swizzle", [swap(PLACE, "return row * 32 + (column ^ row)"), delete("fx.barrier")], "races"),
    ("wave-sum", [FIVE_SHUFFLES, *LEADERS, EIGHT_WAVES, ROOM], RIGHT),
    ("wave-sum", [], "are wrong"),
    ("wave-sum", [*LEADERS, EIGHT_WAVES, ROOM], "are wrong"),
    ("wave-sum", [FIVE_SHUFFLES, *LEADERS, ROOM], "are wrong"),
    ("wave-sum", [FIVE_SHUFFLES, *LEADERS, EIGHT_WAVES], "LDS"),
    ("wave-sum", [swap("x = data[t]", "x = data[t")], "SyntaxError"),
    ("gemm-banks", [swap("ROW = STEP", "ROW = STEP + 4")], RIGHT),
    ("gemm-banks", [swap("ROW = STEP", "ROW = STEP + 16")], "the aim is 20,000"),
    ("gemm-banks", [swap("range(0, K,", "range(0, K // 2,")], "are wrong"),
    ("gemm-banks", [PAD, swap("(k + STEP) % K", "k + STEP")], "which has only 262,144"),
    ("gemm-banks", [PAD, swap("top * N + left", "left * N + top")], "are wrong"),
    ("gemm-banks", [swap("STEP = 32", "STEP = 128"), PAD], "can have 65,536"),
    ("gemm-barriers", [PAD, ONE_BARRIER, *TWO_BUFFERS, swap("BYTES = 2", "BYTES = 4")], RIGHT),
    ("gemm-barriers", [PAD, ONE_BARRIER], "races"),
    ("gemm-barriers", [PAD, FENCE], "32 barriers"),
    ("gemm-record", [PAD, LONG_STEPS, FENCE], RIGHT),
    ("gemm-record", [PAD, LONG_STEPS], "the aim is 17,000"),
]


@pytest.mark.parametrize(("name", "edits", "words"), ASSEMBLY)
def test_an_edited_listing_is_judged_by_what_it_does(name, edits, words):
    assert words in verdict(name, edits)


@needs_flydsl
@pytest.mark.parametrize(("name", "edits", "words"), FLYDSL)
def test_an_edited_source_is_compiled_and_run(name, edits, words):
    assert words in verdict(name, edits)


@pytest.mark.parametrize(
    ("name", "answer", "right"),
    [("hide-a-load", 53, [53, 54]), ("row-padding", 16, [16]), ("nop-count", 4, [4])],
)
def test_a_number_is_right_and_its_neighbours_are_not(name, answer, right):
    for number in {answer - 1, answer, answer + 1, -answer, *(answer ^ 1 << bit for bit in range(32))}:
        assert bool(fv.check(name, number)) == (number in right), number


def test_a_whole_quotient_is_a_number_and_a_quoted_one_is_told_apart():
    assert fv.check("row-padding", 128 / 8) and not fv.check("row-padding", 16.5)
    assert "no quotes" in fv.check("nop-count", "s_nop 4").words


@needs_flydsl
@pytest.mark.parametrize(
    ("name", "edit", "code"),
    [
        ("gemm-banks", swap("stash(lds", "stsh(lds"), "At `stsh(lds, runs)`"),
        ("wave-sum", swap("LDS_BYTES = 16", "LDS_BYTES = 4"), "At `lds[t // 64] = x`"),
    ],
)
def test_a_fault_in_a_compiled_answer_is_shown_at_the_readers_own_code(name, edit, code):
    assert code in verdict(name, [edit])


def test_the_latency_over_an_instructions_time_need_not_be_rounded():
    assert fv.check("hide-a-load", 213 / 4) and not fv.check("hide-a-load", float("inf"))


@needs_flydsl
def test_the_gemm_is_right_before_and_after_and_gains_what_the_lesson_says():
    assert shown("parts") == tuning_a_gemm.PARTS
    for variable, cycles in (("plain", "38,216"), ("pipelined", "26,842")):
        assert f"It is correct, but takes {cycles} modelled" in fv.check("gemm-banks", shown(variable)).words
        assert cycles in SHOWN
