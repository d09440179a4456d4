"""The class of an instruction: all that a rule asks of it apart from its registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from flyviz.bits import Value
from flyviz.findings import FlyvizError
from flyviz.isa import fields
from flyviz.isa.durations import format_bits, passes_of
from flyviz.isa.instruction import Instruction
from flyviz.isa.operands import Immediate
from flyviz.isa.registers import SCALARS
from flyviz.isa.statements import Symbols
from flyviz.targets import Target

_VALU_UNITS = ("valu", "trans", "matrix")
_DPP_CONTROLS = """quad_perm row_shl row_shr row_ror row_share row_xmask row_bcast row_newbcast row_mirror
    row_half_mirror wave_shl wave_shr wave_rol wave_ror dpp8"""
_DPP = frozenset(_DPP_CONTROLS.split())
_REPLAY_MODE_BIT, _VSKIP_BIT, _EXPERT_MODE = 25, 28, 2
_BY_EVENT = {
    "copy to LDS": "copy",
    "copy from LDS": "copy",
    "tensor copy": "copy tensor",
    "vector store": "store",
    "flat store": "store",
    "atomic": "store atomic",
    "flat atomic": "store atomic",
    "returning atomic": "atomic",
    "returning flat atomic": "atomic",
    "GDS operation": "reads-m0-early",
    "returning GDS operation": "reads-m0-early",
    "prefetch": "prefetch",
    "message": "message",
    "returning message": "message",
    "cache write-back": "cache write-back",
    "cache invalidation": "cache",
    "counted cache invalidation": "cache",
}


@dataclass(frozen=True, eq=False)
class InstructionClass:
    """There is one object for each class, so tables of them are quick."""

    names: frozenset[str]  # its unit, the opcode table's classes, and those that its operands add
    passes: int
    hwreg: str = ""  # the hardware register that it reads or writes


_class_with = cache(InstructionClass)


def _selects(instruction: Instruction, modifier: str) -> list[bool]:
    return [bit.strip() == "1" for bit in (instruction.modifier(modifier) or "").strip("[]").split(",")]


def _writes_part_of_a_vgpr(instruction: Instruction) -> bool:
    classes = instruction.opcode.classes
    if dst_sel := instruction.modifier("dst_sel"):
        return dst_sel.upper() not in ("DWORD", "6")
    if "byte-select" in classes:
        return any(_selects(instruction, "op_sel")[2:])
    # The bit after those of the sources is the result's.
    return "nibble-select" in classes or any(_selects(instruction, "op_sel")[len(instruction.operands) - 1 :])


def _has_op_sel_hi(instruction: Instruction) -> bool:
    """For its first source. It is the default of a packed instruction."""
    if instruction.modifier("op_sel_hi") is None:
        return "mix" not in instruction.opcode.classes
    return _selects(instruction, "op_sel_hi")[0]


def _valu_classes(instruction: Instruction) -> set[str]:
    opcode, names = instruction.opcode, {"valu"}
    if instruction.defs & SCALARS:
        names.add("writes-sgpr")
    if opcode.unit == "matrix":
        if "f8f6f4" in opcode.classes and max(format_bits(instruction)) != 6:
            names.add("faster-on-b0")
    elif "packed" in opcode.classes or "mix" in opcode.classes:
        if _has_op_sel_hi(instruction):
            names.add("op-sel-hi")
    elif _writes_part_of_a_vgpr(instruction):
        names.add("partial-write")
    if any(modifier.name in _DPP for modifier in instruction.modifiers):
        names.add("dpp")
    return names


def class_of(instruction: Instruction) -> InstructionClass:
    opcode = instruction.opcode
    if instruction.problem:
        # Of s_movrels and its like, only a register is unknown.
        known = opcode.classes if opcode.trait == "indexed" else ()
        return _class_with(frozenset(["unknown", *known]), 0)
    names = {opcode.unit, *opcode.classes}
    if opcode.unit in _VALU_UNITS:
        names |= _valu_classes(instruction)
    if opcode.control not in ("", "fence"):
        names.add("control")
    if opcode.trait == "sets-msb":
        names.add("sets-msb")
    if instruction.event:
        names.update(_BY_EVENT.get(instruction.event.name, "").split())
    elif instruction.value is not None or instruction.limits is not None:
        names.add("wait")
        if instruction.value is not None and "xcnt" in instruction.value.layout:
            names.add("xcnt-wait")
    return _class_with(frozenset(names), passes_of(instruction))


def _hwreg(instruction: Instruction, gpu: Target) -> Value | None:
    operands = instruction.text.partition(" ")[2]
    try:
        return (
            next(fields.in_instruction(instruction.text, instruction.mnemonic, operands, Symbols(), gpu)).read().value
        )
    except (FlyvizError, LookupError, StopIteration):
        return None


def _modes_set(instruction: Instruction, hwreg: Value) -> set[str]:
    register, bits = hwreg.says("id"), range(hwreg["offset"], hwreg["offset"] + hwreg["size"] + 1)
    data = instruction.operands[-1]
    written = int(data.value) << bits.start if isinstance(data, Immediate) else 0
    names = set()
    if register == "HW_REG_SCHED_MODE" and 1 in bits:
        names.add("expert-on" if written & 3 == _EXPERT_MODE else "expert-off")
    if register == "HW_REG_MODE" and _REPLAY_MODE_BIT in bits and written >> _REPLAY_MODE_BIT & 1:
        names.add("replay-on")
    if register == "HW_REG_MODE" and _VSKIP_BIT in bits:
        names.add("sets-vskip")
    return names


def _with_hwreg(plain: InstructionClass, instruction: Instruction, gpu: Target) -> InstructionClass:
    if (hwreg := _hwreg(instruction, gpu)) is None:
        return plain
    modes = _modes_set(instruction, hwreg) if "setreg" in plain.names else set()
    register = hwreg.says("id").removeprefix("HW_REG_")
    return _class_with(plain.names | modes, 0, register)


def classify(code: Sequence[Instruction], gpu: Target) -> list[InstructionClass]:
    """The class at each place. It is worked out once for the instructions that differ only in their registers."""
    by_form: dict[object, InstructionClass] = {}
    by_instruction: dict[Instruction, InstructionClass] = {}
    for instruction in set(code):
        # A memory instruction's modifiers, mostly offsets, matter only through its event.
        form = instruction.mnemonic, instruction.event or instruction.modifiers, not instruction.defs & SCALARS
        if instruction.problem:
            known = class_of(instruction)
        elif form in by_form:
            known = by_form[form]
        else:
            known = by_form[form] = class_of(instruction)
        by_instruction[instruction] = _with_hwreg(known, instruction, gpu) if "hwreg" in known.names else known
    return [by_instruction[instruction] for instruction in code]
