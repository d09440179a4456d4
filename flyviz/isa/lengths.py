"""How many words an instruction takes, from its own bits, so that one which LLVM rejects can be stepped over.

Encodings are from AMD's ISA manuals, and for gfx1250 from what LLVM 22 assembles.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.generations import CDNA4, EVERY, GFX9, GFX10, GFX12, GFX13, GFX125, RDNA3, Generation

_LITERAL, _LITERAL64 = 255, 254
_EXTRA_WORD = (0xE9, 0xEA, 0xF9, 0xFA)  # DPP8, SDWA and DPP16
_NEW = RDNA3 | GFX12 | GFX13
_GFX12 = GFX12 | GFX13


class _Source(NamedTuple):
    """A field that may call for a literal or a further word."""

    word: int
    low: int
    width: int


_SRC0 = _Source(0, 0, 9)
_SSRC0, _SSRC1 = _Source(0, 0, 8), _Source(0, 8, 8)
_VOP3 = (_Source(1, 0, 9), _Source(1, 9, 9), _Source(1, 18, 9))


class _Encoding(NamedTuple):
    on: Generation
    pattern: str  # the first word's bits from the top; a dot is either
    words: int
    sources: tuple[_Source, ...] = ()


def _vop2(on: Generation, opcodes: Sequence[int], words: int) -> list[_Encoding]:
    return [_Encoding(on, f"0{opcode:06b}", words) for opcode in opcodes]


# The first row that matches wins.
_ENCODINGS = (
    _Encoding(EVERY, "101111111", 1),  # SOPP
    _Encoding(EVERY, "101111110", 1, (_SSRC0, _SSRC1)),  # SOPC
    _Encoding(_NEW, "101111101.......0100110", 1),  # s_sendmsg_rtn, whose source is a message
    _Encoding(EVERY, "101111101", 1, (_SSRC0,)),  # SOP1
    _Encoding(GFX9, "101110100", 2),  # s_setreg_imm32_b32
    _Encoding(GFX10, "101110101", 2),
    _Encoding(_NEW, "101110011", 2),
    _Encoding(EVERY, "1011", 1),  # SOPK
    _Encoding(_NEW, "101000101", 2),  # s_fmaak_f32
    _Encoding(_NEW, "101000110", 2),  # s_fmamk_f32
    _Encoding(EVERY, "10", 1, (_SSRC0, _SSRC1)),  # SOP2
    *_vop2(GFX9, (0x17, 0x18, 0x24, 0x25), 2),  # those that multiply or add a constant
    *_vop2(GFX10, (0x20, 0x21), 2),
    *_vop2(GFX10 | _NEW, (0x2C, 0x2D, 0x37, 0x38), 2),
    *_vop2(GFX125, (0x23, 0x24), 3),
    _Encoding(EVERY, "0", 1, (_SRC0,)),  # VOP1, VOP2 and VOPC
    _Encoding(CDNA4, "1101001110101100", 4),  # a scaled MFMA
    _Encoding(GFX9, "110101", 1),  # VINTRP
    _Encoding(GFX9, "11", 2),
    _Encoding(GFX10, "110010", 1),  # VINTRP
    _Encoding(GFX10, "111100.......................01.", 3),  # MIMG with more addresses
    _Encoding(GFX10, "111100.......................10.", 4),
    _Encoding(GFX10, "111100.......................11.", 5),
    _Encoding(RDNA3, "111100.........................1", 3),
    _Encoding(GFX125, "1100110000110101", 4),  # a scaled WMMA
    _Encoding(GFX125, "1100110000111010", 4),
    _Encoding(GFX125, "11001111", 3),  # VOPD3
    _Encoding(_NEW, "1100100001", 3),  # VOPD with a constant to multiply or add
    _Encoding(_NEW, "1100100010", 3),
    _Encoding(_NEW, "110010....00001", 3),
    _Encoding(_NEW, "110010....00010", 3),
    _Encoding(_NEW, "110010", 2, (_SRC0, _Source(1, 0, 9))),  # VOPD
    _Encoding(_NEW, "11001110", 1),  # LDSDIR
    _Encoding(_NEW, "11001101", 2),  # VINTERP
    _Encoding(GFX10 | _NEW, "110011", 2, _VOP3),  # VOP3P
    _Encoding(GFX10 | _NEW, "110101", 2, _VOP3),
    *(_Encoding(_GFX12, pattern, 3) for pattern in ("110001", "110100", "111001", "111011")),  # buffer, image and flat
    _Encoding(EVERY, "11", 2),
)


def _bits(pattern: str) -> int:
    return int(pattern.replace(".", "0").ljust(32, "0"), 2)


@cache
def _matchers(generation: Generation) -> list[tuple[int, int, _Encoding]]:
    """Each row that a generation has, after its mask and its bits."""
    return [
        (_bits(row.pattern.replace("0", "1")), _bits(row.pattern), row) for row in _ENCODINGS if generation in row.on
    ]


def _words_after(source: _Source, words: Sequence[int], generation: Generation, is_first: bool) -> int:
    value = words[source.word] >> source.low & (1 << source.width) - 1 if source.word < len(words) else 0
    if value == _LITERAL64 and generation is GFX125:
        return 2
    is_vector_extension = is_first and source.width == 9 and value in _EXTRA_WORD
    return 1 if value == _LITERAL or is_vector_extension else 0


@lru_cache(maxsize=1 << 14)
def length_in_words(words: tuple[int, ...], generation: Generation) -> int:
    """`words` are the instruction's first, and the next where there is one."""
    if generation not in GFX9 | GFX10 | _NEW:
        raise FlyvizError(f"How long {generation.name}'s instructions are is unknown.")
    row = next(row for mask, bits, row in _matchers(generation) if words[0] & mask == bits)
    more = (_words_after(source, words, generation, source is row.sources[0]) for source in row.sources)
    return row.words + max(more, default=0)
