"""`lower` and `lower_many`: hand a snippet to the workers, and turn whatever happens into a result or an error."""

import os
import pickle
import re
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flyviz import tools
from flyviz.files.failures import absolute
from flyviz.files.reading import named_file, read_text
from flyviz.findings import Finding, LoweringError
from flyviz.generations import RDNA
from flyviz.isolation import Crashed, Server, Worker
from flyviz.lowering import faults
from flyviz.lowering.results import Job, Lowering, Lowerings, Output
from flyviz.lowering.sections import by_section
from flyviz.syntax import languages
from flyviz.syntax.text import blank, plain
from flyviz.targets import Target, target, targets

SECONDS = 20.0
MAX_SOURCE = 4 << 20
BINDINGS = "FLYVIZ_MLIR"
"""Names other MLIR Python bindings: a Python that has the package `mlir`, or the folder that holds that package."""

Source = str | os.PathLike[str]
_LANGUAGES = ("mlir", "llvm", "flydsl")
# A function's own target attributes would win over the chosen GPU.
_OWN_TARGET = re.compile(
    r'"target-(?:cpu|features)"="[^"\n]*"|target_(?:cpu = "[^"\n]*"|features = #llvm\.target_features<[^>\n]*>)(?:, ?)?'
    r'|, ?target_(?:cpu = "[^"\n]*"|features = #llvm\.target_features<[^>\n]*>)'
)
_WAVE64 = re.compile(r"\+wavefrontsize64|\bwave64\b[^\n]*\}>")
_COMMENT = re.compile(r'("[^"\n]*")|(?://|;).*')
_servers: dict[tuple[str, str], Server] = {}
_starting = threading.Lock()
_CORES = os.cpu_count() or 1


def _server(role: str, bindings: str = "") -> Server:
    with _starting:
        if (role, bindings) not in _servers or not _servers[role, bindings].alive:
            python, environment = sys.executable, {BINDINGS: bindings}
            if os.path.isdir(bindings):
                environment["PYTHONPATH"] = bindings
            elif bindings and not os.access(python := bindings, os.X_OK):
                raise LoweringError(f"{BINDINGS} is {bindings!r}, which is neither a Python nor a folder.")
            elif not bindings and not find_spec("flydsl"):
                raise LoweringError(
                    "Lowering needs the MLIR bindings in flydsl 0.5.0, which exists for Linux on x86-64 only. "
                    f"Install it there, or point {BINDINGS} at other MLIR Python bindings."
                )
            _servers[role, bindings] = Server(f"flyviz.lowering.worker.{role}", python, environment, faults.MEMORY)
        return _servers[role, bindings]


def _too_slow(seconds: float) -> LoweringError:
    return LoweringError(
        f"Lowering ran past its limit of {seconds:g} seconds. Look for an endless loop or a huge vector, "
        "or raise `timeout`."
    )


def _ask(worker: Worker, name: str, job: Job, *more: Any, seconds: float, cancel: threading.Event | None) -> Any:
    try:
        return worker.call(name, job, *more, seconds=seconds, cancel=cancel)
    except TimeoutError:
        raise _too_slow(seconds) from None
    except Crashed as crash:
        if job.line_maps and "CUID == 0" in str(crash):  # LLVM's fat-pointer pass can duplicate the line tables
            return _compile(name, job._replace(line_maps=False), *more, bindings="", seconds=seconds, cancel=cancel)
        if name == "trace" and not str(crash).strip():
            raise LoweringError("The snippet ended its own process before it launched a kernel.") from None
        raise faults.explained(str(crash), job.source, target(job.arch)) from None


def _compile(name: str, job: Job, *more: Any, bindings: str, seconds: float, cancel: threading.Event | None) -> Any:
    server = _server("compiler", bindings)
    worker = server.take()
    try:
        return _ask(worker, name, job, *more, seconds=seconds, cancel=cancel)
    finally:
        server.give_back(worker)


def _compile_in_halves(job: Job, traced: Any, seconds: float, cancel: threading.Event | None) -> Output:
    """One worker makes the ISA and judges the snippet, while another makes the stages before it."""
    give_up, earlier = threading.Event(), job._replace(stages=tuple(set(job.stages) - {"isa"}))
    helper = ThreadPoolExecutor(1)
    beside = helper.submit(_compile, "lower", earlier, traced, bindings="", seconds=seconds, cancel=give_up)
    try:
        last = _compile("lower", job._replace(stages=("isa",)), traced, bindings="", seconds=seconds, cancel=cancel)
        output: Output = last._replace(panes=beside.result().panes | last.panes)
        return output
    finally:
        give_up.set()
        helper.shutdown(wait=False)


def _trace(job: Job, arguments: Mapping[str, Any], folder: str, seconds: float, cancel: threading.Event | None) -> Any:
    """Runs the user's Python in a process that serves only this snippet, so nothing it does can outlast it."""
    try:
        pickle.dumps(dict(arguments))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise LoweringError(f"`arguments` takes numbers and tensor types such as '128x64xf16': {error}.") from None
    server = _server("tracer")
    _server("compiler")  # the two warm up side by side
    worker = server.take()
    try:
        return _ask(worker, "trace", job, dict(arguments), folder, seconds=seconds, cancel=cancel)
    finally:
        worker.close()
        server.give_back(Worker(server))


def language_of(text: str, language: str | None = None) -> str:
    tongue = languages.named(language) if language else languages.recognise(text)
    if tongue == "hip" or (language and tongue not in _LANGUAGES):
        raise LoweringError("flyviz lowers MLIR, LLVM IR and FlyDSL. For HIP, pass what `hipcc -S -emit-llvm` prints.")
    return tongue if tongue in _LANGUAGES else "mlir"


def _wave_size(asked: int | None, text: str, language: str, gpu: Target) -> int:
    """RDNA runs either size. A snippet that was written for its wave64 keeps that."""
    either = gpu.generation in RDNA and language != "flydsl"
    if asked is None:
        code = _COMMENT.sub(r"\1", text) if either and "64" in text else ""
        return 64 if _WAVE64.search(code) and re.search(r'"gfx1[0-2]', code) else gpu.wave_size
    if asked not in ((32, 64) if either else (gpu.wave_size,)):
        raise LoweringError(f"wave_size cannot be {asked!r} here: only MLIR and LLVM IR on RDNA choose 32 or 64.")
    return asked


def lower(
    source: Source,
    arch: str | Target,
    *,
    language: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    folder: str | os.PathLike[str] | None = None,
    opt_level: int = 2,
    wave_size: int | None = None,
    timeout: float = SECONDS,
    cancel: threading.Event | None = None,
    cores: int = _CORES,
) -> Lowering:
    """Compiles MLIR, LLVM IR or FlyDSL for one GPU. FlyDSL is Python, and is run, with your rights.

    `arguments` gives a FlyDSL launcher's arguments by name: numbers, or tensor types such as '128x64xf16'.
    Its imports may come from `folder`, which is by default the file's own, or else the current one.
    Given two `cores` or more, two workers share the job.
    """
    gpu = target(arch)
    if path := named_file(source, languages.SUFFIXES):
        source, language, folder = read_text(path), language or languages.of_file(path), folder or path.parent
    text = plain(source).encode(errors="replace").decode()
    if len(text) > MAX_SOURCE or not text.strip():
        raise LoweringError(
            f"The snippet is {'empty' if not text.strip() else f'over the limit of {MAX_SOURCE >> 20} MiB'}."
        )
    if opt_level not in range(4):
        raise LoweringError(f"opt_level is 0 to 3, not {opt_level!r}.")
    if not isinstance(timeout, int | float) or not isinstance(arguments or {}, Mapping):
        raise LoweringError("timeout is a number of seconds, and arguments a dict of the launcher's arguments by name.")
    tongue = language_of(text, language)
    own = text if tongue == "flydsl" else _OWN_TARGET.sub(blank, text)
    job = Job(tongue, own, gpu.name, _wave_size(wave_size, text, tongue, gpu), opt_level)
    traced = None
    if tongue == "flydsl":
        traced = _trace(job, arguments or {}, str(absolute(Path(folder or "."))), timeout, cancel)
    bindings, deadline = "" if traced else os.environ.get(BINDINGS, ""), time.monotonic() + timeout

    def compiled(part: Job) -> Output:
        if time.monotonic() > deadline:
            raise _too_slow(timeout)
        if cores > 1 and not bindings:
            return _compile_in_halves(part, traced, timeout, cancel)
        whole: Output = _compile("lower", part, traced, bindings=bindings, seconds=timeout, cancel=cancel)
        return whole

    output = by_section(job, compiled) if tongue == "mlir" else compiled(job)
    if own != text or (tongue == "mlir" and "#rocdl.target" in text):
        message = f"The snippet's own target was set aside, to compile it for {gpu} with waves of {job.wave_size}."
        output.findings.append(Finding("note", "retargeted", message))
    return Lowering(gpu.name, job.language, text, output.compiler, tuple(output.findings), output.missing, output.panes)


def lower_many(source: Source, archs: Iterable[str | Target], **options: Any) -> Lowerings:
    """Lowers for several GPUs at once. One that fails has its LoweringError as its value. Options are `lower`'s."""
    gpus = targets(archs)
    cancel = options.pop("cancel", None) or threading.Event()
    cores = options.pop("cores", _CORES)

    def attempt(gpu: Target) -> Lowering | LoweringError:
        try:
            return lower(source, gpu, cancel=cancel, cores=cores // len(gpus), **options)
        except LoweringError as error:
            return error

    with ThreadPoolExecutor(min(max(cores, 1), 5)) as threads:
        try:
            return Lowerings(zip((gpu.name for gpu in gpus), threads.map(attempt, gpus), strict=True))
        except BaseException:
            cancel.set()
            raise


def build(llvm_ir: str, gpu: Target) -> tuple[bytes, str]:
    """A loadable code object, and its ISA."""
    linker = tools.require("ld.lld", "Building a code object")
    job = Job("llvm", llvm_ir, gpu.name, gpu.wave_size, 2)
    built: tuple[bytes, str] = _compile("build", job, linker, bindings="", seconds=SECONDS, cancel=None)
    return built
