"""What one instruction means to the analysis: its event, its registers, its wait and its effect on control."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from flyviz.bits import Value
from flyviz.encodings.counters import WAITS, counts, waits_on
from flyviz.findings import FlyvizError
from flyviz.generations import GFX125
from flyviz.isa.fields import immediate, in_instruction
from flyviz.isa.statements import Register, Symbols, registers, split_operands
from flyviz.targets import Target
from flyviz.waits.events import Event, UnknownInstruction, event_of

Control = Literal["", "branch", "conditional", "end", "jump", "call", "barrier", "fence"]
_CONTROL: tuple[tuple[str, Control], ...] = (
    (r"s_branch$", "branch"),
    (r"s_cbranch_(?!\w_fork|join)|s_subvector_loop", "conditional"),
    (r"s_endpgm|s_code_end", "end"),
    (r"s_set_?pc|s_add_pc|s_rfe|s_cbranch", "jump"),
    (r"s_swap_?pc|s_call", "call"),
    (r"s_barrier(?:_signal(?:_isfirst)?|_wait)?$", "barrier"),
    (
        r"s_getreg|s_get_shader_cycles|s_mem(?:real)?time|s_trap|s_sleep|s_ttrace|s_sethalt|s_(?:wakeup_)?barrier",
        "fence",
    ),
)
_UNCHECKED = ("s_wait_alu", "s_waitcnt_depctr", "s_delay_alu", "s_wait_xcnt", "s_wait_event")
# A set of registers is an integer: one bit for each SGPR, then two for each VGPR (its halves), then the AGPRs.
_BANKS = {"s": (0, 1), "v": (128, 2), "a": (128 + 2048, 1)}
_VCC, SCC = 3 << 106, 1 << 127
_SPECIAL_NAMES = {106: "vcc", 107: "vcc_hi", **{108 + n: f"ttmp{n}" for n in range(16)}, 124: "m0", 127: "scc"}
_READS_SCC = ("s_cselect", "s_cmov", "s_cbranch_scc", "s_addc", "s_subb", "s_add_co_ci", "s_sub_co_ci")
_NO_COMMA = re.compile(r"(?<=[\d\]])\s+(?=[vsa][\d[])")  # the assembler lets one be left out
_PLACEHOLDER = re.compile(r"[\s|-]*(?:[%\\]|\$\d)")  # of inline assembly, or of a macro
_IMPLICIT_VCC = ((r"s_cbranch_vcc", 1), (r"v_cmp_", 2), (r"v_(?:dual_)?cndmask|v_\w+_co_", 3), (r"v_div_fmas", 4))
_COHERENT = re.compile(r"\b(?:glc|dlc|scc|sc[01])\b|scope:")
_SECOND_RESULT = re.compile(r"v_(?:(?:add|sub|subrev)_co_|div_scale|mad_(?:co_)?[iu]64_[iu]32)")
# For each operand in turn, the field of s_set_vgpr_msb that extends it: src0 is 0, src1 1, src2 2 and dst 3.
_MSB_FIELDS = (
    (r"v_", (3, 0, 1, 2)),
    (r"t?buffer_", (3, 0)),
    (r"\w+_async_to_lds", (3, 0)),
    (r"\w+_store_addtid", (1,)),
)


@dataclass(slots=True, eq=False)
class Instruction:
    """Equal lines of a listing share one of these."""

    mnemonic: str
    operands: str
    event: Event | None = None
    control: Control = ""
    touches: int = 0  # every register that it reads or writes
    result: int = 0  # those that its event writes when it finishes
    reads: int = 0  # all but a first operand that may be a result
    value: Value | None = None  # of a wait
    limits: Mapping[str, int] | None = None  # of a wait that is checked
    msb: int | None = None  # the setting of s_set_vgpr_msb that it makes
    lds: bool = False
    coherent: bool = False  # a load with cache bits, as an atomic or volatile one has
    problem: str = ""
    notable: bool = field(default=False, repr=False)  # more than a plain use of registers

    @property
    def text(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()


def _mask(register: Register, block: int, half: str) -> int:
    offset, step = _BANKS[register.bank]
    first = offset + step * (register.first + (256 * block if step == 2 and register.first < 256 else 0))
    half = register.half or half
    if half and step == 2 and register.first == register.last:
        return 1 << first + (half == "h")
    return (1 << step * (register.last - register.first + 1)) - 1 << first


def register_names(mask: int) -> str:
    """'v2' or 's[4:7]': the first run of registers in a set."""
    low = (mask & -mask).bit_length() - 1
    if low in _SPECIAL_NAMES:
        return _SPECIAL_NAMES[low]
    length = (~(mask >> low) & (mask >> low) + 1).bit_length() - 1
    bank, (offset, step) = next(row for row in reversed(_BANKS.items()) if row[1][0] <= low)
    first, last = (low - offset) // step, (low + length - 1 - offset) // step
    return f"{bank}{first}" if first == last else f"{bank}[{first}:{last}]"


@cache
def _control(mnemonic: str) -> Control:
    return next((control for pattern, control in _CONTROL if re.match(pattern, mnemonic)), "")


@cache
def _implicit_vcc(mnemonic: str) -> int:
    """The number of operands with which an instruction uses VCC without naming it; 0 where it never does."""
    return next((count for pattern, count in _IMPLICIT_VCC if re.match(pattern, mnemonic)), 0)


def _msb_fields(mnemonic: str, event: Event | None, operands: int) -> tuple[int, ...]:
    if mnemonic.startswith("v_cmp") and operands == 2:
        return 0, 1
    if _SECOND_RESULT.match(mnemonic):
        return 3, 3, 0, 1, 2
    by_result = (3, 0, 1, 2) if event and event.returns else (0, 1, 2)
    return next((fields for pattern, fields in _MSB_FIELDS if re.match(pattern, mnemonic)), by_result)


class Decoder:
    """Decodes for one GPU, remembering each line and operand until a symbol changes."""

    def __init__(self, gpu: Target) -> None:
        self.gpu = gpu
        self.symbols = Symbols()
        self._masks: dict[str, int] = {}

    def define(self, operands: str) -> None:
        self.symbols.define(operands)
        self._masks.clear()

    def mask(self, operand: str, block: int = 0, half: str = "") -> int:
        mask = None if block or half else self._masks.get(operand)
        if mask is None:
            if _PLACEHOLDER.match(operand):
                raise UnknownInstruction(f"`{operand.strip()[:40]}` stands for an operand that is not given here")
            mask = 0
            for register in registers(operand, self.symbols):
                mask |= _mask(register, block, half)
            if not (block or half):
                self._masks[operand] = mask
        return mask

    def _registers(self, made: Instruction, msb: int) -> None:
        returns, first = made.event and made.event.returns, 0
        for part in made.text.split("::"):  # dual issue
            mnemonic, _, operands = part.strip().partition(" ")
            operands = _NO_COMMA.sub(",", operands) if returns else operands
            pieces = split_operands(operands) if operands[:1] == "[" or " [" in operands else operands.split(",")
            if len(pieces) == _implicit_vcc(mnemonic):
                made.reads |= _VCC
            fields = _msb_fields(mnemonic, made.event, len(pieces)) if msb else ()
            for place, piece in enumerate(pieces):
                block = msb >> 2 * fields[place] & 3 if place < len(fields) else 0
                if place or (made.event and not returns):
                    made.reads |= self.mask(piece, block)
                elif "d16" in mnemonic and "_xy" not in mnemonic:
                    first = self.mask(piece, block, "h" if "_hi" in mnemonic else "l")
                else:  # a pending 16-bit load may write back all 32 bits (LLVM's d16-write-vgpr32)
                    first |= self.mask(piece.removesuffix(".l").removesuffix(".h"), block)
        made.result, made.touches = first if returns else 0, made.reads | first
        if returns and "atomic" in made.mnemonic and not made.mnemonic.startswith(("global", "flat")):
            made.reads |= first  # these take their data in the register that they return to

    def _mode_write(self, made: Instruction) -> None:
        """On gfx1250 a write of MODE also takes the VGPR MSBs from bits 19:12 of its data, in MODE's own order."""
        register = next(in_instruction(made.text, made.mnemonic, made.operands, self.symbols, self.gpu)).read().value
        if register is not None and register.says("id") == "HW_REG_MODE":
            if "imm32" not in made.mnemonic:
                raise FlyvizError("this write of MODE may change which VGPRs the next instructions name")
            bits = self.symbols.evaluate(split_operands(made.operands)[-1]) >> 12 & 0xFF
            made.msb = bits >> 2 | (bits & 3) << 6

    def _scalar(self, made: Instruction) -> None:
        mnemonic = made.mnemonic
        made.control = _control(mnemonic)
        if mnemonic in WAITS or mnemonic in _UNCHECKED or mnemonic == "s_set_vgpr_msb":
            made.value = immediate(mnemonic, made.operands, self.symbols, self.gpu).value
            assert made.value is not None
            if mnemonic == "s_set_vgpr_msb":
                made.msb, made.value = made.value.bits & 0xFF, None
            elif mnemonic not in _UNCHECKED:
                made.limits = counts(made.value)
        elif mnemonic == "s_wait_idle":
            made.limits = {counter: 0 for counter in waits_on(self.gpu) if counter != "xcnt"}
        elif mnemonic.startswith("s_wait"):
            raise UnknownInstruction(f"`{mnemonic[:60]}` is not a wait that flyviz knows")
        elif mnemonic.startswith("s_setreg") and self.gpu.generation in GFX125:
            self._mode_write(made)

    def decode(self, mnemonic: str, operands: str, msb: int = 0) -> Instruction:
        made = Instruction(mnemonic, operands)
        try:
            made.event = event_of(mnemonic, operands, self.gpu)
            if mnemonic[0] == "s":
                self._scalar(made)
            if mnemonic.endswith(("_param_load", "_direct_load")):
                raise UnknownInstruction(f"`{mnemonic[:60]}` gives its result on expcnt, which is not checked")
            if "movrel" in mnemonic or mnemonic == "s_set_gpr_idx_on":
                raise UnknownInstruction("which register this indexes is known only at run time")
            self._registers(made, msb)
            if mnemonic.startswith(_READS_SCC):
                made.reads, made.touches = made.reads | SCC, made.touches | SCC
            elif mnemonic == "s_barrier_signal_isfirst":
                made.result = SCC
            elif made.event and made.event.returns and not made.result:
                raise UnknownInstruction(f"`{made.text[:60]}` names no register for its result")
        except (FlyvizError, UnknownInstruction) as cause:
            made.problem = str(cause).rstrip(".")
        made.lds = bool(made.event and made.event.lds)
        made.coherent = bool(made.result and _COHERENT.search(operands))
        made.notable = bool(made.event or made.control or made.limits is not None)
        return made
