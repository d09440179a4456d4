"""Precompiles the includes that a source starts with, which are most of the work of compiling a small kernel."""

import contextlib
import json
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flyviz.lowering.frontends.hip import cache
from flyviz.lowering.frontends.hip.clang import Clang

_COMMENT = r"//(?:\\\n|[^\n])*+|/\*.*?\*/"
_PIECE = re.compile(
    rf"\s+|{_COMMENT}"
    r"|#[ \t]*(?P<directive>include|define|undef|if|ifdef|ifndef|elif|else|endif|error|pragma[ \t]+once)\b"
    rf'(?:\\\n|{_COMMENT}|"(?:\\.|[^"\\\n])*+"|[^\n])*+',
    re.S,
)
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")


class Precompiled(NamedTuple):
    path: str
    files: list[str]  # that it was made from
    stamp: str  # of those files, when it was made
    messages: str


def split(source: str) -> tuple[str, str]:
    """The directives up to the last leading include, and the rest. Both keep their line numbers.

    Comments between the directives are dropped, so that editing one costs no new header.
    """
    pieces: list[str] = []
    preamble, end, position, depth, has_include = "", 0, 0, 0, False
    while piece := _PIECE.match(source, position):
        position, directive = piece.end(), piece["directive"] or ""
        pieces.append(piece[0] if directive else "\n" * piece[0].count("\n"))
        if directive.startswith("if"):
            depth += 1
        elif directive == "endif":
            depth -= 1
        has_include |= directive == "include"
        if has_include and depth == 0:
            preamble, end, has_include = "".join(pieces), position, False
    return preamble, "\n" * preamble.count("\n") + source[end:]


def listing_includes(path: Path) -> list[str]:
    """The options that make clang write to `path` the files that it reads."""
    return ["-Xclang", "-header-include-file", "-Xclang", str(path), "-Xclang", "-sys-header-deps"]


def includes_in(listing: Path, folder: Path) -> list[str]:
    names = os.fsdecode(listing.read_bytes()).splitlines()
    return list(dict.fromkeys(os.path.join(folder, re.sub(r"\\(.)", r"\1", name)) for name in names))


def _stamp(files: Sequence[str], searched: Sequence[Path]) -> str:
    """Changes with any of the files, and when one appears that could be found in the place of one of them."""
    statuses = [(status.st_ctime_ns, status.st_mtime_ns, status.st_size) for status in map(os.stat, files)]
    names = {name for file in files for name in file.split(os.sep)}
    rivals = [sorted(names.intersection(os.listdir(folder))) for folder in searched if os.path.isdir(folder)]
    return cache.digest(statuses, rivals)


def _kept(record: Path, searched: Sequence[Path]) -> Precompiled | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        header = Precompiled(*json.loads(record.read_text()))
        if header.stamp == _stamp(header.files, searched):
            os.utime(header.path)  # marks both as used
            os.utime(record)
            return header
    return None


def _built(
    clang: Clang, options: Sequence[str], text: str, record: Path, searched: Sequence[Path]
) -> Precompiled | None:
    path, started = record.with_suffix(".pch"), time.time_ns()
    record.unlink(missing_ok=True)
    with cache.draft_of(path) as draft, cache.draft_of(path) as listing:
        done = clang.run(*options, *listing_includes(listing), "-Xclang", "-emit-pch", "-o", str(draft), text=text)
        if done.failed:
            return None
        files = includes_in(listing, clang.folder)
        header = Precompiled(str(path), files, _stamp(files, searched), done.messages)
        if any(started < os.stat(file).st_ctime_ns <= time.time_ns() for file in files):  # saved while it was read
            return None
        draft.replace(path)
        draft.write_text(json.dumps(header))
        draft.replace(record)
    cache.trim()
    return header


def precompiled(clang: Clang, options: Sequence[str], text: str, folders: Sequence[str]) -> Precompiled | None:
    """None where it cannot be made or kept. `folders` are those that the user's flags search."""
    if not re.search(r'include\s*"', text):  # in the user's own headers, a template may rest on code that follows
        options = [*options, "-fpch-instantiate-templates"]
    environment = [os.environ.get(name) for name in _SEARCH_VARIABLES]
    record = cache.path_for(clang.installed, clang.folder, options, environment, text).with_suffix(".json")
    searched = [clang.folder / folder for folder in (".", *folders)]
    with contextlib.suppress(OSError):
        return _kept(record, searched) or _built(clang, options, text, record, searched)
    return None


def discard(header: Precompiled) -> None:
    with contextlib.suppress(OSError):
        os.unlink(header.path)
