"""hwreg(): which bits of which hardware register s_getreg and s_setreg reach."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.sources import LLVM
from flyviz.encodings.table import Encoding, Row
from flyviz.findings import Finding
from flyviz.generations import (
    BEFORE_GFX12,
    CDNA2,
    DOCUMENTED,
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
)
from flyviz.targets import Target

# Each line: where these registers exist, then id=NAME. Ids are reused between generations.
_REGISTERS = (
    (DOCUMENTED, "1=MODE 2=STATUS 5=GPR_ALLOC 6=LDS_ALLOC 7=IB_STS"),
    (BEFORE_GFX12, "3=TRAPSTS 15=SH_MEM_BASES"),
    (GFX9, "4=HW_ID"),
    (GFX9 | GFX10, "16=TBA_LO 17=TBA_HI 18=TMA_LO 19=TMA_HI"),
    (GFX94, "20=XCC_ID 21=SQ_PERF_SNAPSHOT_DATA 22=SQ_PERF_SNAPSHOT_DATA1"),
    (GFX94, "23=SQ_PERF_SNAPSHOT_PC_LO 24=SQ_PERF_SNAPSHOT_PC_HI"),
    (GFX10 | RDNA3, "20=FLAT_SCR_LO 21=FLAT_SCR_HI"),
    (GFX10 | RDNA3 | GFX12, "23=HW_ID1 24=HW_ID2"),
    (GFX10, "25=POPS_PACKER"),
    (RDNA1, "22=XNACK_MASK"),
    (RDNA2 | RDNA3, "29=SHADER_CYCLES"),
    (RDNA3, "18=PERF_SNAPSHOT_PC_LO 19=PERF_SNAPSHOT_PC_HI 27=PERF_SNAPSHOT_DATA"),
    (GFX12, "4=STATE_PRIV 10=PERF_SNAPSHOT_DATA 11=PERF_SNAPSHOT_PC_LO 12=PERF_SNAPSHOT_PC_HI"),
    (GFX12, "15=PERF_SNAPSHOT_DATA1 16=PERF_SNAPSHOT_DATA2 17=EXCP_FLAG_PRIV 18=EXCP_FLAG_USER 19=TRAP_CTRL"),
    (GFX12, "20=SCRATCH_BASE_LO 21=SCRATCH_BASE_HI 26=SCHED_MODE 29=SHADER_CYCLES_LO 30=SHADER_CYCLES_HI"),
    (GFX12, "31=DVGPR_ALLOC_LO 32=DVGPR_ALLOC_HI"),
    (GFX125, "28=IB_STS2 33=XNACK_STATE_PRIV 34=XNACK_MASK"),
)


def _sentence(value: Value) -> str:
    name = value.says("id") if value.says("id") != "unknown" else f"register {value['id']}, which is unknown here"
    return f"Bits {value['offset'] + value['size']}:{value['offset']} of {name}."


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    if value.says("id") == "unknown":
        yield Finding("warning", "reserved-value", f"LLVM knows no hardware register {value['id']} on {gpu}.")


ENCODINGS = [
    Encoding(
        "hwreg",
        "A bit range of a hardware register, for s_getreg and s_setreg",
        16,
        [
            Row(
                on,
                LLVM,
                Field(
                    "id",
                    "5:0",
                    "the register",
                    {
                        int(item.split("=")[0]): f"HW_REG_{item.split('=')[1]}"
                        for where, items in _REGISTERS
                        if on in where
                        for item in items.split()
                    },
                ),
                Field("offset", "10:6", "the first bit"),
                Field("size", "15:11", "bits in the range, minus 1", unit="bits", bias=1, default=31),
            )
            for on in (GCN5 | CDNA2, GFX94, RDNA1, RDNA2, RDNA3, RDNA4, GFX125)
        ],
        example=0x1901,
        sentence=_sentence,
        check=_check,
    )
]
