"""What became of each wait, in IR whose fate follows from LLVM's documented rules; and the workers' lifetime."""

import subprocess
import sys

import pytest
from oracles import needs_flydsl, run

import flyviz as fv

pytestmark = needs_flydsl
VMCNT_0, VMCNT_1 = (f"call void @llvm.amdgcn.s.waitcnt(i32 {bits})" for bits in (0xF70, 0xF71))
LDS = "ptr addrspace(3)"


def kernel(*lines):
    """Its body starts on line 3."""
    head = "define amdgpu_kernel void @k(i1 %c, ptr addrspace(1) %p, ptr addrspace(8) %buffer) {"
    return "\n".join(["@tile = internal addrspace(3) global [128 x i32] poison", head, *lines, "ret void\n}"])


def copy(kind, offset):
    place = f"{LDS} getelementptr (i32, {LDS} @tile, i32 {offset})"
    return f"call void @llvm.amdgcn.raw.ptr.buffer.{kind}(ptr addrspace(8) %buffer, {place}, i32 4{', i32 0' * 4})"


READ_THE_TILE = (f"%x = load i32, {LDS} @tile", "store i32 %x, ptr addrspace(1) %p")


def asked(source, arch="gfx950"):
    return [each for each in fv.lower(source, arch).waits if each.asked]


def test_a_count_that_is_cleared_from_minus_one_is_read_as_llc_reads_it():
    source = kernel("call void @llvm.amdgcn.s.waitcnt(i32 -49167)")
    (wait,) = asked(source, "gfx942")
    by_llc = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", text=source).stdout
    assert wait.verdict == "kept" and f"s_waitcnt {wait.asked}\n" in by_llc


def test_waits_of_two_branches_that_become_one_are_merged():
    sides = [f"{name}:\nstore i32 {n}, ptr addrspace(1) %p\n{VMCNT_0}\nbr label %e" for n, name in enumerate("ab")]
    waits = asked(kernel("br i1 %c, label %a, label %b", *sides, "e:"))
    assert [(each.verdict, each.line) for each in waits] == [("merged", 6), ("merged", 10)]


def test_a_wait_in_dead_code_is_dropped_though_its_twin_lives():
    source = kernel(VMCNT_0, "br i1 false, label %a, label %e", "a:", VMCNT_0, "br label %e", "e:")
    assert [(each.verdict, each.line) for each in asked(source)] == [("kept", 3), ("dropped", 6)]


def test_a_wait_for_marks_is_counted_by_the_compiler():
    mark, wait = "call void @llvm.amdgcn.asyncmark()", "call void @llvm.amdgcn.wait.asyncmark(i16 1)"
    copies = copy("load.async.lds", 0), mark, copy("load.async.lds", 64), mark
    (change,) = asked(kernel(*copies, wait, *READ_THE_TILE))
    assert (change.verdict, change.line, change.asked, change.emitted) == ("counted", 7, "asyncmark(1)", "vmcnt(1)")


def test_a_tightened_wait_says_why():
    (aliased,) = asked(kernel(copy("load.lds", 0), copy("load.lds", 64), VMCNT_1, *READ_THE_TILE))
    load = f"%x = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer{', i32 0' * 3})"
    (needed,) = asked(kernel(load, VMCNT_1, READ_THE_TILE[1]))
    assert aliased.verdict == needed.verdict == "tightened"
    assert "alias" in aliased.why and "asyncmark" in aliased.why and "needs a register" in needed.why


def test_optimised_ir_with_debug_information_keeps_its_waits_and_says_that_it_was_optimised_again():
    source = """extern "C" __attribute__((global)) void k(float* p, int n) {
      for (int i = 0; i < n; ++i) { asm volatile("s_waitcnt vmcnt(2)"); *p *= *p; }
    }"""
    options = "-x hip --cuda-device-only --offload-arch=gfx942 -nogpuinc -nogpulib -O3 -g -S -emit-llvm -o - -"
    lowering = fv.lower(run("clang-22", *options.split(), text=source).stdout, "gfx942")
    assert {each.verdict for each in lowering.waits if each.emitted == "vmcnt(2)"} == {"kept"}
    assert "optimised-again" in [each.kind for each in lowering.findings]


def test_an_abort_names_the_instruction_that_the_gpu_lacks_and_the_snippets_own_target():
    with pytest.raises(fv.LoweringError, match="gfx942 has no `s_barrier_signal`") as raised:
        fv.lower("rocdl.s.sleep 1\nrocdl.s.barrier.signal id = -1", "gfx942")
    assert raised.value.line == 2
    for_gfx1201 = kernel("call void @llvm.amdgcn.s.wait.loadcnt(i16 0)").replace(") {", ') "target-cpu"="gfx1201" {')
    with pytest.raises(fv.LoweringError, match="made for gfx1201"):
        fv.lower(for_gfx1201, "gfx942")


def test_lds_that_only_a_launch_sizes_is_unknown_and_not_0():
    fixed = kernel(copy("load.lds", 0), *READ_THE_TILE)
    dynamic = fixed.replace("internal addrspace(3) global [128 x i32] poison", "external addrspace(3) global [0 x i32]")
    assert [fv.lower(each, "gfx950").resources[0].lds_bytes for each in (fixed, dynamic)] == [512, None]


def test_few_workers_are_kept_and_idle_ones_go_away():
    script = """
import psutil, flyviz as fv
from concurrent.futures import ThreadPoolExecutor
from flyviz.lowering import pool

def children():
    return [each for each in psutil.Process().children(recursive=True) if each.status() != "zombie"]

list(ThreadPoolExecutor(16).map(lambda n: fv.lower(f"rocdl.s.sleep {n}", "gfx942"), range(16)))
psutil.wait_procs(children(), timeout=0.3)
assert 0 < len(children()) <= 7, children()
pool.IDLE_SECONDS = 0.1
fv.lower("rocdl.s.sleep 1", "gfx942")
assert not psutil.wait_procs(children(), timeout=3)[1] or not children()
assert "s_sleep 2" in fv.lower("rocdl.s.sleep 2", "gfx942").isa
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert not done.returncode, done.stderr
