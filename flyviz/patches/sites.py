"""Everything in one text that must change on another GPU."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from flyviz.bits import Value
from flyviz.encodings.counters import WAITS
from flyviz.encodings.porting import IN_A_CALL, wait_values
from flyviz.patches.assembly import Assembly, lines_in
from flyviz.patches.constants import Porter, in_words, may_change
from flyviz.patches.counts import ported_limits
from flyviz.patches.hosts.base import Edits, Host
from flyviz.patches.lacking import is_charted, lack_in_words
from flyviz.patches.results import Site
from flyviz.patches.target_names import target_sites
from flyviz.patches.uses import Constant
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


def _edits(host: Host, constant: Constant, values: Sequence[Value]) -> Edits:
    start, end, encoding, *_ = constant
    if encoding in WAITS:
        return host.with_waits(start, end, values)
    return host.with_operand(start, end, values[0])


def _in_a_call(host: Host, porter: Porter, constant: Constant) -> Site | None:
    """Where a call names its counters, the port may be the same whatever the counts."""
    start, end, *_ = constant
    old = host.named_counts(start, end) if constant.is_unknown else {}
    if old and (new := ported_limits(old, host.here, host.there, IN_A_CALL)):
        if new.by_counter == old and host.is_encoded_anew(start, end):
            return None
        if all(count.isdigit() for count in new.by_counter.values()):
            waits = wait_values(host.there, {counter: int(count) for counter, count in new.by_counter.items()})
            message = in_words([spell(wait, host.language) for wait in waits], host.there)
            return Site(start, end, "port", message, host.with_waits(start, end, waits), new.notes)
    return porter.site(constant, host.language, partial(_edits, host, constant), IN_A_CALL)


def sites_in(host: Host, porter: Porter, constants: Sequence[Constant]) -> Iterator[Site]:
    lines = list(lines_in(host))
    assembly = Assembly(host, porter, constants)
    for line in lines:
        yield from assembly.sites(line)

    waits = Spans(constant[:2] for constant in constants if constant.encoding in WAITS and constant.is_read)
    lacking = [call for call in host.lacking_calls() if call.start not in waits]
    for call in lacking:
        yield Site(call.start, call.end, "port-lacking", lack_in_words(call.written, call.name, host.there))

    told = Spans(call[:2] for call in lacking)
    for call in host.named_waits():
        if call.start not in told and call.end - 1 not in waits and may_change(call.name, host.here, host.there):
            message = f"What this {call.name} is given is not known here, and it differs on {host.there}."
            yield Site(call.start, call.end, "port-unknown", message)

    read_as_assembly = {constant.start for line in lines for constant in assembly.constants_of(line)}
    for constant in constants:
        if constant.end - 1 not in told and constant.start not in read_as_assembly:
            site = _in_a_call(host, porter, constant)
            if site:
                yield site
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
            yield site.left(f"This branch is not built for {host.there}, and has none beside it that is.")
