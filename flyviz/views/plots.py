"""Figures fit for a paper. matplotlib has its one home here, and pyplot's global state is never touched."""

import io
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from flyviz.bench.published import FIGURES
from flyviz.bench.study import Study
from flyviz.findings import FlyvizError, listed
from flyviz.views import look
from flyviz.waits.report import Wait

_INK, _PAPER = "#1c1c1c", "#fefefe"
_STYLE: Any = {
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color"), _INK
    ),
    **{"figure.facecolor": _PAPER, "axes.facecolor": _PAPER, "axes.spines.top": False, "axes.spines.right": False},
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
        return f'<div class="fv-plot">{drawn.replace(_INK, look.INK).replace(_PAPER, look.PAPER)}</div>'

    def _repr_html_(self) -> str:
        return look.standalone(self.html())


def _figure(height: float = 4.4) -> tuple[Plot, Axes]:
    figure = Plot(figsize=(8.6, height), layout="constrained")
    return figure, figure.add_subplot()


def size_in_words(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 3)
    return f"{size / (1 << 10 * power):g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _series(study: Study) -> dict[str, list[Row]]:
    """The rows, split by every swept parameter that is not the x axis."""
    varied = [name for name in list(study.parameters)[1:] if len({row[name] for row in study.rows}) > 1]
    found: dict[str, list[Row]] = {}
    for row in study.rows:
        found.setdefault("".join(f", {name} = {row[name]}" for name in varied), []).append(row)
    return found


def _lines(axes: Axes, studies: Sequence[Study], x: str) -> None:
    for n, study in enumerate(studies):
        for m, (suffix, rows) in enumerate(_series(study).items()):
            xs, median, low, high = zip(
                *sorted((row[x], row["median"], row["p5"], row["p95"]) for row in rows), strict=True
            )
            style = m if len(_series(study)) > 1 else n
            colour, label = look.PALETTE[style % 7], study.label + suffix
            axes.plot(
                xs,
                median,
                color=colour,
                marker=_MARKERS[style % 7],
                markersize=3.5,
                linestyle=_DASHES[n % 4],
                label=label,
            )
            axes.fill_between(xs, low, high, color=colour, alpha=0.2, linewidth=0)
    if x in ("bytes", "stride") and all(row[x] > 0 for study in studies for row in study.rows):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: size_in_words(size)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel(_AXES.get(x, x))


def _bars(axes: Axes, studies: Sequence[Study], x: str) -> None:
    names = list(dict.fromkeys(row[x] for study in studies for row in study.rows))
    groups = [(study.label + suffix, rows) for study in studies for suffix, rows in _series(study).items()]
    width = 0.7 / len(groups)
    for n, (label, rows) in enumerate(groups):
        places = [names.index(row[x]) - 0.35 + (n + 0.5) * width for row in rows]
        spread = [
            [max(row["median"] - row["p5"], 0) for row in rows],
            [max(row["p95"] - row["median"], 0) for row in rows],
        ]
        colour = [_colour(studies[0], row) for row in rows] if len(groups) == 1 else look.PALETTE[n % 7]
        drawn = axes.bar(
            places,
            [row["median"] for row in rows],
            width,
            yerr=spread,
            color=colour,
            ecolor=_INK,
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
    for level in study.levels:
        middle = (level.first_bytes * level.last_bytes) ** 0.5
        words = f"{level.name}: {level.cycles:.0f}"
        axes.annotate(words, (middle, level.cycles), (0, 7), textcoords="offset points", ha="center", fontweight="bold")
        if level is not study.levels[-1] and level.name != "DRAM":
            axes.axvline(level.last_bytes, color=look.GREY, linewidth=0.7, linestyle=":")
    if study.hidden_at is not None:
        axes.axvline(study.hidden_at, color=look.GREY, linestyle=":")
        axes.annotate(
            f"hidden from {study.hidden_at} instructions", (study.hidden_at, 0), (6, 14), textcoords="offset points"
        )


def _published(axes: Axes, studies: Sequence[Study]) -> None:
    places = {(study.device["arch"], level.name): level.first_bytes for study in studies for level in study.levels}
    if studies[0].name == "counters":
        names = list(dict.fromkeys(row.get("operation") for study in studies for row in study.rows))
        places = {
            (s.device["arch"], _PUBLISHED_AS[name]): names.index(name)
            for s in studies
            for name in names
            if name in _PUBLISHED_AS
        }
    marks: dict[str, list[tuple[int, int]]] = {}
    for figure in FIGURES:
        if (figure.arch, figure.level) in places:
            marks.setdefault(f"{figure.product}, published: {figure.source}", []).append(
                (places[figure.arch, figure.level], figure.cycles)
            )
    for n, (label, points) in enumerate(marks.items()):
        xs, ys = zip(*points, strict=True)
        axes.scatter(xs, ys, marker="x+1234"[n % 6], color=_INK, s=55, linewidths=1.2, zorder=3, label=label)


def study(studies: Sequence[Study], question: str, notes: Sequence[str], published: bool) -> Plot:
    if len({(each.name, next(iter(each.parameters))) for each in studies}) > 1:
        raise FlyvizError(
            f"Only runs of one study can share a plot, and these are {listed(dict.fromkeys(s.name for s in studies))}."
        )
    with rc_context(_STYLE):
        figure, axes = _figure()
        x = next(iter(studies[0].parameters))
        (_bars if isinstance(studies[0].rows[0][x], str) else _lines)(axes, studies, x)
        _landmarks(axes, studies[0])
        if published:
            _published(axes, studies)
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


def stalls(waits: Sequence[Wait], behind: Sequence[str], arch: str) -> Plot:
    with rc_context(_STYLE):
        figure, axes = _figure(1.2 + 0.28 * len(waits))
        colours = [look.COUNTER_COLOURS[next(iter(wait.limits), "xcnt")] for wait in waits]
        bars = axes.barh(range(len(waits)), [wait.stall or 0 for wait in waits], color=colours)
        labels = [
            f"{(w.stall or 0) / (w.hits or 1):,.0f} a hit: {ops or 'retires nothing'}"
            for w, ops in zip(waits, behind, strict=True)
        ]
        axes.bar_label(bars, labels, padding=4, fontsize=8)
        axes.set_yticks(range(len(waits)), [f"line {wait.line}: {wait.text[:40]}" for wait in waits])
        axes.invert_yaxis()
        axes.set_xlim(0, 2.2 * (waits[0].stall or 1))
        axes.set_xlabel("Stall (cycles, over all hits)")
        axes.set_title(f"The costliest waits, as rocprofv3 measured them on {arch}", loc="left", fontweight="bold")
    return figure
