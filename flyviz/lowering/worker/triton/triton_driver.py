"""Takes the place of Triton's HIP driver. Triton binds, specialises, tunes and compiles as ever, and nothing runs."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends.compiler import GPUTarget

from flyviz.generations import RDNA
from flyviz.lowering.resources import resources_in
from flyviz.targets import Target

MAX_THREADS = 1024
_KIB = 1 << 10


def lds_limit(gpu: Target) -> int:
    """Of one workgroup."""
    return gpu.compute_unit.lds.size if gpu.compute_unit else 64 * _KIB


def time_once(launch: Callable[[], object], *_: Any, quantiles: Sequence[float] | None = None, **__: Any) -> Any:
    """For Triton's timers. Everything takes a millisecond, so the autotuner goes on with its first configuration."""
    launch()
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0


class Driver:
    def __init__(self, gpu: Target) -> None:
        self.gpu = gpu
        self.utils = self
        self.isa_of: dict[str, str] = {}  # by kernel

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.gpu.name, self.gpu.wave_size)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return sys.modules["torch"].device("cuda", 0)

    def get_device_interface(self) -> Any:
        return sys.modules["torch"].cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return time_once

    def get_device_properties(self, device: object) -> dict[str, Any]:
        return {
            "arch": self.gpu.name,
            "warpSize": self.gpu.wave_size,
            "max_shared_mem": lds_limit(self.gpu),
            "max_num_regs": 64 * _KIB if self.gpu.generation in RDNA else 128 * _KIB,
            "max_threads_per_sm": 2048,
            "multiprocessor_count": self.get_device_interface().get_device_properties(0).multi_processor_count,
        }

    def load_binary(self, name: str, binary: bytes, shared: int, device: object) -> tuple[int, int, int, int, int]:
        """The module and the function, the registers and the spilled words of a lane, and the most threads."""
        (kernel,) = (resources for resources in resources_in(self.isa_of[name]) if resources.name == name)
        return 1, 1, kernel.vgprs or 0, (kernel.scratch_bytes or 0) // 4, MAX_THREADS

    def unload_module(self, module: int) -> None:
        pass

    def launcher_cls(self, source: object, metadata: object) -> Callable[..., None]:
        return lambda *_, **__: None
