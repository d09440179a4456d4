"""How many workgroups fit on a compute unit, by the hardware's rule and by LLVM's.

The hardware admits whole workgroups, and hands out registers and LDS in blocks. So each resource allows some number
of workgroups, the least of those is resident, and their waves are spread evenly over the SIMDs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from flyviz.analysis.occupancy.results import Limit, Resources, Step
from flyviz.generations import ComputeUnit, Pool

_LLVMS_SGPR_STEPS = {80: 10, 88: 9, 100: 8}  # the waves for at most so many SGPRs, in LLVM 22
_LLVMS_LAST_SGPR_STEP = 7


def divided_up(amount: int, divisor: int) -> int:
    return -(-amount // divisor)


def _allocated(pool: Pool, amount: int) -> int:
    return divided_up(max(amount, 1), pool.granule) * pool.granule


def _sharers(pool: Pool, amount: int) -> int:
    return pool.size // _allocated(pool, amount)


def _share(pool: Pool, sharers: int) -> int:
    return pool.size // sharers // pool.granule * pool.granule


class Placement(NamedTuple):
    """Workgroups of one kernel on a compute unit."""

    unit: ComputeUnit
    resources: Resources
    waves_each: int

    def waves(self, workgroups: int) -> int:
        return divided_up(workgroups * self.waves_each, self.unit.simds)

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
