"""Assembly and disassembly, line by line, as the assembler would lay it out."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from flyviz.findings import Finding
from flyviz.isa.instruction import Instruction
from flyviz.isa.listing import Listing, not_followed
from flyviz.isa.opcodes import NotOnTarget, is_mnemonic
from flyviz.isa.operands import Immediate, Label
from flyviz.isa.parser import Parser
from flyviz.isa.readers.layout import Layout
from flyviz.isa.statements import Statement, Symbols, statement
from flyviz.syntax.constants import NotConstant
from flyviz.targets import Target

_BANNER = re.compile(r"file format|Disassembly of|Dump of assembler|End of assembler")
_C_DIRECTIVE = re.compile(r"\s*#\s*(?:if(?:n?def)? +[\w!(]+\s*$|if +!?defined|endif)|\s*#(?:define|include) ")
_EMITS_NO_CODE = re.compile(
    r"\.(?:amd|hsa|cfi_|loc_|addrsig|weak|(?:globa?l|local|hidden|protected|internal|extern|type|size|ident|l?comm"
    r"|no_dead_strip|symver|cg_profile|line|print|warning|(?:no)?altmacro)$)"
)
_ALIGNMENTS = (".p2align", ".p2alignl", ".p2alignw", ".align", ".balign", ".balignl", ".balignw")
_PADDING = (".fill", ".zero", ".space", ".skip", "...")
_HARMLESS_FILL = (f"4, {0xBF800000}", f"4, {0xBF9F0000}", "4, 0xbf800000", "4, 0xbf9f0000")  # s_nop, s_code_end
_SKIPPED_BLOCKS = {
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
    ".macro": ".endm",
    ".amdhsa_kernel": ".end_amdhsa_kernel",
    ".end": "the end of the text",
}
_WAVE64 = re.compile(r"\b(?:vcc|exec)\b")
_IS_WAVE32 = re.compile(r"\.amdhsa_wavefront_size32\s+([01])\b")


class Line(NamedTuple):
    """A reader that knows an instruction's true address or size says so here."""

    number: int
    text: str
    address: int | None = None
    size: int | None = None


def declared_wave_sizes(code: str) -> set[int]:
    return {32 if setting == "1" else 64 for setting in _IS_WAVE32.findall(code)}


def wave_size_of(code: str, gpu: Target) -> int:
    """Where no kernel declares it: code for waves of 32 names only the low halves of VCC and EXEC."""
    if declared := declared_wave_sizes(code):
        return max(gpu.wave_size, *declared)
    return 64 if gpu.wave_size == 64 or _WAVE64.search(code) else gpu.wave_size


def _lacks_its_underscore(text: str) -> bool:
    """As `sbarrier` and `s barrier` do."""
    written = re.match(r"\s*(s|v|ds)(.)(\w+)", text)
    if not written:
        return False
    unit, between, rest = written.groups()
    return is_mnemonic(f"{unit}_{between}{rest}") or is_mnemonic(f"{unit}_{rest}")


class _Reader:
    def __init__(self, gpu: Target, wave_size: int) -> None:
        self.parser = Parser(gpu, wave_size)
        self.layout = Layout()
        self.instructions: list[Instruction] = []
        self.lines: list[int] = []
        self.functions: set[str] = set()
        self.sources: dict[int, str] = {}
        self.problems: list[Finding] = []
        self.with_labels: list[int] = []  # the places of instructions that name a label
        self.words: dict[int, int] = {}
        self._known: dict[str, Instruction] = {}  # lines that hold an instruction and nothing else of note
        self._parsed: dict[tuple[str, str], Instruction] = {}
        self._skip_until = ""
        self._files: dict[str, str] = {}
        self._source = ""

    def read(self, lines: Iterable[Line]) -> None:
        known, instructions, numbers = self._known.get, self.instructions, self.lines
        for number, text, address, size in lines:
            instruction = known(text) if not self._skip_until else None
            if instruction is None and text:
                instruction = self._read_line(number, text)
            if instruction is None:
                continue
            if address is not None or size:
                self.layout.place(len(instructions), address, size)
            instructions.append(instruction)
            numbers.append(number)
            if self._source:
                self.sources[number] = self._source

    def _cannot_follow(self, number: int, cause: str) -> None:
        self.problems.append(not_followed(number, cause))

    def _read_line(self, number: int, text: str) -> Instruction | None:
        written = statement(text)
        if self._skip_until:
            if written.mnemonic.startswith(self._skip_until):
                self._skip_until = ""
            return None
        if self._is_prose(written, text):
            return None
        for label in written.labels:
            self.layout.label(label, len(self.instructions))
        if written.mnemonic.startswith("."):
            self._directive(number, written)
        elif written.mnemonic:
            return self._instruction(number, text, written)
        elif written.operands:
            self._cannot_follow(number, f"`{written.operands[:40]}` is not assembly")
        elif _C_DIRECTIVE.match(text):
            self._cannot_follow(number, "a line for the C preprocessor; pass what the preprocessor makes of this file")
        return None

    def _is_prose(self, written: Statement, text: str) -> bool:
        """A title above the code, or a disassembler's banner."""
        if "_" in written.mnemonic and is_mnemonic(written.mnemonic):
            return False
        if not self.instructions and written.mnemonic.isalnum() and not is_mnemonic(written.mnemonic):
            return not (re.search(r"\b[sv](?:_\w+ |\d+,)|\boff, off\b", text) or _lacks_its_underscore(text))
        return bool(written.operands and _BANNER.search(text))

    def _instruction(self, number: int, text: str, written: Statement) -> Instruction:
        key = written.mnemonic, written.operands
        if (instruction := self._parsed.get(key)) is None:
            try:
                instruction = self._parsed[key] = self.parser.parse(written)
            except NotOnTarget as refusal:
                raise refusal.on_line(number) from None
        if Label in map(type, instruction.operands):
            self.with_labels.append(len(self.instructions))
            if written.word is not None and written.address is not None:
                self.words[len(self.instructions)] = written.word
        elif not written.labels and written.address is None:
            self._known[text] = instruction
        if written.address is not None:
            self.layout.place(len(self.instructions), written.address, None)
        return instruction

    def _directive(self, number: int, written: Statement) -> None:
        name, operands = written.mnemonic, written.operands
        if name in Symbols.DIRECTIVES:
            self.parser.define(operands)
            self._known.clear()
            self._parsed.clear()
        elif name in Layout.SECTION_DIRECTIVES:
            self.layout.switch(name, operands, len(self.instructions))
        elif name in _ALIGNMENTS:
            self._align(number, name, operands)
        elif name == ".loc":
            file, line = (*operands.split(), "", "")[:2]
            self._source = f"{self._files.get(file, 'line')}:{line}" if line != "0" else ""
        elif name == ".file":
            self._files[operands.partition(" ")[0]] = (re.findall(r'"([^"]*)"', operands) or ["line"])[-1]
        elif name == ".amdhsa_kernel" or (name == ".type" and re.search("function|FUNC", operands)):
            self.functions.add(re.split(r"[\s,]", operands)[0].strip('"'))
        elif self.layout.in_code and name not in _SKIPPED_BLOCKS and not _EMITS_NO_CODE.match(name):
            self._data(number, name, operands)
        self._skip_until = _SKIPPED_BLOCKS.get(name, "")

    def _align(self, number: int, name: str, operands: str) -> None:
        try:
            amount = self.parser.symbols.evaluate(operands.partition(",")[0])
        except NotConstant as cause:
            self._cannot_follow(number, str(cause))
            return
        self.layout.align(len(self.instructions), 1 << min(max(amount, 0), 30) if name.startswith(".p2") else amount)

    def _data(self, number: int, name: str, operands: str) -> None:
        """Compilers pad after a function's end, and with s_nop or s_code_end after one that has no end."""
        is_after_the_end = bool(self.instructions) and self.instructions[-1].control in ("end", "jump", "branch")
        self.layout.skip(len(self.instructions))
        if not (name in _PADDING and (is_after_the_end or operands.lower().endswith(_HARMLESS_FILL))):
            self._cannot_follow(number, f"`{name[:40]} {operands[:40]}` was not decoded as an instruction")

    def undefined_names(self, listing: Listing) -> Iterable[Finding]:
        """A mistyped register or modifier is a symbol to the assembler. A branch's target is the Program's to find."""
        for place in self.with_labels:
            instruction = self.instructions[place]
            if instruction.control in ("branch", "conditional") or instruction.problem:
                continue
            names = (name for operand in instruction.operands if isinstance(operand, Label) for name in operand.names)
            for name in names:
                if name not in self.parser.symbols.named and listing.place_of_label(name, place) is None:
                    yield not_followed(self.lines[place], f"`{name[:40]}` is no register, modifier, symbol or label")


def read_lines(lines: Iterable[Line], gpu: Target, text: str, wave_size: int) -> Listing:
    reader = _Reader(gpu, wave_size)
    reader.read(lines)
    code, layout = reader.instructions, reader.layout
    addresses, are_true = layout.addresses(code)
    listing = Listing(
        gpu,
        text,
        wave_size,
        code,
        reader.lines,
        addresses,
        are_true,
        layout.labels(len(code)),
        frozenset(reader.functions),
        layout.continuations(len(code)),
        reader.sources,
        reader.words,
    )
    unread = (not_followed(line, item.problem) for line, item in zip(reader.lines, code, strict=True) if item.problem)
    return replace(listing, problems=(*reader.problems, *unread, *reader.undefined_names(listing)))


def counts_in_bytes(listing: Listing) -> bool:
    """Whether some branch or jump gives its distance as a number, which only true addresses can follow."""
    code = listing.instructions
    for place, instruction in enumerate(code):
        if instruction.control or instruction.opcode.trait:
            is_numeric = Immediate in map(type, instruction.operands[-1:])
            if is_numeric and instruction.control in ("branch", "conditional", "call", "jump"):
                return True
            if instruction.opcode.trait == "reads-pc":
                following = (operand for later in code[place : place + 5] for operand in later.operands)
                if Label not in map(type, following):
                    return True
    return False
