import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from oracles import SEVEN, kinds, llvm_mc, needs_flydsl

import flyviz as fv
from flyviz.bench.experiments.studies import EXPERIMENTS
from flyviz.bench.probes.chase import Chase
from flyviz.bench.results import statistics

MODEL = "model:MI300X"


@pytest.fixture(scope="module")
def study():
    return fv.measure("working_set", MODEL)


@pytest.mark.parametrize("arch", SEVEN)
def test_every_study_runs_on_the_model_and_its_kernels_are_sound(arch):
    for name in EXPERIMENTS:
        result = fv.measure(name, f"model:{arch}")
        assert result.provenance == "modelled" and all(row["p5"] <= row["median"] <= row["p95"] for row in result.rows)
        for kernel in {result.kernels[0], result.kernels[-1]}:
            assert not llvm_mc(arch, text=kernel).stderr
            report = fv.explain(kernel, arch)
            assert report.complete and not kinds(report, "error")


def test_the_model_gives_the_published_levels(study):
    found = [(level.name, level.last_bytes, level.cycles) for level in study.levels]
    assert found == [("L1", 32 << 10, 116), ("L2", 4 << 20, 213), ("L3", 256 << 20, 456), ("DRAM", 1 << 30, 880)]


def test_the_stall_vanishes_once_work_covers_the_latency():
    assert fv.measure("hiding", MODEL, work=range(49, 56)).hidden_at == 213 // 4 - 1


def test_everything_from_the_model_says_so(study):
    for text in (
        str(study),
        study._repr_html_(),
        study.plot().html(),
        study.to_json(),
        *study.to_csv().split("\n")[1:-1],
    ):
        assert "modelled" in text and not re.search(r"(?<!not )measured", text)
    assert "assumed" in study.plot().html() and "mt4g" in study.plot().html()


def test_a_model_from_a_study(study):
    slower = replace(study, provenance="measured", rows=[{**row, "median": 2 * row["median"]} for row in study.rows])
    model = fv.Model.from_study(slower)
    assert [level.cycles for level in fv.measure("working_set", model).levels] == [232, 426, 912, 1760]
    assert (
        model.parameters["L2"].source.startswith("measured on")
        and not fv.Model.from_study(study).parameters["L2"].source
    )


def test_the_chase_is_one_seeded_cycle():
    image, at, seen = Chase.random(1 << 16, 3, 1 << 30).image(), 0, set()
    while at not in seen:
        seen.add(at)
        at = int(image[at // 4])
    assert seen == set(range(0, 1 << 16, 128))
    assert (image == Chase.random(1 << 16, 3, 1 << 30).image()).all() and (
        image != Chase.random(1 << 16, 4, 1 << 30).image()
    ).any()


def test_timers_wrap_and_noise_is_not_stable():
    assert statistics.elapsed(np.array([0xFFFF0], np.uint32), np.array([0x10], np.uint32), 20).tolist() == [32]
    noisy = np.random.default_rng(0).normal(500, 50, 20_000).tolist()
    assert [statistics.is_stable(each) for each in ([500] * 5, noisy[:32], noisy)] == [False, False, True]


def test_an_interrupt_keeps_the_finished_points():
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    partial = fv.measure("working_set", MODEL, progress=interrupt)
    assert len(partial.rows) == 3 and not partial.complete and "incomplete" in str(partial)


def test_a_sequence_of_ones_own():
    code = "ds_read_b32 v80, v1\ns_waitcnt lgkmcnt(0)\nv_add_f32 v81, v80, v80"
    result = fv.measure("custom", MODEL, code=code)
    assert result.rows[0]["median"] == 52 + 4 and "v_add_f32 v81" in result.isa()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("workingset", {}, "working_set"),
        ("working_set", {"size": 1}, "bytes"),
        ("working_set", {"bytes": 100}, "128 to"),
        ("working_set", {"bytes": []}, "none"),
        ("wait_depth", {"loads": 99}, "1 to 32"),
        ("counters", {"operation": "tensor copy"}, "operation on gfx942"),
        ("cache_policy", {"policy": "glc"}, "cache policy on gfx942"),
        ("custom", {"code": "x: s_branch x"}, "not a plain instruction"),
        ("custom", {"code": "s_mov_b32 s26, 0"}, "writes outside"),
        ("custom", {"code": "v_add_co_u32 v80, s[26:27], v80, v81"}, "writes outside"),
        ("custom", {"code": "v_cmpx_eq_u32 vcc, v80, v81"}, "state of the kernel"),
        ("custom", {"code": "buffer_load_dword v80, off, s[60:63], 0"}, "does not know what"),
        ("custom", {"code": "ds_read_b32 v80, v1\nv_mov_b32 v81, v80"}, "before a wait"),
    ],
)
def test_refusals(name, options, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.measure(name, MODEL, **options)


def test_a_saved_study_opens_whole(study, tmp_path):
    study.save(tmp_path / "a.json")
    assert fv.load_study(tmp_path / "a.json") == study


def test_a_failed_save_keeps_the_old_file(study, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    old = replace(study, seed=7).save(path := tmp_path / "a.json").read_text()
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(fv.FlyvizError, match="No space left"):
        study.save(path)
    assert path.read_text() == old and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "upgrade"),
        ({"format": "x"}, "not a flyviz study"),
        ({"rows": []}, "damaged"),
        ({"provenance": "real"}, "provenance"),
    ],
)
def test_a_damaged_or_newer_file(change, words, study, tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(json.loads(study.to_json()) | change))
    with pytest.raises(fv.FlyvizError, match=words):
        fv.load_study(path)


def test_a_formula_stays_text_in_csv(study):
    rows = list(csv.DictReader(replace(study, device={"name": "=1+1", "arch": "gfx942"}).to_csv().splitlines()))
    assert (rows[0]["device"], rows[0]["bytes"], len(rows)) == ("'=1+1", "4096", len(study.rows))


def test_a_file_with_sorted_keys_keeps_its_x_axis(tmp_path):
    fv.measure("wait_depth", "model:MI300X", loads=4).save(path := tmp_path / "study.json")
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert list(fv.load_study(path).parameters) == ["count", "loads", "bytes"]


@needs_flydsl
@pytest.mark.parametrize(
    "code", ["v_bogus_op v80, v81", "v_mov_b32 v80", "global_load_dword v80", "v_mov_b32 v80, v1, v2"]
)
def test_the_model_does_not_time_what_does_not_assemble(code):
    with pytest.raises(fv.FlyvizError, match=r"does not assemble|not an instruction|too few operands"):
        fv.measure("custom", "model:MI300X", code=code)


def test_a_model_run_cannot_be_loaded_as_measured(tmp_path):
    text = fv.measure("counters", "model:gfx942").to_json()
    (tmp_path / "a.json").write_text(text.replace('"modelled"', '"measured"'))
    with pytest.raises(fv.FlyvizError, match="is a model"):
        fv.load_study(tmp_path / "a.json")


def test_a_study_made_by_hand_says_what_is_wrong_with_it(tmp_path):
    model = fv.measure("working_set", "model:MI210", bytes=[4096, 8192])
    by_hand = replace(model, provenance="measured")
    assert "not measured" in str(model) and "not measured" not in str(by_hand)
    with pytest.warns(UserWarning, match="load_study will refuse it: it says measured"):
        by_hand.save(tmp_path / "curve.json")
    longer = replace(by_hand, rows=model.rows * 2)
    for use in (str, model.compare, fv.Study.isa):
        with pytest.raises(fv.FlyvizError, match="each of this study's 4 rows, and has 2"):
            use(longer)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (lambda study: f"```json\n{study.to_json()}```", "is not JSON"),
        (lambda study: study.to_csv().replace(",", ";"), "is a CSV export"),
        (lambda study: study.to_json().replace('"version": 1', '"version": "1"'), "damaged: `version`"),
    ],
)
def test_a_file_that_does_not_open_is_given_its_true_cause(written, words, study, tmp_path):
    (tmp_path / "run.json").write_text(written(study))
    with pytest.raises(fv.FlyvizError, match=words):
        fv.load_study(tmp_path / "run.json")
