"""The hip-python calls. This module runs in a worker process."""

import ctypes
import itertools
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from hip import hip
from numpy.typing import NDArray

from flyviz.bench.devices.device import Dispatch
from flyviz.bench.packages import version_of
from flyviz.bench.probes.chase import Chase
from flyviz.findings import FlyvizError, NoDeviceError

_DRIVER = "/dev/kfd"
_BUFFER_POINTER, _BUFFER_SIZE, _END = 1, 2, 3  # HIP_LAUNCH_PARAM_*

# What this process holds on the GPU. hip-python's objects cannot leave it, so the caller knows them by number.
_handles = itertools.count()
_releases: dict[int, Callable[[], object]] = {}
_functions: dict[int, Any] = {}
_pointers: dict[int, Any] = {}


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
        **{name: version_of(name) or "unknown" for name in ("hip-python", "flydsl")},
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


def choose(number: int) -> int:
    """Makes this the GPU of all later calls, and returns its free bytes."""
    _call(hip.hipSetDevice, number)
    return int(_call(hip.hipMemGetInfo)[0])


def load(code_object: bytes) -> int:
    """Returns a handle for `launch` and `release`."""
    module = _call(hip.hipModuleLoadData, code_object)
    handle = _hold(partial(_call, hip.hipModuleUnload, module))
    _functions[handle] = _call(hip.hipModuleGetFunction, module, b"probe")
    return handle


def upload(chase: Chase) -> int:
    """Returns a handle for `launch` and `release`."""
    return _upload(chase.image())


def _upload(words: NDArray[np.uint32]) -> int:
    pointer = _call(hip.hipMalloc, words.nbytes)
    handle = _hold(partial(_call, hip.hipFree, pointer))
    _pointers[handle] = pointer
    _call(hip.hipMemcpy, pointer, words, words.nbytes, hip.hipMemcpyKind.hipMemcpyHostToDevice)
    return handle


def _hold(undo: Callable[[], object]) -> int:
    handle = next(_handles)
    _releases[handle] = undo
    return handle


def release(handle: int) -> None:
    _functions.pop(handle, None)
    _pointers.pop(handle, None)
    _releases.pop(handle)()


def release_all() -> None:
    for handle in list(_releases):
        release(handle)


def _packed(values: Sequence[int], places: Sequence[tuple[int, int]]) -> ctypes.Array[ctypes.c_char]:
    """HIP adds the hidden arguments that follow these."""
    places = places[: len(values)]
    packed = bytearray(max(offset + size for offset, size in places))
    for (offset, size), value in zip(places, values, strict=True):
        packed[offset : offset + size] = value.to_bytes(size, "little")
    return ctypes.create_string_buffer(bytes(packed), len(packed))


def launch(dispatch: Dispatch, out: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """`out` as the kernel leaves it."""
    results = _upload(out)
    buffer = 0 if dispatch.buffer is None else int(_pointers[dispatch.buffer])
    values = buffer, int(_pointers[results]), dispatch.rounds, dispatch.warm_hops
    packed = _packed(values, dispatch.kernel.places)
    length = ctypes.c_size_t(len(packed))
    extra = (ctypes.c_void_p * 5)(
        _BUFFER_POINTER, ctypes.addressof(packed), _BUFFER_SIZE, ctypes.addressof(length), _END
    )
    function, shape = _functions[dispatch.kernel.handle], (dispatch.workgroups, 1, 1, dispatch.lanes, 1, 1)
    _call(hip.hipModuleLaunchKernel, function, *shape, dispatch.lds_bytes, None, None, ctypes.addressof(extra))
    _call(hip.hipDeviceSynchronize)
    _call(hip.hipMemcpy, out, _pointers[results], out.nbytes, hip.hipMemcpyKind.hipMemcpyDeviceToHost)
    release(results)
    return out
