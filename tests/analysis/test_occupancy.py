"""Occupancy, judged by the `; Occupancy` comments of llc, and by worked examples where the hardware differs."""

import random
import re

import pytest
from oracles import NINE, build_object, run

from flyviz.analysis.occupancy.declared import occupancy_of
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing
from flyviz.targets import TARGETS, target
from flyviz.views.occupancy import in_words


def kernel_ir(name, vgprs=4, agprs=0, sgprs=20, lds=0, threads=256, attributes=""):
    clobbers = [f"~{{{bank}{count - 1}}}" for bank, count in zip("vas", (vgprs, agprs, sgprs), strict=True) if count]
    store = f"store volatile i8 0, ptr addrspace(3) @{name}.lds" if lds else ""
    return f"""
@{name}.lds = addrspace(3) global [{lds or 1} x i8] poison
define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="{threads},{threads}" {attributes} {{
  call void asm sideeffect "", "{",".join(clobbers)}"()
  {store}
  ret void
}}"""


def compiled(arch, kernels, *options):
    text = "".join(kernel_ir(f"k{number}", **kernel) for number, kernel in enumerate(kernels))
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-O1", *options, text=text)
    assert not done.returncode, done.stderr
    return done.stdout


def occupancies(source, arch=None, threads=None, lds_used=None):
    program = build_program(read_listing(source, arch))
    return [occupancy_of(program, kernel, threads, lds_used) for kernel in program.kernels]


def llvms(isa):
    return [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", isa)]


def declared(arch, vgprs, sgprs=20, lds=0, code="", **launch):
    """A kernel with a descriptor and no metadata."""
    text = f"""k:
{code}
s_endpgm
.amdhsa_kernel k
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr {sgprs}
.amdhsa_group_segment_fixed_size {lds}
.end_amdhsa_kernel"""
    (occupancy,) = occupancies(text, arch, **launch)
    return occupancy


def sweep(arch, count):
    rng, gpu = random.Random(arch), target(arch)
    for _ in range(count):
        yield {
            "vgprs": rng.choice([4, rng.randint(4, 128), rng.randint(4, 256)]),
            "agprs": rng.choice([0, rng.randint(1, 256)]) if arch in ("gfx90a", "gfx942", "gfx950") else 0,
            "sgprs": rng.choice([20, rng.randint(70, 100)]),
            "lds": rng.choice([0, rng.randint(1, 9000), rng.randint(1, gpu.hardware.lds.size)]),
            "threads": rng.choice([32, 64, 96, 128, 192, 256, 320, 512, 768, 1000]),
        }


MODES = [("gfx1030", "+cumode"), ("gfx1100", "+wavefrontsize64"), ("gfx1201", "+cumode,+wavefrontsize64")]


@pytest.mark.parametrize(("arch", "features"), [*((arch, "") for arch in NINE), *MODES])
def test_it_is_llvms_figure_or_says_why_not(arch, features):
    isa = compiled(arch, sweep(arch, 80), f"-mattr={features}")
    results = occupancies(isa)
    assert [occupancy.llvm_waves for occupancy in results] == llvms(isa)
    for occupancy in results:
        assert occupancy.waves <= occupancy.llvm_waves
        assert bool(occupancy.llvm_ignores) == (occupancy.waves < occupancy.llvm_waves)
    assert sum(not occupancy.llvm_ignores for occupancy in results) > len(results) / 2


def test_each_chip_has_the_register_file_that_llvm_gives_it():
    known = run("llc-22", "-mtriple=amdgcn", "-mcpu=help").stderr.split()
    for arch in (name for name in TARGETS if name.startswith(("gfx11", "gfx12")) and name in known):
        isa = compiled(arch, [{"vgprs": 121, "threads": 32}])
        assert [occupancy.waves for occupancy in occupancies(isa)] == llvms(isa), arch


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_a_code_object_gives_what_its_text_does(arch, tmp_path):
    isa = compiled(arch, sweep(arch, 20))
    assert occupancies(build_object(arch, isa, tmp_path / "k.o")) == occupancies(isa)


def test_registers_that_are_reserved_and_not_used_count():
    isa = compiled("gfx942", [{"vgprs": 20, "attributes": '"amdgpu-waves-per-eu"="1,2"'}])
    (occupancy,) = occupancies(isa)
    assert [occupancy.waves] == llvms(isa) == [2]
    assert "The descriptor reserves 169 VGPRs" in occupancy.assumptions[-1]


def test_padding_that_follows_from_lds_is_not_blamed():
    isa = compiled("gfx942", [{"vgprs": 20, "lds": 32768}])
    assert ".amdhsa_next_free_vgpr 169" in isa
    (occupancy,) = occupancies(isa)
    assert (occupancy.limited_by, occupancy.resources.vgprs) == (("LDS",), 20)


@pytest.mark.parametrize("arch", NINE)
def test_the_next_step_is_enough_and_no_less_is(arch):
    for kernel in sweep(arch, 25):
        amounts = {"VGPRs": kernel["vgprs"], "SGPRs": kernel["sgprs"], "LDS": kernel["lds"]}

        def saving(savings, amounts=amounts, threads=kernel["threads"]):
            return declared(arch, *(amounts[limit] - savings.get(limit, 0) for limit in amounts), threads=threads)

        now = saving({})
        if step := now.next_step:
            assert saving(step.savings).waves >= step.waves > now.waves
            for limit, amount in step.savings.items():
                assert saving({**step.savings, limit: amount - 1}).waves == now.waves
        else:
            assert now.waves == now.most or "workgroup size" in now.limited_by


@pytest.mark.parametrize(
    ("occupancy", "words"),
    [
        (lambda: declared("gfx942", 32), "8 of 8 waves a SIMD."),
        (lambda: declared("gfx942", 136), "3 of 8 waves a SIMD, limited by 136 VGPRs; 8 fewer VGPRs would give 4."),
        (
            lambda: declared("gfx942", 129, lds=16385),
            "3 of 8 waves a SIMD, limited by 129 VGPRs and 16,385 bytes of LDS; 1 fewer VGPR and 1 fewer byte of LDS "
            "would give 4.",
        ),
        (lambda: declared("gfx942", 8, threads=768), "6 of 8 waves a SIMD, limited by workgroups of 768 threads."),
        (
            lambda: declared("gfx942", 136, threads=(64, 8, 1)),
            "2 of 8 waves a SIMD, limited by 136 VGPRs; 8 fewer VGPRs would give 4 (LLVM's rule gives 3, as it ignores "
            "that registers must hold whole workgroups).",
        ),
        (
            lambda: declared("gfx942", 8, lds=21800),
            "2 of 8 waves a SIMD, limited by 21,800 bytes of LDS; 296 fewer bytes of LDS would give 3 (LLVM's rule "
            "gives 3, as it ignores that LDS comes in blocks of 512 bytes).",
        ),
        (
            lambda: declared("gfx942", 8, sgprs=92),
            "7 of 8 waves a SIMD, limited by 98 SGPRs; 2 fewer SGPRs would give 8 (LLVM's rule gives 8, as it ignores "
            "that SGPRs come in blocks of 16).",
        ),
    ],
)
def test_worked_examples(occupancy, words):
    assert in_words(occupancy()) == f"Modelled occupancy: {words}"


def test_a_workgroup_that_cannot_start_says_so():
    assert "since no workgroup of 1,024 threads fits" in in_words(declared("gfx942", 256, threads=1024))


def test_a_run_bounds_lds_that_is_sized_at_launch():
    def with_lds(**given):
        return declared("gfx942", 8, code="ds_read_b32 v0, v0", threads=256, **given)

    reached = with_lds(lds_used=32767)
    assert (reached.waves, reached.limited_by, reached.llvm_ignores) == (2, ("LDS",), ("dynamic LDS",))
    assert "32,768 bytes" in reached.assumptions[0]
    assert with_lds(lds_used=32768).waves == 1
    assert "not counted" in with_lds().assumptions[0]
    assert with_lds(lds_used=1 << 31) == with_lds()
    assert with_lds(lds=1024, lds_used=32767).resources.lds_bytes == 1024


def test_with_nothing_declared_or_no_record_there_is_none():
    assert occupancies("s_endpgm", "gfx942") == [None]
    assert declared("gfx1310", 8) is None
