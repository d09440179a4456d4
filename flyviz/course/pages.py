"""A notebook that has run, as a chapter of a book."""

import re
from collections.abc import Mapping
from html import escape
from typing import Any

from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from flyviz.course.checking import Advice, python_html
from flyviz.course.lessons import exercises
from flyviz.views import code, look

_WIDGET = "application/vnd.jupyter.widget-view+json"
_CHECK = re.compile(r'\s*^fv\.check\(\s*"([\w-]+)".*\Z', re.M | re.S)
_FOR_THE_NOTEBOOK = re.compile(r"^\*\*Try it\.\*\*.*?(?:\n\n|\Z)", re.M | re.S)  # what needs a live widget


def title_of(notebook: Any) -> str:
    return str(notebook.cells[0].source.partition("\n")[0].lstrip("# ").replace("`", ""))


def _prose(cell: Any, page_of: Mapping[str, str]) -> str:
    renderer = IPythonRenderer(escape=False, exclude_anchor_links=True)
    html = MarkdownWithMath(renderer=renderer).render(_FOR_THE_NOTEBOOK.sub("", cell.source))
    return re.sub(r'href="(\w+)\.ipynb', lambda link: f'href="{page_of[link[1]]}', html)


def _source(text: str) -> str:
    if not text.strip():
        return ""
    if text.startswith("%%lower"):
        return f'<pre class="fv-painted">{code.painted(text, "mlir")}</pre>'
    return python_html(text)


def _output(output: Any) -> str:
    data = output.get("data", {})
    if "text/html" not in data:
        return f'<pre class="fv-output">{escape(output.get("text") or data.get("text/plain", ""))}</pre>'
    html = str(data["text/html"]).replace(f"<style>{look.stylesheet()}</style>", "")
    caption = "<figcaption>A still. In the notebook, this is a live widget.</figcaption>" if _WIDGET in data else ""
    return f'<figure class="fv-output">{html}{caption}</figure>'


def _code(cell: Any) -> str:
    """A book cannot judge an answer, so an exercise ends in its hint and solution, folded."""
    check = _CHECK.search(cell.source)
    if not check:
        return _source(cell.source) + "".join(map(_output, cell.outputs))
    exercise = exercises()[check[1]]
    hint = look.folded("Hint", Advice(exercise.hint).html())
    solution = look.folded("Solution", Advice(exercise.working, exercise.answer).html())
    return _source(cell.source[: check.start()]) + hint + solution


def chapter(notebook: Any, page_of: Mapping[str, str]) -> str:
    """`page_of` gives the page that each notebook became."""
    return "".join(_prose(cell, page_of) if cell.cell_type == "markdown" else _code(cell) for cell in notebook.cells)
