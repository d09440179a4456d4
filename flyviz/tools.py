"""Finds and runs LLVM's command-line tools: in ROCm, in its pip wheels, or on PATH."""

import glob
import os
import re
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError

SECONDS = 60
_KIB_OF_MEMORY = 4 << 20
# Debian's package and conda-forge's. Debian 12's plain `llvm` and `clang` are version 14, which predates gfx942.
_PACKAGES = {"ld.lld": ("lld", "lld"), "llvm-mc": ("llvm-22", "llvm-tools"), "clang": ("clang-22", "clangxx")}


class MissingTool(FlyvizError):
    pass


def rocm_roots() -> Iterator[Path]:
    """Where ROCm may be, in order of preference."""
    yield from map(Path, filter(None, (os.environ.get("ROCM_PATH"), os.environ.get("ROCM_HOME"), "/opt/rocm")))
    yield from sorted(Path(sysconfig.get_path("platlib")).glob("_rocm_sdk_*"))


def _llvm_folders() -> Iterator[Path]:
    for root in rocm_roots():
        yield from (root / "llvm" / "bin", root / "lib" / "llvm" / "bin")


def _with_version_suffix(name: str) -> list[str]:
    patterns = (os.path.join(glob.escape(folder), f"{name}-[0-9][0-9]") for folder in os.get_exec_path())
    return sorted((path for pattern in patterns for path in glob.glob(pattern)), key=os.path.basename, reverse=True)


def find_all(name: str) -> list[str]:
    """ROCm's copies of a tool; then those on PATH, where distributions add a suffix such as `-22`, newest first.

    This Python's own folder comes last: a notebook's kernel often runs without it on PATH.
    """
    in_rocm = [os.path.join(folder, name) for folder in _llvm_folders()]
    plain = [os.path.join(folder, name) for folder in (*os.get_exec_path(), sysconfig.get_path("scripts"))]
    by_file: dict[str, str] = {}
    for path in (*in_rocm, *_with_version_suffix(name), *plain):
        if os.path.isfile(path) and os.access(path, os.X_OK):
            by_file.setdefault(os.path.realpath(path), path)
    return list(by_file.values())


def find(name: str) -> str | None:
    return next(iter(find_all(name)), None)


def is_in_rocm(path: str) -> bool:
    return Path(path).parent in _llvm_folders()


def how_to_get(name: str) -> str:
    debian, conda = _PACKAGES.get(name, _PACKAGES["llvm-mc"])
    return f"To get one that works: `apt install {debian}` on Debian, or `conda install -c conda-forge {conda}`."


def missing(name: str, purpose: str) -> MissingTool:
    return MissingTool(f"{purpose} needs {name}, which is not in ROCm or on PATH. {how_to_get(name)}")


def require(name: str, purpose: str) -> str:
    if path := find(name):
        return path
    raise missing(name, purpose)


def capped(*command: str) -> list[str]:
    """The command, with a cap on its memory."""
    shell = ["/bin/sh", "-c", f'ulimit -v {_KIB_OF_MEMORY} 2>/dev/null; exec "$@"', "sh"] if os.name == "posix" else []
    return [*shell, *command]


def run(
    name: str, purpose: str, *arguments: str, text: str = "", seconds: float = SECONDS
) -> subprocess.CompletedProcess[str]:
    """Runs the preferred copy of a tool."""
    return run_at(require(name, purpose), purpose, *arguments, text=text, seconds=seconds)


def run_at(
    path: str, purpose: str, *arguments: str, text: str = "", seconds: float = SECONDS
) -> subprocess.CompletedProcess[str]:
    """Runs a program with caps on its time and memory."""
    name, command = os.path.basename(path), capped(path, *arguments)
    try:
        with trying_to(f"run {name}"):
            return subprocess.run(
                command, input=text, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds
            )
    except subprocess.TimeoutExpired:
        raise FlyvizError(f"{purpose} took {name} over the limit of {seconds:g} seconds.") from None


def first_error(output: str) -> tuple[int | None, str]:
    """The line and the text of a tool's first `file:line:column: error:`."""
    error = re.search(r":(?P<line>\d+):\d+: error: (?P<text>.*)", output)
    return (int(error["line"]), error["text"]) if error else (None, output.strip()[-300:])
