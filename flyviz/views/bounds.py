"""Views of whether a buffer access is in bounds."""

from html import escape

from flyviz.encodings.buffer_bounds import Bounds
from flyviz.encodings.buffer_checks import DWORD
from flyviz.findings import counted, listed
from flyviz.shown import as_html, as_svg, as_text
from flyviz.views import look
from flyviz.views.drawing import Drawing, svg_box, svg_text

_VERDICTS = {True: "In bounds", False: "Out of bounds", None: "Unknown"}
_CELLS = {True: (look.GREEN, "✓ passes"), False: (look.RED, "✖ fails"), None: (look.GREY, "? unknown")}
_DWORDS_DRAWN = 4  # the widest instruction
_CELL_WIDTH, _CELL_HEIGHT = 130, 38


def verdict(bounds: Bounds) -> str:
    return "Partly out of bounds" if bounds.inside is False and bounds.bytes_inside else _VERDICTS[bounds.inside]


def _effect(bounds: Bounds) -> str:
    if bounds.inside is not False:
        return ""
    if bounds.bytes_inside == 0:
        return "A load gives 0, and a store is dropped."
    passing = "Each dword is checked alone"
    if bounds.bytes_inside is not None:
        passing = f"The first {counted(bounds.bytes_inside, 'bytes')} of {bounds.size:,} pass"
    return (
        f"{passing}: for those that fail a load gives 0, and a store is dropped. An atomic or typed access fails whole."
    )


def _numbers(bounds: Bounds) -> str:
    terms = [f"{name} is {number:,}" for name, number in bounds.terms.items()]
    return f"Here {listed(terms)}." if terms else ""


def _dwords(bounds: Bounds) -> Drawing:
    """Each dword of the access, by its bytes' place in the access."""
    starts, parts = range(0, bounds.size, DWORD)[:_DWORDS_DRAWN], []
    for number, start in enumerate(starts):
        end = min(start + DWORD, bounds.size)
        colour, words = _CELLS[None if bounds.bytes_inside is None else end <= bounds.bytes_inside]
        left = 1 + number * (_CELL_WIDTH + 4)
        place = f"bytes {start} to {end - 1}" if end - start > 1 else f"byte {start}"
        parts.append(svg_box(left, 1, _CELL_WIDTH, _CELL_HEIGHT, colour))
        parts.append(svg_text(left + _CELL_WIDTH / 2, 16, place, 'text-anchor="middle" opacity=".8"'))
        parts.append(svg_text(left + _CELL_WIDTH / 2, 32, words, 'text-anchor="middle" font-weight="bold"'))
    return Drawing(len(starts) * (_CELL_WIDTH + 4), _CELL_HEIGHT + 2, "".join(parts), "Each dword of the access")


@as_text.register
def _(bounds: Bounds) -> str:
    return " ".join(filter(None, (f"{verdict(bounds)}: {bounds.rule}", _numbers(bounds), _effect(bounds))))


@as_svg.register
def _(bounds: Bounds) -> str:
    return _dwords(bounds).svg()


@as_html.register
def _(bounds: Bounds) -> str:
    heading = f'<p class="fv-sentence">{escape(f"{verdict(bounds)}. {_effect(bounds)}")}</p>'
    drawn = as_svg(bounds) if bounds.size <= DWORD * _DWORDS_DRAWN else ""
    rule = look.prose(f"{bounds.rule[0].upper()}{bounds.rule[1:]} {_numbers(bounds)}")
    return look.standalone(f"{heading}{drawn}<p>{rule}</p>")
