"""Work in the background, of which only the newest counts."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

Result = TypeVar("Result")


class Jobs:
    """`lock` is the owner's. It must be held to start or drop a job, and is held while one lands."""

    def __init__(self, lock: AbstractContextManager[object]) -> None:
        self._lock = lock
        self._cancel: threading.Event | None = None  # of the job whose result is still wanted
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._cancel is not None

    def start(self, work: Callable[[threading.Event], Result], land: Callable[[Result], None]) -> None:
        """`work` must not raise. It should end soon after its event is set."""

        def run() -> None:
            result = work(cancel)
            with self._lock:
                if self._cancel is cancel:
                    self._cancel = None
                    land(result)

        self.drop()
        self._cancel = cancel = threading.Event()
        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Asks the job to end. What it has by then still lands."""
        if cancel := self._cancel:
            cancel.set()

    def drop(self) -> None:
        self.stop()
        self._cancel = None

    def wait(self) -> None:
        """An interrupt stops the job."""
        try:
            while (thread := self._thread) and thread.is_alive() and thread is not threading.current_thread():
                thread.join()
        except KeyboardInterrupt:
            self.stop()
            raise
