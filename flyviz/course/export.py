"""Runs the notebooks, and writes them and the atlas as pages that need no kernel, script or network."""

import re
import tempfile
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from flyviz.course.lab import notebooks
from flyviz.findings import FlyvizError
from flyviz.syntax.text import write_atomically
from flyviz.views import catalogue, code, look

SECONDS_PER_CELL = 120


def executed(path: Path) -> Any:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        try:
            NotebookClient(notebook, timeout=SECONDS_PER_CELL, store_widget_state=False).execute(cwd=folder)
        except CellExecutionError as error:
            raise FlyvizError(f"{path.name} stopped at {error.ename}: {error.evalue}") from None
    return notebook


def _output(output: Any) -> str:
    """A widget's bundle has a still picture of its result, which is the one used here."""
    data = output.get("data", {})
    if "text/html" in data:
        return str(data["text/html"]).replace(f"<style>{look.stylesheet()}</style>", "")
    return f"<pre>{escape(output.get('text') or data.get('text/plain', ''))}</pre>"


def _cell(cell: Any) -> str:
    if cell.cell_type == "markdown":
        html = markdown2html_mistune(cell.source).replace('.ipynb"', '.html"')
        return re.sub(r'<a class="anchor-link".*?</a>', "", html)
    language = "mlir" if cell.source.startswith("%%lower") else "flydsl"
    source = "\n".join(code.coloured(line, language) for line in cell.source.split("\n"))
    return f'<pre class="fv-editor">{source}</pre>{"".join(map(_output, cell.outputs))}'


def export(folder: Path) -> Path:
    """Returns the index page."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FlyvizError(f"Cannot make {folder}: {error.strerror}.") from None
    write_atomically(folder / "atlas.html", catalogue.atlas())  # first, since it needs no compiler
    links = {}
    for path in notebooks():
        cells = executed(path).cells
        name, title = f"{path.stem}.html", cells[0].source.partition("\n")[0].lstrip("# ")
        write_atomically(
            folder / name, look.page(title, '<p><a href="index.html">flyviz</a></p>' + "".join(map(_cell, cells)))
        )
        links[name] = title
    links["atlas.html"] = "Atlas: every layout on every generation"
    items = "".join(f'<p><a href="{name}">{escape(title)}</a></p>' for name, title in links.items())
    write_atomically(folder / "index.html", look.page("flyviz", f"<h1>flyviz</h1>{items}"))
    return folder / "index.html"
