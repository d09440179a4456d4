import json
import subprocess
import sys

import pytest
from oracles import flyviz, needs_flydsl

import flyviz as fv

RACE = "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v2, v1\ns_waitcnt vmcnt(0)\n"


def test_decode_with_no_arch_shows_every_generation():
    printed = flyviz("decode", "0xc07f", "--as", "s_waitcnt").stdout
    parts = ("gfx900 to gfx950", "at most 48", "ignores", "gfx1250 and gfx1310 have no", "as hexadecimal")
    assert all(part in printed for part in parts)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["0xfc07", "--as", "s_waitcnt"], None),
        (["BF89FC07", "--as", "s_waitcnt"], None),
        (["-"], "s_waitcnt lgkmcnt(0)"),
    ],
)
def test_decode_as_json(arguments, text):
    done = flyviz("decode", *arguments, "--arch", "gfx1100", "--json", text=text)
    assert json.loads(done.stdout)["fields"] == {"vmcnt": 63, "expcnt": 7, "lgkmcnt": 0}


def test_a_scans_json_has_the_code_of_each_port():
    done = flyviz("scan", "-", "--arch", "gfx942", "--to", "gfx1201", "--json", text="s_waitcnt lgkmcnt(0)")
    assert json.loads(done.stdout)[0]["port"]["code"] == "s_wait_dscnt 0\ns_wait_kmcnt 0"


def test_encode_and_port():
    done = flyviz("encode", "s_waitcnt", "--arch", "MI300X", "lgkmcnt=0", "--to", "gfx1100", "--json")
    assert (json.loads(done.stdout)["value"], json.loads(done.stdout)["port"]["values"][0]["value"]) == (
        "0xc07f",
        "0xfc07",
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "encode s_waitcnt --arch gfx942 lgkmcnt=16",
        "encode s_waitcnt --arch gfx942 vmcnt=1 vmcnt=2",
        "decode 0xc07f",
        "decode 1 --as s_waitcnt --arch gfx12",
        "scan missing.hip --arch gfx942",
        "explain missing.s",
        "measure working_set --device model:MI300X -o missing/a.json",
    ],
)
def test_refused_input_exits_with_2(arguments, tmp_path):
    done = flyviz(*arguments.split(), cwd=tmp_path)
    assert (
        (done.returncode, done.stdout) == (2, "")
        and done.stderr.startswith("flyviz: ")
        and "Traceback" not in done.stderr
    )


def test_explain_writes_one_page_and_exits_with_1_unless_clean(tmp_path):
    done = flyviz("explain", "-", "--arch", "gfx942", "--json", "--html", tmp_path / "a.html", text=RACE)
    assert done.returncode == 1 and json.loads(done.stdout)["waits"][0]["retires"] == [1]
    page = (tmp_path / "a.html").read_text()
    assert "v1 is read" in page and "<script" not in page and 'src="' not in page
    codes = [
        flyviz("explain", "-", "--arch", "gfx942", text=text).returncode for text in ("s_endpgm", "s_setpc_b64 s[0:1]")
    ]
    assert codes == [0, 1]


@needs_flydsl
def test_lower():
    done = flyviz("lower", "-", "--arch", "gfx942", "gfx1201", "--json", text="rocdl.s.wait.dscnt 1")
    results = json.loads(done.stdout)
    assert done.returncode == 1 and results["gfx942"]["line"] == 1 and "s_wait_dscnt 0x1" in results["gfx1201"]["isa"]


def test_measure_needs_no_display(tmp_path):
    flyviz(
        "measure",
        "hiding",
        "--device",
        "model:gfx1100",
        "--set",
        "work=0..2",
        "-o",
        "a.json",
        "--plot",
        "a.pdf",
        cwd=tmp_path,
    )
    assert len(fv.load_study(tmp_path / "a.json").rows) == 3 and (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_without_the_linux_only_packages_the_rest_works_and_stays_light():
    script = f"""if True:
        import sys
        sys.modules.update(flydsl=None, hip=None)
        import flyviz as fv
        print(fv.decode("s_waitcnt", 0, "gfx942"), fv.explain({RACE!r}, "gfx942"))
        assert not {{"numpy", "matplotlib", "ipywidgets"}} & set(sys.modules)
        print(fv.measure("counters", fv.best_device()).provenance, fv.Explorer().error)
        fv.measure("counters")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "modelled Lowering needs the MLIR bindings" in done.stdout and "hip-python is not installed" in done.stderr


@pytest.mark.parametrize("more", [["__builtin_amdgcn_s_waitcnt(0xc07f);"], ["0xc07f", "--as=s_waitcnt", "--markdown"]])
def test_a_port_is_given_beside_findings_and_markdown(more):
    assert "s_wait_loadcnt 48" in flyviz("decode", *more, "--arch=gfx1100", "--to=gfx1250").stdout
