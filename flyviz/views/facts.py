"""What every view says of a report, in the same words."""

from collections.abc import Iterable

from flyviz.analysis.report import ASSUMPTIONS, Report
from flyviz.analysis.waits import Wait
from flyviz.encodings.counters import spelled
from flyviz.findings import counted, lines_in_words
from flyviz.views import costs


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
    judged = sum(access.is_judged for access in report.lds_accesses)
    if not (judged or report.races):
        return f"LDS: races unknown; 0 of {counted(len(report.lds_accesses), 'accesses')} judged."
    races = counted(len(report.races), "races") if report.races else "no race"
    if any(
        workgroup.waves == 1 and workgroup.threads_from not in ("given", "metadata") for workgroup in report.workgroups
    ):
        races += " in one wave (set threads for more)"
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
    if stall := costs.of_wait(wait):
        known.append(("stalls", stall))
    if wait.source:
        known.append(("source", wait.source))
    return known
