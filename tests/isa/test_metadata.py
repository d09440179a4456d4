"""A kernel's metadata, against the LLVM IR that it was compiled from."""

import pytest
from oracles import build_object, run

from flyviz.isa.metadata import kernels_in
from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing

IR = """
@tile = addrspace(3) global [96 x i32] poison
define amdgpu_kernel void @first(ptr addrspace(1) %out, i32 %off, double %scale) !reqd_work_group_size !0 {
  store volatile i32 %off, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @on(i16 %small) "amdgpu-flat-work-group-size"="1,128" { ret void }
define void @helper() { ret void }
!0 = !{i32 32, i32 4, i32 2}
"""


@pytest.mark.parametrize("form", ["text", "object"])
def test_each_kernel_has_its_own(form, tmp_path):
    """To PyYAML, the names `on` and `off` would be truth values."""
    isa = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", text=IR).stdout
    source = isa if form == "text" else build_object("gfx942", isa, tmp_path / "kernels.o")
    program = build_program(read_listing(source, None))
    first, second, helper = map(program.metadata_of, program.kernels)
    arguments = [(argument["name"], argument["offset"], argument["size"]) for argument in first["args"][:3]]
    assert arguments == [("out", 0, 8), ("off", 8, 4), ("scale", 16, 8)]
    assert (first["reqd_workgroup_size"], first["group_segment_fixed_size"]) == ([32, 4, 2], 96 * 4)
    assert (second["max_flat_workgroup_size"], second["args"][0]["size"]) == (128, 2)
    assert helper == {}


@pytest.mark.parametrize(
    "document",
    ["amdhsa.kernels: [", "amdhsa.kernels: 3", "- 1", "amdhsa.kernels: [name]", "amdhsa.kernels: [{.name: [1]}]", ""],
)
def test_metadata_that_makes_no_sense_gives_no_kernels(document):
    assert kernels_in(f".amdgpu_metadata\n---\n{document}\n...\n.end_amdgpu_metadata\n") == []
