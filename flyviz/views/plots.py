"""Figures fit for a paper, whatever the user's matplotlib settings are, and without changing them.

    with plots.figure(plots.PAGE_WIDTH, 3) as figure:
        axes = figure.add_subplot()
        (line,) = axes.plot(xs, ys, **plots.run_style(0, "measured"))
        plots.caption(figure, "A title", [plots.Key(line, "A run")], ["A note."])

`caption` takes anyone's text. Pass any other text of a user's through `lettering.fitted`. For a study's sweep as an
axis, see `studies/figures/sweep_axis.py`.
"""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from math import ceil
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes as Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform

from flyviz.views import drawing, lettering, look
from flyviz.views.lettering import Font, fitted, unbroken, width_of

INK, PAPER = "#1c1c1c", "#ffffff"
PAGE_WIDTH = 7.0  # inches, across both columns of a paper
POINTS_AN_INCH = 72
TITLE, BODY, SMALL, NOTE = Font(9.5, "bold"), Font(9), Font(8), Font(7)
_MARGIN = 0.05  # inches
_KEYS_A_COLUMN = 6
_KEY_WIDTH = 3.2 * SMALL.size  # of a legend's handle and the gap after it

_INKED = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color")
_STYLE: dict[str, Any] = {
    **dict.fromkeys(_INKED, INK),
    "figure.facecolor": PAPER,
    "axes.facecolor": PAPER,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "font.size": BODY.size,
    "grid.alpha": 0.12,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "text.parse_math": False,
    "text.usetex": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "savefig.dpi": 300,
}
_TRUETYPE = {"pdf.fonttype": 42, "ps.fonttype": 42}  # publishers refuse the default, Type 3
_STYLING = threading.RLock()  # matplotlib's settings are global, and widgets draw in threads

# The two lengths have no common factor, so a pair does not come round again for 136 runs.
_COLOURS = (look.BLUE, look.ORANGE, look.GREEN, look.PINK, look.GREY, look.RED, look.SKY, look.YELLOW)
MARKERS: tuple[Any, ...] = (*"os^DvPX<>p*hd", (4, 1, 0), (3, 1, 0), (6, 1, 0), (4, 1, 45))


@contextmanager
def _styled(*more: dict[str, Any]) -> Iterator[None]:
    with _STYLING, lettering.fonts() as fonts, style.context([_STYLE, fonts, *more]):
        yield


class Plot(Figure):
    """A figure whose `savefig` suits a paper, and which shows in a notebook in the notebook's own theme."""

    fitted_inches: tuple[float, ...] = ()  # the size at which all its text is known to fit

    def draw(self, renderer: RendererBase) -> None:
        with _styled():  # ticks are made as they are drawn
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds fonts as it closes, by the settings of that moment, and its pages must agree with them.
        fonts = {} if isinstance(fname, PdfPages) else _TRUETYPE
        if tuple(self.get_size_inches()) != self.fitted_inches:
            options.setdefault("bbox_inches", "tight")
        with _styled(fonts):
            super().savefig(fname, **options)

    def html(self) -> str:
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        self.savefig(text := io.StringIO(), format="svg", metadata=no_metadata, transparent=False)
        drawn = re.sub(r"(?s)\A.*?(?=<svg)|<style.*?</style>", "", text.getvalue())
        drawn = re.sub(r"<[^>]*>", _in_the_pages_theme, drawn)
        drawn = drawn.replace("<svg", f'<svg aria-label="{escape(str(self.get_label()))}"', 1)
        return f'<div class="fv-plot">{drawn}</div>'

    def _repr_html_(self) -> str:
        return look.standalone(self.html())


def _in_the_pages_theme(tag: re.Match[str]) -> str:
    return tag[0].replace(INK, drawing.INK).replace(PAPER, drawing.PAPER)


@contextmanager
def figure(width: float, height: float) -> Iterator[Plot]:
    """An empty figure, in inches. Draw on it inside the `with`, where the style holds."""
    with _STYLING, style.context("default"), _styled():
        plot = Plot(figsize=(width, height), layout="constrained")
        FigureCanvasAgg(plot)  # which measures text
        yield plot


def run_style(number: int, provenance: str) -> dict[str, Any]:
    """Keywords for `axes.plot`. A run has its own colour and marker; a modelled one is dashed and hollow."""
    colour = _COLOURS[number % len(_COLOURS)]
    shared = {"color": colour, "marker": MARKERS[number % len(MARKERS)], "markeredgewidth": 0.8, "linewidth": 1.1}
    if provenance == "modelled":
        return shared | {"linestyle": "--", "markerfacecolor": "none", "markersize": 4.5}
    return shared | {"linestyle": "-", "markersize": 3.5}


class Key(NamedTuple):
    """An entry of a legend. Lines after the first follow it if they all fit, and are otherwise indented."""

    handle: Artist
    words: str


def _key_words(key: Key, width: float) -> str:
    name, *details = key.words.split("\n")
    on_one_line = fitted(" · ".join([name, *details]), width - _KEY_WIDTH, SMALL)
    if "\n" not in on_one_line:
        return on_one_line
    words = "\n".join([name, *(unbroken("   ") + detail for detail in details)])
    return fitted(words, width - _KEY_WIDTH, SMALL, indent=3)


def _legend(plot: Plot, keys: Sequence[Key], width: float) -> Legend:
    labels = [_key_words(key, width) for key in keys]
    columns_that_fit = int(width / (width_of("\n".join(labels), SMALL) + _KEY_WIDTH + SMALL.size))
    legend = plot.legend(
        [key.handle for key in keys],
        ["key"] * len(keys),  # some versions leave out a label that starts with an underscore
        loc="upper left",
        ncols=max(min(columns_that_fit, ceil(len(keys) / _KEYS_A_COLUMN)), 1),
        columnspacing=1,
        fontsize=SMALL.size,
        handlelength=2.4,
        borderpad=0,
        borderaxespad=0,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return legend


def _inches_for(plot: Plot, artist: Artist | None) -> float:
    return artist.get_window_extent().height / plot.dpi + 2 * _MARGIN if artist else 0


def caption(plot: Plot, title: str, keys: Sequence[Key] = (), notes: Sequence[str] = ()) -> None:
    """Adds a title above, and a legend and notes below. The figure grows to hold them, so its axes keep their size."""
    width = (plot.get_figwidth() - 2 * _MARGIN) * POINTS_AN_INCH
    heading = plot.text(0, 0, fitted(title, width, TITLE), va="bottom", fontsize=TITLE.size, weight=TITLE.weight)
    legend = _legend(plot, keys, width) if keys else None
    footnote = plot.text(0, 0, fitted("\n".join(notes), width, NOTE, indent=3), va="top", fontsize=NOTE.size)

    above, inner, for_legend = _inches_for(plot, heading), plot.get_figheight(), _inches_for(plot, legend)
    below = for_legend + _inches_for(plot, footnote)
    height = above + inner + below
    plot.set_figheight(height)
    plot.set_layout_engine("constrained", rect=(0, below / height, 1, inner / height))

    def shifted(inches_up: float) -> Transform:
        return plot.transFigure + ScaledTranslation(_MARGIN, inches_up, plot.dpi_scale_trans)

    # Each hangs from an edge of the axes' room, so that they stay off it if the user resizes the figure.
    heading.set(y=1 - above / height, transform=shifted(_MARGIN))
    footnote.set(y=below / height, transform=shifted(-_MARGIN - for_legend))
    if legend:
        legend.set_bbox_to_anchor((0, below / height), shifted(-_MARGIN))
    plot.set_label(" ".join(title.split()))
    plot.fitted_inches = tuple(plot.get_size_inches())


def lay_out(plot: Plot) -> None:
    """Gives the axes their final size, for what must be fitted into them. Call it after `caption`."""
    if engine := plot.get_layout_engine():
        engine.execute(plot)


@contextmanager
def rows_of(names: Sequence[str], inches_a_row: float, title: str, axis: str) -> Iterator[tuple[Plot, Axes]]:
    """A figure to draw on, with a row for each name from the top down."""
    with figure(8.6, 1.3 + inches_a_row * len(names)) as plot:
        plot.set_label(title)
        axes = plot.add_subplot()
        axes.set_yticks(range(len(names)), [fitted(name, 360, BODY) for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel(axis)
        axes.set_title(title, loc="left", fontweight="bold")
        yield plot, axes
