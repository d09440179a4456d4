"""The words of a kernel descriptor, and a code object's ELF flags."""

from collections.abc import Mapping

from flyviz.bits import Field, Value
from flyviz.encodings.control import DENORMALS, ROUNDING
from flyviz.encodings.sources import LLVM, LLVM24
from flyviz.encodings.table import Encoding, Row, names, placer
from flyviz.generations import (
    CDNA2,
    CDNA3,
    CDNA4,
    EVERY,
    GCN5,
    GFX9,
    GFX10,
    GFX94,
    GFX125,
    RDNA,
    RDNA3,
    RDNA4,
    Generation,
)
from flyviz.targets import TARGETS

_SOURCE = f"{LLVM}, AMDHSAKernelDescriptor.h and AMDGPUUsage"
_EXCEPTIONS = {
    "ieee_754_fp_invalid_operation": "an invalid float operation",
    "fp_denormal_source": "a denormal input",
    "ieee_754_fp_division_by_zero": "a float division by zero",
    "ieee_754_fp_overflow": "a float overflow",
    "ieee_754_fp_underflow": "a float underflow",
    "ieee_754_fp_inexact": "an inexact result",
    "int_divide_by_zero": "an integer division by zero",
}
_USER_SGPRS = {
    "private_segment_buffer": "the scratch descriptor (4 SGPRs)",
    "dispatch_ptr": "the dispatch packet's address (2)",
    "queue_ptr": "the queue's address (2)",
    "kernarg_segment_ptr": "the arguments' address (2)",
    "dispatch_id": "the dispatch id (2)",
    "flat_scratch_init": "the flat scratch set-up (2)",
    "private_segment_size": "the scratch size (1)",
}
_AT_LAUNCH = "filled in at launch; 0 in a file"
_place = placer(
    {
        "priority": f"the wave's first priority, {_AT_LAUNCH}",
        "float_round_mode_32": Field("", "", "rounding of f32", ROUNDING),
        "float_round_mode_16_64": Field("", "", "rounding of f16 and f64", ROUNDING),
        "float_denorm_mode_32": Field("", "", "f32 denormals", DENORMALS),
        "float_denorm_mode_16_64": Field("", "", "f16 and f64 denormals", DENORMALS),
        "priv": f"start privileged, {_AT_LAUNCH}",
        "enable_dx10_clamp": "clamping turns NaN into 0",
        "enable_wg_rr_en": "the workgroup's waves take turns",
        "debug_mode": f"single-step, {_AT_LAUNCH}",
        "enable_ieee_mode": "signalling NaNs are quieted, as IEEE 754 asks",
        "disable_perf": "leave the waves out of performance counters",
        "bulky": f"one workgroup to a compute unit, {_AT_LAUNCH}",
        "cdbg_user": f"the debug branch condition, {_AT_LAUNCH}",
        "fp16_ovfl": "an f16 overflow gives the largest value, not infinity",
        "flat_scratch_is_nv": "scratch accesses count as non-volatile",
        "wgp_mode": "a workgroup may span both compute units of a WGP",
        "mem_ordered": "loads and samples complete in one order",
        "fwd_progress": "scheduling guarantees forward progress",
        "enable_private_segment": "the kernel uses scratch memory",
        "user_sgpr_count": Field("", "", "SGPRs that the launch fills", unit="SGPRs"),
        "enable_trap_handler": f"a trap handler is present, {_AT_LAUNCH}",
        "enable_dynamic_vgpr": "VGPRs are allocated as the wave asks",
        **{f"enable_sgpr_workgroup_id_{axis}": f"pass the workgroup's {axis} id" for axis in "xyz"},
        "enable_sgpr_workgroup_info": "pass the workgroup's info word",
        "enable_vgpr_workitem_id": Field("", "", "the work-item ids that are passed", names("X XY XYZ")),
        "enable_exception_address_watch": f"trap on a watchpoint, {_AT_LAUNCH}",
        "enable_exception_memory": f"trap on a memory violation, {_AT_LAUNCH}",
        "accum_offset": Field(
            "", "", "the first AGPR's place, in granules of 4, minus 1", unit="VGPRs", bias=1, scale=4
        ),
        "tg_split": "a workgroup's waves may run on different compute units",
        "shared_vgpr_count": Field("", "", "shared VGPRs of a 64-lane wave, in granules of 8", unit="VGPRs", scale=8),
        "inst_pref_size": Field("", "", "code prefetched at launch, in granules of 128 bytes", unit="bytes", scale=128),
        "trap_on_start": f"trap at the wave's start, {_AT_LAUNCH}",
        "trap_on_end": f"trap at the wave's end, {_AT_LAUNCH}",
        "glg_en": "group launch guarantee",
        "named_bar_cnt": Field("", "", "named barriers, in granules of 4", unit="barriers", scale=4),
        "tcp_split": Field(
            "",
            "",
            "how much of the L1 array is LDS",
            {0: "no preference", **{n: f"{64 * n - 64} kB LDS" for n in range(1, 8)}},
        ),
        "enable_didt_throttle": "throttle sudden changes in current",
        "image_op": "the kernel uses image instructions",
        "enable_wavefront_size32": "waves have 32 lanes",
        "uses_dynamic_stack": "the stack's size is not known at compile time",
    }
)


def _rsrc1(on: Generation, granule: int | None, positions: str) -> Row:
    def vgprs(raw: int) -> str:
        return (
            f"{(raw + 1) * granule} VGPRs" if granule else f"{(raw + 1) * 8} VGPRs in wave32, {(raw + 1) * 4} in wave64"
        )

    def sgprs(raw: int) -> str:
        return f"{(raw // 2 + 1) * 16} SGPRs" if on in GFX9 else "reserved"

    return Row(
        on,
        _SOURCE,
        Field("granulated_workitem_vgpr_count", "5:0", "VGPRs, in granules, minus 1", reading=vgprs),
        Field("granulated_wavefront_sgpr_count", "9:6", "SGPRs, in granules", reading=sgprs),
        *_place(
            "priority=11:10 float_round_mode_32=13:12 float_round_mode_16_64=15:14 float_denorm_mode_32=17:16 "
            f"float_denorm_mode_16_64=19:18 priv=20 debug_mode=22 bulky=24 cdbg_user=25 fp16_ovfl=26 {positions}"
        ),
    )


def _rsrc2(on: Generation, lds_granule: int, positions: str) -> Row:
    return Row(
        on,
        _SOURCE,
        *_place(
            f"enable_private_segment=0 {positions} enable_sgpr_workgroup_id_x=7 enable_sgpr_workgroup_id_y=8 "
            "enable_sgpr_workgroup_id_z=9 enable_sgpr_workgroup_info=10 enable_vgpr_workitem_id=12:11 "
            "enable_exception_address_watch=13 enable_exception_memory=14"
        ),
        Field("granulated_lds_size", "23:15", f"LDS, in granules, {_AT_LAUNCH}", unit="bytes", scale=lds_granule),
        *(
            Field(f"enable_exception_{n}", str(bit), f"trap on {what}")
            for bit, (n, what) in enumerate(_EXCEPTIONS.items(), 24)
        ),
    )


def _rows(table: Mapping[Generation, str], *shared: Field) -> list[Row]:
    return [Row(on, _SOURCE, *shared, *_place(positions)) for on, positions in table.items()]


def _elf_sentence(value: Value) -> str:
    return f"Built for {value.says('mach')}, with xnack {value.says('xnack')} and sramecc {value.says('sramecc')}."


_OLD_FLOAT = "enable_dx10_clamp=21 enable_ieee_mode=23"
_RDNA_MODES = "wgp_mode=29 mem_ordered=30 fwd_progress=31"
_GFX12_MODES = f"enable_wg_rr_en=21 disable_perf=23 {_RDNA_MODES}"
_TRAP_HANDLER = "user_sgpr_count=5:1 enable_trap_handler=6"
_GFX12_RSRC3 = "inst_pref_size=11:4 glg_en=13 image_op=31"
_FEATURE = names("unsupported any off on")

ENCODINGS = [
    Encoding(
        "compute_pgm_rsrc1",
        "Kernel descriptor: register counts and float modes",
        32,
        [
            _rsrc1(GCN5, 4, _OLD_FLOAT),
            _rsrc1(CDNA2 | GFX94, 8, _OLD_FLOAT),
            _rsrc1(GFX10 | RDNA3, None, f"{_OLD_FLOAT} {_RDNA_MODES}"),
            _rsrc1(RDNA4, None, _GFX12_MODES),
            _rsrc1(GFX125, 16, f"{_GFX12_MODES} flat_scratch_is_nv=27"),
        ],
        example=0x000F_0007,
    ),
    Encoding(
        "compute_pgm_rsrc2",
        "Kernel descriptor: what the launch passes, LDS and exceptions",
        32,
        [
            _rsrc2(GCN5 | CDNA2 | CDNA3 | GFX10 | RDNA3, 512, _TRAP_HANDLER),
            _rsrc2(CDNA4, 1280, _TRAP_HANDLER),
            _rsrc2(RDNA4, 512, "user_sgpr_count=5:1 enable_dynamic_vgpr=6"),
            _rsrc2(GFX125, 2048, "user_sgpr_count=6:1"),
        ],
        example=0x84,
    ),
    Encoding(
        "compute_pgm_rsrc3",
        "Kernel descriptor: AGPRs, prefetch and named barriers",
        32,
        _rows(
            {
                CDNA2 | GFX94: "accum_offset=5:0 tg_split=16",
                GFX10: "shared_vgpr_count=3:0",
                RDNA3: "shared_vgpr_count=3:0 inst_pref_size=9:4 trap_on_start=10 trap_on_end=11 image_op=31",
                RDNA4: _GFX12_RSRC3,
                GFX125: (
                    f"{_GFX12_RSRC3} named_bar_cnt=16:14 enable_dynamic_vgpr=17 tcp_split=20:18 enable_didt_throttle=21"
                ),
            }
        ),
        absent={GCN5: "the word is reserved there, and must be 0"},
    ),
    Encoding(
        "kernel_code_properties",
        "Kernel descriptor: the user SGPRs and the wave size",
        16,
        _rows(
            {GFX9: "uses_dynamic_stack=11", RDNA | GFX125: "enable_wavefront_size32=10 uses_dynamic_stack=11"},
            *(
                Field(f"enable_sgpr_{name}", str(bit), f"pass {what}")
                for bit, (name, what) in enumerate(_USER_SGPRS.items())
            ),
        ),
        example=8,
    ),
    Encoding(
        "kernarg_preload",
        "Kernel descriptor: arguments that arrive in SGPRs",
        16,
        [
            Row(
                CDNA2 | GFX94 | GFX125,
                _SOURCE,
                Field("length", "6:0", "how much of the arguments is preloaded", unit="dwords"),
                Field("offset", "15:7", "where that part starts", unit="dwords"),
            )
        ],
        example=4,
        absent={GCN5 | RDNA: "load the arguments with s_load"},
    ),
    Encoding(
        "elf_e_flags",
        "ELF e_flags of a code object, version 4 and later",
        32,
        [
            Row(
                EVERY,
                f"{LLVM}, ELF.h; {LLVM24}",
                Field("mach", "7:0", "the GPU", {row.mach: name for name, row in TARGETS.items()}),
                Field("xnack", "9:8", "replay after page faults", _FEATURE),
                Field("sramecc", "11:10", "error correction in SRAM", _FEATURE),
                Field("generic_version", "31:24", "version of a generic target; otherwise 0"),
            )
        ],
        example=0x54C,
        sentence=_elf_sentence,
    ),
]
