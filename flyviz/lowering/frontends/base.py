"""What a front end is, and what it is asked."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.findings import LoweringError
from flyviz.lowering.jobs import Output
from flyviz.syntax.languages import Language
from flyviz.targets import Target


class Stage(NamedTuple):
    name: str
    title: str
    language: Language  # as it is coloured and scanned


ROCDL = Stage("rocdl", "ROCDL", "mlir")
LLVM = Stage("llvm", "LLVM IR", "llvm")
OPTIMIZED = Stage("optimized", "Optimised IR", "llvm")
ISA = Stage("isa", "ISA", "asm")


class Order(NamedTuple):
    """`lower`'s arguments, checked."""

    source: str
    gpu: Target
    path: Path | None  # of the file that the source was read from
    folder: Path  # where its imports and includes are looked for
    call: str | None
    arguments: Mapping[str, Any]
    flags: tuple[str, ...]
    opt_level: int | None  # None for the language's usual one
    wave_size: int | None
    timeout: float
    cancel: threading.Event | None
    cores: int


def too_slow(seconds: float) -> LoweringError:
    return LoweringError(
        f"Lowering ran past its limit of {seconds:g} seconds. Look for an endless loop or a huge vector, "
        "or raise `timeout`."
    )


class FrontEnd(NamedTuple):
    name: str
    title: str
    language: Language  # as its source is coloured and scanned
    stages: tuple[Stage, ...]  # in the compiler's order
    compile: Callable[[Order], Output]
    runs_code: bool = False  # the user's, so a widget compiles it only when asked
    opens_on: Stage | None = None  # the stage shown beside the ISA, where that is not the first
    asked_in: Stage | None = None  # the stage that shows the waits asked for, where the source does not
    takes: tuple[str, ...] = ()  # which of `call`, `arguments`, `flags` and `wave_size` it has a use for
    suffixes: tuple[str, ...] = ()  # of files that are its own, whatever they hold
    claims: Callable[[str], object] | None = None  # a text, before others of the same language
    offers: Callable[[str], tuple[str, ...]] | None = None  # expressions that `call` could be; runs nothing
