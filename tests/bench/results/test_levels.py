"""Plateaus get the names of the caches that were planted, and no others."""

from dataclasses import replace

import numpy as np
import pytest
from bench.results import curves
from bench.results.curves import (
    APU,
    DEFAULT,
    DENSE,
    GIB,
    GPUS,
    KIB,
    MI210,
    MI300X,
    MI350P,
    MIB,
    RX6900,
    curve,
    study_of,
)

import flyviz as fv
from flyviz.simulation.timing.published import figures_for


def names(study):
    return [level.name for level in study.levels]


def named(study):
    return {level.name: level.cycles for level in study.levels if level.is_named}


def stairs(gpu, *steps, sizes=DEFAULT):
    """Each step is the largest buffer that it holds for, and its cycles."""
    return study_of(gpu, [(size, next(cycles for last, cycles in steps if size <= last)) for size in sizes])


@pytest.mark.parametrize("gpu", GPUS, ids=lambda gpu: gpu.arch)
@pytest.mark.parametrize("ramp", curves.RAMPS)
@pytest.mark.parametrize("sizes", [DEFAULT, DENSE], ids=["default", "dense"])
def test_planted_levels_come_back_through_ramps_noise_and_strays(gpu, ramp, sizes):
    for seed in range(5):
        study = curve(gpu, sizes, seed, noise=0.02, strays=0.03, ramp=ramp)
        assert named(study) == pytest.approx(gpu.latencies, rel=0.06)
        assert sizes is DEFAULT or names(study) == list(gpu.latencies)


@pytest.mark.parametrize("gpu", GPUS, ids=lambda gpu: gpu.arch)
def test_each_level_ends_at_its_caches_size_in_whatever_order_the_rows_are(gpu):
    sizes = np.random.default_rng(0).permutation(DEFAULT * 2).tolist()
    assert [level.last_bytes for level in curve(gpu, sizes).levels] == [*gpu.sizes.values(), GIB]


@pytest.mark.parametrize("sizes", [DEFAULT, DENSE, curves.DOUBLINGS], ids=["default", "dense", "doublings"])
def test_missing_the_tlb_makes_no_level(sizes):
    for gpu in (MI210, MI300X, APU):
        study = curve(gpu, sizes, noise=0.01, ramp="early", tlb=120)
        assert names(study) == list(gpu.latencies) and study.levels[-1].last_bytes == sizes[-1]
    sudden = stairs(MI210, (16 * KIB, 125), (8 * MIB, 250), (64 * MIB, 560), (4 * GIB, 760), sizes=sizes)
    assert names(sudden) == ["L1", "L2", "DRAM"]


def test_a_levels_latency_does_not_depend_on_where_the_sweep_is_dense():
    crowded = [*DEFAULT, *range(128 * MIB, 256 * MIB, MIB)]
    steps = (32 * KIB, 120), (4 * MIB, 210), (100 * MIB, 450), (256 * MIB, 530), (GIB, 880)
    assert named(stairs(MI300X, *steps, sizes=crowded))["L3"] == 450


@pytest.mark.parametrize(
    ("gpu", "sizes", "expected"),
    [
        (RX6900, [size for size in DENSE if size < 30 * MIB], ["L0", "L1", "L2", "L3"]),
        (RX6900, [size for size in DENSE if size > 300 * KIB], ["L2", "L3", "DRAM"]),
        (MI210, [size for size in DENSE if size < 9 * MIB], ["L1", "L2"]),
        (MI210, [size for size in DEFAULT if size < 64 * MIB], ["L1", "L2", "DRAM"]),
        (MI300X, [4 * KIB, 8 * KIB, 16 * MIB, 32 * MIB], ["L1", "L3"]),
        (MI300X, [4 * KIB, MIB, 32 * MIB, GIB], ["L1", "L2", "L3", "DRAM"]),
        (MI300X, [3 * MIB, 4 * MIB, 5 * MIB], []),
        (MI300X, [4 * MIB], []),
    ],
)
def test_a_partial_or_sparse_sweep_names_what_it_can_tell(gpu, sizes, expected):
    study = curve(gpu, sizes, ramp="early")
    assert names(study) == expected
    assert named(study) == pytest.approx({name: gpu.latencies[name] for name in expected}, rel=0.02)


@pytest.mark.parametrize(
    ("gpu", "steps", "expected"),
    [
        (MI210, [(16 * KIB, 100), (256 * KIB, 170), (8 * MIB, 300), (GIB, 700)], ["L1", "plateau 2", "L2", "DRAM"]),
        (MI210, [(16 * KIB, 100), (8 * MIB, 250), (128 * MIB, 450), (GIB, 900)], ["L1", "L2", "plateau 3", "DRAM"]),
        (MI300X, [(32 * KIB, 100), (4 * MIB, 250), (GIB, 700)], ["L1", "L2", "plateau 3"]),
        (MI300X, [(32 * KIB, 100), (256 * KIB, 250), (GIB, 700)], ["L1", "plateau 2", "plateau 3"]),
        (MI300X, [(GIB, 300)], ["plateau 1"]),
        (MI300X, [(GIB, 0)], []),
    ],
)
def test_a_plateau_that_fits_no_cache_has_no_name(gpu, steps, expected):
    study = stairs(gpu, *steps)
    assert names(study) == expected
    assert [level.is_named for level in study.levels] == [not name.startswith("plateau") for name in expected]


def test_a_ledge_on_the_ramp_does_not_take_the_name():
    study = stairs(MI300X, (16 * KIB, 100), (32 * KIB, 160), (4 * MIB, 250), sizes=DEFAULT[:20])
    assert named(study) == {"L1": 100, "L2": 250}


@pytest.mark.parametrize("arch", ["gfx1035", "gfx1250", "gfx9999"])
def test_an_unknown_gpus_plateaus_have_no_names(arch):
    assert names(curve(MI210._replace(arch=arch))) == ["plateau 1", "plateau 2", "plateau 3"]


GRE = curves.Gpu(
    "", "gfx1100", {"L0": 32 * KIB, "L1": 256 * KIB, "L2": 6 * MIB, "L3": 64 * MIB}, (80, 130, 230, 420, 710)
)
R9070_GRE = curves.Gpu("", "gfx1201", {"L0": 32 * KIB, "L2": 6 * MIB, "L3": 48 * MIB}, (90, 210, 390, 700))


@pytest.mark.parametrize(
    ("gpu", "device", "is_cited"),
    [
        (GRE, {"name": "AMD Radeon RX 7900 GRE"}, True),
        (GRE, {"name": "rx7900gre"}, True),
        (GRE, {"name": "AMD Radeon Graphics", "compute_units": 40}, True),
        (GRE, {"name": "AMD Radeon Graphics"}, False),
        (R9070_GRE, {"name": "AMD Radeon Graphics", "compute_units": 24, "l2_bytes": 6 * MIB}, True),
        (MI350P, {"name": "AMD Radeon Graphics", "compute_units": 128}, True),
        (MI300X, {"name": "AMD Instinct MI308X", "compute_units": 80, "l2_bytes": 4 * MIB}, True),
    ],
)
def test_a_device_is_known_by_its_name_or_its_properties(gpu, device, is_cited):
    study = study_of(gpu, [(size, curves.latency(gpu, size)) for size in DEFAULT], **device)
    model = fv.Model.from_study(study)
    assert named(study) == gpu.latencies and model.caches == gpu.sizes
    assert bool(model.parameters["L3 bytes"].source) == is_cited


@pytest.mark.parametrize(
    ("name", "arch", "products"),
    [
        ("AMD Instinct MI300X VF", "gfx942", {"MI300X"}),
        ("model of MI300X", "gfx942", {"MI300X"}),
        ("mi300a", "gfx942", {"MI300A"}),
        ("AMD Instinct MI325X", "gfx942", set()),
        ("AMD Radeon Graphics", "gfx942", set()),
        ("AMD Instinct MI250X/MI250", "gfx90a", set()),
        ("model of MI355X", "gfx950", set()),
        ("AMD Radeon RX 6800 XT", "gfx1030", set()),
        ("model of RX 6900 XT", "gfx1035", set()),
    ],
)
def test_published_figures_belong_to_one_product(name, arch, products):
    assert {figure.product for figure in figures_for({"name": name, "arch": arch})} == products


@pytest.mark.parametrize("gpu", GPUS, ids=lambda gpu: gpu.arch)
def test_a_model_of_a_curve_gives_its_levels_again(gpu):
    model = fv.Model.from_study(curve(gpu, DENSE, noise=0.02, strays=0.03, ramp="late"))
    assert model.caches == gpu.sizes
    again = fv.measure("working_set", model, bytes=[*(size // 2 for size in gpu.sizes.values()), GIB])
    assert [row["median"] for row in again.rows] == pytest.approx(gpu.cycles, rel=0.04)


def test_levels_that_a_curve_does_not_reach_keep_their_value_and_source():
    before = fv.Model.of("MI300X").parameters
    after = fv.Model.from_study(curve(MI300X, [size for size in DEFAULT if size <= MIB])).parameters
    changed = {name: parameter for name, parameter in after.items() if parameter != before[name]}
    source = "measured on AMD Instinct MI300X, 2026-01-01"
    assert changed == {"L1": (109, source), "L2": (221, source)} and after.keys() == before.keys()


def test_calibrating_takes_away_a_cache_that_the_gpu_lacks():
    model = curve(APU).calibrate(fv.Model.of("gfx1100"))
    assert model.caches == APU.sizes and "L3" not in model.parameters


def test_an_unknown_gpu_needs_a_model_whose_caches_its_curve_confirms():
    gpu = MI300X._replace(arch="gfx1250", sizes={"L1": 64 * KIB, "L2": 32 * MIB, "L3": 256 * MIB})
    with pytest.raises(fv.FlyvizError, match="are unknown"):
        fv.Model.from_study(curve(gpu))
    assert curve(gpu).calibrate(fv.Model.of("gfx1250").assuming({"L2 bytes": 32 * MIB})).values["L2"] == 221


def test_no_model_comes_of_no_level_or_of_two_products():
    with pytest.raises(fv.FlyvizError, match="has none"):
        fv.Model.from_study(stairs(MI300X, (GIB, 300)))
    with pytest.raises(fv.FlyvizError, match="different GPUs"):
        fv.Model.from_study(curve(MI300X), curve(MI300X._replace(name="AMD Instinct MI300A")))


def test_a_modelled_study_is_named_by_its_own_models_caches():
    model = fv.Model.of("MI210").assuming({"L1 bytes": 256 * KIB, "L2 bytes": 128 * MIB})
    study = fv.measure("working_set", model, bytes=curves.DOUBLINGS)
    assert names(study) == ["L1", "L2", "DRAM"] and fv.Model.from_study(study).caches == model.caches


def test_a_version_0_1_model_of_rdna_has_its_l0_under_the_name_l1():
    sizes = {"L1 bytes": 16 * KIB, "L2 bytes": 4 * MIB, "L3 bytes": 128 * MIB}
    parameters = {name: {"value": size, "source": None} for name, size in sizes.items()}
    study = stairs(RX6900, (16 * KIB, 73), (4 * MIB, 222), (128 * MIB, 423), (GIB, 800))
    device = {"name": "model of RX 6900 XT", "arch": "gfx1030", "model": parameters}
    study = replace(study, provenance="modelled", device=device)
    assert named(study) == {"L0": 73, "L2": 222, "L3": 423, "DRAM": 800}
    assert list(fv.Model.from_study(study).caches) == ["L0", "L2", "L3"]
