"""Instructions that a text gives as `.long` words, and those that a disassembler has rejected.

Each is cut out by its encoding's length and decoded alone, so the tail of a rejected one is never taken for another.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from flyviz.generations import GFX125, Generation
from flyviz.isa.lengths import length_in_words
from flyviz.isa.readers.assembler import run_assembler
from flyviz.isa.readers.layout import Layout
from flyviz.isa.readers.text import Line
from flyviz.isa.statements import EMPTY, Statement, statement
from flyviz.targets import Target

_NUMBER = r"(?:0[xX][0-9a-fA-F]{1,8}|0|-?[1-9][0-9]{0,9})"
_NUMBERS = re.compile(rf"{_NUMBER}(?: *, *{_NUMBER})*")
_REJECTED_OPERAND = re.compile("[Ii]nvalid")  # in capitals it is the name of a buffer format
_LISTED_WORDS = re.compile(r"//\s*([0-9A-Fa-f]{6,16}):((?: [0-9A-Fa-f]{8}\b)+)")
_VECTOR_ALU = re.compile(r"\s*v_.*\b(?:s\d+|ttmp\d+|vcc_lo|exec_lo)\b.*//")  # that may name a mask of lanes
_PAIR = re.compile(r"(?P<bank>s|ttmp)\[(?P<first>\d+):\d+\]")
# LLVM drops the rest of a bracket at a word that it rejects, so it shows a marker there only after a whole instruction.
_MARKER, _SEPARATOR = (0xBF80_7ABB,), (0xBF80_7ABC,)
_MARKER_TEXT, _SEPARATOR_TEXT = "s_nop 0x7abb", "s_nop 0x7abc"
Words = tuple[int, ...]


class _Respelling(NamedTuple):
    """AMD's own assembler fills a field that the instruction does not use otherwise than LLVM 22 insists on."""

    on: Generation
    opcode: int  # the top half of the first word
    word: int
    mask: int
    bits: int


_RESPELLINGS = (
    _Respelling(GFX125, 0xCC35, 1, 0x07FC_0000, 0x0400_0000),  # a scaled WMMA's third scale
    _Respelling(GFX125, 0xCC3A, 1, 0x07FC_0000, 0x0400_0000),
    _Respelling(GFX125, 0xCC88, 0, 0x4000, 0x4000),  # op_sel_hi of v_wmma_f32_32x16x128_f4
    _Respelling(GFX125, 0xD031, 1, 0xFF00_0000, 0x7C00_0000),  # a tensor copy's fifth address, dmask and dim
    _Respelling(GFX125, 0xD031, 0, 0x0040_0001, 0x0040_0001),
)


class _Word(NamedTuple):
    value: int
    place: int  # of its line
    address: int | None


def _respelled(words: Words, generation: Generation) -> Words:
    if len(words) == 4:  # a scale, and the instruction that it is for
        return _respelled(words[:2], generation) + _respelled(words[2:], generation)
    mended = list(words)
    for row in _RESPELLINGS:
        if words[0] >> 16 == row.opcode and generation in row.on and row.word < len(words):
            mended[row.word] = mended[row.word] & ~row.mask | row.bits
    return tuple(mended)


def decode(instructions: Sequence[Words], gpu: Target, wave_size: int) -> dict[Words, str]:
    """The text of each that LLVM takes, whole, for one sound instruction. Raises MissingTool."""

    def as_bytes(words: Words) -> str:
        return f"[{' '.join(hex(byte) for word in words for byte in word.to_bytes(4, 'little'))}]\n"

    distinct = [words for words in dict.fromkeys(instructions) if words != _SEPARATOR]
    text = "".join(as_bytes(_respelled(words, gpu.generation) + _MARKER) + as_bytes(_SEPARATOR) for words in distinct)
    options = ["--disassemble", *(["-mattr=+wavefrontsize64"] if wave_size != gpu.wave_size else [])]
    printed, _ = run_assembler(gpu, "Decoding .long words", text, *options)
    decoded: dict[Words, str] = {_SEPARATOR: _SEPARATOR_TEXT}
    for words, output in zip(distinct, printed.split(_SEPARATOR_TEXT), strict=False):
        lines = [line.strip() for line in output.split("\n") if line.strip() not in ("", ".text")]
        is_one_instruction = lines[1:] == [_MARKER_TEXT]
        if is_one_instruction and not _REJECTED_OPERAND.search(lines[0]):
            decoded[words] = lines[0]
    return decoded


def _cut(words: Sequence[_Word], generation: Generation) -> Iterator[Sequence[_Word]]:
    start = 0
    while start < len(words):
        length = length_in_words(tuple(word.value for word in words[start : start + 2]), generation)
        yield words[start : start + length]
        start += length


def _is_rejected(parsed: Statement) -> bool:
    """A disassembler prints a word that it cannot decode as `.long`, and again beside its address."""
    return (
        parsed.address is not None
        and parsed.mnemonic == ".long"
        and parsed.operands.lower() == f"{parsed.word or 0:#010x}"
    )


def _written_runs(lines: Sequence[Line]) -> Iterator[list[_Word]]:
    """Each unbroken run of `.long` words in the code."""
    layout, run = Layout(), list[_Word]()
    for place, line in enumerate(lines):
        parsed = statement(line.text) if run or "." in line.text else EMPTY
        if parsed.mnemonic in Layout.SECTION_DIRECTIVES:
            layout.switch(parsed.mnemonic, parsed.operands, 0)
        is_written = parsed.mnemonic == ".long" and not _is_rejected(parsed)
        if is_written and layout.in_code and _NUMBERS.fullmatch(parsed.operands):
            run += [_Word(int(number, 0) & 0xFFFF_FFFF, place, None) for number in parsed.operands.split(",")]
        elif parsed.mnemonic and run:
            yield run
            run = []
    yield run


def _listed_words(lines: Sequence[Line], place: int) -> list[_Word]:
    listed = _LISTED_WORDS.search(lines[place].text) if place < len(lines) else None
    if not listed:
        return []
    address, words = listed.groups()
    return [_Word(int(word, 16), place, int(address, 16) + 4 * n) for n, word in enumerate(words.split())]


def _rejected_runs(lines: Sequence[Line], generation: Generation) -> Iterator[list[_Word]]:
    """From each word that a disassembler rejected, up to where it is in step with the instructions again."""
    place = 0
    while place < len(lines):
        text = lines[place].text
        run = _listed_words(lines, place) if ".long" in text and _is_rejected(statement(text)) else []
        place += 1
        start = 0
        while start < len(run):
            ahead = [*run[start : start + 2], *_listed_words(lines, place)]
            start += length_in_words(tuple(word.value for word in ahead[:2]), generation)
            while len(run) < start and (more := _listed_words(lines, place)):
                run += more
                place += 1
        if run:
            yield run


def with_words_decoded(lines: list[Line], gpu: Target, wave_size: int) -> list[Line]:
    """Puts each instruction on the line where its first word is. One that stays unknown becomes a single `.long`."""
    runs = [*_written_runs(lines), *_rejected_runs(lines, gpu.generation)]
    pieces = [piece for run in runs for piece in _cut(run, gpu.generation)]
    if not pieces:
        return lines
    values = [tuple(word.value for word in piece) for piece in pieces]
    decoded = decode(values, gpu, wave_size)
    replaced: dict[int, list[Line]] = {}
    for place, _ in groupby(word.place for run in runs for word in run):
        labels = statement(lines[place].text).labels if ":" in lines[place].text else ()
        replaced[place] = [Line(lines[place].number, f"{label}:") for label in labels]
    for (first, *_), words in zip(pieces, values, strict=True):
        text = decoded.get(words) or f".long {', '.join(f'{word:#010x}' for word in words)}"
        replaced[first.place].append(Line(lines[first.place].number, text, first.address, 4 * len(words)))
    return [new for place, line in enumerate(lines) for new in replaced.get(place, [line])]


def _low_half(operand: str) -> str:
    pair = _PAIR.fullmatch(operand)
    return pair["bank"] + pair["first"] if pair else f"{operand}_lo"


def _widened(listed: str, decoded: str) -> str:
    """Only its masks are taken from the decoded text, since the listing may have been edited."""
    wide = iter(re.findall(r"[^\s,]+", decoded))

    def widen(word: re.Match[str]) -> str:
        operand = next(wide, "")
        return operand if _low_half(operand) == word[0] else word[0]

    return re.sub(r"[^\s,/]+", widen, listed)


def with_masks_of_64_lanes(lines: list[Line], gpu: Target) -> list[Line]:
    """Unless it is told otherwise, a disassembler prints RDNA's masks for waves of 32: `s0` for `s[0:1]`."""
    places = (place for place, line in enumerate(lines) if _VECTOR_ALU.match(line.text))
    listed = {place: words for place in places if (words := tuple(word.value for word in _listed_words(lines, place)))}
    decoded = decode(list(listed.values()), gpu, 64) if listed else {}
    widened = list(lines)
    for place, words in listed.items():
        widened[place] = lines[place]._replace(text=_widened(lines[place].text, decoded.get(words, "")))
    return widened
