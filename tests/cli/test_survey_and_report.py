import json
import re
import shutil
from html.parser import HTMLParser

import pytest
from bench.results.made_up_runs import made_up

import flyviz as fv
from flyviz.cli import main

STUDIES = ["working_set", "wait_depth", "hiding", "counters", "lds_conflicts", "cache_policy", "custom"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surveys") / "node"
    assert main(["survey", str(folder), "--device", "model:gfx942", "--name", "before"]) == 0
    return folder


def folder_of(parent, name, *runs):
    (parent / name).mkdir()
    for number, run in enumerate(runs):
        run.save(parent / name / f"{number}.json")
    return str(parent / name)


def test_a_survey_saves_every_study(node):
    runs = [fv.load_study(path) for path in node.iterdir()]
    assert sorted(run.name for run in runs) == sorted(STUDIES)
    assert all(run.complete and run.run_name == "before" for run in runs)


def test_a_survey_outlives_a_failed_study_and_keeps_what_is_there(tmp_path, monkeypatch, capsys):
    def measure(name, *_, **__):
        if name == "wait_depth":
            raise fv.FlyvizError("The GPU hung.")
        return made_up({0: [[1] * 8]}, name=name, parameters={"bytes": [4096]})

    monkeypatch.setattr(fv, "measure", measure)
    assert [main(["survey", str(tmp_path), "--device", "model:gfx942"]) for _ in range(2)] == [1, 1]
    assert len(list(tmp_path.iterdir())) == 12 and "wait_depth failed. The GPU hung." in capsys.readouterr().err


def test_an_interrupt_saves_the_points_so_far_and_ends_the_survey(tmp_path, monkeypatch):
    monkeypatch.setattr(fv, "measure", lambda *_, **__: made_up({0: [[1] * 8]}, complete=False))
    assert main(["survey", str(tmp_path), "--device", "model:gfx942"]) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["hiding-Test-GPU-measured-incomplete.json"]


def test_a_wrong_device_is_refused_before_anything_runs(tmp_path):
    assert main(["survey", str(tmp_path / "new"), "--device", "model:gfx942", "--device", "cuda"]) == 2
    assert not (tmp_path / "new").exists()


def test_a_report_needs_nothing_beside_it_and_never_calls_a_model_measured(node, tmp_path):
    assert main(["report", str(node), "-o", str(tmp_path / "r.html")]) == 0
    page = Page(tmp_path / "r.html")
    assert page.tags.count("svg") == len(STUDIES) and "script" not in page.tags
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert "Every number here is modelled" in page.text and "Machines" in page.text and "Method" in page.text


def test_like_machines_take_their_folders_names_and_a_copy_counts_once(tmp_path):
    north = folder_of(tmp_path, "north", made_up({0: [[100] * 8] * 2}))
    south = folder_of(tmp_path, "<b>south", made_up({0: [[140] * 8] * 2}))
    shutil.copytree(north, tmp_path / "copy")
    assert main(["report", north, south, str(tmp_path / "copy"), "-o", str(tmp_path / "r.html")]) == 0
    page = Page(tmp_path / "r.html")
    assert "“Test GPU, <b>south” against “Test GPU, north” is slower at 1." in page.text
    assert "+40.0 to +40.0" in page.text and ", copy" not in page.text


def test_many_folders_are_all_drawn(tmp_path):
    folders = [folder_of(tmp_path, f"n{n}", made_up({0: [[n] * 8], 8: [[0] * 8]}, f"node {n}x")) for n in range(13)]
    assert main(["report", *folders, "-o", str(tmp_path / "r.html")]) == 0
    figures = re.findall(r"(?s)<svg.*?</svg>", (tmp_path / "r.html").read_text())
    assert [len(set(re.findall(r"node \d+x", figure))) for figure in figures] == [5, 5, 3]


def test_a_damaged_file_is_named_and_costs_nothing_else(tmp_path, capsys):
    folder = folder_of(tmp_path, "node", made_up({0: [[1] * 8]}))
    (tmp_path / "node" / "cut.json").write_text('{"format": "flyviz-study", "vers')
    (tmp_path / "node" / "notes.json").write_text(json.dumps({"rack": 4}))
    assert main(["report", folder, folder_of(tmp_path, "empty"), "-o", str(tmp_path / "r.html")]) == 1
    for said in (Page(tmp_path / "r.html").text, capsys.readouterr().err):
        assert "cut.json is damaged" in said and "empty holds no study" in said and "notes.json" not in said


def test_a_report_never_replaces_its_input(tmp_path):
    study = made_up({0: [[1] * 8]}).save(tmp_path / "a.json")
    assert main(["report", str(study), "-o", str(study)]) == 1
    assert fv.load_study(study).rows and (tmp_path / "a.json.html").exists()


def test_a_sequence_that_never_waits_is_flagged_where_it_looks_faster(tmp_path, capsys):
    load = "global_load_dword v80, v10, s[20:21]"
    whole = fv.measure("custom", "model:MI300X", run_name="whole")
    folder = folder_of(tmp_path, "runs", whole, fv.measure("custom", "model:MI300X", run_name="cut", code=load))
    assert main(["compare", f"{folder}/0.json", f"{folder}/1.json"]) == 0
    said = capsys.readouterr().out
    assert "“cut” (modelled) against “whole” (modelled) is faster" in said
    assert "cut: The sequence never waits for line 1" in said
    assert main(["report", folder, "-o", str(tmp_path / "report.html")]) == 0
    assert "cut (gfx942), modelled: The sequence never waits" in Page(tmp_path / "report.html").text
