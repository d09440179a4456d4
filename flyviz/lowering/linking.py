"""Links a code object, with the first LLD on this machine that proves able to."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from flyviz import tools
from flyviz.files.failures import scratch_folder
from flyviz.findings import FlyvizError
from flyviz.isa.readers.code_objects import is_code_object

SECONDS = 10
_NAME, _PURPOSE = "ld.lld", "Building a code object"
# The ELF header's fields (LLVM's AMDGPUUsage, "ELF Code Object").
_EI_ABIVERSION, _E_TYPE = 8, 16
_ABI_V4, _ET_DYN = 2, 3

_proven: set[str] = set()  # tried first, so that a linker that hangs is waited for once


class Linked(NamedTuple):
    code_object: bytes
    linker: str
    passed_over: tuple[str, ...]  # each linker that failed first, and why


def _linkers() -> Iterator[str]:
    for path in tools.find_all(_NAME):
        yield path
        # The stub in older ROCm wheels looks for LLD beside the name that it was run by.
        if os.path.islink(path) and os.path.basename(stub := os.path.realpath(path)) == _NAME:
            yield stub


def _with_abi_version(elf: bytes, version: int) -> bytes:
    return elf[:_EI_ABIVERSION] + bytes([version]) + elf[_EI_ABIVERSION + 1 :]


def _link_with(linker: str, unlinked: bytes) -> bytes:
    """LLD before 15 refuses version 5 by its number alone. Later ones link it as version 4, so all are told 4."""
    with scratch_folder() as folder:
        source, result = folder / "kernel.o", folder / "kernel.co"
        source.write_bytes(_with_abi_version(unlinked, _ABI_V4))
        # A thread for each of a large node's cores would not fit the cap on a tool's memory.
        options = "-shared", "--threads=1", str(source), "-o", str(result)
        done = tools.run_at(linker, "Linking", *options, seconds=SECONDS)
        if done.returncode:
            raise FlyvizError(" ".join(done.stderr.split())[-300:] or f"it ended with status {done.returncode}")
        linked = result.read_bytes() if result.exists() else b""
    if not is_code_object(linked) or linked[_E_TYPE] != _ET_DYN:
        raise FlyvizError("it wrote no loadable code object")
    return _with_abi_version(linked, unlinked[_EI_ABIVERSION])


def link(unlinked: bytes) -> Linked:
    failures: list[str] = []
    for linker in sorted(_linkers(), key=lambda path: path not in _proven):
        try:
            code_object = _link_with(linker, unlinked)
        except FlyvizError as failure:
            _proven.discard(linker)
            failures.append(f"{linker} ({failure})")
        else:
            _proven.add(linker)
            return Linked(code_object, linker, tuple(failures))
    if not failures:
        raise tools.missing(_NAME, _PURPOSE)
    raise FlyvizError(
        f"{_PURPOSE} needs an {_NAME} that works. Tried: {'; '.join(failures)}. {tools.how_to_get(_NAME)}"
    )
