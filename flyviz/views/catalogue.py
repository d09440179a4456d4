"""The whole catalogue: as a table by architecture, as an atlas of pictures, and as the manual's page."""

from html import escape

from flyviz.bits import Layout
from flyviz.encodings.families import ENCODINGS, families
from flyviz.encodings.search import Match, Matches, matches
from flyviz.encodings.table import Encoding
from flyviz.generations import Generation
from flyviz.shown import as_html
from flyviz.targets import GENERATIONS, Target, describe, merged
from flyviz.views import diagram, look, values
from flyviz.views.plain_tables import markdown_table, text_table

KEY = "Equal letters in a row share a layout; – is absent, and ? unknown."
_FIELDS_NAMED = 3
_HEADS = ("Encoding", *(gpu.name for gpu in GENERATIONS.values()))


def _mark(kind: Encoding, gpu: Target) -> str:
    if gpu.generation not in kind.on:
        return "–" if kind.instead(gpu) else "?"
    distinct = list(dict.fromkeys(kind.layout(gpu) for gpu in GENERATIONS.values() if gpu.generation in kind.on))
    return chr(ord("A") + distinct.index(kind.layout(gpu)))


def _marks() -> list[list[str]]:
    return [
        [kind.name, *(_mark(kind, gpu) for gpu in GENERATIONS.values())]
        for family in families().values()
        for kind in family
    ]


def availability_text() -> str:
    return f"{text_table([_HEADS, *_marks()])}\n{KEY}"


def availability_buttons() -> str:
    rows = (
        [
            look.code(name),
            *(
                look.button(mark, "encoding", value=name, arch=gpu) if mark.isalpha() else mark
                for mark, gpu in zip(marks, _HEADS[1:], strict=True)
            ),
        ]
        for name, *marks in _marks()
    )
    return f'<p class="fv-dim">{KEY}</p>{look.table(_HEADS, rows)}'


def _about(results: list[Match]) -> str:
    if not results:
        return "Nothing matches."
    return "" if results[0].whole else "Nothing matches every word. These match the most:"


def _some_fields(match: Match) -> str:
    return ", ".join(match.fields[:_FIELDS_NAMED]) + (", …" if len(match.fields) > _FIELDS_NAMED else "")


def matches_text(query: str) -> str:
    results = matches(query)
    table = text_table([(match.encoding.name, match.encoding.title, _some_fields(match)) for match in results])
    return f"{_about(results)}\n{table}".strip()


@as_html.register
def _(result: Matches) -> str:
    if not result:
        return look.standalone("No encoding matches every word. Try fewer.")
    rows = (
        (look.code(name), escape(ENCODINGS[name].title), ", ".join(map(look.code, fields)))
        for name, fields in result.items()
    )
    return look.standalone(look.table(("Encoding", "What it is", "Matching fields"), rows))


def matches_buttons(query: str) -> str:
    results = matches(query)
    buttons = (
        f'<button type="button" class="fv-match" {look.action("encoding", value=match.encoding.name)}>'
        f"{look.code(match.encoding.name)} <span>{escape(match.encoding.title)}</span> "
        f'<span class="fv-dim">{_some_fields(match)}</span></button>'
        for match in results
    )
    return f'<div class="fv-dim">{_about(results)}</div>{"".join(buttons)}'


def _where(on: Generation, layout: Layout) -> str:
    return describe(on) + (f", mode {layout.mode}" if layout.mode else "")


def atlas() -> str:
    parts = ["<h1>Atlas of encodings</h1>", f"<p>{KEY}</p>"]
    parts.append(look.table(_HEADS, ([f'<a href="#{name}">{name}</a>', *marks] for name, *marks in _marks())))
    for family, kinds in families().items():
        parts.append(f"<h2>{family}</h2>")
        for kind in kinds:
            parts.append(f'<h3 id="{kind.name}">{kind.name}</h3>')
            parts += (
                f"<h4>{escape(_where(on, layout))}</h4>{layout.svg()}{values.provenance(layout)}"
                for on, layout in kind.layouts
            )
    return "".join(parts)


def _markdown_entry(kind: Encoding) -> str:
    """One column of bit positions for each distinct arrangement."""
    columns = merged(kind.layouts, lambda layout: tuple((f.name, f.bits) for f in layout.fields))
    layouts = [layout for _, layout in columns]
    meanings = {field.name: field.meaning for layout in reversed(layouts) for field in layout.fields}
    rows = [["Field", *(_where(*column) for column in columns), "Meaning"]]
    rows += [
        [name, *(layout[name].bits if name in layout else "" for layout in layouts), meanings[name]]
        for name in diagram.tags(layouts)
    ]
    notes = "\n".join(dict.fromkeys(f"- {note}" for _, layout in kind.layouts for note in layout.notes))
    sources = "; ".join(dict.fromkeys(source for _, layout in kind.layouts for source in layout.source.split("; ")))
    return "\n\n".join(
        filter(None, [f"### {kind.name}", f"{kind.title}.", markdown_table(rows), notes, f"Sources: {sources}."])
    )


def markdown() -> str:
    parts = [
        "# Encodings",
        "Generated from the tables by `make docs`. A split field lists its pieces from the least significant up.",
    ]
    parts += [KEY, markdown_table([list(_HEADS), *_marks()])]
    for family, kinds in families().items():
        parts += [f"## {family}", *map(_markdown_entry, kinds)]
    return "\n\n".join(parts)
