"""A HIP runtime with the model for a GPU: it disassembles the code object it is given, and runs that.

STAND_IN_HIP holds JSON: `archs`, `planted` model parameters, a `log` file, and any call to `fail` or `abort` at.
"""

import ctypes
import itertools
import json
import os
import re
import struct
import subprocess
import tempfile

import numpy as np

from flyviz import FlyvizError, Model
from flyviz.bench.devices.buffers import Buffer
from flyviz.bench.devices.machine import Machine
from flyviz.bench.devices.timers import WALL_CLOCK_KHZ

SETTINGS = json.loads(os.environ["STAND_IN_HIP"])
OUT_OF_MEMORY, NO_DEVICE, ILLEGAL_ADDRESS = 2, 100, 700
state = {"device": 0, "fault": 0}
memory, modules, bases = {}, {}, itertools.count(1 << 32, 1 << 32)


def put(address, form, *values):
    ctypes.memmove(address, struct.pack(form, *values), struct.calcsize(form))


def enter(name, arguments, status):
    with open(SETTINGS["log"], "a") as log:
        print(name, file=log)
    if name == SETTINGS.get("abort"):
        os.write(2, b"Memory access fault by GPU node-1\n")
        os.abort()
    result = (
        OUT_OF_MEMORY
        if name == SETTINGS.get("fail")
        else globals()[name](*(ctypes.c_long * 11).from_address(arguments))
    )
    put(status, "i", result or 0)


def hipGetDeviceCount(count, *_):
    put(count, "i", len(SETTINGS["archs"]))
    return 0 if SETTINGS["archs"] else NO_DEVICE


def hipGetDevicePropertiesR0600(properties, device, *_):
    put(properties, "1160s312s", b"Stand-in", f"{SETTINGS['archs'][device & 0xFF]}:xnack-".encode())


def hipRuntimeGetVersion(version, *_):
    put(version, "i", 60000000)


def hipDeviceGetAttribute(value, *_):
    put(value, "i", SETTINGS.get("wall_clock_khz", WALL_CLOCK_KHZ))


def hipSetDevice(device, *_):
    state["device"] = device & 0xFF


def hipMemGetInfo(free, total, *_):
    for address in (free, total):
        put(address, "q", SETTINGS.get("free", 1 << 30))


def hipMalloc(pointer, size, *_):
    base = next(bases)
    memory[base] = Buffer(base, size)
    put(pointer, "q", base)


def hipFree(pointer, *_):
    del memory[pointer]


def hipMemcpy(target, source, size, *_):
    if target in memory:
        words = np.frombuffer(ctypes.string_at(source, size), np.uint32)
        memory[target].words = {4 * int(n): int(words[n]) for n in words.nonzero()[0]}
    else:
        put(target, f"{size // 4}I", *(memory[source].words.get(n, 0) for n in range(0, size, 4)))


def hipModuleLoadData(module, image, *_):
    sections, entry_size, entries = struct.unpack_from("<Q10xHH", ctypes.string_at(image, 64), 40)
    with tempfile.NamedTemporaryFile() as file:
        file.write(ctypes.string_at(image, sections + entry_size * entries))
        file.flush()
        handle = next(bases)
        modules[handle] = [
            subprocess.check_output([tool, *options, file.name], text=True)
            for tool, *options in (
                ["llvm-objdump-22", "-d"],
                ["llvm-objdump-22", "-s", "-j.rodata"],
                ["llvm-readelf-22", "--notes"],
            )
        ]
    put(module, "q", handle)


def hipModuleUnload(module, *_):
    del modules[module]


def hipModuleGetFunction(function, module, name, *_):
    put(function, "q", module)
    return 0 if f"<{ctypes.string_at(name).decode()}>:" in modules[module][0] else 500


def hipModuleLaunchKernel(function, _x, _y, _z, lanes, _by, _bz, _lds, _stream, _parameters, extra):
    code, rodata, notes = modules[function]
    first_tag, pointer, second_tag, size, end = (ctypes.c_long * 5).from_address(extra)
    size = ctypes.c_size_t.from_address(size).value
    assert (first_tag, second_tag, end) == (1, 2, 3) and size >= int(
        re.search(r"kernarg_segment_size: +(\d+)", notes)[1]
    )
    words = struct.unpack(f"{size // 4}I", ctypes.string_at(pointer, size))
    arguments = Buffer(1 << 20, size + 64, {4 * n: word for n, word in enumerate(words)})
    model = Model.of(SETTINGS["archs"][state["device"]]).assuming(SETTINGS["planted"])
    machine = Machine(model, code, [*memory.values(), arguments], lanes & 0xFFFF)
    # The descriptor's enable bits say which user SGPRs come before the arguments' address.
    enabled = bytes.fromhex("".join(re.findall(r"(?m)^ \w+ (.{35})", rodata)))[56]
    first = sum(count for bit, count in enumerate((4, 2, 2)) if enabled >> bit & 1)
    try:
        machine.run({f"s[{first}:{first + 1}]": arguments.base})
    except FlyvizError:
        state["fault"] = ILLEGAL_ADDRESS


def hipDeviceSynchronize(*_):
    return state["fault"]
