"""The wait states of gfx9 and CDNA, apart from those of matrix instructions."""

from dataclasses import replace

from flyviz.analysis.hazards import operands as of
from flyviz.analysis.hazards.rule import Access, Rule, Span
from flyviz.analysis.hazards.sources import CDNA3_ISA, recognizer
from flyviz.analysis.hazards.wording import FOLLOWS, FOLLOWS_EXEC, OVERWRITES_SOURCE, READS, USES
from flyviz.generations import CDNA2, CDNA4, GCN5, GFX9, GFX94, Generation

VALU_WRITES_VGPR = Access("valu", of.vector_defs)
VALU_NAMES_VGPR = Access("valu", of.vector_operands)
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


def _is_not_rewritten(span: Span) -> bool:
    """A SALU write of the same register waits for the VALU's, and is the one that is then read."""
    written = of.scalar_defs(span.first) & (span.second.uses | of.EXEC)
    for instruction in span.between("salu"):
        written &= ~instruction.defs
    return bool(written)


def _stays_in_the_low_bits(span: Span) -> bool:
    return (span.first.modifier("dst_sel") or "").upper() in ("WORD_0", "BYTE_0")


def _is_buffer_load(span: Span) -> bool:
    return span.second.modifier("lds") is not None and span.second.opcode.event == "vector load"


def _after_sgpr(name: str, on: Generation, second: Access, count: int, function: str, dispute: str = "") -> Rule:
    source = recognizer(function)
    rule = Rule(name, on, VALU_WRITES_SGPR, second, count, READS, source, when=_is_not_rewritten, dispute=dispute)
    return replace(rule, slip="in LLVM's code")


def _after_exec(name: str, on: Generation, second: Access, count: int, function: str, dispute: str = "") -> Rule:
    rule = _after_sgpr(name, on, second, count, function, dispute)
    return replace(rule, first=VALU_WRITES_EXEC, says=FOLLOWS_EXEC)


# fmt: off
RULES = (
    _after_sgpr("sgpr-then-vmem", GFX9, Access("vmem", of.scalar_uses), 5, "checkVMEMHazards"),
    _after_sgpr("sgpr-then-lane-select", GFX9, Access("readlane writelane", of.lane_select), 4, "checkRWLaneHazards"),
    _after_sgpr("vcc-then-div-fmas", GFX9, Access("div-fmas", of.vcc_use), 4, "checkDivFMasHazards"),
    _after_sgpr("sgpr-then-valu", GFX94, Access("valu", of.constants), 2, "checkVALUHazards"),
    _after_sgpr("sgpr-then-lane-mask", GFX94, Access("lane-mask", of.lane_mask), 2, "checkVALUHazards",
                "LLVM pads every read of an SGPR. The ISA manual asks for nothing before a carry-in, and AMD's own "
                "assembly kernels take that to cover the mask of a select too."),
    _after_exec("exec-then-vmem", GFX9, Access("vmem", of.exec_use), 5, "checkVMEMHazards",
                "LLVM counts EXEC among the SGPRs that a memory instruction reads; the ISA manual does not name it."),
    _after_exec("exec-then-lane-access", GFX94, Access("readlane writelane"), 4, "checkVALUHazards"),
    _after_exec("exec-then-dpp", GFX9, Access("dpp"), 5, "checkDPPHazards"),
    _after_exec("exec-then-permlane", CDNA4, Access("permlane"), 4, "checkPermlaneHazards"),
    Rule("vcc-or-exec-then-zero-flag", GFX9, Access("writes-sgpr", of.zero_flags_set), Access("valu", of.zero_flags), 5,
         "VCCZ or EXECZ is read after {first} changes it", CDNA3_ISA),

    Rule("vgpr-then-readlane", GFX94, VALU_WRITES_VGPR, Access("readlane", of.vector_uses), 1,
         READS, recognizer("checkVALUHazards")),
    Rule("vgpr-then-permlane", CDNA4, VALU_WRITES_VGPR, Access("permlane", of.vector_uses), 2,
         READS, recognizer("checkPermlaneHazards")),
    Rule("vgpr-then-dpp", GFX9, VALU_WRITES_VGPR, Access("dpp", of.dpp_source), 2,
         READS, recognizer("checkDPPHazards")),
    Rule("vgpr-then-dpp-in-own-lane", GFX9, VALU_WRITES_VGPR, Access("dpp", of.vector_operands), 2,
         USES, recognizer("checkDPPHazards"),
         dispute="LLVM pads for every VGPR that a DPP instruction names; AMD's own assembly kernels do so only for "
                 "the first source, which comes from other lanes.", slip="in LLVM's code"),

    Rule("trans-then-valu", GFX94, Access("trans", of.vector_defs), Access("valu!trans", of.vector_uses), 1,
         READS, recognizer("checkVALUHazards")),
    Rule("partial-write-then-valu", GFX94, Access("partial-write", of.vector_defs), VALU_NAMES_VGPR, 1,
         "{registers} is used after {first} writes a part of it", recognizer("checkVALUHazards"),
         dispute="LLVM pads after any dst_sel; the ISA manual asks for it only where the result's bits are moved.",
         disputed_when=_stays_in_the_low_bits, slip="in LLVM's code"),
    Rule("packed-then-valu", GFX94, Access("op-sel-hi", of.vector_defs), VALU_NAMES_VGPR, 1,
         USES, recognizer("checkVALUHazards"),
         dispute="LLVM pads here, since op_sel_hi shares a flag with the result's op_sel; the ISA manual asks for it "
                 "only where the result's bits are moved.", slip="in LLVM's code"),

    Rule("wide-store-then-valu", GCN5 | CDNA2, WIDE_STORE, VALU_WRITES_VGPR, 1,
         OVERWRITES_SOURCE, recognizer("checkVALUHazardsHelper"), when=_has_no_sgpr_offset),
    Rule("wide-store-then-valu", GFX94, WIDE_STORE, VALU_WRITES_VGPR, 2,
         OVERWRITES_SOURCE, recognizer("checkVALUHazardsHelper"), when=_has_no_sgpr_offset),
    Rule("sgpr-offset-store-then-valu", GFX94, WIDE_STORE, VALU_WRITES_VGPR, 1,
         OVERWRITES_SOURCE, "llvm/llvm-project 197267", when=_has_sgpr_offset,
         dispute="Newer LLVM pads here; LLVM 22 and the ISA manual exempt a store whose soffset is an SGPR."),

    Rule("m0-then-use", GFX9, Access("salu", of.m0_def), Access("copy reads-m0-early"), 1,
         READS, recognizer("checkReadM0Hazards"),
         dispute="LLVM pads before every copy to LDS. The ISA manual lists global and scratch copies but not buffer "
                 "loads, and AMD's own assembly kernels do not pad those.",
         disputed_when=_is_buffer_load, slip="anywhere"),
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
