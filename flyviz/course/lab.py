"""Starts JupyterLab on a writable copy of the notebooks."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from flyviz.files import saving
from flyviz.files.failures import absolute, trying_to

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = ".flyviz-shipped"  # the hash of each notebook that flyviz ever put in the folder
_WITHDRAWN = ("09_inspector.ipynb",)  # an untouched copy would stand among the lessons as if it were one


def notebooks() -> list[Path]:
    """A wheel holds them inside the package; a checkout, beside it."""
    return sorted((_PACKAGE / "notebooks").glob("*.ipynb")) or sorted((_PACKAGE.parent / "notebooks").glob("*.ipynb"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_untouched(copy: Path, shipped: set[str]) -> bool:
    return copy.is_file() and _digest(copy.read_bytes()) in shipped


def _is_free(copy: Path, shipped: set[str]) -> bool:
    return not os.path.lexists(copy) or _is_untouched(copy, shipped)


def _free_place_beside(copy: Path, shipped: set[str]) -> Path:
    while not _is_free(copy, shipped):
        copy = copy.with_suffix(".new.ipynb")
    return copy


def copy_notebooks(folder: Path) -> dict[str, str]:
    """Adds those that are missing, and renews those that are still exactly as some release shipped them.

    Running a notebook changes it too, so a new edition goes beside a changed one, once.
    Returns the name of each such edition, by the name of the notebook that was kept.
    """
    editions = {}
    with trying_to(f"copy the notebooks to {folder} (--folder chooses another)"):
        folder.mkdir(parents=True, exist_ok=True)
        (record := folder / _SHIPPED).touch()
        shipped = set(record.read_text(encoding="ascii", errors="replace").split())
        for notebook in notebooks():
            copy, content = folder / notebook.name, notebook.read_bytes()
            is_new_edition = _digest(content) not in shipped
            shipped.add(_digest(content))
            if _is_free(copy, shipped):
                saving.write(copy, content)
            elif is_new_edition:
                beside = _free_place_beside(copy, shipped)
                saving.write(beside, content)
                editions[notebook.name] = beside.name
        for name in _WITHDRAWN:
            if _is_untouched(folder / name, shipped):
                (folder / name).unlink()
        saving.write(record, "\n".join(sorted(shipped)))
    return editions


def start(folder: Path, jupyter_options: Sequence[str]) -> NoReturn:
    editions = copy_notebooks(folder)
    for kept, edition in editions.items():
        print(f"Your {kept} is kept as it is, and this release's is beside it: {edition}", flush=True)
    tour = notebooks()[0].name
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={absolute(folder)}",
        f"--LabApp.default_url=/lab/tree/{editions.get(tour, tour)}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # ROCm containers run as root
        command.append("--allow-root")
    if os.name == "posix":
        os.execv(sys.executable, [*command, *jupyter_options])
    raise SystemExit(subprocess.call([*command, *jupyter_options]))
