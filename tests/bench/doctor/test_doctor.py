"""`flyviz doctor`, on broken tools and on stand-in GPUs."""

import json
import os
from pathlib import Path

import pytest
from oracles import needs_flydsl, needs_triton, program

import flyviz as fv
from flyviz import tools
from flyviz.bench.doctor import bug_report, gpus, sanity, toolchain
from flyviz.bench.doctor.diagnosis import Check, Diagnosis
from flyviz.bench.results.study import study_from
from flyviz.cli import main

pytestmark = needs_flydsl
PROGRAMS = {
    "lowering HIP": "clang",
    "llvm-mc": "llvm-mc",
    "llvm-objdump": "llvm-objdump",
    "llvm-readelf": "llvm-readelf",
    "linker": "ld.lld",
}
USUAL_FILE = Path("flyviz-doctor.json")


@pytest.fixture
def doctor(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder, with only the steps named, and gives each check by its subject."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    steps = toolchain._STEPS

    def run(*options, only=("linker",), status=0):
        monkeypatch.setattr(toolchain, "_STEPS", [step for step in steps if only is None or step.subject in only])
        assert main(["doctor", "--json", *options]) == status
        printed = capsys.readouterr()
        run.said = printed.err
        return {check["subject"]: check for check in json.loads(printed.out or "[]")}

    return run


def statuses(checks):
    assert all(check["ok"] == (check["status"] == "ok") for check in checks.values())
    return {subject: check["status"] for subject, check in checks.items()}


def replace_programs(monkeypatch, folder, body, names):
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    find_all = tools.find_all
    monkeypatch.setattr(tools, "find_all", lambda name: [str(folder / name)] if name in names else find_all(name))


@needs_triton
def test_a_whole_toolchain_is_proved_and_the_report_holds_no_secret(doctor, plug_in, monkeypatch):
    for name in PROGRAMS.values():
        program(f"{name}-22")
    plug_in()
    monkeypatch.setenv("HIP_REGISTRY_TOKEN", "hunter2")
    checks = doctor("-o", "report.json", only=None)
    jobs = ["decoding, explaining and the model", "lowering", "lowering Triton", *PROGRAMS]
    assert statuses(checks) == dict.fromkeys(jobs, "ok") | {"GPU": "missing"}
    text = Path("report.json").read_text()
    report = json.loads(text)
    assert report["checks"] == list(checks.values()) and report["versions"]["flydsl"] and "hunter2" not in text
    assert report["environment"]["ROCM_PATH"] == os.environ["ROCM_PATH"]


@pytest.mark.parametrize("body", ["exit 0", "echo 'libLLVM.so: no such file' >&2; exit 127"])
def test_a_program_that_is_only_there_is_broken(body, doctor, monkeypatch, tmp_path):
    replace_programs(monkeypatch, tmp_path, body, PROGRAMS.values())
    checks = doctor(only=PROGRAMS)
    for subject, name in PROGRAMS.items():
        assert checks[subject]["status"] == "broken" and str(tmp_path / name) in checks[subject]["detail"]
        assert checks[subject]["detail"].count("apt install") == 1


def test_what_is_not_there_is_missing_and_a_gpu_is_then_untried(doctor, plug_in, monkeypatch):
    plug_in("gfx942")
    monkeypatch.setattr(tools, "find_all", lambda name: [])
    assert statuses(doctor(only=PROGRAMS)) == dict.fromkeys(PROGRAMS, "missing") | {"GPU": "untried"}


def test_a_runtime_that_does_not_load_is_broken(doctor, plug_in, monkeypatch, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libamdhip64.so").write_text("not a library")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert doctor(only=())["GPU"]["status"] == "broken" and not USUAL_FILE.exists()


def test_every_gpu_is_launched_on_and_one_of_a_kind_is_checked(doctor, plug_in):
    plug_in("gfx908", "gfx942", "gfx942")
    checks = doctor()
    assert set(statuses(checks).values()) == {"ok"}
    assert checks["GPU"]["detail"].count("ran a kernel") == 2 and "is unsupported" in checks["GPU"]["detail"]
    report = json.loads(USUAL_FILE.read_text())
    studies = [study_from(json.dumps(study), "") for study in report["studies"]]
    assert [study.device["number"] for study in studies] == [1, 2, 1, 1, 1, 1, 1, 1] and len(report["devices"]) == 3
    assert all(study.provenance == "measured" and study.samples[0] and study.kernels[0] for study in studies)
    assert [study.run_name for study in studies[2:]] == list(checks)[2:] and str(USUAL_FILE) in doctor.said


def test_a_gpu_that_fails_a_sanity_check_is_reported_with_its_samples(doctor, plug_in, monkeypatch):
    plug_in("gfx942", planted={"L1": 450})
    monkeypatch.setattr(gpus, "SANITY_CHECKS", sanity.SANITY_CHECKS[:1])
    USUAL_FILE.write_text("my notes")
    *_, check = doctor().values()
    assert check["status"] == "broken" and "measured 450" in check["detail"] and "expected 20 to 300" in check["detail"]
    assert USUAL_FILE.read_text() == "my notes" and "flyviz-doctor-2.json" in doctor.said
    assert json.loads(Path("flyviz-doctor-2.json").read_text())["studies"][-1]["samples"][0][0] == 450


def test_a_gpu_that_faults_is_broken(doctor, plug_in):
    plug_in("gfx942", abort="hipDeviceSynchronize")
    checks = doctor()
    assert statuses(checks) == {"linker": "ok", "GPU": "broken"} and "Memory access fault" in checks["GPU"]["detail"]
    assert USUAL_FILE.exists()


def test_the_file_that_is_asked_for_follows_the_rules_for_outputs(doctor, plug_in):
    plug_in()
    Path("mine.json").write_text("[1]")
    doctor("-o", "mine.json", only=(), status=1)
    assert Path("mine.json").read_text() == "[1]"
    doctor("-o", "mine-2.json", only=())
    assert not doctor("-o", "no/folder.json", status=2) and "Cannot write" in doctor.said
    assert sorted(os.listdir()) == ["mine-2.json", "mine.json"]


def test_a_report_of_a_gpus_failure_is_not_lost(tmp_path):
    def saved_as(status, devices):
        diagnosis = Diagnosis([Check("GPU", status, "")], devices)
        return bug_report.save_bug_report(diagnosis, tmp_path / "a.json").path.name

    gpu = [{"name": "MI300X"}]
    assert [saved_as("missing", []), saved_as("ok", gpu), saved_as("broken", gpu)] == ["a.json"] * 3
    assert [saved_as("ok", gpu), saved_as("broken", [{"name": "MI210"}])] == ["a-2.json", "a-3.json"]


@pytest.mark.parametrize("arch", ["gfx90a", "gfx1100", "gfx1250"])
def test_the_sanity_checks_need_the_timed_wait(arch, monkeypatch):
    quick = [check for check in sanity.SANITY_CHECKS if check.study != "working_set"]
    assert all(sanity.run_check(check, f"model:{arch}").passed for check in quick)
    monkeypatch.setattr("flyviz.bench.experiments.studies.wait_for", lambda *_: [])
    assert not any(sanity.run_check(check, fv.Model.of(arch)).passed for check in sanity.SANITY_CHECKS)
