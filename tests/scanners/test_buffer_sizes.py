"""Sizes and strides that do not reach the descriptor as they were given, judged by the words that LLVM builds."""

import re
import struct

import pytest
from oracles import kinds, run

import flyviz as fv

GIB = 1 << 30
SHAPES = [(0, size) for size in (16, 4 * GIB - 1, 4 * GIB, 6 * GIB, (1 << 45) - 1, 1 << 45, -16)]
SHAPES += [(stride, 16) for stride in (16383, 16384, 20000, -32768, -4)]
BUILDER = """define amdgpu_cs void @f{number}(ptr addrspace(1) inreg %out) {{
  %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) null, i16 {0}, i64 {1}, i32 0)
  call void asm sideeffect "; built", "{{s[8:11]}}"(ptr addrspace(8) %r)
  ret void
}}
"""


def operand(text, registers):
    if "." in text:
        return int.from_bytes(struct.pack(">f", float(text)))
    return registers[int(text[1:])] if text[0] == "s" else int(text, 0)


def built_by_llvm(arch):
    text = "".join(BUILDER.format(*shape, number=number) for number, shape in enumerate(SHAPES))
    isa = run("llc-22", "-mtriple=amdgcn", f"-mcpu={arch}", text=text).stdout
    for function in re.findall(r"^f\d+:.*?; built", isa, re.M | re.S):
        registers = {}
        for mnemonic, first, source in re.findall(
            r"(s_mov_b32|s_mov_b64|s_brev_b32|s_movk_i32) s\[?(\d+)\S*, (\S+)", function
        ):
            number = operand(source, registers)
            if mnemonic == "s_brev_b32":
                number = int(f"{number % (1 << 32):032b}"[::-1], 2)
            registers[int(first)] = number % (1 << 32)
            if mnemonic == "s_mov_b64":
                registers[int(first) + 1] = (number >> 32) % (1 << 32)
        yield fv.decode("buffer_rsrc", [registers[8 + word] for word in range(4)], arch)


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"])
def test_a_warning_comes_exactly_where_llvm_builds_something_else(arch):
    for (stride, size), descriptor in zip(SHAPES, built_by_llvm(arch), strict=True):
        findings = fv.scan(BUILDER.format(stride, size, number=0), arch).findings
        said = [f.message for f in findings if f.kind in ("size-cut", "stride-spills") and f.severity == "warning"]
        assert bool(said) == ((descriptor["stride"], descriptor["num_records"]) != (stride, size))
        if said and arch != "gfx1250" and not stride:
            assert f"cut to {descriptor['num_records']:,}" in said[0]
        for name, raw in descriptor.fields.items():
            if said and raw and name != "num_records":
                assert (f"stride is {raw:,}" if stride and name == "stride" else f"{name} to {raw:,}") in said[0]


MLIR = "%s = arith.constant {} : i16\n%n = llvm.mlir.constant({}) : i64\nrocdl.make.buffer.rsrc %p, %s, %n, %f : x"


@pytest.mark.parametrize(
    ("text", "arch", "expected"),
    [
        ("__builtin_amdgcn_make_buffer_rsrc(cast<a, b>(p), 0, 6ll << 30, flags)", "gfx950", ["size-cut"]),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 65536, n, 0x27000)", "gfx950", ["stride-spills"]),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0x4000 | 192, -1, 0x27000)", "gfx950", []),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0, -1, 0)", "gfx1250", ["size-cut"]),
        ("call ptr @llvm.amdgcn.make.buffer.rsrc(ptr %p, i16 16448, i32 -2, i32 159744)", "gfx942", []),
        (MLIR.format(20000, f"{6 * GIB} : i64"), "gfx942", ["stride-spills", "size-cut"]),
        ("rocdl.make_buffer_rsrc(t, p, fx.Int16(0), num_records=fx.Int64(6 << 30), flags=f)", "gfx942", ["size-cut"]),
        ("rocdl.MakeBufferRsrcOp(t, p, 0, 6 << 30, f)", "gfx942", ["size-cut"]),
        ("N = 6 << 30\nfx.rocdl.make_buffer_tensor(t, num_records_bytes=N)", "gfx942", ["size-cut"]),
        ("fx.rocdl.make_buffer_ptr(p, 6 << 30)", "gfx1250", []),
        (
            "buffer_ops.create_buffer_resource(t, 1 << 15, num_records_bytes=6 << 30)",
            "gfx1250",
            ["stride-spills", "size-cut"],
        ),
    ],
)
def test_each_language(text, arch, expected):
    assert kinds(fv.scan(text, arch), "warning", "error") == expected
