"""What the hazards check tells a user: its messages, paths, warnings and notes. Lines are separated by ` / `."""

import re

import pytest
from oracles import SEVEN, calls_made, encodings, instructions, run

import flyviz as fv

MFMA = "v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[18:19], v[0:15]"
MFMA_16_PASSES = "v_mfma_f32_32x32x2_f32 v[0:15], v16, v18, v[0:15]"
OTHER_MFMA = "v_mfma_f32_32x32x8_f16 v[32:47], v[16:17], v[18:19], v[32:47]"
WMMA = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"
FP8_WMMA = "v_wmma_f32_16x16x64_fp8_fp8 v[0:7], v[8:15], v[16:23], v[0:7]"
USE = "v_add_f32 v50, v0, v51"
EXPERT = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2"
REPLAY = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1"
COPY = "global_load_async_to_lds_b128 v1, v2, s[0:1]"
LOAD = "global_load_b32 v2, v[0:1], off"


def explain(text, arch="gfx942"):
    report = fv.explain(text.replace(" / ", "\n") + "\n", arch, checks="hazards")
    assert report.complete, report.findings
    return report


def hazards(text, arch="gfx942"):
    return [finding for finding in explain(text, arch).findings if finding.kind.startswith("missing-")]


def verdicts(text, arch="gfx942"):
    return [(finding.severity, finding.line) for finding in hazards(text, arch)]


def mended(text, arch):
    """With each finding's own advice taken."""
    lines = text.split(" / ")
    for finding in reversed(hazards(text, arch)):
        advice = re.search(r"Put (\d+ )?(.*) before it", finding.message)
        lines[finding.line - 1 : finding.line - 1] = re.findall(r"`(.*?)`", advice[2]) * int(advice[1] or 1)
    return lines


def test_the_message_has_both_lines_the_register_the_counts_and_the_remedy():
    (finding,) = hazards(f"{MFMA} / s_mov_b32 s0, 0 / {USE}")
    assert (finding.severity, finding.kind, finding.line, finding.certain) == ("error", "missing-wait-states", 3, True)
    assert finding.message == (
        "v0 is read after the v_mfma_f32_32x32x8_f16 on line 1 writes it. "
        "That needs 11 wait states between them and has 1, so 10 are missing. Put `s_nop 9` before it."
    )


ERRORS = [
    ("gfx942", f"{MFMA} / {USE} / v_add_f32 v52, v1, v51", [2]),
    ("gfx950", f"v_mfma_f32_32x32x4_2b_f16 v[0:31], v[32:33], v[34:35], 0 / {USE}", [2]),
    ("gfx942", "v_readfirstlane_b32 s4, v20 / buffer_store_dword v20, v21, s[4:7], 0 offen", [2]),
    ("gfx942", "v_cmp_eq_u32 vcc, v0, v1 / s_nop 3 / v_mov_b32 v2, src_vccz", [3]),
    ("gfx942", "s_setvskip s0, 0 / s_getreg_b32 s1, hwreg(HW_REG_MODE)", [2]),
    ("gfx942", "s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0 / v_mov_b32 v0, 0", [2]),
    ("gfx950", "s_mov_b32 m0, 0 / global_load_lds_dword v1, s[0:1]", [2]),
    ("gfx942", "buffer_wbl2 sc0 sc1 / global_store_dword v0, v2, s[2:3] sc0 sc1", [2]),
    ("gfx942", "buffer_wbl2 sc1 / global_load_dword v4, v0, s[0:1] / global_atomic_add v0, v2, s[2:3]", [3]),
    ("gfx90a", "buffer_wbl2 / global_store_dword v0, v2, s[2:3]", [2]),
    ("gfx1201", "global_wb scope:SCOPE_SYS / global_store_b32 v0, v2, s[2:3] scope:SCOPE_SYS", [2]),
    ("gfx1100", f"v_rcp_f32 v0, v1 / {USE}", [2]),
    ("gfx1100", "v_cmpx_eq_u32 v0, v1 / v_nop / v_permlane16_b32 v2, v3, s0, s1", [3]),
    ("gfx1201", "v_mov_b32 v0, s4 / s_mov_b32 s4, 0 / v_mov_b32 v1, s4", [3]),
    ("gfx1250", f"{WMMA} / s_nop 7 / {USE}", [3]),
    ("gfx1250", f"{WMMA} / v_dual_mov_b32 v40, v50 :: v_dual_mov_b32 v9, v51", [2]),
    ("gfx1250", f"{EXPERT} / v_add_nc_u32 v2, 64, v0 / {COPY} / ds_store_b32 v3, v4 / v_mul_f32 v4, v5, v6", [3, 5]),
    ("gfx1250", f"{LOAD} / global_load_b32 v3, v[4:5], off / s_wait_xcnt 1 / v_mov_b32 v0, 0 / v_mov_b32 v4, 0", [5]),
    ("gfx1250", f"{REPLAY} / {LOAD} / v_mov_b32 v0, 0", [3]),
]


@pytest.mark.parametrize(("arch", "text", "lines"), ERRORS)
def test_an_errors_advice_assembles_and_mends_it(arch, text, lines):
    assert verdicts(text, arch) == [("error", line) for line in lines]
    code = mended(text, arch)
    assert None not in encodings(arch, code)
    assert verdicts(" / ".join(code), arch) == []


@pytest.mark.parametrize("second", [USE, "v_mov_b32 v0, 0", "v_mov_b32 v8, 0"])
def test_a_wmma_that_is_faster_on_b0_is_an_error_only_by_b0s_count(second):
    counts = {count: verdicts(f"{FP8_WMMA} / {'v_nop / ' * count}{second}", "gfx1250") for count in (0, 1, 3, 4)}
    assert counts == {0: [("error", 2)], 1: [("warning", 3)], 3: [("warning", 5)], 4: []}


@pytest.mark.parametrize(
    ("arch", "text"),
    [
        ("gfx950", "buffer_store_dwordx4 v[0:3], v4, s[4:7], s12 offen / v_mov_b32 v1, 0"),
        ("gfx942", "v_cmp_eq_u32 vcc, v0, v1 / v_cndmask_b32 v2, v3, v4, vcc"),
        ("gfx942", f"v_pk_add_f32 v[0:1], v[2:3], v[4:5] / {USE}"),
        ("gfx942", f"v_mov_b32_sdwa v0, v1 dst_sel:WORD_0 / {USE}"),
        ("gfx942", "v_mov_b32 v0, 0 / v_add_f32_dpp v2, v1, v0 row_shr:1"),
        ("gfx942", f"{MFMA} / {OTHER_MFMA} / s_nop 2 / {USE}"),
        ("gfx942", f"v_mfma_f32_16x16x4_f32 v[0:3], v20, v21, 0 / {MFMA}"),
        ("gfx1250", f"{LOAD} / v_mov_b32 v0, 0"),
        ("gfx1250", f"{REPLAY} / {LOAD} / s_mov_b32 exec_lo, -1"),
        ("gfx1250", f"{WMMA} / v_rcp_f32 v40, v0"),
        ("gfx1250", f"v_rcp_f32 v0, v1 / s_nop 0 / {USE}"),
        ("gfx1250", "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31] / v_mov_b32 v24, 0"),
        ("gfx1250", f"{EXPERT} / {COPY} / v_mov_b32 v2, 0"),
        ("gfx1250", f"{EXPERT} / {USE} / ds_load_b32 v0, v4"),
        ("gfx1250", f"{EXPERT} / v_mov_b32 v0, 0 / {'v_mov_b32 v9, 0 / ' * 15}ds_load_b32 v1, v0"),
    ],
)
def test_where_sources_disagree_it_is_a_warning(arch, text):
    assert verdicts(text, arch) == [("warning", text.count(" / ") + 1)]
    assert "LLVM" in hazards(text, arch)[0].message and explain(text, arch).passes
    assert verdicts(" / ".join(mended(text, arch)), arch) == []


def test_a_disputed_gap_is_an_error_where_it_looks_like_a_slip():
    copy = "s_mov_b32 m0, 0 / buffer_load_dword v1, s[4:7], 0 offen lds"
    assert verdicts(copy, "gfx950") == [("error", 2)]
    assert verdicts(" / ".join([copy] * 3), "gfx950") == [("warning", 2)]
    select = "v_cmp_eq_u32 vcc, v0, v1 / v_cndmask_b32 v2, v3, v4, vcc"
    assert verdicts(f"{select} / s_endpgm / .Lfunc_end0:", "gfx942") == [("error", 2)]
    assert verdicts(f";;#ASMSTART / {select} / ;;#ASMEND / s_endpgm / .Lfunc_end0:", "gfx942") == [("warning", 3)]


def test_mfmas_between_excuse_only_the_time_that_they_take():
    assert verdicts(f"{MFMA} / {OTHER_MFMA} / s_nop 1 / {USE}") == [("error", 4)]


def test_a_dispute_is_told_once():
    (finding,) = hazards("v_cmp_eq_u32 vcc, v0, v1 / v_cndmask_b32 v2, v3, v4, vcc / " * 3 + "s_endpgm")
    assert finding.line == 2 and finding.message.endswith("The same goes for lines 4 and 6.")


@pytest.mark.parametrize(
    ("arch", "text"),
    [
        ("gfx942", f"{MFMA} / {MFMA} / s_nop 10 / {USE}"),
        ("gfx942", f"{MFMA_16_PASSES} / {MFMA} / s_nop 10 / {USE}"),
        (
            "gfx1250",
            f"{EXPERT} / {WMMA} / v_wmma_scale_f32_32x16x128_f4 v[32:47], v[48:63], v[64:71], 0, v72, v73 / "
            "s_wait_alu depctr_va_vdst(2) / ds_store_b32 v80, v0",
        ),
        ("gfx942", f"{MFMA} / s_endpgm / {USE}"),
        ("gfx942", f"s_cmp_eq_u32 0, 0 / {MFMA} / s_cbranch_scc0 .Luse / s_nop 15 / .Luse: / {USE}"),
        ("gfx942", "v_readlane_b32 s4, v0, 0 / s_and_b32 s4, s4, 255 / v_mov_b32 v1, s4"),
        ("gfx942", "buffer_wbl2 sc1 / global_store_dword v0, v2, s[2:3]"),
        ("gfx1201", "s_mov_b32 s4, 0 / v_mov_b32 v1, s4"),
        ("gfx1250", "v_mov_b32 v0, 0 / ds_load_b32 v1, v0"),
        ("gfx1250", f"{EXPERT} / {EXPERT[:-1]}0 / v_mov_b32 v0, 0 / ds_load_b32 v1, v0"),
        ("gfx1250", f"{EXPERT} / ds_store_b32 v3, v4 / s_wait_dscnt 0 / v_mov_b32 v4, 0"),
        ("gfx1250", f"{REPLAY} / {LOAD} / s_barrier_signal -1 / v_mov_b32 v0, 0"),
        ("gfx1250", f"{WMMA} / s_set_vgpr_msb 1 / {USE}"),
        (
            "gfx1250",
            f"{EXPERT} / {WMMA} / {'v_nop / ' * 4}v_mov_b32 v0, 0 / v_nop / s_wait_alu depctr_va_vdst(1) / "
            "ds_store_b32 v40, v0",
        ),
    ],
)
def test_safe_code_is_quiet(arch, text):
    assert verdicts(text, arch) == []


def test_registers_are_those_of_the_vgpr_block():
    assert "v256 is read" in hazards(f"s_set_vgpr_msb 0x50 / {WMMA} / s_set_vgpr_msb 1 / {USE}", "gfx1250")[0].message


def test_a_hazard_behind_a_branch_that_may_not_be_taken_is_not_certain():
    (finding,) = hazards(f"{MFMA} / s_cbranch_scc1 .Luse / s_nop 15 / .Luse: / {USE}")
    assert not finding.certain and "takes the branch on line 2" in finding.message and "has 1," in finding.message


def test_a_hazard_that_every_run_of_its_second_instruction_meets_is_certain():
    assert hazards(f"{MFMA} / s_cbranch_scc1 .Lend / {USE} / .Lend: / s_endpgm")[0].certain
    assert hazards(f"{MFMA} / s_branch .Luse / s_nop 15 / .Luse: / {USE}")[0].certain


def test_the_shortest_path_counts():
    text = f"{MFMA} / s_cbranch_scc1 .Lb / s_nop 1 / s_branch .Luse / .Lb: / s_nop 7 / .Luse: / {USE}"
    assert ["has 4," in finding.message for finding in hazards(text)] == [True]


@pytest.mark.parametrize(
    ("arch", "text", "line"),
    [
        ("gfx942", f".Lloop: / {USE} / {MFMA} / s_cbranch_vccz .Lloop", 2),
        ("gfx1250", f"{EXPERT} / .Lloop: / ds_store_b32 v1, v0 / s_wait_dscnt 0 / v_mov_b32 v0, 0 / "
         "s_cbranch_vccz .Lloop", 3),
    ],
)  # fmt: skip
def test_round_a_loop(arch, text, line):
    assert verdicts(f"{text} / s_endpgm", arch) == [("error", line)]


def test_the_path_that_is_named_is_one_on_which_the_register_is_held():
    text = f"{EXPERT} / v_mov_b32 v0, 0 / s_cbranch_vccz .Lb / s_wait_alu depctr_va_vdst(0) / s_branch .Luse"
    (finding,) = hazards(f"{text} / .Lb: / s_branch .Lc / .Lc: / s_nop 0 / .Luse: / ds_load_b32 v1, v0", "gfx1250")
    assert "takes the branch on line 3" in finding.message and not finding.certain


def compiled(ir, arch):
    done = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=ir)
    assert not done.returncode, done.stderr
    return done.stdout


def errors_in(isa, arch):
    return [finding for finding in fv.explain(isa, arch, checks="hazards").findings if finding.severity == "error"]


def test_inline_assembly_which_llvm_does_not_pad():
    ir = """define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x half> %a) "amdgpu-agpr-alloc"="0" {
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a,
                                                              <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
      %e = extractelement <4 x float> %d, i32 0
      %s = call float asm sideeffect "ds_swizzle_b32 $0, $1 offset:0x041f", "=v,v"(float %e)
      ret void
    }"""
    (error,) = errors_in(compiled(ir, "gfx90a"), "gfx90a")
    assert "needs 11 wait states" in error.message


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950", "gfx1201", "gfx1250"])
def test_llvms_release_is_clean_and_is_not_without_its_wait(arch):
    ir = """define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
      store i32 1, ptr addrspace(1) %data
      store atomic i32 1, ptr addrspace(1) %flag release, align 4
      ret void
    }"""
    lines = instructions(compiled(ir, arch))
    assert errors_in("\n".join(lines), arch) == []
    without = [line for line in lines if not re.match(r"s_waitcnt vmcnt|s_wait_storecnt", line)]
    assert [error.kind for error in errors_in("\n".join(without), arch)] == ["missing-dependency-wait"]


@pytest.mark.parametrize("arch", [*SEVEN, "gfx908", "gfx1010", "gfx1310"])
def test_hazards_that_have_no_rule_are_named_whatever_the_kernel_holds(arch):
    report = explain("s_endpgm", arch)
    assert (f"hazards of {arch} are not checked" in str(report)) == (arch not in ("gfx90a", "gfx942", "gfx950"))
    assert [finding.kind for finding in report.findings] == ["not-checked"] * (
        arch in ("gfx908", "gfx1010", "gfx1030", "gfx1310")
    )


def test_only_the_waits_that_no_rule_asks_for_are_unchecked():
    waits = "s_wait_alu depctr_va_vdst(0) / s_wait_xcnt 0 / s_wait_alu depctr_va_ssrc(0) / s_delay_alu 1"
    assert explain(waits, "gfx1250").unchecked == (3, 4)
    assert explain("s_wait_alu depctr_sa_sdst(0)", "gfx1201").unchecked == ()


@pytest.mark.parametrize(
    ("arch", "start", "body"),
    [
        ("gfx942", "s_nop 0", f"{MFMA} / s_cbranch_vccz .L# / {USE} / .L#:"),
        ("gfx1250", EXPERT, "s_cbranch_vccz .L# / v_rcp_f32 v0, v1 / ds_store_b32 v2, v0 / s_wait_dscnt 0 / .L#:"),
    ],
)
def test_many_faults_among_many_branches_take_linear_time(arch, start, body):
    def work(count):
        text = " / ".join([start, *(body.replace("#", str(number)) for number in range(count))])
        assert len(hazards(text, arch)) >= count
        return calls_made(lambda: hazards(text, arch))

    assert work(800) < 5 * work(200)
