"""Everything in one text that must change on another GPU."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from flyviz.bits import Value
from flyviz.encodings.counters import WAITS
from flyviz.patches.assembly import Assembly, lines_in
from flyviz.patches.constants import Constant, Porter
from flyviz.patches.hosts.base import Edits, Host
from flyviz.patches.lacking import is_charted, lack_in_words
from flyviz.patches.results import Site
from flyviz.patches.target_names import target_sites
from flyviz.syntax.spelling import spell

_UNSURE = "It stands under a test of the GPU, so it is left as it is."


class Spans:
    """Stretches of the text, of which none holds another that matters."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted(spans):
            self._starts.append(start)
            self._ends.append(max([end, *self._ends[-1:]]))

    def __contains__(self, offset: int) -> bool:
        index = bisect_right(self._starts, offset) - 1
        return index >= 0 and offset < self._ends[index]


def _edits(host: Host, porter: Porter, constant: Constant, values: Sequence[Value]) -> Edits:
    start, end, encoding, *_ = constant
    if host.text[start:end].count("\n") and host.lexed.string_at(start):
        return ()
    if encoding in WAITS:
        return host.with_waits(start, end, values)
    is_last_word_alone = len(values[0].words) == 1 and "make" not in host.text[start:end]
    if encoding.startswith("buffer_") and is_last_word_alone and porter.moves_descriptor_words():
        return ()
    if spell(values[0]).startswith("s_") and [value.encoding for value in values] != [encoding]:
        return ()
    return host.with_operand(start, end, values[0])


def sites_in(host: Host, porter: Porter, constants: Sequence[Constant]) -> Iterator[Site]:
    lines = list(lines_in(host, list(host.templates())))
    assembly = Assembly(host, porter, constants)
    for line in lines:
        yield from assembly.sites(line)

    waits = Spans(constant[:2] for constant in constants if constant.encoding in WAITS)
    lacking = [call for call in host.lacking_calls() if call.start not in waits]
    for call in lacking:
        yield Site(call.start, call.end, "port-lacking", lack_in_words(call.written, call.name, host.there))

    told = Spans([*((line.start, line.end) for line in lines), *(call[:2] for call in lacking)])
    for constant in constants:
        if constant.start not in told and constant.end - 1 not in told:
            site = porter.site(constant, host.language, partial(_edits, host, porter, constant))
            yield from [site] if site else ()
    yield from target_sites(host)
    if lines and not is_charted(host.there):
        yield Site(lines[0].start, lines[0].end, "port-unknown", f"Which instructions {host.there} has is unknown.")


def guarded(host: Host, sites: Iterable[Site]) -> Iterator[Site]:
    """Only code that is surely built for both GPUs is patched."""
    for site in sites:
        guard = host.guard(site.start)
        if guard == "both":
            yield site
        elif guard == "unsure":
            yield site.left(_UNSURE)
        elif guard == "old-only":
            yield site.left(f"This branch is not built for {host.there}, and the file has none that is.")
