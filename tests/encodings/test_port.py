import pytest
from oracles import SEVEN, instructions, kinds, needs_flydsl

import flyviz as fv


def test_an_inexact_port_says_why():
    assert "counter-split" in kinds(fv.port(fv.encode("s_waitcnt", "gfx942", vmcnt=3), "gfx1201"), "warning")
    assert "assumes-no-flat" in kinds(fv.port(fv.encode("s_wait_dscnt", "gfx1201", dscnt=1), "gfx942"))
    assert "scope-unknown" in kinds(fv.port(fv.decode("cache_policy", 0, "gfx90a", "store"), "gfx942"), "note")
    assert "counter-merged" in kinds(fv.port(fv.encode("s_wait_dscnt", "gfx1201", dscnt=1), "gfx1100"), "warning")
    assert "scope-unknown" in kinds(fv.port(fv.decode("cache_policy", 1, "gfx90a", "atomic"), "gfx942"), "warning")
    narrowed = fv.port(fv.encode("s_wait_dscnt", "gfx1201", dscnt=30), "gfx942")
    assert narrowed.code() == "s_waitcnt lgkmcnt(14)" and "stricter" in kinds(narrowed)


@pytest.mark.parametrize(
    ("text", "here", "there", "code"),
    [
        ("s_wait_event 0", "gfx1100", "gfx1201", "s_wait_event 2"),
        ("nt sc1", "gfx942", "gfx1201", "th:TH_LOAD_NT scope:SCOPE_DEV"),
        ("global_load_dword v0, v1, s[0:1] glc", "gfx90a", "gfx942", "sc0 sc1"),
        ("global_atomic_add v0, v1, v2, s[0:1] sc0", "gfx942", "gfx1201", "th:TH_ATOMIC_RETURN scope:SCOPE_DEV"),
        ("global_store_b32 v0, v1, s[0:1] dlc", "gfx1100", "gfx942", "sc0 sc1"),
        ("__builtin_amdgcn_raw_ptr_atomic_buffer_load_b32(r, 0, 0, 16)", "gfx942", "gfx1100", "0x1"),
        ("{0x1000, 0, 4096, 0x27000}", "gfx942", "gfx1250", "0x1000, 0x0, 0x20, 0x0"),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0x27000)", "gfx942", "gfx1030", "0x31016000"),
        ("hwreg(29, 0, 20)", "gfx1030", "gfx1100", "hwreg(HW_REG_SHADER_CYCLES, 0, 20)"),
        ("rocdl.s_waitcnt(0xC07F)", "gfx942", "gfx1100", "rocdl.s_waitcnt(0xfc07)"),
    ],
)
def test_other_encodings(text, here, there, code):
    assert fv.port(fv.scan(text, here)[0], there).code() == code


@pytest.mark.parametrize("text", ["hwreg(HW_REG_XCC_ID)", "row_bcast:15"])
def test_what_has_no_match_is_refused(text):
    with pytest.raises(fv.FlyvizError, match="gfx1201 has no"):
        fv.port(fv.scan(text, "gfx942")[0], "gfx1201")


WRAPPERS = {
    "mlir": "{}",
    "llvm": "define amdgpu_kernel void @k() {{\n{}\nret void\n}}",
    "flydsl": "import flydsl.compiler as flyc\nfrom flydsl.expr import rocdl\nfrom flydsl._mlir.dialects import llvm\n"
    "@flyc.kernel\ndef k():\n    {}\n@flyc.jit\ndef go():\n    k().launch(grid=(1, 1, 1), block=(64, 1, 1))",
}


@needs_flydsl
@pytest.mark.parametrize("language", WRAPPERS)
@pytest.mark.parametrize("arch", SEVEN[3:])
def test_the_code_compiles_to_the_ported_waits(arch, language):
    ported = fv.port(fv.encode("s_waitcnt", "gfx942", vmcnt=0, lgkmcnt=2), arch)
    code = ported.code(language).replace("\n", "\n    ")
    emitted = fv.scan("\n".join(instructions(fv.lower(WRAPPERS[language].format(code), arch).isa)), arch)
    wanted = {item for value in ported.values for item in value.fields.items()}
    assert {item for use in emitted if use.encoding.startswith("s_wait") for item in use.value.fields.items()} == wanted


@pytest.mark.parametrize("there", ["gfx1030", "gfx1201", "gfx1250", "gfx942"])
def test_a_check_of_each_record_is_kept_or_its_loss_named(there):
    ported = fv.port(fv.buffer_descriptor("gfx1100", 0x1000, 64, stride=16, oob_select=0), there)
    assert fv.in_bounds(ported.values[0], 20, index=0).inside is ("weaker-check" in kinds(ported))
    assert fv.in_bounds(ported.values[0], 12, index=3) and not fv.in_bounds(ported.values[0], 0, index=4)


def test_hwreg_follows_a_field_that_moved():
    assert fv.port(fv.scan("hwreg(HW_REG_IB_STS, 8, 4)", "gfx942")[0], "gfx1100").code() == "hwreg(HW_REG_IB_STS, 4, 6)"
    with pytest.raises(fv.FlyvizError, match="scc"):
        fv.port(fv.scan("hwreg(HW_REG_STATUS, 0, 1)", "gfx942")[0], "gfx1201")


def test_a_suspect_value_stays_suspect():
    assert "disputed" in kinds(fv.port(fv.decode("s_nop", 20, "gfx1201"), "gfx942"))
