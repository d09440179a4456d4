"""Runs a kernel's first wave. The others would do the same, since no kernel here asks which it is."""

from stand_in_hip import instructions
from stand_in_hip.errors import Fault

_TAKEN_WHEN_SCC = {"s_branch": (0, 1), "s_cbranch_scc0": (0,), "s_cbranch_scc1": (1,)}


def _is_taken(branch, wave):
    scc = (0,) if branch.mnemonic == "s_branch" else wave.read("scc")
    if scc is None or branch.mnemonic not in _TAKEN_WHEN_SCC:
        raise Fault(f"{branch.mnemonic} depends on garbage", "hipErrorLaunchFailure")
    return scc[0] in _TAKEN_WHEN_SCC[branch.mnemonic]


def _step(instruction, kernel, wave):
    """Its function, and the cycles that it takes to issue."""
    if wait := instructions.waiting(instruction):
        return wait, 0
    return instructions.effect(instruction, kernel, wave.gpu), wave.planted["issue"]


def run(kernel, wave, kernarg):
    first = kernel.kernarg_sgpr
    wave.registers |= {f"s{first}": (kernarg % (1 << 32),), f"s{first + 1}": (kernarg >> 32,)}
    steps = {instruction: _step(instruction, kernel, wave) for instruction in set(kernel.code)}
    program = [(instruction, *steps[instruction]) for instruction in kernel.code]
    place = 0
    while True:
        instruction, function, cycles = program[place]
        place += 1
        if function:
            function(wave)
        elif instruction.target is not None and _is_taken(instruction, wave):
            place = instruction.target
        elif instruction.mnemonic == "s_endpgm":
            return
        wave.now += cycles
