"""The modifiers written on a vector or matrix instruction, each read as that instruction reads it."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from flyviz.bits import Layout
from flyviz.encodings.catalogue import build, encoding, read
from flyviz.encodings.modifiers.forms import Switches
from flyviz.encodings.modifiers.vop3 import OP_SEL_ENTRIES, whole_registers
from flyviz.findings import Finding, FlyvizError, listed
from flyviz.isa.opcodes import opcodes_of, without_encoding
from flyviz.isa.statements import Statement, Symbols, split_operands
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.mentions import Mention, Reading, numeric
from flyviz.syntax.modifier_calls import form_of, matters_at_default
from flyviz.syntax.modifier_spelling import ENUM_PREFIXES
from flyviz.targets import Target

# A cheap test, which most lines fail.
MAY_BE_MODIFIED = re.compile(
    r"op_sel|neg|abs\(|clamp|mul *:|div *:|cbsz|abid|blgp|matrix_|index_key|bitop3|_class_|v_perm_b32|f8f6f4|_iu[48]"
    r"|[, ](?:\||-[|a-z%$])"
)
_MODIFIER = re.compile(
    r"(?<![^\s,])(?:(clamp|matrix_[ab]_reuse)(?![^\s,])"
    r"|(cbsz|abid|blgp|op_sel(?:_hi)?|neg(?:_lo|_hi)?|mul|div|index_key|bitop3|matrix_[ab]_\w+)"
    r"\s*:\s*(\[[^\]]*\]|(?:[^\s,]|\s+(?=[-+*/|&^<>])|(?<=[-+*/|&^<>(])\s+|\s+(?=\)))+))"
)
_STARTS_WITH_A_MODIFIER = re.compile(r"\s*(?:cbsz|abid|blgp|bitop3|op_sel\w*|neg_\w+|matrix_\w+):[\d\[M]")
_NEGATED = re.compile(r"neg\(|-\s*(?:\||abs\(|[vs](?:\d+\b|\[)|[%$]\w|vcc|ttmp\d|m0\b)")
_ABSOLUTE = re.compile(r"(?:-|neg\()?\s*(?:\||abs\()")
_MAY_BE_SIGNED = re.compile(r",\s*[-|]|abs\(|neg\(|^[-|]")
_IN_ANOTHER_WORD = re.compile(r"_sdwa|(?<!_e64)_dpp|_sel:[BWD]|row_|wave_|quad_perm|dpp8")
_SCALINGS = {("mul", 1): 0, ("div", 1): 0, ("mul", 2): 1, ("mul", 4): 2, ("div", 2): 3}
_CONSTANT_OPERANDS = (("v_perm_b32", "v_perm"), ("v_cmp_class_", "v_cmp_class"), ("v_cmpx_class_", "v_cmp_class"))


def _unknown(mnemonic: str, names: list[str]) -> Reading:
    message = f"What {listed(names)} does depends on the instruction, and is not known for {mnemonic[:60]}."
    return Reading(None, "", (Finding("note", "unknown-modifier", message),))


def _entries(name: str, text: str, symbols: Symbols) -> list[int]:
    entries = [symbols.evaluate(entry) for entry in split_operands(text[1:-1])] if text.startswith("[") else []
    if not 0 < len(entries) <= 4 or not set(entries) <= {0, 1}:
        raise FlyvizError(f"{name} takes a list of up to four 0s and 1s, such as {name}:[0,1].")
    return entries


def _mask(entries: list[int]) -> int:
    return sum(entry << place for place, entry in enumerate(entries))


@lru_cache(maxsize=1024)
def _results(mnemonic: str, gpu: Target) -> int:
    """How many operands come before the sources."""
    opcode = opcodes_of(gpu.generation).get(mnemonic)
    return len(opcode.roles) - len(opcode.roles.lstrip("wWb")) if opcode else 1


def _signs(sources: list[str], symbols: Symbols) -> dict[str, int]:
    # An operand of inline assembly that is bound to a number is only a negative number.
    negated = [bool(_NEGATED.match(source)) and symbols.lookup(source[1:]) is None for source in sources[:3]]
    absolute = [bool(_ABSOLUTE.match(source)) for source in sources[:3]]
    return {name: _mask(list(map(int, marks))) for name, marks in (("neg", negated), ("abs", absolute)) if any(marks)}


def _raw(layout: Layout, name: str, text: str, sources: int, symbols: Symbols) -> int | str:
    field = layout[name]
    if not text:
        return 1
    if isinstance(field, Switches):
        present = (1 << sources) - 1  # the entries of a source that is not there keep their default
        return (_mask(_entries(name, text, symbols)) & present | field.default & ~present) & field.max
    if name in ENUM_PREFIXES and text.startswith("MATRIX_"):
        return text.removeprefix(ENUM_PREFIXES[name])
    return symbols.evaluate(text)


def _scaling(name: str, text: str, symbols: Symbols) -> int:
    if (key := (name, symbols.evaluate(text))) not in _SCALINGS:
        raise FlyvizError("The output modifier is one of mul:2, mul:4 and div:2.")
    return _SCALINGS[key]


def _scale_bytes(written: dict[str, str], symbols: Symbols) -> dict[str, int]:
    low, high = (_mask(_entries(name, written.pop(name, "[0]"), symbols)) for name in ("op_sel", "op_sel_hi"))
    return {f"scale_{matrix}_byte": low >> place & 1 | (high >> place & 1) << 1 for place, matrix in enumerate("ab")}


class _Modified(NamedTuple):
    """All of an instruction that its modifiers' meaning depends on."""

    mnemonic: str
    encoding: str
    mode: str
    written: tuple[tuple[str, str], ...]  # each modifier's name and text
    signs: tuple[tuple[str, int], ...]
    sources: int


def _modifiers(instruction: _Modified, symbols: Symbols, gpu: Target) -> Reading:
    mnemonic, name, mode, *_ = instruction
    layout = encoding(name).layout(gpu, mode)
    written = dict(instruction.written)
    fields: dict[str, int | str] = dict(instruction.signs)
    if name == "mfma_scale":
        fields.update(_scale_bytes(written, symbols))
    for modifier, text in written.items():
        if modifier in ("mul", "div"):
            fields["omod"] = _scaling(modifier, text, symbols)
        elif modifier in layout and not (modifier == "neg" and "abs" in layout):
            fields[modifier] = _raw(layout, modifier, text, instruction.sources, symbols)
        else:
            return _unknown(mnemonic, [modifier])
    if lacking := [field for field in fields if field not in layout]:
        return _unknown(mnemonic, lacking)
    return Reading(build(name, gpu, fields, mode))


@lru_cache(maxsize=1024)
def _literal_modifiers(instruction: _Modified, gpu: Target) -> Reading:
    return _modifiers(instruction, Symbols(), gpu)


def _read(instruction: _Modified, symbols: Symbols, gpu: Target) -> Reading:
    """A compiler writes the same few lists thousands of times, with no symbol in them."""
    try:
        return _literal_modifiers(instruction, gpu)
    except NotConstant:
        return _modifiers(instruction, symbols, gpu)


def _op_sel(mnemonic: str, text: str, symbols: Symbols, gpu: Target) -> Reading:
    kind, entries = encoding("op_sel"), _entries("op_sel", text, symbols)
    mode = kind.mode_for(mnemonic, gpu) if kind.mode_for else None
    if mode is None or any(entries[len(OP_SEL_ENTRIES[mode]) :]):
        return _unknown(mnemonic, ["op_sel"])
    bits = sum(entry << bit for entry, bit in zip(entries, OP_SEL_ENTRIES[mode], strict=False))
    if bits & (kind.layout(gpu, mode).unused | whole_registers(mnemonic)):
        return _unknown(mnemonic, ["op_sel"])
    return Reading(read("op_sel", bits, gpu, mode))


@lru_cache(maxsize=1024)
def constant_operand(mnemonic: str) -> str | None:
    """The encoding of this instruction's last operand."""
    return next((name for start, name in _CONSTANT_OPERANDS if mnemonic.startswith(start)), None)


def _is_constant(text: str, symbols: Symbols) -> bool:
    try:
        symbols.evaluate(text)
    except NotConstant:
        return False
    return True


def _no_instruction() -> Reading:
    message = "What a modifier means depends on its instruction: give the whole line."
    return Reading(None, "", (Finding("note", "unknown-modifier", message),))


def _with_no_instruction(line: str, symbols: Symbols, gpu: Target) -> Iterator[Mention]:
    for match in _MODIFIER.finditer(line):
        if (name := match[2]) in ("cbsz", "abid", "blgp", "bitop3"):
            yield Mention(*match.span(), name, partial(numeric, name, match[3], "asm", gpu, symbols.lookup))
        else:
            yield Mention(*match.span(), "vop3p", _no_instruction)


def in_modifiers(line: str, instruction: Statement, symbols: Symbols, gpu: Target) -> Iterator[Mention]:
    """Places count from the instruction's mnemonic."""
    code, mnemonic = line[instruction.column : instruction.end], instruction.mnemonic
    if _STARTS_WITH_A_MODIFIER.match(line):
        yield from (mention.moved(-instruction.column) for mention in _with_no_instruction(line, symbols, gpu))
    if not mnemonic.startswith("v_"):
        return
    matches = list(_MODIFIER.finditer(code))
    written = {match[1] or match[2]: match[3] or "" for match in matches}
    start = matches[0].start() if matches else len(code)
    head = code[len(mnemonic) : start].strip(" \t,")
    is_extended = bool(_IN_ANOTHER_WORD.search(code)) and "_e64" not in mnemonic
    mnemonic = without_encoding(mnemonic)
    sources = split_operands(head)[_results(mnemonic, gpu) :]

    if (kind := constant_operand(mnemonic)) and sources and _is_constant(sources[-1], symbols):
        at = code.rindex(sources[-1], 0, start)
        yield Mention(at, at + len(sources[-1]), kind, partial(numeric, kind, sources[-1], "asm", gpu, symbols.lookup))
    if mnemonic.startswith("v_bitop3"):
        table = partial(numeric, "bitop3", written.pop("bitop3", "0"), "asm", gpu, symbols.lookup)
        yield Mention(start if matches else 0, len(code), "bitop3", table)
    if is_extended or "::" in code:
        return
    if not (form := form_of(mnemonic, gpu)):
        if written:
            yield Mention(start, len(code), "vop3p", partial(_unknown, mnemonic, list(written)))
        return
    if form[0] == "vop3" and "op_sel" in written:
        yield Mention(start, len(code), "op_sel", partial(_op_sel, mnemonic, written.pop("op_sel"), symbols, gpu))
    signs = _signs(sources, symbols) if _MAY_BE_SIGNED.search(head) else {}
    if written or signs or matters_at_default(*form):
        modified = _Modified(mnemonic, *form, tuple(written.items()), tuple(signs.items()), len(sources))
        yield Mention(start if written and not signs else 0, len(code), form[0], partial(_read, modified, symbols, gpu))
