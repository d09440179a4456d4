"""The hip-python calls. This module runs in a worker process."""

import ctypes
import os
import re
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from hip import hip
from numpy.typing import NDArray

from flyviz.bench.devices.device import Launch
from flyviz.bench.kernels import LDS_BYTES
from flyviz.findings import FlyvizError, NoDeviceError

_DRIVER = "/dev/kfd"
_BUFFER_POINTER, _BUFFER_SIZE, _END = 1, 2, 3  # HIP_LAUNCH_PARAM_*


def warm_up() -> None:
    """Nothing: the runtime must not be started before the fork."""


def _call(function: Any, *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status != hip.hipError_t.hipSuccess:
        raise FlyvizError(f"{function.__name__} failed with {status.name}.")
    return results[0] if len(results) == 1 else results


def _why_no_gpu() -> str:
    if not os.path.exists(_DRIVER):
        return f"HIP finds no GPU: there is no {_DRIVER}. Load the amdgpu driver, or pass the device to your container."
    if not os.access(_DRIVER, os.R_OK | os.W_OK):
        return (
            f"HIP finds no GPU: you have no permission to open {_DRIVER}. Join the render and video groups, "
            "and log in again."
        )
    return "HIP finds no GPU. Check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES."


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def describe() -> list[dict[str, Any]]:
    try:
        status, count = hip.hipGetDeviceCount()
    except RuntimeError as error:
        cause = re.sub(r".*: b'(.*)'$", r"\1", str(error))  # hip-python quotes dlerror's text as bytes
        raise NoDeviceError(
            f"The HIP runtime, libamdhip64.so, did not load ({cause}). Install ROCm, or set ROCM_PATH."
        ) from None
    if status != hip.hipError_t.hipSuccess or not count:
        raise NoDeviceError(f"{_why_no_gpu()} ({status.name})")
    versions = {
        "hip runtime": str(_call(hip.hipRuntimeGetVersion)),
        **{name: version(name) for name in ("hip-python", "flydsl")},
    }
    gpus = []
    for number in range(count):
        properties = _call(hip.hipGetDeviceProperties, number)
        status, rate = hip.hipDeviceGetAttribute(hip.hipDeviceAttribute_t.hipDeviceAttributeWallClockRate, number)
        gpus.append(
            {
                "name": _text(properties.name) or "AMD GPU",
                "target_id": _text(properties.gcnArchName),
                "compute_units": properties.multiProcessorCount,
                "l2_bytes": properties.l2CacheSize,
                "wall_clock_khz": rate if status == hip.hipError_t.hipSuccess else 0,
                "versions": versions,
            }
        )
    return gpus


def free_bytes(number: int) -> int:
    _call(hip.hipSetDevice, number)
    return int(_call(hip.hipMemGetInfo)[0])


def _hold(held: ExitStack, release: Any, handle: Any) -> None:
    """After a fault every call fails, so a release that fails then must not hide the first error."""

    def on_exit(failure: object, *_: object) -> None:
        (release if failure else partial(_call, release))(handle)

    held.push(on_exit)


def _uploaded(words: NDArray[np.uint32], held: ExitStack) -> Any:
    pointer = _call(hip.hipMalloc, words.nbytes)
    _hold(held, hip.hipFree, pointer)
    _call(hip.hipMemcpy, pointer, words, words.nbytes, hip.hipMemcpyKind.hipMemcpyHostToDevice)
    return pointer


def run(number: int, code_object: bytes, places: list[tuple[int, int]], launch: Launch) -> NDArray[np.uint32]:
    """`places` has each argument's offset and size, from the code object's metadata."""
    _call(hip.hipSetDevice, number)
    out = np.zeros(launch.out_words, np.uint32)
    out[: len(launch.cursors)] = launch.cursors
    with ExitStack() as held:
        module = _call(hip.hipModuleLoadData, code_object)
        _hold(held, hip.hipModuleUnload, module)
        function = _call(hip.hipModuleGetFunction, module, b"probe")
        buffer, results = _uploaded(launch.chase.image(), held), _uploaded(out, held)
        values = int(buffer), int(results), launch.rounds, launch.warm_hops
        packed = ctypes.create_string_buffer(max(offset + size for offset, size in places[: len(values)]))
        for (offset, size), value in zip(places, values, strict=False):
            ctypes.memmove(ctypes.byref(packed, offset), value.to_bytes(size, "little"), size)
        length = ctypes.c_size_t(len(packed))
        extra = (ctypes.c_void_p * 5)(
            _BUFFER_POINTER, ctypes.addressof(packed), _BUFFER_SIZE, ctypes.addressof(length), _END
        )
        _call(
            hip.hipModuleLaunchKernel,
            function,
            1,
            1,
            1,
            launch.lanes,
            1,
            1,
            LDS_BYTES,
            None,
            None,
            ctypes.addressof(extra),
        )
        _call(hip.hipDeviceSynchronize)
        _call(hip.hipMemcpy, out, results, out.nbytes, hip.hipMemcpyKind.hipMemcpyDeviceToHost)
    return out
