"""The files of a source tree."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

_NOT_SOURCE = {"node_modules", "__pycache__", "site-packages"}


def source_files(root: Path, on_closed_folder: Callable[[OSError], object]) -> Iterator[Path]:
    """In order of name. Hidden folders and installed packages are not entered."""
    for folder, folders, files in os.walk(root, onerror=on_closed_folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        yield from (Path(folder, name) for name in sorted(files))
