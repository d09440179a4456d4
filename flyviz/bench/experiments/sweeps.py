"""A sweep's values, to and from the text that someone types."""

import re
from collections.abc import Iterable
from typing import Any

from flyviz.bench.experiments.pasted_code import one_to_a_line
from flyviz.bits import whole
from flyviz.findings import FlyvizError

UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10}
_SIZE = re.compile(r"(\d{1,12}) ?(?:([KMG])i?B?)?", re.I | re.A)
_SPAN = re.compile(r"(\d{1,4}) ?\.\. ?(\d{1,4})")


class SweepError(FlyvizError):
    """A refusal of one parameter's value."""

    def __init__(self, parameter: str, cause: object, line: int | None = None) -> None:
        super().__init__(str(cause), line)
        self.parameter = parameter


def whole_number(parameter: str, value: Any) -> int:
    try:
        return whole(parameter, value)
    except FlyvizError as cause:
        raise SweepError(parameter, cause) from None


def within(parameter: str, value: int, low: int, high: int, multiple: int = 1) -> int:
    if not low <= whole_number(parameter, value) <= high or value % multiple:
        steps = f", in steps of {multiple}" if multiple > 1 else ""
        raise SweepError(parameter, f"{parameter} takes {low:,} to {high:,}{steps}; {value:,} does not fit.")
    return value


def _values(item: str) -> Iterable[int | str]:
    if size := _SIZE.fullmatch(item):
        number, unit = size.groups("")
        return [int(number) * UNITS.get(unit.upper(), 1)]
    if (span := _SPAN.fullmatch(item)) and int(span[1]) <= int(span[2]):
        return range(int(span[1]), int(span[2]) + 1)
    return [item]


def sweep_from(name: str, text: str) -> list[int | str]:
    """A sweep as someone types it: '4K, 1M, 64M', '0..8' or 'nt, sc1'. Code is one value."""
    if name == "code":
        return [one_to_a_line(text)]
    items = (item.strip() for item in re.split(r"[,\n]", text))
    return [value for item in items if item for value in _values(item)]


def in_units(size: int) -> tuple[int, str]:
    """As a whole number of the largest unit that allows that. The unit of bytes is ''."""
    for unit, scale in UNITS.items():
        if size >= scale and size % scale == 0:
            return size // scale, unit
    return size, ""


def _size_text(size: int) -> str:
    count, unit = in_units(size)
    return f"{count}{unit}"


def sweep_text(name: str, values: Iterable[Any]) -> str:
    """The text from which `sweep_from` gives these values."""
    if isinstance(values, range) and values.step == 1:
        return f"{values[0]}..{values[-1]}"
    return ", ".join(_size_text(value) if name == "bytes" else str(value) for value in values)
