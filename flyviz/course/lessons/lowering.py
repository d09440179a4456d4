"""Lesson 6: lowering."""

from collections import Counter
from typing import Any

from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges import snippets
from flyviz.course.judges.values import first_warning
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate

TWO_COPIES = """
@tile = addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @copies(ptr addrspace(1) %src, ptr addrspace(1) %out, i32 %i) {
  %second = getelementptr i32, ptr addrspace(3) @tile, i32 64
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %src, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %src, ptr addrspace(3) %second, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  call void @llvm.amdgcn.s.waitcnt(i32 3953)  ; vmcnt(1) on gfx942
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}
"""
_TWO_ARRAYS = """
@tile = addrspace(3) global [64 x i32] poison
@other = addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @copies(ptr addrspace(1) %src, ptr addrspace(1) %out, i32 %i) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %src, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %src, ptr addrspace(3) @other, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  call void @llvm.amdgcn.s.waitcnt(i32 3953)  ; vmcnt(1) on gfx942
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}
"""


def _sets_m0(instruction: Instruction) -> bool:
    return instruction.text.split()[1:2] == ["m0,"]


def _destination(report: Report, line: int) -> float | None:
    """Where the copy on `line` lands: the constant last put in M0."""
    earlier = report.listing.instructions[: report.index_at(line)]
    sources = [instruction.operands[-1] for instruction in earlier if _sets_m0(instruction)]
    return sources[-1].value if sources and isinstance(sources[-1], Immediate) else None


def _work(report: Report) -> Counter[str]:
    """Without what places the arrays in LDS, which is the compiler's choice."""
    steps: Counter[str] = Counter()
    for instruction in snippets.work(report):
        if instruction.mnemonic.startswith("ds_"):
            steps[instruction.mnemonic] += 1
        elif not _sets_m0(instruction):
            steps[instruction.text] += 1
    return steps


def _two_arrays(answer: Any) -> str | None:
    lowering, report = snippets.build(answer, "gfx942", "llvm")
    if fault := snippets.changed_work(_work(snippets.build(TWO_COPIES, "gfx942", "llvm").report), _work(report)):
        return fault
    if len(report.lds_accesses) != 3 or not report.lds_accesses[-1].text.startswith("ds_read"):
        return "Both copies must be issued before the one read, or nothing overlaps."
    first, second, read = report.lds_accesses
    if first.line in read.pending:
        return "The first copy may still be in flight when its data is read."
    if second.line not in read.pending:
        return "The ISA still waits for both copies before the read, with vmcnt(0)."
    if not any(wait.emitted == "vmcnt(1)" and wait.verdict in ("kept", "counted") for wait in lowering.waits):
        return "The source no longer asks for just vmcnt(1)."
    if report.instruction_at(read.line).number("offset") != _destination(report, first.line):
        return "The read no longer starts where the first copy puts its data."
    return first_warning(lowering.findings)


EXERCISES = {
    "named-wait": Exercise(
        snippets.only_waits(
            {
                "gfx942": {"vmcnt": 3, "lgkmcnt": 0},
                "gfx1100": {"vmcnt": 3, "lgkmcnt": 0},
                "gfx1201": {"loadcnt": 3, "dscnt": 0},
            }
        ),
        "No raw operand can do it, since the three layouts differ. Which operation takes the counters by name?",
        "`amdgpu.memory_counter_wait` picks the instruction and packs its bits for each target. It gives "
        "`s_waitcnt vmcnt(3) lgkmcnt(0)` on the first two, and `s_wait_loadcnt_dscnt 0x300` on gfx1201.",
        '"amdgpu.memory_counter_wait load(3) ds(0)"',
    ),
    "store-wait": Exercise(
        snippets.only_waits({"gfx1100": {"vscnt": 0}}),
        "The warning on this lesson's first snippet names the instruction. Which count leaves no store in flight?",
        "On gfx1100 stores count on `vscnt`, which has an instruction of its own. `has_side_effects` stops the "
        "optimiser from deleting assembly that has no result.\n\n"
        "The price is that this line compiles only for gfx10 and gfx11.",
        """'llvm.inline_asm has_side_effects "s_waitcnt_vscnt null, 0", "" : () -> ()'""",
    ),
    "two-arrays": Exercise(
        _two_arrays,
        "Declare a second LDS array like `@tile`. Which of the two copies should go there?",
        "Send the second copy to an array of its own. Two variables cannot overlap, so whatever `%i` is, LLVM knows "
        "that the read needs only the first copy, and `vmcnt(1)` stays.\n\n"
        "In a real loop, that means one LDS variable for each stage of the pipeline, and not one array with a "
        "computed index.",
        quoted(_TWO_ARRAYS),
    ),
}
