"""Failures of the file system, as errors that say what was being done."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from flyviz.findings import FlyvizError


@contextlib.contextmanager
def trying_to(action: str) -> Iterator[None]:
    """Turns an OSError into 'Cannot <action>: <its cause>.'"""
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which commands report by their status
        raise
    except OSError as error:
        raise FlyvizError(f"Cannot {action}: {error.strerror or error}.") from None


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    import tempfile  # slow to load, and most commands need none

    with trying_to("use the temporary folder"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def absolute(path: Path) -> Path:
    with trying_to("find the working folder"):
        return path.absolute()
