"""`lower` and `lower_many`: check what is asked, and hand it to its language's front end."""

import os
import shlex
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from flyviz.files.failures import absolute
from flyviz.files.reading import named_file, read_text
from flyviz.findings import LoweringError, listed
from flyviz.generations import RDNA
from flyviz.lowering.frontends.base import FrontEnd, Order
from flyviz.lowering.frontends.table import FRONT_ENDS, SUFFIXES, front_end_of
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.syntax.text import plain
from flyviz.targets import Target, target, targets

SECONDS = 20.0
MAX_SOURCE = 4 << 20

Source = str | os.PathLike[str]
_CORES = os.cpu_count() or 1


def _flag_list(flags: str | Iterable[str]) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(flags) if isinstance(flags, str) else map(os.fspath, flags))
    except (ValueError, TypeError) as error:
        raise LoweringError(f"flags is a list such as ['-DTILE=64', '-Iinclude']: {error}.") from None


def _check(order: Order, front_end: FrontEnd) -> None:
    if not order.source.strip():
        raise LoweringError("The snippet is empty.")
    if len(order.source) > MAX_SOURCE:
        raise LoweringError(f"The snippet is over the limit of {MAX_SOURCE >> 20} MiB.")
    if order.opt_level not in (None, *range(4)):
        raise LoweringError(f"opt_level is 0 to 3, not {order.opt_level!r}.")
    if not isinstance(order.timeout, int | float) or not isinstance(order.arguments, Mapping):
        raise LoweringError("timeout is a number of seconds, and arguments a dict of the launcher's arguments by name.")
    if not isinstance(order.call, str | None):
        raise LoweringError("call is a Python expression as a string, such as 'build_gemm(K=4096)'.")
    other_size = order.wave_size not in (None, order.gpu.wave_size)
    if other_size and not (order.gpu.generation in RDNA and order.wave_size == 64):
        raise LoweringError(f"wave_size cannot be {order.wave_size!r} on {order.gpu}: only RDNA chooses 32 or 64.")
    for option, is_given in {"call": order.call, "flags": order.flags, "wave_size": other_size}.items():
        if is_given and option not in front_end.takes:
            takers = listed(taker.title for taker in FRONT_ENDS.values() if option in taker.takes)
            raise LoweringError(f"{option} is for {takers}, and this is {front_end.title}.")


def lower(
    source: Source,
    arch: str | Target,
    *,
    language: str | None = None,
    call: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    flags: str | Iterable[str] = (),
    path: str | os.PathLike[str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    opt_level: int | None = None,
    wave_size: int | None = None,
    timeout: float = SECONDS,
    cancel: threading.Event | None = None,
    cores: int = _CORES,
) -> Lowering:
    """Compiles MLIR, LLVM IR, HIP, FlyDSL or Triton for one GPU. The last two are Python, and are run with your rights.

    `call` is an expression in the file's names that gives a launcher, or launches one. `arguments` gives a launcher's
    arguments by name: numbers, or tensor types such as '128x64xf16'. `flags` go to HIP's compiler. Imports and
    includes may come from `folder`, which is by default the file's own, or else the current one. A text is
    lowered as if it were the file at `path`, where that is given.
    """
    gpu = target(arch)
    if file := named_file(source, SUFFIXES):
        source, path = read_text(file), file
    path = absolute(Path(path)) if path else None
    folder = folder or (path and path.parent)
    text = plain(source).encode(errors="replace").decode()
    front_end = front_end_of(text, language, path)
    order = Order(
        text,
        gpu,
        path,
        absolute(Path(folder or ".")),
        call or None,
        arguments or {},
        _flag_list(flags or ()),
        opt_level,
        wave_size,
        timeout,
        cancel,
        cores,
    )
    _check(order, front_end)
    return Lowering.of(order, front_end, front_end.compile(order))


def lower_many(source: Source, archs: Iterable[str | Target], **options: Any) -> Lowerings:
    """Lowers for several GPUs at once. One that fails has its LoweringError as its value. Options are `lower`'s."""
    gpus = targets(archs)
    cancel = options.pop("cancel", None) or threading.Event()
    cores = options.pop("cores", _CORES)

    at_once = min(max(cores, 1), 5)
    in_last_round = gpus[len(gpus) - len(gpus) % at_once :]

    def attempt(gpu: Target) -> Lowering | LoweringError:
        try:
            sharers = len(in_last_round) if gpu in in_last_round else at_once
            return lower(source, gpu, cancel=cancel, cores=cores // sharers, **options)
        except LoweringError as error:
            return error

    with ThreadPoolExecutor(at_once) as threads:
        try:
            return Lowerings(zip((gpu.name for gpu in gpus), threads.map(attempt, gpus), strict=True))
        except BaseException:
            cancel.set()
            raise
