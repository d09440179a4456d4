"""HIP's entry points. A launch is refused as ihipLaunchKernel_validate refuses it, in ROCm/clr's hip_module.cpp.

The stand-in is stricter where a real GPU would go on and give wrong answers: about the size of the arguments, about
registers and LDS that the kernel was not given, and about where an allocation ends.
"""

import ctypes
import itertools
import json
import os
import random
import struct
import threading

from hip import hip

from stand_in_hip import code_objects, running
from stand_in_hip.clock import Clock
from stand_in_hip.errors import Fault, Refusal
from stand_in_hip.gpus import GPUS, MAX_WORKGROUP
from stand_in_hip.memory import Memory
from stand_in_hip.settings import Settings
from stand_in_hip.wave import Wave

_SLOW_COPY_BYTES = 1 << 16  # the GPU idles for long enough during a larger one that its clock falls
_INT = 0xFFFFFFFF  # the rest of a register that passes an int is garbage


def _put(address, form, value):
    ctypes.memmove(address, struct.pack(form, value), struct.calcsize(form))


def _require(condition, status, reason):
    if not condition:
        raise Refusal(status, reason)


class Runtime:
    def __init__(self, settings):
        self._settings = settings
        self._device = 0
        self._fault = None
        self._kernels, self._handles = {}, itertools.count(1)
        self._memory = Memory(settings.free)
        self._clock = Clock(settings)
        self._random = random.Random(settings.seed)

    def call(self, name, arguments):
        settings = self._settings
        self._log(name)
        in_trouble = not settings.after or self._clock.study_launches > settings.after
        if in_trouble and name == settings.abort:
            os.write(2, b"Memory access fault by GPU node-1\n")
            os.abort()
        if in_trouble and name == settings.hang:
            self._log("hung")
            threading.Event().wait()
        try:
            _require(not in_trouble or name != settings.fail, "hipErrorOutOfMemory", "as the test asked")
            getattr(self, name)(*arguments)
        except Refusal as refusal:
            self._log(f"refused: {refusal}")
            return hip.hipError_t[refusal.status]
        return hip.hipError_t.hipSuccess

    def _log(self, line):
        with open(self._settings.log, "a") as log:
            print(line, file=log)

    def _arch(self, device):
        _require(device & _INT < len(self._settings.archs), "hipErrorInvalidDevice", "there is no such GPU")
        return self._settings.archs[device & _INT]

    def _kernel(self, handle):
        _require(handle in self._kernels, "hipErrorInvalidHandle", "the module is not loaded")
        return self._kernels[handle]

    def hipGetDeviceCount(self, count, *_):
        _put(count, "i", len(self._settings.archs))
        _require(self._settings.archs, "hipErrorNoDevice", "there is no GPU")

    def hipGetDevicePropertiesR0600(self, address, device, *_):
        arch = self._arch(device)
        _put(address, "256s", self._settings.name.encode())
        _put(address + 1160, "256s", f"{arch}:xnack-".encode())
        properties, gpu = hip.hipDeviceProp_t.fromObj(address), GPUS[arch]
        properties.warpSize, properties.multiProcessorCount = gpu.wave_size, gpu.compute_units
        properties.sharedMemPerBlock, properties.l2CacheSize = gpu.lds_bytes, gpu.l2_bytes
        properties.maxThreadsPerBlock = MAX_WORKGROUP

    def hipRuntimeGetVersion(self, version, *_):
        _put(version, "i", 60000000)

    def hipDeviceGetAttribute(self, value, attribute, device, *_):
        is_known = attribute & _INT == hip.hipDeviceAttribute_t.hipDeviceAttributeWallClockRate
        _require(is_known, "hipErrorInvalidValue", "the stand-in lacks this attribute")
        reported = self._settings.wall_clock_khz
        _put(value, "i", GPUS[self._arch(device)].wall_clock_khz if reported is None else reported)

    def hipSetDevice(self, device, *_):
        self._arch(device)
        self._device = device

    def hipMemGetInfo(self, free, total, *_):
        _put(free, "q", self._memory.free_bytes)
        _put(total, "q", self._settings.free)

    def hipMalloc(self, pointer, size, *_):
        _put(pointer, "q", self._memory.allocate(size))

    def hipFree(self, pointer, *_):
        self._memory.free(pointer)

    def hipMemcpy(self, target, source, size, kind, *_):
        is_upload = kind & _INT == hip.hipMemcpyKind.hipMemcpyHostToDevice
        on_host, on_gpu = (source, target) if is_upload else (target, source)
        try:
            gpu_bytes = self._memory.span(on_gpu, size)
        except Fault as fault:
            raise Refusal("hipErrorInvalidValue", str(fault)) from None
        host_bytes = memoryview((ctypes.c_ubyte * size).from_address(on_host)).cast("B")
        if is_upload:
            gpu_bytes[:] = host_bytes
        else:
            host_bytes[:] = gpu_bytes
        if size > _SLOW_COPY_BYTES:
            self._clock.rest()

    def hipModuleLoadData(self, module, image, *_):
        handle = next(self._handles)
        self._kernels[handle] = code_objects.load(image, GPUS[self._arch(self._device)])
        self._clock.rest()  # the host has just been building it
        _put(module, "q", handle)

    def hipModuleUnload(self, module, *_):
        self._kernel(module)
        del self._kernels[module]

    def hipModuleGetFunction(self, function, module, name, *_):
        is_there = self._kernel(module).name == ctypes.string_at(name).decode()
        _require(is_there, "hipErrorNotFound", "the module has no such kernel")
        _put(function, "q", module)

    def hipModuleLaunchKernel(self, function, *arguments):
        *sizes, _stream, _parameters, extra = arguments
        grid_x, grid_y, grid_z, x, y, z, dynamic_lds = (size & _INT for size in sizes)
        kernel, gpu = self._kernel(function), GPUS[self._arch(self._device)]
        workgroups, threads, lds_bytes = grid_x * grid_y * grid_z, x * y * z, kernel.lds_bytes + dynamic_lds
        _require(workgroups and threads, "hipErrorInvalidValue", "the launch is empty")
        _require(lds_bytes <= gpu.lds_bytes, "hipErrorInvalidValue", "the GPU has less LDS")
        _require(threads <= MAX_WORKGROUP, "hipErrorInvalidValue", "the workgroup is too large for the GPU")
        _require(threads <= kernel.max_workgroup, "hipErrorLaunchFailure", "the workgroup is too large for the kernel")
        kernarg = self._kernarg(extra, kernel)
        mhz = self._clock.mhz_of_launch(fills_gpu=workgroups >= gpu.compute_units)
        lanes = min(threads, kernel.wave_size)
        wave = Wave(gpu, self._memory, self._settings.planted, lanes, lds_bytes, mhz, self._noise_of_launch())
        try:
            running.run(kernel, wave, kernarg)
        except Fault as fault:
            self._fault = fault
        self._memory.free(kernarg)
        if workgroups == 1:
            self._clock.study_launches += 1

    def _kernarg(self, extra, kernel):
        _require(extra, "hipErrorInvalidValue", "the stand-in takes arguments only in `extra`")
        pointer_tag, pointer, size_tag, size_at, end = (ctypes.c_long * 5).from_address(extra)
        _require((pointer_tag, size_tag, end) == (1, 2, 3), "hipErrorInvalidValue", "`extra` has the wrong tags")
        size = ctypes.c_size_t.from_address(size_at).value
        _require(size in kernel.kernarg_bytes, "hipErrorInvalidValue", f"the arguments are not {size} bytes")
        kernarg = self._memory.allocate(size + 64)  # the compiler may widen its last load
        self._memory.span(kernarg, size)[:] = ctypes.string_at(pointer, size)
        return kernarg

    def _noise_of_launch(self):
        shared = self._random.gauss(0, self._settings.launch_noise)
        if not self._settings.noise:
            return lambda: shared
        return lambda: self._random.gauss(shared, self._settings.noise)

    def hipDeviceSynchronize(self, *_):
        if self._fault:
            raise self._fault


_runtime = Runtime(Settings(**json.loads(os.environ["STAND_IN_HIP"])))


def enter(name, arguments, status):
    """amdhip64.c calls this, with the addresses of a call's arguments and of its result."""
    _put(status, "i", _runtime.call(name, (ctypes.c_long * 11).from_address(arguments)))
