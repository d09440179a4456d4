"""The buffer and TDM descriptors that stand in scalar registers at each instruction that reads one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from flyviz.analysis.control_flow import ControlFlow
from flyviz.analysis.known_bits import Given, known_bits
from flyviz.analysis.partial_arithmetic import Bits
from flyviz.bits import Value
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.partial import copy_findings, read_groups, read_partly
from flyviz.findings import Finding, lines_in_words
from flyviz.isa.instruction import Instruction
from flyviz.isa.registers import FIRST_TTMP, Register
from flyviz.shown import Shown

_BUFFER_PREFIXES = ("buffer_", "tbuffer_", "s_buffer_")
_TENSOR_COPIES = ("tensor_load_to_lds", "tensor_store_from_lds")
_GROUP_WORDS = (4, 8, 4, 4)
# Findings about fields that an instruction does not use.
_IGNORED_BY = {
    "s_buffer_": ("invalid-format", "bounds-check", "resource-level"),  # it takes only the base, stride and size
    "tbuffer_": ("invalid-format",),  # it has a format of its own
    "tensor_store": ("tdm-padding",),  # AITER's stores read padded rows as a wider tile, whatever these fields hold
}


@dataclass(frozen=True, repr=False)
class Descriptor(Shown):
    """A buffer descriptor, or one group of a TDM descriptor, as an instruction finds it on every path and trip."""

    line: int
    value: Value  # with 0 in the unknown bits
    known: int  # a mask of the bits that are certain
    place: int
    registers: Register
    groups: tuple[Value, ...] = field(default=(), compare=False)  # of a TDM copy: all that its instruction reads

    @property
    def name(self) -> str:
        """'s[4:7]'."""
        first, last = self.registers.first, self.registers.last
        return f"ttmp[{first - FIRST_TTMP}:{last - FIRST_TTMP}]" if first >= FIRST_TTMP else f"s[{first}:{last}]"


def _has_words(operand: object, count: int) -> bool:
    return isinstance(operand, Register) and operand.bank == "s" and operand.last - operand.first + 1 == count


def _operands(instruction: Instruction) -> tuple[Register, ...]:
    """Those that hold descriptors."""
    registers = [operand for operand in instruction.operands if isinstance(operand, Register)]
    if instruction.problem:
        return ()
    if instruction.mnemonic in _TENSOR_COPIES:
        groups = tuple(registers[: len(_GROUP_WORDS)])
        are_sound = len(groups) >= 2 and groups == instruction.operands[: len(groups)]
        return groups if are_sound and all(map(_has_words, groups, _GROUP_WORDS)) else ()
    # The last, since a scalar load's result may be four words too.
    return tuple(register for register in registers if _has_words(register, 4))[-1:]


def _pads_whole_rows(value: Value) -> bool:
    """Such a gap only sets the rows' pitch, and may be wider than a row so that another copy can fill it."""
    if value.encoding != "tdm_group1" or not value.knows("tile_dim0", "data_size") or not value["pad_enable"]:
        return False
    return value["tile_dim0"] << value["data_size"] == 8 << value["pad_interval"]


def _as_used_by(mnemonic: str, value: Value) -> Value:
    ignored = next((kinds for prefix, kinds in _IGNORED_BY.items() if mnemonic.startswith(prefix)), ())
    if _pads_whole_rows(value):
        ignored = (*ignored, "tdm-padding")
    kept = tuple(finding for finding in value.findings if finding.kind not in ignored)
    return value if kept == value.findings else replace(value, findings=kept)


def _values(mnemonic: str, operands: tuple[Bits, ...], arch: str) -> tuple[Value, ...]:
    is_copy = mnemonic in _TENSOR_COPIES
    values = read_groups(operands, arch) if is_copy else [read_partly("buffer_rsrc", *operands[0], arch)]
    return tuple(_as_used_by(mnemonic, value) for value in values)


def find_descriptors(flow: ControlFlow, given: Mapping[int, Given]) -> tuple[Descriptor, ...]:
    """In the order of their lines. `given` has the arguments that the user gave, by the place where a kernel starts."""
    listing = flow.program.listing
    code, gpu = listing.instructions, listing.gpu
    readers = {"buffer_rsrc": _BUFFER_PREFIXES, "tdm_group0": _TENSOR_COPIES}
    prefixes = tuple(prefix for name in readers if gpu.generation in ENCODINGS[name].on for prefix in readers[name])
    operands_of, values_of = cache(_operands), cache(_values)
    asked = {
        place: registers
        for place, instruction in enumerate(code)
        if instruction.event and instruction.mnemonic.startswith(prefixes) and (registers := operands_of(instruction))
    }
    descriptors = []
    for place, operands in known_bits(flow, asked, given).items():
        values = values_of(code[place].mnemonic, operands, gpu.name)
        groups = values if len(values) > 1 else ()
        for value, operand in zip(values, asked[place], strict=True):
            descriptors.append(Descriptor(listing.lines[place], value, value.known, place, operand, groups))
    return tuple(descriptors)


def own_findings(descriptor: Descriptor) -> tuple[Finding, ...]:
    """With group 1 go those of the copy as a whole."""
    value, groups = descriptor.value, descriptor.groups
    if value.encoding != "tdm_group1":
        return value.findings
    return value.findings + copy_findings(groups)[sum(len(group.findings) for group in groups) :]


def findings(descriptors: Iterable[Descriptor]) -> Iterator[Finding]:
    """Each fault of a descriptor once, at its first use, however its address moves between uses."""
    faults: dict[tuple[int, int], tuple[Finding, ...]] = {}
    lines: dict[tuple[str, Finding], dict[int, None]] = {}
    for descriptor in descriptors:
        shared = id(descriptor.value), id(descriptor.groups)  # equal descriptors were decoded once
        if shared not in faults:
            faults[shared] = tuple(finding for finding in own_findings(descriptor) if finding.severity != "note")
        for fault in faults[shared]:
            lines.setdefault((descriptor.name, fault), {})[descriptor.line] = None
    for (name, fault), (first, *others) in lines.items():
        also = f" It is also used on {lines_in_words(others, 4)}." if others else ""
        yield Finding(fault.severity, fault.kind, f"In the descriptor in {name}: {fault.message}{also}", first)
