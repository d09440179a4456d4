"""Finds the encodings in C, C++ and HIP."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, count
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings.buffer import is_older_word3
from flyviz.encodings.catalogue import from_words, read
from flyviz.findings import FlyvizError
from flyviz.scanners.asm_strings import ESCAPE, AsmString, Piece, unescaped
from flyviz.scanners.calls import arguments, in_call, written
from flyviz.scanners.cpp.lexing import masked
from flyviz.scanners.cpp.preprocessor import Preprocessor
from flyviz.scanners.cpp.values import Names
from flyviz.scanners.from_assembly import IMMEDIATE_CONSTRAINTS
from flyviz.syntax.constants import Lookup, NotConstant, evaluate
from flyviz.syntax.mentions import Mention, Reading, word3
from flyviz.targets import Target

_WORTH_READING = re.compile(
    r"amdgcn_|asm|(?i:rsrc|srd|resource|(?:samp|sampler|image|img|tex|texture)_?desc)|0[xX][0-9a-fA-F]{5,8}[uU]?\s*\}"
)
_CALL = re.compile(r"(?:__builtin_|llvm_)amdgcn_(\w+)\s*\(")
_PARAMETER = re.compile(r"[\w:]+\s+\w+")  # marks a declaration, not a call
ASM_STATEMENT = re.compile(r"\b_*asm_*(?:[\s\\]+_*(?:volatile|inline|goto)_*)*[\s\\]*\(")
_ASM_PIECE = re.compile(r'[\s\\]*+(?:(?P<literal>"~*+")|(?P<hole>#\s*(?:if|el|endif)[^\n]*|#?\s*\w+(?P<call>\s*\()?))')
_ASM_OPERAND = re.compile(r'[\s:,\\]*+(?P<name>\[\w+\])?\s*"(?P<constraint>[^"\n]*)"\s*\(')
_ESCAPE = re.compile(ESCAPE)
_GPU_TEST = re.compile(r"amdgcn_(?:processor_is|is_invocable)")
_GPU_TEST_REACH = 200  # characters
_WORD3_NAME = re.compile(r"(?:RESOURCE|RSRC|SRD)\w{0,60}(?:3RD_DWORD|WORD_?3)", re.I)
_WORDS = re.compile(r"\b(\w+) (\w+)(?:\[[48]\])? ?=? ?\{([^{}]{7,200})\}\Z")
_DESCRIPTOR_NAME = re.compile(r"rsrc|srd|resource", re.I)
_INTEGERS = re.compile(r"int|unsigned|[iu]32")  # in a type's name
# By their count of words, the other descriptors and the names that mark them.
_NAMED_DESCRIPTORS = {
    4: ("sampler", re.compile(r"samp(?:ler)?_?(?:rsrc|srd|resource|desc)", re.I)),
    8: ("image_rsrc", re.compile(r"(?:image|img|tex(?:ture)?)_?(?:rsrc|srd|resource|desc)", re.I)),
}


class BuiltinCall(NamedTuple):
    name: str  # without its prefix
    start: int
    end: int
    arguments: list[str]


def follows_a_gpu_test(code: str, at: int) -> bool:
    return bool(_GPU_TEST.search(code, max(at - _GPU_TEST_REACH, 0), at))


def _whole(kind: str, words: list[str], lookup: Lookup, gpu: Target) -> Reading:
    bits = from_words([evaluate(word.strip(), "c", lookup) for word in words])
    return Reading(read(kind, bits, gpu), "words, lowest first, by the rules of C")


def _buffer(words: list[str], lookup: Lookup, gpu: Target) -> Reading:
    """All four words where they are constant, and otherwise the last."""
    try:
        return _whole("buffer_rsrc", words, lookup, gpu)
    except NotConstant:
        return word3(words[3], "c", gpu, lookup, raw=True)


def _is_a_buffer(listed: re.Match[str]) -> bool:
    """By its name, or as a vector of four integers whose last is a word 3 of the usual kind."""
    if _DESCRIPTOR_NAME.search(listed[1] + listed[2]):
        return True
    last = re.fullmatch(r"\s*(0x[0-9a-f]{5,8})u?\s*", listed[3].split(",")[-1], re.I)
    return bool(last and re.search(r"int.*4|4[iu]32", listed[1]) and is_older_word3(int(last[1], 16)))


def _with_templates_whole(texts: list[str]) -> list[str]:
    """Joins `f<1` and `2>()`, which a comma had parted."""
    joined: list[str] = []
    for text in texts:
        if joined and len(re.findall(r"\w<(?![<=])", joined[-1])) > joined[-1].count(">"):
            joined[-1] += f", {text}"
        else:
            joined.append(text)
    return joined


class CFile:
    def __init__(self, source: str, gpu: Target, is_trusting: bool = False) -> None:
        self.text, self.code = masked(source)
        self.macros = Preprocessor(self.text, self.code, gpu, is_trusting)
        self._gpu, self._names = gpu, Names(self.code, self.macros)

    def _lookup(self, at: int) -> Lookup:
        return partial(self._names.lookup, at)

    def builtin_calls(self) -> Iterator[BuiltinCall]:
        for call in _CALL.finditer(self.code):
            given, end = arguments(self.code, call.end())
            texts = _with_templates_whole([argument.text.replace("\\\n", "  ").strip() for argument in given])
            if not any(map(_PARAMETER.fullmatch, texts)):
                yield BuiltinCall(call[1], call.start(), end, texts)

    def asm_strings(self) -> Iterator[AsmString]:
        done = 0
        for statement in ASM_STATEMENT.finditer(self.code) if "asm" in self.code else ():
            if statement.start() >= done:
                pieces, done = self._asm_pieces(statement.end())
                yield AsmString(pieces, self.text, self._immediates(done))

    def _asm_pieces(self, at: int) -> tuple[list[Piece], int]:
        """String literals, and the macros between them, whose text is not followed."""
        pieces: list[Piece] = []
        while part := _ASM_PIECE.match(self.code, at):
            at = part.end()
            if part["literal"]:
                if self.macros.state(at - 1) != "off":
                    pieces += self._literal(*part.span("literal"))
            else:
                at = arguments(self.code, at)[1] if part["call"] else at
                pieces.append(Piece(None, part.start("hole"), at))
        return pieces, at

    def _literal(self, start: int, end: int) -> Iterator[Piece]:
        text = self.text
        if text[start] == "R":
            first = text.index("(", start) + 1
            last = max(end - (first - start - 1), first)
            yield Piece(text[first:last], first, last, is_verbatim=True)
            return
        at = start + 1
        for escape in _ESCAPE.finditer(text, at, end - 1):
            yield Piece(text[at : escape.start()], at, escape.start(), is_verbatim=True)
            yield Piece(unescaped(escape[0]), *escape.span())
            at = escape.end()
        yield Piece(text[at : end - 1], at, end - 1, is_verbatim=True)

    def _immediates(self, at: int) -> dict[str, int]:
        """The constant operands that follow an asm statement's text."""
        values, numbers = {}, count()
        while operand := _ASM_OPERAND.match(self.text, at):
            number, (given, at) = next(numbers), arguments(self.code, operand.end())
            if operand["constraint"] in IMMEDIATE_CONSTRAINTS and len(given) == 1:
                with contextlib.suppress(NotConstant):
                    value = evaluate(given[0].text, "c", self._lookup(operand.end()))
                    values[f"%{number}"] = values[f"%{operand['name'] or number}"] = value
        return values

    def _in_calls(self) -> Iterator[Mention]:
        for name, start, end, texts in self.builtin_calls():
            operands = [written(text, "c", self._lookup(start)) for text in texts]
            for mention in in_call(name, operands, (start, end), self._gpu):
                yield mention._replace(certain=not follows_a_gpu_test(self.code, start))

    def _in_descriptors(self) -> Iterator[Mention]:
        for name, start, end in self.macros.definitions:
            if _WORD3_NAME.search(name):
                body = self.text[start:end].strip()
                start = self.text.index(body, start)
                flags = partial(word3, body, "c", self._gpu, self._lookup(start), raw=True)
                yield Mention(start, start + len(body), "buffer_flags", flags)
        for brace in re.finditer(r"\{[^{}]{7,200}\}", self.code):
            if brace[0].count(",") + 1 in _NAMED_DESCRIPTORS:
                yield from self._in_braces(brace)

    def _in_braces(self, brace: re.Match[str]) -> Iterator[Mention]:
        listed = _WORDS.search(self.code[max(brace.start() - 80, 0) : brace.end()])
        if not listed or listed[1] in ("float", "double"):
            return
        words, lookup = listed[3].split(","), self._lookup(brace.start())
        kind, name = _NAMED_DESCRIPTORS[len(words)]
        if name.search(listed[2]) and _INTEGERS.search(listed[1]):
            yield Mention(*brace.span(), kind, partial(_whole, kind, words, lookup, self._gpu))
        elif len(words) == 4 and _is_a_buffer(listed):
            yield Mention(*brace.span(), "buffer_rsrc", partial(_buffer, words, lookup, self._gpu))

    def mentions(self) -> Iterator[Mention]:
        in_assembly = (mention for string in self.asm_strings() for mention in string.mentions(self._gpu))
        for mention in chain(self._in_calls(), in_assembly, self._in_descriptors()):
            state = self.macros.state(mention.start)
            if state != "off":
                yield mention._replace(certain=mention.certain and state != "other-gpu?")

    def embedded_kernels(self) -> Iterator[tuple[int, str]]:
        """The raw strings that hold a kernel's source, as for hipRTC, and where each starts."""
        for string in re.finditer(r'"~*+"', self.code) if 'R"' in self.text else ():
            if self.text[string.start()] == "R" and self.macros.state(string.start()) != "off":
                (piece,) = self._literal(*string.span())
                if piece.text and re.search(r"__(?:global|device)__", piece.text):
                    yield piece.start, piece.text


class _Likely:
    """What a file's uses are if no flag or header overrides its definitions. That is said, and never relied on."""

    def __init__(self, source: str, gpu: Target, macros: Preprocessor) -> None:
        self._source, self._gpu, self._macros = source, gpu, macros

    @cached_property
    def _values(self) -> dict[tuple[int, int], Value | None]:
        values = {}
        for mention in CFile(self._source, self._gpu, is_trusting=True).mentions():
            with contextlib.suppress(FlyvizError):
                values[mention.start, mention.end] = mention.read().value
        return values

    def read(self, mention: Mention) -> Reading:
        try:
            return mention.read()
        except NotConstant as doubt:
            value = self._values.get((mention.start, mention.end)) if self._macros.has_doubted else None
            if value is None:
                raise
            guess = f"If the last definition above it holds, it is {value.hex}: {value.sentence}"
            raise NotConstant(f"{doubt} {guess}") from None


def _mentions(file: CFile, source: str, gpu: Target) -> Iterator[Mention]:
    likely = _Likely(source, gpu, file.macros)
    return (mention._replace(read=partial(likely.read, mention)) for mention in file.mentions())


def in_c(text: str, gpu: Target) -> Iterator[Mention]:
    if not _WORTH_READING.search(text):
        return
    file = CFile(text, gpu)
    yield from _mentions(file, text, gpu)
    for start, kernel in file.embedded_kernels():
        yield from (mention.moved(start) for mention in _mentions(CFile(kernel, gpu), kernel, gpu))
