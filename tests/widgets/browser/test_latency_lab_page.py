"""The LatencyLab in JupyterLab, with real clicks, keys, uploads and downloads."""

import csv
import io
import json
import os
import random
import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import pytest
from jupyter_lab import LAPTOP, ask_kernel, command, wait_for_kernel, wait_until_saved
from PIL import Image
from playwright.sync_api import expect
from stand_in.fixtures import wait_until_hung

import flyviz as fv
from flyviz.bench.experiments.studies import EXPERIMENTS

LOAD, WAIT = "global_load_dword v80, v10, s[20:21]", "s_waitcnt vmcnt(0)"
FIVE_GPUS = ("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201")
PLACES = "controls => controls.map(control => control.getBoundingClientRect()).map(box => [box.x, box.y])"
BOXES = "nodes => nodes.map(node => ({...node.getBoundingClientRect().toJSON(), text: node.textContent}))"


@pytest.fixture(scope="module")
def notebook(lab):
    """One kernel serves every test."""
    name = lab.new_notebook("")
    with lab.open(name) as page:
        yield page, lab.folder / name


@pytest.fixture
def page(notebook):
    page, _ = notebook
    page.set_viewport_size(LAPTOP)
    return page


def show(page, arguments="", before=""):
    set_source = "code => jupyterapp.shell.currentWidget.content.model.cells.get(0).sharedModel.setSource(code)"
    page.evaluate("document.querySelector('.fv-widget')?.removeAttribute('data-ready')")
    page.evaluate(set_source, f"import flyviz as fv, os\n{before}\nw = fv.LatencyLab({arguments}); w")
    command(page, "notebook:run-all-cells")
    widget = page.locator(".fv-widget[data-ready]")
    widget.evaluate("root => root.scrollIntoView()")
    return widget


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def rows(widget):
    return widget.locator(".fv-runs tr")


def box(widget, name):
    return widget.get_by_label(name, exact=True)


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def as_measured(study, name, samples=64):
    noise = random.Random(name)
    planted = [[row["median"] + noise.randint(-9, 9) for _ in range(samples)] for row in study.rows]
    bare = [{key: value for key, value in row.items() if key != "launches"} for row in study.rows]
    card = {"name": "a card", "arch": study.device["arch"]}
    return replace(study, provenance="measured", device=card, rows=bare, samples=planted, run_name=name)


def test_runs_are_named_hidden_compared_saved_and_exported(notebook, page):
    _, path = notebook
    widget = show(page, "'counters'")
    box(widget, "Device").select_option("model:gfx90a")
    button(widget, "Run").click()
    expect(rows(widget)).to_have_count(2)
    places = widget.locator("button, input, select").evaluate_all(PLACES)
    box(widget, "Name of run 1").press_sequentially("node 7 <old>")
    expect(widget.locator(".fv-plot")).to_contain_text("node 7 <old>")

    name, content = download(page, button(rows(widget).first, "Save JSON"))
    assert name == "counters-node-7-old-modelled.json" and json.loads(content)["device"]["arch"] == "gfx942"
    name, content = download(page, button(rows(widget).last, "Save CSV"))
    assert "MI210" in name and {row["arch"] for row in csv.DictReader(io.StringIO(content.decode()))} == {"gfx90a"}
    files = dict(download(page, button(widget, kind)) for kind in ("PDF", "SVG", "PNG"))
    pdf, svg, png = files.values()
    assert [name.rpartition(".")[2] for name in files] == ["pdf", "svg", "png"] and "node-7-old" in min(files)
    assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert ElementTree.fromstring(svg).tag.endswith("svg") and Image.open(io.BytesIO(png)).convert("L").width > 1000

    button(rows(widget).last, "Show").click()
    expect(widget.locator(".fv-plot")).not_to_contain_text("MI210")
    for row in rows(widget).all():
        button(row, "Compare").click()
    expect(widget.locator(".fv-main .fv-sentence")).to_contain_text(
        "“model of MI210” (modelled) against “node 7 <old>”"
    )
    assert "MI210-minus-node-7" in download(page, button(widget, "PDF"))[0]
    assert widget.locator("button, input, select").evaluate_all(PLACES) == places

    for _ in range(4):
        button(widget, "Undo").click()
    expect(box(widget, "Name of run 1")).to_have_value("")
    button(widget, "Redo").click()
    expect(box(widget, "Name of run 1")).to_have_value("node 7 <old>")
    page.keyboard.press("Control+s")
    wait_until_saved(page, path, lambda: ".named('node 7 <old>')" in path.read_text())
    page.reload()
    wait_for_kernel(page)
    expect(box(page, "Name of run 1")).to_have_value("node 7 <old>")


def test_a_large_run_is_saved_and_reopens_beside_damaged_files(notebook, page, tmp_path):
    small = fv.measure("hiding", "model:gfx942")
    as_measured(small, "größer", samples=280_000).save(tmp_path / "given.json")
    widget = show(page, repr(str(tmp_path / "given.json")))
    name, content = download(page, button(widget, "Save JSON"))
    assert len(content) > 17_000_000 and content == (tmp_path / "given.json").read_bytes()
    files = {"cut.json": content[:5000], name: content, "empty.json": b"", "small.json": small.to_json().encode()}
    for file, data in files.items():
        (tmp_path / file).write_bytes(data)

    widget = show(page)
    with page.expect_file_chooser() as chooser:
        widget.get_by_label("Open runs").press("Enter")
    chooser.value.set_files([tmp_path / file for file in files])
    expect(rows(widget)).to_have_count(2)
    expect(widget.locator(".fv-plot")).to_contain_text("größer")
    for file in ("cut.json", "empty.json"):
        expect(widget.get_by_text(f"{file} is damaged")).to_be_in_viewport(ratio=1)
    widget.get_by_label("Open runs").set_input_files(tmp_path / "small.json")
    expect(widget.get_by_text("Already open")).to_be_visible()
    expect(rows(widget)).to_have_count(2)
    assert download(page, button(rows(widget).first, "Save JSON")) == (name, content)

    _, path = notebook
    box(widget, "Name of run 1").fill("kept name")
    expect(widget.locator(".fv-plot")).to_contain_text("kept name")
    page.keyboard.press("Control+s")
    wait_until_saved(page, path, lambda: ".named('kept name')" in path.read_text())
    assert path.stat().st_size < 600_000


def test_sweeps_and_code_from_the_keyboard(page):
    widget = show(page)
    expect(box(widget, "loads")).to_have_value("4, 8, 16")
    box(widget, "loads").fill("4, 99")
    error = widget.locator(".fv-problem > *")
    expect(error).to_contain_text("99 does not fit")
    expect(widget.locator("[aria-invalid=true]")).to_have_attribute("data-name", "loads")
    at_fault, said = box(widget, "loads").bounding_box(), error.bounding_box()
    assert said["x"] < at_fault["x"] + 20 < said["x"] + said["width"] and 0 < said["y"] - at_fault["y"] < 40
    box(widget, "loads").fill("2")
    page.keyboard.press("Enter")
    expect(rows(widget)).to_have_count(2)

    box(widget, "Study").select_option("custom")
    expect(code := box(widget, "code")).to_have_value(f"{LOAD}\n{WAIT}")
    box(widget, "Device").select_option("model:gfx1201")
    expect(code).to_have_value(re.compile("global_load_b32.*\ns_wait_loadcnt"))
    box(widget, "Device").select_option("model:gfx942")
    expect(code).to_have_value(f"{LOAD}\n{WAIT}")
    expect(widget.locator(".fv-rules")).to_contain_text("Write only v[80:111]")
    places = widget.locator("button, textarea").evaluate_all(PLACES)
    code.fill(f"{LOAD}; {WAIT}")
    expect(error).to_contain_text("in its comment")
    code.fill(LOAD)
    expect(widget.locator(".fv-hint")).to_contain_text("never waits for line 1")
    assert widget.locator("button, textarea").evaluate_all(PLACES) == places

    page.evaluate("text => navigator.clipboard.writeText(text)", f"; a hit\r\n{LOAD} ; load\r\n{WAIT} // wait\r\n")
    for key in ("Control+a", "Control+v", "Shift+Enter"):
        page.keyboard.press(key)
    expect(rows(widget)).to_have_count(1)
    assert float(ask_kernel(page, "w.result.rows[0]['median']")) == fv.Model.of("gfx942").parameters["L1"].value
    for _ in range(8):  # past bytes, Defaults, Open, three formats and the name
        page.keyboard.press("Tab")
    expect(button(widget, "Show")).to_be_focused()
    page.keyboard.press("Space")
    expect(widget.locator(".fv-main")).to_have_text("Every run is hidden.")


def test_a_double_click_runs_once_and_stop_ends_a_hung_run(page, plug_in):
    log = plug_in("gfx942", hang="hipDeviceSynchronize")
    stand_in = {name: os.environ[name] for name in ("ROCM_PATH", "PYTHONPATH", "STAND_IN_HIP")}
    widget = show(page, "'counters'", before=f"os.environ.update({stand_in})")
    button(widget, "Run").dblclick(delay=150)
    expect(widget.locator(".fv-progress")).to_have_text("Done")
    assert ask_kernel(page, "w.wait() or [run.complete for run in w.runs]") == "[True, True]"

    places = widget.locator("button, select").evaluate_all(PLACES)
    box(widget, "Device").select_option("hip:0")
    button(widget, "Run").dblclick()
    wait_until_hung(log)
    expect(widget.locator(".fv-progress")).to_have_text("0 of 5 points")
    expect(widget.get_by_role("progressbar")).to_be_in_viewport()
    assert widget.locator("button, select").evaluate_all(PLACES) == places
    button(widget, "Stop").click()
    expect(widget.locator(".fv-progress")).to_have_text("Stopped before the first point")
    expect(widget.locator(".fv-problem")).to_be_empty()


def test_a_stopped_run_says_so_everywhere(page):
    widget = show(page, "'hiding'")
    box(widget, "work").fill("0..1900")
    button(widget, "Run").click()
    expect(widget.locator(".fv-progress")).to_have_text(re.compile(r"[1-9]\d* of 1,901"))
    button(widget, "Stop").click()
    expect(widget.locator(".fv-progress")).to_contain_text("Stopped after")
    for place in (rows(widget).last, widget.locator(".fv-plot"), widget.locator(".fv-extras")):
        expect(place).to_contain_text("incomplete")
    name, content = download(page, button(rows(widget).last, "Save CSV"))
    assert "incomplete" in name and next(csv.DictReader(io.StringIO(content.decode())))["complete"].lower() == "false"


def overlap(one, other):
    """A line's box is taller than its letters."""
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 1 and down > 3


def is_inside(inner, outer):
    fits_across = outer["left"] - 1 <= inner["left"] and inner["right"] <= outer["right"] + 1
    return fits_across and outer["top"] - 1 <= inner["top"] and inner["bottom"] <= outer["bottom"] + 1


def test_five_runs_fit_the_screen_and_no_label_overlaps_or_is_cut(page, tmp_path):
    sweeps = {"working_set": {}, "wait_depth": {"count": [0, 4]}, "cache_policy": {}, "custom": {}, "counters": {}}
    for study, given in sweeps.items():
        for number, arch in enumerate(FIVE_GPUS):
            run = fv.measure(study, f"model:{arch}", **given)
            run = as_measured(run, f"rack 12, node {number}, after the upgrade") if number % 2 else run
            run.save(tmp_path / f"{study}{number}.json")
    widget = show(page, f"*sorted(Path({str(tmp_path)!r}).iterdir())", before="from pathlib import Path")
    for study in sweeps:
        box(widget, "Study").select_option(study)
        expect(widget.locator(".fv-plot")).to_contain_text(EXPERIMENTS[study].question)
        labels = widget.locator(".fv-plot text").evaluate_all(BOXES)
        (figure,) = widget.locator(".fv-plot svg").evaluate_all(BOXES)
        assert [label["text"] for label in labels if not is_inside(label, figure)] == []
        assert [(one["text"], other["text"]) for one, other in combinations(labels, 2) if overlap(one, other)] == []

    for width in (900, None):
        widget.evaluate("(root, width) => (root.parentNode.style.maxWidth = width ? `${width}px` : '')", width)
        widget.evaluate("root => root.scrollIntoView()")
        (whole,) = widget.evaluate_all(BOXES)
        controls = widget.locator("button, input, select, textarea, .fv-plot svg").evaluate_all(BOXES)
        assert all(is_inside(control, whole) for control in controls)
        assert not any(overlap(one, other) for one, other in combinations(controls, 2))
        for control in (button(widget, "Run"), button(rows(widget).last, "Save CSV")):
            expect(control).to_be_in_viewport(ratio=1)
