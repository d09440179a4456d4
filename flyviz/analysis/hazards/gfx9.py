"""The wait states of gfx9 and CDNA, apart from those of matrix instructions."""

from flyviz.analysis.hazards import operands as of
from flyviz.analysis.hazards.rule import Access, Rule, Span
from flyviz.analysis.hazards.sources import CDNA3_ISA, recognizer
from flyviz.analysis.hazards.wording import FOLLOWS, FOLLOWS_EXEC, OVERWRITES_SOURCE, READS
from flyviz.generations import CDNA2, CDNA4, GCN5, GFX9, GFX94

VALU_WRITES_VGPR = Access("valu", of.vector_defs)
VALU_WRITES_SGPR = Access("writes-sgpr", of.scalar_defs)
VALU_WRITES_EXEC = Access("writes-sgpr", of.exec_def)
WIDE_STORE = Access("store+buffer store+flat atomic+buffer atomic+flat", of.wide_data)


def _same_hwreg(span: Span) -> bool:
    first, second = span.classes[span.start].hwreg, span.classes[span.end].hwreg
    return first == second and first not in ("", "unknown")


def _sets_trapsts(span: Span) -> bool:
    return span.classes[span.start].hwreg == "TRAPSTS"


def _gets_mode(span: Span) -> bool:
    return span.classes[span.end].hwreg == "MODE"


def _has_sgpr_offset(span: Span) -> bool:
    return of.has_sgpr_offset(span.first)


def _has_no_sgpr_offset(span: Span) -> bool:
    return not of.has_sgpr_offset(span.first)


# fmt: off
RULES = (
    Rule("sgpr-then-vmem", GFX9, VALU_WRITES_SGPR, Access("vmem", of.scalar_uses), 5,
         READS, recognizer("checkVMEMHazards")),
    Rule("exec-then-vmem", GFX9, VALU_WRITES_EXEC, Access("vmem", of.exec_use), 5,
         FOLLOWS_EXEC, recognizer("checkVMEMHazards"),
         dispute="LLVM counts EXEC among the SGPRs that a memory instruction reads; the ISA manual has no such row."),
    Rule("sgpr-then-lane-select", GFX9, VALU_WRITES_SGPR, Access("readlane writelane", of.lane_select), 4,
         READS, recognizer("checkRWLaneHazards")),
    Rule("vcc-then-div-fmas", GFX9, VALU_WRITES_SGPR, Access("div-fmas", of.vcc_use), 4,
         READS, recognizer("checkDivFMasHazards")),
    Rule("vcc-or-exec-then-zero-flag", GFX9, Access("writes-sgpr", of.zero_flags_set), Access("valu", of.zero_flags), 5,
         "VCCZ or EXECZ is read after {first} changes it", CDNA3_ISA),
    Rule("sgpr-then-valu", GFX94, VALU_WRITES_SGPR, Access("valu", of.constants), 2,
         READS, recognizer("checkVALUHazards")),
    Rule("sgpr-then-select", GFX94, VALU_WRITES_SGPR, Access("lane-mask!carry-in!div-fmas", of.lane_mask), 2,
         READS, recognizer("checkVALUHazards")),
    Rule("sgpr-then-carry-in", GFX94, VALU_WRITES_SGPR, Access("carry-in", of.lane_mask), 2,
         READS, recognizer("checkVALUHazards"),
         dispute="LLVM pads every read of an SGPR; the ISA manual asks for none before a carry-in."),
    Rule("exec-then-lane-access", GFX94, VALU_WRITES_EXEC, Access("readlane writelane"), 4,
         FOLLOWS_EXEC, recognizer("checkVALUHazards")),
    Rule("vgpr-then-readlane", GFX94, VALU_WRITES_VGPR, Access("readlane", of.vector_uses), 1,
         READS, recognizer("checkVALUHazards")),

    Rule("vgpr-then-dpp", GFX9, VALU_WRITES_VGPR, Access("dpp", of.dpp_sources), 2,
         READS, recognizer("checkDPPHazards")),
    Rule("vgpr-then-dpp-result", GFX9, VALU_WRITES_VGPR, Access("dpp", of.vector_defs), 2,
         "{registers}, which DPP keeps in the lanes that it skips, is written by {first}", recognizer("checkDPPHazards")),
    Rule("exec-then-dpp", GFX9, VALU_WRITES_EXEC, Access("dpp"), 5,
         FOLLOWS_EXEC, recognizer("checkDPPHazards")),
    Rule("vgpr-then-permlane", CDNA4, VALU_WRITES_VGPR, Access("permlane", of.vector_uses), 2,
         READS, recognizer("checkPermlaneHazards")),
    Rule("exec-then-permlane", CDNA4, VALU_WRITES_EXEC, Access("permlane"), 4,
         FOLLOWS_EXEC, recognizer("checkPermlaneHazards")),

    Rule("trans-then-valu", GFX94, Access("trans", of.vector_defs), Access("valu!trans", of.vector_uses), 1,
         READS, recognizer("checkVALUHazards")),
    Rule("partial-write-then-valu", GFX94, Access("partial-write", of.vector_defs), Access("valu", of.vector_operands), 1,
         "{registers} is used after {first} writes a part of it", recognizer("checkVALUHazards")),
    Rule("packed-then-valu", GFX94, Access("op-sel-hi", of.vector_defs), Access("valu", of.vector_operands), 1,
         "{registers} is used after {first} writes it", recognizer("checkVALUHazards"),
         dispute="LLVM pads here, since op_sel_hi shares a flag with the result's op_sel; the ISA manual asks for it "
                 "only where the result's bits are moved."),

    Rule("wide-store-then-valu", GCN5 | CDNA2, WIDE_STORE, VALU_WRITES_VGPR, 1,
         OVERWRITES_SOURCE, recognizer("checkVALUHazardsHelper"), when=_has_no_sgpr_offset),
    Rule("wide-store-then-valu", GFX94, WIDE_STORE, VALU_WRITES_VGPR, 2,
         OVERWRITES_SOURCE, recognizer("checkVALUHazardsHelper"), when=_has_no_sgpr_offset),
    Rule("sgpr-offset-store-then-valu", GFX94, WIDE_STORE, VALU_WRITES_VGPR, 1,
         OVERWRITES_SOURCE, "llvm/llvm-project 197267", when=_has_sgpr_offset,
         dispute="Newer LLVM pads here; LLVM 22 and the ISA manual exempt a store whose soffset is an SGPR."),

    Rule("m0-then-use", GFX9, Access("salu", of.m0_def), Access("copy reads-m0-early"), 1,
         READS, recognizer("checkReadM0Hazards")),
    Rule("setreg-then-hwreg", GFX9, Access("setreg"), Access("hwreg"), 2,
         "The hardware register is used after {first} writes it", recognizer("checkGetRegHazards"), when=_same_hwreg),
    Rule("trapsts-then-rfe", GFX9, Access("setreg"), Access("rfe"), 1,
         FOLLOWS, recognizer("checkRFEHazards"), when=_sets_trapsts),
    Rule("setvskip-then-getreg", GFX9, Access("setvskip"), Access("getreg"), 2,
         FOLLOWS, CDNA3_ISA, when=_gets_mode),
    Rule("vskip-then-vector", GFX9, Access("sets-vskip"), Access("valu vmem lds"), 2,
         "This follows the write of MODE.vskip by {first}", CDNA3_ISA),
)
# fmt: on
