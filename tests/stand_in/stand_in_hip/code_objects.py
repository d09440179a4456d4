"""Reads a code object by LLVM's tools, and its kernel descriptor by the layout in LLVM's AMDGPUUsage."""

import ctypes
import re
import struct
import subprocess
import tempfile
from typing import NamedTuple

from stand_in_hip.errors import Refusal

_SHARED_OBJECT, _AMDGPU, _HSA = 3, 224, 64
_USER_SGPRS_BEFORE_KERNARG = (4, 2, 2)  # the private segment's buffer, the dispatch and the queue
_LINE = re.compile(r"^\t(\w+) ?(.*?) *// ([0-9A-F]+):[^<\n]*(?:<\w+(?:\+(0x\w+))?>)?$", re.M)


class Instruction(NamedTuple):
    mnemonic: str
    operands: str
    target: int | None  # a branch's, as an index into the code


class Kernel(NamedTuple):
    name: str
    code: list[Instruction]
    wave_size: int
    vgprs: int
    sgprs: int
    lds_bytes: int
    kernarg_sgpr: int
    kernarg_bytes: range  # from the end of the explicit arguments to the end of the hidden ones
    max_workgroup: int


def _image_at(address, gpu):
    header = ctypes.string_at(address, 64)
    kind, machine, sections, flags, section_bytes, section_count = struct.unpack_from("<HH20xQI6xHH", header, 16)
    if (header[:4], header[7], kind, machine) != (b"\x7fELF", _HSA, _SHARED_OBJECT, _AMDGPU):
        raise Refusal("hipErrorInvalidImage", "this is not a linked code object")
    if flags & 0xFF != gpu.elf_machine:
        raise Refusal("hipErrorNoBinaryForGpu", f"the code object is for machine {flags & 0xFF:#x}")
    return ctypes.string_at(address, sections + section_bytes * section_count)


def _code(disassembly):
    lines = _LINE.findall(disassembly)
    start = int(lines[0][2], 16)
    index_at = {int(address, 16) - start: index for index, (_, _, address, _) in enumerate(lines)}
    code = []
    for mnemonic, operands, _, target in lines:
        is_branch = mnemonic.startswith(("s_branch", "s_cbranch"))
        code.append(Instruction(mnemonic, operands, index_at[int(target or "0", 16)] if is_branch else None))
    return code


def _noted(key, notes):
    return int(re.search(rf"\.{key}: +(\d+)", notes)[1])


def _kernarg_bytes(notes):
    arguments = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +(?!hidden| )", notes)
    explicit_end = max((int(offset) + int(size) for offset, size in arguments), default=0)
    return range(explicit_end, _noted("kernarg_segment_size", notes) + 1)


def load(address, gpu):
    """The one kernel of the code object at this address of the host's."""
    image = _image_at(address, gpu)
    with tempfile.NamedTemporaryFile() as file:
        file.write(image)
        file.flush()
        disassembly = subprocess.check_output(["llvm-objdump-22", "-d", file.name], text=True)
        notes = subprocess.check_output(["llvm-readelf-22", "--sections", "--notes", file.name], text=True)
    descriptor_at = int(re.search(r"\.rodata +PROGBITS +\w+ (\w+)", notes)[1], 16)
    lds_bytes, rsrc3, rsrc1, properties = struct.unpack_from("<I40xII4xH", image, descriptor_at)
    vgprs = ((rsrc1 & 63) + 1) * gpu.vgpr_granule
    if gpu.has_agprs:
        vgprs = min(vgprs, ((rsrc3 & 63) + 1) * 4)  # ACCUM_OFFSET, where the AGPRs begin
    return Kernel(
        name=re.search(r"\.symbol: +(\w+)\.kd", notes)[1],
        code=_code(disassembly),
        wave_size=32 if properties >> 10 & 1 else 64,
        vgprs=vgprs,
        sgprs=gpu.sgprs or ((rsrc1 >> 6 & 15) + 1) * 8,
        lds_bytes=lds_bytes,
        kernarg_sgpr=sum(count for bit, count in enumerate(_USER_SGPRS_BEFORE_KERNARG) if properties >> bit & 1),
        kernarg_bytes=_kernarg_bytes(notes),
        max_workgroup=_noted("max_flat_workgroup_size", notes),
    )
