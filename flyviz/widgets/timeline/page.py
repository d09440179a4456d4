"""A Timeline's controls, and what it says of the edits."""

from collections.abc import Iterator, Sequence
from html import escape

from flyviz.analysis.editing.comparison import Comparison, CostChange, Version
from flyviz.analysis.editing.dependences import only_waits
from flyviz.analysis.report import Report
from flyviz.bench.probes.instruction_sets import SUPPORTED
from flyviz.encodings.porting import wait_values
from flyviz.findings import Edit, Finding, counted, listed
from flyviz.isa.barriers import workgroup_barrier
from flyviz.syntax.spelling import spell
from flyviz.targets import target
from flyviz.views import look, reports, waves
from flyviz.views.timeline import Mark
from flyviz.widgets import controls
from flyviz.widgets.controls import toolbar
from flyviz.widgets.timeline.edits import counters_of
from flyviz.widgets.timeline.state import VIEWS, TimelineState

_PLACES_LISTED, _FIXES_LISTED, _FINDINGS_OPEN = 200, 30, 3
_STEPS = (
    ("◀ wait", -1, "wait", "The wait before (Left)"),
    ("◀", -1, "event", "The last instruction that changes a queue"),
    ("▶", 1, "event", "The next instruction that changes a queue"),
    ("wait ▶", 1, "wait", "The next wait (Right)"),
)
_MOVES = (
    ("Earliest", "furthest", -1, "Move it as early as it can go (Alt+Shift+Up)"),
    ("↑", "move", -1, "Move it up (Alt+Up)"),
    ("↓", "move", 1, "Move it down (Alt+Down)"),
    ("Latest", "furthest", 1, "Move it as late as it can go (Alt+Shift+Down)"),
)
_TIME_CONTROLS = (
    ("◀", "pan", -0.5, "Earlier (Left, or drag)"),
    ("▶", "pan", 0.5, "Later (Right, or drag)"),
    ("−", "zoom", 0.5, "Zoom out (-, or Ctrl and the wheel)"),
    ("+", "zoom", 2, "Zoom in (+, or Ctrl and the wheel)"),
)


def lab_button(report: Report, line: int) -> str:
    """For a wait that retires something, on a GPU that has studies."""
    wait = report.wait_at(line)
    if wait and wait.retires and target(report.arch).generation in SUPPORTED:
        return look.button("Open the LatencyLab", "measure", arch=report.arch)
    return ""


def top(state: TimelineState, report: Report, is_refused: bool) -> str:
    places = {
        heading: {
            str(region.first): f"{region.name[:50]} (lines {region.first}–{region.last})"
            for region in regions[:_PLACES_LISTED]
        }
        for heading, regions in (("Kernels", report.kernels), ("Loops", report.loops))
    }
    opened = state.bench.opened
    offered = {"lds": bool(opened.workgroups), "measured": opened.is_measured}
    views = (name for name in VIEWS if offered.get(name, True))
    likely = " × ".join(str(size) for size in opened.workgroups[0].threads if size > 1) if opened.workgroups else ""
    boxes = (("threads", "Threads", state.threads, likely), ("arguments", "Arguments", state.arguments, "K=512, 24=3"))
    return toolbar(
        *(look.button(VIEWS[name], "view", name == state.view, value=name) for name in views),
        controls.picker("line", "Go to", {"": {"": "Choose…"}, **places}, None),
        *(
            controls.labelled(label, controls.text_box(do, label, text, hint=hint, refused=is_refused and bool(text)))
            for do, label, text, hint in boxes
        ),
        controls.button("Save .s", "save", True, "Download the assembly, with your edits"),
    )


def window_in_view(state: TimelineState, report: Report) -> waves.Window:
    if state.window is None:
        return waves.two_trips(report, state.line)
    return state.window.within(waves.whole(report.schedule(state.line)).stop)


def time_view(state: TimelineState, report: Report) -> str:
    timed = report.schedule(state.line)
    if not timed:
        return '<p class="fv-dim">The timing model has not run this code.</p>'
    everything, window = waves.whole(timed), window_in_view(state, report)
    bar = toolbar(
        f"<span><b>Modelled:</b> {window.length:,} of {counted(everything.length, 'cycles')}</span>",
        *(controls.button(label, do, True, hint, by=by) for label, do, by, hint in _TIME_CONTROLS),
        look.button("Two trips", "window", state.window is None, value="loop") if report.loops else "",
        look.button("Whole kernel", "window", window == everything, value="whole"),
    )
    return bar + waves.over_time(report, state.line, window)


def _insertions(report: Report) -> dict[str, str]:
    gpu = report.listing.gpu
    counters = (counter for counter in report.capacities if counter in gpu.hardware.counters.values())
    choices = [" / ".join(map(spell, wait_values(gpu, {counter: 0}))) for counter in counters]
    return controls.choices([*choices, " / ".join(workgroup_barrier(gpu)), "s_nop 0"])


def _count_boxes(state: TimelineState, report: Report) -> Iterator[str]:
    wait = report.instruction_at(state.line)
    for counter in counters_of(wait, report):
        refusal = state.refused if state.refused and state.refused.field == counter else None
        count = str((wait.limits or {}).get(counter, ""))
        yield f'<label class="fv-count">{counter}{controls.field_box("count", counter, count, refusal)}</label>'


def tools(state: TimelineState, report: Report) -> str:
    """The counts come last, so that no button moves as they come and go."""
    instruction = report.instruction_at(state.line)
    bar = toolbar(
        *(controls.button(label, "step", True, hint, by=by, to=to) for label, by, to, hint in _STEPS),
        '<b class="fv-dim">Move</b>',
        *(controls.button(label, do, True, hint, by=by) for label, do, by, hint in _MOVES),
        controls.button("Delete", "delete", only_waits(instruction), "Delete this wait, barrier or nop (Delete)"),
        controls.select("insert", "Insert above", {"": {"": "Insert above…", **_insertions(report)}}, None),
        *_count_boxes(state, report),
        classes="fv-tools",
    )
    note = ""
    if state.note and state.note.words:
        anyway = look.button("Move it anyway", "edit", value=state.note.anyway) if state.note.anyway else ""
        note = f"<span>{look.prose(state.note.words)}</span> {anyway}"
    return f'{bar}<div class="fv-move-note" role="status">{note}</div>'


def _edit_in_words(edit: Edit) -> str:
    code = " / ".join(edit.code)
    if not edit.replaces:
        return f"insert {code} before line {edit.line}"
    return f"make line {edit.line} {code}" if code else f"delete line {edit.line}"


def _fix_button(report: Report, finding: Finding) -> str:
    if not finding.edits:
        return ""
    words = listed(map(_edit_in_words, finding.edits))
    number = report.findings.index(finding)
    return f'<button type="button" class="fv-fix" {look.action("fix", number=number)}>Fix: {escape(words)}</button>'


def card(state: TimelineState, report: Report) -> str:
    place = report.index_at(state.line)
    line, value = report.listing.lines[place], report.listing.instructions[place].value
    buttons = [lab_button(report, line)]
    if value is not None or report.descriptors_at(line):
        buttons.append(look.button("Open in the Inspector", "inspect"))
    fixes = (_fix_button(report, finding) for finding in report.findings if finding.line == line)
    corner = toolbar(*fixes, *buttons, classes="fv-corner")
    return f'<div class="fv-card">{corner}{reports.at_line(report, line, state.view != "lds")}</div>'


def fixes(report: Report) -> str:
    """Each finding that knows its fix, the gravest first."""
    mendable = [finding for finding in look.gravest_first(report.findings) if finding.edits]
    rows = (
        f"<p>{look.SIGNS[finding.severity]} {look.line_button(finding.line or 0)} {escape(finding.kind)} "
        f"{_fix_button(report, finding)}</p>"
        for finding in mendable[:_FIXES_LISTED]
    )
    return look.folded("Fixes", "".join(rows), is_open=True) if mendable else ""


def marks(version: Version, original: Version) -> dict[int, Mark]:
    """By line of the draft."""
    draft, marked = version.draft, {}
    names = list(original.places)
    for name, text in draft.deleted.items():
        later = (other for other in names if other > name and other in draft.line_of and other not in draft.moved)
        if following := next(later, None):
            marked[draft.line_of[following]] = Mark(f"{text} was above", is_of_a_gap=True)
    words = {name: f"moved from line {name}" for name in draft.moved}
    words |= {name: f"was {text}" for name, text in draft.replaced.items()}
    words |= dict.fromkeys(draft.inserted, "new")
    return marked | {draft.line_of[name]: Mark(text) for name, text in words.items() if name in draft.line_of}


def _cost_in_words(cost: CostChange, is_only_one: bool) -> str:
    kind = "loop" if cost.is_a_loop else "kernel"
    name = f"The {kind}" if is_only_one else f"The {kind} at line {cost.region.first}"
    unit = "cycles a trip" if cost.is_a_loop else "cycles"
    if cost.before == cost.after:
        return f"{name}: still {cost.after:,} {unit}, modelled"
    return f"{name}: {cost.before:,} → {cost.after:,} {unit}, modelled"


def _findings_in_words(comparison: Comparison) -> str:
    counts = []
    for severity in ("error", "warning"):
        if new := sum(finding.severity == severity for finding in comparison.new):
            counts.append(counted(new, f"new {severity}s"))
        if mended := sum(finding.severity == severity for finding in comparison.mended):
            counts.append(f"{counted(mended, f'{severity}s')} gone")
    return listed(counts) or "no new error or warning"


def verdict(comparison: Comparison) -> tuple[str, str]:
    """Its severity, and its words. What is wrong comes before any gain."""
    findings = _findings_in_words(comparison)
    if any(finding.severity == "error" for finding in comparison.breaks):
        return "error", f"It no longer computes the same, so these costs are no gain; {findings}."
    if comparison.is_broken:
        return "error", f"{findings.capitalize()}, so these costs are no gain yet."
    if comparison.breaks:
        return "warning", f"It may no longer compute the same; {findings}."
    return "warning" if comparison.new else "note", f"{findings.capitalize()}."


def _listed(report: Report, findings: Sequence[Finding]) -> str:
    messages = []
    for finding in look.gravest_first(findings):
        place = look.line_button(finding.line) if finding.line else ""
        html = f"{place} {look.prose(finding.message)} {_fix_button(report, finding)}"
        messages.append(look.message(finding.severity, html))
    rest = messages[_FINDINGS_OPEN:]
    more = look.folded(f"And {len(rest):,} more", "".join(rest[:_FIXES_LISTED])) if rest else ""
    return "".join(messages[:_FINDINGS_OPEN]) + more


def against_the_original(state: TimelineState, report: Report, comparison: Comparison) -> str:
    severity, words = verdict(comparison)
    sign = "✓" if severity == "note" else look.SIGNS[severity]
    parts = [f'<p class="fv-sentence">{sign} {escape(words)}</p>']
    for cost in comparison.costs[:4]:
        is_only_one = sum(other.is_a_loop == cost.is_a_loop for other in comparison.costs) == 1
        parts.append(f'<p class="fv-cost">{escape(_cost_in_words(cost, is_only_one))}</p>')
    if state.bench.opened.listing.timings:
        words = "The trace measured the original, so its figures are left out. Both costs are those of a sample run."
        parts.append(f'<p class="fv-dim">{words}</p>')
    if len(mendable := [report.findings.index(finding) for finding in comparison.new if finding.edits]) > 1:
        numbers = " ".join(map(str, mendable))
        parts.append(f"<p>{look.button(f'Fix all {len(mendable):,}', 'fix', number=numbers)}</p>")
    edits = "".join(f"<li>{look.code(change)}</li>" for change in state.edits)
    heading = f"{counted(len(state.edits), 'edits')}, by the original's lines"
    parts.append(look.folded(heading, f"<ol>{edits}</ol>{look.button('Take them all back', 'revert')}"))
    findings = _listed(report, [*comparison.breaks, *comparison.new])
    return f'<div class="fv-against fv-{severity}" role="status">{"".join(parts)}</div>{findings}'
