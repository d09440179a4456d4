"""Bit diagrams, as an ISA manual draws them, with a value's bits filled in."""

import textwrap
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from html import escape
from typing import NamedTuple

from flyviz.bits import Field, Layout, Value
from flyviz.encodings.catalogue import ENCODINGS, Comparison
from flyviz.targets import Generation, describe, merged
from flyviz.views.look import COUNTER_COLOURS, GREY, PALETTE, svg, svg_box, svg_text

WIDTH = 848
_MARGIN, _CHARACTER = 8, 6.7  # the advance of 11px monospace, rounded up
_NUMBERS, _CELL, _STRIP, _LINE = 13, 24, 60, 16
_MIDDLE, _FAINT = 'text-anchor="middle"', 'font-size="9" opacity=".7"'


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


def high_first(layout: Layout) -> list[Field]:
    """The fields in reading order: word 0 first, and each word from its high bit."""
    return sorted(layout.fields, key=lambda each: (each.ranges[0][1] // 32, -each.ranges[0][1]))


def tags(layouts: Iterable[Layout]) -> dict[str, int]:
    """The number that stands for a field where its name does not fit."""
    return {name: n for n, name in enumerate(dict.fromkeys(f.name for each in layouts for f in high_first(each)), 1)}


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


def _cell_width(layout: Layout) -> int:
    return min((WIDTH - 2 * _MARGIN) // min(layout.width, 32), 52)


def _frame(layout: Layout, word: int, numbered: Mapping[str, int], clickable: bool) -> str:
    """One word's boxes, bit numbers and labels, with its top left corner at the origin."""
    pieces, cell = _pieces(layout, word), _cell_width(layout)
    top, parts = pieces[0].high, []
    for name, high, low in pieces:
        x, width = (top - high) * cell, (high - low + 1) * cell
        box = svg_box(
            x + 0.5,
            _NUMBERS,
            width - 1,
            _CELL,
            colours(layout.encoding).get(name, GREY),
            0.24 if name else 0.08,
            "" if name else 'stroke-dasharray="2 3"',
        )
        edges = "".join(svg_text((top - bit + 0.5) * cell, 9, bit, f"{_MIDDLE} {_FAINT}") for bit in {high, low})
        label = name if len(name) * _CHARACTER <= width - 4 else numbered[name]
        caption = svg_text(x + width / 2, _NUMBERS + _CELL + 13, label, _MIDDLE)
        about = f"<title>{escape(f'{name}: {layout[name].meaning}' if name else 'unused')}</title>"
        cells = "".join(
            f'<rect class="fv-bit" x="{(top - bit) * cell}" y="{_NUMBERS}" width="{cell}" height="{_CELL}" '
            'data-do="flip" '
            f'data-bit="{bit}" tabindex="{-(bit != layout.width - 1 and bit != 31)}" role="button" '
            f'aria-label="bit {bit} {name}"/>'
            for bit in (range(high, low - 1, -1) if clickable else ())
        )
        parts.append(
            f'<g data-field="{name}">{about}{box}{edges}{caption}{cells}</g>'
            if name
            else f"<g>{about}{box}{edges}{cells}</g>"
        )
    return "".join(parts)


def _digits(layout: Layout, word: int, bits: int) -> str:
    count, cell = min(layout.width - 32 * word, 32), _cell_width(layout)
    digits = f"{bits >> 32 * word & (1 << count) - 1:0{count}b}"
    parts = []
    for digit, style in (("1", 'font-weight="bold"'), ("0", 'opacity=".5"')):
        if xs := [str(n * cell + cell // 2) for n, each in enumerate(digits) if each == digit]:
            parts.append(
                f'<text x="{" ".join(xs)}" y="30" font-size="13" {_MIDDLE} pointer-events="none" {style}>'
                f"{digit * len(xs)}</text>"
            )
    return "".join(parts)


def _words(layout: Layout) -> range:
    return range(-(-layout.width // 32))


@lru_cache(maxsize=256)
def _frames(layout: Layout, clickable: bool) -> tuple[str, ...]:
    return tuple(_frame(layout, word, tags([layout]), clickable) for word in _words(layout))


def _at(y: float, body: str) -> str:
    return f'<g transform="translate({_MARGIN} {y:g})">{body}</g>'


def _wrapped(text: str, x: float = 0, character: float = _CHARACTER) -> list[str]:
    room = int((WIDTH - 2 * _MARGIN - x) / character)
    return [text] if len(text) <= room else textwrap.wrap(text, room)


def _paragraph(text: str, y: float, size: int = 13) -> tuple[str, float]:
    lines = _wrapped(text, character=_CHARACTER * size / 11)
    more = f'font-size="{size}"'
    return "".join(svg_text(_MARGIN, y + _LINE * (n + 1), line, more) for n, line in enumerate(lines)), y + _LINE * len(
        lines
    ) + 6


def raw_text(field: Field, raw: int) -> str:
    return hex(raw) if field.max >> 32 and raw > 9 else str(raw)


@lru_cache(maxsize=256)
def _legend_heads(layout: Layout) -> tuple[float, list[tuple[Field, str]]]:
    """Where each legend row's words start, and the part before them, which no value changes."""
    names_end = 30 + _CHARACTER * (max(len(each.name) for each in layout.fields) + 2)
    heads = [
        (
            each,
            svg_box(0.5, 0.5, 22, 13, colours(layout.encoding)[each.name])
            + svg_text(11.5, 11, number, f'{_MIDDLE} font-size="9"')
            + svg_text(30, 11, each.name, 'font-weight="bold"')
            + svg_text(names_end, 11, each.bits, 'opacity=".7"'),
        )
        for number, each in enumerate(high_first(layout), 1)
    ]
    return names_end + _CHARACTER * (max(len(each.bits) for each in layout.fields) + 2), heads


def _legend(layout: Layout, bits: int | None, y: float) -> tuple[str, float]:
    x, heads = _legend_heads(layout)
    parts = []
    for each, head in heads:
        words = each.meaning
        if bits is not None:
            raw = each.read(bits)
            shown, says = raw_text(each, raw), each.says(raw)
            words = f"= {shown} ({says}): {words}" if says and says != shown else f"= {shown}: {words}"
        lines = _wrapped(words, x)
        text = "".join([svg_text(x, 11 + 14 * n, line) for n, line in enumerate(lines)])
        parts.append(f'<g data-field="{each.name}" transform="translate({_MARGIN} {y:g})">{head}{text}</g>')
        y += 3 + 14 * len(lines)
    return "".join(parts), y + 4


def _strips(layout: Layout, bits: int | None, y: float, clickable: bool) -> tuple[str, float]:
    frames = enumerate(_frames(layout, clickable))
    strips = (
        _at(y + _STRIP * word, frame + ("" if bits is None else _digits(layout, word, bits))) for word, frame in frames
    )
    return "".join(strips), y + _STRIP * len(_words(layout))


def title(value: Value) -> str:
    return f"{value.encoding}{f' ({value.mode})' if value.mode else ''} {value.hex} on {value.arch}"


def bits_only(value: Value, clickable: bool = False) -> str:
    """For a page that gives the sentence and the legend as HTML."""
    strips, y = _strips(value.layout, value.bits, 2, clickable)
    return svg(WIDTH, y, strips, title(value))


def whole(layout: Layout, value: Value | None = None) -> str:
    """A picture that stands alone: heading, sentence, bits and legend."""
    bits, name = (None, layout.encoding) if value is None else (value.bits, title(value))
    heading, y = _paragraph(name, 0, 11)
    sentence, y = _paragraph(ENCODINGS[layout.encoding].title if value is None else value.sentence, y)
    strips, y = _strips(layout, bits, y + 4, False)
    legend, y = _legend(layout, bits, y)
    return svg(WIDTH, y, heading + sentence + strips + legend, name)


@lru_cache(maxsize=64)
def _stack(rows: tuple[tuple[Generation, Layout], ...]) -> tuple[list[tuple[int, Layout, str]], list[str]]:
    """For each word, one labelled frame for each distinct arrangement; then the key to the numbered fields."""
    numbered, frames = tags(layout for _, layout in rows), []
    for word in _words(rows[0][1]):
        for on, layout in merged(rows, partial(_pieces, word=word)):
            label = svg_text(0, -3, describe(on) + f", word {word}" * (layout.width > 32), 'font-weight="bold"')
            frames.append((word, layout, label + _frame(layout, word, numbered, False)))
    cell = _cell_width(rows[0][1])
    narrow = {
        piece.name
        for word, layout, _ in frames
        for piece in _pieces(layout, word)
        if len(piece.name) * _CHARACTER > (piece.high - piece.low + 1) * cell - 4
    }
    return frames, _wrapped("  ".join(f"{number}\xa0{name}" for name, number in numbered.items() if name in narrow))


def stacked(comparison: Comparison) -> str:
    """One row for each distinct layout, bit under bit."""
    frames, key = _stack(tuple((on, value.layout) for on, value in comparison.rows))
    bits, step = comparison.rows[0][1].bits, _STRIP + 14
    parts = [_at(16 + step * n, frame + _digits(layout, word, bits)) for n, (word, layout, frame) in enumerate(frames)]
    y = step * len(frames)
    parts += [svg_text(_MARGIN, y + 10 + 14 * n, line, 'opacity=".8"') for n, line in enumerate(key)]
    return svg(WIDTH, y + 4 + 14 * len(key), "".join(parts), f"{comparison.encoding} on every generation")
