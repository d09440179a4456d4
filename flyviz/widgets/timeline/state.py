"""All that decides a Timeline's page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from flyviz.analysis.editing.changes import Change
from flyviz.analysis.editing.workbench import Changes, Workbench
from flyviz.analysis.report import Report
from flyviz.findings import FlyvizError, unknown_name
from flyviz.simulation.request import Request, request_of
from flyviz.views.waves import Window
from flyviz.widgets.base import Widget
from flyviz.widgets.history import Refusal

VIEWS = {"listing": "Listing", "time": "Time", "lds": "LDS", "measured": "Measured"}


class Note(NamedTuple):
    """What came of the last move, with the bare move that it would not make."""

    words: str
    anyway: Change | None = None


@dataclass(frozen=True)
class TimelineState:
    bench: Workbench
    line: int  # in the text as the edits leave it
    view: str = "listing"
    window: Window | None = None  # of the time view; None for two trips of the loop
    edits: Changes = ()
    threads: str = ""  # as typed
    arguments: str = ""
    refused: Refusal | None = None  # a count
    note: Note | None = None
    follower: Widget[Any, Any] | None = None

    @property
    def request(self) -> Request:
        """Raises where a box's text is refused."""
        return request_of(threads_in(self.threads), arguments_in(self.arguments))

    @property
    def request_or_none(self) -> Request | None:
        try:
            return self.request
        except FlyvizError:
            return None


def view_name(given: object) -> str:
    if not isinstance(given, str) or given not in VIEWS:
        raise unknown_name("view", given, VIEWS)
    return given


def threads_in(text: str) -> list[int] | None:
    sizes = re.split(r"[\s,x×]+", text.strip(" ()"))
    if not all(re.fullmatch(r"[0-9]{0,9}", size) for size in sizes):
        raise FlyvizError(f"Threads are a number or x, y, z, such as 256 or 16, 16; not {text!r:.40}.")
    return [int(size) for size in sizes if size] or None


def _number(name: str, text: str) -> int | float:
    try:
        return int(text, 0) if re.fullmatch(r"[-+]?(0[xX]\w+|\d+)", text) else float(text)
    except ValueError:
        raise FlyvizError(f"The argument {name[:40]} must be a number, not {text!r:.40}.") from None


def arguments_in(text: str) -> dict[str, int | float]:
    arguments = {}
    for pair in filter(None, re.split(r"[\s,]+", re.sub(r"\s*=\s*", "=", text))):
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise FlyvizError(
                f"Arguments are names or byte offsets with values, such as K=512, 24=3; not {pair!r:.40}."
            )
        arguments[name] = _number(name, value)
    return arguments


def threads_text(given: Any) -> str:
    """What a box holds for a value from Python. Text is taken as typed."""
    if isinstance(given, str):
        return given
    sizes = list(request_of(given, None).threads or ())
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes.pop()
    return ", ".join(map(str, sizes))


def arguments_text(given: str | Mapping[Any, Any] | None) -> str:
    if isinstance(given, str):
        return given
    return ", ".join(f"{name}={value!r}" for name, value in request_of(None, given).arguments.items())


def first_line(report: Report) -> int:
    """The worst finding, or else the hot loop's costliest wait; and in a trace, only code that ran."""
    listing = report.listing
    if not report.program:
        return 0

    def ran(line: int | None) -> bool:
        timing = listing.timings.get(line or 0)
        return bool(line) and (timing is None or timing.hits > 0)

    grave = (finding for finding in report.findings if finding.severity != "note")
    loop = report.hottest
    candidates = [finding.line or 0 for finding in sorted(grave, key=lambda finding: finding.rank)]
    candidates += (wait.line for wait in report.costliest(1, within=loop))
    if loop:
        candidates += (*(wait.line for wait in report.waits_in(loop)), loop.first)
    candidates += (*(wait.line for wait in report.waits), *listing.lines)
    return next(filter(ran, candidates), listing.lines[0])
