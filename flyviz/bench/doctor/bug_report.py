"""The one file to attach to a bug report."""

import json
import os
import platform
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import flyviz
from flyviz import tools
from flyviz.bench.doctor.diagnosis import Diagnosis
from flyviz.bench.packages import version_of
from flyviz.files import saving
from flyviz.lowering.mlir_compiler import BINDINGS

FORMAT, VERSION = "flyviz-doctor", 1
_PACKAGES = ("flydsl", "hip-python", "numpy", "triton")
_PROGRAMS = ("clang", "ld.lld", "llvm-mc", "llvm-objdump", "llvm-readelf")
# Only those that choose a runtime or a GPU: any other may hold a secret.
_VARIABLES = (
    BINDINGS,
    "ROCM_PATH",
    "ROCM_HOME",
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
)


def _contents(diagnosis: Diagnosis) -> dict[str, Any]:
    versions = {"flyviz": flyviz.__version__, "python": platform.python_version(), "system": platform.platform()}
    return {
        "format": FORMAT,
        "version": VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions | {package: version_of(package) for package in _PACKAGES},
        "environment": {name: os.environ[name] for name in _VARIABLES if name in os.environ},
        "tools": {name: tools.find_all(name) for name in _PROGRAMS},
        "devices": diagnosis.devices,
        "checks": [check.record() for check in diagnosis.checks],
        "studies": [json.loads(study.to_json()) for study in diagnosis.studies],
    }


def _failures(report: dict[str, Any]) -> set[str]:
    return {check["subject"] for check in report["checks"] if check["status"] == "broken"}


def _lost_with(old_file: bytes, new: dict[str, Any]) -> str:
    """What a GPU did once may not happen again, so a report on one gives way only to one that shows as much."""
    try:
        old = json.loads(old_file)
        is_a_report = (old["format"], old["version"]) == (FORMAT, VERSION) and old.keys() == new.keys()
        old_failures, old_studies = _failures(old), len(old["studies"])
    except (ValueError, RecursionError, KeyError, TypeError):
        is_a_report = False
    if not is_a_report:
        return "is not a report of `flyviz doctor`"
    if not old["devices"]:
        return ""
    if old["devices"] != new["devices"]:
        return "holds a report on other GPUs"
    if old_studies > len(new["studies"]) or old_failures - _failures(new):
        return "holds results or failures that this report lacks"
    return ""


def save_bug_report(diagnosis: Diagnosis, path: Path, force: bool = False) -> saving.Place:
    contents = _contents(diagnosis)
    kind = saving.Kind(".json", lambda old_file: _lost_with(old_file, contents), remakable=False)
    return saving.save(path, json.dumps(contents, indent=1) + "\n", kind, force=force)
