"""What a build gave, and the part of the page that shows it."""

from functools import cached_property, lru_cache
from html import escape
from pathlib import PurePath

from flyviz.analysis.diff import diff
from flyviz.analysis.report import Report
from flyviz.findings import listed
from flyviz.lowering.origins import Origin
from flyviz.lowering.results import Lowering, Lowerings
from flyviz.views import changes, look
from flyviz.views.lowerings import panes, tables, whole
from flyviz.views.lowerings.marks import Mark, across_targets, by_origin, marks_of
from flyviz.widgets.explorer.state import Build, ExplorerState, Pin

_STILL_LINES = 600  # over all panes
_LAZILY = panes.Extent(lazy=True)


def _place(origin: Origin) -> str:
    """A button that brings the line into view."""
    name = f"{PurePath(origin.file).name}:{origin.line}" if origin.file else str(origin)
    return f'<button type="button" data-from="{panes.key_of(origin)}">{escape(name)}</button> '


def _remark(group: list[Mark]) -> str:
    first, *others = group
    html = look.prose(first.message)
    if first.origin:
        html = _place(first.origin) + html
    if others:
        messages = "".join(f"<p>{look.prose(mark.message)}</p>" for mark in others)
        html += look.folded(f"Also on {listed(mark.arch for mark in others)}", messages)
    return look.message(first.severity, html)


class Lowered:
    def __init__(self, build: Build, results: Lowerings, pinned: Pin | None) -> None:
        self.build, self.results, self._pinned = build, results, pinned
        self.good = whole.lowered(results)
        self._cells = lru_cache(maxsize=None)(lambda stage: whole.cells(results, stage, _LAZILY))

    def report(self, arch: str) -> Report | None:
        lowering = self.results.get(arch)
        return lowering.report if isinstance(lowering, Lowering) else None

    @cached_property
    def _marks(self) -> list[Mark]:
        return marks_of(self.good)

    def marks_in(self, source: str) -> dict[int, Mark]:
        """Of the lines that `source` still has as they were compiled."""
        then, now = self.build.source.split("\n"), source.split("\n")
        own = {origin.line: mark for origin, mark in by_origin(self._marks).items() if not origin.file}
        return {line: mark for line, mark in own.items() if then[line - 1 : line] == now[line - 1 : line]}

    @cached_property
    def _diffs(self) -> str:
        """A target that was not pinned is compared with the first that was."""
        if self._pinned is None:
            return ""
        pinned = {lowering.arch: lowering.report for lowering in whole.lowered(self._pinned.results)}
        parts = []
        for lowering in self.good:
            arch = lowering.arch if lowering.arch in pinned else next(iter(pinned), lowering.arch)
            before, after = pinned.get(arch), lowering.report
            if before and after:
                body = changes.body(diff(before, after))
            else:
                body = look.message("note", f"The {'new' if before else 'pinned'} build has no ISA to compare.")
            parts.append(
                f"<h4>{lowering.arch} against the pinned {arch} <small>(lines are the ISA's)</small></h4>{body}"
            )
        return "".join(parts)

    @cached_property
    def _beside(self) -> str:
        """What stands under the source, and under both."""
        files = panes.of_files(self.good, by_origin(self._marks))
        groups = across_targets(self._marks)
        remarks = "".join(map(_remark, groups[: look.MAX_FINDINGS]))
        if len(groups) > look.MAX_FINDINGS:
            remarks += f'<p class="fv-dim">and {len(groups) - look.MAX_FINDINGS:,} more</p>'
        return (
            f'<div class="fv-under"><div class="fv-remarks" tabindex="0">{remarks}{tables.occupancy_html(self.good)}'
            f'</div><div class="fv-files">{files}</div></div>'
            f'<div class="fv-tables">{tables.waits_html(self.good)}{tables.resources_html(self.good)}</div>'
        )

    def html(self, state: ExplorerState) -> str:
        stages = whole.stages_of(self.results, state.stages_in(self.build.front_end))
        rows = "".join(f'<div class="fv-stage">{self._cells(stage)}</div>' for stage in stages)
        compared = "<div hidden></div>"  # always one node, so that the panes keep their places and their scrolling
        if state.pinned and self._diffs:
            compared = f'<div class="fv-diff" tabindex="0">{self._diffs}</div>'
        return f'<div class="fv-result">{compared}{rows}</div>{self._beside}'

    def still(self, state: ExplorerState) -> str:
        stages = whole.stages_of(self.results, state.stages_in(self.build.front_end))
        extent = panes.Extent(_STILL_LINES // max(len(self.results) * len(stages), 1))
        return self._diffs + whole.side_by_side(self.results, stages, extent)
