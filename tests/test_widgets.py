"""The widgets, driven by the messages that their pages send."""

import ipywidgets
from oracles import needs_flydsl

import flyviz as fv
from flyviz.lowering.examples import EXAMPLES


def test_the_inspectors_bits_fields_and_text_follow_each_other():
    inspector = fv.Inspector(0xC07F, "gfx942")
    inspector.act("flip", bit="8")
    assert inspector.result["lgkmcnt"] == 1 and "0xc17f" in inspector.controls
    inspector.act("field", name="vmcnt", value="16")
    assert inspector.result == 0x4170
    inspector.act("text", value="rocdl.sched_barrier(8)")
    assert (inspector.encoding, inspector.result["mfma_wmma"]) == ("sched_barrier", 1)


def test_an_error_stands_beside_the_last_good_result():
    inspector = fv.Inspector(0xC07F, "gfx942")
    for do, data, words in [
        ("field", {"name": "lgkmcnt", "value": "16"}, "0 to 15"),
        ("text", {"value": "0x10000"}, "does not fit"),
        ("arch", {"value": "gfx1250"}, "use s_wait_loadcnt"),
    ]:
        inspector.act(do, **data)
        assert words in inspector.problem and inspector.result == 0xC07F
    inspector.act("arch", value="gfx1100")
    assert not inspector.problem and inspector.result["vmcnt"] == 48


def test_the_inspector_composes_with_ipywidgets():
    inspector, picker, seen = fv.Inspector(0xC07F), ipywidgets.Dropdown(options=["gfx942", "gfx1100"]), []
    ipywidgets.link((picker, "value"), (inspector, "arch"))
    inspector.observe(lambda change: seen.append(change.new.fields["vmcnt"]), "result")
    picker.value = "gfx1100"
    inspector.value = fv.decode("s_waitcnt", 0x0F70, "gfx942")
    assert seen == [48, 0] and picker.value == "gfx942" and ipywidgets.VBox([picker, inspector])


def test_search_and_the_table_lead_to_an_encoding():
    inspector = fv.Inspector()
    inspector.act("search", value="workgroup mask")
    inspector.act("table")
    assert all('data-encoding="tdm_group1"' in region for region in (inspector.controls, inspector.extras))
    inspector.act("show", encoding="tdm_group1")
    inspector.act("text", value="00020000 00400000 00800000 00080000 00000010 00000040 0 0")
    assert (inspector.arch, inspector.result["tensor_dim1"]) == ("gfx1250", 128)


@needs_flydsl
def test_the_newest_edit_wins_and_cancels_a_long_compile():
    explorer = fv.Explorer("rocdl.s.sleep 1", "gfx942")
    explorer.act("edit", value="%y = arith.mulf %x, %x : vector<65536xf32>")
    slow = explorer._job
    explorer.act("edit", value="rocdl.s.sleep 2")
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
    for do, data in (("edit", {"value": source}), ("add_arch", {"value": "gfx950"}), ("stage", {"stage": "llvm"})):
        explorer.act(do, **data)
        explorer.wait()
    assert not (tmp_path / "ran").exists() and "Shift-Enter" in explorer.controls
    explorer.act("edit", value=source, run=True)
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
    lab.act("open", name="a.json", value=fv.measure("working_set", "model:MI210", bytes=4096).to_json())
    assert all(name in lab.main for name in ("MI300X", "RX 6900 XT", "MI210"))
    lab.act("open", name="b.json", value="{")
    assert "b.json is damaged" in lab.error and len(lab.runs) == 3
