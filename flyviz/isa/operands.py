"""The operands of an instruction, from their text."""

import re
from itertools import pairwise
from typing import NamedTuple, cast

from flyviz.findings import FlyvizError
from flyviz.isa.registers import BANK_SIZES, FIRST_TTMP, SPECIAL, Bank, Register
from flyviz.isa.statements import Symbols
from flyviz.syntax.constants import NotConstant


class Immediate(NamedTuple):
    value: int | float


class Label(NamedTuple):
    """An expression over places in the code, or over symbols that have no value yet."""

    expression: str
    names: tuple[str, ...]  # those that this listing must define


class Keyword(NamedTuple):
    """An operand that is no register of the wave: off, null, src_shared_base, hwreg(...), mrt0."""

    text: str


class Modifier(NamedTuple):
    name: str
    value: str = ""
    number: int | None = None  # the value of an offset or a truth table, where it is known


Operand = Register | Immediate | Label | Keyword

_FLAG_NAMES = """offen idxen addr64 glc slc dlc sc0 sc1 nt nv lds gds tfe lwe d16 a16 r128 da unorm clamp high done
    compr vm row_en row_mirror row_half_mirror scale_offset matrix_a_reuse matrix_b_reuse"""
_SETTING_NAMES = """offset offset0 offset1 inst_offset th scope format dfmt nfmt dmask dim mul div op_sel op_sel_hi neg
    neg_lo neg_hi cbsz abid blgp dst_sel dst_unused src0_sel src1_sel quad_perm row_shl row_shr row_ror row_share
    row_xmask row_bcast row_newbcast wave_shl wave_shr wave_rol wave_ror row_mask bank_mask bound_ctrl fi dpp8 wait_exp
    wait_vdst wait_va_vdst wait_vm_vsrc index_key byte_sel bitop3 scale_sel matrix_a_fmt matrix_b_fmt matrix_a_scale
    matrix_b_scale matrix_a_scale_fmt matrix_b_scale_fmt"""
_FLAGS, _SETTINGS = frozenset(_FLAG_NAMES.split()), frozenset(_SETTING_NAMES.split())
_NUMERIC_SETTINGS = frozenset(["offset", "offset0", "offset1", "bitop3"])
_SDWA_SELECTS, _SDWA_PART = ("dst_sel", "src0_sel", "src1_sel"), re.compile(r"BYTE_[0-3]|WORD_[01]|DWORD", re.I)
_KEYWORD = re.compile(
    r"(?:off|null|(?:flat_scratch|src_flat_scratch_base|xnack_mask|tba|tma)(?:_lo|_hi)?"
    r"|(?:src_)?(?:vccz|execz|lds_direct|(?:shared|private)_(?:base|limit)|pops_exiting_wave_id)"
    r"|attr\d+\.[xyzw]|p[12]?0|mrt[z\d]|(?:pos|param)\d+|prim|dual_src_blend[01])$|\{|uc_version_"
    r"|(?:hwreg|sendmsg|gpr_idx|abs|neg|sext|lit|lit64|max|or|\w+cnt|\w+cnt_sat|depctr_\w+|instid[01]|instskip)\("
)
_REGISTER = re.compile(r"(v|s|a|acc|ttmp)(?:(\d{1,4})|\[([^\]:]*)(?::([^\]]*))?\])(?:\.([lh]))?")
_SOURCE_MODIFIER = re.compile(r"-?\|(.+)\||(?:-?abs|neg|sext|lit|lit64)\((.+)\)|-(.+)")
_APPLIED = {
    **dict.fromkeys(("-|", "-abs("), ("abs", "neg")),
    **dict.fromkeys(("|", "abs("), ("abs",)),
    **dict.fromkeys(("-", "neg("), ("neg",)),
    "sext(": ("sext",),
    "lit": (),
}
_FLOAT = re.compile(r"-?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?|-?0x[\da-f.]+p[-+]?\d+")
_NAME = re.compile(r"(?<![\w.$@])(?:[A-Za-z_.$][\w.$]*+|\d+[bf]\b)(@[\w@]+)?")
_PLACEHOLDER = re.compile(r"[|-]*(?:[%\\]|\$\d)")  # of inline assembly, or of a macro
# The assembler lets commas be left out, and spaces stand almost anywhere.
# Bars mean an absolute value at the start of an operand or round a register, and otherwise "or".
_BARS = re.compile(r"((?:^|,)[\s-]*+)\|\s*+([-\w.]++)\s*\||\|\s*+([a-z]+\s*\[[^\]]*\]|[sv]\d+)(\.[lh])?\s*\|", re.I)
_SPACE_IN_AN_OPERAND = re.compile(r"(?<=[-+*/%&|^:<>~])\s+|\s+(?=[+*/%&|^:<>(]|-\s|-[\d(])|(?<=\b[sva])\s+(?=\[)")
_WORD = re.compile(
    r"(?:[^\s,\[({]|\[(?:[^\[\]]|\[[^\]]*\])*+\]?|\((?:[^()]|\((?:[^()]|\([^()]*\))*+\))*+\)?|\{[^}]*\}?)+"
)
_IS_PLAIN = re.compile(r"(?:[\w.]++(?::\w++|\[[\w+:]++\])?(?:,? |$))*+$")


def words_of(operands: str) -> list[str]:
    """One for each operand or modifier."""
    if _IS_PLAIN.match(operands):
        return operands.replace(",", " ").split()
    return _WORD.findall(_SPACE_IN_AN_OPERAND.sub("", _BARS.sub(r"\1abs(\2\3\4)", operands)))


def _register(match: re.Match[str], symbols: Symbols) -> Register:
    bank, number, low, high, half = match.groups("")
    first = int(number) if number else symbols.evaluate(low)
    last = symbols.evaluate(high) if high else first
    bank, offset = {"acc": ("a", 0), "ttmp": ("s", FIRST_TTMP)}.get(bank.lower(), (bank.lower(), 0))
    if not 0 <= first <= last < BANK_SIZES[bank] - offset:
        raise FlyvizError(f"there are no registers {bank}[{first}:{last}]")
    return Register(cast(Bank, bank), first + offset, last + offset, half.lower())


def _as_register(word: str, symbols: Symbols) -> Register | None:
    name = word.lower().removeprefix("src_")
    if name in SPECIAL:
        return SPECIAL[name]
    match = _REGISTER.fullmatch(word) or _REGISTER.fullmatch(word[:1].lower() + word[1:])
    if match:
        return _register(match, symbols)
    wrapped = _SOURCE_MODIFIER.fullmatch(word)
    inner = wrapped and _as_register(wrapped[wrapped.lastindex or 0].strip(), symbols)
    if not inner:
        return None
    applied = next(names for start, names in _APPLIED.items() if word.startswith(start))
    return inner._replace(source_modifiers=inner.source_modifiers + applied)


def _number_of(name: str, value: str, symbols: Symbols) -> int | None:
    try:
        return symbols.evaluate(value) if name in _NUMERIC_SETTINGS else None
    except NotConstant:
        return None


def _as_modifier(word: str, symbols: Symbols) -> Modifier | None:
    name, colon, value = word.partition(":")
    name = name.lower()
    if name in _SDWA_SELECTS and not _SDWA_PART.fullmatch(value):
        raise FlyvizError(f"`{value[:40]}` is no part of a register")
    if name in (_SETTINGS if colon else _FLAGS) or name.removeprefix("no") in _FLAGS:
        return Modifier(name, value, _number_of(name, value, symbols))
    if colon and name.isidentifier():
        raise FlyvizError(f"`{name[:40]}` is not a modifier that flyviz knows")
    return None


def _as_number(word: str, symbols: Symbols) -> Immediate | Label:
    if _FLOAT.fullmatch(word.lower()):
        return Immediate(float.fromhex(word) if "x" in word.lower() else float(word))
    try:
        return Immediate(symbols.evaluate(word))
    except NotConstant:
        names = list(_NAME.finditer(word))
        if not names:
            raise
        return Label(word, tuple(name[0] for name in names if not name[1]))


def _joined(items: tuple[Operand | Modifier, ...]) -> tuple[Operand | Modifier, ...]:
    """`[v4,v5]` is one operand, v[4:5]. An image's scattered addresses stay apart."""
    registers = [item for item in items if isinstance(item, Register)]
    if len(registers) < max(len(items), 2) or any(register.first != register.last for register in registers):
        return items
    if any(left.bank != right.bank or left.last + 1 != right.first for left, right in pairwise(registers)):
        return items
    return (registers[0]._replace(last=registers[-1].last),)


def _undefined_inside(word: str, symbols: Symbols) -> tuple[Label, ...]:
    """Keeps the name in `abs(name)` in sight, since it may be a mistyped register."""
    wrapped = _SOURCE_MODIFIER.fullmatch(word)
    inside = parse_word(wrapped[wrapped.lastindex or 0], symbols) if wrapped else ()
    return tuple(item for item in inside if isinstance(item, Label))


def parse_word(word: str, symbols: Symbols) -> tuple[Operand | Modifier, ...]:
    if register := _as_register(word, symbols):
        return (register,)
    if _PLACEHOLDER.match(word):
        raise FlyvizError(f"`{word[:40]}` stands for an operand that is not given here")
    if word[0] == "[":
        return _joined(tuple(item for inner in words_of(word.strip()[1:-1]) for item in parse_word(inner, symbols)))
    if modifier := _as_modifier(word, symbols):
        return (modifier,)
    if word.startswith(("lit(", "lit64(")):  # the same number, in a word of its own
        return (_as_number(word[word.index("(") :], symbols),)
    if _KEYWORD.match(word.lower().lstrip("-")):
        return _undefined_inside(word, symbols) or (Keyword(word),)
    return (_as_number(word, symbols),)
