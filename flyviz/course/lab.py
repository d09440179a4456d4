"""Starts JupyterLab on a writable copy of the notebooks."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from flyviz.findings import FlyvizError

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = ".flyviz-shipped"  # the hash of each notebook that flyviz ever put in the folder


def notebooks() -> list[Path]:
    """A wheel holds them inside the package; a checkout, beside it."""
    return sorted((_PACKAGE / "notebooks").glob("*.ipynb")) or sorted((_PACKAGE.parent / "notebooks").glob("*.ipynb"))


def copy_notebooks(folder: Path) -> None:
    """Adds those that are missing, and renews those that are still exactly as some release shipped them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (record := folder / _SHIPPED).touch()
        shipped = set(record.read_text(encoding="ascii", errors="replace").split())
        for notebook in notebooks():
            copy, content = folder / notebook.name, notebook.read_bytes()
            if not os.path.lexists(copy) or (
                copy.is_file() and hashlib.sha256(copy.read_bytes()).hexdigest() in shipped
            ):
                copy.write_bytes(content)
                shipped.add(hashlib.sha256(content).hexdigest())
        record.write_text("\n".join(sorted(shipped)), encoding="ascii", errors="replace")
    except OSError as error:
        raise FlyvizError(
            f"Cannot copy the notebooks to {folder}: {error.strerror}. Choose another with --folder."
        ) from None


def start(folder: Path, jupyter_options: Sequence[str]) -> NoReturn:
    copy_notebooks(folder)
    tour = f"/lab/tree/{notebooks()[0].name}"
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url={tour}",
    ]
    command += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)  # ROCm containers run as root
    if os.name == "posix":
        os.execv(sys.executable, [*command, *jupyter_options])
    raise SystemExit(subprocess.call([*command, *jupyter_options]))
