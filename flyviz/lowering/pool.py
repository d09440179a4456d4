"""The servers that workers are forked from, one for each role. One that nobody asks for is shut down."""

import pickle
import sys
import threading
from collections.abc import Mapping
from typing import Any

from flyviz.findings import LoweringError
from flyviz.isolation import Crashed, Server
from flyviz.lowering import faults
from flyviz.lowering.frontends.base import Order, too_slow

IDLE_SECONDS = 600.0

_timers: dict[Server, threading.Timer] = {}
_servers: dict[tuple[object, ...], Server] = {}
_starting = threading.Lock()


def _retire(idle: Server) -> None:
    with _starting:
        if _timers.get(idle) is not threading.current_thread():
            return  # it was asked for while this timer waited for the lock
        if idle.is_busy:
            _restart_timer(idle)
        else:
            del _timers[idle]
            idle.close()


def _restart_timer(asked_for: Server) -> None:
    if asked_for in _timers:
        _timers[asked_for].cancel()
    timer = _timers[asked_for] = threading.Timer(IDLE_SECONDS, _retire, [asked_for])
    timer.daemon = True
    timer.start()


def server(role: str, python: str = sys.executable, environment: Mapping[str, str] = {}) -> Server:
    """`role` is a module of `flyviz.lowering.worker`."""
    key = role, python, *environment.items()
    with _starting:
        if key not in _servers or not _servers[key].alive:
            _servers[key] = Server(f"flyviz.lowering.worker.{role}", python, environment, faults.MEMORY)
        _restart_timer(_servers[key])
        return _servers[key]


def run_users_code(order: Order, server: Server, name: str, *arguments: object) -> Any:
    """Calls a function in a worker that serves only this job, so nothing that the user's code does can outlast it."""
    try:
        pickle.dumps(arguments)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise LoweringError(f"`arguments` takes numbers and tensor types such as '128x64xf16': {error}.") from None
    worker = server.take()
    try:
        return worker.call(name, *arguments, seconds=order.timeout, cancel=order.cancel)
    except TimeoutError:
        raise too_slow(order.timeout) from None
    except Crashed as crash:
        if not str(crash).strip():
            raise LoweringError("The snippet ended its own process before it launched a kernel.") from None
        raise faults.explained(str(crash), order.source, order.gpu) from None
    finally:
        server.renew(worker)
