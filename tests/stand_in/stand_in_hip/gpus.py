"""What the stand-in knows of each GPU.

elf_machine      LLVM's AMDGPUUsage, "AMDGPU EF_AMDGPU_MACH Values"
vgpr_granule     AMDGPUUsage, compute_pgm_rsrc1's GRANULATED_WORKITEM_VGPR_COUNT
sgprs            the same table's GRANULATED_WAVEFRONT_SGPR_COUNT: from GFX10 on, a wave always has them all
wave_size, compute_units, l2_bytes, lds_bytes
                 ROCm's "GPU hardware specifications", for the product named; gfx1250's LDS is LLVM's
lds_banks        the ISA manuals' chapter on data share operations
counters         the ISA manuals' "Data dependency resolution"
timers           the ISA manuals' S_MEMTIME, S_MEMREALTIME, S_SENDMSG_RTN and hardware registers; LLVM's lowering of
                 llvm.readcyclecounter agrees on each, and on the 20 bits
skips_l1         AMDGPUUsage's memory model: the bits of an atomic load at agent scope or wider
wall_clock_khz   LLVM libc's GPU time_utils.h: 25 MHz on GFX9 before gfx942, and otherwise 100 MHz
"""

from dataclasses import dataclass, replace

MAX_WORKGROUP = 1024
CYCLES, TICKS = "cycles", "ticks"


@dataclass(frozen=True)
class Gpu:
    elf_machine: int
    wave_size: int
    compute_units: int  # as HIP counts them, which on RDNA is in pairs
    l2_bytes: int
    vgpr_granule: int
    counters: dict[str, str]  # by kind of access
    timers: dict[str, tuple[str, int]]  # what each counts, and its bits
    skips_l1: tuple[str, ...]
    sgprs: int | None = None
    has_agprs: bool = False
    lds_bytes: int = 64 << 10
    lds_banks: int = 32
    wall_clock_khz: int = 100_000


_GFX9 = {"load": "vmcnt", "copy": "vmcnt", "store": "vmcnt", "lds": "lgkmcnt", "scalar": "lgkmcnt"}
_GFX10 = _GFX9 | {"store": "vscnt"}
_GFX12 = {"load": "loadcnt", "store": "storecnt", "lds": "dscnt", "scalar": "kmcnt"}
_MEMORY_TIMERS = {"s_memtime": (CYCLES, 64), "s_memrealtime": (TICKS, 64)}
_NARROW_TIMER = {"HW_REG_SHADER_CYCLES": (CYCLES, 20)}
_REALTIME_MESSAGE = {"MSG_RTN_GET_REALTIME": (TICKS, 64)}

_MI210 = Gpu(0x3F, 64, 104, 8 << 20, 8, _GFX9, _MEMORY_TIMERS, ("glc",), has_agprs=True, wall_clock_khz=25_000)
_MI300X = Gpu(0x4C, 64, 304, 4 << 20, 8, _GFX9, _MEMORY_TIMERS, ("sc1",), has_agprs=True)
_RX_6900_XT = Gpu(0x36, 32, 40, 4 << 20, 8, _GFX10, _MEMORY_TIMERS | _NARROW_TIMER, ("glc",), sgprs=106)
_RX_9070_XT = Gpu(
    elf_machine=0x4E,
    wave_size=32,
    compute_units=32,
    l2_bytes=8 << 20,
    vgpr_granule=8,
    counters=_GFX12,
    timers={"HW_REG_SHADER_CYCLES_LO": (CYCLES, 32)} | _REALTIME_MESSAGE,
    skips_l1=("scope:SCOPE_DEV", "scope:SCOPE_SYS"),
    sgprs=106,
)
GPUS = {
    "gfx908": replace(_MI210, elf_machine=0x30, compute_units=120, vgpr_granule=4, has_agprs=False),  # MI100
    "gfx90a": _MI210,
    "gfx942": _MI300X,
    "gfx950": replace(_MI300X, elf_machine=0x4F, compute_units=256, lds_bytes=160 << 10, lds_banks=64),  # MI355X
    "gfx1030": _RX_6900_XT,
    "gfx1100": replace(  # RX 7900 XTX
        _RX_6900_XT, elf_machine=0x41, compute_units=48, l2_bytes=6 << 20, timers=_NARROW_TIMER | _REALTIME_MESSAGE
    ),
    "gfx1201": _RX_9070_XT,
    "gfx1250": replace(  # no product: its compute units, L2 and wall clock are gfx1201's
        _RX_9070_XT,
        elf_machine=0x49,
        vgpr_granule=16,
        counters=_GFX12 | {"copy": "asynccnt", "tensor": "tensorcnt"},
        timers=_RX_9070_XT.timers | {"s_get_shader_cycles_u64": (CYCLES, 64)},
        lds_bytes=320 << 10,
        lds_banks=64,
    ),
}
