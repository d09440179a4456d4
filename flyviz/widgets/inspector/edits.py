"""Each way that an Inspector's state changes. One that cannot be made raises a FlyvizError.

Typing is the exception: text that is refused stays in the state, so that no other edit can lose it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from flyviz.analysis.descriptors import Descriptor
from flyviz.bits import Value
from flyviz.encodings import catalogue
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.fixes import fixed
from flyviz.encodings.partial import UNKNOWN_MODE, read_partly, with_fix
from flyviz.encodings.table import Encoding
from flyviz.encodings.tdm_builder import TdmDescriptor, decode_tdm
from flyviz.findings import FlyvizError
from flyviz.isa.statements import declared_target
from flyviz.scanners.scanning import Use
from flyviz.syntax.dumps import words_in
from flyviz.syntax.spelling import spell
from flyviz.syntax.values import decode, field_value
from flyviz.targets import target
from flyviz.widgets.history import Refusal
from flyviz.widgets.inspector import patterns
from flyviz.widgets.inspector.state import (
    TDM_GROUPS,
    Entry,
    InspectorState,
    first_entry,
    inspect,
    tdm_entry,
    use_of,
    uses_in,
)

Key = TypeVar("Key")
Item = TypeVar("Item")

_DESCRIPTOR_BITS = 128
# Groups 0 and 1 choose the layout of groups 2 and 3.
_TDM_MODES: Mapping[str | None, Mapping[str, Mapping[str, int]]] = {
    None: {"tdm_group0": {"gather_mode": 0, "gather_index_size": 0}, "tdm_group1": {"iterate_enable": 0}},
    "iterate": {"tdm_group0": {"gather_mode": 0, "gather_index_size": 0}, "tdm_group1": {"iterate_enable": 1}},
    "gather16": {"tdm_group0": {"gather_mode": 1, "gather_index_size": 0}},
    "gather32": {"tdm_group0": {"gather_mode": 1, "gather_index_size": 1}},
}


def _without(items: Mapping[Key, Item], *keys: Key) -> dict[Key, Item]:
    return {key: item for key, item in items.items() if key not in keys}


def _has(arch: str, kind: Encoding) -> bool:
    return target(arch).generation in kind.on


def choose_encoding(state: InspectorState, name: str, arch: str | None = None) -> InspectorState:
    """Opens an encoding as it was left, on a GPU that has it."""
    kind = catalogue.encoding(name)
    left = state.entries.get(kind.name)
    wanted = (arch, left.arch if left else None, state.entry.arch, kind.typical().name)
    arch = next(gpu for gpu in wanted if gpu and _has(gpu, kind))
    entry = left._replace(arch=arch) if left else first_entry(kind.name, arch)
    return replace(state.showing(kind.name, entry), chosen=True, search="", table=False)


def choose_arch(state: InspectorState, arch: str) -> InspectorState:
    """The same text, read for another GPU. Where that GPU lacks the encoding, the choice stands, with no result."""
    entries = {
        name: entry._replace(arch=arch) if name == state.encoding or _has(arch, ENCODINGS[name]) else entry
        for name, entry in state.entries.items()
    }
    was = use_of(state.encoding, state.entry)
    moved = replace(state, entries=entries, refused_fields={})
    use = use_of(moved.encoding, moved.entry)
    if use and use.encoding not in (state.encoding, was and was.encoding):  # code may be another instruction there
        return choose_use(moved, moved.entry.use)
    return moved


def choose_use(state: InspectorState, number: int) -> InspectorState:
    moved = _at_use(state, state.entry.text, state.entry.arch, number)
    left = state.entries.get(moved.encoding)
    if left and left.text == moved.entry.text:
        return moved.holding(moved.encoding, moved.entry._replace(edits=left.edits))
    return moved


def _at_use(state: InspectorState, text: str, arch: str, number: int) -> InspectorState:
    uses = uses_in(text, arch)
    number = min(number, len(uses) - 1)
    use = uses[number]
    name = use.encoding if use.encoding in ENCODINGS else state.encoding
    return state.showing(name, Entry(text, arch, None if use.value is None else use.value.mode, number))


def choose_mode(state: InspectorState, mode: str | None) -> InspectorState:
    kind, entry = ENCODINGS[state.encoding], state.entry
    mode = kind.layout(target(entry.arch), mode).mode
    if state.encoding in TDM_GROUPS:
        return _with_tdm_mode(state, mode)
    if kind.mode_of:  # the value's own bits choose its mode
        return set_bits(state, int(first_entry(kind.name, entry.arch, mode).text, 16))
    return state.holding(kind.name, entry._replace(mode=mode))


def _with_tdm_mode(state: InspectorState, mode: str | None) -> InspectorState:
    shown = inspect(state).value
    if shown.mode == mode and UNKNOWN_MODE not in shown.findings:
        return state
    for group, fields in _TDM_MODES[mode].items():
        descriptor = inspect(state).descriptor
        assert descriptor
        state = _holding_bits(state, group, *_with_fields(descriptor.groups[TDM_GROUPS.index(group)], fields))
    return state


def _with_fields(value: Value, fields: Mapping[str, int | str]) -> tuple[int, int]:
    """The bits, and those that stay unknown."""
    return value.bits_with(fields), value.unknown & ~sum(value.layout[name].mask for name in fields)


def _holding_bits(state: InspectorState, encoding: str, bits: int, unknown: int = 0) -> InspectorState:
    entry = tdm_entry(state, encoding) if encoding in TDM_GROUPS else state.entries[encoding]
    use = use_of(encoding, entry)
    is_code = use and (use.language != "dump" or len(uses_in(entry.text, entry.arch)) > 1)
    if use and use.value is not None and is_code and not unknown:
        edits = _without(entry.edits, entry.use) if bits == use.value.bits else {**entry.edits, entry.use: bits}
        return state.holding(encoding, entry._replace(edits=edits))
    text = patterns.text_of(read_partly(encoding, bits, unknown, entry.arch, entry.mode))
    return state.holding(encoding, Entry(text, entry.arch, entry.mode))


def set_bits(state: InspectorState, bits: int, unknown: int = 0) -> InspectorState:
    """A refused text stays, unless it is blank or its own field changes."""
    edited = _holding_bits(state, state.encoding, bits, unknown)
    if not state.refused.get(state.encoding, "").strip():
        edited = discard_refused(edited)
    if not state.refused_fields:
        return edited
    old, new = inspect(state).value.fields, inspect(edited).value.fields
    kept = {name: text for name, text in state.refused_fields.items() if old.get(name) == new.get(name)}
    return replace(edited, refused_fields=kept)


def flip(state: InspectorState, bit: int) -> InspectorState:
    """An unknown bit becomes 1."""
    value = inspect(state).value
    return set_bits(state, value.bits ^ 1 << bit, value.unknown & ~(1 << bit))


def _bits_with_field(state: InspectorState, name: str, text: str) -> tuple[int, int]:
    """And the unknown bits, to which a descriptor's field may be given back with `?`."""
    if not text.strip():
        raise FlyvizError(f"{name} needs a value.")
    value = inspect(state).value
    field = value.layout[name]
    pattern = (0, field.max) if text.strip() == "?" else patterns.parse(text)
    if pattern is None or value.encoding not in patterns.PARTLY_KNOWN:
        return _with_fields(value, {name: field_value(text)})
    raw, hidden = pattern
    bits, unknown = _with_fields(value, {name: raw})
    return bits, unknown | field.place(hidden)


def type_in_field(state: InspectorState, name: str, text: str) -> InspectorState:
    others = _without(state.refused_fields, name)
    try:
        return set_bits(replace(state, refused_fields=others), *_bits_with_field(state, name, text))
    except FlyvizError:
        return replace(state, refused_fields={name: text, **others})


def apply_fix(state: InspectorState, number: int) -> InspectorState:
    inspected = inspect(state)
    finding = inspected.findings[number]
    assert finding.fix
    groups = inspected.descriptor.groups if inspected.descriptor else ()
    faulty = next((group for group in groups if finding in group.findings), inspected.value)
    if faulty.unknown:
        mended = with_fix(faulty, finding.fix)
        return _holding_bits(state, mended.encoding, mended.bits, mended.unknown)
    first, *more = fixed(faulty, finding.fix)
    if first.encoding != faulty.encoding or more:
        return _at_use(state, "\n".join(map(spell, (first, *more))), first.arch, 0)
    if first.bits == faulty.bits:  # the fault was in how the code spelled it
        return set_value(state, first)
    return _holding_bits(state, first.encoding, first.bits)


def set_value(state: InspectorState, value: Value) -> InspectorState:
    text = patterns.text_of(value)
    if value.encoding in TDM_GROUPS[2:]:
        return _with_tdm_mode(state.showing(value.encoding, Entry(text, value.arch)), value.mode)
    return state.showing(value.encoding, Entry(text, value.arch, value.mode))


def set_descriptor(state: InspectorState, descriptor: TdmDescriptor) -> InspectorState:
    arch = descriptor.groups[0].arch
    entries = {group: first_entry(group, arch) for group in TDM_GROUPS}
    entries |= {group.encoding: Entry(patterns.text_of(group), arch) for group in descriptor.groups}
    shown = state.encoding if state.encoding in TDM_GROUPS else TDM_GROUPS[1]
    return replace(state, encoding=shown, entries={**state.entries, **entries}, refused_fields={})


def _set_from_registers(state: InspectorState, descriptor: Descriptor) -> InspectorState:
    """A TDM group brings the others of its copy."""
    if not descriptor.groups:
        return set_value(state, descriptor.value)
    return replace(set_descriptor(state, TdmDescriptor(descriptor.groups)), encoding=descriptor.value.encoding)


def _whole_descriptor(text: str, arch: str) -> TdmDescriptor | None:
    """From the words of two groups or of four."""
    words, _ = words_in(text) or ([], "")
    if len(words) not in (12, 20) or not _has(arch, ENCODINGS[TDM_GROUPS[0]]):
        return None
    return decode_tdm(*filter(None, (words[:4], words[4:12], words[12:16], words[16:])), arch=arch)


def _likeliest(state: InspectorState, uses: Sequence[Use]) -> int:
    """Which of the numbers in new text to open on."""
    if len(uses) > 1 and len(uses) == len(uses_in(state.entry.text, state.entry.arch)):
        return state.entry.use  # the same code, a little changed
    known = [number for number, use in enumerate(uses) if use.value is not None]
    of_the_choice = [number for number in known if state.chosen and uses[number].encoding == state.encoding]
    return (of_the_choice or known or [0])[0]


def _is_words_for(use: Use, kind: Encoding) -> bool:
    """Whether `scan` has only guessed what a list of words is, and they would as well fill this encoding."""
    return (
        use.value is not None and use.value.layout.width == kind.width >= _DESCRIPTOR_BITS and bool(words_in(use.text))
    )


def set_text(state: InspectorState, text: str) -> InspectorState:
    """Code names its own encoding. Bare numbers are read as the chosen one, and guessed at only if there is none."""
    if not text.strip():
        raise FlyvizError("Type a number, or paste code or a dump.")
    declared = declared_target(text)
    arch = declared.name if declared and declared != declared_target(state.entry.text) else state.entry.arch
    if (state.encoding in TDM_GROUPS or not state.chosen) and (descriptor := _whole_descriptor(text, arch)):
        return set_descriptor(state, descriptor)
    uses = uses_in(text, arch)
    number = _likeliest(state, uses)
    if uses:
        use = uses[number]
        is_guess = use.language == "dump" or _is_words_for(use, ENCODINGS[state.encoding])
        if not is_guess or (use.value is not None and not state.chosen):
            return _at_use(state, text, arch, number)
    typed = state.holding(state.encoding, Entry(text, arch, state.entry.mode, number))
    inspect(typed)
    return typed


def discard_refused(state: InspectorState) -> InspectorState:
    return replace(state, refused=_without(state.refused, state.encoding))


def type_in_box(state: InspectorState, text: str) -> InspectorState:
    try:
        return discard_refused(set_text(discard_refused(state), text))  # which may show another encoding
    except FlyvizError:
        return replace(state, refused={**state.refused, state.encoding: text})


def retry_refused(state: InspectorState) -> InspectorState:
    """Another GPU or mode may be just what the text needed."""
    return type_in_box(state, state.refused[state.encoding]) if state.encoding in state.refused else state


def _objection(edit: Callable[[], object]) -> str:
    try:
        edit()
    except FlyvizError as error:
        return str(error)
    return "This text was refused as it was typed. Edit it to try again."


def refusals(state: InspectorState) -> list[Refusal]:
    """The box's, and then the fields', newest first."""
    refused = []
    if (typed := state.refused.get(state.encoding)) is not None:
        refused.append(Refusal(_objection(partial(set_text, state, typed)), typed))
    for name, text in state.refused_fields.items():
        refused.append(Refusal(_objection(partial(_bits_with_field, state, name, text)), text, name))
    return refused


def guess_at(text: str, arch: str) -> str | None:
    """The encoding that a refused text looks like."""
    try:
        return next((use.encoding for use in uses_in(text, arch) if use.value is not None), None)
    except FlyvizError:
        return None


def take(state: InspectorState, given: object) -> InspectorState:
    """Anything that the `value` attribute takes."""
    if isinstance(given, Descriptor):
        return discard_refused(_set_from_registers(state, given))
    if isinstance(given, TdmDescriptor):
        return discard_refused(set_descriptor(state, given))
    if isinstance(given, Value):
        return discard_refused(set_value(state, given))
    if isinstance(given, str):
        return type_in_box(state, given)
    entry = state.entry
    value = decode(state.encoding, given, entry.arch, entry.mode)  # type: ignore[call-overload]
    return discard_refused(state.holding(state.encoding, Entry(value.hex, entry.arch, entry.mode)))
