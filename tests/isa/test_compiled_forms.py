"""A compiled module gives the same answers as text, as an object, linked, and as llvm-objdump lists it."""

from functools import cache
from pathlib import Path

import pytest
from oracles import build_object, llvm_mc, run

import flyviz as fv
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing

SOURCE = Path(__file__).with_name("several_kernels.hip")
WAVE64, PRELOAD = "-mwavefrontsize64", "-mllvm -amdgpu-kernarg-preload-count=3"
BUILDS = [(arch, "") for arch in ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")]
BUILDS += [("gfx1100", WAVE64), ("gfx1201", WAVE64), ("gfx942", PRELOAD), ("gfx1250", PRELOAD)]
CHECKS = ["registers", "hazards", "lds"]
# A descriptor holds these only in granules, or in a sum.
ROUNDED = ("next_free_", "reserve_")


@cache
def compiled(arch, flags="", source=None):
    options = ("-x", "hip", "--cuda-device-only", f"--offload-arch={arch}", "-nogpuinc", "-nogpulib", "-O3")
    done = run("clang-22", *options, *flags.split(), "-S", "-o", "-", "-" if source else SOURCE, text=source or "")
    assert not done.returncode, done.stderr
    return done.stdout


def objects_of(text, arch, folder):
    unlinked, features = folder / "module.o", ["-mattr=+wavefrontsize64"] * ("wavefront_size32 0" in text)
    done = llvm_mc(arch, *features, "-filetype=obj", "-o", unlinked, text=text)
    assert not done.returncode, done.stderr
    done = run("ld.lld-22", "-shared", unlinked, "-o", folder / "module.co")
    assert not done.returncode, done.stderr
    return unlinked, folder / "module.co"


def listed(path, *options):
    return run("llvm-objdump-22", "-d", *options, path).stdout


def answers(source, arch):
    """Places count without the s_nop, which also fill the gap after the code that loads preloaded arguments."""
    report = fv.explain(source, arch, threads=256, checks=CHECKS)
    code = report.listing.instructions
    real = [place for place, instruction in enumerate(code) if instruction.mnemonic != "s_nop"]
    rank = {report.listing.lines[place]: rank for rank, place in enumerate(real)}
    return {
        "complete": report.complete,
        "wave size": report.listing.wave_size,
        "kernels": [(kernel.name, rank[kernel.first], rank[kernel.last]) for kernel in report.kernels],
        "registers": [(code[place].uses, code[place].defs) for place in real],
        "waits": [(rank[wait.line], wait.limits, wait.loosest) for wait in report.waits],
        "errors": [(each.kind, rank[each.line]) for each in report.findings if each.severity == "error"],
        "judged": [(each.kernel, each.accesses, each.accesses_judged) for each in report.workgroups],
    }


@pytest.mark.parametrize(("arch", "flags"), BUILDS)
def test_an_object_gives_the_answers_of_its_text(arch, flags, tmp_path):
    text = compiled(arch, flags)
    expected = answers(text, arch)
    assert expected["complete"] and [kind for kind, _ in expected["errors"]] == ["lds-race"] * 4
    for path in objects_of(text, arch, tmp_path):
        assert answers(path, arch) == expected


@pytest.mark.parametrize(("arch", "flags"), BUILDS)
def test_a_listing_gives_the_answers_of_its_text_without_the_metadata(arch, flags, tmp_path):
    text = compiled(arch, flags)
    unlinked, linked = objects_of(text, arch, tmp_path)
    bare = text.partition(".amdgpu_metadata")[0].replace(".amdhsa_kernel", ".amd_kernel_code_t ;")
    expected = answers(bare.replace(".end_amdhsa_kernel", ".end_amd_kernel_code_t"), arch)
    assert expected["complete"] and expected["errors"]
    for listing in (listed(linked), listed(linked, "--syms", "--symbolize-operands"), listed(unlinked, "--reloc")):
        assert answers(listing, arch) == expected


@pytest.mark.parametrize(("arch", "flags"), BUILDS)
def test_descriptors_agree_field_by_field(arch, flags, tmp_path):
    text = compiled(arch, flags)
    written = read_listing(text, arch).metadata.descriptors
    for path in objects_of(text, arch, tmp_path):
        read = read_listing(path, arch).metadata.descriptors
        assert read.keys() == written.keys()
        for kernel, settings in written.items():
            exact = {name: value for name, value in settings.items() if not name.startswith(ROUNDED)}
            assert {name: read[kernel].get(name, 0) for name in exact} == exact


@pytest.mark.parametrize(("arch", "flags"), [build for build in BUILDS if build[1] != PRELOAD])
def test_padding_is_not_code(arch, flags, tmp_path):
    text = compiled(arch, flags)
    _, linked = objects_of(text, arch, tmp_path)
    expected = build_program(read_listing(text, arch)).kernels
    for source in (linked, listed(linked)):
        assert build_program(read_listing(source, arch)).kernels == expected


@pytest.mark.parametrize("arch", ["gfx942", "gfx1250"])
def test_a_call_is_not_guessed_where_a_listing_leaves_its_relocation_out(arch, tmp_path):
    unlinked, _ = objects_of(compiled(arch), arch, tmp_path)
    report = fv.explain(listed(unlinked), arch, checks=["registers"])
    assert report.findings and all("a call to a place that is not known" in each.message for each in report.findings)


def test_recursion_is_named(tmp_path):
    text = compiled(
        "gfx942", source="__attribute__((device, used)) int f(int n) { return n < 2 ? n : f(n - 1) / f(n - 2); }"
    )
    for source in (text, *objects_of(text, "gfx942", tmp_path)):
        report = fv.explain(source, checks=["registers"])
        assert "a recursive call" in report.findings[0].message and not report.complete


def test_kernels_of_both_wave_sizes_are_not_a_clean_result(tmp_path):
    kernel = 'define amdgpu_kernel void @k{0}() "target-features"="+wavefrontsize{0}" {{ ret void }}\n'
    ir = kernel.format(32) + kernel.format(64)
    paths = []
    for size, function in zip((32, 64), ir.splitlines(), strict=True):
        paths.append(tmp_path / f"{size}.o")
        run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-filetype=obj", "-o", paths[-1], text=function)
    run("ld.lld-22", "-shared", *paths, "-o", tmp_path / "both.co")
    for source in (run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", text=ir).stdout, tmp_path / "both.co"):
        (finding,) = fv.explain(source, checks=["registers"]).findings
        assert "waves of 32 and of 64" in finding.message


def test_a_label_that_only_a_computed_jump_leads_to_is_no_function(tmp_path):
    text = """kernel:
        s_getpc_b64 s[4:5]
        s_add_u32 s4, s4, 16
        s_addc_u32 s5, s5, 0
        s_swappc_b64 s[6:7], s[4:5]
        s_branch done
    routine:
        s_setpc_b64 s[6:7]
    done:
        s_endpgm"""
    report = fv.explain(listed(build_object("gfx942", text, tmp_path / "kernel.o")), "gfx942")
    assert report.complete and not report.listing.functions
