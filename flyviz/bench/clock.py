"""The shader clock during a run."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_STEADY = 1.02


class Drift(NamedTuple):
    low: float
    high: float

    @property
    def sentence(self) -> str:
        return f"The clock drifted between {self.low:,.0f} and {self.high:,.0f} MHz."


def drift(rows: Sequence[Mapping[str, Any]]) -> Drift | None:
    clocks = [row["mhz"] for row in rows if row.get("mhz")]
    if clocks and max(clocks) > _STEADY * min(clocks):
        return Drift(min(clocks), max(clocks))
    return None
