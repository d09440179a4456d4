"""What a code object's kernel descriptors hold that llvm-objdump does not print, or needs to be told.

The layout is that of "Kernel Descriptor" in LLVM's AMDGPUUsage.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from flyviz.generations import GFX13, GFX125
from flyviz.targets import Target

_SECTION_TABLE = struct.Struct("<40xQ12xH")  # its offset and its length, in the ELF header
_SECTION = struct.Struct("<4xI8xQQQI20x")
_SYMBOL = struct.Struct("<I2xHQQ")
_SYMBOL_TABLES = (2, 11)  # SHT_SYMTAB, and SHT_DYNSYM, which a stripped object keeps
_DESCRIPTOR = struct.Struct("<52xIH6x")  # COMPUTE_PGM_RSRC2 and the kernel's code properties
_WAVE32 = 1 << 10
_WITH_SIX_BITS_OF_COUNT = GFX125 | GFX13


class Descriptor(NamedTuple):
    user_sgpr_count: int  # may be more than the enabled ones need; the workgroup's ids come after them all
    wave_size: int


class _Section(NamedTuple):
    kind: int
    address: int
    offset: int
    size: int
    link: int


def _named_descriptors(data: bytes) -> Iterator[tuple[str, int]]:
    """Each kernel's name, and where in the file its descriptor is."""
    start, count = _SECTION_TABLE.unpack_from(data)
    sections = [_Section(*_SECTION.unpack_from(data, start + _SECTION.size * number)) for number in range(count)]
    for table in sections:
        if table.kind not in _SYMBOL_TABLES:
            continue
        for name_at, home, address, size in _SYMBOL.iter_unpack(data[table.offset : table.offset + table.size]):
            if size == _DESCRIPTOR.size and 0 < home < count:
                first = sections[table.link].offset + name_at
                name = data[first : data.index(0, first)].decode(errors="replace")
                if name.endswith(".kd"):
                    yield name.removesuffix(".kd"), sections[home].offset + address - sections[home].address


def _read(data: bytes, offset: int, gpu: Target) -> Descriptor:
    resources, properties = _DESCRIPTOR.unpack_from(data, offset)
    count = resources >> 1 & (0x3F if gpu.generation in _WITH_SIX_BITS_OF_COUNT else 0x1F)
    return Descriptor(count, 32 if properties & _WAVE32 else 64)


def descriptors_in(data: bytes, gpu: Target) -> dict[str, Descriptor]:
    """By kernel. A damaged file has none, and llvm-objdump is left to say what is wrong with it."""
    try:
        return {name: _read(data, offset, gpu) for name, offset in _named_descriptors(data)}
    except (struct.error, IndexError, ValueError, OverflowError):
        return {}
