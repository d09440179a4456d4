"""Tensors as `arguments` writes them: '128x64xf16'."""

import re
import sys
from typing import Any

from flyviz.findings import LoweringError

ELEMENTS = {  # MLIR's names, and torch's
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f8{kind}": f"float8_{kind.lower()}" for kind in ("E5M2", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ")},
    "bf16": "bfloat16",
    "i1": "bool",
    "u8": "uint8",
}


def parsed(name: str, text: str) -> tuple[list[int], str]:
    """Its sizes and its element. `name` is the parameter's."""
    match = re.fullmatch(r"((?:\d+x)*)(\w+)", text)
    if not match or match[2] not in ELEMENTS:
        raise LoweringError(f"Write {name}'s type like 128x64xf16, with one of {', '.join(ELEMENTS)}; not {text!r}.")
    return [int(size) for size in match[1].split("x")[:-1]], match[2]


def tensor_of(name: str, text: str) -> Any:
    """A type without sizes has one element."""
    torch, (sizes, element) = sys.modules["torch"], parsed(name, text)
    return torch.empty(sizes or [1], dtype=getattr(torch, ELEMENTS[element]))
