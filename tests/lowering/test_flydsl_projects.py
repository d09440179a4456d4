"""FlyDSL as it is written in a repository: packages, builders, wrappers and scripts that launch several times."""

import re
from pathlib import Path

import pytest
from oracles import kinds, needs_flydsl

import flyviz as fv
from flyviz.lowering.frontends.table import FRONT_ENDS

pytestmark = needs_flydsl

HELPERS = """import flydsl.expr as fx

def drain():
    fx.rocdl.s_waitcnt(lgkmcnt=3)
"""
SCALE = """import flydsl.compiler as flyc
import flydsl.expr as fx
import torch.nn.functional
from acme.sizes import BLOCK
from ..helpers import drain

class Scale(torch.autograd.Function):
    weight: torch.nn.Parameter | None

@flyc.jit
def twice(x):
    return x + x

def build(rounds, *, lds=0):
    @flyc.kernel
    def scale(a: fx.Tensor):
        for i in fx.range_constexpr(rounds):
            a[fx.thread_idx.x + 64 * i] = twice(a[i])
        drain()

    @flyc.jit
    def launch(a: fx.Tensor, blocks: fx.Int32):
        scale(a).launch(grid=(blocks, 1, 1), block=(BLOCK, 1, 1), smem=lds)

    return launch

def _hinted(rounds):
    launcher = build(rounds)
    if rounds > 8:
        spare = build(8)
    def wrapper(*args):
        assert rounds <= 8 or spare
        with flyc.kernel_function.CompilationContext.compile_hints({"waves_per_eu": 3}):
            launcher(*args)
    return wrapper, "more"

if __name__ == "__main__" and torch.cuda.get_device_properties(0).gcnArchName == "gfx950":
    build(5)(torch.empty(512, device="cuda"), 1)
"""
FILL = """import torch
@flyc.kernel
def fill(a: fx.Tensor, n: fx.Constexpr[int]):
    for i in fx.range_constexpr(n * TIMES):
        a[fx.thread_idx.x + 64 * i] = a[i] + 1.0
@flyc.jit
def launch(a: fx.Tensor, n: fx.Constexpr[int], lds: fx.Int32 = 0):
    fill(a, n).launch(grid=(1, 1, 1), block=(64, 1, 1), smem=lds)
TIMES, a = 1, torch.empty(1024)
"""


@pytest.fixture
def scale(tmp_path: Path) -> Path:
    """`ops` has no `__init__.py`, as happens."""
    files = {
        "pyproject.toml": "",
        "acme/__init__.py": "",
        "acme/sizes.py": "BLOCK = 64",
        "acme/ops/helpers.py": HELPERS,
        "acme/ops/kernels/__init__.py": "",
        "acme/ops/kernels/scale.py": SCALE,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "acme/ops/kernels/scale.py"


def line_with(text, words):
    return text[: text.index(words)].count("\n") + 1


def stores(low):
    """Of each kernel."""
    bodies = re.findall(r"^(\w+):.*?s_endpgm", low.isa, re.M | re.S), low.isa.split("s_endpgm")
    return {name: body.count("global_store") for name, body in zip(*bodies, strict=False)}


def test_a_file_in_its_package_lowers_from_a_call_and_skips_its_main_block(scale):
    low = fv.lower(scale, "gfx950", call="build(3)")
    assert stores(low) == {"scale_0": 3} and kinds(low) == ["assumed-arguments"]
    assert [each.line for each in low.waits if each.asked] == [line_with(SCALE, "    drain()")]
    assert stores(fv.lower(scale, "gfx950")) == {"scale_0": 5}
    assert not list(scale.parents[3].rglob("__pycache__"))


def test_a_file_that_launches_nothing_offers_its_builders(scale):
    assert FRONT_ENDS["flydsl"].offers(SCALE) == ("build(rounds=..., lds=0)", "_hinted(rounds=...)")
    assert FRONT_ENDS["flydsl"].offers(FILL) == ("launch(n=...)",)
    assert FRONT_ENDS["flydsl"].offers("def f(:") == ()
    with pytest.raises(fv.LoweringError, match=r"launches nothing(?s:.*)build\(rounds=\.\.\., lds=0\)"):
        fv.lower(scale, "gfx942")


def test_a_call_may_give_some_arguments_and_write_tensors_as_types(scale):
    low = fv.lower(scale, "gfx942", call="build(1)('64xf16')")
    assert "v_add_f16" in low.isa and "with blocks=64." in low.findings[0].message
    low = fv.lower(scale, "gfx942", call="build(1)(torch.empty(64).double(), 2)")
    assert "v_add_f64" in low.isa and not low.findings


def test_a_wrapper_is_called_itself_so_that_its_hints_apply(scale):
    assert '"amdgpu-waves-per-eu"="3' in fv.lower(scale, "gfx942", call="_hinted(1)").llvm


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("build(rounds=..., lds=0)", "in place of the ... for rounds"),
        ("biuld(1)", r"NameError.*biuld.*in `call`"),
        ("build(1", r"SyntaxError.*in `call`"),
        ("BLOCK", "launched nothing, and gave a value of type int"),
        ("build(1)('64xf17')", "Write a's type like"),
    ],
)
def test_a_bad_call_is_explained(scale, call, words):
    with pytest.raises(fv.LoweringError, match=words):
        fv.lower(scale, "gfx942", call=call)


def test_waits_keep_their_lines_in_imported_files(scale):
    driver = "import torch\nfrom acme.ops.kernels.scale import build\nbuild(1)(torch.empty(64), 1)"
    low = fv.lower(driver, "gfx942", language="flydsl", folder=scale.parents[3])
    helpers = str(scale.parents[1] / "helpers.py")
    assert low.files == {helpers: HELPERS, str(scale): SCALE}
    assert [(each.file, each.line) for each in low.waits if each.asked] == [(helpers, line_with(HELPERS, "s_waitcnt"))]
    assert all(each.line and each.file in low.files for each in low.waits)


def test_an_import_that_fails_is_the_error_shown(scale):
    (scale.parents[1] / "helpers.py").write_text("\nfrom flydsl.expr import no_such_name")
    with pytest.raises(fv.LoweringError, match=r"ImportError.*no_such_name.*helpers\.py:2") as error:
        fv.lower(scale, "gfx942", call="build(1)")
    assert error.value.line == line_with(SCALE, "from ..helpers")


def test_an_enclosing_package_that_fails_is_a_warning(scale):
    (scale.parents[2] / "__init__.py").write_text("import a_built_extension")
    low = fv.lower(scale, "gfx942", call="build(1)")
    assert kinds(low, "warning") == ["package-failed"] and "a_built_extension" in low.findings[0].message


def test_every_specialisation_is_lowered_once_under_its_own_name():
    low = fv.lower(FILL + "for n in (1, 8, 1):\n    launch(a, n)\nTIMES = 2\nlaunch(a, 1)", "gfx942")
    assert stores(low) == {"fill_0": 1, "fill_0_v2": 8, "fill_0_v3": 2}
    assert [each.name for each in low.report.kernels] == list(stores(low))
    assert (low.findings[1].message, low.findings[1].line) == ("launch(n=8) built fill_0_v2.", 11)


def test_a_timing_loop_does_not_hide_the_specialisation_after_it():
    script = "for TIMES in (1, 2):\n    for _ in range(1000):\n        launch(a, 1)"
    assert list(stores(fv.lower(FILL + script, "gfx942")).values()) == [1, 2]


def test_a_compiled_launcher_can_be_called():
    low = fv.lower(FILL + "flyc.compile(launch, a, 1)(a, 1)\nlaunch(a, 2)", "gfx942")
    assert list(stores(low).values()) == [1, 2]


def test_each_specialisation_keeps_its_own_options():
    low = fv.lower(FILL + "launch(a, 1)\nflyc.compile[{'fast_fp_math': True}](launch, a, 1)", "gfx942")
    assert [each != "fadd float" for each in re.findall(r"fadd [a-z ]*float", low.llvm)] == [False, True]


def test_an_autotuner_gives_every_configuration_and_remembers_no_winner(tmp_path):
    script = f"""import os
os.environ["FLYDSL_AUTOTUNE_CACHE_DIR"] = {str(tmp_path)!r}
from flydsl.autotune import Config, autotune
autotune([Config(n=2), Config(n="bad"), Config(n=3)], key=["a"])(launch)(a)"""
    low = fv.lower(FILL + script, "gfx942")
    assert list(stores(low).values()) == [2, 3] and kinds(low, "warning") == ["launch-failed"]
    assert not list(tmp_path.iterdir())


def test_a_later_specialisation_that_fails_is_the_error():
    with pytest.raises(fv.LoweringError, match="TypeError") as error:
        fv.lower(FILL + "launch(a, 1)\nlaunch(a, 1.5)", "gfx942")
    assert error.value.line


def test_dynamic_lds_comes_from_the_launch_or_is_unknown(scale):
    assert fv.lower(scale, "gfx942", call="build(1, lds=4096)").resources[0].lds_bytes == 4096
    assert fv.lower(scale, "gfx942", call="build(1)").dynamic_lds == {"scale_0": 0}
    assert fv.lower(FILL + "launch(a, 1, 512)", "gfx942").dynamic_lds == {}


def test_one_launchers_llvm_options_do_not_reach_the_next():
    """This option has a third value, unset, which cannot be put back."""
    loop = """import torch
@flyc.kernel
def copy(a: fx.Tensor, b: fx.Tensor, n: fx.Int32):
    t = fx.thread_idx.x
    for i in range(n):
        a[(t + 64 * i) ^ 5] = b[n * i + t]
@flyc.jit
def launch(a: fx.Tensor, b: fx.Tensor, n: fx.Int32):
    copy(a, b, n).launch(grid=(1, 1, 1), block=(64, 1, 1))
"""
    before = fv.lower(loop, "gfx942", cores=1).isa
    hinted = "flyc.compile[{'llvm_options': {'lsr-drop-solution': True}}](launch)"
    fv.lower(loop, "gfx942", call=hinted, cores=1)
    assert fv.lower(loop, "gfx942", cores=1).isa == before
