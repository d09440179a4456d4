"""`flyviz doctor`. It fails only where a file that was asked for went elsewhere, never for what it finds."""

import contextlib
import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from flyviz.bench.doctor import doctor
from flyviz.bench.doctor.bug_report import save_bug_report
from flyviz.bench.doctor.diagnosis import Diagnosis
from flyviz.files import saving
from flyviz.files.failures import trying_to
from flyviz.files.saving import Place
from flyviz.findings import FlyvizError

_USUAL_FILE = Path("flyviz-doctor.json")


def _announce(subject: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"Checking {subject}", file=sys.stderr)


def _save(diagnosis: Diagnosis, path: Path, force: bool) -> Place:
    try:
        return save_bug_report(diagnosis, path, force)
    except FlyvizError as failure:
        cause = str(failure)
    with contextlib.suppress(FlyvizError), trying_to("use the temporary folder"):
        rescued = save_bug_report(diagnosis, Path(tempfile.mkdtemp(prefix="flyviz-"), path.name)).path
        return Place(rescued, f"{cause} The result is in {rescued}.")
    return Place(path, cause)


def run(options: Namespace) -> bool:
    asked = None
    if options.output is not None:
        asked = saving.output_path(options.output)
        saving.check_writable(asked)
    diagnosis = doctor(_announce)
    place = _save(diagnosis, asked or _USUAL_FILE, options.force) if asked or diagnosis.devices else None
    if options.json:
        print(json.dumps([check.record() for check in diagnosis.checks], indent=2), flush=True)
    else:
        print(*diagnosis.checks, sep="\n", flush=True)
    if place is None:
        return False
    print(f"flyviz: {place.message or f'To report a bug, attach {place.path}.'}", file=sys.stderr)
    return bool(asked and place.message)
