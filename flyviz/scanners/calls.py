"""Calls of AMDGPU intrinsics, which C, FlyDSL, MLIR and LLVM IR name alike: which argument holds which encoding."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from flyviz.encodings.catalogue import build, encoding
from flyviz.encodings.events import PORTABLE
from flyviz.findings import Finding
from flyviz.isa.fields import IMMEDIATES
from flyviz.scanners.buffer_sizes import clamped_size_faults, size_faults, stride_faults
from flyviz.syntax.constants import Dialect, Lookup, NotConstant, evaluate
from flyviz.syntax.mentions import Mention, Reading, access_kind, as_written
from flyviz.syntax.modifier_calls import Call, in_modified_call
from flyviz.targets import Target

MAX_CALL = 4000
_POSITIONS = {
    **{name: (kind, 0) for name, kind in IMMEDIATES.items()},
    **{name: (name, 0) for name in ("sched_barrier", "sched_group_barrier", "iglp_opt")},
    "s_getreg": ("hwreg", 0),
    "s_setreg": ("hwreg", 0),
    "ds_swizzle": ("ds_swizzle", -1),
    "mov_dpp": ("dpp_ctrl", -4),
    "update_dpp": ("dpp_ctrl", -4),
    "mov_dpp8": ("dpp8", -1),
    "make_buffer_rsrc": ("buffer_flags", -1),
}
_WITH_POLICY = re.compile(
    r"(raw|struct)(_ptr)?_(atomic_)?t?buffer_|(global_)?load_(async_)?(to_)?lds|tensor_(load|store)"
)
_BRACKETS = re.compile(r"[()\[\]{},]|<\d+ x |<i32|(?<=[\dn] )>|(?<=[\da-z])>(?=[,) ])")


class Argument(NamedTuple):
    start: int
    end: int
    text: str


class Operand(NamedTuple):
    """An argument in any language. `number` raises NotConstant where its value is not certain."""

    text: str
    dialect: Dialect
    number: Callable[[], int]
    bits: int | None = None  # where the IR gives its type

    def read(self, kind: str, gpu: Target, mode: str | None = None) -> Reading:
        return as_written(kind, self.number(), self.text, self.dialect, gpu, mode)


def written(text: str, dialect: Dialect, lookup: Lookup | None = None, bits: int | None = None) -> Operand:
    return Operand(text, dialect, partial(evaluate, text, dialect, lookup), bits)


@lru_cache(maxsize=1024)
def magic_argument(name: str) -> tuple[str, int, str | None] | None:
    """For an intrinsic's name without its prefix: the encoding, the argument that holds it, and its mode."""
    name = name.replace(".", "_")
    if _WITH_POLICY.match(name):
        return "cache_policy", -1, access_kind(name)
    base = re.sub(r"(_(v?\d*[if]\d+|p\d|l))+$", "", name)  # overloads carry their types
    return (*_POSITIONS[base], None) if base in _POSITIONS else None


def arguments(text: str, start: int, vectors: bool = False) -> tuple[list[Argument], int]:
    """The arguments of the call whose bracket opens just before `start`, and where the call ends."""
    parsed, depth, first = [], 0, start
    for mark in _BRACKETS.finditer(text, start, start + MAX_CALL):
        symbol = mark[0][0]
        if symbol in "<>" and not vectors:
            continue
        if depth == 0 and symbol in ",)":
            if piece := text[first : mark.start()].strip():
                parsed.append(Argument(first, mark.start(), piece))
            if symbol == ")":
                return parsed, mark.end()
            first = mark.end()
        elif symbol != ",":
            depth += 1 if symbol in "([{<" else -1
    return [], (start + MAX_CALL if len(text) > start + MAX_CALL else start)


def scheduling_keywords(kind: str, text: str, gpu: Target) -> Reading:
    """A scheduling mask as ROCDL spells it: `valu|salu`, or `none`."""
    return Reading(build(kind, gpu, {word: 1 for word in re.findall(r"\w+", text) if word != "none"}))


def _known(operand: Operand | None) -> int | None:
    try:
        return operand.number() if operand else None
    except NotConstant:
        return None


def _size_and_stride_faults(
    stride: Operand | None, size: Operand | None, is_clamped: bool, gpu: Target
) -> list[Finding]:
    faults: list[Finding] = []
    if stride and (step := _known(stride)) is not None:
        faults += stride_faults(step, "|" in stride.text, gpu)
    if size and (count := _known(size)) is not None:
        if size.bits == 32:  # the intrinsic's form before LLVM 22, which is widened with zeros
            count %= 1 << 32
        faults += clamped_size_faults(count) if is_clamped else size_faults(count, gpu)
    return faults


def _resource(stride: Operand, size: Operand, flags: Operand, gpu: Target) -> Reading:
    """`make.buffer.rsrc`. A check by index is a fault only where the buffer is known to be raw."""
    faults = _size_and_stride_faults(stride, size, False, gpu)
    try:
        value, how, _ = flags.read("buffer_flags", gpu)
    except NotConstant as error:
        return Reading(None, "", (*faults, Finding("note", "not-constant", str(error))))
    assert value is not None
    own = (finding for finding in value.findings if finding.kind != "bounds-check" or _known(stride) == 0)
    return Reading(value, how, (*own, *faults))


def in_descriptor_helper(
    stride: Operand | None, size: Operand | None, is_clamped: bool, span: tuple[int, int], gpu: Target
) -> Iterator[Mention]:
    """FlyDSL's helpers choose the flags themselves, so a call is a use only where its size or stride is at fault."""
    if faults := _size_and_stride_faults(stride, size, is_clamped, gpu):
        yield Mention(*span, "buffer_rsrc", partial(Reading, None, "", tuple(faults)))


def _if_present(kind: str, gpu: Target, read: Callable[[], Reading]) -> Reading:
    encoding(kind).layout(gpu)  # an instruction that the GPU lacks is a fault, whatever its argument
    return read()


def _too_long() -> Reading:
    raise NotConstant(f"This call does not close within the limit of {MAX_CALL:,} characters, so it was not read.")


def in_call(name: str, given: list[Operand], span: tuple[int, int], gpu: Target) -> Iterator[Mention]:
    """The encoding among the positional arguments `given` to the intrinsic `name`."""
    if name.replace(".", "_") == "s_wait_event_export_ready":
        name, given = "s_wait_event", [written(str(PORTABLE[True]), "c")]
    if not (magic := magic_argument(name)):
        yield from in_modified_call(Call(name, span, given), gpu)
        return
    kind, position, mode = magic
    if not given and span[1] - span[0] > MAX_CALL:
        yield Mention(span[0], span[1] - MAX_CALL, kind, _too_long)
    if not -len(given) <= position < len(given):
        return
    read = partial(given[position].read, kind, gpu, mode)
    if kind == "buffer_flags" and len(given) >= 3:
        read = partial(_resource, given[-3], given[-2], given[-1], gpu)
    needs = "tdm_group0" if name.startswith("tensor") and gpu.generation not in encoding("tdm_group0").on else kind
    yield Mention(*span, needs, partial(_if_present, needs, gpu, read))
