"""Which rules hold on a GPU, and which of its hazards have none here."""

from functools import cache

from flyviz.analysis.hazards import counters, gfx9, mfma, rdna
from flyviz.analysis.hazards.rule import Counter, Rule
from flyviz.generations import CDNA2, CDNA3, CDNA4, GCN5, GFX125, RDNA1, RDNA2, RDNA3, RDNA4
from flyviz.targets import Target

RULES = (*gfx9.RULES, *mfma.RULES, *rdna.RULES)
COUNTERS = counters.COUNTERS

MOSTLY_COVERED = CDNA2 | CDNA3 | CDNA4 | RDNA3 | RDNA4 | GFX125
"""Their gaps are rare instructions, so a report lists them among its assumptions, and raises no note."""

_NOT_COVERED = {
    GCN5: ("reads of lds_direct", "a memory access just after gfx908's AGPR moves"),
    CDNA2: (),
    CDNA3: (),
    CDNA4: (),
    RDNA1: (
        "a VALU write of an SGPR that a scalar load reads",
        "v_cmpx after a read of EXEC",
        "LDS and vector memory across a branch",
        "NSA image instructions",
        "s_denorm_mode after an atomic",
    ),
    RDNA2: ("s_denorm_mode after a floating-point atomic",),
    RDNA3: ("a pixel shader's LDS parameter loads and exports",),
    RDNA4: ("a pixel shader's LDS parameter loads",),
    GFX125: (
        "reads of the scratch base",
        "s_getreg of the status registers",
        "s_setreg of the whole of MODE",
        "async barrier arrivals",
        "xcnt before an atomic",
        "v_perm_pk16",
        "gfx1251's slower WMMAs",
    ),
}


def _holds(rule: Rule, gpu: Target, wave_size: int) -> bool:
    return gpu.generation in rule.on and gpu.name in (rule.chips or [gpu.name]) and rule.wave_size in (None, wave_size)


@cache
def rules_on(gpu: Target, wave_size: int) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES if _holds(rule, gpu, wave_size))


@cache
def counters_on(gpu: Target, wave_size: int) -> tuple[Counter, ...]:
    return tuple(counter for counter in COUNTERS if _holds(counter.rules[0], gpu, wave_size))


@cache
def fields_checked(gpu: Target, wave_size: int) -> frozenset[str]:
    """Those of s_wait_alu and s_wait_xcnt that some rule asks for."""
    asked = {rule.wait for rule in rules_on(gpu, wave_size)}
    return frozenset(asked | {counter.field for counter in counters_on(gpu, wave_size)}) - {""}


def not_covered(gpu: Target) -> tuple[str, ...]:
    return _NOT_COVERED.get(gpu.generation, ("every wait state and dependency wait",))
