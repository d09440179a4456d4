"""Views of a descriptor as it stands in registers."""

from dataclasses import replace
from functools import lru_cache
from html import escape
from typing import Any

from flyviz.analysis.descriptors import Descriptor, own_findings
from flyviz.bits import Field, Value, hex_digits
from flyviz.findings import Finding
from flyviz.shown import as_data, as_html, as_text
from flyviz.views import diagram, look, values
from flyviz.views.value_text import field_text, high_first, word_digits

_NAMES = {"buffer_rsrc": "Buffer descriptor", **{f"tdm_group{number}": f"TDM group {number}" for number in range(4)}}
_WRAPPED = "display:flex;flex-wrap:wrap;gap:3px 4px;margin:3px 0"


def _heading(descriptor: Descriptor) -> str:
    value = descriptor.value
    return f"{_NAMES[value.encoding]}{f' ({value.mode})' if value.mode else ''} in {descriptor.name}"


def _certainty(value: Value) -> str:
    width = value.layout.width
    return f"{value.known.bit_count()} of {width} bits known" if value.unknown else f"all {width} bits known"


def _chip(value: Value, field: Field) -> str:
    """Dashes, as well as the ?, mark a field that is not known."""
    is_known = value.knows(field.name)
    text = (is_known and value.says(field.name)) or field_text(value, field)
    outline = "" if is_known else ";border-style:dashed;background:none"
    return (
        f'<span class="fv-chip" data-field="{field.name}" title="{field.bits}: {escape(field.meaning)}" '
        f'style="--c:{diagram.colours(value.encoding)[field.name]};white-space:normal{outline}">'
        f"{field.name} <b>{escape(text)}</b></span>"
    )


def _fields(value: Value) -> str:
    if not value.known:
        return ""
    fields = high_first(value.layout)
    chips = [_chip(value, field) for field in fields if value[field.name] or not value.knows(field.name)]
    if 0 < len(chips) < len(fields):
        chips.append('<span class="fv-dim">and 0 in the rest</span>')
    return f'<div style="{_WRAPPED}">{" ".join(chips)}</div>'


def card(descriptor: Descriptor) -> str:
    """Compact, since a TDM copy has up to four. Its bits are folded away."""
    value = descriptor.value
    heading = f"<p><b>{escape(_heading(descriptor))}:</b> {escape(value.sentence)}</p>"
    words = f'<p class="fv-dim">Lowest word first: {look.code(" ".join(word_digits(value)))}</p>'
    bits = words + diagram.bits_only(value).svg() + values.legend(value)
    fold = look.folded(f"Bits of {descriptor.name}: {_certainty(value)}", bits)
    return f"<div>{heading}{look.findings(own_findings(descriptor))}{_fields(value)}{fold}</div>"


def _place(descriptor: Descriptor) -> str:
    return f"{_heading(descriptor)} at line {descriptor.line}, with {_certainty(descriptor.value)}"


@as_text.register
def _(descriptor: Descriptor) -> str:
    return f"{_place(descriptor)}\n{as_text(replace(descriptor.value, findings=own_findings(descriptor)))}"


@as_html.register
def _(descriptor: Descriptor) -> str:
    body = values.card(descriptor.value, own_findings(descriptor))
    return look.standalone(f"<h4>{escape(_place(descriptor))}</h4>{body}")


@lru_cache(maxsize=1024)
def _value_data(value: Value, arch: str, known: int, findings: tuple[Finding, ...]) -> Any:
    """Thousands of instructions may share one. Values compare by their number alone, so the rest is in the key."""
    return as_data(replace(value, findings=findings))


@as_data.register
def _(descriptor: Descriptor) -> dict[str, Any]:
    return {
        "line": descriptor.line,
        "registers": descriptor.name,
        "known": f"0x{hex_digits(descriptor.known, 0, descriptor.value.layout.width)}",
        "value": _value_data(descriptor.value, descriptor.value.arch, descriptor.known, own_findings(descriptor)),
    }
