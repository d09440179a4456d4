"""No output costs anyone a file, and no result is lost."""

import json
import os
import stat
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import nbformat
import pytest
from oracles import flyviz, needs_flydsl, program

import flyviz as fv
from flyviz.cli import main
from flyviz.course import export

KERNEL = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\ns_waitcnt vmcnt(0)\ns_endpgm\n'
MEASURE = ["measure", "hiding", "--device=model:gfx942", "--set=work=0..2"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def runs():
    modelled = fv.measure("hiding", "model:gfx942", work=[0, 8, 16])
    measured = replace(modelled, provenance="measured", device={"name": "a card", "arch": "gfx942"})

    def first(study, count):
        return replace(
            study, rows=study.rows[:count], samples=study.samples[:count], kernels=study.kernels[:count], complete=False
        )

    return {
        "modelled": modelled,
        "measured": measured,
        "other measured": replace(measured, name="mine"),
        "other modelled": replace(modelled, name="mine"),
        "other card": replace(measured, device={"name": "a card, too", "arch": "gfx942"}),
        "other arch": replace(measured, device={"name": "a card", "arch": "gfx950"}),
        "other model": fv.measure("hiding", "model:gfx90a", work=[0, 8, 16]),
        "small": replace(first(measured, 1), complete=True),
        "one point": first(measured, 1),
        "two points": first(measured, 2),
    }


@pytest.mark.parametrize(
    "arguments",
    [
        "a.s --html a.s",
        "--html a.s b.s",
        "b.s --against a.s --html a.s",
        "a.s --html link.html",
        "t --html t/code.json",
    ],
)
def test_a_page_goes_beside_a_source(arguments, capsys):
    trace = {"code": [["s_endpgm", 0, 1, "", 1, 0, 1, 4, 0, 0]]}
    sources = {"a.s": KERNEL, "b.s": KERNEL, "t/code.json": json.dumps(trace)}
    os.mkdir("t")
    for name, text in sources.items():
        Path(name).write_text(text)
    Path("link.html").symlink_to("a.s")
    assert main(["explain", *arguments.split(), "--arch=gfx942"]) == 1
    assert {name: Path(name).read_text() for name in sources} == sources
    (page,) = [path for path in Path().rglob("*.html") if not path.is_symlink()]
    assert page.read_text().startswith("<!doctype html>") and f"is in {page}" in capsys.readouterr().err


def test_a_page_replaces_an_older_page_and_with_force_anything():
    Path("a.s").write_text(KERNEL)
    Path("notes.html").write_text("<!doctype html><p>mine")
    assert [main(["explain", "a.s", "--html", name]) for name in ("a.html", "a.html", "notes.html")] == [0, 0, 1]
    assert "mine" in Path("notes.html").read_text()
    assert main(["explain", "a.s", "--html", "notes.html", "--force"]) == 0
    assert Path("notes.html").read_text() == Path("a.html").read_text()


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("measured", "modelled"),
        ("measured", "two points"),
        ("two points", "one point"),
        ("measured", "small"),
        ("other measured", "measured"),
        ("other modelled", "modelled"),
        ("other card", "measured"),
        ("other arch", "measured"),
        ("other model", "modelled"),
        ("other model", "measured"),
    ],
)
def test_a_better_study_is_kept(old, new, name, runs):
    before = runs[old].save(name).read_bytes()
    saved = []
    for _ in range(2):
        with pytest.warns(UserWarning, match="left alone"):
            saved.append(runs[new].save(name))
    assert Path(name).read_bytes() == before and [path.stem for path in saved] == ["a-2", "a-3"]
    assert runs[new].save(name, force=True).read_bytes() == saved[0].read_bytes() != before


@pytest.mark.parametrize(("old", "new"), [("modelled", "measured"), ("one point", "two points"), ("measured",) * 2])
def test_a_study_replaces_one_that_is_no_better(old, new, runs):
    replace(runs[old], seed=9).save("a.json")
    assert fv.load_study(runs[new].save("a.json")) == runs[new] and os.listdir() == ["a.json"]


def test_a_csv_replaces_one_of_the_same_device(runs):
    assert runs["other card"].save("a.csv") == runs["other card"].save("a.csv")


def test_a_study_goes_to_the_home_folder_and_never_under_a_folders_name(runs, monkeypatch, tmp_path):
    with pytest.raises(fv.FlyvizError, match="not of a folder"):
        runs["modelled"].save("res/")
    assert not os.listdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert runs["modelled"].save("~/a.json") == tmp_path / "a.json" and fv.load_study("~/a.json") == runs["modelled"]


@pytest.mark.parametrize("content", ['{"mine": 1}', '{"format": "flyviz-study", "version": 2}'])
def test_a_study_keeps_a_file_that_it_cannot_read(content, runs):
    Path("a.json").write_text(content)
    with pytest.warns(UserWarning, match="not a study"):
        assert fv.load_study(runs["measured"].save("a.json")) == runs["measured"]
    assert Path("a.json").read_text() == content


def test_an_interrupted_run_goes_beside_the_complete_one_and_its_plot(monkeypatch):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    command = [*MEASURE, "-o", "full.json", "--plot", "full.pdf"]
    assert main(command) == main(command) == 0
    plot = Path("full.pdf").read_bytes()
    monkeypatch.setattr("flyviz.bench.runner.running._print_progress", lambda: interrupt)
    assert main(command) == 1
    assert [len(fv.load_study(name).rows) for name in ("full.json", "full-2.json")] == [3, 1]
    assert Path("full.pdf").read_bytes() == plot and Path("full-2.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.png"])
def test_a_plot_replaces_only_a_plot(name):
    assert main([*MEASURE, "--plot", name]) == main([*MEASURE, "--plot", name]) == 0
    paper = Path(name).read_bytes()[:8] + b"my paper"
    Path(name).write_bytes(paper)
    assert main([*MEASURE, "--plot", name]) == 1 and Path(name).read_bytes() == paper


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.png"])
def test_a_plot_of_another_device_goes_beside(name):
    assert main([*MEASURE, "--plot", name]) == 0
    first = Path(name).read_bytes()
    assert main([*MEASURE, "--device", "model:gfx1100", "--plot", name]) == 1
    assert Path(name).read_bytes() == first and len(os.listdir()) == 2


def test_the_name_of_a_folder_is_not_taken_for_a_files():
    assert main([*MEASURE, "-o", "results/"]) == 2 and not os.listdir()


def test_a_study_is_not_saved_under_a_pictures_name(runs):
    with pytest.raises(fv.FlyvizError, match="savefig"):
        runs["modelled"].save("x.pdf")
    assert main([*MEASURE, "-o", "x.svg", "--plot", "x.svg"]) == 2 and not os.listdir()


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", "2>&- >&-"])
def test_a_study_is_saved_though_it_cannot_be_printed(redirection):
    script = f'"$0" -m flyviz {" ".join(MEASURE)} -o a.json {redirection}'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert len(fv.load_study("a.json").rows) == 3 and "Traceback" not in done.stderr and "Exception" not in done.stderr
    assert ("No space left" in done.stderr) == (done.returncode == 2) == (redirection == ">/dev/full")


def test_a_run_whose_folder_has_gone_is_rescued(monkeypatch, tmp_path, capsys):
    os.mkdir("out")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        "flyviz.bench.runner.running._print_progress", lambda: lambda done, _: done == 1 and os.rmdir("out")
    )
    assert main([*MEASURE, "-o", "out/a.json"]) == 1
    (rescued,) = tmp_path.glob("*/a.json")
    assert fv.load_study(rescued).complete and str(rescued) in capsys.readouterr().err


def test_a_file_keeps_its_mode_and_its_links(runs):
    runs["modelled"].save("real.json").chmod(0o640)
    Path("link.json").symlink_to("real.json")
    runs["measured"].save("link.json")
    assert stat.S_IMODE(os.stat("real.json").st_mode) == 0o640 and Path("link.json").is_symlink()
    assert fv.load_study("real.json").provenance == "measured"


def test_a_write_protected_file_is_kept(runs):
    runs["modelled"].save("a.json").chmod(0o444)
    with pytest.warns(UserWarning, match="write-protected"):
        runs["measured"].save("a.json")
    assert fv.load_study("a.json").provenance == "modelled"


def test_a_pipe_is_written_through(runs):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    runs["modelled"].save("pipe")
    reader.join(10)
    assert json.loads(received[0])["name"] == "hiding" and Path("pipe").is_fifo()


def test_standard_output_is_written_through_when_it_is_a_file():
    Path("a.s").write_text(KERNEL)
    with open("log", "w") as log:
        print("before", file=log, flush=True)
        subprocess.run([sys.executable, "-m", "flyviz", "explain", "a.s", "--html", "/dev/stdout"], stdout=log)
    text = Path("log").read_text()
    assert text.startswith("before\n<!doctype html>") and text.endswith("0 errors.\n")


def test_export_keeps_a_users_index_and_links_to_its_own(monkeypatch, tmp_path_factory):
    lesson = tmp_path_factory.mktemp("notebooks") / "lesson.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# A lesson")]), lesson)
    monkeypatch.setattr(export, "notebooks", lambda: [lesson])
    Path("index.html").write_text("mine")
    assert main(["export", "."]) == main(["export", "."]) == 1
    assert Path("index.html").read_text() == "mine" and 'href="index-2.html"' in Path("lesson.html").read_text()
    assert sorted(os.listdir()) == ["atlas.html", "index-2.html", "index.html", "lesson.html"]


@pytest.mark.parametrize("path", ["/proc/a.png", "missing/a.png", "x" * 300 + ".png", "file/a.png", "loop.png"])
def test_an_unwritable_path_is_refused_before_the_run(path):
    Path("file").touch()
    Path("loop.png").symlink_to("loop.png")
    done = flyviz(*MEASURE, "--plot", path)
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("flyviz: Cannot write")


@pytest.mark.parametrize("name", ["missing.hip", "my kernels/missing.ll", "x" * 300 + ".s"])
@pytest.mark.parametrize("read", [fv.scan, fv.lower, fv.explain, fv.Explorer, fv.Timeline])
def test_a_missing_file_is_not_taken_for_code(name, read):
    with pytest.raises(fv.FlyvizError, match="Cannot read"):
        read(name, "gfx942")


@pytest.mark.parametrize("text", ["s_nop 1 ; see k.s", "s_nop 1 // k.h", "s_nop 1\nv_mov_b16 v1, v2.h"])
def test_code_that_ends_like_a_files_name_is_code(text):
    assert fv.scan(text, "gfx1100")[0].value == 1


@needs_flydsl
@pytest.mark.parametrize("remove", ["os.rmdir(os.getcwd())", "shutil.rmtree(tempfile.gettempdir())"])
def test_a_deleted_working_or_temporary_folder_gives_no_traceback(remove):
    program("llvm-mc-22")
    script = f"""if True:
        import os, shutil, tempfile
        import flyviz as fv
        from flyviz.cli import main
        from flyviz.lowering.examples import EXAMPLES
        study = fv.measure("counters", "model:gfx942")
        if {"tempfile" in remove}:
            fv.lower("rocdl.s.sleep 1", "gfx942")
        {remove}
        for call in (
            lambda: fv.lower(EXAMPLES["FlyDSL kernel"].source, "gfx942"),
            lambda: fv.lower(EXAMPLES["LLVM IR: a wait that gets tightened"].source, "gfx942"),
            lambda: fv.explain(".long 0xbf810000", "gfx942").findings,
            lambda: fv.Explorer().error,
            lambda: study.save("a.json"),
            lambda: main(["export"]),
            lambda: main(["doctor"]),
            lambda: main(["scan", ".", "--arch=gfx942"]),
            lambda: main([*{MEASURE}, "--plot=a.png"]),
        ):
            try:
                print(str(call())[:200])
            except fv.FlyvizError as error:
                print(error)"""
    for folder in ("work", "temporary"):
        os.mkdir(folder)
    environment = os.environ | {"TMPDIR": os.path.abspath("temporary")}
    done = subprocess.run([sys.executable, "-c", script], cwd="work", env=environment, capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert done.returncode == 0 and "folder: No such file" in printed, printed
    assert "Traceback" not in printed and "bug" not in printed and "FileNotFoundError" not in printed, printed


def test_a_plot_of_a_run_with_another_name_goes_beside():
    assert [main([*MEASURE, "--plot", "a.svg", "--name", name]) for name in ("a; b", "a; b", "c")] == [0, 0, 1]
