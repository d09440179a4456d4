"""Every encoding by name: decode, encode and search."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from flyviz.bits import Layout, Value, whole
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.table import Encoding
from flyviz.findings import Finding, FlyvizError, listed, unknown_name
from flyviz.generations import Generation
from flyviz.shown import Shown, as_svg
from flyviz.targets import GENERATIONS, Target, describe, merged, target

ALIASES = {
    "s_wait_alu": "depctr",
    "s_waitcnt_depctr": "depctr",
    "s_sendmsghalt": "s_sendmsg",
    "s_sendmsg_rtn": "s_sendmsg",
    "s_barrier_signal": "barrier_id",
    "s_barrier_signal_isfirst": "barrier_id",
    "s_barrier_wait": "barrier_id",
    "aux": "cache_policy",
    "v#": "buffer_rsrc",
    "srd": "buffer_rsrc",
    "t#": "image_rsrc",
    "image": "image_rsrc",
    "s#": "sampler",
    "dispatch_header": "aql_header",
    "s_barrier_init": "m0_barrier",
    "named_barrier": "m0_barrier",
    "cluster_load": "m0_cluster_load",
    "dpp": "dpp_ctrl",
    "e_flags": "elf_e_flags",
    "opsel": "op_sel",
    "smfmac": "mfma",
    "swmmac": "wmma",
    "v_bitop3": "bitop3",
    "v_bitop3_b32": "bitop3",
    "v_perm_b32": "v_perm",
    "v_cmp_class_f32": "v_cmp_class",
    "fpclass": "v_cmp_class",
}

GUESSES = {"foreign-constant", "count-as-bitfield", "foreign-descriptor"}
"""Findings that guess what a bare number was meant to be. They do not apply where its author named the fields."""


def encoding(name: str) -> Encoding:
    key = str(name).strip().lower().removeprefix("hw_reg_").removeprefix("wave_")
    if known := ENCODINGS.get(ALIASES.get(key, key)):
        return known
    if holders := [kind.name for kind in ENCODINGS.values() if any(key in layout for _, layout in kind.layouts)]:
        raise FlyvizError(f"{key} is a field of {listed(holders)}: decode or encode that, or scan the code.")
    raise unknown_name("encoding", name, [*ENCODINGS, *ALIASES])


def layouts(arch: str | Target) -> dict[str, Layout]:
    """Every encoding that `arch` has, by name."""
    gpu = target(arch)
    return {name: kind.layout(gpu) for name, kind in ENCODINGS.items() if gpu.generation in kind.on}


@lru_cache(maxsize=4096)
def read(name: str, bits: int, arch: str | Target, mode: str | None = None, named: bool = False) -> Value:
    """What the integer `bits` means. A negative one is two's complement, as compilers print it."""
    kind, gpu = encoding(name), target(arch)
    layout = kind.layout(gpu, mode)
    if not -(1 << layout.width - 1) <= bits < 1 << layout.width:
        shown = f"{bits:#x}" if bits.bit_length() <= 512 else "That number"
        raise FlyvizError(
            f"{shown} does not fit {kind.name}, which has {layout.width} bits: 0 to {(1 << layout.width) - 1:#x}."
        )
    bits %= 1 << layout.width
    if kind.mode_of:
        layout = kind.layout(gpu, kind.mode_of(bits))
    bare = Value(layout, bits, gpu.name)
    findings = [finding for finding in kind.check(bare, gpu) if not (named and finding.kind in GUESSES)]
    if gpu.provisional:
        findings.append(Finding("note", "provisional", f"{gpu} is provisional: only LLVM 24's behaviour describes it."))
    return Value(layout, bits, gpu.name, kind.sentence(bare), tuple(findings))


def encode(name: str, arch: str | Target, /, *, mode: str | None = None, **fields: int | str) -> Value:
    """Builds a value from raw fields or enum names. A counter that is not named does not wait."""
    return build(name, arch, fields, mode)


def build(name: str, arch: str | Target, fields: Mapping[str, int | str], mode: str | None = None) -> Value:
    kind, gpu = encoding(name), target(arch)
    layout = kind.layout(gpu, mode)
    if mode is None and not all(name in layout for name in fields):
        fitting = [candidate for candidate in kind.modes(gpu).values() if all(name in candidate for name in fields)]
        if len(fitting) > 1:
            raise FlyvizError(
                f"Those fields fit several modes: pass mode={listed((repr(f.mode) for f in fitting), 'or')}."
            )
        layout = fitting[0] if fitting else layout
    return read(kind.name, layout.pack(fields), gpu, layout.mode, named=True)


def from_words(words: list[int] | tuple[int, ...]) -> int:
    """The number whose 32-bit words these are, lowest first."""
    for word in words:
        if not -(1 << 31) <= whole("A word", word) < 1 << 32:
            raise FlyvizError(f"{word:#x} does not fit a 32-bit word.")
    return sum((int(word) & 0xFFFFFFFF) << 32 * place for place, word in enumerate(words))


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """One number on every generation: a row for each distinct layout, and why the others have none."""

    encoding: str
    rows: tuple[tuple[Generation, Value], ...]
    absent: tuple[str, ...]

    def svg(self) -> str:
        return as_svg(self)

    def markdown(self) -> str:
        return "\n".join([*(value.markdown() for _, value in self.rows), *self.absent])


def compare(name: str, bits: int, mode: str | None = None) -> Comparison:
    kind = encoding(name)
    having = kind.having(mode) or kind.on
    values = ((on, read(kind.name, bits, gpu, mode)) for on, gpu in GENERATIONS.items() if on in having)
    absent = merged(((on, gpu) for on, gpu in GENERATIONS.items() if on not in kind.on), kind.instead)
    reasons = tuple(kind.why_not(gpu, on) for on, gpu in absent)
    if lacking := kind.on & ~having:
        reasons += (f"There is no mode {mode!r} on {describe(lacking)}.",)
    return Comparison(kind.name, tuple(merged(values, lambda value: value.layout)), reasons)
