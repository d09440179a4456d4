"""Which cache a study's load hits.

A cyclic chase hits in the nearest cache that holds its whole buffer, and misses in all nearer ones. A load's scope or
an invalidation takes only L1 away: by LLVM's memory model, lines of the GPU's own memory are never stale in L2.
"""

from flyviz.bench.chase import LINE_BYTES
from flyviz.bench.dialects import encoded_operand
from flyviz.encodings.cache import Scope, scope_of
from flyviz.isa.instruction import Instruction
from flyviz.simulation.timing.model import LEVELS, Model
from flyviz.targets import Target

# RDNA's L0 is the model's L1, and the model has no level for what buffer_gl1_inv empties.
_INVALIDATE_L1 = ("buffer_gl0_inv", "buffer_wbinvl1", "buffer_wbinvl1_vol")
_INVALIDATE_BY_SCOPE = ("buffer_inv", "global_inv", "global_wbinv")


def _scope(instruction: Instruction, gpu: Target) -> Scope:
    policy = encoded_operand(instruction, gpu)
    return Scope.WAVE if policy is None else scope_of(policy, gpu)


def skips_l1(load: Instruction, gpu: Target) -> bool:
    return _scope(load, gpu) >= Scope.DEVICE


def invalidates_l1(fence: Instruction, gpu: Target) -> bool:
    """The waves of a workgroup share their L1, so only a wider scope needs it emptied."""
    if fence.mnemonic in _INVALIDATE_BY_SCOPE:
        return _scope(fence, gpu) > Scope.WORKGROUP
    return fence.mnemonic in _INVALIDATE_L1


class Caches:
    def __init__(self, model: Model) -> None:
        self._capacities = {level: model.values.get(f"{level} bytes", 0) for level in LEVELS}
        self._refilled: set[int] | None = None  # the lines that L1 has fetched since it was emptied, if it ever was

    def invalidate_l1(self) -> None:
        self._refilled = set()

    def fetch(self, addresses: list[int], buffer_bytes: int, skips_l1: bool) -> str:
        """Returns the level that has them."""
        if self._refilled is not None and not skips_l1:
            lines = {address // LINE_BYTES for address in addresses}
            skips_l1 = not lines <= self._refilled
            self._refilled |= lines
        for level in LEVELS[1:] if skips_l1 else LEVELS:
            if buffer_bytes <= self._capacities[level]:
                return level
        return "DRAM"
