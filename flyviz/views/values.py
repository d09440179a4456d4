"""Values, layouts and comparisons as pictures."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape

from flyviz.bits import Field, Layout, Value
from flyviz.encodings.catalogue import Comparison
from flyviz.encodings.lanes import lane_sources
from flyviz.encodings.partial import can_be_drawn
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import Finding
from flyviz.shown import as_html, as_svg
from flyviz.targets import describe
from flyviz.views import diagram, look, pictures
from flyviz.views.value_text import HEADS, field_rows, title


@as_svg.register
def _(value: Value) -> str:
    return diagram.whole(value.layout, value).svg()


def field_chip(value: Value, field: Field, number: int) -> str:
    colour = diagram.colours(value.encoding)[field.name]
    return f'<span class="fv-chip" data-field="{field.name}" style="--c:{colour}">{number} {field.name}</span>'


def legend(value: Value) -> str:
    rows = (
        (field_chip(value, value.layout[name], number), look.code(bits), look.code(raw), escape(says), escape(meaning))
        for number, (name, bits, raw, says, meaning) in enumerate(field_rows(value), 1)
    )
    return look.table(HEADS, rows)


def picture(value: Value) -> str:
    if sources := lane_sources(value):
        return pictures.lanes(sources).svg()
    if value.encoding == "tdm_group1" and value["tile_dim0"] and can_be_drawn([value]):
        return pictures.tile(TdmDescriptor((value,))).svg()
    return ""


def provenance(layout: Layout) -> str:
    return "".join(f'<p class="fv-dim">{look.prose(line)}</p>' for line in (*layout.notes, f"Source: {layout.source}."))


def sentence(value: Value) -> str:
    return f'<p class="fv-sentence">{escape(value.sentence)}</p>'


def card(value: Value, findings: Iterable[Finding] | None = None) -> str:
    heading = f'<p class="fv-dim" style="overflow-wrap:anywhere">{look.code(title(value))}</p>'
    said = look.findings(value.findings if findings is None else findings)
    drawn = diagram.bits_only(value).svg() + said + picture(value)
    return heading + sentence(value) + drawn + legend(value) + provenance(value.layout)


@as_html.register
def _(value: Value) -> str:
    return look.standalone(card(value))


@as_svg.register
def _(layout: Layout) -> str:
    return diagram.whole(layout).svg()


@as_html.register
def _(layout: Layout) -> str:
    return look.standalone(layout.svg() + provenance(layout))


@as_svg.register
def _(comparison: Comparison) -> str:
    warnings = (
        replace(finding, message=f"Read for {describe(on)}. {finding.message}")
        for on, value in comparison.rows
        for finding in value.findings
        if finding.severity != "note"
    )
    return diagram.with_findings(diagram.stacked(comparison), warnings).svg()


def generations(comparison: Comparison, drawn: bool = True) -> str:
    rows = [
        (
            escape(describe(on)),
            escape(value.sentence)
            + "".join(f" <b>▲ {finding.kind}</b>" for finding in value.findings if finding.severity != "note"),
        )
        for on, value in comparison.rows
    ]
    absent = "".join(f'<p class="fv-dim">{escape(line)}</p>' for line in comparison.absent)
    return (diagram.stacked(comparison).svg() if drawn else "") + look.table(("On", "It means"), rows) + absent


@as_html.register
def _(comparison: Comparison) -> str:
    heading = look.code(f"{comparison.encoding} {comparison.rows[0][1].hex}")
    return look.standalone(f"<p>{heading} on every generation</p>{generations(comparison)}")
