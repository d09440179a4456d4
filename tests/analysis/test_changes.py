"""`diff`: what is a change and what is none, and how it reads."""

import json
import random
from dataclasses import replace

import pytest
from oracles import build_object, calls_made

import flyviz as fv
from flyviz.analysis.changes import costs
from flyviz.analysis.changes.pairing import anything, in_any_order, in_order
from flyviz.analysis.occupancy.declared import occupancy_of
from flyviz.isa.listing import Timing
from flyviz.shown import as_data

LOAD, WAIT = "global_load_dword v1, v0, s[0:1]", "s_waitcnt vmcnt(0)"
USE, COPY = "v_add_f32 v3, v1, v1", "buffer_load_dword v0, s[0:3], 0 offen lds"
READ = f"ds_read_b32 v1, v0 / s_waitcnt lgkmcnt(0) / {USE}"
MATRIX = " / ".join(["v_mfma_f32_32x32x8_f16 v[32:47], v[16:17], v[18:19], v[32:47]"] * 32)


def explain(code, arch="gfx942", **options):
    return fv.explain(f"{code} / s_endpgm".replace(" / ", "\n"), arch, **options)


def diff(old, new, arch="gfx942", **options):
    return fv.diff(explain(old, arch, **options), explain(new, arch, **options))


def loop(body, name="top"):
    return f"{name}: / {body} / s_cbranch_scc1 {name}"


def said(changes, topic):
    regions = (*changes.kernels, *changes.loops)
    return [difference for region in regions for difference in region.differences if difference.topic == topic]


def test_a_load_that_moves_above_matrix_work_is_a_gain():
    late, early = (
        explain(loop(f"{MATRIX} / {LOAD} / {WAIT} / {USE}")),
        explain(loop(f"{LOAD} / {MATRIX} / {WAIT} / {USE}")),
    )
    changes = fv.diff(late, early)
    assert [region.changed for region in changes.loops] == [False, True]
    assert f"{late.loops[0].cost.cycles:,} → {early.loops[0].cost.cycles:,} cycles a trip, modelled" in str(changes)
    assert f"guards the same work. Stall: {late.waits[0].estimate} → 0 cycles, modelled" in str(changes)
    assert {difference.trend for difference in said(changes, "cost")} == {"better"}
    assert {difference.trend for difference in said(fv.diff(early, late), "cost")} == {"worse"}


def test_an_unrolled_loop_is_not_called_worse():
    changes = diff(loop(MATRIX), loop(f"{MATRIX} / {MATRIX}"))
    (cost,) = changes.loops[1].differences
    assert cost.trend == "changed" and "32 → 64 matrix instructions" in cost.message


def test_a_new_race_comes_first():
    safe, racy = f"{COPY} / {WAIT} / s_barrier / {READ}", f"{COPY} / s_barrier / {READ} / {WAIT}"
    changes = diff(safe, racy)
    assert [(error.kind, error.line) for error in changes.new_errors] == [("lds-race", 3)]
    assert "New error" in str(changes).split("\n")[1] and str(changes).endswith("1 new error.")
    assert said(changes, "barrier")[0].now == "Follows 1 copy, with 1 copy in flight."
    mended = diff(racy, safe)
    assert not mended.new_errors and mended.mended_errors == changes.new_errors


def test_the_region_with_a_new_error_comes_before_a_costlier_one():
    old = f"{loop(f'{MATRIX} / {LOAD} / {WAIT} / {USE}')} / {loop(f'{LOAD} / {WAIT} / {USE}', 'next')}"
    new = f"{loop(f'{LOAD} / {MATRIX} / {WAIT} / {USE}')} / {loop(f'{LOAD} / {USE} / {WAIT}', 'next')}"
    assert ", loop 2 " in str(diff(old, new)).split("\n")[0]


def test_one_error_for_another_is_a_new_error():
    changes = diff(f"{LOAD} / {USE}", f"{LOAD} / v_mov_b32 v1, 0")
    assert [error.kind for error in changes.new_errors] == ["overwrite-while-pending"]


def test_of_errors_that_say_the_same_the_new_one_is_named():
    faulty = f"{LOAD} / {USE} / {WAIT}"
    (error,) = diff(faulty, f"global_load_dword v5, v0, s[0:1] / v_mov_b32 v6, v5 / {WAIT} / {faulty}").new_errors
    assert error.line == 2


def test_an_accepted_error_is_neither_new_nor_mended():
    plain, accepted = f"{LOAD} / {USE}", f"{LOAD} / {USE} ; flyviz: accept read-while-pending"
    assert explain(accepted).accepted
    changes = diff(plain, accepted)
    assert not changes.new_errors and not changes.mended_errors and "now accepted" in str(changes)
    assert diff(accepted, plain).new_errors


@pytest.mark.parametrize(
    ("old", "new", "arch", "topic", "words"),
    [
        ("s_barrier / v_nop / s_barrier", "s_barrier / v_nop", "gfx942", "barrier", "An `s_barrier` is gone."),
        (f"s_barrier / {READ}", f"{READ} / s_barrier", "gfx942", "barrier", "now: Follows 1 LDS read"),
        ("s_wait_alu 0xfffe / v_nop", "v_nop", "gfx1201", "padding", "`s_wait_alu`: 1 → 0. Gone: `s_wait_alu 0xfffe`"),
        ("s_wait_alu 0xfffe", "s_wait_alu 0xfffd", "gfx1201", "padding", "as many, with other operands"),
        ("s_nop 1", "s_nop 3", "gfx942", "padding", "Gone: `s_nop 1`. New: `s_nop 3`."),
        (f"{LOAD} / {WAIT}", f"{COPY} / {WAIT}", "gfx942", "wait", "was: Retires one load.\n"),
        (loop(f"{LOAD} / {WAIT} / {USE}"), loop(f"{WAIT} / {USE} / {LOAD}"), "gfx942", "wait", "the previous trip's"),
        (f"{LOAD} / {WAIT} / {USE}", f"{LOAD} / {WAIT} / ds_write_b32 v0, v1", "gfx942", "wait", "by LDS writes"),
        (f"{LOAD} / {WAIT}", LOAD, "gfx942", "wait", "The wait for `vmcnt(0)` is gone."),
        ("v_nop", loop(f"{LOAD} / {WAIT}"), "gfx942", "structure", "New, with 1 load and 1 wait"),
    ],
)
def test_changes(old, new, arch, topic, words):
    changes = diff(old, new, arch)
    assert said(changes, topic) and words in str(changes)
    assert any(region.changed for region in changes.loops)
    assert said(diff(new, old, arch, checks="registers"), topic)


def test_bank_conflicts():
    def strided(shift):
        return f"v_lshlrev_b32 v0, {shift}, v0 / {READ}"

    (difference,) = said(diff(strided(2), strided(4), threads=64), "bank conflict")
    assert (difference.trend, difference.message) == ("worse", "Bank conflicts: none → 4-way in 1 LDS read.")
    unknown = diff(strided(4), f"{LOAD} / {WAIT} / v_mov_b32 v0, v1 / {READ}", threads=64)
    assert [difference.trend for difference in said(unknown, "bank conflict")] == ["changed"]


def test_occupancy():
    def with_vgprs(count):
        descriptor = f".amdhsa_kernel k\n.amdhsa_next_free_vgpr {count}\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel"
        program = fv.explain(f"k:\ns_endpgm\n{descriptor}", "gfx942").program
        return occupancy_of(program, program.kernels[0], None, None)

    assert not list(costs.occupancy(with_vgprs(120), with_vgprs(128)))
    same = diff("v_nop", "v_nop")
    kernel = replace(same.kernels[0], differences=tuple(costs.occupancy(with_vgprs(128), with_vgprs(136))))
    text = str(replace(same, kernels=(kernel,)))
    assert "worse    Occupancy: 4 → 3 waves a SIMD, modelled, with 128 → 136 VGPRs." in text
    assert text.endswith("1 kernel changed as a whole.")


def test_measured_cycles_are_compared_only_between_traces():
    report = explain(loop(f"{LOAD} / {WAIT} / {USE}"))

    def traced(hits, stall):
        timings = {line: Timing(hits, 0, 4 * hits) for line in (2, 4, 5)} | {
            3: Timing(hits, stall * hits, stall * hits)
        }
        return replace(report, listing=replace(report.listing, timings=timings))

    assert "512 → 112 cycles a trip, measured: 500 → 100 stalled." in str(fv.diff(traced(10, 500), traced(70, 100)))
    mixed = fv.diff(report, traced(10, 500))
    assert not mixed.changed and "Only one build is a trace" in str(mixed)


FAULTY = " / ".join(
    [
        f"k: / v_lshlrev_b32 v0, 4, v0 / {COPY} / s_barrier / {READ}",
        loop(f"{LOAD} / s_cbranch_vccz skip / {WAIT} / skip: / {USE} / s_nop 1 / {WAIT} / {WAIT}"),
    ]
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("v1", "v71"),
        ("s[0:1]", "s[8:9]"),
        ("top", "again"),
        (" / ", " ; note /  / "),
        (" / v_add", " / .Ltmp0: / v_add"),
    ],
)
def test_registers_lines_comments_and_labels_are_no_change(old, new):
    assert {"lds-race", "read-while-pending"} <= {finding.kind for finding in explain(FAULTY).findings}
    changes = diff(FAULTY, FAULTY.replace(old, new))
    assert not changes.changed and str(changes) == "None of 2 regions changed."


def test_a_code_object_is_no_change_from_its_text(tmp_path):
    text = ".type k,@function\n.type j,@function\n"
    text += "k:\ns_wait_alu 0xfffe\ns_endpgm\n.p2alignl 6, 0xbf800000\nj:\ns_nop 0\ns_endpgm"
    assert not fv.diff(text, build_object("gfx1201", text, tmp_path / "k.o"), "gfx1201").changed


def test_nops_after_a_kernels_end_are_no_change():
    assert not fv.diff("v_nop\ns_endpgm", "v_nop\ns_endpgm\ns_nop 0\ns_nop 0", "gfx942").changed
    assert fv.diff("v_mov_b32 v0, 0", "v_mov_b32 v0, 0\ns_nop 0", "gfx942").changed


def test_it_says_which_build_is_incomplete_and_why():
    whole, broken = "v_nop", "s_cbranch_scc1 nowhere"
    for old, new, builds in (
        (broken, whole, "the old build"),
        (whole, broken, "the new build"),
        (broken, broken, "both"),
    ):
        changes = diff(old, new)
        assert not changes.complete and f"INCOMPLETE: parts of {builds}" in str(changes)
        assert "build, line 1: Not followed: the branch target `nowhere`" in str(changes)
        assert "INCOMPLETE" in changes._repr_html_()


def test_reports_that_were_not_made_alike_say_so():
    code = f"{LOAD} / {WAIT} / {USE}"
    changes = fv.diff(explain(code), explain(code, "gfx950", checks="registers", threads=64))
    assert not changes.changed and len(changes.caveats) == 3


def test_json_has_the_documented_names():
    data = json.loads(json.dumps(as_data(diff(f"{LOAD} / {WAIT} / {USE}", f"{LOAD} / {USE}"))))
    assert (data["changed"], data["complete"], data["new_errors"][0]["line"]) == (True, True, 2)
    (region,) = data["loops"]
    assert region["changed"] and region["differences"][0]["topic"] == "error"
    assert {"waits": ["vmcnt(0)"], "retired": [1], "depth": {"vmcnt": 1}, "errors": 0}.items() <= region[
        "before"
    ].items()


def test_names_stay_text_in_html():
    old, new = explain("v_nop"), explain("s_barrier")
    marked = replace(new, kernels=(replace(new.kernels[0], name="<i>k</i>"),))
    html = fv.diff(old, marked)._repr_html_()
    assert "&lt;i&gt;k" in html and "<i>k" not in html


def test_many_changes_are_grouped_and_the_rest_open():
    waits = " / ".join(f"s_waitcnt vmcnt({count})" for count in range(12))
    changes = diff("v_nop", f"v_nop / {waits} / s_barrier / s_barrier", checks="registers")
    assert "and 8 more wait changes" in str(changes) and "vmcnt(11)" in changes._repr_html_()
    assert [difference.lines_after for difference in said(changes, "barrier")] == [(14, 15)]


def test_a_changed_loop_pairs_with_its_like_past_a_new_one():
    changes = diff(loop(f"{LOAD} / {WAIT}"), f"{loop(READ, 'first')} / {loop(f'{LOAD} / {LOAD} / {WAIT}')}")
    assert [region.before is None for region in changes.loops] == [False, True, False]


@pytest.mark.parametrize("pair_up", [in_order, in_any_order])
def test_pairing_loses_nothing(pair_up):
    rng = random.Random(0)
    for length in (0, 1, 5, 40, 350):
        old, new = ([(rng.randrange(4), index) for index in range(length + rng.randrange(9))] for _ in range(2))
        pairs = list(pair_up(old, new, lambda item: item[0]))
        assert sorted(before for before, _ in pairs if before) == sorted(old)
        assert sorted(after for _, after in pairs if after) == sorted(new)
        assert all(before[0] == after[0] for before, after in pairs if before and after)


def test_pairing_is_near_linear_where_keys_repeat():
    def work(count):
        old = [number % 2 for number in range(count)]
        new = [2 if number % 7 == 0 else key for number, key in enumerate(old)]
        assert list(in_order(old, new, int, anything)) == list(zip(old, new, strict=True))
        return calls_made(lambda: list(in_order(old, new, int, anything)))

    assert work(3_000) < 4 * work(1_000)


def test_one_long_insertion_shifts_nothing():
    old = list(range(300))
    new = [*old[:100], *range(1000, 1500), *old[100:]]
    assert [after for before, after in in_order(old, new, int, anything) if before is not None] == old


def test_a_barrier_put_between_two_others_is_the_one_that_is_new():
    write, read = "ds_write_b32 v1, v0 / s_waitcnt lgkmcnt(0)", "ds_read_b32 v2, v1 / s_waitcnt lgkmcnt(0)"
    old = f"{write} / s_barrier / {read} / {write} / s_barrier / {read}"
    changes = diff(old, old.replace(f"{read} / {write}", f"{read} / s_barrier / {write}"))
    assert "line 6: A new `s_barrier`" in str(changes)
