"""The order in which a study's points are taken: at random, so that a drift does not look like a trend."""

import random
from collections.abc import Sequence

_MOST_BYTES_HELD = 8 << 30


def shuffled(sizes: Sequence[int], seed: int, room: int) -> list[int]:
    """The indices of points with these buffer sizes.

    A buffer is made once, and held until its last point. Where they do not all fit in `room` together, the sizes are
    dealt at random into batches that do, and one batch ends before the next begins.
    """
    generator = random.Random(seed)
    distinct = sorted(set(sizes))
    generator.shuffle(distinct)
    batch_of: dict[int, int] = {}
    batch = held = 0
    for size in distinct:
        if held + size > min(room, _MOST_BYTES_HELD):
            batch, held = batch + 1, 0
        batch_of[size] = batch
        held += size
    indices = generator.sample(range(len(sizes)), len(sizes))
    return sorted(indices, key=lambda index: batch_of[sizes[index]])
