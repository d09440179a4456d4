"""One function compiled in several ways: a name for each variant, and a note on what sets it apart."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from triton.backends.amd.compiler import HIPOptions

from flyviz.findings import Finding
from flyviz.lowering.origins import origin_of, own_line

_HINTS = {"tt.divisibility": "a multiple of {}", "tt.pointer_range": "under 2 GiB"}
# Where a symbol stands in the ISA. A kernel may have the name of a register or a section.
_BEFORE_SYMBOL = r"^|\.(?:globl|protected|type|size|amdhsa_kernel|set|name:|symbol:)[ \t]+|\.L|\d-|function |; @"


class Kernel(NamedTuple):
    name: str
    source: Any  # Triton's ASTSource, or IRSource for a dump
    metadata: dict[str, Any]
    asm: dict[str, str]  # each stage's text, under Triton's name for it

    @property
    def function(self) -> Any:
        return getattr(self.source, "fn", None)


def line_of(function: Any) -> int | None:
    """Of a `@triton.jit` function that is in the user's text."""
    return own_line(origin_of([(function.file_name, function.def_file_line_number)])) if function else None


def _renamed(kernel: Kernel, name: str) -> Kernel:
    old = re.escape(kernel.name)
    asm = {stage: re.sub(rf"(?<=@){old}(?=\()", name, text) for stage, text in kernel.asm.items()}
    asm["amdgcn"] = re.sub(rf"(?m)({_BEFORE_SYMBOL}){old}(?=[:,.\s])", rf"\g<1>{name}", kernel.asm["amdgcn"])
    return kernel._replace(name=name, asm=asm)


def told_apart(kernels: list[Kernel]) -> list[Kernel]:
    """`gemm`, `gemm_2`, `gemm_3`."""
    taken = {kernel.name for kernel in kernels}
    distinct: dict[str, Kernel] = {}
    for kernel in kernels:
        if kernel.name in distinct:
            names = (f"{kernel.name}_{number}" for number in count(2))
            kernel = _renamed(kernel, next(name for name in names if name not in taken))
            taken.add(kernel.name)
        distinct[kernel.name] = kernel
    return list(distinct.values())


def _argument(source: Any, place: int, name: str) -> str:
    if (place,) in source.constants:
        value = source.constants[place,]
        return f"{name}={getattr(value, '__name__', value)}"
    hints = [_HINTS.get(hint, hint).format(value) for hint, value in source.attrs.get((place,), ())]
    inner = [f"{name}{list(path[1:])}={value}" for path, value in source.constants.items() if path[0] == place]
    details = f" ({', '.join(hints + inner)})" if hints or inner else ""
    return f"{name}: {source.signature.get(name)}{details}"


def _choices(kernel: Kernel) -> list[str]:
    names = kernel.function.arg_names
    options = [f"{name}={kernel.metadata[name]}" for name in HIPOptions.__dataclass_fields__ if name not in names]
    return [_argument(kernel.source, place, name) for place, name in enumerate(names)] + options


def variant_notes(kernels: list[Kernel]) -> Iterator[Finding]:
    choices = {kernel.name: _choices(kernel) for kernel in kernels if kernel.function}
    for kernel in kernels:
        siblings = [choices[other.name] for other in kernels if kernel.function and other.function is kernel.function]
        own = [choice for choice in choices.get(kernel.name, ()) if not all(choice in other for other in siblings)]
        if own:
            yield Finding("note", "variant", f"{kernel.name} has {', '.join(own)}.", line_of(kernel.function))
