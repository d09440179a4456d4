"""What every view shares: colours, the stylesheet, and small pieces of HTML. All text from users is escaped here."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path

from flyviz.files.saving import Kind
from flyviz.findings import Finding
from flyviz.views.drawing import as_images

# After Okabe and Ito's palette for colour-blind readers, with tones that hold on white and on black.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY = PALETTE = (
    "#2a86d1", "#e69f00", "#00a778", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#8c8c9e",
)  # fmt: skip
COUNTER_COLOURS = {
    **dict.fromkeys(("vmcnt", "loadcnt"), BLUE),
    **dict.fromkeys(("lgkmcnt", "dscnt"), ORANGE),
    **dict.fromkeys(("vscnt", "storecnt"), GREEN),
    **dict.fromkeys(("asynccnt", "samplecnt"), SKY),
    **dict.fromkeys(("tensorcnt", "bvhcnt"), RED),
    "kmcnt": PINK,
    "expcnt": YELLOW,
    "xcnt": GREY,
}
Link = Callable[[int], str]
"""A line's number, as HTML."""

MAX_FINDINGS = 50
SIGNS = {"error": "✖", "warning": "▲", "note": "●"}
SEVERITY_COLOURS = {"error": RED, "warning": ORANGE, "note": GREY}


@cache
def stylesheet() -> str:
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def standalone(body: str) -> str:
    """A view that needs nothing from the page round it, and still reads where its stylesheet is stripped."""
    return f'<style>{stylesheet()}</style><div class="fv">{as_images(body)}</div>'


def page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<title>{escape(title)}</title><style>{stylesheet()}</style><body class="fv-page"><div class="fv">'
        f"{body}</div></html>\n"
    )


def _unless_a_page(old: bytes) -> str:
    is_ours = old.startswith(b"<!doctype html>") and b'<body class="fv-page">' in old
    return "" if is_ours else "is not a page that flyviz wrote"


PAGE = Kind(".html", _unless_a_page)


def action(do: str, **data: object) -> str:
    """The attributes through which an element calls its widget's `on_<do>`."""
    return f'data-do="{do}"' + "".join(
        f' data-{key}="{escape(str(value))}"' for key, value in data.items() if value is not None
    )


def button(label: str, do: str, pressed: bool | None = None, **data: object) -> str:
    state = "" if pressed is None else f' aria-pressed="{str(pressed).lower()}"'
    return f'<button type="button" {action(do, **data)}{state}>{escape(label)}</button>'


def prose(text: str) -> str:
    """Escaped text, with `backticks` as code."""
    parts = escape(text).split("`")
    if len(parts) % 2 == 0:
        return "`".join(parts)
    return "".join(f"<code>{part}</code>" if n % 2 else part for n, part in enumerate(parts))


def message(severity: str, html: str) -> str:
    return f'<div class="fv-finding fv-{severity}"><b>{SIGNS[severity]} {severity}</b> <span>{html}</span></div>'


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.rank)


def line_number(line: int) -> str:
    return f"line {line}"


def line_button(line: int) -> str:
    """It calls the widget's `on_line`."""
    return button(line_number(line), "line", line=line)


def anchor(line: int) -> str:
    """To the line's row in a page's listing."""
    return f'<a href="#L{line}">{line_number(line)}</a>'


def findings(reported: Iterable[Finding]) -> str:
    parts = [
        message(finding.severity, (f"Line {finding.line}: " if finding.line else "") + prose(finding.message))
        for finding in gravest_first(reported)
    ]
    if len(parts) > MAX_FINDINGS:
        parts[MAX_FINDINGS:] = [f'<p class="fv-dim">and {len(parts) - MAX_FINDINGS:,} more</p>']
    return f"<div>{''.join(parts)}</div>"  # always one node, so that a widget need not redraw what follows


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are HTML."""
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return (
        f'<div class="fv-scroll"><table><tr>{"".join(f"<th>{escape(head)}</th>" for head in heads)}</tr>'
        f"{body}</table></div>"
    )


def folded(summary: str, html: str, is_open: bool = False) -> str:
    opened = " open" if is_open else ""
    return f'<details data-fold="{escape(summary)}"{opened}><summary>{escape(summary)}</summary>{html}</details>'


def code(text: object) -> str:
    return f"<code>{escape(str(text))}</code>"


def counter_chip(counter: str, label: str = "") -> str:
    return f'<span class="fv-chip" style="--c:{COUNTER_COLOURS[counter]}">{escape(label or counter)}</span>'
