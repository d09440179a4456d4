"""Words that LLVM's disassembler rejects, and `.long` words in a text."""

import pytest
from machine_words import every_instruction, words_of
from oracles import SEVEN, build_object, kinds, run

import flyviz as fv
from flyviz.isa.readers.source import read_listing


def longs(words):
    return f".long {', '.join(map(hex, words))}"


def mnemonics(source, arch):
    return [instruction.mnemonic for instruction in read_listing(source, arch).instructions]


def disassembly(path):
    return run("llvm-objdump-22", "--disassemble", path).stdout


@pytest.mark.parametrize("arch", SEVEN)
def test_a_run_of_words_is_cut_into_the_instructions_that_it_was_made_of(arch):
    encoded = [item for item in every_instruction(arch)[::7] if "_ld_scale" not in item.text]
    listing = read_listing(longs(word for item in encoded for word in item.words), arch)
    again = words_of(arch, [instruction.text for instruction in listing.instructions])
    assert again == [item.words for item in encoded]


SUB = 0x0800_0501  # v_sub_f32 v0, v1, v2 from gfx10 on, and v_mul_legacy_f32 or v_fmac_f64 before


@pytest.mark.parametrize(
    ("arch", "words"),
    [
        ("gfx90a", (0xD3FF_0000, SUB - 1)),  # VOP3P, with an opcode that there is not
        ("gfx942", (0xDDFC_8000, SUB - 1)),  # global memory
        ("gfx1030", (0xBE80_FEFF, SUB)),  # SOP1 and its literal
        ("gfx1100", (0xD7FF_0000, 0x0000_00FF, SUB)),  # VOP3 and its literal
        ("gfx1201", (0xEE3F_C07C, SUB, SUB)),  # global memory
        ("gfx1250", (0xCC35_0000, 0x0002_0100, 0xCCFF_0000, SUB)),  # a scale for an unknown matrix instruction
    ],
)
def test_the_tail_of_a_rejected_instruction_is_not_taken_for_another(arch, words, tmp_path):
    text = f"s_nop 1\n{longs(words)}\nv_not_b32_e32 v0, v1\ns_endpgm\n"
    path = build_object(arch, text, tmp_path / "kernel.o")
    listed = disassembly(path)
    assert ".long" in listed and listed.count("\tv_") > 1, "LLVM itself invents an instruction here"
    for source in (text, path, listed):
        assert mnemonics(source, arch) == ["s_nop", "v_not_b32_e32", "s_endpgm"]
        report = fv.explain(source, arch)
        assert not report.complete and kinds(report, "warning", "error") == ["incomplete"]


def test_an_instruction_that_is_cut_short_is_not_decoded():
    (words,) = words_of("gfx942", ["global_load_dword v1, v[2:3], off"])
    text = f"{longs(words[:1])}\ns_endpgm"
    assert mnemonics(text, "gfx942") == ["s_endpgm"] and not fv.explain(text, "gfx942").complete


SCALED = "v[0:7], v[8:23], v[24:39], v[0:7]"
UNUSED_SOURCE, UNUSED_ADDRESS, OP_SEL_HI, DMASK_AND_DIM = 0x07FC_0000, 0xFF00_0000, 0x4000, 0x0040_0001


@pytest.mark.parametrize(
    ("text", "cleared"),
    [
        (f"v_wmma_scale_f32_16x16x128_f8f6f4 {SCALED}, v40, v41", (0, UNUSED_SOURCE, 0, 0)),
        (f"v_wmma_scale16_f32_16x16x128_f8f6f4 {SCALED}, v[40:41], v[42:43]", (0, UNUSED_SOURCE, 0, 0)),
        ("v_wmma_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15]", (OP_SEL_HI, 0)),
        (
            "v_wmma_scale_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15], v40, v41",
            (0, UNUSED_SOURCE, OP_SEL_HI, 0),
        ),
        ("tensor_load_to_lds s[4:7], s[8:15]", (DMASK_AND_DIM, UNUSED_ADDRESS, 0)),
        ("tensor_load_to_lds s[4:7], s[8:15], s[16:19], s[20:23]", (DMASK_AND_DIM, UNUSED_ADDRESS, 0)),
        ("tensor_store_from_lds s[4:7], s[8:15]", (DMASK_AND_DIM, UNUSED_ADDRESS, 0)),
    ],
)
def test_gfx1250_forms_whose_unused_fields_are_0_as_amds_assembler_leaves_them(text, cleared, tmp_path):
    (words,) = words_of("gfx1250", [text])
    written = longs(word & ~mask for word, mask in zip(words, cleared, strict=True))
    path = build_object("gfx1250", f"{written}\ns_endpgm", tmp_path / "kernel.o")
    assert ".long" in disassembly(path)
    for source in (written + "\ns_endpgm", path):
        report = fv.explain(source, "gfx1250")
        assert report.complete
        assert [instruction.text for instruction in report.listing.instructions] == [text, "s_endpgm"]
