"""Finds the encodings in FlyDSL's Python, by reading it and never by running it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial

from flyviz.encodings.catalogue import build, encoding
from flyviz.scanners.calls import arguments, in_call, magic_argument, scheduling_keywords
from flyviz.scanners.from_assembly import in_inline_assembly
from flyviz.syntax.constants import Definition, Lookup, evaluate
from flyviz.syntax.mentions import Mention, Reading, access_kind, numeric
from flyviz.syntax.text import blank
from flyviz.targets import Target, named_in

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_LONG_STRING = r"\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)"
_QUOTED = re.compile(rf"({_LONG_STRING}|{_STRING})|#[^\n]*", re.S)
_CALL = re.compile(
    r"(?:inline_asm|InlineAsmOp)\(|rocdl\.(\w+)\(|(?<![\w.])(?<!def )(s_wait\w+)\(|(buffer_(?:load|store))\("
)
_KEYWORD = re.compile(r"(\w+)\s*=(?!=)\s*(.*)", re.S)
_ASSIGNMENT = re.compile(r"^[ \t]*(\w+)[ \t]*(?::[^=\n]+)?=(?!=)([^\n;]+)", re.M)
_OTHER_BINDING = re.compile(
    r"\bdef \w+\(((?s:.){0,4000}?)\) *(?:->|:)|\b(?:for|lambda) ([\w, ()*]{1,200})(?: in\b|:)|\bas (\w+)"
    r"|\b(\w+) *(?:[-+*|&^%:]|//|<<|>>)=|^[ \t]*\(?(\w+,[\w, ]{0,200})\)? =|(?:;|^[ \t]*(?:if|el|while)[^\n"
    r"]*:) *(\w+) *=(?!=)",
    re.M,
)
_GPU_TEST = re.compile(r"^([ \t]*)(?:el)?if\b([^\n]*(?:gfx|[cr]dna|(?<![a-z])arch)[^\n]*)", re.M | re.I)
_MAGIC_KEYWORDS = ("mask", "count", "bitfield", "priority", "id", "variant", "flags")
_FLYDSL_MASKS = {"mask_mfma": "0x008", "mask_vmem_rd": "0x020", "mask_dsrd": "0x100", "mask_dswr": "0x200"}
_POLICY_KEYWORDS = ("aux", "cache_modifier")


def _constants(text: str) -> Lookup:
    """A name is a constant only if the whole file binds it in one way."""
    bodies: dict[str, set[str]] = {}
    for name, body in _ASSIGNMENT.findall(text):
        bodies.setdefault(name, set()).add(body.strip())
    rebound = {
        name
        for found in _OTHER_BINDING.findall(text)
        for name in re.findall(r"\w+", re.sub(r"=[^,]*", "", "".join(found)))
    }
    known = {
        name: Definition(f"({min(each)})") for name, each in bodies.items() if len(each) == 1 and name not in rebound
    }

    def lookup(name: str) -> Definition | None:
        mask = _FLYDSL_MASKS.get(name.rpartition("rocdl.")[2]) if "rocdl." in name else None
        return Definition(mask) if mask else known.get(name)

    return lookup


def _gpu_branches(code: str, text: str, gpu: Target) -> list[int]:
    """The starts and ends, in turn, of the branches that may be for another GPU."""
    edges: list[int] = []
    for test in _GPU_TEST.finditer(text):
        if code[test.end(1)] != "~" and (not edges or test.start() > edges[-1]):
            outdent = rf"\n[ \t]{{0,{len(test[1])}}}"
            ours = gpu.generation in named_in(test[2]) and not re.search(r"\bnot\b|!=", test[2])
            start = re.compile(rf"{outdent}[^\s)~]|\Z").search(code, test.end()) if ours else test
            end = re.compile(rf"{outdent}(?!el(?:if|se)\b)[^\s)~]|\Z").search(code, test.end())
            edges += [each.start() for each in (start, end) if each]
    return edges


def _counts(name: str, keywords: dict[str, str], gpu: Target, lookup: Lookup) -> Reading:
    encoding(name).layout(gpu)
    given = {key: evaluate(text, "python", lookup) for key, text in keywords.items() if text != "None"}
    return Reading(build(name, gpu, given))


def _in_call(code: str, text: str, call: re.Match[str], gpu: Target, lookup: Lookup) -> Iterator[Mention]:
    given, end = arguments(code, call.end())
    given = [each._replace(text=text[each.start : each.end].strip()) for each in given]
    name, span = call[1] or call[2] or call[3], (call.start(), end)
    if not name:
        if string := _QUOTED.search(text, call.end(), end):
            quotes = 3 if string[0][:3] in ('"""', "'''") else 1
            yield from in_inline_assembly(text, string.start() + quotes, string.end() - quotes, gpu)
        return
    keywords = {found[1]: found[2] for each in given if (found := _KEYWORD.fullmatch(each.text))}
    positional = [each.text for each in given if not _KEYWORD.fullmatch(each.text)]
    magic = magic_argument(name)
    if policy := next((keywords[key] for key in _POLICY_KEYWORDS if keywords.get(key, "None") != "None"), None):
        yield Mention(
            *span,
            "cache_policy",
            partial(numeric, "cache_policy", policy, "python", gpu, lookup, access_kind(name)),
        )
    elif not magic or (magic[0] == "cache_policy" and len(positional) != (7 if "lds" in name else 5)):
        return
    elif name == "s_waitcnt" and not positional and "bitfield" not in keywords:
        yield Mention(*span, name, partial(_counts, name, keywords, gpu, lookup))
    elif magic[0].startswith("sched_") and positional and positional[0][0] in "'\"":
        yield Mention(*span, magic[0], partial(scheduling_keywords, magic[0], positional[0], gpu))
    else:
        yield from in_call(
            name,
            positional or [keywords[key] for key in _MAGIC_KEYWORDS if key in keywords],
            span,
            "python",
            gpu,
            lookup,
        )


def in_python(text: str, gpu: Target) -> Iterator[Mention]:
    """`code` has its strings masked and its comments blanked, and `text` only the latter."""
    if not _CALL.search(text):
        return
    code, text = (
        _QUOTED.sub(lambda found: blank(found).replace(" ", "~" if found[1] else " "), text),
        _QUOTED.sub(lambda found: found[1] or blank(found), text),
    )
    lookup, branches = _constants(_QUOTED.sub("''", text)), _gpu_branches(code, text, gpu)
    for call in _CALL.finditer(code):
        for mention in _in_call(code, text, call, gpu, lookup):
            yield mention._replace(certain=bisect_right(branches, mention.start) % 2 == 0)
