"""The hazards that only a wait mends: on a field of s_wait_alu, on xcnt, or on a write-back."""

from typing import Any

from flyviz.analysis.hazards import operands as of
from flyviz.analysis.hazards.rule import Access, Counter, Queue, Registers, Rule, Span
from flyviz.analysis.hazards.sources import MEMORY_MODEL, SGPR_HAZARDS, WAITCNTS, recognizer
from flyviz.generations import CDNA2, GFX12, GFX94, GFX125, RDNA1, RDNA3, RDNA4, Generation

USES_RESULT = "{registers} is used while {first} may not have written it yet"
OVERWRITES_SOURCE = "{registers} is overwritten while {first} may not have read it yet"
AFTER_A_VALU_READ = USES_RESULT + ", and a VALU instruction has read it before"
IN_EXPERT_MODE = "In expert scheduling mode the hardware does not check this."
FAR = (
    "In expert scheduling mode LLVM waits here however far back that is. More of its kind have followed it than "
    "the counter can hold, and AMD's own assembly kernels do not wait then."
)

EXPERT_ON, EXPERT_OFF = Access("expert-on"), (Access("expert-off"),)
MEMORY = "vmem lds export"
ALU = "valu salu"
TRANSLATED = "vmem!cache!tensor"
# LLVM drops a wait on vm_vsrc beside a wait on any of these, whichever counts the operation.
COMPLETIONS = ("loadcnt", "storecnt", "samplecnt", "bvhcnt", "dscnt")


def _rule(name: str, on: Generation, first: str, second: Access, says: str, source: str, **rest: Any) -> Rule:
    return Rule(name, on, Access(first), second, 0, says, source, **rest)


def _has_replay(span: Span) -> bool:
    """Whether the code turns on XNACK's replay of several accesses, or waits on xcnt as if it were on."""
    return any("replay-on" in kind.names or "xcnt-wait" in kind.names for kind in span.present)


def _is_far(span: Span) -> bool:
    return span.missing <= 0


def _writes_only_exec(span: Span) -> bool:
    return not span.first.uses & span.second.clobbers & ~of.EXEC


def _valu_queues(registers: Registers) -> tuple[Queue, ...]:
    """Each pipe finishes in its own order, and a WMMA after all that came before it (llvm/llvm-project 218326).

    LLVM 22 takes a copy for a VALU instruction, and counts it.
    """
    return (
        Queue(Access("valu!trans!xdl!dot", registers), aged_by="xdl copy"),
        Queue(Access("trans", registers), aged_by="xdl"),
        Queue(Access("xdl dot", registers)),
    )


# fmt: off
VA_VDST = Counter(
    "va_vdst", 14, _valu_queues(of.vector_defs),
    rules=(
        _rule("valu-then-copy", GFX12, "valu", Access("copy", of.vector_operands), USES_RESULT,
              "llvm/llvm-project 203292", dispute=FAR, disputed_when=_is_far,
              remark=IN_EXPERT_MODE + " LLVM 22 leaves this wait out before an async copy, and newer LLVM does not."),
        _rule("valu-then-memory", GFX12, "valu", Access(MEMORY, of.vector_operands), USES_RESULT, WAITCNTS,
              remark=IN_EXPERT_MODE, dispute=FAR, disputed_when=_is_far),
    ),
    counted_twice="scaled", handed_on=True, armed_by=EXPERT_ON, disarmed_by=EXPERT_OFF,
)

VA_VDST_SOURCES = Counter(
    "va_vdst", 14, _valu_queues(of.vector_uses),
    rules=(
        _rule("valu-read-then-load", GFX12, "valu", Access(MEMORY, of.vector_defs), OVERWRITES_SOURCE,
              "llvm/llvm-project 201619",
              dispute="In expert mode newer LLVM waits here, as the load may finish first; LLVM 22 does not."),
    ),
    counted_twice="scaled", handed_on=True, armed_by=EXPERT_ON, disarmed_by=EXPERT_OFF,
)

VM_VSRC = Counter(
    "vm_vsrc", 6,
    queues=(
        Queue(Access("flat!copy", of.vector_uses), "flat", COMPLETIONS),
        Queue(Access("flat+copy", of.vector_uses), "flat", (*COMPLETIONS, "asynccnt")),
        Queue(Access("vmem!flat", of.vector_uses), also_retired_by=COMPLETIONS),
        Queue(Access("lds", of.vector_uses), also_retired_by=(*COMPLETIONS, "asynccnt")),
    ),
    rules=(
        _rule("copy-then-write", GFX12, "copy", Access(f"valu {MEMORY}", of.vector_defs), OVERWRITES_SOURCE,
              "llvm/llvm-project 203292",
              dispute="In expert scheduling mode newer LLVM waits here, as for any access; LLVM 22 does not."),
        _rule("memory-then-write", GFX12, MEMORY, Access(f"valu {MEMORY}", of.vector_defs), OVERWRITES_SOURCE, WAITCNTS,
              remark=IN_EXPERT_MODE, dispute=FAR, disputed_when=_is_far),
    ),
    armed_by=EXPERT_ON, disarmed_by=EXPERT_OFF,
)

# The hardware drains xcnt between vector and scalar accesses. Newer LLVM's code shows that it does so at _DRAINS too.
_DRAINS = Access("control hwreg message sets-msb")
_SMEM, _VMEM = (Access("smem"), _DRAINS), (Access(TRANSLATED), _DRAINS)
_WRITER = Access("valu salu smem lds", of.defs)
XCNT = Counter(
    "xcnt", 62,
    queues=(
        Queue(Access(f"{TRANSLATED}!store!copy!prefetch", of.uses), TRANSLATED, ("loadcnt",), cleared_by=_SMEM),
        Queue(Access("vmem+store", of.uses), TRANSLATED, ("storecnt",), cleared_by=_SMEM),
        Queue(Access("smem!prefetch", of.uses), also_retired_by=("kmcnt",), in_order=False, cleared_by=_VMEM),
    ),
    rules=(
        _rule("replay-then-write", GFX125, "vmem smem", _WRITER, OVERWRITES_SOURCE, WAITCNTS, when=_has_replay,
              remark="A page fault replays the access from its registers. LLVM always waits here, though "
                     "ROCm/rocm-libraries 10104 holds that ordered global traffic needs no wait.",
              dispute="LLVM waits here, since a page fault replays the access under EXEC; AMD's own assembly kernels "
                      "do not.",
              disputed_when=_writes_only_exec),
        _rule("access-then-write", GFX125, "vmem smem", _WRITER, OVERWRITES_SOURCE, WAITCNTS,
              dispute="LLVM waits here, since a page fault replays the access from its registers. ROCm/rocm-libraries "
                      "10104 holds that ordered global traffic needs no wait, and this code never waits on xcnt."),
    ),
    interlocked=Access(TRANSLATED, of.defs),
)

# RDNA4 may keep the old value of an SGPR pair that a VALU instruction has read, at any time before.
_READ_BY_VALU = Access("valu", of.sgpr_pairs_used)
_FLUSHES = Access("smem vmem!flat")
_CULLED = (Access("ds-nop"),)


def _stale_sgprs(name: str, field: str, writer: Access, readers: str, *cleared_by: Access) -> Counter:
    rule = _rule(name, RDNA4, writer.classes, Access(readers, of.sgpr_uses), AFTER_A_VALU_READ, SGPR_HAZARDS)
    queue = Queue(writer, cleared_by=(_FLUSHES, *cleared_by))
    return Counter(field, 0, (queue,), (rule,), armed_by=_READ_BY_VALU, disarmed_by=_CULLED)


RDNA4_SGPRS = (
    # Not a call's return address: LLVM's callees return through it with no wait.
    _stale_sgprs("salu-sgpr-then-read", "sa_sdst", Access("salu!control", of.numbered_sgpr_defs), ALU),
    _stale_sgprs("salu-vcc-then-read", "sa_sdst", Access("salu", of.vcc_def), ALU, Access("writes-sgpr", of.vcc_def)),
    _stale_sgprs("valu-sgpr-then-read", "va_sdst", Access("writes-sgpr", of.numbered_sgpr_defs), "valu",
                 Access("salu", of.numbered_sgpr_uses)),
    _stale_sgprs("valu-vcc-then-read", "va_vcc", Access("writes-sgpr", of.vcc_def), "valu",
                 Access("salu", of.vcc_operand)),
)


def _rewritten_mask(name: str, field: str, writer: Access, readers: str, dispute: str = "") -> Counter:
    """RDNA3 in wave64. Older LLVM takes a VALU instruction's read of any SGPR to end the hazard, so that is allowed."""
    rule = _rule(name, RDNA3, writer.classes, Access(readers, of.sgpr_uses), AFTER_A_VALU_READ + " as a lane mask",
                 recognizer("fixVALUMaskWriteHazard"), wave_size=64, dispute=dispute)
    ends = (Access("valu!lane-mask", of.sgprs_if_any_is_used), Access("salu smem valu!lane-mask", of.sgpr_defs))
    return Counter(field, 0, (Queue(writer),), (rule,), armed_by=Access("lane-mask", of.lane_mask), disarmed_by=ends)


_ONLY_NEWER = "LLVM 22 waits after a VALU instruction's write too, where older compilers do so only after a SALU's."
RDNA3_MASKS = (
    _rewritten_mask("mask-then-salu-write", "sa_sdst", Access("salu", of.sgpr_defs), ALU),
    _rewritten_mask("mask-then-valu-write", "va_sdst", Access("writes-sgpr", of.numbered_sgpr_defs), "valu",
                    _ONLY_NEWER),
    _rewritten_mask("mask-then-vcc-write", "va_vcc", Access("writes-sgpr", of.vcc_def), "valu", _ONLY_NEWER),
)

RDNA1_SCALAR_SOURCES = Counter(
    "vm_vsrc", 0,
    queues=(Queue(Access("vmem lds", of.sgpr_uses), also_retired_by=("vmcnt",), cleared_by=(Access("valu"),)),),
    rules=(_rule("memory-then-scalar-write", RDNA1, "vmem lds", Access("salu smem", of.sgpr_defs), OVERWRITES_SOURCE,
                 recognizer("fixVMEMtoScalarWriteHazards")),),
)


def _release(on: Generation, field: str, aged_by: str, stores: Access) -> Counter:
    says = "This may publish a flag while {first} is still writing the data back"
    rules = tuple(
        _rule("write-back-then-release", on, "write-back", second, says, MEMORY_MODEL)
        for second in (Access("vmem+atomic"), stores)
    )
    return Counter(field, 62, (Queue(Access("write-back"), aged_by, (field,)),), rules)


RELEASES = (
    _release(CDNA2, "vmcnt", "vmem", Access("vmem+store")),  # a flag's store has no bits of its own here
    _release(GFX94, "vmcnt", "vmem", Access("vmem+store", of.if_coherent)),
    _release(GFX12, "storecnt", "vmem+store", Access("vmem+store", of.if_coherent)),
)
# fmt: on

COUNTERS = (VA_VDST, VA_VDST_SOURCES, VM_VSRC, XCNT, *RDNA4_SGPRS, *RDNA3_MASKS, RDNA1_SCALAR_SOURCES, *RELEASES)
