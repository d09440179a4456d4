"""What a GPU is said to lack, against clang, llc and the assembler."""

import re
from pathlib import Path

import pytest
from oracles import NINE, SEVEN, encodings, run

import flyviz as fv
from flyviz.isa.opcodes import opcodes_of
from flyviz.patches import lacking


def lacking_lines(source, there, language):
    ported = fv.port_source(source, "gfx950", there, language=language)
    return {change.line for change in ported.changes if change.kind == "port-lacking"}


INSTRUCTIONS = """v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]
v_accvgpr_read_b32 v0, a0
ds_read_b128 v[0:3], v4
ds_read_b64_tr_b16 v[0:1], v2
global_load_dwordx4 v[0:3], v4, s[0:1]
buffer_load_dword v0, s[0:3], s4 offen lds
buffer_load_dword v1, v0, s[0:3], 4 offen
ds_read_b128 a[0:3], v4
buffer_wbl2
s_memtime s[0:1]
s_load_dwordx2 s[0:1], s[2:3], 0
v_mov_b32_sdwa v0, v1 dst_sel:BYTE_0
s_andn2_b32 s0, s1, s2
v_cmp_eq_u32 vcc, v0, v1
v_permlane32_swap_b32 v0, v1
v_fma_f32 v0, v1, v2, v3""".splitlines()


@pytest.mark.parametrize("there", ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"])
def test_instructions(there):
    refused = {line for line, data in enumerate(encodings(there, INSTRUCTIONS), 1) if data is None}
    assert lacking_lines("\n".join(INSTRUCTIONS), there, "asm") == refused
    inline = "\n".join(f'asm volatile("{line}");' for line in INSTRUCTIONS)
    assert lacking_lines(inline, there, "hip") == refused


@pytest.mark.parametrize("there", SEVEN)
def test_no_builtin_that_clang_refuses_on_the_whole_generation_is_missed(there):
    rows = (row.split("\t") for row in Path(lacking.__file__).with_name("intrinsics.tsv").read_text().splitlines())
    names = [name for kind, *cells in rows if kind == "builtin" for name in cells[1].split()]
    probe = "".join(f"#if !__has_builtin(__builtin_amdgcn_{name})\n{name}\n#endif\n" for name in names)
    options = ("-target", "amdgcn-amd-amdhsa", f"-mcpu={there}", "-nogpulib", "-E", "-P", "-xc", "-")
    refused = set(run("clang-22", *options, text=probe).stdout.split())
    missed = {name for name in refused if not lacking.lacks_builtin(name, fv.target(there))}
    assert len(refused) > 100 and len(missed) <= 4, missed  # a few are on another chip of the generation


CALLS = (
    "%x = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %h, <4 x half> %h, <4 x float> %f, i32 0, i32 0, i32 0)\nstore volatile <4 x float> %x, ptr addrspace(3) %p",  # noqa: E501
    "call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %r, ptr addrspace(3) %p, i32 4, i32 0, i32 0, i32 0, i32 0)",  # noqa: E501
    "%x = call <4 x half> @llvm.amdgcn.ds.read.tr16.b64.v4f16(ptr addrspace(3) %p)\nstore volatile <4 x half> %x, ptr addrspace(3) %p",  # noqa: E501
    "call void @llvm.amdgcn.s.barrier()",
    "call void @llvm.amdgcn.s.barrier.wait(i16 -1)",
    "%x = call i64 @llvm.amdgcn.s.memrealtime()",
)


@pytest.mark.parametrize("there", ["gfx942", "gfx1030", "gfx1250"])
def test_intrinsics(there):
    for call in CALLS:
        parameters = "ptr addrspace(8) %r, ptr addrspace(3) %p, <4 x half> %h, <4 x float> %f"
        module = f"define amdgpu_kernel void @k({parameters}) {{\n{call}\nret void\n}}"
        done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={there}", "--disable-symbolication", text=module)
        assert bool(lacking_lines(module, there, "llvm")) == bool(done.returncode), call


@pytest.mark.parametrize(
    ("language", "source", "advice"),
    [
        ("hip", "x = __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0);", "WMMA"),
        ("hip", "__builtin_amdgcn_raw_ptr_buffer_load_lds(r, p, 4, o, 0, 0, aux);", "async_to_lds"),
        ("hip", 'void f(int) __asm("llvm.amdgcn.raw.buffer.load.lds");', "async_to_lds"),
        ("flydsl", "op = rocdl.mfma_f32_16x16x16f16", "WMMA"),
        ("flydsl", "op = getattr(rocdl, 'mfma_f32_16x16x16f16', None)", "WMMA"),
        ("flydsl", "atom = fx.rocdl.MFMA(16, 16, 16, fx.Float16)", "WMMA"),
        ("mlir", "%x = rocdl.ds.read.tr16.b64 %p : !llvm.ptr<3> -> vector<4xf16>", "ds_load_tr"),
        ("mlir", "%x = amdgpu.mfma 16x16x16 %a * %b + %c", "WMMA"),
    ],
)
def test_the_usual_replacement_is_named_once(language, source, advice):
    (change,) = fv.port_source(source, "gfx950", "gfx1250", language=language).changes
    assert change.kind == "port-lacking" and advice in change.message


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (
            "hip",
            '__builtin_amdgcn_novel(1); // __builtin_amdgcn_s_memtime()\nputs("s_barrier");',
        ),
        ("hip", "#if __has_builtin(__builtin_amdgcn_s_memtime)\n__builtin_amdgcn_s_memtime();\n#endif"),
        ("asm", "v_novel_f32 v0, v1\nmy_macro 3 ; s_barrier"),
        ("flydsl", "rocdl.novel()\nllvm.inline_asm(None, [], text, '')\nassert 's_barrier' in isa"),
        ("llvm", "call void @llvm.amdgcn.novel()\ndeclare i64 @llvm.amdgcn.s.memtime()"),
    ],
)
def test_what_is_unknown_or_not_code_is_left_alone(language, source):
    assert not fv.port_source(source, "gfx950", "gfx1250", language=language).changes


def test_a_provisional_gpu_lacks_nothing_for_certain():
    (change,) = fv.port_source("s_memtime s[0:1]", "gfx950", "gfx1310").changes
    assert change.kind == "port-unknown"


@pytest.mark.parametrize("there", NINE[2:])
def test_advice_names_only_what_the_gpu_has(there):
    gpu = fv.target(there)
    has = opcodes_of(gpu.generation)
    for name in {name for arch in NINE for name in opcodes_of(fv.target(arch).generation)} - has.keys():
        for offered in re.findall(r"`([\w*]+)[^`]*`", lacking.lack_in_words("", name, gpu).partition(". ")[2]):
            assert offered in has or any(known.startswith(offered.rstrip("*")) for known in has), (name, offered)
