"""A kernel's occupancy, from the resources that its metadata and descriptor declare."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from flyviz.analysis.occupancy.placement import Placement, divided_up
from flyviz.analysis.occupancy.results import Occupancy, Resources
from flyviz.generations import ComputeUnit, Pool
from flyviz.isa.program import Kernel, Program
from flyviz.simulation.abi import Abi, Shape, abi_of

_USUAL_THREADS = 256
_SPECIAL_SGPRS = {"reserve_flat_scratch": 6, "reserve_xnack_mask": 4, "reserve_vcc": 2}  # each includes those below


class _Registers(NamedTuple):
    vgprs: int
    sgprs: int


class _Declaration:
    """A kernel's metadata and descriptor. The hardware obeys the descriptor, and the metadata has the exact counts."""

    def __init__(self, program: Program, kernel: Kernel) -> None:
        self._listing = program.listing
        self._notes: Mapping[str, Any] = program.metadata_of(kernel)
        self._settings = program.listing.metadata.descriptors.get(kernel.name, {})
        self.assumptions: list[str] = []

    def noted(self, key: str) -> int | None:
        count = self._notes.get(key)
        return count if isinstance(count, int) and count >= 0 else None

    @property
    def wave_size(self) -> int:
        """The listing's own is a guess from its code, and one for all its kernels."""
        if "wavefront_size32" in self._settings:
            return 32 if self._settings["wavefront_size32"] else 64
        return self.noted("wavefront_size") or self._listing.wave_size

    def compute_unit(self, unit: ComputeUnit) -> ComputeUnit:
        """As this kernel's waves see it."""
        if not unit.has_wgp_mode:
            return unit
        if self.wave_size == 64:
            unit = unit._replace(vgprs=Pool(unit.vgprs.size // 2, unit.vgprs.granule // 2))
        if self._settings.get("workgroup_processor_mode", self.noted("workgroup_processor_mode")) == 0:
            return unit
        lds = unit.lds._replace(size=2 * unit.lds.size)
        return unit._replace(simds=2 * unit.simds, barriers=2 * unit.barriers, lds=lds)

    def registers_used(self, unit: ComputeUnit) -> _Registers | None:
        vgprs = [
            count for count in (self.noted("vgpr_count"), self._settings.get("next_free_vgpr")) if count is not None
        ]
        if not vgprs:
            return None
        if (sgprs := self.noted("sgpr_count")) is None:
            special = (count for name, count in _SPECIAL_SGPRS.items() if unit.sgprs and self._settings.get(name, 1))
            sgprs = self._settings.get("next_free_sgpr", 0) + next(special, 0)
        return _Registers(min(vgprs), sgprs)

    def as_reserved(self, used: Resources) -> Resources:
        vgprs, sgprs = (self._settings.get(f"next_free_{bank}", 0) for bank in ("vgpr", "sgpr"))
        return replace(used, vgprs=max(used.vgprs, vgprs), sgprs=max(used.sgprs, sgprs))

    def threads(self, abi: Abi, given: int | Shape | None) -> int:
        if known := given or abi.required_threads:
            return known if isinstance(known, int) else prod(known)
        if abi.authors_limit:
            self.assumptions.append(f"A workgroup is taken to have {abi.authors_limit:,} threads, the kernel's limit.")
            return abi.authors_limit
        self.assumptions.append(f"A workgroup is taken to have {_USUAL_THREADS} threads: give its size with `threads`.")
        return _USUAL_THREADS

    def lds_bytes(self, abi: Abi, kernel: Kernel, highest_byte: int | None) -> int:
        if abi.fixed_lds:
            return abi.fixed_lds
        lds = self._listing.gpu.hardware.lds
        # A lane beyond the GPU's LDS is dropped, and says nothing of the launch.
        if lds and highest_byte is not None and abi.lds_size <= highest_byte < lds.size:
            self.assumptions.append(
                f"LDS is sized at launch. A run reached {highest_byte + 1:,} bytes, and the launch may ask for more."
            )
            return highest_byte + 1
        if any(instruction.touches_lds for instruction in self._listing.instructions[kernel.start : kernel.stop]):
            self.assumptions.append("LDS is sized at launch, and what the launch adds is not counted.")
        return abi.lds_size


def occupancy_of(
    program: Program, kernel: Kernel, threads: int | Shape | None, lds_used: int | None
) -> Occupancy | None:
    """`lds_used` is the address of the highest byte that a run touched. None where the kernel declares no VGPRs."""
    unit, declared = program.listing.gpu.compute_unit, _Declaration(program, kernel)
    if unit is None:
        return None
    unit = declared.compute_unit(unit)
    if (registers := declared.registers_used(unit)) is None:
        return None
    abi = abi_of(program, kernel)
    used = Resources(
        registers.vgprs,
        declared.noted("agpr_count") or 0,
        registers.sgprs,
        declared.lds_bytes(abi, kernel, lds_used),
        declared.threads(abi, threads),
    )
    placement = Placement(unit, used, divided_up(used.threads, declared.wave_size))
    # LLVM pads the descriptor up to the occupancy that it expects, so padding is blamed only where it costs a wave.
    padded = placement._replace(resources=declared.as_reserved(used))
    if padded.resident < placement.resident:
        placement = padded
        declared.assumptions.append(
            f"The descriptor reserves {padded.resources.vgprs} VGPRs and {padded.resources.sgprs} SGPRs, where the "
            f"metadata counts {used.vgprs} and {used.sgprs}. A limit on waves per EU does that."
        )
    waves = placement.resident
    return Occupancy(
        waves,
        unit.wave_slots,
        limited_by=tuple(limit for limit, most in placement.allowed().items() if most == waves < unit.wave_slots),
        resources=placement.resources,
        next_step=placement.next_step(),
        assumptions=tuple(declared.assumptions),
        llvm_waves=placement.waves_by_llvm(abi.lds_size),
        llvm_ignores=tuple(placement.ignored_by_llvm(abi.lds_size)),
    )
