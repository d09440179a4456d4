"""What this machine can do, proved by doing it."""

from collections.abc import Callable

from flyviz.bench.doctor.diagnosis import Diagnosis
from flyviz.bench.doctor.gpus import examine_gpus
from flyviz.bench.doctor.toolchain import LINKER, check_toolchain


def doctor(announce: Callable[[str], None] = lambda subject: None) -> Diagnosis:
    """`announce` is told of each step on a GPU before it starts, since those take a while."""
    checks = check_toolchain()
    can_build = any(check.subject == LINKER and check.ok for check in checks)
    diagnosis = Diagnosis(checks)
    examine_gpus(diagnosis, can_build, announce)
    return diagnosis
