"""A real GPU. Every HIP call happens in a worker process, since a GPU fault aborts the process that caused it."""

import contextlib
import platform
import threading
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.bench.devices.device import Dispatch, Launch, LoadedKernel
from flyviz.bench.probes import busy, kernels
from flyviz.bench.probes.chase import Chase
from flyviz.bench.results.study import Provenance
from flyviz.bench.runner import stopping
from flyviz.bench.runner.clock import WarmUp
from flyviz.findings import FlyvizError, NoDeviceError
from flyviz.isolation import Cancelled, Crashed, Server
from flyviz.lowering.mlir_compiler import build
from flyviz.lowering.resources import argument_places
from flyviz.targets import target

LAUNCH_SECONDS = 60
_RELEASE_SECONDS = 0.3
_MAX_WARM_HOPS = 1 << 21  # 256 MiB of lines, the largest cache there is to fill
_USE_THE_MODEL = 'With no GPU, pass device="model:MI300X" for modelled results. `flyviz doctor` says more.'


class Runtime:
    """The HIP worker."""

    def __init__(self, cancel: threading.Event | None = None) -> None:
        if not find_spec("hip"):
            raise NoDeviceError("hip-python is not installed; it exists for Linux on x86-64 only.")
        self._cancel, self._has_called = cancel, False
        self._server = Server("flyviz.bench.devices.hip_worker")
        self._worker = self._server.take()

    def call(self, name: str, *arguments: Any) -> Any:
        stopping.check(self._cancel)
        self._has_called = True
        try:
            return self._worker.call(name, *arguments, seconds=LAUNCH_SECONDS, cancel=self._cancel)
        except TimeoutError:
            raise FlyvizError(
                f"The GPU did not answer within {LAUNCH_SECONDS} seconds, and its process was stopped."
            ) from None
        except Crashed as crash:
            cause = str(crash).partition("Fatal Python error")[0].strip()[-400:] or "it gave no reason"
            raise FlyvizError(f"The HIP runtime ended its process: {cause}") from None

    def close(self) -> None:
        """Ending the process frees whatever is left, so no failure here may cost a run its results."""
        with contextlib.suppress(FlyvizError, TimeoutError, Crashed, KeyboardInterrupt):
            if self._has_called and not self._worker.is_closed:
                self._worker.call("release_all", seconds=_RELEASE_SECONDS)
        self._worker.close()
        self._server.close()


class HipDevice:
    provenance: Provenance = "measured"
    most_lines = 1 << 32
    is_noisy = True

    def __init__(self, number: int, cancel: threading.Event | None = None) -> None:
        self._cancel = cancel
        with contextlib.ExitStack() as on_failure:
            try:
                self._runtime = Runtime(cancel)
                on_failure.callback(self._runtime.close)
                self._choose(number)
            except Cancelled:
                raise
            except FlyvizError as cause:
                raise NoDeviceError(f"{cause} {_USE_THE_MODEL}") from None
            on_failure.pop_all()
        self._kernels: dict[str, LoadedKernel] = {}  # by their assembly
        self._buffers: dict[Chase, int] = {}
        self._warm_up = WarmUp(self._keep_busy)

    def _choose(self, number: int) -> None:
        gpus = self._runtime.call("describe")
        if number >= len(gpus):
            raise NoDeviceError(f"There is no GPU {number}: HIP sees {len(gpus)}, numbered from 0.")
        self.about: dict[str, Any] = gpus[number]
        self.gpu = target(self.about["target_id"])
        self._busy_code = busy.assembly(self.gpu)  # which refuses a GPU that has no kernels
        self.about |= {"arch": self.gpu.name, "host": platform.node(), "number": number}
        self.free_bytes: int = self._runtime.call("choose", number)
        self.wall_clock_khz: int = self.about["wall_clock_khz"]
        self.versions: dict[str, str] = self.about.pop("versions")

    def warm_hops(self, lines: int) -> int:
        return min(lines, _MAX_WARM_HOPS)

    def prepare(self, code: str, chase: Chase) -> dict[str, Any]:
        """The clock is raised last, since the GPU idles through builds and uploads."""
        self._kernel(code)
        self._kernel(self._busy_code)
        self._buffer(chase)
        return {"settled": self._warm_up.settle()}

    def run(self, launch: Launch) -> NDArray[np.uint32]:
        out = np.zeros(launch.out_words, np.uint32)
        out[: len(launch.cursors)] = launch.cursors
        dispatch = Dispatch(
            self._kernel(launch.code),
            launch.rounds,
            launch.lanes,
            lds_bytes=kernels.LDS_BYTES,
            buffer=self._buffer(launch.chase),
            warm_hops=launch.warm_hops,
        )
        results: NDArray[np.uint32] = self._runtime.call("launch", dispatch, out)
        return results

    def release(self, chase: Chase) -> None:
        self._runtime.call("release", self._buffers.pop(chase))

    def close(self) -> None:
        self._runtime.close()

    def _keep_busy(self, rounds: int) -> float | None:
        workgroups = busy.WAVES_PER_COMPUTE_UNIT * max(self.about["compute_units"], 1)
        dispatch = Dispatch(self._kernel(self._busy_code), rounds, self.gpu.wave_size, workgroups)
        cycles, ticks = self._runtime.call("launch", dispatch, np.zeros(2, np.uint32)).tolist()
        return cycles / ticks if ticks else None

    def _kernel(self, code: str) -> LoadedKernel:
        if code not in self._kernels:
            code_object, isa = stopping.unless_cancelled(self._cancel, lambda: build(kernels.llvm_ir(code), self.gpu))
            self._kernels[code] = LoadedKernel(self._runtime.call("load", code_object), argument_places(isa))
        return self._kernels[code]

    def _buffer(self, chase: Chase) -> int:
        if chase not in self._buffers:
            self._buffers[chase] = self._runtime.call("upload", chase)
        return self._buffers[chase]
