"""Cache policy: the `aux` operand of memory intrinsics, and where its bits land in an instruction."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

from flyviz.bits import Field, Value, set_bits
from flyviz.encodings.sources import LLVM, LLVM24
from flyviz.encodings.table import Encoding, Row, names, nothing_to_check, placer
from flyviz.findings import Finding, Fix, FlyvizError, listed
from flyviz.generations import CDNA2, GCN5, GFX10, GFX13, GFX94, GFX125, RDNA3, RDNA4, Generation
from flyviz.targets import Target

SCOPES = names("CU SE DEV SYS")
HINTS = {
    "load": names("RT NT HT LU NT_RT RT_NT NT_HT"),
    "store": names("RT NT HT WB NT_RT RT_NT NT_HT NT_WB"),
    "atomic": names("RT RETURN NT NT_RETURN CASCADE_RT - CASCADE_NT"),
}
_HINT_WORDS = {
    "RT": "regular",
    "NT": "non-temporal",
    "HT": "high-temporal",
    "LU": "last use",
    "WB": "write-back",
    "RETURN": "returning the old value",
    "CASCADE": "cascading",
}
COMPILER_ONLY = ("swizzled", "volatile")


class Scope(IntEnum):
    """Across what an access is coherent, narrowest first."""

    WAVE = 0
    WORKGROUP = 1
    SHADER_ENGINE = 2
    DEVICE = 3
    SYSTEM = 4

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


_GLC, _SC1, _BOTH_LEVELS = {"glc": 1}, {"sc1": 1}, {"glc": 1, "dlc": 1}
# For each Scope in turn, from LLVM's memory model: the values of gfx12's `scope` field, and the bits that came before.
_SCOPE_FIELD = (0, 1, 1, 2, 3)
_SCOPE_BITS: Mapping[Generation, tuple[Mapping[str, int], ...]] = {
    GCN5 | CDNA2 | RDNA3: ({}, _GLC, _GLC, _GLC, _GLC),
    GFX94: ({}, {"sc0": 1}, _SC1, _SC1, {"sc0": 1, "sc1": 1}),
    GFX10: ({}, _GLC, _BOTH_LEVELS, _BOTH_LEVELS, _BOTH_LEVELS),
}


def scope_bits(gpu: Target) -> dict[Scope, Mapping[str, int]]:
    """The fields that give a load or store each scope."""
    if "scope" in CACHE_POLICY.layout(gpu):
        return {scope: {"scope": raw} for scope, raw in zip(Scope, _SCOPE_FIELD, strict=True)}
    for on, row in _SCOPE_BITS.items():
        if gpu.generation in on:
            return dict(zip(Scope, row, strict=True))
    raise FlyvizError(f"Which cache-policy bits give each scope on {gpu} is unknown.")


def scope_of(value: Value, gpu: Target) -> Scope:
    """Of a load or store. Several scopes can share their bits; the widest is the safe reading."""
    fields = value.fields
    is_gfx11_volatile = gpu.generation is RDNA3 and fields["dlc"] and not fields["slc"]
    if fields.get("scc") or is_gfx11_volatile:
        return Scope.SYSTEM
    matching = (scope for scope, bits in scope_bits(gpu).items() if bits.items() <= fields.items())
    return max(matching, default=Scope.WAVE)


def _meanings(kind: str | None) -> dict[str, str | Field]:
    returns = "return the old value"

    def by_kind(plain: str, atomic: str) -> str:
        if kind is None:
            return f"{plain}; on an atomic, {atomic}"
        return atomic if kind == "atomic" else plain

    hints = HINTS[kind] if kind else {**HINTS["store"], 3: "LU (load), WB (store)", 7: "NT_WB (store)"}
    return {
        "glc": by_kind("globally coherent: go past the nearest cache", returns),
        "slc": "streaming: do not keep the line in L2",
        "dlc": "gfx10: go past the L1 cache; gfx11: keep out of the last-level cache",
        "scc": "system coherent",
        "sc0": by_kind("low bit of the scope", returns),
        "sc1": by_kind("high bit of the scope", "system scope, not device"),
        "nt": "non-temporal: the data will not be reused",
        "th": Field("", "", by_kind("temporal hint", "return, non-temporal and cascade flags"), hints),
        "scope": Field("", "", "how far the access is coherent", SCOPES),
        "nv": "non-volatile: the data does not change during the kernel",
        "swizzled": "for the compiler only: the buffer is swizzled",
        "volatile": "for the compiler only: it adds the bits that bypass caches",
    }


def hint_name(value: Value, kind: str) -> str:
    bypasses = kind != "atomic" and (value["th"], value["scope"]) == (3, 3)
    return "BYPASS" if bypasses else HINTS[kind].get(value["th"], "reserved")


def _hint_words(value: Value, kind: str) -> str:
    name = hint_name(value, kind)
    words = [_HINT_WORDS.get(part, part.lower()) for part in name.split("_")]
    if kind != "atomic" and len(words) == 2:
        return f"{words[0]} in near caches and {words[1]} in far ones"
    return ", ".join(words)


def _sentence(value: Value) -> str:
    fields, kind = value.fields, value.mode
    flags = [name for name, raw in fields.items() if raw and name not in ("th", "scope")]
    sets = f"Sets {listed(flags)}. " if flags else ""
    if "th" in fields:
        as_load, as_store = _hint_words(value, kind or "load"), _hint_words(value, kind or "store")
        hint = as_load if as_load == as_store else f"{as_load} as a load and {as_store} as a store"
        scope = ("compute unit", "shader engine", "device", "system")[fields["scope"]]
        return f"{sets}The {kind or 'load or store'} has {scope} scope and is {hint}."
    if "sc0" in fields and kind != "atomic":
        scope = ("wave", "workgroup", "device", "system")[2 * fields["sc1"] + fields["sc0"]]
        hint = " and is non-temporal" if fields["nt"] else ""
        return f"{sets}The {kind or 'load or store'} has {scope} scope{hint}."
    explained = [f"{name} ({value.layout[name].meaning})" for name in flags]
    return f"Sets {listed(explained)}." if flags else "Sets no flag: the default caching."


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    device = scope_bits(gpu)[Scope.DEVICE]
    advice = f"Device scope here is {value.layout.pack(device)} ({' '.join(device)})."
    meant = value.bits_with({**device, "swizzled": 0}) & ~value.layout.unused
    widened = scope_of(Value(value.layout, meant, gpu.name), gpu) >= scope_of(value, gpu)
    fix = Fix(meant) if widened and value.mode != "atomic" else None  # an atomic's bits mean other things
    if stray := value.bits & value.layout.unused:
        message = f"Bit {listed(set_bits(stray))} sets nothing on {gpu}: the compiler drops it. {advice}"
        yield Finding("warning", "no-effect", message, fix=fix)
    if "th" not in value.layout and value["swizzled"]:
        yield Finding(
            "warning",
            "foreign-constant",
            f"8 sets nothing in the instruction on {gpu}: it only tells the compiler that the buffer is swizzled. "
            f"It is a scope bit from gfx12 on. {advice}",
            fix=fix,
        )
    if "th" in value.layout and value.mode != "atomic" and value.bits == 2:
        message = f"2 is high-temporal on {gpu}, but non-temporal on gfx942 and older. Non-temporal here is 1."
        yield Finding("note", "foreign-constant", message, fix=Fix(1))
    if "th" in value.layout and value.mode and hint_name(value, value.mode) == "reserved":
        yield Finding("warning", "reserved-value", f"th {value['th']} is reserved for {value.mode}s.")


_NV_DISPUTE = (
    "Sources disagree on bit 5: LLVM's code generator prints `nv` for it on gfx1201, and its assembler refuses that."
)
_AUX = {
    GCN5: "glc=0 slc=1 swizzled=3",
    CDNA2: "glc=0 slc=1 scc=4 swizzled=3",
    GFX94: "sc0=0 nt=1 sc1=4 swizzled=3",
    GFX10 | RDNA3: "glc=0 slc=1 dlc=2 swizzled=3",
    RDNA4: "th=2:0 scope=4:3 swizzled=6",
    GFX125 | GFX13: "th=2:0 scope=4:3 nv=5 swizzled=6",
}
_GFX12_WORD = {RDNA4: "th=54:52 scope=51:50", GFX125: "th=54:52 scope=51:50 nv=7"}
_IN_INSTRUCTION = {
    "buffer": {
        GCN5: "glc=14 slc=17",
        CDNA2: "glc=14 slc=17 scc=15",
        GFX94: "sc0=14 nt=17 sc1=15",
        GFX10: "glc=14 slc=54 dlc=15",
        RDNA3: "glc=14 slc=12 dlc=13",
        **_GFX12_WORD,
    },
    "global": {
        GCN5: "glc=16 slc=17",
        CDNA2: "glc=16 slc=17 scc=25",
        GFX94: "sc0=16 nt=17 sc1=25",
        GFX10: "glc=16 slc=17 dlc=12",
        RDNA3: "glc=14 slc=15 dlc=13",
        **_GFX12_WORD,
    },
}
_PLACERS = {kind: placer(_meanings(kind)) for kind in (None, *HINTS)}

CACHE_POLICY = Encoding(
    "cache_policy",
    "Cache policy: the aux operand of buffer and LDS-copy intrinsics",
    32,
    [
        Row(
            on,
            f"{LLVM}; {LLVM24}",
            *place(f"{bits} volatile=31"),
            mode=kind,
            notes=[_NV_DISPUTE] if RDNA4 in on else [],
        )
        for on, bits in _AUX.items()
        for kind, place in _PLACERS.items()
    ],
    example=1,
    sentence=_sentence,
    check=_check,
)
ENCODINGS = [
    CACHE_POLICY,
    *(
        Encoding(
            f"{family}_instruction_policy",
            f"Cache policy bits within the first 64 bits of a {family} instruction",
            64,
            [Row(on, LLVM, *_PLACERS[None](bits)) for on, bits in rows.items()],
            sentence=_sentence,
            check=nothing_to_check,
        )
        for family, rows in _IN_INSTRUCTION.items()
    ),
]
