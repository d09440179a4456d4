"""Runs a module's functions in other processes, so that an abort or a runaway loop costs one job and no more.

A server process imports the module once and warms it up. Each worker is a fork of that server, so a dead worker
is replaced in milliseconds. The server ends its whole process group when its owner's socket closes.
"""

import contextlib
import importlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import weakref
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NoReturn

from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 0.05
_MOST_SPARES = min(max(os.cpu_count() or 1, 2), 6)
_START_SECONDS = 120
_MAX_OUTPUT = 1 << 16
_MAX_FILE = 1 << 28
# Loads flyviz by its path, so that another Python does not see this one's other packages.
_BOOT = """import importlib.util, sys
spec = importlib.util.spec_from_file_location("flyviz", sys.argv[1])
spec.loader.exec_module(sys.modules.setdefault("flyviz", importlib.util.module_from_spec(spec)))
importlib.import_module("flyviz.isolation").serve(*sys.argv[2:])"""


class Crashed(Exception):
    """The worker died. The message is what it last printed."""


class Cancelled(FlyvizError):
    pass


def _work(module: ModuleType, connection: Connection, memory: int) -> NoReturn:
    import faulthandler
    import resource

    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: _MAX_FILE,
        **({resource.RLIMIT_DATA: memory} if memory else {}),  # not libraries, of which torch maps gigabytes
    }
    try:
        for limit, most in limits.items():
            with contextlib.suppress(ValueError):  # the system's own limit is lower already
                resource.setrlimit(limit, (most, most))
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        faulthandler.enable()
        connection.send(os.getpid())
        if not connection.poll(_IDLE_SECONDS):
            module.warm_up()  # a spare copies the pages that it will write now, and not during its job
        while True:
            name, arguments = connection.recv()
            try:
                reply = getattr(module, name)(*arguments)
            except FlyvizError as error:
                reply = error
            sys.stdout.flush()
            connection.send(reply)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def serve(module_name: str, owner_fd: str, memory: str) -> None:
    owner = socket.socket(fileno=int(owner_fd))
    try:
        module = importlib.import_module(module_name)
        module.warm_up()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # dead workers need no reaping
        while fds := socket.recv_fds(owner, 1, 2)[1]:
            calls, output = fds
            if not os.fork():
                owner.close()
                os.dup2(output, 1)
                os.dup2(output, 2)
                _work(module, Connection(calls), int(memory))
            for fd in fds:
                os.close(fd)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os.killpg(0, signal.SIGKILL)


def _output_file() -> IO[bytes]:
    with trying_to("use the temporary folder"):
        return tempfile.TemporaryFile(buffering=0)


def _tail(file: Any) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), _MAX_OUTPUT, max(size - _MAX_OUTPUT, 0)).decode(errors="replace")


class Worker:
    def __init__(self, server: "Server") -> None:
        self._server = server
        self._output = _output_file()
        self._pid: int | None = None
        mine, theirs = socket.socketpair()
        with theirs, contextlib.suppress(OSError):  # a dead server shows at the first call
            socket.send_fds(server.socket, [b"w"], [theirs.fileno(), self._output.fileno()])
        self._connection = Connection(mine.detach())

    @property
    def is_closed(self) -> bool:
        return self._connection.closed

    @property
    def alive(self) -> bool:
        return not self.is_closed and not (self._pid and self._connection.poll())

    def _receive(self, seconds: float, cancel: threading.Event | None) -> Any:
        deadline = time.monotonic() + seconds
        while not self._connection.poll(_POLL_SECONDS):
            if cancel and cancel.is_set():
                raise Cancelled("The job was cancelled.")
            if time.monotonic() > deadline:
                raise TimeoutError
        return self._connection.recv()

    def call(self, name: str, *arguments: Any, seconds: float, cancel: threading.Event | None = None) -> Any:
        """Raises what the function raised, or Crashed, TimeoutError or Cancelled; after those the worker is gone."""
        try:
            self._pid = self._pid or self._receive(_START_SECONDS, cancel)
            if self._output.tell():
                self._output.seek(0)  # the worker shares this position, and would write on past a hole
                self._output.truncate()
            self._connection.send((name, arguments))
            reply = self._receive(seconds, cancel)
        except (EOFError, ConnectionError):
            last_words = _tail(self._output if self._pid else self._server.output)
            self._pid = None
            self.close()
            raise Crashed(last_words) from None
        except BaseException:
            self.close()
            raise
        if isinstance(reply, FlyvizError):
            raise reply
        return reply

    def close(self) -> None:
        if self._pid and not self._connection.closed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        self._connection.close()
        self._output.close()


class Server:
    """Starts at once and warms up in the background. `module` needs a `warm_up()`."""

    def __init__(
        self,
        module: str,
        python: str = sys.executable,
        environment: Mapping[str, str] | None = None,
        memory: int = 0,
    ) -> None:
        self.socket, theirs = socket.socketpair()
        self.output = _output_file()
        package = str(Path(__file__).with_name("__init__.py"))
        with theirs, trying_to(f"start {python}"):
            self._process = subprocess.Popen(
                [python, "-P", "-c", _BOOT, package, module, str(theirs.fileno()), str(memory)],
                stdin=subprocess.DEVNULL,
                stdout=self.output,
                stderr=self.output,
                pass_fds=[theirs.fileno()],
                env={
                    **os.environ,
                    "OPENBLAS_NUM_THREADS": "1",
                    **(environment or {}),
                },  # threads do not survive forks
                start_new_session=True,  # so that the kernel's interrupt does not reach it
            )
        self._idle: list[Worker] = []
        self._taken: weakref.WeakSet[Worker] = weakref.WeakSet()
        self.close = weakref.finalize(self, _shut_down, self._process, self.socket, self.output)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_busy(self) -> bool:
        return any(not worker.is_closed for worker in self._taken)

    def _spare(self) -> Worker | None:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).alive:
                worker.close()
            return worker
        return None

    def take(self) -> Worker:
        worker = self._spare() or Worker(self)
        self._taken.add(worker)
        return worker

    def give_back(self, worker: Worker) -> None:
        self._taken.discard(worker)
        if len(self._idle) < _MOST_SPARES:
            self._idle.append(worker)
        else:
            worker.close()

    def renew(self, worker: Worker) -> None:
        """For one that must serve no other job. Its successor warms up meanwhile."""
        worker.close()
        self.give_back(Worker(self))


def _shut_down(process: subprocess.Popen[bytes], *resources: Any) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for resource in resources:
        resource.close()
