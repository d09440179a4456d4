"""Choosing a linker, among real and broken ones."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from oracles import SEVEN, needs_flydsl, program, run

import flyviz as fv
from flyviz import tools
from flyviz.bench.probes import kernels
from flyviz.lowering import linking
from flyviz.lowering.mlir_compiler import build_unlinked

pytestmark = needs_flydsl
BROKEN = {
    "echo 'error while loading libLLVM.so' >&2; exit 127": "error while loading libLLVM.so",
    "kill -SEGV $$": "ended with status -11",
    "exit 0": "wrote no loadable code object",
    '/bin/cp "$3" "$5"': "wrote no loadable code object",
    "exec /bin/sleep 600": "over the limit",
}


def unlinked(arch="gfx942"):
    return build_unlinked(kernels.llvm_ir(fv.kernel("working_set", arch)), fv.target(arch))[0]


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def real():
    return program("ld.lld-22")


@pytest.fixture
def only_ours(real, monkeypatch, tmp_path):
    """ROCm is the test's folder, and PATH is its bin."""
    unlinked()  # the compiler starts in the usual environment
    monkeypatch.setattr(tools, "rocm_roots", lambda: iter([tmp_path]))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


def as_llvm_reads(path):
    header = [
        line for line in run("llvm-readelf-22", "-h", path).stdout.split("\n") if "ABI" in line or "Flags" in line
    ]
    code = run("llvm-objdump-22", "-s", "-j.text", path).stdout.split("\n")[4:]
    return header, [line.split()[1:5] for line in code], run("llvm-readelf-22", "--notes", path).stdout


@pytest.mark.parametrize("arch", SEVEN)
def test_lld_14_gives_what_lld_22_gives_by_itself(arch, monkeypatch, tmp_path):
    old, source = program("ld.lld-14"), tmp_path / "kernel.o"
    source.write_bytes(unlinked(arch))
    assert "unknown abi version" in run(old, "-shared", source, "-o", tmp_path / "refused.co").stderr
    assert not run("ld.lld-22", "-shared", source, "-o", tmp_path / "expected.co").returncode
    monkeypatch.setattr(tools, "find_all", lambda name: [old])
    (tmp_path / "ours.co").write_bytes(linking.link(source.read_bytes()).code_object)
    assert as_llvm_reads(tmp_path / "ours.co") == as_llvm_reads(tmp_path / "expected.co")


@pytest.mark.parametrize(("body", "cause"), BROKEN.items())
def test_a_broken_linker_is_named_and_then_passed_over(body, cause, real, only_ours, monkeypatch):
    broken = script(only_ours / "llvm/bin/ld.lld", body)
    with monkeypatch.context() as patch, pytest.raises(fv.FlyvizError, match=rf"{broken} \(.*{cause}.*apt install lld"):
        if "sleep" in body:
            patch.setattr(linking, "SECONDS", 0.1)
        linking.link(unlinked())
    if "sleep" not in body:
        working = script(only_ours / "bin/ld.lld", f'exec {real} "$@"')
        linked = linking.link(unlinked())
        assert linked.linker == str(working) and cause in linked.passed_over[0]
        assert not linking.link(unlinked()).passed_over


@pytest.mark.parametrize("behind_a_link", [False, True])
def test_a_stub_that_looks_beside_itself_works(behind_a_link, real, only_ours):
    folder = only_ours / ("a wheel/bin" if behind_a_link else "lib/llvm/bin")
    stub = script(folder / "ld.lld", 'exec "${0%/*}/the_real_one" "$@"')
    script(folder / "the_real_one", f'exec {real} "$@"')
    if behind_a_link:
        (only_ours / "bin").mkdir()
        (only_ours / "bin/ld.lld").symlink_to(stub)
    assert linking.link(unlinked()).linker == str(stub)


def test_an_older_linker_serves_where_the_newest_is_broken(real, only_ours):
    script(only_ours / "bin/ld.lld-30", "exit 1")
    script(only_ours / "bin/ld.lld-31", "exit 1").chmod(0o644)
    older = script(only_ours / "bin/ld.lld-19", f'exec {real} "$@"')
    linked = linking.link(unlinked())
    assert linked.linker == str(older) and len(linked.passed_over) == 1


def test_no_linker_is_missing_and_not_broken(only_ours):
    with pytest.raises(tools.MissingTool, match=r"needs ld\.lld, which is not in ROCm or on PATH"):
        linking.link(unlinked())


def test_the_wheel_keeps_the_script_that_mlir_runs_executable(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wheel.getinfo("flyviz/lowering/worker/mlir/keep_object.sh").external_attr >> 16 & os.X_OK
