"""Each count of registers comes from its own file: the code here names its highest VGPR, AGPR and SGPR."""

import pytest
from oracles import needs_flydsl

import flyviz as fv

pytestmark = needs_flydsl
CLOBBERING = """
define {kind} void @f() {{
  call void asm sideeffect "", "~{{v99}},~{{s19}}{more}"()
  ret void
}}
"""


@pytest.mark.parametrize("kind", ["amdgpu_kernel", ""], ids=["kernel", "function"])
@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_vgprs_and_sgprs(arch, kind):
    (resources,) = fv.lower(CLOBBERING.format(kind=kind, more=""), arch).resources
    assert resources.vgprs == 100 and 20 <= resources.sgprs < 40  # the ABI reserves a few more


def test_agprs():
    (resources,) = fv.lower(CLOBBERING.format(kind="amdgpu_kernel", more=",~{a59}"), "gfx942").resources
    assert (resources.vgprs, resources.agprs) == (160, 60)  # CDNA3 counts both files as VGPRs
