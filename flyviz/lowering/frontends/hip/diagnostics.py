"""clang's errors and warnings, each at the line of the user's text that led to it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flyviz.findings import Finding, LoweringError, counted
from flyviz.lowering.faults import explained
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.origins import SNIPPET

_MESSAGE = re.compile(
    r"In file included from (?P<includer>.+):(?P<include_line>\d+):$"
    r"|(?:(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): |clang\S*: )?"
    r"(?:fatal )?(?P<severity>error|warning|note): (?P<text>.*)"
)
_FROM_THE_BACK_END = re.compile(r"error in backend|exceeds limit|PLEASE submit a bug|out of memory")
_MAX_WARNINGS = 20


class Diagnostic(NamedTuple):
    severity: str
    text: str
    line: int | None  # of the user's text
    column: int | None = None


def parsed(messages: str) -> list[Diagnostic]:
    """One in a header takes the line that instantiates it, or else the line that includes it."""
    diagnostics: list[Diagnostic] = []
    include_line, wants_line = None, False
    for message in filter(None, map(_MESSAGE.match, messages.split("\n"))):
        file, severity, text = message["file"], message["severity"], message["text"]
        if message["includer"]:
            if message["includer"] in (SNIPPET, "<stdin>"):
                include_line = int(message["include_line"]) if message["includer"] == SNIPPET else None
        elif severity == "note":
            if wants_line and file == SNIPPET and re.match("in instantiation|called by|while ", text):
                diagnostics[-1], wants_line = diagnostics[-1]._replace(line=int(message["line"])), False
        elif file == SNIPPET:
            diagnostics.append(Diagnostic(severity, text, int(message["line"]), int(message["column"])))
            wants_line = False
        elif file and not file.startswith("<"):
            place = f"{file.removeprefix('./')}:{message['line']}"
            diagnostics.append(Diagnostic(severity, f"{text} (in {place})", include_line))
            wants_line = True
        else:
            diagnostics.append(Diagnostic(severity, text, None))
            wants_line = True
    return diagnostics


def errors_in(messages: str) -> list[Diagnostic]:
    return [diagnostic for diagnostic in parsed(messages) if diagnostic.severity == "error"]


def warnings_in(messages: str) -> Iterator[Finding]:
    warnings = list(dict.fromkeys(diagnostic for diagnostic in parsed(messages) if diagnostic.severity == "warning"))
    for warning in warnings[:_MAX_WARNINGS]:
        yield Finding("warning", "compiler-warning", f"clang: {warning.text}", warning.line, warning.column)
    if more := warnings[_MAX_WARNINGS:]:
        yield Finding("note", "compiler-warning", f"clang gave {counted(len(more), 'more warnings')}.")


def _advice(error: str, order: Order, has_prelude: bool) -> str:
    if re.match(r"'(?:cmath|cstdlib|stdlib\.h)' file not found", error):
        return "clang needs the C++ standard library's headers: install g++."
    if re.match(r"'(?:hip|roc|ck|thrust)[^']*' file not found", error):
        return "If it is one of ROCm's, install ROCm and set ROCM_PATH; otherwise add its folder to flags with -I."
    if "file not found" in error:
        return f"Includes are looked for in {order.folder}; add other folders to flags with -I."
    if "needs target feature" in error:
        return f"{order.gpu} lacks it."
    if has_prelude and re.match(r"(?:use of undeclared identifier|unknown type name) '(?:__(?!builtin)|hip)", error):
        return "If it is HIP's, flyviz's stand-in headers lack it: install ROCm and set ROCM_PATH."
    return ""


def refusal(messages: str, order: Order, version: str, has_prelude: bool) -> LoweringError:
    if unknown := re.search("Unknown command line argument ('.*?')", messages):
        return LoweringError(f"{version} has no -mllvm option {unknown[1]}.")
    errors = errors_in(messages)
    if not errors or _FROM_THE_BACK_END.search(messages):
        error = explained(messages, order.source, order.gpu)
        return LoweringError(str(error), error.line or (errors[0].line if errors else None))
    first = errors[0]
    if re.match("invalid target ID|unsupported HIP gpu architecture", first.text):
        return LoweringError(f"{version} does not know {order.gpu}. A later clang may.")
    more = f"It found {counted(len(errors) - 1, 'more errors')}." if errors[1:] else ""
    sentences = (f"clang: {first.text.rstrip('.')}.".replace("?.", "?"), _advice(first.text, order, has_prelude), more)
    return LoweringError(" ".join(filter(None, sentences)), first.line)
