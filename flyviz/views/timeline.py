"""A listing beside one lane for each counter, with a bar wherever an operation may be in flight."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from flyviz.analysis.report import Region, Report
from flyviz.analysis.waits import Wait
from flyviz.findings import counted, lines_in_words
from flyviz.isa.listing import is_for_debuggers
from flyviz.views import code, costs, lanes, look
from flyviz.views.code import CHUNK
from flyviz.views.lds import conflicts_in_words

_NOTABLE_STALL = 16  # cycles a hit, in a trace


class Mark(NamedTuple):
    """On a line that was edited."""

    words: str
    is_of_a_gap: bool = False  # the edit took away what stood above this line


def remark(wait: Wait) -> str:
    """A wait's cost and what it does, in a few words."""
    if wait.hits == 0:
        return "never ran"
    story = wait.story
    if not story:
        left = f"; leaves {lines_in_words(wait.pending, 3)}" if wait.pending else ""
        story = f"retires {lines_in_words(wait.retires) if wait.retires else 'nothing'}{left}"
    return ". ".join(filter(None, [costs.of_wait(wait), story]))


def _loop_remark(report: Report, loop: Region) -> str:
    words = f"{'the hot loop' if loop is report.hottest else 'a loop'}, to line {loop.last}"
    timing = report.listing.timings.get(loop.first)
    if timing and not timing.hits:
        return f"{words}: never ran"
    return f"{words}: {counted(loop.cost.cycles, 'cycles')} a trip (modelled)" if loop.cost else words


def _remarks(report: Report) -> dict[int, str]:
    """By line."""
    notes = []
    for line, timing in report.listing.timings.items():
        hits, stall = timing.hits, timing.stall
        if hits and stall and stall >= _NOTABLE_STALL * hits:
            notes.append((line, f"stalls {round(stall / hits):,} cycles a hit (measured)"))
    notes += (
        (access.line, conflicts_in_words(access)) for access in report.lds_accesses if (access.conflicts or 1) > 1
    )
    notes += ((load.line, costs.of_load(load)) for load in report.loads if load.hidden < load.latency)
    for barrier in report.barriers:
        if barrier.estimate:
            notes.append((barrier.line, f"holds a wave for {counted(barrier.estimate, 'cycles')} (modelled)"))
    remarks: dict[int, str] = {}
    for line, note in dict.fromkeys(notes):
        remarks[line] = f"{remarks[line]}; {note}" if line in remarks else note
    return remarks


class Chart:
    """Rows are the instructions and their labels. `marks` are by line."""

    def __init__(self, report: Report, marks: Mapping[int, Mark] | None = None) -> None:
        self.report, self._marks = report, marks or {}
        self._headings = self._label_rows()
        self._heading_places = sorted(place for place, rows in self._headings.items() for _ in rows)
        self.lanes = lanes.Lanes(report, self.row_of)

    def row_of(self, place: int) -> int:
        return place + bisect_right(self._heading_places, place)

    def _label_rows(self) -> dict[int, list[str]]:
        """By place. A loop's heading comes last, and is there even where it has no label."""
        report, rows = self.report, dict[int, list[str]]()
        names = {
            place: [f"{escape(name)}:" for name in labels if not is_for_debuggers(name)]
            for place, labels in report.listing.labels_at.items()
        }
        for loop in report.loops:
            own = names.get(loop.places[0])
            heading = code.row("", own.pop() if own else "", "fv-loop", remark=_loop_remark(report, loop))
            rows[loop.places[0]] = [heading]
        for place, others in names.items():
            rows[place] = [*(code.row("", name) for name in others), *rows.get(place, ())]
        return rows

    def _rows(self, places: range) -> list[str]:
        report, listing = self.report, self.report.listing
        waits = {wait.place: wait for wait in report.waits}
        grave = (finding for finding in report.findings if finding.severity != "note")
        faults = {finding.line: finding for finding in reversed(look.gravest_first(grave))}
        remarks, rows = _remarks(report), list[str]()
        for place in places:
            instruction, line = listing.instructions[place], listing.lines[place]
            rows += self._headings.get(place, ())
            classes, notes = [], []
            if fault := faults.get(line):
                classes.append("fv-faulty")
                notes.append(f"{look.SIGNS[fault.severity]} {fault.kind}")
            if mark := self._marks.get(line):
                classes.append("fv-gap-above" if mark.is_of_a_gap else "fv-edited")
                notes.append(f"✎ {mark.words}")
            if place in waits:
                classes.append("fv-wait")
                notes.append(remark(waits[place]))
            elif line in remarks:
                notes.append(remarks[line])
            if line in listing.timings and not listing.timings[line].hits:
                classes.append("fv-never-ran")
            counter = instruction.event.counters[0] if instruction.event and instruction.event.counters else ""
            html = "  " + code.coloured(instruction.text, "asm")
            action = f'id="L{line}" data-do="line" data-line="{line}"'
            rows.append(code.row(line, html, " ".join(classes), action, counter, " · ".join(notes)))
        return rows

    def html(self, lazy: bool = False, around: int | None = None) -> str:
        """All of it, or the two chunks that start near instruction `around`; and its legend."""
        places = range(len(self.report.listing.instructions))
        skipped = 0 if around is None else self.row_of(around) // CHUNK
        if around is None:
            rows = self._rows(places)
        else:
            top, bottom = skipped * CHUNK, (skipped + 2) * CHUNK
            first, last = (bisect_left(places, row, key=self.row_of) for row in (top, bottom))
            above = self.row_of(first - 1) + 1  # the rows that are not made
            rows = self._rows(places[first : last + 1])[top - above : bottom - above]

        def backdrop(start: int) -> str:
            return self.lanes.svg(skipped + start // CHUNK, min(CHUNK, len(rows) - start))

        style = f"--digits:{len(str(max(self.report.listing.lines, default=0))) + 1}ch"
        names = f'<div class="fv-lane-names">{self.lanes.names()}</div>'
        body = names + code.chunks(rows, lazy, backdrop, self.lanes.width)
        return code.pane(body, "fv-tall", style, 'data-steps aria-label="Listing"') + lanes.legend()
