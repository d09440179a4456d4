"""Bare numbers: register dumps, lists of words and raw instruction words."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from flyviz.encodings import opcodes
from flyviz.encodings.catalogue import from_words, read
from flyviz.encodings.families import ENCODINGS
from flyviz.findings import Finding, FlyvizError
from flyviz.syntax.constants import NotConstant, evaluate, reading
from flyviz.syntax.mentions import Mention, Reading
from flyviz.targets import Target, describe

_DECORATION = re.compile(
    r"\b[sv]\d+\s*[:=]|\[ *\d+ *\.\. *\d+ *\] *=|[s$]\[[\d:]+\] *[:=]|\$\d+ =|<\d+ x i32>|\bi32\b|[{}<>\[\],;]"
)
_WORD = re.compile(r"-?(?:0x[0-9a-f]{1,8}|\d{1,10})u?|[0-9a-f]{8}", re.I)
_GDB_ROW = re.compile(r"^(s\d+) +(0x\w+) +-?\d+ *$", re.M)
_MLIR_VECTOR = re.compile(r"(?:(?:%[\w.]+ = )?arith\.constant )?dense<([^<>]*)> *: *vector<([1-9]\d?)xi32>")
_MAX_WORDS = 64


def _is_bare_hex(text: str, tokens: Sequence[str]) -> bool:
    """Dumps print hex as eight digits with no prefix. Eight digits that could be decimal are so in a list of code."""
    bare = [token for token in tokens if token[:2].lower() != "0x" and token != "0"]
    if "i32" in text or not bare or not all(re.fullmatch(r"[0-9a-f]{8}", token, re.I) for token in bare):
        return False
    if not all(re.fullmatch(r"[1-9]\d*", token) for token in bare):
        return True
    return len(bare) == len(tokens) and "," not in text


def _as_llvm_vector(vector: re.Match[str]) -> str:
    elements, count = vector[1], int(vector[2])
    if "[" not in elements:  # a splat
        elements = ", ".join([elements] * count)
    return f"<{count} x i32> {elements}"


def words_in(text: str) -> tuple[list[int], str] | None:
    """The 32-bit words of a dump or a list, and how they were read; None where the text is something else."""
    text = _MLIR_VECTOR.sub(_as_llvm_vector, _GDB_ROW.sub(r"\1: \2", text))
    tokens = _DECORATION.sub(" ", text).split()
    if not tokens or not all(_WORD.fullmatch(token) for token in tokens):
        return None
    labels = [int(number) for number in re.findall(r"\b[sv](\d{1,4})\s*[:=]", text)]
    if len(labels) == len(tokens) == len(set(labels)):
        tokens = [token for _, token in sorted(zip(labels, tokens, strict=True))]
    if _is_bare_hex(text, tokens):
        return [int(token.rstrip("uU"), 16) for token in tokens], "hexadecimal"
    try:
        words = [int(token.rstrip("uU"), 0) for token in tokens]
    except ValueError:
        return None
    radixes = {"hexadecimal" if "x" in token.lower() else "decimal" for token in tokens if len(token) > 1}
    return words, " and ".join(sorted(radixes)) or "decimal"


def number_in(text: str) -> tuple[int, str]:
    """A value as someone types it, and how it was read: a number, an expression, bare hex or a list of words."""
    text = text.strip()
    dump = words_in(text)
    if dump and len(dump[0]) > 1 and not re.search(r"<<|>>|\s-\d", text.replace("i32 -", "").replace(", -", "")):
        return from_words(dump[0]), f"{dump[1]} words, lowest first"
    if re.fullmatch(r"0\d+|(?!0b[01]+$)\d*[a-f][\da-f]*", text, re.I):
        return int(text, 16), "hexadecimal"
    if re.fullmatch(r"0x[\da-f_]+|0b[01_]+|[1-9][\d_]*", text, re.I):  # may be wider than C's 64 bits
        number = evaluate(text, "python")
    else:
        try:
            number = evaluate(re.sub(r"/\*.*?\*/", " ", text), "c")
        except NotConstant as error:
            raise FlyvizError(f"{error} Write a number such as 0xc07f, or a list of 32-bit words.") from None
    return number, reading(text, number, "c")


def instruction_word(word: int, gpu: Target, how: str = "hexadecimal") -> Reading:
    if name := opcodes.encoding_of(word, gpu):
        return Reading(read(name, word & 0xFFFF, gpu), f"an instruction word, {how}")
    elsewhere = "".join(f" On {describe(on)} it is {n}." for on, half, n in opcodes.OPCODES if half == word >> 16)
    what = "a branch" if opcodes.is_branch(word, gpu) else "no instruction whose operand flyviz decodes"
    return Reading(None, how, (Finding("note", "other-instruction", f"On {gpu}, {word:08X} is {what}.{elsewhere}"),))


def _descriptor_kind(words: Sequence[int], gpu: Target) -> str:
    if len(words) == 8:
        return "tdm_group1"
    has_tdm = gpu.generation in ENCODINGS["tdm_group0"].on
    return "tdm_group0" if has_tdm and words[3] >> 30 & 3 == 2 else "buffer_rsrc"


def _descriptor(kind: str, words: Sequence[int], how: str, gpu: Target) -> Reading:
    return Reading(read(kind, from_words(list(words)), gpu), f"{how} words, lowest first")


def in_words(text: str, gpu: Target, kind: str | None = None) -> Iterator[Mention]:
    """What a run of words is: instructions, or descriptors of four words or eight."""
    if not (dump := words_in(text)):
        return
    words, how = dump
    span = len(text) - len(text.lstrip()), len(text.rstrip())
    if len(words) == 4 and all(0 <= word < 256 for word in words) and text.lstrip()[0] == "[" and words[3] >> 4 == 0xB:
        yield _instruction(span, int.from_bytes(bytes(words), "little"), how, gpu)
    elif (
        not kind
        and not re.search(r"[{<:]", text)
        and any(word >> 24 == 0xBF or opcodes.encoding_of(word, gpu) for word in words)
    ):
        places = [token.span() for token in _WORD.finditer(text)]
        yield from (
            _instruction(place, word, how, gpu) for place, word in zip(places, words, strict=False) if word >> 28 == 0xB
        )
    elif len(words) in (4, 8):
        has_tdm = kind or "i32" in text or gpu.generation in ENCODINGS["tdm_group0"].on
        for part in [words] if has_tdm else filter(None, (words[:4], words[4:])):
            name = kind or _descriptor_kind(part, gpu)
            yield Mention(*span, name, partial(_descriptor, name, part, how, gpu))


def _instruction(span: tuple[int, int], word: int, how: str, gpu: Target) -> Mention:
    return Mention(*span, opcodes.encoding_of(word, gpu) or "", partial(instruction_word, word, gpu, how))


def in_dump(text: str, gpu: Target) -> Iterator[Mention]:
    """The whole text as one run of words where it is a descriptor's length; otherwise each line."""
    whole = words_in(text) if len(text) < 40 * _MAX_WORDS else None
    offset = 0
    for line in [text] if whole and len(whole[0]) in (4, 8) and text.count("{") < 2 else text.split("\n"):
        yield from (mention.moved(offset) for mention in in_words(line, gpu))
        offset += len(line) + 1
