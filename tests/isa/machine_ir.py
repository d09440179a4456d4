"""Compiles LLVM IR, and pairs each line of the assembly with the registers that its machine IR reads and writes."""

import re
from typing import NamedTuple

from oracles import instructions, run

_LAST_PASS = "stack-frame-layout"
_EMITS_NOTHING = re.compile(r"BUNDLE|KILL|IMPLICIT_DEF|CFI_INSTRUCTION|WAVE_BARRIER|SCHED_\w+|SI_RETURN_TO_EPILOG")
_INSTRUCTION = re.compile(r"^ {2,4}(?:(.*?) = )?(?:[a-z-]+ )*([A-Z]\w+)(.*?)(?: ::.*)?$", re.M)
_OPERAND = re.compile(r"((?:[a-z-]+ )*)\$(\w+)")
_NUMBERED = re.compile(r"(sgpr|vgpr|agpr|ttmp)(\d+)(?:_(lo|hi)16)?")
_NAMED = {"vcc": ("vcc_lo", "vcc_hi"), "exec": ("exec_lo", "exec_hi")}
_NAMED |= {name: (name,) for name in ("vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0", "scc")}


class Compiled(NamedTuple):
    """A register is named as in assembly, and each VGPR as its two halves: 'v3.l' and 'v3.h'."""

    text: str
    opcode: str
    uses: frozenset[str]
    defs: frozenset[str]


def _names(register):
    if register in _NAMED:
        return _NAMED[register]
    names = []
    for bank, number, half in _NUMBERED.findall(register):
        if bank == "vgpr":
            names += [f"v{number}.{letter}" for letter in half[:1] or "lh"]
        else:
            names.append(f"{bank.removesuffix('gpr')}{number}")
    return names


def _registers(results, operands):
    uses, defs = set(), {name for _, register in _OPERAND.findall(results) for name in _names(register)}
    for flags, register in _OPERAND.findall(operands.partition("<regmask")[0]):
        if "implicit" in flags and register not in _NAMED:
            continue  # it keeps a wider register alive, or is an argument of a call
        is_def = not {"implicit-def", "def"}.isdisjoint(flags.split())
        (defs if is_def else uses).update(_names(register))
    return frozenset(uses), frozenset(defs)


def compile_ir(ir, arch, *options):
    """The assembly, and its instructions in order."""
    target = "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}"
    done = run("llc-22", *target, f"-print-after={_LAST_PASS}", *options, text=ir)
    assert not done.returncode, re.findall(r".*(?:error|ERROR|Running pass).*", done.stderr)
    machine = [row for row in _INSTRUCTION.findall(done.stderr) if not _EMITS_NOTHING.fullmatch(row[1])]
    return done.stdout, [
        Compiled(text, opcode, *_registers(results, operands))
        for text, (results, opcode, operands) in zip(instructions(done.stdout), machine, strict=True)
    ]
