"""A listing beside one lane for each counter, with a bar from each operation to the wait that retires it."""

import heapq
from bisect import bisect_left, bisect_right
from html import escape
from typing import NamedTuple

from flyviz.analysis.report import Report
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import COUNTERS
from flyviz.findings import lines_in_words
from flyviz.views import code, look
from flyviz.views.code import CHUNK, ROW_HEIGHT
from flyviz.views.lds import conflicts_in_words

_LANE = 56


class _Bar(NamedTuple):
    top: int  # rows
    bottom: int
    starts: bool  # False for the part of a bar that comes round a loop
    ends: bool


def remark(wait: Wait) -> str:
    """A wait's explanation, in a few words."""
    stall = (
        f"; stalled {wait.stall:,} cycles in {wait.hits:,} hits (measured)"
        if wait.hits and wait.stall is not None
        else ""
    )
    left = f"; leaves {lines_in_words(wait.pending, 3)}" if wait.pending else ""
    return f"retires {lines_in_words(wait.retires) if wait.retires else 'nothing'}{left}{stall}"


class Chart:
    """Rows are the instructions and their labels."""

    def __init__(self, report: Report) -> None:
        self.report, listing = report, report.listing
        self._label_places = sorted(index for _, index in listing.labels)
        self.bars = self._bars()

    def row_of(self, index: int) -> int:
        return index + bisect_right(self._label_places, index)

    def _bars(self) -> dict[str, list[_Bar]]:
        report, row = self.report, self.row_of
        retired_by: dict[int, list[Wait]] = {}
        for wait in report.waits:
            for op in wait.retired_places:
                retired_by.setdefault(op, []).append(wait)
        loops = [(loop.places[0], loop.places[-1]) for loop in report.loops]
        bars: dict[str, list[_Bar]] = {counter: [] for counter in COUNTERS}
        for op, instruction in enumerate(report.listing.instructions):
            for counter in instruction.event.counters if instruction.event else ():
                waits = [wait.place for wait in retired_by.get(op, ()) if counter in wait.limits]
                later = next((wait for wait in waits if wait > op), None)
                earlier = waits[0] if waits and waits[0] < op else None
                loop = (
                    None
                    if earlier is None
                    else max((span for span in loops if span[0] <= earlier and op <= span[1]), default=None)
                )
                if loop and earlier is not None and (later is None or later > loop[1]):
                    bars[counter] += (
                        _Bar(row(op), row(loop[1]), True, False),
                        _Bar(row(loop[0]), row(earlier), False, True),
                    )
                else:
                    bars[counter].append(_Bar(row(op), row(op if later is None else later), True, later is not None))
        return {counter: sorted(found) for counter, found in bars.items() if found}

    def _lanes(self) -> dict[int, list[str]]:
        """Each chunk's part of every bar."""
        drawn: dict[int, list[str]] = {}
        for lane, (counter, bars) in enumerate(self.bars.items()):
            tracks = _tracks(bars)
            pitch = min((_LANE - 12) / (max(tracks) + 1), 7)
            paths: dict[int, list[str]] = {}
            for bar, track in zip(bars, tracks, strict=True):
                x = round(lane * _LANE + 7 + track * pitch, 1)
                for chunk in range(bar.top // CHUNK, bar.bottom // CHUNK + 1):
                    top, bottom = (
                        (end - chunk * CHUNK) * ROW_HEIGHT + ROW_HEIGHT // 2 for end in (bar.top, bar.bottom)
                    )
                    tick = f"M{x - 2.5:g} {top}h5" * bar.starts
                    head = f"M{x - 3:g} {bottom - 4}l3 4l3 -4" * bar.ends
                    paths.setdefault(chunk, []).append(
                        f"{tick}M{x} {top - 9 * (not bar.starts)}V{bottom + 7 * (not bar.ends)}{head}"
                    )
            for chunk, parts in paths.items():
                stroke = f'stroke="{look.COUNTER_COLOURS[counter]}" stroke-width="{min(max(pitch - 1, 1), 2):.1f}"'
                drawn.setdefault(chunk, []).append(f'<path d="{"".join(parts)}" fill="none" {stroke}/>')
        return drawn

    def _rows(self, indices: range) -> list[str]:
        report, listing = self.report, self.report.listing
        waits = {wait.place: wait for wait in report.waits}
        faulty = {each.line: each.kind for each in report.findings if each.severity != "note"}
        remarks = {
            access.place: conflicts_in_words(access) for access in report.lds_accesses if (access.conflicts or 1) > 1
        }
        remarks |= {wait.place: remark(wait) for wait in report.waits}
        labels: dict[int, list[str]] = {}
        for name, index in listing.labels:
            labels.setdefault(index, []).append(name)
        rows: list[str] = []
        html_of = {}
        for index in indices:
            each, line = listing.instructions[index], listing.lines[index]
            if index in labels:
                rows += (code.row("", f"{escape(name)}:") for name in labels[index])
            if each not in html_of:
                html_of[each] = "  " + code.coloured(each.text, "asm")
            said = remarks.get(index, "")
            kind = "fv-faulty" if line in faulty else "fv-wait" if index in waits else ""
            counter = each.event.counters[0] if each.event and each.event.counters else ""
            place = f'id="L{line}" data-do="line" data-line="{line}"'
            rows.append(code.row(line, html_of[each], kind, place, counter, faulty.get(line) or said))
        return rows

    def html(self, lazy: bool = False, around: int | None = None) -> str:
        """All of it, or the two chunks that start near instruction `around`."""
        lanes, width = self._lanes(), _LANE * len(self.bars)
        indices = range(len(self.report.listing.instructions))
        skipped = 0 if around is None else self.row_of(around) // CHUNK
        if around is None:
            rows = self._rows(indices)
        else:
            top, bottom = skipped * CHUNK, (skipped + 2) * CHUNK
            first, last = (bisect_left(indices, row, key=self.row_of) for row in (top, bottom))
            above = self.row_of(first - 1) + 1  # the rows that are not made
            rows = self._rows(indices[first : last + 1])[top - above : bottom - above]

        def backdrop(start: int) -> str:
            height = ROW_HEIGHT * min(CHUNK, len(rows) - start)
            return (
                f'<svg xmlns="http://www.w3.org/2000/svg" class="fv-lanes" width="{width}" height="{height}" '
                f'style="float:left;margin-left:-{width}px">'
                f"{''.join(lanes.get(skipped + start // CHUNK, ()))}</svg>"
            )

        names = " ".join(
            f'<span style="width:{_LANE}px;--c:{look.COUNTER_COLOURS[counter]}">{counter}</span>'
            for counter in self.bars
        )
        style = f"--digits:{len(str(max(self.report.listing.lines, default=0))) + 1}ch"
        body = f'<div class="fv-lane-names">{names}</div>{code.chunks(rows, lazy, backdrop, width)}'
        return code.pane(body, "fv-tall", style, "data-steps")


def _tracks(bars: list[_Bar]) -> list[int]:
    """The leftmost free track for each bar, in order of their tops."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    tracks = []
    for bar in bars:
        while busy and busy[0][0] < bar.top:
            heapq.heappush(free, heapq.heappop(busy)[1])
        tracks.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (bar.bottom, tracks[-1]))
    return tracks
