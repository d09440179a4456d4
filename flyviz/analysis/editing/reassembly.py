"""Any listing as assembly in which an instruction can be moved: with a line to itself, and labels for its branches."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flyviz.files.reading import read_bytes
from flyviz.findings import FlyvizError
from flyviz.isa.listing import Listing
from flyviz.isa.opcodes import opcodes_of
from flyviz.isa.operands import Immediate, Label
from flyviz.isa.program import direct_target
from flyviz.isa.readers import code_objects
from flyviz.isa.statements import declared_target, statement, without_comments

_DISASSEMBLERS_OWN = re.compile(r"file format|Disassembly of|Dump of assembler|End of assembler|R_AMDGPU_|^\s*\.\.\.$")
_DESCRIPTOR = re.compile(r"^\.amdhsa_kernel .*?^\.end_amdhsa_kernel", re.S | re.M)
_NOTE = re.compile(r"---\n.*?^\.\.\.$", re.S | re.M)
_PLAIN_NAME = re.compile(r"[A-Za-z_.$][\w.$]*")
_S_NOP, _S_CODE_END = 0xBF800000, 0xBF9F0000
_PC_SUMS = 5  # instructions, in which the program counter has a distance added to it


class Row(NamedTuple):
    """A line of text. `name` is the line's number in the original, and None for a label or directive that was added."""

    name: int | None
    text: str


def _refuse_distances_in_bytes(listing: Listing) -> None:
    code = listing.instructions
    for place, instruction in enumerate(code):
        if instruction.opcode.trait == "reads-pc":
            following = (operand for later in code[place : place + _PC_SUMS] for operand in later.operands)
            is_numeric = Label not in map(type, following)
        else:
            is_numeric = instruction.control in ("call", "jump") and Immediate in map(type, instruction.operands[-1:])
        if is_numeric:
            raise FlyvizError(
                f"This code cannot be edited: line {listing.lines[place]} finds an address by a distance in bytes, "
                "which an edit would make wrong. Open the assembly that it was built from."
            )


def _numeric_branches(listing: Listing) -> dict[int, int]:
    """The line of each branch that an assembler would not follow by name, with that of its target."""
    targets = {}
    for place, instruction in enumerate(listing.instructions):
        if instruction.control not in ("branch", "conditional") or instruction.problem:
            continue
        if place in listing.words or Immediate in map(type, instruction.operands[-1:]):
            if (target := direct_target(listing, place)) is None:
                raise FlyvizError(
                    f"This code cannot be edited: line {listing.lines[place]} branches by a distance in bytes, to a "
                    "place that is not in the listing. Give its target a label."
                )
            targets[listing.lines[place]] = listing.lines[target]
    return targets


def _label(line: int) -> str:
    return f".Lline_{line}"


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f'"{name}"'


def _function_heading(name: str) -> Iterator[Row]:
    name = _quoted(name)
    yield from (
        Row(None, text) for text in (f"\t.globl {name}", "\t.p2align 8", f"\t.type {name},@function", f"{name}:")
    )


def _from_disassembly(listing: Listing, branches: dict[int, int]) -> Iterator[Row]:
    """Only its instructions and their labels are kept. Addresses and encodings would be stale after an edit."""
    targets, lines = set(branches.values()), listing.text.split("\n")
    yield Row(None, "\t.text")
    for place, (line, instruction) in enumerate(zip(listing.lines, listing.instructions, strict=True)):
        for name in listing.labels_at.get(place, ()):
            if name in listing.functions:
                yield from _function_heading(name)
            elif not name.startswith(".text"):
                yield Row(None, f"{_quoted(name)}:")
        if line in targets:
            yield Row(None, f"{_label(line)}:")
        text = _with_target(instruction.text, branches[line]) if line in branches else instruction.text
        yield from _comments(lines[listing.lines[place - 1] if place else 0 : line - 1])
        _, semicolon, comment = lines[line - 1].partition(";")
        yield Row(line, f"\t{text} {semicolon}{comment}".rstrip())


def _padding(listing: Listing) -> tuple[str, str]:
    """The hardware fetches instructions ahead, so LLVM pads past the last one."""
    word = _S_CODE_END if "s_code_end" in opcodes_of(listing.gpu.generation) else _S_NOP
    return f"\t.p2alignl 7, {word:#x}", f"\t.fill 256, 4, {word:#x}"


def _comments(lines: list[str]) -> Iterator[Row]:
    for line in lines:
        if line.lstrip().startswith((";", "//", "#")) and not _DISASSEMBLERS_OWN.search(line):
            yield Row(None, line)


def _with_target(branch: str, line: int) -> str:
    start, comma, _ = branch.rpartition(",")
    return f"{start + comma or branch.split()[0]} {_label(line)}"


def _from_source(listing: Listing, branches: dict[int, int]) -> Iterator[Row]:
    """The user's text stays as it is, but that a label gets a line of its own."""
    targets, with_code = set(branches.values()), set(listing.lines)
    lines = zip(listing.text.split("\n"), without_comments(listing.text).split("\n"), strict=True)
    for number, (text, code) in enumerate(lines, 1):
        if number in targets:
            yield Row(None, f"{_label(number)}:")
        if number in with_code and (":" in code or number in branches):
            written = statement(code)
            if number in branches:
                if not written.mnemonic.startswith("s_") or listing.lines.count(number) > 1:
                    raise FlyvizError(
                        f"This code cannot be edited: the branch that line {number} stands for gives its distance in "
                        "bytes, which an edit would make wrong. Give its target a label."
                    )
                branch = _with_target(text[written.column : written.end], branches[number])
                text = text[: written.column] + branch + text[written.end :]
            if written.labels:
                yield Row(None, text[: written.column].rstrip())
                text = f"\t{text[written.column :]}"
        yield Row(number, text)


def _code_object_of(listing: Listing) -> bytes | None:
    data = read_bytes(listing.origin) if isinstance(listing.origin, Path) else listing.origin
    return data if isinstance(data, bytes) and code_objects.is_code_object(data) else None


def _metadata(listing: Listing) -> Iterator[str]:
    """A code object's kernel descriptors and notes, as the directives that make them."""
    if data := _code_object_of(listing):
        for descriptor in _DESCRIPTOR.findall(code_objects.kernel_descriptors(data, listing.gpu)):
            # The assembler takes this setting from the target, and objects to any other.
            settings = (line for line in descriptor.split("\n") if "reserve_xnack_mask" not in line)
            yield from ("\t.rodata", "\t.p2align 6", *settings)
        for note in _NOTE.findall(code_objects.notes(data)):
            yield from ("\t.amdgpu_metadata", *note.split("\n"), "\t.end_amdgpu_metadata")


def is_disassembly(listing: Listing) -> bool:
    lines = listing.text.split("\n")
    sample = (lines[line - 1] for line in listing.lines[:50])
    return bool(listing.timings) or any(
        statement(text).address is not None or re.match(r"\s*[0-9a-f]+:(\s+[0-9a-f]{2}){4}", text) for text in sample
    )


def rows_of(listing: Listing) -> list[Row]:
    """Raises where an edit could not keep the code's meaning."""
    if not listing.instructions:
        raise FlyvizError("There are no instructions to edit.")
    _refuse_distances_in_bytes(listing)
    branches = _numeric_branches(listing)
    if not is_disassembly(listing):
        return list(_from_source(listing, branches))
    metadata = list(_metadata(listing))
    names_it = declared_target("\n".join(metadata))
    target = [] if names_it else [Row(None, f'\t.amdgcn_target "amdgcn-amd-amdhsa--{listing.gpu.chipset}"')]
    ending = (*_padding(listing), *metadata, "") if metadata else ("",)
    return [*target, *_from_disassembly(listing, branches), *(Row(None, text) for text in ending)]
