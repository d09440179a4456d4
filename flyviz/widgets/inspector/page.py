"""The Inspector's page. Whatever varies in length has a place of fixed size, so nothing moves while it is edited."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from html import escape

from flyviz.bits import Value
from flyviz.encodings import catalogue
from flyviz.encodings.buffer_bounds import in_bounds
from flyviz.encodings.families import ENCODINGS, families
from flyviz.encodings.fixes import fixed, fully_fixed
from flyviz.encodings.partial import can_be_drawn, read_partly, with_fix
from flyviz.findings import Finding, FlyvizError, counted, listed
from flyviz.syntax.dumps import number_in
from flyviz.syntax.ports import port
from flyviz.syntax.spelling import spell
from flyviz.targets import target
from flyviz.views import bounds, diagram, look, pictures, scans, values
from flyviz.views import catalogue as catalogue_view
from flyviz.views.copies import copy_sentence, tdm_card, tile_picture
from flyviz.views.drawing import Drawing
from flyviz.views.ports import ported_code
from flyviz.views.value_text import field_text, high_first, raw_text, title, word_digits
from flyviz.widgets import controls
from flyviz.widgets.controls import toolbar
from flyviz.widgets.history import Refusal
from flyviz.widgets.inspector import patterns
from flyviz.widgets.inspector.state import TDM_GROUPS, Access, Inspected, InspectorState, use_of, uses_in

LANGUAGES = {"asm": "assembly", "hip": "HIP", "flydsl": "FlyDSL", "mlir": "MLIR", "llvm": "LLVM IR"}
_ENCODINGS = {family: controls.choices(kind.name for kind in kinds) for family, kinds in families().items()}
_GROUP_LABELS = ("0: addresses", "1: shapes", "2: outer axes", "3: fifth axis")
_ACCESS_LABELS = {"offset": "Offset", "size": "Bytes", "soffset": "soffset", "index": "Index"}

_HINT = "Type a number, or paste code or a register dump."
_PATTERN_HINT = "? is an unknown digit, and [10??] one spelled bit by bit. What you set becomes known."
_FIXED = Finding("note", "fixed", "This is the code with the warning's fix, and not the value as it stands.")
_UNKNOWN_DIGITS = Finding("note", "unknown-bits", "Each ? holds unknown bits: fill it in before this can be compiled.")
_USES_LISTED = 500
_WIDEST_FULL_DIAGRAM = 64


@lru_cache(maxsize=16)
def top(arch: str, encoding: str, search: str, table: bool) -> str:
    bar = toolbar(
        controls.target_picker("arch", "Architecture", arch),
        controls.picker("encoding", "Encoding", _ENCODINGS, encoding),
        controls.labelled("Search", controls.text_box("search", "Search", search, hint="wait for LDS")),
        look.button("By GPU", "table", table),
    )
    if search.strip():
        return f'{bar}<div class="fv-sheet" data-dismiss="dismiss">{catalogue_view.matches_buttons(search)}</div>'
    if table:
        return f'{bar}<div class="fv-sheet" data-dismiss="dismiss">{catalogue_view.availability_buttons()}</div>'
    return bar


def _pickers(state: InspectorState, mode: str | None) -> list[str]:
    entry, kind, pickers = state.entry, ENCODINGS[state.encoding], []
    uses = uses_in(entry.text, entry.arch)
    if len(uses) > 1 and use_of(state.encoding, entry):
        first = max(entry.use - _USES_LISTED // 2, 0)
        near = enumerate(uses[first : first + _USES_LISTED], first)
        options = {str(number): f"line {use.line}: {scans.excerpt(use)}" for number, use in near}
        pickers.append(controls.select("use", "Number in the code", {"": options}, str(entry.use)))
    modes = kind.modes(target(entry.arch)) if target(entry.arch).generation in kind.on else {}
    if len(modes) > 1:
        options = {name or "": f"Mode: {name or 'plain'}" for name in modes}
        pickers.append(controls.select("mode", "Mode", {"": options}, mode or next(iter(options))))
    return pickers


def value_box(state: InspectorState, mode: str | None) -> str:
    refused_text = state.refused.get(state.encoding)
    use = use_of(state.encoding, state.entry)
    box = controls.editor(
        "value",
        "value",
        state.entry.text if refused_text is None else refused_text,
        use.language if use else "",
        refused=refused_text is not None,
    )
    hint = _PATTERN_HINT if patterns.parse(state.entry.text) else _HINT
    beside = _pickers(state, mode) or [f'<span class="fv-dim">{hint}</span>']
    return f'{box}<div class="fv-beside">{"".join(beside)}</div>'


def _fix_label(value: Value, finding: Finding) -> str:
    assert finding.fix
    new = fixed(value, finding.fix)
    if finding.fix.written_for:
        return f"Use {listed(map(spell, new))}"
    return f"Use {new[0].hex}" if value.layout.width <= 32 else "Fix it"


def _findings(inspected: Inspected) -> str:
    parts = []
    for finding in look.gravest_first(inspected.findings):
        words = look.prose(finding.message)
        if finding.fix:
            label = "Fix it" if inspected.descriptor else _fix_label(inspected.value, finding)
            words = f"{look.button(label, 'fix', number=inspected.findings.index(finding))} {words}"
        parts.append(look.message(finding.severity, words))
    return "".join(parts)


def _reading(state: InspectorState, inspected: Inspected) -> str:
    if state.entry.edited is not None:
        return ", <b>edited: it differs from the code above</b>"
    if unknown := inspected.value.unknown:
        return f", with {counted(unknown.bit_count(), 'bits')} unknown"
    return f", read as {escape(inspected.reading)}" if inspected.reading else ""


def _sentence(inspected: Inspected) -> str:
    descriptor = inspected.descriptor
    return copy_sentence(descriptor) if descriptor else inspected.value.sentence


def _verdict(state: InspectorState, inspected: Inspected) -> str:
    value = inspected.value
    name = title(value) if value.layout.width <= _WIDEST_FULL_DIAGRAM else f"{value.encoding} on {value.arch}"
    return (
        f'<div class="fv-verdict"><div><div class="fv-dim">{look.code(name)}{_reading(state, inspected)}</div>'
        f'<div class="fv-sentence">{escape(_sentence(inspected))}</div></div><div>{_findings(inspected)}</div></div>'
    )


def _fields(value: Value, refusals: Mapping[str, Refusal]) -> str:
    rows = []
    for number, field in enumerate(high_first(value.layout), 1):
        text, refusal, meaning = field_text(value, field), refusals.get(field.name), escape(field.meaning)
        says = escape(f"✖ stays {text}" if refusal else value.says(field.name))
        rows.append(
            f'<div class="fv-field-row" data-field="{field.name}" title="{field.bits}: {meaning}">'
            f"<span>{values.field_chip(value, field, number)}</span>"
            f'<code class="fv-dim fv-bits">{field.bits}</code>'
            f"{controls.field_box('field', field.name, text, refusal)}"
            f'<span class="fv-says" title="{says}">{says}</span>'
            f'<span class="fv-dim fv-meaning">{meaning}</span></div>'
        )
    widest = max(len(raw_text(field, field.max)) for field in value.layout.fields)
    return f'<div class="fv-fields" style="--digits:{max(widest, 8)}ch">{"".join(rows)}</div>'


def _bounds_in_words(value: Value, access: Access) -> str:
    try:
        offset, size, soffset = (number_in(text)[0] for text in (access.offset, access.size, access.soffset))
        index = number_in(access.index)[0] if access.index.strip() else None
        answer = in_bounds(value, offset, size, index=index, idxen=index is not None, soffset=soffset)
    except FlyvizError as error:
        return str(error)
    return f"{bounds.verdict(answer)}: {answer.rule}"


def _bounds(value: Value, access: Access) -> str:
    boxes = []
    for name, text in asdict(access).items():
        label, hint = _ACCESS_LABELS[name], "none" if name == "index" else ""
        boxes.append(controls.labelled(label, controls.text_box("access", label, text, name=name, hint=hint)))
    return toolbar(*boxes, f"<span>{escape(_bounds_in_words(value, access))}</span>", classes="fv-bounds")


def main(state: InspectorState, inspected: Inspected, refusals: Mapping[str, Refusal]) -> str:
    value, descriptor = inspected.value, inspected.descriptor
    if value.layout.width <= _WIDEST_FULL_DIAGRAM:
        bits = diagram.bits_only(value, clickable=True).svg()
        return _verdict(state, inspected) + bits + _fields(value, refusals) + values.picture(value)
    bits = diagram.bits_only(value, clickable=True, size=diagram.COMPACT).svg()
    panes = f'<div class="fv-descriptor"><div>{bits}</div>{_fields(value, refusals)}</div>'
    if descriptor is None:
        below = _bounds(value, state.access) if value.encoding == "buffer_rsrc" else ""
        return _verdict(state, inspected) + panes + below
    tabs = (
        look.button(f"Group {label}", "encoding", group == value.encoding, value=group)
        for group, label in zip(TDM_GROUPS, _GROUP_LABELS, strict=True)
    )
    tile = '<p class="fv-dim">The tile is drawn once its sizes, padding and workgroups are known.</p>'
    if can_be_drawn(descriptor.groups):
        tile = pictures.tile(descriptor).svg()
    return _verdict(state, inspected) + toolbar(*tabs, classes="fv-tabs") + panes + tile


def language_of(state: InspectorState, inspected: Inspected) -> str:
    pasted = inspected.use.language if inspected.use else None
    return state.language or (pasted if pasted in LANGUAGES else "asm")


def _mended(value: Value) -> Value:
    """As `fully_fixed`, keeping the unknown bits."""
    fix = next((finding.fix for finding in value.findings if finding.fix and finding.severity != "note"), None)
    return value if fix is None else _mended(with_fix(value, fix))


def _code_with_gaps(state: InspectorState, given: Sequence[Value]) -> tuple[str, str]:
    """Words that no compiler takes, so that unknown bits cannot pass for zeros."""
    if state.port_to not in (None, given[0].arch):
        return look.message("note", "A descriptor with unknown bits cannot be ported. Set them first."), ""
    sound = [_mended(value) for value in given]
    code = "\n".join(", ".join(f"0x{word}" for word in word_digits(value)) for value in sound)
    notes = [_UNKNOWN_DIGITS] if sound == list(given) else [_FIXED, _UNKNOWN_DIGITS]
    return f"<pre>{code}</pre>{look.findings(notes)}", controls.copy_button("Copy code", code)


def _code(state: InspectorState, inspected: Inspected) -> tuple[str, str]:
    """The code and its button. A value that a warning knows to be wrong is never offered to copy."""
    value, descriptor = inspected.value, inspected.descriptor
    given = [(group, group.findings) for group in descriptor.groups] if descriptor else [(value, inspected.findings)]
    if any(old.unknown for old, _ in given):
        return _code_with_gaps(state, [old for old, _ in given])
    sound = [new for old, findings in given for new in fully_fixed(old, findings)]
    try:
        ports = [port(new, state.port_to or value.arch, language_of(state, inspected)) for new in sound]
    except FlyvizError as error:
        return look.message("note", look.prose(str(error))), ""
    notes = [note for ported in ports for note in ported.findings if note not in ported.source.findings]
    if sound != [old for old, _ in given]:
        notes.insert(0, _FIXED)
    code = "\n".join(filter(None, (ported.code() for ported in ports)))
    shown = f"<pre>{escape(code or ported_code(ports[0]))}</pre>{look.findings(dict.fromkeys(notes))}"
    return shown, controls.copy_button("Copy code", code)


def markdown(inspected: Inspected) -> str:
    groups = inspected.descriptor.groups if inspected.descriptor else [with_own_findings(inspected)]
    return "\n".join(group.markdown() for group in groups)


def with_own_findings(inspected: Inspected) -> Value:
    """The code round a number may know more, or less, than the number does."""
    return replace(inspected.value, findings=inspected.findings)


def drawing(inspected: Inspected) -> Drawing:
    if inspected.descriptor is None:
        return diagram.whole(inspected.value.layout, with_own_findings(inspected))
    whole = diagram.with_findings(tile_picture(inspected.descriptor), inspected.findings)
    for group in inspected.descriptor.groups:
        whole = whole.above(diagram.whole(group.layout, group))
    return whole


def detail(state: InspectorState, inspected: Inspected) -> str:
    code, copy = _code(state, inspected)
    bar = toolbar(
        controls.target_picker("port_to", "The same meaning on", state.port_to or "", "this GPU"),
        controls.picker("language", "Language", {"": LANGUAGES}, language_of(state, inspected)),
        copy,
        '<span class="fv-gap"></span>',
        controls.copy_button("Copy Markdown", markdown(inspected)),
        look.button("Save SVG", "save_svg"),
    )
    return bar + code


def _on_every_generation(value: Value) -> str:
    every = catalogue.compare(value.encoding, value.bits, value.mode)
    if value.unknown:
        rows = ((on, read_partly(row.encoding, row.bits, value.unknown, row.arch, row.mode)) for on, row in every.rows)
        every = replace(every, rows=tuple(rows))
    return values.generations(every, len(every.rows) > 1)


def extras(inspected: Inspected) -> str:
    value = inspected.value
    is_wide = value.layout.width > _WIDEST_FULL_DIAGRAM
    return (
        look.folded("The same number on every generation", _on_every_generation(value), not is_wide)
        + (look.folded("What each field means", values.legend(value)) if is_wide else "")
        + values.provenance(value.layout)
    )


def still(state: InspectorState, inspected: Inspected | None) -> str:
    texts = [state.entry.text] if inspected is None or state.entry.text != inspected.value.hex else []
    if refused := state.refused.get(state.encoding):
        texts.append(refused)
    texts += (f"{name} = {text}" for name, text in state.refused_fields.items())
    typed = "".join(f"<pre>{escape(text)}</pre>" for text in texts)
    if inspected is None:
        return typed
    if inspected.descriptor:
        shown = tdm_card(inspected.descriptor, TDM_GROUPS.index(inspected.value.encoding))
    else:
        shown = values.card(inspected.value, inspected.findings)
    heading = f"<h4>In {LANGUAGES[language_of(state, inspected)]} on {state.port_to or inspected.value.arch}</h4>"
    return typed + shown + heading + _code(state, inspected)[0]
