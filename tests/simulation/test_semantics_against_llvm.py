"""Kernels that LLVM compiles, run whole, against Python's own arithmetic."""

import random
import re
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
import pytest
from integer_kernels import (
    BRANCHES,
    EXPRESSIONS,
    IN_ACCUMULATORS,
    JUDGED_BY_LLVM,
    UNFUSED,
    expression_kernel,
    kernel,
    module,
    operands_of,
    stores,
)
from oracles import run

from flyviz.isa.opcodes import without_encoding
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing
from flyviz.simulation.abi import abi_of
from flyviz.simulation.launch import Launch, Samples
from flyviz.simulation.workgroup import Runner

pytestmark = pytest.mark.filterwarnings("error")

SIX = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
THREADS, WORKGROUP = 128, 5


class Study(NamedTuple):
    expressions: list
    bits: int
    is_uniform: bool


def studies_on(arch):
    studies = {}
    for bits in (8, 16, 32, 64):
        expressions = [expression for expression in (*EXPRESSIONS, BRANCHES) if bits in expression.widths]
        studies[f"divergent{bits}"] = Study(expressions, bits, False)
        studies[f"uniform{bits}"] = Study(expressions, bits, True)
    if arch.startswith("gfx9"):
        studies["accumulators"] = Study([IN_ACCUMULATORS], 32, False)
    if arch == "gfx90a":
        studies["unfused"] = Study(UNFUSED, 32, False)
    return studies


def storing(*values):
    return "; ".join(f"store volatile i32 {value}, ptr addrspace(3) %slot" for value in values)


IDS = kernel(
    "ids",
    "",
    "%y = call i32 @llvm.amdgcn.workitem.id.y(); %z = call i32 @llvm.amdgcn.workitem.id.z(); "
    + "".join(f"%g{axis} = call i32 @llvm.amdgcn.workgroup.id.{axis}(); " for axis in "xyz")
    + "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(); "
    "%at = getelementptr i8, ptr addrspace(4) %hidden, i64 14; %h = load i16, ptr addrspace(4) %at, align 2; "
    "%height = zext i16 %h to i32; "
    "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low); "
    + storing("%thread", "%y", "%z", "%gx", "%gy", "%gz", "%height", "%lane"),
)
ARGUMENTS = {"i32": 0x1234_5678, "i8": 0x9A, "i16": 0xBCDE, "i64": 0x0FED_CBA9_8765_4321}
WITH_ARGUMENTS = [
    kernel(
        name,
        ", ".join(f"{kind} {attribute} %{kind}" for kind in ARGUMENTS),
        "; ".join(stores(f"%{kind}", int(kind[1:])) for kind in ARGUMENTS),
    )
    for name, attribute in (("loaded", ""), ("preloaded", "inreg"))
]


def spills(arch):
    """Every register but v0 is clobbered between two values and their use."""
    scalars = ["vcc", *(f"s{n}" for n in range(102 if arch.startswith("gfx9") else 106))]
    vectors = [f"v{n}" for n in range(1, 256)]
    opening = (
        '%p = mul i32 %thread, %n; %v = call i32 asm sideeffect "", "=v,0"(i32 %p); '
        '%s = call i32 asm sideeffect "", "=s,0"(i32 %n); '
    )
    closing = '%t = call i32 asm sideeffect "", "=s,0"(i32 %s); ' + storing("%v", "%t")
    for name, registers in {"scalars": scalars, "vectors": vectors}.items():
        clobbers = ",".join(f"~{{{register}}}" for register in registers)
        yield kernel(name, "i32 %n", f'{opening}call void asm sideeffect "", "{clobbers}"(); {closing}')


ON_DATA = kernel(
    "on_data",
    "ptr addrspace(1) %data, i32 %n",
    "%at = getelementptr i32, ptr addrspace(1) %data, i32 %thread; %x = load i32, ptr addrspace(1) %at; "
    "%p = icmp sgt i32 %x, 9; br i1 %p, label %then, label %else; "
    f"then:; %q = urem i32 %thread, %n; {storing('%q')}; br label %end; "
    'else:; call void asm sideeffect "", ""(); br label %end; '
    "end:; %r = phi i32 [%q, %then], [%thread, %else]; " + storing("%r", "%thread"),
)


@cache
def compiled(arch):
    kernels = [expression_kernel(name, *study) for name, study in studies_on(arch).items()]
    text = module([*kernels, IDS, *WITH_ARGUMENTS, *spills(arch), ON_DATA])
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=text)
    assert not done.returncode, done.stderr
    return build_program(read_listing(done.stdout, arch))


class NeverTaken:
    def is_taken(self, *_):
        return False


def tracks_of(arch, name, arguments=(), threads=(THREADS, 1, 1)):
    program = compiled(arch)
    (chosen,) = (kernel for kernel in program.kernels if kernel.name == name)
    abi = abi_of(program, chosen)
    pairs = zip(abi.arguments, arguments, strict=False)
    given = {argument.offset: value.to_bytes(argument.size, "little") for argument, value in pairs}
    launch = Launch(abi, threads, Samples(256, workgroup=WORKGROUP), given)
    tracks = Runner(program).run(launch, NeverTaken(), 100_000).tracks
    assert all(track.ending == "end" for track in tracks)
    return tracks


def stored(arch, tracks):
    """For each store, its word in each thread, or None."""
    size = compiled(arch).listing.wave_size

    def in_wave(access, wave):
        waves = access.footprint.addresses.waves
        return np.broadcast_to(access.data, (len(waves), size))[waves.index(wave)].tolist()

    by_wave = {
        wave: [in_wave(access, wave) for access in track.accesses.values()] for track in tracks for wave in track.waves
    }
    return np.concatenate([np.array(by_wave[wave], object) for wave in sorted(by_wave)], axis=1).tolist()


@cache
def outcome(arch):
    """The expressions that came out wrong, and the instructions that were run."""
    wrong, places = set(), set()
    for name, (expressions, bits, is_uniform) in studies_on(arch).items():
        rng = random.Random(name)
        for _ in range(6 if is_uniform else 2):
            seeds, given = [rng.getrandbits(64) for _ in range(3)], rng.randrange(THREADS)
            tracks = tracks_of(arch, name, [*seeds, given], (1 if is_uniform else THREADS, 1, 1))
            places.update(*(track.path for track in tracks))
            words = iter(stored(arch, tracks))
            operands = [operands_of(seeds, index, bits) for index in ([given] if is_uniform else range(THREADS))]
            for expression in expressions:
                values = [expression.value(*three) % (1 << bits) for three in operands]
                for shift in range(0, bits, 32):
                    got = next(words)[: len(values)]
                    if got != [value >> shift & 0xFFFF_FFFF for value in values]:
                        wrong.add((name, expression.steps, "unknown" if None in got else "wrong"))
    return sorted(wrong), [compiled(arch).listing.instructions[place] for place in places]


@pytest.mark.parametrize("arch", SIX)
def test_compiled_expressions_store_what_python_computes(arch):
    wrong, _ = outcome(arch)
    assert wrong == []


def test_the_kernels_use_what_no_manual_judges():
    ran = [instruction for arch in SIX for instruction in outcome(arch)[1]]
    ran += [instruction.partner for instruction in ran if instruction.partner]
    names = {without_encoding(instruction.mnemonic) for instruction in ran}
    names |= {f"{without_encoding(one.mnemonic)} {modifier.name}" for one in ran for modifier in one.modifiers}
    assert sorted(JUDGED_BY_LLVM - names) == []
    text = "\n".join(instruction.text for instruction in ran)
    for feature in ("src0_sel:WORD_1", "sext(", "dst_sel:WORD_1", "op_sel", ".h", "::", "|v", "-v"):
        assert feature in text


@pytest.mark.parametrize("arch", SIX)
def test_threads_know_their_ids_and_their_workgroups(arch):
    shape, size = (8, 4, 4), compiled(arch).listing.wave_size
    expected = [(n % 8, n // 8 % 4, n // 32, *[WORKGROUP] * 3, 4, n % size) for n in range(prod(shape))]
    assert list(zip(*stored(arch, tracks_of(arch, "ids", threads=shape)), strict=True)) == expected


@pytest.mark.parametrize("arch", SIX)
@pytest.mark.parametrize("name", ["loaded", "preloaded"])
def test_arguments_of_every_size_arrive(arch, name):
    words = stored(arch, tracks_of(arch, name, ARGUMENTS.values()))
    assert words == [[word] * THREADS for word in (0x1234_5678, 0x9A, 0xBCDE, 0x8765_4321, 0x0FED_CBA9)]


@pytest.mark.parametrize("arch", SIX)
@pytest.mark.parametrize(("name", "reload"), [("vectors", "scratch_load|v_accvgpr_read"), ("scalars", "v_readlane")])
def test_spilled_registers_come_back(arch, name, reload):
    tracks, code = tracks_of(arch, name, [7]), compiled(arch).listing.instructions
    ran = "\n".join(code[place].text for place in tracks[0].path)
    assert re.search(reload, ran)
    assert stored(arch, tracks) == [[7 * thread for thread in range(THREADS)], [7] * THREADS]


@pytest.mark.parametrize("arch", SIX)
def test_a_branch_on_loaded_data_hides_only_what_it_decides(arch):
    tracks = tracks_of(arch, "on_data", [0x1000, 7])
    assert [access.is_sure for access in tracks[0].accesses.values()] == [False, True, True]
    assert stored(arch, tracks) == [[thread % 7 for thread in range(THREADS)], [None] * THREADS, [*range(THREADS)]]
