"""Finds clang, and runs it within an order's time."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flyviz import tools
from flyviz.files.failures import trying_to
from flyviz.findings import LoweringError
from flyviz.isolation import Cancelled
from flyviz.lowering.frontends.base import Order, too_slow

_POLL_SECONDS = 0.05
_MAX_MESSAGES = 1 << 20
_HOW_TO_GET = tools.how_to_get("clang")


class Installed(NamedTuple):
    path: str
    changed: int  # its file's time, which tells one build from the next
    version: str
    major: int
    resources: Path  # the folder of its own headers


class Done(NamedTuple):
    failed: bool
    messages: str


@cache
def _described(path: str, changed: int) -> Installed:
    def answer(option: str) -> str:
        return tools.run("clang", "Lowering HIP", option).stdout.strip()

    version = re.match(r".*?clang version (\d+)[\w.]*", answer("--version"))
    if not version or "amdgcn" not in answer("--print-targets"):
        raise LoweringError(f"{path} cannot compile for AMD GPUs. {_HOW_TO_GET}")
    return Installed(path, changed, version[0], int(version[1]), Path(answer("--print-resource-dir")))


def installed() -> Installed:
    if not (path := tools.find("clang")):
        raise LoweringError(f"Lowering HIP needs clang, which is not in ROCm or on PATH. {_HOW_TO_GET}")
    return _described(os.path.abspath(path), os.stat(path).st_mtime_ns)


class Clang:
    """All of its runs share one deadline. They start in the order's folder, and read their source from stdin."""

    def __init__(self, order: Order) -> None:
        self.installed = installed()
        self.folder = order.folder
        self._order = order
        self._deadline = time.monotonic() + order.timeout
        if not os.path.isdir(order.folder):
            raise LoweringError(f"There is no folder {order.folder} to look for includes in.")

    def run(self, *arguments: str, text: str = "") -> Done:
        command = tools.capped(self.installed.path, "-fno-crash-diagnostics", *arguments, "-")
        with trying_to("run clang"), tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as messages:
            source.write(text.encode())
            source.seek(0)
            with subprocess.Popen(
                command, cwd=self.folder, stdin=source, stdout=subprocess.PIPE, stderr=messages, start_new_session=True
            ) as process:
                self._wait_for(process)
            messages.seek(0)
            return Done(process.returncode != 0, messages.read(_MAX_MESSAGES).decode(errors="replace"))

    def _wait_for(self, process: subprocess.Popen[bytes]) -> None:
        try:
            while process.returncode is None:
                if self._order.cancel and self._order.cancel.is_set():
                    raise Cancelled("The job was cancelled.")
                if time.monotonic() > self._deadline:
                    raise too_slow(self._order.timeout)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=_POLL_SECONDS)  # wakes as the pipe closes, where `wait` would sleep on
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
