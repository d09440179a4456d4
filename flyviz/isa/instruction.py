"""One instruction, as everything that reads assembly sees it."""

from collections.abc import Mapping
from dataclasses import dataclass

from flyviz.bits import Value
from flyviz.isa.events import Event
from flyviz.isa.opcodes import Control, Opcode
from flyviz.isa.operands import Modifier, Operand


@dataclass(slots=True, eq=False)
class Instruction:
    """Equal lines of a listing share one, and none is changed once parsed. Sets of registers are masks."""

    mnemonic: str
    text: str
    span: tuple[int, int]  # its columns in its line, from 0
    opcode: Opcode
    operands: tuple[Operand, ...] = ()
    modifiers: tuple[Modifier, ...] = ()
    partner: "Instruction | None" = None  # the second half of a dual instruction
    defs: int = 0  # with those of the partner, and the implicit ones
    uses: int = 0
    clobbers: int = 0  # the defs, with the other half of any VGPR: a 16-bit write may write back all 32 bits
    accessed: int = 0  # the uses and the clobbers
    event: Event | None = None
    result: int = 0  # the defs that are written only when the event finishes
    control: Control = ""
    value: Value | None = None  # the operand of a wait
    limits: Mapping[str, int] | None = None  # of a wait on the memory counters
    sets_msb: int | None = None  # the setting of s_set_vgpr_msb from here on
    wait_states: int = 1  # that it stands for; only an s_nop has more
    problem: str = ""  # why it is not fully understood
    notable: bool = False  # it does more than compute on registers

    @property
    def touches_lds(self) -> bool:
        return self.event is not None and self.event.lds

    def modifier(self, name: str) -> str | None:
        return next((modifier.value for modifier in self.modifiers if modifier.name == name), None)

    def number(self, name: str) -> int | None:
        """Of a modifier such as `offset`: 0 where it is left out, and None where its value is not known."""
        return next((modifier.number for modifier in self.modifiers if modifier.name == name), 0)
