"""Finds encodings from plain phrases, such as 'wait for lds' or 'out of bounds'."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from flyviz.encodings.catalogue import ALIASES
from flyviz.encodings.families import families
from flyviz.encodings.table import Encoding
from flyviz.shown import Shown

_FILLER = (
    "a an and are bit bits can do does for from how i in is it me my of on or that the this to until what which with"
)
# What people say, and the words that the tables have for it.
_SYNONYMS = {
    "shared memory": "lds",
    "local memory": "lds",
    "local data share": "lds",
    "out of bounds": "bounds",
    "out of range": "bounds",
    "range check": "bounds",
    "oob": "bounds",
    "non temporal": "nontemporal",
    "tma": "tdm",
    "multicast": "workgroupmask",
    "bypass": "past",
    "number": "count",
    "padding": "pad",
    "broadcast": "shuffle",
    "warp": "wave",
    "wavefront": "wave",
    "thread": "lane",
    "thread block": "workgroup",
    "work group": "workgroup",
    "global": "vector",
    "vmem": "vector",
    "smem": "scalar",
    "dma": "copy",
    "asynchronous": "async",
    "resource": "descriptor",
    "subnormal": "denormal",
    "coherence": "coherent",
    "coherency": "coherent",
    "caching": "cache",
    "matrix": "mfma",
    "permute": "shuffle",
    "syncthreads": "barrier",
}
_SAID = re.compile(rf"\b({'|'.join(sorted(_SYNONYMS, key=len, reverse=True))})s?\b")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|[esy])$")
_SHORTEST_INFIX = 4  # 'lds' must not find 'holds'
_IN_NAME, _IN_TITLE, _IN_FIELD = 4, 2, 1
_PER_GENERATION = 0.25  # what most GPUs have is what most people mean


class Match(NamedTuple):
    encoding: Encoding
    fields: list[str]
    whole: bool  # whether every word was found


class _Entry(NamedTuple):
    encoding: Encoding
    names: set[str]
    title: set[str]
    fields: dict[str, set[str]]


def _words(*texts: str) -> set[str]:
    """A compound counts whole, joined and in its parts, so that 'nontemporal' finds 'non-temporal'."""
    compounds = re.findall(r"[\w#-]+", " ".join(texts).lower())
    parts = (part for compound in compounds for part in re.split("[-_]", compound))
    return {*compounds, *(re.sub("[-_]", "", compound) for compound in compounds), *parts}


@cache
def _index() -> list[_Entry]:
    entries = []
    for family, kinds in families().items():
        for kind in kinds:
            fields: dict[str, set[str]] = {}
            for field in (field for row in kind.rows for field in row.fields):
                fields.setdefault(field.name, set()).update(_words(field.name, field.meaning, *field.names.values()))
            aliases = (alias for alias, name in ALIASES.items() if name == kind.name)
            entries.append(_Entry(kind, _words(kind.name, *aliases), _words(kind.title, family), fields))
    return entries


def _terms(query: str) -> list[set[str]]:
    """For each word that means something, its stem and that of the word which it stands for."""
    pieces = _SAID.split(" ".join(query.lower().split()))
    terms = [{said.replace(" ", ""), _SYNONYMS[said]} for said in pieces[1::2]]
    words = [word.replace("-", "") for word in re.findall(r"[\w#][\w#-]*", " ".join(pieces[::2]))]
    terms += [{word} for word in words if word not in _FILLER.split()]
    return [{_ENDING.sub("", word) for word in term} for term in terms or [{word} for word in words]]


def _holds(words: Iterable[str], term: set[str]) -> bool:
    return any(
        stem in word if len(stem) >= _SHORTEST_INFIX else word.startswith(stem) for stem in term for word in words
    )


def _weight(entry: _Entry, term: set[str]) -> int:
    if _holds(entry.names, term):
        return _IN_NAME
    if _holds(entry.title, term):
        return _IN_TITLE
    return _IN_FIELD if any(_holds(words, term) for words in entry.fields.values()) else 0


def matches(query: str) -> list[Match]:
    """The encodings that have the most words of `query`, the likeliest first."""
    terms = _terms(query)
    weighed = [(entry, [_weight(entry, term) for term in terms]) for entry in _index()]
    fewest_missing = min(weights.count(0) for _, weights in weighed)
    if terms and fewest_missing == len(terms):
        return []
    ranked = []
    for entry, weights in weighed:
        if weights.count(0) == fewest_missing:
            hits = {name: sum(_holds(words, term) for term in terms) for name, words in entry.fields.items()}
            most = max(hits.values())
            fields = sorted(name for name, count in hits.items() if count == most > 0)
            is_named = query.strip().lower() in entry.names
            rank = is_named, sum(weights) + most + _PER_GENERATION * len(entry.encoding.on)
            ranked.append((rank, Match(entry.encoding, fields, not fewest_missing)))
    return [match for _, match in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


class Matches(Shown, dict[str, list[str]]):
    """Each encoding's name, with its best matching fields."""

    __repr__ = dict.__repr__


def search(query: str) -> Matches:
    """The encodings that match every word of a phrase, the likeliest first, each with its best matching fields."""
    return Matches({match.encoding.name: match.fields for match in matches(query) if match.whole})
