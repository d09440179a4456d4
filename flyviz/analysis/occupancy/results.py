"""A kernel's occupancy, what limits it, and what would raise it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from flyviz.findings import counted, listed

Limit = Literal["VGPRs", "SGPRs", "LDS", "workgroup size"]

_PLURALS: dict[Limit, str] = {"VGPRs": "VGPRs", "SGPRs": "SGPRs", "LDS": "bytes of LDS"}


@dataclass(frozen=True)
class Resources:
    """Registers are those of a wave, and LDS that of a workgroup."""

    vgprs: int  # with the AGPRs
    agprs: int
    sgprs: int
    lds_bytes: int
    threads: int


@dataclass(frozen=True)
class Step:
    """The next higher occupancy, and all that must be saved to reach it."""

    waves: int
    savings: Mapping[Limit, int]

    def __str__(self) -> str:
        amounts = (counted(amount, _PLURALS[limit]) for limit, amount in self.savings.items())
        return listed(amount.replace(" ", " fewer ", 1) for amount in amounts)


@dataclass(frozen=True)
class Occupancy:
    waves: int  # on the fullest SIMD; 0 where not even one workgroup fits
    most: int
    limited_by: tuple[Limit, ...]  # none at the most
    resources: Resources
    next_step: Step | None  # None where only another size of workgroup would gain a wave
    assumptions: tuple[str, ...]
    llvm_waves: int  # by the rule of LLVM's `; Occupancy` comment, for this size of workgroup
    llvm_ignores: tuple[str, ...]  # why that differs, where it does
