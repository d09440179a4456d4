"""Figures fit for a paper. matplotlib has its one home here, and pyplot's global state is never touched."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from matplotlib import rc_context
from matplotlib.axes import Axes as Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from flyviz.bench.statistics import vanishing_point
from flyviz.bench.study import Standing, Study
from flyviz.files import saving
from flyviz.findings import FlyvizError, listed
from flyviz.simulation.timing.published import FIGURES
from flyviz.views import drawing, look

INK, PAPER = "#1c1c1c", "#fefefe"
_STYLE: Any = {
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color"), INK
    ),
    **{"figure.facecolor": PAPER, "axes.facecolor": PAPER, "axes.spines.top": False, "axes.spines.right": False},
    **{
        "font.size": 9,
        "grid.alpha": 0.12,
        "legend.frameon": False,
        "text.parse_math": False,
        "svg.fonttype": "none",
    },
}
_AXES = {
    "bytes": "Buffer size",
    "count": "The wait's count (loads left in flight)",
    "work": "Independent instructions between the load and its wait",
    "stride": "Stride between lanes (bytes)",
}
_PUBLISHED_AS = {"vector load": "L1", "scalar load": "scalar", "LDS": "LDS"}
_MARKERS, _DASHES = "osD^vPX", ("-", "--", ":", "-.")
_SIGNATURES = {".pdf": b"%PDF", ".svg": b"<?xml", ".png": b"\x89PNG"}
_STANDING = re.compile(rb"flyviz: (\w+), (\w+), (in)?complete, (\d+) points, (gfx\w+), ([\w%.~-]+);")
Row = dict[str, Any]


class Plot(Figure):
    """A figure that shows in a notebook by itself, in the notebook's own theme."""

    def html(self) -> str:
        with rc_context(_STYLE):
            self.savefig(
                text := io.StringIO(),
                format="svg",
                metadata={"Date": None, "Creator": None, "Format": None, "Type": None},
            )
        drawn = re.sub(r"(?s)\A.*?(?=<svg)|<style.*?</style>", "", text.getvalue())
        title = escape(" ".join(axes.get_title("left") for axes in self.axes))
        drawn = drawn.replace("<svg", f'<svg aria-label="{title}"', 1)
        return f'<div class="fv-plot">{drawn.replace(INK, drawing.INK).replace(PAPER, drawing.PAPER)}</div>'

    def _repr_html_(self) -> str:
        return look.standalone(self.html())


def _figure(height: float = 4.4) -> tuple[Plot, Axes]:
    figure = Plot(figsize=(8.6, height), layout="constrained")
    return figure, figure.add_subplot()


def size_in_words(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 3)
    return f"{size / (1 << 10 * power):g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


class _Curve(NamedTuple):
    study: Study
    label: str
    rows: list[Row]
    run: int  # the study's place among those plotted


def _curves(studies: Sequence[Study]) -> list[_Curve]:
    """Each study's rows, split by the parameters besides the x axis that differ anywhere on the plot."""
    rows = [row for study in studies for row in study.rows]
    varied = [name for name in list(studies[0].parameters)[1:] if len({str(row.get(name)) for row in rows}) > 1]
    curves, seen = list[_Curve](), Counter[str]()
    for run, study in enumerate(studies):
        series: dict[str, list[Row]] = {}
        for row in study.rows:
            series.setdefault(study.label + "".join(f", {name} = {row.get(name)}" for name in varied), []).append(row)
        for label, own in series.items():
            seen[label] += 1
            curves.append(_Curve(study, label + f", repeat {seen[label] - 1}" * (seen[label] > 1), own, run))
    return curves


def _lines(axes: Axes, curves: Sequence[_Curve], x: str) -> None:
    for style, (study, label, rows, run) in enumerate(curves):
        xs, median, low, high = zip(*sorted((r[x], r["median"], r["p5"], r["p95"]) for r in rows), strict=True)
        colour, marker = look.PALETTE[style % 7], _MARKERS[style % 7]
        if study.name == "hiding" and (work := vanishing_point(rows)) is not None:
            axes.axvline(work, color=colour, linestyle=":")
            label += f": hidden from {work} instructions"
        axes.plot(xs, median, color=colour, marker=marker, markersize=3.5, linestyle=_DASHES[run % 4], label=label)
        axes.fill_between(xs, low, high, color=colour, alpha=0.2, linewidth=0)
    if x in ("bytes", "stride") and all(row[x] > 0 for curve in curves for row in curve.rows):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: size_in_words(size)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel(_AXES.get(x, x))


def _bar_places(curves: Sequence[_Curve], x: str) -> tuple[list[str], list[list[float]]]:
    """The groups' names, and where each curve's bars stand."""
    names, width = list(dict.fromkeys(row[x] for each in curves for row in each.rows)), 0.7 / len(curves)
    return names, [
        [names.index(row[x]) - 0.35 + (n + 0.5) * width for row in each.rows] for n, each in enumerate(curves)
    ]


def _bars(axes: Axes, curves: Sequence[_Curve], x: str) -> None:
    names, every_place = _bar_places(curves, x)
    for n, ((study, label, rows, _), places) in enumerate(zip(curves, every_place, strict=True)):
        spread = [
            [max(row["median"] - row["p5"], 0) for row in rows],
            [max(row["p95"] - row["median"], 0) for row in rows],
        ]
        colour = [_colour(study, row) for row in rows] if len(curves) == 1 else look.PALETTE[n % 7]
        drawn = axes.bar(
            places,
            [row["median"] for row in rows],
            0.7 / len(curves),
            yerr=spread,
            color=colour,
            ecolor=INK,
            hatch="/."[n % 2] * (n > 0),
            label=label,
        )
        axes.bar_label(drawn, fmt="%.0f", padding=4)
    axes.set_xticks(range(len(names)), [textwrap.fill(name[:80], 16) for name in names])


def _colour(study: Study, row: Row) -> str:
    """That of the counter which the row's own kernel waits on."""
    found = re.search("|".join(look.COUNTER_COLOURS), study.kernels[study.rows.index(row)].partition("; timed")[2])
    return look.COUNTER_COLOURS[found[0] if found else "vmcnt"]


def _landmarks(axes: Axes, study: Study) -> None:
    for level in (levels := study.levels):
        middle = (level.first_bytes * level.last_bytes) ** 0.5
        words = f"{level.name}: {level.cycles:.0f}"
        axes.annotate(words, (middle, level.cycles), (0, 7), textcoords="offset points", ha="center", fontweight="bold")
        if level is not levels[-1]:
            axes.axvline(level.last_bytes, color=look.GREY, linewidth=0.7, linestyle=":")


def _published(axes: Axes, curves: Sequence[_Curve], x: str) -> None:
    """Each figure stands on the curve or the bar of its own GPU."""
    places: dict[tuple[str, str], float] = {
        (each.study.device["arch"], level.name): level.first_bytes for each in curves for level in each.study.levels
    }
    for each, own in zip(curves, _bar_places(curves, x)[1], strict=True) if x == "operation" else ():
        for row, place in zip(each.rows, own, strict=True):
            places[each.study.device["arch"], _PUBLISHED_AS.get(row[x], "")] = place
    marks: dict[str, list[tuple[float, int]]] = {}
    for figure in FIGURES:
        if (figure.arch, figure.level) in places:
            marks.setdefault(f"{figure.product}, published: {figure.source}", []).append(
                (places[figure.arch, figure.level], figure.cycles)
            )
    for n, (label, points) in enumerate(marks.items()):
        xs, ys = zip(*points, strict=True)
        axes.scatter(xs, ys, marker="x+1234"[n % 6], color=INK, s=55, linewidths=1.2, zorder=3, label=label)


def study(studies: Sequence[Study], question: str, notes: Sequence[str], published: bool) -> Plot:
    if len({(each.name, next(iter(each.parameters))) for each in studies}) > 1:
        raise FlyvizError(
            f"Only runs of one study can share a plot, and these are {listed(dict.fromkeys(s.name for s in studies))}."
        )
    with rc_context(_STYLE):
        figure, axes = _figure()
        x, curves = next(iter(studies[0].parameters)), _curves(studies)
        (_bars if isinstance(studies[0].rows[0][x], str) else _lines)(axes, curves, x)
        _landmarks(axes, studies[0])
        if published:
            _published(axes, curves, x)
        kinds = listed(dict.fromkeys(each.provenance + ", incomplete" * (not each.complete) for each in studies))
        axes.set_title(f"{question} ({kinds})", loc="left", fontweight="bold")
        axes.set_ylabel("Stall (cycles): median, and p5 to p95")
        axes.set_ylim(min(0, axes.get_ylim()[0]), axes.get_ylim()[1] * 1.08)
        axes.grid(axis="y")
        axes.legend(loc="upper left", bbox_to_anchor=(0, -0.16), fontsize=8, borderaxespad=0)
        if notes:
            figure.supxlabel("\n".join(textwrap.fill(note, 150) for note in notes), fontsize=7, x=0.01, ha="left")
        figure.set_figheight(4.2 + 0.16 * len(axes.get_legend_handles_labels()[0]) + 0.3 * len(notes))
    return figure


@contextmanager
def rows_of(names: Sequence[str], inches_a_row: float, title: str, axis: str) -> Iterator[tuple[Plot, Axes]]:
    """A figure to draw on, with a row for each name from the top down."""
    with rc_context(_STYLE):
        figure, axes = _figure(1.3 + inches_a_row * len(names))
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel(axis)
        axes.set_title(title, loc="left", fontweight="bold")
        yield figure, axes


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in _SIGNATURES:
        raise FlyvizError(f"--plot takes a file ending in {listed(_SIGNATURES, 'or')}.")


def save_plot(run: Study, path: Path, force: bool) -> saving.Place:
    """The file's title says what it shows, so that a later and poorer plot leaves it alone."""
    suffix = path.suffix.lower()

    def objection(old: bytes) -> str:
        if not (old.startswith(_SIGNATURES[suffix]) and b"Matplotlib" in old):
            return "is not a plot"
        if not (title := _STANDING.search(old)):
            return ""
        name, provenance, incomplete, points, arch, device = (part.decode() for part in title.groups(b""))
        return Standing(name, provenance, not incomplete, int(points), unquote(device), arch).lost_to(run.standing)

    state = "complete" if run.complete else "incomplete"
    device = f"{run.device['arch']}, {quote(run.device['name'], safe='')}"  # which no format has to escape
    metadata = {"Title": f"flyviz: {run.name}, {run.provenance}, {state}, {len(run.rows)} points, {device};"}
    run.plot().savefig(drawn := io.BytesIO(), format=suffix[1:], dpi=200, metadata=metadata)
    return saving.save(path, drawn.getvalue(), saving.Kind(suffix, objection, remakable=False), force=force)
