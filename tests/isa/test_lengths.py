"""The length of an instruction from its first words, against llvm-mc's encodings."""

import re

import pytest
from machine_words import every_instruction, words_of
from oracles import NINE

import flyviz as fv
from flyviz.isa.lengths import length_in_words

SCALE_PREFIX = re.compile(r"v_\w+_ld_scale")  # llvm-mc also takes it alone, without the matrix instruction it leads


@pytest.mark.parametrize("arch", NINE)
def test_every_opcode_has_the_length_that_llvm_mc_gives_it(arch):
    generation = fv.target(arch).generation
    encoded = [item for item in every_instruction(arch) if not SCALE_PREFIX.match(item.text)]
    assert [text for text, words in encoded if length_in_words(words[:2], generation) != len(words)] == []
    assert len(encoded) > 3000 and {len(words) for _, words in encoded} >= {1, 2}


IMAGE = "image_sample_d v[0:3], [{}], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_{}"
SCATTERED = ("v4, v6, v8", "1D"), ("v4, v6, v8, v10, v12, v14", "2D"), ("v4, v6, v8, v10, v12, v14, v1, v3, v5", "3D")
LONG_ONES = [
    *(("gfx1030", IMAGE.format(*addresses)) for addresses in SCATTERED),
    ("gfx1030", "image_bvh_intersect_ray v[0:3], [v4, v6, v8, v10, v12, v14, v1, v3, v5, v7, v9], s[0:3]"),
    ("gfx1100", IMAGE.format(*SCATTERED[0])),
    ("gfx1100", "v_dual_mov_b32 v0, v2 :: v_dual_fmaak_f32 v1, v3, v5, 0x1234"),
    ("gfx1100", "v_dual_fmamk_f32 v0, v2, 0x1234, v4 :: v_dual_mov_b32 v1, v3"),
    ("gfx1201", "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, 0x1234"),
    ("gfx1201", "v_fma_f32_e64_dpp v0, v1, v2, v3 dpp8:[0,1,2,3,4,5,6,7] fi:1"),
    ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[0:3], v20, v21 op_sel_hi:[0,0,0]"),
    ("gfx1250", "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v40, v41"),
    ("gfx1250", "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v[40:41], v[42:43]"),
    ("gfx1250", "v_dual_fma_f32 v0, v1, v2, v3 :: v_dual_fma_f32 v5, v6, v7, v8"),
    ("gfx1250", "s_mov_b64 s[0:1], 0x123456789"),
    ("gfx1250", "v_mov_b64 v[0:1], 0x123456789"),
    ("gfx1250", "v_fmaak_f64 v[0:1], v[2:3], v[4:5], 0x123456789"),
    ("gfx1250", "tensor_load_to_lds s[0:3], s[4:11]"),
]


@pytest.mark.parametrize(("arch", "text"), LONG_ONES)
def test_the_longest_forms(arch, text):
    (words,) = words_of(arch, [text])
    assert length_in_words(words[:2], fv.target(arch).generation) == len(words) > 2
