"""Image and sampler descriptors, against words that were packed by the ROCm runtime's own structs (resource_*.h)."""

import pytest
from oracles import NINE, assemble, kinds

import flyviz as fv

IMAGE = {
    **{"base_address": 0x7F12345670, "width": 1918, "height": 1078, "depth": 9, "base_array": 2, "type": 13},
    **{"base_level": 1, "last_level": 5, "max_mip": 7, "sw_mode": 27, "min_lod": 384, "bc_swizzle": 4},
    **{"dst_sel_x": 6, "dst_sel_y": 5, "dst_sel_z": 4, "dst_sel_w": 1},
}
SAMPLER = {
    **{"clamp_x": 1, "clamp_y": 2, "clamp_z": 6, "max_aniso_ratio": 3, "depth_compare_func": 5, "filter_mode": 2},
    **{"force_unnormalized": 1, "min_lod": 384, "max_lod": 3840, "perf_mip": 9, "aniso_override": 1},
    **{"xy_mag_filter": 1, "xy_min_filter": 3, "mip_filter": 2, "border_color_type": 2, "skip_degamma": 1},
}
WORDS = {
    "gfx90a": (
        "12345670 24a1807f 010d877e d1b5132e 80000009 70000002 00000000 00000000",
        "4000d791 09f00180 88d00000 80001000",
    ),
    "gfx1010": (
        "12345670 8821807f 810d81df d9b5132e 00020009 00000070 00000000 00000000",
        "c000d791 09f00180 28d00000 80000000",
    ),
    "gfx1030": (
        "12345670 8821807f 810d81df d9b5132e 00020009 00000070 00000000 00000000",
        "c000d791 09f00180 28d00000 80000000",
    ),
    "gfx1100": (
        "12345670 8427007f 010d81df d9b5132e 00020009 00000000 0000000c 00000000",
        "c000d791 09f00180 28d00000 80000000",
    ),
    "gfx1201": (
        "12345670 8284707f 010d81df d9b2832e 00020009 00000000 00000006 00000000",
        "c000d791 01e00180 68d00000 80000002",
    ),
}


def decoded(name, arch):
    text = WORDS[arch][name == "sampler"]
    return fv.decode(name, [int(word, 16) for word in text.split()], arch)


@pytest.mark.parametrize("arch", WORDS)
def test_an_image(arch):
    formats = {"data_format": "8_8_8_8", "num_format": "SRGB"} if arch == "gfx90a" else {"format": "8_8_8_8_SRGB"}
    image = decoded("image_rsrc", arch)
    assert fv.encode("T#", arch, **IMAGE, **formats) == image and not image.findings
    assert image.sentence == (
        "A 2D_ARRAY image of 1919×1079 texels at 0x7f1234567000, in format 8_8_8_8_SRGB, slices 2 to 9, "
        "mip levels 1 to 5, tiled."
    )


@pytest.mark.parametrize("arch", WORDS)
def test_a_sampler(arch):
    sampler = decoded("sampler", arch)
    assert fv.encode("S#", arch, **SAMPLER) == sampler and not sampler.findings
    assert (sampler.says("min_lod"), sampler.says("max_lod")) == ("1.5", "15")
    assert "in texels, with BILINEAR filtering to magnify and ANISO_BILINEAR to minify" in sampler.sentence
    assert fv.encode("sampler", arch, lod_bias=0x3E80).says("lod_bias") == "-1.5"


@pytest.mark.parametrize("arch", NINE)
def test_a_gpu_has_the_descriptors_if_it_has_the_instructions(arch):
    sample = "image_sample v[0:3], v[0:1], s[0:7], s[8:11] dmask:0xf"
    has_images = any(
        assemble(
            arch, [sample, f"{sample} dim:SQ_RSRC_IMG_2D", sample.replace("v[0:1]", "[v0, v1]") + " dim:SQ_RSRC_IMG_2D"]
        )
    )
    assert ("image_rsrc" in fv.layouts(arch), "sampler" in fv.layouts(arch)) == (has_images, has_images)
    if not has_images:
        with pytest.raises(fv.FlyvizError, match="no image instructions"):
            fv.decode("sampler", 0, arch)


def test_faults_of_an_image():
    assert kinds(fv.decode("image_rsrc", fv.buffer_descriptor("gfx1100", 0, 64).bits, "gfx1100")) == ["not-an-image"]
    assert kinds(fv.encode("image_rsrc", "gfx1030", type="2D", resource_level=0)) == [
        "invalid-format",
        "resource-level",
    ]


def test_a_sampler_is_ported_within_rdna():
    assert fv.port(decoded("sampler", "gfx1030"), "gfx1201").values[0] == decoded("sampler", "gfx1201")


@pytest.mark.parametrize(
    ("value", "there", "words"),
    [
        (decoded("image_rsrc", "gfx1030"), "gfx1100", "tiling"),
        (decoded("image_rsrc", "gfx1030"), "gfx942", "no image instructions"),
        (decoded("sampler", "gfx90a"), "gfx1030", "compat_mode"),
        (fv.encode("sampler", "gfx1201", max_lod=0x1000), "gfx1100", "max_lod"),
        (fv.encode("sampler", "gfx1030", blend_zero_prt=1), "gfx1100", "blend_zero_prt"),
    ],
)
def test_what_cannot_be_ported_is_refused(value, there, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.port(value, there)
