"""Views of a TDM descriptor: the copy that it describes."""

from html import escape

from flyviz.encodings.partial import can_be_drawn, copy_findings
from flyviz.encodings.tdm import tile_sentence
from flyviz.encodings.tdm_builder import Iteration, Padding, TdmDescriptor
from flyviz.shown import as_html, as_svg, as_text
from flyviz.views import (
    diagram,
    look,
    pictures,
    values,  # noqa: F401  (it registers the views of the groups)
)
from flyviz.views.drawing import Drawing
from flyviz.views.plain_tables import text_table
from flyviz.views.value_text import word_digits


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
    return "\n".join([copy_sentence(copy), text_table(_terms(copy), "  "), *map(str, copy_findings(copy.groups))])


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
