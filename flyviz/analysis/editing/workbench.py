"""The kernel that was opened, and the report on any set of changes to it."""

import contextlib
import re
import time
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from flyviz.analysis.editing.changes import Change
from flyviz.analysis.editing.comparison import Version, check_same_code
from flyviz.analysis.editing.draft import Draft
from flyviz.analysis.editing.reassembly import Row, is_disassembly, rows_of
from flyviz.analysis.explaining import explain
from flyviz.analysis.report import Report
from flyviz.findings import FlyvizError
from flyviz.simulation.request import Request

Changes = tuple[Change, ...]
_QUICK_CHECKS = ("registers", "hazards")  # which run no workgroup
_QUICK_SECONDS = 0.1
_SECONDS_EACH = 1e-4
_INCLUDE = re.compile(r'(\.include\s+")(?!/)', re.I)


class Workbench:
    def __init__(self, opened: Report) -> None:
        self.opened = opened
        self.seconds = len(opened.listing.instructions) * _SECONDS_EACH  # for a full report; a guess until one is timed
        self.draft = lru_cache(maxsize=4)(self._draft)
        self._explained = lru_cache(maxsize=6)(self._explain)

    @property
    def is_slow(self) -> bool:
        return self.seconds > _QUICK_SECONDS

    @cached_property
    def _rows(self) -> list[Row]:
        return rows_of(self.opened.listing)

    def _draft(self, changes: Changes) -> Draft:
        return Draft(self._rows, changes)

    def text(self, changes: Changes) -> str:
        try:
            return self.draft(changes).text
        except FlyvizError:  # it cannot be edited, and so has not been
            return self.opened.listing.text

    def _explain(self, source: str | bytes | Path, launch: tuple[Any, ...] | None) -> Report:
        """`launch` is a request in a form that can be a key. With none, only the quick checks are made."""
        opened, origin = self.opened, self.opened.listing.origin
        if isinstance(source, str) and isinstance(origin, Path):
            source = _INCLUDE.sub(lambda start: f"{start[1]}{origin.parent.absolute()}/", source)
        if launch is None:
            return explain(source, opened.arch, checks=[name for name in opened.checks if name in _QUICK_CHECKS])
        threads, *arguments = launch
        started = time.thread_time()
        report = explain(
            source, opened.arch, threads=threads, arguments=dict(arguments), checks=opened.checks, model=opened.model
        )
        self.seconds = time.thread_time() - started
        return report

    def _report(self, source: str | bytes | Path, request: Request | None) -> Report:
        return self._explained(source, request and (request.threads, *request.arguments.items()))

    def original(self, request: Request) -> Report:
        """With its own lines, and a trace's measurements."""
        listing = self.opened.listing
        if request == self.opened.request:
            return self.opened
        return self._report(listing.origin if is_disassembly(listing) else listing.text, request)

    def _unchanged(self, request: Request | None) -> Version:
        draft, opened = self.draft(()), self.opened
        if draft.text == opened.listing.text and request in (None, opened.request):
            return Version(draft, opened)
        report = self._report(draft.text, request)
        if len(report.listing.instructions) != len(opened.listing.instructions) or opened.complete > report.complete:
            causes = (finding.message for finding in report.findings if finding.kind == "incomplete")
            cause = next(causes, "It has other instructions.")
            raise FlyvizError(f"This code cannot be edited, since it does not read the same as assembly. {cause}")
        return Version(draft, report)

    def check(self, changes: Changes, request: Request | None) -> Version:
        """Raises where the changes cannot be made. It runs the kernel only where that is quick, and will be wanted."""
        if request and not self.is_slow:
            with contextlib.suppress(FlyvizError):  # the request may be at fault, which is no reason to refuse an edit
                return self.version(changes, request)
        return self.version(changes, None)

    def version(self, changes: Changes, request: Request | None) -> Version:
        """With no request, it may lack what takes a run: costs and races."""
        if not changes:
            return self._unchanged(request)
        draft = self.draft(changes)
        version = Version(draft, self._report(draft.text, request))
        check_same_code(self._unchanged(None), version)
        return version
