"""The one assembly parser: compiler output, hand-written kernels and objdump, llvm-mc or gdb listings."""

import re
from functools import cache
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.syntax.constants import Definition, NotConstant, evaluate
from flyviz.syntax.text import blank
from flyviz.targets import Target, target


class Statement(NamedTuple):
    """One line. A directive is a statement whose mnemonic starts with a dot; `name = 1` is given as `.set`."""

    labels: tuple[str, ...] = ()
    mnemonic: str = ""
    operands: str = ""
    column: int = 0  # of the mnemonic, from 0
    end: int = 0
    address: int | None = None
    word: int | None = None  # the instruction's first 32 bits, where a listing shows them


class Register(NamedTuple):
    bank: str  # 'v', 'a' or 's'
    first: int
    last: int
    half: str = ""  # 'l' or 'h' for 16 bits of a VGPR


EMPTY = Statement()
_BLOCK_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_OPEN_COMMENT_OR_STRING = re.compile(r'//|;|^[^"]*(?:"[^"]*"[^"]*)*"[^"]*$')
_METADATA = re.compile(r"\.amdgpu_(?:pal_)?metadata\b.*?(?:\.end_amdgpu_(?:pal_)?metadata|\Z)", re.S)
_LINE = re.compile(
    r"""[ \t]*(?:(?:=>\s*)?0x(?P<gdb>[0-9a-f]+)(?:\s*<[^>]*>)?:\s* | [0-9a-f]{8,16}\s+<(?P<symbol>.+)>:
    | [0-9a-f]+:(?:\s+[0-9a-f]{2}){4,}\s+)?
    (?P<labels>(?:(?!(?:th|scope|offset|row_\w+|wave_\w+|quad_perm|dpp8):\S)[\w.$]++:\s*)*)
    (?P<mnemonic>[\w.$]*)[ \t]*(?P<operands>[^;#/]*(?:/(?!/)[^;#/]*)*)(?P<comment>.*)""",
    re.X,
)
_LISTED = re.compile(r"//\s*([0-9A-Fa-f]{6,16}):\s*([0-9A-Fa-f]{8})|encoding: \[0x(..),0x(..),0x(..),0x(..)")
_NAMED_TARGET = re.compile(r"amdg(?:cn|pu[\da-f.]*)-\w*-\w*-\w*-(gfx[\w-]+)")  # newer LLVMs write amdgpu9.42
_REGISTER = re.compile(
    r"(?<![\w.$])(?:(v|s|a|acc|ttmp)(?:(\d{1,4})(?![\w$])|\[([^\]]*)\])(?:\.([lh]))?|(vcc|m0)(_lo|_hi)?\b)", re.I
)
_SPECIAL = {"vcc": (106, 107), "vcc_lo": (106, 106), "vcc_hi": (107, 107), "m0": (124, 124)}
_FIRST_TTMP = 108
_BANK_SIZES = {"v": 1024, "a": 256, "s": 128}


def code_lines(text: str) -> list[str]:
    """The lines of `text`, with block comments and YAML metadata blanked."""
    parts: list[str] = []
    done = at = 0
    while (start := text.find("/*", at)) >= 0:
        if _OPEN_COMMENT_OR_STRING.search(text[max(text.rfind("\n", done, start) + 1, done) : start + 1]):
            at = text.find("\n", start) % (len(text) + 1)
        elif comment := _BLOCK_COMMENT.match(text, start):
            parts += text[done:start], blank(comment)
            done = at = comment.end()
    return _METADATA.sub(blank, "".join([*parts, text[done:]])).split("\n")


def statement(line: str) -> Statement:
    found = _LINE.match(line)
    assert found  # every part of the pattern may be empty
    gdb, symbol, labels, mnemonic, operands, comment = found.groups()
    if not (mnemonic or labels or symbol or operands):
        return EMPTY
    address, word = int(gdb, 16) if gdb else None, None
    if comment and (listed := _LISTED.search(comment)):
        address = int(listed[1], 16) if listed[1] else address
        word = (
            int(listed[2], 16) if listed[2] else int.from_bytes(bytes.fromhex("".join(listed.groups()[2:])), "little")
        )
    operands = operands.rstrip()
    end = found.start("operands") + len(operands) if operands else found.end("mnemonic")
    if operands[:1] == "=":
        mnemonic, operands = ".set", f"{mnemonic},{operands[1:]}"
    names = (symbol,) if symbol else tuple(labels.replace(":", " ").split())
    return Statement(names, mnemonic.lower(), operands, found.start("mnemonic"), end, address, word)


def declared_target(text: str) -> Target | None:
    """The target that the text names in its own `.amdgcn_target` line or metadata."""
    found = _NAMED_TARGET.search(text)
    return target(found[1]) if found else None


class Symbols:
    """The values that `.set`, `.equ` and `=` have given so far."""

    DIRECTIVES = (".set", ".equ", ".equiv")

    def __init__(self) -> None:
        self._values: dict[str, Definition] = {}
        self.lookup = self._values.get

    def define(self, operands: str) -> None:
        name, _, expression = operands.partition(",")
        try:
            self._values[name.strip()] = Definition(f"({self.evaluate(expression)})")
        except NotConstant:
            self._values.pop(name.strip(), None)

    def evaluate(self, expression: str) -> int:
        return evaluate(expression.strip(), "asm", self.lookup)


def split_operands(operands: str) -> list[str]:
    """Splits at the commas outside brackets."""
    parts: list[str] = []
    depth = 0
    for piece in operands.split(","):
        if depth > 0:
            parts[-1] += f",{piece}"
        else:
            parts.append(piece.strip())
        depth += piece.count("[") + piece.count("(") - piece.count("]") - piece.count(")")
    return parts


def registers(operand: str, symbols: Symbols) -> list[Register]:
    """The registers that an operand names. Raises FlyvizError where an index cannot be worked out."""
    found = []
    for bank, number, span, half, special, part in _REGISTER.findall(operand):
        if special:
            first, last = _SPECIAL.get((special + part).lower(), _SPECIAL["m0"])
        else:
            low, _, high = (number or span).partition(":")
            first = int(low) if number else symbols.evaluate(low)
            last = symbols.evaluate(high) if high else first
        found.append(_register(bank.lower() or "s", first, last, half.lower()))
    return found


@cache
def _register(bank: str, first: int, last: int, half: str) -> Register:
    offset = _FIRST_TTMP if bank == "ttmp" else 0
    register = Register({"acc": "a", "ttmp": "s"}.get(bank, bank), first + offset, last + offset, half)
    if not 0 <= register.first <= register.last < _BANK_SIZES[register.bank]:
        raise FlyvizError(f"There are no registers {bank}[{first}:{last}].")
    return register
