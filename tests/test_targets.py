import re

import pytest
from oracles import build_object, run

import flyviz as fv
from flyviz.targets import TARGETS, targets

SPELLINGS = {
    "gfx942": [
        "GFX942",
        "gfx942:sramecc+:xnack-",
        "gfx940",
        "MI300X",
        "CDNA3",
        "AMD Instinct MI300X",
        " gfx942\n",
        942,
    ],
    "gfx950": ["amdgcn-amd-amdhsa--gfx950", "hip:gfx950", "mi355x"],
    "gfx1250": ["amdgcn-amd-amdhsa-unknown-gfx1250"],
    "gfx90a": ["9.0.10", "90010"],
    "gfx1100": ["11.0.0", "110000", "RX 7900 XTX", "Radeon RX 7900 XTX"],
    "gfx1151": ["Strix Halo"],
    "gfx11-generic": ["gfx11-generic"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    assert {fv.target(spelling).name for spelling in SPELLINGS[name]} == {name}


@pytest.mark.parametrize(
    ("name", "words"),
    [("gfx12", "ambiguous.*gfx1201.*gfx1250"), ("gfx943", "nearest.*gfx942"), ("gfx803", "older"), ("", "Unknown")],
)
def test_other_names_are_refused_with_a_way_out(name, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.target(name)


def test_only_gfx13_is_provisional():
    assert [name for name, gpu in TARGETS.items() if gpu.provisional] == ["gfx1310", "gfx13-generic"]


def test_every_llvm_target_is_there_with_its_elf_number(tmp_path):
    listed = re.findall(r"(gfx(?:9|1\d)\S*) +- Select the", run("llc-22", "-march=amdgcn", "-mcpu=help").stderr)
    assert len(listed) > 35
    for name in set(listed):
        header = build_object(name, "s_endpgm", tmp_path / "a.o").read_bytes()
        assert fv.decode("elf_e_flags", int.from_bytes(header[48:52], "little"), name).says("mach") == name


def test_a_list_of_targets_keeps_product_names_whole():
    found = targets("RX 7900 XT Strix Halo,AMD Instinct MI300X 950 gfx90a:xnack-")
    assert [gpu.name for gpu in found] == ["gfx1100", "gfx1151", "gfx942", "gfx950", "gfx90a"]
