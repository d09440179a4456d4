"""The wave's hardware registers, as s_getreg or a debugger shows them."""

from collections.abc import Callable, Mapping

from flyviz.bits import Field, Value
from flyviz.encodings.control import DENORMALS, ROUNDING, msb_field
from flyviz.encodings.counters import COUNTERS
from flyviz.encodings.sources import CDNA5_ISA, LINUX, MESA
from flyviz.encodings.table import Encoding, Row, nothing_to_check, placer, set_fields
from flyviz.findings import listed
from flyviz.generations import (
    BEFORE_GFX12,
    CDNA2,
    CDNA3,
    CDNA4,
    GCN5,
    GFX9,
    GFX10,
    GFX12,
    GFX94,
    GFX125,
    RDNA1,
    RDNA2,
    RDNA3,
    RDNA4,
    Generation,
)


def _per_width(choices: Mapping[int, str]) -> Callable[[int], str]:
    return lambda raw: f"f32 {choices[raw & 3]}, f64/f16 {choices[raw >> 2]}"


_NAMED_ONLY = (
    "pops_packer0 pops_packer1 csp oreo_conflict wgp_takeover valu_cnt rcnt replay_w64h resource_override mem_order "
    "wave64hi subv_loop mwait excp_cycle excp_group_mask excp_wave64hi dp_rate first_memviol_source state_id "
    "compat_level ttrace_en_spi sleep_wakeup replay_mode"
)
_place = placer(
    {
        **dict.fromkeys(_NAMED_ONLY.split(), "unknown: the source only names it"),
        **{name: Field("", "", "operations in flight on this counter", unit="in flight") for name in COUNTERS},
        **{f"{name}_vgpr_msb": msb_field(name, "") for name in ("dst", "src0", "src1", "src2")},
        "fp_round": Field("", "", "rounding: two bits for f32, two for f64 and f16", reading=_per_width(ROUNDING)),
        "fp_denorm": Field("", "", "denormals: two bits for f32, two for f64 and f16", reading=_per_width(DENORMALS)),
        "dx10_clamp": "clamping turns NaN into 0",
        "ieee": "signalling NaNs are quieted, as IEEE 754 asks",
        "lod_clamped": "a texture's level of detail was clamped",
        "debug_en": "trap after each instruction",
        "trap_after_inst_en": "trap after each instruction",
        "trap_after_inst": "the trap after an instruction",
        "excp_en": "which exceptions trap, one bit each",
        "wave_start": "the trap at the wave's start",
        "wave_end": "the trap at the wave's end",
        "fp16_ovfl": "an f16 overflow gives the largest value, not infinity",
        "disable_perf": "leave this wave out of performance counters",
        "perf_en": "performance counters include this wave",
        "gpr_idx_en": "VGPR indexing is on",
        "vskip": "skip vector instructions",
        "scalar_prefetch_en": "scalar prefetch instructions act",
        "flat_scratch_is_nv": "scratch accesses count as non-volatile",
        "scc": "the scalar condition code",
        "spi_prio": "priority given at launch",
        "sys_prio": "priority given at launch",
        "user_prio": "priority set by s_setprio",
        "priv": "running in the trap handler",
        "trap_en": "a trap handler is present",
        "trap": "about to enter the trap handler",
        "ttrace_en": "thread trace is on for this wave",
        "ttrace_cu_en": "thread trace is on for this compute unit",
        "ttrace_simd_en": "thread trace is on for this SIMD",
        "export_rdy": "export space is allocated",
        "execz": "EXEC is zero",
        "vccz": "VCC is zero",
        "in_tg": "the workgroup has more than one wave",
        "in_wg": "the workgroup has more than one wave",
        "in_barrier": "waiting at a barrier",
        "halt": "halted",
        "fatal_halt": "halted by a fatal error",
        "valid": "the wave is live",
        "idle": "nothing is in flight",
        "ecc_err": "an ECC error occurred",
        "poison_err": "poisoned data was read",
        "skip_export": "exports are skipped",
        "must_export": "must export before it ends",
        "must_gs_alloc": "must send GS_ALLOC_REQ before it ends",
        "cond_dbg_user": "the user's debug branch condition",
        "cond_dbg_sys": "the system's debug branch condition",
        "allow_replay": "memory instructions may be replayed after a page fault",
        "first_replay": "the first replay after a page fault",
        "scratch_en": "the wave has scratch memory",
        "no_vgprs": "the VGPRs were released",
        "lds_param_ready": "pixel attributes are in LDS",
        "wave64": "the wave has 64 lanes",
        "dvgpr_en": "VGPRs are allocated dynamically",
        "wg_rr_en": "the workgroup's waves take turns",
        **{
            f"{kind}barrier_complete": "this barrier has completed"
            for kind in ("", "named_", "trap_", "cluster_", "cluster_trap_")
        },
        "named_barrier_id": "the named barrier that the wave joined",
        "inst_prefetch": "how far instructions are prefetched",
        "fwd_progress": "scheduling guarantees forward progress",
        "cluster_id": "the workgroup's cluster",
        "wg_in_cluster": "the workgroup's place in its cluster",
        "excp": "which exceptions occurred, one bit each",
        "excp_hi": "further address-watch exceptions",
        "addr_watch": "an address watchpoint",
        "memviol": "a memory violation",
        "save_context": "a context save is asked for",
        "illegal_inst": "an illegal instruction",
        "host_trap": "a trap from the host",
        "perf_snapshot": "a trap for PC sampling",
        "xnack_error": "an address could not be translated",
        "utc_error": "an address could not be translated",
        "buffer_oob": "a buffer access was out of bounds",
        "alu_invalid": "an invalid float operation",
        "alu_input_denorm": "a denormal input",
        "alu_float_div0": "a float division by zero",
        "alu_overflow": "a float overflow",
        "alu_underflow": "a float underflow",
        "alu_inexact": "an inexact result",
        "alu_int_div0": "an integer division by zero",
        "wave_id": "the wave's slot in its SIMD",
        "simd_id": "the SIMD",
        "cu_id": "the compute unit",
        "wgp_id": "the workgroup processor",
        "sh_id": "the shader array",
        "sa_id": "the shader array",
        "se_id": "the shader engine",
        "tg_id": "the workgroup's slot",
        "wg_id": "the workgroup's slot",
        "vm_id": "the virtual address space",
        "queue_id": "the queue that launched the wave",
        "pipe_id": "that queue's pipe",
        "me_id": "that pipe's micro-engine",
        **{
            f"{kind}_base": f"where the {kind.upper()} allocation starts, in granules"
            for kind in ("vgpr", "sgpr", "lds")
        },
        **{f"{kind}_size": f"size of the {kind.upper()} allocation, in granules" for kind in ("vgpr", "sgpr", "lds")},
        "accv_offset": "where the AGPRs start, in granules",
        "vgpr_shared_size": "shared VGPRs, in granules",
        "dep_mode": "which ALU dependencies software, not hardware, must wait for",
        "disable_valu_arb_stall": "issue matrix instructions back to back",
    }
)


def _register(
    name: str,
    title: str,
    rows: Mapping[Generation, str],
    example: int = 0,
    absent: Mapping[Generation, str] | None = None,
    sentence: Callable[[Value], str] = set_fields,
) -> Encoding:
    built = [Row(on, _source(name, on), *_place(bits), notes=_NOTES.get((name, on), ())) for on, bits in rows.items()]
    return Encoding(
        name, f"{name.upper()} register: {title}", 32, built, example, sentence, nothing_to_check, absent or {}
    )


def _in_flight(value: Value) -> str:
    live = [f"{count} on {name}" for name, count in value.fields.items() if count and name in COUNTERS]
    return f"In flight now: {listed(live) or 'nothing'}."


def _source(name: str, on: Generation) -> str:
    usual = MESA if on & (BEFORE_GFX12 | RDNA4) else f"{LINUX}; {CDNA5_ISA}, section 3.4"
    return _SOURCES.get((name, on), usual)


_LINUX_GFX90A = "Linux, gc_9_4_2_sh_mask.h"
_OLD_ALLOCATION = "Sources disagree on gfx10: its manuals keep gfx9's narrower fields. This follows Mesa."
_NOTES = {
    ("ib_sts2", GFX125): ["Sources disagree: tensorcnt has 2 bits here, and 6 in Linux's performance snapshot."],
    ("sched_mode", GFX125): [
        "Sources disagree: the manual and Linux put disable_valu_arb_stall at bit 2, and FlyDSL sets bit 4."
    ],
    ("hw_id", GFX9): ["Chips before gfx908 have at most four engines, and do not use bit 15."],
    ("gpr_alloc", CDNA2 | GFX94): ["Sources disagree on gfx90a: its manual keeps gfx900's layout. This follows Linux."],
    ("gpr_alloc", GFX10): [_OLD_ALLOCATION],
    ("lds_alloc", GFX10 | RDNA3): [_OLD_ALLOCATION],
}
_SOURCES = {
    ("hw_id", GFX9): f"{MESA}; {_LINUX_GFX90A}",
    ("gpr_alloc", CDNA2 | GFX94): f"{MESA}; {_LINUX_GFX90A}",
    ("lds_alloc", CDNA4): "CDNA4 ISA manual",
}
_FLOAT = "fp_round=3:0 fp_denorm=7:4 fp16_ovfl=23"
_OLD_MODE = f"{_FLOAT} dx10_clamp=8 ieee=9 lod_clamped=10 excp_en=20:12"
_STATUS = "priv=5 trap_en=6 execz=9 vccz=10 trap=14 valid=16 fatal_halt=23"
_OLD_STATUS = (
    f"{_STATUS} scc=0 spi_prio=2:1 user_prio=4:3 ttrace_en=7 export_rdy=8 in_tg=11 in_barrier=12 halt=13 "
    "ecc_err=17 skip_export=18 perf_en=19 must_export=27"
)
_GFX9_STATUS = f"{_OLD_STATUS} ttrace_cu_en=15 cond_dbg_user=20 cond_dbg_sys=21 allow_replay=22"
_NEW_STATUS = f"{_STATUS} in_wg=11 trap_barrier_complete=15 no_vgprs=24 idle=28 wave64=29 dvgpr_en=30 wgp_takeover=31"
_GRAPHICS = "oreo_conflict=22 lds_param_ready=25 must_gs_alloc=26"
_PRIVILEGED = (
    "wg_rr_en=0 sleep_wakeup=1 barrier_complete=2 named_barrier_complete=3 named_barrier_id=8:4 scc=9 sys_prio=11:10 "
    "user_prio=13:12 halt=14 poison_err=15 cond_dbg_sys=17 scratch_en=18 perf_en=19 ttrace_en=20"
)
_OLD_COUNTS = "vmcnt=3:0+23:22 expcnt=6:4 valu_cnt=14:12"
_GFX10_COUNTS = f"{_OLD_COUNTS} lgkmcnt=11:8+7+24 vscnt=31:26"
_NEW_COUNTS = "expcnt=2:0 dscnt=8:3 loadcnt=14:9 samplecnt=20:15 bvhcnt=23:21 storecnt=29:24"
_OLD_STS2 = "inst_prefetch=1:0 mem_order=9:8 fwd_progress=10 wave64=11"
_NEW_STS2 = "kmcnt=4:0 inst_prefetch=29:28 fwd_progress=30 ttrace_en_spi=31"
_TRAPS = "excp=8:0 save_context=10 illegal_inst=11 excp_hi=14:12"
_GFX9_TRAPS = f"{_TRAPS} excp_cycle=21:16 xnack_error=28 dp_rate=31:29"
_GFX10_TRAPS = f"{_TRAPS} buffer_oob=15 excp_cycle=19:16 excp_group_mask=23:20 excp_wave64hi=24 dp_rate=31:29"
_ALU = "alu_invalid=0 alu_input_denorm=1 alu_float_div0=2 alu_overflow=3 alu_underflow=4 alu_inexact=5 alu_int_div0=6"
_PRIVILEGED_FLAGS = (
    "addr_watch=3:0 memviol=4 save_context=5 illegal_inst=6 host_trap=7 wave_start=8 wave_end=9 perf_snapshot=10 "
    "trap_after_inst=11 xnack_error=12 first_memviol_source=31:30"
)
_HW_ID = (
    "wave_id=3:0 simd_id=5:4 pipe_id=7:6 cu_id=11:8 sh_id=12 tg_id=19:16 vm_id=23:20 queue_id=26:24 "
    "state_id=29:27 me_id=31:30"
)
_HW_ID1 = "wave_id=4:0 simd_id=9:8 wgp_id=13:10 sa_id=16"
_HW_ID2 = "queue_id=3:0 pipe_id=5:4 me_id=9:8 state_id=14:12 wg_id=20:16 vm_id=27:24"
_SHARED_LDS = "lds_size=20:12 vgpr_shared_size=27:24"
_IN_TRAPSTS = {BEFORE_GFX12: "read TRAPSTS"}

ENCODINGS = [
    _register(
        "mode",
        "float modes and trap enables",
        {
            GFX9: (
                f"{_OLD_MODE} debug_en=11 pops_packer0=24 pops_packer1=25 disable_perf=26 gpr_idx_en=27 "
                "vskip=28 csp=31:29"
            ),
            RDNA1: f"{_OLD_MODE} disable_perf=27 vskip=28 csp=31:29",
            RDNA2: f"{_OLD_MODE} disable_perf=27",
            RDNA3: f"{_OLD_MODE} trap_after_inst_en=11 wave_end=21 disable_perf=27",
            RDNA4: f"{_FLOAT} scalar_prefetch_en=24 disable_perf=27",
            GFX125: f"{_FLOAT} dst_vgpr_msb=13:12 src0_vgpr_msb=15:14 src1_vgpr_msb=17:16 src2_vgpr_msb=19:18 "
            "scalar_prefetch_en=24 replay_mode=25 flat_scratch_is_nv=26 disable_perf=27",
        },
        example=0xF0,
    ),
    _register(
        "status",
        "the wave's state",
        {
            GCN5 | CDNA2: _GFX9_STATUS,
            GFX94: f"{_GFX9_STATUS} scratch_en=28 idle=31",
            GFX10: f"{_OLD_STATUS} ttrace_simd_en=15",
            RDNA3: f"{_OLD_STATUS} {_GRAPHICS} ttrace_simd_en=15 no_vgprs=24 idle=28 scratch_en=29",
            RDNA4: f"{_NEW_STATUS} {_GRAPHICS} export_rdy=8 skip_export=18 must_export=27",
            GFX125: f"{_NEW_STATUS} cluster_trap_barrier_complete=17",
        },
        example=0x10440,
    ),
    _register(
        "state_priv",
        "SCC, priority and barrier state",
        {
            RDNA4: f"{_PRIVILEGED} cond_dbg_user=16",
            GFX125: f"{_PRIVILEGED} cluster_barrier_complete=16 cond_dbg_user=21",
        },
        example=0x1200,
        absent={BEFORE_GFX12: "SCC and the priorities are in STATUS"},
    ),
    _register(
        "ib_sts",
        "the live wait counters",
        {
            GFX9: f"{_OLD_COUNTS} lgkmcnt=11:8 first_replay=15 rcnt=20:16",
            RDNA1: f"{_GFX10_COUNTS} first_replay=15 rcnt=21:16 replay_w64h=25",
            RDNA2: _GFX10_COUNTS,
            RDNA3: "expcnt=2:0 lgkmcnt=9:4 vmcnt=15:10 vscnt=31:26",
            RDNA4: _NEW_COUNTS,
            GFX125: _NEW_COUNTS,
        },
        example=0xC00,
        sentence=_in_flight,
    ),
    _register(
        "ib_sts2",
        "more live counters and issue state",
        {
            RDNA1: f"{_OLD_STS2} resource_override=7 wave64hi=12 subv_loop=13",
            RDNA2: f"{_OLD_STS2} resource_override=7",
            RDNA3: _OLD_STS2,
            RDNA4: _NEW_STS2,
            GFX125: f"{_NEW_STS2} cluster_id=9:6 asynccnt=17:12 tensorcnt=19:18 wg_in_cluster=24:21 mwait=25",
        },
        example=2,
        absent={GFX9: "all its counters are in IB_STS"},
    ),
    _register(
        "trapsts",
        "exceptions that occurred",
        {
            GCN5 | CDNA2: _GFX9_TRAPS,
            GFX94: f"{_GFX9_TRAPS} host_trap=22 wave_end=24 trap_after_inst=25 perf_snapshot=26",
            RDNA1: f"{_GFX10_TRAPS} xnack_error=28",
            RDNA2: f"{_GFX10_TRAPS} utc_error=28",
            RDNA3: f"{_TRAPS} buffer_oob=15 host_trap=16 wave_start=17 wave_end=18 perf_snapshot=19 "
            "trap_after_inst=20 utc_error=28",
        },
        absent={GFX12: "read EXCP_FLAG_PRIV and EXCP_FLAG_USER"},
    ),
    _register("excp_flag_priv", "system exceptions that occurred", {GFX12: _PRIVILEGED_FLAGS}, absent=_IN_TRAPSTS),
    _register(
        "excp_flag_user",
        "ALU exceptions that occurred",
        {GFX12: f"{_ALU} buffer_oob=30 lod_clamped=31"},
        absent=_IN_TRAPSTS,
    ),
    _register(
        "trap_ctrl",
        "which events trap",
        {GFX12: f"{_ALU} addr_watch=7 wave_end=8 trap_after_inst=9"},
        absent={BEFORE_GFX12: "the enables are in MODE"},
    ),
    _register(
        "hw_id",
        "where the wave runs",
        {GFX9: f"{_HW_ID} se_id=15:13"},
        absent={GFX10 | RDNA3 | GFX12: "read HW_ID1 and HW_ID2"},
    ),
    _register(
        "hw_id1",
        "where the wave runs",
        {
            GFX10: f"{_HW_ID1} se_id=19:18",
            RDNA3 | RDNA4: f"{_HW_ID1} se_id=20:18 dp_rate=31:29",
            GFX125: f"{_HW_ID1} dp_rate=31:29",
        },
        absent={GFX9: "read HW_ID"},
    ),
    _register(
        "hw_id2",
        "who launched the wave",
        {RDNA1: f"{_HW_ID2} compat_level=30:29", RDNA2 | RDNA3 | GFX12: _HW_ID2},
        absent={GFX9: "read HW_ID"},
    ),
    _register(
        "gpr_alloc",
        "the wave's registers",
        {
            GCN5: "vgpr_base=5:0 vgpr_size=13:8 sgpr_base=21:16 sgpr_size=27:24",
            CDNA2 | GFX94: "vgpr_base=5:0 vgpr_size=11:6 accv_offset=17:12 sgpr_base=23:18 sgpr_size=27:24",
            GFX10: "vgpr_base=7:0 vgpr_size=15:8 sgpr_base=23:16 sgpr_size=27:24",
            RDNA3 | RDNA4: "vgpr_base=8:0 vgpr_size=19:12",
            GFX125: "vgpr_base=7:0 vgpr_size=19:12",
        },
    ),
    _register(
        "lds_alloc",
        "the wave's LDS",
        {
            GCN5 | CDNA2 | CDNA3: "lds_base=7:0 lds_size=20:12",
            CDNA4: "lds_base=8:0 lds_size=21:12",
            GFX10 | RDNA3: f"lds_base=8:0 {_SHARED_LDS}",
            RDNA4: f"lds_base=7:0 {_SHARED_LDS}",
            GFX125: f"lds_base=8:0 {_SHARED_LDS}",
        },
    ),
    _register(
        "sched_mode",
        "expert scheduling",
        {GFX10 | RDNA3 | RDNA4: "dep_mode=1:0", GFX125: "dep_mode=1:0 disable_valu_arb_stall=2"},
        absent={GFX9: "it has no scheduling modes"},
    ),
]
