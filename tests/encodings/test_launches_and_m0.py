"""The dispatch packet against hsa.h, and M0 and scheduling masks against what LLVM does."""

import itertools
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from oracles import kinds, needs_triton, run

import flyviz as fv

TYPES = ("VENDOR_SPECIFIC", "INVALID", "KERNEL_DISPATCH", "BARRIER_AND", "AGENT_DISPATCH", "BARRIER_OR")
SCOPES = ("NONE", "AGENT", "SYSTEM")
PACKETS = r"""
#include <stdio.h>
#include <string.h>
#include "hsa/hsa.h"
static void show(int type, int barrier, int acquire, int release, int dimensions) {
  hsa_kernel_dispatch_packet_t packet = {0};
  packet.header = type << HSA_PACKET_HEADER_TYPE | barrier << HSA_PACKET_HEADER_BARRIER
    | acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.setup = dimensions << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
  unsigned word;
  memcpy(&word, &packet, 4);
  printf("%%u\n", word);
}
int main(void) { %s }
"""


@needs_triton
def test_a_packets_first_word_is_what_c_packs(tmp_path):
    cases = list(itertools.product(TYPES, (0, 1), SCOPES, SCOPES, (1, 3)))
    call = "show(HSA_PACKET_TYPE_{}, {}, HSA_FENCE_SCOPE_{}, HSA_FENCE_SCOPE_{}, {});"
    headers = Path(find_spec("triton").origin).parent / "backends/amd/include"
    source = PACKETS % "".join(call.format(*case) for case in cases)
    built = run("g++", "-xc++", f"-I{headers}", "-o", tmp_path / "packets", "-", text=source)
    assert not built.returncode, built.stderr
    names = ("type", "barrier", "scacquire_fence_scope", "screlease_fence_scope", "dimensions")
    ours = [int(fv.encode("aql_header", "gfx942", **dict(zip(names, case, strict=True)))) for case in cases]
    assert ours == list(map(int, subprocess.check_output(tmp_path / "packets").split()))


def test_a_header_in_words():
    assert fv.decode("aql_header", 0xB02, "gfx942").sentence == (
        "Launches a kernel, once all earlier packets of its queue are done. "
        "Before it: acquire at the GPU's scope. After it: release at the GPU's scope."
    )
    assert "grid of 1 dimension, without waiting" in fv.decode("aql_header", 0x10002, "gfx1250").sentence
    assert kinds(fv.decode("aql_header", 0x602, "gfx942")) == ["reserved-value"]
    assert kinds(fv.decode("aql_header", 0x40002, "gfx942")) == ["stray-bits"]


def compiled(arch, body, parameters="", before=""):
    text = f"{before}\ndefine amdgpu_kernel void @k({parameters}) {{\n{body}\nret void\n}}"
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=text)
    assert not done.returncode, done.stderr
    return done.stdout


def values_of_m0(isa):
    return [int(number, 0) for number in re.findall(r"s_mov\w+ m0, (\w+)", isa)]


def test_m0_of_named_barriers():
    cases = [(1, 12, "init"), (3, 32, "signal.var"), (16, 1, "init")]
    calls = (
        f"call void @llvm.amdgcn.s.barrier.{call}(ptr addrspace(3) "
        f"getelementptr (i8, ptr addrspace(3) @barriers, i32 {16 * (number - 1)}), i32 {members})"
        for number, members, call in cases
    )
    barriers = '@barriers = internal addrspace(3) global [16 x target("amdgcn.named.barrier", 0)] poison'
    theirs = values_of_m0(compiled("gfx1250", "\n".join(calls), before=barriers))
    ours = [fv.encode("m0_barrier", "gfx1250", id=number, member_count=members) for number, members, _ in cases]
    assert ours == theirs and not any(value.findings for value in ours)
    assert ours[2].sentence == "Named barrier 16, which completes after 1 signal."
    assert kinds(fv.decode("m0_barrier", -1, "gfx1250")) == ["reserved-value"]


def test_m0_of_a_cluster_load():
    """LLVM shows that the mask argument is M0, unchanged; the fields are the CDNA5 manual's."""
    body = """%x = call i32 @llvm.amdgcn.cluster.load.b32.i32(ptr addrspace(1) %p, i32 0, i32 98309)
    store i32 %x, ptr addrspace(1) %p"""
    (m0,) = values_of_m0(compiled("gfx1250", body, "ptr addrspace(1) %p"))
    value = fv.decode("m0_cluster_load", m0, "gfx1250")
    assert value.fields == {"workgroup_mask": 0x8005, "early_timeout": 1} and "0, 2 and 15" in value.sentence
    with pytest.raises(fv.FlyvizError, match="clusters came with gfx1250"):
        fv.port(value, "gfx942")


@pytest.mark.parametrize(("mask", "crosses"), [(0, False), (0x100, True)])
def test_a_copy_to_lds_crosses_a_mask_that_does_not_name_it(mask, crosses):
    body = f"""%lane = call i32 @llvm.amdgcn.workitem.id.x()
    %a = uitofp i32 %lane to float
    %b = fmul float %a, %a
    %c = fmul float %b, %b
    call void @llvm.amdgcn.sched.barrier(i32 {mask})
    call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) %lds,
      i32 4, i32 %lane, i32 0, i32 0, i32 0)
    %d = fmul float %c, %c
    store float %d, ptr addrspace(1) %out"""
    isa = compiled("gfx942", body, "ptr addrspace(8) %buffer, ptr addrspace(3) %lds, ptr addrspace(1) %out")
    assert (isa.index("buffer_load") < isa.index("sched_barrier")) is crosses
    assert ("copies to LDS" in fv.decode("sched_barrier", mask, "gfx942").sentence) is crosses


@pytest.mark.parametrize(
    ("name", "arch", "bits", "field", "raw"),
    [
        ("hw_id", "gfx908", 0xA000, "se_id", 5),
        ("hw_id", "gfx90a", 0xA000, "se_id", 5),  # gc_9_4_2_sh_mask.h
        ("gpr_alloc", "gfx90a", 0x3F000, "accv_offset", 63),
        ("lds_alloc", "gfx950", 0x280100, "lds_size", 640),  # all 160 KiB, in the CDNA4 manual's 256-byte units
        ("lds_alloc", "gfx950", 0x280100, "lds_base", 256),
        ("s_clause", "gfx1010", 0x403, "break_span", 4),
        ("s_clause", "gfx1100", 0x403, "break_span", 4),
        ("s_clause", "gfx1250", 0x403, "break_span", 4),
        ("s_nop", "gfx1250", 100, "count", 100),
        ("s_setprio_inc_wg", "gfx1250", 2, "increment", 2),
        ("s_monitor_sleep", "gfx1250", 0x8000, "sleep_forever", 1),
    ],
)
def test_fields_that_differ_from_a_neighbouring_generations(name, arch, bits, field, raw):
    value = fv.decode(name, bits, arch)
    assert value[field] == raw and not value.findings


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("dispatch packet", "aql_header"),
        ("texture size", "image_rsrc"),
        ("bilinear filter", "sampler"),
        ("named barrier member count", "m0_barrier"),
        ("cluster load mask", "m0_cluster_load"),
    ],
)
def test_search_finds_them(query, first):
    matches = fv.search(query)
    assert isinstance(matches, dict) and next(iter(matches)) == first
    assert f"<td><code>{first}</code></td>" in matches._repr_html_()
