"""Defs and uses against LLVM's machine IR, and operands against what llvm-mc takes."""

import re
from functools import cache

import operations
import pytest
import random_kernels
from machine_ir import compile_ir
from machine_words import every_instruction
from oracles import NINE, SEVEN, encodings

import flyviz as fv
from flyviz.bits import set_bits
from flyviz.isa.parser import Parser
from flyviz.isa.readers.source import from_assembly
from flyviz.isa.registers import FIRST_TTMP, SPECIAL, Register, mask_of
from flyviz.isa.statements import statement

REGISTERS = {
    **{name: register for name, register in SPECIAL.items() if register.first == register.last},
    **{f"s{n}": Register("s", n, n) for n in range(106)},
    **{f"ttmp{n}": Register("s", FIRST_TTMP + n, FIRST_TTMP + n) for n in range(16)},
    **{f"a{n}": Register("a", n, n) for n in range(256)},
    **{f"v{n}.{half}": Register("v", n, n, half) for n in range(1024) for half in "lh"},
}
NAMES = {mask_of(register): name for name, register in REGISTERS.items()}
KNOWN_ONLY_AT_RUN_TIME = re.compile(r"\w+movrel|v_swaprel|s_set_gpr_idx_on|s_setreg_b32|s_waitcnt_\w+ (?!null)")
NOT_CHECKED = re.compile(r"l?ds_(?:param|direct)_load")


def names(mask):
    return {NAMES[1 << bit] for bit in set_bits(mask)}


def halves(text, letters="lh"):
    """Of the first VGPR in a line."""
    return {f"{re.search(r'v[0-9]+', text)[0]}.{letter}" for letter in letters}


def expected(compiled, wave_size):
    """The machine IR's uses and defs, but for the differences that are meant."""
    text, opcode, uses, defs = compiled
    if wave_size == 32:  # LLVM names all of EXEC, and the wave has only its low half
        uses, defs = uses - {"exec_hi"}, defs - {"exec_hi"}
    if "_dpp" in text and not re.match("v_(?:fmac|mac)", text):  # it keeps old lanes, as any write under EXEC does
        uses -= halves(text) - halves(text.partition(",")[2])
    if re.search(r"(?:load|read)(?!\w*_xy)\w*_d16", text):  # it writes one half, and reads neither
        defs = halves(text, "h" if "_hi" in text else "l")
        if "_D16" in opcode and "FORMAT" not in opcode and "_t16" not in opcode:
            uses -= halves(text) - _named_after_the_result(text)
    if opcode.endswith("_t16") and "store" in text:  # the text names the whole of the data's register
        uses |= {name[:-1] + half for name in uses if name[-2:] in (".l", ".h") for half in "lh"}
    if text.startswith("tensor_"):  # these ignore EXEC
        uses -= {"exec_lo"}
    if text.startswith("ds_gws"):  # LLVM names a pair, only to have the register aligned
        uses = {name for name in uses if name[0] != "v"} | halves(text)
    return uses, defs


def _named_after_the_result(text):
    spans = re.findall(r"\bv(?:(\d+)|\[(\d+):(\d+)\])", text.partition(",")[2])
    numbers = [n for one, low, high in spans for n in range(int(one or low), int(one or high) + 1)]
    return {f"v{n}.{half}" for n in numbers for half in "lh"}


def differences(listing, machine):
    return [
        (compiled.text, sorted(names(instruction.uses) ^ uses), sorted(names(instruction.defs) ^ defs))
        for instruction, compiled in zip(listing.instructions, machine, strict=True)
        for uses, defs in [expected(compiled, listing.wave_size)]
        if "_indirect_" not in compiled.opcode and (names(instruction.uses), names(instruction.defs)) != (uses, defs)
    ]


@cache
def corpus(arch, *options):
    return compile_ir(f"{operations.module(arch)}\n{random_kernels.module(arch, 6)}", arch, *options)


@pytest.mark.parametrize("build", [*SEVEN, "gfx1030 -mattr=+wavefrontsize64"])
def test_defs_and_uses_are_those_of_the_machine_ir(build):
    isa, machine = corpus(*build.split())
    listing = from_assembly(isa, None)
    assert listing.wave_size == (64 if build.startswith("gfx9") or "size64" in build else 32)
    assert differences(listing, machine) == []
    assert len({compiled.text.split()[0] for compiled in machine}) > 480


def test_operations_on_halves_of_registers_raise_no_error():
    findings = fv.explain(corpus("gfx1100")[0], checks=["registers"]).findings
    assert [finding for finding in findings if finding.severity == "error"] == []


def test_registers_past_the_first_256_are_those_of_the_machine_ir():
    """Many live values push every kind of operand into the higher blocks of VGPRs."""
    loads = [f"%v{n} = load volatile <4 x float>, ptr addrspace({1 + n % 2 * 2}) %p{n % 2}" for n in range(200)]
    uses = [
        f"%w{n} = call <4 x float> @llvm.fma(<4 x float> %v{n}, <4 x float> %v{(n + 70) % 200}, "
        f"<4 x float> %v{(n + 140) % 200})\nstore volatile <4 x float> %w{n}, ptr addrspace({1 + n % 2 * 2}) %p{n % 2}"
        for n in range(200)
    ]
    head = "define amdgpu_kernel void @k(ptr addrspace(1) %p0, ptr addrspace(3) %p1) #0 {"
    small_groups = 'attributes #0 = {"amdgpu-flat-work-group-size"="1,32"}'
    isa, machine = compile_ir("\n".join([head, *loads, *uses, "ret void }", small_groups]), "gfx1250")
    assert any("v700.l" in compiled.defs for compiled in machine)
    assert differences(fv.explain(isa, checks=[]).listing, machine) == []


@pytest.mark.parametrize("arch", NINE)
def test_every_instruction_that_llvm_mc_takes_is_understood(arch):
    parser = Parser(fv.target(arch))
    parsed = [parser.parse(statement(encoded.text)) for encoded in every_instruction(arch)]
    followed = [
        item for item in parsed if not (KNOWN_ONLY_AT_RUN_TIME.match(item.text) or NOT_CHECKED.match(item.text))
    ]
    assert [(item.text, item.problem) for item in followed if item.problem] == []
    assert len({item.mnemonic for item in followed}) > 900


@pytest.mark.parametrize(
    ("arch", "plain", "other"),
    [
        ("gfx942", "v_add_f32_e64 v0, -|v1|, |s2|", "v_add_f32_e64 v0 neg(abs(v1)) abs(s2)"),
        ("gfx942", "v_add_f32_e64 v0, |v1|, |v2|", "v_add_f32_e64 v0 |v1| | v[1+1] |"),
        ("gfx942", "s_load_dwordx2 s[4:5], s[0:1], 7", "s_load_dwordx2 [s4,s5], s [0:1], 1 | 2 | 4"),
        ("gfx942", "v_accvgpr_read_b32 v0, a3", "v_accvgpr_read_b32 v0, acc3"),
        ("gfx942", "v_cmp_eq_u32 vcc, v0, v1", "v_cmp_eq_u32 v0, v1"),
        ("gfx1100", "v_cndmask_b32 v0, v1, v2, vcc_lo", "v_cndmask_b32 v0, v1, v2"),
        ("gfx1100", "v_add_f32 v0, |0x100|, v1", "v_add_f32 v0, abs(256), v1"),
    ],
)
def test_spellings_of_one_encoding_have_the_same_registers(arch, plain, other):
    first, second = encodings(arch, [plain, other])
    assert first == second is not None
    first, second = (Parser(fv.target(arch)).parse(statement(text)) for text in (plain, other))
    assert (first.uses, first.defs, first.problem) == (second.uses, second.defs, second.problem) and not first.problem


@pytest.mark.parametrize(("arch", "wait_states"), [("gfx942", 5), ("gfx1250", 21)])
def test_an_s_nop_counts_the_bits_that_its_gpu_reads(arch, wait_states):
    assert fv.explain("s_nop 20", arch).listing.instructions[0].wait_states == wait_states


@pytest.mark.parametrize("operands", ["null, 1", "null 1", "null , 1"])
def test_the_comma_after_null_may_be_left_out(operands):
    assert fv.explain(f"s_waitcnt_vscnt {operands}", "gfx1100").waits[0].limits == {"vscnt": 1}
