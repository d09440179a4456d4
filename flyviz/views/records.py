"""A tuple of results as a table, with a row for each."""

from functools import singledispatch

from flyviz.analysis.cost.results import Load
from flyviz.analysis.descriptors import Descriptor
from flyviz.analysis.lds.results import Race, Side
from flyviz.analysis.report import LdsAccess, Region
from flyviz.analysis.waits import Barrier, Wait
from flyviz.findings import Finding, counted, lines_in_words
from flyviz.shown import Records, as_html, as_text
from flyviz.views import costs, lds, look
from flyviz.views.plain_tables import text_table

_ROWS_SHOWN = 50

Cells = dict[str, object]
"""By each column's heading. Text in `backticks` is code."""


@singledispatch
def cells_of(record: object) -> Cells:
    raise NotImplementedError(f"{type(record).__name__} has no row")


def _lines(lines: tuple[int, ...]) -> str:
    return lines_in_words(lines) if lines else "nothing"


def _modelled(cycles: int | None) -> str:
    return "" if cycles is None else f"{counted(cycles, 'cycles')} (modelled)"


def _access(side: Side) -> str:
    return f"line {side.line}'s {side.action} (wave {side.wave}, trip {side.trip})"


@cells_of.register
def _(finding: Finding) -> Cells:
    return {"Line": finding.line or "", "Severity": finding.severity, "Kind": finding.kind, "Message": finding.message}


@cells_of.register
def _(region: Region) -> Cells:
    cycles = _modelled(region.cost.cycles if region.cost else None)
    return {"Name": region.name, "Lines": f"{region.first}–{region.last}", "Once through": cycles}


@cells_of.register
def _(wait: Wait) -> Cells:
    return {"Line": wait.line, "Wait": f"`{wait.text}`", "Retires": _lines(wait.retires), "Stall": costs.of_wait(wait)}


@cells_of.register
def _(barrier: Barrier) -> Cells:
    return {
        "Line": barrier.line,
        "Barrier": f"`{barrier.text}`",
        "May be pending": _lines(barrier.pending),
        "Stall": _modelled(barrier.estimate),
    }


@cells_of.register
def _(load: Load) -> Cells:
    return {"Line": load.line, "Load": f"`{load.text}`", "Its wait": load.wait, "Latency": costs.of_load(load)}


@cells_of.register
def _(access: LdsAccess) -> Cells:
    return {
        "Line": access.line,
        "Access": f"`{access.text}`",
        "Banks": lds.conflicts_in_words(access),
        "Judged for races": "yes" if access.is_judged else "no",
    }


@cells_of.register
def _(race: Race) -> Cells:
    return {"Earlier": _access(race.earlier), "Later": _access(race.later), "Mend before line": race.mend.line}


@cells_of.register
def _(descriptor: Descriptor) -> Cells:
    value = descriptor.value
    return {"Line": descriptor.line, "In": descriptor.name, "Encoding": value.encoding, "Meaning": value.sentence}


def _table(records: Records[object]) -> tuple[list[str], list[list[str]]]:
    """Its headings and its rows. Each row starts with the index that gives the whole result."""
    rows = [{"": f"[{index}]", **cells_of(record)} for index, record in enumerate(records[:_ROWS_SHOWN])]
    return list(rows[0]), [[str(cell) for cell in row.values()] for row in rows]


def _left_out(records: Records[object]) -> str:
    return f"and {len(records) - _ROWS_SHOWN:,} more" if len(records) > _ROWS_SHOWN else ""


@as_text.register(Records)
def _(records: Records[object]) -> str:
    if not records:
        return "()"
    headings, rows = _table(records)
    return f"{text_table([headings, *rows])}\n{_left_out(records)}".rstrip()


@as_html.register(Records)
def _(records: Records[object]) -> str:
    if not records:
        return look.code("()")
    headings, rows = _table(records)
    table = look.table(headings, ([look.prose(cell) for cell in row] for row in rows))
    return look.standalone(f'{table}<p class="fv-dim">{_left_out(records)}</p>')
