"""Writes an instruction's modifiers as the assembler takes them, or as the arguments of its intrinsic."""

from collections.abc import Iterator

from flyviz.bits import Field, Value
from flyviz.encodings.modifiers.arguments import BOOLEANS, DATA, KEYWORDS, attribute_of, signatures, to_arguments
from flyviz.encodings.modifiers.forms import SOURCES, Switches
from flyviz.encodings.modifiers.vop3 import OP_SEL_ENTRIES, signed
from flyviz.syntax.languages import Language
from flyviz.targets import target

ENUM_PREFIXES = {
    **dict.fromkeys(("matrix_a_fmt", "matrix_b_fmt"), "MATRIX_FMT_"),
    **dict.fromkeys(("matrix_a_scale", "matrix_b_scale"), "MATRIX_SCALE_"),
    **dict.fromkeys(("matrix_a_scale_fmt", "matrix_b_scale_fmt"), "MATRIX_SCALE_FMT_"),
}
_NUMBERS = ("bitop3", "cbsz", "abid", "blgp")  # which an intrinsic takes as they are
# The assembler takes modifiers in this order alone.
_ORDER = """cbsz abid blgp neg matrix_a_fmt matrix_b_fmt matrix_a_scale matrix_b_scale matrix_a_scale_fmt
    matrix_b_scale_fmt index_key matrix_a_reuse matrix_b_reuse op_sel op_sel_hi neg_lo neg_hi clamp omod"""


def _modifier(field: Field, raw: int) -> str:
    if field.name == "omod":
        return field.says(raw)
    if field.max == 1 and not field.names:
        return field.name
    if isinstance(field, Switches):
        return f"{field.name}:{field.listing(raw)}"
    if field.name in ENUM_PREFIXES and raw in field.names:
        return f"{field.name}:{ENUM_PREFIXES[field.name]}{field.names[raw]}"
    return f"{field.name}:{raw}"


def _words(value: Value) -> Iterator[str]:
    layout, names = value.layout, _ORDER.split()
    if "abs" in layout:  # these two are written on the sources themselves
        names.remove("neg")
        modified = (value["neg"] | value["abs"]).bit_length()
        yield ", ".join(signed(value, place, source) for place, source in enumerate(SOURCES[:modified]))
    if "scale_a_byte" in layout:
        a, b = value["scale_a_byte"], value["scale_b_byte"]
        yield f"op_sel:[{a & 1},{b & 1},0] op_sel_hi:[{a >> 1},{b >> 1},0]"
    for name in names:
        if name in layout and value[name] != layout[name].default:
            yield _modifier(layout[name], value[name])


def _in_assembly(value: Value) -> str:
    if value.encoding == "op_sel":
        entries = ",".join(str(value.bits >> bit & 1) for bit in OP_SEL_ENTRIES[str(value.mode)])
        return f"op_sel:[{entries}]"
    if value.encoding == "bitop3":
        return f"bitop3:{value.bits:#x}"
    return " ".join(filter(None, _words(value)))


def _keyword(value: Value, parameter: str, number: int) -> str:
    words = ("false", "true") if parameter in BOOLEANS else KEYWORDS.get(attribute_of(parameter, value.layout), ())
    return words[number] if number < len(words) else str(number)


def _in_llvm(parameter: str, number: int) -> str:
    if parameter in BOOLEANS:
        return f"i1 {'true' if number else 'false'}"
    return f"{'i16' if parameter == 'modC' else 'i32'} {number}"


def _in_rocdl(value: Value, parameters: list[str], arguments: dict[str, int]) -> str:
    """As LLVM 24 prints it: an MFMA's in place, a WMMA's formats by name, and its flags as attributes."""
    if value.encoding.startswith("mfma"):
        return ", ".join(f"%{name}" if name in DATA else _keyword(value, name, arguments[name]) for name in parameters)
    operands = [f"%{name}" for name in parameters if name in DATA]
    named = {name: f"{name} = {_keyword(value, name, number)}" for name, number in arguments.items()}
    flags = [text for name, text in named.items() if name in BOOLEANS and arguments[name]]
    listing = ", ".join([*operands, *(text for name, text in named.items() if name not in BOOLEANS)])
    return f"{listing} {{{', '.join(flags)}}}" if flags else listing


def _in_python(value: Value, parameter: str, number: int) -> str:
    """The wrappers of the scaled instructions take numbers, and the other builders want their enums as attributes."""
    attribute = attribute_of(parameter, value.layout)
    if attribute and not value.encoding.endswith("_scale"):
        return f'ir.Attribute.parse("#rocdl<{attribute} {_keyword(value, parameter, number)}>")'
    return str(bool(number) if parameter in BOOLEANS else number)


def _in_flydsl(value: Value, parameters: list[str], arguments: dict[str, int]) -> str:
    texts = {name: _in_python(value, name, number) for name, number in arguments.items()}
    if not value.encoding.startswith("mfma"):
        given = (f"{name}={text}" for name, text in texts.items())
        return ", ".join([*(name for name in parameters if name in DATA), *given])
    listing = ", ".join(texts.get(name, name) for name in parameters)
    return f"[{listing}]" if value.mode in ("1 block", "f8f6f4") else listing  # these have wrappers, which take a list


def _in_call(value: Value, language: Language, parameters: list[str], arguments: dict[str, int]) -> str:
    if language == "mlir":
        return _in_rocdl(value, parameters, arguments)
    if language == "llvm":
        return ", ".join(f"%{name}" if name in DATA else _in_llvm(name, arguments[name]) for name in parameters)
    if language == "hip":
        return ", ".join(name if name in DATA else f"/*{name}=*/{arguments[name]}" for name in parameters)
    return _in_flydsl(value, parameters, arguments)


def spell_modifiers(value: Value, language: Language) -> str | None:
    """What no intrinsic can say is given as assembly, for an inline statement. None for a plain number."""
    is_assembly = language in ("asm", "dump")
    if value.encoding in ("v_perm", "v_cmp_class") or (value.encoding in _NUMBERS and not is_assembly):
        return None
    if is_assembly:
        return _in_assembly(value)
    choices = signatures(value.layout, target(value.arch))
    if language in ("mlir", "flydsl"):  # LLVM 24 has the shorter lists of gfx1250's float WMMAs
        choices = sorted(choices, key=lambda parameters: {"signA", "modC"} <= set(parameters))
    for parameters in choices:
        if (arguments := to_arguments(value, parameters)) is not None:
            return _in_call(value, language, parameters, arguments)
    return _in_assembly(value)
