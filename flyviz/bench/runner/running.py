"""`measure`: runs a study's points on a device until each is stable."""

import contextlib
import platform
import sys
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import flyviz
from flyviz.bench.devices.device import Device
from flyviz.bench.devices.hip import HipDevice
from flyviz.bench.devices.model import ModelDevice
from flyviz.bench.experiments import studies
from flyviz.bench.probes import kernels
from flyviz.bench.probes.kernels import Probe
from flyviz.bench.results.study import Study, checked_run_name
from flyviz.bench.runner import schedule, stopping
from flyviz.bench.runner.sampling import Sampled, Sampler
from flyviz.bits import whole
from flyviz.findings import FlyvizError, NoDeviceError
from flyviz.isolation import Cancelled
from flyviz.simulation.timing.model import Model
from flyviz.targets import Target, target

SECONDS_PER_POINT = 2.0
_QUIET_SECONDS = 2

DeviceName = str | int | Model | None
Progress = Callable[[int, int], None]


def open_device(name: DeviceName, cancel: threading.Event | None = None) -> Device:
    if isinstance(name, Model):
        return ModelDevice(name, cancel)
    kind, _, which = str("hip" if name is None else name).strip().partition(":")
    if kind.lower() == "model":
        return ModelDevice(Model.of(which or "MI300X"), cancel)
    number = (which or "0") if kind.lower() == "hip" else kind
    if not number.isdecimal():
        raise FlyvizError(f"Unknown device {name!r}. Use 'hip:0' for a GPU by its number, or 'model:MI300X'.")
    return HipDevice(int(number), cancel)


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


def _print_progress() -> Progress:
    begun = time.monotonic()

    def show(done: int, total: int) -> None:
        if time.monotonic() - begun > _QUIET_SECONDS:
            with contextlib.suppress(OSError):  # a lost terminal must not cost the run
                print(f"\r{done} of {total} points", end="\n" if done == total else "", file=sys.stderr, flush=True)

    return show


def _points(name: str, device: Device, sweeps: Mapping[str, Any]) -> list[tuple[dict[str, Any], Probe]]:
    """Default sizes that the device has no room for are left out."""
    room = device.free_bytes // 2
    planned = studies.points(name, device.gpu, sweeps)
    fitting = [(point, probe) for point, probe in planned if probe.bytes <= room]
    if not fitting or (len(fitting) < len(planned) and "bytes" in sweeps):
        raise FlyvizError(f"A buffer may take half of the GPU's free memory, which is {room:,} bytes.")
    return fitting


def _check_options(seed: int, seconds_per_point: float, progress: object, cancel: object) -> None:
    if whole("seed", seed) < 0:
        raise FlyvizError(f"seed is a whole number from 0 up, not {seed}.")
    if not isinstance(seconds_per_point, int | float) or not seconds_per_point >= 0:
        raise FlyvizError(f"seconds_per_point is a number from 0 up, not {seconds_per_point!r}.")
    if progress is not None and not callable(progress):
        raise FlyvizError(f"progress is a function of (done, total), not {progress!r}.")
    if cancel is not None and not hasattr(cancel, "is_set"):
        raise FlyvizError(f"cancel is a threading.Event, not {cancel!r}.")


def measure(
    name: str,
    device: DeviceName = None,
    *,
    seed: int = 0,
    seconds_per_point: float = SECONDS_PER_POINT,
    run_name: str = "",
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    **sweeps: Any,
) -> Study:
    """Runs a study on the attached GPU, or on `device='model:MI300X'`. Other keywords replace its sweeps.

    After an interrupt, or once `cancel` is set, the finished points are returned; with none, the interrupt or a
    FlyvizError is raised. After a failure they are in the error's `study`.
    """
    studies.experiment(name)
    _check_options(seed, seconds_per_point, progress, cancel)
    run_name, seed, progress = checked_run_name(run_name), int(seed), progress or _print_progress()
    with contextlib.closing(open_device(device, cancel)) as opened:
        points = stopping.unless_cancelled(cancel, lambda: _points(name, opened, sweeps))
        probes = [probe for _, probe in points]
        sampler = Sampler(opened, probes, seed, seconds_per_point, cancel)
        done: dict[int, Sampled] = {}  # by place in the sweep, in the order that they were taken

        def so_far() -> Study:
            order = {index: turn for turn, index in enumerate(done)}
            finished = sorted(done)
            return Study(
                name=name,
                provenance=opened.provenance,
                device=opened.about,
                versions={"flyviz": flyviz.__version__, "python": platform.python_version(), **opened.versions},
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                seed=seed,
                parameters={key: list(dict.fromkeys(point[key] for point, _ in points)) for key in points[0][0]},
                rows=[{**points[index][0], **done[index].row, "order": order[index]} for index in finished],
                samples=[done[index].samples for index in finished],
                kernels=[done[index].code for index in finished],
                complete=len(done) == len(points),
                run_name=run_name,
            )

        try:
            progress(0, len(points))
            for index in schedule.shuffled([probe.bytes for probe in probes], seed, opened.free_bytes // 2):
                done[index] = sampler.sample(probes[index])
                progress(len(done), len(points))
        except (KeyboardInterrupt, Cancelled):
            if not done:
                raise
        except FlyvizError as error:
            error.study = so_far() if done else None
            raise
        return so_far()
