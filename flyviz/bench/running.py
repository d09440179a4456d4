"""`measure`: runs a study's points on a device until each is stable."""

import contextlib
import platform
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

import flyviz
from flyviz.bench import kernels, statistics, studies
from flyviz.bench.chase import Chase
from flyviz.bench.devices.device import Device, Launch
from flyviz.bench.devices.hip import HipDevice
from flyviz.bench.devices.model import ModelDevice
from flyviz.bench.dialects import dialect
from flyviz.bench.kernels import HEADER_WORDS, RECORD, Probe
from flyviz.bench.study import Study
from flyviz.bits import whole
from flyviz.findings import FlyvizError, NoDeviceError
from flyviz.simulation.timing.model import Model
from flyviz.targets import Target, target

SECONDS_PER_POINT = 2.0
_ROUNDS, _WARM_ROUNDS = 32, 4
_HOPS_PER_ROUND = 256  # warming a large buffer takes most of a point's time, so its launch takes more samples
_MAX_SAMPLES = 4096
_QUIET_SECONDS = 2

DeviceName = str | int | Model | None
Progress = Callable[[int, int], None]


def open_device(name: DeviceName) -> Device:
    if isinstance(name, Model):
        return ModelDevice(name)
    kind, _, which = str("hip" if name is None else name).strip().partition(":")
    if kind.lower() == "model":
        return ModelDevice(Model.of(which or "MI300X"))
    number = kind if kind.isdecimal() else (which or "0") if kind.lower() == "hip" else ""
    if not number.isdecimal():
        raise FlyvizError(f"Unknown device {name!r}. Use 'hip:0' for a GPU by its number, or 'model:MI300X'.")
    return HipDevice(int(number))


def best_device() -> str:
    """'hip:0' where there is a GPU that the studies can run on, and otherwise 'model:MI300X'."""
    try:
        HipDevice(0).close()
    except NoDeviceError:
        return "model:MI300X"
    return "hip:0"


def kernel(name: str, arch: str | Target, **point: Any) -> str:
    """The assembly that a study times at its first point with these parameters. It needs no GPU."""
    return kernels.assembly(studies.points(name, gpu := target(arch), point)[0][1], gpu)


def _launch(device: Device, probe: Probe, code: str, chase: Chase, position: int) -> Any:
    """One launch's records, once the cursors are seen to have ended where the chase leads."""
    warm_hops = device.warm_hops(len(chase.offsets))
    rounds = _WARM_ROUNDS + min(max(warm_hops // _HOPS_PER_ROUND, _ROUNDS), _MAX_SAMPLES)
    starts = [position + n * len(chase.offsets) // probe.chases for n in range(probe.chases)]
    cursors = [chase.at(position - warm_hops), *map(chase.at, starts)]
    lanes = 1 if probe.lane_stride is None else device.gpu.wave_size
    out = device.run(Launch(code, chase, cursors, HEADER_WORDS + rounds * len(RECORD), rounds, warm_hops, lanes))
    expected = [chase.at(position), *(chase.at(start + rounds * probe.hops_per_round) for start in starts)]
    records = out[HEADER_WORDS:].reshape(rounds, len(RECORD))
    if out[: len(expected)].tolist() != expected or not records.any(axis=1).all():
        raise FlyvizError(
            "The pointer chase did not end where it should, so the kernel did not run as written. "
            "Its times are discarded."
        )
    return records[_WARM_ROUNDS:]


def _sample(
    device: Device, probe: Probe, code: str, chase: Chase, seconds: float
) -> tuple[list[float], dict[str, Any]]:
    bits, deadline = dialect(device.gpu).timer_bits, time.monotonic() + seconds
    samples: list[float] = []
    cycles = ticks = 0
    while True:
        wall, base_start, base_end, start, end = _launch(device, probe, code, chase, 4 * len(samples)).T
        overhead = np.median(statistics.elapsed(base_start, base_end, bits))
        samples += (statistics.elapsed(start, end, bits) - overhead).tolist()
        cycles += int(statistics.elapsed(base_start[:-1], base_start[1:], bits).sum())
        ticks += int(statistics.elapsed(wall[:-1], wall[1:], 32).sum())
        if (stable := statistics.is_stable(samples)) or time.monotonic() > deadline or len(samples) >= _MAX_SAMPLES:
            break
    row = statistics.summary(samples)
    mhz = cycles / ticks * device.wall_clock_khz / 1000 if ticks and cycles and device.wall_clock_khz else None
    return samples, {
        **row,
        "ns": mhz and round(row["median"] * 1000 / mhz, 2),
        "mhz": mhz and round(mhz),
        "stable": stable,
    }


def _print_progress() -> Progress:
    begun = time.monotonic()

    def show(done: int, total: int) -> None:
        if time.monotonic() - begun > _QUIET_SECONDS:
            with contextlib.suppress(OSError):  # a lost terminal must not cost the run
                print(f"\r{done} of {total} points", end="\n" if done == total else "", file=sys.stderr, flush=True)

    return show


def measure(
    name: str,
    device: DeviceName = None,
    *,
    seed: int = 0,
    seconds_per_point: float = SECONDS_PER_POINT,
    progress: Progress | None = None,
    **sweeps: Any,
) -> Study:
    """Runs a study on the attached GPU, or on `device='model:MI300X'`. Other keywords replace its sweeps.

    After an interrupt the finished points are returned. After a failure they are in the error's `study`.
    """
    studies.design(name)
    if whole("seed", seed) < 0 or not isinstance(seconds_per_point, int | float):
        raise FlyvizError("seed is a whole number from 0 up, and seconds_per_point a number.")
    with contextlib.closing(open_device(device)) as opened:
        planned = studies.points(name, opened.gpu, sweeps)
        fitting = [(point, probe) for point, probe in planned if probe.bytes <= opened.free_bytes // 2]
        if not fitting or (len(fitting) < len(planned) and "bytes" in sweeps):
            raise FlyvizError(
                f"A buffer may take half of the GPU's free memory, which is {opened.free_bytes // 2:,} bytes."
            )
        chase = lru_cache(maxsize=1)(lambda size: Chase.random(size, seed, opened.most_lines))
        progress = progress or _print_progress()
        done: list[tuple[dict[str, Any], list[float], str]] = []

        def so_far() -> Study:
            versions = {"flyviz": flyviz.__version__, "python": platform.python_version(), **opened.versions}
            parameters = {key: list(dict.fromkeys(point[key] for point, _ in fitting)) for key in fitting[0][0]}
            rows, samples, code = map(list, zip(*done, strict=True))
            created, complete = datetime.now(UTC).isoformat(timespec="seconds"), len(done) == len(fitting)
            return Study(
                name,
                opened.provenance,
                opened.about,
                versions,
                created,
                int(seed),
                parameters,
                rows,
                samples,
                code,
                complete,
            )

        try:
            for point, probe in fitting:
                code = kernels.assembly(probe, opened.gpu)
                samples, row = _sample(opened, probe, code, chase(probe.bytes), seconds_per_point)
                done.append(({**point, **row}, samples, code))
                progress(len(done), len(fitting))
        except KeyboardInterrupt:
            if not done:
                raise
        except FlyvizError as error:
            error.study = so_far() if done else None
            raise
        return so_far()
