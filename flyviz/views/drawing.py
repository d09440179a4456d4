"""SVG: its shapes, whole drawings, and drawings as images for notebooks that are not trusted."""

import re
from html import escape
from typing import NamedTuple

INK, PAPER = "var(--jp-ui-font-color1,#1c1c1c)", "var(--jp-layout-color1,#fff)"

_SVG = re.compile(r"(<svg\b[^>]*>)(.*?</svg>)", re.S)
_KEPT_ON_THE_IMAGE = re.compile(r' (?:class="|aria-label="|style="float)[^"]*"')
_FLOAT = re.compile(r' style="float[^"]*"')
# An image cannot see the page's variables, only whether the page is dark. These are JupyterLab's dark colours.
_DARK = "<style>@media(prefers-color-scheme:dark){svg{--jp-ui-font-color1:#dedede;--jp-layout-color1:#212121}}</style>"
_NOT_IN_A_URL = str.maketrans({"%": "%25", "#": "%23", "\n": "%0A", "&": "%26", "'": "%27", "<": "%3C", ">": "%3E"})


class Drawing(NamedTuple):
    width: float
    height: float
    body: str
    title: str

    def svg(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="fv-svg" viewBox="0 0 {self.width:g} {self.height:g}" '
            f'width="{self.width:g}" height="{self.height:g}" role="group" aria-label="{escape(self.title)}" '
            'font-family="Menlo,Consolas,DejaVu Sans Mono,monospace" '
            f'font-size="11" style="fill:{INK};background:{PAPER}">{self.body}</svg>'
        )

    def above(self, other: "Drawing") -> "Drawing":
        body = f'{self.body}<g transform="translate(0 {self.height:g})">{other.body}</g>'
        return Drawing(max(self.width, other.width), self.height + other.height, body, self.title)


def svg_text(x: float, y: float, text: object, more: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {more}>{escape(str(text))}</text>'


def svg_box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 0.22, more: str = "") -> str:
    return (
        f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}" fill-opacity="{opacity}" '
        f'stroke="{colour}" {more}/>'
    )


def _image(drawing: re.Match[str]) -> str:
    opening, rest = drawing.groups()
    attributes = "".join(_KEPT_ON_THE_IMAGE.findall(opening)).replace("aria-label=", "alt=")
    source = (_FLOAT.sub("", opening) + _DARK + rest).translate(_NOT_IN_A_URL)
    return f"<img{attributes} src='data:image/svg+xml,{source}'>"


def as_images(html: str) -> str:
    """Jupyter strips an untrusted notebook's SVG down to its text, and leaves its images alone."""
    return _SVG.sub(_image, html)
