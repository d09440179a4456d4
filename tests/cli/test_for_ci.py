"""`explain` and `scan` over a repository: compiler-style lines, SARIF and the exit status."""

import json
import re

import pytest
from oracles import build_object, flyviz

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--{}"\n'
LOAD, USE = "global_load_dword v1, v0, s[0:1]\n", "v_mov_b32 v9, v1\n"
RACE = f"{LOAD}{USE}s_waitcnt vmcnt(0)\n"
MAYBE = f"s_cbranch_vccz a\n{LOAD}a:\ns_cbranch_vccz b\ns_waitcnt vmcnt(0)\nb:\n{USE}"
WRONG_NUMBER = "void f() {{\n  __builtin_amdgcn_s_waitcnt(0x1c07f);{}\n}}\n"


@pytest.fixture
def repository(tmp_path):
    files = {
        "a_gap.s": "s_setpc_b64 s[4:5]\n",
        "b_maybe.S": MAYBE,
        "c_clean.s": TARGET.format("gfx1201") + "s_wait_loadcnt 0\ns_endpgm\n",
        "deep/d races.s": RACE * 5,
        ".git/hidden.s": RACE,
        "macros.inc": ".macro unfinished",
        "host.o": "\x7fELF" + "\0" * 100,
    }
    for name, text in files.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    return tmp_path


def headlines(output):
    return re.findall(r"^(.+?):(\d+): (error|warning|note): ", output, re.M)


def test_a_folders_findings_come_worst_first_with_repeats_grouped(repository):
    done = flyviz("explain", "src", "--arch", "gfx942", cwd=repository)
    assert done.returncode == 1 and "4 files, of which 3 failed" in done.stderr
    assert headlines(done.stdout) == [
        ("src/deep/d races.s", "2", "error"),
        ("src/b_maybe.S", "7", "error"),
        ("src/a_gap.s", "1", "warning"),
        ("src/c_clean.s", "2", "note"),
    ]
    assert "2 | v_mov_b32 v9, v1\n" in done.stdout and "4 more like it, on lines 5, 8, 11 and 14" in done.stdout
    assert "src/c_clean.s: gfx1201:" in done.stdout


def test_one_file_has_its_waits_and_then_its_findings(repository):
    loud, quiet = (flyviz("explain", "-", "--arch=gfx942", *more, text=RACE).stdout for more in ([], ["--quiet"]))
    assert "retires line 1" in loud and "retires" not in quiet
    assert headlines(loud) == headlines(quiet) == [("<stdin>", "2", "error")]


def test_objects_in_a_folder_are_explained_and_checks_are_chosen(tmp_path):
    build_object("gfx942", f"k:\n{RACE}s_endpgm", tmp_path / "k.o")
    assert flyviz("explain", tmp_path).returncode == 1
    assert flyviz("explain", tmp_path, "--checks", "lds,timing").returncode == 0


def test_a_refused_file_fails_the_run_and_hides_no_other(repository):
    (repository / "other.s").write_text("s_nop 0\nglobal_load_b32 v1, v0, s[0:1]\n")
    done = flyviz("explain", "other.s", "missing.s", "src/b_maybe.S", "--arch=gfx942", cwd=repository)
    assert done.returncode == 2 and "2 files could not be explained" in done.stderr
    assert [place[:2] for place in headlines(done.stdout)] == [
        ("other.s", "2"),
        ("missing.s", "1"),
        ("src/b_maybe.S", "7"),
    ]


def test_several_files_as_json_are_the_reports_of_each(repository):
    names = ["src/b_maybe.S", "src/a_gap.s"]
    together, *alone = (
        json.loads(flyviz("explain", *some, "--arch=gfx942", "--json", cwd=repository).stdout)
        for some in (names, names[:1], names[1:])
    )
    assert together == [{"file": name, **report} for name, report in zip(names, alone, strict=True)]


def results_in(log):
    (run,) = json.loads(log)["runs"]
    assert {result["ruleId"] for result in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    places = (result["locations"][0]["physicalLocation"] for result in run["results"])
    return [
        (place["artifactLocation"]["uri"], place["region"]["startLine"], result["level"], "suppressions" in result)
        for result, place in zip(run["results"], places, strict=True)
    ]


def test_sarif_has_every_finding_and_never_replaces_a_kernel(repository):
    command = ["explain", repository / "src", "--arch=gfx942", "--quiet", "--sarif"]
    printed = flyviz(*command, cwd=repository).stdout
    assert results_in(printed) == [
        *(("src/deep/d%20races.s", line, "error", False) for line in (2, 5, 8, 11, 14)),
        ("src/b_maybe.S", 7, "error", False),
        ("src/a_gap.s", 1, "warning", False),
    ]
    for name in ("out.sarif", "out.sarif", "src/b_maybe.S"):
        assert headlines(flyviz(*command, name, cwd=repository).stdout)
    assert (repository / "src/b_maybe.S").read_text() == MAYBE
    logs = sorted(repository.rglob("*.sarif"))
    assert [(log.name, log.read_text()) for log in logs] == [("out.sarif", printed), ("b_maybe.S.sarif", printed)]


@pytest.mark.parametrize(
    ("command", "name", "text", "comment"),
    [
        ("explain", "k.s", f"{LOAD}{USE[:-1]}{{}}\n", " ; flyviz: accept read-while-pending"),
        ("scan", "k.hip", WRONG_NUMBER, "  // flyviz: accept does-not-fit"),
    ],
)
@pytest.mark.parametrize("is_accepted", [False, True])
def test_an_accepted_finding_passes_and_stays_in_the_log(command, name, text, comment, is_accepted, tmp_path):
    (tmp_path / name).write_text(text.format(comment if is_accepted else ""))
    done = flyviz(command, name, "--arch=gfx942", "--sarif", "log.sarif", cwd=tmp_path)
    assert (done.returncode, ": error: " in done.stdout) == (not is_accepted, not is_accepted)
    assert results_in((tmp_path / "log.sarif").read_text()) == [(name, 2, "error", is_accepted)]


@pytest.mark.parametrize("options", ["src --html a.html", "src --sarif --json", "src --checks regs", "src --arch gfx9"])
def test_options_that_cannot_apply_are_refused_once(options, repository):
    done = flyviz("explain", *options.split(), cwd=repository)
    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr
