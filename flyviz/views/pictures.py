"""What a value does, beyond its bits: which lane reads which, and where a TDM tile comes from and goes to."""

from collections.abc import Sequence

from flyviz.encodings.tdm_builder import TdmDescriptor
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
    (rows, columns), (tile_rows, tile_columns) = (1, *copy.shape)[-2:], (1, *copy.tile)[-2:]
    gather = copy.gather
    across = 230 / max(columns, tile_columns, 1)
    down = _HEIGHT / max(rows, tile_rows, *(row + 1 for row in gather or ()), 1)
    bands = [(0, tile_rows)] if gather is None else [(row, 1) for row in gather]
    fits = tile_columns <= columns and all(top + height <= rows for top, height in bands)
    tiles = [
        svg_box(8, _TOP + top * down, max(tile_columns * across, 2), max(height * down, 2), BLUE, 0.55)
        for top, height in bands
    ]
    what = f"tile {_sizes(copy.tile)}" if gather is None else f"{len(gather)} gathered rows"
    return (
        svg_text(8, 14, "In memory", _BOLD)
        + svg_text(76, 14, f"tensor {_sizes([size or '?' for size in copy.shape])}"[:35], _SMALL)
        + svg_box(8, _TOP, columns * across, rows * down, GREY, 0.1)
        + "".join(tiles)
        + svg_text(8, _CAPTION, f"{what}{'' if fits else ', past the edge'}"[:44], _SMALL)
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
    words = f"{len(copy.workgroups)} receive the tile" if copy.workgroups else "no mask: own workgroup"
    return svg_text(x, 14, "Workgroups", _BOLD) + "".join(parts) + svg_text(x, _CAPTION, words, _SMALL)


def tile(copy: TdmDescriptor) -> Drawing:
    return Drawing(
        WIDTH,
        _CAPTION + 6,
        _tensor(copy) + _lds(copy) + _cluster(copy),
        "The tile in its tensor, in LDS and across workgroups",
    )
