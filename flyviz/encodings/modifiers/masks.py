"""The constants that tell an instruction what to do: a class mask, a truth table and a byte selector."""

from dataclasses import dataclass

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.forms import PSEUDOCODE
from flyviz.encodings.sources import LLVM
from flyviz.encodings.table import Encoding, Row, nothing_to_check
from flyviz.findings import listed
from flyviz.generations import CDNA4, DOCUMENTED, GFX125

_SOURCE = f"{PSEUDOCODE}; {LLVM}"

_CLASSES = (
    ("signaling_nan", "a signaling NaN"),
    ("quiet_nan", "a quiet NaN"),
    ("negative_infinity", "-infinity"),
    ("negative_normal", "a negative normal number"),
    ("negative_denormal", "a negative denormal"),
    ("negative_zero", "-0"),
    ("positive_zero", "+0"),
    ("positive_denormal", "a positive denormal"),
    ("positive_normal", "a positive normal number"),
    ("positive_infinity", "+infinity"),
)
_EVERY_CLASS = 0x3FF
# The widest first, so that a mask is said in few words.
_GROUPS = (
    (0x1F8, "any finite number"),
    (0x003, "any NaN"),
    (0x204, "either infinity"),
    (0x108, "any normal number"),
    (0x090, "any denormal"),
    (0x060, "either zero"),
    *((1 << bit, words) for bit, (_, words) in enumerate(_CLASSES)),
)


def _class_words(mask: int) -> list[str]:
    words = []
    for group, said in _GROUPS:
        if mask & group == group:
            words.append(said)
            mask -= group
    return words


def _class_sentence(value: Value) -> str:
    mask = value.bits & _EVERY_CLASS
    if mask in (0, _EVERY_CLASS):
        return f"True for {'every' if mask else 'no'} value."
    included, excluded = _class_words(mask), _class_words(mask ^ _EVERY_CLASS)
    if len(excluded) < len(included) - 1:
        return f"True for all but {listed(excluded)}."
    return f"True for {listed(included)}."


@dataclass(frozen=True, eq=False)
class _TruthTable(Field):
    """Its expressions are loaded when one is wanted, since most commands list this table and never read it."""

    def checked(self, given: int | str) -> int:
        from flyviz.encodings.modifiers.truth_tables import table_of

        return table_of(given) if isinstance(given, str) else super().checked(given)

    def says(self, raw: int) -> str:
        from flyviz.encodings.modifiers.truth_tables import simplest

        return simplest(raw)


def _table_sentence(value: Value) -> str:
    from flyviz.encodings.modifiers.truth_tables import nickname

    known_as = nickname(value.bits)
    sentence = f"Computes {value.says('table')} bit by bit, where a, b and c are src0, src1 and src2"
    return f"{sentence}: {known_as}." if known_as else f"{sentence}."


_SELECTIONS = (
    *(f"src{source}[{byte}]" for source in (1, 0) for byte in range(4)),
    *(f"the sign of src{source}[{byte}]" for source in (1, 0) for byte in (1, 3)),
    "0x00",
    "0xff",
)
_PERM_IDIOMS = {
    0x05040100: "packs the low halves, with src0's on top",
    0x07060302: "packs the high halves, with src0's on top",
    0x01000504: "packs the low halves, with src1's on top",
    0x03020706: "packs the high halves, with src1's on top",
    0x00010203: "reverses src1's bytes",
    0x04050607: "reverses src0's bytes",
}


def _selection(raw: int) -> str:
    return _SELECTIONS[min(raw, len(_SELECTIONS) - 1)]


def _perm_sentence(value: Value) -> str:
    chosen = listed(value.says(f"byte{byte}") for byte in (3, 2, 1, 0))
    sentence = f"The result's bytes, from the highest, are {chosen}"
    return f"{sentence}: it {_PERM_IDIOMS[value.bits]}." if value.bits in _PERM_IDIOMS else f"{sentence}."


ENCODINGS = [
    Encoding(
        "v_cmp_class",
        "The float class mask of v_cmp_class: tests such as isnan, isinf and isfinite",
        32,
        [
            Row(
                DOCUMENTED,
                _SOURCE,
                *(Field(name, str(bit), f"if set, true for {words}") for bit, (name, words) in enumerate(_CLASSES)),
                notes=["Bits 31:10 are ignored. llvm.is.fpclass and __builtin_isfpclass take the same mask."],
            )
        ],
        example=0x207,
        sentence=_class_sentence,
        check=nothing_to_check,
    ),
    Encoding(
        "bitop3",
        "The truth table of v_bitop3: any Boolean logic on three inputs, like LOP3's lookup table",
        8,
        [
            Row(
                CDNA4 | GFX125,
                _SOURCE,
                _TruthTable("table", "7:0", "bit 4a + 2b + c is the result; also takes an expression, as a ^ (b & ~c)"),
            )
        ],
        example=0x96,
        sentence=_table_sentence,
        absent={DOCUMENTED & ~(CDNA4 | GFX125): "write its expression with &, |, ^ and ~"},
    ),
    Encoding(
        "v_perm",
        "The selector of v_perm_b32: a permute of the bytes of two registers",
        32,
        [
            Row(
                DOCUMENTED,
                _SOURCE,
                *(
                    Field(
                        f"byte{byte}",
                        f"{8 * byte + 7}:{8 * byte}",
                        "0-3: src1's bytes; 4-7: src0's; 8-11: a sign; 12: 0x00; more: 0xff",
                        reading=_selection,
                    )
                    for byte in range(4)
                ),
                notes=[
                    "src1 has the low numbers, and each selector has a byte. CUDA's __byte_perm gives its first "
                    "argument the low numbers, and each selector four bits."
                ],
            )
        ],
        example=0x05040100,
        sentence=_perm_sentence,
    ),
]
