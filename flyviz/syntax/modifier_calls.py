"""The modifiers that a call passes to a matrix or dot-product intrinsic, and the mask or selector of a few others."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

from flyviz.bits import Layout
from flyviz.encodings.catalogue import encoding, read
from flyviz.encodings.modifiers.arguments import DATA, KEYWORDS, PARAMETERS, attribute_of, from_arguments, signatures
from flyviz.findings import FlyvizError
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.mentions import Mention, Reading
from flyviz.targets import Target

_WITH_FORMS = ("mfma_scale", "wmma_scale", "mfma", "wmma", "vop3p", "vop3")
# Each with its encoding, and how many arguments it has; the last is the constant.
_CONSTANTS = {
    "perm": ("v_perm", 3),
    "class": ("v_cmp_class", 2),
    "bitop3": ("bitop3", 4),
    "cluster_load": ("m0_cluster_load", 3),
    "cluster_load_async_to_lds": ("m0_cluster_load", 5),
}
_NAME = re.compile(
    r"(perm|class|bitop3|cluster[._]load(?:[._]async[._]to[._]lds)?)(?:[fh]|[._](?:[bif]|bf)\d+(?:\.\w+)?)?"
    r"|(?:s?mfma|s?wmma)c?[._].+|(?:su|s|u)dot[248]_?"
)
_DOT = re.compile(r"(su|s|u)dot([248])")
_DOT_TYPES = {"su": "i32_iu", "s": "i32_i", "u": "u32_u"}
_OVERLOAD = re.compile(r"_(?:v\d+[a-z]+\d+|w32|w64|tied)(?:_.*)?$")
_PARAMETERS = {name.lower(): name for name in PARAMETERS}
_ATTRIBUTE = re.compile(r"#rocdl(?:<\w+ |\.\w+<)([\w| ]+)>")
_TRUTH = {"true": 1, "false": 0}


class Argument(Protocol):
    """`number` raises NotConstant where the value is not certain."""

    @property
    def text(self) -> str: ...
    @property
    def number(self) -> Callable[[], int]: ...
    def read(self, kind: str, gpu: Target, mode: str | None = None) -> Reading: ...


class Call(NamedTuple):
    name: str  # without its prefix
    span: tuple[int, int]
    positional: Sequence[Argument]
    named: Mapping[str, Argument] = {}
    has_keywords: bool = False  # whether a bare word is one of MLIR's, and not a variable


def takes_modifiers(intrinsic: str) -> bool:
    return bool(_NAME.fullmatch(intrinsic))


@lru_cache(maxsize=1024)
def form_of(mnemonic: str, gpu: Target) -> tuple[str, str] | None:
    """The encoding and the mode of an instruction's modifiers."""
    for name in _WITH_FORMS:
        mode_for = encoding(name).mode_for
        if mode_for and (mode := mode_for(mnemonic, gpu)):
            return name, mode
    return None


def matters_at_default(name: str, mode: str) -> bool:
    """With no modifier these still say something: that the elements are FP8, or unsigned."""
    return mode in ("f8f6f4", "dot iu") or (name == "wmma" and mode.endswith("integer"))


def _mnemonic(intrinsic: str) -> str:
    """An intrinsic is named as its instruction is, with the types of its overload after that."""
    name = intrinsic.replace(".", "_").removesuffix("_")
    if dot := _DOT.fullmatch(name):
        return f"v_dot{dot[2]}_{_DOT_TYPES[dot[1]]}{32 // int(dot[2])}"
    return f"v_{_OVERLOAD.sub('', name)}"


@lru_cache(maxsize=1024)
def _layout(intrinsic: str, gpu: Target) -> Layout | None:
    """An instruction that the GPU lacks has no modifiers there."""
    name, mode = form_of(_mnemonic(intrinsic), gpu) or ("vop3", "")
    kind = encoding(name)
    return kind.layout(gpu, mode) if gpu.generation in kind.having(mode) else None


def _number(parameter: str, argument: Argument, layout: Layout, has_keywords: bool) -> int:
    if argument.text in _TRUTH:
        return _TRUTH[argument.text]
    if (attribute := _ATTRIBUTE.search(argument.text)) or has_keywords:
        word = (attribute[1] if attribute else argument.text).replace(" ", "")
        if word in (words := KEYWORDS.get(attribute_of(parameter, layout), ())):
            return words.index(word)
    return argument.number()


def _by_parameter(call: Call, layout: Layout, gpu: Target) -> dict[str, Argument] | None:
    """None where the call has a shape that is not known."""
    spelled = {key.replace("_", "").lower(): argument for key, argument in call.named.items()}
    named = {_PARAMETERS[key]: argument for key, argument in spelled.items() if key in _PARAMETERS}
    choices = signatures(layout, gpu)
    if any(len(call.positional) == sum(name in DATA for name in parameters) for parameters in choices):
        return named
    for parameters in choices:
        if len(call.positional) == len(parameters):
            pairs = zip(parameters, call.positional, strict=True)
            return {name: argument for name, argument in pairs if name not in DATA} | named
    return None


def _read(call: Call, arguments: dict[str, Argument], layout: Layout, gpu: Target) -> Reading:
    numbers = {name: _number(name, argument, layout, call.has_keywords) for name, argument in arguments.items()}
    return Reading(read(layout.encoding, from_arguments(layout, numbers), gpu, layout.mode), "arguments")


def _modifies(reading: Callable[[], Reading]) -> bool:
    try:
        value = reading().value
    except FlyvizError:
        return True
    return value is None or value.bits != value.layout.pack({})


def _is_constant(argument: Argument) -> bool:
    try:
        argument.number()
    except NotConstant:
        return False
    return True


def in_constant(kind: str, argument: Argument, span: tuple[int, int], gpu: Target) -> Iterator[Mention]:
    """Only a truth table must be a constant; a selector or a mask may be computed at run time."""
    if kind == "bitop3" or _is_constant(argument):
        yield Mention(*span, kind, partial(argument.read, kind, gpu))


def in_modified_call(call: Call, gpu: Target) -> Iterator[Mention]:
    """A call that modifies nothing is passed over, as is a selector or a mask that is computed at run time."""
    if not (name := _NAME.fullmatch(call.name)):
        return
    if name[1]:
        kind, count = _CONSTANTS[name[1].replace(".", "_")]
        if len(call.positional) == count:
            yield from in_constant(kind, call.positional[-1], call.span, gpu)
    elif (layout := _layout(call.name, gpu)) and (arguments := _by_parameter(call, layout, gpu)) is not None:
        reading = partial(_read, call, arguments, layout, gpu)
        if matters_at_default(layout.encoding, str(layout.mode)) or _modifies(reading):
            yield Mention(*call.span, layout.encoding, reading)
