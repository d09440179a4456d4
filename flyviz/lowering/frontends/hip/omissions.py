"""What clang leaves out without a word: templates that nothing instantiates, and functions that nothing defines."""

import re
from collections.abc import Iterator

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.origins import own_line
from flyviz.lowering.panes import Pane
from flyviz.syntax.text import blank
from flyviz.targets import Target

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_TEMPLATE_KERNEL = re.compile(
    r"\btemplate\s*<(?!\s*>)[^;{}]{0,1000}?\b__global__\b[^;{}]{0,300}?\b(?!__)(\w+)\s*\((?<!\(\()"
)
_ATTRIBUTE = re.compile(r"\b__(?:attribute|launch_bounds)__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_KERNEL = re.compile(r"^define .*?\bamdgpu_kernel .*?@(\S+?)\(", re.M)
_UNDEFINED = re.compile(r"^declare .*?@(?!llvm\.)([\w.$]+)\(", re.M)


def _unused_templates(source: str, kernels: list[str]) -> Iterator[Finding]:
    code = _ATTRIBUTE.sub(blank, _COMMENT.sub(blank, source))
    for template in _TEMPLATE_KERNEL.finditer(code):
        name = template[1]
        if not any(f"{len(name)}{name}I" in kernel for kernel in kernels):
            message = (
                f"The template {name} is never instantiated, so it has no code. Launch it, or add a line such as "
                f"`auto* kept = {name}<...>;` with its arguments."
            )
            yield Finding("note", "not-instantiated", message, code.count("\n", 0, template.start(1)) + 1)


def missing_kernels(source: str, llvm: str) -> list[Finding]:
    """Raises if there is no kernel at all."""
    kernels = _KERNEL.findall(llvm)
    notes = list(_unused_templates(source, kernels))
    if kernels:
        return notes
    if notes:
        raise LoweringError(notes[0].message, notes[0].line)
    raise LoweringError(
        "There is no kernel here, and clang keeps only what a kernel uses. Call this code from a `__global__` "
        "function; if that is a template, instantiate it."
    )


def missing_functions(optimized: Pane, gpu: Target, has_libraries: bool) -> Iterator[Finding]:
    """Raises for one of the device library's, whose code a real build would have inlined."""
    for name in _UNDEFINED.findall(optimized.text):
        calls = (origin for text, origin in optimized.lines() if f"@{name}(" in text and origin)
        line = own_line(next(calls, None))
        if not name.startswith(("__ocml_", "__ockl_")):
            message = f"{name} is declared and not defined, so the ISA calls code that is not here."
            yield Finding("note", "undefined-function", message, line)
        elif has_libraries:
            raise LoweringError(f"This needs {name}, which the installed device library lacks. Use a later ROCm.", line)
        else:
            raise LoweringError(
                f"This needs {name} from ROCm's device library for {gpu}. Install ROCm and set ROCM_PATH, or install "
                "flyviz[triton], which has a copy.",
                line,
            )
