"""Notices when files change on disk. It polls, which works on network and container mounts too."""

import logging
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from flyviz.files.reading import read_text
from flyviz.findings import FlyvizError

SECONDS = 0.3

Stamp = tuple[int, int, int] | None


def file_text(path: Path) -> str:
    """As a browser's editor would give it back."""
    return read_text(path).replace("\r\n", "\n")


class FollowedFile:
    """The file that an Explorer was opened on, as it was last read."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.text: str | None = None
        self.is_readable = False
        self.was_passed_over = False  # it changed while the editor held other text
        self.reread(is_followed=True)

    def reread(self, is_followed: bool) -> None:
        """Some editors remove a file before they write it, so its last text stands while it is gone."""
        try:
            text = file_text(self.path) if self.path else None
        except FlyvizError:
            self.is_readable = False
            return
        if text != self.text:
            self.was_passed_over = not is_followed
        self.text, self.is_readable = text, True

    def relation_to(self, source: str) -> str:
        if not self.is_readable:
            return "cannot be read"
        if self.text == source:
            return "is followed on disk"
        return "changed on disk; your edits are kept" if self.was_passed_over else "is edited here"


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Watcher:
    """Calls `on_change` from a thread of its own, once it has been started and has a file."""

    def __init__(self, on_change: Callable[[set[Path]], None]) -> None:
        self._on_change = on_change
        self._stamps: dict[Path, Stamp] = {}
        self._lock = threading.Lock()
        self._is_wanted = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def add(self, paths: Iterable[Path]) -> None:
        with self._lock:
            self._stamps |= {path: _stamp(path) for path in paths if path not in self._stamps}
            if self._is_wanted and self._stamps and self._thread.ident is None:
                self._thread.start()

    def start(self) -> None:
        self._is_wanted = True
        self.add(())

    def close(self) -> None:
        self._closed.set()

    def _changed(self) -> set[Path]:
        with self._lock:
            before, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
            return {path for path, stamp in self._stamps.items() if stamp != before[path]}

    def _run(self) -> None:
        while not self._closed.wait(SECONDS):
            try:
                if changed := self._changed():
                    self._on_change(changed)
            except Exception:  # of an observer of the user's, say, which must not end the following
                logging.getLogger(__name__).exception("Following a file failed.")
