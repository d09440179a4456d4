import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from oracles import flyviz, needs_flydsl, program

import flyviz as fv
from flyviz.course import lab
from flyviz.views import catalogue

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_a_users_notebook_is_never_overwritten_and_an_untouched_one_is_renewed(tmp_path, monkeypatch):
    (shipped := tmp_path / "shipped").mkdir()
    monkeypatch.setattr(lab, "notebooks", lambda: sorted(shipped.iterdir()))
    for release in ("one", "two"):
        for name in ("edited", "untouched"):
            (shipped / name).write_text(release)
        lab.copy_notebooks(tmp_path / "mine")
        if release == "one":
            (tmp_path / "mine/edited").write_text("my work")
    assert [(tmp_path / "mine" / name).read_text() for name in ("edited", "untouched")] == ["my work", "two"]


def test_the_encodings_page_is_current():
    assert (ROOT / "docs/encodings.md").read_text(encoding="utf-8").strip() == catalogue.markdown(), "run `make docs`"


@needs_flydsl
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_docs_python_runs_and_gives_the_values_in_its_comments(page, tmp_path, monkeypatch):
    if page.stem == "hip":
        program("clang-22")
    if page.stem == "triton":
        pytest.importorskip("triton")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    exec(re.sub(r"(?m)^(\S.*?) +# → (.*)", r"assert (\1) == (\2), (\1)", code), {"fv": fv})


@needs_flydsl
def test_the_docs_commands_run(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/k.hip").write_text("__builtin_amdgcn_s_waitcnt(0xc07f);")
    (tmp_path / "snippet.mlir").write_text("amdgpu.memory_counter_wait load(1)")
    (tmp_path / "kernel.s").write_text(fv.lower("%x = memref.load %m[%i] : memref<4xf32>", "gfx942").isa)
    shutil.copy(tmp_path / "kernel.s", tmp_path / "old.s")
    commands = re.findall(r"(?m)^\$ flyviz (.*)", "\n".join(page.read_text() for page in PAGES))
    assert len(commands) > 8
    for command in commands:
        assert flyviz(*shlex.split(command), cwd=tmp_path).returncode == 0, command


def test_the_wheel_holds_what_an_installed_copy_needs(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    script = "import flyviz as fv, flyviz.course.lab as lab; fv.Inspector(); print(lab.notebooks()[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert (
        printed.strip() == str(tmp_path / "flyviz/notebooks/01_tour.ipynb") and (tmp_path / "flyviz/py.typed").exists()
    )
