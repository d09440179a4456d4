"""The four descriptor groups of gfx1250's Tensor Data Mover, which copies tiles between memory and LDS."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flyviz.bits import Field, Value, set_bits
from flyviz.encodings.sources import CDNA5_ISA, HIP_TDM, LLVM24
from flyviz.encodings.table import Encoding, Row, names
from flyviz.findings import Finding, Fix, counted, listed
from flyviz.generations import BEFORE_GFX12, GFX125, RDNA4
from flyviz.targets import Target

_SOURCE = f"{CDNA5_ISA}, section 10.11.4; {HIP_TDM}; {LLVM24}"
_ABSENT = {BEFORE_GFX12 | RDNA4: "only gfx1250 has the TDM, so copy with global or buffer loads"}


class Placement(NamedTuple):
    """Where a tile starts in the whole tensor, and that tensor's shape. Both are outermost first."""

    origin: tuple[int, ...]
    shape: tuple[int, ...]


def _dim(axis: int, bits: str) -> Field:
    meaning = f"what remains of the tensor on axis {axis} (0 is innermost), from the tile's start"
    return Field(f"tensor_dim{axis}", bits, meaning, unit="elements")


def _tile(axis: int, bits: str, more: str = "") -> Field:
    return Field(f"tile_dim{axis}", bits, f"tile size on axis {axis}{more}", unit="elements")


def _stride(axis: int, bits: str) -> Field:
    return Field(f"tensor_dim{axis}_stride", bits, f"distance between steps on axis {axis + 1}", unit="elements")


def _gather(group: int) -> list[Row]:
    rows = []
    for size in (32, 16):
        slots = 128 // size
        fields = [
            Field(f"index{slot + slots * (group - 2)}", f"{size * slot + size - 1}:{size * slot}", "a row to copy")
            for slot in range(slots)
        ]
        notes = ["Group 1's tile_dim1 says how many indices are valid; the others may hold anything."]
        rows.append(Row(GFX125, _SOURCE, *fields, mode=f"gather{size}", notes=notes))
    return rows


def copying(group0: Value, what: str) -> str:
    if group0.knows("count") and not group0["count"]:
        return f"Would copy {what}, but count is 0, which turns it off."
    return f"Copies {what}."


def _group0_sentence(value: Value) -> str:
    what = f"rows by {value.says('gather_index_size')} index" if value["gather_mode"] else "a tile"
    memory, lds = value["global_addr"], value["lds_addr"]
    return copying(value, f"{what} between global address {memory:#x} and LDS address {lds:#x}")


def _check_group0(value: Value, gpu: Target) -> Iterable[Finding]:
    if value["type"] != 2:
        message = f"type is {value['type']}, and a TDM descriptor's must be 2."
        yield Finding("warning", "not-a-tensor", message, fix=Fix(value.bits_with({"type": 2})))
    if value["gather_index_size"] and not value["gather_mode"]:
        yield Finding(
            "warning",
            "gather-bits-swapped",
            "Bit 30 is set without bit 31. MLIR writes that for a 16-bit gather, but by HIP's header it is no "
            "gather at all: 16-bit indices are 0x80000001 in word 0.",
            fix=Fix(value.bits_with({"gather_mode": 1, "gather_index_size": 0})),
        )


def tile_sentence(value: Value, whole_tile: Sequence[int] = (), placement: Placement | None = None) -> str:
    """Of group 1, which holds only the tile's inner three axes."""
    sizes = whole_tile or [size for axis in (2, 1, 0) if (size := value[f"tile_dim{axis}"])]
    tile = "×".join(map(str, sizes)) or "zero-sized"
    tile = f"{tile} (or larger: see groups 2 and 3)" if len(sizes) == 3 and not whole_tile else tile
    tensor = f"from a tensor whose inner sizes are {value['tensor_dim1']}×{value['tensor_dim0']}"
    if placement:
        tensor = f"at ({', '.join(map(str, placement.origin))}) in a tensor of {'×'.join(map(str, placement.shape))}"
    elif len(whole_tile) == 1:
        tensor = f"from a tensor of {counted(value['tensor_dim0'], 'elements')}"
    parts = [f"A {tile} tile of {1 << value['data_size']}-byte elements {tensor}"]
    if value["pad_enable"]:
        parts.append(f"padded in LDS by {value.says('pad_amount')} every {value.says('pad_interval')}")
    if value["workgroup_mask"]:
        parts.append(f"sent to {value.says('workgroup_mask')}")
    return ", ".join(parts) + "."


def _check_group1(value: Value, gpu: Target) -> Iterable[Finding]:
    if not value["pad_enable"] and (value["pad_interval"] or value["pad_amount"]):
        yield Finding("warning", "tdm-padding", "The padding fields are set, but pad_enable is 0: nothing is padded.")
    elif value["pad_enable"] and value["pad_amount"] + 1 > 2 << value["pad_interval"]:
        yield Finding(
            "warning",
            "tdm-padding",
            f"This pads {value.says('pad_amount')} every {value.says('pad_interval')}: more padding than data. "
            "MLIR carries an interval outside 2 to 256 dwords into pad_amount without a word.",
        )
    row_bytes = value["tile_dim0"] << value["data_size"]
    if value["pad_enable"] and row_bytes % 4:
        message = (
            f"A row of the tile has {counted(row_bytes, 'bytes')}, and padding works only on rows of whole dwords."
        )
        yield Finding("warning", "tdm-padded-row", message)


def receivers(mask: int) -> str:
    """Of a multicast in a cluster."""
    if not mask:
        return "this workgroup only"
    noun = "workgroup" if mask.bit_count() == 1 else "workgroups"
    return f"{noun} {listed(set_bits(mask))}"


ENCODINGS = [
    Encoding(
        "tdm_group0",
        "TDM descriptor, group 0: the two addresses",
        128,
        [
            Row(
                GFX125,
                _SOURCE,
                Field("count", "1:0", "1 for a copy; 0 turns it off", default=1),
                Field("is_restore", "2", "for restoring a saved wave; a kernel leaves bits 4:2 at 0"),
                Field("is_store", "3", "the restored copy goes from LDS to memory"),
                Field("nv", "4", "non-volatile data"),
                Field("scope_trait", "6:5", "cache scope"),
                Field("th", "9:7", "temporal hint"),
                Field("user_null", "10", "for restoring a saved wave"),
                Field("gather_index_size", "30", "width of a row index", names("16-bit 32-bit")),
                Field("gather_mode", "31", "groups 2 and 3 hold row indices"),
                Field("lds_addr", "63:32", "byte address of the tile in LDS", reading=hex),
                Field("global_addr", "120:64", "byte address of the tile's first element in memory", reading=hex),
                Field("type", "127:126", "kind of resource; must be 2", {2: "tensor"}, default=2),
                notes=[
                    "Sources disagree: MLIR (LLVM 22 and 24) puts gather_mode at bit 30 and the index size at 31; "
                    "the ISA manual, HIP and FlyDSL, followed here, have them the other way round.",
                ],
            )
        ],
        example={"lds_addr": 0x1200, "global_addr": 0x7F12_3456_7000},
        sentence=_group0_sentence,
        check=_check_group0,
        absent=_ABSENT,
    ),
    Encoding(
        "tdm_group1",
        "TDM descriptor, group 1: shapes, padding, workgroup mask and barrier",
        256,
        [
            Row(
                GFX125,
                _SOURCE,
                Field("workgroup_mask", "15:0", "who in the cluster receives the tile", reading=receivers),
                Field("data_size", "17:16", "log2 of the element's bytes", reading=lambda n: counted(1 << n, "bytes")),
                Field("atomic_barrier_enable", "18", "arrive on an LDS barrier when done"),
                Field("iterate_enable", "19", "repeat the copy, as group 2 says"),
                Field("pad_enable", "20", "leave gaps in LDS"),
                Field("early_timeout", "21", "do not hold a multicast for late workgroups"),
                Field(
                    "pad_interval",
                    "24:22",
                    "data between gaps: log2(dwords) − 1",
                    reading=lambda n: f"{2 << n} dwords",
                ),
                Field("pad_amount", "31:25", "size of a gap: dwords − 1", unit="dwords", bias=1),
                Field("atomic_barrier_address", "47:32", "the barrier's LDS address ÷ 8", reading=lambda n: hex(8 * n)),
                _dim(0, "79:48"),
                _dim(1, "111:80"),
                _tile(0, "127:112"),
                _tile(1, "143:128", "; in a gather, the number of indices"),
                _tile(2, "159:144"),
                _stride(0, "207:160"),
                _stride(1, "255:208"),
                notes=[
                    "Sources disagree on early_timeout: MLIR sets it whenever a mask is given, even when told not "
                    "to; in HIP and FlyDSL it is an independent bit.",
                    "Sources disagree on tensor_dim0_stride: LLVM PR 171103 stored the innermost stride (1); MLIR "
                    "today, Triton and FlyDSL store the next axis's, as shown here.",
                    "MLIR counts padding in dwords and checks no range; FlyDSL and Triton count elements.",
                ],
            )
        ],
        example={
            **{"workgroup_mask": 0x8005, "data_size": 2, "tensor_dim0": 64, "tensor_dim1": 128},
            **{"tile_dim0": 8, "tile_dim1": 16, "tensor_dim0_stride": 64},
        },
        sentence=tile_sentence,
        check=_check_group1,
        absent=_ABSENT,
    ),
    Encoding(
        "tdm_group2",
        "TDM descriptor, group 2: outer axes, iteration or gather indices",
        128,
        [
            Row(
                GFX125,
                _SOURCE,
                *(_dim(2, "31:0"), _dim(3, "63:32"), _stride(2, "111:64"), _tile(3, "127:112")),
                notes=["Sources disagree: MLIR repeats tile_dim2 in tile_dim3; Triton and FlyDSL write axis 3's."],
            ),
            Row(
                GFX125,
                _SOURCE,
                _dim(2, "31:0"),
                Field("lds_addr_increment", "63:32", "step in LDS between copies", unit="elements"),
                Field("global_addr_increment", "111:64", "step in memory between copies", unit="elements"),
                Field("iterate_count", "127:112", "copies to make, minus 1", unit="copies", bias=1),
                mode="iterate",
            ),
            *_gather(2),
        ],
        example=0x0002_0000_0000_2000_0000_0004_0000_0008,
        absent=_ABSENT,
    ),
    Encoding(
        "tdm_group3",
        "TDM descriptor, group 3: the fifth axis, or more gather indices",
        128,
        [Row(GFX125, _SOURCE, _stride(3, "47:0"), _dim(4, "79:48"), _tile(4, "95:80")), *_gather(3)],
        example=0x0001_0000_0002_0000_0000_8000,
        absent=_ABSENT,
    ),
]
