"""Compiles, and keeps the last few builds, so that going back to one compiles nothing."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from flyviz.findings import LoweringError
from flyviz.lowering.client import lower_many
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.widgets.explorer.options import arguments_in
from flyviz.widgets.explorer.state import Build

MOST_KEPT = 16


def compiled(build: Build, archs: Sequence[str], cancel: threading.Event | None = None) -> Lowerings:
    return lower_many(
        build.text,
        archs,
        language=build.language,
        call=build.call.strip(),
        arguments=arguments_in(build.arguments),
        flags=build.flags,
        path=build.path,
        folder=build.folder,
        cancel=cancel,
    )


@dataclass(eq=False)
class _Kept:
    build: Build
    results: dict[str, Lowering | LoweringError] = field(default_factory=dict)


class Builds:
    """A dropped job may still be running beside the newest, hence the lock."""

    def __init__(self) -> None:
        self._kept: deque[_Kept] = deque(maxlen=MOST_KEPT)  # the last used is last
        self._lock = threading.Lock()

    def _find(self, build: Build) -> _Kept | None:
        return next((kept for kept in self._kept if kept.build == build), None)

    def has(self, build: Build, archs: Sequence[str]) -> bool:
        with self._lock:
            kept = self._find(build)
            return kept is not None and all(arch in kept.results for arch in archs)

    def forget(self, build: Build | None = None) -> None:
        """One build, or all."""
        with self._lock:
            others = [kept for kept in self._kept if build is not None and kept.build != build]
            self._kept = deque(others, MOST_KEPT)

    def get(self, build: Build, archs: Sequence[str], cancel: threading.Event) -> Lowerings:
        with self._lock:
            kept = self._find(build)
            if kept:
                self._kept.remove(kept)
            kept = kept or _Kept(build)
            self._kept.append(kept)
            results = dict(kept.results)
        if missing := [arch for arch in archs if arch not in results]:
            results |= compiled(build, missing, cancel)
        with self._lock:
            if not cancel.is_set():
                kept.results = results
            elif not kept.results and kept in self._kept:  # fast typing must not push out what Undo goes back to
                self._kept.remove(kept)
        return Lowerings((arch, results[arch]) for arch in archs)
