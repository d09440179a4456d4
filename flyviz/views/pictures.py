"""What a value does, beyond its bits: which lane reads which, and where a TDM tile comes from and goes to."""

from collections.abc import Sequence

from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import counted
from flyviz.views.diagram import WIDTH
from flyviz.views.drawing import Drawing, svg_box, svg_text
from flyviz.views.look import BLUE, GREEN, GREY, ORANGE, PALETTE

_MIDDLE, _BOLD, _SMALL = 'text-anchor="middle"', 'font-weight="bold"', 'font-size="10" opacity=".8"'
_ROWS_DRAWN = 6
_TOP, _HEIGHT = 22, 92  # of the three panels, between their headings and captions
_CAPTION = _TOP + _HEIGHT + 14


def lanes(sources: Sequence[int | None]) -> Drawing:
    """Source lanes above, reading lanes below, each with the number of the lane that it reads."""
    left = 44
    cell = (WIDTH - left - 4) / len(sources)
    digits = f'{_MIDDLE} font-size="{8 if len(sources) > 32 else 10}"'
    parts = [svg_text(4, 15, "lane"), svg_text(4, 95, "reads")]
    for lane, source in enumerate(sources):
        x, colour = left + lane * cell, GREY if source is None else PALETTE[source // 4 % 4]
        parts += svg_box(x, 2, cell, 18, PALETTE[lane // 4 % 4]), svg_text(x + cell / 2, 15, lane, digits)
        parts += (
            svg_box(x, 82, cell, 18, colour),
            svg_text(x + cell / 2, 95, "–" if source is None else source, digits),
        )
        if source is not None:
            parts.append(f'<path d="M{left + (source + 0.5) * cell:g} 20L{x + cell / 2:g} 82" stroke="{colour}"/>')
    return Drawing(WIDTH, 104, "".join(parts), "Which lane reads which")


def _sizes(sizes: Sequence[object]) -> str:
    return "×".join(map(str, sizes))


def _tensor(copy: TdmDescriptor) -> str:
    """The two innermost axes. Each is scaled on its own, so that a thin tensor still shows."""
    origin, shape = copy.placement or ((0,), copy.shape)
    (rows, columns), (tile_rows, tile_columns) = (1, *shape)[-2:], (1, *copy.tile)[-2:]
    top, left = (0, *origin)[-2:]
    gather = copy.gather
    bands = [(top, tile_rows)] if gather is None else [(top + row, 1) for row in gather]
    across = 230 / max(columns, left + tile_columns, 1)
    down = _HEIGHT / max(rows, *(first + height for first, height in bands), 1)

    def box(first: int, height: int, width: int, colour: str, opacity: float, more: str = "") -> str:
        x, y = 8 + left * across, _TOP + first * down
        return svg_box(x, y, max(width * across, 2), max(height * down, 2), colour, opacity, more)

    parts = [svg_box(8, _TOP, columns * across, rows * down, GREY, 0.1)]
    for first, height in bands:
        rows_inside, columns_inside = min(height, rows - first), min(tile_columns, columns - left)
        if (rows_inside, columns_inside) != (height, tile_columns):
            parts.append(box(first, height, tile_columns, ORANGE, 0.15, 'stroke-dasharray="3 2"'))
        if rows_inside > 0 and columns_inside > 0 and all(copy.inside):
            parts.append(box(first, rows_inside, columns_inside, BLUE, 0.55))
    what = f"tile {_sizes(copy.tile)}" if gather is None else counted(len(gather), "gathered rows")
    if copy.inside != copy.tile:
        what += ", past the edge (dashed)"
    known = shape if len(copy.groups) > 2 else [size or "?" for size in shape]
    return (
        svg_text(8, 14, "In memory", _BOLD)
        + svg_text(76, 14, f"tensor {_sizes(known)}"[:35], _SMALL)
        + "".join(parts)
        + svg_text(8, _CAPTION, what[:44], _SMALL)
    )


def _lds(copy: TdmDescriptor) -> str:
    """The first rows of the tile, each with the gaps that fall inside it or at its end."""
    x, width, row_bytes = 290, 370, copy.tile[-1] * copy.element_bytes
    gap, every = (4 * copy.padding.amount, 4 * copy.padding.every) if copy.padding else (0, 1 << 62)
    rows = min((1, *copy.tile)[-2], _ROWS_DRAWN)
    scale = (width - 50) / max(row_bytes + gap * -(-row_bytes // every), 1)
    parts = [svg_text(x, 14, "In LDS", _BOLD), svg_text(x + 50, 14, f"rows of {row_bytes:,} bytes, by offset", _SMALL)]
    for row in range(rows):
        start, y = row * row_bytes, _TOP + 15.5 * row
        gaps = range((start // every + 1) * every, start + row_bytes + 1, every)
        parts.append(svg_text(x + 44, y + 11, start + gap * (start // every), f'text-anchor="end" {_SMALL}'))
        parts.append(svg_box(x + 50, y, (row_bytes + gap * len(gaps)) * scale, 13, BLUE, 0.35))
        for n, end in enumerate(gaps[:64]):
            parts.append(svg_box(x + 50 + (end - start + gap * n) * scale, y, gap * scale, 13, ORANGE, 0.9))
    words = f"solid: a gap of {gap:,} bytes after every {every:,}" if gap else "no padding"
    return "".join(parts) + svg_text(x, _CAPTION, words, _SMALL)


def _cluster(copy: TdmDescriptor) -> str:
    x, parts = 700, []
    for number in range(16):
        left, top, chosen = x + 35 * (number % 4), _TOP + 24 * (number // 4), number in copy.workgroups
        colour, opacity = (GREEN, 0.5) if chosen else (GREY, 0.06)
        parts.append(svg_box(left, top, 31, 20, colour, opacity))
        parts.append(
            svg_text(
                left + 15.5,
                top + 14,
                f"✓{number}" if chosen else number,
                f"{_MIDDLE} {_BOLD if chosen else _SMALL}",
            )
        )
    words = f"the tile goes to {len(copy.workgroups)}" if copy.workgroups else "no mask: own workgroup"
    return svg_text(x, 14, "Workgroups", _BOLD) + "".join(parts) + svg_text(x, _CAPTION, words, _SMALL)


def tile(copy: TdmDescriptor) -> Drawing:
    return Drawing(
        WIDTH,
        _CAPTION + 6,
        _tensor(copy) + _lds(copy) + _cluster(copy),
        "The tile in its tensor, in LDS and across workgroups",
    )
