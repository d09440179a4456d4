"""The registers, LDS and scratch that each function uses, and where a kernel's arguments go."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    """A count is None where the ISA does not give it."""

    name: str
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    lds_bytes: int | None
    scratch_bytes: int | None
    spills: int | None


def _numbers(pattern: str, text: str) -> dict[str, int]:
    return {key: int(number) for key, number in re.findall(pattern, text, re.M)}


def resources_in(isa: str) -> tuple[Resources, ...]:
    """Each module is read alone, since a file's sections may reuse a name."""
    return tuple(each for module in isa.split("\t.amdgcn_target ") for each in _in_module(module))


def _in_module(isa: str) -> tuple[Resources, ...]:
    """From the metadata for kernels, and from the `.set` symbols for other functions."""
    found = {}
    for name, block in re.findall(r"\.set (?:\.L)?(\S+)(\.num_vgpr, .*\n(?:\t\.set .*\n)*)", isa):
        n = _numbers(r"\.(\w+), (\d+)$", block).get
        found[name] = Resources(
            name, n("num_vgpr"), n("num_agpr"), n("numbered_sgpr"), None, n("private_seg_size"), None
        )
    for block in re.findall(r"^  - (\..*\n(?:    .*\n)*)", isa, re.M):
        n = _numbers(r"\.(\w+): +(\d+)$", block).get
        if named := re.search(r"^    \.name: +'?(.*?)'?$", block, re.M):
            sizes = n("group_segment_fixed_size"), n("private_segment_fixed_size")
            spills = n("vgpr_spill_count", 0) + n("sgpr_spill_count", 0)
            found[named[1]] = Resources(named[1], n("vgpr_count"), n("agpr_count", 0), n("sgpr_count"), *sizes, spills)
    return tuple(found.values())


def argument_places(isa: str) -> list[tuple[int, int]]:
    """The offset and size of each argument of the one kernel in `isa`."""
    return [(int(offset), int(size)) for offset, size in re.findall(r"\.offset: +(\d+)\n +\.size: +(\d+)", isa)]
