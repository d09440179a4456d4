"""Samples one point after another: launches its kernel until the median is stable."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flyviz.bench.devices.device import Device, Launch
from flyviz.bench.probes import kernels
from flyviz.bench.probes.chase import Chase
from flyviz.bench.probes.instruction_sets import instruction_set
from flyviz.bench.probes.kernels import HEADER_WORDS, RECORD, Probe
from flyviz.bench.results import statistics
from flyviz.bench.runner import stopping
from flyviz.findings import FlyvizError

GPU_LAUNCHES = 4  # the samples of one launch share a compute unit and a moment, so they understate the noise
_HURRIED_GPU_LAUNCHES = 2  # however little time the point has
_MAX_SAMPLES = 4096
_ROUNDS, _WARM_ROUNDS = 32, 4
_HOPS_PER_ROUND = 256  # warming a large buffer takes most of a point's time, so its launch takes more samples
_FASTEST_KHZ = 3_500_000  # above any AMD GPU's boost clock
_USUAL_WALL_CLOCK_KHZ = 100_000  # that of every GPU with a narrow timer, by LLVM libc's time_utils.h


class Sampled(NamedTuple):
    row: dict[str, Any]
    samples: list[float]
    code: str


class _Timings(NamedTuple):
    """One launch's samples, and how far both clocks went while they were taken."""

    samples: list[float]
    cycles: int
    ticks: int


@dataclass
class _Walk:
    """Each launch goes on from where the last one ended, or it would meet lines that the last left in a cache."""

    chase: Chase
    hops: int = 0


class Sampler:
    def __init__(
        self, device: Device, probes: Iterable[Probe], seed: int, seconds: float, cancel: threading.Event | None
    ) -> None:
        self._device, self._seed, self._seconds, self._cancel = device, seed, seconds, cancel
        self._points_left = Counter(probe.bytes for probe in probes)
        self._walks: dict[int, _Walk] = {}

    def sample(self, probe: Probe) -> Sampled:
        self._release_spent_buffers()
        code, walk = kernels.assembly(probe, self._device.gpu), self._walk_of(probe.bytes)
        conditions = self._device.prepare(code, walk.chase)
        deadline = time.monotonic() + self._seconds
        launches: list[_Timings] = []
        samples: list[float] = []
        while True:
            launches.append(self._timings(self._launch(probe, code, walk)))
            samples += launches[-1].samples
            is_stable = statistics.is_stable(samples)
            if self._has_enough(len(launches), is_stable or len(samples) >= _MAX_SAMPLES, deadline):
                break
        self._points_left[probe.bytes] -= 1
        summary = statistics.summary(samples)
        row = {
            **summary,
            **self._frequency(launches, summary["median"]),
            "stable": is_stable,
            **conditions,
            "launches": [len(launch.samples) for launch in launches],
        }
        return Sampled(row, samples, code)

    def _has_enough(self, launches: int, has_samples: bool, deadline: float) -> bool:
        if not self._device.is_noisy:
            return True
        if time.monotonic() > deadline:
            return launches >= _HURRIED_GPU_LAUNCHES
        return has_samples and launches >= GPU_LAUNCHES

    def _walk_of(self, size: int) -> _Walk:
        if size not in self._walks:
            lines = self._device.most_lines
            chase = stopping.unless_cancelled(self._cancel, lambda: Chase.random(size, self._seed, lines))
            self._walks[size] = _Walk(chase)
        return self._walks[size]

    def _release_spent_buffers(self) -> None:
        for size in [size for size in self._walks if not self._points_left[size]]:
            self._device.release(self._walks.pop(size).chase)

    def _launch(self, probe: Probe, code: str, walk: _Walk) -> NDArray[np.uint32]:
        """One launch's records, once the cursors are seen to have ended where the chase leads."""
        device, chase = self._device, walk.chase
        warm_hops = device.warm_hops(len(chase.offsets))
        rounds = _WARM_ROUNDS + min(max(warm_hops // _HOPS_PER_ROUND, _ROUNDS), _MAX_SAMPLES // GPU_LAUNCHES)
        warmed, hops = walk.hops + warm_hops, rounds * probe.hops_per_round
        starts = [warmed + n * len(chase.offsets) // probe.chases for n in range(probe.chases)]
        cursors = [chase.at(walk.hops), *map(chase.at, starts)]
        lanes = 1 if probe.lane_stride is None else device.gpu.wave_size
        out = device.run(Launch(code, chase, cursors, HEADER_WORDS + rounds * len(RECORD), rounds, warm_hops, lanes))
        walk.hops = warmed + hops
        expected = [chase.at(warmed), *(chase.at(start + hops) for start in starts)]
        records = out[HEADER_WORDS:].reshape(rounds, len(RECORD))
        if out[: len(expected)].tolist() != expected or not records.any(axis=1).all():
            raise FlyvizError(
                "The pointer chase did not end where it should, so the kernel did not run as written. "
                "Its times are discarded."
            )
        return records[_WARM_ROUNDS:]

    def _timings(self, records: NDArray[np.uint32]) -> _Timings:
        bits = instruction_set(self._device.gpu).timer_bits
        wall, base_start, base_end, start, end = records.T
        round_ticks = statistics.elapsed(wall[:-1], wall[1:], 32)
        round_cycles = statistics.elapsed(base_start[:-1], base_start[1:], bits)
        khz = self._device.wall_clock_khz or _USUAL_WALL_CLOCK_KHZ
        fits_timer = round_ticks * (_FASTEST_KHZ / khz) < 1 << bits  # a pre-empted round does not
        if 2 * fits_timer.sum() < len(fits_timer):
            raise FlyvizError(
                f"A round of this kernel takes too long for {self._device.gpu}'s timer, which wraps after "
                f"{1 << bits:,} cycles. Time a shorter sequence."
            )
        overhead = np.median(statistics.elapsed(base_start, base_end, bits))
        samples = statistics.elapsed(start, end, bits) - overhead
        return _Timings(samples.tolist(), int(round_cycles[fits_timer].sum()), int(round_ticks[fits_timer].sum()))

    def _frequency(self, launches: list[_Timings], median: float) -> dict[str, float | None]:
        cycles, ticks = sum(launch.cycles for launch in launches), sum(launch.ticks for launch in launches)
        ratio = cycles / ticks if cycles and ticks else None
        if not self._device.wall_clock_khz:
            return {"ns": None, "mhz": None, "cycles_per_tick": ratio and round(ratio, 3)}
        mhz = ratio and ratio * self._device.wall_clock_khz / 1000
        return {"ns": mhz and round(median * 1000 / mhz, 2), "mhz": mhz and round(mhz)}
