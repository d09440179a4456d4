"""Finds the encodings in C, C++ and HIP."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial

from flyviz.encodings.catalogue import from_words, read
from flyviz.syntax.calls import arguments, in_call
from flyviz.syntax.constants import C_TYPES, Definition, Lookup, evaluate
from flyviz.syntax.from_assembly import in_inline_assembly
from flyviz.syntax.mentions import Mention, Reading, numeric
from flyviz.syntax.preprocessor import Preprocessor
from flyviz.syntax.text import blank
from flyviz.targets import Target

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING}|'\"')|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_CALL = re.compile(r"(?:__builtin_|llvm_)amdgcn_(\w+)\s*\(")
_PARAMETER = re.compile(r"[\w:]+\s+\w+")  # marks a declaration, not a call
_ASM = re.compile(rf"asm(?:__)?\s*(?:(?:__)?volatile(?:__)?\s*)?\(\s*((?:R\"\(.*?\)\"|{_STRING}[\s\\]*)+)", re.S)
_DECLARATION = re.compile(
    rf"[{{}}]|\b(?P<fixed>(?:constexpr|const)\s+(?:(?:static|inline|const)\s+)*)?(?:\w+::)?(?P<type>auto|{'|'.join(C_TYPES)})"
    r"(?:\s+int)?\s+(?P<name>\w+)\s*(?:=(?P<body>[^;{}]{1,400});|\{(?P<braced>[^;{}]{1,400})\};|(?=[,;)>=]))"
    r"|\benum\b[\w\s:]{0,100}\{(?P<members>[^{}]*)\}"
)
_WORD3_NAME = re.compile(r"(?:RESOURCE|RSRC|SRD)\w*(?:3RD_DWORD|WORD_?3)", re.I)
_WORDS = re.compile(r"(?:rsrc|srd|resource)\w*(?:\[4\])?\s*=?\s*\{([^{}]{7,200})\}", re.I)


class _Variables:
    """The constants that are in scope at a place. A parameter or a plain variable hides a constant of its name."""

    def __init__(self, text: str) -> None:
        self._history: dict[str, list[tuple[int, Definition | None]]] = {}
        scopes: list[list[tuple[str, Definition | None]]] = [[]]
        parameters: list[str] = []
        for found in _DECLARATION.finditer(text):
            at = found.end()
            if found[0] == "{":
                scopes.append([])
                for name in parameters:
                    self._bind(scopes[-1], name, at, None)
                parameters = []
            elif found[0] == "}":
                for name, outer in reversed(scopes.pop() if len(scopes) > 1 else []):
                    self._history[name].append((at, outer))
            elif found["members"] is not None:
                for name, body in re.findall(r"(\w+)\s*=([^,]+)", found["members"]):
                    self._bind(scopes[-1], name, at, Definition(f"({body})"))
            elif (body := found["body"] or found["braced"]) and found["fixed"]:
                cast = "" if found["type"] == "auto" else f"({found['type']})"
                self._bind(scopes[-1], found["name"], at, Definition(f"({cast}({body}))"))
            elif body or text[at : at + 1] == ";":
                self._bind(scopes[-1], found["name"], at, None)
            else:
                parameters.append(found["name"])

    def _bind(self, scope: list[tuple[str, Definition | None]], name: str, at: int, meaning: Definition | None) -> None:
        history = self._history.setdefault(name, [(0, None)])
        scope.append((name, history[-1][1]))
        history.append((at, meaning))

    def get(self, name: str, at: int) -> Definition | None:
        history = self._history.get(name, [(0, None)])
        return history[bisect_right(history, at, key=lambda entry: entry[0]) - 1][1]


def _descriptor(words: list[str], lookup: Lookup, gpu: Target) -> Reading:
    bits = from_words([evaluate(word.strip(), "c", lookup) for word in words])
    return Reading(read("buffer_rsrc", bits, gpu), "words, lowest first, by the rules of C")


def in_c(text: str, gpu: Target) -> Iterator[Mention]:
    text = _COMMENT.sub(lambda found: found[1] or blank(found), text)
    macros = Preprocessor(text, gpu)
    variables: list[_Variables] = []

    def lookup(at: int, name: str) -> Definition | None:
        if not (name[0].isalpha() or name[0] == "_"):
            return None
        if not variables:  # most files never need them
            variables.append(_Variables(macros.live(text)))
        return macros.macro(name, at) or variables[0].get(name, at)

    def everywhere() -> Iterator[Mention]:
        for call in _CALL.finditer(text):
            given, end = arguments(text, call.end())
            texts = [each.text for each in given]
            if not any(map(_PARAMETER.fullmatch, texts)):
                yield from in_call(call[1], texts, (call.start(), end), "c", gpu, partial(lookup, call.start()))
        for block in _ASM.finditer(text):
            raw = 3 * block[1].startswith("R")
            yield from in_inline_assembly(text, block.start(1) + raw, block.end(1) - 2 * bool(raw), gpu)
        for name, start, end in macros.definitions:
            if _WORD3_NAME.search(name):
                word3 = partial(numeric, "buffer_flags", text[start:end], "c", gpu, partial(lookup, start))
                yield Mention(end - len(text[start:end].lstrip()), end, "buffer_flags", word3)
        for listed in _WORDS.finditer(text):
            if len(words := listed[1].split(",")) == 4:
                yield Mention(
                    *listed.span(1),
                    "buffer_rsrc",
                    partial(_descriptor, words, partial(lookup, listed.start()), gpu),
                )

    for mention in everywhere():
        state = macros.state(mention.start)
        if state != "off":
            yield mention._replace(certain=state != "other-gpu?")
