"""A whole TDM descriptor in a kernel author's terms: shapes outermost first, and padding with its unit."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from flyviz.bits import Value, fully_known, set_bits, whole
from flyviz.encodings.catalogue import build, encode, from_words, read
from flyviz.encodings.tdm import Placement
from flyviz.encodings.tdm_shapes import moved_to, shape_fields, steps_past_edge
from flyviz.findings import Finding, FlyvizError, unknown_name
from flyviz.shown import Shown, as_svg
from flyviz.targets import Target

_LDS_BYTES = 320 << 10
_ELEMENT_TYPES = {1: "i8 u8 f8 fp8 bf8", 2: "i16 u16 f16 bf16", 4: "i32 u32 f32", 8: "i64 u64 f64"}
_ELEMENT_BYTES = {name: size for size, names in _ELEMENT_TYPES.items() for name in (*names.split(), size)}


class Padding(NamedTuple):
    """A gap of `amount` after `every` of data in LDS. MLIR counts dwords, and FlyDSL elements."""

    amount: int
    every: int
    unit: Literal["bytes", "dwords", "elements"]


class Iteration(NamedTuple):
    copies: int
    global_step: int
    lds_step: int


@dataclass(frozen=True, repr=False)
class TdmDescriptor(Shown):
    """Groups 0 to 3. The properties read them back in the builder's terms."""

    groups: tuple[Value, ...]
    placement: Placement | None = field(default=None, compare=False)  # the bits do not hold it

    @cached_property
    def _fields(self) -> Mapping[str, int]:
        return {name: raw for group in self.groups for name, raw in group.fields.items()}

    def _axes(self, name: str, count: int) -> tuple[int, ...]:
        return tuple(self._fields.get(name.format(axis), 0) for axis in reversed(range(count)))

    @property
    def _rank(self) -> int:
        return 1 + max((axis for axis in range(5) if self._fields.get(f"tile_dim{axis}")), default=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """What remains of the tensor from the tile's first element."""
        return self._axes("tensor_dim{}", self._rank)

    @property
    def tile(self) -> tuple[int, ...]:
        return self._axes("tile_dim{}", self._rank)

    @property
    def strides(self) -> tuple[int, ...]:
        return (*self._axes("tensor_dim{}_stride", self._rank - 1), 1)

    @property
    def element_bytes(self) -> int:
        return 1 << self._fields["data_size"]

    @property
    def padding(self) -> Padding | None:
        f = self._fields
        return Padding(f["pad_amount"] + 1, 2 << f["pad_interval"], "dwords") if f["pad_enable"] else None

    @property
    def workgroups(self) -> tuple[int, ...]:
        return tuple(set_bits(self._fields["workgroup_mask"]))

    @property
    def barrier(self) -> int | None:
        return 8 * self._fields["atomic_barrier_address"] if self._fields["atomic_barrier_enable"] else None

    @property
    def iterate(self) -> Iteration | None:
        f = self._fields
        if "iterate_count" not in f:
            return None
        return Iteration(f["iterate_count"] + 1, f["global_addr_increment"], f["lds_addr_increment"])

    @property
    def gather(self) -> tuple[int, ...] | None:
        indices = tuple(raw for name, raw in self._fields.items() if name.startswith("index"))
        return indices[: self._fields["tile_dim1"]] if self._fields.get("gather_mode") else None

    @property
    def inside(self) -> tuple[int, ...]:
        """How much of the tile lies in the tensor, on each axis. A load fills the rest with zeros."""
        sizes = tuple(map(min, self.tile, self.shape))
        if self.gather is None or len(sizes) != 2:
            return sizes
        return sum(row < self.shape[0] for row in self.gather), sizes[1]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return *(finding for group in self.groups for finding in group.findings), *_faults_of_whole(self)

    def svg(self) -> str:
        return as_svg(self)


def _faults_of_whole(copy: TdmDescriptor) -> Iterator[Finding]:
    if (size := math.prod(copy.tile) * copy.element_bytes) > _LDS_BYTES:
        yield Finding("warning", "tile-too-large", f"The tile takes {size:,} bytes, and LDS holds {_LDS_BYTES:,}.")
    rows = copy.gather or ()
    if rows and max(rows) >= copy.shape[0] and list(rows) != sorted(rows):  # the ISA manual, section 10.11.3.2
        message = f"Row {max(rows):,} is outside the tensor, and a gather checks bounds only if its rows are sorted."
        yield Finding("warning", "tdm-unsorted-gather", message)
    last_step = (copy.iterate.copies - 1) * copy.iterate.global_step if copy.iterate else 0
    if steps_past_edge(last_step, copy.shape, copy.strides, copy.tile):
        yield Finding(
            "warning",
            "tdm-iterates-past-edge",
            "The last copy reaches past the tensor's edge. AMD's emulator checks each copy's bounds, but such copies "
            "have been seen to read out of bounds (ROCm/rocm-libraries 10935). Make only the copies that fit.",
        )


def _numbers(name: str, given: Any) -> tuple[int, ...]:
    if not isinstance(given, Iterable):
        raise FlyvizError(f"{name} must be a list of whole numbers, not {given!r:.60}.")
    return tuple(whole(name, number) for number in given)


def _group_bits(number: int, group: Any) -> int:
    fully_known(group, "decode_tdm")
    if isinstance(group, str):
        if not re.fullmatch(r"(?:\s*[0-9a-f]{8}\b)+\s*", group, re.I):
            raise FlyvizError(f"As text, group {number} is words of eight hex digits, lowest first; not {group!r:.60}.")
        group = [int(word, 16) for word in group.split()]
    if not isinstance(group, Iterable):
        return whole("A group", group)
    words, wanted = _numbers("A group", group), 8 if number == 1 else 4
    if len(words) != wanted:
        raise FlyvizError(f"Group {number} has {wanted} words, and {len(words)} were given.")
    return from_words(words)


def decode_tdm(*groups: int | str | Value | Sequence[int], arch: str | Target = "gfx1250") -> TdmDescriptor:
    """Reads two to four groups, each a number or its words. Groups 0 and 1 choose the others' layout."""
    if not 2 <= len(groups) <= 4:
        raise FlyvizError(f"A TDM descriptor has groups 0 and 1, and may have 2 and 3; {len(groups)} were given.")
    numbers = [_group_bits(number, group) for number, group in enumerate(groups)]
    values = [read(f"tdm_group{group}", numbers[group], arch) for group in (0, 1)]
    gather = f"gather{16 << values[0]['gather_index_size']}" if values[0]["gather_mode"] else None
    modes = gather or ("iterate" if values[1]["iterate_enable"] else None), gather
    if len(groups) < 4 and (any(modes) or values[1]["tile_dim2"]):
        raise FlyvizError("This descriptor gathers, iterates or has over two axes, so it needs groups 2 and 3 too.")
    values += [read(f"tdm_group{group}", bits, arch, modes[group - 2]) for group, bits in enumerate(numbers[2:], 2)]
    return TdmDescriptor(tuple(values))


def padding_fields(padding: Padding, element_bytes: int) -> dict[str, int]:
    units = {"bytes": 1, "dwords": 4, "elements": element_bytes}
    if not isinstance(padding, Sequence) or len(padding) != 3:
        raise FlyvizError("Give padding as (amount, every, unit), with unit 'bytes', 'dwords' or 'elements'.")
    if padding[2] not in units:
        raise unknown_name("padding unit", padding[2], units)
    amount, every = (max(min(whole("Padding", count), 1 << 40), -1) * units[padding[2]] / 4 for count in padding[:2])
    if every not in [2 << power for power in range(8)]:
        raise FlyvizError(f"pad_interval must be a power of two from 2 to 256 dwords, and this is {every:g} dwords.")
    if amount not in range(1, 129):
        raise FlyvizError(f"pad_amount must be 1 to 128 whole dwords, and this is {amount:g} dwords.")
    return {"pad_enable": 1, "pad_interval": int(every).bit_length() - 2, "pad_amount": int(amount) - 1}


def tdm_descriptor(
    shape: Sequence[int],
    tile: Sequence[int],
    element: str | int = "f32",
    *,
    strides: Sequence[int] | None = None,
    global_addr: int = 0,
    origin: Sequence[int] | None = None,
    lds_addr: int = 0,
    padding: Padding | None = None,
    workgroups: int | Sequence[int] = 0,
    early_timeout: bool = False,
    barrier: int | None = None,
    iterate: Iteration | None = None,
    gather: Sequence[int] | None = None,
    index_bits: int = 32,
    arch: str | Target = "gfx1250",
) -> TdmDescriptor:
    """Builds all four groups. Strides are in elements, and default to a packed tensor's.

    With the tile's `origin`, `global_addr` and `shape` are the whole tensor's, and the descriptor gets the tile's
    address and what remains from there. A gather's rows count from the origin.
    `workgroups` is a mask or a list of workgroups, `barrier` an LDS byte address, `gather` the rows to copy.
    """
    if not isinstance(element, Hashable) or element not in _ELEMENT_BYTES:
        raise unknown_name("element type", element, map(str, _ELEMENT_BYTES))
    size, shape, tile = _ELEMENT_BYTES[element], _numbers("shape", shape), _numbers("tile", tile)
    strides = None if strides is None else _numbers("strides", strides)
    gather = None if gather is None else _numbers("gather", gather)
    if isinstance(workgroups, Iterable):
        workgroups = _numbers("workgroups", workgroups)
        if not set(workgroups) <= set(range(16)):
            raise FlyvizError("A cluster's workgroups are numbered 0 to 15.")
        workgroups = sum(1 << number for number in set(workgroups))
    fields = shape_fields(shape, strides, tile)
    fields["global_addr"] = global_addr
    placement = None if origin is None else Placement(_numbers("origin", origin), shape)
    if placement:
        fields.update(moved_to(placement, fields, size))
    fields.update(lds_addr=lds_addr, data_size=size.bit_length() - 1)
    fields.update(workgroup_mask=workgroups, early_timeout=early_timeout)
    if padding:
        fields.update(padding_fields(padding, size))
    if barrier is not None:
        if whole("barrier", barrier) % 8:
            raise FlyvizError(f"The barrier's LDS address must be a multiple of 8, and {barrier:#x} is not.")
        fields.update(atomic_barrier_enable=1, atomic_barrier_address=barrier // 8)
    modes: list[str | None] = [None] * 4
    if iterate:
        if len(steps := _numbers("iterate", iterate)) != 3:
            raise FlyvizError("Give iterate as (copies, global_step, lds_step).")
        copies, global_step, lds_step = steps
        if len(shape) > 3 or gather or not 1 <= copies <= 1 << 16:
            raise FlyvizError("Iteration makes 1 to 65,536 copies of a tile of at most 3 axes, with no gather.")
        fields.update(iterate_enable=1, iterate_count=copies - 1)
        fields.update(global_addr_increment=global_step, lds_addr_increment=lds_step)
        modes[2] = "iterate"
    if gather:
        if index_bits not in (16, 32) or len(shape) != 2 or not tile[0] == len(gather) <= 256 // index_bits:
            raise FlyvizError(
                "A gather has 2 axes and one tile row for each index: up to eight of 32 bits or sixteen of 16."
            )
        fields.update({f"index{slot}": row for slot, row in enumerate(gather)})
        fields.update(gather_mode=1, gather_index_size=index_bits == 32)
        modes[2:] = [f"gather{index_bits}"] * 2
    groups = []
    for group, mode in enumerate(modes):
        layout = encode(f"tdm_group{group}", arch, mode=mode).layout
        groups.append(build(layout.encoding, arch, mode=mode, fields={k: v for k, v in fields.items() if k in layout}))
    return TdmDescriptor(tuple(groups), placement)
