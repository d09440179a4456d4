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


def notebooks() -> list[Path]:
    """A wheel holds them inside the package; a checkout, beside it."""
    return sorted((_PACKAGE / "notebooks").glob("*.ipynb")) or sorted((_PACKAGE.parent / "notebooks").glob("*.ipynb"))


def copy_notebooks(folder: Path) -> None:
    """Adds those that are missing, and renews those that are still exactly as some release shipped them."""
    with trying_to(f"copy the notebooks to {folder} (--folder chooses another)"):
        folder.mkdir(parents=True, exist_ok=True)
        (record := folder / _SHIPPED).touch()
        shipped = set(record.read_text(encoding="ascii", errors="replace").split())
        for notebook in notebooks():
            copy, content = folder / notebook.name, notebook.read_bytes()
            is_untouched = copy.is_file() and hashlib.sha256(copy.read_bytes()).hexdigest() in shipped
            if is_untouched or not os.path.lexists(copy):
                saving.write(copy, content)
                shipped.add(hashlib.sha256(content).hexdigest())
        saving.write(record, "\n".join(sorted(shipped)))


def start(folder: Path, jupyter_options: Sequence[str]) -> NoReturn:
    copy_notebooks(folder)
    tour = f"/lab/tree/{notebooks()[0].name}"
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={absolute(folder)}",
        f"--LabApp.default_url={tour}",
    ]
    command += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)  # ROCm containers run as root
    if os.name == "posix":
        os.execv(sys.executable, [*command, *jupyter_options])
    raise SystemExit(subprocess.call([*command, *jupyter_options]))
