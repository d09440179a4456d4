"""What an Inspector holds, and the value that this comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings import tdm
from flyviz.encodings.catalogue import read
from flyviz.encodings.examples import example
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.partial import copy_findings, read_groups, read_partly
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import Finding, FlyvizError
from flyviz.scanners.scanning import Scan, Use, scan
from flyviz.syntax.dumps import number_in
from flyviz.syntax.text import plain
from flyviz.syntax.values import decode
from flyviz.targets import target
from flyviz.widgets.inspector import patterns

TDM_GROUPS = tuple(kind.name for kind in tdm.ENCODINGS)


class Entry(NamedTuple):
    """One encoding's value."""

    text: str  # as it was typed or pasted
    arch: str
    mode: str | None = None
    use: int = 0  # which of the numbers in pasted code
    edits: Mapping[int, int] = MappingProxyType({})  # what clicks have made of each; the code stays as it was pasted

    @property
    def edited(self) -> int | None:
        return self.edits.get(self.use)


@dataclass(frozen=True)
class Access:
    """The one whose bounds are checked, as it was typed."""

    offset: str = "0"
    size: str = "4"
    soffset: str = "0"
    index: str = ""  # empty for `offen` alone


@dataclass(frozen=True)
class InspectorState:
    encoding: str
    entries: Mapping[str, Entry]  # of each encoding that has been looked at
    port_to: str | None = None  # None follows the value's own GPU
    language: str | None = None  # None follows the pasted code
    access: Access = field(default_factory=Access)
    search: str = ""
    table: bool = False
    refused: Mapping[str, str] = field(default_factory=dict)  # for an encoding, text in its box that was not taken
    refused_fields: Mapping[str, str] = field(default_factory=dict)  # the same, for the fields in view
    chosen: bool = field(default=True, compare=False)  # until an encoding is, bare words may be taken for any

    @property
    def entry(self) -> Entry:
        return self.entries[self.encoding]

    def holding(self, encoding: str, entry: Entry) -> "InspectorState":
        return replace(self, entries={**self.entries, encoding: entry}, refused_fields={})

    def showing(self, encoding: str, entry: Entry) -> "InspectorState":
        return replace(self.holding(encoding, entry), encoding=encoding)


class Inspected(NamedTuple):
    value: Value
    findings: tuple[Finding, ...]
    reading: str = ""  # how the text was taken
    use: Use | None = None  # where the text is code
    descriptor: TdmDescriptor | None = None  # all four groups, where the value is one of them


@lru_cache(maxsize=8)
def uses_in(text: str, arch: str) -> Scan:
    return scan("" if patterns.parse(text) else text, arch)


def first_entry(encoding: str, arch: str, mode: str | None = None) -> Entry:
    """An example. That of the TDM is one two-dimensional copy, which leaves groups 2 and 3 empty."""
    value = read(encoding, 0, arch, mode) if encoding in TDM_GROUPS[2:] else example(encoding, target(arch), mode)
    return Entry(value.hex, arch, value.mode)


def use_of(encoding: str, entry: Entry) -> Use | None:
    """The number that an entry takes from its code. None where its text is read as one number."""
    uses = uses_in(entry.text, entry.arch)
    if not uses:
        return None
    use = uses[min(entry.use, len(uses) - 1)]
    is_a_wrong_guess = use.language == "dump" and (use.encoding != encoding or use.value is None)
    return None if is_a_wrong_guess else use


def _partly_known(encoding: str, entry: Entry, bits: int, unknown: int) -> Inspected:
    if encoding not in patterns.PARTLY_KNOWN:
        raise FlyvizError(
            f"Only a descriptor can have unknown bits, and {encoding} is none. Choose its encoding first."
        )
    value = read_partly(encoding, bits, unknown, entry.arch, entry.mode)
    return Inspected(value, value.findings)


def _alone(encoding: str, entry: Entry) -> Inspected:
    if pattern := patterns.parse(entry.text):
        return _partly_known(encoding, entry, *pattern)
    use = use_of(encoding, entry)
    if use is None:
        bits, reading = number_in(plain(entry.text))
    elif use.value is None:
        raise FlyvizError(" ".join(finding.message for finding in use.findings))
    elif (use.encoding, use.value.mode, entry.edited) == (encoding, entry.mode, None):
        return Inspected(use.value, use.findings, use.reading, use)
    else:
        bits, reading = use.value.bits, use.reading
    value = decode(encoding, bits if entry.edited is None else entry.edited, entry.arch, entry.mode)
    return Inspected(value, value.findings, reading, use)


def tdm_entry(state: InspectorState, group: str) -> Entry:
    arch = state.entry.arch
    return state.entries[group]._replace(arch=arch) if group in state.entries else first_entry(group, arch)


def inspect(state: InspectorState) -> Inspected:
    ENCODINGS[state.encoding].layout(target(state.entry.arch))
    own = _alone(state.encoding, state.entry)
    if state.encoding not in TDM_GROUPS:
        return own
    groups = (_alone(group, tdm_entry(state, group)).value for group in TDM_GROUPS)
    descriptor = TdmDescriptor(read_groups([(group.bits, group.unknown) for group in groups], state.entry.arch))
    value = descriptor.groups[TDM_GROUPS.index(state.encoding)]
    findings = tuple(dict.fromkeys(copy_findings(descriptor.groups)))  # groups 2 and 3 may share one
    return own._replace(value=value, findings=findings, descriptor=descriptor)
