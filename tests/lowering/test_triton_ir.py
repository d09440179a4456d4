"""Gluon, and dumps of TTIR and TTGIR. The judge of a dump is the ISA beside it in a cache that Triton wrote."""

import os
import subprocess
import sys

import pytest
from oracles import instructions, kinds, needs_triton

import flyviz as fv
from flyviz.lowering.triton_ir import without_locations

pytestmark = needs_triton

STAGED = """\
import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import async_copy

@gluon.jit
def staged(src, dst):
    tiles = gl.allocate_shared_memory(gl.float32, [2, 1024], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    at = gl.arange(0, 1024, layout=gl.BlockedLayout([4], [64], [4], [0]))
    async_copy.buffer_load_to_shared(tiles.index(0), src, at)
    async_copy.commit_group()
    async_copy.buffer_load_to_shared(tiles.index(1), src, at + 1024)
    async_copy.commit_group()
    across: gl.constexpr = gl.BlockedLayout([1], [64], [4], [0])
    async_copy.wait_group(1)
    first = async_copy.load_shared_relaxed(tiles.index(0), across)
    async_copy.wait_group(0)
    second = async_copy.load_shared_relaxed(tiles.index(1), across)
    gl.store(dst + gl.arange(0, 1024, layout=across), first + second)

staged[(1,)](torch.empty(2048), torch.empty(1024))
"""
WRITES_A_CACHE = """\
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def square(x, steps):
    at = x + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros([32, 32], tl.float32)
    for step in range(steps):
        total = tl.dot(tl.load(at + step * 1024), tl.load(at + step * 2048), total)
    tl.store(at, total)

source = triton.compiler.ASTSource(square, {"x": "*fp16", "steps": "i32"}, attrs={(0,): [["tt.divisibility", 16]]})
triton.compile(source, GPUTarget("hip", "gfx1100", 32), {"num_warps": 2, "num_stages": 3, "waves_per_eu": 2})
"""
OPTIONS = {"num_warps": 2, "num_stages": 3, "waves_per_eu": 2}


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def races(low):
    return [finding.line for finding in low.findings if finding.kind == "lds-race"]


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    """The path of the TTIR. Every other stage is beside it."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "write.py").write_text(WRITES_A_CACHE)
    environment = os.environ | {"TRITON_CACHE_DIR": str(folder)}
    subprocess.run([sys.executable, folder / "write.py"], env=environment, check=True, capture_output=True)
    return next(folder.rglob("*.ttir"))


def test_a_race_in_gluon_is_reported_at_its_line():
    low = fv.lower(STAGED, "gfx950")
    assert low.findings == () and low.dynamic_lds == {"staged": 2 * 1024 * 4}
    assert list(low.stages) == ["ttgir", "llvm", "isa"] and "ttir" in low.missing
    assert races(fv.lower(STAGED.replace("wait_group(1)", "wait_group(2)"), "gfx950")) == [line_of(STAGED, "first =")]
    assert races(fv.lower(STAGED.replace("wait_group(0)", "wait_group(1)"), "gfx950")) == [line_of(STAGED, "second =")]


def test_a_race_in_a_dump_is_reported_at_its_line():
    dump = fv.lower(STAGED, "gfx950").stages["ttgir"]
    assert races(fv.lower(dump, "gfx950")) == []
    assert races(fv.lower(dump.replace("num = 1", "num = 2"), "gfx950")) == [line_of(dump, "ttg.local_load")]


def test_waits_for_groups_of_copies_are_counted():
    """Each group is one instruction of each wave, so as many may stay in flight as groups."""
    waits = [wait for wait in fv.lower(STAGED, "gfx950").waits if wait.verdict != "added"]
    assert [(wait.verdict, wait.line, wait.emitted.split()[0]) for wait in waits] == [
        ("counted", line_of(STAGED, "wait_group(1)"), "vmcnt(1)"),
        ("counted", line_of(STAGED, "wait_group(0)"), "vmcnt(0)"),
    ]


@pytest.mark.parametrize("suffix", [".ttir", ".ttgir"])
def test_a_dump_gives_the_isa_beside_it_at_its_own_lines(cached, suffix):
    dump = cached.with_suffix(suffix)
    low = fv.lower(dump, "gfx1100")
    assert instructions(low.isa) == instructions(cached.with_suffix(".amdgcn").read_text())
    assert kinds(low) == ["saved-options"] and not low.front_end.runs_code
    origins = {origin for text, origin in low.panes["isa"].lines() if "v_wmma" in text}
    dots = {(number, "") for number, text in enumerate(dump.read_text().split("\n"), 1) if "tt.dot" in text}
    assert origins == dots


def test_a_pasted_dump_takes_its_options_from_arguments(cached):
    text, isa = cached.read_text(), instructions(cached.with_suffix(".amdgcn").read_text())
    assert instructions(fv.lower(text, "gfx1100", arguments=OPTIONS, language="triton").isa) == isa
    assumed = fv.lower(text, "gfx1100")
    assert instructions(assumed.isa) != isa and kinds(assumed) == ["assumed-arguments"]


def test_ttir_suits_any_target_and_ttgir_its_own_generation(cached):
    assert "v_mfma" in fv.lower(cached, "gfx942").isa
    assert "retargeted" in kinds(fv.lower(cached.with_suffix(".ttgir"), "gfx1151"))
    with pytest.raises(fv.LoweringError, match="laid out for hip:gfx1100"):
        fv.lower(cached.with_suffix(".ttgir"), "gfx1201")


def test_errors_in_a_dump(cached):
    text = cached.read_text()
    with pytest.raises(fv.LoweringError, match=r"'tt\.nothing' is unknown") as raised:
        fv.lower(text.replace("tt.store", "tt.nothing"), "gfx942")
    assert raised.value.line == line_of(text, "tt.store")
    with pytest.raises(fv.LoweringError, match="this has 2"):
        fv.lower(text + text, "gfx942")
    with pytest.raises(fv.LoweringError, match="not ir_override"):
        fv.lower(text, "gfx942", arguments={"ir_override": "other.ttgir"})


def test_only_locations_are_removed():
    line = '%a = ttg.local_alloc(%b) {s = " loc(x)"} : i32 loc(callsite("f(.py":1:2 at #loc3))'
    assert without_locations(line) == '%a = ttg.local_alloc(%b) {s = " loc(x)"} : i32'
