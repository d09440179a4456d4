"""Puts stand-in GPUs in the machine, for this test and every process that it starts. Any test may ask for `plug_in`:

    def test_something(plug_in):
        log = plug_in("gfx942", "gfx1100", noise=3)   # hip:0 and hip:1; with no arch, HIP finds no GPU
        study = fv.measure("counters")

The keywords are the fields of `Settings`, in stand_in_hip/settings.py. `log` is a file with a line for each HIP call.
"""

import json
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from oracles import program, run

FOLDER = Path(__file__).parent


@pytest.fixture(scope="session")
def stand_in_rocm(tmp_path_factory):
    if not find_spec("hip"):
        pytest.skip("hip-python is not installed")
    for tool in ("ld.lld-22", "llvm-objdump-22", "llvm-readelf-22"):
        program(tool)
    library = tmp_path_factory.mktemp("rocm") / "lib"
    library.mkdir()
    assert not run("cc", "-shared", "-fPIC", FOLDER / "amdhip64.c", "-o", library / "libamdhip64.so").returncode
    return library.parent


@pytest.fixture
def plug_in(stand_in_rocm, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "flyviz.bench.runner.clock.STEADY_SECONDS", 0
    )  # the stand-in's clock goes by launches, not by time

    def plug(*archs, **settings):
        log = tmp_path / "hip_calls"
        log.write_text("")
        monkeypatch.setenv("ROCM_PATH", str(stand_in_rocm))
        monkeypatch.setenv("PYTHONPATH", str(FOLDER))
        monkeypatch.setenv("STAND_IN_HIP", json.dumps({"archs": archs, "log": str(log), **settings}))
        return log

    return plug


def wait_until_hung(log):
    """For `plug_in(..., hang=...)`."""
    deadline = time.monotonic() + 120
    while "hung" not in log.read_text().split():
        assert time.monotonic() < deadline, "the stand-in never reached its hang"
        time.sleep(0.02)
