"""The stand-in runtime refuses a wrong launch. If it did not, the tests that run on it would prove little."""

import re
from pathlib import Path

import pytest

import flyviz as fv
from flyviz.bench.devices import hip
from flyviz.bench.probes import kernels
from flyviz.targets import target


def changing(owner, name, change):
    """Plants a bug in what a function returns."""

    def plant(monkeypatch):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, **options: change(right(*arguments, **options)))

    return plant


def launching(**fields):
    return changing(hip, "Dispatch", lambda dispatch: dispatch._replace(**fields))


def undeclared(file):
    return changing(kernels, "llvm_ir", lambda ir: re.sub(rf",~{{{file}\d+}}", "", ir))


def built_for_gfx950(monkeypatch):
    build = hip.build
    monkeypatch.setattr(hip, "build", lambda ir, _: build(ir, target("gfx950")))


BUGS = {
    "no LDS": (launching(lds_bytes=0), "outside the 0 bytes of LDS"),
    "too little LDS": (launching(lds_bytes=63 * 256), "outside the 16128 bytes of LDS"),
    "too much LDS": (launching(lds_bytes=65540), "the GPU has less LDS"),
    "more lanes than the kernel allows": (launching(lanes=128), "too large for the kernel"),
    "more lanes than the GPU allows": (launching(lanes=2048), "too large for the GPU"),
    "a null buffer": (launching(buffer=None), "outside every allocation"),
    "another target": (built_for_gfx950, "for machine 0x4f"),
    "long arguments": (changing(hip, "argument_places", lambda places: [*places[:3], (20, 8)]), "not 28 bytes"),
    "short arguments": (changing(hip, "argument_places", lambda places: [*places[:3], (20, 2)]), "not 22 bytes"),
    "undeclared VGPRs": (undeclared("v"), r"v\d+.*past the descriptor's count"),
    "undeclared SGPRs": (undeclared("s"), r"s\[?\d+.*past the descriptor's count"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_it_refuses(bug, plug_in, monkeypatch):
    log = plug_in("gfx942")
    plant, reason = BUGS[bug]
    plant(monkeypatch)
    with pytest.raises(fv.FlyvizError, match="failed with hipError"):
        fv.measure("lds_conflicts", width=4, stride=256)
    assert re.search(reason, log.read_text())


def test_it_takes_nothing_from_flyviz():
    sources = list((Path(__file__).parents[2] / "stand_in" / "stand_in_hip").glob("*.py"))
    assert sources and not any(
        re.search(r"(import|from) flyviz", path.read_text().split('"""', 2)[-1]) for path in sources
    )
