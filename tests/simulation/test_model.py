"""A model's parameters come from the right product and method, and each acts."""

import pytest

import flyviz as fv
from flyviz.simulation.timing.products import PRODUCTS, named


@pytest.mark.parametrize(
    ("gpu", "name", "value", "words"),
    [
        ("MI300X", "L2", 213, "gpu-benches ("),
        ("MI210", "L2", 254, "gpu-benches ("),
        ("MI300A", "DRAM", 816, "gpu-benches ("),
        ("MI325X", "L2", 213, "on the MI300X"),
        ("MI355X", "L1", 112, "mt4g on the MI350P"),
        ("MI350P", "L2", 256, "bypasses"),
        ("MI350P", "L3 bytes", 128 << 20, "mt4g"),
        ("RX 6900 XT", "L0", 73, "gpu-benches ("),
        ("RX 7900 XT", "L3 bytes", 80 << 20, "ROCm"),
    ],
)
def test_a_parameter_says_whose_it_is(gpu, name, value, words):
    parameter = fv.Model.of(gpu).parameters[name]
    assert parameter.value == value and words in parameter.source


def test_a_model_has_only_its_gpus_caches():
    assert not {"L0", "L3", "L3 bytes"} & fv.Model.of("MI210").parameters.keys()
    assert list(fv.Model.of("780M").caches) == ["L0", "L1", "L2"]
    assert list(fv.Model.of("gfx1201").caches) == ["L0", "L2", "L3"]
    assert fv.Model.of("gfx1035").parameters["L3 bytes"].source is None
    with pytest.raises(fv.FlyvizError, match="no L1: its caches are L0, L2 and L3"):
        fv.Model.of("gfx1201").assuming({"L1": 90})


def test_each_products_name_is_its_own_and_means_its_chip():
    for product in PRODUCTS:
        assert named(f"AMD {product.name}", PRODUCTS) == [product]
        assert fv.Model.of(product.name).name == f"model of {product.name}"
        assert fv.target(product.name).name == product.arch


def test_a_model_comes_back_from_its_parameters():
    for gpu in ("MI210", "MI350P", "780M", "gfx1201"):
        model = fv.Model.of(gpu)
        assert fv.Model.having(model.name, model.gpu.name, model.parameters) == model


@pytest.mark.parametrize(("banks", "worst_stride"), [(None, 256), (32, 128), (16, 64)])
def test_conflicts_follow_the_number_of_banks(banks, worst_stride):
    """They are at their worst once all lanes meet in one bank."""
    model = fv.Model.of("MI355X")
    assert model.values["LDS banks"] == 64
    model = model.assuming({"LDS banks": banks} if banks else {})
    rows = fv.measure("lds_conflicts", model, width=4, stride=[32, 64, 128, 256]).rows
    assert max(rows, key=lambda row: row["median"])["stride"] == worst_stride

    code = "v_mul_u32_u24 v1, {}, v0\nds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)\ns_endpgm"
    stalls = {
        stride: fv.explain(code.format(stride), "gfx950", model=model, threads=64).waits[0].estimate
        for stride in (32, 64, 128, 256)
    }
    assert max(stalls, key=stalls.get) == worst_stride


@pytest.mark.parametrize("banks", [1.5, 1 << 30])
def test_banks_are_few_and_whole(banks):
    with pytest.raises(fv.FlyvizError, match="whole number"):
        fv.Model.of("MI355X").assuming({"LDS banks": banks})
