"""The margin of a listing: a lane of bars for each counter, and a bracket for each loop."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from flyviz.analysis.bars import Bar, after, bars_of, merged_stretches
from flyviz.analysis.report import Report
from flyviz.collector import collector_paused
from flyviz.encodings.counters import COUNTERS
from flyviz.views import look
from flyviz.views.code import CHUNK, ROW_HEIGHT
from flyviz.views.drawing import INK

_USUAL, _PADDING, _LETTER = 80, 10, 7  # in pixels: of a lane, and of a letter in its name
_SHARED = 140  # by all lanes, until their bars would merge
_WIDEST_PITCH, _NARROWEST_PITCH, _MOST_TRACKS = 8, 3, 64
_BRACKET_PITCH = 6
_CHUNK_HEIGHT = CHUNK * ROW_HEIGHT
_HALF_ROW = ROW_HEIGHT // 2

# From the point on a bar where each stands.
_ISSUED = "m-3 0h6"
_RETIRED = "m-3 -5l3 5l3 -5z"
_GOES_ROUND = "m0 6a2 2 0 0 0 4 0v-5"
_COMES_ROUND = "m0 -6a2 2 0 0 1 4 0v5"
_RUNS_OFF = "m-3 3l6 6m0 -6l-6 6"
_LOOP_START, _LOOP_END = "h5m-3 -3l3 3l-3 3", "h5"


class Strand(NamedTuple):
    """One stretch of a bar. Operations of one kind that share their fate share a strand, with a tick for each."""

    moments: range
    issued_at: tuple[int, ...]
    bar: Bar
    lit_by: tuple[int, ...]  # the places of its operations, and of the waits that it leads to


class _Shape(NamedTuple):
    """A vertical line, with marks at heights on it."""

    x: float
    top: int
    bottom: int
    marks: Sequence[tuple[int, str]]
    attributes: str


def _fate(report: Report, bar: Bar) -> object:
    """All but where it starts."""
    event = report.listing.instructions[bar.place].event
    ends = tuple((None if own.start == after(bar.place) else own.start, own.stop) for own in bar.stretches)
    return event and event.name, bar.lap, ends, bar.retired_at, bar.goes_round_at, bar.runs_off_at


def _is_never_waited_for(bar: Bar) -> bool:
    return not (bar.lap or bar.retired_at or bar.goes_round_at)


def _unwaited_strands(bars: Sequence[Bar]) -> Iterator[Strand]:
    """A kernel's last stores leave a full counter one by one, and would fill a lane. They are drawn as one."""
    places = [bar.place for bar in bars]
    ends = tuple(sorted({end for bar in bars for end in bar.runs_off_at}))
    for moments in merged_stretches(stretch for bar in bars for stretch in bar.stretches):
        issued = tuple(
            places[bisect_left(places, moments.start, key=after) : bisect_left(places, moments.stop, key=after)]
        )
        yield Strand(moments, issued, bars[0]._replace(runs_off_at=ends), issued)


def strands(report: Report, bars: Sequence[Bar]) -> list[Strand]:
    """Of one counter's bars, from the top."""
    alike: dict[object, list[Bar]] = {}
    laps: dict[int, list[Bar]] = {}
    for bar in bars:
        if not _is_never_waited_for(bar):
            alike.setdefault(_fate(report, bar), []).append(bar)
        laps.setdefault(bar.place, []).append(bar)
    every = list(_unwaited_strands([bar for bar in bars if _is_never_waited_for(bar)]))
    for group in alike.values():
        first, places = group[0], tuple(bar.place for bar in group)
        onward = (bar for place in places for bar in laps[place] if bar.lap >= first.lap)
        lit_by = (*places, *sorted({wait for bar in onward for wait in bar.retired_at}))
        for moments in first.stretches:
            issued = () if first.lap else tuple(place for place in places if after(place) in moments)
            every.append(Strand(moments, issued, first, lit_by))
    return sorted(every, key=lambda strand: (strand.moments.start, strand.moments.stop))


def tracks_for(spans: Iterable[tuple[float, float]]) -> list[int]:
    """The first free track for each span, in order of their starts."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    tracks = []
    for start, end in spans:
        while busy and busy[0][0] < start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        tracks.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (end, tracks[-1]))
    return tracks


class Lanes:
    @collector_paused()
    def __init__(self, report: Report, row_of: Callable[[int], int]) -> None:
        self._report, self._row_of = report, row_of
        self.widths: dict[str, int] = {}  # by counter
        self.width = 0
        self._shapes: dict[int, list[_Shape]] = {}  # by chunk
        by_counter: dict[str, list[Bar]] = {counter: [] for counter in COUNTERS}
        for bar in bars_of(report):
            by_counter[bar.counter].append(bar)
        lanes = {counter: strands(report, bars) for counter, bars in by_counter.items() if bars}
        for counter, own in lanes.items():
            self._add_lane(counter, own, room=min(_USUAL, _SHARED // len(lanes)))
        self._add_brackets()

    def _middle(self, place: int) -> int:
        return self._row_of(place) * ROW_HEIGHT + _HALF_ROW

    def _top(self, moment: int) -> int:
        place, is_after = divmod(moment, 2)
        return self._middle(place) if is_after else self._middle(place) - _HALF_ROW

    def _add(self, shape: _Shape) -> None:
        for chunk in range(shape.top // _CHUNK_HEIGHT, shape.bottom // _CHUNK_HEIGHT + 1):
            self._shapes.setdefault(chunk, []).append(shape)

    def _marks(self, strand: Strand) -> Iterator[tuple[int, str]]:
        bar, moments = strand.bar, strand.moments
        marked = (strand.issued_at, _ISSUED), (bar.retired_at, _RETIRED)
        for places, mark in (*marked, (bar.goes_round_at, _GOES_ROUND), (bar.runs_off_at, _RUNS_OFF)):
            inside = (place for place in places if moments.start <= after(place) <= moments.stop)
            yield from ((self._middle(place), mark) for place in inside)
        if bar.lap and moments is bar.stretches[0]:
            yield self._top(moments.start) + 2, _COMES_ROUND

    def _add_lane(self, counter: str, own: Sequence[Strand], room: int) -> None:
        """A crowded lane grows wider, so that its bars never merge."""
        tracks = tracks_for((strand.moments.start, strand.moments.stop) for strand in own)
        count = min(max(tracks) + 1, _MOST_TRACKS)
        pitch = max(min(room // count, _WIDEST_PITCH), _NARROWEST_PITCH)
        stroke = f'stroke="{look.COUNTER_COLOURS[counter]}" stroke-width="{2 if pitch > 5 else 1}"'
        left, lines = self.width + _PADDING / 2 + (0 if pitch > 5 else 0.5), self._report.listing.lines
        for strand, track in zip(own, tracks, strict=True):
            top, bottom = self._top(strand.moments.start), self._top(strand.moments[-1]) + _HALF_ROW
            lit_by = " ".join(str(lines[place]) for place in strand.lit_by)
            marks = list(self._marks(strand))
            self._add(_Shape(left + track % count * pitch, top, bottom, marks, f'{stroke} data-of="{lit_by}"'))
        self.widths[counter] = max(count * pitch + _PADDING, _LETTER * len(counter))
        self.width += self.widths[counter]

    def _add_brackets(self) -> None:
        loops = self._report.loops
        tracks = tracks_for((loop.places[0], loop.places[-1]) for loop in loops)
        for loop, track in zip(loops, tracks, strict=True):
            top, bottom = self._middle(loop.places[0]) - ROW_HEIGHT, self._middle(loop.places[-1])
            x = self.width + 2.5 + min(track, 3) * _BRACKET_PITCH
            self._add(_Shape(x, top, bottom, [(top, _LOOP_START), (bottom, _LOOP_END)], f'style="stroke:{INK}"'))
        if loops:
            self.width += 2 + _BRACKET_PITCH * min(max(tracks) + 1, 4)

    def svg(self, chunk: int, rows: int) -> str:
        """Each chunk of rows draws its own part of every bar."""
        offset, height, paths = chunk * _CHUNK_HEIGHT, rows * ROW_HEIGHT, []
        for x, top, bottom, marks, attributes in self._shapes.get(chunk, ()):
            line = f"M{x:g} {max(top - offset, 0)}V{min(bottom - offset, height)}"
            drawn = "".join(f"M{x:g} {y - offset}{mark}" for y, mark in marks if 0 <= y - offset <= height)
            paths.append(f'<path d="{line}{drawn}" {attributes}/>')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="fv-lanes" width="{self.width}" height="{height}" '
            f'fill="none" style="float:left;margin-left:-{self.width}px">{"".join(paths)}</svg>'
        )

    def names(self) -> str:
        return " ".join(
            f'<span style="width:{width}px;--c:{look.COUNTER_COLOURS[counter]}">{counter}</span>'
            for counter, width in self.widths.items()
        )


def legend() -> str:
    keys = (
        ("issued", f"M6 5V16M6 5{_ISSUED}"),
        ("may be retired", f"M6 0V12{_RETIRED}"),
        ("goes round", f"M6 0V13M6 7{_GOES_ROUND}"),
        ("never retired", f"M6 0V10M6 4{_RUNS_OFF}"),
        ("loop", f"M3 4V14{_LOOP_END}M3 4{_LOOP_START}"),
    )
    entries = (
        f'<span><svg xmlns="http://www.w3.org/2000/svg" width="13" height="16" aria-hidden="true">'
        f'<path d="{path}" fill="none" stroke-width="1.4" style="stroke:{INK}"/></svg>{meaning}</span>'
        for meaning, path in keys
    )
    return f'<div class="fv-legend"><span>Bars, while in flight:</span> {" ".join(entries)}</div>'
