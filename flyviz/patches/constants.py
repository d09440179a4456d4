"""Porting the constants that `scan` found, with the compiler's values for those that it could not work out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings.buffer import WIDE_DESCRIPTORS
from flyviz.encodings.catalogue import read
from flyviz.encodings.counters import WAITS, counts, named_counts
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.porting import IN_A_CALL, Context, translate, wait_values
from flyviz.findings import Finding, FlyvizError, listed
from flyviz.patches.compiled import Compiled
from flyviz.patches.hosts.base import Edits
from flyviz.patches.results import Site
from flyviz.patches.uses import Constant
from flyviz.syntax.spelling import spell
from flyviz.targets import Target

BY_HAND = "The patch cannot make this change safely."
ONE_BUILD = Finding("warning", "compiled", "That is for the value in this build; other arguments may give another.")
_NEVER_WEAKER = (*WAITS, "cache_policy")  # a warning on any other port says that it means something else
_Editor = Callable[[Sequence[Value]], Edits]  # writes the ported values into the source


class Outcome(NamedTuple):
    values: tuple[Value, ...]
    notes: tuple[Finding, ...]


def bits_of(values: Sequence[Value]) -> list[tuple[str, int]]:
    return [(value.encoding, value.bits) for value in values]


def in_words(codes: Sequence[str], there: Target) -> str:
    if not any(codes):
        return f"On {there} write nothing here."
    return f"On {there} write " + ", then ".join(f"`{code}`" for code in codes) + "."


def ported(values: Sequence[Value], there: Target, context: Context) -> Outcome:
    ports = [translate(value, there, context) for value in values]
    suspicions = {finding for value in values for finding in value.findings}
    notes = tuple(dict.fromkeys(note for port in ports for note in port.findings if note not in suspicions))
    new = [value for port in ports for value in port.values]
    if len(values) > 1:
        limits = sorted((limit for wait in new for limit in counts(wait).items()), key=lambda limit: -limit[1])
        new = wait_values(there, dict(limits))
    return Outcome(tuple(new), notes)


def may_change(encoding: str, here: Target, there: Target) -> bool:
    """Whether any value of it does."""
    kind = ENCODINGS.get(encoding)
    if here.generation is there.generation or kind is None or here.generation not in kind.on:
        return False
    if there.generation not in kind.on:
        return True
    old, new = ([(field.name, field.bits, field.names) for field in kind.layout(gpu).fields] for gpu in (here, there))
    if old != new or encoding not in _NEVER_WEAKER:
        return old != new
    probes = [read(encoding, bits, here) for bits in (0, 1, 5)]
    return any(bits_of(ported([probe], there, IN_A_CALL).values) != bits_of([probe]) for probe in probes)


class Porter:
    def __init__(self, here: Target, there: Target, compiled: Compiled | None, on_target: list[Constant]) -> None:
        self.here, self.there, self.compiled = here, there, compiled
        self._on_target = {constant.start: constant for constant in on_target}

    def site(self, constant: Constant, language: str, edits: _Editor, context: Context) -> Site | None:
        """None where it can stay as it is."""
        start, end = constant[:2]
        on_target = self._on_target.get(start)
        if on_target and on_target.size_faults and not constant.size_faults:
            return Site(start, end, "port", on_target.size_faults[0].message)
        try:
            if constant.is_last_word and self._moves_descriptor_words():
                message = (
                    f"A descriptor has other words on {self.there}: build all four anew, as `buffer_descriptor` does."
                )
                return Site(start, end, "port", message) if constant.is_read else None
            if constant.is_unknown:
                return self._unknown(constant, language, edits, context)
            if not constant.values:  # it is wrong where it stands, and `scan` says so
                return None
            outcome = ported(constant.values, self.there, context)
            as_it_stands = on_target.values if on_target else ()
            is_kept = bool(as_it_stands) and _meaning(as_it_stands) == _meaning(outcome.values)
            is_kept = is_kept and _stray_bits(as_it_stands) in (0, _stray_bits(constant.values))
            return self._known(constant, outcome, language, edits, is_kept)
        except FlyvizError as refusal:
            return Site(start, end, "port-lacking", str(refusal))

    def _known(self, constant: Constant, outcome: Outcome, language: str, edits: _Editor, is_kept: bool) -> Site | None:
        start, end = constant[:2]
        is_safe = constant.encoding in _NEVER_WEAKER or all(note.severity == "note" for note in outcome.notes)
        if is_kept:
            message = f"On {self.there} this does not mean quite the same."
            return None if is_safe else Site(start, end, "port", message, notes=outcome.notes)
        if constant.has_stride and any(note.kind in ("stride-unknown", "unit-changed") for note in outcome.notes):
            is_safe = False
        codes = [spell(value, language) for value in outcome.values]
        site = Site(start, end, "port", in_words(codes, self.there), notes=outcome.notes)
        if is_safe and (replacements := edits(outcome.values)):
            return site._replace(edits=replacements)
        return site.left(BY_HAND)

    def _unknown(self, constant: Constant, language: str, edits: _Editor, context: Context) -> Site | None:
        start, end, encoding, *_ = constant
        if not may_change(encoding, self.here, self.there):
            return None
        site = Site(start, end, "port-unknown", f"This {encoding} is computed, and differs on {self.there}.")
        if self.compiled is None:
            return site.left("Port it by hand, or take its value from the compiler (--compile).")
        if not (seen := self.compiled.values(encoding, start, end)):
            return site.left("The compiler gave it no value at this line: it is not reached, or it is in a macro.")
        outcomes = [ported([value], self.there, context) for value in seen]
        if all(bits_of([value]) == bits_of(outcome.values) for value, outcome in zip(seen, outcomes, strict=True)):
            return None
        if len({tuple(bits_of(outcome.values)) for outcome in outcomes}) > 1:
            ports = (
                f"`{spell(value) or 0}` becomes `{'; '.join(map(spell, outcome.values))}`"
                for value, outcome in zip(seen, outcomes, strict=True)
            )
            return site.left(f"The compiler saw several values at this line: {'; '.join(ports)}.")
        known = self._known(constant, outcomes[0], language, edits, is_kept=False)
        assert known
        saw = listed(f"`{spell(value) or 0}`" for value in seen)
        suspicions = [finding for value in seen for finding in value.findings if finding.severity != "note"]
        notes = (*dict.fromkeys(suspicions), *known.notes, ONE_BUILD)
        return known._replace(message=f"The compiler saw {saw}. {known.message}", notes=notes)

    def _moves_descriptor_words(self) -> bool:
        """Then a descriptor's last word cannot be ported without the others."""
        return (self.here.generation in WIDE_DESCRIPTORS) != (self.there.generation in WIDE_DESCRIPTORS)


def _stray_bits(values: Sequence[Value]) -> int:
    return sum(value.bits & value.layout.unused for value in values)


def _meaning(values: Sequence[Value]) -> object:
    """gfx12 reads an old wait's operand as a wait for everything, which is safe but is not a port."""
    if all(value.encoding in WAITS and counts(value) == named_counts(value) for value in values):
        return {counter: count for value in values for counter, count in counts(value).items()}
    return [(value.encoding, value.fields) for value in values]
