"""A report as text: the answer first, and then every wait; or the code itself, annotated."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from flyviz.analysis.report import Region, Report
from flyviz.analysis.waits import Wait
from flyviz.findings import lines_in_words
from flyviz.isa.listing import is_for_debuggers
from flyviz.shown import as_text
from flyviz.views import costs, lds, measured
from flyviz.views.facts import facts, own_assumptions, verdict

_INDENT = " " * 10
_CODE_COLUMNS = 64


def _entry(line: int, code: str, *remarks: str) -> str:
    return "\n".join([f"{line:>7} | {code}", *(f"{_INDENT}{remark}" for remark in remarks if remark)])


def _costly_wait(report: Report, wait: Wait) -> str:
    remarks = [f"{costs.of_wait(wait)}. {wait.story}".strip()]
    if load := costs.least_hidden(report, wait):
        remarks.append(f"Line {load.line}, `{load.text}`, has {costs.of_load(load)}.")
    if wait.source:
        remarks.append(f"From {wait.source}")
    return _entry(wait.line, wait.text, *remarks)


def costliest(report: Report, count: int = costs.COSTLIEST_SHOWN, within: Region | None = None) -> str:
    waits = report.costliest(count, within)
    if not waits:
        return "No wait stalls, by the model." if report.model and report.waits else ""
    by = "measured" if report.is_measured else "modelled"
    return "\n".join([f"The costliest waits, by {by} stall:", *(_costly_wait(report, wait) for wait in waits)])


def overview(report: Report, count: int = costs.COSTLIEST_SHOWN) -> str:
    parts = (
        costs.headline(report),
        costs.occupancy_in_focus(report),
        costliest(report, count),
        *measured.in_words(report),
    )
    return "\n".join(filter(None, parts))


def every_wait(report: Report) -> str:
    """Each kernel's waits and barriers, in order."""
    entries = [(kernel.first, f"Every wait of {kernel.name}:") for kernel in report.kernels]
    for wait in report.waits:
        known = "; ".join(" ".join(fact) for fact in facts(report, wait))
        entries.append((wait.line, _entry(wait.line, wait.text, wait.story, known)))
    for barrier in report.barriers:
        pending = f"LDS and copies pending: {lines_in_words(barrier.pending) if barrier.pending else 'nothing'}"
        entries.append((barrier.line, _entry(barrier.line, barrier.text, pending)))
    return (
        "\n".join(text for _, text in sorted(entries, key=itemgetter(0))) if len(entries) > len(report.kernels) else ""
    )


def _remarks(report: Report) -> dict[int, str]:
    """By place."""
    remarks = {load.place: costs.of_load(load) for load in report.loads}
    for access in report.lds_accesses:
        if (access.conflicts or 1) > 1:
            remarks[access.place] = "; ".join(filter(None, [lds.conflicts_in_words(access), remarks.get(access.place)]))
    for barrier in report.barriers:
        if barrier.estimate:
            remarks[barrier.place] = f"{barrier.estimate:,} cycles (modelled)"
    for wait in report.waits:
        does = wait.story or f"Retires {lines_in_words(wait.retires) if wait.retires else 'nothing'}."
        remarks[wait.place] = ". ".join(filter(None, [costs.of_wait(wait), does]))
    return remarks


def _annotated(report: Report, places: range) -> Iterator[str]:
    listing, remarks = report.listing, _remarks(report)
    loops = {loop.places.start: loop for loop in report.loops}
    findings: dict[int | None, list[str]] = {}
    for finding in report.findings:
        findings.setdefault(finding.line, []).append(f"^ {finding.severity}: {finding.message} [{finding.kind}]")
    for place in places:
        yield from (f"{'':>7} | {name}:" for name in listing.labels_at.get(place, ()) if not is_for_debuggers(name))
        if place in loops:
            yield f"{'':>7} |   ; Loop to line {loops[place].last}: {costs.of_region(loops[place], is_a_loop=True)}"
        line, code = listing.lines[place], f"  {listing.instructions[place].text}"
        remark = remarks.get(place)
        yield _entry(line, f"{code:{_CODE_COLUMNS}} ; {remark}" if remark else code, *findings.pop(line, ()))


def listing(report: Report, within: Region | None = None) -> str:
    """The code, with what each wait, load and loop costs beside it, and each finding below its line."""
    return "\n".join(_annotated(report, within.places if within else range(len(report.listing.instructions))))


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def whole(report: Report, grave: Sequence[str], notes: Sequence[str]) -> str:
    """The findings come as lines, since a command prints them as a compiler would."""
    assumed = "\n".join(own_assumptions(report))
    parts = "\n".join(grave), overview(report), "\n".join(notes), every_wait(report), assumed, verdict(report)
    return paragraphs(parts)


@as_text.register
def _(report: Report) -> str:
    findings = sorted(report.findings, key=lambda finding: finding.rank)
    grave = [str(finding) for finding in findings if finding.severity != "note"]
    return whole(report, grave, [str(finding) for finding in findings if finding.severity == "note"])
