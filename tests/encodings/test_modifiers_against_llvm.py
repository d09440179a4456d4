"""The modifiers' bits against LLVM's assembler, on every opcode; and intrinsics' arguments against its selection."""

import random
import re
from functools import cache

import pytest
from oracles import assemble, llvm_mc, run

import flyviz as fv
from flyviz.isa.modifiers import in_modifiers
from flyviz.isa.statements import Symbols, statement
from flyviz.syntax.spelling import spell

ARCHS = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250")
LOW_MODIFIERS, HIGH_MODIFIERS = range(8, 16), range(59, 64)
SCALE_PREFIX = {"gfx950": 0x0002_3D1E_D3AC_0000, "gfx1250": 0x0402_6732_CC35_0000}


def values_in(line, arch):
    mentions = in_modifiers(line, statement(line), Symbols(), fv.target(arch))
    return [mention.read().value for mention in mentions]


def with_modifiers(word, chance, rng):
    return word ^ sum(1 << bit for bit in (*LOW_MODIFIERS, *HIGH_MODIFIERS) if rng.random() < chance)


def random_words(arch, rng):
    """Each VOP3 and VOP3P opcode, with one to three VGPR sources and random modifiers."""
    vop3, vop3p = (0xD000, 0xD380) if arch.startswith("gfx9") else (0xD400, 0xCC00)
    operands = [0x120 << 32, (0x120 | 0x140 << 9) << 32, (0x120 | 0x140 << 9 | 0x160 << 18) << 32]
    for opcode in range(0x380):
        yield from ((with_modifiers(vop3 + opcode << 16 | sources, 0.15, rng), 8) for sources in operands * 2)
    for opcode in range(0x80 if arch != "gfx1250" else 0x90):
        for sources in operands[1:] * 6:
            for high_selects in (0, 3 << 59, 3 << 59 | 1 << 14):
                word = with_modifiers(vop3p + opcode << 16 | sources | high_selects, 0.15, rng)
                yield word, 8
    for opcode in {"gfx950": (0xD3AD, 0xD3AE), "gfx1250": (0xCC33, 0xCC88)}.get(arch, ()):
        for _ in range(60):
            word = with_modifiers(opcode << 16 | operands[2], 0.1, rng)
            word |= {0xD3AD: 1 << 11, 0xD3AE: 1 << 11, 0xCC88: 3 << 59 | 1 << 14}.get(opcode, 0)
            yield with_modifiers(SCALE_PREFIX[arch], 0.2, rng) | word << 64, 16


@cache
def instructions_of(arch):
    """Lines as LLVM prints them, each with the bits that LLVM then assembles it to."""
    words = random_words(arch, random.Random(arch))
    text = "\n".join(f"[{','.join(map(hex, word.to_bytes(size, 'little')))}]" for word, size in words)
    printed = llvm_mc(arch, "--disassemble", text=text).stdout.split("\n")
    lines = sorted({line.strip() for line in printed if line.startswith("\tv_") and "/*" not in line})
    # v_div_scale has a register in abs's bits. LLVM 22 takes RDNA4's matrix instructions for gfx1250, which lacks them.
    left_out = r"v_div_scale" + (r"|v_wmma\w+16x16x(16|32_iu4)|v_swmmac\w+x(32|64_iu4)" if arch == "gfx1250" else "")
    lines = [line for line in lines if not re.match(left_out, line)]
    return [(line, bits) for line, bits in zip(lines, assemble(arch, lines), strict=True) if bits and bits >> 32]


def bits_in(word, value):
    """Those of a value, as the instruction has them."""
    if value.encoding == "op_sel":
        return word >> 11 & 15 & ~value.layout.unused
    if value.encoding == "bitop3":
        return word >> 61 & 7 | (word >> 8 & 7) << 3 | (word >> 59 & 3) << 6
    return word & ~value.layout.unused


@pytest.mark.parametrize("arch", ARCHS)
def test_what_is_read_from_a_line_is_what_llvm_assembles_it_to(arch):
    modes = set()
    for line, word in instructions_of(arch):
        values = values_in(line, arch)
        assert values or line.startswith("v_interp") or not re.search(r"op_sel|neg|clamp|blgp|mul:|\|| -v", line), line
        for value in values:
            if value is not None:
                assert hex(value.bits) == hex(bits_in(word, value)), line
                modes.add((value.encoding, value.mode))
    kinds = ("vop3", "vop3p", "mfma", "mfma_scale", "wmma", "wmma_scale")
    layouts = [fv.layouts(arch)[name] for name in kinds if name in fv.layouts(arch)]
    assert {(layout.encoding, layout.mode) for layout in layouts} <= modes


@pytest.mark.parametrize("arch", ARCHS)
def test_a_value_spelled_as_assembly_assembles_to_the_same_bits(arch):
    cases = []
    for line, _ in instructions_of(arch):
        values = values_in(line, arch)
        if len(values) == 1 and values[0] is not None and not re.search(r"[-|]|neg\(|\.[lh]\b", line):
            bare = re.split(r" (?:\w+:\S|clamp|matrix_._reuse)", line)[0]
            cases.append((f"{bare} {spell(values[0])}", values[0]))
    assert len(cases) > 200
    for (line, value), word in zip(cases, assemble(arch, [line for line, _ in cases]), strict=True):
        assert word is not None and bits_in(word, value) == value.bits, line


@pytest.mark.parametrize("arch", ARCHS[:4])
def test_an_mfma_has_as_many_blocks_as_its_result_has_room_for(arch):
    results = {
        (name[0], int(name[1]) ** 2, int(name[3]) - int(name[2]) + 1)
        for line, _ in instructions_of(arch)
        if (name := re.match(r"v_mfma_[fi]32_(\d+)x\w+(?<!f8f6f4)(?= [av]\[(\d+):(\d+)\])", line))
    }
    assert len(results) >= 20
    for mnemonic, elements, registers in results:
        names = [mnemonic]
        if arch in ("gfx942", "gfx950"):
            names.append(
                re.sub(r"(_\d+b)?_(?=(b?f16|f32|i8)$)", "", mnemonic)
            )  # the older name, which LLVM still takes
        for name in names:
            assert fv.decode("mfma", 0, arch, name).mode.split()[0] == str(64 * registers // elements), name


F4, F8, I8 = "<4 x float>", "<8 x float>", "<8 x i32>"
H16, I16, I2, I4 = "<16 x half>", "<16 x i32>", "<2 x i32>", "<4 x i32>"
# The GPU, the intrinsic, its instruction, its types, and the fields that its arguments can set.
INTRINSICS = [
    ("gfx90a", "mfma.f32.4x4x1f32", "mfma", f"{F4};float;float;{F4}", "cbsz abid blgp"),
    ("gfx942", "mfma.f64.4x4x4f64", "mfma", "double;double;double;double", "neg"),
    ("gfx942", "smfmac.f32.16x16x32.f16", "mfma", f"{F4};<4 x half>;<8 x half>;{F4};i32", "cbsz abid"),
    ("gfx950", "mfma.scale.f32.16x16x128.f8f6f4", "mfma_scale", f"{F4};{I8};{I8};{F4};i32;i32", "*"),
    ("gfx1100", "wmma.f16.16x16x16.f16", "wmma", f"{H16};{H16};{H16};{H16}", "op_sel"),
    ("gfx1100", "wmma.i32.16x16x16.iu8", "wmma", f"{I8};{I4};{I4};{I8}", "*"),
    ("gfx1201", "swmmac.i32.16x16x32.iu8", "wmma", f"{I8};{I2};{I4};{I8};i16", "neg_lo clamp"),
    ("gfx1250", "wmma.f32.16x16x32.f16", "wmma", f"{F8};{H16};{H16};{F8}", "*"),
    ("gfx1250", "wmma.f32.16x16x4.f32", "wmma", f"{F8};<2 x float>;<2 x float>;{F8}", "*"),
    ("gfx1250", "wmma.f32.16x16x64.fp8.bf8", "wmma", f"{F8};{I8};{I8};{F8}", "*"),
    ("gfx1250", "wmma.i32.16x16x64.iu8", "wmma", f"{I8};{I8};{I8};{I8}", "*"),
    ("gfx1250", "wmma.f32.16x16x128.f8f6f4", "wmma", f"{F8};{I16};{I16};{F8}", "*"),
    ("gfx1250", "wmma.scale.f32.16x16x128.f8f6f4", "wmma_scale", f"{F8};{I16};{I16};{F8};i32;i32", "*"),
    ("gfx1250", "wmma.scale.f32.32x16x128.f4", "wmma_scale", f"<16 x float>;{I16};{I8};<16 x float>;i32;i32", "*"),
    ("gfx1250", "swmmac.i32.16x16x128.iu8", "wmma", f"{I8};{I8};{I16};{I8};i64", "neg_lo clamp matrix_b_reuse"),
]


def random_value(arch, intrinsic, encoding, settable, rng):
    """One that the intrinsic can say, in formats of 8 bits so that the operands' types hold."""
    mnemonic = f"v_{intrinsic.replace('.', '_')}"
    layout = fv.decode(encoding, 0, arch, mnemonic).layout
    while True:
        chosen = [field for field in layout.fields if settable == "*" or field.name in settable.split()]
        fields = {field.name: rng.randint(0, 1 if field.names else field.max) for field in chosen}
        value = fv.encode(encoding, arch, mode=mnemonic, **fields)
        if "%a" in spell(value, "llvm") and value.bits:
            return value


@pytest.mark.parametrize(("arch", "intrinsic", "encoding", "types", "settable"), INTRINSICS)
def test_a_call_compiles_to_the_modifiers_that_it_was_spelled_from(arch, intrinsic, encoding, types, settable):
    rng = random.Random(intrinsic)
    values = [random_value(arch, intrinsic, encoding, settable, rng) for _ in range(12)]
    result, *operand_types = types.split(";")
    functions = []
    for number, value in enumerate(values):
        arguments = spell(value, "llvm")
        typed = {
            name: f"{kind} {name}" for name, kind in zip(re.findall(r"%\w+", arguments), operand_types, strict=True)
        }
        arguments = re.sub(r"%\w+", lambda name, typed=typed: typed[name[0]], arguments)
        functions.append(
            f"define {result} @f{number}({', '.join(typed.values())}) {{\n"
            f"  %d = call {result} @llvm.amdgcn.{intrinsic}({arguments})\n  ret {result} %d\n}}"
        )
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text="\n".join(functions))
    emitted = re.findall(r"\tv_s?[mw][fm]mac?_.*", done.stdout)
    assert [values_in(line, arch) for line in emitted] == [[value] for value in values], done.stderr
