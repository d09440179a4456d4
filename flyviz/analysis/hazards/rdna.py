"""The hazards of RDNA and gfx1250 that a few VALU instructions between would mend. `s_nop` mends none of them."""

from flyviz.analysis.hazards import operands as of
from flyviz.analysis.hazards.rule import VALU_SLOTS, WORKING_VALU_SLOTS, Access, Rule, Span
from flyviz.analysis.hazards.sources import B0_STEPPING, recognizer
from flyviz.analysis.hazards.wording import FOLLOWS_EXEC, OVERWRITES, OVERWRITES_SOURCE, READS
from flyviz.generations import GFX12, GFX125, RDNA1, RDNA3

COEXECUTION = recognizer("checkWMMACoexecutionHazards")
WITH_SLOW_TRANS = ("gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx11-generic")
ON_A0 = "LLVM 22 asks for this, as the A0 stepping needs; on B0 this WMMA is faster, and newer LLVM asks for fewer."
BEFORE_TRANS = "Newer LLVM pads before a transcendental too (llvm/llvm-project 186269); LLVM 22 does not."
AFTER_TRANS = (
    "LLVM counts only VALU instructions here, and does not see a dual instruction's writes. AMD's own assembly kernels "
    "count any instruction."
)
_EXEC_WINDOW, _LAST_WRITE_WINDOW = 2, 4  # of partial forwarding, in VALU instructions


def _has_drained_va_vdst(span: Span) -> bool:
    waits = (wait.value.fields for wait in span.between("wait") if wait.value is not None)
    return bool(span.between("vmem lds export")) or any(fields.get("va_vdst") == 0 for fields in waits)


def _trans_is_pending(span: Span) -> bool:
    return len(span.between("trans")) < 2 and not _has_drained_va_vdst(span)


def _is_forwarded_in_part(span: Span) -> bool:
    """One source is written before a SALU changes EXEC and another after it, all within a few VALU instructions."""
    others = of.vgpr_uses(span.second) & ~span.first.clobbers
    exec_has_changed, valus, last_write = False, 0, None
    for instruction in span.between("valu salu"):
        if instruction.opcode.unit == "salu":
            exec_has_changed = exec_has_changed or bool(of.exec_def(instruction))
        elif instruction.clobbers & of.vector_defs(span.first) & span.second.uses:
            return False
        else:
            if exec_has_changed and instruction.clobbers & others:
                last_write = valus
            valus += 1
    if last_write is None or _has_drained_va_vdst(span):
        return False
    return last_write <= _EXEC_WINDOW and valus - last_write - 1 <= _LAST_WRITE_WINDOW


def _is_not_next_or_is_dual(span: Span) -> bool:
    is_dual_write = span.second.partner is not None and not span.first.defs & span.second.uses
    return is_dual_write or bool(span.places_between)


def _is_trans(span: Span) -> bool:
    return span.second.opcode.unit == "trans"


def _coexecution(name: str, wmma: str, slots: dict[int, int], source: str, dispute: str = "") -> tuple[Rule, ...]:
    """While a WMMA runs, so do the VALU instructions in its slots. A dependent WMMA must wait for one more."""
    result, valu = Access(wmma, of.vector_defs), "valu!wmma"
    both_sides, disputed_when = (dispute, None) if dispute else (BEFORE_TRANS, _is_trans)
    one_more = {passes: count + 1 for passes, count in slots.items()}
    rows = (
        ("read", result, Access(valu, of.vector_uses), slots, READS),
        ("write", result, Access(valu, of.vector_defs), slots, OVERWRITES),
        ("input-write", Access(wmma, of.src_ab), Access(valu, of.vector_defs), slots, OVERWRITES_SOURCE),
        ("wmma-input", result, Access("wmma+xdl", of.src_ab), one_more, READS),
    )
    return tuple(
        Rule(
            f"{name}-then-{use}",
            GFX125,
            first,
            second,
            counts,
            says,
            source,
            VALU_SLOTS,
            dispute=both_sides,
            disputed_when=disputed_when,
        )
        for use, first, second, counts, says in rows
    )


# fmt: off
RULES = (
    Rule("exec-then-permlane", RDNA1 | RDNA3 | GFX12, Access("writes-sgpr", of.exec_def), Access("permlane"), 1,
         FOLLOWS_EXEC, recognizer("fixVcmpxPermlaneHazards"), WORKING_VALU_SLOTS, remark="A v_nop does not count."),
    Rule("wmma-then-next-wmma-input", RDNA3 | GFX12, Access("wmma", of.vector_defs), Access("wmma", of.src_ab), 1,
         READS, recognizer("fixWMMAHazards"), VALU_SLOTS),
    Rule("trans-then-valu", RDNA3, Access("trans", of.vector_defs), Access("valu", of.vector_uses), 6,
         READS, recognizer("fixVALUTransUseHazard"), VALU_SLOTS,
         when=_trans_is_pending, wait="va_vdst", chips=WITH_SLOW_TRANS),
    Rule("partial-forwarding", RDNA3, Access("valu", of.vector_defs), Access("valu", of.vector_uses), 8,
         READS + ", with another source that is written after EXEC has changed",
         recognizer("fixVALUPartialForwardingHazard"), VALU_SLOTS,
         when=_is_forwarded_in_part, wait="va_vdst", wave_size=64),

    Rule("trans-then-read", GFX125, Access("trans", of.defs), Access("valu!trans", of.uses), 1,
         READS, recognizer("fixVALUTransCoexecutionHazards"), VALU_SLOTS,
         dispute=AFTER_TRANS, disputed_when=_is_not_next_or_is_dual),
    Rule("trans-then-input-write", GFX125, Access("trans", of.vector_uses), Access("valu!trans", of.vector_defs), 1,
         OVERWRITES_SOURCE, recognizer("fixVALUTransCoexecutionHazards"), VALU_SLOTS,
         dispute=AFTER_TRANS, disputed_when=_is_not_next_or_is_dual),
    *_coexecution("wmma", "wmma+xdl!sparse!faster-on-b0", {2: 4, 4: 8}, COEXECUTION),
    *_coexecution("swmmac", "wmma+xdl+sparse", {2: 2, 4: 4}, COEXECUTION),
    *_coexecution("fast-wmma", "wmma+faster-on-b0", {2: 1, 4: 4}, B0_STEPPING),
    *_coexecution("a0-wmma", "wmma+faster-on-b0", {2: 4, 4: 8}, COEXECUTION, ON_A0),
    Rule("wmma-then-c-write", GFX125, Access("wmma+xdl!sparse!faster-on-b0", of.separate_src_c),
         Access("valu!trans!wmma", of.vector_defs), {2: 4, 4: 8},
         OVERWRITES_SOURCE, "llvm/llvm-project 222932", VALU_SLOTS,
         dispute="LLVM does not guard a WMMA's C, but wrong results are reported from it (llvm/llvm-project 222932)."),
)
# fmt: on
