"""The model device runs what it is given: values, branches, EXEC, costs and caches."""

import pytest

import flyviz as fv
from flyviz.bench.devices import machine
from flyviz.bench.devices.buffers import Buffer

BASE = 1 << 40
STORE = "global_store_dword v1, v2, s[0:1]"
LOAD = {
    "gfx9": "global_load_dword v80, v10, s[20:21]\ns_waitcnt vmcnt(0)",
    "gfx10": "global_load_dword v80, v10, s[20:21]\ns_waitcnt vmcnt(0)",
    "gfx11": "global_load_b32 v80, v10, s[20:21]\ns_waitcnt vmcnt(0)",
    "gfx12": "global_load_b32 v80, v10, s[20:21]\ns_wait_loadcnt 0",
}


def words_after(*lines, lanes=1, words=None):
    buffer = Buffer(BASE, 256, words or {})
    machine.Machine(fv.Model.of("gfx942"), "\n".join(lines), [buffer], lanes).run({"s[0:1]": BASE})
    return buffer.words


def cycles(arch, *lines, **sweeps):
    return fv.measure("custom", f"model:{arch}", code="\n".join(lines), **sweeps).rows[0]["median"]


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize(
    ("setup", "on_zero", "on_nonzero"),
    [
        ("s_cmp_lg_u32 {}, 0", "scc0", "scc1"),
        ("s_lshl_b64 vcc, {}, 40", "vccz", "vccnz"),
        ("s_lshl_b64 exec, {}, 40", "execz", "execnz"),
    ],
)
def test_each_branch_has_its_own_condition(setup, on_zero, on_nonzero, value):
    for condition, is_taken in ((on_zero, not value), (on_nonzero, value)):
        lines = [setup.format(value), f"s_cbranch_{condition} over", "s_mov_b32 s2, 7", "over:", "s_mov_b64 exec, 1"]
        assert words_after(*lines, "v_mov_b32 v2, s2", STORE) == {0: 0 if is_taken else 7}


def test_shifts_move_addresses_and_each_lane_has_its_own():
    lines = ["v_lshlrev_b32 v1, 3, v0", "global_load_dword v2, v1, s[0:1]", "s_waitcnt vmcnt(0)"]
    lines += ["v_lshrrev_b32 v2, 1, v2", f"{STORE} offset:4"]
    assert words_after(*lines, lanes=3, words={0: 10, 8: 20}) == {0: 10, 4: 5, 8: 20, 12: 10, 20: 0}


def test_idle_lanes_keep_their_registers_and_touch_no_memory():
    lines = ["v_lshlrev_b32 v1, 2, v0", "v_mov_b32 v2, 1", "s_mov_b64 exec, 2", "v_mov_b32 v2, 9"]
    assert words_after(*lines, "s_mov_b64 exec, 6", STORE, "s_mov_b64 exec, 0", STORE, lanes=4) == {4: 9, 8: 1}


def test_an_address_may_be_a_pair_of_vector_registers():
    lines = ["v_mov_b32 v4, 16", "v_mov_b32 v5, s1", "v_mov_b32 v2, 3", "global_store_dword v[4:5], v2, off offset:-4"]
    assert words_after(*lines) == {12: 3}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["v_cmp_eq_u32 vcc, 0, v1", "s_cbranch_vccz end", "end:", "s_endpgm"], "where `s_cbranch_vccz end` goes"),
        ([STORE], "what `global_store_dword"),
        (["global_store_dword v0, v1, s[0:1]", "global_load_dword v1, v0, s[0:1]", "s_waitcnt 0", STORE], "what `"),
        (["global_store_dword v0, v2, s[0:1] offset:256"], "in no buffer"),
    ],
)
def test_what_depends_on_unknown_data_or_lies_in_no_buffer_is_refused(lines, words):
    with pytest.raises(fv.FlyvizError, match=words):
        words_after("ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)", *lines)


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(machine, "MAX_STEPS", 100)
    with pytest.raises(fv.FlyvizError, match="limit of 100"):
        words_after("again:", "s_branch again")


def test_a_full_counter_retires_a_load_with_no_wait():
    reads = [f"ds_read_b32 v{80 + number}, v1" for number in range(16)]
    assert cycles("gfx942", *reads, "v_mov_b32 v100, v80")
    with pytest.raises(fv.FlyvizError, match="uses v81 before a wait"):
        cycles("gfx942", *reads, "v_mov_b32 v100, v81")


@pytest.mark.parametrize(
    ("arch", "line", "each"),
    [
        ("gfx942", "v_add_f32 v80, v81, v82", 4),
        ("gfx942", "v_exp_f32 v80, v81", 16),
        ("gfx950", "v_exp_f32 v80, v81", 8),
        ("gfx1100", "v_add_f64 v[80:81], v[82:83], v[84:85]", 32),
        ("gfx942", "s_nop 3", 16),
        ("gfx942", "s_sleep 10", 4 + 640),
        ("gfx942", "v_mfma_f32_32x32x8_f16 v[80:95], v[96:97], v[98:99], v[80:95]", 32),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[80:87], v[88:95], v[96:103], v[80:87]", 32),
    ],
)
def test_instructions_differ_in_cost(arch, line, each):
    assert cycles(arch, *[line] * 3) - cycles(arch, *[line] * 2) == each


def test_what_has_no_known_cost_is_refused():
    with pytest.raises(fv.FlyvizError, match="how long `s_sleep_var s2` takes"):
        machine.Machine(fv.Model.of("gfx1201"), "s_sleep_var s2", [], 1).run({})


@pytest.mark.parametrize(
    ("arch", "fence", "level"),
    [
        ("gfx90a", "buffer_wbinvl1_vol", "L2"),
        ("gfx90a", "buffer_invl2", "L1"),
        ("gfx942", "buffer_inv sc0", "L1"),
        ("gfx942", "buffer_inv sc1", "L2"),
        ("gfx950", "buffer_inv sc0 sc1", "L2"),
        ("gfx1030", "buffer_gl0_inv", "L1"),
        ("gfx1100", "buffer_gl0_inv", "L1"),
        ("gfx1100", "buffer_gl1_inv", "L0"),
        ("gfx1100", "buffer_gl1_inv\nbuffer_gl0_inv", "L2"),
        ("gfx1201", "global_inv\ns_wait_loadcnt 0", "L0"),
        ("gfx1201", "global_inv scope:SCOPE_SE\ns_wait_loadcnt 0", "L2"),
        ("gfx1250", "global_inv scope:SCOPE_DEV\ns_wait_loadcnt 0", "L2"),
    ],
)
def test_an_invalidation_empties_the_near_caches_by_its_scope(arch, fence, level):
    load = next(code for prefix, code in LOAD.items() if arch.startswith(prefix))
    latencies, alone = fv.Model.of(arch).values, cycles(arch, fence)
    assert cycles(arch, fence, load) == alone + latencies[level]
    assert cycles(arch, fence, load, load) == alone + latencies[level] + latencies.get("L0", latencies.get("L1"))
    assert cycles(arch, fence, load, bytes=1 << 30) == alone + latencies["DRAM"]


def test_emptying_rdnas_l1_shows_only_where_l0_misses():
    fence, latencies = "buffer_gl1_inv", fv.Model.of("gfx1100").values
    assert cycles("gfx1100", fence, LOAD["gfx11"], bytes=64 << 10) == cycles("gfx1100", fence) + latencies["L2"]


@pytest.mark.parametrize(
    ("arch", "policy", "size", "level"),
    [
        ("gfx1030", "default", 64 << 10, "L1"),
        ("gfx1030", "glc", 4096, "L1"),
        ("gfx1030", "dlc", 4096, "L0"),
        ("gfx1030", "dlc", 64 << 10, "L2"),
        ("gfx1030", "glc dlc", 4096, "L2"),
        ("gfx1100", "glc", 4096, "L2"),
        ("gfx1201", "scope:SCOPE_SE", 4096, "L2"),
        ("gfx942", "sc0", 4096, "L1"),
        ("gfx942", "sc1", 4096, "L2"),
    ],
)
def test_a_loads_policy_takes_it_past_the_near_caches(arch, policy, size, level):
    (row,) = fv.measure("cache_policy", f"model:{arch}", policy=policy, bytes=size).rows
    assert row["median"] == fv.Model.of(arch).values[level]
