"""The shader clock: bringing it to a steady rate, and saying when it did not keep one."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

DRIFT = 0.03  # between the slowest point and the fastest; one point's reading is good to about 1%
STEADY = 0.02  # between the readings of a steady clock
STEADY_SECONDS = 0.3  # the firmware raises the clock in steps, and a shorter rest may be only one of them
MOST_SECONDS = 3.0
_STEADY_READINGS = 4
_BURST_SECONDS = 0.01
_FIRST_ROUNDS, _MOST_ROUNDS = 16, 1 << 20


@dataclass(frozen=True)
class Drift:
    """The range of the shader clock over a run's points. It is None where it is unknown."""

    slowest_mhz: float | None
    fastest_mhz: float | None
    fraction: float | None  # of the fastest, by which the slowest falls short
    unsettled_points: int  # those that were sampled although the clock had not become steady

    @property
    def sentence(self) -> str:
        facts = []
        if self.fraction is not None and self.fraction > DRIFT:
            span = f", between {self.slowest_mhz:,.0f} and {self.fastest_mhz:,.0f} MHz" if self.fastest_mhz else ""
            facts.append(f"drifted by {self.fraction:.0%}{span}")
        if self.unsettled_points:
            points = "1 point" if self.unsettled_points == 1 else f"{self.unsettled_points} points"
            facts.append(f"had not settled for {points}")
        return f"The shader clock {', and '.join(facts)}, so points may differ for that reason alone."


def _readings(rows: Sequence[Mapping[str, Any]], key: str) -> list[float]:
    values = (row.get(key) for row in rows)
    return [value for value in values if isinstance(value, int | float) and 0 < value < 1e15]


def _spread(readings: Sequence[float]) -> float:
    return 1 - min(readings) / max(readings)


def drift(rows: Sequence[Mapping[str, Any]]) -> Drift | None:
    """None where the rows show nothing wrong with the clock."""
    mhz = _readings(rows, "mhz")
    readings = mhz or _readings(rows, "cycles_per_tick")
    fraction = _spread(readings) if readings else None
    unsettled = sum(row.get("settled") is False for row in rows)
    if not unsettled and (fraction is None or fraction <= DRIFT):
        return None
    return Drift(min(mhz, default=None), max(mhz, default=None), fraction, unsettled)


class _Reading(NamedTuple):
    at: float  # seconds
    rate: float


class WarmUp:
    """Keeps the GPU busy, in bursts, until its shader clock holds still.

    `burst(rounds)` occupies every compute unit, and gives the shader cycles that passed for each tick of the
    constant-rate clock. That ratio needs no rate in Hz, which some runtimes give as 0.
    """

    def __init__(self, burst: Callable[[int], float | None], now: Callable[[], float] = time.monotonic) -> None:
        self._burst, self._now = burst, now
        self._rounds = _FIRST_ROUNDS
        self._steady_rate: float | None = None
        self._has_failed = False

    def settle(self) -> bool | None:
        """Whether the clock became steady; None if it cannot be read. One that has kept its rate costs one burst."""
        begun = self._now()
        patience = 2 * STEADY_SECONDS if self._has_failed else MOST_SECONDS  # it must not cost every point as much
        readings: list[_Reading] = []
        while True:
            if rate := self._read():
                if self._steady_rate and _spread([rate, self._steady_rate]) <= STEADY:
                    return True
                readings.append(_Reading(self._now(), rate))
                if _is_steady(readings):
                    self._steady_rate, self._has_failed = rate, False
                    return True
            if self._now() - begun > patience:
                self._steady_rate, self._has_failed = None, True
                return False if readings else None

    def _read(self) -> float | None:
        """Bursts grow until the gaps between them are too short for the GPU to count as idle."""
        begun = self._now()
        rate = self._burst(self._rounds)
        if self._now() - begun < _BURST_SECONDS:
            self._rounds = min(2 * self._rounds, _MOST_ROUNDS)
        return rate


def _is_steady(readings: Sequence[_Reading]) -> bool:
    rates = []
    for reading in reversed(readings):
        rates.append(reading.rate)
        if len(rates) >= _STEADY_READINGS and readings[-1].at - reading.at >= STEADY_SECONDS:
            return _spread(rates) <= STEADY
    return False
