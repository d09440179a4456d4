"""The buffer format enums, as descriptors and typed buffer instructions use them."""

from flyviz.bits import Field
from flyviz.encodings.sources import LLVM, MESA
from flyviz.encodings.table import Encoding, Row, names
from flyviz.generations import GFX9, GFX10, GFX125, RDNA3, RDNA4

DATA_FORMATS = names(
    "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16 32_32_32 32_32_32_32"
)
NUM_FORMATS = names("UNORM SNORM USCALED SSCALED UINT SINT - FLOAT")

_FIXED = "UNORM SNORM USCALED SSCALED UINT SINT"
_ANY, _WIDE = f"{_FIXED} FLOAT", "UINT SINT FLOAT"


def _unified(*number_formats: str) -> dict[int, str]:
    """From gfx10 one number counts through the number formats that each data format allows."""
    pairs = zip(list(DATA_FORMATS.values())[1:], number_formats, strict=True)
    return dict(enumerate(["INVALID", *(f"{data}_{num}" for data, allowed in pairs for num in allowed.split())]))


_PLAIN, _LARGE = (_FIXED, _ANY, _FIXED, _WIDE, _ANY), (_FIXED, _FIXED, _WIDE, _ANY, _WIDE, _WIDE)
GFX10_FORMATS = _unified(*_PLAIN, _ANY, _ANY, _FIXED, *_LARGE)
GFX11_FORMATS = _unified(*_PLAIN, "FLOAT", "FLOAT", "UNORM SNORM UINT SINT", *_LARGE)

ENCODINGS = [
    Encoding(
        "buffer_format",
        "Element format of a typed (tbuffer) access",
        7,
        [
            Row(
                GFX9,
                f"{LLVM}; {MESA}",
                Field("data_format", "3:0", "bits in each component", DATA_FORMATS),
                Field("num_format", "6:4", "how a component converts to a register value", NUM_FORMATS),
            ),
            Row(GFX10, f"{LLVM}; {MESA}", Field("format", "6:0", "component sizes and conversion", GFX10_FORMATS)),
            Row(
                RDNA3 | RDNA4,
                f"{LLVM}; {MESA}",
                Field("format", "6:0", "component sizes and conversion", GFX11_FORMATS),
            ),
        ],
        example=22,
        sentence=lambda value: f"Elements are {'_'.join(value.says(name) for name in value.fields)}.",
        absent={GFX125: "it has no typed buffer instructions, so load plainly and convert"},
    )
]
