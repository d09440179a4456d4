"""Operands that order, delay or group instructions, in the hardware or only in the compiler."""

from collections.abc import Iterable
from dataclasses import replace

from flyviz.bits import Field, Value
from flyviz.encodings.counters import count_field, named_counts, until
from flyviz.encodings.sources import CDNA5_ISA, LLVM, LLVM24, RDNA4_ISA, XML
from flyviz.encodings.table import Encoding, Row, names, nothing_to_check, stray_bits
from flyviz.findings import Finding, counted, listed
from flyviz.generations import (
    BEFORE_GFX12,
    DOCUMENTED,
    EVERY,
    GFX9,
    GFX10,
    GFX12,
    GFX13,
    GFX125,
    RDNA1,
    RDNA2,
    RDNA3,
    RDNA4,
)
from flyviz.targets import Target

_DEPENDENCIES = (
    count_field("sa_sdst", "0", "scalar ALU writes of SGPRs"),
    count_field("va_vcc", "1", "vector ALU writes of VCC"),
    count_field("vm_vsrc", "4:2", "source reads by the memory unit"),
    count_field("va_ssrc", "8", "vector ALU reads of SGPRs"),
    count_field("va_sdst", "11:9", "vector ALU writes of SGPRs"),
    count_field("va_vdst", "15:12", "vector ALU writes of VGPRs"),
)
_OLD_COMPILERS = "Older compilers also set the unused bits 6:5, so 0xfffd and 0xff9d are the same wait."


def _depctr_sentence(value: Value) -> str:
    limits = [(count, value.layout[name].meaning) for name, count in named_counts(value).items()]
    return until(limits) if limits else "Waits for nothing."


_DELAY_IDS = names(
    "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 "
    "FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3"
)
_DELAY_WORDS = {
    "VALU_DEP": "the vector ALU instruction {} back",
    "TRANS32_DEP": "the transcendental instruction {} back",
    "FMA_ACCUM_CYCLE": "{} cycle of FMA accumulation",
    "SALU_CYCLE": "a scalar ALU instruction's {}-cycle penalty",
}


def _delay_sentence(value: Value) -> str:
    def cause(field: str) -> str:
        kind, _, number = value.says(field).rpartition("_")
        return _DELAY_WORDS.get(kind, "an unknown cause").format(number)

    skip = value["instskip"]
    second = f"the instruction {skip} after it" if skip else "it also"
    parts = [
        f"{who} for {cause(f)}" for who, f in (("the next instruction", "instid0"), (second, "instid1")) if value[f]
    ]
    return f"Delays {', and '.join(parts)}." if parts else "Delays nothing."


def _clause_sentence(value: Value) -> str:
    sentence = f"Issues the next {value.says('length')} without another wave's in between"
    if value["break_span"]:
        return f"{sentence}, but for a break after every {counted(value['break_span'], 'instructions')}."
    return f"{sentence}."


def _check_clause(value: Value, gpu: Target) -> Iterable[Finding]:
    if not 1 <= value["length"] <= 62 or value.bits & 0xC0:
        message = f"A clause holds 2 to 63 instructions, written 1 to 62; the assembler takes {value.bits} regardless."
        yield Finding("warning", "out-of-range", message)


def _sleep_sentence(value: Value) -> str:
    if value.fields.get("sleep_forever"):
        return "Sleeps until something wakes the wave."
    return f"Sleeps for about {64 * value['duration']:,} cycles."


def _monitor_sentence(value: Value) -> str:
    if "operand" in value.layout:
        return "Sleeps on a monitored load. What its operand means is unknown: no source gives it."
    return f"{_sleep_sentence(value)} A change to the memory that it monitors wakes it."


def _check_nop(value: Value, gpu: Target) -> Iterable[Finding]:
    if gpu.generation in RDNA4 and 15 < value.bits < 128:
        message = f"Unknown: this is {value['count'] + 1} wait states by the manual, and {value.bits + 1} by LLVM."
        yield Finding("warning", "disputed", message)
    else:
        yield from stray_bits(value, gpu)


_CLASSES = {
    "non_mem_non_sideeffect": "ALU instructions of any kind",
    "valu": "vector ALU instructions",
    "salu": "scalar ALU instructions",
    "mfma_wmma": "matrix instructions",
    "all_vmem": "vector memory instructions",
    "vmem_read": "vector memory reads",
    "vmem_write": "vector memory writes",
    "all_ds": "LDS instructions",
    "ds_read": "LDS reads",
    "ds_write": "LDS writes",
    "transcendental": "transcendental instructions",
    "ldsdma": "copies to LDS",
}


def _mask(name: str, title: str, sentence: str, if_empty: str) -> Encoding:
    fields = [Field(keyword, str(bit), meaning) for bit, (keyword, meaning) in enumerate(_CLASSES.items())]

    def say(value: Value) -> str:
        chosen = [_CLASSES[keyword] for keyword, raw in value.fields.items() if raw]
        return sentence.format(listed(chosen)) if chosen else if_empty

    notes = ["For the compiler only: no instruction is emitted. ldsdma is in LLVM 24, and not in 22."]
    return Encoding(name, title, 32, [Row(EVERY, f"{LLVM}; {LLVM24}", *fields, notes=notes)], 0x108, say)


_LENGTH = Field("length", "5:0", "instructions in the clause, minus 1", unit="instructions", bias=1)
_BREAK_SPAN = Field("break_span", "11:8", "instructions between breaks; 0 for none")
_FOREVER = Field("sleep_forever", "15", "sleep until woken")
_DURATION = Field("duration", "6:0", "time to sleep, in units of about 64 cycles", unit="cycles", scale=64)
_NOPS = Field("count", "3:0", "wait states, minus 1", unit="wait states", bias=1)
_STRATEGIES = {
    0: "LDS and MFMA, for a small GEMM",
    1: "LDS and MFMA, for a single-wave small GEMM",
    2: "transcendentals, MFMA and what feeds them, for attention",
    3: "transcendentals and MFMA alone, for attention",
}

ENCODINGS = [
    Encoding(
        "depctr",
        "Wait for ALU dependencies (s_wait_alu, s_waitcnt_depctr)",
        16,
        [
            Row(RDNA1, LLVM, *_DEPENDENCIES, notes=[_OLD_COMPILERS]),
            Row(
                RDNA2 | RDNA3 | GFX12 | GFX13,
                f"{LLVM}; {XML}",
                *_DEPENDENCIES,
                count_field("hold_cnt", "7", "holds on issue"),
                notes=[_OLD_COMPILERS],
            ),
        ],
        example={"va_vdst": 0},
        sentence=_depctr_sentence,
        check=nothing_to_check,
        absent={GFX9: "its ALU hazards are covered by s_nop wait states"},
    ),
    Encoding(
        "s_delay_alu",
        "Hint that a coming ALU instruction depends on a recent one",
        16,
        [
            Row(
                RDNA3 | GFX12 | GFX13,
                f"{RDNA4_ISA}; {LLVM}",
                Field("instid0", "3:0", "what the next instruction depends on", _DELAY_IDS),
                Field(
                    "instskip",
                    "6:4",
                    "where the second dependent instruction is",
                    names("SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4"),
                ),
                Field("instid1", "10:7", "what that second instruction depends on", _DELAY_IDS),
            )
        ],
        example=0x91,
        sentence=_delay_sentence,
        absent={GFX9 | GFX10: "the hint came with gfx11, so drop it"},
    ),
    Encoding(
        "s_clause",
        "Keep the next instructions together",
        16,
        [Row(GFX10 | RDNA3 | GFX12, "The ISA manuals, RDNA1 to RDNA4 and CDNA5", _LENGTH, _BREAK_SPAN)],
        example=3,
        sentence=_clause_sentence,
        check=_check_clause,
        absent={GFX9: "adjacent memory instructions form a clause by themselves, so drop it"},
    ),
    Encoding(
        "s_sleep",
        "Put the wave to sleep",
        16,
        [
            Row(BEFORE_GFX12, RDNA4_ISA, _DURATION),
            Row(GFX12, RDNA4_ISA, _DURATION, _FOREVER),
        ],
        example=2,
        sentence=_sleep_sentence,
    ),
    Encoding(
        "s_nop",
        "Insert wait states",
        16,
        [
            Row(BEFORE_GFX12, f"{XML}; {LLVM}", _NOPS),
            Row(
                RDNA4,
                RDNA4_ISA,
                _NOPS,
                notes=["Sources disagree: the RDNA4 manual gives 4 bits, and LLVM 22 gives 7."],
            ),
            Row(GFX125, f"{CDNA5_ISA}; {LLVM}", replace(_NOPS, bits="6:0")),
        ],
        example=3,
        sentence=lambda value: f"Does nothing for {value.says('count')}.",
        check=_check_nop,
    ),
    Encoding(
        "s_setprio",
        "Set the wave's priority",
        16,
        [Row(DOCUMENTED, f"{XML} (UserPrio[1:0])", Field("priority", "1:0", "0 is lowest and 3 highest"))],
        example=1,
        sentence=lambda value: f"Sets the wave's priority to {value['priority']}, of 0 to 3.",
    ),
    Encoding(
        "s_setprio_inc_wg",
        "Raise the priority of the workgroup's waves",
        16,
        [Row(GFX125, CDNA5_ISA, Field("increment", "1:0", "added to each wave's priority, modulo 4"))],
        example=1,
        sentence=lambda value: f"Adds {value['increment']} to the priority of each wave in the workgroup, modulo 4.",
        absent={BEFORE_GFX12 | RDNA4: "use s_setprio"},
    ),
    Encoding(
        "s_monitor_sleep",
        "Sleep on a monitored load",
        16,
        [
            Row(GFX125, CDNA5_ISA, _DURATION, _FOREVER),
            Row(GFX13, LLVM24, Field("operand", "15:0", "unknown: no source gives its fields")),
        ],
        example=1,
        sentence=_monitor_sentence,
        absent={BEFORE_GFX12 | RDNA4: "use s_sleep"},
    ),
    _mask(
        "sched_barrier",
        "What the compiler may move across a scheduling barrier",
        "The compiler may move {} across this point. Only mask 0 is sure to hold back scalar loads and copies to LDS.",
        "The compiler may move nothing across this point.",
    ),
    _mask(
        "sched_group_barrier",
        "What the compiler puts in a scheduling group",
        "The group takes {}.",
        "The group takes no instructions.",
    ),
    Encoding(
        "iglp_opt",
        "A ready-made instruction interleaving",
        32,
        [
            Row(
                EVERY,
                f"{LLVM}, AMDGPUUsage",
                Field("strategy", "1:0", "what the compiler interleaves", _STRATEGIES),
                notes=["For the compiler only. It cannot share a region with scheduling barriers."],
            )
        ],
        sentence=lambda value: f"The compiler interleaves {value.says('strategy')}.",
    ),
]
