"""The generations of GPU, each with one record of the facts that are not bit layouts or opcodes.

Counters and their ordering: LLVM 22's SIInsertWaitcnts, and for gfx1250's async copies the race detector's tests in
ROCm/rocm-systems. What a wave starts with: LLVM 22's AMDGPUUsage. LDS lane groups: the measurements in
nod-ai/amd-shark-ai (docs/empirical-lds) for reads, Composable Kernel's manual for writes, and Triton's AMD backend for
gfx1250. What a compute unit holds: LLVM 22's AMDGPUBaseInfo, and Mesa's ac_gpu_info.c for the SGPR file and for the
blocks in which RDNA allocates LDS.
"""

from collections.abc import Mapping
from enum import Flag, auto
from typing import NamedTuple


class Generation(Flag):
    """GPUs that share every encoding. Tables name sets of these, joined with `|`."""

    GCN5 = auto()  # with CDNA1, which changed no encoding
    CDNA2 = auto()
    CDNA3 = auto()
    CDNA4 = auto()
    RDNA1 = auto()
    RDNA2 = auto()
    RDNA3 = auto()
    RDNA4 = auto()
    GFX125 = auto()
    GFX13 = auto()


GCN5, CDNA2, CDNA3, CDNA4 = Generation.GCN5, Generation.CDNA2, Generation.CDNA3, Generation.CDNA4
RDNA1, RDNA2, RDNA3, RDNA4 = Generation.RDNA1, Generation.RDNA2, Generation.RDNA3, Generation.RDNA4
GFX125, GFX13 = Generation.GFX125, Generation.GFX13
GFX94 = CDNA3 | CDNA4
GFX9 = GCN5 | CDNA2 | GFX94
GFX10 = RDNA1 | RDNA2
GFX12 = RDNA4 | GFX125
RDNA = GFX10 | RDNA3 | RDNA4
BEFORE_GFX12 = GFX9 | GFX10 | RDNA3
DOCUMENTED = BEFORE_GFX12 | GFX12
EVERY = ~Generation(0)  # any that is added too, so only for what no new GPU changes


class Banking(NamedTuple):
    """How LDS serves one kind of access: lanes conflict only within a group, and banks are 4 bytes wide."""

    banks: int
    group: tuple[int, ...]  # a lane is served with those whose numbers differ from its own by any xor of these


class Lds(NamedTuple):
    """By the bytes that a lane moves. Where a width has no row, its lane groups are not published."""

    size: int  # the most that a workgroup can have
    reads: Mapping[int, Banking]
    writes: Mapping[int, Banking]

    @property
    def banks(self) -> int:
        return self.reads[4].banks

    def with_banks(self, banks: int) -> "Lds":
        """As it would be with another number. No such GPU exists, so a group is as many adjacent lanes as fill them."""
        if banks == self.banks:
            return self
        rows = {width: _adjacent(banks, max(4 * banks // width, 1)) for width in self.reads}
        return Lds(self.size, rows, rows)


class Pool(NamedTuple):
    """Storage that resident waves share, and the blocks in which it is handed out."""

    size: int
    granule: int


class ComputeUnit(NamedTuple):
    """What bounds occupancy. In WGP mode a workgroup has two of these to spread over."""

    simds: int
    wave_slots: int  # of a SIMD
    vgprs: Pool  # of a SIMD, in waves of the generation's own size; from CDNA2 on, the AGPRs come from it too
    lds: Pool  # in bytes
    sgprs: Pool | None = None  # of a SIMD; None where every slot has its own
    barriers: int = 16  # a workgroup of several waves holds one
    has_wgp_mode: bool = False


class Hardware(NamedTuple):
    typical: str  # the chip that stands for the generation
    wave_size: int
    counters: Mapping[str, str]  # each kind of traffic that it has, and the counter that counts it
    out_of_order: tuple[str, ...] = ()  # events that keep no order here, though elsewhere they do
    ordered_apart: tuple[str, ...] = ()  # events that keep order only among themselves
    loads_write_in_order: bool = True  # so a vector load may overwrite one of its kind with no wait
    has_vgpr_msb: bool = False
    has_long_literals: bool = False  # of 64 bits
    packs_thread_ids: bool = True  # x, y and z start in v0, ten bits each
    has_ids_in_ttmp: bool = False  # those of the workgroup and of the wave
    zeroes_high_half: bool = False  # a 16-bit result does, unless its instruction has op_sel
    lds: Lds | None = None
    compute_unit: ComputeUnit | None = None
    provisional: bool = False
    opcodes_of: Generation | None = None  # for a generation that the table's LLVM does not know


_KIB = 1 << 10
_SHARED = {"lds": "lgkmcnt", "scalar": "lgkmcnt", "export": "expcnt", "load": "vmcnt"}
_IMAGES = {"sample": "vmcnt", "bvh": "vmcnt"}
_SPLIT = {"load": "loadcnt", "store": "storecnt", "lds": "dscnt", "scalar": "kmcnt"}
_ASYNC = {"copy": "asynccnt", "tensor": "tensorcnt"}
_FLAT = ("flat load", "flat store", "flat atomic", "returning flat atomic")  # on gfx9 they may report back early
_ASYNC_OTHERS = ("copy from LDS", "async barrier arrival")


def _adjacent(banks: int, lanes: int) -> Banking:
    return Banking(banks, tuple(1 << bit for bit in range(lanes.bit_length() - 1)))


_ADJACENT_32 = {4: _adjacent(32, 32), 8: _adjacent(32, 16), 16: _adjacent(32, 8)}
_ADJACENT_64 = {4: _adjacent(64, 64), 8: _adjacent(64, 32), 16: _adjacent(64, 16)}
_LANES_0_TO_3_AND_20_TO_23 = Banking(32, (1, 2, 20))
_LDS = Lds(64 * _KIB, {**_ADJACENT_32, 16: _LANES_0_TO_3_AND_20_TO_23}, _ADJACENT_32)
_CDNA4_READS = {**_ADJACENT_64, 16: Banking(64, (1, 2, 12, 20))}

_GCN_UNIT = ComputeUnit(4, 10, vgprs=Pool(256, 4), lds=Pool(64 * _KIB, 512), sgprs=Pool(800, 16))
_CDNA_UNIT = _GCN_UNIT._replace(wave_slots=8, vgprs=Pool(512, 8))
_RDNA1_UNIT = ComputeUnit(2, 20, vgprs=Pool(1024, 8), lds=Pool(64 * _KIB, 512), has_wgp_mode=True)
_RDNA_UNIT = ComputeUnit(2, 16, vgprs=Pool(1024, 16), lds=Pool(64 * _KIB, 1024), has_wgp_mode=True)
LARGE_VGPR_FILE = Pool(1536, 24)  # all of RDNA4 has it, and the RDNA3 chips that targets.py names

_CDNA = Hardware(
    "",
    64,
    {**_SHARED, "store": "vmcnt", "copy": "vmcnt"},
    out_of_order=_FLAT,
    zeroes_high_half=True,
    lds=_LDS,
    compute_unit=_CDNA_UNIT,
)
_GFX10 = Hardware("", 32, {**_SHARED, "store": "vscnt", "copy": "vmcnt", **_IMAGES}, packs_thread_ids=False, lds=_LDS)

HARDWARE = {
    GCN5: _CDNA._replace(
        typical="gfx900", counters={**_CDNA.counters, "sample": "vmcnt"}, packs_thread_ids=False, compute_unit=_GCN_UNIT
    ),
    CDNA2: _CDNA._replace(typical="gfx90a", counters={**_CDNA.counters, "sample": "vmcnt"}),
    CDNA3: _CDNA._replace(typical="gfx942"),
    CDNA4: _CDNA._replace(
        typical="gfx950",
        lds=Lds(160 * _KIB, _CDNA4_READS, _ADJACENT_32),
        compute_unit=_CDNA_UNIT._replace(lds=Pool(160 * _KIB, 1280)),
    ),
    RDNA1: _GFX10._replace(typical="gfx1010", compute_unit=_RDNA1_UNIT),
    RDNA2: _GFX10._replace(typical="gfx1030", compute_unit=_RDNA_UNIT),
    RDNA3: Hardware(
        "gfx1100",
        32,
        {**_SHARED, "store": "vscnt", **_IMAGES},
        lds=_LDS,
        compute_unit=_RDNA_UNIT,
    ),
    RDNA4: Hardware(
        "gfx1201",
        32,
        {**_SPLIT, "sample": "samplecnt", "bvh": "bvhcnt", "export": "expcnt"},
        loads_write_in_order=False,
        has_ids_in_ttmp=True,
        lds=Lds(64 * _KIB, _ADJACENT_32, _ADJACENT_32),
        compute_unit=_RDNA_UNIT._replace(vgprs=LARGE_VGPR_FILE),
    ),
    GFX125: Hardware(
        "gfx1250",
        32,
        {**_SPLIT, **_ASYNC, "translation": "xcnt"},
        ordered_apart=_ASYNC_OTHERS,
        loads_write_in_order=False,
        has_vgpr_msb=True,
        has_long_literals=True,
        has_ids_in_ttmp=True,
        lds=Lds(320 * _KIB, _ADJACENT_64, _ADJACENT_64),
        compute_unit=ComputeUnit(4, 16, vgprs=Pool(1024, 16), lds=Pool(320 * _KIB, 2048)),
    ),
    GFX13: Hardware(
        "gfx1310",
        32,
        {**_SPLIT, **_ASYNC, "sample": "samplecnt", "export": "expcnt"},
        ordered_apart=_ASYNC_OTHERS,
        loads_write_in_order=False,
        has_ids_in_ttmp=True,
        provisional=True,
        opcodes_of=GFX12,
    ),
}
