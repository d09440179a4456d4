"""A lowering as text, HTML and JSON, and through `%%lower`."""

import re

import pytest
from oracles import needs_flydsl, program

import flyviz as fv
from flyviz import magics
from flyviz.lowering.examples import EXAMPLES
from flyviz.shown import as_data

pytestmark = needs_flydsl

DYNAMIC = """\
@tile = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @k(i32 %at) {
  %to = getelementptr i32, ptr addrspace(3) @tile, i32 %at
  store volatile i32 1, ptr addrspace(3) %to
  ret void
}
"""


def test_each_view_has_the_languages_own_stages():
    low = fv.lower(EXAMPLES["LLVM IR: a wait that gets tightened"].source, "gfx942")
    data, own = as_data(low), ["llvm", "optimized", "isa"]
    assert data["stages"] == own and data["rocdl"] is None and data["optimized"] == low.optimized
    assert re.findall(r'data-pane="(\w+)', low._repr_html_()) == own
    assert "stages: llvm, optimized, isa" in str(low) and f"line 11: {low.waits[0].why}" in str(low)


def test_lds_that_a_launch_sizes_is_not_shown_as_none():
    low = fv.lower(DYNAMIC, "gfx942")
    assert "set at launch" in str(low) and "set at launch" in low._repr_html_()
    assert "occupancy at most 8" in low._repr_html_()


def test_the_magic_names_the_line_of_an_error():
    with pytest.raises(fv.LoweringError) as raised:
        magics.lower("gfx942", "rocdl.s.sleep 1\nnonsense")
    assert raised.value._render_traceback_()[0].count("ine 2") == 1


def test_the_magic_passes_its_options_on():
    program("clang-22")
    cell = "__global__ void k() { __builtin_amdgcn_s_sleep(A + B); }"
    assert "s_sleep 5" in magics.lower("--flags '-DA=2 -DB=3' gfx950 --language hip", cell).isa
    explorer = magics.lower("gfx942 --flags -DA=2 --live --flags=-DB=4 gfx1100", cell)
    assert "s_sleep 6" in explorer.result["gfx1100"].isa
    with pytest.raises(fv.LoweringError, match="call is for"):
        magics.lower("--call 'build(a=1, b=2)'", cell)


@pytest.mark.parametrize("line", ["--cal x", "--call", "--call 'open", "--flags"])
def test_the_magic_refuses_a_bad_line(line):
    with pytest.raises(fv.FlyvizError, match="It takes targets"):
        magics.lower(line, "rocdl.s.sleep 1")
