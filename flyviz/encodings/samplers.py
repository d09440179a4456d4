"""The 128-bit sampler descriptor (S#)."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.images import NO_IMAGES, SOURCE, fixed_point
from flyviz.encodings.table import Encoding, Row, names, placer, stray_bits
from flyviz.findings import Finding, listed
from flyviz.generations import CDNA2, GCN5, GFX10, RDNA3, RDNA4
from flyviz.targets import Target

_CLAMPS = names(
    "WRAP MIRROR CLAMP_LAST_TEXEL MIRROR_ONCE_LAST_TEXEL CLAMP_HALF_BORDER MIRROR_ONCE_HALF_BORDER CLAMP_BORDER "
    "MIRROR_ONCE_BORDER"
)
_FILTERS = names("POINT BILINEAR ANISO_POINT ANISO_BILINEAR")
_COMPARISONS = names("NEVER LESS EQUAL LESSEQUAL GREATER NOTEQUAL GREATEREQUAL ALWAYS")
_BORDERS = names("TRANS_BLACK OPAQUE_BLACK OPAQUE_WHITE REGISTER")

_place = placer(
    {
        **{f"clamp_{axis}": Field("", "", f"what happens past the edge in {axis}", _CLAMPS) for axis in "xyz"},
        "max_aniso_ratio": Field("", "", "the most anisotropic filtering", names("1:1 2:1 4:1 8:1 16:1")),
        "depth_compare_func": Field("", "", "the test that a comparing sample makes", _COMPARISONS),
        "force_unnormalized": "coordinates are in texels, and not from 0 to 1",
        "aniso_threshold": "below this, the anisotropy is rounded down",
        "mc_coord_trunc": "keep one bit of the blend fraction, for motion compensation",
        "force_degamma": "read the format as sRGB",
        "skip_degamma": "do not convert sRGB to linear",
        "aniso_bias": Field("", "", "bias of the anisotropy, in 32nds", reading=fixed_point(5)),
        "trunc_coord": "truncate coordinates, and do not round them",
        "disable_cube_wrap": "a cube's faces clamp, and do not join",
        "filter_mode": Field("", "", "how texels are combined", names("BLEND MIN MAX")),
        "compat_mode": "0 keeps the behaviour of older GPUs",
        "min_lod": Field("", "", "the lowest level of detail, in 256ths", reading=fixed_point(8)),
        "max_lod": Field("", "", "the highest level of detail, in 256ths", reading=fixed_point(8)),
        "lod_bias": Field("", "", "added to the level of detail: signed 256ths", reading=fixed_point(8, 14)),
        "lod_bias_sec": Field("", "", "a second bias: signed 16ths", reading=fixed_point(4, 6)),
        "perf_mip": "how readily a blend snaps to the nearest mip level",
        "perf_z": "how readily a blend snaps to the nearest layer",
        "xy_mag_filter": Field("", "", "the filter that magnifies", _FILTERS),
        "xy_min_filter": Field("", "", "the filter that minifies", _FILTERS),
        "z_filter": Field("", "", "the filter between layers; NONE follows x and y", names("NONE POINT LINEAR")),
        "mip_filter": Field("", "", "the filter between mip levels", names("NONE POINT LINEAR POINT_ANISO_ADJ")),
        "mip_point_preclamp": "the point mip filter adds 0.5 before it clamps",
        "aniso_override": "no anisotropic filtering of an image with one mip level",
        "blend_zero_prt": "a texel that is not resident blends as 0",
        "blend_prt": "a texel that is not resident blends as the image's default",
        "filter_prec_fix": "unknown: the source only names it",
        "border_color_ptr": "the entry in the table of border colours",
        "border_color_type": Field("", "", "the border's colour; REGISTER takes it from the table", _BORDERS),
    }
)
_COMMON = (
    "clamp_x=2:0 clamp_y=5:3 clamp_z=8:6 max_aniso_ratio=11:9 depth_compare_func=14:12 force_unnormalized=15 "
    "aniso_threshold=18:16 mc_coord_trunc=19 force_degamma=20 aniso_bias=26:21 trunc_coord=27 disable_cube_wrap=28 "
    "filter_mode=30:29 perf_z=63:60 lod_bias=77:64 lod_bias_sec=83:78 xy_mag_filter=85:84 xy_min_filter=87:86 "
    "z_filter=89:88 mip_filter=91:90 border_color_type=127:126"
)
_BEFORE_GFX12 = f"{_COMMON} min_lod=43:32 max_lod=55:44 perf_mip=59:56"
_GFX9 = (
    f"{_BEFORE_GFX12} compat_mode=31 mip_point_preclamp=92 blend_zero_prt=93 filter_prec_fix=94 aniso_override=95 "
    "border_color_ptr=107:96 skip_degamma=108"
)
_RDNA = "skip_degamma=31 aniso_override=93"
_GFX10 = f"{_BEFORE_GFX12} {_RDNA} mip_point_preclamp=92 blend_zero_prt=94 border_color_ptr=107:96"
_GFX11 = f"{_BEFORE_GFX12} {_RDNA} blend_prt=94 border_color_ptr=125:114"
_GFX12 = f"{_COMMON} {_RDNA} min_lod=44:32 max_lod=57:45 perf_mip=97:94 border_color_ptr=125:114"


def _filtering(value: Value) -> str:
    magnify, minify = value.says("xy_mag_filter"), value.says("xy_min_filter")
    if magnify == minify:
        return f"{magnify} filtering"
    return f"{magnify} filtering to magnify and {minify} to minify"


def _edges(value: Value) -> str:
    clamps = {axis: value.says(f"clamp_{axis}") for axis in "xyz"}
    words = listed(f"{clamp} in {axis}" for axis, clamp in clamps.items())
    if len(set(clamps.values())) == 1:
        words = clamps["x"]
    if any("BORDER" in clamp for clamp in clamps.values()):
        return f"{words}, with border {value.says('border_color_type')}"
    return words


def _sentence(value: Value) -> str:
    coordinates = "in texels" if value["force_unnormalized"] else "from 0 to 1"
    mips = f"{value.says('mip_filter')} between mip levels" if value["mip_filter"] else "no mipmapping"
    return f"Samples at coordinates {coordinates}, with {_filtering(value)}, and {mips}. Past an edge: {_edges(value)}."


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    for field in value.layout.fields:
        if field.names and value[field.name] not in field.names:
            yield Finding("warning", "reserved-value", f"No source gives {field.name} {value[field.name]} a meaning.")
    yield from stray_bits(value, gpu)


ENCODINGS = [
    Encoding(
        "sampler",
        "Sampler descriptor (S#): how a texture is filtered and wrapped",
        128,
        [
            Row(GCN5 | CDNA2, SOURCE, *_place(_GFX9)),
            Row(GFX10, SOURCE, *_place(_GFX10)),
            Row(
                RDNA3,
                SOURCE,
                *_place(_GFX11),
                notes=["Sources disagree: the RDNA3 manual has border_color_ptr at 107:96. This follows Mesa."],
            ),
            Row(RDNA4, SOURCE, *_place(_GFX12)),
        ],
        example={"clamp_x": 2, "clamp_y": 2, "clamp_z": 2, "max_lod": 0xFFF, "xy_mag_filter": 1, "xy_min_filter": 1},
        sentence=_sentence,
        check=_check,
        absent=NO_IMAGES,
    )
]
