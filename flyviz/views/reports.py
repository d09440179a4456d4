"""A report in a notebook: its summary, and the card for one line."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape

from flyviz.analysis.report import Report, Slot
from flyviz.analysis.waits import Wait
from flyviz.findings import Finding, counted, listed
from flyviz.shown import as_html
from flyviz.views import costs, descriptors, diagram, lds, look, measured, records, terminal, values  # noqa: F401  (three only register views)
from flyviz.views.diagnostics import Diagnostic, repeats, worst_first
from flyviz.views.facts import facts, verdict
from flyviz.views.timeline import Chart

_QUEUE_SHOWN = 24
_LONGEST_CODE = 200
_FINDINGS_OPEN = 3
_FINDINGS_KEPT = 200


def _placed(report: Report, path: str, finding: Finding, is_accepted: bool = False) -> Diagnostic:
    return Diagnostic(path, finding, report.code_at(finding.line or 0)[:_LONGEST_CODE], is_accepted)


def diagnostics(path: str, report: Report) -> list[Diagnostic]:
    standing = [_placed(report, path, finding) for finding in report.findings]
    return standing + [_placed(report, path, finding, is_accepted=True) for finding in report.accepted]


def _slot(report: Report, slot: Slot, counter: str, wait: Wait | None) -> str:
    limit = wait.limits.get(counter) if wait else None
    gone = wait and limit is not None and (slot.newer or 0) >= limit and slot.lines[0] in wait.retires
    first = report.instruction_at(slot.lines[0])
    more = "…" if len(slot.lines) > 3 else ""
    name = escape(f"{listed(slot.lines[:3], 'or')}{more} {first.mnemonic}")
    label = f"<s>{name}</s> ✓" if gone else name
    if slot.newer is None:
        label += " (any order)"
    style = f"--c:{look.GREY if gone else look.COUNTER_COLOURS[counter]};margin:1px"
    return f'<span class="fv-chip" style="{style}" title="{escape(first.text)}">{label}</span>'


def queues(report: Report, line: int, wait: Wait | None) -> str:
    """Each counter's queue, oldest first. At a wait: the queue that it meets, with what it retires struck out."""
    held = report.queues(line, before=wait is not None)
    rows = []
    for counter, queue in held.items():
        entries = [_slot(report, slot, counter, wait) for slot in queue[-_QUEUE_SHOWN:]]
        limit = f"≤ {wait.limits[counter]}" if wait and counter in wait.limits else ""
        older = f"{len(queue) - _QUEUE_SHOWN} older, " if len(queue) > _QUEUE_SHOWN else ""
        rows.append((look.counter_chip(counter, f"{counter} {limit}".strip()), older + " ".join(entries)))
    return (
        look.table(("Counter", "In flight, by line, oldest first"), rows)
        if rows
        else '<p class="fv-dim">Nothing is in flight.</p>'
    )


def _costs_at(report: Report, line: int, wait: Wait | None) -> str:
    sentences = [wait.story] if wait and wait.story else []
    if wait and (load := costs.least_hidden(report, wait)):
        sentences.append(f"Line {load.line} has {costs.of_load(load)}.")
    elif load := report.load_at(line):
        sentences.append(f"It has {costs.of_load(load)} when the wait on line {load.wait} is reached.")
    return f"<p>{escape(' '.join(sentences))}</p>" if sentences else ""


def at_line(report: Report, line: int, with_race: bool = True) -> str:
    """The whiteboard at one instruction."""
    index, wait, access = report.index_at(line), report.wait_at(line), report.access_at(line)
    instruction = report.listing.instructions[index]
    known = [f"<b>{name.capitalize()}:</b> {escape(text)}" for name, text in facts(report, wait)] if wait else []
    value = instruction.value
    parts = [
        f"<h4>Line {report.listing.lines[index]}: {look.code(instruction.text)}</h4>",
        look.findings(replace(finding, line=None) for finding in report.findings if finding.line == line),
        lds.over_time(report, line) if with_race and report.race_at(line) else "",
        _costs_at(report, line, wait),
        f"<p>{' &emsp; '.join(known)}</p>" if known else "",
        lds.at_access(report, access) if access else "",
        *map(descriptors.card, report.descriptors_at(line)),
        queues(report, line, wait),
        "" if value is None else values.sentence(value) + diagram.bits_only(value).svg(),
    ]
    return "".join(parts)


def _grouped(report: Report, findings: Iterable[Finding], link: look.Link) -> list[str]:
    """Each beside its code, worst first, with its repeats as links."""
    messages = []
    for first, *others in repeats(worst_first(_placed(report, "", finding) for finding in findings)):
        finding = first.finding
        place = f"{link(finding.line)} {look.code(first.code)}<br>" if finding.line else ""
        lines = [link(other.finding.line) for other in others[:_QUEUE_SHOWN] if other.finding.line]
        more = f" And {len(others):,} more like it: {' '.join(lines)}" if others else ""
        messages.append(look.message(finding.severity, f"{place}{look.prose(finding.message)}{more}"))
    return messages


def _first_few(messages: Sequence[str], shown: int) -> str:
    rest = messages[shown:]
    more = look.folded(f"And {len(rest):,} more", "".join(rest[:_FINDINGS_KEPT])) if rest else ""
    return f"<div>{''.join(messages[:shown])}{more}</div>"


def _costly_row(report: Report, wait: Wait, link: look.Link) -> tuple[str, ...]:
    does = escape(wait.story)
    if load := costs.least_hidden(report, wait):
        does += f" The operation on {link(load.line)} has {costs.of_load(load)}."
    return link(wait.line), look.code(wait.text), escape(costs.of_wait(wait)), does


def cost_summary(report: Report, link: look.Link) -> str:
    sentences = filter(None, [costs.headline(report), costs.occupancy_in_focus(report)])
    rows = [_costly_row(report, wait, link) for wait in report.costliest(costs.COSTLIEST_SHOWN)]
    table = look.table(("Costliest waits", "", "Stall", "What it does"), rows) if rows else ""
    return "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences) + table


def _line_link(links: bool | look.Link) -> look.Link:
    if callable(links):
        return links
    return look.line_button if links else look.line_number


def summary(report: Report, links: bool | look.Link = False) -> str:
    """The worst findings, or else the costs, and the rest folded. With `links` true, a line calls `on_line`."""
    link = _line_link(links)
    notes = [finding for finding in report.findings if finding.severity == "note"]
    grave = _grouped(report, (finding for finding in report.findings if finding.severity != "note"), link)
    spent = cost_summary(report, link)
    assumed = "".join(f"<p>{look.prose(line)}</p>" for line in report.assumptions)
    heading = f"{counted(len(notes), 'notes')}, and what is assumed" if notes else "What is assumed"
    if grave and spent and (links is True or report.races):  # a race's picture belongs beside its finding
        spent = look.folded("What it costs", spent)
    parts = [
        f'<p class="fv-sentence">{escape(verdict(report))}</p>',
        _first_few(grave, _FINDINGS_OPEN),
        spent,
        look.folded(heading, _first_few(_grouped(report, notes, link), _FINDINGS_KEPT) + assumed),
    ]
    return "".join(parts)


@as_html.register
def _(report: Report) -> str:
    line = report.worst.line if report.worst else report.hottest and report.hottest.first
    race = lds.over_time(report, report.races[0].later.line) if report.races else ""
    return look.standalone(summary(report) + race + Chart(report).html(around=report.index_at(line or 0)))
