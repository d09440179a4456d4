"""Scans whole source trees."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.syntax.assembly import declared_target
from flyviz.syntax.languages import SUFFIXES
from flyviz.syntax.scanning import Scan, scan
from flyviz.syntax.text import decoded, read_bytes
from flyviz.targets import Target, named_in

_NOT_SOURCE = {"node_modules", "__pycache__", "site-packages"}


class Scanned(NamedTuple):
    path: str
    uses: Scan
    skipped: str = ""  # why the file was not read


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        yield from (Path(folder, name) for name in sorted(files) if Path(name).suffix.lower() in SUFFIXES)


def _found_in_folder(path: Path, root: Path, gpu: Target | None) -> Scanned:
    try:
        text = decoded(read_bytes(path))
        own = declared_target(text) if SUFFIXES[path.suffix.lower()] == "asm" else None
        meant_for = {own.generation} if own else named_in(str(path.relative_to(root)))
        if gpu and meant_for and gpu.generation not in meant_for:
            return Scanned(str(path), Scan(), "it is for another generation, by its path or its target line")
        return Scanned(str(path), scan(text, gpu, language=SUFFIXES[path.suffix.lower()]))
    except FlyvizError as error:
        return Scanned(str(path), Scan(), str(error))


def scan_tree(paths: Iterable[Path], gpu: Target | None) -> Iterator[Scanned]:
    """A file that is named is always read. In a folder, one that is meant for another generation is passed over."""
    for root in paths:
        if root.is_dir():
            yield from (_found_in_folder(path, root, gpu) for path in _sources(root))
        else:
            yield Scanned(str(root), scan(root, gpu))
