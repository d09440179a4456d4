"""Ending a run from another thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from flyviz.isolation import Cancelled

_POLL_SECONDS = 0.05
Result = TypeVar("Result")


def check(cancel: threading.Event | None) -> None:
    if cancel and cancel.is_set():
        raise Cancelled("The run was stopped.")


def unless_cancelled(cancel: threading.Event | None, job: Callable[[], Result]) -> Result:
    """For a job that cannot watch `cancel` itself, and that does no harm if it is left to end alone."""
    if cancel is None:
        return job()
    check(cancel)
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # an executor's thread would hold up Python's exit
    while not wait([future], _POLL_SECONDS).done:
        check(cancel)
    return future.result()
