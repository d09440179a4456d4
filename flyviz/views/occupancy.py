"""A kernel's occupancy, as a sentence."""

from flyviz.analysis.occupancy.results import Limit, Occupancy, Resources
from flyviz.findings import counted, listed


def _use_of(limit: Limit, resources: Resources) -> str:
    agprs = f" (with {counted(resources.agprs, 'AGPRs')})" if resources.agprs else ""
    uses: dict[Limit, str] = {
        "VGPRs": counted(resources.vgprs, "VGPRs") + agprs,
        "SGPRs": counted(resources.sgprs, "SGPRs"),
        "LDS": counted(resources.lds_bytes, "bytes of LDS"),
        "workgroup size": f"workgroups of {counted(resources.threads, 'threads')}",
    }
    return uses[limit]


def in_words(occupancy: Occupancy) -> str:
    """What it assumed is left to `occupancy.assumptions`."""
    sentence = f"Modelled occupancy: {occupancy.waves} of {occupancy.most} waves a SIMD"
    if not occupancy.waves:
        sentence += f", since no workgroup of {counted(occupancy.resources.threads, 'threads')} fits"
    if occupancy.limited_by:
        sentence += f", limited by {listed(_use_of(limit, occupancy.resources) for limit in occupancy.limited_by)}"
    if step := occupancy.next_step:
        sentence += f"; {step} would give {step.waves}"
    if occupancy.llvm_ignores:
        sentence += f" (LLVM's rule gives {occupancy.llvm_waves}, as it ignores {listed(occupancy.llvm_ignores)})"
    return f"{sentence}."
