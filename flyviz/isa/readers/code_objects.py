"""ELF code objects, through llvm-objdump."""

import re
from collections.abc import Iterator

from flyviz import tools
from flyviz.files.failures import scratch_folder
from flyviz.findings import FlyvizError
from flyviz.isa.readers.descriptors import descriptors_in
from flyviz.isa.readers.text import Line
from flyviz.syntax.text import blank
from flyviz.targets import TARGETS, Target

MAGIC = b"\x7fELF"
_AMDGPU_MACHINE = 224
_HEADER_BYTES = 64
_MACH_OFFSET = 48  # the low byte of e_flags
_FUNCTION = re.compile(r"^[0-9a-f]{16} .{6}F \S+\t\w+ (?:\.\w+ )?(.+)$", re.M)
_SYMBOL_TABLE = re.compile(r"^(?:DYNAMIC )?SYMBOL TABLE:\n(?:.+\n)*\n?", re.M)
_DESCRIPTOR_HEADING = re.compile(r"^\.amdhsa_kernel (.+)\n", re.M)
_SECTION = re.compile(r"Disassembly of section (.*):")
_RELOCATION = re.compile(r"\s+[0-9a-f]{16}: +R_AMDGPU_(\w+)\s+([^\s+]+?)([-+]0x[0-9a-f]+)?$")
_LAST_OPERAND = re.compile(r"(?<=\s)[^\s,]+(?=\s*//)")
_SPELLINGS = {"REL32_LO": "@rel32@lo", "REL32_HI": "@rel32@hi", "REL64": "@rel64", "REL32": "", "REL16": ""}
# Zero is an inline constant, so a literal zero in the low word of an address is a gap for the linker to fill.
_LEFT_TO_THE_LINKER = re.compile(
    r"\s*s_add_(?:u32|co_u32|nc_u64) [^/]*, (?:0|lit(?:64)?\(0x0\))\s*// \w+: \w{8}(?: 0{8})+\s*$"
)


def is_code_object(data: bytes) -> bool:
    is_elf = data.startswith(MAGIC) and len(data) >= _HEADER_BYTES
    return is_elf and int.from_bytes(data[18:20], "little") == _AMDGPU_MACHINE


def target_of(data: bytes) -> Target:
    if not is_code_object(data):
        raise FlyvizError(
            "This ELF file is not an AMDGPU code object. Take the device code out with llvm-objdump --offloading."
        )
    for gpu in TARGETS.values():
        if gpu.mach == data[_MACH_OFFSET]:
            return gpu
    raise FlyvizError(f"The code object is for machine {data[_MACH_OFFSET]:#x}, which flyviz does not know.")


def _run(tool: str, data: bytes, *options: str) -> str:
    with scratch_folder() as folder:
        (folder / "code").write_bytes(data)
        done = tools.run(tool, "Reading a code object", *options, str(folder / "code"))
    if done.returncode or "not a recognized" in done.stderr:
        raise FlyvizError(f"{tool} could not read this code object: {done.stderr.strip()[-200:]}")
    return done.stdout.replace(f"{folder}/", "")


def disassemble(data: bytes, gpu: Target, wave_size: int) -> str:
    """With its symbol table. The encodings do not say how wide a mask of lanes is, so the disassembler is told."""
    options = ["--disassemble", "--disassemble-zeroes", "--reloc", "--syms", f"--mcpu={gpu.chipset}"]
    if wave_size != gpu.wave_size:
        options.append(f"--mattr=+wavefrontsize{wave_size}")
    return _run("llvm-objdump", data, *options)


def declared_functions(disassembly: str) -> frozenset[str]:
    return frozenset(_FUNCTION.findall("".join(_SYMBOL_TABLE.findall(disassembly))))


def without_symbol_table(disassembly: str, keep_lines: bool = False) -> str:
    return _SYMBOL_TABLE.sub(blank if keep_lines else "", disassembly)


def notes(data: bytes) -> str:
    return _run("llvm-readelf", data, "--notes")


def kernel_descriptors(data: bytes, gpu: Target) -> str:
    """As `.amdhsa_kernel` blocks, with the count of user SGPRs, which llvm-objdump leaves out."""
    printed = _run("llvm-objdump", data, "--disassemble-all", "--section=.rodata", f"--mcpu={gpu.chipset}")
    if ".amdhsa_user_sgpr_count" in printed:
        return printed
    descriptors = descriptors_in(data, gpu)

    def with_count(heading: re.Match[str]) -> str:
        descriptor = descriptors.get(heading[1])
        return f"{heading[0]}\t.amdhsa_user_sgpr_count {descriptor.user_sgpr_count}\n" if descriptor else heading[0]

    return _DESCRIPTOR_HEADING.sub(with_count, printed)


def as_assembly(lines: list[Line]) -> Iterator[Line]:
    """Gives a disassembly its sections back, and the symbols that relocations stand for."""
    for line, following in zip(lines, [*lines[1:], Line(0, "")], strict=True):
        if "R_AMDGPU_" in following.text and (relocation := _RELOCATION.match(following.text)):
            kind, symbol, addend = relocation.groups("")
            operand = f"{symbol}{_SPELLINGS.get(kind, '@unknown')}{addend}"
            yield line._replace(text=_LAST_OPERAND.sub(operand.replace("\\", ""), line.text, count=1))
        elif " 00000000" in line.text and _LEFT_TO_THE_LINKER.match(line.text):
            yield line._replace(text=_LAST_OPERAND.sub("unlinked@unknown", line.text, count=1))
        elif line.text.startswith("Dis") and (section := _SECTION.fullmatch(line.text)):
            yield Line(line.number, f'.section {section[1]},"ax"')
            yield Line(line.number, f"{section[1]}:")
        elif not ("R_AMDGPU_" in line.text and _RELOCATION.match(line.text)):
            yield line
