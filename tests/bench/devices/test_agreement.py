"""A study and an estimate come from one model, and a study calibrates both."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import SEVEN

import flyviz as fv
from flyviz.bench.experiments import studies
from flyviz.bench.probes import kernels

MIB = 1 << 20
PLANTED = {"L1": 137, "L2": 311, "DRAM": 977, "LDS": 61, "scalar": 73, "store": 419}
PLANTED |= {"return gap": 23, "LDS pass": 3, "copy": 33, "tensor": 205}


def level(arch):
    """An estimate takes a load as the mean of L2 and DRAM, and a first scalar load as DRAM. Here those are all one."""
    model = fv.Model.of(arch)
    values = PLANTED | dict.fromkeys((*model.caches, "DRAM", "scalar"), 300)
    return model.assuming({name: value for name, value in values.items() if name in model.parameters})


def estimate(name, model, **point):
    """Of the timed region's wait, in one wave."""
    ((_, probe),) = studies.points(name, model.gpu, point)
    lines = [kernels.lane_addresses(probe), *probe.setup, *probe.timed, "s_endpgm"]
    if "tensor_load" in probe.timed[0]:
        lines.insert(0, "s_mov_b64 s[20:21], 0")  # so that its descriptor is known
    (wait,) = fv.explain("\n".join(lines), model.gpu, threads=model.gpu.wave_size, model=model).waits
    return wait.estimate


def assert_agrees(name, model, slots, **sweeps):
    """A sample also holds the issue slots of what is timed and is not in the baseline."""
    study = fv.measure(name, model, **sweeps)
    for row in study.rows:
        point = {key: row[key] for key in study.parameters}
        assert row["median"] == estimate(name, model, **point) + slots * model.values["issue"], point
    return [row["median"] for row in study.rows]


def as_measured(study):
    return replace(study, provenance="measured", device={"name": "A card", "arch": study.device["arch"]})


@pytest.mark.parametrize("arch", SEVEN)
def test_a_study_and_an_estimate_agree(arch):
    model = level(arch)
    assert_agrees("working_set", model, 1, bytes=[4096, MIB, 1024 * MIB])
    assert_agrees("counters", model, 1)
    assert len(set(assert_agrees("lds_conflicts", model, 1, stride=[16, 64, 256]))) > 3
    assert len(set(assert_agrees("wait_depth", model, 0, loads=8, count=[0, 3, 7, 8]))) == 4
    assert len(set(assert_agrees("hiding", model, 0, work=[0, 50, 400]))) == 3


def test_they_agree_on_a_load_behind_matrix_instructions():
    multiply = "v_mfma_f32_32x32x8_f16 v[80:95], v[96:97], v[98:99], v[80:95]"
    work = "\n".join(["global_load_dword v100, v10, s[20:21]", *[multiply] * 5, "v_exp_f32 v101, v102", "s_sleep 1"])
    code, model = f"{work}\ns_waitcnt vmcnt(0)", level("gfx942")
    with_wait, without = (row["median"] for row in fv.measure("custom", model, code=[code, work]).rows)
    assert with_wait - without == estimate("custom", model, code=code) == 300 - (4 + 4 * 32 + 4 + 16 + 68)


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950", "gfx1100", "gfx1250"])
def test_planted_parameters_come_back(arch):
    planted = fv.Model.of(arch).assuming(PLANTED)
    names = ("counters", "lds_conflicts", "wait_depth", "working_set")
    model = fv.Model.from_study(*(as_measured(fv.measure(name, planted)) for name in names))
    absent = {"gfx1100": {"copy", "tensor"}, "gfx1250": set()}.get(arch, {"tensor"})
    for name, value in PLANTED.items():
        if name in absent:
            assert model.parameters[name] == fv.Model.of(arch).parameters[name]
        else:
            assert model.values[name] == value and model.parameters[name].source.startswith("measured on A card"), name


@pytest.mark.parametrize(
    ("name", "planted", "point"),
    [
        ("working_set", {"L2": 311, "L3": 600, "DRAM": 977}, {"bytes": MIB}),
        ("wait_depth", {"return gap": 23}, {"loads": 8, "count": 2}),
        ("lds_conflicts", {"LDS pass": 3}, {"stride": 64, "width": 8}),
        ("counters", {"copy": 33}, {"operation": "async copy"}),
        ("counters", {"tensor": 205}, {"operation": "tensor copy"}),
    ],
)
def test_a_study_calibrates_both(name, planted, point):
    usual = fv.Model.of("gfx1250")
    truth = usual.assuming(planted)
    models = usual, fv.Model.from_study(fv.measure(name, truth)), truth
    before, after, true = (fv.measure(name, model, **point).rows[0]["median"] for model in models)
    assert before < after == true
    before, after, true = (estimate(name, model, **point) for model in models)
    assert before < after == true
    assert not any(models[1].parameters[parameter].source for parameter in planted)


@pytest.mark.parametrize(("name", "parameter"), [("wait_depth", "return gap"), ("lds_conflicts", "LDS pass")])
def test_a_slope_is_found_through_noise_and_a_stray_point(name, parameter):
    study, chance = fv.measure(name, fv.Model.of("gfx942").assuming(PLANTED)), np.random.default_rng(0)
    rows = [{**row, "median": row["median"] + chance.integers(-1, 2)} for row in study.rows]
    rows[2]["median"] += 200
    found = fv.Model.from_study(replace(study, rows=rows)).values[parameter]
    assert found == pytest.approx(PLANTED[parameter], rel=0.05)


def test_a_copy_that_counts_from_the_models_own_level_says_so():
    study = as_measured(fv.measure("counters", "model:gfx1250", operation=["async copy", "tensor copy"]))
    parameters = fv.Model.from_study(study).parameters
    assert parameters["copy"].value == 20 and parameters["copy"].source.endswith("less the model's L1")
    assert parameters["tensor"].value == 100 and parameters["tensor"].source.endswith("less the model's L2")


@pytest.mark.parametrize(
    ("name", "sweeps", "words"),
    [
        ("hiding", {"work": 0}, "sets no parameter"),
        ("wait_depth", {"loads": 4, "count": [0, 4]}, "whose stall falls"),
        ("lds_conflicts", {"stride": [128, 256], "width": 4}, "whose time rises"),
    ],
)
def test_a_study_that_shows_no_parameter_makes_no_model(name, sweeps, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.Model.from_study(fv.measure(name, "model:gfx942", **sweeps))


def test_a_study_whose_rows_are_of_another_makes_no_model():
    study = replace(fv.measure("hiding", "model:gfx942", work=0), name="wait_depth")
    with pytest.raises(fv.FlyvizError, match="lacks its `count`"):
        fv.Model.from_study(study)
