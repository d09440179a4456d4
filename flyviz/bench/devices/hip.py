"""A real GPU. Every HIP call happens in a worker process, since a GPU fault aborts the process that caused it."""

from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyviz.bench import kernels
from flyviz.bench.devices.device import Launch
from flyviz.bench.dialects import dialect
from flyviz.bench.study import Provenance
from flyviz.findings import FlyvizError, NoDeviceError
from flyviz.isolation import Crashed, Server
from flyviz.lowering.mlir_compiler import build
from flyviz.lowering.resources import argument_places
from flyviz.targets import target

LAUNCH_SECONDS = 60
_MAX_WARM_HOPS = 1 << 21  # 256 MiB of lines, the largest cache there is to fill
_USE_THE_MODEL = 'With no GPU, pass device="model:MI300X" for modelled results. `flyviz doctor` says more.'


class Runtime:
    """The HIP worker."""

    def __init__(self) -> None:
        if not find_spec("hip"):
            raise NoDeviceError("hip-python is not installed; it exists for Linux on x86-64 only.")
        self._server = Server("flyviz.bench.devices.hip_worker")
        self._worker = self._server.take()

    def call(self, name: str, *arguments: Any) -> Any:
        try:
            return self._worker.call(name, *arguments, seconds=LAUNCH_SECONDS)
        except TimeoutError:
            raise FlyvizError(
                f"The GPU did not answer within {LAUNCH_SECONDS} seconds, and its process was stopped."
            ) from None
        except Crashed as crash:
            cause = str(crash).partition("Fatal Python error")[0].strip()[-400:] or "it gave no reason"
            raise FlyvizError(f"The HIP runtime ended its process: {cause}") from None

    def close(self) -> None:
        self._worker.close()
        self._server.close()


class HipDevice:
    provenance: Provenance = "measured"
    most_lines = 1 << 32

    def __init__(self, number: int) -> None:
        self._number, self._runtime = number, None
        try:
            self._runtime = Runtime()
            gpus = self._runtime.call("describe")
            if number >= len(gpus):
                raise NoDeviceError(f"There is no GPU {number}: HIP sees {len(gpus)}, numbered from 0.")
            self.about: dict[str, Any] = gpus[number]
            self.gpu = target(self.about["target_id"])
            dialect(self.gpu)
            self.free_bytes: int = self._runtime.call("free_bytes", number)
        except FlyvizError as cause:
            self.close()
            raise NoDeviceError(f"{cause} {_USE_THE_MODEL}") from None
        self.about["arch"] = self.gpu.name
        self.wall_clock_khz: int = self.about["wall_clock_khz"]
        self.versions: dict[str, str] = self.about.pop("versions")
        self._built = lru_cache(maxsize=1)(lambda code: build(kernels.llvm_ir(code), self.gpu))

    def warm_hops(self, lines: int) -> int:
        return min(lines, _MAX_WARM_HOPS)

    def run(self, launch: Launch) -> NDArray[np.uint32]:
        assert self._runtime
        code_object, isa = self._built(launch.code)
        out: NDArray[np.uint32] = self._runtime.call("run", self._number, code_object, argument_places(isa), launch)
        return out

    def close(self) -> None:
        if self._runtime:
            self._runtime.close()
