"""Descriptors and flags, judged by the constants that LLVM 24 folds them into."""

import re

import pytest
from oracles import NINE, instructions, needs_flydsl

import flyviz as fv

pytestmark = needs_flydsl
GLOBAL, LDS = "#gpu.address_space<global>", "#gpu.address_space<workgroup>"


@pytest.mark.parametrize("arch", NINE)
def test_buffer_descriptor(arch):
    size, flags = (0x1234_5678_9AB, 2) if arch == "gfx1250" else (0xFEDC_BA98, 0x31027FAC)
    isa = fv.lower(
        f"""define amdgpu_kernel void @k() {{
          %p = inttoptr i64 {0x7654_3210_FE00} to ptr addrspace(1)
          %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
            ptr addrspace(1) %p, i16 {0x1ABC}, i64 {size}, i32 {flags})
          call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 0, ptr addrspace(8) %r, i32 0, i32 0, i32 0)
          ret void
        }}""",
        arch,
    ).isa
    registers = {int(n): int(word, 0) for n, word in re.findall(r"s_movk?_[bi]32 s(\d+), (\S+)", isa)}
    first = int(re.search(r"buffer_store.*s\[(\d+):", isa)[1])
    value = fv.decode("buffer_rsrc", [registers[first + n] for n in range(4)], arch)
    assert (value["base_address"], value["num_records"], value["stride"]) == (0x7654_3210_FE00, size, 0x1ABC)
    assert fv.decode("buffer_flags", flags, arch).fields.items() <= value.fields.items()


@pytest.mark.parametrize(
    ("arch", "check", "flags"),
    [
        ("gfx942", "true", 159744),
        ("gfx1030", "true", 822243328),
        ("gfx1100", "false", 553807872),
        ("gfx1201", "true", 822243328),
        ("gfx1250", "false", 0),
    ],
)
def test_fat_raw_buffer_cast(arch, check, flags):
    types = "memref<8xi32> to memref<8xi32, #amdgpu.address_space<fat_raw_buffer>>"
    lowering = fv.lower(f"%b = amdgpu.fat_raw_buffer_cast %m boundsCheck({check}) : {types}", arch)
    for text in (lowering.rocdl, lowering.llvm):
        (use,) = fv.scan(text, arch)
        assert (use.encoding, use.value, use.findings) == ("buffer_flags", flags, ())
    assert ("35184372088831" in lowering.llvm) == (arch == "gfx1250")


@pytest.mark.parametrize("arch", NINE)
def test_aux_becomes_the_modifiers_of_its_fields(arch):
    layout = fv.layouts(arch)["cache_policy"]
    chosen = [
        field.place(raw)
        for field in layout.fields
        for raw in range(1, field.max + 1)
        if field.name not in ("swizzled", "volatile")
    ]
    stores = "\n".join(f"rocdl.raw.ptr.buffer.store %x, %r, %i, %i, {aux} : i32\nrocdl.s.sleep 1" for aux in chosen)
    uses = fv.scan(fv.lower(stores, arch).isa, arch)
    assert [use.value for use in uses if use.encoding == "cache_policy" and use.value.mode == "store"] == chosen


@pytest.mark.parametrize("kind", ["load", "store"])
def test_combined_waits(kind):
    isa = fv.lower(f"rocdl.s.wait.{kind}cnt 37\nrocdl.s.wait.dscnt 21", "gfx1201").isa
    value = fv.encode(f"s_wait_{kind}cnt_dscnt", "gfx1201", dscnt=21, **{f"{kind}cnt": 37})
    assert instructions(isa)[0] == f"{value.encoding} {value:#x}"


def test_scheduling_masks():
    fields = fv.layouts("gfx942")["sched_barrier"].fields
    llvm = fv.lower("\n".join(f"rocdl.sched.barrier {field.name}" for field in fields), "gfx942").llvm
    assert re.findall(r"call void @llvm.amdgcn.sched.barrier\(i32 (\d+)", llvm) == [str(field.mask) for field in fields]


def mlir_tdm(sizes, clauses="", constants="", gather=""):
    """The four groups that MLIR builds, with both addresses zero."""
    kind = "!amdgpu.tdm_gather_base<i32, i16>" if gather else "!amdgpu.tdm_base<i32>"
    lowering = fv.lower(
        f"""%z = arith.constant 0 : index
        {constants}
        %base = amdgpu.make_{gather}dma_base %g[%z], %l[%z] : memref<8xi32, {GLOBAL}>, memref<8xi32, {LDS}> -> {kind}
        %d = amdgpu.make_{gather}dma_descriptor %base{"[%rows]" * bool(gather)} {sizes} {clauses}
          : {kind}{", vector<2xi16>" * bool(gather)} -> !amdgpu.tdm_descriptor
        amdgpu.tensor_load_to_lds %d : !amdgpu.tdm_descriptor""",
        "gfx1250",
    )
    call = re.search(r"call void @llvm.amdgcn.tensor.load.to.lds\(.*", lowering.optimized)[0]
    word0 = int(re.search(r"<4 x i32> <i32 (-?\d+), i32 poison", lowering.optimized)[1])
    vectors = re.findall(r"<[48] x i32> (<[^>]*>|zeroinitializer)", call)
    groups = [
        [int(word) for word in re.findall(r"i32 (-?\d+)", vector.replace("poison", "0"))] or 0 for vector in vectors
    ]
    return fv.decode_tdm([word0, 0, 0, 1 << 31], *groups[:3])


FLAT = "globalSize [128, 64] globalStride [64, 1] sharedSize [16, 8]"


@pytest.mark.parametrize(
    ("clauses", "constants", "options"),
    [
        ("", "", {}),
        (
            "padShared(%a every %b)",
            "%a = arith.constant 4 : i32 %b = arith.constant 64 : i32",
            {"padding": (4, 64, "dwords")},
        ),
        (
            "workgroupMask %m",
            "%m = arith.constant dense<true> : vector<16xi1>",
            {"workgroups": 0xFFFF, "early_timeout": True},
        ),
        (
            "iterate %a, %b, %c",
            "%a = arith.constant 78187493530 : index %b = arith.constant 64 : i32 %c = arith.constant 5 : index",
            {"iterate": (5, 78187493530, 64)},
        ),
    ],
)
def test_tdm_descriptors(clauses, constants, options):
    assert mlir_tdm(FLAT, clauses, constants).groups == fv.tdm_descriptor((128, 64), (16, 8), "i32", **options).groups


# LLVM's four known divergences. Each test fails once LLVM mends its side, and the note in the tables can then go.


def test_divergence_mlir_repeats_tile_dim2_in_tile_dim3():
    theirs = mlir_tdm(
        "globalSize [50, 40, 30, 20, 10] globalStride [240000, 6000, 200, 10, 1] sharedSize [5, 4, 3, 2, 1]"
    )
    ours = fv.tdm_descriptor((50, 40, 30, 20, 10), (5, 4, 3, 2, 1), "i32")
    assert (theirs.shape, theirs.strides) == (ours.shape, ours.strides)
    assert (theirs.tile, ours.tile) == ((5, 3, 3, 2, 1), (5, 4, 3, 2, 1))


def test_divergence_mlir_sets_early_timeout_with_any_mask():
    constants = "%m = arith.constant dense<true> : vector<16xi1> %e = arith.constant false"
    assert mlir_tdm(FLAT, "workgroupMask %m earlyTimeout %e", constants).groups[1]["early_timeout"] == 1
    assert fv.tdm_descriptor((128, 64), (16, 8), workgroups=0xFFFF).groups[1]["early_timeout"] == 0


def test_divergence_mlir_swaps_the_gather_bits():
    theirs = mlir_tdm(FLAT, constants="%rows = arith.constant dense<[1, 2]> : vector<2xi16>", gather="gather_")
    assert theirs.groups[0].words[0] == 0x40000001 and theirs.findings[0].kind == "gather-bits-swapped"
    assert fv.tdm_descriptor((128, 64), (2, 8), gather=[1, 2], index_bits=16).groups[0].words[0] == 0x80000001


def test_divergence_llvm_assembles_export_ready_as_1():
    from flyviz.lowering.mlir_compiler import build

    text = "s_wait_event { export_ready: 1 }"
    code, _ = build(
        f'define amdgpu_kernel void @k() {{\ncall void asm sideeffect "{text}", ""()\nret void\n}}',
        fv.target("gfx1201"),
    )
    (use,) = fv.scan(text, "gfx1201")
    assert bytes.fromhex("01008bbf") in code and use.value == 2 and use.findings[0].kind == "assembler-bug"
