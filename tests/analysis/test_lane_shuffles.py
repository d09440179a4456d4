"""A lane shuffle returns its register through LDS's counter, so LLVM waits for it, and that wait is needed."""

import re

import pytest
from oracles import SEVEN, kinds, run

import flyviz as fv

SHUFFLES = {"swizzle": "i32 %value, i32 31", "permute": "i32 %lane, i32 %value", "bpermute": "i32 %lane, i32 %value"}
FUNCTION = """
define amdgpu_ps float @f(i32 %lane, i32 %value) {{
  %moved = call i32 @llvm.amdgcn.ds.{shuffle}({arguments})
  %used = sitofp i32 %moved to float
  ret float %used
}}
"""


@pytest.mark.parametrize("shuffle", SHUFFLES)
@pytest.mark.parametrize("arch", SEVEN)
def test_the_compilers_wait_for_a_shuffle_is_needed(arch, shuffle):
    source = FUNCTION.format(shuffle=shuffle, arguments=SHUFFLES[shuffle])
    isa = run("llc-22", "-mtriple=amdgcn", f"-mcpu={arch}", text=source).stdout
    without_wait, removed = re.subn(r"\ts_wait(cnt lgkmcnt\(0\)|_dscnt 0x0)\n", "", isa)
    assert removed == 1 and not kinds(fv.explain(isa, arch), "error")
    assert kinds(fv.explain(without_wait, arch), "error") == ["read-while-pending"]
