"""The registers, LDS and scratch that each function uses, and where a kernel's arguments go."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from flyviz.isa.metadata import kernels_in


@dataclass(frozen=True)
class Resources:
    """A count is None where the ISA does not give it."""

    name: str
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    lds_bytes: int | None  # with what the launch adds
    scratch_bytes: int | None
    spills: int | None
    dynamic_lds_bytes: int | None = 0  # None where a launch must add some, and that launch is not known


def _numbers(pattern: str, text: str) -> dict[str, int]:
    return {key: int(number) for key, number in re.findall(pattern, text, re.M)}


def resources_in(
    isa: str, dynamic_lds: Mapping[str, int] = {}, using_lds: Container[str] = ()
) -> tuple[Resources, ...]:
    """Each module is read alone, since a file's sections may reuse a name."""
    declared = (each for module in isa.split("\t.amdgcn_target ") for each in _in_module(module))
    return tuple(_at_launch(each, dynamic_lds.get(each.name), each.name in using_lds) for each in declared)


def _at_launch(declared: Resources, added: int | None, uses_lds: bool) -> Resources:
    if added is not None:
        return replace(declared, lds_bytes=(declared.lds_bytes or 0) + added, dynamic_lds_bytes=added)
    if uses_lds and declared.lds_bytes == 0:
        return replace(declared, lds_bytes=None, dynamic_lds_bytes=None)
    return declared


def _in_module(isa: str) -> tuple[Resources, ...]:
    """From the metadata for kernels, and from the `.set` symbols for other functions."""
    found = {}
    for name, block in re.findall(r"\.set (?:\.L)?(\S+)(\.num_vgpr, .*\n(?:\t\.set .*\n)*)", isa):
        n = _numbers(r"\.(\w+), (\d+)$", block).get
        found[name] = Resources(
            name, n("num_vgpr"), n("num_agpr"), n("numbered_sgpr"), None, n("private_seg_size"), None
        )
    for kernel in kernels_in(isa):
        sizes = kernel.get("group_segment_fixed_size"), kernel.get("private_segment_fixed_size")
        spills = kernel.get("vgpr_spill_count", 0) + kernel.get("sgpr_spill_count", 0)
        registers = kernel.get("vgpr_count"), kernel.get("agpr_count", 0), kernel.get("sgpr_count")
        found[kernel["name"]] = Resources(kernel["name"], *registers, *sizes, spills)
    return tuple(found.values())


def argument_places(isa: str) -> list[tuple[int, int]]:
    """The offset and size of each argument of the one kernel in `isa`."""
    (kernel,) = kernels_in(isa)
    return [(argument["offset"], argument["size"]) for argument in kernel["args"]]
