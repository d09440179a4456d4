"""The Explorer's options, pins, cache and files, driven by the messages that its page sends."""

import json
import re
import time
from html import unescape

import pytest
from oracles import needs_flydsl, program
from test_state import page, recreated

import flyviz as fv
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.table import FRONT_ENDS, front_end_of
from flyviz.widgets.explorer import builds, following, options

pytestmark = needs_flydsl

BUILDER = """\
import flydsl.compiler as flyc
import flydsl.expr as fx

open(__file__ + ".runs", "a").write("x")

def build(left=3):
    @flyc.kernel
    def double(a: fx.Tensor):
        x = a[fx.thread_idx.x]
        fx.rocdl.s_waitcnt(vmcnt=0, lgkmcnt=left)
        a[fx.thread_idx.x] = x + x

    @flyc.jit
    def launch(a: fx.Tensor):
        double(a).launch(grid=(1, 1, 1), block=(64, 1, 1))

    return launch
"""
REVERSE = """\
__global__ __launch_bounds__(256) void reverse(const float* in, float* out) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[threadIdx.x];
#ifndef RACY
  __syncthreads();
#endif
  out[threadIdx.x] = tile[255 - threadIdx.x];
}
"""


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr(following, "SECONDS", 0.02)


@pytest.fixture
def compiles(monkeypatch):
    """The targets of each call of the compiler."""
    calls = []

    def counting(source, archs, **given):
        calls.append(list(archs))
        return fv.lower_many(source, archs, **given)

    monkeypatch.setattr(builds, "lower_many", counting)
    return calls


def do(explorer, action, **data):
    explorer.act(action, **data)
    explorer.wait()
    assert "which is a bug" not in explorer.error


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def marks(explorer):
    remarks = json.loads(unescape(re.search('data-remarks="([^"]*)"', explorer.editor)[1]))
    return {int(line): severity for line, (severity, _, _) in remarks.items()}


def open_rows(html, pane):
    """The text of a pane's rows that are not folded away."""
    body = re.split('<h4>|class="fv-remarks', html.split(f'data-pane="{pane}"')[1])[0]
    rows = re.findall(r"</u>(.*?)</div>", re.sub("<details>.*?</details>", "", body))
    return [unescape(re.sub("<[^>]*>", "", row)).strip() for row in rows]


def test_every_language_has_an_example():
    shown = {front_end_of(example.source).name for example in EXAMPLES.values()}
    assert shown >= FRONT_ENDS.keys() - {"triton-ir"}  # which is a dump of another's stage


def test_the_buttons_and_panes_are_the_languages_own_in_the_compilers_order():
    explorer = fv.Explorer("LLVM IR: a wait that gets tightened", "gfx942 gfx950", stages="isa rocdl optimized")
    assert re.findall(r'data-stage="(\w+)"', explorer.editor) == ["llvm", "optimized", "isa"]
    assert re.findall(r'data-pane="(\w+) gfx950', explorer.main) == explorer.stages == ["optimized", "isa"]
    assert 'data-do="option"' not in explorer.editor


def test_ir_opens_on_the_users_code_and_no_line_is_cut():
    explorer = fv.Explorer("One wait, two generations", "gfx942", stages="rocdl llvm")
    for stage in ("rocdl", "llvm"):
        rows = open_rows(explorer.main, f"{stage} gfx942")
        assert "workitem.id.x" in rows[0] and not any("tractvalue" in row or "insertvalue" in row for row in rows)
    explorer.source = f'llvm.inline_asm has_side_effects "; {"x" * 900} end", "" : () -> ()'
    assert "x end" in open_rows(explorer.main, "rocdl gfx942")[0]


def test_a_tightened_wait_is_marked_with_its_cause_until_its_line_changes():
    explorer = fv.Explorer("LLVM IR: a wait that gets tightened")
    (wait,) = (wait for wait in explorer.result["gfx942"].waits if wait.verdict == "tightened")
    assert marks(explorer) == {11: "note"} and wait.why and wait.why.split("`")[0] in unescape(explorer.main)
    do(explorer, "typed", value=f"nonsense\n{explorer.source}")
    assert not marks(explorer)


def test_going_back_compiles_nothing(compiles):
    explorer = fv.Explorer("rocdl.s.sleep 1", "gfx942")
    for text in ("nonsense", "rocdl.s.sleep 2"):
        do(explorer, "typed", value=text)
    do(explorer, "add_arch", value="gfx950")
    assert compiles == [["gfx942"]] * 3 + [["gfx950"]]
    do(explorer, "stage", stage="llvm")
    for _ in range(4):
        do(explorer, "undo")
    assert len(compiles) == 4 and "s_sleep 1" in explorer.result["gfx942"].isa
    do(explorer, "run")
    assert len(compiles) == 5


def test_a_flag_against_a_pin_shows_a_race_at_its_line():
    program("clang-22")
    explorer = fv.Explorer(REVERSE, "gfx942")
    explorer.pin()
    assert "None of 1 region changed" in explorer.main and not marks(explorer)
    do(explorer, "option", name="flags", value="-DRACY")
    assert "1 new error" in explorer.main and marks(explorer) == {7: "error"} and "occupancy" in explorer.main
    assert page(recreated(explorer)) == page(explorer) and "1 new error" in explorer._bundle()["text/html"]
    do(explorer, "typed", value="__global__ nonsense")
    do(explorer, "pin")
    assert "can be pinned" in explorer.error and explorer.state.pinned.build.source == REVERSE


def test_a_header_is_shown_linked_and_followed(tmp_path):
    program("clang-22")
    (tmp_path / "tile.h").write_text("// <b>\n" * 20 + REVERSE)
    (tmp_path / "k.hip").write_text('#include "tile.h"\n')
    explorer = fv.Explorer(tmp_path / "k.hip")
    explorer.pin()
    isa, files = explorer.main.split('data-pane="isa')[1].split('data-pane="files"')
    (barrier,) = re.findall(r'data-from="(\w+)"><u[^>]*>\d+ </u>\s*<i[^>]*>s_barrier', isa)
    assert f'data-from="{barrier}"><u>25 </u>' in files and "<b>\n" not in files and "&lt;b&gt;" in files
    (tmp_path / "tile.h").write_text("#define RACY\n" + REVERSE)
    until(lambda: "1 new error" in explorer.main)
    assert ">tile.h:8</button>" in explorer.main and "✖8" in explorer.main and not marks(explorer)
    explorer.close()


def test_a_file_is_followed_and_typed_text_is_never_lost(tmp_path):
    (file := tmp_path / "k.mlir").write_text("rocdl.s.sleep 1")
    explorer = fv.Explorer(str(file))
    file.unlink()
    until(lambda: "cannot be read" in explorer.editor)
    file.write_text("rocdl.s.sleep 22")
    until(lambda: "s_sleep 22" in explorer.result["gfx942"].isa)
    assert "sleep" not in explorer.python() and page(recreated(explorer)) == page(explorer)

    do(explorer, "typed", value="rocdl.s.sleep 3")
    file.write_text("rocdl.s.sleep 4")
    until(lambda: "your edits are kept" in explorer.editor)
    assert explorer.source == "rocdl.s.sleep 3" and recreated(explorer).state == explorer.state
    do(explorer, "load")
    assert "s_sleep 4" in explorer.result["gfx942"].isa
    do(explorer, "undo")
    assert explorer.source == "rocdl.s.sleep 3"

    do(explorer, "load")
    do(explorer, "typed", value="rocdl.s.sleep 5")
    do(explorer, "undo")
    file.write_text("rocdl.s.sleep 66")
    until(lambda: explorer.source == "rocdl.s.sleep 66")
    do(explorer, "redo")
    assert explorer.source == "rocdl.s.sleep 5"
    explorer.close()
    until(lambda: not explorer._watcher._thread.is_alive())


def test_code_runs_only_when_asked_whatever_changes(tmp_path):
    (file := tmp_path / "k.py").write_text(BUILDER)
    runs = tmp_path / "k.py.runs"
    explorer = fv.Explorer(file, run=False)
    (offer,) = re.findall(r'<option value="(build[^"]*)"', explorer.editor)
    do(explorer, "offer", value=unescape(offer))
    assert not runs.exists()
    do(explorer, "run")
    assert "lgkmcnt(3)" in explorer.result["gfx942"].isa

    do(explorer, "option", name="call", value="build(left=5)")
    do(explorer, "option", name="arguments", value="a=64xf16")
    file.write_text(f"{BUILDER}# saved\n")
    until(lambda: "# saved" in explorer.source)
    explorer.flags = ""
    assert recreated(explorer).editor == explorer.editor and "Shift-Enter" in explorer.editor
    assert runs.read_text() == "x"
    do(explorer, "run")
    assert re.search(r"lgkmcnt\(5\)\s+v_add_f16", explorer.result["gfx942"].isa)
    for _ in range(3):
        do(explorer, "undo")
    assert "lgkmcnt(3)" in explorer.result["gfx942"].isa and runs.read_text() == "xx"
    explorer.call = "build(left=7)"
    assert "lgkmcnt(7)" in explorer.result["gfx942"].isa
    do(explorer, "typed", value="import flydsl\ndef (")
    explorer.close()


def test_a_changed_import_waits_for_run(tmp_path):
    (module := tmp_path / "kernels.py").write_text(BUILDER)
    explorer = fv.Explorer("from kernels import build", call="build()", folder=tmp_path)
    assert "fx.rocdl.s_waitcnt(vmcnt=0, lgkmcnt=left)" in open_rows(explorer.main, "files")
    module.write_text(BUILDER.replace("left=3", "left=11"))
    until(lambda: "Shift-Enter" in explorer.editor)
    assert explorer._status["stale"] and (tmp_path / "kernels.py.runs").read_text() == "x"
    do(explorer, "run")
    assert "lgkmcnt(11)" in explorer.result["gfx942"].isa
    explorer.close()


def test_arguments_pass_through_their_box():
    given = {"a": "128x64xf16", "n": -3, "scale": 0.5, "on": True, "shape": (1, 2), "word": "a, b=c", "digits": "64"}
    assert options.arguments_in(options.arguments_text(given)) == given
    assert options.arguments_in(" n = 0x10 a=0x4xf32,") == {"n": 16, "a": "0x4xf32"}
    explorer = fv.Explorer("FlyDSL kernel", "gfx942", arguments="src=")
    assert "not 'src='" in explorer.error and 'aria-invalid="true"' in explorer.editor


def test_an_option_that_the_language_does_not_take_keeps_its_box():
    explorer = fv.Explorer("rocdl.s.sleep 1", flags=["-DA=b c"])
    assert "flags is for HIP" in explorer.error and "-DA=b c" in explorer.editor


def test_what_several_targets_have_at_one_line_is_listed_once_and_loses_no_message():
    explorer = fv.Explorer("rocdl.s.waitcnt 0xc07f", "gfx1100 gfx1101 gfx1150")
    remarks = explorer.main.split('class="fv-remarks"')[1].split('class="fv-files"')[0]
    assert remarks.count("fv-warning") == 1 and "Also on gfx1101 and gfx1150" in remarks
    assert all(f"On {arch}, 0xc07f" in remarks for arch in explorer.archs)
    lowering = explorer.result["gfx1100"]
    assert "VGPRs" in lowering.resources._repr_html_() and "Emitted" in lowering.waits._repr_html_()
