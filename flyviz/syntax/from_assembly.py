"""Finds the encodings in assembly, in listings, and in the strings of inline assembly."""

import re
from collections.abc import Iterator
from functools import partial

from flyviz.encodings import opcodes
from flyviz.encodings.buffer import FLAGS
from flyviz.encodings.catalogue import ENCODINGS
from flyviz.findings import Finding
from flyviz.syntax.assembly import Symbols, code_lines, statement
from flyviz.syntax.dumps import instruction_word
from flyviz.syntax.mentions import Mention, Reading, numeric
from flyviz.syntax.operands import in_instruction
from flyviz.targets import GFX125, Target

# A cheap test that spares most lines the parser.
_OF_INTEREST = re.compile(
    r"s_(?:wait|delay|clause|sleep|nop|set|getreg|sendmsg|round|denorm|version|monitor|barrier_)|buffer_|swizzle|cnt"
    r"|[gsd]lc|scc|sc[01]|\bn[tv]\b|th:|scope:|row_|wave_|quad_|dpp8|hwreg|sendmsg|depctr|instid|encoding:|\.(?:set|equ|long)|=",
    re.I,
)
_SCALAR_WRITE = re.compile(r"\s*(?:s_|v_read)(\w+)\s+s\[?(\d+)(?::(\d+))?\]?\s*,\s*(\w+)?")
_RESOURCE = re.compile(r"s\[\d+:(\d+)\]")
_ENCODING_ONLY = re.compile(r"encoding: \[((?:0x\w\w,?){4})\]")
_ESCAPE = re.compile(r"\\(?:n|0A)|\\(?:t|09|\n)|\"")


def _checked_against(word: int, mention: Mention, gpu: Target) -> Reading:
    """A listing shows the instruction's bits too, and they give away one made for another GPU."""
    found = mention.read()
    if opcodes.encoding_of(word, gpu) == mention.encoding or not found.value or gpu.provisional:
        return found
    message = f"The listing's word {word:08X} is not this instruction on {gpu}: it was built for another generation."
    return found._replace(findings=(*found.value.findings, Finding("warning", "foreign-listing", message)))


def in_assembly(text: str, gpu: Target) -> Iterator[Mention]:
    """Each mention must be read before the next is asked for, since symbols change as the text goes on."""
    symbols = Symbols()
    word3s: dict[int, tuple[int, int, str]] = {}  # SGPR -> where its constant stands, until a buffer access uses it
    follows_descriptors = gpu.generation in FLAGS.on & ~GFX125 and "buffer_" in text
    offset = 0
    for line in code_lines(text):
        start, offset = offset, offset + len(line) + 1
        if follows_descriptors and (write := _SCALAR_WRITE.match(line)):
            for number in range(int(write[2][:3]), int((write[3] or write[2])[:3]) + 1):
                word3s.pop(number, None)
            if write[1] == "mov_b32" and (write[4] or "").startswith("0x"):
                word3s[int(write[2][:3])] = start + write.start(4), start + write.end(4), write[4]
        if not _OF_INTEREST.search(line):
            continue
        _, mnemonic, operands, column, end, _, word = statement(line)
        if mnemonic in Symbols.DIRECTIVES:
            symbols.define(operands)
            continue
        if not mnemonic and (raw := _ENCODING_ONLY.search(line)):
            word = int("".join(reversed(raw[1].replace("0x", "").split(","))), 16) if raw[1].count(",") == 3 else 0
            kind = opcodes.encoding_of(word, gpu) or ""
            yield Mention(start + raw.start(), start + raw.end(), kind, partial(instruction_word, word, gpu))
        is_word = mnemonic == ".long" and re.fullmatch(r"0x[0-9a-fA-F]{8}", operands)
        if is_word and (kind := opcodes.encoding_of(int(operands, 16), gpu) or ""):
            yield Mention(start + column, start + end, kind, partial(instruction_word, int(operands, 16), gpu))
        if not mnemonic or mnemonic[0] == ".":
            continue
        if mnemonic.startswith("buffer_") and (used := _RESOURCE.search(operands)) and int(used[1][:3]) in word3s:
            first, last, constant = word3s.pop(int(used[1][:3]))
            yield Mention(first, last, FLAGS.name, partial(numeric, FLAGS.name, constant, "asm", gpu))
        for mention in in_instruction(line[column:end], mnemonic, operands, symbols, gpu):
            if word is not None and mention.encoding.startswith("s_wait") and mention.encoding in ENCODINGS:
                mention = mention._replace(read=partial(_checked_against, word, mention, gpu))
            yield mention.moved(start + column)


def in_inline_assembly(text: str, start: int, end: int, gpu: Target) -> Iterator[Mention]:
    """Reads the string literals in text[start:end]. Escapes become blanks of their own length, so places hold."""

    def unescaped(match: re.Match[str]) -> str:
        return ("\n" if match[0] in ("\\n", "\\0A") else " ").ljust(len(match[0]))

    for mention in in_assembly(_ESCAPE.sub(unescaped, text[start:end]), gpu):
        yield mention.moved(start)
