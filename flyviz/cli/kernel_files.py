"""Finds the kernels that a command line names, and explains them on every core."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.analysis.report import Report
from flyviz.files.folders import source_files
from flyviz.files.reading import read_bytes, read_standard_input
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.readers.code_objects import is_code_object
from flyviz.isa.readers.source import TargetNotNamed
from flyviz.isa.readers.traces import trace_in
from flyviz.shown import as_data
from flyviz.views import reports
from flyviz.views.diagnostics import Diagnostic
from flyviz.views.facts import verdict

STANDARD_INPUT = "<stdin>"
_KERNEL_SUFFIXES = (".s", ".asm", ".amdgcn", ".rocmasm", ".co", ".hsaco")


class KernelFile(NamedTuple):
    name: str
    source: Path | bytes
    in_folder: bool = False  # a folder may hold kernels for several GPUs, so there a file's own target comes first

    @property
    def size(self) -> int:
        if isinstance(self.source, bytes):
            return len(self.source)
        return self.source.stat().st_size if os.path.isfile(self.source) else 0


class Outcome(NamedTuple):
    """What a command prints of a report, which is itself too big to send between processes."""

    name: str
    verdict: str
    diagnostics: list[Diagnostic]
    passes: bool
    is_refused: bool = False
    data: Any = None  # for --json


def _is_kernel(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    if path.suffix.lower() != ".o":
        return path.suffix.lower() in _KERNEL_SUFFIXES
    try:
        return is_code_object(read_bytes(path))
    except FlyvizError:  # explaining it will say why it cannot be read
        return True


def _refuse_closed_folder(error: OSError) -> None:
    raise FlyvizError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def _in_folder(folder: Path) -> list[KernelFile]:
    paths = list(filter(_is_kernel, source_files(folder, _refuse_closed_folder)))
    if not paths:
        return [KernelFile(str(folder), folder)]  # a profiler's output, or else refused
    with contextlib.suppress(FlyvizError):
        paths.append(trace_in(folder))
    return [KernelFile(str(path), path, in_folder=True) for path in paths]


def kernel_files(names: Iterable[str]) -> list[KernelFile]:
    files = []
    for name in dict.fromkeys(names):
        if name == "-":
            files.append(KernelFile(STANDARD_INPUT, read_standard_input()))
        elif os.path.isdir(name):
            files += _in_folder(Path(name))
        else:
            files.append(KernelFile(name, Path(name)))
    return list({file.name: file for file in files}.values())


Explain = Callable[[Path | bytes, str | None], Report]
"""`explain`, with the command's options."""


def _report(explain: Explain, file: KernelFile, arch: str | None) -> Report:
    if file.in_folder and arch:
        with contextlib.suppress(TargetNotNamed):
            return explain(file.source, None)
    return explain(file.source, arch)


def outcome_of(file: KernelFile, explain: Explain, arch: str | None, with_data: bool) -> Outcome:
    try:
        report = _report(explain, file, arch)
    except FlyvizError as refusal:
        said = Diagnostic(file.name, Finding("error", "refused", str(refusal), refusal.line))
        return Outcome(file.name, "refused.", [said], passes=False, is_refused=True, data={"error": str(refusal)})
    data = as_data(report) if with_data else None
    return Outcome(file.name, verdict(report), reports.diagnostics(file.name, report), report.passes, data=data)


def on_every_core(job: Callable[[KernelFile], Outcome], files: Sequence[KernelFile]) -> Iterator[Outcome]:
    """In the order of `files`. The largest start first, so that none is left to run alone at the end."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ProcessPoolExecutor(min(cores, len(files)))
    try:
        largest_first = sorted(files, key=lambda file: file.size, reverse=True)
        jobs = {file.name: pool.submit(job, file) for file in largest_first}
        yield from (jobs[file.name].result() for file in files)
    except BrokenProcessPool:
        raise FlyvizError("A process was killed while it explained a file, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)
