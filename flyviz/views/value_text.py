"""Values, layouts and comparisons as text, Markdown and JSON. Nothing here draws, so a command starts fast."""

from typing import Any

from flyviz.bits import Field, Layout, Value, hex_digits
from flyviz.encodings.catalogue import Comparison
from flyviz.encodings.families import ENCODINGS
from flyviz.shown import as_data, as_markdown, as_text
from flyviz.targets import describe
from flyviz.views.plain_tables import markdown_table, text_table

_WIDEST_IN_BINARY = 6
HEADS = ("Field", "Bits", "Raw", "Reads as", "Meaning")
_WORD = 0xFFFF_FFFF


def high_first(layout: Layout) -> list[Field]:
    """The fields in reading order: word 0 first, and each word from its high bit."""
    return sorted(layout.fields, key=lambda field: (field.ranges[0][1] // 32, -field.ranges[0][1]))


def raw_text(field: Field, raw: int, unknown: int = 0) -> str:
    """A field that is partly unknown shows what is certain: its bits if it is short, or else its hex digits."""
    if not unknown:
        return hex(raw) if field.max >> 32 and raw > 9 else str(raw)
    width = field.max.bit_length()
    if unknown == field.max:
        return "?"
    if width <= _WIDEST_IN_BINARY:
        return "0b" + "".join("?" if unknown >> bit & 1 else str(raw >> bit & 1) for bit in reversed(range(width)))
    digits = hex_digits(raw, unknown, width)
    return f"0x{digits}" if digits.strip("?") else "?"


def field_text(value: Value, field: Field) -> str:
    return raw_text(field, field.read(value.bits), field.read(value.unknown) if value.unknown else 0)


def title(value: Value) -> str:
    return f"{value.encoding}{f' ({value.mode})' if value.mode else ''} {value.hex} on {value.arch}"


def word_digits(value: Value) -> list[str]:
    """Lowest word first."""
    return [hex_digits(word, value.unknown >> 32 * number & _WORD, 32) for number, word in enumerate(value.words)]


def field_rows(value: Value) -> list[tuple[str, str, str, str, str]]:
    return [
        (field.name, field.bits, field_text(value, field), value.says(field.name), field.meaning)
        for field in high_first(value.layout)
    ]


def _text_body(value: Value) -> list[str]:
    remarks = [*map(str, value.findings), *(f"about: {note}" for note in value.layout.notes)]
    return [value.sentence, text_table(field_rows(value), "  "), *remarks]


@as_text.register
def _(value: Value) -> str:
    return "\n".join([title(value), *_text_body(value)])


@as_markdown.register
def _(value: Value) -> str:
    table = markdown_table([HEADS, *field_rows(value)])
    remarks = [f"- **{finding.severity}**: {finding.message}" for finding in value.findings] + [
        f"- {note}" for note in value.layout.notes
    ]
    parts = (
        f"`{title(value)}`: {value.sentence}",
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


@as_text.register
def _(layout: Layout) -> str:
    rows = [(field.name, field.bits, field.meaning) for field in high_first(layout)]
    return f"{layout.encoding}: {ENCODINGS[layout.encoding].title}\n{text_table(rows, '  ')}"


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
