"""The registers, LDS and scratch that each function uses, and where a kernel's arguments go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from flyviz.findings import FlyvizError
from flyviz.isa.listing import END_OF_A_FUNCTION
from flyviz.isa.metadata import kernels_in
from flyviz.isa.readers.source import from_assembly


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


def _modules(isa: str) -> list[str]:
    """Each is read alone, since a file's sections may reuse a name."""
    return re.split(r"(?=\t\.amdgcn_target )", isa)


def resources_in(isa: str) -> tuple[Resources, ...]:
    """As the ISA declares them."""
    return tuple(declared for module in _modules(isa) for declared in _in_module(module))


def resources_at_launch(isa: str, arch: str, dynamic_lds: Mapping[str, int]) -> tuple[Resources, ...]:
    """`dynamic_lds` has the bytes that a launch adds, for each kernel whose launch is known."""
    return tuple(
        _at_launch(declared, dynamic_lds.get(declared.name), module, arch)
        for module in _modules(isa)
        for declared in _in_module(module)
    )


def _at_launch(declared: Resources, added: int | None, module: str, arch: str) -> Resources:
    if added is not None:
        return replace(declared, lds_bytes=(declared.lds_bytes or 0) + added, dynamic_lds_bytes=added)
    if declared.lds_bytes == 0 and _may_use_lds(_body_of(declared.name, module), arch):
        return replace(declared, lds_bytes=None, dynamic_lds_bytes=None)
    return declared


def _body_of(name: str, module: str) -> str:
    """The whole module, where the kernel cannot be read apart from it."""
    _, label, rest = module.partition(f"\n{name}:")
    if not label or ".macro" in module:
        return module
    return rest.partition(f"\n{END_OF_A_FUNCTION}")[0].partition("\t.amdhsa_kernel ")[0]


def _may_use_lds(body: str, arch: str) -> bool:
    """A flat access reaches LDS through its aperture's base."""
    try:
        instructions = from_assembly(body, arch).instructions
    except FlyvizError:  # past a limit
        return True
    return any(instruction.touches_lds or "src_shared_base" in instruction.text for instruction in instructions)


def _in_module(isa: str) -> tuple[Resources, ...]:
    """From the metadata for kernels, and from the `.set` symbols for other functions."""
    by_name = {}
    for name, block in re.findall(r"\.set (?:\.L)?(\S+)(\.num_vgpr, .*\n(?:\t\.set .*\n)*)", isa):
        count = _numbers(r"\.(\w+), (\d+)$", block).get
        by_name[name] = Resources(
            name, count("num_vgpr"), count("num_agpr"), count("numbered_sgpr"), None, count("private_seg_size"), None
        )
    for kernel in kernels_in(isa):
        sizes = kernel.get("group_segment_fixed_size"), kernel.get("private_segment_fixed_size")
        spills = kernel.get("vgpr_spill_count", 0) + kernel.get("sgpr_spill_count", 0)
        registers = kernel.get("vgpr_count"), kernel.get("agpr_count", 0), kernel.get("sgpr_count")
        by_name[kernel["name"]] = Resources(kernel["name"], *registers, *sizes, spills)
    return tuple(by_name.values())


def argument_places(isa: str) -> list[tuple[int, int]]:
    """The offset and size of each argument of the one kernel in `isa`."""
    (kernel,) = kernels_in(isa)
    return [(argument["offset"], argument["size"]) for argument in kernel["args"]]
