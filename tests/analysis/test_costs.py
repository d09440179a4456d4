"""Modelled costs, against sums worked out by hand from round parameters. Lines are separated by ` / `."""

import json

import pytest
from oracles import flyviz
from simulation.test_races import kernel

import flyviz as fv

ROUND = {"L2": 400, "DRAM": 600, "LDS": 60, "return gap": 1, "bytes a cycle": 1 << 20}  # so a load takes 500
LOAD, USE, DRAIN = "global_load_dword v20, v30, s[0:1]", "v_mov_b32 v21, v20", "s_waitcnt vmcnt(0)"
MFMA = "v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[18:19], v[0:15]"  # 8 passes of 4 cycles
ADD = "v_add_u32 v22, v23, v24"
IN_WAVE_0 = "v_readfirstlane_b32 s9, v0 / s_cmp_eq_u32 s9, 0"


def explain(text, arch="gfx942", assuming=(), **options):
    model = fv.Model.of(arch).assuming(ROUND | dict(assuming))
    return fv.explain(text.replace(" / ", "\n"), arch, model=model, **options)


def times(count, line):
    return " / ".join([line] * count)


def looped(body, trips=4):
    return f"s_mov_b32 s8, {trips} / loop: / {body} / s_sub_u32 s8, s8, 1 / s_cmp_lg_u32 s8, 0 / s_cbranch_scc1 loop"


@pytest.mark.parametrize(
    ("work", "arch", "cycles"),
    [
        (ADD, "gfx942", 4),
        ("s_nop 6", "gfx942", 28),
        ("v_exp_f32 v22, v23", "gfx942", 16),
        ("v_exp_f32 v22, v23", "gfx950", 8),
        (times(3, MFMA), "gfx942", 2 * 32 + 4),  # the last has only issued
        (f"{MFMA} / {times(7, ADD)} / {MFMA}", "gfx942", 32 + 4),  # the additions are under the first
        ("s_sleep 2", "gfx942", 4 + 128),
    ],
)
def test_work_between_a_load_and_its_wait_is_hidden(work, arch, cycles):
    report = explain(f"{LOAD} / {work} / {DRAIN} / {USE}", arch)
    (wait,), (load,) = report.waits, report.loads
    assert (load.latency, load.hidden, wait.estimate) == (500, 4 + cycles, 500 - 4 - cycles)


def test_moving_a_load_above_the_matrix_work_hides_it():
    late, early = (
        explain(looped(" / ".join(body))).loops[0].cost
        for body in ([times(32, MFMA), LOAD, DRAIN, USE], [LOAD, times(32, MFMA), DRAIN, USE])
    )
    assert (early.cycles, early.waiting, early.matrix_busy) == (32 * 32, 0, 1)
    assert (late.cycles, late.waiting) == (31 * 32 + 4 + 500 + 4 * 4, 496)
    assert late.mix == {"matrix": 32, "scalar": 4, "memory": 1, "vector": 1} and late.trips == 4


def test_loads_return_in_order_and_no_faster_than_the_rate():
    loads = " / ".join(f"global_load_dwordx4 v[{4 * n}:{4 * n + 3}], v30, s[0:1]" for n in range(4))
    text = f"{loads} / s_waitcnt vmcnt(3) / {DRAIN}"
    for threads, each in ((64, 1024 // 32), (128, 2 * 1024 // 32)):
        assert explain(text, assuming={"bytes a cycle": 32}, threads=threads).waits[1].estimate == 3 * each


def test_a_bank_conflict_adds_its_turns():
    def stall(stride):
        return explain(f"v_mul_u32_u24 v1, {stride}, v0 / ds_read_b32 v2, v1 / s_waitcnt lgkmcnt(0)").waits[0].estimate

    assert (stall(4), stall(8), stall(128)) == (56, 56 + 2, 56 + 2 * 31)


def test_the_first_scalar_load_from_a_line_comes_from_memory():
    loads = (f"s_load_dword s4, s[0:1], {offset} / s_waitcnt lgkmcnt(0)" for offset in (0, 60, 64))
    assert [wait.estimate for wait in explain(" / ".join(loads)).waits] == [596, 44, 596]


def test_a_barrier_holds_a_wave_until_the_slowest_comes():
    report = explain(f"{IN_WAVE_0} / s_cbranch_scc0 on / {times(50, 's_nop 0')} / on: / s_barrier", threads=128)
    assert report.barriers[0].estimate == 200 // 2  # the mean of the two waves
    assert [wave.clock.now for wave in report.schedule(1)] == [3 * 4 + 200 + 4] * 2


def test_two_waves_on_a_simd_share_its_matrix_pipe():
    def trip(threads):
        return explain(looped(f"{times(8, MFMA)} / s_barrier", trips=6), threads=threads).loops[0].cost

    assert (trip(256).cycles, trip(512).cycles, trip(512).matrix_busy) == (8 * 32, 16 * 32, 1)


def test_the_costliest_waits_count_their_trips():
    once, each_trip = f"{LOAD} / {DRAIN} / {USE}", "ds_read_b32 v2, v1 / s_waitcnt lgkmcnt(0) / v_mov_b32 v3, v2"
    for trips, lines in ((4, [2, 7]), (20, [7, 2])):
        assert [wait.line for wait in explain(f"{once} / {looped(each_trip, trips)}").costliest(5)] == lines


def test_a_wait_off_the_run_has_an_estimate_and_no_weight():
    report = explain(f"s_cbranch_scc1 a / {times(9, ADD)} / s_endpgm / a: / {LOAD} / {DRAIN} / {USE} / s_endpgm")
    (wait,) = report.waits
    assert (wait.estimate, wait.runs, report.weight(wait)) == (496, 0, 0)


COPY = "buffer_load_dword v1, s[4:7], 0 offen lds"


STORIES = {
    f"{times(4, COPY)} / s_waitcnt vmcnt(4)": "Retires the previous trip's four copies, and leaves this trip's.",
    f"{times(3, COPY)} / s_waitcnt vmcnt(1)": (
        "Retires the previous trip's copy and two copies of this trip, and leaves one copy of this trip."
    ),
    f"{COPY} / {LOAD} / {DRAIN}": "Retires this trip's copy and one load.",
    f"{COPY} / s_waitcnt vmcnt(2)": (
        "Retires one copy from two trips ago, and leaves the previous trip's copy and this trip's copy."
    ),
    "s_waitcnt lgkmcnt(0)": "Retires nothing.",
}


@pytest.mark.parametrize("body", STORIES)
def test_a_wait_is_told_by_trips(body):
    assert explain(looped(body, trips=6)).waits[0].story == STORIES[body]


def test_a_wait_for_the_first_trip_only_is_pointed_out():
    invariant, body = "global_load_dword v3, v0, s[2:3]", f"{DRAIN} / {{}} / {ADD} / {USE} / {LOAD}"
    kinds = [
        [finding.kind for finding in explain(f"{LOAD} / {invariant} / {looped(body.format(first))}").findings]
        for first in ("v_mul_f32 v4, v4, v3", "v_mul_f32 v4, v3, v20")
    ]
    assert kinds == [["first-trip-only"], []]


def test_where_there_is_no_cost_it_says_so():
    old = fv.explain(f"{LOAD}\n{DRAIN}\n{USE}", "gfx900")
    assert old.waits[0].estimate is None and "no timing model of gfx900" in str(old)
    assert "knows no cost for line 1" in str(explain("s_sleep_var s0", "gfx1201"))
    assert explain(f"{LOAD} / {DRAIN}", checks="registers").waits[0].estimate is None
    with pytest.raises(fv.FlyvizError, match="is for gfx1100"):
        fv.explain(LOAD, "gfx942", model=fv.Model.of("gfx1100"))


def trace(stalls):
    code = [LOAD, DRAIN, USE, "ds_read_b32 v2, v1", "s_waitcnt lgkmcnt(0)", "s_endpgm"]
    addresses, stall_at = (0, 8, 12, 16, 24, 28), dict(zip((1, 4), stalls, strict=True))
    rows = [
        [text, 0, n, "", 1, addresses[n], 1, stall_at.get(n, 0), stall_at.get(n, 0), 0] for n, text in enumerate(code)
    ]
    return json.dumps({"code": rows})


def test_a_traces_times_rank_its_waits_and_never_reach_an_estimate():
    hidden, measured = (explain(trace(stalls)) for stalls in ((0, 0), (8, 9000)))
    assert [wait.estimate for wait in hidden.waits] == [wait.estimate for wait in measured.waits] == [496, 56]
    assert [[wait.line for wait in report.costliest(2)] for report in (hidden, measured)] == [[2, 5], [5, 2]]


LATE = f"{LOAD} / {DRAIN} / {looped(f'{MFMA} / {LOAD} / {DRAIN} / {USE}')} / s_endpgm".replace(" / ", "\n")


def test_the_text_opens_on_the_hot_loop_or_else_the_worst_finding():
    first, _, wait, said, *_ = str(explain(LATE)).split("\n")
    assert first.startswith("The hot loop, loop (lines 5–11): 520 cycles a trip (modelled), 95% at waits")
    assert wait.split() == ["7", "|", "s_waitcnt", "vmcnt(0)"] and "496 cycles × 4 (modelled)" in said
    assert str(explain(f"{LOAD} / {USE} / {LATE}")).startswith("line 2: error: v20 is read")


def printed(*options):
    done = flyviz("explain", "-", "--arch=gfx942", *options, text=LATE)
    return [int(line.split()[0]) for line in done.stdout.split("\n") if line[:7].strip().isdigit() and line[8] == "|"]


def test_the_command_prints_the_top_waits_one_loop_or_all_the_code():
    assert printed("--top", 1) == [7]
    assert printed("--loop") == printed("--loop", "loop") == printed("--loop", 8) == [7, *range(5, 12)]
    assert printed("--listing") == [7, 2, 1, 2, 3, *range(5, 13)]
    assert "There are loop (lines 5–11)" in flyviz("explain", "-", "--arch=gfx942", "--loop=x", text=LATE).stderr


def test_a_study_calibrates_the_command(tmp_path):
    fv.measure("counters", fv.Model.of("gfx942").assuming({"LDS": 300})).save(tmp_path / "mine.json")
    text = "ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)"
    done = flyviz("explain", "-", "--arch=gfx942", "--study", tmp_path / "mine.json", "--json", text=text)
    assert json.loads(done.stdout)["waits"][0]["estimate"] == 296


def test_the_page_links_its_errors_and_names_its_kernel(tmp_path):
    flyviz("explain", "-", "--arch=gfx942", "--html", tmp_path / "k.html", text=f"gemm:\n{LOAD}\n{USE}\n{LATE}")
    page = (tmp_path / "k.html").read_text()
    assert "<title>gemm in &lt;stdin&gt;, on gfx942" in page and 'id="L3"' in page
    assert page.index('<a href="#L3">') < page.index("v20 is read") < page.index("The hot loop")


def test_a_full_counter_holds_the_next_load_back():
    """vmcnt counts to 63, so the 64th load issues when the first returns."""
    report = explain(f"{times(64, LOAD)} / {DRAIN}")
    assert report.kernels[0].cost.cycles == 500 + 500


def test_a_long_queue_at_a_pipe_holds_the_next_access_back():
    """A read with 32 lanes in one bank holds LDS for 64 cycles. With no room to queue, the next waits for it."""
    text = f"v_mul_u32_u24 v1, 128, v0 / {times(4, 'ds_read_b32 v2, v1')} / s_endpgm"
    roomy, tight = (explain(text, assuming={"LDS backlog": cycles}).kernels[0].cost.cycles for cycles in (1000, 1))
    assert (roomy, tight) == (6 * 4, 4 + (3 * 64 - 1) + 2 * 4)


def test_occupancy_counts_the_lds_that_a_launch_must_add():
    """gfx942 has 64 KiB, so two workgroups of four waves fit with 32 KiB each, and only one with more."""
    for last_word, waves in ((32764, 2), (32768, 1)):
        text = kernel(f"v_mov_b32 v1, 0 / ds_read_b32 v2, v1 offset:{last_word}", lds=0, most=256)
        report = fv.explain(text, "gfx942")
        assert report.kernels[0].occupancy.waves == waves
        assert f"occupancy: {waves} of 8" in str(report) and "sized at launch" in str(report)
