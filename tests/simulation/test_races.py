"""Races, barriers and bounds in small kernels whose answers follow from the rules. Lines are separated by ` / `."""

import json

import pytest
from oracles import build_object, flyviz

import flyviz as fv
from flyviz.simulation import sampling

COPY = "s_nop 0 / buffer_load_dword v1, s[4:7], 0 offen lds"
WORDS, OTHER_WAVE = "v_lshlrev_b32 v1, 2, v0", "v_xor_b32 v2, 0x100, v1"
DRAIN, SIGNAL, WAIT = "s_waitcnt lgkmcnt(0)", "s_barrier_signal -1", "s_barrier_wait -1"
WRITE, READ = "ds_write_b32 v1, v4", "ds_read_b32 v3, v2"
IN_WAVE_0 = "v_readfirstlane_b32 s9, v0 / s_cmp_eq_u32 s9, 0"


def explain(text, arch="gfx942", **options):
    return fv.explain(text.replace(" / ", "\n"), arch, checks="lds", **options)


def verdicts(text, arch="gfx942", **options):
    findings = explain(text, arch, **options).findings
    return [(finding.severity, finding.kind, finding.line) for finding in findings if finding.kind != "bank-conflict"]


def kernel(body, *, lds=1024, most=128, settings=""):
    """Its arguments are a pointer and then two numbers, `n` and `m`, through s[0:1]. The body starts on line 2."""
    arguments = [("p", 0, 8, "global_buffer"), ("n", 8, 4, "by_value"), ("m", 12, 4, "by_value")]
    listed = "".join(
        f"      - {{.name: '{name}', .offset: {offset}, .size: {size}, .value_kind: {kind}}}\n"
        for name, offset, size, kind in arguments
    )
    return f"""k:
{body} / s_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_group_segment_fixed_size {lds}
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 16
.amdhsa_accum_offset 16
{settings}
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .max_flat_workgroup_size: {most}
    .group_segment_fixed_size: {lds}
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .private_segment_fixed_size: 0
    .sgpr_count: 16
    .vgpr_count: 16
    .wavefront_size: 64
    .args:
{listed}...
.end_amdgpu_metadata
""".replace(" / ", "\n")


def double_buffer(count):
    def half(filled, used):
        return (
            f"s_mov_b32 m0, {filled} / {COPY} / s_waitcnt vmcnt({count}) / s_barrier / "
            f"ds_read_b32 v2, v1 offset:{used} / {DRAIN} / s_barrier"
        )

    return f"{WORDS} / s_mov_b32 m0, 0 / {COPY} / loop: / {half(4096, 0)} / {half(0, 4096)} / s_cbranch_scc1 loop"


def test_a_double_buffer_is_quiet_and_one_count_more_is_a_race_with_its_witness():
    assert verdicts(double_buffer(1), "gfx950") == []
    race = explain(double_buffer(2), "gfx950").races[0]
    assert (race.earlier.line, race.earlier.action, race.later.line, race.later.action) == (4, "copy", 11, "read")
    assert race.bytes == ((0, 255),)
    assert (race.mend.limits, race.mend.line, race.mend.loose_wait, race.mend.barrier) == ({"vmcnt": 1}, 10, 9, False)


def test_the_next_trip_overwrites_what_the_other_wave_reads():
    loop = (
        f"{WORDS} / {OTHER_WAVE} / loop: / {WRITE} / {DRAIN} / s_barrier / {READ} / {DRAIN} / {{}}s_cbranch_scc0 loop"
    )
    assert verdicts(loop.format("s_barrier / "), threads=128) == []
    assert verdicts(loop.format(""), threads=64) == []
    (race,) = explain(loop.format(""), threads=128).races
    assert (race.earlier.line, race.earlier.trip, race.later.line, race.later.trip) == (7, 1, 4, 2)
    assert {race.earlier.wave, race.later.wave} == {0, 1} and race.mend.barrier and not race.mend.limits


@pytest.mark.parametrize(
    ("between", "is_a_race"),
    [
        (f"s_wait_dscnt 0 / {SIGNAL} / {WAIT}", False),
        (f"{SIGNAL} / s_wait_dscnt 0 / {WAIT}", True),
        (f"{SIGNAL} / {WAIT} / s_wait_dscnt 0 / {SIGNAL} / {WAIT}", False),
        (f"s_wait_dscnt 0 / {SIGNAL}", True),
        (f"s_wait_dscnt 1 / {SIGNAL} / {WAIT}", True),
        (f"ds_swizzle_b32 v9, v9 / s_wait_dscnt 1 / {SIGNAL} / {WAIT}", False),
        (f"s_load_b32 s4, s[0:1], 0 / s_wait_dscnt 1 / {SIGNAL} / {WAIT}", True),
    ],
)
@pytest.mark.parametrize(
    "accesses", ["ds_store_b32 v1, v4 / {} / ds_load_b32 v3, v2", "ds_load_b32 v3, v2 / {} / ds_store_b32 v1, v4"]
)
def test_between_waves_an_access_must_be_retired_before_the_signal(accesses, between, is_a_race):
    report = explain(f"{WORDS} / v_xor_b32 v2, 0x80, v1 / {accesses.format(between)}", "gfx1201", threads=64)
    assert bool(report.races) == is_a_race


LOAD_IN, STORE_OUT = "global_load_async_to_lds_b32 v1, v9, s[0:1]", "global_store_async_from_lds_b32 v9, v1, s[0:1]"


@pytest.mark.parametrize(
    ("text", "is_a_race"),
    [
        ("ds_store_b32 v1, v4 / ds_load_b32 v3, v1", False),
        (f"{LOAD_IN} / ds_load_b32 v3, v1", True),
        (f"{LOAD_IN} / ds_load_b32 v3, v1 offset:128", False),
        (f"{LOAD_IN} offset:128 / ds_load_u8 v3, v1 offset:252", True),
        (f"ds_load_b32 v3, v1 / {LOAD_IN}", True),
        (f"ds_store_b32 v1, v4 / {STORE_OUT}", True),
        (f"{STORE_OUT} / ds_store_b32 v1, v4", True),
        (f"{STORE_OUT} / ds_load_b32 v3, v1", False),
        (f"{LOAD_IN} / {LOAD_IN}", False),
        (f"{LOAD_IN} / {STORE_OUT}", True),
        (f"{LOAD_IN} / {STORE_OUT} offset:512 / s_wait_asynccnt 1 / ds_load_b32 v3, v1", True),
        (f"{LOAD_IN} / {LOAD_IN} offset:512 / s_wait_asynccnt 1 / ds_load_b32 v3, v1", False),
    ],
)
def test_within_a_wave_only_a_copy_is_overtaken(text, is_a_race):
    assert bool(explain(f"{WORDS} / {text}", "gfx1250").races) == is_a_race


@pytest.mark.parametrize(
    ("access", "bytes_"),
    [
        ("ds_read_u16 v3, v1 offset:6", ((6, 7),)),
        ("ds_read_b96 v[3:5], v1", ((0, 11),)),
        ("ds_read2_b32 v[4:5], v1 offset0:1 offset1:3", ((4, 7), (12, 15))),
        ("ds_read2st64_b64 v[4:7], v1 offset1:1", ((0, 7), (512, 519))),
        ("ds_add_u32 v1, v4 offset:8", ((8, 11),)),
        (".set far, 40 / ds_read_b64 v[4:5], v1 offset:far+8", ((48, 55),)),
        ("v_mov_b32 v1, -8 / ds_read_b32 v3, v1 offset:16", ((8, 11),)),
        ("s_mov_b64 s[2:3], src_shared_base / v_mov_b32 v2, s3 / flat_load_ushort v3, v[1:2] offset:2", ((2, 3),)),
    ],
)
def test_the_bytes_of_each_kind_of_access(access, bytes_):
    fill = "s_mov_b32 m0, 0 / s_nop 0 / buffer_load_dwordx4 v9, s[4:7], 0 offen lds"
    (race,) = explain(f"v_mov_b32 v1, 0 / {fill} / {access}", "gfx950").races
    assert race.bytes == bytes_


def tensor_copy(**options):
    descriptor = fv.tdm_descriptor(shape=(64, 64), tile=(4, 16), element="f16", lds_addr=256, **options)
    words = [word for group in descriptor.groups[:2] for word in group.words]
    return " / ".join(
        [*(f"s_mov_b32 s{n}, {word}" for n, word in enumerate(words)), "tensor_load_to_lds s[0:3], s[4:11]"]
    )


@pytest.mark.parametrize(
    ("options", "bytes_"),
    [({}, ((256, 383),)), ({"padding": (8, 32, "bytes")}, ((256, 287), (296, 327), (336, 367), (376, 407)))],
)
def test_a_tensor_copy_fills_its_tile(options, bytes_):
    (race,) = explain(f"v_lshlrev_b32 v1, 4, v0 / {tensor_copy(**options)} / ds_load_b128 v[4:7], v1", "gfx1250").races
    assert race.bytes == bytes_ and race.mend.limits == {"tensorcnt": 0}


def test_two_signs_of_a_race_need_no_address():
    copy, read = "buffer_load_dword v5, s[0:3], 0 offen lds", "ds_read_b32 v1, {}"
    assert ("error", "lds-race", 2) in verdicts(f"{copy} / {read.format('v6')} / s_endpgm")
    assert ("error", "lds-race", 2) in verdicts(f"{copy} / {read.format('v5')} / s_waitcnt vmcnt(0) / s_endpgm")
    for unsure in (f"{read.format('v6')} / s_waitcnt vmcnt(0) / s_endpgm", read.format("v6")):
        assert verdicts(f"{copy} / {unsure}") == [("note", "pending-at-lds-access", 2)]
    moved = f"{copy} / v_add_u32 v5, 64, v5 / {read.format('v5')} / s_waitcnt vmcnt(0)"
    assert verdicts(moved) == [("note", "pending-at-lds-access", 3)]


def test_what_is_unknown_is_not_called_safe():
    gather = f"{WORDS} / global_load_dword v2, v1, s[2:3] / s_waitcnt vmcnt(0) / {WRITE} / {{}}{READ}"
    report = explain(gather.format(""), threads=128)
    assert [(each.kind, each.line) for each in report.findings] == [("lds-not-judged", 4)]
    assert report.workgroups[0].accesses_judged == 0 and "0 of 2 accesses judged" in str(report)
    assert verdicts(gather.format(f"{DRAIN} / s_barrier / "), threads=128) == []


@pytest.mark.parametrize(
    ("data", "expected"),
    [("v9", [("note", "shared-store", 3)]), ("v2", []), ("v0", [("error", "lds-race", 3)])],
)
def test_waves_may_store_one_value_to_one_place(data, expected):
    assert (
        verdicts(f"v_and_b32 v2, 63, v0 / v_lshlrev_b32 v1, 2, v2 / ds_write_b32 v1, {data}", threads=128) == expected
    )


def test_atomics_race_only_with_plain_accesses():
    add = "v_mov_b32 v1, 0 / ds_add_u32 v1, v0"
    assert verdicts(f"{add} / ds_max_u32 v1, v0", threads=128) == []
    assert verdicts(f"{add} / ds_read_b32 v3, v1", threads=128) == [("error", "lds-race", 3)]


def test_exec_is_known_again_after_a_branch_on_loaded_data():
    branch = (
        "v_cmp_gt_f32 vcc, v8, v9 / s_and_saveexec_b64 s[4:5], vcc / s_xor_b64 s[4:5], exec, s[4:5] / "
        "s_or_saveexec_b64 s[4:5], s[4:5] / s_xor_b64 exec, exec, s[4:5]"
    )
    for rejoin, is_certain in (("s_or_b64 exec, exec, s[4:5]", True), ("s_nop 0", False)):
        text = f"{WORDS} / {OTHER_WAVE} / {READ} / {branch} / {rejoin} / {WRITE}"
        (error,) = explain(text, threads=128).findings
        assert (error.kind, error.certain) == ("lds-race", is_certain)


def test_waves_that_poll_a_flag_are_not_judged():
    poll = f"v_mov_b32 v5, 2048 / spin: / ds_read_b32 v6, v5 / {DRAIN} / v_cmp_eq_u32 vcc, 0, v6 / s_cbranch_vccnz spin"
    text = f"{WORDS} / {OTHER_WAVE} / {WRITE} / v_mov_b32 v5, 2048 / ds_add_u32 v5, v0 / {poll} / {READ}"
    (note,) = (finding for finding in explain(text, threads=128).findings if finding.kind != "bank-conflict")
    assert note.kind == "lds-not-judged" and "polling" in note.message


STRIDED = (
    f"s_load_dword s4, s[0:1], 8 / {DRAIN} / v_lshrrev_b32 v5, 6, v0 / v_and_b32 v1, 63, v0 / "
    f"v_mad_u32_u24 v1, v5, s4, v1 / v_lshlrev_b32 v1, 2, v1 / {WRITE} / ds_read_b32 v3, v1"
)


@pytest.mark.parametrize("key", ["n", 8, "8", "0x8"])
def test_arguments_are_given_by_name_or_offset(key):
    text = kernel(STRIDED, lds=0)
    assert verdicts(text) == verdicts(text, arguments={key: 64}) == []
    assert ("error", "lds-race", 9) in verdicts(text, arguments={key: 63})


def test_a_race_that_needs_the_samples_is_only_a_warning():
    bases = f"s_load_dwordx2 s[4:5], s[0:1], 8 / {DRAIN} / {WORDS} / {OTHER_WAVE}"
    text = kernel(f"{bases} / v_lshl_add_u32 v1, s4, 2, v1 / v_lshl_add_u32 v2, s5, 2, v2 / {WRITE} / {READ}", lds=0)
    assert verdicts(text) == [("warning", "lds-race", 9)]
    assert verdicts(text, arguments={"n": 0, "m": 0}) == [("error", "lds-race", 9)]
    assert verdicts(text, arguments={"n": 0, "m": 128}) == []


def test_samples_take_a_loop_round_whatever_its_tile():
    start = f"s_load_dword s4, s[0:1], 8 / {DRAIN} / {WORDS} / {OTHER_WAVE}"
    loop = f"loop: / {WRITE} / {DRAIN} / s_barrier / {READ} / {DRAIN} / s_sub_i32 s4, s4, {{}} / s_cmp_gt_i32 s4, 0"
    for tile in (1, 64, 1024):
        assert verdicts(kernel(f"{start} / {loop.format(tile)} / s_cbranch_scc1 loop")) == [("error", "lds-race", 7)]
    once = explain(kernel(f"{start} / {loop.format(1 << 20)} / s_cbranch_scc1 loop"))
    assert [finding.kind for finding in once.findings] == ["lds-not-judged"] and "went round" in str(once)


def test_an_epilogue_is_tried_after_an_odd_and_an_even_number_of_trips():
    start = f"s_load_dword s4, s[0:1], 8 / {DRAIN} / s_lshr_b32 s4, s4, 6 / {WORDS} / {OTHER_WAVE} / v_mov_b32 v5, v1"
    trip = f"v_xor_b32 v1, 512, v1 / v_xor_b32 v2, 512, v2 / {WRITE} / {DRAIN} / s_barrier / {READ} / {DRAIN}"
    loop = f"loop: / {trip} / s_sub_i32 s4, s4, 1 / s_cmp_gt_i32 s4, 0 / s_cbranch_scc1 loop"
    for offset in (0, 512):
        (race,) = explain(kernel(f"{start} / {loop} / ds_write_b32 v5, v4 offset:{offset}")).races
        assert race.later.line == 19 and race.bytes[0][0] & 512 == offset


def test_an_object_is_run_as_its_text_is(tmp_path):
    build_object("gfx942", kernel(STRIDED, lds=0).replace("k:", ".globl k\n.type k,@function\nk:", 1), tmp_path / "k.o")
    report = fv.explain(tmp_path / "k.o", arguments={"n": 63})
    assert report.workgroups[0].threads == (128, 1, 1) and report.races


def test_a_shape_that_the_metadata_leaves_open_is_fitted_to_lds():
    ids = "v_and_b32 v5, 0x3ff, v0 / v_bfe_u32 v6, v0, 10, 10"
    tile = f"{ids} / v_lshl_add_u32 v1, v6, 5, v5 / v_lshlrev_b32 v1, 2, v1 / {WRITE} / {DRAIN} / s_barrier"
    transposed = f"v_lshl_add_u32 v2, v5, 5, v6 / v_lshlrev_b32 v2, 2, v2 / v_xor_b32 v2, 0xffc, v2 / {READ}"
    report = explain(
        kernel(f"{tile} / {transposed}", lds=4096, most=1024, settings=".amdhsa_system_vgpr_workitem_id 1")
    )
    assert report.workgroups[0].threads == (32, 32, 1) and report.passes


def test_an_access_beyond_the_kernels_lds():
    assert verdicts(kernel(f"{WORDS} / {WRITE} offset:512"), threads=128) == []
    assert verdicts(kernel(f"{WORDS} / {WRITE} offset:516"), threads=128) == [("warning", "lds-out-of-bounds", 3)]
    assert verdicts(kernel(f"{WORDS} / {WRITE} offset:516", lds=0), threads=128) == []
    assert verdicts(f"{WORDS} / {WRITE} offset:65500") == [("warning", "lds-out-of-bounds", 2)]
    assert verdicts(f"{WORDS} / {WRITE} offset:65500", "gfx950") == []


def test_waves_must_pass_as_many_barriers():
    skip = f"{IN_WAVE_0} / s_cbranch_scc1 {{0}} / s_barrier / {{0}}:"
    assert verdicts(f"{skip.format('a')} / s_endpgm", threads=128) == [("error", "barrier-mismatch", 4)]
    assert verdicts(f"{skip.format('a')} / s_endpgm", threads=64) == []
    evened_up = f"{skip.format('a')} / s_barrier / {skip.format('b').replace('scc1', 'scc0')} / s_endpgm"
    assert verdicts(evened_up, threads=128) == []


def test_waves_with_no_work_may_leave_early():
    work = f"{WORDS} / {WRITE} / {DRAIN} / s_barrier / ds_read_b32 v3, v1"
    text = f"{IN_WAVE_0} / s_cbranch_scc0 out / {work} / out: / s_endpgm"
    assert verdicts(text, threads=128) == [("note", "early-exit", 7)]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{SIGNAL} / {WAIT} / {SIGNAL} / {WAIT} / s_endpgm", []),
        (f"{SIGNAL} / s_cbranch_scc1 a / {WAIT} / a: / {SIGNAL} / {WAIT} / s_endpgm", [5]),
        (f"{SIGNAL} / s_endpgm", [2]),
        (f"{WAIT} / s_endpgm", [1]),
        (f"{SIGNAL} / {WAIT} / {WAIT} / s_endpgm", [3]),
        (f"{WAIT} / {SIGNAL}", []),
        ("s_cbranch_scc1 a / s_barrier_signal -3 / a: / s_barrier_wait -3 / s_endpgm", []),
        ("s_barrier_signal -3 / s_barrier_signal -3 / s_barrier_wait -3 / s_endpgm", [2]),
        (f"s_barrier_signal -3 / {SIGNAL} / {WAIT} / s_barrier_wait -3 / s_endpgm", []),
    ],
)
def test_the_halves_of_a_split_barrier_pair(text, lines):
    assert verdicts(text, "gfx1250") == [("error", "barrier-mismatch", line) for line in lines]


def test_a_run_that_never_ends_says_so_and_keeps_what_it_found(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_INSTRUCTIONS", 15_000)
    report = explain(f"{WORDS} / {OTHER_WAVE} / loop: / {WRITE} / {READ} / s_branch loop", threads=128)
    assert {finding.kind for finding in report.findings} == {"run-cut-short", "lds-race"}
    assert report.workgroups[0].stopped_at == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threads": 0}, "from 1 to 1,024"),
        ({"threads": (64, 32)}, "from 1 to 1,024"),
        ({"threads": "many"}, "whole number"),
        ({"arguments": [1]}, "maps names"),
        ({"arguments": {"K": 1}}, "Choose from: p, n, m"),
        ({"arguments": {16: 1}}, "start at 0, 8 and 12"),
        ({"arguments": {"n": 1 << 32}}, "does not fit"),
        ({"arguments": {"n": "1"}}, "must be a number"),
    ],
)
def test_a_bad_launch_is_refused_with_its_cause(options, cause):
    with pytest.raises(fv.FlyvizError, match=cause):
        explain(kernel(STRIDED), **options)


def test_the_command_takes_a_launch_and_gives_the_race_as_data():
    text = kernel(STRIDED, lds=0)
    assert flyviz("explain", "-", "--arch=gfx942", "--argument", "n=63", "--threads", "64x1", text=text).returncode == 0
    done = flyviz("explain", "-", "--arch=gfx942", "--argument", "n=63", "--json", text=text)
    data = json.loads(done.stdout)
    assert done.returncode == 1 and data["races"][0]["bytes"] == [[252, 255]] and data["workgroups"][0]["waves"] == 2


@pytest.mark.parametrize(
    "line", ["s_addk_i32 s4", "s_movk_i32 s4", "s_add_u32 s4, s4, 1, 2", "v_mov_b32_sdwa v1, v0 src0_sel:BYTE_9"]
)
def test_a_mistyped_instruction_makes_no_address_up(line):
    report = explain(f"s_mov_b32 s4, 0 / {line} / v_add_u32 v1, s4, v1 / ds_read_b32 v2, v1")
    assert report.lds_accesses[0].conflicts is None


def test_waves_that_copy_different_sources_to_one_place_race_and_no_barrier_is_offered():
    (race,) = explain(f"{WORDS} / s_mov_b32 m0, 0 / {COPY} / s_waitcnt vmcnt(0) / s_endpgm", threads=128).findings
    assert (race.severity, race.kind, race.edits) == ("error", "lds-race", ())


def test_a_mend_does_not_go_between_the_halves_of_a_barrier():
    text = f"{WORDS} / {OTHER_WAVE} / {WRITE} / s_wait_dscnt 0 / {SIGNAL} / {READ} / {WAIT} / s_endpgm"
    (race,) = explain(text, "gfx1201", threads=128).races
    assert race.mend.line == 5


def test_a_copy_of_12_bytes_leaves_each_lanes_fourth_word_alone():
    def races(offset):
        copy = "s_mov_b32 m0, 0 / s_nop 0 / buffer_load_dwordx3 v1, s[4:7], 0 offen lds"
        text = f"v_lshlrev_b32 v2, 4, v0 / {copy} / ds_read_b32 v3, v2 offset:{offset} / s_waitcnt vmcnt(0) / s_endpgm"
        return len(explain(text, "gfx950").races)

    assert (races(8), races(12)) == (1, 0)


def test_the_verdict_says_that_a_fragment_is_one_wave():
    text = f"{WORDS} / {OTHER_WAVE} / {WRITE} / {READ} / s_endpgm"
    assert "no race in one wave" in str(explain(text))
    assert "one wave (" not in str(explain(text, threads=64))


def test_the_limit_on_races_is_told():
    report = explain(" / ".join([WORDS, OTHER_WAVE, *[WRITE, READ, DRAIN] * 100]), threads=128)
    assert len(report.races) == 50 and any("stops at 50" in finding.message for finding in report.findings)


ASYNC_COPY = "global_load_async_to_lds_b32 v1, v1, s[0:1]"
NEXT_COPY = f"{ASYNC_COPY} offset:4096"


@pytest.mark.parametrize(
    ("between", "count"),
    [
        (NEXT_COPY, 1),
        (f"s_cbranch_scc1 on / {NEXT_COPY} / on:", 0),
        (f"s_cbranch_scc1 other / s_branch on / other: / {NEXT_COPY} / on:", 0),
        (f"s_cbranch_scc1 other / {NEXT_COPY} / s_branch on / other: / {NEXT_COPY} / on:", 1),
        (f"s_cmp_eq_u32 0, 1 / s_cbranch_scc1 on / {NEXT_COPY} / on:", 1),
    ],
)
def test_a_mends_count_holds_whichever_way_an_unknown_branch_goes(between, count):
    races = explain(f"{WORDS} / {ASYNC_COPY} / {between} / ds_load_b32 v3, v1", "gfx1250").races
    assert [race.mend.limits for race in races] == [{"asynccnt": count}]
