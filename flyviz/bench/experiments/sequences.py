"""The user's own instructions, which must end by themselves and leave the kernel's registers alone."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import NamedTuple

from flyviz.bench.experiments.pasted_code import statements
from flyviz.bench.probes import kernels
from flyviz.bench.probes.instruction_sets import instruction_set, wait_for
from flyviz.findings import Finding, FlyvizError, LoweringError, lines_in_words, listed
from flyviz.isa.counters import Queue, empty_queue
from flyviz.isa.events import Order
from flyviz.isa.instruction import Instruction
from flyviz.isa.opcodes import NotOnTarget
from flyviz.isa.operands import Label, parse_word
from flyviz.isa.parser import Parser
from flyviz.isa.registers import Register, mask_of
from flyviz.isa.statements import Statement, Symbols
from flyviz.lowering.client import lower
from flyviz.targets import Target

MAX_INSTRUCTIONS = 4096
WRITABLE = (kernels.FREE_VGPRS, kernels.FREE_SGPRS, "vcc", "scc", "m0")
RULES = (
    f"`{kernels.BUFFER}` is the buffer, `{kernels.cursor(0)}` the offset of its next line, "
    f"and `{kernels.LANE_ADDRESS}` an LDS address. One lane runs.",
    f"Write only {listed(f'`{name}`' for name in WRITABLE)}.",
    "One instruction to a line. No labels, directives, branches, barriers, or changes to `exec`.",
)
_UNSAFE = re.compile(r"exec|cmpx|s_(?:set(?!prio)|trap|sendmsg|barrier|alloc|wakeup|monitor|sleep(?! \d\d? *$))")


class Line(NamedTuple):
    number: int
    instruction: Instruction


def example(gpu: Target) -> str:
    load = f"{instruction_set(gpu).load} v80, {kernels.cursor(0)}, {kernels.BUFFER}"
    return "\n".join([load, *wait_for(gpu, 0, "load")])


@cache
def _writable_registers() -> int:
    operands = (operand for name in (*WRITABLE, kernels.fetched(0)) for operand in parse_word(name, Symbols()))
    return sum(mask_of(operand) for operand in operands if isinstance(operand, Register))


def _objection(instruction: Instruction) -> str:
    if instruction.problem:
        return instruction.problem
    if instruction.control not in ("", "fence") or _UNSAFE.search(instruction.text):
        return "it may change the flow or the state of the kernel"
    for operand in instruction.operands:
        if isinstance(operand, Label):
            return f"`{operand.expression[:60]}` is neither a register nor a number"
    if instruction.clobbers & ~_writable_registers():
        return f"it writes outside {kernels.FREE_VGPRS} and {kernels.FREE_SGPRS}"
    return ""


def _line(parser: Parser, number: int, written: Statement) -> Line:
    if written.labels or written.mnemonic[:1] in (".", ""):
        advice = "Leave out labels, directives, and any quotes or marks before it."
        raise FlyvizError(f"Line {number} of the sequence is not a plain instruction. {advice}", number)
    try:
        instruction = parser.parse(written)
        objection = _objection(instruction)
    except NotOnTarget as refusal:
        objection = str(refusal)
    if objection:
        raise FlyvizError(f"Line {number} of the sequence cannot be timed: {objection.rstrip('.?')}.", number)
    return Line(number, instruction)


@lru_cache(maxsize=16)
def _lines(code: str, gpu: Target) -> tuple[Line, ...]:
    parser = Parser(gpu)
    lines = tuple(_line(parser, number, written) for number, written in statements(code))
    if not lines:
        raise FlyvizError("The sequence has no instruction. A comment runs from `;`, `//` or `#` to its line's end.")
    if len(lines) > MAX_INSTRUCTIONS:
        raise FlyvizError(f"A sequence has 1 to {MAX_INSTRUCTIONS:,} instructions, and this has {len(lines):,}.")
    return lines


@lru_cache(maxsize=16)
def _check_assembles(instructions: tuple[str, ...], gpu: Target) -> None:
    """The model would give a time to an instruction that does not exist. Only an assembler knows them all."""
    if find_spec("flydsl"):
        try:
            lower(kernels.llvm_ir("\n".join(instructions)), gpu, language="llvm", cores=1)
        except LoweringError as error:
            raise FlyvizError(f"The sequence cannot be timed. {error}") from None


def instructions(code: str, gpu: Target) -> tuple[str, ...]:
    """What is timed for this text."""
    timed = tuple(line.instruction.text for line in _lines(code, gpu))
    _check_assembles(timed, gpu)
    return timed


def _still_in_flight(lines: tuple[Line, ...], gpu: Target) -> list[Line]:
    queues: dict[Order, Queue[Line]] = {}
    for line in lines:
        event, limits = line.instruction.event, line.instruction.limits or {}
        for order, queue in queues.items():
            if order.counter in limits:
                queues[order] = queue.wait(limits[order.counter])
        for order in event.orders if event else ():
            if order.counter not in ("xcnt", "expcnt"):  # which count only the reading of its operands
                queues[order] = queues.get(order, empty_queue(order, gpu)).issue(line)
    return [line for line in lines if any(line in queue.ages for queue in queues.values())]


def never_waited_for(code: str, gpu: Target) -> Finding | None:
    """Timing an operation's issue alone is allowed, but is seldom what was meant."""
    pending = _still_in_flight(_lines(code, gpu), gpu)
    if not pending:
        return None
    operations = lines_in_words(dict.fromkeys(line.number for line in pending))
    message = f"The sequence never waits for {operations}, so its time leaves out that latency."
    return Finding("warning", "never-waited-for", message, pending[0].number)


def cautions(codes: Sequence[str], gpu: Target) -> list[str]:
    """What to doubt in the times of a run's sequences. An earlier flyviz timed some that are now refused."""
    sentences = []
    for place, code in enumerate(codes, 1):
        try:
            finding = never_waited_for(code, gpu)
            sentence = finding.message if finding else ""
        except FlyvizError as refusal:
            sentence = str(refusal)
        if sentence:
            sentences.append(f"Sequence {place}: {sentence}" if len(codes) > 1 else sentence)
    return sentences
