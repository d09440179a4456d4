"""Each check's verdict, on cases where LLVM's own waits or the ordering classes give the answer."""

import pytest
from oracles import kinds, run

import flyviz as fv
from flyviz.analysis import in_flight

LOAD, USE = "global_load_dword v1, v0, s[0:1]", "v_mov_b32 v9, v1"
LDS_READS = " / ".join(f"ds_read_b32 v{vgpr}, v0" for vgpr in range(1, 17))


def explain(text, arch="gfx942", **options):
    return fv.explain(text.replace(" / ", "\n"), arch, **options)


def test_checks_are_chosen_by_name():
    text = f"ds_write_b32 v0, v5 / s_barrier / {LOAD} / {USE} / s_endpgm"
    assert kinds(explain(text)) == ["pending-at-barrier", "read-while-pending"]
    assert kinds(explain(text, checks=["registers"])) == ["read-while-pending"]
    assert kinds(explain(text, checks="lds, timing")) == ["pending-at-barrier"]
    with pytest.raises(fv.FlyvizError, match="Unknown check 'register'"):
        explain(text, checks=["register"])


@pytest.mark.parametrize(
    ("use", "is_accepted"),
    [
        (f"{USE} ; flyviz: accept read-while-pending", True),
        (f"  // Flyviz: accept incomplete, Read-While-Pending (v1 is a dummy)\n{USE}", True),
        (f"{USE} ; flyviz: accept overwrite-while-pending", False),
        (f"s_nop 0 ; flyviz: accept read-while-pending\n{USE}", False),
        (f"{USE}\n; flyviz: accept read-while-pending", False),
    ],
)
def test_a_comment_accepts_one_kind_of_finding_on_one_line(use, is_accepted):
    report = explain(f"{LOAD} / {use} / s_endpgm")
    assert (report.passes, len(report.accepted), len(report.findings)) == (is_accepted, is_accepted, not is_accepted)


def test_an_accepted_gap_passes_and_the_report_still_says_that_it_is_incomplete():
    report = explain("s_setpc_b64 s[4:5] ; flyviz: accept incomplete")
    assert report.passes and not report.complete and "INCOMPLETE" in str(report)


@pytest.mark.parametrize(("wait", "expected"), [("s_nop 0", ["return-while-pending"]), ("s_waitcnt vmcnt(0)", [])])
def test_a_function_may_not_return_with_its_result_in_flight(wait, expected):
    text = f".type f,@function / f: / s_waitcnt 0 / global_load_dword v0, v[0:1], off / {wait} / s_setpc_b64 s[30:31]"
    assert kinds(explain(text), "error", "warning") == expected


@pytest.mark.parametrize(
    ("text", "arch", "expected"),
    [
        ("s_load_dword s4, s[0:1], 0 / v_add_co_u32 v1, s[4:5], v2, v3", "gfx942", "overwrite-while-pending"),
        ("s_load_dword s4, s[0:1], 0 / s_cmp_eq_u32 s4, 0", "gfx942", "read-while-pending"),
        ("s_load_dword vcc_lo, s[0:1], 0 / s_cbranch_vccz end / end: s_endpgm", "gfx942", "read-while-pending"),
        ("s_barrier_leave / s_cselect_b32 s0, 1, 0", "gfx1201", "read-while-pending"),
        (
            "image_bvh8_intersect_ray v[0:9], [v[10:11], v[12:13], v[14:16], v[17:19], v20], s[0:3] / "
            "v_mov_b32 v30, v15",
            "gfx1201",
            "read-while-pending",
        ),
        ("ds_load_u16_d16 v1, v0 / v_add_f16 v1.h, v2.l, v2.l", "gfx1100", "overwrite-while-pending"),
    ],
)
def test_implicit_and_second_results_are_tracked(text, arch, expected):
    assert kinds(explain(text, arch), "error", "warning") == [expected]


def test_async_loads_and_stores_keep_no_order_with_each_other():
    load, store = "global_load_async_to_lds_b32 v0, v1, s[0:1]", "global_store_async_from_lds_b32 v1, v0, s[0:1]"
    assert explain(f"{load} / {store} / s_wait_asynccnt 1", "gfx1250").waits[0].retires == ()
    assert explain(f"{load} / {load} / s_wait_asynccnt 1", "gfx1250").waits[0].retires == (1,)


def test_a_full_counter_is_given_as_the_reason():
    (note,) = explain(f"{LDS_READS} / s_waitcnt lgkmcnt(14) / v_mov_b32 v30, v1 / s_endpgm").findings
    assert "the counter is full" in note.message


def test_the_wait_that_llvm_puts_between_two_halves_of_a_register_is_kept():
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr addrspace(1) %in) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %near = getelementptr half, ptr addrspace(3) %lds, i32 %lane
      %far = getelementptr half, ptr addrspace(1) %in, i32 %lane
      %low = load half, ptr addrspace(3) %near
      %high = load half, ptr addrspace(1) %far
      %one = insertelement <2 x half> poison, half %low, i32 0
      %both = insertelement <2 x half> %one, half %high, i32 1
      store <2 x half> %both, ptr addrspace(1) %out
      ret void
    }"""
    isa = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", text=source).stdout
    assert "_d16" in isa and kinds(fv.explain(isa, checks="registers, timing")) == []


def guarded_stores(count):
    store = "s_cbranch_execz .L{0}\nglobal_store_dword v0, v2, s[0:1]\n.L{0}:\n"
    return "".join(store.format(number) for number in range(count)) + "s_waitcnt vmcnt(3)\ns_endpgm"


def test_guarded_stores_take_work_in_proportion_and_keep_their_lines(monkeypatch):
    count = 2000
    monkeypatch.setattr(in_flight, "MAX_WORK", 150 * count)  # one entry for each store in each state is 2,000 a store
    (wait,) = explain(guarded_stores(count)).waits
    stores = tuple(range(2, 3 * count, 3))
    # Any store may be the last that runs, and all but the last three may have three behind them.
    assert (wait.pending, wait.retires) == (stores, stores[:-3])


def test_too_much_work_is_refused_with_a_way_out(monkeypatch):
    monkeypatch.setattr(in_flight, "MAX_WORK", 1000)
    with pytest.raises(fv.FlyvizError, match="explain one kernel or loop"):
        explain(guarded_stores(2000))
