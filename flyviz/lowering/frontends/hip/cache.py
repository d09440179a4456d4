"""The folder that keeps precompiled headers from one process to the next."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from flyviz.files.failures import trying_to

MAX_BYTES = 512 << 20


@cache
def _for_this_process() -> tempfile.TemporaryDirectory[str]:
    with trying_to("use the temporary folder"):
        return tempfile.TemporaryDirectory(prefix="flyviz-", ignore_cleanup_errors=True)


def folder() -> Path:
    """clang trusts what it loads from here, so a folder that others can write to is not used."""
    with contextlib.suppress(OSError, RuntimeError):  # RuntimeError: the user has no home
        path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "flyviz", "hip").absolute()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077 and os.access(path, os.W_OK):
            return path
    return Path(_for_this_process().name)


def digest(*key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def path_for(*key: object) -> Path:
    return folder() / digest(*key)


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to fill and then rename to `path`, so that no reader meets half of it."""
    draft = path.with_name(f"{os.urandom(8).hex()}.draft")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def trim() -> None:
    """Deletes the files that were used longest ago."""
    with contextlib.suppress(FileNotFoundError):  # another process is trimming too
        files = {path: path.stat() for path in folder().iterdir() if path.is_file()}
        size = 0
        for path in sorted(files, key=lambda path: files[path].st_mtime_ns, reverse=True):
            size += files[path].st_size
            if size > MAX_BYTES:
                path.unlink()
