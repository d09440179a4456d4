"""The bytes of LDS that one execution of an instruction touches, in each wave."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flyviz.simulation.words import Flags

Numbers = NDArray[np.int64]
_FAR_OUTSIDE = 0xF0_0000  # Triton and Tensile switch a lane off with such an address, or with -1


@dataclass(frozen=True, eq=False)
class Addresses:
    """What the lanes hold, before an instruction's offset. Many instructions share one."""

    waves: tuple[int, ...]
    lanes: Numbers  # by wave and lane; for a tensor copy, the starts of its pieces
    active: Flags

    @cached_property
    def starts(self) -> Numbers:
        return self.lanes[self.active]

    @cached_property
    def owners(self) -> Numbers:
        """The wave of each start."""
        return np.repeat(self.waves, self.active.sum(axis=1))

    @cached_property
    def extent(self) -> tuple[int, int]:
        return (int(self.starts.min()), int(self.starts.max())) if self.starts.size else (0, 0)


class Bytes(NamedTuple):
    addresses: Numbers
    waves: Numbers


@dataclass(frozen=True, eq=False)
class Footprint:
    """Equal ones are one object, so each trip of a loop need not be worked out again."""

    addresses: Addresses
    offsets: tuple[int, ...]
    width: int
    limit: int  # the hardware drops what lies beyond
    low: int = field(init=False)
    high: int = field(init=False)  # past the last byte

    def __post_init__(self) -> None:
        low, high = self.addresses.extent
        object.__setattr__(self, "low", low + min(self.offsets))
        object.__setattr__(self, "high", high + max(self.offsets) + self.width)

    @property
    def bytes_a_wave(self) -> int:
        return self.addresses.starts.size * len(self.offsets) * self.width // len(self.addresses.waves)

    def may_meet(self, other: "Footprint") -> bool:
        return self.low < other.high and other.low < self.high

    def bytes(self) -> Bytes:
        steps = np.array([offset + byte for offset in self.offsets for byte in range(self.width)])
        addresses = (self.addresses.starts[:, None] + steps).ravel()
        waves = self.addresses.owners.repeat(len(steps))
        if self.low < 0 or self.high > self.limit:
            inside = (addresses >= 0) & (addresses < self.limit)
            return Bytes(addresses[inside], waves[inside])
        return Bytes(addresses, waves)


class Footprints:
    """Makes each distinct one once."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._addresses: dict[tuple[object, ...], Addresses] = {}
        self._footprints: dict[tuple[object, ...], Footprint] = {}
        self._parts: dict[tuple[Footprint, tuple[int, ...]], Footprint] = {}

    def __len__(self) -> int:
        return len(self._footprints)

    def addresses(self, waves: tuple[int, ...], lanes: NDArray[np.uint32], active: Flags) -> Addresses:
        key = waves, lanes.shape, lanes.tobytes(), active.tobytes()
        if key not in self._addresses:
            # A base below 0 comes back into range with the instruction's offset.
            signed = np.broadcast_to(lanes.astype(np.int32), active.shape).astype(np.int64)
            self._addresses[key] = Addresses(waves, signed, active & (np.abs(signed) < _FAR_OUTSIDE) & (signed != -1))
        return self._addresses[key]

    def at(self, addresses: Addresses, offsets: tuple[int, ...], width: int) -> Footprint:
        key = addresses, offsets, width
        if key not in self._footprints:
            self._footprints[key] = Footprint(addresses, offsets, width, self.limit)
        return self._footprints[key]

    def part(self, footprint: Footprint, waves: tuple[int, ...]) -> Footprint:
        """That of some of its waves."""
        whole = footprint.addresses
        if whole.waves == waves:
            return footprint
        if (footprint, waves) not in self._parts:
            rows = [whole.waves.index(wave) for wave in waves]
            addresses = self.addresses(waves, whole.lanes[rows].astype(np.uint32), whole.active[rows])
            self._parts[footprint, waves] = self.at(addresses, footprint.offsets, footprint.width)
        return self._parts[footprint, waves]


def runs_of(addresses: Numbers) -> Sequence[range]:
    """The stretches of neighbouring bytes."""
    ordered = np.unique(addresses)
    if not ordered.size:
        return []
    breaks = np.flatnonzero(np.diff(ordered) != 1)
    starts, lasts = ordered[np.r_[0, breaks + 1]], ordered[np.r_[breaks, -1]]
    return [range(start, last + 1) for start, last in zip(starts.tolist(), lasts.tolist(), strict=True)]
