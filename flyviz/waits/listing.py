"""The input of the analysis, whatever file it came from, and the reading of assembly text into it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from flyviz.findings import Finding
from flyviz.isa.statements import Statement, Symbols, statement
from flyviz.targets import Target
from flyviz.waits.instructions import Decoder, Instruction


class Timing(NamedTuple):
    """A profiler's totals for one instruction, over all its hits, in cycles."""

    hits: int
    stall: int
    latency: int


@dataclass
class Listing:
    gpu: Target
    text: str
    instructions: list[Instruction] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each instruction
    addresses: dict[int, int] = field(default_factory=dict)  # by instruction index, where the listing gives them
    labels: list[tuple[str, int]] = field(default_factory=list)  # each with the index of the instruction after it
    functions: set[str] = field(default_factory=set)  # the labels that are declared to be functions
    sources: dict[int, str] = field(default_factory=dict)  # by line: where in the user's source it came from
    timings: dict[int, Timing] = field(default_factory=dict)  # by line
    problems: list[Finding] = field(default_factory=list)
    origin: Path | str | bytes = ""  # what `explain` would make this listing from again
    decoder: Decoder = field(init=False)

    def __post_init__(self) -> None:
        self.decoder = Decoder(self.gpu)

    def cannot_follow(self, line: int | None, cause: str) -> None:
        self.problems.append(Finding("warning", "incomplete", f"Not followed: {cause.rstrip('.')}.", line))


_BANNER = re.compile(r"file format|Disassembly of|Dump of assembler|End of assembler")
_C_CONDITION = re.compile(r"\s*#\s*(?:if(?:n?def)? +[\w!(]+\s*$|if +!?defined|endif)|\s*#(?:define|include) ")
_EMITS_NO_CODE = re.compile(
    r"\.(?:amd|hsa|cfi_|loc_|if|else|end|addrsig|weak|(?:(?:p2|b)?align[wl]?|globa?l|local|hidden|protected|internal"
    r"|extern|type|size|ident|l?comm|no_dead_strip|symver|cg_profile|line|macro|purgem|exitm|(?:no)?altmacro|rept?|irpc?"
    r"|include|print|warning|err(?:or)?)$)"
)
_PADDING = (".fill", ".zero", ".space", ".skip", "...")
_SECTIONS = (".text", ".section", ".data", ".rodata", ".bss", ".pushsection", ".previous", ".popsection")
_BLOCKS = {
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
    ".macro": ".endm",
    ".amdhsa_kernel": ".end_amdhsa_kernel",
}
Line = tuple[int, str]


class _Reader:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.known: dict[str, Instruction] = {}  # lines that hold an instruction and nothing else of note
        self.decoded: dict[tuple[str, str], Instruction] = {}
        self.in_text = True
        self.pushed_at = 0  # the number of instructions when the section last changed
        self.skip_until = ""
        self.files: dict[str, str] = {}
        self.source = ""

    def is_padding(self, name: str, operands: str) -> bool:
        """Compilers pad after a function's end, and with s_nop or s_code_end after one that has no end."""
        after_the_end = any(each.control in ("end", "jump", "branch") for each in self.listing.instructions[-1:])
        return name in _PADDING and (after_the_end or operands.endswith((f"4, {0xBF800000}", f"4, {0xBF9F0000}")))

    def directive(self, line: int, found: Statement) -> None:
        name, operands = found.mnemonic, found.operands
        if name in Symbols.DIRECTIVES:
            self.listing.decoder.define(operands)
            self.known.clear()
            self.decoded.clear()
        elif name in _SECTIONS:
            if name == ".popsection" and self.pushed_at < len(self.listing.instructions):
                self.listing.cannot_follow(line, "code in a pushed section, which does not run where it is written")
            self.pushed_at = len(self.listing.instructions)
            self.in_text = name in (".text", ".previous", ".popsection") or bool(
                re.match(r'"?\.text|[^,]*, *"a?x', operands)
            )
        elif name == ".loc":
            file, number = (*operands.split(), "", "")[:2]
            self.source = f"{self.files.get(file, 'line')}:{number}" if number != "0" else ""
        elif name == ".file":
            self.files[operands.partition(" ")[0]] = (re.findall(r'"([^"]*)"', operands) or ["line"])[-1]
        elif name == ".amdhsa_kernel" or (name == ".type" and "function" in operands):
            self.listing.functions.add(operands.partition(",")[0].strip())
        elif self.in_text and not (_EMITS_NO_CODE.match(name) or self.is_padding(name, operands)):
            self.listing.cannot_follow(line, f"`{name[:40]} {operands[:40]}` was not decoded as an instruction")
        self.skip_until = _BLOCKS.get(name, "")

    def read_line(self, line: int, text: str) -> Instruction | None:
        listing, found = self.listing, statement(text)
        if self.skip_until:
            self.skip_until = "" if found.mnemonic.startswith(self.skip_until) else self.skip_until
            return None
        if not found.mnemonic and _C_CONDITION.match(text):
            listing.cannot_follow(line, "a line for the C preprocessor; pass what the preprocessor makes of this file")
        is_title = not listing.instructions and "_" not in found.mnemonic and found.mnemonic[:1] != "."
        if found.operands and (is_title or _BANNER.search(text)) and not re.search(r"\b[sv]_\w+ ", text):
            return None
        listing.labels += [(label, len(listing.instructions)) for label in found.labels if self.in_text]
        if found.mnemonic[:1] == ".":
            self.directive(line, found)
        elif not found.mnemonic and found.operands:
            listing.cannot_follow(line, f"`{found.operands[:40]}` is not assembly")
        elif found.mnemonic and not (is_title and not found.operands):
            key = found.mnemonic, found.operands
            if not (made := self.decoded.get(key)):
                made = self.decoded[key] = listing.decoder.decode(*key)
            if found.address is not None:
                listing.addresses[len(listing.instructions)] = found.address
            elif not found.labels:
                self.known[text] = made
            return made
        return None


def read_assembly(listing: Listing, lines: Iterable[Line]) -> None:
    reader = _Reader(listing)
    known, add, add_line = reader.known.get, listing.instructions.append, listing.lines.append
    for line, text in lines:
        if text and (made := (not reader.skip_until and known(text)) or reader.read_line(line, text)):
            add(made)
            add_line(line)
            if reader.source:
                listing.sources[line] = reader.source
