"""A report as one page with no script and no outside file, to attach to a review."""

from html import escape

from flyviz.analysis.report import Report
from flyviz.analysis.waits import Wait
from flyviz.views import costs, lds, look, measured, reports
from flyviz.views.facts import facts
from flyviz.views.timeline import Chart

_RACES_DRAWN = 5


def _section(heading: str, html: str) -> str:
    return html and f"<h2>{heading}</h2>{html}"


def _lds(report: Report) -> str:
    """A picture for each race, or else one of the hot loop; and the worst bank conflict."""
    lines = [race.later.line for race in report.races[:_RACES_DRAWN]]
    if not lines and report.lds_accesses:
        lines = [report.hottest.first if report.hottest else report.lds_accesses[0].line]
    pictures = "".join(lds.over_time(report, line) for line in lines)
    worst = max(report.lds_accesses, key=lambda access: access.conflicts or 0, default=None)
    if worst and (worst.conflicts or 1) > 1:
        pictures += f"<h4>{look.anchor(worst.line)} {look.code(worst.text)}</h4>{lds.at_access(report, worst)}"
    return pictures


def _loops(report: Report) -> str:
    timed = [loop for loop in report.loops if loop.cost]
    rows = ((look.anchor(loop.first), escape(loop.name), escape(costs.of_region(loop, True))) for loop in timed)
    return look.table(("From", "Loop", "Cost"), rows) if len(timed) > 1 else ""


def _wait_row(report: Report, wait: Wait) -> tuple[str, str, str]:
    code = look.code(wait.text)
    if wait.value is not None:
        code = f'<a href="#{wait.value.encoding}-{wait.value.bits}">{code}</a>'
    said = [wait.story, *(" ".join(fact) for fact in facts(report, wait))]
    return look.anchor(wait.line), code, "<br>".join(escape(text) for text in said if text)


def _bits(report: Report) -> str:
    distinct = {(wait.value.encoding, wait.value.bits): wait.value for wait in report.waits if wait.value is not None}
    return "".join(f'<div id="{key}-{number}">{value.svg()}</div>' for (key, number), value in distinct.items())


def page(report: Report, name: str) -> str:
    names = [kernel.name for kernel in report.kernels]
    title = f"{names[0]} in {name}" if len(names) == 1 and names[0] != "kernel" else name
    title = f"{title}, on {report.arch}: waits, races and costs"
    waits = [_wait_row(report, wait) for wait in report.waits]
    sections = {
        "LDS": _lds(report),
        "Loops": _loops(report),
        "Measured": measured.as_section(report),
        "The code": Chart(report).html(),
        "Every wait": look.table(("Line", "Wait", "What it does"), waits) if waits else "",
        "Their bits": _bits(report),
    }
    opening = f"<h1>{escape(title)}</h1>{reports.summary(report, look.anchor)}"
    return look.page(title, opening + "".join(_section(*section) for section in sections.items()))
