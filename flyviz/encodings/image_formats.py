"""The formats that images have beyond those of buffers. From Mesa's register tables; video formats are left out."""

from flyviz.encodings import formats
from flyviz.encodings.table import names

DATA_FORMATS = {
    **formats.DATA_FORMATS,
    **names("5_6_5 1_5_5_5 5_5_5_1 4_4_4_4 8_24 24_8 X24_8_32 8_AS_8_8_8_8", first=16),
    **names("ETC2_RGB ETC2_RGBA ETC2_R ETC2_RG ETC2_RGBA1 - - 6E4 GB_GR BG_RG 5_9_9_9", first=24),
    **names("BC1 BC2 BC3 BC4 BC5 BC6 BC7 16_AS_32_32 16_AS_16_16_16_16 16_AS_32_32_32_32", first=35),
    **names("4_4 6_5_5 S8_16 S8_32 8_AS_32 8_AS_32_32 32_AS_32_32_32_32", first=57),
}
NUM_FORMATS = {**formats.NUM_FORMATS, 6: "UNORM_UINT", 9: "SRGB"}

_SRGB = "8_SRGB 8_8_SRGB 8_8_8_8_SRGB"
_PACKED = (
    "5_9_9_9_FLOAT 5_6_5_UNORM 1_5_5_5_UNORM 5_5_5_1_UNORM 4_4_4_4_UNORM 4_4_UNORM 1_UNORM 1_REVERSED_UNORM "
    "32_FLOAT_CLAMP 8_24_UNORM 8_24_UINT 24_8_UNORM 24_8_UINT X24_8_32_UINT X24_8_32_FLOAT "
    "GB_GR_UNORM GB_GR_SNORM GB_GR_UINT GB_GR_SRGB BG_RG_UNORM BG_RG_SNORM BG_RG_UINT BG_RG_SRGB"
)
_BLOCKS = (
    "BC1_UNORM BC1_SRGB BC2_UNORM BC2_SRGB BC3_UNORM BC3_SRGB BC4_UNORM BC4_SNORM BC5_UNORM BC5_SNORM "
    "BC6_UFLOAT BC6_SFLOAT BC7_UNORM BC7_SRGB"
)
GFX10_FORMATS = {
    **formats.GFX10_FORMATS,
    **names(f"{_SRGB} 6E4_FLOAT {_PACKED}", first=128),
    **names(_BLOCKS, first=169),
}
GFX11_FORMATS = {**formats.GFX11_FORMATS, **names(f"{_SRGB} {_PACKED}", first=64), **names(_BLOCKS, first=109)}
