"""Editing in the Timeline, what it opens on, and its time view."""

import json
import re
from html import unescape

import pytest
from oracles import build_object, llvm_mc, run
from random_kernels import module
from test_state import page, recreated

import flyviz as fv
from flyviz.analysis.examples import PIPELINED_LOOP
from flyviz.views import waves
from flyviz.views.timeline import Chart

MFMAS = "v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[4:5], a[0:15]\n" * 8
LATE = f"""\
kernel:                     ; mine
s_mov_b32 s8, 16
.Lloop:
{MFMAS}v_add_u32 v0, 4, v0
global_load_dword v1, v0, s[0:1] ; the next
s_waitcnt vmcnt(0) ; too soon
v_add_f32 v6, v6, v1
s_sub_i32 s8, s8, 1
s_cmp_gt_i32 s8, 0
s_cbranch_scc1 .Lloop
s_endpgm
"""
LOAD, WAIT, USE = 13, 14, 15


def acted(timeline, do, **data):
    timeline.act(do, **data)
    timeline.wait()
    return timeline


def words(html):
    return unescape(re.sub("<[^>]+>", "", html))


def code(timeline):
    return [instruction.text for instruction in timeline.result.listing.instructions]


def trace_of(rows):
    """Each row is an instruction of four bytes, with its hits and its stall."""
    cells = [[text, 0, n, "", 1, 4 * n, hits, stall + hits, stall] for n, (text, hits, stall) in enumerate(rows)]
    return json.dumps({"code": cells})


TRACE = trace_of(
    [
        ("s_cbranch_scc0 4", 1, 0),
        ("ds_read_b32 v1, v0", 0, 0),
        ("v_mov_b32_e32 v2, v1", 0, 0),
        ("s_waitcnt lgkmcnt(0)", 0, 0),
        ("s_cbranch_vccnz 65532", 0, 0),
        ("v_mov_b32_e32 v4, v5", 9, 0),
        ("ds_read_b32 v3, v0", 9, 0),
        ("s_waitcnt lgkmcnt(0)", 9, 900),
        ("s_cbranch_vccnz 65532", 9, 0),
        ("s_endpgm", 1, 0),
    ]
)


def test_a_hoisted_load_takes_its_address_along_and_the_loop_gains():
    timeline = fv.Timeline(LATE, "gfx942")
    assert timeline.line == WAIT
    timeline.line = LOAD
    acted(timeline, "furthest", by="-1")
    assert (timeline.edits, timeline.line) == (["move 12 13 before 4"], 5)
    assert "Moved with it, to compute the same: line 4" in words(timeline.detail)
    before, after = (report.hottest.cost.cycles for report in (timeline.original, timeline.result))
    assert after < before - 200
    assert f"✓ No new error or warning.The loop: {before:,} → {after:,} cycles a trip, modelled" in words(
        timeline.editor
    )
    assert "moved from line 13" in timeline.main
    assert sorted(timeline.text.split("\n")) == sorted(LATE.split("\n"))
    assert not llvm_mc("gfx942", text=timeline.text).returncode
    assert page(recreated(timeline))[:4] == page(timeline)[:4]


def test_steps_are_one_edit_and_stepping_back_is_none():
    timeline = fv.Timeline(LATE, "gfx942", line=12)
    for _ in range(3):
        acted(timeline, "move", by="-1")
    assert timeline.edits == ["move 12 before 9"]
    for _ in range(3):
        acted(timeline, "move", by="1")
    assert (timeline.edits, timeline.line, timeline.text) == ([], 12, LATE)


def test_a_move_that_would_break_the_kernel_is_made_only_when_asked_and_is_no_gain():
    text = "ds_write_b32 v0, v1\nglobal_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\ns_endpgm"
    timeline = acted(fv.Timeline(text, "gfx942", line=2), "move", by="-1")
    assert not timeline.edits and "no higher and compute the same: line 1 reads v1" in words(timeline.detail)
    acted(timeline, "edit", value=re.search(r'data-value="([^"]*)">Move it anyway', timeline.detail)[1])
    assert "It no longer computes the same, so these costs are no gain" in timeline.editor
    assert "line 2 It now reads v1 from line 1, not earlier code" in words(timeline.editor)


def test_a_new_error_is_mended_with_one_click():
    timeline = acted(fv.Timeline(LATE, "gfx942", line=WAIT), "delete")
    assert "1 new error, so these costs are no gain yet" in timeline.editor
    assert "s_waitcnt vmcnt(0) was above" in timeline.main and "; too soon" in timeline.text
    acted(timeline, "fix", number=re.search(r'data-number="(\d+)"', timeline.editor)[1])
    assert timeline.result.passes and timeline.result.wait_at(timeline.line)
    assert timeline.edits == ["delete 14", "insert s_waitcnt vmcnt(0) before 15"]


def test_counts():
    timeline = acted(fv.Timeline(LATE, "gfx942", line=WAIT), "count", name="lgkmcnt", value="2")
    acted(timeline, "count_on", by="1")
    assert timeline.edits == ["replace 14 with s_waitcnt vmcnt(1) lgkmcnt(2)"]
    assert "s_waitcnt vmcnt(1) lgkmcnt(2) ; too soon" in timeline.text
    acted(timeline, "count", name="vmcnt", value="64")
    assert "from 0 to 63" in timeline.error and 'value="64"' in timeline.detail
    acted(timeline, "count", name="vmcnt", value="")
    assert timeline.result.wait_at(WAIT).limits == {"lgkmcnt": 2} and not timeline.error


def test_a_barrier_is_inserted_as_the_gpu_spells_it():
    timeline = fv.Timeline("v_mov_b32 v0, 0\ns_endpgm", "gfx1201", line=2)
    acted(timeline, "insert", value=re.search('value="(s_barrier[^"]*)"', timeline.detail)[1])
    assert code(timeline)[1:3] == ["s_barrier_signal -1", "s_barrier_wait -1"] and timeline.line == 2


def test_a_barrier_that_goes_makes_a_race():
    timeline = acted(fv.Timeline(threads=256, line=20), "delete")
    assert timeline.result.races and "new error" in timeline.editor
    assert "only one wave was run" in acted(fv.Timeline(line=20), "delete").editor


def test_all_new_errors_are_mended_together():
    timeline = fv.Timeline(edits=["delete 13", "delete 23"])
    acted(timeline, "fix", number=re.search(r'data-number="([\d ]+)">Fix all', timeline.editor)[1])
    assert timeline.result.passes


def test_undo_passes_over_mere_looking():
    timeline = acted(fv.Timeline(LATE, "gfx942", line=WAIT), "count_on", by="1")
    timeline.line, timeline.view = USE, "time"
    assert not acted(timeline, "undo").edits
    assert acted(timeline, "redo").edits


def test_a_wait_leaves_its_loop_past_a_label_on_its_own_line():
    text = (
        "s_load_dword s2, s[0:1], 0\nloop: s_waitcnt lgkmcnt(0)\nv_add_u32 v0, s2, v0\ns_cbranch_vccnz loop\ns_endpgm"
    )
    timeline = acted(fv.Timeline(text, "gfx942", line=2), "move", by="-1")
    assert timeline.line not in timeline.result.loops[0] and "✓" in timeline.editor


def test_a_slow_kernel_shows_the_edit_before_its_costs():
    timeline = fv.Timeline(LATE, "gfx942", line=WAIT)
    timeline.state.bench.seconds = 1
    timeline.act("count_on", by="1")
    assert "was s_waitcnt vmcnt(0)" in timeline.main and timeline._status["stale"]
    timeline.wait()
    assert "1 new error" in timeline.editor and not timeline._status["stale"]


MACROS = """\
.macro pair a
  v_mov_b32 v[\\a], 0
  v_mov_b32 v[\\a+1], 0
.endm
.set n, 1
v_mov_b32 v9, n
.set n, 2
s_nop 0
pair 2
.rept 2
  s_waitcnt vmcnt(0)
.endr
s_endpgm
"""


def test_a_macros_use_moves_whole():
    llvm_mc("gfx942", text="")
    timeline = acted(fv.Timeline(MACROS, "gfx942", line=9), "move", by="-1")
    assert "pair 2\ns_nop 0" in timeline.text and not llvm_mc("gfx942", text=timeline.text).returncode


@pytest.mark.parametrize(
    ("line", "do", "data", "cause"),
    [
        (6, "move", {"by": "1"}, "Line 6 would stand for other code"),
        (10, "delete", {}, "`.rept` directive"),
        (8, "drop", {"line": "8", "side": "after", "onto": "10"}, "is a directive"),
        (13, "move", {"by": "-1"}, "decides where control goes"),
        (6, "delete", {}, "Only a wait"),
    ],
)
def test_what_cannot_be_edited_says_why(line, do, data, cause):
    llvm_mc("gfx942", text="")
    timeline = acted(fv.Timeline(MACROS, "gfx942", line=line), do, **data)
    assert cause in timeline.error and not timeline.edits


@pytest.mark.parametrize("edits", ["delete 9", ["delete 99"], ["shift 9"], ["insert v_nonsense before 9"], [9]])
def test_bad_edits_from_python(edits):
    with pytest.raises(fv.FlyvizError):
        fv.Timeline(edits=edits)


def test_an_included_file_is_still_found(tmp_path):
    llvm_mc("gfx942", text="")
    (tmp_path / "names.inc").write_text(".set n, 3\n")
    (tmp_path / "k.s").write_text('.include "names.inc"\nv_mov_b32 v1, n\ns_nop 0\ns_endpgm\n')
    timeline = acted(fv.Timeline(tmp_path / "k.s", "gfx942", line=3), "move", by="-1")
    assert timeline.edits and timeline.result.complete and timeline.text.startswith('.include "names.inc"')


def test_a_numeric_branch_keeps_its_target():
    llvm_mc("gfx942", text="")
    text = "s_nop 1\nv_mov_b32 v0, 0\ns_cbranch_vccnz -2 ; again\ns_endpgm"
    timeline = acted(fv.Timeline(text, "gfx942", line=3), "insert", value="s_nop 0")
    assert "s_cbranch_vccnz .Lline_2 ; again" in timeline.text
    assert timeline.result.loops[0].places == range(1, 4)


def test_an_address_by_distance_is_refused():
    text = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 0x100\ns_addc_u32 s1, s1, 0\ns_nop 0\ns_endpgm"
    assert "by a distance in bytes" in acted(fv.Timeline(text, "gfx942", line=4), "delete").error


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_a_code_object_assembles_back_to_its_own_code_and_metadata(arch, tmp_path):
    isa = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=module(5, kernels=2)).stdout
    timeline = fv.Timeline(build_object(arch, isa, tmp_path / "k.o"))
    again = fv.explain(build_object(arch, timeline.text, tmp_path / "again.o"))
    assert [instruction.text for instruction in again.listing.instructions] == code(timeline)
    assert again.listing.metadata.kernels == timeline.result.listing.metadata.kernels != {}
    acted(timeline, "insert", value="s_nop 0")
    edited = fv.explain(build_object(arch, timeline.text, tmp_path / "edited.o"))
    assert len(edited.loops) == len(again.loops) and edited.complete and "✓" in timeline.editor


def test_a_trace_opens_on_code_that_ran_and_an_edited_one_has_no_measurements():
    timeline = fv.Timeline(TRACE, "gfx942")
    assert timeline.result.worst.line == 3 and timeline.line == 8
    assert timeline.main.count("fv-never-ran") == 4 and "(measured)" in timeline.main
    timeline.line = 7
    acted(timeline, "move", by="-1")
    assert "measured)" not in timeline.main + timeline.detail and "The trace measured the original" in timeline.editor
    assert len(timeline.result.loops) == 2 and not llvm_mc("gfx942", text=timeline.text).returncode
    assert acted(timeline, "revert").result.is_measured and timeline.line == 7


def test_the_launch_boxes_keep_what_is_typed():
    timeline = acted(fv.Timeline(), "threads", value="16, 16")
    acted(timeline, "arguments", value="16 = 9")
    assert timeline.result.request == ((16, 16, 1), {16: 9}) and timeline.result.hottest.cost.trips == 9
    for do, text, cause in (("arguments", "K=", "must be a number"), ("arguments", "K=1", "byte offset")):
        twin = recreated(acted(timeline, do, value=text))
        assert cause in timeline.error and timeline._status["stale"]
        assert f'value="{text}"' in twin.controls and twin.error == timeline.error


def test_a_model_is_used_for_edits_and_kept_in_python():
    slow = fv.Model.of("gfx942").assuming({"L1": 5000, "L2": 5000, "L3": 5000, "DRAM": 5000})
    timeline = acted(fv.Timeline(LATE, "gfx942", model=slow, line=USE), "insert", value="s_nop 0")
    assert timeline.result.wait_at(WAIT).estimate == recreated(timeline).result.wait_at(WAIT).estimate > 4000


def test_loops_are_marked_and_debug_labels_hidden():
    html = Chart(fv.explain(PIPELINED_LOOP.replace(".Lloop:", ".Ltmp3:\n.Lloop:"))).html()
    assert ".Ltmp3" not in html and re.search(r"\.Lloop: +the hot loop, to line 31: [\d,]+ cycles", words(html))


def test_the_time_view_opens_on_two_trips_and_its_stalls_are_the_estimates():
    timeline = fv.Timeline(LATE, "gfx942", view="time")
    report = timeline.result
    assert waves.two_trips(report, WAIT).length == pytest.approx(2 * report.hottest.cost.cycles, abs=2)
    stalls = re.findall(rf"Line {WAIT}: s_waitcnt vmcnt\(0\); (\d+) cycles \(modelled\)", timeline.extras)
    assert [int(cycles) for cycles in stalls] == [report.wait_at(WAIT).estimate] * 2
    length = waves.two_trips(report, WAIT).length
    assert acted(timeline, "zoom", by="2").state.window.length == round(length / 2)
    assert acted(timeline, "pan", by="-99").state.window.start == 0
    assert page(recreated(timeline)) == page(timeline)


def test_a_long_run_is_drawn_in_columns():
    timeline = acted(fv.Timeline(LATE.replace("s8, 16", "s8, 900"), "gfx942", view="time"), "window", value="whole")
    assert timeline.extras.count("<rect") < 1500 and "% stall at a wait" in timeline.extras
