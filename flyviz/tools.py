"""Finds and runs LLVM's command-line tools: in ROCm, in its pip wheels, or on PATH."""

import glob
import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError

SECONDS = 60
_KIB_OF_MEMORY = 4 << 20


class MissingTool(FlyvizError):
    pass


def rocm_roots() -> Iterator[Path]:
    """Where ROCm may be, in order of preference."""
    yield from map(Path, filter(None, (os.environ.get("ROCM_PATH"), os.environ.get("ROCM_HOME"), "/opt/rocm")))
    yield from sorted(Path(sysconfig.get_path("platlib")).glob("_rocm_sdk_*"))


def _llvm_folders() -> Iterator[Path]:
    for root in rocm_roots():
        yield from (root / "llvm" / "bin", root / "lib" / "llvm" / "bin")


def find(name: str) -> str | None:
    """ROCm's copy of a tool; otherwise the newest on PATH, where distributions add a suffix such as `-22`."""
    if in_rocm := shutil.which(name, path=os.pathsep.join(map(str, _llvm_folders()))):
        return in_rocm
    patterns = (os.path.join(glob.escape(folder), f"{name}-[0-9][0-9]") for folder in os.get_exec_path())
    versioned = [path for pattern in patterns for path in glob.glob(pattern)]
    return max(versioned, key=os.path.basename) if versioned else shutil.which(name)


def require(name: str, purpose: str) -> str:
    if path := find(name):
        return path
    package = "lld" if name == "ld.lld" else "llvm"
    raise MissingTool(
        f"{purpose} needs {name}, which is not in ROCm or on PATH. Install ROCm or the `{package}` package."
    )


def capped(*command: str) -> list[str]:
    """The command, with a cap on its memory."""
    shell = ["/bin/sh", "-c", f'ulimit -v {_KIB_OF_MEMORY} 2>/dev/null; exec "$@"', "sh"] if os.name == "posix" else []
    return [*shell, *command]


def run(
    name: str, purpose: str, *arguments: str, text: str = "", seconds: float = SECONDS
) -> subprocess.CompletedProcess[str]:
    """Runs a tool with caps on its time and memory."""
    command = capped(require(name, purpose), *arguments)
    try:
        with trying_to(f"run {name}"):
            return subprocess.run(
                command, input=text, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds
            )
    except subprocess.TimeoutExpired:
        raise FlyvizError(f"{purpose} took {name} over the limit of {seconds:g} seconds.") from None


def first_error(output: str) -> tuple[int | None, str]:
    """The line and the text of a tool's first `file:line:column: error:`."""
    found = re.search(r":(\d+):\d+: error: (.*)", output)
    return (int(found[1]), found[2]) if found else (None, output.strip()[-300:])
