"""Statements to instructions: the only reader of operands."""

import copy
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple

from flyviz.encodings.counters import counts, waits_on
from flyviz.findings import FlyvizError
from flyviz.isa import events, fields, opcodes
from flyviz.isa.durations import nop_wait_states
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import NotOnTarget, Opcode
from flyviz.isa.operands import Immediate, Keyword, Label, Modifier, Operand, parse_word, words_of
from flyviz.isa.registers import SPECIAL, VGPR_BLOCK, Register, mask_of
from flyviz.isa.statements import Statement, Symbols, statement
from flyviz.targets import Target

_UNKNOWN = Opcode("salu")
_HALVES = {"low-half": "l", "high-half": "h"}
_NOT_FOLLOWED = {
    "indexed": "which register this indexes is known only at run time",
    "result-on-expcnt": "this gives its result on expcnt, which is not checked",
}
_RETURN_FLAGS = ("glc", "sc0")
_ADDRESSED_BY_M0 = frozenset([Modifier("lds"), Modifier("gds")])
_MODE_REGISTER = "HW_REG_MODE"


class _Form(NamedTuple):
    """An opcode, with its implicit registers as sets."""

    opcode: Opcode
    uses: int
    defs: int


@cache
def _masks(register: Register) -> tuple[int, int]:
    """Exactly, and with the whole of a VGPR that is half named."""
    return mask_of(register), mask_of(register._replace(half=""))


def _returns(modifiers: tuple[Modifier, ...]) -> bool:
    return any(name in _RETURN_FLAGS or (name == "th" and "RETURN" in value.upper()) for name, value, _ in modifiers)


def _is_reserved(items: tuple[Operand | Modifier, ...]) -> bool:
    """A word such as `done` or `off` means something to other instructions, and to a branch is a label."""
    return any(isinstance(item, Modifier | Keyword) for item in items)


def _event_name(opcode: Opcode, modifiers: tuple[Modifier, ...]) -> str:
    name = opcode.event
    if Modifier("lds") in modifiers:
        return events.WITH_LDS.get(name, name)
    if Modifier("gds") in modifiers:
        return events.WITH_GDS.get(name, name)
    return events.RETURNING[name] if opcode.returning and _returns(modifiers) else name


class Parser:
    """Parses for one GPU, and remembers each word until a symbol changes."""

    def __init__(self, gpu: Target, wave_size: int | None = None) -> None:
        self.gpu = gpu
        self.symbols = Symbols()
        is_wave32 = (wave_size or gpu.wave_size) == 32
        self._implicit = SPECIAL | ({"vcc": SPECIAL["vcc_lo"], "exec": SPECIAL["exec_lo"]} if is_wave32 else {})
        self._forms: dict[str, _Form] = {}
        self._words: dict[str, tuple[Operand | Modifier, ...]] = {}

    def define(self, operands: str) -> None:
        self.symbols.define(operands)
        self._words.clear()

    def parse(self, written: Statement) -> Instruction:
        """What cannot be understood becomes the instruction's `problem`. Only another GPU's instruction is refused."""
        text = f"{written.mnemonic} {written.operands}" if written.operands else written.mnemonic
        instruction = Instruction(written.mnemonic, text, (written.column, written.end), _UNKNOWN)
        operands, _, partner = written.operands.partition("::")
        try:
            self._read(instruction, operands)
            if partner:
                instruction.partner = self.parse(statement(partner))
                instruction.problem = instruction.partner.problem
            self._set_registers(instruction)
            if instruction.opcode.trait:
                self._read_trait(instruction, operands)
            elif "s-nop" in instruction.opcode.classes:
                instruction.wait_states = nop_wait_states(instruction.operands, self.gpu)
        except FlyvizError as cause:
            if isinstance(cause, NotOnTarget) and cause.is_fatal:
                raise
            instruction.problem = str(cause).rstrip(".")
        instruction.notable = bool(instruction.event or instruction.control or instruction.limits is not None)
        return instruction

    def _form(self, mnemonic: str) -> _Form:
        opcode = opcodes.lookup(mnemonic, self.gpu)
        uses, defs = (sum(mask_of(self._implicit[name]) for name in names) for names in (opcode.uses, opcode.defs))
        self._forms[mnemonic] = _Form(opcode, uses, defs)
        return self._forms[mnemonic]

    def _read(self, instruction: Instruction, text: str) -> None:
        opcode = instruction.opcode = (self._forms.get(instruction.mnemonic) or self._form(instruction.mnemonic)).opcode
        instruction.control = opcode.control
        known = self._words
        operands: list[Operand] = []
        modifiers: list[Modifier] = []
        for word in words_of(text):
            if word not in known:
                known[word] = parse_word(word, self.symbols)
            for item in known[word]:
                if isinstance(item, Modifier):
                    modifiers.append(item)
                else:
                    operands.append(item)
        instruction.operands, instruction.modifiers = tuple(operands), tuple(modifiers)
        if opcode.control in ("branch", "conditional") and text.isidentifier() and _is_reserved(known[text]):
            instruction.operands, instruction.modifiers = (Label(text, (text,)),), ()
        if opcode.unit == "vmem" and operands[-1:] == [SPECIAL["scc"]]:  # here it is gfx90a's cache bit
            instruction.operands, instruction.modifiers = tuple(operands[:-1]), (*modifiers, Modifier("scc"))
        if opcode.event:
            instruction.event = events.event_on(_event_name(opcode, instruction.modifiers), self.gpu)

    def _roles(self, instruction: Instruction) -> tuple[str, str]:
        """The role of each operand, and its field of s_set_vgpr_msb."""
        opcode, event = instruction.opcode, instruction.event
        if event is None or event.name == opcode.event:
            return opcode.roles, opcode.msb
        if opcode.returning:
            return opcode.returning, f"3{opcode.msb}" if len(opcode.returning) > len(opcode.roles) else opcode.msb
        return ("", "") if event.lds else (opcode.roles, opcode.msb)

    def _with_vcc(self, instruction: Instruction, roles: str) -> tuple[Operand, ...]:
        """Puts in the VCC operands that the text has left out, as only the 32-bit encoding may."""
        if len(instruction.operands) != sum(role.islower() for role in roles) or "_e64" in instruction.mnemonic:
            raise FlyvizError("this instruction has too few operands")
        given = iter(instruction.operands)
        return tuple(next(given) if role.islower() else self._implicit["vcc"] for role in roles)

    def _set_registers(self, instruction: Instruction, msb: int = 0) -> None:
        _, uses, defs = self._forms[instruction.mnemonic]
        roles, msb_fields = self._roles(instruction)
        if len(instruction.operands) < len(roles):
            instruction.operands = self._with_vcc(instruction, roles)
        if msb:
            instruction.operands = _in_blocks(instruction.operands, msb_fields, msb)
        if instruction.modifiers and not _ADDRESSED_BY_M0.isdisjoint(instruction.modifiers):
            uses |= mask_of(SPECIAL["m0"])
        clobbers, half = defs, _HALVES.get(instruction.opcode.trait)
        for operand, role in zip(instruction.operands, chain(roles, repeat("r")), strict=False):
            if not isinstance(operand, Register):
                if role in "wWb" and isinstance(operand, Immediate):
                    raise FlyvizError("its result is not a register")
                continue
            exact, whole = _masks(operand)
            if role not in "wW":
                uses |= exact
            if role not in "rR":
                defs |= _masks(operand._replace(half=half))[0] if half and not operand.half else exact
                clobbers |= whole
        if partner := instruction.partner:
            uses, defs, clobbers = uses | partner.uses, defs | partner.defs, clobbers | partner.clobbers
        instruction.uses, instruction.defs = uses, defs
        instruction.clobbers, instruction.accessed = clobbers, uses | clobbers
        if instruction.event and instruction.event.returns:
            instruction.result = defs

    def _read_trait(self, instruction: Instruction, operands: str) -> None:
        trait = instruction.opcode.trait
        if trait in _NOT_FOLLOWED:
            raise FlyvizError(_NOT_FOLLOWED[trait])
        if trait in ("wait", "unchecked-wait", "sets-msb"):
            value = fields.immediate(instruction.mnemonic, operands, self.symbols, self.gpu).value
            assert value is not None
            if trait == "sets-msb":
                instruction.sets_msb = value.bits & 0xFF
            else:
                instruction.value = value
                instruction.limits = counts(value) if trait == "wait" else None
        elif trait == "waits-for-all":
            instruction.limits = {counter: 0 for counter in waits_on(self.gpu) if counter != "xcnt"}
        elif trait == "sets-register" and self.gpu.hardware.has_vgpr_msb:
            instruction.sets_msb = self._msb_in_mode(instruction, operands)

    def _msb_in_mode(self, instruction: Instruction, operands: str) -> int | None:
        """A write of MODE also takes the VGPR MSBs from bits 19:12 of its data, in MODE's own order."""
        mentions = fields.in_instruction(instruction.text, instruction.mnemonic, operands, self.symbols, self.gpu)
        register, data = next(mentions).read().value, instruction.operands[-1:]
        if register is None or register.says("id") != _MODE_REGISTER:
            return None
        if not (data and isinstance(data[0], Immediate)):
            raise FlyvizError("this write of MODE may change which VGPRs the next instructions name")
        bits = int(data[0].value) >> 12 & 0xFF
        return bits >> 2 | (bits & 3) << 6

    def under_msb(self, instruction: Instruction, msb: int) -> Instruction:
        """The same instruction while s_set_vgpr_msb moves its VGPRs into other blocks."""
        if instruction.problem:
            return instruction
        moved = copy.copy(instruction)
        moved.partner = instruction.partner and self.under_msb(instruction.partner, msb)
        self._form(instruction.mnemonic)
        self._set_registers(moved, msb)
        return moved


def _in_blocks(operands: tuple[Operand, ...], msb_fields: str, msb: int) -> tuple[Operand, ...]:
    moved = list(operands)
    for place, (operand, field) in enumerate(zip(operands, msb_fields, strict=False)):
        if isinstance(operand, Register) and operand.bank == "v" and operand.first < VGPR_BLOCK:
            shift = VGPR_BLOCK * (msb >> 2 * int(field) & 3)
            moved[place] = operand._replace(first=operand.first + shift, last=operand.last + shift)
    return tuple(moved)
