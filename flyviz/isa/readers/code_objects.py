"""ELF code objects, through llvm-objdump."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flyviz import tools
from flyviz.files.failures import scratch_folder
from flyviz.findings import FlyvizError
from flyviz.isa.readers.text import Line
from flyviz.targets import TARGETS, Target

MAGIC = b"\x7fELF"
_AMDGPU_MACHINE = 224
_HEADER_BYTES = 64
_FUNCTION = re.compile(r"^[0-9a-f]{16} .{6}F \S+\t\w+ (?:\.\w+ )?(.+)$", re.M)
_SYMBOL_TABLE = re.compile(r"^SYMBOL TABLE:\n(?:.+\n)*\n?", re.M)
_SECTION = re.compile(r"Disassembly of section (.*):")
_RELOCATION = re.compile(r"\s+[0-9a-f]{16}: +R_AMDGPU_(\w+)\s+([^\s+]+?)([-+]0x[0-9a-f]+)?$")
_LAST_OPERAND = re.compile(r"(?<=\s)[^\s,]+(?=\s*//)")
_SPELLINGS = {"REL32_LO": "@rel32@lo", "REL32_HI": "@rel32@hi", "REL32": "", "REL16": ""}


class Disassembly(NamedTuple):
    text: str
    functions: list[str]


def is_code_object(data: bytes) -> bool:
    is_elf = data.startswith(MAGIC) and len(data) >= _HEADER_BYTES
    return is_elf and int.from_bytes(data[18:20], "little") == _AMDGPU_MACHINE


def target_of(data: bytes) -> Target:
    if not is_code_object(data):
        raise FlyvizError(
            "This ELF file is not an AMDGPU code object. Take the device code out with llvm-objdump --offloading."
        )
    for gpu in TARGETS.values():
        if gpu.mach == data[48]:
            return gpu
    raise FlyvizError(f"The code object is for machine {data[48]:#x}, which flyviz does not know.")


def _run(tool: str, data: bytes, *options: str) -> str:
    with scratch_folder() as folder:
        (folder / "code").write_bytes(data)
        done = tools.run(tool, "Reading a code object", *options, str(folder / "code"))
    if done.returncode or "not a recognized" in done.stderr:
        raise FlyvizError(f"{tool} could not read this code object: {done.stderr.strip()[-200:]}")
    return done.stdout.replace(f"{folder}/", "")


def disassemble(data: bytes, gpu: Target) -> Disassembly:
    options = "--disassemble", "--disassemble-zeroes", "--reloc", "--syms", f"--mcpu={gpu.chipset}"
    printed = _run("llvm-objdump", data, *options)
    return Disassembly(_SYMBOL_TABLE.sub("", printed), _FUNCTION.findall(printed))


def notes(data: bytes) -> str:
    return _run("llvm-readelf", data, "--notes")


def kernel_descriptors(data: bytes, gpu: Target) -> str:
    """As `.amdhsa_kernel` blocks."""
    return _run("llvm-objdump", data, "--disassemble-all", "--section=.rodata", f"--mcpu={gpu.chipset}")


def as_assembly(lines: list[Line]) -> Iterator[Line]:
    """Gives a disassembly its sections back, and the symbols that relocations stand for."""
    for line, following in zip(lines, [*lines[1:], Line(0, "")], strict=True):
        if "R_AMDGPU_" in following.text and (relocation := _RELOCATION.match(following.text)):
            kind, symbol, addend = relocation.groups("")
            operand = f"{symbol}{_SPELLINGS.get(kind, '@unknown')}{addend}"
            yield line._replace(text=_LAST_OPERAND.sub(operand.replace("\\", ""), line.text, count=1))
        elif line.text.startswith("Dis") and (section := _SECTION.fullmatch(line.text)):
            yield Line(line.number, f'.section {section[1]},"ax"')
            yield Line(line.number, f"{section[1]}:")
        elif not ("R_AMDGPU_" in line.text and _RELOCATION.match(line.text)):
            yield line
