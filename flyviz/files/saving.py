"""The one way that a result gets into a file.

It never takes the place of an input, or of a file that its own kind objects to losing: it goes beside that file.
"""

import contextlib
import itertools
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flyviz.files.failures import absolute, trying_to
from flyviz.files.reading import MAX_BYTES, read_bytes
from flyviz.findings import FlyvizError


class Kind(NamedTuple):
    """`objection` takes an old file's content, and says what would be lost with it; '' if nothing would."""

    suffix: str
    objection: Callable[[bytes], str]
    remakable: bool = True  # so that one saved beside a file may give way to the next


class Place(NamedTuple):
    """Where a result goes. `message` says why, if that is not where it was asked to."""

    path: Path
    message: str = ""


def output_path(given: str | os.PathLike[str]) -> Path:
    """Takes the name as it was typed, since a Path forgets that `res/` was a folder's."""
    name = os.fspath(given)
    if os.path.basename(name) in ("", ".", ".."):
        raise FlyvizError(f"Cannot write {name!r}: give the name of a file, not of a folder.")
    return Path(os.path.expanduser(name))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _standard_stream(status: os.stat_result) -> int | None:
    """The descriptor of standard output or error, where that is this very file, as it is for /dev/stdout."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def _objection(path: Path, kind: Kind, inputs: Sequence[Path]) -> str:
    status = _status(path)
    if status is None:
        return ""
    if stat.S_ISDIR(status.st_mode):
        return "is a folder"
    if not stat.S_ISREG(status.st_mode) or _standard_stream(status):
        return ""
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        return "is an input"
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.R_OK | os.W_OK):
        return "is write-protected"
    if status.st_size > MAX_BYTES:
        return "is a file of another kind"
    return kind.objection(read_bytes(path)) if status.st_size else ""


def _neighbours(path: Path, suffix: str) -> Iterator[Path]:
    """k.s.html for k.s, and then k.s-2.html; a-2.json for a.json."""
    stem = path.stem if path.suffix.lower() == suffix else path.name
    yield path.with_name(f"{stem}{suffix}")
    for number in itertools.count(2):
        yield path.with_name(f"{stem}-{number}{suffix}")


def place_for(path: Path, kind: Kind, inputs: Sequence[Path] = (), force: bool = False) -> Place:
    def is_free(neighbour: Path) -> bool:
        if not os.path.lexists(neighbour):
            return True
        return kind.remakable and neighbour.is_file() and not _objection(neighbour, kind, inputs)

    if "\0" in str(path):
        raise FlyvizError(f"Cannot write {str(path)!r:.200}: a file's name holds no NUL.")
    with trying_to(f"write {path}"):
        objection = "" if force else _objection(path, kind, inputs)
        if not objection:
            return Place(path)
        beside = next(filter(is_free, _neighbours(path if path.name else absolute(path), kind.suffix)))
    return Place(beside, f"{path} {objection}, so it was left alone. The result is in {beside}.")


def check_writable(path: Path) -> None:
    """For a caller with a long job ahead of it."""
    with trying_to(f"write {path}"):
        status = _status(path)
        if status and stat.S_ISDIR(status.st_mode):
            raise FlyvizError(f"Cannot write {path}: it is a folder.")
        if not (status and _is_stream(status)):
            with _staged(path):
                pass


def _is_stream(status: os.stat_result) -> bool:
    return not stat.S_ISREG(status.st_mode) or _standard_stream(status) is not None


@contextlib.contextmanager
def _staged(path: Path) -> Iterator[tuple[Path, Path]]:
    """A name for the new file, on the same file system, and the file behind any links that it is to replace."""
    import tempfile  # slow to load, and most commands write nothing

    real = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=real.parent, prefix=".flyviz-") as folder:
        yield Path(folder, "new"), real


def write(path: Path, content: str | bytes) -> None:
    """An old file stays whole until the new one is, and hands on its mode. A device or a pipe is written through."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with trying_to(f"write {path}"):
        old = _status(path)
        if old and _is_stream(old):
            descriptor = _standard_stream(old)
            with open(os.dup(descriptor) if descriptor else path, "wb") as stream:
                stream.write(data)
            return
        with _staged(path) as (new, real):
            with open(new, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if old:
                _hand_on(old, new)
            new.replace(real)


def _hand_on(old: os.stat_result, new: Path) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):  # only root may give a file away
            os.chown(new, old.st_uid, old.st_gid)
    new.chmod(stat.S_IMODE(old.st_mode))


def save(path: Path, content: str | bytes, kind: Kind, inputs: Sequence[Path] = (), force: bool = False) -> Place:
    place = place_for(path, kind, inputs, force)
    write(place.path, content)
    return place
