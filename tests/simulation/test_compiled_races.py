"""Correct HIP kernels, compiled by clang, and their mutants: `explain` must agree with the judge of hostile orders."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from oracles import kinds, run
from simulation.hostile_orders import Step, find_race
from simulation.race_judge import Judge
from simulation.race_mutants import mutants

import flyviz as fv

FOLDER = Path(__file__).parent / "kernels"
KERNELS = sorted(path.stem for path in FOLDER.glob("*.hip"))
TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
OTHER_BUILDS = (
    ("-O1",),
    ("-O2", "-DNO_LAUNCH_BOUNDS"),
    ("-O3", "-DDYNAMIC_LDS"),
    ("-O3", "-DDYNAMIC_LDS", "-DNO_LAUNCH_BOUNDS"),
)


@cache
def compiled(kernel, arch, flags=("-O3",)):
    options = ("-x", "hip", "--cuda-device-only", f"--offload-arch={arch}", "-nogpuinc", "-nogpulib", *flags)
    done = run("clang-22", *options, "-S", "-o", "-", FOLDER / f"{kernel}.hip")
    assert not done.returncode, done.stderr
    return done.stdout


def true_threads(kernel, arch):
    """From the kernel's first line."""
    shape = re.match(r"// threads: (.*)", (FOLDER / f"{kernel}.hip").read_text())[1]
    if shape.endswith("waves"):
        return int(shape.split()[0]) * (64 if arch.startswith("gfx9") else 32)
    return tuple(map(int, shape.split("x")))


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_correct_kernel_has_no_error_at_the_default_launch(kernel, arch):
    in_turn = OTHER_BUILDS[(KERNELS.index(kernel) + TARGETS.index(arch)) % len(OTHER_BUILDS)]
    assert kinds(fv.explain(compiled(kernel, arch)), "error") == []
    assert kinds(fv.explain(compiled(kernel, arch, in_turn)), "error") == [], in_turn


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_mutant_is_an_error_exactly_when_the_judge_finds_a_race(kernel, arch):
    text, threads = compiled(kernel, arch), true_threads(kernel, arch)
    lines = text.split("\n")
    judge = Judge(fv.explain(text, threads=threads), lines, enough_trips=6)
    assert judge.race_in(lines) is None
    races = 0
    for mutant in mutants(lines):
        changed = mutant.applied_to(lines)
        race = judge.race_in(changed)
        errors = kinds(fv.explain("\n".join(changed), threads=threads, checks="lds"), "error")
        assert ("lds-race" in errors) == bool(race), f"line {mutant.line}, {mutant}: {race}"
        races += bool(race)
    assert races or kernel == "histogram"  # whose bins are chosen by loaded data


WRITE, READ, ADD = "ds_write_b32 v0, v1", "ds_read_b32 v1, v0", "ds_add_u32 v0, v1"
COPY, TENSOR_COPY = "global_load_lds_dword v0, s[0:1]", "tensor_load_to_lds s[0:3], s[4:11]"
RETIRE, BARRIER, SIGNAL, WAIT = "s_waitcnt lgkmcnt(0)", "s_barrier", "s_barrier_signal -1", "s_barrier_wait -1"


@pytest.mark.parametrize(
    ("waves", "is_race"),
    [
        ([[WRITE, RETIRE, BARRIER], [BARRIER, READ]], False),
        ([[WRITE, BARRIER, RETIRE], [BARRIER, READ]], True),
        ([[BARRIER, WRITE], [READ, BARRIER]], True),
        ([[WRITE, "s_wait_dscnt 0x0", SIGNAL, WAIT], [SIGNAL, WAIT, READ]], False),
        ([[WRITE, SIGNAL, "s_wait_dscnt 0x0", WAIT], [SIGNAL, WAIT, READ]], True),
        ([[WRITE, "s_wait_dscnt 0x0", SIGNAL, WAIT], [SIGNAL, READ, WAIT]], True),
        ([[WRITE, "s_load_dword s0, s[0:1]", "s_waitcnt lgkmcnt(1)", BARRIER], [BARRIER, READ]], True),
        ([[WRITE], [BARRIER, READ]], False),
        ([[WRITE, READ]], False),
        ([[READ, COPY]], True),
        ([[COPY, "s_waitcnt vmcnt(1)", READ]], True),
        ([[COPY, "global_load_dword v1, v0, s[0:1]", "s_waitcnt vmcnt(1)", READ]], False),
        ([[TENSOR_COPY, "s_wait_asynccnt 0x0", READ]], True),
        ([[TENSOR_COPY, "s_wait_tensorcnt 0x0", READ]], False),
        ([[WRITE], [WRITE]], False),
        ([[WRITE], [COPY]], True),
        ([[ADD], [ADD]], False),
        ([[ADD], [READ]], True),
        ([[WRITE, ADD], [WRITE, ADD]], True),
    ],
)
def test_the_judge_itself(waves, is_race):
    """Every access is to one word."""
    lines = sorted({line for wave in waves for line in wave})
    accesses = (WRITE, READ, ADD, COPY, TENSOR_COPY)
    paths = [
        [Step(lines.index(line) + 1, np.arange(4) if line in accesses else None) for line in wave] for wave in waves
    ]
    assert bool(find_race(paths, lines)) == is_race
