"""An instruction of nearly every opcode and length, from LLVM's disassembly of each value of an opcode field."""

import random
import re
import struct
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from oracles import build_object, encodings, run

_LISTED = re.compile(r"^\t(\w[^/\n]*?) *// \w+:((?: [0-9A-F]{8})+)", re.M)
_LITERAL64, _LITERAL, _SDWA, _WHOLE_WORDS = 0xFE, 0xFF, 0xF9, 0x0600_0000
# LLVM's disassembler crashes on a literal where none may stand: in barriers, WMMAs and gfx9's VOP3.
_BARRIERS, _MATRIX = range(0xBE80_4E00, 0xBE80_5800), range(0xCC33_0000, 0xCD00_0000)
_SOURCES = (0, 4, 0x80, 0xE9, 0xFA, _LITERAL64, _LITERAL, 0x100, 0x108)  # with those that call for more words
_SECOND_WORDS = (0, 0, 0x7C_0000, 0x7F_0000, 0x80_0000, 0xF800_0000, 0x0402_0100, 0x1C02_0100, 0x2_0100)
# A first word's bits from the top, where each ? takes both values; and how often each is tried.
_FIRST_WORDS = {
    "0??????": 30,
    "011111?????????": 8,
    "011111100000000????????": 12,
    "10???????": 12,
    "10111111????????": 3,
    "1011111010000000????????": 6,
    "110?????????????": 2,
    "11??????00?????????": 1,
    "11??????????????": 1,
}


class Encoded(NamedTuple):
    text: str
    words: tuple[int, ...]


def _first_words(pattern):
    words = [0]
    for bit in pattern.ljust(32, "0"):
        words = [word << 1 | int(value) for word in words for value in bit.replace("?", "01")]
    return words


def _with_operands(first, is_gfx9, chance):
    """Fields that an instruction does not use must mostly be 0, so few bits are set."""
    if first in _BARRIERS:
        return (first | 0x80,)
    if first >> 30 != 3:
        source = chance.choice((*_SOURCES, _SDWA))
        if first >> 31:
            return first | chance.choice([source & 0xFF, 0]), 0x1234, 0x100
        return first | source, _WHOLE_WORDS if source == _SDWA else 0x1234, 0x100
    takes_literals = not (is_gfx9 or first in _MATRIX)
    allowed = [source for source in _SOURCES if source != _LITERAL64 and (takes_literals or source != _LITERAL)]
    sources = sum(chance.choice(allowed) << 9 * place for place in range(chance.randint(1, 3)))
    second = chance.choice([sources, chance.choice(_SECOND_WORDS)])
    return first | chance.choice([0, 0, 0x7C, 0x100, 0x4000]), second, 0x100


@cache
def _candidates(is_gfx9):
    chance = random.Random(0)
    firsts = [word for pattern, tries in _FIRST_WORDS.items() for word in _first_words(pattern) * tries]
    words = [word for first in firsts for word in _with_operands(first, is_gfx9, chance)]
    return struct.pack(f"<{len(words)}I", *words)


def _disassembled(arch):
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "words")
        data.write_bytes(_candidates(arch.startswith("gfx9")))
        code = build_object(arch, f'.incbin "{data}"', Path(folder, "words.o"))
        done = run("llvm-objdump-22", "--disassemble", f"--mcpu={arch}", code)
    assert not done.returncode, done.stderr
    return _LISTED.findall(done.stdout)


def words_of(arch, lines):
    """None where llvm-mc refuses the line."""
    return [data and struct.unpack(f"<{len(data) // 4}I", data) for data in encodings(arch, lines)]


@cache
def every_instruction(arch):
    """Those that llvm-mc takes back, as it encodes them; a few of each mnemonic and length."""
    alike = {}
    for text, words in _disassembled(arch):
        alike.setdefault((text.split()[0], len(words)), {})[text] = None
    texts = [text for same in alike.values() for text in list(same)[:3]]
    return [Encoded(text, words) for text, words in zip(texts, words_of(arch, texts), strict=True) if words]
