"""The servers that workers are forked from, one for each role."""

import sys
import threading
from collections.abc import Mapping

from flyviz.isolation import Server
from flyviz.lowering import faults

_servers: dict[tuple[object, ...], Server] = {}
_starting = threading.Lock()


def server(role: str, python: str = sys.executable, environment: Mapping[str, str] = {}) -> Server:
    """`role` is a module of `flyviz.lowering.worker`."""
    key = role, python, *environment.items()
    with _starting:
        if key not in _servers or not _servers[key].alive:
            _servers[key] = Server(f"flyviz.lowering.worker.{role}", python, environment, faults.MEMORY)
        return _servers[key]
