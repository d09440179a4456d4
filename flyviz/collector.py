"""Keeps Python's cycle collector out of an analysis, where its searches for garbage would be a quarter of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 300_000  # some 50 MB
_uncollected = 0


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python counts a whole pause as one small step, and would let a hundred old reports pile up. So this counts."""
    global _uncollected
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        if _uncollected > _OBJECTS_BETWEEN_COLLECTIONS:
            _uncollected = 0
            gc.collect()
        yield
    finally:
        _uncollected += gc.get_count()[0]
        gc.enable()
