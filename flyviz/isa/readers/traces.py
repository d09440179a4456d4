"""rocprofv3's listings: `code.json` and `stats_*.csv`. Their times were measured on hardware."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.findings import FlyvizError
from flyviz.isa.listing import Listing, Timing, not_followed
from flyviz.isa.readers.text import Line, read_lines, wave_size_of
from flyviz.targets import Target

_HEADER = re.compile(r'^(?=.*\bcode[ _]?obj\b)(?=.*\bvaddr)(?=.*\binstruction)[ \t"]*\w[\w "]*([,;\t|])', re.I | re.M)
_CODE_LIST = re.compile(r'^\{\s*"code"\s*:', re.M)
_COLUMNS = ("instruction", "source", "codeobj", "vaddr", "hitcount", "latency", "stall", "idle")
_OPTIONAL = ("source", "stall", "idle")  # ROCm 6.4 gives neither of the last two
_LONGEST_INSTRUCTION = 20
_NO_WAVE = (
    "No wave ran where this trace was taken, so it holds no timings. "
    "Give rocprofv3 another --att-target-cu, or launch more workgroups."
)


class _Row(NamedTuple):
    line: int
    text: str
    source: str
    address: int
    timing: Timing


def is_json(text: str) -> bool:
    """Even with a stray line above it, so that it is refused rather than read as assembly."""
    return bool(re.match(r'\ufeff?\s*\{\s*"', text) or _CODE_LIST.search(text, 0, 4096))


def is_csv(text: str) -> bool:
    return bool(_HEADER.search(text, 0, 4096))


def trace_in(folder: Path) -> Path:
    for pattern in ("code.json", "*/code.json", "stats_*.csv"):
        traces = sorted(folder.glob(pattern))
        if len(traces) == 1:
            return traces[0]
        if traces:
            raise FlyvizError(f"{folder} holds {len(traces)} traces; name one, such as {traces[0]}.")
    raise FlyvizError(f"{folder} holds no kernel file, and no code.json or stats_*.csv from rocprofv3.")


def _whole_number(line: int, name: str, cell: Any) -> int:
    match = re.fullmatch(r"(\d{1,20})(?:[.,]0{1,2})?", str(cell).strip() or "0")
    if not match:
        raise FlyvizError(f"Line {line}: {name} is {str(cell)[:40]!r}, and must be a plain whole number.")
    return int(match[1])


def _row(line: int, cells: Sequence[Any], has_stall: bool = True) -> _Row:
    text, source, *numbers = cells
    code_object, address, hits, latency, stall, idle = (
        _whole_number(line, name, cell) for name, cell in zip(_COLUMNS[2:], numbers, strict=True)
    )
    timing = Timing(hits, stall if has_stall else None, latency, idle)
    return _Row(line, " ".join(str(text).split()), str(source or "").strip(), code_object << 48 | address, timing)


def _json_row(line: int, cells: Sequence[Any]) -> _Row:
    text, _, _, source, code_object, address, hits, latency, *later = cells
    stall, idle, *_ = *later, 0, 0
    return _row(line, [text, source, code_object, address, hits, latency, stall, idle], has_stall=bool(later))


def _json_rows(text: str) -> list[_Row]:
    try:
        rows = json.loads(text.lstrip("\ufeff"))["code"] or []
        return [_json_row(line, cells) for line, cells in enumerate(rows, 1)]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = (
            error if isinstance(error, json.JSONDecodeError) else 'it needs a "code" list of rows of 8 columns or more'
        )
        raise FlyvizError(f"This is not a whole code.json from rocprofv3: {cause}.") from None


def _csv_rows(text: str) -> list[_Row]:
    header = _HEADER.search(text)
    assert header
    above = text.count("\n", 0, header.start())
    reader = csv.reader(io.StringIO(text[header.start() :]), delimiter=header[1], skipinitialspace=True)
    try:
        names = [re.sub(r"[\s_]", "", name.lower()) for name in next(reader)]
        if missing := [name for name in _COLUMNS if name not in names and name not in _OPTIONAL]:
            raise FlyvizError(f"The CSV has no {missing[0]} column; rocprofv3's stats_*.csv has one.")
        named = ((above + reader.line_num, dict(zip(names, cells, strict=False))) for cells in reader)
        return [
            _row(line, [cells.get(name, "") for name in _COLUMNS], "stall" in names)
            for line, cells in named
            if cells.get("instruction", "").strip()
        ]
    except csv.Error as error:
        raise FlyvizError(f"Line {above + reader.line_num} of the CSV cannot be read: {error}.") from None


def _listing(rows: Sequence[_Row], gpu: Target, is_sampled: bool = False) -> Listing:
    """A listing from PC sampling has no hits, and is read as plain code."""
    has_hits = any(row.timing.hits for row in rows)
    if not (has_hits or (rows and is_sampled)):
        raise FlyvizError(_NO_WAVE)
    lines, problems = [], []
    before = None
    for row in rows:
        if row.text.startswith(";"):  # a function's name
            name = re.sub(r"[^\w.$]", "_", row.text[1:].strip()) or "kernel"
            lines += [Line(row.line, f".type {name},@function"), Line(row.line, f"{name}:")]
            before = None
            continue
        if before and before >> 48 == row.address >> 48 and not 0 < row.address - before <= _LONGEST_INSTRUCTION:
            problems.append(not_followed(row.line, "the addresses jump here, so rows are missing or have been sorted"))
        before = row.address
        lines.append(Line(row.line, row.text, row.address))
    shown = {row.line: row.text for row in rows}
    text = "\n".join(shown.get(line, "") for line in range(1, max(shown) + 1))
    listing = read_lines(lines, gpu, text, wave_size_of(text, gpu))
    return replace(
        listing,
        sources={row.line: row.source for row in rows if row.source},
        timings={row.line: row.timing for row in rows} if has_hits else {},
        problems=(*problems, *listing.problems),
    )


def read_json(text: str, gpu: Target) -> Listing:
    return _listing(_json_rows(text), gpu, is_sampled="PC_Issued" in text)


def read_csv(text: str, gpu: Target) -> Listing:
    return _listing(_csv_rows(text), gpu)
