"""How each generation spells the few instructions that the benchmark kernels need."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from flyviz.bits import Value
from flyviz.encodings.porting import wait_values
from flyviz.findings import FlyvizError
from flyviz.generations import CDNA2, GFX94, GFX125, RDNA2, RDNA3, RDNA4
from flyviz.isa.fields import in_instruction
from flyviz.isa.instruction import Instruction
from flyviz.isa.statements import Symbols
from flyviz.syntax.spelling import spell
from flyviz.targets import Target, describe


@dataclass(frozen=True)
class InstructionSet:
    """A timer's template takes the even SGPR `n` at which a free pair starts."""

    timer: str
    timer_bits: int  # of the low word, which is all that is kept
    timer_is_counted: bool  # it returns through the scalar counter, and must be waited for
    wall_clock: str
    load: str
    store: str
    store_pair: str
    scalar_load: str
    lds_load: str
    vector_add: str
    settle_alu: str  # where scalar results need a wait before vector instructions read them
    copy: str | None  # to LDS, from offset {offset} of the buffer {buffer}


_CDNA = InstructionSet(
    timer="s_memtime s[{n}:{m}]",
    timer_bits=32,
    timer_is_counted=True,
    wall_clock="s_memrealtime s[{n}:{m}]",
    load="global_load_dword",
    store="global_store_dword",
    store_pair="global_store_dwordx2",
    scalar_load="s_load_dword",
    lds_load="ds_read",
    vector_add="v_add_u32",
    settle_alu="s_nop 4",
    copy="global_load_dword {offset}, {buffer} lds",
)
_RDNA3 = InstructionSet(
    timer="s_getreg_b32 s{n}, hwreg(HW_REG_SHADER_CYCLES, 0, 20)",
    timer_bits=20,
    timer_is_counted=False,
    wall_clock="s_sendmsg_rtn_b64 s[{n}:{m}], sendmsg(MSG_RTN_GET_REALTIME)",
    load="global_load_b32",
    store="global_store_b32",
    store_pair="global_store_b64",
    scalar_load="s_load_b32",
    lds_load="ds_load",
    vector_add="v_add_nc_u32",
    settle_alu="s_waitcnt_depctr 0",
    copy=None,
)
# The low word alone is read: a difference modulo 2^32 needs no high word, and so no check for a carry into it.
_RDNA4 = replace(
    _RDNA3, timer="s_getreg_b32 s{n}, hwreg(HW_REG_SHADER_CYCLES_LO)", timer_bits=32, settle_alu="s_wait_alu 0"
)
_INSTRUCTION_SETS = {
    CDNA2: _CDNA,
    GFX94: replace(_CDNA, copy="global_load_lds_dword {offset}, {buffer}"),
    RDNA2: replace(
        _CDNA,
        timer=_RDNA3.timer,
        timer_bits=20,
        timer_is_counted=False,
        vector_add="v_add_nc_u32",
        settle_alu=_RDNA3.settle_alu,
    ),
    RDNA3: _RDNA3,
    RDNA4: _RDNA4,
    GFX125: replace(
        _RDNA4,
        timer="s_get_shader_cycles_u64 s[{n}:{m}]",
        copy="global_load_async_to_lds_b32 v1, {offset}, {buffer}",
    ),
}
SUPPORTED = reduce(or_, _INSTRUCTION_SETS)


def instruction_set(gpu: Target) -> InstructionSet:
    for on, row in _INSTRUCTION_SETS.items():
        if gpu.generation in on:
            return row
    raise FlyvizError(f"The studies have no kernels for {gpu}; they run on {describe(SUPPORTED)}.")


def wait_for(gpu: Target, count: int, *traffic: str) -> list[str]:
    """The instructions that wait until at most `count` of these kinds of traffic are outstanding."""
    counters = gpu.hardware.counters
    return [spell(value) for value in wait_values(gpu, {counters[kind]: count for kind in traffic if kind in counters})]


def encoded_operand(instruction: Instruction, gpu: Target) -> Value | None:
    """Its cache policy, hardware register or message."""
    operands = instruction.text.removeprefix(instruction.mnemonic).strip()
    mentions = in_instruction(instruction.text, instruction.mnemonic, operands, Symbols(), gpu)
    return next((mention.read().value for mention in mentions), None)
