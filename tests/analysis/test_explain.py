import json

import pytest
from oracles import assemble, build_object, kinds, program, run

import flyviz as fv

LOAD1, LOAD2 = "global_load_dword v1, v0, s[0:1]", "global_load_dword v2, v0, s[0:1]"
COPY = "global_load_async_to_lds_b32 v0, v1, s[0:1]"


def explain(text, arch="gfx942"):
    return fv.explain(text.replace(" / ", "\n"), arch)


def errors(report):
    return [each.line for each in report.findings if each.severity == "error"]


@pytest.mark.parametrize(
    ("text", "arch", "lines"),
    [
        (
            "s_load_dword s4, s[0:1], 0 / s_load_dword s5, s[0:1], 64 / s_waitcnt lgkmcnt(1) / s_mul_i32 s6, s4, 3",
            "gfx942",
            [4],
        ),
        (
            "s_load_dword s4, s[0:1], 0 / ds_read_b32 v1, v0 / ds_read_b32 v2, "
            "v0 / s_waitcnt lgkmcnt(1) / v_mov_b32 v3, v1",
            "gfx942",
            [],
        ),
        (
            "s_load_b32 s4, s[0:1], 0 / ds_load_b32 v1, v0 / ds_load_b32 v2, v0 / s_wait_dscnt 1 / v_mov_b32 v3, v1",
            "gfx1201",
            [],
        ),
        (f"{LOAD1} / v_mul_lo_u32 v3, v1, v1 / s_waitcnt vmcnt(0)", "gfx942", [2]),
        (f"{LOAD1} / v_mov_b32 v1, 0", "gfx942", [2]),
        (f"{LOAD1} / {LOAD1}", "gfx942", []),
        (f"{LOAD1} / {LOAD1}", "gfx1201", [2]),
        (" / ".join(f"ds_read_b32 v{n}, v0" for n in range(1, 17)) + " / v_mov_b32 v30, v1", "gfx950", []),
        (
            " / ".join(f"ds_read_b32 v{n}, v0" for n in range(1, 16)) + " / s_waitcnt lgkmcnt(15) / v_mov_b32 v30, v1",
            "gfx950",
            [17],
        ),
        (f"{LOAD1} / global_store_dword v0, v5, s[0:1] / s_waitcnt vmcnt(1) / v_mov_b32 v3, v1", "gfx942", []),
        (f"{LOAD1} / global_store_dword v0, v5, s[0:1] / s_waitcnt vmcnt(1) / v_mov_b32 v3, v1", "gfx1030", [4]),
        ("flat_load_dword v1, v[4:5] / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1", "gfx942", [3]),
        (
            "flat_load_dword v1, v[4:5] / flat_load_dword v2, v[4:5] / s_waitcnt vmcnt(1) lgkmcnt(1) / "
            "v_mov_b32 v3, v1",
            "gfx942",
            [4],
        ),
        (
            "flat_load_dword v1, v[4:5] / flat_load_dword v2, v[4:5] / s_waitcnt vmcnt(1) lgkmcnt(1) / "
            "v_mov_b32 v3, v1",
            "gfx1030",
            [],
        ),
        ("global_atomic_add v1, v0, v2, s[0:1] sc0 / v_mov_b32 v3, v1", "gfx942", [2]),
        ("global_atomic_add v1, v2, s[0:1] / v_mov_b32 v3, v1", "gfx942", []),
        ("global_load_dwordx4 a[4:7], v0, s[0:1] / v_mov_b32 v7, v6 / v_accvgpr_read_b32 v1, a7", "gfx942", [3]),
        ("global_load_b32 v1, v0, s[0:1] / v_dual_mov_b32 v2, v4 :: v_dual_mov_b32 v3, v1", "gfx1100", [2]),
        ("global_load_d16_hi_b16 v1, v0, s[0:1] / v_mov_b16 v2.l, v1.l / v_mov_b16 v2.h, v1.h", "gfx1100", [3]),
        ("global_load_b32 v1, v[2:3], off / s_set_vgpr_msb 0x40 / v_mov_b32 v1, v4", "gfx1250", []),
        (
            "s_set_vgpr_msb 0x40 / global_load_b32 v1, v[2:3], off / s_set_vgpr_msb 0x4004 / v_add_f32 v5, v1, "
            "v2 / v_add_f32 v5, v2, v1",
            "gfx1250",
            [5],
        ),
        ("global_load_b32 v1, v0, s[0:1] / s_waitcnt lgkmcnt(3) / v_mov_b32 v3, v1", "gfx1201", []),
        (
            ".set base, 4 / n = 2 / global_load_dwordx2 v[base:base+1], v0, s[0:1] / v_mov_b32 v0, v[base+n-1]",
            "gfx942",
            [4],
        ),
        ("global_load_d16_b16 v0, v[2:3], off / v_add_f16_e32 v0.h, v4.l, v5.l", "gfx1100", [2]),
        ("s_barrier_signal_isfirst -1 / s_cselect_b32 s0, 5, 7", "gfx1201", [2]),
        ("s_barrier_signal_isfirst -1 / s_wait_kmcnt 0 / s_cselect_b32 s0, 5, 7", "gfx1201", []),
        ("s_barrier_signal_isfirst -1 / s_barrier_wait -1 / s_cselect_b32 s0, 5, 7", "gfx1201", []),
        (
            "s_set_vgpr_msb 0x40 / global_load_b32 v1, v[2:3], off / s_set_vgpr_msb 0x4004 / ds_store_addtid_b32 v1",
            "gfx1250",
            [4],
        ),
        (f"{LOAD1} / global_load_dword v1 v1 s[0:1]", "gfx942", [2]),
        (f".type a,@function / a: / {LOAD1} / s_trap 2 / .type b,@function / b: / v_mov_b32 v1, 0", "gfx942", []),
        (f".type a,@function / a: / {LOAD1} / .type b,@function / b: / v_mov_b32 v1, 0", "gfx942", [6]),
        (f".type a,@function / a: / {LOAD1} / .Lfunc_end0: / .type b,@function / b: / v_mov_b32 v1, 0", "gfx942", []),
        (f"top: / v_mov_b32 v3, v1 / {LOAD1} / s_cbranch_scc1 top", "gfx942", [2]),
        (f"1: v_mov_b32 v3, v1 / {LOAD1} / s_cbranch_scc1 1b", "gfx942", [1]),
    ],
)
def test_register_hazards(text, arch, lines):
    report = explain(text, arch)
    assert report.complete and errors(report) == lines


def test_an_error_names_the_load_the_path_and_the_mend():
    (finding,) = explain(
        f"{LOAD1} / s_cbranch_scc1 skip / {LOAD2} / skip: / s_waitcnt vmcnt(1) / v_mov_b32 v3, v1"
    ).findings
    assert all(
        part in finding.message
        for part in ("v1 is read", "line 1", "takes the branch on line 2", "`s_waitcnt vmcnt(0)`")
    )


def test_a_copy_pending_at_a_read_is_stated_and_not_an_error():
    copy = "buffer_load_dword v0, s[0:3], 0 offen lds"
    report = explain(f"{copy} / {copy} / s_waitcnt vmcnt(1) / ds_read_b32 v1, v0 offset:0x400", "gfx950")
    (wait,), (finding,) = report.waits, report.findings
    assert (wait.retires, wait.pending, wait.loosest) == ((1,), (2,), {"vmcnt": 1})
    assert (
        (finding.severity, finding.line) == ("note", 4) and "line 2" in finding.message and "unknown" in finding.message
    )


def test_a_read_pending_at_a_barrier():
    report = explain("ds_load_b32 v1, v0 / s_wait_asynccnt 0 / s_barrier_signal -1 / s_barrier_wait -1", "gfx1250")
    assert [(each.line, each.pending) for each in report.barriers] == [(3, (1,)), (4, (1,))]
    assert kinds(report) == ["pending-at-barrier"]


def test_a_copy_that_one_path_leaves_pending():
    report = explain(f"{COPY} / s_cbranch_scc1 skip / {COPY} / skip: / s_wait_asynccnt 1", "gfx1250")
    assert (report.waits[0].retires, report.waits[0].pending) == ((1,), (1, 3))
    assert kinds(report) == ["path-dependent"] and "takes the branch on line 2" in report.findings[0].message


@pytest.mark.parametrize(
    ("text", "loosest", "notes"),
    [
        (f"{LOAD1} / {LOAD2} / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1 / s_endpgm", [1], ["stricter-than-needed"]),
        (f"{LOAD1} / {LOAD2} / s_waitcnt vmcnt(0) / v_add_f32 v3, v1, v2", [0], []),
        (f"{LOAD1} / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1 / s_waitcnt vmcnt(0)", [0, 63], ["does-nothing"]),
        (f"{LOAD1} / {LOAD2} / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1 / s_barrier", [0], []),
        (f"{LOAD1} / {LOAD2} / s_waitcnt vmcnt(0) / buffer_inv sc1", [0], []),
        (f"{LOAD1} / global_store_dword v0, v5, s[0:1] / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1", [0], []),
        ("ds_write_b32 v0, v1 / s_waitcnt lgkmcnt(0) / s_endpgm", [0], []),
        ("s_waitcnt vmcnt(0) / s_barrier", [0], []),
        (
            "s_load_dword s4, s[0:1], 0 / ds_read_b32 v1, v0 / ds_read_b32 v2, "
            "v0 / s_waitcnt lgkmcnt(0) / v_mov_b32 v3, v1",
            [0],
            [],
        ),
        (".type f,@function / f: / s_waitcnt vmcnt(0) / s_setpc_b64 s[30:31]", [0], []),
    ],
)
def test_loosest(text, loosest, notes):
    report = explain(text)
    assert [count for wait in report.waits for count in wait.loosest.values()] == loosest and kinds(report) == notes


@pytest.mark.parametrize(
    "line",
    ["global_teleport v1, v0", "s_setpc_b64 s[4:5]", "s_swappc_b64 s[30:31], s[4:5]", "s_branch nowhere",
     "s_branch 7", "MY_MACRO 1", "v_mov_b32 v[unknown], 0", "s_wait_loadcnt 0", "s_waitcnt vmcnt(n)",
     ".byte 1", "v_movrels_b32 v1, v2", "+ s_nop 0"],
)  # fmt: skip
def test_what_cannot_be_followed_is_never_clean(line):
    report = explain(f"s_nop 0 / {line} / s_endpgm")
    assert not report.complete and [(each.kind, each.line) for each in report.findings] == [("incomplete", 2)]
    assert "INCOMPLETE" in str(report)


def test_alu_waits_are_shown_and_said_not_to_be_checked():
    report = explain("s_wait_alu 0xfffe / s_delay_alu instid0(VALU_DEP_1) / s_wait_xcnt 0", "gfx1250")
    assert report.unchecked == (1, 2) and kinds(report) == ["not-checked"] and not report.waits


def test_kernels_and_loops_are_told_apart():
    kernel = (
        f"{{0}}: / .LBB0_1: / {LOAD1} / s_waitcnt vmcnt(0) / v_mov_b32 v2, "
        f"v1 / s_cbranch_scc1 .LBB0_1 / {LOAD2} / s_endpgm"
    )
    report = explain(f"{kernel.format('a')} / {kernel.format('b')}")
    assert [each.name for each in report.kernels] == ["a", "b"] and not errors(report)
    assert [(each.first, each.last) for each in report.loops] == [(3, 6), (11, 14)]


def test_the_target_comes_from_the_file_or_is_asked_for():
    assert fv.explain('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"\ns_endpgm').arch == "gfx90a"
    for source, arch, words in [
        ("s_endpgm", None, "pass arch"),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\ns_endpgm', "gfx1100", "says that it is for gfx90a"),
        ("shader main\n  type(CS)\nend", "gfx942", "SP3"),
        ("missing.s", "gfx942", "No such file"),
        ("; only a comment", "gfx942", "no AMDGPU instructions"),
    ]:
        with pytest.raises(fv.FlyvizError, match=words):
            fv.explain(source, arch)


LOOP = [
    "top:",
    "v_mov_b32 v3, v1",
    LOAD1,
    LOAD2,
    "s_waitcnt vmcnt(1)",
    "v_mov_b32 v4, v2",
    "s_cbranch_scc1 top",
    "s_endpgm",
]
MACRO = (
    f".macro fetch reg\nglobal_load_dword v[\\reg], v0, s[0:1]\n.endm\n.if 1\nfetch 1\n.endif\n.rept 2\n{LOAD2}\n"
    ".endr\ns_waitcnt vmcnt(3)\nv_mov_b32 v3, v1"
)


def test_code_objects_and_listings(tmp_path):
    path = build_object("gfx942", "\n".join(LOOP), tmp_path / "k.o")
    for report in (fv.explain(str(path)), fv.explain(run("llvm-objdump-22", "-d", path).stdout, "gfx942")):
        assert report.complete and len(report.loops) == 1
        assert [report.listing.text.split("\n")[line - 1].split()[:3] for line in errors(report)] == [
            ["v_mov_b32_e32", "v4,", "v2"]
        ]


def test_macros_keep_their_lines():
    program("llvm-mc-22")
    report = fv.explain(MACRO, "gfx942")
    assert report.complete and errors(report) == [11] and "line 5" in report.findings[0].message


def test_long_words():
    words = [
        f".long {word & 0xFFFFFFFF:#x}" + f", {word >> 32:#x}" * bool(word >> 32)
        for word in assemble("gfx942", LOOP[1:6])
    ]
    assert errors(fv.explain("\n".join(words), "gfx942")) == [5]
    assert not fv.explain(".long 0xffffffff\ns_endpgm", "gfx942").complete


@pytest.mark.parametrize("text", [MACRO, ".long 0xbf8cc07f"])
def test_a_missing_tool_makes_the_report_incomplete(text, no_llvm_tools):
    report = fv.explain(text, "gfx942")
    assert not report.complete and any("needs llvm-mc" in each.message for each in report.findings)


TRACE = [
    (LOAD1, 8, 0),
    (LOAD2, 8, 0),
    ("s_waitcnt vmcnt(1)", 4, 900),
    ("v_mov_b32 v3, v1", 4, 0),
    ("s_cbranch_scc1 65529", 4, 0),
    ("s_endpgm", 4, 0),
]


def trace_rows():
    address = 4096
    for text, size, stall in TRACE:
        yield text, address, stall
        address += size


def test_profiler_traces(tmp_path):
    rows = [
        ["; k", 0, 0, "", 2, 4096, 0, 0, 0, 0],
        *([text, 0, 0, "k.py:7", 2, at, 3, stall, stall, 0] for text, at, stall in trace_rows()),
    ]
    (tmp_path / "code.json").write_text(json.dumps({"code": rows}))
    table = [
        "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source",
        *(f'2,{at},"{text}",3,{stall},{stall},0,k.py:7' for text, at, stall in trace_rows()),
    ]
    resaved = (
        "\ufeff"
        + "\r\n".join(row.replace(",", ";").replace("; ", ", ").replace('"', "") + ";" for row in table)
        + "\r\n;;;\r\n"
    )
    for source in (tmp_path, "\n".join(table), resaved):
        report = fv.explain(source, "gfx942")
        (wait,) = report.waits
        assert report.complete and (wait.line, wait.retires, wait.stall, wait.hits, wait.source) == (
            4,
            (2, 3),
            900,
            3,
            "k.py:7",
        )
    assert "300 a hit: 2 global_load_dword" in report.plot().html()
    assert not fv.explain("\n".join([table[0], *table[:0:-1]]), "gfx942").complete


def test_the_queue_fills_and_drains():
    report = explain(f"{LOAD1} / {LOAD2} / s_waitcnt vmcnt(1) / s_waitcnt vmcnt(0)")
    assert [[slot.lines for slot in report.queues(line).get("vmcnt", [])] for line in (1, 2, 3, 4)] == [
        [(1,)],
        [(1,), (2,)],
        [(2,)],
        [],
    ]


def test_two_builds_differ_by_their_waits_and_not_their_registers():
    old = "\n".join(LOOP).replace("vmcnt(1)", "vmcnt(0)")
    assert not fv.diff(old, old.replace("v1", "v9").replace("top", "again"), "gfx942").changed
    (loop,) = (each for each in fv.diff(old, "\n".join(LOOP), "gfx942").loops if each.changed)
    assert (loop.before.waits, loop.after.waits) == (("vmcnt(0)",), ("vmcnt(1)",))
    assert (loop.before.depth, loop.after.depth) == ({"vmcnt": 2}, {"vmcnt": 3})


@pytest.mark.parametrize(
    ("text", "arch"),
    [
        ("global_load_dwordx2 [v4,v5], v[2:3], off / v_mov_b32 v6, v5", "gfx942"),
        ("s_load_b32 vcc_lo, s[0:1], 0 / v_dual_cndmask_b32 v0, v1, v2 :: v_dual_mov_b32 v3, v4", "gfx1100"),
        ("s_load_dwordx2 vcc, s[0:1], 0 / v_cndmask_b32 v0, v1, v2", "gfx942"),
        (f"{LOAD1} / .pushsection .text.cold / s_waitcnt vmcnt(0) / .popsection / v_mov_b32 v2, v1", "gfx942"),
        (f".section .rodata / .long 1 / .previous / {LOAD1} / v_mov_b32 v6, v1", "gfx942"),
    ],
)
def test_hazards_in_less_usual_spellings(text, arch):
    assert kinds(explain(text, arch)) == ["read-while-pending"]


@pytest.mark.parametrize(
    "text",
    [
        f"{LOAD1} sc1 / s_waitcnt vmcnt(0) / {LOAD2} sc1 / s_waitcnt vmcnt(0) / v_add_u32 v4, v1, v2 / s_endpgm",
        f"{LOAD1} / s_waitcnt vmcnt(0) / ds_add_u32 v5, v6 / s_waitcnt vmcnt(0) / v_mov_b32 v4, v1 / s_endpgm",
        f"{LOAD1} / s_waitcnt vmcnt(0)",
    ],
    ids=["a flag and then its data", "a signal in LDS", "a fragment that ends"],
)
def test_a_wait_that_may_order_memory_is_kept(text):
    assert explain(text).waits[0].loosest == {"vmcnt": 0}


def test_a_diff_sees_a_moved_wait_and_a_new_loop():
    old = f"top: / {LOAD1} / s_waitcnt vmcnt(0) / v_mov_b32 v3, v1 / s_cbranch_scc1 top"
    moved = old.replace("s_waitcnt vmcnt(0) / v_mov_b32 v3, v1", "v_mov_b32 v3, v1 / s_waitcnt vmcnt(0)")
    assert fv.diff(explain(old), explain(moved)).loops[1].after.errors == 1
    grown = fv.diff(explain(old), explain(f"new: / ds_write_b32 v0, v2 / s_cbranch_scc0 new / {old}"))
    assert [(loop.before is None, loop.changed) for loop in grown.loops] == [
        (False, False),
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"{LOAD1} / .clear_registers 1, 4",
        f"{LOAD1} / .dc.l 0x7e060301",
        f"#define ACC v1 / {LOAD1} / v_mov_b32 v2, ACC",
        f"{LOAD1} / v_mov_b32 v2, %[x]",
        "lds_direct_load v1 / v_mov_b32 v2, v1",
    ],
)
def test_code_that_may_hide_a_use_is_not_clean(text):
    assert not explain(text, "gfx1100").complete


def test_the_wait_that_llvm_adds_for_an_acquire_is_kept():
    def waits(ordering):
        module = f"""define amdgpu_kernel void @k(ptr addrspace(3) %flag, ptr addrspace(1) %data) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, ptr addrspace(1) %data, i32 %lane
          %a = load atomic i32, ptr addrspace(3) %flag syncscope("workgroup") {ordering}, align 4
          %b = load i32, ptr addrspace(1) %p
          %c = mul i32 %a, %b
          store i32 %c, ptr addrspace(1) %p
          ret void
        }}"""
        return fv.explain(run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", text=module).stdout).waits

    assert len(waits("acquire")) == len(waits("monotonic")) + 1
    assert waits("acquire")[1].loosest == {"lgkmcnt": 0}


def test_the_target_line_of_newer_compilers():
    assert fv.explain('.amdgcn_target "amdgpu9.0a-amd-amdhsa-unknown-gfx90a"\ns_endpgm').arch == "gfx90a"
