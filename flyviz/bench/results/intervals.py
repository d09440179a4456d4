"""The 95% confidence interval of a point's median."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from statistics import median, stdev
from typing import NamedTuple

_NORMAL = 1.96
_STUDENT = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}  # by degrees of freedom


class Interval(NamedTuple):
    """`below` and `above` are distances from the median. They are infinite where the samples are too few."""

    median: float
    below: float
    above: float


def split_by_launch(samples: list[float], counts: Sequence[int] | None) -> list[list[float]]:
    if counts is None:
        return [samples]
    return [samples[start:end] for start, end in pairwise([0, *accumulate(counts)])]


def _student(degrees: int) -> float:
    """Past the table, the first terms of Fisher's series, which are right to 0.2%."""
    return _STUDENT.get(degrees, _NORMAL + 2.372 / degrees + 2.823 / degrees**2 + 2.556 / degrees**3)


def _between_launches(launches: Sequence[Sequence[float]]) -> float:
    if len(launches) < 2:
        return 0
    return _student(len(launches) - 1) * stdev(map(median, launches)) / math.sqrt(len(launches))


def median_interval(launches: Sequence[Sequence[float]]) -> Interval:
    """By order statistics, which assume no shape of distribution.

    They do assume independence, and a launch's samples share its compute unit and its baseline. So the interval is
    at least as wide as the launches' own medians make it.
    """
    samples = sorted(chain.from_iterable(launches))
    middle = median(samples)
    rank = math.floor((len(samples) + 1 - _NORMAL * math.sqrt(len(samples))) / 2)
    if rank < 1:
        return Interval(middle, math.inf, math.inf)
    least = _between_launches(launches)
    return Interval(middle, max(middle - samples[rank - 1], least), max(samples[-rank] - middle, least))
