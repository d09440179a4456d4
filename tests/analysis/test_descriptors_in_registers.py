"""Descriptors that LLVM builds from fields that the tests choose, and what is said of partly known ones."""

import json
import random
import re

import pytest
from oracles import SEVEN, run

import flyviz as fv
from flyviz.analysis.control_flow import follow_control
from flyviz.analysis.descriptors import find_descriptors, findings
from flyviz.analysis.known_bits import Given
from flyviz.encodings.catalogue import read
from flyviz.encodings.partial import read_partly
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing
from flyviz.shown import as_data
from flyviz.views.descriptors import card

LOAD = "buffer_load_dword v1, off, s[4:7], 0\n"
COPY = "tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[16:19]\n"


def descriptors(code, arch, given=None):
    return find_descriptors(follow_control(build_program(read_listing(code, arch))), {0: given} if given else {})


def compiled(ir, arch):
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=ir)
    assert not done.returncode, done.stderr
    return done.stdout


def buffer_kernel(arch, stride, size, flags):
    return compiled(
        f"""define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) #0 {{
          %wide = zext i32 %n to i64
          %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(
            ptr addrspace(1) %p, i16 {stride}, i64 {size}, i32 {flags})
          call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %r, i32 0, i32 0, i32 0)
          ret void
        }}
        attributes #0 = {{ "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" }}""",
        arch,
    )


def moves(first, *words):
    return "".join(f"s_mov_b32 s{first + number}, {word}\n" for number, word in enumerate(words) if word is not None)


@pytest.mark.parametrize("arch", SEVEN)
def test_a_compiled_buffer_has_the_fields_of_its_source(arch):
    flags = 0 if arch == "gfx1250" else 0x27000 if arch.startswith("gfx9") else 0x31016000
    (found,) = descriptors(buffer_kernel(arch, 12, 0x12345, flags), arch)
    value = found.value
    assert (value["stride"], value["num_records"], value["type"]) == (12, 0x12345, 0)
    assert value.knows("stride", "type") and not found.known & value.layout["base_address"].mask
    assert value.knows("num_records") == (arch != "gfx1250")  # there LLVM lets the pointer's top bits into it
    assert not list(findings([found]))


def test_given_arguments_complete_a_compiled_buffer():
    code = buffer_kernel("gfx942", 0, "%wide", 0x27000)
    assert descriptors(code, "gfx942")[0].value.says("num_records") == "unknown"
    (found,) = descriptors(code, "gfx942", Given(0, {}, {0: 0x1000, 4: 0x7F00, 8: 4096}))
    assert found.known == (1 << 128) - 1
    assert found.value.sentence == "A raw buffer of 4,096 bytes at 0x7f0000001000; always bounds-checked."


def test_a_compiled_buffer_with_another_gpus_flags_is_reported():
    found = findings(descriptors(buffer_kernel("gfx1100", 0, "%wide", 0x27000), "gfx1100"))
    assert [finding.kind for finding in found] == ["bounds-check"]


@pytest.mark.parametrize(
    ("word0", "options", "modes"),
    [(1, 0, [None, None]), (1, 1 << 19, ["iterate", None]), (0x8000_0001, 0, ["gather16"] * 2)],
)
def test_a_compiled_tensor_copy_is_read_in_its_mode(word0, options, modes):
    ir = f"""define amdgpu_kernel void @k(i32 %address, i16 %rows) {{
      %g0 = insertelement <4 x i32> <i32 {word0}, i32 512, i32 0, i32 -2147483648>, i32 %address, i32 2
      %low = zext i16 %rows to i32
      %word = or i32 %low, {64 << 16}
      %g1 = insertelement <8 x i32> <i32 {1 << 16 | options}, i32 0, i32 0, i32 0, i32 8, i32 0, i32 0, i32 0>, i32 %word, i32 3
      call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %g0, <8 x i32> %g1, <4 x i32> splat (i32 3), <4 x i32> zeroinitializer, i32 0)
      ret void
    }}"""  # noqa: E501
    group0, group1, *outer = (found.value for found in descriptors(compiled(ir, "gfx1250"), "gfx1250"))
    assert group0.sentence.endswith("between an unknown global address and LDS address 0x200.")
    assert group1.sentence == "A 8×64 tile of 2-byte elements from a tensor whose inner sizes are ?×0."
    assert [group.mode for group in outer] == modes and outer[0].words == (3, 3, 3, 3)


def test_a_group_whose_mode_is_unknown_is_not_judged():
    stray = moves(16, 0, 0, 0, 1)
    assert [finding.kind for finding in findings(descriptors(moves(0, 1) + stray + COPY, "gfx1250"))] == ["stray-bits"]
    found = descriptors(stray + COPY, "gfx1250")
    assert not list(findings(found)) and "not known" in found[3].value.sentence


def test_a_tile_is_too_large_only_if_all_its_sizes_are_known():
    known = moves(0, 1, 0, 0, 1 << 31) + moves(4, 2 << 16, None, None, 1024 << 16, 1024) + moves(12, *[0] * 8)
    assert [finding.kind for finding in findings(descriptors(known + COPY, "gfx1250"))] == ["tile-too-large"]
    assert not list(findings(descriptors(known + "s_or_b32 s8, s8, s30\n" + COPY, "gfx1250")))


@pytest.mark.parametrize(
    ("mnemonic", "columns", "kinds"),
    [("tensor_load_to_lds", 16, ["tdm-padding"]), ("tensor_load_to_lds", 64, []), ("tensor_store_from_lds", 16, [])],
)
def test_wide_padding_is_no_fault_between_rows_or_in_a_store(mnemonic, columns, kinds):
    options = 35 << 25 | 4 << 22 | 1 << 20 | 1 << 16  # 36 dwords after every 32, and 2-byte elements
    found = descriptors(f"{moves(4, options, 0, 0, columns << 16)}{mnemonic} s[0:3], s[4:11]", "gfx1250")
    assert [finding.kind for finding in findings(found)] == kinds


def test_a_fault_is_reported_once_and_only_where_it_matters():
    code = moves(4, 0, 0, 64, 0) + LOAD + "s_add_u32 s4, s4, s0\n" + LOAD * 2
    (fault,) = findings(descriptors(code, "gfx942"))
    assert (fault.kind, fault.line) == ("invalid-format", 5)
    assert "s[4:7]" in fault.message and "lines 7 and 8" in fault.message
    (scalar,) = descriptors(moves(4, 0, 0, 64, 0) + "s_buffer_load_dwordx4 s[8:11], s[4:7], 0", "gfx942")
    assert scalar.registers.first == 4 and not list(findings([scalar]))


def test_an_older_descriptor_on_gfx1250_is_reported_without_its_unknown_address():
    (fault,) = findings(descriptors(moves(6, 64, 0x27000) + LOAD, "gfx1250"))
    assert fault.kind == "foreign-descriptor" and "0x27000" in fault.message and "Base" not in fault.message


def test_code_that_cannot_run_or_reads_no_descriptor_has_none():
    code = f"buffer_wbl2\ns_cmp_eq_u32 0, 0\ns_cbranch_scc1 .L\n{LOAD}.L:\ns_endpgm"
    assert descriptors(code, "gfx942") == ()


KINDS = [("buffer_rsrc", arch) for arch in SEVEN[2:]] + [(f"tdm_group{number}", "gfx1250") for number in range(4)]


@pytest.mark.parametrize(("name", "arch"), KINDS)
def test_what_is_said_holds_whatever_the_unknown_bits_are(name, arch):
    rng, layout = random.Random(name + arch), fv.layouts(arch)[name]
    for _ in range(150):
        bits = sum(field.place(rng.choice([0, 0, 1, rng.getrandbits(64)])) for field in layout.fields)
        unknown = sum(field.place(rng.choice([0, 0, 0, 1, field.max])) for field in layout.fields)
        value = read_partly(name, bits, unknown, arch)
        numbers = set(re.findall(r"\b0x\w+|\b\d[\d,]*\d\b", value.sentence))
        for _ in range(4):
            whole = read(name, value.bits | rng.getrandbits(layout.width) & unknown, arch)
            assert {finding.kind for finding in value.findings} <= {finding.kind for finding in whole.findings}
            said = (
                f"{whole.sentence} {whole['num_records']:,} {whole['stride']:,}"
                if "stride" in layout
                else whole.sentence
            )
            assert all(number in said for number in numbers), (value.sentence, whole.sentence)


def test_every_view_shows_unknown_bits_as_unknown():
    (found,) = descriptors("s_and_b32 s5, s1, 0xffff\ns_lshl_b32 s6, s2, 8\n" + moves(7, 0x27000) + LOAD, "gfx942")
    sentence = "A raw buffer of unknown size at an unknown address; always bounds-checked."
    assert found.value.sentence == sentence and "Buffer descriptor in s[4:7]" in card(found)
    assert re.search(r"num_records +95:64 +0x\?{6}00 +unknown", repr(found))
    for view in (card(found), found.value.svg()):
        assert sum(map(len, re.findall(r">(\?+)</text>", view))) == 48 + 24 and "0x??????00" in view
    assert sentence in found._repr_html_() and "0x??????00" in found.value.markdown()
    data = json.loads(json.dumps(as_data(found)))
    assert (data["line"], data["registers"], int(data["known"], 16)) == (4, "s[4:7]", found.known)
    assert data["value"]["fields"]["num_records"] is None and "base_address" not in data["value"]["readings"]
