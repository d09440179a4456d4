"""Scans whole source trees."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flyviz.files.folders import source_files
from flyviz.files.reading import read_text
from flyviz.findings import FlyvizError
from flyviz.isa.statements import declared_target
from flyviz.scanners.scanning import Scan, Use, scan
from flyviz.syntax.languages import of_file
from flyviz.targets import Target, named_in

_HEADING = 600


class Scanned(NamedTuple):
    path: str
    uses: Scan
    skipped: str = ""  # why the file was not read


def _in_folder(root: Path, gpu: Target) -> Iterator[Scanned]:
    closed: list[OSError] = []
    yield from (_found_in_folder(path, root, gpu) for path in source_files(root, closed.append) if of_file(path))
    for error in closed:
        yield Scanned(error.filename, Scan(), f"the folder cannot be read: {error.strerror}")


def _in_a_library(use: Use, path: Path, text: str, gpu: Target) -> Use:
    """A file that is named after a feature, or headed as being for newer GPUs, wraps it for those."""
    if not (use.findings and use.findings[0].kind == "not-on-target"):
        return use
    audience = " ".join(re.findall(r"\bfor (?:the )?(\w+)", text[:_HEADING], re.I))
    newer = [generation.value > gpu.generation.value for generation in named_in(audience)]
    if use.encoding in path.name or (newer and all(newer)):
        message = f"{use.findings[0].message} This file seems to be meant for the GPUs that have it."
        return replace(use, findings=(replace(use.findings[0], severity="note", message=message),))
    return use


def _found_in_folder(path: Path, root: Path, gpu: Target) -> Scanned:
    try:
        text = read_text(path)
        own = declared_target(text) if of_file(path) == "asm" else None
        meant_for = {own.generation} if own else named_in(str(path.relative_to(root)))
        if meant_for and gpu.generation not in meant_for:
            return Scanned(str(path), Scan(), "it is for another generation, by its path or its target line")
        uses = scan(text, gpu, language=of_file(path))
        return Scanned(str(path), Scan(_in_a_library(use, path, text, gpu) for use in uses))
    except FlyvizError as error:
        return Scanned(str(path), Scan(), str(error))


def scan_tree(paths: Iterable[Path], gpu: Target | None, language: str | None = None) -> Iterator[Scanned]:
    """A file that is named is always read. In a folder, one that is meant for another generation is passed over."""
    for root in paths:
        if not os.path.isdir(root):
            yield Scanned(str(root), scan(root, gpu, language=language))
        elif gpu:
            yield from _in_folder(root, gpu)
        else:
            raise FlyvizError("A number's meaning depends on the GPU: give --arch to scan a folder.")
