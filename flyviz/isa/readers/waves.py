"""rocprofv3's per-wave files, se*_sm*_sl*_wv*.json: when one wave issued each instruction, and how long it stalled."""

import json
import os
import random
from pathlib import Path
from typing import NamedTuple

from flyviz.files.failures import trying_to
from flyviz.files.reading import read_text
from flyviz.findings import FlyvizError
from flyviz.isa.listing import Listing

MAX_FILES = 1000
MAX_BYTES = 16 << 20
_NAMES = "se*_sm*_sl*_wv*.json"
_SHAPE = 'it needs a "wave" whose "instructions" are rows of time, type, stall, duration and row, all whole numbers'


class Execution(NamedTuple):
    """Times are in cycles."""

    place: int | None  # None where the profiler lost track of the wave's instruction
    arrived: int
    stall: int
    duration: int  # with the stall


def files_in(folder: Path) -> list[Path]:
    with trying_to(f"list {folder}"):
        return sorted(folder.glob(_NAMES))


def sample_of(files: list[Path]) -> list[Path]:
    """As many as the limits allow, and always the same. They are drawn at random, since the first waves run cold."""
    sample, size = list[Path](), 0
    for file in random.Random(0).sample(files, min(len(files), MAX_FILES)):
        size += os.path.getsize(file) if os.path.isfile(file) else 0
        if sample and size > MAX_BYTES:
            break
        sample.append(file)
    return sorted(sample)


def _rows(file: Path) -> list[tuple[int, int, int, int]]:
    text = read_text(file)
    try:
        instructions = json.loads(text)["wave"]["instructions"] or []
        rows = [(time, stall, duration, row) for time, _, stall, duration, row, *_ in instructions]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = error if isinstance(error, json.JSONDecodeError) else _SHAPE
        raise FlyvizError(f"{file.name} is not a whole wave file: {cause}.") from None
    if not all(type(cell) is int and 0 <= cell < 1 << 63 for row in rows for cell in row):
        raise FlyvizError(f"{file.name} is not a whole wave file: {_SHAPE}.")
    return rows


def read_wave(file: Path, listing: Listing) -> list[Execution]:
    executions, latest = [], 0
    for time, stall, duration, row in _rows(file):
        line = row + 1
        place, timing = listing.place_on.get(line), listing.timings.get(line)
        if timing is None or (place is not None and not timing.hits):
            raise FlyvizError(f"{file.name} is of another trace: it runs line {line}, and code.json has no hit there.")
        if time < latest:
            raise FlyvizError(f"{file.name} is out of order: its time goes back from {latest} to {time}.")
        executions.append(Execution(place, time, stall, duration))
        latest = time
    return executions
