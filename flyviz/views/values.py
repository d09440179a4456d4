"""Views of values, layouts, comparisons, ports and TDM descriptors."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape
from typing import Any

from flyviz.bits import Field, Layout, Value, hex_digits
from flyviz.encodings.catalogue import ENCODINGS, Comparison
from flyviz.encodings.lanes import lane_sources
from flyviz.encodings.partial import can_be_drawn, copy_findings
from flyviz.encodings.tdm import tile_sentence
from flyviz.encodings.tdm_builder import Iteration, Padding, TdmDescriptor
from flyviz.findings import Finding
from flyviz.shown import as_data, as_html, as_markdown, as_svg, as_text
from flyviz.syntax.values import Port
from flyviz.targets import describe
from flyviz.views import diagram, look, pictures
from flyviz.views.drawing import Drawing

_HEADS = ("Field", "Bits", "Raw", "Reads as", "Meaning")
_WORD = 0xFFFF_FFFF


def _field_rows(value: Value) -> list[tuple[str, str, str, str, str]]:
    return [
        (each.name, each.bits, diagram.field_text(value, each), value.says(each.name), each.meaning)
        for each in diagram.high_first(value.layout)
    ]


def _text_body(value: Value) -> list[str]:
    remarks = [*map(str, value.findings), *(f"about: {note}" for note in value.layout.notes)]
    return [value.sentence, look.text_table(_field_rows(value), "  "), *remarks]


@as_text.register
def _(value: Value) -> str:
    return "\n".join([diagram.title(value), *_text_body(value)])


@as_markdown.register
def _(value: Value) -> str:
    table = look.markdown_table([_HEADS, *_field_rows(value)])
    remarks = [f"- **{each.severity}**: {each.message}" for each in value.findings] + [
        f"- {note}" for note in value.layout.notes
    ]
    parts = (
        f"`{diagram.title(value)}`: {value.sentence}",
        table,
        "\n".join(remarks),
        f"Source: {value.layout.source}.",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_hex(value: Value, bits: int) -> str:
    return f"0x{hex_digits(bits, 0, value.layout.width)}"


@as_data.register
def _(value: Value) -> dict[str, Any]:
    return {
        **{
            "encoding": value.encoding,
            "mode": value.mode,
            "arch": value.arch,
            "value": _as_hex(value, value.bits),
            **({"known": _as_hex(value, value.known)} if value.unknown else {}),
            "fields": {name: raw if value.knows(name) else None for name, raw in value.fields.items()},
        },
        "readings": {name: value.says(name) for name in value.fields if value.knows(name) and value.says(name)},
        **{"sentence": value.sentence, "findings": as_data(value.findings)},
        **{"source": value.layout.source, "notes": list(value.layout.notes)},
    }


@as_svg.register
def _(value: Value) -> str:
    return diagram.whole(value.layout, value).svg()


def field_chip(value: Value, field: Field, number: int) -> str:
    colour = diagram.colours(value.encoding)[field.name]
    return f'<span class="fv-chip" data-field="{field.name}" style="--c:{colour}">{number} {field.name}</span>'


def legend(value: Value) -> str:
    rows = (
        (field_chip(value, value.layout[name], number), look.code(bits), look.code(raw), escape(says), escape(meaning))
        for number, (name, bits, raw, says, meaning) in enumerate(_field_rows(value), 1)
    )
    return look.table(_HEADS, rows)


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
    heading = f'<p class="fv-dim" style="overflow-wrap:anywhere">{look.code(diagram.title(value))}</p>'
    said = look.findings(value.findings if findings is None else findings)
    drawn = diagram.bits_only(value).svg() + said + picture(value)
    return heading + sentence(value) + drawn + legend(value) + provenance(value.layout)


@as_html.register
def _(value: Value) -> str:
    return look.standalone(card(value))


@as_text.register
def _(layout: Layout) -> str:
    rows = [(each.name, each.bits, each.meaning) for each in diagram.high_first(layout)]
    return f"{layout.encoding}: {ENCODINGS[layout.encoding].title}\n{look.text_table(rows, '  ')}"


@as_svg.register
def _(layout: Layout) -> str:
    return diagram.whole(layout).svg()


@as_html.register
def _(layout: Layout) -> str:
    return look.standalone(layout.svg() + provenance(layout))


@as_text.register
def _(comparison: Comparison) -> str:
    blocks = [
        "\n".join([f"{value.encoding} {value.hex} on {describe(on)}", *_text_body(value)])
        for on, value in comparison.rows
    ]
    return "\n\n".join([*blocks, *comparison.absent])


@as_data.register
def _(comparison: Comparison) -> dict[str, Any]:
    rows = [{"generations": describe(on), **as_data(value)} for on, value in comparison.rows]
    return {"encoding": comparison.encoding, "values": rows, "absent": list(comparison.absent)}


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
            + "".join(f" <b>▲ {each.kind}</b>" for each in value.findings if each.severity != "note"),
        )
        for on, value in comparison.rows
    ]
    absent = "".join(f'<p class="fv-dim">{escape(line)}</p>' for line in comparison.absent)
    return (diagram.stacked(comparison).svg() if drawn else "") + look.table(("On", "It means"), rows) + absent


@as_html.register
def _(comparison: Comparison) -> str:
    heading = look.code(f"{comparison.encoding} {comparison.rows[0][1].hex}")
    return look.standalone(f"<p>{heading} on every generation</p>{generations(comparison)}")


def ported_code(port: Port) -> str:
    return port.code() or ("(the default: write nothing)" if port.values else "(no instruction is needed)")


@as_text.register
def _(port: Port) -> str:
    return "\n".join(
        [f"On {port.arch}:", *(f"  {line}" for line in ported_code(port).split("\n")), *map(str, port.findings)]
    )


@as_data.register
def _(port: Port) -> dict[str, Any]:
    return {
        "arch": port.arch,
        "code": port.code(),
        "values": as_data(port.values),
        "findings": as_data(port.findings),
    }


def port_body(port: Port) -> str:
    return f"<pre>{escape(ported_code(port))}</pre>{look.findings(port.findings)}"


@as_html.register
def _(port: Port) -> str:
    return look.standalone(f"<p>{look.code(diagram.title(port.source))} becomes, on {port.arch}:</p>{port_body(port)}")


def word_digits(value: Value) -> list[str]:
    """Lowest word first."""
    return [hex_digits(word, value.unknown >> 32 * number & _WORD, 32) for number, word in enumerate(value.words)]


def _overhang(copy: TdmDescriptor) -> str:
    if copy.inside == copy.tile:
        return ""
    if not all(copy.inside):
        return " None of the tile is inside the tensor: a load gives zeros, and a store is dropped."
    inside = "×".join(map(str, copy.inside))
    return f" Only {inside} of the tile is inside the tensor: a load fills the rest with zeros, and a store drops it."


def copy_sentence(copy: TdmDescriptor) -> str:
    if not can_be_drawn(copy.groups):
        return copy.groups[1].sentence
    return tile_sentence(copy.groups[1], copy.tile, copy.placement) + _overhang(copy)


def tile_picture(copy: TdmDescriptor) -> Drawing:
    """Empty where the tile's shape is not known."""
    return pictures.tile(copy) if can_be_drawn(copy.groups) else Drawing(diagram.WIDTH, 0, "", "")


def _term(term: object) -> str:
    if isinstance(term, Padding):
        return f"{term.amount} after every {term.every} {term.unit}"
    if isinstance(term, Iteration):
        return f"copies {term.copies}, global_step {term.global_step}, lds_step {term.lds_step}"
    return str(term)


def _terms(copy: TdmDescriptor) -> list[tuple[str, str]]:
    words = [(f"group {number}", " ".join(word_digits(group))) for number, group in enumerate(copy.groups)]
    if any(group.unknown for group in copy.groups[1:]) or not can_be_drawn(copy.groups):
        return words
    names = ("shape", "strides", "tile", "element_bytes", "padding", "workgroups", "barrier", "iterate", "gather")
    terms = [(name, _term(getattr(copy, name))) for name in names if getattr(copy, name) not in (None, ())]
    if copy.placement:
        terms[0] = ("shape", f"{copy.shape}, what remains of {copy.placement.shape} from {copy.placement.origin}")
        terms.insert(0, ("global_addr", f"{copy.groups[0]['global_addr']:#x}, the tile's first element"))
    return terms + words


@as_text.register
def _(copy: TdmDescriptor) -> str:
    return "\n".join([copy_sentence(copy), look.text_table(_terms(copy), "  "), *map(str, copy_findings(copy.groups))])


@as_svg.register
def _(copy: TdmDescriptor) -> str:
    return diagram.with_findings(tile_picture(copy), copy_findings(copy.groups)).svg()


def tdm_card(copy: TdmDescriptor, open_group: int | None = None) -> str:
    terms = look.table(("", ""), ((name, look.code(text)) for name, text in _terms(copy)))
    groups = "".join(
        look.folded(f"Bits of group {number}", group.svg(), number == open_group)
        for number, group in enumerate(copy.groups)
    )
    heading = f'<p class="fv-sentence">{escape(copy_sentence(copy))}</p>'
    drawn = pictures.tile(copy).svg() if can_be_drawn(copy.groups) else ""
    return heading + drawn + look.findings(copy_findings(copy.groups)) + terms + groups


@as_html.register
def _(copy: TdmDescriptor) -> str:
    return look.standalone(tdm_card(copy))
