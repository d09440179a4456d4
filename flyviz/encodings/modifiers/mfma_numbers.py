"""cbsz, abid and blgp as bare numbers. With no instruction to choose a meaning, each is given them all."""

from collections.abc import Iterator

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.mfma import CDNA4_SOURCE, NO_MFMA, PATTERNS, SOURCE, check_matrix_unit, element_format
from flyviz.encodings.table import Encoding, Row, stray_bits
from flyviz.findings import Finding
from flyviz.generations import CDNA2, CDNA3, CDNA4, GCN5, GFX94
from flyviz.targets import Target, target


def _meanings(name: str, value: Value) -> Iterator[str]:
    raw, generation = value.bits, target(value.arch).generation
    if name == "blgp":
        yield f"On an MFMA that takes a lane pattern, {PATTERNS[raw]}."
        if generation in GFX94:
            negated = [matrix for place, matrix in enumerate("ABC") if raw >> place & 1]
            yield f"On f64, it negates {' and '.join(negated) or 'nothing'}."
    elif name == "cbsz":
        sharing = f"{1 << raw} blocks share one block's A" if raw else "each block uses its own A"
        yield f"On an MFMA with enough blocks, {sharing}." if raw <= 4 else "No MFMA has that many blocks to share A."
        if generation in GFX94:
            yield f"On a sparse one, abid {'is ignored' if raw & 3 else 'picks the indices'}."
    else:
        yield f"On an MFMA whose 2^cbsz is over {raw}, block {raw} of each group gives its A to the group."
        if generation in GFX94:
            yield f"On a sparse one with cbsz 0, it picks set {raw} of the indices, if there is one."
    if name != "abid" and generation is CDNA4:
        yield f"On f8f6f4, {'A' if name == 'cbsz' else 'B'} is {element_format(raw)}."


def _check(value: Value, gpu: Target) -> Iterator[Finding]:
    yield from stray_bits(value, gpu)
    yield from check_matrix_unit(gpu)


def _alone(name: str, width: int, title: str) -> Encoding:
    field = Field(name, f"{width - 1}:0", "its meaning depends on the instruction")
    rows = [Row(GCN5 | CDNA2, SOURCE, field), Row(CDNA3, SOURCE, field), Row(CDNA4, CDNA4_SOURCE, field)]
    return Encoding(name, title, width, rows, 1, lambda value: " ".join(_meanings(name, value)), _check, NO_MFMA)


ENCODINGS = [
    _alone("cbsz", 3, "An MFMA's control broadcast size, or A's format"),
    _alone("abid", 4, "An MFMA's A broadcast identifier, or its set of sparsity indices"),
    _alone("blgp", 3, "An MFMA's B lane group pattern, its negations on f64, or B's format"),
]
