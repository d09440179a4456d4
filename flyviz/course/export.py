"""Runs the notebooks, and writes them and the atlas as pages that need no kernel, script or network."""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from flyviz.course.lab import notebooks
from flyviz.files import saving
from flyviz.files.failures import scratch_folder, trying_to
from flyviz.findings import FlyvizError
from flyviz.views import catalogue, code, look

SECONDS_PER_CELL = 120


def executed(path: Path) -> Any:
    notebook = nbformat.read(path, as_version=4)
    with scratch_folder() as folder:
        try:
            NotebookClient(notebook, timeout=SECONDS_PER_CELL, store_widget_state=False).execute(cwd=str(folder))
        except CellExecutionError as error:
            raise FlyvizError(f"{path.name} stopped at {error.ename}: {error.evalue}") from None
    return notebook


def _output(output: Any) -> str:
    """A widget's bundle has a still picture of its result, which is the one used here."""
    data = output.get("data", {})
    if "text/html" in data:
        return str(data["text/html"]).replace(f"<style>{look.stylesheet()}</style>", "")
    return f"<pre>{escape(output.get('text') or data.get('text/plain', ''))}</pre>"


def _cell(cell: Any, page_of: Mapping[str, str]) -> str:
    if cell.cell_type == "markdown":
        html = re.sub(r'(\w+)\.ipynb"', lambda link: f'{page_of[link[1]]}"', markdown2html_mistune(cell.source))
        return re.sub(r'<a class="anchor-link".*?</a>', "", html)
    language = "mlir" if cell.source.startswith("%%lower") else "flydsl"
    source = "\n".join(code.coloured(line, language) for line in cell.source.split("\n"))
    return f'<pre class="fv-painted">{source}</pre>{"".join(map(_output, cell.outputs))}'


def export(folder: Path, force: bool = False) -> list[saving.Place]:
    """Returns each page's place, the index first. Links follow a page that had to go beside someone's file."""
    with trying_to(f"make {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    names = ("index", "atlas", *(path.stem for path in notebooks()))
    places = {name: saving.place_for(folder / f"{name}.html", look.PAGE, force=force) for name in names}
    page_of = {name: place.path.name for name, place in places.items()}
    saving.write(places["atlas"].path, catalogue.atlas())  # first, since it needs no compiler
    titles = {}
    for path in notebooks():
        cells = executed(path).cells
        titles[path.stem] = cells[0].source.partition("\n")[0].lstrip("# ")
        body = f'<p><a href="{page_of["index"]}">flyviz</a></p>' + "".join(_cell(cell, page_of) for cell in cells)
        saving.write(places[path.stem].path, look.page(titles[path.stem], body))
    titles["atlas"] = "Atlas: every layout on every generation"
    items = "".join(f'<p><a href="{page_of[name]}">{escape(title)}</a></p>' for name, title in titles.items())
    saving.write(places["index"].path, look.page("flyviz", f"<h1>flyviz</h1>{items}"))
    return list(places.values())
