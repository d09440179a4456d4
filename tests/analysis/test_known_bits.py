"""Known bits, against runs of the same code on random inputs."""

import random

import pytest

from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.descriptors import find_descriptors
from flyviz.analysis.known_bits import Given
from flyviz.analysis.partial_arithmetic import RULES, Bits, compute
from flyviz.analysis.vgpr_blocks import with_vgpr_blocks
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing
from flyviz.isa.scalar import OPERATIONS

WORD = 0xFFFF_FFFF
USE = "buffer_load_dword v9, off, s[4:7], 0"
KERNEL = ".type k,@function\nk:\n"
NUMBERS = (0, 1, 2, 3, 4, 16, 31, 0x80, 0xFFFF, 0x8_0004, 0x2_7000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_0000, WORD)


def descriptors(code, arch="gfx942", given=None):
    flow = with_vgpr_blocks(follow_control(build_program(read_listing(code, arch))))
    return find_descriptors(flow, {0: given} if given else {})


def word(code, arch="gfx942", given=None):
    """Of s4 at the last use, with ? for each digit that is not certain."""
    return descriptors(code.replace("; ", "\n") + f"\n{USE}\ns_endpgm", arch, given)[-1].value.hex[-8:]


@pytest.mark.parametrize("mnemonic", sorted(RULES))
def test_a_rule_claims_only_what_every_choice_of_the_unknown_bits_gives(mnemonic):
    rng, operation = random.Random(mnemonic), OPERATIONS[mnemonic]
    unary = any(stem in mnemonic for stem in ("s_mov", "s_not", "brev", "sext"))
    reads_scc = any(stem in mnemonic for stem in ("cselect", "cmov", "addc", "subb", "_ci_"))
    widths = [operation.bits] * (1 if unary else 2) + [1] * reads_scc
    for _ in range(120):
        operands = []
        for width in widths:
            sparse = rng.getrandbits(width) & rng.getrandbits(width) & rng.getrandbits(width)
            unknown = rng.choice([0, 0, sparse, 1 << rng.randrange(width), rng.choice(NUMBERS)]) % (1 << width)
            value = rng.choice([rng.getrandbits(width), rng.choice(NUMBERS)]) % (1 << width)
            operands.append(Bits(value & ~unknown, unknown))
        if "addk" in mnemonic:  # its second operand is always a literal
            operands[1] = Bits(operands[1].value)
        result, scc = compute(mnemonic, tuple(operands))
        for _ in range(6):
            actual, actual_scc = operation.compute(*(bits | rng.getrandbits(64) & free for bits, free in operands))
            assert (actual ^ result.value) & ~result.unknown & (1 << operation.bits) - 1 == 0, operands
            assert scc.unknown or scc.value == actual_scc, operands


# Random kernels are lists of (mnemonic, *operands), so that running one needs none of flyviz's reading or analysis.
BINARY = "add_u32 sub_u32 add_i32 and_b32 or_b32 xor_b32 andn2_b32 lshl_b32 lshr_b32 ashr_i32 bfe_u32 mul_i32 max_i32"
WITH_SCC = ("s_addc_u32", "s_subb_u32", "s_cselect_b32")
LANES = 4


def random_statement(rng):
    target, vgpr = f"s{rng.randrange(4, 10)}", f"v{rng.randrange(2)}"
    first, second = (rng.choice([f"s{rng.randrange(4, 10)}", rng.choice(NUMBERS)]) for _ in range(2))
    return rng.choice(
        [
            *[[(f"s_{rng.choice(BINARY.split())}", target, first, second)]] * 5,
            *[[("s_mov_b32", target, rng.choice(NUMBERS))]] * 3,
            [(rng.choice(WITH_SCC), target, first, second)],
            [("s_cmp_lt_u32", first, second)],
            [("s_load_dword", target, "s[0:1]", 4 * rng.randrange(3))],
            [("s_add_u32", "s0", "s0", 4), ("s_addc_u32", "s1", "s1", 0)],
            [("v_writelane_b32", vgpr, first, rng.randrange(2))],
            [("v_readlane_b32", target, vgpr, rng.randrange(2))],
            [("v_mov_b32", vgpr, rng.choice([first, "v0"]))],
            [("v_readfirstlane_b32", target, vgpr)],
            [("v_not_b32", vgpr, vgpr)],
            [("s_mov_b32", "exec_lo", rng.choice([1, 2, 3, 0, "s9"]))],
            [("use",)],
        ]
    )


def random_kernel(rng):
    statements = [random_statement(rng) for _ in range(30)]
    for label in range(rng.randrange(4)):
        statements.insert(rng.randrange(len(statements)), [(f".L{label}:",)])
        statements.insert(rng.randrange(len(statements)), [("s_cbranch_cdbgsys", f".L{label}")])
    return [line for statement in statements for line in statement] + [("use",)]


def as_text(kernel):
    lines = (USE if name == "use" else f"{name} {', '.join(map(str, operands))}" for name, *operands in kernel)
    return KERNEL + "\n".join(lines) + "\ns_endpgm\n"


def run(kernel, arguments, rng):
    """Yields each use's line, and s[4:7] there."""
    pointer = rng.choice([0x1000, WORD - 7])
    scalars = {f"s{number}": rng.choice([rng.getrandbits(32), *NUMBERS]) for number in range(4, 10)}
    scalars |= {"s0": pointer, "s1": 0, "s8": arguments[0], "exec_lo": rng.choice([1, 15]), "scc": rng.randrange(2)}
    vectors = {name: [rng.getrandbits(32) for _ in range(LANES)] for name in ("v0", "v1")}
    at = 0
    for _ in range(400):
        if at == len(kernel):
            return
        (name, *operands), at = kernel[at], at + 1
        values = [scalars.get(operand, operand) for operand in operands]
        active = [lane for lane in range(LANES) if scalars["exec_lo"] >> lane & 1]
        if name == "use":
            yield at + 2, sum(scalars[f"s{4 + number}"] << 32 * number for number in range(4))
        elif name == "s_cbranch_cdbgsys" and rng.random() < 0.7:
            at = kernel.index((f"{operands[0]}:",))
        elif name == "s_load_dword":
            offset = (scalars["s1"] << 32 | scalars["s0"]) - pointer + operands[2]
            scalars[operands[0]] = arguments.get(offset, rng.getrandbits(32))
        elif name == "v_writelane_b32":
            vectors[operands[0]][operands[2]] = values[1]
        elif name in ("v_readlane_b32", "v_readfirstlane_b32"):
            scalars[operands[0]] = vectors[operands[1]][[*operands[2:], *active, 0][0]]
        elif name in ("v_mov_b32", "v_not_b32"):
            for lane in active:
                moved = vectors[operands[1]][lane] if operands[1] in vectors else values[1]
                vectors[operands[0]][lane] = moved ^ WORD if name == "v_not_b32" else moved
        elif name in OPERATIONS:
            sources = values if name == "s_cmp_lt_u32" else values[1:]
            result, scc = OPERATIONS[name].compute(*sources, *([scalars["scc"]] if name in WITH_SCC else []))
            scalars["scc"] = scalars["scc"] if scc is None else scc
            if name != "s_cmp_lt_u32":
                scalars[operands[0]] = result & WORD


def test_a_known_bit_is_the_same_in_every_run():
    known_bits = checks = 0
    for seed in range(500):
        rng = random.Random(seed)
        kernel, arguments = random_kernel(rng), {offset: rng.choice(NUMBERS) for offset in (0, 4, 12)}
        found = {found.line: found for found in descriptors(as_text(kernel), given=Given(0, {8: 0}, arguments))}
        for _ in range(5):
            for line, actual in run(kernel, arguments, rng):
                assert actual & found[line].known == found[line].value.bits, (seed, line)
                known_bits, checks = known_bits + found[line].known.bit_count(), checks + 1
    assert known_bits > 40 * checks


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("s_and_b32 s4, s0, 0xffff; s_or_b32 s4, s4, 2.0", "4000????"),
        ("s_lshl_b32 s4, s0, 8; s_add_u32 s4, s4, 0x34", "??????34"),
        ("s_mul_i32 s4, s0, 0x300", "??????00"),
        ("s_pack_ll_b32_b16 s4, s0, 0x12", "0012????"),
        ("s_bfe_u32 s4, s0, 0x80004; s_bitset1_b32 s4, 31", "800000??"),
        ("s_brev_b32 s4, -2", "7fffffff"),
        ("s_cselect_b32 s4, 0x120, 0x130", "000001?0"),
        ("s_mov_b32 s1, 0xabcd; s_lshr_b64 s[4:5], s[0:1], 16", "abcd????"),
        ("s_mov_b64 s[0:1], 0x80000000; s_mov_b32 s4, s1", "????????"),
        ("s_mov_b32 s4, 0; .L: s_xor_b32 s4, s4, 0x4000; s_cbranch_vccz .L", "0000?000"),
        ("s_mov_b32 s4, 5; .L: s_add_u32 s4, s4, 0x100; s_cbranch_vccz .L", "??????05"),
        ("v_writelane_b32 v1, 7, 3; v_writelane_b32 v1, s0, 4; v_readlane_b32 s4, v1, 3", "00000007"),
        ("v_writelane_b32 v1, 7, 3; v_writelane_b32 v1, s0, m0; v_readlane_b32 s4, v1, 3", "????????"),
        (f"{KERNEL}v_mov_b32 v1, 7; v_readfirstlane_b32 s4, v1", "00000007"),
        ("v_mov_b32 v1, 7; v_readfirstlane_b32 s4, v1", "????????"),  # a fragment may run with no lane active
        (f"{KERNEL}v_mov_b32 v1, 7; s_and_saveexec_b64 s[0:1], vcc; v_readfirstlane_b32 s4, v1", "????????"),
        (
            f"{KERNEL}v_mov_b32 v1, 7; s_and_saveexec_b64 s[0:1], vcc; s_or_b64 exec, exec, s[0:1]; "
            "v_readfirstlane_b32 s4, v1",
            "00000007",
        ),
        ("s_mov_b32 s4, 1; s_buffer_load_dword s4, s[8:11], 0", "????????"),
        ("s_mov_b32 s4, 1; s_movreld_b32 s0, s1", "????????"),
        ("s_mov_b32 s4, 1; s_swappc_b64 s[30:31], s[0:1]", "????????"),
        ("s_mov_b32 s4, 1; s_cbranch_vccz .L; s_mov_b32 s4, 2; s_setpc_b64 s[0:1]; .L:", "????????"),
        (
            ".f: s_branch .L; .g: s_mov_b32 s4, 2; s_setpc_b64 s[8:9]; .L: s_mov_b32 s4, 1; s_call_b64 s[8:9], .g",
            "????????",
        ),
    ],
)
def test_what_is_known_of_a_word(code, expected):
    assert word(code) == expected


def test_lanes_follow_dual_moves_and_vgpr_blocks():
    code = f"{KERNEL}v_dual_mov_b32 v0, 5 :: v_dual_mov_b32 v1, 6; v_mov_b64 v[2:3], v[0:1]; "
    assert word(code + "v_readfirstlane_b32 s4, v3", "gfx1250") == "00000006"
    assert word(code + "s_set_vgpr_msb 1; v_readfirstlane_b32 s4, v3", "gfx1250") == "????????"


def test_a_function_is_joined_over_its_calls():
    calls = "s_mov_b32 s4, 0x10\ns_call_b64 s[8:9], .f\ns_mov_b32 s4, 0x30\ns_call_b64 s[8:9], .f\ns_endpgm\n"
    (found,) = descriptors(f"{calls}.f:\n{USE}\ns_setpc_b64 s[8:9]")
    assert (found.known, found.value.bits) == (WORD - 0x20, 0x10)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("s_load_dwordx2 s[2:3], s[0:1], 4; s_mov_b32 s4, s3", "00000808"),
        ("s_mov_b64 s[2:3], s[0:1]; s_mov_b32 s9, 4; s_load_dword s4, s[2:3], s9 offset:4", "00000808"),
        ("s_add_u32 s2, s0, 8; s_addc_u32 s3, s1, 0; s_load_dword s4, s[2:3], 0", "00000808"),
        ("s_add_u32 s0, s0, 8; s_load_dword s4, s[0:1], 0", "????????"),  # the carry is lost
        ("s_load_dword s4, s[0:1], 4", "????????"),
        ("s_load_dword s4, s[2:3], 8", "????????"),
        ("s_load_dwordx2 s[0:1], s[0:1], 0; s_load_dword s4, s[0:1], 8", "????????"),
        ("s_mov_b32 s4, s12", "00000808"),
    ],
)
def test_only_the_arguments_that_were_given_are_known(code, expected):
    assert word(code, given=Given(0, {12: 8, 13: 4}, {0: 0x100, 8: 0x808})) == expected
