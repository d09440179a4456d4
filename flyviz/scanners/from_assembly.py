"""Finds the encodings in assembly, in listings, and in the strings of inline assembly."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from flyviz.bits import set_bits
from flyviz.encodings import opcodes
from flyviz.encodings.buffer import FLAGS
from flyviz.encodings.catalogue import encoding
from flyviz.findings import Finding
from flyviz.isa.fields import in_instruction
from flyviz.isa.instruction import Instruction
from flyviz.isa.modifiers import MAY_BE_MODIFIED, in_modifiers
from flyviz.isa.opcodes import NotOnTarget
from flyviz.isa.operands import Immediate, Label
from flyviz.isa.parser import Parser
from flyviz.isa.registers import SCALARS, Register
from flyviz.isa.selectors import MAY_READ_M0, Selectors
from flyviz.isa.statements import Statement, Symbols, statement, without_comments
from flyviz.scanners.asm_symbols import Conditions, SymbolTable
from flyviz.syntax.constants import Lookup
from flyviz.syntax.dumps import instruction_word
from flyviz.syntax.mentions import Mention, Reading, word3
from flyviz.targets import Target

IMMEDIATE_CONSTRAINTS = ("n", "i", "I", "J")  # of inline assembly
# A cheap test that spares most lines the parser.
_OF_INTEREST = re.compile(
    r"s_(?:wait|delay|clause|sleep|nop|set|getreg|sendmsg|round|denorm|version|monitor|barrier_)|buffer_|swizzle|cnt"
    r"|[gsd]lc|scc|sc[01]|\bn[tv]\b|th:|scope:|row_|wave_|quad_|dpp8|hwreg|sendmsg|depctr|instid|encoding:"
    r"|\.(?:set|equ|long|if|else|endif|macro|endm|include)|="
)
_ABOUT_SYMBOLS = (*Symbols.DIRECTIVES, ".macro", ".endm", ".endmacro", ".include")
_MAY_WRITE_AN_SGPR = re.compile(r"\s*(?:s_|v_read)")
_ENCODING_ONLY = re.compile(r"encoding: \[((?:0x[0-9a-f]{2},){3}0x[0-9a-f]{2})\]", re.I)
_IR_ESCAPE = re.compile(r"\\(?:[0-9A-Fa-f]{2}|.)", re.S)


def _checked_against(word: int, mention: Mention, gpu: Target) -> Reading:
    """A listing shows the instruction's bits too, and they give away one made for another GPU."""
    reading = mention.read()
    if opcodes.encoding_of(word, gpu) == mention.encoding or not reading.value or gpu.provisional:
        return reading
    message = f"The listing's word {word:08X} is not this instruction on {gpu}: it was built for another generation."
    return reading._replace(findings=(*reading.value.findings, Finding("warning", "foreign-listing", message)))


def _in_statement(line: str, statement: Statement, symbols: Symbols, gpu: Target) -> Iterator[Mention]:
    _, mnemonic, operands, column, end, _, word = statement
    if not mnemonic and (raw := _ENCODING_ONLY.search(line)):
        column, end = raw.span()
        mnemonic, operands = ".long", "0x" + "".join(reversed(raw[1].lower().replace("0x", "").split(",")))
    if mnemonic == ".long" and re.fullmatch(r"0x[0-9a-fA-F]{8}", operands):
        kind = opcodes.encoding_of(int(operands, 16), gpu) or ""
        if kind or not statement.mnemonic:
            yield Mention(column, end, kind, partial(instruction_word, int(operands, 16), gpu))
    elif mnemonic[:1] not in ("", "."):
        for mention in in_instruction(line[column:end], mnemonic, operands, symbols, gpu):
            if word is not None and mention.encoding.startswith("s_wait"):
                mention = mention._replace(read=partial(_checked_against, word, mention, gpu))
            yield mention.moved(column)


class _Constant(NamedTuple):
    start: int
    end: int
    lookup: Lookup  # the symbols as they were there


class _Descriptors:
    """Where each SGPR's constant stands in the text, until a buffer access takes it as a descriptor's last word."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._constants: dict[int, _Constant] = {}

    def _parsed(self, statement: Statement) -> Instruction | None:
        try:
            return self._parser.parse(statement)
        except NotOnTarget:
            return None

    def write(self, statement: Statement, line_start: int, symbols: Symbols) -> None:
        if (instruction := self._parsed(statement)) is None:
            return
        for register in set_bits(instruction.defs & SCALARS):
            self._constants.pop(register, None)
        if instruction.mnemonic == "s_mov_b32" and not instruction.problem:
            destination, source, *_ = instruction.operands
            if isinstance(destination, Register) and isinstance(source, Immediate | Label):
                written = statement.operands.partition(",")[2].strip()
                end = line_start + statement.end
                meanings = {name: symbols.lookup(name) for name in re.findall(r"[\w.$]+", written)}
                self._constants[destination.first] = _Constant(end - len(written), end, meanings.get)

    def last_word(self, statement: Statement) -> tuple[_Constant, bool] | None:
        """Its constant, and whether the access is by offset alone."""
        if (access := self._parsed(statement)) is None:
            return None
        scalars = (operand for operand in access.operands if isinstance(operand, Register) and operand.bank == "s")
        descriptor = next(scalars, None)
        constant = self._constants.pop(descriptor.last, None) if descriptor else None
        return constant and (constant, access.modifier("idxen") is None)


def in_assembly(text: str, gpu: Target, known: Mapping[str, int] | None = None) -> Iterator[Mention]:
    """Each mention must be read before the next is asked for, since symbols change as the text goes on."""
    parser = Parser(gpu)
    code = without_comments(text)
    table, conditions = SymbolTable(code, parser.symbols, parser.define), Conditions()
    for name, number in (known or {}).items():
        parser.define(f"{name}, {number}")
    descriptors = _Descriptors(parser) if gpu.generation in FLAGS.on and "buffer_" in text else None
    selectors = Selectors(text, parser)
    has_m0 = gpu.generation in encoding("m0_barrier").on and "m0" in text
    offset = 0
    for written, line in zip(text.split("\n"), code.split("\n"), strict=True):
        start, offset = offset, offset + len(written) + 1
        if descriptors and conditions.holds is not False and _MAY_WRITE_AN_SGPR.match(line):
            descriptors.write(statement(line), start, table.visible)
        is_modified = MAY_BE_MODIFIED.search(line)
        may_read_m0 = has_m0 and MAY_READ_M0.search(line)
        if not (is_modified or may_read_m0) and not _OF_INTEREST.search(line.lower()):  # far quicker than re.I
            continue
        parsed, symbols = statement(line), table.visible
        if parsed.mnemonic.startswith((".if", ".else", ".endif")):
            conditions.follow(parsed.mnemonic, parsed.operands, symbols)
        elif parsed.mnemonic in _ABOUT_SYMBOLS and conditions.holds is not False:
            table.follow(parsed.mnemonic, parsed.operands, bool(conditions.holds))
        elif conditions.holds is not False:
            if descriptors and parsed.mnemonic.startswith("buffer_") and (used := descriptors.last_word(parsed)):
                constant, is_raw = used
                read = partial(word3, text[constant.start : constant.end], "asm", gpu, constant.lookup, is_raw)
                yield Mention(constant.start, constant.end, FLAGS.name, read, bool(conditions.holds))
            if is_modified or may_read_m0:
                for mention in selectors.read_by(parsed, start):
                    yield mention._replace(certain=bool(conditions.holds))
            if is_modified:
                for mention in in_modifiers(line, parsed, symbols, gpu):
                    yield mention.moved(start + parsed.column)._replace(certain=bool(conditions.holds))
            if may_read_m0 and parsed.operands == "m0":  # a register, and no immediate to read
                continue
            for mention in _in_statement(line, parsed, symbols, gpu):
                yield Mention(start + mention.start, start + mention.end, *mention[2:4], bool(conditions.holds))


def without_ir_escapes(literal: str) -> str:
    """Each escape becomes a line break or a blank, of its own length so that places hold."""

    def in_place(escape: re.Match[str]) -> str:
        return ("\n" if escape[0] in ("\\n", "\\0A", "\\0a") else " ").ljust(len(escape[0]))

    return _IR_ESCAPE.sub(in_place, literal)


def in_inline_assembly(
    text: str, start: int, end: int, gpu: Target, operands: Mapping[str, int] | None = None
) -> Iterator[Mention]:
    """Reads the IR's string in text[start:end], given the constant `operands` by the names that it uses."""
    for mention in in_assembly(without_ir_escapes(text[start:end]), gpu, operands):
        yield mention.moved(start)
