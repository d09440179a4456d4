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
from flyviz.cli.commands import ARGUMENTS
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


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub spells them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        destination = page.parent / name if name else page
        assert destination.exists(), link
        assert not anchor or anchor in anchors(destination), link


def test_the_readme_leads_to_every_page():
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in prose(ROOT / "README.md")
    ] == []


def test_the_manual_names_every_option_of_every_command():
    named = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", (ROOT / "docs/commands.md").read_text(encoding="utf-8")))
    assert {option for options in ARGUMENTS.values() for option in options if option.startswith("-")} - named == set()


def test_a_new_edition_goes_once_beside_a_changed_notebook_and_a_withdrawn_one_goes_if_untouched(tmp_path, monkeypatch):
    (shipped := tmp_path / "shipped").mkdir()
    monkeypatch.setattr(lab, "notebooks", lambda: sorted(shipped.iterdir()))
    tour, withdrawn = shipped / "01_tour.ipynb", shipped / "09_inspector.ipynb"
    tour.write_text("one")
    withdrawn.write_text("gone")
    idle, busy = tmp_path / "idle", tmp_path / "busy"

    def after_lab(folder):
        lab.copy_notebooks(folder)
        return {path.name: path.read_text() for path in folder.glob("*.ipynb")}

    work = dict.fromkeys((tour.name, withdrawn.name), "my work")
    assert after_lab(idle) == after_lab(busy)
    for name, text in work.items():
        (busy / name).write_text(text)
    assert after_lab(busy) == work

    withdrawn.unlink()
    tour.write_text("two")
    assert after_lab(idle) == {"01_tour.ipynb": "two"}
    assert after_lab(busy) == work | {"01_tour.new.ipynb": "two"}
    (busy / "01_tour.new.ipynb").write_text("more work")
    work["01_tour.new.ipynb"] = "more work"
    assert after_lab(busy) == work
    tour.write_text("three")
    assert after_lab(busy) == work | {"01_tour.new.new.ipynb": "three"}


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
