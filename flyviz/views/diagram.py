"""Bit diagrams, as an ISA manual draws them, with a value's bits filled in."""

import textwrap
import zlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from html import escape
from typing import NamedTuple

from flyviz.bits import Field, Layout, Value
from flyviz.encodings.catalogue import Comparison
from flyviz.encodings.families import ENCODINGS
from flyviz.findings import Finding
from flyviz.generations import Generation
from flyviz.targets import describe, merged
from flyviz.views.drawing import Drawing, svg_box, svg_text
from flyviz.views.look import COUNTER_COLOURS, GREY, PALETTE, SEVERITY_COLOURS, SIGNS
from flyviz.views.value_text import field_text, high_first, title

WIDTH = 848
_MARGIN, _CHARACTER = 8, 6.7  # the advance of 11px monospace, rounded up
_LINE, _TAG_WIDTH = 16, 14
_MIDDLE, _DASHED = 'text-anchor="middle"', 'stroke-dasharray="2 3"'


class Size(NamedTuple):
    """A diagram's width, and the heights of one word's bit numbers, boxes and whole strip."""

    width: int
    numbers: int
    boxes: int
    strip: int


FULL = Size(WIDTH, 13, 24, 60)
COMPACT = Size(496, 10, 16, 41)  # for a descriptor's many words, beside its fields


class _Piece(NamedTuple):
    name: str  # '' for unused bits
    high: int
    low: int


@cache
def colours(encoding: str) -> Mapping[str, str]:
    """A field has one colour on every generation, and a counter one everywhere."""
    ordered = (
        f.name for _, layout in ENCODINGS[encoding].layouts for f in sorted(layout.fields, key=lambda f: f.ranges[0])
    )
    return {name: COUNTER_COLOURS.get(name, PALETTE[n % 7]) for n, name in enumerate(dict.fromkeys(ordered))}


def tags(layouts: Iterable[Layout]) -> dict[str, int]:
    """The number that stands for a field where its name does not fit."""
    return {
        name: n for n, name in enumerate(dict.fromkeys(f.name for layout in layouts for f in high_first(layout)), 1)
    }


def _pieces(layout: Layout, word: int) -> tuple[_Piece, ...]:
    owner = {bit: f for f in layout.fields for high, low in f.ranges for bit in range(low, high + 1)}
    pieces: list[_Piece] = []
    for bit in reversed(range(32 * word, min(32 * word + 32, layout.width))):
        name = owner[bit].name if bit in owner else ""
        if pieces and pieces[-1].name == name:
            pieces[-1] = pieces[-1]._replace(low=bit)
        else:
            pieces.append(_Piece(name, bit, bit))
    return tuple(pieces)


def _cell_width(layout: Layout, size: Size = FULL) -> int:
    return min((size.width - 2 * _MARGIN) // min(layout.width, 32), 52)


def _bit_buttons(layout: Layout, piece: _Piece, top: int, size: Size) -> str:
    """Only the first takes the Tab key; the arrows reach the rest."""
    cell, first = _cell_width(layout, size), min(layout.width, 32) - 1
    return "".join(
        f'<rect class="fv-bit" x="{(top - bit) * cell}" y="{size.numbers}" width="{cell}" height="{size.boxes}" '
        f'data-do="flip" data-bit="{bit}" tabindex="{0 if bit == first else -1}" role="button" '
        f'aria-label="bit {bit} {piece.name}"/>'
        for bit in range(piece.high, piece.low - 1, -1)
    )


def _tag(middle: float, top: float, number: int, colour: str) -> str:
    """A field's number, in a ring, so that it cannot pass for a bit's value or run into the next."""
    ring = svg_box(middle - _TAG_WIDTH / 2, top, _TAG_WIDTH, 12, colour, 0.24, 'rx="6"')
    return ring + svg_text(middle, top + 9, number, f'{_MIDDLE} font-size="8.5"')


def _frame(layout: Layout, word: int, numbered: Mapping[str, int], clickable: bool = False, size: Size = FULL) -> str:
    """One word's boxes, bit numbers and labels, with its top left corner at the origin."""
    pieces, cell = _pieces(layout, word), _cell_width(layout, size)
    top, parts = pieces[0].high, []
    numbers_style = f'{_MIDDLE} font-size="{min(9, cell // 2)}" opacity=".7"'
    for piece in pieces:
        name, high, low = piece
        x, width = (top - high) * cell, (high - low + 1) * cell
        box = x + 0.5, size.numbers, width - 1, size.boxes
        rest = "".join(svg_text((top - bit + 0.5) * cell, size.numbers - 3, bit, numbers_style) for bit in {high, low})
        if clickable:
            rest += _bit_buttons(layout, piece, top, size)
        if not name:
            parts.append(
                f"<g><title>in no field of {layout.encoding}</title>{svg_box(*box, GREY, 0.08, _DASHED)}{rest}</g>"
            )
            continue
        colour, middle, under = colours(layout.encoding)[name], x + width / 2, size.numbers + size.boxes
        if len(name) * _CHARACTER <= width - 4:
            label = svg_text(middle, under + 12, name, _MIDDLE)
        else:
            label = _tag(middle, under + 2, numbered[name], colour)
        parts.append(
            f'<g data-field="{name}"><title>{escape(f"{name}: {layout[name].meaning}")}</title>'
            f"{svg_box(*box, colour, 0.24)}{label}{rest}</g>"
        )
    frame = "".join(parts)
    # No value changes a frame, and its key lets a widget's script pass over one that it has drawn before.
    return f'<g data-frame="{zlib.crc32(frame.encode()):x}">{frame}</g><!--frame-->'


def _digits(layout: Layout, word: int, value: Value, size: Size = FULL) -> str:
    count, cell = min(layout.width - 32 * word, 32), _cell_width(layout, size)
    digits, hidden = (f"{bits >> 32 * word & (1 << count) - 1:0{count}b}" for bits in (value.bits, value.unknown))
    styles = {"1": 'font-weight="bold"', "0": 'opacity=".5"'}
    if "1" in hidden:
        digits = "".join("?" if flag == "1" else digit for digit, flag in zip(digits, hidden, strict=True))
        styles["?"] = 'font-style="italic" opacity=".75"'
    place = f'y="{size.numbers + size.boxes // 2 + 5}" font-size="13" {_MIDDLE} pointer-events="none"'
    parts = []
    for digit, style in styles.items():
        xs = [str(n * cell + cell // 2) for n, shown in enumerate(digits) if shown == digit]
        parts.append(f'<text x="{" ".join(xs)}" {place} {style}>{digit * len(xs)}</text>')
    return "".join(parts)


def _words(layout: Layout) -> range:
    return range(-(-layout.width // 32))


@lru_cache(maxsize=256)
def _frames(layout: Layout, clickable: bool, size: Size) -> tuple[str, ...]:
    return tuple(_frame(layout, word, tags([layout]), clickable, size) for word in _words(layout))


def _at(y: float, body: str) -> str:
    return f'<g transform="translate({_MARGIN} {y:g})">{body}</g>'


def _wrapped(text: str, x: float = 0, character: float = _CHARACTER) -> list[str]:
    room = int((WIDTH - 2 * _MARGIN - x) / character)
    return [text] if len(text) <= room else textwrap.wrap(text, room)


def _paragraph(text: str, y: float, size: int = 13) -> tuple[str, float]:
    lines = _wrapped(text, character=_CHARACTER * size / 11)
    drawn = (svg_text(_MARGIN, y + _LINE * number, line, f'font-size="{size}"') for number, line in enumerate(lines, 1))
    return "".join(drawn), y + _LINE * len(lines) + 6


def _findings(findings: Iterable[Finding], y: float) -> tuple[str, float]:
    parts: list[str] = []
    for finding in findings:
        text, bottom = _paragraph(f"{SIGNS[finding.severity]} {finding.severity}: {finding.message}", y, 11)
        parts += svg_box(2, y + 3, WIDTH - 4, bottom - y - 3, SEVERITY_COLOURS[finding.severity], 0.1), text
        y = bottom + 3
    return "".join(parts), y


def with_findings(drawing: Drawing, findings: Iterable[Finding]) -> Drawing:
    """For a picture that leaves its page, and must take its warnings along."""
    said, y = _findings(findings, drawing.height)
    return drawing._replace(height=y, body=drawing.body + said)


@lru_cache(maxsize=256)
def _legend_heads(layout: Layout) -> tuple[float, list[tuple[Field, str]]]:
    """Where each legend row's words start, and the part before them, which no value changes."""
    names_end = 30 + _CHARACTER * (max(len(field.name) for field in layout.fields) + 2)
    heads = [
        (
            field,
            svg_box(0.5, 0.5, 22, 13, colours(layout.encoding)[field.name])
            + svg_text(11.5, 11, number, f'{_MIDDLE} font-size="9"')
            + svg_text(30, 11, field.name, 'font-weight="bold"')
            + svg_text(names_end, 11, field.bits, 'opacity=".7"'),
        )
        for number, field in enumerate(high_first(layout), 1)
    ]
    return names_end + _CHARACTER * (max(len(field.bits) for field in layout.fields) + 2), heads


def _legend(layout: Layout, value: Value | None, y: float) -> tuple[str, float]:
    x, heads = _legend_heads(layout)
    parts = []
    for field, head in heads:
        words = field.meaning
        if value is not None:
            shown, says = field_text(value, field), value.says(field.name)
            words = f"= {shown} ({says}): {words}" if says and says != shown else f"= {shown}: {words}"
        lines = _wrapped(words, x)
        text = "".join([svg_text(x, 11 + 14 * n, line) for n, line in enumerate(lines)])
        parts.append(f'<g data-field="{field.name}" transform="translate({_MARGIN} {y:g})">{head}{text}</g>')
        y += 3 + 14 * len(lines)
    return "".join(parts), y + 4


def _strips(layout: Layout, value: Value | None, y: float, clickable: bool, size: Size = FULL) -> tuple[str, float]:
    strips = (
        _at(y + size.strip * word, frame + ("" if value is None else _digits(layout, word, value, size)))
        for word, frame in enumerate(_frames(layout, clickable, size))
    )
    return "".join(strips), y + size.strip * len(_words(layout))


def bits_only(value: Value, clickable: bool = False, size: Size = FULL) -> Drawing:
    """For a page that gives the sentence and the legend as HTML."""
    strips, y = _strips(value.layout, value, 2, clickable, size)
    return Drawing(size.width, y, strips, title(value))


def whole(layout: Layout, value: Value | None = None) -> Drawing:
    """A picture that stands alone: heading, sentence, findings, bits and legend."""
    name = layout.encoding if value is None else title(value)
    heading, y = _paragraph(name, 0, 11)
    sentence, y = _paragraph(ENCODINGS[layout.encoding].title if value is None else value.sentence, y)
    findings, y = _findings(() if value is None else value.findings, y)
    strips, y = _strips(layout, value, y + 4, False)
    legend, y = _legend(layout, value, y)
    return Drawing(WIDTH, y, heading + sentence + findings + strips + legend, name)


@lru_cache(maxsize=64)
def _stack(rows: tuple[tuple[Generation, Layout], ...]) -> tuple[list[tuple[int, Layout, str]], list[str]]:
    """For each word, one labelled frame for each distinct arrangement; then the key to the numbered fields."""
    numbered, frames = tags(layout for _, layout in rows), []
    for word in _words(rows[0][1]):
        for on, layout in merged(rows, partial(_pieces, word=word)):
            caption = f"{describe(on)}, word {word}" if layout.width > 32 else describe(on)
            label = svg_text(0, -3, caption, 'font-weight="bold"')
            frames.append((word, layout, label + _frame(layout, word, numbered)))
    cell = _cell_width(rows[0][1])
    narrow = {
        piece.name
        for word, layout, _ in frames
        for piece in _pieces(layout, word)
        if len(piece.name) * _CHARACTER > (piece.high - piece.low + 1) * cell - 4
    }
    return frames, _wrapped("  ".join(f"{number}\xa0{name}" for name, number in numbered.items() if name in narrow))


def stacked(comparison: Comparison) -> Drawing:
    """One row for each distinct layout, bit under bit."""
    frames, key = _stack(tuple((on, value.layout) for on, value in comparison.rows))
    value, step = comparison.rows[0][1], FULL.strip + 14
    parts = [_at(16 + step * n, frame + _digits(layout, word, value)) for n, (word, layout, frame) in enumerate(frames)]
    y = step * len(frames)
    parts += [svg_text(_MARGIN, y + 10 + 14 * n, line, 'opacity=".8"') for n, line in enumerate(key)]
    return Drawing(WIDTH, y + 4 + 14 * len(key), "".join(parts), f"{comparison.encoding} on every generation")
