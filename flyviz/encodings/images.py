"""The 256-bit image descriptor (T#)."""

from collections.abc import Callable, Iterable

from flyviz.bits import Field, Layout, Value
from flyviz.encodings import image_formats
from flyviz.encodings.sources import MESA
from flyviz.encodings.table import Encoding, Row, names, placer, stray_bits
from flyviz.findings import Finding, Fix, counted
from flyviz.generations import CDNA2, GCN5, GFX94, GFX125, RDNA1, RDNA2, RDNA3, RDNA4
from flyviz.targets import Target

NO_IMAGES = {GFX94 | GFX125: "there are no image instructions on these chips, so use buffer or global loads"}
SOURCE = f"{MESA}; the ISA manuals; the ROCm runtime's image headers"
_TYPES = names("1D 2D 3D CUBE 1D_ARRAY 2D_ARRAY 2D_MSAA 2D_MSAA_ARRAY", first=8)
_ADDRESS_UNIT = 256


def fixed_point(fraction_bits: int, signed_width: int = 0) -> Callable[[int], str]:
    def reading(raw: int) -> str:
        if signed_width and raw >> signed_width - 1:
            raw -= 1 << signed_width
        return f"{raw / (1 << fraction_bits):g}"

    return reading


def _address(meaning: str) -> Field:
    return Field("", "", f"{meaning} ÷ 256", reading=lambda raw: hex(raw * _ADDRESS_UNIT))


def _size(meaning: str) -> Field:
    return Field("", "", f"{meaning} of mip level 0, minus 1", unit="texels", bias=1)


_NAMED_ONLY = (
    "meta_direct meta_linear meta_rb_aligned lost_alpha_bits lost_color_bits no_edge_clamp sample_pattern_offset"
)
_place = placer(
    {
        **dict.fromkeys(_NAMED_ONLY.split(), "unknown: the source only names it"),
        "base_address": _address("the image's byte address"),
        "meta_data_address": _address("the compression data's byte address"),
        "data_format": Field("", "", "the components and their sizes", image_formats.DATA_FORMATS),
        "num_format": Field("", "", "how a component converts to a register value", image_formats.NUM_FORMATS),
        "width": _size("width"),
        "height": _size("height"),
        "pitch": _size("row pitch"),
        "depth": "3D: depth − 1. Arrays and cubes: the last slice. Otherwise, from gfx10.3, a wider pitch − 1",
        "pitch_msb": "the high bits of pitch − 1, where depth holds the low ones",
        **{
            f"dst_sel_{component}": Field("", "", f"what a load puts in {component}", names("0 1 - - X Y Z W"))
            for component in "xyzw"
        },
        "type": Field("", "", "the image's dimensions", _TYPES),
        "base_level": "the first mip level of this view",
        "last_level": "the last mip level of this view; with MSAA, log2 of the samples",
        "max_mip": "the last mip level of the whole image; with MSAA, log2 of the samples",
        "min_lod": Field("", "", "the lowest level of detail, in 256ths", reading=fixed_point(8)),
        "min_lod_warn": Field("", "", "a lower level of detail is reported, in 256ths", reading=fixed_point(8)),
        "sw_mode": "how texels are tiled in memory; 0 is linear",
        "bc_swizzle": Field("", "", "the border colour's channel order", names("XYZW XWYZ WZYX WXYZ ZYXW YXWZ")),
        "base_array": "the first slice of this view",
        "array_pitch": "arrays: the pitch of a quilt. 3D: bit 0 makes base_array and depth a range of slices",
        "uav3d": "3D: base_array and depth are a range of slices",
        "perf_mod": "scales the sampler's shortcuts and biases",
        "nv": "non-volatile: the data does not change during the kernel",
        "resource_level": Field("", "", "must be 1 on gfx10", default=1),
        "corner_samples": "texels lie at corners, not centres",
        "lod_hdw_cnt_en": "count the levels used of a partly resident image",
        "counter_bank_id": "which counter has the levels used of a partly resident image",
        "prt_default": "what a missing page of a partly resident image gives",
        "big_page": "all of the image is in pages of at least 64 KiB",
        "llc_noalloc": "keep out of the last-level cache",
        "iterate_256": "compressed MSAA depth tiles are flushed every 256 bytes",
        "compression_en": "the image may be compressed",
        "write_compress_enable": "compress what is written",
        "compression_access_mode": "how compressed data is accessed",
        "max_uncompressed_block_size": "the largest block of a compressed write, before compression",
        "max_compressed_block_size": "the largest block of a compressed write, after compression",
        "meta_pipe_aligned": "the compression data is aligned to pipes",
        "alpha_is_on_msb": "for compression: the components are not reversed",
        "color_transform": "for compression: 0 is automatic, and 1 none",
    }
)
_COMMON = (
    "base_address=39:0 dst_sel_x=98:96 dst_sel_y=101:99 dst_sel_z=104:102 dst_sel_w=107:105 sw_mode=120:116 "
    "type=127:124 compression_en=213"
)
_BEFORE_GFX12 = f"{_COMMON} base_level=111:108 last_level=115:112 alpha_is_on_msb=214 color_transform=215"
_GFX9 = (
    f"{_BEFORE_GFX12} min_lod=51:40 data_format=57:52 num_format=61:58 nv=62 meta_direct=63 width=77:64 height=91:78 "
    "perf_mod=94:92 depth=140:128 pitch=156:141 bc_swizzle=159:157 base_array=172:160 array_pitch=176:173 "
    "meta_linear=185 meta_pipe_aligned=186 meta_rb_aligned=187 max_mip=191:188 min_lod_warn=203:192 "
    "counter_bank_id=211:204 lod_hdw_cnt_en=212 lost_alpha_bits=219:216 lost_color_bits=223:220 "
    "meta_data_address=255:224+184:177"
)
_RDNA = (
    "bc_swizzle=123:121 perf_mod=182:180 corner_samples=183 max_compressed_block_size=210:209 write_compress_enable=212"
)
_GFX10_AND_11 = (
    f"{_BEFORE_GFX12} {_RDNA} width=75:62 height=91:78 depth=140:128 base_array=156:144 array_pitch=163:160 "
    "min_lod_warn=179:168 prt_default=186 iterate_256=202 max_uncompressed_block_size=208:207 meta_pipe_aligned=211 "
    "meta_data_address=255:216"
)
_GFX10 = f"{_GFX10_AND_11} min_lod=51:40 resource_level=95 max_mip=167:164 lod_hdw_cnt_en=185 counter_bank_id=199:192"
_GFX11 = (
    f"{_GFX10_AND_11} llc_noalloc=46:45 big_page=47 max_mip=51:48 pitch_msb=141 min_lod=198:187 "
    "sample_pattern_offset=206:203"
)
_GFX12 = (
    f"{_COMMON} {_RDNA} max_mip=48:44 base_level=61:57 width=77:62 height=93:78 no_edge_clamp=108 last_level=115:111 "
    "depth=141:128 pitch_msb=143:142 base_array=157:144 uav3d=164 min_lod_warn=177:165 min_lod=198:186 "
    "sample_pattern_offset=206:203 max_uncompressed_block_size=207 compression_access_mode=215:214"
)


def _format(bits: str, formats: dict[int, str]) -> Field:
    return Field("format", bits, "the components, their sizes and their conversion", formats)


def _format_name(value: Value) -> str:
    return "_".join(value.says(name) for name in ("data_format", "num_format", "format") if name in value.layout)


def _sentence(value: Value) -> str:
    if value["type"] not in _TYPES:
        return f"Not an image: its type is {value['type']}."
    kind = value.says("type")
    sizes = [value["width"] + 1]
    if not kind.startswith("1D"):
        sizes.append(value["height"] + 1)
    if kind == "3D":
        sizes.append(value["depth"] + 1)
    shape = counted(sizes[0], "texels") if len(sizes) == 1 else f"{'×'.join(map(str, sizes))} texels"
    parts = [f"A {kind} image of {shape} at {value.says('base_address')}", f"in format {_format_name(value)}"]
    if kind.endswith(("ARRAY", "CUBE")):
        parts.append(f"slices {value['base_array']} to {value['depth']}")
    if "MSAA" in kind:
        parts.append(f"with {counted(1 << value['last_level'], 'samples')}")
    elif value["last_level"]:
        parts.append(f"mip levels {value['base_level']} to {value['last_level']}")
    parts.append("tiled" if value["sw_mode"] else "stored row by row")
    return f"{', '.join(parts)}."


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    fields = value.fields
    if fields["type"] not in _TYPES:
        yield Finding("warning", "not-an-image", f"type is {fields['type']}, and an image's is 8 to 15.")
        return
    if fields.get("format", fields.get("data_format")) == 0:
        yield Finding(
            "warning", "invalid-format", f"The format is 0 (INVALID) on {gpu}, which leaves the image unbound."
        )
    if fields.get("resource_level") == 0:
        fix = Fix(value.bits_with({"resource_level": 1}))
        yield Finding("warning", "resource-level", f"resource_level (bit 31 of word 2) must be 1 on {gpu}.", fix=fix)
    yield from stray_bits(value, gpu)


def _example(layout: Layout) -> int:
    fields: dict[str, int | str] = {"base_address": 0x7F12_3456_70, "type": "2D", "width": 1919, "height": 1079}
    fields |= {"pitch": 1919, "data_format": "8_8_8_8", "format": "8_8_8_8_UNORM"}
    fields |= {f"dst_sel_{component}": component for component in "xyzw"}
    return layout.pack({name: given for name, given in fields.items() if name in layout})


ENCODINGS = [
    Encoding(
        "image_rsrc",
        "Image descriptor (T#): a texture's address, size, format and mip levels",
        256,
        [
            Row(GCN5 | CDNA2, SOURCE, *_place(_GFX9)),
            Row(
                RDNA1,
                SOURCE,
                *_place(_GFX10),
                _format("60:52", image_formats.GFX10_FORMATS),
                notes=[
                    "Sources disagree: the RDNA1 manual gives the sizes and slices 16 bits each. This follows Mesa."
                ],
            ),
            Row(
                RDNA2,
                SOURCE,
                *_place(f"{_GFX10} pitch_msb=141 big_page=191 llc_noalloc=201:200"),
                _format("60:52", image_formats.GFX10_FORMATS),
            ),
            Row(RDNA3, SOURCE, *_place(_GFX11), _format("59:52", image_formats.GFX11_FORMATS)),
            Row(RDNA4, SOURCE, *_place(_GFX12), _format("56:49", image_formats.GFX11_FORMATS)),
        ],
        example=_example,
        sentence=_sentence,
        check=_check,
        absent=NO_IMAGES,
    )
]
