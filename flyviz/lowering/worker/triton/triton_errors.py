"""Triton's failures, in plain words and at the user's line."""

import os
import re

from triton.compiler.errors import CompilationError
from triton.runtime.jit import _triton_jit_function_registry

from flyviz.findings import LoweringError
from flyviz.lowering import faults
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.origins import SNIPPET, Origin, origin_of, own_line
from flyviz.targets import Target

_DIAGNOSTIC = re.compile(r'^(?:loc\(")?(.*?)"?:(\d+):\d+\)?: (error|note): (.*)', re.M)
_ASSEMBLER = re.compile(r"triton-amdgpu-assembler:\d+:\d+: error: (?P<why>.*)\n\s*(?P<text>\S.*)")
_MAX_MESSAGE = 600
_STDERR = 2  # a worker's is a file


def _at(origin: Origin | None, message: str) -> LoweringError:
    place = f"In {origin}: " if origin and origin.file else ""
    return LoweringError(place + message[:_MAX_MESSAGE], own_line(origin))


def _frame(error: CompilationError) -> tuple[str, int]:
    """The error has only its function's text, and a node of that."""
    for function in _triton_jit_function_registry.values():
        if function.src is error.src:
            return function.file_name, function.def_file_line_number + getattr(error.node, "lineno", 1) - 1
    return "", 0


def _in_python(error: CompilationError) -> LoweringError:
    """Each call of a `@triton.jit` function wraps its callee's error."""
    frames = [_frame(error)]
    while isinstance(error.__cause__, CompilationError):
        error = error.__cause__
        frames.insert(0, _frame(error))
    cause = error.error_message or (repr(error.__cause__) if error.__cause__ else "")
    return _at(origin_of(frames), f"{type(error).__name__}: {cause}".strip(": "))


def _in_passes(error: Exception, printed: str, source: str, gpu: Target) -> LoweringError:
    first = "".join(re.split(r"(?m)^(?=.*\berror: )", printed)[1:2])  # with its notes
    if refused := _ASSEMBLER.search(f"{first}{error}"):
        message = f"The inline assembly `{refused['text']}` does not assemble for {gpu}: {refused['why']}"
        return LoweringError(message, faults.line_with(source, rf"\b{re.escape(refused['text'].split()[0])}\b"))
    if places := _DIAGNOSTIC.findall(first):
        origin = origin_of((file, line) for file, line, _, _ in places)
        return _at(origin, f"Triton refuses this on {gpu}: {places[0][3]}")
    if faults.printed_a_failure(printed):
        return faults.explained(printed, source, gpu)
    return LoweringError(f"Triton refuses this on {gpu}: {str(error)[:_MAX_MESSAGE]}")


def printed_so_far() -> int:
    return os.fstat(_STDERR).st_size


def explained(error: Exception, since: int, order: Order) -> LoweringError:
    """`since` is `printed_so_far` before the compilation. MLIR prints its reasons, and raises only that it failed."""
    if isinstance(error, CompilationError):
        return _in_python(error)
    printed = os.pread(_STDERR, 1 << 20, since).decode(errors="replace")
    printed = re.sub(rf"\S*/{SNIPPET}\.ttg?ir", SNIPPET, printed)
    return _in_passes(error, printed, order.source, order.gpu)
