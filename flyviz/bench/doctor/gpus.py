"""The checks that need a GPU: a launch on each, and the sanity checks on the first of each kind."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from flyviz import tools
from flyviz.bench.devices.hip import Runtime
from flyviz.bench.doctor.diagnosis import Check, Diagnosis, Status, cause_of
from flyviz.bench.doctor.sanity import SANITY_CHECKS, SanityCheck, measure_briefly, run_check
from flyviz.bench.probes.instruction_sets import instruction_set
from flyviz.findings import FlyvizError, NoDeviceError
from flyviz.targets import target

_SUBJECT, _DRIVER = "GPU", "/dev/kfd"
_WORST_FIRST: tuple[Status, ...] = ("broken", "untried", "ok", "missing")  # an unsupported GPU spoils no other


def _status_without_gpus(failure: Exception) -> Status:
    if not isinstance(failure, NoDeviceError):
        return "broken"
    if "did not load" in str(failure):
        is_installed = any(any(root.glob("lib/libamdhip64.so*")) for root in tools.rocm_roots())
        return "broken" if is_installed else "missing"
    is_locked = os.path.exists(_DRIVER) and not os.access(_DRIVER, os.R_OK | os.W_OK)
    return "broken" if is_locked else "missing"


def _launch(diagnosis: Diagnosis, device: str, gpu: dict[str, Any], can_build: bool) -> Check:
    name = f"{device} {gpu['name']} ({gpu['target_id']})"
    try:
        instruction_set(target(gpu["target_id"]))
    except FlyvizError as unsupported:
        return Check(device, "missing", f"{name} is unsupported. {unsupported}")
    if not can_build:
        return Check(device, "untried", f"{name} is there, but no kernel could be built for it")
    try:
        study = measure_briefly("working_set", device, {"bytes": 4096})
    except Exception as failure:
        return Check(device, "broken", f"{name} did not run a kernel. {cause_of(failure)}")
    diagnosis.studies.append(study.named(f"{device}, a launch"))
    return Check(device, "ok", f"{name} ran a kernel")


def _sanity(diagnosis: Diagnosis, device: str, check: SanityCheck) -> Check:
    subject = f"{device}, {check.claim}"
    try:
        outcome = run_check(check, device)
    except Exception as failure:
        if isinstance(failure, FlyvizError) and failure.study:
            diagnosis.studies.append(failure.study.named(subject))
        return Check(subject, "broken", cause_of(failure))
    diagnosis.studies.append(outcome.study.named(subject))
    return Check(subject, "ok" if outcome.passed else "broken", outcome.detail)


def examine_gpus(diagnosis: Diagnosis, can_build: bool, announce: Callable[[str], None]) -> None:
    try:
        with contextlib.closing(Runtime()) as runtime:
            diagnosis.devices = runtime.call("describe")
    except Exception as failure:
        diagnosis.checks.append(Check(_SUBJECT, _status_without_gpus(failure), cause_of(failure)))
        return
    launches = []
    first_of_kind: dict[tuple[str, str], str] = {}
    for number, gpu in enumerate(diagnosis.devices):
        device = f"hip:{number}"
        announce(f"{device}, a launch")
        launch = _launch(diagnosis, device, gpu, can_build)
        launches.append(launch)
        if launch.ok:
            first_of_kind.setdefault((gpu["name"], gpu["target_id"]), device)
    status = min((launch.status for launch in launches), key=_WORST_FIRST.index)
    diagnosis.checks.append(Check(_SUBJECT, status, "; ".join(launch.detail for launch in launches)))
    for device in first_of_kind.values():
        for check in SANITY_CHECKS:
            announce(f"{device}, {check.claim}")
            diagnosis.checks.append(_sanity(diagnosis, device, check))
