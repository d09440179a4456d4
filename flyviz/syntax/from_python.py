"""Finds the encodings in FlyDSL's Python, by reading it and never by running it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial

from flyviz.encodings.catalogue import encode, encoding
from flyviz.syntax.calls import arguments, in_call, magic_argument, scheduling_keywords
from flyviz.syntax.constants import Definition, Lookup, evaluate
from flyviz.syntax.from_assembly import in_inline_assembly
from flyviz.syntax.mentions import Mention, Reading, access_kind, numeric
from flyviz.syntax.text import blank
from flyviz.targets import Target

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_HIDDEN = re.compile(rf"\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)|({_STRING})|#[^\n]*", re.S)
_CALL = re.compile(r"rocdl\.(\w+)\(|(?<![\w.])(?<!def )(s_wait\w+)\(|(buffer_(?:load|store))\(|inline_asm\(")
_KEYWORD = re.compile(r"(\w+)\s*=(?!=)\s*(.*)", re.S)
_ASSIGNMENT = re.compile(r"^[ \t]*(\w+)[ \t]*(?::[^=\n]+)?=(?!=)([^\n;]+)", re.M)
_OTHER_BINDING = re.compile(
    r"\bdef \w+\(([^)]{0,4000})|\b(?:for|lambda) ([\w, ()*]+)(?: in\b|:)|\bas (\w+)|^[ \t]*(\w+) *(?:[-+*|&^%]|//|<<|>>)="
    r"|^[ \t]*\(?(\w+,[\w, ]*)\)? =",
    re.M,
)
_GPU_TEST = re.compile(r"^([ \t]*)(?:el)?if\b[^\n]*(?:gfx|[cr]dna|arch)", re.M | re.I)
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


def _gpu_branches(text: str) -> list[int]:
    """The starts and ends, in turn, of the `if` statements that test which GPU this is."""
    edges: list[int] = []
    for test in _GPU_TEST.finditer(text):
        if not edges or test.start() > edges[-1]:
            after = re.compile(rf"\n[ \t]{{0,{len(test[1])}}}(?!el(?:if|se)\b)[^\s)]").search(text, test.end())
            edges += [test.start(), after.start() if after else len(text)]
    return edges


def _counts(name: str, keywords: dict[str, str], gpu: Target, lookup: Lookup) -> Reading:
    encoding(name).layout(gpu)
    given = {key: evaluate(text, "python", lookup) for key, text in keywords.items() if text != "None"}
    return Reading(encode(name, gpu, mode=None, **given))


def _in_call(text: str, call: re.Match[str], gpu: Target, lookup: Lookup) -> Iterator[Mention]:
    given, end = arguments(text, call.end())
    name, span = call[1] or call[2] or call[3], (call.start(), end)
    if not name:
        if string := re.compile(_STRING).search(text, call.end(), end):
            yield from in_inline_assembly(text, string.start() + 1, string.end() - 1, gpu)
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
        yield from in_call(name, positional or list(keywords.values()), span, "python", gpu, lookup)


def in_python(text: str, gpu: Target) -> Iterator[Mention]:
    text = _HIDDEN.sub(lambda found: found[1] or blank(found), text)
    if not _CALL.search(text):
        return
    lookup, branches = _constants(text), _gpu_branches(text)
    for call in _CALL.finditer(text):
        for mention in _in_call(text, call, gpu, lookup):
            yield mention._replace(certain=bisect_right(branches, mention.start) % 2 == 0)
