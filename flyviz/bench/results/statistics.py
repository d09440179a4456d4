"""From raw timestamps to samples, from samples to a summary, and from a sweep to its landmarks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOISE = 0.005
_MIN_SAMPLES = 10
_GONE = 0.02  # of the stall with no work at all


def elapsed(start: NDArray[Any], end: NDArray[Any], bits: int) -> NDArray[np.int64]:
    """A counter's advance, across a wrap."""
    return (end.astype(np.int64) - start.astype(np.int64)) % (1 << bits)


def is_stable(samples: Sequence[float]) -> bool:
    """Whether the median's 95% confidence interval is within 0.5% of it, or within one cycle."""
    if len(samples) < _MIN_SAMPLES:
        return False
    half = min(0.98 / len(samples) ** 0.5, 0.5)  # by order statistics, which assume no shape of distribution
    low, middle, high = np.quantile(samples, [0.5 - half, 0.5, 0.5 + half])
    return bool((high - low) / 2 <= max(NOISE * abs(middle), 1))


def summary(samples: Sequence[float]) -> dict[str, float]:
    return dict(zip(("median", "p5", "p95"), np.percentile(samples, [50, 5, 95]).tolist(), strict=True))


def vanishing_point(rows: Sequence[Mapping[str, Any]]) -> int | None:
    """The least work from which on the stall is gone; None where the sweep does not get there."""
    limit = max(_GONE * max((row["median"] for row in rows), default=0), 1)
    stalled = max((row["work"] for row in rows if row["median"] > limit), default=-1)
    return min((row["work"] for row in rows if row["work"] > stalled), default=None)
