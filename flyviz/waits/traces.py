"""rocprofv3's listings: `code.json` and `stats_*.csv`. Their times were measured on hardware."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.findings import FlyvizError
from flyviz.targets import Target
from flyviz.waits.listing import Line, Listing, Timing, read_assembly

_HEADER = re.compile(r'^(?=.*\bcode[ _]?obj\b)(?=.*\bvaddr)(?=.*\binstruction)[ \t"]*\w[\w "]*([,;\t|])', re.I | re.M)
_COLUMNS = ("instruction", "source", "codeobj", "vaddr", "hitcount", "latency", "stall")
_JSON_COLUMNS = (0, 3, 4, 5, 6, 7, 8)
_LONGEST_INSTRUCTION = 20


class _Row(NamedTuple):
    line: int
    text: str
    source: str
    address: int
    timing: Timing


def is_trace(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text) or _HEADER.search(text, 0, 4096))


def trace_in(folder: Path) -> Path:
    for pattern in ("code.json", "*/code.json", "stats_*.csv"):
        found = sorted(folder.glob(pattern))
        if len(found) == 1:
            return found[0]
        if found:
            raise FlyvizError(f"{folder} holds {len(found)} traces; name one, such as {found[0]}.")
    raise FlyvizError(f"{folder} holds no code.json or stats_*.csv from rocprofv3.")


def _row(line: int, cells: Sequence[Any]) -> _Row:
    text, source, *numbers = cells
    whole = [re.fullmatch(r"(\d{1,20})(?:[.,]0{1,2})?", str(number).strip() or "0") for number in numbers]
    for name, number, found in zip(_COLUMNS[2:], numbers, whole, strict=True):
        if not found:
            raise FlyvizError(f"Line {line}: {name} is {str(number)[:40]!r}, and must be a plain whole number.")
    code_object, address, hits, latency, stall = (int(found[1]) for found in whole if found)
    return _Row(
        line,
        " ".join(str(text).split()),
        str(source or "").strip(),
        code_object << 48 | address,
        Timing(hits, stall, latency),
    )


def _json_rows(text: str) -> list[_Row]:
    try:
        return [_row(line, [row[n] for n in _JSON_COLUMNS]) for line, row in enumerate(json.loads(text)["code"], 1)]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else 'it needs a "code" list with rows of at least 9 columns'
        raise FlyvizError(f"This is not a whole code.json from rocprofv3: {cause}.") from None


def _csv_rows(text: str) -> list[_Row]:
    header = _HEADER.search(text)
    assert header
    above = text.count("\n", 0, header.start())
    reader = csv.reader(io.StringIO(text[header.start() :]), delimiter=header[1], skipinitialspace=True)
    try:
        names = [re.sub(r"[\s_]", "", name.lower()) for name in next(reader)]
        if missing := [name for name in _COLUMNS if name not in names and name != "source"]:
            raise FlyvizError(f"The CSV has no {missing[0]} column; rocprofv3's stats_*.csv has one.")
        named = ((above + reader.line_num, dict(zip(names, cells, strict=False))) for cells in reader)
        return [
            _row(line, [cells.get(n, "") for n in _COLUMNS])
            for line, cells in named
            if cells.get("instruction", "").strip()
        ]
    except csv.Error as error:
        raise FlyvizError(f"Line {above + reader.line_num} of the CSV cannot be read: {error}.") from None


def read_trace(text: str, gpu: Target) -> Listing:
    rows = _json_rows(text) if text.lstrip()[0] == "{" else _csv_rows(text)
    shown = {row.line: row.text for row in rows}
    listing = Listing(gpu, "\n".join(shown.get(line, "") for line in range(1, max(shown, default=0) + 1)))
    lines: list[Line] = []
    before = None
    for row in rows:
        if row.text.startswith(";"):  # a function's name
            name = re.sub(r"[^\w.$]", "_", row.text[1:].strip()) or "kernel"
            lines.append((row.line, f"{name}:"))
            listing.functions.add(name)
            before = None
            continue
        if before and before >> 48 == row.address >> 48 and not 0 < row.address - before <= _LONGEST_INSTRUCTION:
            listing.cannot_follow(row.line, "the addresses jump here, so rows are missing or have been sorted")
        before = row.address
        lines.append((row.line, f"{row.address:#x}: {row.text}"))
        listing.timings[row.line] = row.timing
        if row.source:
            listing.sources[row.line] = row.source
    read_assembly(listing, lines)
    return listing
