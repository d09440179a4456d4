"""Views of a report on waits, and of the changes between two."""

from collections import Counter
from collections.abc import Iterable
from html import escape
from operator import itemgetter
from typing import Any

from flyviz.analysis.diff import Changes, Side
from flyviz.analysis.report import ASSUMPTIONS, Report, Slot
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import spelled
from flyviz.findings import Finding, FlyvizError, counted, lines_in_words, listed
from flyviz.shown import as_html, as_plot, as_text
from flyviz.views import descriptors, diagram, lds, look, values
from flyviz.views.diagnostics import Diagnostic
from flyviz.views.timeline import Chart

_QUEUE_SHOWN = 24
_LONGEST_CODE = 200
_RACES_DRAWN = 5


def verdict(report: Report) -> str:
    errors = [finding for finding in report.findings if finding.severity == "error"]
    counts = {"kernels": report.kernels, "loops": report.loops, "waits": report.waits, "errors": errors}
    words = ", ".join(counted(len(things), name) for name, things in counts.items())
    if possible := sum(not error.certain for error in errors):
        words += f" ({possible:,} on paths that may not exist)"
    if report.accepted:
        words += f", {counted(len(report.accepted), 'findings')} accepted"
    sentences = [f"{report.arch}: {words}.", _lds_verdict(report)]
    if not report.complete:
        sentences.append("INCOMPLETE: parts could not be followed, so this is not a clean result.")
    return " ".join(filter(None, sentences))


def _lds_verdict(report: Report) -> str:
    """No race is claimed for more than was judged."""
    if not (report.workgroups and report.lds_accesses):
        return ""
    judged = sum(workgroup.accesses_judged for workgroup in report.workgroups)
    races = counted(len(report.races), "races") if report.races else "no race"
    return f"LDS: {races}; {judged:,} of {counted(len(report.lds_accesses), 'accesses')} judged."


def own_assumptions(report: Report) -> list[str]:
    """Without those that every report has."""
    return [assumption for assumption in report.assumptions if assumption not in ASSUMPTIONS]


def _lines(lines: Iterable[int]) -> str:
    return lines_in_words(lines) if lines else "nothing"


def _loosest(report: Report, wait: Wait) -> str:
    most = report.capacities
    return (
        spelled({counter: count for counter, count in wait.loosest.items() if count != most.get(counter)}) or "no wait"
    )


def facts(report: Report, wait: Wait) -> list[tuple[str, str]]:
    known = [("retires", _lines(wait.retires)), ("leaves in flight", _lines(wait.pending))]
    if wait.needed_by:
        known.append(("needed by", _lines(wait.needed_by)))
    if wait.loosest != wait.limits:
        known.append(("could be", _loosest(report, wait)))
    if wait.hits and wait.stall is not None:
        known.append(("measured stall", f"{wait.stall:,} cycles in {wait.hits:,} hits"))
    if wait.source:
        known.append(("source", wait.source))
    return known


def wait_listing(report: Report) -> str:
    """Each kernel's waits and barriers, in order."""

    def entry(line: int, code: str, said: str) -> tuple[int, str]:
        return line, f"{line:>6}  {code}\n{'':10}{said}"

    entries = [(kernel.first, f"\n{kernel.name}") for kernel in report.kernels]
    for wait in report.waits:
        entries.append(entry(wait.line, wait.text, "; ".join(" ".join(fact) for fact in facts(report, wait))))
    for barrier in report.barriers:
        entries.append(entry(barrier.line, barrier.text, f"LDS and copies pending: {_lines(barrier.pending)}"))
    return "\n".join(text for _, text in sorted(entries, key=itemgetter(0)))


@as_text.register
def _(report: Report) -> str:
    return "\n".join(
        [wait_listing(report), "", *own_assumptions(report), *map(str, report.findings), verdict(report)]
    ).strip()


def diagnostics(path: str, report: Report) -> list[Diagnostic]:
    def placed(finding: Finding, is_accepted: bool) -> Diagnostic:
        return Diagnostic(path, finding, report.code_at(finding.line or 0)[:_LONGEST_CODE], is_accepted)

    standing = [placed(finding, False) for finding in report.findings]
    return standing + [placed(finding, True) for finding in report.accepted]


def _slot(report: Report, slot: Slot, counter: str, wait: Wait | None) -> str:
    limit = wait.limits.get(counter) if wait else None
    gone = wait and limit is not None and (slot.newer or 0) >= limit and slot.lines[0] in wait.retires
    first = report.instruction_at(slot.lines[0])
    name = escape(f"{listed(slot.lines[:3], 'or')}{'…' * (len(slot.lines) > 3)} {first.mnemonic}")
    label = (f"<s>{name}</s> ✓" if gone else name) + " (any order)" * (slot.newer is None)
    style = f"--c:{look.GREY if gone else look.COUNTER_COLOURS[counter]};margin:1px"
    return f'<span class="fv-chip" style="{style}" title="{escape(first.text)}">{label}</span>'


def queues(report: Report, line: int, wait: Wait | None) -> str:
    """Each counter's queue, oldest first. At a wait: the queue that it meets, with what it retires struck out."""
    held = report.queues(line, before=wait is not None)
    rows = []
    for counter, queue in held.items():
        entries = [_slot(report, slot, counter, wait) for slot in queue[-_QUEUE_SHOWN:]]
        limit = f"≤ {wait.limits[counter]}" if wait and counter in wait.limits else ""
        older = f"{len(queue) - _QUEUE_SHOWN} older, " * (len(queue) > _QUEUE_SHOWN)
        rows.append((look.counter_chip(counter, f"{counter} {limit}".strip()), older + " ".join(entries)))
    return (
        look.table(("Counter", "In flight, by line, oldest first"), rows)
        if rows
        else '<p class="fv-dim">Nothing is in flight.</p>'
    )


def at_line(report: Report, line: int, with_race: bool = True) -> str:
    """The whiteboard at one instruction."""
    index, wait = report.index_at(line), report.wait_at(line)
    each = report.listing.instructions[index]
    heading = f"<h4>Line {report.listing.lines[index]}: {look.code(each.text)}</h4>"
    known = (f"<b>{name.capitalize()}:</b> {escape(text)}" for name, text in facts(report, wait)) if wait else ()
    said = f"<p>{' &emsp; '.join(known)}</p>"
    bits = "" if each.value is None else values.sentence(each.value) + diagram.bits_only(each.value).svg()
    access = report.access_at(line)
    parts = [
        heading,
        look.findings(finding for finding in report.findings if finding.line == line),
        lds.over_time(report, line) if with_race and report.race_at(line) else "",
        lds.at_access(report, access) if access else "",
        *map(descriptors.card, report.descriptors_at(line)),
        queues(report, line, wait),
        said,
        bits,
    ]
    return "".join(parts)


def summary(report: Report, links: bool = False) -> str:
    grave = [each for each in report.findings if each.severity != "note"]
    notes = [each for each in report.findings if each.severity == "note"]
    assumed = "".join(f"<p>{look.prose(line)}</p>" for line in report.assumptions)
    more = look.folded(
        f"{counted(len(notes), 'notes')}, and what is assumed" if notes else "What is assumed",
        look.findings(notes, links, 200) + assumed,
    )
    return (
        f'<p class="fv-sentence">{escape(verdict(report))}</p>{look.findings(grave, links, 5 if links else 200)}{more}'
    )


@as_html.register
def _(report: Report) -> str:
    line = report.worst.line if report.worst else report.hottest and report.hottest.first
    race = lds.over_time(report, report.races[0].later.line) if report.races else ""
    return look.standalone(summary(report) + race + Chart(report).html(around=report.index_at(line or 0)))


def _lds_section(report: Report) -> str:
    """A picture for each race, or else one of the hot loop; and the worst bank conflict."""
    lines = [race.later.line for race in report.races[:_RACES_DRAWN]]
    if not lines and report.lds_accesses:
        lines = [report.hottest.first if report.hottest else report.lds_accesses[0].line]
    pictures = "".join(lds.over_time(report, line) for line in lines)
    worst = max(report.lds_accesses, key=lambda access: access.conflicts or 0, default=None)
    if worst and (worst.conflicts or 1) > 1:
        pictures += f"<h4>Line {worst.line}: {look.code(worst.text)}</h4>{lds.at_access(report, worst)}"
    return pictures and f"<h2>LDS</h2>{pictures}"


def review_page(report: Report, name: str) -> str:
    """One page with no script and no outside file, to attach to a review."""
    distinct = {(wait.value.encoding, wait.value.bits): wait.value for wait in report.waits if wait.value is not None}
    rows = (
        (
            f'<a href="#L{wait.line}">{wait.line}</a>',
            look.code(wait.text)
            if wait.value is None
            else f'<a href="#{wait.value.encoding}-{wait.value.bits}">{look.code(wait.text)}</a>',
            "<br>".join(f"{key} {escape(text)}" for key, text in facts(report, wait)),
        )
        for wait in report.waits
    )
    bits = "".join(f'<div id="{key}-{number}">{value.svg()}</div>' for (key, number), value in distinct.items())
    stalls = f"<h2>Stalls</h2>{as_plot(report).html()}" if any(wait.stall for wait in report.waits) else ""
    body = f"<h1>{escape(name)}</h1>{summary(report)}{Chart(report).html()}{_lds_section(report)}{stalls}<h2>Waits</h2>"
    return look.page(
        f"Waits in {name}", body + look.table(("Line", "Wait", "What it does"), rows) + f"<h2>Their bits</h2>{bits}"
    )


@as_plot.register
def _(report: Report, top: int = 12) -> Any:
    from flyviz.views import plots  # matplotlib takes half a second to load

    ranked = sorted((wait for wait in report.waits if wait.stall), key=lambda wait: -(wait.stall or 0))[:top]
    if not ranked:
        raise FlyvizError("There are no measured stalls to plot: explain a rocprofv3 --att trace.")
    mnemonics = [Counter(report.instruction_at(line).mnemonic for line in wait.retires) for wait in ranked]
    behind = [
        listed(f"{count} {name}" for name, count in each.most_common(2)) + ", …" * (len(each) > 2) for each in mnemonics
    ]
    return plots.stalls(ranked, behind, report.arch)


def _side(side: Side | None) -> str:
    if side is None:
        return "absent"
    depth = ", ".join(f"{count} on {counter}" for counter, count in side.depth.items())
    waits = "; ".join(f"{wait} retires {count}" for wait, count in zip(side.waits, side.retired, strict=True))
    return (
        (waits or "no waits")
        + f" [at most {depth} in flight]" * bool(depth)
        + f" [{counted(side.errors, 'errors')}]" * bool(side.errors)
    )


def _changes_verdict(changes: Changes) -> str:
    count = sum(loop.changed for loop in changes.loops)
    return (
        f"{count or 'None'} of {len(changes.loops)} regions changed."
        + " INCOMPLETE: parts could not be followed." * (not changes.complete)
    )


@as_text.register
def _(changes: Changes) -> str:
    blocks = [
        f"{loop.name}\n  - {_side(loop.before)}\n  + {_side(loop.after)}" for loop in changes.loops if loop.changed
    ]
    return "\n".join([*blocks, _changes_verdict(changes)])


@as_html.register
def _(changes: Changes) -> str:
    rows = (
        (escape(loop.name), look.code(_side(loop.before)), look.code(_side(loop.after)))
        for loop in changes.loops
        if loop.changed
    )
    return look.standalone(
        f'<p class="fv-sentence">{_changes_verdict(changes)}</p>' + look.table(("Where", "Before", "After"), rows)
    )
