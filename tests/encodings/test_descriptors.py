import pytest

import flyviz as fv
from flyviz.encodings.lanes import lane_sources


def test_gfx1250_keeps_the_size_across_words():
    assert fv.buffer_descriptor("gfx1250", 0x1000, 4096).words == (0x1000, 0, 32, 0)
    assert fv.buffer_descriptor("gfx942", 0x1000, 4096).words == (0x1000, 0, 4096, 0x27000)


def test_padding_units_agree():
    paddings = [(3, 256, "dwords"), (6, 512, "elements"), (12, 1024, "bytes")]
    assert {fv.tdm_descriptor((64, 512), (4, 512), "f16", padding=each).groups[1].words[0] for each in paddings} == {
        0x05D10000
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"padding": (3, 512, "dwords")}, "2 to 256 dwords"),
        ({"padding": (1, 64, "bytes")}, "whole dwords"),
        ({"padding": (4, 64)}, "unit"),
        ({"tile": (65537, 8)}, "tile_dim1 takes 0 to 65535"),
        ({"strides": (1, 128)}, "innermost"),
        ({"barrier": 4}, "multiple of 8"),
        ({"gather": range(16)}, "eight of 32"),
        ({"arch": "gfx942"}, "only gfx1250"),
    ],
)
def test_tdm_refusals(options, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.tdm_descriptor(**{"shape": (128, 64), "tile": (16, 8), **options})


def test_tdm_reads_back():
    built = fv.tdm_descriptor(
        (64, 96), (10, 32), "bf16", gather=range(5, 15), index_bits=16, barrier=0x808, workgroups=[0, 2, 15]
    )
    again = fv.decode_tdm(*(group.words for group in built.groups))
    assert (again.shape, again.strides, again.gather, again.barrier) == ((64, 96), (96, 1), tuple(range(5, 15)), 0x808)
    assert again.groups[1]["workgroup_mask"] == 0x8005 and "✓15" in again.svg()


@pytest.mark.parametrize(
    ("text", "first_lanes"),
    [
        ("row_shr:1", [None, 0, 1, 2]),
        ("row_shl:14", [14, 15, None, None]),
        ("row_ror:1", [15, 0, 1, 2]),
        ("quad_perm:[1,0,3,2]", [1, 0, 3, 2, 5]),
        ("row_half_mirror", [7, 6, 5, 4, 3, 2, 1, 0, 15]),
        ("swizzle(SWAP,2)", [2, 3, 0, 1, 6]),
        ("swizzle(BROADCAST,4,1)", [1, 1, 1, 1, 5]),
        ("swizzle(ROTATE,0,1)", [1, 2, 3]),
        ("swizzle(FFT,0)", [0, 16, 8, 24]),
    ],
)
def test_which_lane_reads_which(text, first_lanes):
    assert lane_sources(fv.scan(text, "gfx942")[0].value)[: len(first_lanes)] == first_lanes


def test_a_printed_descriptor_names_every_axis_and_reads_back():
    copy = fv.tdm_descriptor((8, 8, 8, 64, 64), (3, 2, 2, 16, 64))
    assert str(copy).startswith("A 3×2×2×16×64 tile")
    printed = [line.split(None, 2)[2] for line in str(copy).split("\n") if line.startswith("  group")]
    assert fv.decode_tdm(*printed).groups == copy.groups
