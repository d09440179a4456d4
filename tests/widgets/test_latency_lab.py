"""The LatencyLab, driven by the messages that its page sends."""

import re
from dataclasses import replace
from html import unescape

import pytest
from stand_in.fixtures import wait_until_hung

import flyviz as fv


def measured(name="", samples=32, **changes):
    """A file as a card would write it."""
    modelled = fv.measure("hiding", "model:gfx942", work=[0, 8])
    rows = [{key: value for key, value in row.items() if key != "launches"} for row in modelled.rows]
    planted = [[row["median"]] * samples for row in rows]
    card = {"name": "a card", "arch": "gfx942"}
    study = replace(modelled, provenance="measured", device=card, rows=rows, samples=planted, run_name=name)
    return replace(study, **changes)


def recreated(python):
    statement, expression = python.split("\n\n", 1)
    names = {}
    exec(statement, names)
    return eval(expression, names)


def downloaded(lab, do, **data):
    sent = []
    lab.send = lambda content, buffers: sent.append((content["file_name"], *buffers))
    lab.act(do, **data)
    (download,) = sent
    return download


def plot_text(lab):
    return unescape(" ".join(re.findall(r">([^<]+)</text>", lab.main)))


def test_a_name_is_kept_through_undo_the_recipe_and_the_file():
    lab = fv.LatencyLab(measured("first"), measured())
    for typed in ("n", "node ", 'node "7" <b>'):
        lab.act("rename", name="1", value=typed, typing="keys")
    lab.act("compare", number="1")
    lab.act("compare", number="0")
    lab.wait()
    assert 'node "7" <b>' in plot_text(lab) and "<b></" not in lab.detail
    twin = recreated(lab.python())
    assert twin.runs == lab.runs and twin.comparison.first.run_name == 'node "7" <b>'
    name, content = downloaded(lab, "save", number="1", kind="json")
    assert name == "hiding-node-7-b-measured.json" and b'"run_name": "node \\"7\\" <b>"' in content
    for _ in range(3):
        lab.act("undo")
    assert [run.run_name for run in lab.runs] == ["first", ""] and lab.comparison is None


def test_a_refused_name_stays_in_its_box_and_out_of_the_run():
    lab = fv.LatencyLab(measured("first"))
    lab.act("rename", name="0", value="x" * 101)
    assert "up to 100" in lab.error and "up to 100" in lab.detail and "x" * 101 in lab.detail
    assert lab.result.run_name == "first"


def test_namesakes_keep_the_tables_names_when_one_is_hidden():
    lab = fv.LatencyLab(measured("same"), measured("same"), measured("same"), hidden=[0])
    assert re.findall(r"same(?: #\d)?", plot_text(lab))[:2] == ["same #2", "same #3"]
    assert len({downloaded(lab, "save", number=str(number), kind="csv")[0] for number in range(3)}) == 3


def test_no_mix_of_undo_and_redo_drops_a_run():
    lab = fv.LatencyLab("counters")
    lab.run()
    lab.run()
    for do in ("undo", "undo", "redo"):
        lab.act(do)
    lab.act("sweep", name="operation", value="LDS")
    assert [run.hidden for run in lab.state.runs] == [False, False, True]


def test_a_file_opens_once_and_a_damaged_ones_error_stays_until_it_is_mended():
    lab, text = fv.LatencyLab(), measured().to_json()
    for file, content in {"a.json": b"{", "b.json": text.encode("utf-16"), "c.json": b"", "d.json": text}.items():
        lab.act("open", file=file, value=content)
    assert len(lab.runs) == 2 and "Already open as a card" in lab.detail
    assert "a.json is damaged" in lab.detail and "c.json is damaged" in lab.detail
    lab.act("dismiss", file="c.json")
    lab.act("open", file="a.json", value=measured("mended").to_json())
    assert len(lab.runs) == 3 and not lab.error


def test_a_large_run_is_never_packed_for_the_notebook(monkeypatch):
    lab = fv.LatencyLab(measured("small"), measured("large", samples=200_000))
    lab.act("rename", name="1", value="mine")
    packed, pack = [], fv.Study.packed
    monkeypatch.setattr(fv.Study, "packed", lambda study: packed.append(study.run_name) or pack(study))
    python = lab._kept()["python"]
    assert packed == ["small"] and "fv.load_study('hiding-mine-measured.json').named('mine')" in python
    assert lab.detail.count("save its JSON") == 1
    assert recreated(lab.python()).runs == lab.runs


def test_the_table_says_what_to_doubt():
    study = measured(complete=False)
    study = replace(study, rows=[{**row, "mhz": mhz} for row, mhz in zip(study.rows, (1000, 2000), strict=True)])
    lab = fv.LatencyLab(study)
    for page in (lab.detail, lab._still(lab.state)):
        assert "measured, incomplete" in page and "drifted by 50%" in page


def test_emptied_code_is_refused_and_another_emptied_box_is_its_default():
    lab = fv.LatencyLab("custom")
    lab.act("sweep", name="bytes", value=" ")
    assert lab.run().parameters["bytes"] == [4096]
    lab.act("sweep", name="code", value="")
    lab.act("run")
    lab.wait()
    assert "no instruction" in lab.error and len(lab.runs) == 2
    with pytest.raises(fv.FlyvizError, match="no instruction"):
        lab.run()


def test_the_example_is_that_of_the_card_which_hip_finds(plug_in):
    plug_in("gfx942", "gfx1201")
    lab = fv.LatencyLab("custom", device=1)
    lab.wait()
    assert "global_load_b32 v80, v10, s[20:21]\ns_wait_loadcnt" in lab.editor and "GPU 1: gfx1201" in lab.controls
    lab.device = "hip:2"
    lab.wait()
    assert "There is no GPU 2" in lab.problem and "global_load" not in lab.editor
    lab.device = "model:MI210"
    assert "global_load_dword v80" in lab.editor and not lab.error


def test_stop_ends_a_run_on_a_gpu_that_hangs_as_it_is_opened(plug_in):
    log = plug_in("gfx942", hang="hipGetDeviceCount")
    lab = fv.LatencyLab("counters", device="hip:0")
    lab.act("run")
    wait_until_hung(log)
    assert "<progress" in lab.controls
    lab.act("stop")
    lab.wait()
    assert "Stopped before the first point" in lab.controls and not lab.error and len(lab.runs) == 1
