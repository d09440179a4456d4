"""The modelled waves against time, as a profiler would draw them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from flyviz.analysis.report import Region, Report
from flyviz.findings import counted
from flyviz.simulation.timing.schedule import Activity, Span, Timed
from flyviz.simulation.timing.scoreboard import Flight
from flyviz.views import look
from flyviz.views.drawing import INK, PAPER, Drawing, svg_text
from flyviz.views.lanes import tracks_for

WIDTH, _LEFT, _RIGHT, _TOP = 600, 70, 6, 28
PLOT_WIDTH = WIDTH - _LEFT - _RIGHT
_ISSUE, _MATRIX, _FLIGHTS, _GAP = 16, 8, 30, 3  # heights
_MOST_SPANS, _MOST_FLIGHTS, _COLUMN = 700, 200, 3  # past which a wave is drawn in columns of pixels
_LETTER = 6.1
_SHORTEST = 32  # cycles in view

_MEANINGS: dict[Activity, str] = {
    "compute": "compute",
    "matrix": "matrix",
    "memory": "memory issue",
    "wait": "stall at a wait",
    "barrier": "stall at a barrier",
}
_FILLS: dict[Activity, str] = {
    "compute": look.GREY,
    "matrix": look.GREEN,
    "memory": INK,
    "wait": "url(#fv-at-a-wait)",
    "barrier": "url(#fv-at-a-barrier)",
}
_MEMORY: Activity = "memory"
_INSETS: dict[Activity, int] = {"compute": 4}  # so that shape tells it from memory, as well as colour
_PATTERNS = "".join(
    f'<pattern id="fv-at-a-{name}" width="6" height="6" patternUnits="userSpaceOnUse">'
    f'<rect width="6" height="6" fill="{colour}" fill-opacity=".25"/><path d="{path}" stroke="{colour}" '
    'stroke-width="1.5"/></pattern>'
    for name, colour, path in (
        ("wait", "#e0442e", "M-1 1l2 -2M0 6l6 -6M5 7l2 -2"),
        ("barrier", look.PINK, "M0 3h6M3 0v6"),
    )
)


class Window(NamedTuple):
    """The cycles in view."""

    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def within(self, end: int) -> "Window":
        length = min(max(self.length, _SHORTEST), max(end, 1))
        start = max(min(self.start, end - length), 0)
        return Window(start, start + length)

    def panned(self, share: float) -> "Window":
        return Window(self.start + round(share * self.length), self.stop + round(share * self.length))

    def zoomed(self, factor: float, about: float = 0.5) -> "Window":
        """The moment that is `about` of the way along stays where it is."""
        length = max(round(self.length / factor), _SHORTEST)
        start = round(self.start + about * (self.length - length))
        return Window(start, start + length)


def whole(waves: Sequence[Timed]) -> Window:
    return Window(0, max(round(max((wave.clock.now for wave in waves), default=0)), 1))


def _trip_starts(wave: Timed, loop: Region) -> list[float]:
    return [time for block, time in zip(wave.blocks, wave.entered, strict=True) if block == loop.places[0]]


def loop_in_view(report: Report, line: int) -> Region | None:
    """The innermost loop that holds the line, or else its kernel's hot loop."""
    holding = [loop for loop in report.loops if line in loop and loop.cost]
    kernel = next((kernel for kernel in report.kernels if line in kernel), None)
    if holding:
        return holding[-1]
    return report.hottest if report.hottest and kernel and report.hottest.first in kernel else None


def two_trips(report: Report, line: int) -> Window:
    """From the middle of a loop's run; or the whole kernel, where it has no loop that goes round."""
    waves, loop = report.schedule(line), loop_in_view(report, line)
    starts = max((_trip_starts(wave, loop) for wave in waves), key=len, default=[]) if loop else []
    if len(starts) < 2:
        return whole(waves)
    first = max((len(starts) - 2) // 2, 0)
    start, *_, stop = starts[first : first + 3]
    stop = stop if len(starts) > 2 else 2 * stop - start
    return Window(round(start), round(stop)).within(whole(waves).stop)


def _names(waves: Sequence[int]) -> str:
    if len(waves) == 1:
        return f"wave {waves[0]}"
    is_a_run = waves[-1] - waves[0] + 1 == len(waves)
    return f"waves {waves[0]}–{waves[-1]}" if is_a_run else f"waves {','.join(map(str, waves))}"


def _ticks(window: Window) -> range:
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in steps if window.length / step <= 7)
    return range(-(-window.start // step) * step, window.stop + 1, step)


class _Picture:
    def __init__(self, report: Report, window: Window) -> None:
        self._report, self._window = report, window
        self._code, self._lines = report.listing.instructions, report.listing.lines
        self.parts: list[str] = []
        self.y = _TOP

    def x(self, time: float) -> float:
        share = (time - self._window.start) / self._window.length
        return round(_LEFT + PLOT_WIDTH * min(max(share, 0), 1), 1)

    def _label(self, text: str, height: int, more: str = 'opacity=".7"') -> None:
        self.parts.append(svg_text(_LEFT - 5, self.y + min(height, 16) / 2 + 3.5, text, f'text-anchor="end" {more}'))

    def _box(self, place: int, left: float, width: float, y: float, height: float, fill: str, title: str) -> None:
        line = self._lines[place]
        self.parts.append(
            f'<rect x="{left:g}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" style="fill:{fill}" '
            f"{look.action('line', line=line)}><title>{escape(f'Line {line}: {title}')}</title></rect>"
        )

    def _span(self, span: Span, height: int) -> None:
        left, inset = self.x(span.start), _INSETS.get(span.activity, 0)
        width, cycles = max(self.x(span.end) - left - 0.4, 0.7), round(span.end - span.start)
        what = _MEANINGS[span.activity] if span.activity == "compute" else self._code[span.place].text
        title = f"{what}; {counted(cycles, 'cycles')} (modelled)"
        self._box(span.place, left, width, self.y + inset, height - 2 * inset, _FILLS[span.activity], title)
        if span.activity in ("wait", "barrier"):
            line = self._lines[span.place]
            fitting = (text for text in (f"line {line}: {cycles:,}", f"{line}") if len(text) * _LETTER + 4 < width)
            if text := next(fitting, ""):
                halo = f'style="stroke:{PAPER}" stroke-width="3" paint-order="stroke" pointer-events="none"'
                self.parts.append(svg_text(left + width / 2, self.y + 11.5, text, f'text-anchor="middle" {halo}'))

    def _columns(self, pieces: Iterable[tuple[float, float, Activity, int]]) -> list[dict[tuple[Activity, int], float]]:
        """The pixels that each activity and place takes of each column."""
        columns: list[dict[tuple[Activity, int], float]] = [
            defaultdict(float) for _ in range(PLOT_WIDTH // _COLUMN + 1)
        ]
        scale, origin = PLOT_WIDTH / _COLUMN / self._window.length, self._window.start
        for start, end, activity, place in pieces:
            left, right = max((start - origin) * scale, 0), min((end - origin) * scale, len(columns) - 1)
            for column in range(int(left), int(right) + 1):
                columns[column][activity, place] += min(right, column + 1) - max(left, column)
        return columns

    def _shares(self, spans: Sequence[Span], height: int) -> None:
        """Too many to draw: each column shows how its time is shared, and leads to the line that takes most."""
        pieces = ((span.start, span.end, span.activity, span.place) for span in spans)
        for number, column in enumerate(self._columns(pieces)):
            bottom = float(self.y + height)
            for activity, meaning in _MEANINGS.items():
                own = {place: share for (kind, place), share in column.items() if kind == activity}
                if (share := min(sum(own.values()), 1)) > 0.02:
                    bottom -= share * height
                    place, left = max(own, key=own.__getitem__), _LEFT + number * _COLUMN
                    self._box(place, left, _COLUMN, bottom, share * height, _FILLS[activity], f"{share:.0%} {meaning}")

    def _strip(self, spans: Sequence[Span], height: int) -> None:
        if len(spans) > _MOST_SPANS:
            self._shares(spans, height)
        else:
            for span in spans:
                self._span(span, height)
        self.y += height + _GAP

    def _in_flight(self, counter: str, flights: Sequence[Flight]) -> None:
        """A line for each, or where they are too many, their number."""
        colour = look.COUNTER_COLOURS[counter]
        tracks = tracks_for((flight.issued, flight.returns) for flight in flights)
        most = max(tracks) + 1
        height = max(min(3 * most, _FLIGHTS), 10)
        self._label(counter, height)
        if len(flights) <= _MOST_FLIGHTS and 2 * most <= _FLIGHTS:
            pitch = min(height / most, 4)
            for flight, track in zip(flights, tracks, strict=True):
                left, cycles = self.x(flight.issued), round(flight.returns - flight.issued)
                title = f"{self._code[flight.place].text}; in flight for {counted(cycles, 'cycles')} (modelled)"
                width = max(self.x(flight.returns) - left - 0.6, 1)
                self._box(flight.place, left, width, self.y + track * pitch, pitch - 0.8, colour, title)
        else:
            pieces = ((flight.issued, flight.returns, _MEMORY, flight.place) for flight in flights)
            for number, column in enumerate(self._columns(pieces)):
                if depth := sum(column.values()):
                    (_, place), tall = max(column, key=column.__getitem__), max(height * depth / most, 0.6)
                    title = f"{depth:.1f} in flight, of at most {most}"
                    self._box(place, _LEFT + number * _COLUMN, _COLUMN, self.y + height - tall, tall, colour, title)
        self.y += height + _GAP

    def _visible(self, wave: Timed) -> tuple[list[Span], list[Span]]:
        """What the wave does, and what its matrix pipe does. A wave that is idle is waiting for that pipe."""
        start, stop = self._window
        last = bisect_right(wave.spans, float(stop), key=lambda span: span.start)
        spans = [span for span in wave.spans[:last] if span.end > max(start, span.start)]
        own = [span for span in spans if span.activity != "matrix"]
        return own, [span for span in spans if span.activity == "matrix"]

    def add_wave(self, wave: Timed, has_matrix: bool) -> None:
        own, matrix = self._visible(wave)
        self.parts.append(f'<path d="M0 {self.y - 2}H{WIDTH}" style="stroke:{INK}" opacity=".2"/>')
        self._label(_names(wave.waves), _ISSUE, 'font-weight="600"')
        self._strip(own, _ISSUE)
        if has_matrix:
            self._label("matrix", _MATRIX)
            self._strip(matrix, _MATRIX)
        by_counter: dict[str, list[Flight]] = {}
        for flight in wave.flights[
            : bisect_left(wave.flights, float(self._window.stop), key=lambda flight: flight.issued)
        ]:
            event = self._code[flight.place].event
            if event and flight.returns > self._window.start:
                by_counter.setdefault(event.counters[0], []).append(flight)
        for counter in look.COUNTER_COLOURS:
            if counter in by_counter:
                self._in_flight(counter, by_counter[counter])
        self.y += _GAP

    def axis(self, trips: Sequence[float]) -> Iterator[str]:
        yield svg_text(_LEFT - 5, 10, "cycles", 'text-anchor="end" opacity=".7"')
        for time in _ticks(self._window):
            x, label = self.x(time), f"{time:,}"
            yield f'<path d="M{x} 2v10" style="stroke:{INK}" opacity=".5"/>'
            if x + len(label) * _LETTER + 3 < WIDTH:
                yield svg_text(x + 3, 10, label, 'opacity=".7"')
        ends = [*trips[1:], self._window.stop]
        visible = [(number, start, end) for number, (start, end) in enumerate(zip(trips, ends, strict=False), 1)]
        visible = [trip for trip in visible if self._window.start - 1 <= trip[1] < self._window.stop - 1]
        for number, start, end in visible if len(visible) <= 40 else ():
            x = self.x(start)
            yield f'<path d="M{x} 14V{self.y - _GAP}" style="stroke:{INK}" stroke-dasharray="2 3" opacity=".6"/>'
            if self.x(end) - x > 56:
                yield svg_text(x + 3, 22, f"trip {number}")


def _legend() -> str:
    def key(meaning: str, fill: str, y: int, height: int) -> str:
        box = f'<rect y="{y}" width="12" height="{height}" style="fill:{fill}"/>'
        patterns = _PATTERNS if fill.startswith("url") else ""
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="12" height="12" aria-hidden="true">{patterns}{box}</svg>'
        return f"<span>{svg}{meaning}</span>"

    keys = []
    for activity, meaning in _MEANINGS.items():
        inset = 3 if activity in ("compute", "matrix") else 0
        keys.append(key(meaning, _FILLS[activity], inset, 12 - 2 * inset))
    return f'<div class="fv-legend">{" ".join(keys)} {key("in flight", look.BLUE, 5, 2)}</div>'


def over_time(report: Report, line: int, window: Window) -> str:
    """The waves of the kernel that holds a line; '' where it was not timed."""
    waves = report.schedule(line)
    if not waves:
        return ""
    picture, loop = _Picture(report, window), loop_in_view(report, line)
    has_matrix = any(span.activity == "matrix" for wave in waves for span in wave.spans)
    for wave in waves:
        picture.add_wave(wave, has_matrix)
    body = "".join([_PATTERNS, *picture.axis(_trip_starts(waves[0], loop) if loop else []), *picture.parts])
    drawing = Drawing(WIDTH, picture.y, f'<g font-size="10">{body}</g>', "The waves against time (modelled)")
    plot = f'data-left="{_LEFT / WIDTH:.4f}" data-width="{PLOT_WIDTH / WIDTH:.4f}"'
    return f'<div class="fv-waves" tabindex="0" data-pans {plot}>{drawing.svg()}</div>{_legend()}'
