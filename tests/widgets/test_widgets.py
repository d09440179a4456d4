"""The widgets, driven by the messages that their pages send."""

import threading

import pytest
from oracles import needs_flydsl

import flyviz as fv
from flyviz.lowering.examples import EXAMPLES


@needs_flydsl
def test_the_newest_edit_wins_and_cancels_a_long_compile():
    explorer = fv.Explorer("rocdl.s.sleep 1", "gfx942")
    explorer.act("typed", value="%y = arith.mulf %x, %x : vector<65536xf32>")
    slow = explorer._jobs._thread
    explorer.act("typed", value="rocdl.s.sleep 2")
    explorer.wait()
    slow.join(5)
    assert not slow.is_alive() and "s_sleep 2" in explorer.result["gfx942"].isa and not explorer.error


@needs_flydsl
def test_a_target_fails_in_its_own_column_and_a_bad_edit_keeps_the_result():
    explorer = fv.Explorer("rocdl.s.wait.dscnt 1", "gfx942 gfx1201")
    assert "gfx942 has no s_wait_dscnt" in explorer.main and not explorer.error
    explorer.source = "\nnonsense"
    assert explorer.error.startswith("Line 2") and "s_wait_dscnt 0x1" in explorer.result["gfx1201"].isa


@needs_flydsl
def test_python_runs_only_when_asked(tmp_path):
    explorer = fv.Explorer("FlyDSL kernel")
    source = EXAMPLES["FlyDSL kernel"].source + f"open({str(tmp_path / 'ran')!r}, 'w')"
    for do, data in (("typed", {"value": source}), ("add_arch", {"value": "gfx950"}), ("stage", {"stage": "llvm"})):
        explorer.act(do, **data)
        explorer.wait()
    assert not (tmp_path / "ran").exists() and "Shift-Enter" in explorer.editor
    explorer.act("run")
    explorer.wait()
    assert (tmp_path / "ran").exists()


def test_the_timeline_opens_on_the_loop_and_steps():
    timeline = fv.Timeline()
    assert timeline.line in timeline.result.hottest and "Retires" in timeline.detail
    timeline.act("step", by="1", to="wait")
    assert timeline.result.wait_at(timeline.line).retires == (10, 18)


def test_the_lab_runs_and_overlays_saved_studies():
    lab = fv.LatencyLab(study="working_set")
    lab.act("device", value="model:gfx1030")
    lab.act("sweep", name="bytes", value="4K, 1M")
    lab.act("run")
    lab.wait()
    assert [row["median"] for row in lab.result.rows] == [73, 222]
    lab.act("open", file="a.json", value=fv.measure("working_set", "model:MI210", bytes=4096).to_json())
    assert all(name in lab.main for name in ("MI300X", "RX 6900 XT", "MI210"))
    lab.act("open", file="b.json", value="{")
    assert "b.json is damaged" in lab.error and len(lab.runs) == 3


@needs_flydsl
def test_toggling_a_stage_compiles_nothing_and_undo_brings_a_snippet_back():
    explorer = fv.Explorer("rocdl.s.sleep 9", "gfx942")
    result = explorer.result
    explorer.act("stage", stage="optimized")
    assert explorer.result is result and "Optimised IR" in explorer.main
    explorer.act("example", value="Split counters")
    explorer.act("undo")
    explorer.wait()
    assert (explorer.source, explorer.archs) == ("rocdl.s.sleep 9", ["gfx942"])
    assert "s_sleep 9" in explorer.result["gfx942"].isa and not explorer._status["stale"]


@needs_flydsl
def test_typed_text_is_never_taken_for_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.mlir").write_text("rocdl.s.sleep 9")
    explorer = fv.Explorer("k.mlir")
    assert "s_sleep 9" in explorer.result["gfx942"].isa
    explorer.source = "k.mlir"
    assert explorer.error and explorer._status["stale"]


@needs_flydsl
def test_an_observer_may_set_attributes_in_its_turn():
    inspector, explorer = fv.Inspector(1, encoding="s_sleep"), fv.Explorer("rocdl.s.sleep 1", "gfx942")
    inspector.observe(lambda change: setattr(explorer, "source", f"rocdl.s.sleep {int(change.new)}"), "result")
    explorer.observe(lambda _: setattr(explorer, "stages", ["isa"]), "result")
    inspector.act("flip", bit="2")
    assert "s_sleep 5" in explorer.result["gfx942"].isa and "LLVM IR" not in explorer.main


def test_each_study_keeps_its_sweeps_and_undo_only_hides_a_run():
    lab = fv.LatencyLab()
    lab.act("sweep", name="loads", value="2")
    lab.study = "hiding"
    lab.study = "wait_depth"
    assert lab.run().parameters["loads"] == [2] and 'value="2"' in lab.editor
    lab.act("undo")
    lab.act("sweep", name="loads", value="3")
    assert len(lab.runs) == 2 and lab.result is lab.runs[0]
    lab.act("toggle", number="1")
    assert lab.result.parameters["loads"] == [2]


def test_a_stopped_run_keeps_its_points():
    lab, stopped = fv.LatencyLab(), threading.Event()

    def stop_after_two_points(change):
        if "2 of" in change.new and not stopped.is_set():
            stopped.set()
            lab.act("stop")

    lab.observe(stop_after_two_points, "controls")
    lab.act("run")
    lab.wait()
    assert len(lab.result.rows) == 2 and not lab.result.complete and not lab.error


@pytest.mark.parametrize("name", ["arch", "archs", "stages", "line"])
def test_an_attribute_that_makes_no_sense_raises(name):
    widget = {"arch": fv.Inspector, "line": fv.Timeline}.get(name, fv.Explorer)()
    before = getattr(widget, name)
    with pytest.raises(fv.FlyvizError):
        setattr(widget, name, ["nonsense"])
    assert getattr(widget, name) == before


@needs_flydsl
def test_typing_keeps_the_timeline_and_what_it_has_opened():
    explorer = fv.Explorer(archs="gfx942")
    explorer.act("bits", encoding="s_waitcnt", bits="0x0f71", arch="gfx942", line="14")
    explorer.act("timeline")
    timeline = explorer.follower
    timeline.act("measure", arch="gfx942")
    explorer.act("typed", value=f"{explorer.source}rocdl.s.sleep 7")
    explorer.wait()
    assert explorer.follower is timeline and "earlier code" in explorer.extras
    assert "earlier code" in explorer._repr_mimebundle_()[0]["text/html"]
    explorer.act("update_timeline", arch="gfx942")
    assert explorer.follower.result is explorer.result["gfx942"].report and not explorer.extras
    assert explorer.follower.follower is timeline.follower


@needs_flydsl
def test_stages_may_be_one_text():
    explorer = fv.Explorer("rocdl.s.sleep 1", stages="isa, llvm")
    assert explorer.stages == ["llvm", "isa"]
    explorer.stages = "isa"
    assert explorer.stages == ["isa"]


def test_the_labs_result_is_of_the_chosen_study():
    lab = fv.LatencyLab()
    lab.study = "hiding"
    assert lab.result is None
    lab.study = "wait_depth"
    assert lab.result is lab.runs[0]
