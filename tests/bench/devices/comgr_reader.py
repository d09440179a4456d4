"""Prints, as JSON, what ROCm's comgr reads in each code object: `python comgr_reader.py LIBRARY FILE...`.

It is a program because comgr needs a newer libstdc++ than the one that NumPy has loaded into the tests' process.
"""

import json
import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer
from pathlib import Path

# From amd_comgr.h.
EXECUTABLE = 8
STRING, MAP = 1, 2
SYMBOL_TYPE, SYMBOL_SIZE = 2, 3

comgr = CDLL(sys.argv[1])


def call(name, *arguments):
    if status := getattr(comgr, f"amd_comgr_{name}")(*arguments):
        raise RuntimeError(f"{name} gave status {status}")


def result(kind, name, *arguments):
    value = kind()
    call(name, *arguments, byref(value))
    return value


def text(name, handle):
    size = c_size_t()
    call(name, handle, byref(size), None)
    buffer = create_string_buffer(size.value)
    call(name, handle, byref(size), buffer)
    return buffer.value.decode()


def tree(node):
    kind = result(c_int, "get_metadata_kind", node).value
    if kind == STRING:
        return text("get_metadata_string", node)
    if kind == MAP:
        entries = {}

        def add(key, value, _):
            entries[tree(c_uint64(key))] = tree(c_uint64(value))
            return 0

        call("iterate_map_metadata", node, CFUNCTYPE(c_int, c_uint64, c_uint64, c_void_p)(add), None)
        return entries
    length = result(c_size_t, "get_metadata_list_size", node).value
    return [tree(result(c_uint64, "index_list_metadata", node, c_size_t(index))) for index in range(length)]


def symbol(data, name):
    handle = result(c_uint64, "symbol_lookup", data, name.encode())
    return {
        "type": result(c_int, "symbol_get_info", handle, SYMBOL_TYPE).value,
        "size": result(c_uint64, "symbol_get_info", handle, SYMBOL_SIZE).value,
    }


def read(image):
    data = result(c_uint64, "create_data", EXECUTABLE)
    call("set_data", data, c_size_t(len(image)), image)
    metadata = tree(result(c_uint64, "get_data_metadata", data))
    names = [kernel[key] for kernel in metadata["amdhsa.kernels"] for key in (".name", ".symbol")]
    return {
        "isa": text("get_data_isa_name", data),
        "metadata": metadata,
        "symbols": {name: symbol(data, name) for name in names},
    }


print(json.dumps({Path(path).stem: read(Path(path).read_bytes()) for path in sys.argv[2:]}))
