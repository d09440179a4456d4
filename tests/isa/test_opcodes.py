"""The opcode table against the mnemonics that llvm-mc takes, and what becomes of a typo."""

import operator
import random
import re
from functools import cache, reduce

import pytest
from machine_words import every_instruction
from oracles import NINE, SEVEN, encodings, llvm_mc

import flyviz as fv
from flyviz.findings import FlyvizError
from flyviz.isa.opcodes import NotOnTarget, lookup, opcodes_of
from flyviz.targets import TARGETS, describe

SIBLINGS = ("gfx904", "gfx906", "gfx908", "gfx1012", "gfx1013", "gfx1150")  # with more than the nine of their kind
ENCODING = re.compile(r"(_e32|_e64|_sdwa|_dpp)+$")
VALUES = re.compile(r"\b0x\w+|\b[svar](?=[\d\[])|(?<=:)\S+|\(.*\)")
NEWER_THAN_LLVM_22 = re.compile(r"v_pk_\w+_[fu]64|v_wmma_f64|v_(mov|swap)_b16")


@cache
def every_mnemonic():
    """Those of the table, and those that LLVM's disassembler prints."""
    printed = {ENCODING.sub("", text.split()[0]) for arch in NINE for text, _ in every_instruction(arch)}
    listed = {mnemonic for arch in NINE for mnemonic in opcodes_of(fv.target(arch).generation)}
    return sorted(
        name for name in printed | listed if not name.startswith("v_dual") and not NEWER_THAN_LLVM_22.match(name)
    )


@cache
def taken_by(arch):
    """Given no operands, llvm-mc complains of them only where it has the mnemonic."""
    errors = llvm_mc(arch, text="\n".join(every_mnemonic())).stderr
    lacking = re.findall(r":(\d+):\d+: error: (?:invalid instruction|instruction not supported)", errors)
    return set(every_mnemonic()) - {every_mnemonic()[int(line) - 1] for line in lacking}


def refusals(arch):
    gpu, refused = fv.target(arch), {}
    for mnemonic in every_mnemonic():
        try:
            lookup(mnemonic, gpu)
        except NotOnTarget as refusal:
            refused[mnemonic] = str(refusal)
    return refused


@pytest.mark.parametrize("arch", NINE)
def test_only_what_the_targets_generation_lacks_is_refused(arch):
    generation = fv.target(arch).generation
    family = [name for name, gpu in TARGETS.items() if gpu.generation is generation and name in (*NINE, *SIBLINGS)]
    assert set(refusals(arch)) == set(every_mnemonic()).difference(*map(taken_by, family))


@pytest.mark.parametrize(
    ("line", "arch"),
    [
        ("v_mfma_f32_16x16x32_bf16 v[0:3], v[4:7], v[8:11], v[0:3]", "gfx942"),
        ("v_mfma_f32_16x16x4_f32 v[0:3], v4, v5, v[0:3]", "gfx1100"),
        ("global_load_b32 v1, v[2:3], off", "gfx942"),
        ("tensor_load_to_lds s[0:3], s[4:11]", "gfx1201"),
        ("s_memtime s[0:1]", "gfx1250"),
        ("v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3", "gfx1030"),
    ],
)
@pytest.mark.parametrize("frame", ["s_nop 0\n{}", ".if 1\n{}\n.endif"], ids=["plain", "preprocessed"])
def test_a_refusal_names_the_generations_that_have_the_instruction(line, arch, frame):
    having = {fv.target(other).generation for other in NINE if taken_whole(line, other)}
    assert fv.target(arch).generation not in having
    with pytest.raises(FlyvizError, match=f"Line 2: {arch} has no `{line.split()[0]}`") as refusal:
        fv.explain(frame.format(line), arch)
    assert f"; {describe(reduce(operator.or_, having))} ha" in str(refusal.value)


@cache
def taken_whole(line, arch):
    return encodings(arch, [line]) != [None]


def with_typo(line, chance):
    """One letter of a mnemonic, a modifier or a keyword is dropped, doubled, changed, or swapped with the next."""
    names = VALUES.sub(lambda value: " " * len(value[0]), line)
    at = chance.choice([found.start() for found in re.finditer(r"[a-z_]", names)])
    letter, rest = line[at], line[at + 1 :]
    return line[:at] + chance.choice([rest, letter * 2 + rest, "q" + rest, rest[:1] + letter + rest[1:]])


def is_another_mnemonic(typo, text, arch):
    """Then only the operands are wrong, and their number and types are not checked in full."""
    return typo.split()[0] != text.split()[0] and ENCODING.sub("", typo.split()[0]) in taken_by(arch)


def is_complete(text, arch):
    try:
        return fv.explain(text, arch, checks=[]).complete
    except FlyvizError:
        return False


@pytest.mark.parametrize("arch", SEVEN)
def test_a_typo_that_llvm_mc_refuses_never_leaves_a_report_complete(arch):
    chance = random.Random(arch)
    mistyped = {text: with_typo(text, chance) for text, _ in chance.sample(every_instruction(arch), 200)}
    typos = [typo for text, typo in mistyped.items() if not is_another_mnemonic(typo, text, arch)]
    errors = llvm_mc(arch, text="\n".join(typos)).stderr
    refused = [typos[int(line) - 1] for line in re.findall(r":(\d+):\d+: error", errors)]
    assert len(refused) > 140
    assert [typo for typo in refused if is_complete(f"{typo}\ns_endpgm", arch)] == []


@pytest.mark.parametrize(
    "typo",
    [
        "s_watcnt vmcnt(0)",
        "swaitcnt vmcnt(0)",
        "s waitcnt vmcnt(0)",
        "s_waitcnt vmcmt(0)",
        "s_waitcnt vmcnt(0",
        "s_waitcnt",
        "sbarrier",
        "s_barrier_dpp",
        "v_add_f32 v0, |vv1|, v2",
        "v_add_f32 v0, neg(w1), v2",
        "v_add_f32 v0, ads(v1), v2",
        "v_add_f32 v0, v1",
        "global_load_dword v1, v[2:3], of",
        "global_load_dword v1, v[2:3, off",
        "global_load_dword v1, v[3:2], off",
        "global_load_dword v1, v[2:3], off ofset:4",
        "buffer_load_dword v1, s[0:3], 0 offen ldss",
    ],
)
@pytest.mark.parametrize("before", ["", "s_nop 0\n"], ids=["first", "later"])
def test_likely_typos(typo, before):
    assert not is_complete(f"{before}{typo}\ns_endpgm", "gfx942")
