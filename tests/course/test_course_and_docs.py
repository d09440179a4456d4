import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from oracles import flyviz, needs_flydsl, program

import flyviz as fv
from flyviz.course import exercises, export, lab
from flyviz.views import catalogue

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def source_of(notebook, variable):
    text = "\n".join(cell.source for cell in nbformat.read(next(ROOT.glob(f"notebooks/{notebook}*")), 4).cells)
    return re.search(rf'{variable} = """(.*?)"""', text, re.S)[1]


def mended(notebook, variable, old, new):
    return source_of(notebook, variable).replace(old, new), source_of(notebook, variable)


SECOND_ARRAY = "@other = addrspace(3) global [128 x i32] poison\n"
ANSWERS = {
    "lds-done": (0xFC07, 0xC07F),
    "sixteen-loads": (0x4F70, 16),
    "combined": (0x0200, 0x0002),
    "raw-buffer": ([0x2000, 0, 2, 0], [0x2000, 0, 256, 0x27000]),
    "device-scope": (18, 10),
    "padded-tile": tuple(
        fv.tdm_descriptor((64, 64), (16, 64), "bf16", padding=(8, 64, unit)) for unit in ("elements", "dwords")
    ),
    "portable-event": (2, 0),
    "two-arrays": (
        SECOND_ARRAY + mended("06", "two_copies", "@tile, i32 64", "@other, i32 64")[0],
        source_of("06", "two_copies"),
    ),
    "scalar-order": mended("07", "scalar", "lgkmcnt(1)", "lgkmcnt(0)"),
    "skipped-copy": mended("07", "skipped", "asynccnt 1", "asynccnt 0"),
    "read-at-barrier": mended("07", "barrier", "s_wait_asynccnt", "s_wait_dscnt"),
    "hide-a-load": (53, 40),
}


@needs_flydsl
@pytest.mark.parametrize("name", exercises._JUDGES)
def test_an_exercise_takes_a_right_answer_and_explains_a_wrong_one(name):
    right, wrong = (fv.check(name, answer) for answer in ANSWERS[name])
    assert right, right
    assert not wrong and len(wrong.words) > 35


def test_notebooks_are_committed_without_outputs():
    assert len(lab.notebooks()) >= 9
    assert not any(cell.get("outputs") for path in lab.notebooks() for cell in nbformat.read(path, 4).cells)


@needs_flydsl
def test_every_notebook_runs_and_exports_as_pages_that_need_no_network(tmp_path):
    index = export.export(tmp_path)[0].path.read_text()
    for name in [*(path.stem for path in lab.notebooks()), "atlas"]:
        page = (tmp_path / f"{name}.html").read_text()
        assert f'href="{name}.html"' in index and re.search('<svg|src=.data:image/svg|class="fv-row', page)
        assert not re.search(r'<script|(?:src|href)="http|which is a bug', page)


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


def test_exercises_judge_meaning_and_not_form():
    assert fv.check("hide-a-load", 60) and fv.check("hide-a-load", 213 / 4) and not fv.check("hide-a-load", 200)
    assert not fv.check("skipped-copy", mended("07", "skipped", "asynccnt 1", "asynccnt 2")[0])
