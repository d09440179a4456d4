"""What the pictures, the Timeline and a lowering show of a race."""

import re
from xml.etree import ElementTree

from test_races import double_buffer

import flyviz as fv
from flyviz.views import lds

SVG = "{http://www.w3.org/2000/svg}"
RACY = double_buffer(2).replace(" / ", "\n")
TRANSPOSE = """
@tile = addrspace(3) global [256 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) "amdgpu-flat-work-group-size"="128,128" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store volatile i32 %x, ptr addrspace(3) %own
  BARRIER
  %mirror = xor i32 %id, 127
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %v = load volatile i32, ptr addrspace(3) %other
  store i32 %v, ptr addrspace(1) %out
  ret void
}"""


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_picture_has_the_buffers_the_barriers_and_the_race():
    said = texts(lds.over_time(fv.explain(RACY, "gfx950"), 11))
    assert said[:2] == ["A 00000–000ff", "B 01000–010ff"]
    assert [text for text in said if text.isdigit()][:5] == ["10", "13", "18", "21", "10"]
    assert "✖ line 11's read (wave 0) meets line 4's copy (wave 0)" in said


def test_in_a_correct_double_buffer_no_use_lies_under_a_fill():
    def overlaps(count):
        uses = fv.explain(double_buffer(count).replace(" / ", "\n"), "gfx950").lds_window(11).uses
        pairs = ((fill, use) for fill in uses for use in uses if fill.writes and not use.writes)
        return any(f.buffer == u.buffer and f.start < u.end and u.start < f.end for f, u in pairs)

    assert not overlaps(1) and overlaps(2)


def test_the_picture_of_a_conflict_stacks_the_lanes_of_a_bank():
    report = fv.explain("v_lshlrev_b32 v1, 3, v0\nds_read_b32 v2, v1", "gfx942")
    cells = ElementTree.fromstring(lds.at_access(report, report.lds_accesses[0])).findall(f"{SVG}g")
    columns = {}
    for cell in cells:
        columns.setdefault(cell.find(f"{SVG}rect").get("x"), []).append(int(cell.find(f"{SVG}text").text))
    assert list(columns.values()) == [[lane, lane + 16] for lane in range(16)]


def test_the_timeline_opens_on_the_race_and_keeps_its_launch():
    timeline = fv.Timeline(RACY, "gfx950", threads=64, arguments={8: 3})
    assert timeline.line == 11 and "LDS addresses against time" in timeline.detail + timeline.main
    scope = {}
    exec(timeline.python().replace("fv.Timeline(", "again = fv.Timeline(", 1), scope)
    assert scope["again"].result.request == timeline.result.request


def test_a_descriptor_opens_in_the_inspector_with_its_unknown_bits():
    timeline = fv.Timeline("s_mov_b32 s7, 0x27000\nbuffer_load_dword v1, v0, s[4:7], 0 offen", "gfx942", line=2)
    timeline.act("inspect")
    assert timeline.follower.result.hex == f"0x00027000{'?' * 24}"


def test_a_lowering_has_the_race_at_the_snippets_line():
    barrier = 'fence syncscope("workgroup") release\ncall void @llvm.amdgcn.s.barrier()'
    assert not [f for f in fv.lower(TRANSPOSE.replace("BARRIER", barrier), "gfx942").findings if f.severity != "note"]
    (error,) = (f for f in fv.lower(TRANSPOSE.replace("BARRIER", ""), "gfx942").findings if f.severity != "note")
    assert (error.kind, error.line) == ("lds-race", 10) and re.match(r"In the ISA for gfx942, line \d+", error.message)
