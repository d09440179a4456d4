"""Which cache a study's load hits.

A cyclic chase hits in the nearest cache that holds its whole buffer, and misses in all nearer ones. A load's scope or
an invalidation takes away only the caches before L2: by LLVM's memory model, lines of the GPU's own memory are never
stale in L2.
"""

from collections.abc import Set

from flyviz.bench.probes.chase import LINE_BYTES
from flyviz.bench.probes.instruction_sets import encoded_operand
from flyviz.encodings.cache import Scope, scope_of
from flyviz.generations import GFX10
from flyviz.isa.instruction import Instruction
from flyviz.simulation.timing.model import Model

_BEFORE_L2 = frozenset({"L0", "L1"})
_EMPTIED_BY = {"buffer_gl0_inv": "L0", "buffer_gl1_inv": "L1", "buffer_wbinvl1": "L1", "buffer_wbinvl1_vol": "L1"}
_INVALIDATE_BY_SCOPE = ("buffer_inv", "global_inv", "global_wbinv")
_GFX10_BYPASS_BITS = {"glc": "L0", "dlc": "L1"}


class Caches:
    def __init__(self, model: Model) -> None:
        self._gpu, self._capacities = model.gpu, model.caches
        self.nearest = next(iter(self._capacities), "DRAM")
        self._refilled: dict[str, set[int]] = {}  # for each cache that was ever emptied, the lines fetched since

    def _too_near_for(self, instruction: Instruction) -> Set[str]:
        """The waves of a workgroup share their nearest cache, so only a wider scope has to go past it."""
        policy = encoded_operand(instruction, self._gpu)
        if policy is not None and scope_of(policy, self._gpu) > Scope.WORKGROUP:
            return _BEFORE_L2
        return set()

    def bypassed_by(self, load: Instruction) -> Set[str]:
        policy = encoded_operand(load, self._gpu)
        if policy is not None and self._gpu.generation in GFX10:
            return {level for bit, level in _GFX10_BYPASS_BITS.items() if policy[bit]}
        return self._too_near_for(load)

    def emptied_by(self, fence: Instruction) -> Set[str]:
        if fence.mnemonic in _INVALIDATE_BY_SCOPE:
            return self._too_near_for(fence)
        if fence.mnemonic in _EMPTIED_BY:
            return {_EMPTIED_BY[fence.mnemonic]}
        return set()

    def invalidate(self, levels: Set[str]) -> None:
        for level in levels:
            self._refilled[level] = set()

    def fetch(self, addresses: list[int], buffer_bytes: int, bypassed: Set[str]) -> str:
        """Returns the level that has them. The nearer ones that it passes through are filled."""
        for level, capacity in self._capacities.items():
            if level in bypassed or buffer_bytes > capacity:
                continue
            if level not in self._refilled:
                return level
            lines = {address // LINE_BYTES for address in addresses}
            if lines <= self._refilled[level]:
                return level
            self._refilled[level] |= lines
        return "DRAM"
