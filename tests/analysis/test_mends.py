"""A finding's own edits remove it, and leave no other error."""

import pytest

import flyviz as fv

WORDS = "v_lshlrev_b32 v1, 2, v0 / v_xor_b32 v2, 0x100, v1"
COPY = "s_nop 0 / buffer_load_dword v1, s[4:7], 0 offen lds"
LOADS = "global_load_dword v2, v0, s[0:1] / global_load_dword v3, v0, s[0:1]"
WMMA = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"


def edited(lines, finding):
    lines = list(lines)
    for line, code, replaces in sorted(finding.edits, reverse=True):
        lines[line - 1 : line - 1 + replaces] = code
    return lines


@pytest.mark.parametrize(
    ("kind", "arch", "text"),
    [
        ("read-while-pending", "gfx942", f"{LOADS} / v_mov_b32 v4, v2"),
        ("stricter-than-needed", "gfx942", f"{LOADS} / s_waitcnt vmcnt(0) / v_mov_b32 v4, v2 / s_endpgm"),
        ("does-nothing", "gfx942", "s_waitcnt vmcnt(0) / v_mov_b32 v4, v2 / s_endpgm"),
        ("lds-race", "gfx942", f"{WORDS} / ds_write_b32 v1, v4 / ds_read_b32 v3, v2"),
        ("lds-race", "gfx1201", f"{WORDS} / ds_store_b32 v1, v4 / ds_load_b32 v3, v2"),
        (
            "lds-race",
            "gfx950",
            f"{WORDS} / v_readfirstlane_b32 s9, v1 / s_mov_b32 m0, s9 / {COPY} / s_barrier / ds_read_b32 v3, v1",
        ),
        ("missing-wait-states", "gfx950", "v_mfma_f32_32x32x1_2b_f32 v[0:31], v40, v41, 0 / v_mov_b32 v42, v0"),
        ("missing-wait-states", "gfx1250", f"{WMMA} / v_mov_b32 v42, v0"),
        ("missing-dependency-wait", "gfx942", "buffer_wbl2 sc0 sc1 / global_store_dword v0, v2, s[2:3] sc0 sc1"),
    ],
)
def test_edits_mend(kind, arch, text):
    lines = text.split(" / ")
    (finding,) = (each for each in fv.explain("\n".join(lines), arch, threads=128).findings if each.kind == kind)
    after = fv.explain("\n".join(edited(lines, finding)), arch, threads=128)
    assert after.passes and kind not in [each.kind for each in after.findings]
