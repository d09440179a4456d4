"""Finds the encodings in C, C++ and HIP."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, count

from flyviz.encodings.buffer import is_older_word3
from flyviz.encodings.catalogue import from_words, read
from flyviz.scanners.c_variables import Variables
from flyviz.scanners.calls import arguments, in_call, written
from flyviz.scanners.from_assembly import IMMEDIATE_CONSTRAINTS, in_inline_assembly
from flyviz.scanners.preprocessor import Preprocessor
from flyviz.syntax.constants import Definition, Lookup, NotConstant, evaluate
from flyviz.syntax.mentions import Mention, Reading, word3
from flyviz.syntax.text import blank
from flyviz.targets import Target

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING}|'\"')|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_CALL = re.compile(r"(?:__builtin_|llvm_)amdgcn_(\w+)\s*\(")
_PARAMETER = re.compile(r"[\w:]+\s+\w+")  # marks a declaration, not a call
_ASM = re.compile(
    r"\b_*asm_*(?:\s+_*(?:volatile|inline|goto)_*)*\s*\(\s*"
    rf'(?:R"(?P<mark>\w*)\((?P<raw>.{{0,4000}}?)\)(?P=mark)"|(?P<pieces>(?:{_STRING}|[\s\\]|\w+)++))',
    re.S,
)
_ASM_OPERAND = re.compile(r'[\s:,\\]*+(?P<name>\[\w+\])?\s*"(?P<constraint>[^"\n]*)"\s*\(')
_BETWEEN_LINES = re.compile(r'(?<=\\[nt]")[\s\\]*+\w+')  # a macro that adds whole lines of its own
_WORD3_NAME = re.compile(r"(?:RESOURCE|RSRC|SRD)\w{0,60}(?:3RD_DWORD|WORD_?3)", re.I)
_FOUR_WORDS = re.compile(r"\b(\w+) (\w+)(?:\[4\])? ?=? ?\{([^{}]{7,200})\}")
_DESCRIPTOR_NAME = re.compile(r"rsrc|srd|resource", re.I)


def _descriptor(words: list[str], lookup: Lookup, gpu: Target) -> Reading:
    """All four words where they are constant, and otherwise the last."""
    try:
        bits = from_words([evaluate(word.strip(), "c", lookup) for word in words])
    except NotConstant:
        return word3(words[3], "c", gpu, lookup, raw=True)
    return Reading(read("buffer_rsrc", bits, gpu), "words, lowest first, by the rules of C")


class _Source:
    def __init__(self, text: str, gpu: Target) -> None:
        self.text, self.gpu = _COMMENT.sub(lambda found: found[1] or blank(found), text), gpu
        self.macros = Preprocessor(self.text, gpu)

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self.macros.live(self.text), self.macros.macro)

    def lookup(self, at: int, name: str) -> Definition | None:
        is_name = name[0].isalpha() or name[0] == "_"
        return self._variables.lookup(at, name) if is_name and name not in self.macros.parameters(at) else None

    def calls(self) -> Iterator[Mention]:
        for call in _CALL.finditer(self.text):
            start = call.start()
            given, end = arguments(self.text, call.end())
            texts, before = [each.text for each in given], self.text[max(start - 200, 0) : start]
            if before.rpartition("\n")[2].count('"') % 2 == 0 and not any(map(_PARAMETER.fullmatch, texts)):
                for mention in in_call(
                    call[1], [written(t, "c", partial(self.lookup, start)) for t in texts], (start, end), self.gpu
                ):
                    yield mention._replace(certain="amdgcn_processor_is" not in before)

    def _immediates(self, at: int) -> dict[str, int]:
        """The constant operands that follow an asm statement's text."""
        found, numbers = {}, count()
        while operand := _ASM_OPERAND.match(self.text, at):
            number, (given, at) = next(numbers), arguments(self.text, operand.end())
            if operand["constraint"] in IMMEDIATE_CONSTRAINTS and len(given) == 1:
                with contextlib.suppress(NotConstant):
                    value = evaluate(given[0].text, "c", partial(self.lookup, at))
                    found[f"%{number}"] = found[f"%{operand['name'] or number}"] = value
        return found

    def assembly(self) -> Iterator[Mention]:
        for block in _ASM.finditer(self.text) if "asm" in self.text else ():
            part = "pieces" if block["raw"] is None else "raw"
            code = _BETWEEN_LINES.sub(blank, block[part])
            for mention in in_inline_assembly(code, 0, len(code), self.gpu, self._immediates(block.end())):
                yield mention.moved(block.start(part))

    def descriptors(self) -> Iterator[Mention]:
        for name, start, end in self.macros.definitions:
            if _WORD3_NAME.search(name):
                body = self.text[start:end].lstrip()
                flags = partial(word3, body, "c", self.gpu, partial(self.lookup, start), raw=True)
                yield Mention(end - len(body), end, "buffer_flags", flags)
        for brace in re.finditer(r"\{[^{}]{7,200}\}", self.text):
            listed = (
                _FOUR_WORDS.search(self.text[max(brace.start() - 80, 0) : brace.end()])
                if brace[0].count(",") == 3
                else None
            )
            if (
                listed
                and listed[1] not in ("float", "double")
                and (_DESCRIPTOR_NAME.search(listed[1] + listed[2]) or _is_descriptor(listed))
            ):
                lookup = partial(self.lookup, brace.start())
                yield Mention(
                    *brace.span(), "buffer_rsrc", partial(_descriptor, listed[3].split(","), lookup, self.gpu)
                )


def _is_descriptor(listed: re.Match[str]) -> bool:
    """A vector of four integers whose last is a word 3 of the usual kind."""
    last = re.fullmatch(r"\s*(0x[0-9a-f]{5,8})u?\s*", listed[3].split(",")[-1], re.I)
    return bool(last and re.search(r"int.*4|4[iu]32", listed[1]) and is_older_word3(int(last[1], 16)))


def in_c(text: str, gpu: Target) -> Iterator[Mention]:
    source = _Source(text, gpu)
    for mention in chain(source.calls(), source.assembly(), source.descriptors()):
        state = source.macros.state(mention.start)
        if state != "off":
            yield mention._replace(certain=mention.certain and state != "other-gpu?")
