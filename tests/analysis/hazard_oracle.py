"""LLVM's hazard passes as a judge: machine IR goes in, and comes out as assembly with what LLVM thinks it needs."""

import re
from typing import NamedTuple

from oracles import run

from flyviz.analysis.checks.hazards import violations_in
from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.vgpr_blocks import with_vgpr_blocks
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing

_REGISTERS = re.compile(r"\b([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])")
_FUNCTION = (
    "---\nname: k{}\nmachineFunctionInfo: {{isEntryFunction: true}}\nbody: |\n  bb.0:\n{}\n    S_ENDPGM 0\n...\n"
)
_IN_MIR_ONLY = ("s_delay_alu", "s_clause", "s_endpgm", "s_sendmsg sendmsg(MSG_DEALLOC")


class Machine(NamedTuple):
    arch: str
    is_wave64: bool = False  # where that is not the default
    is_expert: bool = False

    def __str__(self):
        return self.arch + "-wave64" * self.is_wave64 + "-expert" * self.is_expert


def _as_mir(line):
    """`v[0:1]` is short for $vgpr0_vgpr1, `+exec` for an implicit use and `+=vcc` for an implicit def."""

    def registers(match):
        first, last = int(match[2] or match[3]), int(match[2] or match[4])
        return "$" + "_".join(f"{match[1]}gpr{number}" for number in range(first, last + 1))

    text, *implicit = _REGISTERS.sub(registers, line).split(" +")
    flags = [f"implicit-def ${name[1:]}" if name[0] == "=" else f"implicit ${name}" for name in implicit]
    has_operands = " " in text.rpartition("= ")[2]
    return f"    {text}{', ' if has_operands and flags else ' '}{', '.join(flags)}"


def compiled(machine, kernels, first_pass="post-RA-hazard-rec"):
    """The instructions of each kernel, with LLVM's padding and waits."""
    text = "".join(_FUNCTION.format(n, "\n".join(map(_as_mir, lines))) for n, lines in enumerate(kernels))
    features = ["-xnack"] if machine.arch.startswith("gfx9") else ["+wavefrontsize64"] if machine.is_wave64 else []
    options = [f"-mcpu={machine.arch}", f"-mattr={','.join(features)}", f"-start-before={first_pass}"]
    options += [f"-amdgpu-expert-scheduling-mode={machine.is_expert:d}", "-asm-verbose=0", "-O1"]
    done = run("llc-22", "-mtriple=amdgcn--", "-x=mir", *options, text=text)
    assert not done.returncode, done.stderr[:2000]
    bodies = re.findall(r"^k\d+:\n(.*?)^\ts_endpgm", done.stdout, re.M | re.S)
    assert len(bodies) == len(kernels)
    lines = (re.findall(r"^\t([a-z].*)", body, re.M) for body in bodies)
    return [[line for line in body if not line.startswith(_IN_MIR_ONLY)] for body in lines]


def violations(machine, kernels):
    """flyviz's, for each kernel. They are read as one listing, which is quicker."""
    if not kernels:
        return []
    text = "".join("\n".join([*lines, "s_endpgm\n"]) for lines in kernels)
    if machine.is_wave64:
        text += ".amdhsa_kernel k\n.amdhsa_wavefront_size32 0\n.end_amdhsa_kernel\n"
    listing = read_listing(text, machine.arch)
    problems = [problem for problem in listing.problems if "indexes" not in problem.message]
    assert not problems and (listing.wave_size == 64 or not machine.is_wave64), problems[:3]
    owners = [number for number, lines in enumerate(kernels) for _ in range(len(lines) + 1)]
    found = [[] for _ in kernels]
    for violation in violations_in(with_vgpr_blocks(follow_control(build_program(listing)))):
        found[owners[violation.second]].append(violation)
    return found
