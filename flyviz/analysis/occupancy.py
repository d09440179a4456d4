"""How many waves of a kernel a SIMD can hold, from what the kernel declares.

The hardware admits whole workgroups, and hands out registers and LDS in blocks. So each resource allows some number
of workgroups, the least of those is resident, and their waves are spread evenly over the SIMDs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, NamedTuple

from flyviz.findings import counted, listed
from flyviz.generations import ComputeUnit, Pool
from flyviz.isa.program import Kernel, Program
from flyviz.simulation.abi import Abi, Shape, abi_of

Limit = Literal["VGPRs", "SGPRs", "LDS", "workgroup size"]

_USUAL_THREADS = 256
_SPECIAL_SGPRS = {"reserve_flat_scratch": 6, "reserve_xnack_mask": 4, "reserve_vcc": 2}  # each includes those below
_LLVMS_SGPR_STEPS = {80: 10, 88: 9, 100: 8}  # the waves for at most so many SGPRs, in LLVM 22
_LLVMS_LAST_SGPR_STEP = 7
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


def _divided_up(amount: int, divisor: int) -> int:
    return -(-amount // divisor)


def _allocated(pool: Pool, amount: int) -> int:
    return _divided_up(max(amount, 1), pool.granule) * pool.granule


def _sharers(pool: Pool, amount: int) -> int:
    return pool.size // _allocated(pool, amount)


def _share(pool: Pool, sharers: int) -> int:
    return pool.size // sharers // pool.granule * pool.granule


class _Placement(NamedTuple):
    """Workgroups of one kernel on a compute unit."""

    unit: ComputeUnit
    resources: Resources
    waves_each: int

    def waves(self, workgroups: int) -> int:
        return _divided_up(workgroups * self.waves_each, self.unit.simds)

    def _workgroups_in(self, waves: int) -> int:
        return waves * self.unit.simds // self.waves_each

    def workgroups(self) -> dict[Limit, int]:
        """As many as each resource allows."""
        unit, resources = self.unit, self.resources
        allowed: dict[Limit, int] = {"VGPRs": self._workgroups_in(_sharers(unit.vgprs, resources.vgprs))}
        if unit.sgprs:
            allowed["SGPRs"] = self._workgroups_in(_sharers(unit.sgprs, resources.sgprs))
        if resources.lds_bytes:
            allowed["LDS"] = _sharers(unit.lds, resources.lds_bytes)
        by_slots = self._workgroups_in(unit.wave_slots)
        allowed["workgroup size"] = min(by_slots, unit.barriers) if self.waves_each > 1 else by_slots
        return allowed

    def allowed(self) -> dict[Limit, int]:
        """The waves that each resource allows."""
        return {limit: self.waves(workgroups) for limit, workgroups in self.workgroups().items()}

    @property
    def resident(self) -> int:
        return min(self.allowed().values())

    def next_step(self) -> Step | None:
        unit, resources = self.unit, self.resources
        workgroups = self._workgroups_in(self.resident) + 1
        if workgroups > self.workgroups()["workgroup size"]:
            return None
        goal = self.waves(workgroups)
        excess: dict[Limit, int] = {
            "VGPRs": resources.vgprs - _share(unit.vgprs, goal),
            "SGPRs": resources.sgprs - _share(unit.sgprs, goal) if unit.sgprs else 0,
            "LDS": resources.lds_bytes - _share(unit.lds, workgroups),
        }
        return Step(goal, {limit: amount for limit, amount in excess.items() if amount > 0})

    def waves_by_llvm(self, static_lds: int) -> int:
        unit, resources = self.unit, self.resources
        workgroups = min(self.workgroups()["workgroup size"], unit.lds.size // max(static_lds, 1))
        allowed = [self.waves(workgroups), _sharers(unit.vgprs, resources.vgprs)]
        if unit.sgprs:
            allowed.append(_waves_by_llvms_sgprs(resources.sgprs))
        return max(min(allowed), 1)

    def ignored_by_llvm(self, static_lds: int) -> Iterator[str]:
        unit, resources, llvms = self.unit, self.resources, self.waves_by_llvm(static_lds)
        allowed = self.allowed()
        if allowed.get("LDS", llvms) < llvms:
            is_dynamic = resources.lds_bytes > static_lds
            yield "dynamic LDS" if is_dynamic else f"that LDS comes in blocks of {unit.lds.granule:,} bytes"
        by_registers = min(allowed["VGPRs"], allowed.get("SGPRs", llvms), llvms)
        by_sgprs = min(_sharers(unit.sgprs, resources.sgprs), llvms) if unit.sgprs else llvms
        if unit.sgprs and by_sgprs < llvms:
            yield f"that SGPRs come in blocks of {unit.sgprs.granule}"
        if by_registers < by_sgprs:
            yield "that registers must hold whole workgroups"


def _waves_by_llvms_sgprs(sgprs: int) -> int:
    return next((waves for most, waves in _LLVMS_SGPR_STEPS.items() if sgprs <= most), _LLVMS_LAST_SGPR_STEP)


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
    placement = _Placement(unit, used, _divided_up(used.threads, declared.wave_size))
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
