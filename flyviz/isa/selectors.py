"""A constant that reaches its instruction in a register: M0's, or on gfx9 a selector or a class mask."""

import re
from collections.abc import Iterator
from functools import partial

from flyviz.encodings.catalogue import read
from flyviz.findings import FlyvizError
from flyviz.isa.modifiers import constant_operand
from flyviz.isa.operands import Immediate
from flyviz.isa.parser import Parser
from flyviz.isa.registers import SPECIAL, Register, mask_of
from flyviz.isa.statements import Statement, split_operands, statement
from flyviz.syntax.constants import reading
from flyviz.syntax.mentions import Mention, Reading

_FARTHEST = 4000  # characters
_REGISTER = re.compile(r"[sv]\d{1,3}")
MAY_READ_M0 = re.compile(r"cluster_load|s_barrier_(?:init|signal|join)")
_MOVE = re.compile(r"s_movk_i32|[sv]_mov_b32(_e32)?")
# After these, a register may hold something else: a label, a directive, a macro, a call, or a change of which lanes or
# which VGPRs an instruction reaches.
_BOUNDARY = re.compile(
    r"^(?![ \t]*(?:(?:[sv]|ds|buffer|global|flat|scratch|cluster)_\w+(?:\s|$)|\.loc\b|\.Ltmp\d+:|$))"
    r"|exec|cmpx|vgpr_msb|setreg|movrel|gpr_idx|swappc|s_call"
)


def _constant_register(reader: Statement) -> tuple[str, str] | None:
    """The encoding that the instruction takes from a register, and that register's name."""
    if reader.mnemonic.startswith("cluster_load"):
        return "m0_cluster_load", "m0"
    if MAY_READ_M0.match(reader.mnemonic):
        return ("m0_barrier", "m0") if reader.operands == "m0" else None
    kind = constant_operand(reader.mnemonic)
    named = _REGISTER.fullmatch(split_operands(reader.operands)[-1]) if kind else None
    return (kind, named[0]) if kind and named else None


def _last_write(name: str, lines: list[str], parser: Parser) -> int | None:
    """Which line has put a constant in the register, in the straight code that ends with these lines."""
    register = SPECIAL.get(name) or Register("s" if name[0] == "s" else "v", int(name[1:]), int(name[1:]))
    may_name = re.compile(rf"\b(?:{name}\b|{register.bank}\s*\[)")
    for number in reversed(range(len(lines))):
        if _BOUNDARY.search(lines[number]):
            return None
        if may_name.search(lines[number]):
            instruction = parser.parse(statement(lines[number]))
            if instruction.problem:
                return None
            if instruction.clobbers & mask_of(register):
                source = instruction.operands[-1]
                is_whole = isinstance(source, Immediate) and isinstance(source.value, int) and not instruction.modifiers
                return number if is_whole and _MOVE.fullmatch(instruction.mnemonic) else None
    return None


class Selectors:
    """Gives each such constant once, where it is moved into its register."""

    def __init__(self, text: str, parser: Parser) -> None:
        self._text, self._parser = text, parser
        self._looked_up_to: dict[tuple[str, str], int] = {}

    def read_by(self, reader: Statement, line_start: int) -> Iterator[Mention]:
        taken = _constant_register(reader)
        if not taken or reader.labels:
            return
        kind, register = taken
        first = max(self._looked_up_to.get(taken, 0), line_start - _FARTHEST)
        self._looked_up_to[taken] = line_start
        if first and self._text[first - 1] != "\n":
            first = self._text.find("\n", first, line_start) + 1 or line_start
        lines = self._text[first:line_start].split("\n")
        try:
            number = _last_write(register, lines, self._parser)
        except FlyvizError:
            return
        if number is not None:
            move = statement(lines[number])
            constant = split_operands(move.operands)[-1]
            end = first + sum(len(line) + 1 for line in lines[:number]) + move.end
            yield Mention(end - len(constant), end, kind, partial(self._read, kind, move.mnemonic, constant))

    def _read(self, kind: str, move: str, constant: str) -> Reading:
        number = self._parser.symbols.evaluate(constant)
        if move == "s_movk_i32" and number >> 15 == 1:
            number -= 1 << 16
        return Reading(read(kind, number, self._parser.gpu), reading(constant, number % (1 << 32), "asm"))
