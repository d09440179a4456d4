"""The wait states round CDNA's matrix and dot instructions. A table of counts goes by the first one's passes.

A DGEMM works on f64, an SGEMM on f32, and an XDL instruction on anything narrower. gfx90a treats the last two alike.
"""

from flyviz.analysis.hazards import operands as of
from flyviz.analysis.hazards.rule import Access, Rule, Span
from flyviz.analysis.hazards.sources import recognizer
from flyviz.analysis.hazards.wording import ACCUMULATES, FOLLOWS, FOLLOWS_EXEC, OVERWRITES, OVERWRITES_SOURCE, READS
from flyviz.generations import CDNA2, CDNA3, CDNA4, GCN5, GFX94, Generation

CDNA = CDNA2 | GFX94
BETWEEN_MFMAS = recognizer("checkMAIHazards90A")
AFTER_MFMA = recognizer("checkMAIVALUHazards")
GFX908 = recognizer("checkMAIHazards908")
HELD_UP = (
    "LLVM and the ISA manual count an MFMA between as one wait state. But an MFMA waits out the passes of the one "
    "before, which would be enough here, and AMD's own assembly kernels rely on that."
)

MFMA = Access("mfma", of.vector_defs)
NOT_DGEMM = Access("mfma!dgemm", of.vector_defs)
XDL = Access("mfma+xdl", of.vector_defs)
SGEMM = Access("mfma!xdl!dgemm", of.vector_defs)
DGEMM = Access("dgemm", of.vector_defs)
DOT = Access("dot", of.vector_defs)
ACCVGPR_WRITE = Access("accvgpr-write", of.vector_defs)

OTHERS = "valu!mfma vmem lds export"
READ = Access(OTHERS, of.vector_uses)
WRITE = Access(OTHERS, of.vector_defs)
AS_INPUT = Access("mfma", of.src_ab_and_scales)

GFX90A_RESULT = {2: 5, 8: 11, 16: 19}
GFX942_XDL_RESULT = {2: 5, 4: 7, 8: 11, 16: 19}
GFX950_XDL_RESULT = {2: 5, 4: 8, 8: 12, 16: 20}
SGEMM_RESULT = {2: 4, 4: 6, 8: 10, 16: 18}
DGEMM_RESULT = {4: 6, 8: 11, 16: 19}  # only gfx950's 16x16 takes 16 passes


def _same_accumulator(span: Span) -> bool:
    return of.vector_defs(span.first) == of.src_c(span.second)


def _other_accumulator(span: Span) -> bool:
    return of.vector_defs(span.first) != of.src_c(span.second)


def _both_dgemm_4x4(span: Span) -> bool:
    return _same_accumulator(span) and span.classes[span.start] is span.classes[span.end]


def _same_opcode(span: Span) -> bool:
    return span.first.mnemonic.removesuffix("_e32") == span.second.mnemonic.removesuffix("_e32")


def _other_opcode(span: Span) -> bool:
    return not _same_opcode(span)


def _dgemm_between(span: Span) -> bool:
    return bool(span.between("dgemm"))


def _is_held_up(span: Span) -> bool:
    """Whether the MFMAs between would make up what is missing, if each waits for the passes of the one before."""
    stalls, busy = 0, span.classes[span.start].passes - 1
    for place in span.places_between:
        if "mfma" in span.classes[place].names:
            stalls, busy = stalls + max(busy, 0), span.classes[place].passes
        busy -= span.code[place].wait_states
    if span.between("mfma") and span.second.opcode.unit == "matrix":
        stalls += max(busy, 0)
    return stalls >= span.missing


def _results(name: str, on: Generation, first: Access, counts: dict[int, int]) -> tuple[Rule, ...]:
    """A result that is not forwarded takes as long for each use."""
    rows = (
        ("read", READ, READS, AFTER_MFMA),
        ("write", WRITE, OVERWRITES, AFTER_MFMA),
        ("mfma-input", AS_INPUT, READS, BETWEEN_MFMAS),
    )
    return tuple(
        Rule(f"{name}-then-{use}", on, first, second, counts, says, source, dispute=HELD_UP, disputed_when=_is_held_up)
        for use, second, says, source in rows
    )


def _overlap(name: str, on: Generation, first: Access, second: str, counts: dict[int, int]) -> Rule:
    """An accumulator is forwarded only to an instruction that names exactly the same registers."""
    return Rule(name, on, first, Access(second, of.src_c), counts, ACCUMULATES, BETWEEN_MFMAS, when=_other_accumulator)


# fmt: off
RULES = (
    Rule("valu-then-mfma", CDNA, Access("valu!mfma!dot", of.vector_defs), Access("mfma", of.vector_uses), 2,
         READS, BETWEEN_MFMAS, dispute=HELD_UP, disputed_when=_is_held_up),
    Rule("exec-then-mfma", CDNA, Access("writes-sgpr", of.exec_def), Access("mfma"), 4,
         FOLLOWS_EXEC, BETWEEN_MFMAS),

    *_results("mfma", CDNA2, NOT_DGEMM, GFX90A_RESULT),
    *_results("xdl", CDNA3, XDL, GFX942_XDL_RESULT),
    *_results("xdl", CDNA4, XDL, GFX950_XDL_RESULT),
    *_results("sgemm", GFX94, SGEMM, SGEMM_RESULT),
    Rule("dgemm-then-valu-read", CDNA, DGEMM, Access("valu!mfma", of.vector_uses), DGEMM_RESULT,
         READS, AFTER_MFMA),
    Rule("dgemm-then-memory-read", CDNA, DGEMM, Access("vmem lds export", of.vector_uses), {4: 9, 8: 18, 16: 18},
         READS, AFTER_MFMA),
    Rule("dgemm-then-write", CDNA, DGEMM, WRITE, {4: 6, 8: 11, 16: 11},
         OVERWRITES, AFTER_MFMA),
    Rule("dgemm-then-mfma-input", CDNA, DGEMM, AS_INPUT, DGEMM_RESULT,
         READS, BETWEEN_MFMAS),
    Rule("dgemm-then-fma-f64", CDNA, Access("dgemm"), Access("fma-f64"), 2,
         FOLLOWS, AFTER_MFMA),
    Rule("valu-then-dgemm-then-memory", CDNA2, Access("valu", of.vector_defs), Access("vmem lds", of.vector_uses), 2,
         READS + ", with a DGEMM between", AFTER_MFMA, when=_dgemm_between),

    _overlap("mfma-then-overlapping-c", CDNA2, NOT_DGEMM, "mfma!dgemm", {2: 2, 8: 8, 16: 16}),
    _overlap("mfma-then-overlapping-dgemm-c", CDNA2, NOT_DGEMM, "dgemm", {2: 3, 8: 9, 16: 17}),
    _overlap("dgemm-then-overlapping-c", CDNA2, DGEMM, "dgemm", {4: 4, 8: 9}),
    _overlap("dgemm-then-overlapping-c", GFX94, DGEMM, "mfma!xdl", {4: 4, 8: 9, 16: 17}),
    _overlap("sgemm-then-overlapping-c", GFX94, SGEMM, "mfma!xdl", {2: 2, 4: 4, 8: 8, 16: 16}),
    _overlap("xdl-then-overlapping-c", CDNA3, XDL, "mfma", {2: 3, 4: 5, 8: 9, 16: 17}),
    _overlap("xdl-then-overlapping-c", CDNA4, XDL, "mfma+xdl", {2: 4, 4: 6, 8: 10, 16: 18}),
    _overlap("xdl-then-overlapping-gemm-c", CDNA4, XDL, "mfma!xdl", {2: 3, 4: 6, 8: 10, 16: 18}),
    Rule("sgemm-then-overlapping-xdl-c", GFX94, SGEMM, Access("mfma+xdl", of.src_c), {2: 2, 4: 4, 8: 8, 16: 16},
         ACCUMULATES, "CDNA3 ISA manual, table 37", when=_other_accumulator,
         dispute="The ISA manual asks for this; LLVM does not pad it."),
    Rule("two-pass-then-same-c", GFX94, MFMA, Access("mfma", of.src_c), {2: 2},
         ACCUMULATES, BETWEEN_MFMAS, when=_same_accumulator),
    Rule("dgemm-4x4-then-same-c", CDNA, DGEMM, Access("dgemm", of.src_c), {4: 4},
         ACCUMULATES, BETWEEN_MFMAS, when=_both_dgemm_4x4),

    Rule("c-then-write", CDNA2, Access("mfma!dgemm", of.src_c), WRITE, {2: 1, 8: 7, 16: 15},
         OVERWRITES_SOURCE, AFTER_MFMA),
    Rule("c-then-write", GFX94, Access("mfma+xdl", of.src_c), WRITE, {2: 1, 4: 3, 8: 7, 16: 15},
         OVERWRITES_SOURCE, AFTER_MFMA),

    Rule("dot-then-read", CDNA, DOT, READ, 3, READS, AFTER_MFMA, when=_other_opcode),
    Rule("dot-then-write", CDNA, DOT, WRITE, 3, OVERWRITES, AFTER_MFMA, when=_other_opcode),
    Rule("dot-then-dot-input", CDNA, DOT, Access("dot", of.src_ab), 3, READS, AFTER_MFMA, when=_same_opcode),

    # gfx908, whose results are all in AGPRs.
    Rule("valu-then-mfma", GCN5, Access("valu", of.vector_defs), Access("mfma accvgpr-write", of.vgpr_uses), 2,
         READS, GFX908),
    Rule("exec-then-mfma", GCN5, Access("writes-sgpr", of.exec_def), Access("mfma accvgpr-write"), 4,
         FOLLOWS_EXEC, GFX908),
    Rule("mfma-then-mfma-input", GCN5, MFMA, AS_INPUT, 4, READS, GFX908),
    Rule("mfma-then-overlapping-c", GCN5, MFMA, Access("mfma", of.src_c), 2,
         ACCUMULATES, GFX908, when=_other_accumulator),
    Rule("mfma-then-read", GCN5, MFMA, Access("accvgpr-read", of.vector_uses), {2: 4, 8: 10, 16: 18}, READS, GFX908),
    Rule("mfma-then-write", GCN5, MFMA, ACCVGPR_WRITE, {2: 1, 8: 7, 16: 15}, OVERWRITES, GFX908),
    Rule("c-then-write", GCN5, Access("mfma", of.src_c), ACCVGPR_WRITE, {8: 5, 16: 13}, OVERWRITES_SOURCE, GFX908),
    Rule("accvgpr-write-then-c", GCN5, ACCVGPR_WRITE, Access("mfma", of.src_c), 1, ACCUMULATES, GFX908),
    Rule("accvgpr-write-then-mfma-input", GCN5, ACCVGPR_WRITE, AS_INPUT, 3, READS, GFX908),
    Rule("accvgpr-write-then-read", GCN5, ACCVGPR_WRITE, Access("accvgpr-read", of.vector_uses), 3, READS, GFX908),
    Rule("accvgpr-write-then-write", GCN5, ACCVGPR_WRITE, ACCVGPR_WRITE, 3, OVERWRITES, GFX908),
    Rule("accvgpr-read-then-memory", GCN5, Access("accvgpr-read", of.vector_defs), Access("vmem lds", of.vgpr_uses), 2,
         READS, recognizer("checkMAILdStHazards")),
)
# fmt: on
