"""The pointer chase: one random cycle through a buffer's cache lines, which no prefetcher can guess."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LINE_BYTES = 128
MAX_BYTES = 1 << 31


@dataclass(frozen=True, eq=False)
class Chase:
    bytes: int
    offsets: NDArray[np.uint32]  # in the order of the cycle; the word at each holds the next

    @staticmethod
    def random(size: int, seed: int, most_lines: int) -> "Chase":
        lines = size // LINE_BYTES
        order = np.random.default_rng([seed, size]).choice(lines, min(lines, most_lines), replace=False)
        return Chase(size, (order * LINE_BYTES).astype(np.uint32))

    def at(self, hops: int) -> int:
        return int(self.offsets[hops % len(self.offsets)])

    def image(self) -> NDArray[np.uint32]:
        words = np.zeros(self.bytes // 4, np.uint32)
        words[self.offsets // 4] = np.roll(self.offsets, -1)
        return words

    def words(self) -> dict[int, int]:
        """The same, without the zeros: each word by its byte offset."""
        return dict(zip(self.offsets.tolist(), np.roll(self.offsets, -1).tolist(), strict=True))
