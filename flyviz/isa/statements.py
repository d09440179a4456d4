"""Lines of assembly, split into labels, a mnemonic and operands: compiler output, hand-written kernels and listings."""

import re
from itertools import takewhile
from typing import NamedTuple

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


EMPTY = Statement()
# Strings are matched only to be passed over. Each branch starts with a literal, which makes the search far quicker.
_COMMENT = re.compile(
    r"""//[^\n]*|;[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"
    |\.amdgpu_(?:pal_)?metadata\b.*?(?:\.end_amdgpu_(?:pal_)?metadata|\Z)
    |\#(?!\s*(?:if|endif|define|include)|alloc|write|execinstr)[^\n]*""",
    re.S | re.X,
)
_LINE = re.compile(
    r"""[ \t]*(?:(?:=>\s*)?0x(?P<gdb>[0-9a-f]+)(?:\s*<[^>]*>)?:\s* | [0-9a-f]{8,16}\s+<(?P<symbol>.+)>:
    | [0-9a-f]+:(?:\s+[0-9a-f]{2}){4,}\s+)?
    (?P<labels>(?:(?!(?:th|scope|offset|row_\w+|wave_\w+|quad_perm|dpp8):\S)(?:[\w.$]++|"[^"]*")[ \t]*:(?!:)\s*)*)
    (?P<mnemonic>[\w.$]*)[ \t]*(?P<operands>[^;#/]*+(?:(?:/(?!/)|\#(?=alloc|write|execinstr))[^;#/]*+)*+)
    (?P<comment>.*)""",
    re.X,
)
_LISTED = re.compile(r"//\s*([0-9A-Fa-f]{6,16}):\s*([0-9A-Fa-f]{8})|; encoding: \[0x(..),0x(..),0x(..),0x(..)")
_SUM = re.compile(r"(?:[A-Za-z_]\w*|\d{1,4})(?:\+(?:[A-Za-z_]\w*|\d{1,4}))*")
_TRIPLE = re.compile(r"amdg(?:cn|pu[\da-f.]*)-\w*-\w*-\w*-(gfx[\w-]+)")  # newer LLVMs write amdgpu9.42
_TARGET_KEY = re.compile(r"""[ \t]*(?:\.amdgcn_target|\.amd_amdgpu_isa|amdhsa\.target:)\s*["']?""", re.I)


def _without_comment(match: re.Match[str]) -> str:
    """A comment stays where a disassembler has put the address or the encoding in it."""
    text = match[0]
    if text.startswith(("//", ";", "#")):
        return text if ":" in text and _LISTED.match(text) else ""
    return text if text[0] == '"' else blank(match)


def without_comments(text: str) -> str:
    """Comments and YAML metadata go, and all else keeps its line and column."""
    return _COMMENT.sub(_without_comment, text)


def statement(line: str) -> Statement:
    match = _LINE.match(line)
    assert match  # every part of the pattern may be empty
    gdb, symbol, labels, mnemonic, operands, comment = match.groups()
    if not (mnemonic or labels or symbol or operands):
        return EMPTY
    address, word = int(gdb, 16) if gdb else None, None
    if comment and (listed := _LISTED.search(comment)):
        listed_address, listed_word, *encoding = listed.groups()
        if listed_word:
            address, word = int(listed_address, 16), int(listed_word, 16)
        else:
            word = int.from_bytes(bytes.fromhex("".join(encoding)), "little")
    operands = operands.rstrip()
    end = match.start("operands") + len(operands) if operands else match.end("mnemonic")
    if operands[:1] == "=":
        mnemonic, operands = ".set", f"{mnemonic},{operands[1:]}"
    names = (symbol,) if symbol else tuple(labels.replace(":", " ").replace('"', "").split())
    return Statement(names, mnemonic.lower(), operands, match.start("mnemonic"), end, address, word)


def _is_in_a_block_comment(text: str, at: int) -> bool:
    comments = takewhile(lambda match: match.start() < at, _COMMENT.finditer(text))
    return any(at < comment.end() and comment[0].startswith("/*") for comment in comments)


def declared_target(text: str) -> Target | None:
    """The target that the text names in its own `.amdgcn_target` line or metadata. A comment names none."""
    for match in _TRIPLE.finditer(text):
        start = text.rfind("\n", 0, match.start()) + 1
        if _TARGET_KEY.fullmatch(text, start, match.start()) and not _is_in_a_block_comment(text, start):
            return target(match[1])
    return None


class Symbols:
    """The values that `.set`, `.equ` and `=` have given so far."""

    DIRECTIVES = (".set", ".equ", ".equiv")

    def __init__(self) -> None:
        self._values: dict[str, Definition] = {}
        self._terms: dict[str, int] = {}
        self.lookup = self._values.get
        self.named: set[str] = set()  # with a known value or not

    def define(self, operands: str) -> None:
        name, _, expression = operands.partition(",")
        self.named.add(name.strip())
        try:
            self._values[name.strip()] = Definition(f"({self.evaluate(expression.strip())})")
        except NotConstant:
            self._values.pop(name.strip(), None)
        self._terms.pop(name.strip(), None)

    def evaluate(self, expression: str) -> int:
        if _SUM.fullmatch(expression):  # as nearly every register of a generated kernel is, with few distinct terms
            return sum(map(self._term, expression.split("+")))
        return evaluate(expression.strip(), "asm", self.lookup)

    def _term(self, term: str) -> int:
        if term not in self._terms:
            self._terms[term] = evaluate(term, "asm", self.lookup)
        return self._terms[term]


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
