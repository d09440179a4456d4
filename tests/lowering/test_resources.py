import pytest
from oracles import needs_flydsl

import flyviz as fv

pytestmark = needs_flydsl
KERNELS = """
@tile = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @plain(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @direct(i32 %value) {
  store volatile i32 %value, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @shuffle(ptr addrspace(1) %out, i32 %lane) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %value = call i32 @llvm.amdgcn.ds.bpermute(i32 %lane, i32 %id)
  store i32 %value, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @flat(ptr %other, i1 %which) {
  %either = select i1 %which, ptr %other, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  store volatile i32 1, ptr %either
  ret void
}
"""


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_each_kernels_use_of_lds_is_known_without_explaining_it(arch, monkeypatch):
    lowering = fv.lower(KERNELS, arch)
    monkeypatch.setattr("flyviz.lowering.results.explain", lambda _: pytest.fail("explain ran"))
    sizes = {kernel.name: kernel.lds_bytes for kernel in lowering.resources}
    assert sizes == {"plain": 0, "direct": None, "shuffle": 0, "flat": None}
