"""What this machine has for each job, what it lacks, and how to get that."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from flyviz import tools
from flyviz.bench.devices.hip import Runtime
from flyviz.bench.dialects import dialect
from flyviz.findings import FlyvizError
from flyviz.lowering.client import lower
from flyviz.targets import target


class Check(NamedTuple):
    subject: str
    ok: bool
    detail: str


def _gpus() -> str:
    with contextlib.closing(Runtime()) as runtime:
        gpus = runtime.call("describe")
    lines, usable = [], False
    for number, gpu in enumerate(gpus):
        try:
            dialect(target(gpu["target_id"]))
            verdict, usable = "", True
        except FlyvizError as unsupported:
            verdict = f" is unsupported. {unsupported}"
        lines.append(f"hip:{number} {gpu['name']} ({gpu['target_id']}){verdict}")
    if not usable:
        raise FlyvizError("; ".join(lines))
    return "; ".join(lines)


_CHECKS: dict[str, Callable[[], str]] = {
    "decoding, explaining and the model": lambda: "they need nothing more",
    "lowering": lambda: lower("%lane = gpu.thread_id x", "gfx942").compiler,
    "lowering HIP": lambda: lower("__global__ void k() {}", "gfx942", language="hip").compiler,
    "llvm-mc": lambda: tools.require("llvm-mc", "Explaining macros and .long words"),
    "llvm-objdump": lambda: tools.require("llvm-objdump", "Explaining code objects"),
    "linker": lambda: tools.require("ld.lld", "Measuring"),
    "GPU": _gpus,
}


def doctor() -> list[Check]:
    found = []
    for subject, check in _CHECKS.items():
        try:
            found.append(Check(subject, True, check()))
        except FlyvizError as missing:
            found.append(Check(subject, False, str(missing)))
    return found
