"""Runs the notebooks, and writes them and the atlas as a book that needs no kernel, script or network."""

from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config

from flyviz.course.lab import notebooks
from flyviz.course.pages import chapter, title_of
from flyviz.files import saving
from flyviz.files.failures import scratch_folder, trying_to
from flyviz.findings import FlyvizError
from flyviz.views import catalogue, look

SECONDS_PER_CELL = 120
_TITLE = "AMD GPU waits, flags and races"
_STILLS = (
    "The pictures in this book are stills. To change their values, and to have your answers checked, "
    "install flyviz and run `flyviz lab`."
)
_PREFACE = (
    "A course for engineers who are new to AMD GPUs. It starts from one wait that changes its meaning between two "
    "GPUs, and ends with finding a race and speeding up a GEMM. Read it in order: each lesson builds on the last. "
    "None needs a GPU, and every time in it is modelled, not measured."
)


class Link(NamedTuple):
    page: str
    title: str

    def html(self, words: str = "{}") -> str:
        return f'<a href="{escape(self.page)}">{escape(words.format(self.title))}</a>'


def executed(path: Path) -> Any:
    notebook = nbformat.read(path, as_version=4)
    with scratch_folder() as folder:
        private = Config(KernelManager={"transport": "ipc", "ip": str(folder / "k")})  # so that it opens no port
        client = NotebookClient(notebook, timeout=SECONDS_PER_CELL, store_widget_state=False, config=private)
        try:
            client.execute(cwd=str(folder))
        except CellExecutionError as error:
            raise FlyvizError(f"{path.name} stopped at {error.ename}: {error.evalue}") from None
    return notebook


def _page(title: str, body: str) -> str:
    style = Path(__file__).with_name("book.css").read_text(encoding="utf-8")
    return look.page(title, f"<style>{style}</style>{body}")


def _navigation(contents: Link, links: list[Link], place: int) -> str:
    before = links[place - 1].html("←\N{NO-BREAK SPACE}{}") if place else "<span></span>"
    after = links[place + 1].html("{}\N{NO-BREAK SPACE}→") if place + 1 < len(links) else "<span></span>"
    return f"<nav>{before}{contents.html()}{after}</nav>"


def export(folder: Path, force: bool = False) -> list[saving.Place]:
    """Returns each page's place, the index first. Links follow a page that had to go beside someone's file."""
    with trying_to(f"make {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    names = ("index", "atlas", *(path.stem for path in notebooks()))
    places = {name: saving.place_for(folder / f"{name}.html", look.PAGE, force=force) for name in names}
    page_of = {name: place.path.name for name, place in places.items()}

    links = [Link(page_of[path.stem], title_of(nbformat.read(path, as_version=4))) for path in notebooks()]
    links.append(Link(page_of["atlas"], "Atlas: every layout on every generation"))
    to_contents = Link(page_of["index"], "Contents")
    atlas = _navigation(to_contents, links, len(links) - 1) + catalogue.atlas()
    saving.write(places["atlas"].path, _page(links[-1].title, atlas))  # first, since it needs no compiler

    stills = f'<p class="fv-dim">{look.prose(_STILLS)}</p>'
    for place, path in enumerate(notebooks()):
        navigation = _navigation(to_contents, links, place)
        body = navigation + stills + chapter(executed(path), page_of) + navigation
        saving.write(places[path.stem].path, _page(links[place].title, body))
    contents = "".join(f"<p>{link.html()}</p>" for link in links)
    front = f"<h1>{_TITLE}</h1><p>{_PREFACE}</p>{stills}<h2>Contents</h2>{contents}"
    saving.write(places["index"].path, _page(_TITLE, front))
    return list(places.values())
